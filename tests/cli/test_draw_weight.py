"""A weight in draw, and the conditions that TTree::Draw would read as one."""

import awkward as ak
import barn as package
import numpy as np
import pytest
from harness import barn, barn_error, barn_json

X = np.arange(10.0)
W = np.array([0.5, 0.25, -1, 2, 0.75, 0, 0.5, 0.125, 0.25, 0.125])
PT = ak.Array([[float(i + k) for k in range(i % 3)] for i in range(10)])


@pytest.fixture
def events(write_tree):
    return write_tree("e.root", x=X, w=W, n=np.arange(10), flag=np.arange(10) % 2, pt=PT, k=ak.values_astype(PT, "i4"))


def drawn(events, expression, *options):
    result = barn_json("draw", expression, events, "--bins", 4, "--range", 0, 12, *options)
    storage = result["histograms"]["draw"]["storage"]
    return storage["values"][1:-1], storage["variances"][1:-1]


def expected(values, weights):
    return tuple(np.histogram(values, 4, (0, 12), weights=np.asarray(weights) ** n)[0].tolist() for n in (1, 2))


def test_a_weight_for_each_event_or_value(events):
    assert drawn(events, "x", "--weight", "w*(x>1)") == expected(X, W * (X > 1))
    assert drawn(events, "x", "--weight", "w", "--where", "x>1") == expected(X[X > 1], W[X > 1])
    hard, each = PT[PT > 3], ak.broadcast_arrays(W, PT)[0][PT > 3]
    assert drawn(events, "pt", "--weight", "w", "-w", "pt>3") == expected(ak.flatten(hard), ak.flatten(each))
    assert drawn(events, "pt", "--weight", "w*pt", "-w", "pt>3") == expected(ak.flatten(hard), ak.flatten(each * hard))
    assert "prod(" in barn_error("draw", "x", events, "--weight", "pt")
    assert sum(barn_json("draw", "x", events, "--weight", "w")["histograms"]["draw"]["storage"]["values"]) == W.sum()


@pytest.mark.parametrize("where", ["w*(x>1)", "w", "(x>1)/2", "n*(x>1)", "n", "pt*(pt>3)", "k*(pt>3)"])
def test_a_number_is_not_taken_for_its_truth(events, where):
    assert "--weight" in barn_error("draw", "pt", events, "--where", where)


@pytest.mark.parametrize(
    "where, passing",
    [("flag", X % 2 == 1), ("(x>1)*(x<5)", (X > 1) & (X < 5)), ("n & 4", X // 4 == 1), ("len(pt)", X % 3 > 0)],
)
def test_flags_and_tests_select(events, where, passing):
    assert drawn(events, "x", "--where", where)[0] == expected(X, passing * 1.0)[0]


def test_other_verbs(events, write_text):
    analysis = write_text("a.barn", "pass")
    assert "weight" in barn_error("run", analysis, events, "--where", "w*(x>1)")
    assert "any(" in barn_error("run", analysis, events, "--where", "[p > 3 for p in pt]")
    assert "2 axes" in barn("draw", "x", events, "--bins", "3,4", status=2).stderr


def test_python(events):
    opened = package.open(events)
    hard = PT[PT > 3]
    weighted = opened.draw("pt", 4, (0, 12), where="pt > 3", weight="pt")
    assert weighted.values().tolist() == expected(ak.flatten(hard), ak.flatten(hard))[0]
    for bins in None, [0, 5, 10]:
        assert opened.draw("x", bins, weight="w", where="x > 1").values().sum() == W[2:].sum()
        with pytest.raises(package.Error, match="weight="):
            opened.draw("x", bins, where="w*(x>1)")
