"""The digits of ill-conditioned models: NIST's certified values, and least squares in rational arithmetic."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from harness import barn_error, barn_json, public_data


def digits(found, expected):
    """The fewest correct digits among some values."""
    errors = [abs(a - b) / (abs(b) or 1) for a, b in zip(found, expected, strict=True)]
    return -math.log10(max(*errors, 1e-16))


@pytest.mark.parametrize("name", ["Norris", "Pontius", "Longley", "Wampler1"])
def test_nist_regressions(name):
    sets = json.loads(public_data("nist", "certified.json").read_text())["files"]
    (certified,) = (entry for entry in sets if entry["file"] == f"{name}.csv")
    features = ", ".join(certified["terms"][1:]).replace("^", "**")
    model = barn_json("model", "linear", public_data("nist", f"{name}.csv"), "--target", "y", "--features", features)
    correct = digits(model["coefficients"].values(), certified["estimate"])
    print(name, "digits:", correct)
    assert correct > 13
    assert digits(model["standard_errors"].values(), certified["sd"]) > 9
    assert digits([model["r_squared"], model["residual_sd"]], [certified["r_squared"], certified["residual_sd"]]) > 9


def test_deviation_beside_a_large_mean(tmp_path):
    """The values are those of NIST's NumAcc3, and of NumAcc4."""
    for whole in "1000000", "10000000":
        texts = [f"{whole}.2", *[f"{whole}.1", f"{whole}.3"] * 500]
        (tmp_path / "y.csv").write_text("y\n" + "\n".join(texts))
        values = [Fraction(float(text)) for text in texts]
        mean = sum(values) / len(values)
        deviation = math.sqrt(sum((value - mean) ** 2 for value in values) / 1000)
        model = barn_json("model", "pca", tmp_path / "y.csv")
        assert digits(model["means"] + model["deviations"], [float(mean), deviation]) > 13


def exact_least_squares(rows, targets):
    """The coefficients and their errors, by Gauss-Jordan elimination of the normal equations."""
    x = np.array([[Fraction(value) for value in row] for row in rows])
    y = np.array([Fraction(value) for value in targets])
    size = x.shape[1]
    system = np.column_stack([x.T @ x, x.T @ y, np.eye(size, dtype=int).astype(object)])
    for i in range(size):
        system[i] /= system[i, i]
        for k in set(range(size)) - {i}:
            system[k] -= system[k, i] * system[i]
    residual = y - x @ system[:, size]
    variance = residual @ residual / (len(y) - size)
    return list(map(float, system[:, size])), [math.sqrt(variance * v) for v in system[:, size + 1 :].diagonal()]


def polynomial(tmp_path, start, degree, noise):
    rng = np.random.default_rng(degree)
    rows = [[float(x) ** k for k in range(degree + 1)] for x in range(start, start + 21)]
    targets = [float(sum(row) + noise * rng.normal()) for row in rows]
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{r[1]},{y}\n" for r, y in zip(rows, targets, strict=True)))
    features = ", ".join(" * ".join("x" * k) for k in range(1, degree + 1))
    return rows, targets, ("model", "linear", tmp_path / "t.csv", "--target", "y", "--features", features)


@pytest.mark.parametrize(("start", "degree", "noise"), [(0, 5, 1), (0, 5, 2e7), (0, 8, 1e3), (1950, 2, 10), (50, 4, 1)])
def test_polynomials_like_wamplers(tmp_path, start, degree, noise):
    rows, targets, command = polynomial(tmp_path, start, degree, noise)
    coefficients, errors = exact_least_squares(rows, targets)
    model = barn_json(*command)
    assert digits(model["coefficients"].values(), coefficients) > 9
    assert digits(model["standard_errors"].values(), errors) > 7


def test_a_polynomial_like_filips_is_refused(tmp_path):
    assert "lost its digits" in barn_error(*polynomial(tmp_path, 10, 10, 1)[2])
