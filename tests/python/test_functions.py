"""Analyses that are Python functions, and Python functions that analyses call."""
# ruff: noqa: F821 (columns and the language's functions are no Python names)

import math
import types
from itertools import combinations as pairs

import awkward as ak
import barn
import numpy as np
import pytest
import xgboost

LOW = -0.25
EDGES = np.linspace(0, 1, 5)
SETTINGS = types.SimpleNamespace(power=np.int32(2), names={"a": 1, "b": 2})
cut = "a variable that has the name of one of the language's functions"


def shifted(value: float, by=LOW):
    """Helpers come along, with what they refer to."""
    return squared(value) + by - LOW


squared, doubled = lambda v: v**SETTINGS.power, lambda u: 2 * u


@pytest.fixture(scope="module")
def part(sample):
    return sample.parts[3]


@pytest.fixture(scope="module")
def events(sample):
    return barn.open(sample.files[3])


def test_constants_and_helpers_come_along(part, events):
    threshold = 0.1

    def analysis():
        """Comments and docstrings are fine."""
        cut("above", x > threshold)
        for name, factor in SETTINGS.names.items():
            hist(f"h_{name}", shifted(x) * factor, bins=EDGES)
        hist("maths", np.sqrt(doubled(x)) / math.pi + LOW**2, bins=EDGES)
        hist("pairs", len([1 for a, b in pairs(Jet, 2)]), bins=3, range=(0, 3))

    result, above = events.run(analysis), part["x"] > 0.1
    x, jets = part["x"][above], ak.to_numpy(ak.num(part["Jet"]))[above]
    wanted = {"h_a": x**2, "h_b": 2 * x**2, "maths": np.sqrt(2 * x) / np.pi + 1 / 16}
    for name, values in wanted.items():
        assert result[name].values().tolist() == np.histogram(values, EDGES)[0].tolist()
    assert result["pairs"].values().tolist() == [np.sum(jets < 2), np.sum(jets == 2), 0]


def test_numpys_functions_become_the_languages(part, events):
    def analysis():
        keep(a=np.clip(x, 0.2, 0.4), b=np.where(x > 0.5, x, -1.0), c=np.linspace(0, 1, 4)[1])

    got, values = events.arrays(analysis), np.asarray(part["x"], float)
    np.testing.assert_array_equal(got["a"], np.clip(values, 0.2, 0.4))
    np.testing.assert_array_equal(got["b"], np.where(values > 0.5, values, -1))
    assert got["c"][0].as_py() == np.linspace(0, 1, 4)[1]


def test_len_and_head():
    events = barn.open({"x": np.arange(10.0)})
    assert (len(events), len(events.where("x > 6"))) == (10, 3)
    assert events.head()["x"].to_pylist() == [0, 1, 2, 3, 4]
    assert events.where("x > 6").head(2)["x"].to_pylist() == [7, 8]


def test_names_mean_what_they_do_in_python(events):
    def times(factor):
        return lambda value: factor * value

    twice, thrice, k = times(2), times(3), [5, 6]

    def analysis():
        factor = 100
        keep(a=twice(1), b=thrice(1), c=factor, d=sum(k for k in k) + sum(i for i in k))

    assert events.arrays(analysis, limit=1).to_pylist() == [{"a": 2, "b": 3, "c": 100, "d": 22}]


def test_constants_keep_their_values(events):
    values = [-math.inf, -0.0, 5e-324, 0.1, math.nan]
    found = events.arrays(lambda: keep(a=values), limit=1)["a"][0].as_py()
    assert repr(found) == repr(values)


def test_return_ends_the_event(part, events):
    def analysis():
        if x < 0.5:
            return
        hist("h", x, bins=2, range=(0, 1))

    assert events.run(analysis)["h"].values().tolist() == [0, np.sum(part["x"] >= 0.5)]


def test_what_cannot_be_compiled_is_refused(events):
    model = object()
    with pytest.raises(barn.AnalysisError, match="'model' is a Python .*barn.batched"):
        events.run(lambda: keep(a=model))
    with pytest.raises(barn.AnalysisError, match=r"np.interp\(\).*barn.batched"):
        events.run(lambda: keep(a=np.interp(x, EDGES, EDGES)))
    with pytest.raises(TypeError, match="takes no arguments"):
        events.run(shifted)
    with pytest.raises(barn.AnalysisError, match="has not kept the source"):
        events.run(eval("lambda: 1"))


def test_xgboost_scores_candidates(part, events):
    jets = ak.to_numpy(ak.num(part["Jet"]))
    features = np.column_stack([ak.to_numpy(ak.flatten(part["Jet"].pt)), np.repeat(part["x"], jets)])
    signal = features[:, 0] * features[:, 1] > 20
    model = xgboost.train(
        {"objective": "binary:logistic", "nthread": 1}, xgboost.DMatrix(features[:2000], signal[:2000]), 10
    )

    @barn.batched
    def score(pt, x):
        return model.inplace_predict(np.column_stack([pt, x]))

    def analysis():
        hist("score", [score(j.pt, x) for j in Jet], bins=16, range=(0, 1))

    wanted = np.histogram(model.inplace_predict(features).astype("f8"), 16, (0, 1))[0]
    assert events.run(analysis, threads=3)["score"].values().tolist() == wanted.tolist()
    assert wanted[0] > 1000 and wanted[-1] > 1000


def test_types_of_batched_functions(part, events):
    def odd(number, flag, word):
        assert (number.dtype, flag.dtype, set(word)) == ("int64", "bool", {"é"})
        return (number % 2 == 1) & flag

    found = events.arrays("odd(id, x > 0.5, 'é')", functions={"odd": barn.batched(odd, returns=bool)})
    assert found[0].to_pylist() == ((part["id"] % 2 == 1) & (part["x"] > 0.5)).tolist()


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda x: 1 / 0, ZeroDivisionError),
        (lambda x: x[1:], ValueError),
        (lambda x: x.astype(str), TypeError),
        (lambda: 1, TypeError),
        (exit, SystemExit),
    ],
)
def test_an_exception_in_a_callback_comes_out(sample, function, kind):
    events = barn.open(sample.files, skip_bad_files=True, threads=3)
    with pytest.raises(kind):
        events.run("hist('h', f(x), bins=1, range=(0, 1))", functions={"f": function})
    with pytest.raises(kind):
        events.arrays("f(x)", functions={"f": function})
    with pytest.raises(kind):
        list(events.iterate("f(x)", functions={"f": function}))


@pytest.mark.parametrize(
    "function", [lambda x: x - x.mean(), lambda x: x / x.max(), np.cumsum, lambda x: np.ma.masked_less(x, 3)]
)
def test_a_batched_function_that_has_no_value_for_a_row_alone_is_refused(function):
    with pytest.raises(ValueError, match="that row alone|masked"):
        barn.open({"x": np.arange(10.0)}).arrays("f(x)", functions={"f": function})
