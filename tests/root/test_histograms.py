"""Histograms out of ROOT files and into them."""

import ctypes
import json
import shutil
import subprocess
import warnings

import numpy as np
import pytest
import uproot
from barn import Histogram
from barn._lib import Handle, encode, free, function
from harness import PROJECT, barn, public_data

FILE = PROJECT / "tests/fixtures/ttree-features.root"

file_open = function("barn_file_open")
file_histogram = function("barn_file_histogram")
to_json = function("barn_histogram_to_json")


def read(path, name):
    """The axes, values and variances as barn reads them."""
    file = Handle(file_open(encode(path), None), function("barn_file_close"))
    handle = Handle(file_histogram(file, encode(name)), function("barn_histogram_free"))
    text = to_json(handle)
    document = json.loads(ctypes.string_at(text))
    free(text)
    return document["axes"], Histogram(handle).values(flow=True), Histogram(handle).variances(flow=True)


@pytest.mark.parametrize("name", ["one", "two", "three", "profile"])
def test_reading_equals_uproot(name):
    expected = uproot.open(FILE)[name]
    axes, values, variances = read(FILE, name)
    assert values.shape == expected.values(flow=True).shape
    assert values == pytest.approx(expected.values(flow=True), rel=1e-15)
    assert variances == pytest.approx(expected.variances(flow=True), rel=1e-12)
    if name == "one":
        assert axes[0]["edges"] == [0, 1, 3, 10] and "mass" in axes[0]["metadata"].values()


@pytest.mark.parametrize("name", ["profile_", "profile_s", "profile_i", "profile_g"])
def test_a_profile_has_the_errors_that_its_writer_chose(name):
    path = PROJECT / "tests/fixtures/root-habits.root"
    errors = np.sqrt(read(path, name)[2])[1:-1]
    assert errors.tolist() == pytest.approx(json.loads(uproot.open(path)[name].member("fTitle")))


def test_public_histograms():
    files = json.loads(public_data("root", "expected.json").read_text())["files"]
    wanted = [(file["file"], histogram) for file in files for histogram in file["histograms"]]
    assert len(wanted) > 70
    for name, expected in wanted:
        _, values, variances = read(public_data("root", name), expected["path"])
        inner = values[(slice(1, -1),) * values.ndim]
        assert list(inner.shape) == expected["bins"]
        found = {"sum": inner.sum(), "sum_flow": values.sum(), "max": inner.max(), "sumw2_flow": variances.sum()}
        for key, value in found.items():
            if expected.get(key) is not None and not (key == "sumw2_flow" and "Profile" in expected["class"]):
                assert value == pytest.approx(expected[key], rel=1e-9), (name, expected["path"], key)


ANALYSIS = """
weight(w)
hist("x", x, bins=[-1, 0, 0.5, 2], label="x [cm]")
hist("deep/er/xy", (x, y), bins=(3, 4), range=((-1, 1), (-2, 2)))
hist("deep/xyz", (x, y, z), bins=(2, 3, 4), range=((-1, 1), (-2, 2), (0, 1)))
hist("large", (x, y), bins=(1050, 1000), range=((-1, 1), (-2, 2)))
"""
NAMES = ["x", "deep/er/xy", "deep/xyz", "large"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A ROOT file that barn wrote, and the rows that filled it."""
    home = tmp_path_factory.mktemp("written")
    rows = np.random.default_rng(1).normal(0.3, 1, (500, 4))
    np.savetxt(home / "in.csv", rows, delimiter=",", header="x,y,z,w", comments="")
    (home / "a.barn").write_text(ANALYSIS)
    barn("run", home / "a.barn", home / "in.csv", "-o", home / "out.root")
    return home / "out.root", rows


def test_uproot_reads_what_barn_writes(written):
    path, rows = written
    with warnings.catch_warnings(), uproot.open(path) as file:
        warnings.simplefilter("error")
        assert [file.classname_of(name) for name in NAMES] == ["TH1D", "TH2D", "TH3D", "TH2D"]
        assert file["x"].axis().edges().tolist() == [-1, 0, 0.5, 2] and file["x"].axis().member("fTitle") == "x [cm]"
        for name in NAMES:
            histogram = file[name]
            edges = [axis.edges(flow=True) for axis in histogram.axes]
            for found, weights in (
                (histogram.values(flow=True), rows[:, 3]),
                (histogram.variances(flow=True), rows[:, 3] ** 2),
            ):
                assert np.allclose(
                    found, np.histogramdd(rows[:, : len(edges)], edges, weights=weights)[0], 1e-12, 1e-12
                )
        assert np.array_equal(read(path, "deep/xyz")[1], file["deep/xyz"].values(flow=True))


@pytest.mark.skipif(not shutil.which("hadd"), reason="ROOT is not on the PATH")
def test_root_reads_and_updates_what_barn_writes_with_no_warning(written, tmp_path):
    path, rows = written
    for arguments in [tmp_path / "sum.root", path, path], ["-a", shutil.copy(path, tmp_path / "updated.root"), path]:
        done = subprocess.run(["hadd", "-v", "0", *arguments], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
    assert np.array_equal(read(tmp_path / "updated.root", "x")[1], 2 * read(path, "x")[1])
    for name in NAMES:
        _, values, variances = read(tmp_path / "sum.root", name)
        assert (values.sum(), variances.sum()) == pytest.approx((2 * rows[:, 3].sum(), 2 * (rows[:, 3] ** 2).sum()))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('hist("h", (x, x, x, x), bins=(1, 1, 1, 1), range=((0, 1), (0, 1), (0, 1), (0, 1)))', "it has 4 axes"),
        ('hist("a", x, bins=1, range=(0, 1))\nhist("a/b", x, bins=1, range=(0, 1))', "has that name"),
        ('hist("a;1", x, bins=1, range=(0, 1))', "has no ';'"),
    ],
)
def test_what_root_cannot_hold_is_refused_and_leaves_no_file(tmp_path, text, message):
    (tmp_path / "in.csv").write_text("x\n1\n")
    (tmp_path / "a.barn").write_text(text)
    assert (
        message
        in barn("run", tmp_path / "a.barn", tmp_path / "in.csv", "-o", tmp_path / "out.root", status=None).stderr
    )
    assert not (tmp_path / "out.root").exists()
