"""barn import: what goes in comes out, for barn and for h5py."""

import gzip

import awkward as ak
import h5py
import numpy as np
import pytest
import uproot
from harness import PROJECT, barn, barn_error, barn_json
from reader import Source


def stats(*inputs, **options):
    return barn_json("stats", *inputs, **options)


@pytest.mark.parametrize("compress", ["none", "gzip", "zstd"])
def test_every_value_survives(trees, compress):
    assert barn("import", *trees, "--to", "/store/a/b", "--compress", compress).stdout == "/store/a/b: 60000 events\n"
    assert stats("/store/a/b") == stats(*trees)
    expected = [row for tree in trees for row in Source(tree).read("Muon_pt")]
    assert Source("/store/a/b").read("Muon_pt", batch=7001) == expected
    barn("store", "verify", "/store/a/b")


def test_h5py_finds_plain_tables(trees, store):
    barn("import", trees[0], "--to", "/store/x", "--meta", "Muon:units=GeV", "--meta", "main:level=reco")
    muons = uproot.open(trees[0])["Events/Muon_pt"].array()
    with h5py.File(store / "x.01.h5") as f:
        for table in f.values():
            assert len({len(column) for column in table.values()}) == 1
        assert np.array_equal(f["Muon/pt"][:], ak.flatten(muons))
        assert np.array_equal(f["Muon/event_index"], np.repeat(np.arange(len(muons)), ak.num(muons)))
        assert np.array_equal(f["Events/Muon_end"][:], np.cumsum(ak.num(muons).to_numpy()))
        assert (f["Muon"].attrs["units"], f.attrs["main:level"]) == ("GeV", "reco")


def test_only_the_touched_components_are_opened(trees, store):
    parts = ["--component", "tag=run,MET", "--component", "mu=Muon", "--component", "jets=Jet", "--cluster", "tag,mu"]
    barn("import", trees[0], "--to", "/store/x", *parts)
    assert stats("/store/x") == stats(trees[0])
    assert len(list(store.glob("x.*"))) == 3
    (jets,) = store.glob("x.01.jets-*.h5")
    jets.unlink()
    wanted = ["--column", "Muon_pt", "--column", "MET_pt", "--column", "genWeight"]
    assert stats("/store/x", *wanted) == stats(trees[0], *wanted)
    assert jets.name in barn_error("stats", "/store/x", "--column", "Jet_pt")


@pytest.mark.parametrize("compress", ["none", "gzip"])
def test_files_continue_at_the_limit(trees, store, compress):
    options = ["--file-size", "400kB", "--compress", compress, "--component", "mu=Muon"]
    barn("import", *trees, "--to", "/store/x", *options)
    sizes = [path.stat().st_size for path in store.glob("x.*")]
    assert len(sizes) > 6 and max(sizes) < 420_000
    assert stats("/store/x") == stats(store / "x.01.h5") == stats(*trees)
    barn("store", "verify")


@pytest.mark.parametrize("fixture", ["ttree-features.root", "rntuple-features.root"])
def test_every_shape_of_column(fixture):
    path = PROJECT / "tests/fixtures" / fixture
    tables = [entry["path"] for entry in barn_json("ls", path)["objects"] if entry["kind"] == "table"]
    assert tables
    for number, table in enumerate(tables):
        barn("import", path, "--tree", table, "--to", f"/store/t{number}")
        original, copy = Source(path, table), Source(f"/store/t{number}")
        assert list(copy.fields) == list(original.fields)
        for name, field in original.fields.items():
            if not field.unreadable:
                assert repr(copy.read(name, batch=13)) == repr(original.read(name)), name


def test_lists_of_one_prefix_that_part_ways_late(tmp_path, store):
    sizes = np.ones(40_000, int)
    other = np.append(sizes[:-1], 3)
    columns = {"P_a": sizes, "P_b_x": other, "P_b_y": other}
    columns = {name: ak.unflatten(np.arange(size.sum()), size) for name, size in columns.items()}
    with uproot.recreate(tmp_path / "p.root") as file:
        tree = file.mktree("T", {name: values.type.content for name, values in columns.items()})
        for part in slice(20_000), slice(20_000, None):
            tree.extend({name: values[part] for name, values in columns.items()})
    barn("import", tmp_path / "p.root", "--to", "/store/p")
    for name, values in columns.items():
        assert Source("/store/p", "T").read(name) == values.tolist()
    with h5py.File(store / "p.01.h5") as f:
        assert (len(f["P/a"]), len(f["P_b/x"]), len(f["P_b/event_index"])) == (40_000, 40_002, 40_002)


def test_streams_of_text_with_holes(tmp_path):
    table = "x,n,name\n1.5,1,a\n,2,\n2.5,,μ\n"
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(table.encode()))
    barn("import", tmp_path / "t.csv.gz", "--to", "/store/packed")
    barn("import", "-", "--to", "/store/piped", input=table)
    for name in "/store/packed", "/store/piped":
        for column in "x", "n", "name":
            assert Source(name).read(column) == Source(tmp_path / "t.csv.gz").read(column)
    assert Source("/store/piped").read("x") == [1.5, None, 2.5]


def test_joined_tables_keep_both_names(tmp_path, store):
    with h5py.File(tmp_path / "f.h5", "w") as f:
        f["Info/event"], f["Info/rho"], f["E/event"], f["E/pt"] = [5, 7], [1.0, 2.0], [7, 7], [3.0, 4.0]
    barn("import", tmp_path / "f.h5", "--to", "/store/x")
    copy = Source("/store/x")
    assert (copy.read("rho"), copy.read("Info.rho"), copy.read("E.pt")) == ([1, 2], [1, 2], [[], [3, 4]])
    with h5py.File(store / "x.01.h5") as f:
        assert sorted(f["Events"]) == ["E_end", "event", "rho"]


def test_packed_columns_read_as_numbers(trees, store):
    barn("import", trees[0], "--to", "/store/whole")
    barn("import", trees[0], "--to", "/store/packed", "--pack", "*_eta=int16:0.001", "--pack", "*=8")
    for name, tolerance in ("Jet_eta", {"atol": 0.000501}), ("Jet_pt", {"rtol": 2**-9}):
        packed, whole = (ak.flatten(Source(f"/store/{kind}").read(name)) for kind in ("packed", "whole"))
        np.testing.assert_allclose(packed, whole, **tolerance)
    assert (store / "packed.01.h5").stat().st_size < 0.7 * (store / "whole.01.h5").stat().st_size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--component", "a=Mon"], "no column matches 'Mon'"),
        (["--component", "Muon"], "does not define a component"),
        (["--cluster", "main,other"], "'other'"),
        (["--pack", "Jet_pt=int8:0.01"], "does not fit int8"),
        (["--pack", "run=8"], "no floating-point column"),
        (["--compress", "lz5"], "none, gzip or zstd"),
        (["--file-size", "big"], "500MB"),
        (["--meta", "x"], "KEY=VALUE"),
    ],
)
def test_mistakes_leave_nothing(small_tree, store, options, message):
    done = barn("import", small_tree, "--to", "/store/x", *options, status=None)
    assert done.returncode in (1, 2) and message in done.stderr
    assert not list(store.glob("x*"))


def test_a_bad_file_can_be_left_out(small_tree, tmp_path):
    (tmp_path / "bad.root").write_bytes(small_tree.read_bytes()[:2000])
    barn("import", tmp_path / "bad.root", small_tree, "--to", "/store/x", "--skip-bad-files")
    assert stats("/store/x") == stats(small_tree)
    assert barn_json("store", "show", "/store/x")["parents"] == [str(small_tree)]
