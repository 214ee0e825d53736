"""Histograms, with the protocols of the Unified Histogram Interface."""

from __future__ import annotations

import ctypes
import itertools
import math
import numbers
import os
from collections.abc import Iterable, Iterator, Sequence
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
_storage = function("barn_histogram_storage")
_read_intervals = function("barn_histogram_read_intervals")
_read_layers = function("barn_histogram_read_layers")
_read_x = function("barn_histogram_read_x")
_rebin_to = function("barn_histogram_rebin_to")
_slice = function("barn_histogram_slice")
_pick = function("barn_histogram_pick")
_fold = function("barn_histogram_fold")
_divide = function("barn_histogram_divide")
_multiply = function("barn_histogram_multiply")
_storage_name = function("barn_storage_name")
_layers = function("barn_storage_layers")
_is_category = function("barn_axis_is_category")
_has_integer_labels = function("barn_axis_has_integer_labels")
_bin_label = function("barn_axis_bin_label")


class Traits(NamedTuple):
    circular: bool = False
    discrete: bool = False
    underflow: bool = True
    overflow: bool = True


def _edges_of(spec: Any) -> tuple[float, ...]:
    edges = (ctypes.c_double * (spec.bins + 1))()
    _read_edges(spec, edges)
    return tuple(edges)


def _categories_of(spec: Any) -> tuple[str | int, ...] | None:
    if not _is_category(spec):
        return None
    labels = (decode(_bin_label(spec, i)) for i in range(spec.bins))
    return tuple(map(int, labels) if _has_integer_labels(spec) else labels)


@dataclass(frozen=True)
class Axis:
    """An axis is a sequence of bins, each a pair of edges, or else a category."""

    bins: int
    low: float
    high: float
    given_edges: tuple[float, ...] | None  # None for equal bins
    label: str
    categories: tuple[str | int, ...] | None = None

    @property
    def traits(self) -> Traits:
        return Traits() if self.categories is None else Traits(discrete=True, underflow=False)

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

    def __getitem__(self, index: int) -> Any:
        if self.categories is not None:
            return self.categories[index]
        index = range(self.bins)[index]
        if self.given_edges:
            return self.given_edges[index], self.given_edges[index + 1]
        return _edge(self._spec(), index), _edge(self._spec(), index + 1)

    def __iter__(self) -> Iterator[Any]:
        return itertools.pairwise(self.edges.tolist()) if self.categories is None else iter(self.categories)

    def __repr__(self) -> str:
        if self.categories is not None:
            return f"Axis({list(self.categories)}{', ' + repr(self.label) if self.label else ''})"
        return (
            f"Axis({self.bins} bins over [{self.low:g}, {self.high:g}){', ' + repr(self.label) if self.label else ''})"
        )


class Histogram:
    """Sums of weights and of their squares, or what `holds` says. It never changes: arithmetic gives a new one.

    hist.Hist(h), mplhep and uproot take it as it is.
    """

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
        from . import _calc

        if self.holds != "histogram" or any(axis.traits.discrete for axis in self.axes):
            return _calc.unpickle_histogram, (_calc.collect({self.name: self}),)
        return Histogram._from_cells, (self.name, self.axes, self.values(flow=True), self.variances(flow=True))

    @property
    def name(self) -> str:
        return decode(_name(self._handle))

    @property
    def holds(self) -> str:
        """One of "histogram", "ratio", "efficiency", "profile" and "graph"."""
        return decode(_storage_name(_storage(self._handle))).split()[0]

    @property
    def kind(self) -> str:
        return "MEAN" if self.holds == "profile" else "COUNT"

    @property
    def axes(self) -> tuple[Axis, ...]:
        count = Size()
        specs = _axes(self._handle, count)[: count.value]
        return tuple(
            Axis(
                s.bins,
                s.low,
                s.high,
                None if _is_regular(s) else _edges_of(s),
                decode(s.label or b""),
                _categories_of(s),
            )
            for s in specs
        )

    @property
    def ndim(self) -> int:
        return len(self.axes)

    def _room(self, *layers: int) -> Array:
        import numpy

        count = Size()
        specs = _axes(self._handle, count)[: count.value]
        return numpy.empty([*(spec.bins + 2 for spec in specs), *layers])

    def _trim(self, cells: Array, flow: bool) -> Array:
        if not flow:
            return cells[(slice(1, -1),) * cells.ndim]
        specs = _axes(self._handle, Size())[: cells.ndim]
        return cells[tuple(slice(int(_is_category(spec)), None) for spec in specs)]

    def _cells(self, squares: bool, flow: bool) -> Array:
        cells = self._room()
        _read(self._handle, *((None, doubles(cells)) if squares else (doubles(cells), None)))
        return self._trim(cells, flow)

    def values(self, flow: bool = False) -> Array:
        """The sum of weights in each bin, or its mean, ratio or efficiency.

        With `flow`, each axis ends with overflow, and an axis of numbers starts with underflow.
        """
        return self._cells(False, flow)

    def variances(self, flow: bool = False) -> Array:
        """The squared error of each value: for a histogram, the sum of squared weights."""
        return self._cells(True, flow)

    def intervals(self, flow: bool = False) -> tuple[Array, Array]:
        """The lower and upper bound of each value, at one standard deviation. An efficiency's are binomial."""
        low, high = self._room(), self._room()
        _read_intervals(self._handle, doubles(low), doubles(high))
        return self._trim(low, flow), self._trim(high, flow)

    def x(self) -> tuple[Array, Array, Array]:
        """The x of each point of a graph, and its lower and upper bound."""
        if self.holds != "graph":
            raise TypeError(f"a {self.holds} has bins, and only a graph has points")
        x, low, high = (self._room()[2:] for _ in range(3))
        _read_x(self._handle, doubles(x), doubles(low), doubles(high))
        return x, low, high

    def counts(self, flow: bool = False) -> Array:
        """The effective number of entries in each bin."""
        import numpy

        values, variances = self.values(flow), self.variances(flow)
        if self.holds in ("profile", "efficiency"):
            layers = [self._room(_layers(_storage(self._handle))) for _ in range(2)]
            _read_layers(self._handle, *map(doubles, layers))
            weights = (each[..., 0] if self.holds == "profile" else each.sum(axis=-1) for each in layers)
            values, variances = (self._trim(each, flow) for each in weights)
        return values * numpy.divide(values, variances, out=numpy.zeros_like(values), where=variances != 0)

    def sum(self, flow: bool = False) -> float:
        return math.fsum(self.values(flow).flat)

    def to_numpy(self) -> tuple[Array, ...]:
        """The values and then the edges of each axis, as numpy.histogram gives them."""
        return self.values(), *(axis.edges for axis in self.axes)

    def _to_uhi_(self) -> dict[str, Any]:
        import json

        import numpy

        uhi: dict[str, Any] = json.loads(take_text(_to_json(self._handle)))
        uhi["storage"] |= {key: numpy.array(cells, float) for key, cells in uhi["storage"].items() if key != "type"}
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

    def rebin(self, group: int | Iterable[float], axis: int | str = 0) -> Histogram:
        """Joins each `group` neighbouring bins of one axis; or, given some of its edges, the bins between those."""
        if isinstance(group, Iterable) and not isinstance(group, str):
            edges = list(group)
            given = (ctypes.c_double * len(edges))(*edges)
            return self._take(_rebin_to(self._handle, self._axis_number(axis), given, len(edges)))
        return self._take(_rebin(self._handle, self._axis_number(axis), integer(group, "the group", 1, 2**32 - 1)))

    def slice(self, low: float | None, high: float | None, axis: int | str = 0) -> Histogram:
        """The bins between two edges, where None is the axis's end. The rest goes to the flow bins."""
        ends = -math.inf if low is None else float(low), math.inf if high is None else float(high)
        return self._take(_slice(self._handle, self._axis_number(axis), *ends))

    def pick(self, category: str | int, axis: int | str = 0) -> Histogram:
        """One category of an axis, as a histogram of the other axes."""
        return self._take(_pick(self._handle, self._axis_number(axis), encode(str(category))))

    def fold(self) -> Histogram:
        """Moves the underflow and overflow of each axis of numbers into its first and last bin."""
        return self._take(_fold(self._handle))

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

    def __mul__(self, factor: float | Histogram) -> Histogram:
        if isinstance(factor, Histogram):
            return self._take(_multiply(self._handle, factor._handle))
        return self.scale(factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float | Histogram) -> Histogram:
        if isinstance(divisor, Histogram):
            return self._take(_divide(self._handle, divisor._handle))
        if not isinstance(divisor, numbers.Real):
            return NotImplemented
        return self.scale(1 / float(divisor))

    def __neg__(self) -> Histogram:
        return self.scale(-1)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Histogram):
            return NotImplemented
        cells = (self._cells(squares, True) == other._cells(squares, True) for squares in (False, True))
        return (self.holds, self.axes) == (other.holds, other.axes) and all(same.all() for same in cells)

    def plot(self, path: str | os.PathLike[str], *, force: bool = False, **options: Any) -> None:
        """Draws it in an SVG, PNG, PDF or HTML file, with the options of `barn plot`: log=True, x_range=(0, 50)."""
        _plot.save(path, _plot.picture(self._handle, _plot.format_of(path), options), force)

    def _repr_svg_(self) -> str:
        return _plot.picture(self._handle, b"svg", {}).decode()

    def __repr__(self) -> str:
        return _plot.text(self._handle)
