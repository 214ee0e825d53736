"""Tables that nest by index columns, as NOvA's do, against the values that they were made from and against pandas."""

import random

import barn as package
import h5py
import numpy as np
import pandas as pd
import pytest
from datasets.joined_files import refusal, scan
from harness import barn, public_data
from hdf5.nova import IDS, PRONG, VERTEX, make_slices, make_tables, write
from servers import Xrootd

POT, SLICES = make_slices(300)
TABLES = make_tables(POT, SLICES)
TREE = """rec.slc.calE, [v.vtx.z for v in rec.vtx.elastic], [v.fuzzyk.npng for v in rec.vtx.elastic],
    [[p.len for p in v.fuzzyk.png] for v in rec.vtx.elastic],
    [[p.len for p in v.fuzzyk.png2d] for v in rec.vtx.elastic],
    [[p.dir for p in v.fuzzyk.png] for v in rec.vtx.elastic], rec.vtx.elastic.fuzzyk.png.cvnpart.muonid,
    [[[f.energy for f in p.bpf.fits] for p in v.fuzzyk.png] for v in rec.vtx.elastic]""".replace("\n", "")


def tree_of(one):
    vertices = one["vertices"]

    def of_prongs(value, kind="png"):
        return [[value(prong) for prong in vertex[kind]] for vertex in vertices]

    return (
        one["calE"],
        [vertex["z"] for vertex in vertices],
        [len(vertex["png"]) for vertex in vertices],
        of_prongs(lambda prong: prong["len"]),
        of_prongs(lambda prong: prong["len"], "png2d"),
        of_prongs(lambda prong: prong["dir"]),
        of_prongs(lambda prong: prong["cvnpart"] and prong["cvnpart"]["muonid"]),
        of_prongs(lambda prong: [fit["energy"] for fit in prong["fits"]]),
    )


def with_slices_shuffled(rows):
    places = {
        one["id"]: place for one, place in zip(SLICES, random.Random(1).sample(range(9999), len(SLICES)), strict=True)
    }
    return sorted(rows, key=lambda row: places[tuple(row[name] for name in IDS)])


@pytest.mark.parametrize("shuffled", [[], [VERTEX], [PRONG], [f"{PRONG}.cvnpart", "rec.slc"], list(TABLES)[2:]])
def test_slices_vertices_and_prongs(tmp_path, shuffled):
    tables = {name: with_slices_shuffled(rows) if name in shuffled else rows for name, rows in TABLES.items()}
    assert scan(TREE, write(tmp_path / "caf.h5", tables)) == [tree_of(one) for one in SLICES]


def test_from_a_server_and_with_named_events():
    with Xrootd() as server:
        write(server.directory / "caf.h5", TABLES)
        options = "--tree", "rec.slc", "--event-key", ",".join(IDS)
        assert scan(TREE, server.url("http", "caf.h5"), *options) == [tree_of(one) for one in SLICES]


def test_lists_of_a_table_that_is_left_out_stay_apart(tmp_path):
    path = write(tmp_path / "caf.h5", {name: rows for name, rows in TABLES.items() if not name.endswith("fuzzyk")})
    without = TREE.replace("v.fuzzyk.npng", "len(v.fuzzyk.png)")
    assert scan(without, path) == [tree_of(one) for one in SLICES]
    (tmp_path / "a.barn").write_text(
        "r = rec\nkeep(e=r.slc.calE, n=[len(f.png2d) for f in [v.fuzzyk for v in r.vtx.elastic]])"
    )
    barn("run", "a.barn", path, "-o", "rows.h5", cwd=tmp_path)
    assert scan("e, n", tmp_path / "rows.h5") == [
        (one["calE"], [len(v["png2d"]) for v in one["vertices"]]) for one in SLICES
    ]


def test_the_exposure_is_the_sum_over_all_spills(tmp_path):
    more_pot, more = make_slices(50, seed=1)
    files = [write(tmp_path / "a.h5", TABLES), write(tmp_path / "b.h5", make_tables(more_pot, more))]
    sample = {"files": files, "cross_section": 1, "sum_of_weights": "spill.spillpot"}
    result = package.open(samples={"luminosity": 6e20, "samples": {"mc": sample}}).run("""
cut("energy", rec.slc.calE > 0.5)
for v in rec.vtx.elastic:
    for p in v.fuzzyk.png:
        if p.cvnpart.muonid > 0.5:
            hist("len", p.len, bins=4, range=(0, 1))
""")
    prongs = [p for one in SLICES + more if one["calE"] > 0.5 for v in one["vertices"] for p in v["png"]]
    counts = np.histogram([p["len"] for p in prongs if p["cvnpart"] and p["cvnpart"]["muonid"] > 0.5], 4, (0, 1))[0]
    assert result["len"].values() == pytest.approx(counts * 6e20 / (sum(POT.values()) + sum(more_pot.values())))


def test_spills_as_events_have_flat_collections(tmp_path):
    path = write(tmp_path / "caf.h5", TABLES)
    found = scan(f"spillpot, rec.slc.calE, len({PRONG})", path, "--event-key", ",".join(IDS[:4]))
    own = {spill: [one for one in SLICES if one["id"][:4] == spill] for spill in POT}
    assert found == [
        (POT[spill], [one["calE"] for one in slices], sum(len(v["png"]) for one in slices for v in one["vertices"]))
        for spill, slices in own.items()
    ]


def test_rows_that_do_not_fit_are_errors(tmp_path):
    def with_rows(table, rows):
        return write(tmp_path / "bad.h5", {**TABLES, table: rows})

    assert f"{VERTEX}_idx=" in refusal("scan", f"{PRONG}.len", with_rows(VERTEX, TABLES[VERTEX][::2]))
    assert "twice" in refusal("scan", f"{PRONG}.len", with_rows(VERTEX, TABLES[VERTEX] * 2))
    assert "no column 'rec.slc_idx'" in refusal("scan", "rec.slc.calE", with_rows("rec.slc", TABLES["rec.slc"] * 2))


def test_partitions_with_and_without_vertices(tmp_path):
    """The second of three partitions has none."""
    slices = np.arange(300_000)
    vertices = np.repeat(slices, np.where((slices < 131_000) | (slices > 270_000), slices % 3, 0))
    index = np.arange(len(vertices)) - np.searchsorted(vertices, vertices)
    owners = np.repeat(np.arange(len(vertices)), (vertices + index) % 4)
    with h5py.File(tmp_path / "caf.h5", "w") as file:
        for table, rows in ("rec.hdr", slices), (VERTEX, vertices), (PRONG, vertices[owners]):
            file.create_group(table).update({"evt": rows // 5, "subevt": rows % 5})
        file[VERTEX].update({f"{VERTEX}_idx": index, "z": np.arange(len(vertices))})
        own = np.arange(len(owners)) - np.searchsorted(owners, owners)
        file[PRONG].update({f"{VERTEX}_idx": index[owners], f"{PRONG}_idx": own, "z": owners})
    text = 'hist("same", [p.z == v.z for v in rec.vtx.elastic for p in v.fuzzyk.png], bins=2, range=(0, 2))'
    assert package.open(tmp_path / "caf.h5").run(text, threads=2)["same"].values().tolist() == [0, len(owners)]


@pytest.mark.parametrize("name", ["nova_r11981_s06.h5", "nova_r11981_s07.h5"])
def test_public_slices_and_their_tracks(name):
    """These files keep no index columns and no POT, so their events are spills."""
    path, ids = public_data("hdf5", name), ["run", "subrun", "evt", "subevt"]
    with h5py.File(path) as file:
        slices = pd.DataFrame({key: file["rec.training.cvnmaps"][key][:, 0] for key in ids})
        tracks = pd.DataFrame({key: file["rec.me.trkkalman"][key][:, 0] for key in [*ids, "meanpos.x"]})
    expected = tracks.groupby(ids)["meanpos.x"].agg(list)
    text = "[[t.meanpos.x for t in rec.me.trkkalman if t.subevt == s.subevt] for s in rec.training.cvnmaps]"
    found = [own for (spill,) in scan(text, path) for own in spill]
    assert len(found) == len(slices) and sum(map(len, found)) > 100
    for own, key in zip(found, map(tuple, slices.values), strict=True):
        assert own == pytest.approx(expected.get(key, []))
