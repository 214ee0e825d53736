"""The library's pictures of histograms and results."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from typing import Any

from . import _guard
from ._lib import Handle, Size, c, encode, encode_all, free, function, take_text

_text = function("barn_plot_text")
_format = function("barn_plot_format")
_histogram = function("barn_plot_histogram")
_result = function("barn_plot_result")
_save = function("barn_output_save")


def _options(given: dict[str, Any]) -> Any:
    options = c.barn_plot_options()
    for name, value in given.items():
        if name in ("title", "x_label", "y_label", "note"):
            setattr(options, name, encode(value, name))
        elif name in ("log", "log_x", "no_ratio"):
            setattr(options, name, bool(value))
        else:
            raise TypeError(f"a plot has no option '{name}'")
    return options


def _take_bytes(address: int, size: Size) -> bytes:
    try:
        return ctypes.string_at(address, size.value)
    finally:
        free(address)


def format_of(path: str | os.PathLike[str]) -> bytes:
    found: bytes | None = _format(encode(path, "the path"))
    if not found:
        raise ValueError(f"'{path}' must end in .svg, .png or .pdf")
    return found


def text(histogram: Handle) -> str:
    return take_text(_text(histogram, None)).rstrip("\n")


def picture(histogram: Handle, format: bytes, options: dict[str, Any]) -> bytes:
    size = Size()
    return _take_bytes(_histogram(histogram, format, _options(options), size), size)


def result_picture(result: Handle, names: Sequence[str], format: bytes, options: dict[str, Any]) -> bytes:
    size = Size()
    return _take_bytes(_result(result, encode_all(names) if names else None, format, _options(options), size), size)


def save(path: str | os.PathLike[str], content: bytes, force: bool) -> None:
    _guard.check(path, force)
    _save(encode(path, "the path"), 0, content, len(content))
