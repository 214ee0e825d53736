"""Work on saved results: barn calc and its Python side, lookup() and tables of cut flows, against NumPy."""

import json
import re

import barn as package
import numpy as np
import pytest
from harness import barn, barn_error, barn_json

TEXT = """
weight(vary(1.0 if sample.is_data else w, flat=1.0))
cut("x/2 > -1", x / 2 > -1)
hist("x", x, bins=20, range=(0, 10))
hist("by_channel", (channel, x), bins=(["ee", "mm"], 5), range=(None, (0, 10)))
efficiency("ok", (channel, run, x), ok, bins=("each", "each", [0, 5, 10]))
with region("tight"):
    cut("ok", ok)
    hist("x", x, bins=20, range=(0, 10))
    with region("high"):
        cut("y_1 | <b>", y > 2)
with region("low"):
    cut("y", y < 1)
"""
SCALES = {"obs": 1, "big": 0.5, "small": 0.1}
EDGES = [1, 2.5, 4, 9]


@pytest.fixture(scope="module")
def saved(toy, tmp_path_factory):
    home, (a, b, c) = tmp_path_factory.mktemp("calc"), map(str, toy[0])
    samples = {
        "obs": {"files": a, "is_data": True},
        "big": {"files": b, "cross_section": 1},
        "small": {"files": c, "cross_section": 0.2},
    }
    (home / "s.json").write_text(json.dumps({"luminosity": 1000, "samples": samples}))
    (home / "a.barn").write_text(TEXT)
    barn("run", home / "a.barn", "--samples", home / "s.json", "-o", home / "r.json", "-o", home / "r.zip")
    return home / "r.json"


def weights(c, sample):
    """Those of one sample's events that pass the first cut, and 0 for all others."""
    inside = np.repeat([name == sample for name in SCALES], 2000) & (c["x"] > -2)
    return inside * SCALES[sample] * (1 if sample == "obs" else c["w"])


def sums(x, edges, w):
    return np.array([np.histogram(x, edges, weights=w**power)[0] for power in (1, 2)])


def cells(histogram, flow=False):
    return np.array([histogram.values(flow), histogram.variances(flow)])


def test_the_command_and_python_equal_numpy(toy, saved, tmp_path):
    c, result = toy[1], package.load(saved)
    obs, big, small = (result.samples[name] for name in SCALES)
    lines = {
        "wide": f'big["x"].rebin({EDGES})',
        "part": 'big["x"].slice(2, 4).fold()',
        "rest": f'(obs["x"] - 2 * small["x"]).rebin({EDGES})',
        "ratio": f'obs["x"].rebin({EDGES}) / (big["x"] + small["x"]).rebin({EDGES})',
        "share": f'efficiency(big["tight/x"].rebin({EDGES}), big["x"].rebin({EDGES}))',
        "muons": 'big["by_channel"].pick("mm")',
        "shape": 'big["x"] / big["x"].sum()',
    }
    barn("calc", saved, *(f"{name} = {line}" for name, line in lines.items()), "-o", tmp_path / "out.json")
    made = package.load(tmp_path / "out.json")
    names = {"obs": obs, "big": big, "small": small, "efficiency": package.efficiency}
    for name, line in lines.items():
        assert cells(eval(line, names), True) == pytest.approx(cells(made[name], True), rel=1e-13), name

    x, (of_obs, of_big, of_small) = c["x"], (weights(c, name) for name in SCALES)
    assert cells(made["wide"], True) == pytest.approx(sums(x, [-np.inf, *EDGES, np.inf], of_big))
    assert cells(made["part"], True) == pytest.approx(sums(np.clip(x, 2, 3.9), np.arange(1.5, 5, 0.5), of_big))
    assert cells(made["rest"]) == pytest.approx(sums(x, EDGES, of_obs - 2 * of_small))
    (a, of_a), (b, of_b) = sums(x, EDGES, of_obs), sums(x, EDGES, of_big + of_small)
    assert cells(made["ratio"]) == pytest.approx(np.array([a / b, (a / b) ** 2 * (of_a / a**2 + of_b / b**2)]))
    (a, of_a), (b, of_b) = sums(x, EDGES, of_big * c["ok"]), sums(x, EDGES, of_big)
    assert cells(made["share"]) == pytest.approx(
        np.array([a / b, (of_a * (1 - 2 * a / b) + of_b * (a / b) ** 2) / b**2])
    )
    assert cells(made["muons"]) == pytest.approx(sums(x, np.arange(0, 11, 2), of_big * (c["channel"] == "mm")))
    assert made["shape"].sum() == pytest.approx(1)
    assert (made["share"] * 0.5).values() == pytest.approx(a / b / 2)


def test_variations_are_carried_on_request(saved):
    result, line = package.load(saved), 'left = data["x"] - simulation["x"]'
    expected = result.samples["obs"]["x"] - result.variations["flat"]["x"]
    assert package.calc(result, line, variations=True).variations["flat"]["left"] == expected
    assert not package.calc(result, line).variations


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('h = big["x"].rebin([0, 0.7, 10])', "0.7 is no edge of 'x'; the nearest are 0.5 and 1"),
        ('h = big["x"].slice(4, 2)', "ascend"),
        ('h = (big["x"] / obs["x"]).rebin(2)', "join the bins before dividing"),
        ('h = efficiency(big["x"], big["tight/x"])', "has entries that"),
        ('h = big["x"] + big["x"].rebin(2)', "different bins"),
        ('h = bug["x"]', "did you mean 'big'"),
        ('h = big["by_channel"].rebin(2)', "categories"),
        ('big["x"]', "NAME = EXPRESSION"),
    ],
)
def test_refusals(saved, line, message):
    assert message in barn_error("calc", saved, line)


def test_ratios_are_not_merged_and_the_input_is_not_replaced(saved, tmp_path):
    for name in "ab":
        barn("calc", saved, 'h = obs["x"] / big["x"]', "-o", tmp_path / f"{name}.json")
    assert "ratios" in barn_error("merge", tmp_path / "a.json", tmp_path / "b.json", "--force")
    for name in "ab":
        barn("calc", saved, 'h = 2 * big["x"]', "-o", tmp_path / f"{name}.json")
    assert "count twice" in barn_error("merge", tmp_path / "a.json", tmp_path / "b.json")
    before = saved.read_bytes()
    assert barn("calc", saved, 'h = obs["x"]', "-o", saved, status=None).returncode and saved.read_bytes() == before


@pytest.mark.parametrize("ending", ["json", "zip"])
def test_lookup_reads_the_simulation_of_a_result(toy, saved, tmp_path, ending):
    paths, c = toy
    (tmp_path / "b.barn").write_text(f'keep(p=lookup("{saved.with_suffix("." + ending)}", "ok")(channel, run, x))')
    barn("run", tmp_path / "b.barn", paths[1], "-o", tmp_path / "rows.csv")
    w, half = weights(c, "big") + weights(c, "small"), np.digitize(c["x"], [0, 5, 10])
    for i, found in list(enumerate(np.loadtxt(tmp_path / "rows.csv", skiprows=1), 2000))[::50]:
        same = (c["channel"] == c["channel"][i]) & (c["run"] == c["run"][i]) & (half == np.clip(half[i], 1, 2))
        assert found == pytest.approx(np.average(c["ok"][same], weights=w[same]))


def test_lookup_refuses_an_unknown_category_and_follows_its_file(toy, saved, tmp_path):
    table, text = package.load(saved)["by_channel"], 'hist("h", x, range=(0, 9), weight=lookup("t.json", "t")({}, 1))'
    (tmp_path / "b.barn").write_text(text.format('"mm"'))
    for factor in 1, 2:
        package.collect({"t": table * factor}).save(tmp_path / "t.json")
        found = barn_json("run", tmp_path / "b.barn", toy[0][0], env={"BARN_CACHE": str(tmp_path / "cache")})
        assert sum(found["histograms"]["h"]["storage"]["values"]) == pytest.approx(2000 * factor * table.values()[1, 0])
    (tmp_path / "b.barn").write_text(text.format("channel"))
    assert "the table has no category" in barn_error("run", tmp_path / "b.barn", toy[0][0])


def test_cut_flow_tables(toy, saved):
    c = toy[1]
    masks = {"x/2 > -1": True, "tight/ok": c["ok"], "tight/high/y_1 | <b>": c["ok"] & (c["y"] > 2), "low/y": c["y"] < 1}
    heading, *rows = (re.split(r"  +", line) for line in barn("cutflow", saved.with_suffix(".zip")).stdout.splitlines())
    assert heading == ["cut", "big", "small", "total", "data"] and [row[0] for row in rows] == list(masks)
    for name, *found in rows:
        obs, big, small = (np.sum(weights(c, sample) * masks[name]) for sample in SCALES)
        assert list(map(float, found)) == pytest.approx([big, small, big + small, obs], abs=0.0051)
    result = package.load(saved)
    markdown = package.cutflow_table(result, "markdown", region="tight/high", data=False).splitlines()
    assert len(markdown) == 5 and markdown[-1].startswith(r"| tight/high/y\_1 \| \<b\> |") and "data" not in markdown[0]
    latex = barn("cutflow", saved, "--format", "latex").stdout
    assert latex.startswith(r"\begin{tabular}{lrrrr}") and r"tight/high/y\_1 $|$ $<$b$>$ &" in latex
    assert "<td>tight/high/y_1 | &lt;b&gt;</td>" in package.cutflow_table(result, "html")
    assert "no cut is in a region 'x'" in barn_error("cutflow", saved, "--region", "x")


def test_a_cut_is_compared_with_the_last_that_its_events_passed(toy, tmp_path):
    c = {name: toy[1][name][:2000] for name in "xy"}
    passed = c["x"] > -2
    (analysis := tmp_path / "a.barn").write_text(TEXT.replace("sample.is_data", "False"))
    line = re.search(r"low/y +\d+ +([\d.]+)%", barn("run", analysis, toy[0][0]).stdout)
    assert float(line[1]) == pytest.approx(100 * np.mean(c["y"][passed] < 1), abs=0.006)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('with open("f"):\n    pass', "'with' takes only region(name)"),
        ('region("r")', "with region(name):"),
        ('with region("r"):\n    if ok:\n        cut("c", x > 0)', "top level of its region"),
        ('for j in Jet:\n    with region("r"):\n        cut("c", j.pt > 0)', "top level of its region"),
        ("with region(channel):\n    pass", "must be a constant"),
    ],
)
def test_refusals_of_regions(toy, tmp_path, text, message):
    (tmp_path / "a.barn").write_text(text)
    assert message in barn_error("run", tmp_path / "a.barn", toy[0][0])
