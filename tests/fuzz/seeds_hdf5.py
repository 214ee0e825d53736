"""Small files with each kind of structure, layout, type and table."""

import shutil
import sys
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

CORPUS = Path(sys.argv[1])
IDS = np.arange(40)


def joined(f):
    f["Info/run"], f["Info/evt"] = IDS // 9, IDS % 9
    for table, ids in ("Sorted", IDS // 2), ("Mixed", IDS * 7 % 11):
        f[f"{table}/run"], f[f"{table}/evt"], f[f"{table}/x"] = ids // 9, ids % 9, IDS.astype(">f2")


def single_ids(f):
    f["A/event"], f["B/event"], f["B/text"] = np.arange(200), np.arange(200) // 2, ["ab"] * 200


def nested(f):
    rows = IDS[:12]
    for table, slices in ("r.hdr", rows), ("r.v", rows // 2), ("r.v.p", rows // 4), ("r.v.p.id", rows[::-2] // 4):
        f[f"{table}/evt"], f[f"{table}/subevt"] = slices // 2, slices % 2
    f["r.v/r.v_idx"], f["r.v.p/r.v_idx"], f["r.v.p/r.v.p_idx"] = rows % 2, rows // 2 % 2, rows % 2
    f["r.v.p.id/r.v_idx"], f["r.v.p.id/r.v.p_idx"] = rows[::-2] // 2 % 2, rows[::-2] % 2


def chunks(f):
    values = np.arange(80, dtype="i2").reshape(40, 2)
    f.create_dataset("t/a", data=values, chunks=(8, 1), compression="gzip", shuffle=True)
    f.create_dataset("t/b", data=values, chunks=(1, 2), maxshape=(None, 2), fletcher32=True)
    f.create_dataset("t/c", data=values, chunks=(16, 2), maxshape=(None, None), fillvalue=3)
    f.create_dataset("t/d", data=values, chunks=(40, 2), **hdf5plugin.Zstd())


def types(f):
    f["type"] = np.dtype([("a", "?"), ("p", [("x", "f4")]), ("v", "u1", 3), ("s", "S3")])
    f.create_dataset("compound", (5,), f["type"])[0] = (1, (2,), 3, b"ab")
    f.create_dataset("t/ragged", (2,), h5py.vlen_dtype("i2"))[0] = [1, 2]
    f["t/e/cumulative_length"], f["t/e/flattened_data"], f["t/link"] = [1, 3], [1.0, 2, 3], h5py.SoftLink("ragged")
    f["matrix"] = np.eye(2)
    f["matrix"].attrs["properties"] = ["x", "y"]


def dense(f):
    for i in range(12):
        f[f"t/c{i}"] = [i]
        f["t"].attrs[f"a{i}"] = i


for fill in joined, single_ids, nested, chunks, types, dense:
    for version in "earliest", "latest":
        path = CORPUS / f"{fill.__name__}-{version}"
        with h5py.File(path, "w", libver=version, meta_block_size=64) as file:
            fill(file)
        content = bytearray(path.read_bytes())
        for at in [i for i in range(len(content)) if content.startswith(b"FRHP", i)]:
            content[at + 9] = 0  # the blocks of this heap have no checksums
        path.write_bytes(content)
for fixture in (Path(__file__).parent.parent / "fixtures/store-1").glob("*.h5"):
    shutil.copy(fixture, CORPUS)
