"""Every way in which the HDF5 library stores a dataset reads as what was written."""

import barn
import h5py
import hdf5plugin
import numpy as np
import pytest
from harness import barn_error, barn_json
from reader import Source

RANDOM = np.random.default_rng(1)
ROWS = 3000
VALUES = RANDOM.integers(0, 50, (ROWS, 5)).astype("f4")
STORAGE = {
    "contiguous": {},
    "chunked": {"chunks": (70, 5)},
    "narrow_chunks": {"chunks": (70, 2), "compression": "gzip"},
    "one_chunk": {"chunks": (ROWS, 5), "compression": "gzip"},
    "paged": {"chunks": (2, 5), "shuffle": True},
    "growing": {"chunks": (1, 5), "maxshape": (None, 5), "fletcher32": True},
    "growing_twice": {"chunks": (9, 2), "maxshape": (None, None), "compression": "gzip"},
    "all_three": {"chunks": (512, 5), "compression": "gzip", "shuffle": True, "fletcher32": True},
    "zstd": {"chunks": (512, 5), "shuffle": True, **hdf5plugin.Zstd()},
}


@pytest.mark.parametrize("libver", ["earliest", ("v110", "v110"), "latest"])
def test_layouts_and_filters(tmp_path, libver):
    with h5py.File(tmp_path / "f.h5", "w", libver=libver, userblock_size=1024) as f:
        for name, options in STORAGE.items():
            f.create_dataset(f"t/{name}", data=VALUES, **options)
        f.create_dataset("t/holes", (ROWS,), "i2", chunks=(100,), fillvalue=7)[500:600] = 1
    source = Source(tmp_path / "f.h5")
    for name in STORAGE:
        assert source.read(name, batch=333) == VALUES.tolist(), name
    assert source.read("holes") == [7] * 500 + [1] * 100 + [7] * (ROWS - 600)


@pytest.mark.parametrize("options", [{"compression": "lzf"}, {"scaleoffset": 0}, dict(hdf5plugin.Blosc("lz4"))])
def test_other_filters_go_through_the_library(tmp_path, options):
    with h5py.File(tmp_path / "f.h5", "w", libver=("earliest", "v110")) as f:
        f.create_dataset("t/x", data=VALUES.astype("i4"), chunks=(700, 5), **options)
    assert Source(tmp_path / "f.h5").read("x", batch=999) == VALUES.tolist()


def test_a_missing_plug_in_is_named(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w", libver=("earliest", "v110")) as f:
        f.create_dataset("t/x", data=VALUES, chunks=(700, 5), **hdf5plugin.SZ3(absolute=0.1))
    assert "filter 32024" in barn_error("stats", tmp_path / "f.h5", env={"HDF5_PLUGIN_PATH": str(tmp_path)})


def test_types(tmp_path):
    columns = {
        t: np.array([0, 1, 100], t)
        for t in ["i1", "u1", "<i2", ">u2", ">i4", "<u4", ">i8", "<u8", "<f2", ">f2", ">f4", "<f8", ">f8", "?"]
    }
    with h5py.File(tmp_path / "f.h5", "w") as f:
        for name, values in columns.items():
            f[f"t/{name}"] = values
        f["t/fixed"] = np.array([b"", b"ab", b"abcd"])
        f["t/text"] = ["", "μ", "x" * 5000]
        f["t/tall"] = np.array([[1], [2], [3]])
        f["t/cube"] = np.arange(12).reshape(3, 2, 2)
        f["t/complex"] = np.zeros(3, "V3")
        ragged = f.create_dataset("t/ragged", (3,), h5py.vlen_dtype("i2"))
        ragged[0], ragged[2] = [1, 2], [3]
    source = Source(tmp_path / "f.h5")
    for name, values in columns.items():
        assert source.read(name) == values.tolist(), name
    assert source.read("fixed") == ["", "ab", "abcd"]
    assert source.read("text") == ["", "μ", "x" * 5000]
    assert source.read("tall") == [1, 2, 3]
    assert source.read("cube", batch=2) == np.arange(12).reshape(3, 2, 2).tolist()
    assert source.read("ragged") == [[1, 2], [], [3]]
    with pytest.raises(barn.Error, match="'complex'.*opaque"):
        source.read("complex")


def test_compound_members(tmp_path):
    rows = np.zeros(500, [("a", "u1"), ("p", [("x", ">f8"), ("y", "f4")]), ("v", "i2", 3), ("s", "S3")])
    rows["a"], rows["p"]["x"], rows["v"], rows["s"] = 3, np.arange(500), VALUES[:500, :3], b"ok"
    with h5py.File(tmp_path / "f.h5", "w") as f:
        f.create_dataset("t", data=rows, chunks=(64,), compression="gzip", shuffle=True)
    source = Source(tmp_path / "f.h5")
    assert source.read("p.x", batch=100) == list(range(500))
    assert source.read("v") == VALUES[:500, :3].tolist()
    assert source.read("s") == ["ok"] * 500


def test_legend_lists(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as f:
        f["t/e/cumulative_length"] = np.array([2, 2, 3], "u4")
        f["t/e/flattened_data/cumulative_length"] = np.array([1, 1, 4], "i8")
        f["t/e/flattened_data/flattened_data"] = [1.0, 2.0, 3.0, 4.0]
        f["t/bad/cumulative_length"] = np.array([2, 1, 3], "u4")
        f["t/bad/flattened_data"] = [1, 2, 3]
    source = Source(tmp_path / "f.h5")
    assert source.read("e") == source.read("e", batch=1) == [[[1], []], [], [[2, 3, 4]]]
    with pytest.raises(barn.Error, match="f.h5.*fall"):
        source.read("bad")


def test_many_columns_and_attributes(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w", libver="latest") as f:
        table = f.create_group("t", track_order=True)
        for i in range(1500):
            table[f"column_{i}"] = [i]
            table.attrs[f"a{i}"] = i
    source = Source(tmp_path / "f.h5")
    assert [source.read(f"column_{i}") for i in (0, 777, 1499)] == [[0], [777], [1499]]


def test_a_column_of_another_length_is_refused_alone(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as f:
        f["t/a"], f["t/b"], f["t/short"] = [1, 2, 3], [4, 5, 6], [1, 2]
    source = Source(tmp_path / "f.h5")
    assert source.read("b") == [4, 5, 6]
    with pytest.raises(barn.Error, match="'short'.*2 rows"):
        source.read("short")


def test_threads_share_large_chunks(tmp_path):
    values, path = RANDOM.integers(0, 50, 2_000_000).astype("f4"), tmp_path / "f.h5"
    with h5py.File(path, "w") as f:
        dataset = f.create_dataset("x", data=values, chunks=(500_000,), compression="gzip", compression_opts=1)
        last = dataset.id.get_chunk_info(3)
    (tmp_path / "a.barn").write_text("hist('h', x, bins=50, range=(0, 50))")
    result = barn_json("run", tmp_path / "a.barn", path, "--profile", "-j", 4)
    assert result["histograms"]["h"]["storage"]["values"][1:-1] == np.bincount(values.astype(int)).tolist()
    assert sum(thread["bytes_decompressed"] for thread in result["profile"]) == values.nbytes

    with open(path, "r+b") as file:
        file.seek(last.byte_offset + last.size // 2)
        file.write(bytes(100))
    assert f"chunk at byte {last.byte_offset}: damaged" in barn_error("run", tmp_path / "a.barn", path, "-j", 4)
