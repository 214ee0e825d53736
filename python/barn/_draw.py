"""Dataset.draw: one histogram of an expression."""

from __future__ import annotations

import ctypes
import dataclasses
import numbers
from collections.abc import Sized
from typing import TYPE_CHECKING, Any

from ._histogram import Histogram
from ._lib import c, encode, encode_all, encode_optional, function, integer
from ._result import Result, free_result
from .errors import UsageError

if TYPE_CHECKING:
    from ._dataset import Dataset


_draw = function("barn_draw")


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes | dict)


def _number(value: object, what: str) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{what} must be a number, not {type(value).__name__}")
    return float(value)


def _ranges(given: Any) -> list[tuple[float, float]]:
    if given is None:
        return []
    pairs = given if _is_sequence(given) and len(given) and _is_sequence(given[0]) else [given]
    if len(pairs) > c.BARN_MAX_AXES or not all(_is_sequence(pair) and len(pair) == 2 for pair in pairs):
        raise TypeError("range must be (low, high), or one such pair for each axis")
    return [(_number(low, "a range's end"), _number(high, "a range's end")) for low, high in pairs]


def _bins(given: Any) -> list[int | list[float]]:
    """For each axis a count or edges. A tuple, or a sequence that holds sequences, is by axis."""
    by_axis = _is_sequence(given) and (isinstance(given, tuple) or any(map(_is_sequence, given)))
    each = [] if given is None else given if by_axis else [given]
    if len(each) > c.BARN_MAX_AXES:
        raise ValueError(f"a tuple of bins has an item for each of up to {c.BARN_MAX_AXES} axes; give edges as a list")
    return [[_number(e, "an edge") for e in b] if _is_sequence(b) else integer(b, "bins", 1, 2**32 - 1) for b in each]


def _binning(bins: list[int | list[float]], ranges: list[tuple[float, float]]) -> Any:
    if ranges and len(bins) not in (0, 1, len(ranges)):
        raise ValueError(f"there are bins for {len(bins)} axes, but ranges for {len(ranges)}")
    binning = c.barn_binning(axes=len(ranges))
    for axis, (low, high) in enumerate(ranges):
        binning.low[axis], binning.high[axis] = low, high
    each = [_count_and_edges(given) for given in bins]
    for axis, (count, edges) in enumerate(each * c.BARN_MAX_AXES if len(each) == 1 else each):
        binning.bins[axis], binning.edges[axis] = count, edges
    return binning


def _count_and_edges(bins: int | list[float]) -> tuple[int, Any]:
    if isinstance(bins, int):
        return bins, None
    if len(bins) < 2:
        raise UsageError("a histogram needs at least one bin, and so two edges")
    return len(bins) - 1, (ctypes.c_double * len(bins))(*bins)


def _labelled(histogram: Histogram, label: Any) -> Histogram:
    labels = list(label) if _is_sequence(label) else [label]
    if len(labels) != histogram.ndim:
        raise ValueError(f"there are {len(labels)} labels for {histogram.ndim} axes")
    axes = [dataclasses.replace(axis, label=text) for axis, text in zip(histogram.axes, labels, strict=True)]
    return Histogram._from_cells("draw", axes, histogram.values(flow=True), histogram.variances(flow=True))


def draw(
    events: Dataset,
    expression: str,
    given_bins: Any,
    given_range: Any,
    where: str | None,
    weight: str | None,
    label: Any,
    threads: int | None,
    seed: int,
) -> Histogram:
    options = c.barn_draw_options(
        binning=_binning(_bins(given_bins), _ranges(given_range)),
        expression=encode(expression, "the expression"),
        where=encode_optional(where, "where"),
        weight=encode_optional(weight, "weight"),
        cuts=encode_all(events._conditions),
        seed=integer(seed, "seed", 0, 2**64 - 1),
    )
    call = events._call(threads)
    histogram = Result._take(call.make(_draw, events._handle(), options, call, release=free_result))["draw"]
    return histogram if label is None else _labelled(histogram, label)
