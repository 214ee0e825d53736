"""Models and summaries that the first release saved, which every later one must read."""

import json

import pytest
from harness import PROJECT, barn, barn_error, barn_json

STORED = PROJECT / "tests" / "fixtures" / "models"


def stored(name):
    return json.loads((STORED / f"{name}.json").read_text())


def predict(model):
    return json.loads(barn("model", "predict", model, "-", "--json", input="a,b\n8,1\n").stdout)


def test_summaries_give_their_models():
    linear = barn_json("model", "linear", STORED / "summary.json")
    assert linear["coefficients"] == pytest.approx(stored("linear")["coefficients"], rel=1e-14)
    assert barn_json("model", "bayes", STORED / "classes.json")["means"] == [[1, 1], [8, 4 / 3]]


def test_models_predict():
    intercept, a, b = stored("linear")["coefficients"].values()
    assert predict(STORED / "linear.json") == {"prediction": pytest.approx(intercept + 8 * a + b)}
    components = predict(STORED / "pca.json")
    assert components["pc1"] ** 2 + components["pc2"] ** 2 == pytest.approx(3.5**2 + 1 / 36)
    assert predict(STORED / "bayes.json") == {"class": "mu", "probability": pytest.approx(1)}
    assert stored("kmeans")["centers"][predict(STORED / "kmeans.json")["cluster"]] == [8, 4 / 3]


@pytest.mark.parametrize(("kind", "key"), [("linear", "coefficients"), ("pca", "means"), ("kmeans", "centers")])
def test_a_damaged_model_is_named(tmp_path, kind, key):
    (tmp_path / "model.json").write_text(json.dumps(stored(kind) | {key: [[1]]}))
    assert f'"{key}" is missing or malformed' in barn_error("model", "predict", tmp_path / "model.json", "-", input="")
