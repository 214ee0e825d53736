"""barn model, against scikit-learn and exact arithmetic."""

import gzip
import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from harness import BARN, barn, barn_error, barn_json
from parallel.launch import mpirun
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.naive_bayes import GaussianNB

FEATURES = ["a", "b", "pt (GeV)", "lambda"]
LIST = ", ".join(FEATURES)


def close(expected, rel=1e-9):
    return pytest.approx(np.asarray(expected), rel=rel, abs=1e-12)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """A file of several partitions, its complete rows, and all its rows."""
    rng, count = np.random.default_rng(1), 25000
    kind = rng.integers(0, 3, count)
    x = (
        rng.normal(size=(count, 4)) @ rng.normal(size=(4, 4))
        + np.array([[0, 0, 50, 0], [6, 1, 45, 0], [1, 7, 52, 3]])[kind]
    )
    frame = pd.DataFrame(x, columns=FEATURES)
    frame["y"] = 3 + x @ [1, -2, 0.5, 0] + rng.normal(size=count)
    frame["kind"] = np.array(["electron", 'a "muon"', "τ"])[kind]
    frame["good"] = kind == 1
    frame.loc[rng.choice(count, 70, replace=False), "b"] = np.nan
    path = tmp_path_factory.mktemp("table") / "table.csv"
    frame.to_csv(path, index=False)
    return path, frame.dropna(), frame


def predict(model, path, *options):
    lines = barn("model", "predict", model, path, "--json", *options).stdout.splitlines()
    return pd.DataFrame(map(json.loads, lines))


@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ([], LinearRegression()),
        (["--no-intercept"], LinearRegression(fit_intercept=False)),
        (["--ridge", 5000], Ridge(5000)),
        (["--ridge", 70, "--no-intercept"], Ridge(70, fit_intercept=False)),
    ],
)
def test_linear(table, options, peer):
    path, rows, _ = table
    model = barn_json("model", "linear", path, "--target", "y", "--features", LIST, *options)
    peer.fit(rows[FEATURES], rows["y"])
    assert (model["n"], model["left_out"], list(model["coefficients"])) == (len(rows), 70, ["intercept", *FEATURES])
    assert list(model["coefficients"].values()) == close([peer.intercept_, *peer.coef_])
    residual = ((rows["y"] - peer.predict(rows[FEATURES])) ** 2).sum()
    assert model["residual_sum_of_squares"] == close(residual)
    assert model["r_squared"] == close(1 - residual / ((rows["y"] - rows["y"].mean() * peer.fit_intercept) ** 2).sum())


def test_linear_with_weights_a_condition_and_predictions(table, tmp_path):
    path, rows, everything = table
    options = "--features", "a, max(a, b)**2, good", "--weight", "abs(y)", "--where", "a > 0 and b is not None"
    model = barn_json("model", "linear", path, "--target", "2 * y", *options, "-o", tmp_path / "model.json")

    def design(frame):
        return np.column_stack([np.ones(len(frame)), frame["a"], frame[["a", "b"]].max(axis=1) ** 2, frame["good"]])

    rows = rows[rows["a"] > 0]
    root = np.sqrt(rows["y"].abs().to_numpy())
    x = design(rows) * root[:, None]
    solution, (residual,), *_ = np.linalg.lstsq(x, 2 * rows["y"] * root)
    assert list(model["coefficients"].values()) == close(solution)
    errors = np.sqrt(np.diag(np.linalg.inv(x.T @ x)) * residual / (len(x) - 4))
    assert list(model["standard_errors"].values()) == close(errors)
    found = predict(tmp_path / "model.json", path, "--keep", "y", "--where", "b is not None")
    assert list(found) == ["y", "prediction"]
    assert found["prediction"].to_numpy() == close(design(everything.dropna()) @ solution)


@pytest.mark.parametrize("correlation", [False, True])
def test_pca(table, tmp_path, correlation):
    path, rows, _ = table
    options = ["--components", 3, "-o", tmp_path / "model.json", *["--correlation"] * correlation]
    model = barn_json("model", "pca", path, "--features", LIST, *options)
    x = rows[FEATURES] / (rows[FEATURES].std() if correlation else 1)
    peer = PCA(3, svd_solver="full").fit(x)
    assert model["components"] == close(peer.components_)
    assert model["explained_variance"] == close(peer.explained_variance_)
    assert model["explained_variance_ratio"] == close(peer.explained_variance_ratio_)
    found = predict(tmp_path / "model.json", path)
    assert found["pc1"].isna().sum() == 70
    assert found.dropna().to_numpy() == pytest.approx(peer.transform(x), abs=1e-9)


def test_pca_of_unlike_scales_constants_and_copies(table):
    path, rows, _ = table
    model = barn_json("model", "pca", path, "--features", "1e-9 * a, 1e9 * y, b, 7 + 0 * a")
    covariance = np.cov(rows[["a", "y", "b"]].to_numpy().T)
    # Each variance is then what the larger features leave unexplained.
    left = np.diag(np.linalg.cholesky(covariance[np.ix_([1, 2, 0], [1, 2, 0])])) ** 2
    assert model["explained_variance"] == pytest.approx([*left * [1e18, 1, 1e-18], 0], rel=1e-9, abs=0)
    components = np.array(barn_json("model", "pca", path, "--features", "a, 2 * a, b, a + b")["components"])
    assert components @ components.T == close(np.eye(4))


@pytest.mark.parametrize("target", ["kind", "good"])
def test_bayes(table, tmp_path, target):
    path, rows, _ = table
    model = barn_json("model", "bayes", path, "--target", target, "--features", LIST, "-o", tmp_path / "model.json")
    peer = GaussianNB().fit(rows[FEATURES], rows[target])
    assert model["classes"] == peer.classes_.tolist()
    assert model["priors"] == close(peer.class_prior_)
    assert model["means"] == close(peer.theta_)
    assert model["variances"] == close(peer.var_, rel=1e-11)
    found = predict(tmp_path / "model.json", path).dropna()
    assert found["class"].tolist() == peer.predict(rows[FEATURES]).tolist()
    assert found["probability"].to_numpy() == close(peer.predict_proba(rows[FEATURES]).max(axis=1))


def test_rows_with_no_class_are_counted(tmp_path):
    (tmp_path / "t.csv").write_text("x,name,number\n1,a,1\n2,a,1\n3,,\n4,b,2\n6,b,2\n,b,2\n")
    for target in "name", "number":
        model = barn_json("model", "bayes", tmp_path / "t.csv", "--target", target, "--features", "x")
        assert (model["n"], model["left_out"], model["means"]) == (4, 2, [[1.5], [5]])


@pytest.mark.parametrize(("tolerance", "rounds"), [(0, 300), (1e-4, 300), (0, 2)])
def test_kmeans_from_the_same_start(table, tmp_path, tolerance, rounds):
    path, rows, _ = table
    start = rows[FEATURES].to_numpy()[:3]
    text = ";".join(",".join(map(str, centre)) for centre in start)
    options = f"--start={text}", "--tolerance", tolerance, "--max-rounds", rounds, "-o", tmp_path / "model.json"
    model = barn_json("model", "kmeans", path, "--features", LIST, *options)
    peer = KMeans(3, init=start, n_init=1, tol=tolerance, max_iter=rounds).fit(rows[FEATURES])
    assert model["centers"] == close(peer.cluster_centers_)
    assert (model["rounds"], model["inertia"]) == (peer.n_iter_, close(peer.inertia_))
    assert (model["converged"], model["left_out"]) == (rounds > 2, 70)
    assert predict(tmp_path / "model.json", path).dropna()["cluster"].tolist() == peer.labels_.tolist()


def test_kmeans_plus_plus_finds_small_far_clusters(tmp_path):
    rng = np.random.default_rng(2)
    centres = np.repeat([0, 1000, 2000, 3000], [5000, 5, 5, 5])
    pd.DataFrame({"x": rng.normal(centres)}).to_csv(tmp_path / "t.csv", index=False)
    models = [barn_json("model", "kmeans", tmp_path / "t.csv", "-k", 4, "--seed", seed) for seed in range(4)]
    assert all(sorted(model["counts"]) == [5, 5, 5, 5000] for model in models)
    assert len({json.dumps(model["centers"]) for model in models}) > 1


COMMANDS = {
    "linear": ["--formula", "y ~ . - good + a:kind", "--weight", "1 + y * y"],
    "logistic": ["--formula", "sin(100 * y) > 0 ~ . - good"],
    "pca": [],
    "bayes": ["--target", "kind"],
    "kmeans": ["-k", 4, "--seed", 5, "--max-rounds", 4],
}


@pytest.mark.parametrize("kind", COMMANDS)
def test_same_bits_however_the_work_is_split(table, tmp_path, kind):
    path, command = table[0], ["model", kind, "--json", *COMMANDS[kind]]
    expected = barn(*command, path, "-j", 1).stdout
    assert barn(*command, path, "-j", 5).stdout == expected
    assert barn(*command, path, "-j", 2, "--chunk-size", "1M").stdout == expected
    for isa in "baseline", "avx2":
        assert barn(*command, path, env={"BARN_ISA": isa}).stdout == expected
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    assert barn(*command, tmp_path / "table.csv.gz", "-j", 3).stdout == expected
    if kind not in ("kmeans", "logistic"):
        assert barn(*command, "-", "-j", 3, input=path.read_text()).stdout == expected


@pytest.mark.system
@pytest.mark.parametrize("kind", COMMANDS)
def test_same_bits_on_ranks(table, kind):
    command = ["model", kind, "--json", *COMMANDS[kind], table[0]]
    assert mpirun(3, BARN, *command).stdout == barn(*command).stdout


def test_a_saved_summary_takes_more_data_and_gives_subsets(table, tmp_path):
    first, second, saved = tmp_path / "first.csv", tmp_path / "second.csv", tmp_path / "sums.json"
    table[1][[*FEATURES, "y"]][:700].to_csv(first, index=False)
    table[1][700:2000].to_csv(second, index=False)
    options = "--target", "y", "--where", "a > 0"
    barn("model", "linear", first, *options, "--save-summary", saved)
    more = barn_json("model", "linear", saved, second, "--save-summary", saved)
    assert more == barn_json("model", "linear", first, second, *options) == barn_json("model", "linear", saved)
    subset = "--target", "a", "--features", "pt (GeV), y"
    direct = barn_json("model", "linear", first, second, *subset, "--where", "a > 0")
    assert barn_json("model", "linear", saved, *subset)["coefficients"] == pytest.approx(direct["coefficients"], 1e-15)
    assert barn_json("model", "pca", saved)["features"] == FEATURES
    assert "already" in barn_error("model", "linear", saved, second)
    assert "no feature 'c'" in barn_error("model", "linear", saved, "--features", "c")
    assert "needs a new pass" in barn("model", "linear", saved, "--where", "a > 1", status=2).stderr


def test_summaries_of_an_analysis_merge_and_are_solved_by_group(table, tmp_path):
    path, rows, _ = table
    (tmp_path / "a.barn").write_text(
        'cut("positive", a > 0)\nweight(2)\nshifted = vary(a, up=a + 1)\nsummarize("s", [shifted, b, y], group=kind)\n'
    )
    barn("run", tmp_path / "a.barn", path, "-o", tmp_path / "one.json")
    barn("merge", tmp_path / "one.json", tmp_path / "one.json", "-o", tmp_path / "two.json", "--force")
    taus = rows[(rows["a"] > 0) & (rows["kind"] == "τ")]
    group = json.loads((tmp_path / "two.json").read_text())["summaries"]["s"]["groups"][2]
    exact = sum(4 * Fraction(a) * Fraction(b) for a, b in zip(taus["a"], taus["b"], strict=True))
    assert (group["group"], group["n"], group["products"][0][1]) == ("τ", 2 * len(taus), float(exact))
    model = barn_json("model", "linear", tmp_path / "two.json", "--target", "y", "--group", "τ", "--variation", "up")
    peer = LinearRegression().fit(taus[["a", "b"]] + [1, 0], taus["y"])
    assert list(model["coefficients"].values()) == close([peer.intercept_, *peer.coef_])
    assert len(barn_json("model", "bayes", tmp_path / "two.json")["classes"]) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["linear", "--features", "a, pt (GeV), b, a - 2 * b"], "the features 'a', 'b', 'a - 2 * b' are collinear"),
        (["linear", "--features", "a, 0.1 + 0 * b"], "'0.1 + 0 * b' is constant"),
        (["linear", "--features", "a, y"], "both a feature and the target"),
        (["linear", "--features", "1e12 + a"], "lost its digits"),
        (["linear", "--features", "1e200 * a"], "too large to square"),
        (["linear", "--features", "bb"], "did you mean 'b'"),
        (["linear", "--features", "sqrt(-1 - a * a)"], "each of the 25000 rows lacks some value"),
        (["linear", "--where", "entry < 3", "--features", LIST], "5 coefficients need as many rows"),
        (["linear", "--where", "entry < 0"], "no row"),
        (["linear", "--weight", "-1"], "the weights add up to"),
        (["pca", "--features", ", ".join(f"a + {i}" for i in range(2001))], "at most 2000 features"),
        (["bayes"], "at most 10000 groups"),
        (["kmeans", "-k", 3, "--features", "good"], "3 clusters need as many different rows"),
        (["kmeans", "-k", 1001], "at most 1000 clusters"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_refusals(table, tmp_path, arguments, message):
    text = barn_error("model", arguments[0], table[0], "--target", "y", *arguments[1:], "-o", tmp_path / "model.json")
    assert message in text
    assert not (tmp_path / "model.json").exists()


def test_too_many_groups_name_the_factor(table):
    assert "too many levels among 'a'" in barn_error("model", "linear", table[0], "--formula", "y ~ b * C(a)")


def test_a_ridge_copes_with_collinear_features_and_near_ones_are_named(table):
    command = "model", "linear", table[0], "--target", "y", "--features"
    slopes = barn_json(*command, "a, 2 * a", "--ridge", 1)["coefficients"]
    assert slopes["2 * a"] == close(2 * slopes["a"])
    assert "'a', 'a + 1e-5 * b' are nearly collinear" in barn(*command, "a, a + 1e-5 * b, pt (GeV)").stderr


@pytest.mark.parametrize(
    ("kind", "row"),
    [
        ("linear", "intercept"),
        ("logistic", "intercept"),
        ("pca", "(share)"),
        ("bayes", "(prior)"),
        ("kmeans", "(rows)"),
    ],
)
def test_tables_for_people(table, kind, row):
    text = barn("model", kind, table[0], *COMMANDS[kind]).stdout
    assert text.startswith("24930 rows; 70 more left out")
    assert f"\n{row} " in text and "\npt (GeV) " in text
