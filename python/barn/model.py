"""Statistical models from one pass over the events, under scikit-learn's names.

    fitted = barn.model.LinearRegression().fit("table.csv", "y", features=["x", "x**2"])
    fitted.coef_, fitted.intercept_, fitted.predict("more.csv")

The data are a barn.Dataset, anything that barn.open takes, a 2-D array (with the columns x0, x1, ...), or a barn.Result
that holds a summary. A target or a weight is an expression or, beside data in memory, an array.
"""

from __future__ import annotations

import ctypes
import importlib
import inspect
import json
import os
import warnings
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy

from . import _analysis, _dataset, _plot
from ._lib import Handle, c, encode, encode_optional, function, integer, take_text
from ._lib import free as _free_text
from ._result import Result, free_result
from ._rows import Rows
from .errors import InputError, UsageError

__all__ = ["PCA", "GaussianNB", "KMeans", "LinearRegression", "LogisticRegression", "Model", "Ridge", "load"]

Array = numpy.typing.NDArray[Any]
Self = TypeVar("Self", bound="Model")


_KINDS = {
    "linear": c.BARN_MODEL_LINEAR,
    "pca": c.BARN_MODEL_PCA,
    "bayes": c.BARN_MODEL_BAYES,
    "kmeans": c.BARN_MODEL_KMEANS,
    "logistic": c.BARN_MODEL_LOGISTIC,
}
_summarize = function("barn_model_summarize")
_solve = function("barn_model_solve")
_cluster = function("barn_model_cluster")
_logistic = function("barn_model_logistic")
_predictor = function("barn_model_predictor")
_interval_predictor = function("barn_model_interval_predictor")
_class_predictor = function("barn_model_class_predictor")


def _events(data: Any, arrays: Mapping[str, Any]) -> _dataset.Dataset:
    """The data as a dataset, with `arrays` as further columns."""
    if hasattr(data, "toarray"):  # a sparse matrix, as from OneHotEncoder
        data = data.toarray()
    if isinstance(data, list) and data and isinstance(data[0], list):
        data = numpy.array(data)
    if isinstance(data, numpy.ndarray) and not data.dtype.names:
        if data.ndim != 2:
            raise ValueError(f"an array of features has two axes, not {data.ndim}")
        data = {f"x{i}": column for i, column in enumerate(data.T)}
    if not arrays:
        return data if isinstance(data, _dataset.Dataset) else _dataset.open(data)
    if not hasattr(data, "items"):
        raise TypeError("with these data, the target and the weight must be expressions")
    columns = {str(name): values for name, values in data.items()}
    return _dataset.open(columns | {name: _vector(values) for name, values in arrays.items()})


def _vector(values: Any) -> Any:
    """A pandas column stays one, since it knows which of its texts are missing."""
    if hasattr(values, "isna") and values.ndim == 1:
        return values
    array = numpy.asarray(values)
    return array[:, 0] if array.shape[1:] == (1,) else array


def _column(name: str) -> str:
    return f"col({json.dumps(name, ensure_ascii=False)})"


def _categories(data: Any) -> str | None:
    """The columns that a data frame declares as categories."""
    types = data.dtypes.items() if hasattr(getattr(data, "dtypes", None), "items") else ()
    return ", ".join(_column(str(name)) for name, kind in types if str(kind) == "category") or None


def _list_features(features: str | Sequence[str] | None, columns: Container[str]) -> str | None:
    if features is None or isinstance(features, str):
        return features
    return ", ".join(_column(text) if text in columns else text for text in features)


class Model:
    """What all models share. A fitted one has feature_names_in_, n_features_in_, n_samples_ and n_left_out_.

    All but k-means also keep summary_, a barn.Result from which other models are fitted with no new pass.
    """

    _kind: ClassVar[str]
    _json: str | None = None
    _estimator_type: ClassVar[str | None] = None
    formula: str | None = None
    summary_: Result | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, by which scikit-learn copies a model."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: Self, **params: Any) -> Self:
        """Changes them for the next fit."""
        known = self.get_params()
        for name, value in params.items():
            if name not in known:
                raise ValueError(f"{type(self).__name__} has no parameter '{name}', only {list(known)}")
            setattr(self, name, value)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._json is not None

    def __sklearn_tags__(self) -> Any:
        utils, kind = importlib.import_module("sklearn.utils"), self._estimator_type
        return utils.Tags(
            estimator_type=kind,
            target_tags=utils.TargetTags(required=kind in ("regressor", "classifier")),
            input_tags=utils.InputTags(allow_nan=True),
            regressor_tags=utils.RegressorTags() if kind == "regressor" else None,
            classifier_tags=utils.ClassifierTags(multi_class=self._kind == "bayes") if kind == "classifier" else None,
            transformer_tags=utils.TransformerTags() if hasattr(self, "transform") else None,
        )

    def _configure(self, options: Any) -> None:
        """Sets the options of the model's own kind."""

    def _adopt(self, found: dict[str, Any]) -> None:
        """Sets the attributes of the model's own kind."""

    def _load(self: Self, text: str) -> Self:
        found = json.loads(text)
        self._json = text
        self.feature_names_in_: Array = numpy.array(found["features"], object)
        self.n_features_in_, self.n_samples_, self.n_left_out_ = len(found["features"]), found["n"], found["left_out"]
        self._adopt(found)
        return self

    def _pass(self, events: _dataset.Dataset, options: Any, earlier: Result | None, threads: int | None) -> str:
        call, before = events._call(threads), None if earlier is None else earlier._handle
        self.summary_ = Result._take(
            call.make(_summarize, events._handle(), options, before, call, release=free_result)
        )
        return take_text(_solve(self.summary_._handle, options))

    def fit(
        self: Self,
        data: Any,
        target: Any = None,
        sample_weight: Any = None,
        *,
        features: str | Sequence[str] | None = None,
        formula: str | None = None,
        summary: str | None = None,
        group: str | float | None = None,
        add_to: Result | None = None,
        threads: int | None = None,
    ) -> Self:
        """Without `features`, every other column is one. Rows with a missing value are left out.

        A regression may have a `formula`, such as "y ~ x * region", in place of the target and the features.
        `summary` and `group` choose within a result. `add_to` is the summary_ of earlier events, which count too.
        """
        options = c.barn_model_options(kind=_KINDS[self._kind], summary=encode_optional(summary, "summary"))
        options.group = None if group is None else encode(str(int(group) if isinstance(group, bool) else group))
        self._configure(options)
        arrays, formula = {}, formula or self.formula
        options.formula = encode_optional(formula, "formula")
        if formula and not isinstance(target, str | None):
            name = formula.partition("~")[0].strip()
            if not name.isidentifier():
                raise UsageError(f"the formula computes its own target, '{name}'; leave the array out")
            arrays[name], target = target, None
        for name, given in ("target", target), ("weight", sample_weight):
            if not isinstance(given, str | None):
                arrays[f"({name})"], given = given, f"({name})"
            setattr(options, name, encode_optional(given, name))
        if isinstance(data, Result):
            if add_to is not None:
                data = add_to + data
            with_commas = [text for text in features or () if "," in text and "(" not in text]
            options.features, options.variation = (
                encode_optional(_list_features(features, with_commas)),
                data._variation,
            )
            text = take_text(_solve(data._handle, options))
            self.summary_ = data
        else:
            events = _events(data, arrays)
            if self._kind not in ("bayes", "kmeans"):
                options.categorical = encode_optional(_categories(data))
            options.features = encode_optional(_list_features(features, events.columns if features else {}))
            options.where = encode_optional(" and ".join(f"({text})" for text in events._conditions) or None)
            text = self._pass(events, options, add_to, threads)
        for warning in json.loads(text)["warnings"]:
            warnings.warn(warning, stacklevel=2)
        return self._load(text)

    def partial_fit(self: Self, data: Any, target: Any = None, sample_weight: Any = None, **options: Any) -> Self:
        """As fit(), for these events together with those that the model has seen."""
        return self.fit(data, target, sample_weight, add_to=self.summary_, **options)

    def to_json(self) -> str:
        """The text that `barn model --json` prints."""
        if self._json is None:
            raise UsageError("the model has not been fitted")
        return self._json

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes the model for barn.model.load and `barn model predict`."""
        _plot.save(path, self.to_json().encode(), force)

    def predictions(self, data: Any, keep: str | None = None, *, threads: int | None = None) -> Any:
        """A pyarrow.Table of the columns that `barn model predict` writes, after those of `keep`: "EXPR, ..."."""
        return self._apply(_predictor, data, keep, threads=threads)

    def _apply(self, predictor: Any, data: Any, keep: str | None, *more: float, threads: int | None = None) -> Any:
        events, text = _events(data, {}), self.to_json().encode()
        handle = Handle(predictor(text, len(text), encode_optional(keep, "keep"), *more), _analysis._free)
        analysis = _analysis._finish(_analysis.Analysis(handle), events._conditions, None, 0)
        return Rows(analysis, events._handle(), events._call(threads), rows=1 << 20, limit=0, everywhere=True).table()

    def __repr__(self) -> str:
        fitted = f"of {self.n_features_in_} features and {self.n_samples_:,} rows" if self._json else "not fitted"
        return f"<barn.model.{type(self).__name__}, {fitted}>"


class _Predicts(Model):
    def predict(self, data: Any) -> Array:
        """A value for each event, which is NaN or None where a feature is missing."""
        return numpy.asarray(self.predictions(data).column(0))

    def _compare(self, data: Any, target: Any, weight: Any) -> tuple[Array, Array, Array]:
        """The predictions, the truth and the weights of the rows that have all three."""
        events = _events(data, {})
        if target is None:
            target = json.loads(self.to_json()).get("target")
        if target is None or (isinstance(target, str) and target == "(target)"):
            raise UsageError("a score needs the target")
        pyarrow, predicted = importlib.import_module("pyarrow"), self.predictions(events).column(0)
        columns = [predicted]
        for given in target, numpy.ones(len(predicted)) if weight is None else weight:
            if isinstance(given, str):
                columns.append(self.predictions(events, _list_features([given], events.columns)).column(0))
            else:
                columns.append(pyarrow.array(_vector(given), from_pandas=True))
        table = pyarrow.table(columns, names=["predicted", "truth", "weight"])
        gaps = numpy.logical_or.reduce([numpy.asarray(each.is_null(nan_is_null=True)) for each in table.columns])
        if gaps.all():
            raise UsageError("no row has both a prediction and a target")
        if gaps.any():
            warnings.warn(f"{gaps.sum()} rows with a missing value or an unknown level are not scored", stacklevel=3)
        found, truth, weights = map(numpy.asarray, table.filter(~gaps).columns)
        return found, truth, weights


class _Classifies(_Predicts):
    _estimator_type = "classifier"

    def predict_proba(self, data: Any) -> Array:
        """A row for each event, and a column for each of classes_."""
        return numpy.column_stack(self._apply(_class_predictor, data, None).columns[2:])

    def score(self, data: Any, target: Any = None, sample_weight: Any = None) -> float:
        """The share of the rows whose class is predicted."""
        found, truth, weights = self._compare(data, target, sample_weight)
        return float(numpy.average(found == truth, weights=weights))


class _Regression(_Predicts):
    """tvalues_, pvalues_ and conf_int_ (95%) are as in statsmodels, with the intercept's first."""

    def _adopt(self, found: dict[str, Any]) -> None:
        def by_term(key: str, otherwise: Any = None) -> Array:
            return numpy.array([found.get(key, {}).get(term, otherwise) for term in found["coefficients"]], float)

        values, errors = by_term("coefficients"), by_term("standard_errors")
        self.intercept_: Any = float(values[0])
        self.coef_ = values[1:]
        self.intercept_error_, self.coef_errors_ = float(errors[0]), errors[1:]
        self.tvalues_, self.pvalues_ = by_term("z" if "z" in found else "t"), by_term("p")
        self.conf_int_ = by_term("confidence_intervals", [None, None])

    def summary(self) -> str:
        """The coefficients with their errors, tests and confidence intervals, as a table to print."""
        found = json.loads(self.to_json())
        score, width = "z" if self._kind == "logistic" else "t", max(map(len, found["coefficients"]))
        headings = "coef", "std err", score, f"P>|{score}|", "[0.025", "0.975]"
        lines = [f"{found['target']}: {found['n']} rows, {found['left_out']} left out", ""]
        lines.append(" " * width + "".join(f"{heading:>13}" for heading in headings))
        errors = self.intercept_error_, *self.coef_errors_.ravel()
        for i, (term, value) in enumerate(found["coefficients"].items()):
            numbers = float(value), errors[i], self.tvalues_[i], self.pvalues_[i], *self.conf_int_[i]
            if i or found.get("has_intercept", True):
                lines.append(f"{term:<{width}}" + "".join(f"{number:>13.5g}" for number in numbers))
        names = {
            "r_squared": "R²",
            "adjusted_r_squared": "adjusted R²",
            "f": "F",
            "f_p": "p of F",
            "log_likelihood": "log-likelihood",
            "pseudo_r_squared": "pseudo-R²",
        }
        lines += ["", ", ".join(f"{name} {float(found[key]):.6g}" for key, name in names.items() if key in found)]
        if found["ridge"]:
            lines.append("A penalised fit has no errors; " + ("C=inf" if score == "z" else "alpha=0") + " gives them.")
        return "\n".join(lines)


class LinearRegression(_Regression):
    """Least squares: coef_, intercept_, coef_errors_, intercept_error_, r_squared_ and residual_sd_."""

    _kind = "linear"
    _estimator_type = "regressor"
    alpha = 0.0

    def __init__(self, *, fit_intercept: bool = True, formula: str | None = None) -> None:
        self.fit_intercept, self.formula = fit_intercept, formula

    def _configure(self, options: Any) -> None:
        options.ridge, options.no_intercept = self.alpha, not self.fit_intercept

    def _adopt(self, found: dict[str, Any]) -> None:
        super()._adopt(found)
        self.r_squared_, self.residual_sd_ = float(found["r_squared"]), float(found["residual_sd"])
        self.alpha = float(found["ridge"])

    def predict_interval(self, data: Any, level: float = 0.95, *, mean: bool = False) -> Array:
        """For each event, the two bounds that hold a new value (or with `mean`, the mean) with that probability."""
        if not level:
            raise UsageError("the level of an interval lies between 0 and 1, as 0.95 does")
        table = self._apply(_interval_predictor, data, None, level)
        return numpy.column_stack(table.columns[1:3] if mean else table.columns[3:])

    def score(self, data: Any, target: Any = None, sample_weight: Any = None) -> float:
        """R² of the predictions."""
        found, truth, weights = self._compare(data, target, sample_weight)
        residual = numpy.average((truth - found) ** 2, weights=weights)
        total = numpy.average((truth - numpy.average(truth, weights=weights)) ** 2, weights=weights)
        return float(1 - residual / total) if total else float(residual == 0)


class Ridge(LinearRegression):
    """Least squares plus `alpha` times the squared slopes. Its errors are NaN."""

    def __init__(self, alpha: float = 1.0, *, fit_intercept: bool = True, formula: str | None = None) -> None:
        self.alpha, self.fit_intercept, self.formula = alpha, fit_intercept, formula


class LogisticRegression(_Regression, _Classifies):
    """Two classes: classes_, coef_, intercept_, coef_errors_, log_likelihood_ and n_iter_.

    As in scikit-learn, the slopes have a ridge of 1 / C. With C=math.inf there is none, and there are errors.
    """

    _kind = "logistic"

    def __init__(
        self, *, C: float = 1.0, fit_intercept: bool = True, max_iter: int = 40, formula: str | None = None
    ) -> None:
        self.C, self.fit_intercept, self.max_iter, self.formula = C, fit_intercept, max_iter, formula

    def _configure(self, options: Any) -> None:
        if not self.C > 0:
            raise ValueError(f"C must be more than 0, not {self.C}")
        options.ridge, options.no_intercept = 1 / self.C, not self.fit_intercept
        options.max_rounds = integer(self.max_iter, "max_iter", 1, 2**31)

    def _pass(self, events: _dataset.Dataset, options: Any, earlier: Result | None, threads: int | None) -> str:
        if earlier is not None:
            raise UsageError("a logistic model needs all the events in every round, and cannot add to a summary")
        call = events._call(threads)
        return take_text(call.make(_logistic, events._handle(), options, call, release=_free_text))

    def partial_fit(self: Self, data: Any, target: Any = None, sample_weight: Any = None, **options: Any) -> Self:
        raise UsageError("a logistic model needs all the events in every round, and so cannot take them in parts")

    def _adopt(self, found: dict[str, Any]) -> None:
        super()._adopt(found)
        self.coef_, self.coef_errors_ = self.coef_[None], self.coef_errors_[None]
        self.intercept_, self.classes_ = numpy.array([self.intercept_]), numpy.array(found["classes"])
        self.log_likelihood_, self.n_iter_ = float(found["log_likelihood"]), found["rounds"]


class PCA(Model):
    """Principal components: components_, explained_variance_, explained_variance_ratio_, mean_ and scale_."""

    _kind = "pca"

    def __init__(self, n_components: int | None = None, *, correlation: bool = False) -> None:
        self.n_components, self.correlation = n_components, correlation

    def _configure(self, options: Any) -> None:
        options.correlation = self.correlation
        if self.n_components is not None:
            options.components = integer(self.n_components, "n_components", 1, 2**31)

    def _adopt(self, found: dict[str, Any]) -> None:
        self.components_ = numpy.array(found["components"], float)
        self.n_components_, self.correlation = len(self.components_), found["correlation"]
        self.explained_variance_ = numpy.array(found["explained_variance"], float)
        self.explained_variance_ratio_ = numpy.array(found["explained_variance_ratio"], float)
        self.singular_values_ = numpy.sqrt(self.explained_variance_ * (self.n_samples_ - 1))
        self.mean_, self.scale_ = numpy.array(found["means"], float), numpy.array(found["deviations"], float)

    def transform(self, data: Any) -> Array:
        """A row for each event, and a column for each component."""
        return numpy.column_stack(self.predictions(data).columns)

    def fit_transform(self, data: Any, target: Any = None, **options: Any) -> Array:
        """fit() and then transform()."""
        return self.fit(data, target, **options).transform(data)


class GaussianNB(_Classifies):
    """Gaussian naive Bayes: classes_, class_count_, class_prior_, theta_, var_ and epsilon_."""

    _kind = "bayes"

    def _adopt(self, found: dict[str, Any]) -> None:
        self.classes_, self.epsilon_ = numpy.array(found["classes"]), float(found["epsilon"])
        self.class_count_, self.class_prior_ = numpy.array(found["weights"], float), numpy.array(found["priors"], float)
        self.theta_, self.var_ = numpy.array(found["means"], float), numpy.array(found["variances"], float)


class KMeans(_Predicts):
    """K-means: cluster_centers_, counts_, inertia_ and n_iter_. `init` is "k-means++", or the first centres."""

    _kind = "kmeans"
    _estimator_type = "clusterer"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: int = 0,
    ) -> None:
        self.n_clusters, self.init, self.max_iter = n_clusters, init, max_iter
        self.tol, self.random_state = tol, random_state

    def _configure(self, options: Any) -> None:
        options.clusters = integer(self.n_clusters, "n_clusters", 1, 2**31)
        options.max_rounds, options.tolerance = integer(self.max_iter, "max_iter", 1, 2**31), self.tol
        options.seed = integer(self.random_state, "random_state", 0, 2**64 - 1)
        if not (isinstance(self.init, str) and self.init == "k-means++"):
            start = numpy.asarray(self.init, float).ravel().tolist()
            options.start, options.start_count = (ctypes.c_double * len(start))(*start), len(start)

    def _pass(self, events: _dataset.Dataset, options: Any, earlier: Result | None, threads: int | None) -> str:
        call = events._call(threads)
        return take_text(call.make(_cluster, events._handle(), options, call, release=_free_text))

    def partial_fit(self, data: Any, target: Any = None, sample_weight: Any = None, **options: Any) -> KMeans:
        raise UsageError("k-means needs all the events in every round, and so cannot take them in parts")

    def _adopt(self, found: dict[str, Any]) -> None:
        self.cluster_centers_, self.counts_ = numpy.array(found["centers"], float), numpy.array(found["counts"])
        self.inertia_, self.n_iter_, self.n_clusters = float(found["inertia"]), found["rounds"], len(self.counts_)

    def fit_predict(self, data: Any, target: Any = None, **options: Any) -> Array:
        """fit() and then predict()."""
        return self.fit(data, target, **options).predict(data)

    def score(self, data: Any, target: Any = None) -> float:
        """Minus the sum of the rows' squared distances to their centres."""
        expressions = json.loads(self.to_json())["expressions"]
        *features, clusters = self.predictions(data, ", ".join(expressions)).drop_null().columns
        offsets = numpy.column_stack(features) - self.cluster_centers_[numpy.asarray(clusters)]
        return -float((offsets**2).sum())


def load(path: str | os.PathLike[str]) -> Model:
    """Reads a model that save() or `barn model -o` wrote."""
    text = Path(path).read_bytes()
    try:
        _analysis._free(_predictor(text, len(text), None))
    except InputError as error:
        raise InputError(f"cannot read '{path}': {error}") from None
    classes = LinearRegression, LogisticRegression, PCA, GaussianNB, KMeans
    kinds: dict[str, type[Model]] = {each._kind: each for each in classes}
    return kinds[json.loads(text)["kind"]]()._load(text.decode())
