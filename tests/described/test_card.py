"""barn card: the datacard and its shapes as uproot reads them, and bins that a likelihood cannot take."""

import json

import numpy as np
import pyhf
import pytest
import uproot
from described.toy_samples import EDGES, FAMILIES, card, templates
from harness import barn, barn_error


def rows_of(path):
    return [line.split() for line in path.read_text().splitlines() if not line.startswith(("-", "#"))]


def test_the_datacard_and_its_shapes(toys, tmp_path):
    rates = {"lumi": {"rate": 1.016}, "method": {"rate": [0.7, 1.5], "samples": "fakes"}}
    result = toys.run(tmp_path, toys.describe({**rates, **FAMILIES}, w={"group": "W + jets"}))
    barn("card", result, "x", "-o", tmp_path / "card.txt")
    rows = rows_of(tmp_path / "card.txt")
    nominal = [toys.yields("stop", 3), toys.yields("w", 15), toys.yields("tt", 40), toys.yields("fakes")]
    assert [float(word) for word in rows.pop(9)[1:]] == pytest.approx([values.sum() for values in nominal])
    assert float(rows.pop(5)[1]) == toys.yields("data").sum()
    assert [" ".join(row) for row in rows] == [
        "imax 1",
        "jmax 3",
        "kmax 6",
        "shapes * * card.shapes.root $CHANNEL/$PROCESS $CHANNEL/$PROCESS_$SYSTEMATIC",
        "bin x",
        "bin x x x x",
        "process stop W___jets tt fakes",
        "process 0 1 2 3",
        "lumi lnN 1.016 1.016 1.016 -",
        "scale shape 1 1 1 -",
        "pdf shape 1 1 1 -",
        "jes shape 1 1 1 -",
        "hdamp shape - - 1 -",
        "method lnN - - - 0.7/1.5",
        "* autoMCStats 0",
    ]
    with uproot.open(tmp_path / "card.shapes.root") as file:
        assert len(file["x"].keys()) == 1 + 4 + 2 * 10
        assert file["x/data_obs"].values().tolist() == toys.yields("data").tolist()
        assert file["x/tt"].axis().edges() == pytest.approx(EDGES)
        assert file["x/tt"].variances() == pytest.approx(toys.yields("tt", 40, power=2))
        assert file["x/tt_jesUp"].values(flow=True) == pytest.approx([0, *toys.yields("tt", 40, jes=1.1), 0])
        assert file["x/W___jets_scaleDown"].values() == pytest.approx(toys.family("w", 15, "LHEScaleWeight").min(0))


def test_a_rate_on_part_of_a_group_is_a_shape(toys, tmp_path):
    uncertainties = {**FAMILIES, "xs": {"rate": 1.5, "samples": ["w", "stop"]}}
    result = toys.run(tmp_path, toys.describe(uncertainties, w={"group": "all"}, tt={"group": "all"}))
    barn("card", result, "x", "-o", tmp_path / "card.txt")
    assert ["xs", "shape", "1", "1", "-"] in rows_of(tmp_path / "card.txt")
    with uproot.open(tmp_path / "card.shapes.root") as file:
        assert file["x/all_xsUp"].values() == pytest.approx(toys.yields("tt", 40) + 1.5 * toys.yields("w", 15))
        assert file["x/stop_xsDown"].values() == pytest.approx(toys.yields("stop", 3) / 1.5)


def test_another_signal_and_no_data(toys, tmp_path):
    result = toys.run(tmp_path, toys.describe())
    found = card(result, "--signal", "w", "--blind")
    assert list(found) == ["w", "tt", "fakes"] and "mu" in found["w"]
    observed = json.loads((tmp_path / "workspace.json").read_text())["observations"][0]["data"]
    assert observed == pytest.approx(toys.yields("tt", 40) + toys.yields("fakes"))


@pytest.fixture
def sparse(tmp_path):
    rows = {"s": "0.5,1\n3.5,2\n9,1", "b": "0.5,4\n1.5,-1\n2.5,3", "n": "0.5,-2", "data": "0.5,1\n1.5,1\n3.5,1"}
    for name, text in rows.items():
        (tmp_path / f"{name}.csv").write_text(f"x,w\n{text}\n")
    (tmp_path / "a.barn").write_text(
        'weight(w)\nif not sample.is_data:\n    weight(vary(1, gone_up=0 if sample.name == "s" else 1))\n'
        'hist("1 b/x", x, bins=4, range=(0, 4))\nhist("map", (x, w), bins=(2, 2), range=((0, 4), (0, 6)))\n'
    )
    samples = {name: {"files": f"{name}.csv", "is_signal": name == "s", "is_data": name == "data"} for name in rows}
    (tmp_path / "samples.json").write_text(json.dumps({"samples": samples}))
    barn("run", tmp_path / "a.barn", "--samples", tmp_path / "samples.json", "-o", tmp_path / "result.json")
    return tmp_path / "result.json"


@pytest.mark.filterwarnings("ignore:jsonschema.RefResolver")
def test_empty_and_negative_bins(sparse, tmp_path):
    warnings = barn("card", sparse, "*", "-o", tmp_path / "w.json", "-o", tmp_path / "card.txt").stderr
    for words in "'n' has no positive", "'b' is negative in 1", "no background in 2", "outside the bins", "no events":
        assert words in warnings
    found = templates(tmp_path / "w.json")
    assert list(found) == ["s", "b"] and found["b"][""] == [4, 1e-6, 3, 1e-6]
    assert found["b"]["staterror_1 b:x"] == [4, 1, 3, 0]
    assert found["s"]["gone"] == {"hi_data": [0.001, 0, 0, 0.002], "lo_data": [2, 0, 0, 4]}
    workspace = pyhf.Workspace(json.loads((tmp_path / "w.json").read_text()))
    model = workspace.model()
    assert np.isfinite(model.logpdf(model.config.suggested_init(), workspace.data(model))).all()
    assert ["bin", "bin_1_b_x", "map"] in rows_of(tmp_path / "card.txt")
    with uproot.open(tmp_path / "card.shapes.root") as file:
        assert file["map/b"].values().tolist() == [1e-6, 4, 1e-6, 3]


def test_refusals(sparse, tmp_path):
    before = sparse.read_text()
    assert "result.json" in barn("card", sparse, "map", "-o", sparse, "--force", status=None).stderr
    assert sparse.read_text() == before
    assert "did you mean 'map'" in barn_error("card", sparse, "mapp", "-o", tmp_path / "c.txt")
    assert "one of 's' 'b' 'n'" in barn_error("card", sparse, "map", "--signal", "z", "-o", tmp_path / "c.txt")
    assert ".txt for Combine" in barn("card", sparse, "map", "-o", tmp_path / "c.root", status=2).stderr
    assert "leave out spaces" in barn("card", sparse, "map", "-o", tmp_path / "a c.txt", status=2).stderr
    assert not list(tmp_path.glob("*c.*"))


def test_categories_are_bins_and_means_are_refused(toys, tmp_path):
    analysis = tmp_path / "kinds.barn"
    analysis.write_text(
        'hist("x", "high" if x > 60 else "low", bins=["low", "high"])\nprofile("p", x, x, bins=9, range=(0, 100))\n'
    )
    result = toys.run(tmp_path, toys.describe(), analysis=analysis)
    assert card(result)["fakes"][""] == np.bincount(toys.events["fakes"]["x"] > 60).tolist()
    assert "only counts" in barn_error("card", result, "p", "-o", tmp_path / "card.txt")
    assert "needs counts" in barn("fit", result, "p", status=2).stderr
    assert "not of categories" in barn("fit", result, "x", status=2).stderr


def test_a_card_replaces_an_earlier_one(sparse, tmp_path):
    for histogram in "1*", "map":
        barn("card", sparse, histogram, "-o", tmp_path / "c.txt", "-o", tmp_path / "c.json")
    assert ["bin", "map"] in rows_of(tmp_path / "c.txt")
