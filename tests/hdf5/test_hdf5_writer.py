"""The writer of tables, against h5py and the HDF5 library's own tools."""

import subprocess

import barn
import h5py
import hdf5plugin  # noqa: F401
import numpy as np
import pytest
from reader import Source


@pytest.mark.parametrize("compress", ["none", "gzip", "zstd"])
@pytest.mark.parametrize("rows", [0, 5, 16384, 70_001])
def test_h5py_reads_what_was_written(tmp_path, compress, rows):
    numbers = np.random.default_rng(rows).integers(0, 100, rows)
    columns = {t: numbers.astype(t) for t in ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", ">f4"]}
    columns["wide"] = np.stack([numbers] * 3, axis=1)
    texts = np.array([f"μ{n}" * (n % 4) for n in numbers], object)
    with barn.Writer(tmp_path / "f.h5", compress=compress, threads=3) as out:
        out.set_attribute("units", "GeV", table="t")
        for part in slice(rows // 3), slice(rows // 3, None):
            out.append("t", {name: values[part] for name, values in {**columns, "text": texts}.items()})
        out.set_attribute("about", "x" * 100_000)
    with h5py.File(tmp_path / "f.h5") as f:
        for name, values in columns.items():
            assert f["t"][name].dtype.name == values.dtype.name
            assert np.array_equal(f["t"][name], values), name
        assert f["t/text"].asstr()[:].tolist() == texts.tolist()
        assert (f["t"].attrs["units"], f.attrs["about"]) == ("GeV", "x" * 100_000)
    assert Source(tmp_path / "f.h5").read("wide") == columns["wide"].tolist()
    assert Source(tmp_path / "f.h5").read("text") == texts.tolist()
    if compress != "zstd":
        # With the address sanitizer preloaded, as by tools/sanitize, h5repack hangs.
        subprocess.run(["env", "-u", "LD_PRELOAD", "h5repack", tmp_path / "f.h5", tmp_path / "again.h5"], check=True)
        assert Source(tmp_path / "again.h5").read("f4") == numbers.tolist()


def test_thousands_of_chunks(tmp_path):
    values = np.arange(1100 * 8192) // 8192
    with barn.Writer(tmp_path / "f.h5") as out:
        out.append("t", {"x": values})
    with h5py.File(tmp_path / "f.h5") as f:
        assert np.array_equal(f["t/x"], values)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1, 2], "b": [1.0]}, "equally long"),
        ({"a": [1]}, "2 columns"),
        ({"a": [1], "c": [1.0]}, "no column 'c'"),
        ({"a": [1.0], "b": [1.0]}, "another type"),
        ({"a": [1], "b": [None]}, "holds object"),
    ],
)
def test_a_refused_call_adds_nothing(tmp_path, columns, message):
    with barn.Writer(tmp_path / "f.h5") as out:
        out.append("t", {"a": [7], "b": [0.5]})
        with pytest.raises(barn.UsageError, match=message):
            out.append("t", columns)
    assert Source(tmp_path / "f.h5").read("a") == [7]


def test_an_exception_leaves_no_file(tmp_path):
    with pytest.raises(KeyError), barn.Writer(tmp_path / "f.h5") as out:
        out.append("t", {"a": np.arange(100_000)})
        raise KeyError
    assert not list(tmp_path.iterdir())


def test_packing(tmp_path):
    x = np.append(np.random.default_rng(1).normal(0, 2, 1000), np.nan).astype("f4")
    extremes = np.array([np.inf, np.finfo("f8").max, -0.0])
    with barn.Writer(tmp_path / "f.h5", pack=["*.eta=int16:0.001", "*=10"]) as out:
        out.append("t", {"eta": x, "pt": x})
        out.append("u", {"x": extremes})
    source = Source(tmp_path / "f.h5", "t")
    np.testing.assert_allclose(source.read("eta"), x, rtol=0, atol=0.000501)
    np.testing.assert_allclose(source.read("pt"), x, rtol=2**-11)
    np.testing.assert_allclose(Source(tmp_path / "f.h5", "u").read("x"), extremes, rtol=2**-10)
    with h5py.File(tmp_path / "f.h5") as f:
        assert (f["t/eta"].dtype, f["t/eta"].attrs["scale_factor"]) == ("i2", 0.001)
        assert not np.any(f["t/pt"][:].view("u4") & 0x1FFF)
    with pytest.raises(barn.Error, match="'eta'.*40 does not fit int16"):
        barn.Writer(tmp_path / "g.h5", pack="t=int16:0.001").append("t", {"eta": [40.0]})
