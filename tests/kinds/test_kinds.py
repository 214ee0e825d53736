"""Category axes, profiles and efficiencies, against boost-histogram and SciPy."""

import importlib.resources
import json
import pickle

import awkward as ak
import barn as package
import boost_histogram as bh
import hist
import jsonschema
import numpy as np
import pytest
import scipy.stats
from harness import barn, barn_error, barn_json

TEXT = """
efficiency("counted", x, ok, bins=8, range=(0, 16))
weight(vary(w, flat=1.0))
hist("listed", (channel, x), bins=(["mm", "ee"], 4), range=(None, (0, 10)), label=("channel", "x"))
hist("chosen", "high" if x > 5 else "low", bins=["low", "high"])
hist("runs", vary(run, shifted=run + 1000), bins="each")
hist("both", (trigger, x, run), bins=("each", 2, "each"), range=(None, (0, 10), None))
hist("flavours", Jet[Jet.pt > 20].flavour, bins="each")
if run < 100:
    hist("late", run, bins="each")
    hist("late_x", x, bins=4, range=(0, 10))
    hist("late_y", y, bins=4, range=(0, 10))
if x > 100:
    hist("never", trigger, bins="each")
profile("mean", x, y, bins=5, range=(0, 10))
profile("mean_by_run", run, y, bins="each")
profile("mean_of_jets", (channel, Jet.pt), Jet.flavour, bins=(["ee", "mm"], [0, 30, 90]))
efficiency("weighted", x, ok, bins=4, range=(0, 10))
efficiency("tagged", (Jet.flavour, Jet.pt), Jet.pt > 40, bins=("each", [0, 50, 100]))
"""
OUTPUTS = ("histograms", "variations", "cutflow")


@pytest.fixture(scope="module")
def saved(toy, tmp_path_factory):
    home = tmp_path_factory.mktemp("saved")
    (home / "a.barn").write_text(TEXT)
    barn("run", home / "a.barn", *toy[0], "-j1", "-o", home / "all.json", "-o", home / "all.zip")
    return home


def each(values):
    kind = bh.axis.StrCategory if values.dtype.kind == "U" else bh.axis.IntCategory
    return kind(sorted(set(values.tolist())))


def filled(axes, *point, weight, sample=None):
    storage = bh.storage.Weight() if sample is None else bh.storage.WeightedMean()
    return bh.Histogram(*axes, storage=storage).fill(*point, weight=weight, sample=sample)


def for_each_jet(c, name):
    return np.repeat(c[name], ak.num(c["Jet"]))


def expected_histograms(c):
    x, w, run, late = c["x"], c["w"], c["run"], c["run"] < 100
    pt, flavour, jet_w = (
        ak.flatten(c["Jet"].pt).to_numpy(),
        ak.flatten(c["Jet"].flavour).to_numpy(),
        for_each_jet(c, "w"),
    )
    regular, listed, passed = bh.axis.Regular, bh.axis.StrCategory, bh.axis.Boolean()
    return {
        "listed": filled([listed(["mm", "ee"]), regular(4, 0, 10)], c["channel"], x, weight=w),
        "chosen": filled([listed(["low", "high"])], np.where(x > 5, "high", "low"), weight=w),
        "runs": filled([each(np.append(run, run + 1000))], run, weight=w),
        "both": filled([each(c["trigger"]), regular(2, 0, 10), each(run)], c["trigger"], x, run, weight=w),
        "flavours": filled([each(flavour)], flavour[pt > 20], weight=jet_w[pt > 20]),
        "late": filled([each(run[late])], run[late], weight=w[late]),
        "mean": filled([regular(5, 0, 10)], x, weight=w, sample=c["y"]),
        "mean_by_run": filled([each(run)], run, weight=w, sample=c["y"]),
        "mean_of_jets": filled(
            [listed(["ee", "mm"]), bh.axis.Variable([0, 30, 90])],
            for_each_jet(c, "channel"),
            pt,
            weight=jet_w,
            sample=flavour,
        ),
        "weighted": filled([regular(4, 0, 10), passed], x, c["ok"], weight=w),
        "tagged": filled([each(flavour), bh.axis.Variable([0, 50, 100]), passed], flavour, pt, pt > 40, weight=jet_w),
    }


@pytest.mark.parametrize("ending", ["json", "zip"])
def test_each_kind_equals_boost_histogram(toy, saved, ending):
    result = package.load(saved / f"all.{ending}")
    for name, expected in expected_histograms(toy[1]).items():
        found = hist.Hist(pickle.loads(pickle.dumps(result[name])))
        assert [list(axis) for axis in found.axes] == [list(axis) for axis in expected.axes], name
        for field in expected.view().dtype.names:
            # Reading an empty bin of a profile, boost-histogram divides 0 by 0.
            assert np.nan_to_num(found.view(flow=True)[field]) == pytest.approx(
                expected.view(flow=True)[field], rel=1e-9
            ), name
    assert result["listed"].values(flow=True).shape == (3, 6) and list(result["listed"].axes[0]) == ["mm", "ee"]
    assert result["never"].axes[0].categories == ()
    assert result.variations["shifted"]["runs"].axes == result["runs"].axes


def test_the_json_is_valid_uhi(saved):
    schema = json.loads((importlib.resources.files("uhi") / "resources/histogram.schema.json").read_text())
    for histogram in json.loads((saved / "all.json").read_text())["histograms"].values():
        jsonschema.validate(histogram, schema)


def test_a_profile_has_the_error_of_the_mean(toy, saved):
    c, found = toy[1], package.load(saved / "all.json")["mean"]
    inside = (c["x"] >= 4) & (c["x"] < 6)
    y, w = c["y"][inside], c["w"][inside]
    mean, entries = np.average(y, weights=w), w.sum() ** 2 / (w**2).sum()
    expected = mean, np.average((y - mean) ** 2, weights=w) / entries, entries
    assert (found.values()[2], found.variances()[2], found.counts()[2]) == pytest.approx(expected, rel=1e-11)


def test_efficiencies_have_binomial_intervals(toy, saved):
    c, result = toy[1], package.load(saved / "all.json")
    tried, passed = (np.histogram(x, 8, (0, 16))[0] for x in (c["x"], c["x"][c["ok"]]))
    tests = [scipy.stats.binomtest(k, n).proportion_ci(0.6826894921370859) for k, n in zip(passed, tried, strict=True)]
    assert result["counted"].values() == pytest.approx(passed / tried)
    assert np.transpose(result["counted"].intervals()) == pytest.approx(np.array(tests), rel=1e-8)
    inside = (c["x"] >= 0) & (c["x"] < 2.5)
    ok, w = c["ok"][inside], c["w"][inside]
    share = np.average(ok, weights=w)
    error = np.sqrt(np.sum((w * (ok - share)) ** 2)) / w.sum()
    assert np.transpose(result["weighted"].intervals())[0] == pytest.approx([share - error, share + error])
    low, high = result["tagged"].intervals()
    assert (high[:, 1] == 1).all() and (low[:, 1] < 1).all()  # all passed, and the interval still has a width


def test_any_split_gives_the_same_bits(toy, saved, tmp_path):
    whole, paths = json.loads((saved / "all.json").read_text()), toy[0]
    parts = [tmp_path / name for name in ("0.json", "1.zip", "2.json")]
    for path, part in zip(paths, parts, strict=True):
        barn("run", saved / "a.barn", path, "-o", part)
    cache = {"BARN_CACHE": str(tmp_path / "cache")}
    for other in (
        barn_json("merge", *parts),
        barn_json("merge", *parts[::-1]),
        barn_json("run", saved / "a.barn", *paths[::-1], "-j3"),
        barn_json("run", saved / "a.barn", *paths, env={"BARN_FUSE": "0"}),
        barn_json("run", saved / "a.barn", *paths, env=cache),
        barn_json("run", saved / "a.barn", *paths, env=cache),
    ):
        assert all(other[key] == whole[key] for key in OUTPUTS)
        assert other["state"]["histograms"] == whole["state"]["histograms"]


def test_variations_share_labels_in_a_run_over_one_file(toy, saved):
    result = barn_json("run", saved / "a.barn", toy[0][0], "-j1")
    assert result["histograms"]["runs"]["axes"] == result["variations"]["shifted"]["histograms"]["runs"]["axes"]


def test_samples_share_labels_and_pool_their_scaled_entries(toy, saved, tmp_path):
    (a, b, _), c = toy
    samples = {"one": {"files": str(a), "cross_section": 2}, "two": {"files": str(b), "cross_section": 14}}
    (tmp_path / "s.json").write_text(json.dumps({"luminosity": 1000, "samples": samples}))
    barn("run", saved / "a.barn", "--samples", tmp_path / "s.json", "-o", tmp_path / "r.json")
    result = package.load(tmp_path / "r.json")
    assert result.samples["one"]["runs"].axes == result.samples["two"]["runs"].axes
    weight = c["w"] * np.repeat([1, 7, 0], 2000) * (c["x"] >= 0) * (c["x"] < 2)
    assert result["mean"].values()[0] == pytest.approx(np.average(c["y"], weights=weight))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('hist("h", x, bins="each")', "takes whole numbers or strings"),
        ('hist("h", run, bins=["a"])', "filled with strings"),
        ('hist("h", channel, bins=["a", "a"])', "two bins have the label 'a'"),
        ('hist("h", channel, range=(0, 1))', 'unless bins= is "each"'),
        ('hist("h", x, range=(0, 1))\nprofile("h", x, y, range=(0, 1))', "an earlier line makes the histogram"),
        ('profile("h", x, y * inf, range=(0, 1))', "NaN or infinite"),
        ('efficiency("h", x, y, range=(0, 1))', "true or false"),
    ],
)
def test_refusals(toy, tmp_path, text, message):
    (tmp_path / "a.barn").write_text(text)
    assert message in barn_error("run", tmp_path / "a.barn", toy[0][0])


def test_every_kind_is_drawn(saved, tmp_path):
    assert "mean_by_run" in barn("plot", saved / "all.json").stdout
    barn("plot", saved / "all.json", "-o", tmp_path / "all.svg")
    assert (tmp_path / "all.svg").read_text().rstrip().endswith("</svg>")
