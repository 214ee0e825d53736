"""Fits of a peak on a background."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping
from typing import Any

from . import _plot
from ._histogram import Histogram
from ._lib import Handle, Size, c, encode, function, take_text
from ._result import Result

_new = function("barn_fit_new")
_free = function("barn_fit_free")
_to_json = function("barn_fit_to_json")
_to_text = function("barn_fit_to_text")
_sweights = function("barn_fit_sweights")
_draw = function("barn_fit_plot")


class Fit:
    """What barn.fit found. `values` and `errors` are by name, and `covariance` is in their order."""

    def __init__(self, handle: Handle, histogram: Histogram) -> None:
        import numpy

        self._handle, self.histogram = handle, histogram
        found = json.loads(self.to_json())
        self.values: dict[str, float] = {name: float(p["value"]) for name, p in found["parameters"].items()}
        self.errors: dict[str, float] = {name: float(p["error"]) for name, p in found["parameters"].items()}
        self.covariance = numpy.array(found["covariance"], float)
        self.chi2, self.ndf, self.p_value = float(found["chi2"]), int(found["ndf"]), float(found["p_value"])
        self.range: tuple[float, ...] = tuple(map(float, found["range"]))
        self.expected = numpy.array(found["expected"], float)
        self.pulls = numpy.array(found["pulls"], float)
        self.curve = {name: numpy.array(points, float) for name, points in found["curve"].items()}
        self.warning: str | None = found["warning"]

    def to_json(self) -> str:
        """The text that `barn fit --json` prints."""
        return take_text(_to_json(self._handle))

    def sweights(self) -> Result:
        """The sWeights as the histograms "signal" and "background". Saved, they are a table for lookup()."""
        return Result._take(_sweights(self._handle))

    def _picture(self, format: bytes, options: dict[str, Any]) -> bytes:
        size = Size()
        return _plot._take_bytes(
            _draw(self._handle, self.histogram._handle, format, _plot._options(options), size), size
        )

    def plot(self, path: str | os.PathLike[str], *, force: bool = False, **options: Any) -> None:
        """Draws the histogram and the curves in an SVG, PNG or PDF file. Options: those of Histogram.plot."""
        _plot.save(path, self._picture(_plot.format_of(path), options), force)

    def _repr_svg_(self) -> str:
        return self._picture(b"svg", {}).decode()

    def __repr__(self) -> str:
        return take_text(_to_text(self._handle))


def fit(
    histogram: Histogram,
    signal: str = "gaussian",
    background: str = "exponential",
    *,
    range: tuple[float, float] | None = None,
    start: Mapping[str, float] | None = None,
    fix: Mapping[str, float] | None = None,
) -> Fit:
    """A binned, extended likelihood fit. One that does not converge raises barn.Error with the reason.

    `signal` is "gaussian", "crystal-ball", "double-crystal-ball", "breit-wigner", "voigtian" or "none"; `background`
    may also be "exponential", "poly0" to "poly9" or "argus". Either may be a sum such as "gaussian+gaussian", or an
    expression of x whose parameters are in `start` or `fix`. Other parameters find their own start.
    """
    if not isinstance(histogram, Histogram):
        raise TypeError(f"a fit needs a barn.Histogram, not {type(histogram).__name__}")
    low, high = (0, 0) if range is None else range
    if range is not None and not low < high:
        raise ValueError(f"the range must ascend, and {range} does not")
    given = [
        c.barn_fit_parameter(name=encode(name, "a parameter's name"), value=value, fixed=fixed)
        for fixed, values in ((False, start), (True, fix))
        for name, value in (values or {}).items()
    ]
    options = c.barn_fit_options(
        signal=encode(signal, "signal"),
        background=encode(background, "background"),
        low=low,
        high=high,
        given=(c.barn_fit_parameter * len(given))(*given),
        given_count=len(given),
    )
    found = Fit(Handle(_new(histogram._handle, options), _free), histogram)
    if found.warning:
        warnings.warn(found.warning, stacklevel=2)
    return found
