"""predictor(), against XGBoost and ONNX Runtime."""

import gzip
import json
import sys

import barn as package
import numpy as np
import onnx
import onnxruntime
import pytest
import xgboost
from harness import barn, barn_error, public_data
from onnx import TensorProto, helper, numpy_helper

ROWS = 700
CHANCE = np.random.default_rng(4)
X = np.where(CHANCE.random((ROWS, 4)) < 0.15, np.nan, CHANCE.normal(size=(ROWS, 4)).round(1))
SIGNAL = np.nan_to_num(X[:, 0]) + np.nan_to_num(X[:, 1]) * np.isnan(X[:, 2]) + CHANCE.normal(size=ROWS)
CLASSES = np.digitize(SIGNAL, [-0.5, 0.7])


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    write_table(X)


def write_table(matrix, missing="nan"):
    lines = [",".join(f"x{i}" for i in range(matrix.shape[1])) + ",row"]
    lines += [",".join(map(repr, [*row, i])).replace("nan", missing) for i, row in enumerate(matrix.tolist())]
    with open("x.csv", "w") as file:
        file.write("\n".join(lines))


def scores(text, source="x.csv", **options):
    """What the text calls `score`, with a column for each of its numbers."""
    with open("a.barn", "w") as file:
        file.write(text + "\nkeep(score=[*score] if SEVERAL else [score])".replace("SEVERAL", str("# several" in text)))
    barn("run", "a.barn", source, "-o", "rows.jsonl", **options)
    with open("rows.jsonl") as file:
        return np.array([json.loads(line)["score"] for line in file], float)


def train(target, **parameters):
    data = xgboost.DMatrix(X, target, feature_names=["a", "b", "c", "d"], nthread=1)
    return xgboost.train({"nthread": 1, "max_depth": 7, **parameters}, data, 12)


@pytest.mark.parametrize(
    ("target", "parameters"),
    [
        (SIGNAL, {}),
        (SIGNAL, {"booster": "dart", "rate_drop": 0.3}),
        (SIGNAL, {"num_parallel_tree": 3, "subsample": 0.5}),
        (SIGNAL, {"tree_method": "exact", "gamma": 3}),
        (SIGNAL, {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.9]}),
        (np.column_stack([SIGNAL, 5 - SIGNAL**2]), {}),
        (np.exp(SIGNAL / 3), {"objective": "reg:gamma"}),
        (CLASSES, {"objective": "count:poisson"}),
        (SIGNAL > 0.8, {"objective": "binary:logistic"}),
        (SIGNAL > 0.8, {"objective": "binary:logitraw"}),
        (SIGNAL > 0.8, {"objective": "binary:hinge"}),
        (CLASSES, {"objective": "multi:softprob", "num_class": 3}),
        (CLASSES, {"objective": "multi:softmax", "num_class": 3}),
    ],
    ids=lambda value: ",".join(map(str, value.values())) if isinstance(value, dict) else "",
)
def test_xgboost(target, parameters):
    booster = train(target, **parameters)
    expected = booster.inplace_predict(X, validate_features=False).reshape(ROWS, -1)
    for name in "model.json", "model.ubj":
        booster.save_model(name)
        found = scores(f"score = predictor('{name}')(x0, x1, x2, x3)" + " # several" * (expected.shape[1] > 1))
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-6)


def test_ways_to_call_a_model():
    booster = train(SIGNAL)
    booster.save_model("m.json")
    expected = booster.inplace_predict(X, validate_features=False).reshape(ROWS, 1)
    write_table(X, missing="")
    for call in "m(x0, x1, d=x3, c=x2)", "m([x0, x1, x2, x3])", "m([x0 for _ in range(row % 3 + 1)], x1, x2, x3)[-1]":
        assert scores(f"m = predictor('m.json')\nscore = {call}") == pytest.approx(expected, abs=1e-6)
    assert "4 numbers: a, b, c, d" in barn_error("scan", "predictor('m.json')(x0, x1)", "x.csv")
    assert "no further input 'e'" in barn_error("scan", "predictor('m.json')(x0, x1, x2, e=1)", "x.csv")


def test_early_stopping_is_honoured_as_the_saving_class_does():
    model = xgboost.XGBRegressor(n_estimators=60, early_stopping_rounds=5, n_jobs=1)
    model.fit(X[:400], SIGNAL[:400], eval_set=[(X[400:], SIGNAL[400:])], verbose=False)
    model.save_model("m.json")
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    assert scores("score = predictor('m.json')(x0, x1, x2, x3)")[:, 0] == pytest.approx(model.predict(X), abs=1e-6)


def test_the_public_model():
    path = public_data("models/model_even.json.gz")
    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(gzip.decompress(path.read_bytes())))
    features = CHANCE.exponential([2, 2, 2, 2, 100, 100, 200, *[70] * 5, *[0.5] * 8], (3000, 20))
    write_table(features)
    found = scores(f"score = predictor('{path}')([col(f'x{{i}}') for i in range(20)])")
    assert found[:, 0] == pytest.approx(booster.inplace_predict(features), abs=1e-6)
    assert found.std() > 0.05


def test_a_model_runs_once_for_the_variations_that_leave_its_inputs_alone(tmp_path):
    train(CLASSES, objective="multi:softprob", num_class=3).save_model("m.json")
    (tmp_path / "a.barn").write_text(
        "weight(vary(1, heavy=2))\nx = vary(x0, up=x0 + 1)\ny = vary(row, far=row + 9)\n"
        "a, b, c = predictor('m.json')(x, x1, x2, x3)\nif y > 9:\n    hist('h', (a, c), bins=9, range=(0, 1))\n"
    )
    assert barn("explain", "--steps", "a.barn", "x.csv").stdout.count("= call ") == 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda tree: tree["left_children"].__setitem__(1, 0), "do not fit"),
        (lambda tree: tree["split_indices"].__setitem__(0, 4), "do not fit"),
        (lambda tree: tree["right_children"].clear(), "do not fit"),
        (lambda tree: tree["split_type"].__setitem__(0, 1), "categorical"),
    ],
)
def test_unsound_trees(change, words, tmp_path):
    model = json.loads(train(SIGNAL).save_raw("json"))
    change(model["learner"]["gradient_booster"]["model"]["trees"][0])
    (tmp_path / "m.json").write_text(json.dumps(model))
    assert words in barn_error("scan", "predictor('m.json')(x0, x1, x2, x3)", "x.csv")


def test_other_files(tmp_path):
    whole = train(SIGNAL).save_raw("ubj")
    for content, words in (whole[:-9], "cut short"), (b"\x80\x04pickle", "saved again"), (b"\x08junk", "ONNX Runtime"):
        (tmp_path / "m").write_bytes(content)
        assert words in barn_error("scan", "predictor('m')(x0)", "x.csv")


def save_network(rows="rows", particles=3):
    """Particles of two features, and a whole number, to three probabilities and their best."""
    chance = np.random.default_rng(1)
    shapes = {"first": (2, 50), "second": (50, 3)}
    weights = [numpy_helper.from_array(chance.normal(size=s).astype("f4"), name) for name, s in shapes.items()]
    node = helper.make_node
    nodes = [
        node("MatMul", ["particles", "first"], ["wide"]),
        node("Tanh", ["wide"], ["bent"]),
        node("ReduceMean", ["bent"], ["pooled"], axes=[1], keepdims=0),
        node("Cast", ["count"], ["scale"], to=TensorProto.FLOAT),
        node("Mul", ["pooled", "scale"], ["scaled"]),
        node("MatMul", ["scaled", "second"], ["sums"]),
        node("Softmax", ["sums"], ["probabilities"]),
        node("ArgMax", ["sums"], ["best"], axis=1, keepdims=0),
    ]
    tensor = helper.make_tensor_value_info
    inputs = [
        tensor("particles", TensorProto.FLOAT, [rows, particles, 2]),
        tensor("count", TensorProto.INT64, [rows, 1]),
    ]
    outputs = [tensor("best", TensorProto.INT64, [rows]), tensor("probabilities", TensorProto.FLOAT, [rows, 3])]
    graph = helper.make_graph(nodes, "network", inputs, outputs, weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), "n.onnx")


NETWORK = """particles = [(x0 * i, x1 + i) for i in range(row % 5)]
best, probabilities = predictor('n.onnx'OPTIONS)(count=row % 3, particles=particles)
score = (best, *probabilities) # several"""


@pytest.mark.parametrize(("shape", "options"), [({}, ""), ({"rows": 1}, ""), ({"particles": "any"}, ", length=3")])
def test_onnx(shape, options):
    save_network(**shape)
    write_table(table := np.nan_to_num(X))
    session, expected = onnxruntime.InferenceSession("n.onnx"), []
    for row, (x0, x1, *_) in enumerate(table):
        particles = [(x0 * i, x1 + i) if i < row % 5 else (0, 0) for i in range(3)]
        best, probabilities = session.run(None, {"particles": np.array([particles], "f4"), "count": [[row % 3]]})
        expected.append([*best, *probabilities[0]])
    found = scores(NETWORK.replace("OPTIONS", options))
    assert found == pytest.approx(np.array(expected), abs=1e-5)
    for batch in "1", "37":
        assert (scores(NETWORK.replace("OPTIONS", options), env={"BARN_BATCH": batch}) == found).all()


def test_onnx_refusals():
    save_network(particles="any")
    assert "length=" in barn_error("scan", "predictor('n.onnx')(x0)", "x.csv")
    model = "predictor('n.onnx', length=2)"
    assert "particles[2][2], count[1]" in barn_error("scan", f"{model}(x0)[0]", "x.csv")
    assert "needs 2 items" in barn_error("scan", f"{model}([(1, 2, 3), (4, 5, 6)], 1)[0]", "x.csv")
    assert "whole numbers" in barn_error("scan", f"{model}([(1, 2), (3, 4)], row / 2)[0]", "x.csv")
    assert "pip install" in barn_error("scan", f"{model}(x0)", "x.csv", env={"BARN_ONNXRUNTIME": "/nowhere"})


@pytest.mark.parametrize("shaped", [tuple, np.column_stack])
def test_a_batched_function_with_several_values(shaped):
    calls = []

    @package.batched(returns=(float, float))
    def both(x):
        calls.append(len(x))
        return shaped([2 * x, -x])

    text = "hist('a', [a + 3 * b for a, b in both([row + i for i in range(row % 3)])], bins=1, range=(-1e3, 0))"
    histogram = package.open("x.csv").run(text, functions={"both": both})["a"]
    entries = sum(row % 3 for row in range(ROWS))
    assert histogram.values().sum() == entries == sum(count for count in calls if count > 1)
