"""Fits by iminuit, on SciPy's distributions, for barn's to be compared with."""

import re

import numpy as np
import pytest
from iminuit import Minuit, cost
from scipy import special, stats


def crystal_ball(x, p):
    t = (x - p["mean"]) / p["sigma"]
    return stats.crystalball.cdf(t if p["alpha"] > 0 else -t, abs(p["alpha"]), p["n"])


def integrated(density):
    """A cumulative distribution, by a fine rule within each bin."""
    nodes, weights = np.polynomial.legendre.leggauss(40)

    def function(x, p):
        half = np.diff(x)[:, None] / 2
        return np.append(0, np.cumsum((density(x[:-1, None] + half * (1 + nodes), p) * half) @ weights))

    return function


def double_crystal_ball(x, p):
    def half(t, alpha, n):
        return stats.crystalball.cdf(np.minimum(t, 0), alpha, n) / stats.crystalball.pdf(0, alpha, n)

    t = (x - p["mean"]) / p["sigma"]
    return half(t, p["alpha_low"], p["n_low"]) - half(-t, p["alpha_high"], p["n_high"])


MOYAL = "exp(-((x - peak) / w + exp(-(x - peak) / w)) / 2)"
POWER = "x**-power if x > 0 else 0"


def polynomial(x, p):
    terms = [1, *(value for name, value in p.items() if name[0] == "c")]
    return np.polynomial.Chebyshev(terms, domain=(x[0], x[-1])).integ()(x)


# Each is a cumulative distribution, up to a factor and a constant.
SHAPES = {
    "gaussian": lambda x, p: stats.norm.cdf(x, p["mean"], p["sigma"]),
    "crystal-ball": crystal_ball,
    "breit-wigner": lambda x, p: stats.cauchy.cdf(x, p["mean"], p["width"] / 2),
    "double-crystal-ball": double_crystal_ball,
    "voigtian": integrated(lambda x, p: special.voigt_profile(x - p["mean"], p["sigma"], p["width"] / 2)),
    MOYAL: lambda x, p: stats.moyal.cdf(x, p["peak"], p["w"]),
    POWER: lambda x, p: x ** (1 - p["power"]),
    "exponential": lambda x, p: np.exp(p["slope"] * (x - x[0])),
    "argus": lambda x, p: stats.argus.cdf(x, np.sqrt(-2 * p["curvature"]), scale=p["endpoint"]),
    **{f"poly{degree}": polynomial for degree in range(10)},
}


def cumulative(edges, signal, background, parameters):
    total, left = np.zeros(len(edges)), list(parameters.items())
    for shapes in signal, background:
        for shape in [shapes] if shapes in SHAPES else shapes.split("+"):
            if shape == "none":
                continue
            # A shape's parameters follow its yield, and may have a number after their names.
            (_, entries), own = left.pop(0), {}
            while left and not re.match("signal|background", left[0][0]):
                name, value = left.pop(0)
                own[name if re.match(r"c\d", name) else name.rstrip("2")] = value
            curve = SHAPES[shape](np.asarray(edges), own)
            total += entries * (curve - curve[0]) / (curve[-1] - curve[0])
    return total


def check_against_iminuit(fit, edges, values, start, variances=None):
    """`fit` is barn's JSON. Returns the largest difference of a parameter, in its errors."""
    names = list(fit["parameters"])

    def model(x, *numbers):
        return cumulative(x, fit["signal"], fit["background"], dict(zip(names, numbers, strict=True)))

    entries = values if variances is None else np.column_stack([values, variances])
    minuit = Minuit(cost.ExtendedBinnedNLL(entries, edges, model), *(start[name] for name in names), name=names)
    for name, found in fit["parameters"].items():
        minuit.fixed[name] = found["fixed"]
        minuit.errors[name] = found["error"] or 1
    minuit.tol = 1e-3
    minuit.migrad().hesse()
    assert minuit.valid
    free = [name for name in names if not minuit.fixed[name]]
    distance = max(abs(fit["parameters"][name]["value"] - minuit.values[name]) / minuit.errors[name] for name in free)
    assert distance < 0.1
    assert [fit["parameters"][name]["error"] for name in free] == pytest.approx(minuit.errors[free], rel=0.03)
    assert (fit["chi2"], fit["ndf"]) == (pytest.approx(minuit.fval, abs=0.01), minuit.ndof)
    return distance
