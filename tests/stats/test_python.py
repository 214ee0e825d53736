"""barn.model beside scikit-learn, attribute by attribute, and barn.fit."""

import json
import pickle

import barn
import harness
import numpy as np
import pandas as pd
import pytest
from barn import model
from sklearn import cluster, decomposition, linear_model, naive_bayes

rng = np.random.default_rng(3)
LABELS = rng.choice(np.array(["e", "mu", "tau"]), 600)
X = rng.normal(size=(600, 3)) * [1, 2, 3] + 4 * (LABELS[:, None] == ["e", "mu", "tau"])
Y = X @ [1, 2, 3] + rng.normal(size=600)
WEIGHTS = rng.uniform(0.5, 2, 600)
FRAME = pd.DataFrame({"a": X[:, 0], "b, c": X[:, 1], "d": X[:, 2], "y": Y})


def same(ours, theirs):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    return ours.tolist() == theirs.tolist() or ours == pytest.approx(theirs, rel=1e-8)


@pytest.mark.parametrize(
    ("home", "name", "options", "arguments", "attributes"),
    [
        (linear_model, "LinearRegression", {}, (Y, WEIGHTS), "coef_ intercept_"),
        (linear_model, "Ridge", {"alpha": 30, "fit_intercept": False}, (Y,), "coef_ intercept_"),
        (decomposition, "PCA", {"n_components": 2}, (), "components_ explained_variance_ratio_ singular_values_ mean_"),
        (naive_bayes, "GaussianNB", {}, (LABELS, WEIGHTS), "classes_ class_count_ class_prior_ theta_ var_"),
        (cluster, "KMeans", {"n_clusters": 3, "init": X[:3]}, (None, WEIGHTS), "cluster_centers_ inertia_ n_iter_"),
    ],
)
def test_stands_in_for_scikit_learn(tmp_path, home, name, options, arguments, attributes):
    ours, theirs = (getattr(package, name)(**options).fit(X, *arguments) for package in (model, home))
    ours.save(tmp_path / "model.json")
    method = "transform" if name == "PCA" else "predict"
    for copy in ours, model.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(ours)):
        for attribute in [*attributes.split(), "n_features_in_"]:
            assert same(getattr(copy, attribute), getattr(theirs, attribute)), attribute
        assert same(getattr(copy, method)(X), getattr(theirs, method)(X))


def test_frames_files_conditions_and_summaries(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    events = barn.open(tmp_path / "t.csv").where("a > 0").where("d < 5")
    fitted = model.LinearRegression().fit(events, "y", features=["b, c", "a"])
    command = "model", "linear", tmp_path / "t.csv", "--target", "y", "--features", 'col("b, c"), a'
    assert json.loads(fitted.to_json()) == harness.barn_json(*command, "--where", "a > 0 and d < 5")
    rows = FRAME[(FRAME.a > 0) & (FRAME.d < 5)]
    assert fitted.predict(events) == pytest.approx(fitted.intercept_ + rows[["b, c", "a"]].to_numpy() @ fitted.coef_)
    subset = model.LinearRegression().fit(fitted.summary_, features=["b, c"])
    assert subset.coef_ == pytest.approx(np.polyfit(rows["b, c"], rows.y, 1)[:1])

    parts = model.LinearRegression().partial_fit(FRAME[:200], "y").partial_fit(FRAME[200:], "y")
    whole = model.LinearRegression().fit(FRAME.drop(columns="y"), FRAME.y)
    assert (parts.n_samples_, list(whole.feature_names_in_)) == (600, ["a", "b, c", "d"])
    assert parts.coef_ == pytest.approx(whole.coef_, rel=1e-14)
    rest = model.LinearRegression().fit(FRAME[200:], "y").summary_
    assert list(model.LinearRegression().fit(FRAME[:200], "y").partial_fit(rest).coef_) == list(parts.coef_)


def test_errors_are_those_of_the_command(tmp_path):
    with pytest.raises(barn.Error, match="'a', '2 \\* a' are collinear"):
        model.LinearRegression().fit(FRAME, "y", features="a, 2 * a")
    with pytest.raises(barn.UsageError, match="not been fitted"):
        model.KMeans().predict(X)
    (tmp_path / "model.json").write_text('{"format": "barn-model/3"}')
    with pytest.raises(barn.InputError, match="needs a newer barn"):
        model.load(tmp_path / "model.json")


def test_fit(tmp_path):
    values = np.concatenate([rng.normal(5, 0.3, 2000), rng.uniform(0, 10, 3000)])
    result = barn.open({"x": values}).run('hist("x", x, bins=50, range=(0, 10))')
    fit = barn.fit(result["x"], background="poly1", range=(1, 9), fix={"c1": 0})
    result.save(tmp_path / "result.json")
    options = "--background", "poly1", "--range", 1, 9, "--fix", "c1=0"
    assert json.loads(fit.to_json()) == harness.barn_json("fit", tmp_path / "result.json", *options)
    assert abs(fit.values["mean"] - 5) < 3 * fit.errors["mean"] < 0.05
    assert "c1 = 0 (fixed)" in repr(fit)
    fit.plot(tmp_path / "fit.png", log=True)
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    with pytest.warns(UserWarning, match="poorly"):
        barn.fit(result["x"], "breit-wigner", "none")
