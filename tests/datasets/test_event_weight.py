"""event_weight() gives kept rows the weights that their histograms would have."""

import json
from pathlib import Path

import barn as package
import numpy as np
import pytest
import uproot
from harness import BARN, barn
from parallel.launch import mpirun

X = np.arange(10.0)
W = np.array([1, -0.5, 2, 0.25, 1, 1, 3, -1, 0.5, 0.75])  # 8 in all
TEXT = 'weight(2)\ncut("high", x >= 5)\nw = event_weight()\nweight(7)\nkeep(x=x, w=w)\n'
SAMPLES = {
    "two": {"files": ["a.root", "b.root"], "cross_section": 4, "generator_weight": "genWeight", "k_factor": 1.5},
    "nano": {"files": "nano.root", "cross_section": 3, "generator_weight": "genWeight"},
    "data": {"files": "c.root", "is_data": True},
}
EXPECTED = np.concatenate([2 * W[5:] * 60 / 16, 2 * W[5:] * 60 / 16, 2 * W[5:] * 30 / 20, np.full(5, 2)])


def describe(samples):
    Path("s.json").write_text(json.dumps({"luminosity": 10, "samples": samples}))
    return "--samples", "s.json"


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a", "b", "c", "nano":
        with uproot.recreate(f"{name}.root") as file:
            file["Events"] = {"x": X, "genWeight": W}
            if name == "nano":
                file["Runs"] = {"genEventCount": np.array([40]), "genEventSumw": np.array([20.0])}
    Path("a.barn").write_text(TEXT)


def weights(name="rows.root"):
    return uproot.open(name)["Events"]["w"].array().to_numpy()


def again(name):
    return describe({"mc": SAMPLES["two"] | {"files": name, "generator_weight": "w"}})


def yield_of(name):
    Path("b.barn").write_text('hist("x", x, bins=1, range=(0, 10))')
    barn("run", "b.barn", *again(name), "-o", "h.root")
    return uproot.open("h.root").values()[-1].values()[0]


def test_each_sample_has_its_own_total():
    barn("run", "a.barn", *describe(SAMPLES), "-o", "rows.root")
    assert weights() == pytest.approx(EXPECTED)
    first = package.open(samples="s.json").arrays(analysis=TEXT, limit=3)
    assert first["w"].to_pylist() == pytest.approx(EXPECTED[:3])


def test_what_the_analysis_applies_is_not_applied_again():
    Path("a.barn").write_text("weight(sample.k_factor)\n" + TEXT)
    barn("run", "a.barn", *describe({"two": SAMPLES["two"]}), "-o", "rows.root")
    assert weights() == pytest.approx(EXPECTED[:10])


def test_without_samples_it_is_the_weight():
    barn("run", "a.barn", "a.root", "-o", "rows.root")
    assert weights().tolist() == [2] * 5


@pytest.mark.parametrize("name", ["rows.root", "rows.h5"])
def test_such_rows_are_not_normalised_again(name):
    Path("a.barn").write_text(TEXT + 'keep("genWeight")')
    barn("run", "a.barn", *describe({"two": SAMPLES["two"]}), "-o", name)
    assert yield_of(name) == pytest.approx(EXPECTED[:10].sum())
    refused = barn("run", "b.barn", *describe({"mc": SAMPLES["two"] | {"files": name}}), status=1)
    assert "normalised already" in refused.stderr
    Path("a.barn").write_text("keep(w=event_weight())")
    barn("run", "a.barn", *again(name), "-o", "again.root")
    assert weights("again.root") == pytest.approx(EXPECTED[:10])


@pytest.mark.parametrize("output", [[], ["-o", "h.root"]])
def test_a_histogram_cannot_use_it_without_rows(output):
    Path("a.barn").write_text('hist("w", event_weight(), bins=1, range=(0, 10))')
    assert "is for the rows of keep()" in barn("run", "a.barn", *describe(SAMPLES), *output, status=1).stderr


@pytest.mark.system
def test_ranks_share_the_totals():
    mpirun(3, BARN, "run", "a.barn", *describe(SAMPLES), "-o", "rows.root")
    assert weights() == pytest.approx(EXPECTED)


def test_a_file_for_each_input_has_the_total_of_all():
    barn("run", "a.barn", *describe({"two": SAMPLES["two"]}), "-o", "rows_{file}.root")
    assert weights("rows_b.root") == pytest.approx(EXPECTED[5:10])
    assert yield_of("rows_b.root") == pytest.approx(EXPECTED[5:10].sum())
