"""Statistical models from one pass over the events, under scikit-learn's names.

    fitted = barn.model.LinearRegression().fit("table.csv", "y", features=["x", "x**2"])
    fitted.coef_, fitted.intercept_, fitted.predict("more.csv")

The data are a barn.Dataset, anything that barn.open takes, a 2-D array (with the columns x0, x1, ...), or a barn.Result
that holds a summary. A target or a weight is an expression or, beside data in memory, an array.
"""

from __future__ import annotations

import ctypes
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

__all__ = ["PCA", "GaussianNB", "KMeans", "LinearRegression", "Model", "Ridge", "load"]

Array = numpy.typing.NDArray[Any]
Self = TypeVar("Self", bound="Model")


_KINDS = {
    "linear": c.BARN_MODEL_LINEAR,
    "pca": c.BARN_MODEL_PCA,
    "bayes": c.BARN_MODEL_BAYES,
    "kmeans": c.BARN_MODEL_KMEANS,
}
_summarize = function("barn_model_summarize")
_solve = function("barn_model_solve")
_cluster = function("barn_model_cluster")
_predictor = function("barn_model_predictor")


def _events(data: Any, arrays: Mapping[str, Any]) -> _dataset.Dataset:
    """The data as a dataset, with `arrays` as further columns."""
    if isinstance(data, numpy.ndarray) and not data.dtype.names:
        if data.ndim != 2:
            raise ValueError(f"an array of features has two axes, not {data.ndim}")
        data = {f"x{i}": column for i, column in enumerate(data.T)}
    if not arrays:
        return data if isinstance(data, _dataset.Dataset) else _dataset.open(data)
    if not hasattr(data, "items"):
        raise TypeError("with these data, the target and the weight must be expressions")
    return _dataset.open({**dict(data.items()), **{name: numpy.asarray(values) for name, values in arrays.items()}})


def _list_features(features: str | Sequence[str] | None, columns: Container[str]) -> str | None:
    if features is None or isinstance(features, str):
        return features
    return ", ".join(f"col({json.dumps(text, ensure_ascii=False)})" if text in columns else text for text in features)


class Model:
    """What all models share. A fitted one has feature_names_in_, n_features_in_, n_samples_ and n_left_out_.

    All but k-means also keep summary_, a barn.Result from which other models are fitted with no new pass.
    """

    _kind: ClassVar[str]
    _json: str | None = None
    summary_: Result | None = None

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
        summary: str | None = None,
        group: str | float | None = None,
        add_to: Result | None = None,
        threads: int | None = None,
    ) -> Self:
        """Without `features`, every other numeric column is one. Rows with a missing value are left out.

        `summary` and `group` choose within a result. `add_to` is the summary_ of earlier events, which count too.
        """
        options = c.barn_model_options(kind=_KINDS[self._kind], summary=encode_optional(summary, "summary"))
        options.group = None if group is None else encode(str(int(group) if isinstance(group, bool) else group))
        self._configure(options)
        arrays = {}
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
        events, text = _events(data, {}), self.to_json().encode()
        handle = Handle(_predictor(text, len(text), encode_optional(keep, "keep")), _analysis._free)
        analysis = _analysis._finish(_analysis.Analysis(handle), events._conditions, None, 0)
        return Rows(analysis, events._handle(), events._call(threads), rows=1 << 20, limit=0, everywhere=True).table()

    def __repr__(self) -> str:
        fitted = f"of {self.n_features_in_} features and {self.n_samples_:,} rows" if self._json else "not fitted"
        return f"<barn.model.{type(self).__name__}, {fitted}>"


class _Predicts(Model):
    def predict(self, data: Any) -> Array:
        """A value for each event, which is NaN or None where a feature is missing."""
        return numpy.asarray(self.predictions(data).column(0))


class LinearRegression(_Predicts):
    """Least squares: coef_, intercept_, coef_errors_, intercept_error_, r_squared_ and residual_sd_."""

    _kind = "linear"
    alpha = 0.0

    def __init__(self, *, fit_intercept: bool = True) -> None:
        self.fit_intercept = fit_intercept

    def _configure(self, options: Any) -> None:
        options.ridge, options.no_intercept = self.alpha, not self.fit_intercept

    def _adopt(self, found: dict[str, Any]) -> None:
        values = numpy.array(list(found["coefficients"].values()), float)
        errors = numpy.array([found.get("standard_errors", {}).get(term) for term in found["coefficients"]], float)
        self.intercept_, self.coef_ = float(values[0]), values[1:]
        self.intercept_error_, self.coef_errors_ = float(errors[0]), errors[1:]
        self.r_squared_, self.residual_sd_ = float(found["r_squared"]), float(found["residual_sd"])
        self.alpha = float(found["ridge"])


class Ridge(LinearRegression):
    """Least squares plus `alpha` times the squared slopes. Its errors are NaN."""

    def __init__(self, alpha: float = 1.0, *, fit_intercept: bool = True) -> None:
        self.alpha, self.fit_intercept = alpha, fit_intercept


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


class GaussianNB(_Predicts):
    """Gaussian naive Bayes: classes_, class_count_, class_prior_, theta_, var_ and epsilon_."""

    _kind = "bayes"

    def _adopt(self, found: dict[str, Any]) -> None:
        self.classes_, self.epsilon_ = numpy.array(found["classes"]), float(found["epsilon"])
        self.class_count_, self.class_prior_ = numpy.array(found["weights"], float), numpy.array(found["priors"], float)
        self.theta_, self.var_ = numpy.array(found["means"], float), numpy.array(found["variances"], float)


class KMeans(_Predicts):
    """K-means: cluster_centers_, counts_, inertia_ and n_iter_. `init` is "k-means++", or the first centres."""

    _kind = "kmeans"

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


def load(path: str | os.PathLike[str]) -> Model:
    """Reads a model that save() or `barn model -o` wrote."""
    text = Path(path).read_bytes()
    try:
        _analysis._free(_predictor(text, len(text), None))
    except InputError as error:
        raise InputError(f"cannot read '{path}': {error}") from None
    kinds: dict[str, type[Model]] = {each._kind: each for each in (LinearRegression, PCA, GaussianNB, KMeans)}
    return kinds[json.loads(text)["kind"]]()._load(text.decode())
