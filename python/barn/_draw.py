"""Dataset.draw: one histogram of an expression."""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Sized
from typing import TYPE_CHECKING, Any

from ._histogram import Histogram
from ._lib import c, encode, encode_all, encode_optional, function, integer
from ._result import Result, free_result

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


def _draw_plain(
    events: Dataset, options: Any, bins: list[Any], ranges: list[Any], weight: str | None, threads: int | None
) -> Histogram:
    if ranges and len(bins) not in (0, 1, len(ranges)):
        raise ValueError(f"there are bins for {len(bins)} axes, but ranges for {len(ranges)}")
    for axis, count in enumerate(bins * c.BARN_MAX_AXES if len(bins) == 1 else bins):
        options.binning.bins[axis] = count
    for axis, (low, high) in enumerate(ranges):
        options.binning.low[axis], options.binning.high[axis] = low, high
    options.binning.axes = len(ranges)
    call = events._call(threads)
    options.weight = encode_optional(weight, "weight")
    return Result._take(call.make(_draw, events._handle(), options, call, release=free_result))["draw"]


def _text(expression: str, bins: list[Any], ranges: list[Any], weight: str | None) -> str:
    """The analysis for edges, which the library's draw has no option for."""
    keywords = {"bins": tuple(bins) if len(bins) > 1 else bins[0]}
    if ranges:
        keywords["range"] = tuple(ranges) if len(ranges) > 1 else ranges[0]
    arguments = [f"({expression}\n)", *(f"{name}={value}" for name, value in keywords.items())]
    if weight is not None:
        arguments.append(f"weight=({encode(weight, 'weight').decode()}\n)")
    return f"hist('draw', {', '.join(arguments)})\n"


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
    bins, ranges = _bins(given_bins), _ranges(given_range)
    cuts = encode_all(events._conditions)
    options = c.barn_draw_options(
        expression=encode(expression, "the expression"),
        where=encode_optional(where, "where"),
        cuts=cuts,
        seed=integer(seed, "seed", 0, 2**64 - 1),
    )
    if any(isinstance(each, list) for each in bins):
        selected = events if where is None else events.where(where)
        counts = bins * (max(len(ranges), 1) if len(bins) < 2 else 1)
        histogram = selected.run(_text(expression, counts, ranges, weight), threads=threads, seed=seed)["draw"]
    else:
        histogram = _draw_plain(events, options, bins, ranges, weight, threads)
    return histogram if label is None else _labelled(histogram, label)
