"""barn.render: any table of positions as shaded spheres. Under MPI each rank draws its own rows."""

from __future__ import annotations

import ctypes
import math
import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _lib, _plot, page, shell
from ._dataset import Dataset
from ._lib import Size, c, function
from .errors import NotFoundError, UsageError

_Triple, _Four = ctypes.c_double * 3, ctypes.c_double * 4
Box = tuple[Sequence[float], Sequence[float]]


_extent = function("barn_particles_extent")
_new = function("barn_picture_new")
_free = function("barn_picture_free")
_add_particles = function("barn_picture_add_particles")
_add_outline = function("barn_picture_add_outline")
_pixels = function("barn_picture_pixels")
_png = function("barn_picture_png")


class Picture:
    """What render returns. `png` is the file's content on rank 0, and None on the others."""

    def __init__(self, png: bytes | None, summary: str) -> None:
        self.png, self._summary = png, summary

    def _repr_png_(self) -> bytes | None:
        return self.png

    def __repr__(self) -> str:
        return f"<picture of {self._summary}>"


def _world() -> Any:
    """All ranks, if the program uses MPI and has several."""
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi.COMM_WORLD if mpi and mpi.Is_initialized() and mpi.COMM_WORLD.size > 1 else None


def _on_all_ranks(function: Any) -> list[Any]:
    """Each rank's result. If one fails all do, so that none is left waiting."""
    if not _world():
        return [function()]
    try:
        outcome = function()
    except Exception as error:
        outcome = error
    outcomes: list[Any] = _world().allgather(outcome)
    for each in outcomes:
        if isinstance(each, Exception):
            raise each
    return outcomes


def _columns(table: Any, names: Sequence[Any]) -> list[NDArray[numpy.float64]]:
    columns = []
    for name in names:
        try:
            values = table[name] if isinstance(name, str) else name
        except (KeyError, IndexError, ValueError):
            raise NotFoundError(f"the table has no column '{name}'") from None
        columns.append(numpy.require(values, numpy.float64, ["C", "A"]))
    if any(column.shape != (columns[0].size,) for column in columns):
        raise UsageError(f"render needs one number a particle in each column, not {[each.shape for each in columns]}")
    return columns


def _touching_radius(count: int, low: Sequence[float], high: Sequence[float]) -> float:
    """At which so many spheres, closely packed, would fill the region, or the plane or line that it is."""
    sides = sorted((top - bottom for bottom, top in zip(low[:3], high[:3], strict=True)), reverse=True)
    spacing = max((abs(math.prod(sides[:n])) / max(count, 1)) ** (1 / n) for n in (1, 2, 3))
    return 0.56 * spacing or 1.0


def _finish(picture: _lib.Handle, legend: str | None, path: str | os.PathLike[str] | None) -> tuple[bytes, str]:
    length = Size()
    address = _png(picture, _lib.encode_optional(legend), length)
    png = ctypes.string_at(address, length.value)
    _lib.free(address)
    if path is not None:
        _plot.save(path, png, force=False)
    page.show(png)
    return png, page.start() if path is None and shell.active() else ""


def render(
    table: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    position: Sequence[str] = ("x", "y", "z"),
    color: Any = None,
    range: tuple[float, float] | None = None,
    radius: float | None = None,
    region: Box | None = None,
    outline: Box | None = None,
    angles: tuple[float, float] = (25, 20),
    zoom: float = 1,
    size: tuple[int, int] = (1000, 600),
) -> Picture:
    """Draws a table's rows as spheres, into the PNG file `path` and onto the page of barn.watch(). All ranks call it.

    table      this rank's rows: a dict of arrays, a record array, a pandas or Arrow table, or what barn.open returns
    position   the names of three columns, or of two for a plane
    color      a column's name, or an array; `range` is the ends of the colour scale
    radius     of the spheres; by default they just touch
    region     ((x, y, z), (x, y, z)): draws only what is between these corners
    outline    the corners of a box whose edges this rank draws, such as its domain
    angles     the camera's azimuth and elevation in degrees; at (0, 0) x runs to the right and z up
    """
    if path is not None and not os.fspath(path).lower().endswith(".png"):
        raise UsageError(f"render writes PNG, so '{os.fspath(path)}' must end in .png")
    if len(position) not in (2, 3):
        raise UsageError(f"position names two or three columns, not {position!r}")
    names = [*position, *([] if color is None else [color])]
    if isinstance(table, Dataset):
        table = table.iterate(*dict.fromkeys(name for name in names if isinstance(name, str))).read_all()
    columns: list[NDArray[numpy.float64]] = []
    particles = c.barn_particles()

    def measure() -> tuple[int, list[float], list[float]]:
        columns.extend(_columns(table, names))
        if len(position) == 2:
            columns.insert(1, numpy.zeros_like(columns[0]))
        particles.count = len(columns[0])
        for member, column in zip(("x", "y", "z", "color"), columns, strict=False):
            setattr(particles, member, _lib.doubles(column))
        _extent(particles, low := _Four(), high := _Four())
        if outline:
            low[:3], high[:3] = list(map(min, low, _Triple(*outline[0]))), list(map(max, high, _Triple(*outline[1])))
        return particles.count, low[:], high[:]

    counts, lows, highs = zip(*_on_all_ranks(measure), strict=True)
    low, high = (
        numpy.nan_to_num(ends, posinf=0, neginf=0).tolist() for ends in (numpy.min(lows, 0), numpy.max(highs, 0))
    )
    radius = _touching_radius(sum(counts), low, high) if radius is None else radius
    if region:
        low[:3], high[:3] = _Triple(*region[0]), _Triple(*region[1])
    if range:
        low[3], high[3] = range
    camera = c.barn_camera(low=_Four(*low), high=_Four(*high), zoom=zoom, radius=radius)
    (camera.width, camera.height), (camera.azimuth, camera.elevation) = size, angles
    picture = _lib.Handle(_new(camera), _free)
    _add_particles(picture, particles)
    if outline:
        _add_outline(picture, _Triple(*outline[0]), _Triple(*outline[1]))
    legend = None if color is None else color if isinstance(color, str) else ""
    return _composite(picture, size[0] * size[1], legend, path, sum(counts))


def _composite(picture: _lib.Handle, pixels: int, legend: str | None, path: Any, particles: int) -> Picture:
    world, png = _world(), None
    if world:
        mpi = sys.modules["mpi4py.MPI"]
        own = [numpy.ctypeslib.as_array(_pixels(picture), (pixels,)), mpi.UINT32_T]
        world.Reduce(*((own, None) if world.rank else (mpi.IN_PLACE, own)), op=mpi.MIN)

    def finish() -> str:
        nonlocal png
        if world and world.rank:
            return ""
        png, address = _finish(picture, legend, path)
        return address

    address = _on_all_ranks(finish)[0]
    place = f" in {os.fspath(path)}" if path is not None else f" at {address}" if address else ""
    return Picture(png, f"{particles:,} particle{'s' * (particles != 1)}{place}")


def watch(port: int = 0) -> str:
    """Starts a page on rank 0's loopback interface that always shows the latest picture, and returns its address.

    From another machine, reach it through `ssh -L PORT:127.0.0.1:PORT HOST`. All ranks call it.
    """
    address: str = _on_all_ranks(lambda: "" if _world() and _world().rank else page.start(port))[0]
    return address
