"""The rows of an analysis, to a file."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _guard
from ._analysis import Analysis
from ._lib import Pointer, c, encode, encode_optional, function
from ._result import Result, free_result
from .errors import Error, UsageError

if TYPE_CHECKING:
    from ._dataset import Dataset

_format_of = function("barn_sink_format_of")
_write_rows = function("barn_write_rows")
_check_needed = function("barn_guard_check_needed")


def _passes(check: Callable[[], object], error: Any) -> bool:
    """Hands what a check raises to the library that called it."""
    try:
        check()
    except Error as refusal:
        error[0].code, error[0].message = c.BARN_ERROR_FAILED, str(refusal).encode(errors="replace")[:1500]
        return False
    return True


def write(
    dataset: Dataset,
    compiled: Analysis,
    path: str | os.PathLike[str],
    threads: int | None,
    force: bool,
    compression: str | None,
    rntuple: bool,
    names: str | None,
    aligned: bool,
) -> Result:
    name = encode(path, "the path")
    to = c.barn_destination(
        format=ctypes.cast(_format_of(name), Pointer),
        path=name,
        compression=encode_optional(compression, "compression"),
        rntuple=bool(rntuple),
        histograms=True,
        root_names=encode_optional(names, "names"),
    )
    if not to.format:
        raise UsageError(f"cannot tell what to write to '{path}'; end its name in .root, .h5, .csv or the like")
    if names is not None and not name.lower().endswith(b".root"):
        raise UsageError(f"names are for a ROOT file, and '{path}' does not end in .root")
    inputs, samples = dataset._handle(), dataset._inputs.samples_file
    needed = _guard.of_run(inputs, compiled, samples)
    _guard.check(path, force, _guard.ROWS, [needed])

    def check_opened(_context: int, error: Any) -> bool:
        """Only the run shows which files the analysis opens."""
        return _passes(lambda: _check_needed(_guard.of_analysis(compiled), name), error)

    def check_each(_context: int, each: bytes, error: Any) -> bool:
        guards = [needed, _guard.of_analysis(compiled)]
        return _passes(lambda: _guard.check(os.fsdecode(each), force, _guard.ROWS, guards), error)

    options = c.barn_write_options(
        ctypes.pointer(to),
        count=1,
        check=c.barn_write_options_check(check_opened),
        aligned=bool(aligned),
        check_path=c.barn_write_options_check_path(check_each),
    )
    compiled.describe_functions()
    call = dataset._call(threads, compiled)

    def run() -> int:
        address = Pointer()
        _write_rows(compiled, inputs, options, call, ctypes.byref(address))
        return address.value or 0

    result = Result._take(call.make(run, release=free_result))
    result._guards = (_guard.of_run(inputs, compiled, samples),)
    result._set_extra("analysis", f'"{compiled.hash()}"')
    return result
