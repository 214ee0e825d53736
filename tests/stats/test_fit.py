"""barn fit, against iminuit."""

import json

import hist
import numpy as np
import pytest
import uproot
from harness import barn, barn_error, barn_json
from scipy import stats
from stats.fitting import MOYAL, POWER, check_against_iminuit, cumulative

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
    "two tails": (
        "double-crystal-ball",
        "none",
        (105, 145),
        dict(signal=2e5, mean=125, sigma=1.5, alpha_low=1.1, n_low=3, alpha_high=1.7, n_high=5),
    ),
    "smeared Z": (
        "voigtian",
        "exponential",
        (60, 120),
        dict(signal=5e4, mean=91.2, sigma=1.6, width=2.5, background=8000, slope=-0.04),
    ),
    "core and skirt": (
        "gaussian+gaussian",
        "poly1",
        (0, 30),
        dict(signal=3e4, mean=14, sigma=0.8, signal2=2e4, mean2=14.3, sigma2=2.4, background=1e4, c1=-0.2),
    ),
    "a peak in the background": (
        "gaussian",
        "exponential+breit-wigner",
        (80, 140),
        dict(signal=9e3, mean=125, sigma=2, background=3e4, slope=-0.02, background2=2e3, mean2=91, width=3),
    ),
    "two slopes": (
        "none",
        "exponential+exponential",
        (0, 10),
        dict(background=4e4, slope=-0.2, background2=3e4, slope2=-2),
    ),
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


def test_shapes_of_the_users_own(tmp_path):
    truth, edges = dict(signal=8000, peak=30, w=2.5, background=2e4, power=1.5), np.linspace(10, 70, 61)
    values = np.random.default_rng(0).poisson(np.diff(cumulative(edges, MOYAL, POWER, truth))).astype(float)
    options = "--signal", MOYAL, "--background", POWER, "--start", "peak=27,w=4,power=1"
    fit = barn_json("fit", save(tmp_path / "h.root", edges, values), *options)
    check_against_iminuit(fit, edges, values, truth)
    assert fit["curve"]["total"][5::10] == pytest.approx(fit["expected"], rel=1e-6)
    expected = np.array(fit["expected"])
    deviance = 2 * (expected - values + values * np.log(values / expected))
    assert fit["pulls"] == pytest.approx(np.sign(values - expected) * np.sqrt(deviance), abs=1e-6)


def test_sweights_give_the_signals_share_of_another_variable(tmp_path):
    chance, sizes = np.random.default_rng(3), (6000, 30000)
    mass = np.append(chance.normal(125, 3, sizes[0]), chance.uniform(90, 170, sizes[1]))
    time = np.append(chance.exponential(2, sizes[0]), chance.exponential(0.5, sizes[1]))
    np.savetxt(tmp_path / "e.csv", np.column_stack([mass, time]), delimiter=",", header="mass,time", comments="")
    edges = np.linspace(100, 160, 61)
    path = save(tmp_path / "h.root", edges, np.histogram(mass, edges)[0].astype(float))
    fit = barn_json("fit", path, "--background", "poly0", "--sweights", tmp_path / "w.root")["parameters"]
    (tmp_path / "a.barn").write_text(
        'weight(lookup("w.root", "signal")(mass))\nhist("time", time, bins=5, range=(0, 5))\n'
    )
    found = barn_json("run", tmp_path / "a.barn", tmp_path / "e.csv")["histograms"]["time"]["storage"]
    assert sum(found["values"]) == pytest.approx(fit["signal"]["value"], rel=1e-3)
    truth = np.histogram(time[: sizes[0]], np.arange(6))[0]
    assert (abs(found["values"][1:-1] - truth) < 3 * np.sqrt(found["variances"][1:-1])).all()

    peak = np.diff(stats.norm.cdf(edges, fit["mean"]["value"], fit["sigma"]["value"]))
    with uproot.open(tmp_path / "w.root") as file:
        signal, background = file["signal"].values()[1:-1], file["background"].values()[1:-1]
    assert (signal @ peak, signal.mean(), background @ peak) == pytest.approx((1, 0, 0), abs=1e-9)
    assert signal + background == pytest.approx(1)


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
        (["--signal", "gaussian+gausian"], "no signal shape 'gausian'"),
        (["--background", "1 + slope * x", "--signal", "x**slope", "--start", "slope=1"], "another parameter 'slope'"),
        (["--background", "sqrt(end - x)", "--start", "end=130"], "has no value somewhere"),
        (["--background", "[x, x]"], "not one number"),
        (["--sweights", "w.csv"], ".json or .root"),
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
