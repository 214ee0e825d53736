"""Models of a table with categories, gaps and markers, beside statsmodels and scikit-learn."""

import json
import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from barn import model
from harness import barn, barn_error, barn_json
from sklearn import base, decomposition, linear_model, naive_bayes
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

MISSING = "--missing", "?,.,-999"


def close(expected, rel=1e-8):
    return pytest.approx(np.asarray(expected), rel=rel, abs=1e-250, nan_ok=True)


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    """A file of two partitions, and its rows as pandas would hold them."""
    rng, count = np.random.default_rng(5), 7000
    frame = pd.DataFrame({"x": rng.normal(3, 1, count), "z": rng.normal(size=count), "w": rng.uniform(0.5, 2, count)})
    frame["region"] = rng.choice(["south", "north", "west, far", "Île"], count)
    frame["plan"] = rng.choice(["basic", "gold", "free"], count)
    frame["doors"] = rng.choice([2, 4, 10], count)
    frame["y"] = 0.3 * frame.x + 1.9 * (frame.region == "south") + frame.z * (frame.plan == "gold")
    frame["y"] += rng.normal(0, 3, count)
    frame["sold"] = np.where(frame.y > 1, "yes", "no")
    written = frame.astype(object)
    for name, marker, share in ("x", "-999.0", 0.05), ("z", ".", 0.6), ("region", "?", 0.1), ("sold", "", 0.02):
        gaps = rng.random(count) < share
        written.loc[gaps, name], frame.loc[gaps, name] = marker, np.nan
    path = tmp_path_factory.mktemp("messy") / "messy.csv"
    written.to_csv(path, index=False)
    return path, frame


def term(name):
    """Either program's name for a column, in one spelling."""
    name = name.replace("C(doors)", "doors").replace("C(plan, Treatment('gold'))", "plan").replace("np.", "")
    return frozenset(name.replace("I(x ** 2)", "x**2").replace("Intercept", "intercept").split(":"))


def check_terms(ours, theirs, score):
    keys = "coefficients", "standard_errors", score, "p", "confidence_intervals"
    columns = theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int()
    for key, expected in zip(keys, columns, strict=True):
        found = {term(name): value for name, value in ours[key].items() if name != "intercept" or ours["has_intercept"]}
        assert len(found) == len(expected)
        assert [found[term(name)] for name in expected.index] == close(expected, 1e-7), key
    assert ours["n"] == theirs.nobs


def predict(saved, path, *options):
    lines = barn("model", "predict", saved, path, "--json", *options).stdout.splitlines()
    return pd.DataFrame(map(json.loads, lines))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x + region",
        "y ~ region * plan + z",
        "y ~ x * region + z:plan + C(doors) + x:z",
        "y ~ (x + plan) * C(doors) + region + I(x**2) + np.log(w)",
        "y ~ region + plan + x - 1",
        "y ~ region + region:plan",
        "y ~ C(plan, Treatment('gold'))",
        "y ~ x * plan * region - x:plan:region",
    ],
)
def test_formulas(messy, formula):
    path, frame = messy
    ours = barn_json("model", "linear", path, "--formula", formula, "--weight", "w", *MISSING)
    theirs = smf.wls(formula, frame, weights=frame.w).fit()
    check_terms(ours, theirs, "t")
    assert ours["left_out"] == len(frame) - theirs.nobs
    if ours["has_intercept"]:
        expected = theirs.rsquared_adj, theirs.fvalue, theirs.f_pvalue
        assert [ours["adjusted_r_squared"], ours["f"], ours["f_p"]] == close(expected, 1e-7)


@pytest.mark.parametrize("rows", [6, 40])
def test_few_rows_have_students_tails(messy, rows):
    frame = messy[1][:rows]
    fitted, theirs = model.LinearRegression().fit(frame, formula="y ~ w"), smf.ols("y ~ w", frame).fit()
    check_terms(json.loads(fitted.to_json()), theirs, "t")
    assert fitted.predict_interval(frame, 0.8) == close(theirs.get_prediction().conf_int(obs=True, alpha=0.2))
    assert fitted.summary().splitlines()[4].split()[4] == f"{theirs.pvalues['w']:.5g}"


def test_intervals_and_unknown_levels(messy, tmp_path):
    path, frame = messy
    formula, saved = "y ~ x * region + C(doors)", tmp_path / "model.json"
    barn("model", "linear", path, "--formula", formula, *MISSING, "-o", saved)
    found = predict(saved, path, "--interval", 0.9, *MISSING)
    known = frame.dropna(subset=["x", "region"])
    expected = smf.ols(formula, frame).fit().get_prediction(known).summary_frame(alpha=0.1).drop(columns="mean_se")
    assert list(found.dropna().index) == list(known.index)
    assert found.dropna().to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-9)
    new = pd.DataFrame({"x": 1.0, "region": ["north", "mars", None, "north"], "doors": [2, 2, 2, 3]})
    assert np.isnan(model.load(saved).predict(new)).tolist() == [False, True, True, True]


def test_a_missing_category_is_not_the_baseline(messy, tmp_path):
    path, frame = messy
    command, saved = ("model", "linear", path, "--target", "y", *MISSING), tmp_path / "model.json"
    ours = barn_json(*command, "--features", 'region == "south", x > 3', "-o", saved)
    theirs = smf.ols('y ~ I(region == "south") + I(x > 3)', frame.dropna(subset=["region", "x"])).fit()
    assert list(ours["coefficients"].values()) == close(theirs.params)
    new = pd.DataFrame({"x": [1, 1, 1, np.nan], "region": ["north", "mars", None, "north"]})
    assert np.isnan(model.load(saved).predict(new)).tolist() == [False, True, True, True]
    sums, first = tmp_path / "sums.json", tmp_path / "first.csv"
    frame.dropna()[:50].to_csv(first, index=False)
    barn("model", "linear", first, "--target", "y", "--features", 'region == "south"', "--save-summary", sums)
    assert barn_json("model", "linear", sums, path, *MISSING)["left_out"] == frame.region.isna().sum()
    assert barn_json(*command, "--features", "region is None, x or 0")["left_out"] == 0
    assert barn_json("model", "bayes", path, "--target", "x > 3", "--features", "y", *MISSING)["n"] == frame.x.count()


def test_no_column_vanishes(messy):
    path, frame = messy
    x = pd.DataFrame({"x": range(1, 7), "b": [True, False, False, True, True, False]})
    assert model.LinearRegression().fit(x, x.x + 10 * x.b).coef_ == close([1, 10])
    rows = frame.dropna().astype({"doors": "category"})
    x = rows[["x", "region", "plan", "doors"]]
    dummies = pd.get_dummies(x, drop_first=True)
    expected = linear_model.LinearRegression().fit(dummies, rows.y).coef_
    for data in x, dummies:
        assert model.LinearRegression().fit(data, rows.y).coef_ == close(expected)
    theirs = decomposition.PCA(3).fit_transform(pd.get_dummies(x))
    assert model.PCA(3).fit_transform(x) == pytest.approx(theirs, abs=1e-9)
    assert "--missing '.'" in barn_error("model", "linear", path, "--formula", "y ~ z")
    assert "'region', 'plan', 'sold'" in barn("model", "kmeans", path, "-k", 2, *MISSING).stderr


def test_amounts_do_not_pass_for_categories(tmp_path):
    def command(spelling, formula):
        path = tmp_path / "t.csv"
        pd.DataFrame({"x": [spelling.format(i % 4) for i in range(12)], "y": range(12)}).to_csv(path, index=False)
        return "model", "linear", path, "--formula", formula

    for spelling in "${}.50", "-£1,20{}", "{},5\N{NO-BREAK SPACE}€", "{}%", "(${})":
        assert f"amounts such as '{spelling.format(3)}'" in barn_error(*command(spelling, "y ~ x"))
    for spelling, formula in ("{}%", "y ~ C(x)"), ("{0}0-{0}9%", "y ~ x"), ("under ${}", "y ~ x"):
        assert len(barn_json(*command(spelling, formula))["levels"]["x"]) == 4


@pytest.fixture
def small(messy):
    frame = messy[1][["x", "w", "plan", "y"]].dropna()[:200].reset_index(drop=True)
    return frame.assign(b=frame.index % 3 == 0, c=frame.w > 1)


@pytest.mark.parametrize("marker", ["#N/A", "NULL", "nan", '"NA"'])
def test_gaps_do_not_pass_for_a_level(small, tmp_path, marker):
    path, word = tmp_path / "t.csv", marker.strip('"')
    small.loc[::7, "plan"] = None
    path.write_text(small.to_csv(index=False, na_rep="GAP").replace("GAP", marker))
    command = "model", "linear", path, "--formula"
    assert f"--missing '{word}'" in barn_error(*command, "y ~ plan")
    check_terms(barn_json(*command, "y ~ plan", "--missing", word), smf.ols("y ~ plan", small).fit(), "t")
    assert word in barn_json(*command, "y ~ C(plan)")["levels"]["plan"]


@pytest.mark.parametrize(
    "terms", ["x:b", "b:plan", "b - 1", "b + b:plan", "b + x:b", "b + b:c", "b:c", "x * b", "x + x:b", "x:I(w > 1)"]
)
def test_true_and_false_in_interactions(small, tmp_path, terms):
    path, saved = tmp_path / "t.csv", tmp_path / "m.json"
    small.to_csv(path, index=False)
    barn("model", "linear", path, "--formula", f"y ~ {terms}", "-o", saved)
    theirs = smf.ols(f"y ~ {terms}", small).fit()
    assert predict(saved, path).prediction.to_numpy() == close(theirs.fittedvalues, 1e-7)


def test_an_unnamed_index_is_no_default_feature(small, tmp_path):
    path, frame = tmp_path / "t.csv", small[["x", "y"]]
    command = "model", "linear", path, "--formula"
    for label, name in (None, "c1"), ("Unnamed: 0", "Unnamed: 0"):
        frame.to_csv(path, index_label=label)
        assert f"'. - `{name}`'" in barn_error(*command, "y ~ .")
        assert "looks like an index" in barn_error("model", "pca", path)
        check_terms(barn_json(*command, f"y ~ . - `{name}`"), smf.ols("y ~ x", frame).fit(), "t")
        assert name in barn_json(*command, f"y ~ . + `{name}`")["coefficients"]
    frame.to_csv(path, header=False)
    assert "c1" in barn_json(*command, "c3 ~ .")["coefficients"]
    assert model.LinearRegression().fit(frame.assign(c1=frame.index)[["c1", "x"]], frame.y).n_features_in_ == 2


def test_rows_of_weight_zero_count_as_in_statsmodels(small, tmp_path):
    small.loc[::4, "w"] = 0
    small.to_csv(tmp_path / "t.csv", index=False)
    ours = barn_json("model", "linear", tmp_path / "t.csv", "--formula", "y ~ x", "--weight", "w")
    check_terms(ours, smf.wls("y ~ x", small, weights=small.w).fit(), "t")


def test_markers(tmp_path):
    (tmp_path / "t.csv").write_text('a,b,c,d\n?,-999,x,true\n1,2," ?",?\n2.5,-999.0,?,false\n-999.00,3,-999,true\n')
    lines = barn("scan", "a, b, c, d", tmp_path / "t.csv", "--missing", "?, -999", "--json").stdout.splitlines()
    rows = [list(json.loads(line).values()) for line in lines]
    assert rows == [[None, None, "x", True], [1, 2, " ?", None], [2.5, None, None, False], [None, 3, None, True]]


def test_levels_merge_across_summaries(messy, tmp_path):
    frame, saved = messy[1], tmp_path / "sums.json"
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    frame[frame.region != "north"].to_csv(first, index=False)
    frame[frame.region == "north"].to_csv(second, index=False)
    formula = "--formula", "y ~ x * plan + region + C(doors)"
    barn("model", "linear", first, *formula, "--save-summary", saved)
    more = barn_json("model", "linear", saved, second, "--save-summary", saved)
    assert more == barn_json("model", "linear", first, second, *formula) == barn_json("model", "linear", saved)
    check_terms(more, smf.ols(formula[1], frame).fit(), "t")
    subset = barn_json("model", "linear", saved, "--features", "region, x:plan")
    check_terms(subset, smf.ols("y ~ region + x:plan", frame).fit(), "t")


def test_negative_weights_give_no_errors(messy, tmp_path):
    path, frame = messy
    (tmp_path / "a.barn").write_text('weight(w - 0.6)\nsummarize("s", [doors, y])\n')
    barn("run", tmp_path / "a.barn", path, "-o", tmp_path / "result.json")
    x, weights = np.column_stack([np.ones(len(frame)), frame.doors]), (frame.w - 0.6).to_numpy()
    for source in [path, "--weight", "w - 0.6"], [tmp_path / "result.json"]:
        ours = barn_json("model", "linear", *source, "--target", "y", "--features", "doors")
        assert list(ours["coefficients"].values()) == close(np.linalg.solve(x.T * weights @ x, x.T * weights @ frame.y))
        assert not {"standard_errors", "p", "leverage"} & set(ours)
        assert ours["warnings"][0].startswith(f"{(weights < 0).sum()} rows have a negative weight")


def test_logistic(messy, tmp_path):
    path, frame = messy
    terms, saved = "x + region + z * plan", tmp_path / "model.json"
    ours = barn_json("model", "logistic", path, "--formula", f"sold ~ {terms}", *MISSING, "-o", saved)
    theirs = smf.logit(f"sold ~ {terms}", frame.assign(sold=frame.sold.map({"no": 0, "yes": 1}))).fit(disp=0)
    check_terms(ours, theirs, "z")
    assert [ours["log_likelihood"], ours["pseudo_r_squared"]] == close([theirs.llf, theirs.prsquared], 1e-6)
    assert ours["left_out"] == len(frame) - theirs.nobs
    found, expected = predict(saved, path, *MISSING), theirs.predict(frame)
    assert found["probability"].to_numpy(float) == close(expected)
    assert found["class"].dropna().tolist() == np.where(expected.dropna() > 0.5, "yes", "no").tolist()
    fitted = model.LogisticRegression(C=math.inf).fit(frame, formula=f"sold ~ {terms}")
    assert fitted.pvalues_ == close(list(ours["p"].values()))
    assert fitted.summary().splitlines()[4].split()[:3] == ["x", f"{theirs.params.x:.5g}", f"{theirs.bse.x:.5g}"]
    far = model.LogisticRegression(C=math.inf).fit(frame.assign(x=frame.x + 1e9), formula=f"sold ~ {terms}")
    assert far.coef_ == pytest.approx(fitted.coef_, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["logistic", "--formula", "y > 0 ~ y"], "separate the classes"),
        (["logistic", "--formula", 'y > 0 or plan == "gold" ~ plan'], "separate the classes"),
        (["logistic", "--formula", "plan ~ x"], "this has 3"),
        (["logistic", "--formula", "sold ~ x", "--weight", "w - 1"], "no negative weights"),
        (["linear", "--formula", "y ~ C(w)"], "'w' has 7000 levels"),
        (["linear", "--formula", "y ~ C(plan, 'tin')"], "no complete row has the level 'tin'"),
        (["linear", "--formula", "y ~ x + regoin"], "did you mean 'region'"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_refusals(messy, arguments, message):
    assert message in barn_error("model", *arguments, messy[0], *MISSING)


@pytest.mark.parametrize("formula", ["y", "y ~", "y ~ x +", "y ~ (x", "y ~ x**2", "y ~ 2 * x", "y ~ x z", "y ~ log(x"])
def test_bad_formulas(messy, formula):
    assert "formula" in barn("model", "linear", messy[0], "--formula", formula, status=2).stderr


@pytest.mark.parametrize(
    ("ours", "theirs", "target"),
    [
        (model.LinearRegression(), linear_model.LinearRegression(), "y"),
        (model.Ridge(500), linear_model.Ridge(500), "y"),
        (model.LogisticRegression(C=0.01), linear_model.LogisticRegression(C=0.01, tol=1e-12), "sold"),
        (model.GaussianNB(), naive_bayes.GaussianNB(), "plan"),
        (model.KMeans(2, init=np.eye(2)), KMeans(2, init=np.eye(2), n_init=1), "y"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_pipelines_and_cross_validation(messy, ours, theirs, target):
    rows = messy[1].dropna()[:600]
    x, y = rows[["x", "z", "w"]], rows[target]
    ours = make_pipeline(StandardScaler(), model.PCA(2), ours)
    theirs = make_pipeline(StandardScaler(), decomposition.PCA(2), theirs)
    assert cross_val_score(ours, x, y, cv=3, error_score="raise") == close(cross_val_score(theirs, x, y, cv=3), 1e-6)
    if base.is_classifier(theirs):
        assert ours.fit(x, y).predict_proba(x) == close(theirs.fit(x, y).predict_proba(x), 1e-6)


def test_searches_and_formulas_on_frames(messy):
    rows = messy[1].dropna()[:300]
    x, grid = rows[["x", "plan"]], {"alpha": [0.1, 300]}
    theirs = GridSearchCV(linear_model.Ridge(), grid, cv=2).fit(pd.get_dummies(x, drop_first=True), rows.y)
    for data in (x, rows.y), (rows,):
        ours = GridSearchCV(model.Ridge(formula="y ~ x + plan"), grid, cv=2, error_score="raise").fit(*data)
        assert ours.cv_results_["mean_test_score"] == close(theirs.cv_results_["mean_test_score"])
    with pytest.warns(UserWarning, match="are not scored"):
        ours.score(messy[1])
