"""An ADL query and slimming on 4M events in Parquet, against pyarrow, Polars and DuckDB.  bench.py [INPUT]"""

import json
import sys
import tempfile
from pathlib import Path

import awkward as ak
import frame
import parquet_peers

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "adl"))
import samples  # noqa: E402


def peer(name: str, *paths: Path) -> frame.Command:
    return [sys.executable, parquet_peers.__file__, name, *paths]


def query(events: Path) -> None:
    ours = [frame.BARN, "run", HERE.parent / "adl" / "q4.barn", events, "--json", "-j1"]
    timings = frame.race({"barn": ours, **{name: peer(name, events) for name in parquet_peers.PEERS}})
    bins = json.loads(timings["barn"].output)["histograms"]["q4"]["storage"]["values"][1:-1]
    for name in parquet_peers.PEERS:
        frame.require(sum(bins) > 0 and json.loads(timings[name].output) == bins, f"the histogram of {name}")
    rows = [[name, timing.seconds, timing.seconds / timings["barn"].seconds] for name, timing in timings.items()]
    frame.table("Q4 from Parquet, on one thread", ["", "seconds", "over barn"], rows)


def require_equal(ours: Path, theirs: Path) -> None:
    """Member by member, since barn writes a struct of lists and the peers keep the list of structs."""
    a, b = ak.from_parquet(ours), ak.from_parquet(theirs)
    for name in parquet_peers.KEPT:
        for path in [(name, member) for member in b[name].fields] or [name]:
            same = ak.array_equal(ak.drop_none(a[path]), ak.drop_none(b[path]), check_parameters=False)
            frame.require(same, f"{path} in {theirs.name}")


def slim(events: Path) -> None:
    with tempfile.TemporaryDirectory(dir=frame.DATA) as directory:
        files = {name: Path(directory, f"{name}.parquet") for name in ["barn", *parquet_peers.PEERS]}
        ours = [frame.BARN, "run", HERE / "slim.barn", events, "-o", files["barn"], "--compression", "zstd:1", "-j1"]
        timings = frame.race({"barn": ours, **{name: peer(name, events, files[name]) for name in parquet_peers.PEERS}})
        for name in parquet_peers.PEERS:
            require_equal(files["barn"], files[name])
        rows = [
            [name, timing.seconds, timing.seconds / timings["barn"].seconds, files[name].stat().st_size / 1e6]
            for name, timing in timings.items()
        ]
    frame.table("Slimming Parquet to Parquet with zstd 1, on one thread", ["", "seconds", "over barn", "MB"], rows)


if __name__ == "__main__":
    sample = Path(sys.argv[1]) if sys.argv[1:] else samples.parquet()
    query(sample)
    slim(sample)
