"""Files that are laid out as NOvA's are, from a tree of Python values."""

import h5py
import numpy as np

IDS = ["run", "subrun", "cycle", "evt", "subevt"]
VERTEX, PRONG = "rec.vtx.elastic", "rec.vtx.elastic.fuzzyk.png"


def make_slices(spills, seed=0):
    """The POT of each spill, and the slices. Some spills have none, and a tenth of the prongs have no `cvnpart`."""
    chance = np.random.default_rng(seed)

    def prong():
        cvn = {"muonid": chance.random()} if chance.random() < 0.9 else None
        fits = [{"energy": chance.random()} for _ in range(chance.integers(3))]
        return {"len": chance.random(), "dir": chance.random(3).tolist(), "cvnpart": cvn, "fits": fits}

    def vertex():
        flat = [{"len": chance.random()} for _ in range(chance.integers(4))]
        return {"z": chance.random(), "png": [prong() for _ in range(chance.integers(4))], "png2d": flat}

    pot = {(7 + i // 1000, 1, i // 100 % 10, i % 100): float(chance.integers(1, 50)) for i in range(spills)}
    slices = [
        {"id": (*spill, n + 1), "calE": chance.random(), "vertices": [vertex() for _ in range(chance.integers(3))]}
        for spill in pot
        for n in range(chance.integers(4))
    ]
    return pot, slices


def make_tables(pot, slices):
    """For each table, its rows as dicts."""
    tables = {"spill": [{**dict(zip(IDS, spill, strict=False)), "spillpot": value} for spill, value in pot.items()]}

    def add(table, *parts, **columns):
        tables.setdefault(table, []).append({k: v for part in (*parts, columns) for k, v in part.items()})

    for one in slices:
        ids = dict(zip(IDS, one["id"], strict=True))
        add("rec.hdr", ids, ismc=1)
        add("rec.slc", ids, calE=one["calE"])
        for i, vertex in enumerate(one["vertices"]):
            in_vertex = {**ids, f"{VERTEX}_idx": i}
            add(VERTEX, in_vertex, {"vtx.z": vertex["z"]})
            add(f"{VERTEX}.fuzzyk", in_vertex, npng=len(vertex["png"]))
            for k, flat in enumerate(vertex["png2d"]):
                add(f"{PRONG}2d", in_vertex, {f"{PRONG}2d_idx": k}, flat)
            for k, prong in enumerate(vertex["png"]):
                in_prong = {**in_vertex, f"{PRONG}_idx": k}
                add(PRONG, in_prong, len=prong["len"], dir=prong["dir"])
                if prong["cvnpart"]:
                    add(f"{PRONG}.cvnpart", in_prong, prong["cvnpart"])
                for n, fit in enumerate(prong["fits"]):
                    add(f"{PRONG}.bpf.fits", in_prong, {f"{PRONG}.bpf.fits_idx": n}, fit)
    return tables


def write(path, tables):
    with h5py.File(path, "w") as file:
        for table, rows in tables.items():
            for name in rows[0]:
                values = np.array([row[name] for row in rows]).reshape(len(rows), -1)
                values = values.astype("u4") if values.dtype.kind == "i" else values
                file.create_dataset(f"{table}/{name}", data=values, compression=1)
    return path
