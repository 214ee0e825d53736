"""Histograms, with the protocols of the Unified Histogram Interface."""

from __future__ import annotations

import ctypes
import itertools
import math
import numbers
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _plot
from ._lib import (
    Handle,
    Size,
    c,
    decode,
    doubles,
    encode,
    encode_optional,
    function,
    integer,
    take_text,
)

if TYPE_CHECKING:
    import numpy

    Array = numpy.typing.NDArray[numpy.float64]


_edge = function("barn_axis_spec_edge")
_is_regular = function("barn_axis_is_regular")
_read_edges = function("barn_axis_read_edges")
_new = function("barn_histogram_new")
_free = function("barn_histogram_free")
_name = function("barn_histogram_name")
_axes = function("barn_histogram_axes")
_read = function("barn_histogram_read")
_combine = function("barn_histogram_combine")
_rebin = function("barn_histogram_rebin")
_project = function("barn_histogram_project")
_to_json = function("barn_histogram_to_json")


class Traits(NamedTuple):
    circular: bool = False
    discrete: bool = False
    underflow: bool = True
    overflow: bool = True


def _edges_of(spec: Any) -> tuple[float, ...]:
    edges = (ctypes.c_double * (spec.bins + 1))()
    _read_edges(spec, edges)
    return tuple(edges)


@dataclass(frozen=True)
class Axis:
    """An axis is a sequence of bins, each a pair of edges."""

    bins: int
    low: float
    high: float
    given_edges: tuple[float, ...] | None  # None for equal bins
    label: str
    traits = Traits()

    def _spec(self) -> Any:
        edges = (ctypes.c_double * (self.bins + 1))(*self.given_edges) if self.given_edges else None
        return c.barn_axis_spec(
            bins=self.bins, low=self.low, high=self.high, edges=edges, label=encode_optional(self.label or None)
        )

    @property
    def edges(self) -> Array:
        import numpy

        return numpy.array(self.given_edges or _edges_of(self._spec()))

    @property
    def centers(self) -> Array:
        edges = self.edges
        return (edges[:-1] + edges[1:]) / 2

    @property
    def widths(self) -> Array:
        edges = self.edges
        return edges[1:] - edges[:-1]

    def __len__(self) -> int:
        return self.bins

    def __getitem__(self, index: int) -> tuple[float, float]:
        index = range(self.bins)[index]
        if self.given_edges:
            return self.given_edges[index], self.given_edges[index + 1]
        return _edge(self._spec(), index), _edge(self._spec(), index + 1)

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return itertools.pairwise(self.edges.tolist())

    def __repr__(self) -> str:
        return (
            f"Axis({self.bins} bins over [{self.low:g}, {self.high:g}){', ' + repr(self.label) if self.label else ''})"
        )


class Histogram:
    """Sums of weights and of their squares. It never changes: arithmetic gives a new one.

    hist.Hist(h), mplhep and uproot take it as it is.
    """

    kind = "COUNT"
    __array_ufunc__ = None  # so that numpy.float64(2) * h is a histogram

    def __init__(self, handle: Handle) -> None:
        if not isinstance(handle, Handle):
            raise TypeError("histograms come from draw(), run() and barn.load()")
        self._handle = handle

    @classmethod
    def _take(cls, address: int) -> Histogram:
        return cls(Handle(address, _free))

    @classmethod
    def _from_cells(cls, name: str, axes: Sequence[Axis], values: Array, variances: Array) -> Histogram:
        specs = [axis._spec() for axis in axes]
        cells = [array.astype("=f8", order="C") for array in (values, variances)]
        return cls._take(_new(encode(name), (c.barn_axis_spec * len(axes))(*specs), len(axes), *map(doubles, cells)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Histogram._from_cells, (self.name, self.axes, self.values(flow=True), self.variances(flow=True))

    @property
    def name(self) -> str:
        return decode(_name(self._handle))

    @property
    def axes(self) -> tuple[Axis, ...]:
        count = Size()
        specs = _axes(self._handle, count)[: count.value]
        return tuple(
            Axis(s.bins, s.low, s.high, None if _is_regular(s) else _edges_of(s), decode(s.label or b"")) for s in specs
        )

    @property
    def ndim(self) -> int:
        return len(self.axes)

    def _cells(self, squares: bool, flow: bool) -> Array:
        import numpy

        cells = numpy.empty([axis.bins + 2 for axis in self.axes])
        _read(self._handle, *((None, doubles(cells)) if squares else (doubles(cells), None)))
        return cells if flow else cells[(slice(1, -1),) * cells.ndim]

    def values(self, flow: bool = False) -> Array:
        """The sum of weights in each bin. With `flow`, each axis starts with underflow and ends with overflow."""
        return self._cells(False, flow)

    def variances(self, flow: bool = False) -> Array:
        """The sum of squared weights in each bin."""
        return self._cells(True, flow)

    def counts(self, flow: bool = False) -> Array:
        """The effective number of entries in each bin."""
        import numpy

        values, variances = self.values(flow), self.variances(flow)
        return values * numpy.divide(values, variances, out=numpy.zeros_like(values), where=variances != 0)

    def sum(self, flow: bool = False) -> float:
        return math.fsum(self.values(flow).flat)

    def to_numpy(self) -> tuple[Array, ...]:
        """The values and then the edges of each axis, as numpy.histogram gives them."""
        return self.values(), *(axis.edges for axis in self.axes)

    def _to_uhi_(self) -> dict[str, Any]:
        import json

        uhi: dict[str, Any] = json.loads(take_text(_to_json(self._handle)))
        uhi["storage"] = {"type": "weighted", "values": self.values(flow=True), "variances": self.variances(flow=True)}
        return uhi

    def _to_boost_histogram_(self) -> Any:
        import importlib

        return importlib.import_module("boost_histogram").Histogram(self._to_uhi_())

    def scale(self, factor: float) -> Histogram:
        if not isinstance(factor, numbers.Real):
            raise TypeError(f"the factor must be a number, not {type(factor).__name__}")
        return self._take(_combine(self._handle, float(factor), None, 0))

    def _axis_number(self, axis: int | str) -> int:
        labels = [each.label for each in self.axes]
        if isinstance(axis, str) and axis not in labels:
            raise ValueError(f"no axis is labelled '{axis}'")
        return (
            labels.index(axis)
            if isinstance(axis, str)
            else integer(axis, "the axis", -self.ndim, self.ndim - 1) % self.ndim
        )

    def rebin(self, group: int, axis: int | str = 0) -> Histogram:
        """Joins each `group` neighbouring bins of one axis."""
        return self._take(_rebin(self._handle, self._axis_number(axis), integer(group, "the group", 1, 2**32 - 1)))

    def project(self, *axes: int | str) -> Histogram:
        """Keeps these axes, given by number or label, and sums over the others with their flow bins."""
        return self._take(_project(self._handle, (Size * len(axes))(*map(self._axis_number, axes)), len(axes)))

    def _plus(self, other: object, sign: int) -> Any:
        if not isinstance(other, Histogram):
            return NotImplemented
        return self._take(_combine(self._handle, 1, other._handle, sign))

    def __add__(self, other: Histogram) -> Histogram:
        return self._plus(other, 1)  # type: ignore[no-any-return]

    def __radd__(self, other: int) -> Histogram:
        return self if isinstance(other, int) and other == 0 else NotImplemented  # for sum()

    def __sub__(self, other: Histogram) -> Histogram:
        return self._plus(other, -1)  # type: ignore[no-any-return]

    def __mul__(self, factor: float) -> Histogram:
        return self.scale(factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Histogram:
        if not isinstance(divisor, numbers.Real):
            return NotImplemented
        return self.scale(1 / float(divisor))

    def __neg__(self) -> Histogram:
        return self.scale(-1)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Histogram):
            return NotImplemented
        cells = (self._cells(squares, True) == other._cells(squares, True) for squares in (False, True))
        return self.axes == other.axes and all(same.all() for same in cells)

    def plot(self, path: str | os.PathLike[str], *, force: bool = False, **options: Any) -> None:
        """Draws it in an SVG, PNG or PDF file. Options: title, x_label, y_label, note, log, log_x."""
        _plot.save(path, _plot.picture(self._handle, _plot.format_of(path), options), force)

    def _repr_svg_(self) -> str:
        return _plot.picture(self._handle, b"svg", {}).decode()

    def __repr__(self) -> str:
        return _plot.text(self._handle)
