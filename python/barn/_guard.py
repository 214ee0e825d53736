"""Keeps an output from replacing what cannot be made again."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from ._lib import Handle, c, encode, function

ROWS, SUM = c.BARN_GUARD_ROWS, c.BARN_GUARD_SUM

_new = function("barn_guard_new")
_free = function("barn_guard_free")
_add_file = function("barn_guard_add_file")
_add_dataset = function("barn_guard_add_dataset")
_add_analysis = function("barn_guard_add_analysis")
_check = function("barn_guard_check")
_check_needed = function("barn_guard_check_needed")


def of_run(dataset: Handle, analysis: Any, samples: str | None) -> Handle:
    """The files that a finished run was made from."""
    guard = Handle(_new(), _free)
    _add_dataset(guard, dataset)
    _add_analysis(guard, analysis)
    if samples is not None:
        _add_file(guard, encode(samples), b"the file of samples")
    return guard


def of_analysis(analysis: Any) -> Handle:
    """The files that an analysis has opened so far."""
    guard = Handle(_new(), _free)
    _add_analysis(guard, analysis)
    return guard


def check(path: str | os.PathLike[str], force: bool, flags: int = 0, guards: Iterable[Handle] = ()) -> None:
    """Raises if an output at `path` would replace a file of the guards, or, without `force`, a file of events."""
    name = encode(path, "the path")
    for guard in guards:
        _check_needed(guard, name)
    _check(None, name, flags | (c.BARN_GUARD_FORCE if force else 0))
