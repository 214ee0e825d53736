"""What has changed under a collection is an error when it is read, and is never copied."""

import shutil

import h5py
import numpy as np
import pytest
import uproot
from harness import PROJECT, barn, barn_error, barn_json
from servers import Xrootd

COUNT = 50_000


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 4
    path.write_bytes(data)


def address(path, column, row):
    with h5py.File(path) as file:
        dataset = file[column]
        if not dataset.chunks:
            return dataset.id.get_offset() + row * dataset.dtype.itemsize
        chunk = dataset.id.get_chunk_info(row // dataset.chunks[0])
        return chunk.byte_offset + row % dataset.chunks[0] * dataset.dtype.itemsize


@pytest.fixture
def plain(trees, store):
    barn("import", trees[0], "--to", "/store/x", "--compress", "none")
    return store / "x.01.h5"


@pytest.mark.parametrize(
    ("column", "name", "row"),
    [("Events/genWeight", "genWeight", row) for row in (0, 2047, 2048, 16_384, 39_999)]
    + [("Jet/pt", "Jet_pt", 70_001), ("Events/Jet_end", "Jet_pt", 777)],
)
def test_a_flipped_bit_in_a_value(plain, column, name, row):
    flip(plain, address(plain, column, row))
    message = barn_error("stats", "/store/x", "--column", name)
    assert "checksum" in message and "/store/x.01.h5" in message
    assert barn_json("stats", "/store/x", "--column", "run")["events"] == 40_000
    assert "checksum" in barn_error("store", "merge", "/store/x", "--to", "/store/copy")
    assert not (plain.parent / "copy.01.h5").exists()


def test_through_pointers_and_from_a_server(plain, trees, text, monkeypatch):
    barn("skim", text("cut('few', entry % 9001 == 5000)"), "/store/x", "--to", "/store/few")
    expected = uproot.open(trees[0])["Events/genWeight"].array(library="np")[5000::9001].max()
    with Xrootd() as server:
        for path in plain.parent.glob("*.h5"):
            shutil.copy(path, server.directory)
        monkeypatch.setenv("BARN_RULES", str(text(f"read /store/* xrootd 127.0.0.1:{server.port}/", ".rules")))
        assert barn_json("stats", "/store/few")["columns"]["genWeight"]["max"] == expected
        flip(server.directory / plain.name, address(plain, "Events/genWeight", 14_001))
        assert "checksum" in barn_error("stats", "/store/few")


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_a_flipped_bit_in_a_string(text, store, compression):
    labels = [f"label{n}" for n in range(COUNT)]
    barn("import", text("\n".join(["s", *labels]), ".csv"), "--to", "/store/x", "--compress", compression)
    with h5py.File(store / "x.01.h5") as file:
        assert file["Events/s"].asstr()[:].tolist() == labels
    assert barn_json("stats", "/store/x")["columns"]["s"]["count"] == COUNT
    flip(store / "x.01.h5", (store / "x.01.h5").read_bytes().index(b"label31415"))
    assert "checksum" in barn_error("stats", "/store/x")


def test_version_1_is_checked_before_it_is_copied(store):
    shutil.copytree(PROJECT / "tests/fixtures/store-1", store)
    barn("store", "merge", "/store/all", "--to", "/store/sound")
    flip(store / "all.01.h5", (store / "all.01.h5").read_bytes().index(b"e2\0\0\0\0\0\0"))
    assert "checksum" in barn_error("store", "merge", "/store/all", "--to", "/store/copy")


def test_uncompressed_values_of_version_1_are_checked(store):
    shutil.copytree(PROJECT / "tests/fixtures/store-1", store)
    assert barn_json("stats", "/store/varied")["columns"]["x"]["sum"] == 35
    flip(store / "varied.01.h5", address(store / "varied.01.h5", "Events/x", 2))
    assert "checksum" in barn_error("stats", "/store/varied")


@pytest.mark.parametrize("compression", [None, uproot.ZLIB(1)])
def test_a_tree_that_is_rewritten(tmp_path, text, compression):
    path, x = tmp_path / "events.root", np.arange(1000.0)
    with uproot.recreate(path, compression=compression) as file:
        file.mktree("t", {"x": "f8"}).extend({"x": x})
    barn("skim", text("cut('c', x > 500)"), path, "--to", "/store/s")
    with uproot.update(path) as file:
        file.compression = compression
        del file["t"]
        file.mktree("t", {"x": "f8"}).extend({"x": x[::-1]})
    for words in ["stats", "/store/s"], ["store", "merge", "/store/s", "--to", "/store/copy", "--own", "all"]:
        assert str(path) in barn_error(*words)
    done = barn("store", "verify", "/store/s", status=1)
    assert str(path) in done.stdout + done.stderr


@pytest.mark.parametrize("writer", ["h5py", "barn"])
def test_a_table_that_is_changed_in_place(trees, tmp_path, text, writer):
    path = tmp_path / "rows.h5"
    if writer == "barn":
        barn("run", text("keep(x=genWeight, a=Jet.pt, b=Jet.eta, c=Jet.phi)"), *trees, "-o", path)
    else:
        with h5py.File(path, "w") as file:
            file["Events/x"] = np.arange(500_000.0)
    barn("skim", text("cut('c', x > 1)"), path, "--to", "/store/s")
    with h5py.File(path, "r+") as file:
        file["Events/x"][31_415] = -5
    assert str(path) in barn_error("stats", "/store/s")
