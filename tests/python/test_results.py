"""Histograms and results, and the packages that take them."""

import copy
import json
import pickle

import barn
import hist
import matplotlib.figure
import mplhep
import numpy as np
import pytest
import toy_events as toy
import uproot
from uhi.typing.plottable import PlottableHistogram

RANDOM = np.random.default_rng(1)
COLUMNS = {"x": RANDOM.normal(size=999), "y": RANDOM.normal(size=999), "w": RANDOM.integers(1, 9, 999) / 4}


@pytest.fixture(scope="module")
def ours():
    return barn.open(COLUMNS).run("""
        weight(w)
        hist("x", x, bins=8, range=(-2, 2), label="x <&> [GeV]")
        hist("y", y, bins=8, range=(-2, 2), label="x <&> [GeV]")
        hist("xy", (x, y), bins=([-1, 0, 0.5, 2], [-1, 0, 1, 2, 3]))
    """)


@pytest.fixture(scope="module")
def theirs():
    x, y, w = COLUMNS.values()
    return {
        "x": hist.Hist.new.Reg(8, -2, 2).Weight().fill(x, weight=w),
        "y": hist.Hist.new.Reg(8, -2, 2).Weight().fill(y, weight=w),
        "xy": hist.Hist.new.Var([-1, 0, 0.5, 2]).Var([-1, 0, 1, 2, 3]).Weight().fill(x, y, weight=w),
    }


def assert_same(a, b):
    assert [list(axis) for axis in a.axes] == [[tuple(edges) for edges in axis] for axis in b.axes]
    for flow in (False, True):
        assert np.array_equal(a.values(flow=flow), b.values(flow=flow))
        assert np.array_equal(a.variances(flow=flow), b.variances(flow=flow))


@pytest.mark.parametrize("name", ["x", "xy"])
def test_the_ecosystem_takes_histograms(ours, theirs, name, tmp_path):
    histogram = ours[name]
    assert isinstance(histogram, PlottableHistogram)
    assert_same(histogram, theirs[name])
    assert np.allclose(histogram.counts(), theirs[name].values() ** 2 / theirs[name].variances())
    assert_same(histogram, hist.Hist(histogram))
    with uproot.recreate(tmp_path / "h.root") as file:
        file["h"] = histogram
    assert_same(histogram, uproot.open(tmp_path / "h.root")["h"].to_hist())
    axes = matplotlib.figure.Figure().subplots()
    if name == "x":
        assert mplhep.histplot(histogram, ax=axes)[0].stairs.get_data().values.tolist() == histogram.values().tolist()
        assert axes.get_xlabel() == hist.Hist(histogram).axes[0].label == "x <&> [GeV]"
    else:
        assert mplhep.hist2dplot(histogram, ax=axes, cbar=False).pcolormesh.get_array().sum() == histogram.sum()


def test_algebra(ours, theirs):
    assert_same(ours["x"] + ours["y"], theirs["x"] + theirs["y"])
    assert_same(sum([ours["x"], ours["y"]]), theirs["x"] + theirs["y"])
    assert_same(ours["x"] - ours["y"], theirs["x"] + -1 * theirs["y"])
    assert_same(np.float64(3) * ours["x"] / 4, theirs["x"] * 0.75)
    assert_same(ours["x"].rebin(4), theirs["x"][::4j])
    assert_same(ours["xy"].rebin(2, axis=1), theirs["xy"][:, ::2j])
    assert_same(ours["xy"].project(1), theirs["xy"].project(1))
    assert_same(ours["xy"].project(1, 0), theirs["xy"].project(1, 0))
    for wrong in (lambda: ours["x"] + ours["xy"], lambda: ours["x"].rebin(3), lambda: ours["xy"].project(0, 0)):
        with pytest.raises(barn.Error):
            wrong()


def test_results_add_exactly_through_pickles(sample):
    parts = [pickle.loads(pickle.dumps(barn.open(file).run(toy.ANALYSIS))) for file in sample.files]
    assert toy.digest(json.loads(sum(parts).to_json())) == sample.answer
    assert sum(reversed(parts)) == barn.open(sample.files).run(toy.ANALYSIS) != parts[0]
    up = copy.deepcopy(sum(parts).variations["up"])
    assert up["x"].values(flow=True).tolist() == sample.answer["up"]
    assert pickle.loads(pickle.dumps(up["x"])) == up["x"] != parts[0]["x"]


def test_samples(sample, tmp_path):
    listed = {
        "mc": {"files": str(sample.files[1]), "cross_section": 7},
        "data": {"files": str(sample.files[4]), "is_data": True},
    }
    (tmp_path / "s.json").write_text(json.dumps({"luminosity": 50, "samples": listed}))
    result = barn.open(samples=tmp_path / "s.json").run("hist('x', x, bins=1, range=(0, 1))")
    assert [result.samples["mc"]["x"].sum(), result.samples["data"]["x"].sum(), result["x"].sum()] == [350, 1, 350]
    assert (result.samples["mc"] + result.samples["data"])["x"].sum() == 351
    assert pickle.loads(pickle.dumps(result.samples["mc"]))["x"].sum() == 350


def test_files(ours, tmp_path):
    for name in ("r.json", "r.root"):
        ours.save(tmp_path / name)
        assert_same(barn.load(tmp_path / name)["xy"], ours["xy"])
    ours["x"].plot(tmp_path / "x.png", log=True, title="x")
    ours.plot(tmp_path / "all.pdf")
    assert ((tmp_path / "x.png").read_bytes()[1:4], (tmp_path / "all.pdf").read_bytes()[1:4]) == (b"PNG", b"PDF")


def test_showing(ours):
    assert "<svg" in ours["x"]._repr_svg_() and "x <&> [GeV]" in repr(ours["x"])
    page = barn.open(COLUMNS).run("cut('<b>', x > 0); hist('\"<i>', x, bins=1, range=(0, 1))")._repr_html_()
    assert "<img" in page and "<b>" not in page and "<i>" not in page
    with pytest.raises(KeyError, match="did you mean 'xy'"):
        ours["xyy"]
