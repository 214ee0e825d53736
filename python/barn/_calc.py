"""New results and histograms from those of a run, and its cut flows as a table."""

from __future__ import annotations

from collections.abc import Mapping

from ._histogram import Histogram
from ._lib import c, encode, encode_optional, function, take_text
from ._result import Result

_calculate = function("barn_result_calculate")
_cutflow_table = function("barn_result_cutflow_table")
_efficiency = function("barn_histogram_efficiency")
_new = function("barn_result_new")
_renamed = function("barn_histogram_renamed")
_take_histogram = function("barn_result_take_histogram")


def _check(value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"expected a barn.{kind.__name__}, not {type(value).__name__}")


def efficiency(passed: Histogram, all: Histogram) -> Histogram:
    """The share of the entries of `all` that are in `passed`, with binomial errors."""
    _check(passed, Histogram)
    _check(all, Histogram)
    return Histogram._take(_efficiency(passed._handle, all._handle))


def collect(histograms: Mapping[str, Histogram]) -> Result:
    """A result of these histograms under these names, to save, to plot, or for lookup() to read."""
    result = Result._take(_new())
    for name, histogram in histograms.items():
        _check(histogram, Histogram)
        _take_histogram(result._handle, None, _renamed(histogram._handle, encode(name, "a histogram's name")))
    return result


def calc(result: Result, text: str, *, variations: bool = False) -> Result:
    """As `barn calc`: a result of the histograms that lines such as `ratio = data["m"] / simulation["m"]` assign."""
    _check(result, Result)
    return Result._take(_calculate(result._whole(), encode(text, "the text"), bool(variations)))


def cutflow_table(
    result: Result,
    format: str = "text",
    *,
    region: str | None = None,
    variation: str | None = None,
    counts: bool = False,
    by_sample: bool = False,
    data: bool = True,
) -> str:
    """As `barn cutflow`: the yields after each cut, by group of samples, as text, markdown, latex or html."""
    _check(result, Result)
    options = c.barn_cutflow_options(
        format=encode(format, "the format"),
        region=encode_optional(region, "the region"),
        variation=encode_optional(variation, "the variation"),
        counts=bool(counts),
        by_sample=bool(by_sample),
        without_data=not data,
    )
    return take_text(_cutflow_table(result._whole(), options))


def unpickle_histogram(result: Result) -> Histogram:
    return next(iter(result.values()))
