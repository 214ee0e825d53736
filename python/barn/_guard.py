"""Keeps an output from replacing what cannot be made again."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable
from typing import Any

from ._lib import Bool, Handle, Pointer, Text, encode, fallible, function

ROWS, SUM, _FORCE = 1, 2, 4  # the flags of barn_guard_check

_new = function("barn_guard_new", Pointer)
_free = function("barn_guard_free", None, Pointer)
_add_file = function("barn_guard_add_file", None, Pointer, Text, Text)
_add_dataset = function("barn_guard_add_dataset", None, Pointer, Pointer)
_add_analysis = function("barn_guard_add_analysis", None, Pointer, Pointer)
_check = fallible("barn_guard_check", Bool, Pointer, Text, ctypes.c_uint)
_check_needed = fallible("barn_guard_check_needed", Bool, Pointer, Text)


def of_run(dataset: Handle, analysis: Any, samples: str | None) -> Handle:
    """The files that a finished run was made from."""
    guard = Handle(_new(), _free)
    _add_dataset(guard, dataset)
    _add_analysis(guard, analysis)
    if samples is not None:
        _add_file(guard, encode(samples), b"the file of samples")
    return guard


def check(path: str | os.PathLike[str], force: bool, flags: int = 0, guards: Iterable[Handle] = ()) -> None:
    """Raises if an output at `path` would replace a file of the guards, or, without `force`, a file of events."""
    name = encode(path, "the path")
    for guard in guards:
        _check_needed(guard, name)
    _check(None, name, flags | (_FORCE if force else 0))
