"""The library's pictures of histograms and results."""

from __future__ import annotations

import ctypes
import json
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _guard
from ._lib import Handle, Size, c, encode, encode_all, free, function, take_text
from .errors import UsageError

_text = function("barn_plot_text")
_format = function("barn_plot_format")
_histogram = function("barn_plot_histogram")
_result = function("barn_plot_result")
_save = function("barn_output_save")
_option_named = function("barn_plot_option_named")
_new_settings = function("barn_plot_settings_new")
_free_settings = function("barn_plot_settings_free")
_set = function("barn_plot_settings_set")
_load = function("barn_plot_settings_load")
_check_blinding = function("barn_plot_settings_check_blinding")
_name_first = function("barn_plot_settings_name_first")
_compare_result = function("barn_plot_settings_compare")
_compare_histogram = function("barn_plot_settings_compare_histogram")


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _number(value: object, name: str) -> str:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} takes numbers, not {type(value).__name__}")
    return repr(float(value))


def _range(ends: Any, name: str) -> str:
    if not _is_list(ends):
        raise TypeError(f"{name} must be (low, high), not {type(ends).__name__}")
    return " ".join("auto" if end is None else _number(end, name) for end in ends)


def _words(name: str, value: Any) -> list[str]:
    """The option's value as the command takes it, once for each time that it would be given."""
    try:
        kind = _option_named(encode(name))[0].value
    except UsageError as error:
        raise TypeError(str(error)) from None
    if value is None:
        return []
    if kind == c.BARN_PLOT_FLAG or (kind == c.BARN_PLOT_RANGES and isinstance(value, bool)):
        return ["true" if value else "false"]
    if kind == c.BARN_PLOT_AMOUNT:
        return [_number(value, name)]
    if kind == c.BARN_PLOT_RANGE:
        return [_range(value, name)]
    if not _is_list(value):
        return [value]
    items = list(value)
    if kind == c.BARN_PLOT_RANGES:
        return [_range(ends, name) for ends in (items if all(map(_is_list, items)) else [items])]
    return items if kind == c.BARN_PLOT_TEXTS else ["\n".join(items)]


def _compare(settings: Handle, others: Any) -> list[Handle]:
    """Returns what the settings borrow."""
    from ._histogram import Histogram
    from ._result import Result

    borrowed: list[Handle] = []
    for place, other in enumerate(others if isinstance(others, list | tuple) else [others], start=2):
        if isinstance(other, Histogram):
            _compare_histogram(settings, other._handle)
        elif isinstance(other, Result):
            borrowed.append(other._to_draw([]))
            _compare_result(settings, borrowed[-1], encode(f"result {place}"))
            _name_first(settings, b"result 1")
        else:
            raise TypeError(f"compare takes results or histograms, not {type(other).__name__}")
    return borrowed


class _Options(c.barn_plot_options):  # type: ignore[misc]
    needs: list[Handle]  # what the struct points to


def _options(given: dict[str, Any]) -> Any:
    settings = Handle(_new_settings(), _free_settings)
    options = _Options(settings=settings._as_parameter_)
    options.needs = [settings]
    for name, value in given.items():
        if name == "compare":
            options.needs += _compare(settings, [] if value is None else value)
        elif name == "options" and isinstance(value, Mapping):
            _load(settings, b"options", encode(json.dumps(dict(value), ensure_ascii=False, default=_plain)))
        elif name == "options" and value is not None:
            _load(settings, encode(value, name), None)
        elif name != "options":
            for word in _words(name, value):
                _set(settings, encode(name), encode(word, name))
    return options


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers, for JSON."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"an option cannot be a {type(value).__name__}")
    return value.tolist()


def _take_bytes(address: int, size: Size) -> bytes:
    try:
        return ctypes.string_at(address, size.value)
    finally:
        free(address)


def format_of(path: str | os.PathLike[str]) -> bytes:
    found: bytes | None = _format(encode(path, "the path"))
    if not found:
        raise ValueError(f"'{path}' must end in .svg, .png, .pdf or .html")
    return found


def text(histogram: Handle) -> str:
    return take_text(_text(histogram, None)).rstrip("\n")


def picture(histogram: Handle, format: bytes, options: dict[str, Any]) -> bytes:
    size = Size()
    return _take_bytes(_histogram(histogram, format, _options(options), size), size)


def check_blinding(result: Handle, options: dict[str, Any]) -> None:
    made = _options(options)
    _check_blinding(made.settings, result)


def result_picture(result: Handle, names: Sequence[str], format: bytes, options: dict[str, Any]) -> bytes:
    size = Size()
    return _take_bytes(_result(result, encode_all(names) if names else None, format, _options(options), size), size)


def save(path: str | os.PathLike[str], content: bytes, force: bool) -> None:
    _guard.check(path, force)
    _save(encode(path, "the path"), 0, content, len(content))
