"""ADL's fourth query and slim.barn in pyarrow, Polars and DuckDB, each on one thread.

parquet_peers.py PEER FILE          prints the 100 bins of the query
parquet_peers.py PEER FILE OUT      writes the slimmed file with zstd 1
"""

import json
import os
import sys
from collections.abc import Iterable

BINS, WIDTH = 100, 20
KEPT = ["event", "MET_pt", "Muon", "Jet"]

Counts = Iterable[tuple[int, int]]


def with_pyarrow(path: str, out: str | None) -> Counts:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    pa.set_cpu_count(1)
    file = pq.ParquetFile(path)
    groups = range(file.num_row_groups)
    if out:
        schema = pa.schema([file.schema_arrow.field(name) for name in KEPT])
        with pq.ParquetWriter(out, schema, compression="zstd", compression_level=1, use_dictionary=False) as writer:
            for group in groups:
                rows = file.read_row_group(group, KEPT, use_threads=False)
                writer.write_table(rows.filter(pc.greater_equal(pc.list_value_length(rows["Muon"]), 2)))
        return []
    leaf = next(c.path for c in file.schema if c.path.startswith("Jet.") and c.name == "pt")
    counts = np.zeros(BINS, int)
    for group in groups:
        rows = file.read_row_group(group, ["MET_pt", leaf], use_threads=False)
        jets = rows["Jet"].combine_chunks()
        hard = np.concatenate([[0], np.cumsum(jets.values.field("pt").to_numpy() > 40)])
        met = rows["MET_pt"].to_numpy()[np.diff(hard[jets.offsets.to_numpy()]) >= 2]
        counts += np.bincount((met // WIDTH).astype(int), minlength=BINS)[:BINS]
    return enumerate(counts.tolist())


def with_polars(path: str, out: str | None) -> Counts:
    os.environ["POLARS_MAX_THREADS"] = "1"
    import polars as pl

    events = pl.scan_parquet(path)
    if out:
        events.filter(pl.col("Muon").list.len() >= 2).select(KEPT).sink_parquet(out, compression_level=1)
        return []
    hard = pl.col("Jet").list.eval(pl.element().struct.field("pt") > 40).list.sum()
    place = (pl.col("MET_pt").cast(pl.Float64) // WIDTH).cast(pl.Int64)
    return [(index, count) for index, count in events.filter(hard >= 2).group_by(place).len().collect().rows()]


def with_duckdb(path: str, out: str | None) -> Counts:
    import duckdb

    events = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}).read_parquet(path)
    if out:
        options = "COMPRESSION zstd, COMPRESSION_LEVEL 1"
        quoted = out.replace("'", "''")
        events.query("e", f"COPY (SELECT {', '.join(KEPT)} FROM e WHERE len(Muon) >= 2) TO '{quoted}' ({options})")
        return []
    chosen = events.filter("len([1 FOR j IN Jet IF j.pt > 40]) >= 2")
    places = chosen.select(f"floor(MET_pt::DOUBLE / {WIDTH})::INT place")
    return [(index, count) for index, count in places.aggregate("place, count(*)").fetchall()]


PEERS = {"pyarrow": with_pyarrow, "Polars": with_polars, "DuckDB": with_duckdb}

if __name__ == "__main__":
    found = dict(PEERS[sys.argv[1]](sys.argv[2], sys.argv[3] if sys.argv[3:] else None))
    print(json.dumps([found.get(index, 0) for index in range(BINS)]))
