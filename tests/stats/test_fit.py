"""barn fit, against iminuit."""

import json

import hist
import numpy as np
import pytest
import uproot
from harness import barn, barn_error, barn_json
from scipy import stats
from stats.fitting import check_against_iminuit, cumulative

CASES = {
    "small peak": (
        "gaussian",
        "exponential",
        (100, 160),
        dict(signal=400, mean=125, sigma=1.8, background=3e4, slope=-0.03),
    ),
    "few entries": ("gaussian", "poly0", (100, 160), dict(signal=30, mean=125, sigma=2, background=60)),
    "many entries": ("gaussian", "poly1", (0, 1), dict(signal=1e7, mean=0.3, sigma=0.02, background=1e7, c1=0.3)),
    "Z": ("breit-wigner", "exponential", (60, 120), dict(signal=1e4, mean=91, width=3.5, background=900, slope=-0.04)),
    "tail below": (
        "crystal-ball",
        "poly2",
        (2.6, 3.5),
        dict(signal=1e5, mean=3.097, sigma=0.03, alpha=1.2, n=2.5, background=2e4, c1=-0.3, c2=0.1),
    ),
    "tail above": ("crystal-ball", "none", (0, 20), dict(signal=2e4, mean=6, sigma=1, alpha=-0.9, n=3)),
    "threshold": (
        "gaussian",
        "argus",
        (5.2, 5.295),
        dict(signal=900, mean=5.279, sigma=0.003, background=8000, endpoint=5.2905, curvature=-20),
    ),
    "in MeV": (
        "gaussian",
        "exponential",
        (8e4, 1e5),
        dict(signal=3000, mean=9.1e4, sigma=900, background=5000, slope=1e-4),
    ),
    "far from zero": ("gaussian", "none", (1000, 1001), dict(signal=500, mean=1000.4, sigma=0.05)),
    "no peak": ("none", "poly3", (-5, 5), dict(background=1e4, c1=0.2, c2=-0.3, c3=0.1)),
}


def save(path, edges, values, variances=None):
    histogram = hist.Hist(hist.axis.Variable(edges), storage=hist.storage.Weight())
    histogram[...] = np.column_stack([values, values if variances is None else variances])
    with uproot.recreate(path) as file:
        file["mass"] = histogram
    return path


def draw(case, seed=0, edges=None):
    signal, background, limits, truth = CASES[case]
    edges = np.linspace(*limits, 61) if edges is None else edges
    expected = np.diff(cumulative(edges, signal, background, truth)).clip(0)
    return edges, np.random.default_rng(seed).poisson(expected).astype(float)


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_iminuit_from_no_start(tmp_path, case):
    signal, background, _, truth = CASES[case]
    edges, values = draw(case)
    fit = barn_json("fit", save(tmp_path / "h.root", edges, values), "--signal", signal, "--background", background)
    check_against_iminuit(fit, edges, values, truth)
    found = {name: parameter["value"] for name, parameter in fit["parameters"].items()}
    assert fit["expected"] == pytest.approx(np.diff(cumulative(edges, signal, background, found)), rel=1e-6, abs=1e-6)
    assert fit["curve"]["total"][5::10] == pytest.approx(fit["expected"], rel=1e-6, abs=1e-6)
    assert fit["p_value"] == pytest.approx(stats.chi2.sf(fit["chi2"], fit["ndf"]))


def test_weights_unequal_bins_a_range_and_a_fixed_parameter(tmp_path):
    edges, counts = draw("small peak", edges=np.geomspace(100, 160, 81))
    values, variances = 0.25 * counts, 0.1 * counts
    path = save(tmp_path / "h.root", edges, values, variances)
    fit = barn_json("fit", path, "mass", "--range", edges[10], edges[70], "--fix", "sigma=1.8", "--start", "mean=124")
    assert fit["range"] == [edges[10], edges[70]]
    assert fit["parameters"]["sigma"] == {"value": 1.8, "error": 0, "fixed": True}
    start = CASES["small peak"][3] | {"signal": 100, "background": 5000}
    check_against_iminuit(fit, edges[10:71], values[10:70], start, variances[10:70])


def test_failure_is_said_plainly_and_writes_nothing(tmp_path):
    edges = np.linspace(0, 1, 41)
    flat = save(tmp_path / "flat.root", edges, np.full(40, 100.0))
    assert "did not converge" in barn_error("fit", flat, "--background", "poly0", "-o", tmp_path / "fit.json")
    assert not (tmp_path / "fit.json").exists()
    assert "no entries" in barn_error("fit", save(tmp_path / "empty.root", edges, np.zeros(40)))
    assert "5 free parameters need more than 4 bins" in barn_error("fit", flat, "--range", 0, 0.1)
    many = save(tmp_path / "many.root", np.linspace(0, 1, 20002), np.ones(20001))
    assert "at most 20000 bins" in barn_error("fit", many)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--signal", "landau"], "choose gaussian, crystal-ball"),
        (["--fix", "width=1"], "only signal, mean, sigma, background, slope"),
        (["--fix", "sigma=0"], "'sigma' cannot be 0"),
        (["--start", "mean"], "NAME=NUMBER"),
        (["--range", "3", "2"], "two ascending numbers"),
        (["--range", "2", "3"], "the axis runs from 100 to 160"),
    ],
)
def test_misuse(tmp_path, arguments, message):
    assert message in barn("fit", save(tmp_path / "h.root", *draw("small peak")), *arguments, status=2).stderr


def test_table_warning_and_files(tmp_path):
    path = save(tmp_path / "h.root", *draw("Z"))
    done = barn("fit", path, "-o", tmp_path / "fit.json")
    mean = json.loads((tmp_path / "fit.json").read_text())["parameters"]["mean"]
    assert f"mean = {mean['value']:.3f} ± {mean['error']:.3f}" in done.stdout
    assert "describe the data poorly" in done.stderr
