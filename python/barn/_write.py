"""The rows of an analysis, to files."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from . import _guard
from ._analysis import Analysis
from ._call import Call
from ._lib import Handle, Pointer, c, encode, encode_optional, function
from ._result import Result, free_result
from .errors import Error, UsageError

if TYPE_CHECKING:
    from ._dataset import Dataset

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_format_of = function("barn_sink_format_of")
_write_rows = function("barn_write_rows")
_check_needed = function("barn_guard_check_needed")
_remember = function("barn_guard_remember")
_check_apart = function("barn_guard_check_apart")


class RowOptions(TypedDict, total=False):
    """As for Dataset.write."""

    compression: str | None
    rntuple: bool
    aligned: bool
    force: bool


def _passes(check: Callable[[], object], error: Any) -> bool:
    """Hands what a check raises to the library that called it."""
    try:
        check()
    except Error as refusal:
        error[0].code, error[0].message = c.BARN_ERROR_FAILED, str(refusal).encode(errors="replace")[:1500]
        return False
    return True


def _destination(name: bytes, how: RowOptions, histograms: bool, names: str | None) -> Any:
    to = c.barn_destination(
        format=ctypes.cast(_format_of(name), Pointer),
        path=name,
        compression=encode_optional(how.get("compression"), "compression"),
        rntuple=bool(how.get("rntuple")),
        histograms=histograms,
        root_names=encode_optional(names, "names"),
    )
    if not to.format:
        raise UsageError(
            f"cannot tell what to write to '{os.fsdecode(name)}'; end its name in .root, .h5, .csv or the like"
        )
    return to


class RowFiles:
    """The barn_write_options for some paths, which are checked as far as they can be before the run."""

    def __init__(
        self,
        dataset: Dataset,
        compiled: Analysis,
        paths: Paths,
        how: RowOptions,
        histograms: bool = False,
        names: str | None = None,
    ) -> None:
        listed = [encode(path, "the path") for path in (paths if isinstance(paths, list | tuple) else [paths])]
        if not listed:
            raise UsageError("the list of files for the rows is empty")
        destinations = [_destination(name, how, histograms, names) for name in listed]
        if names is not None and not any(name.lower().endswith(b".root") for name in listed):
            raise UsageError(f"names are for a ROOT file, and '{os.fsdecode(listed[0])}' does not end in .root")
        force = bool(how.get("force"))
        needed = _guard.of_run(dataset._inputs.handle, compiled, dataset._inputs.samples_file)
        _remember(needed)
        for index, name in enumerate(listed):
            _guard.check(os.fsdecode(name), force, _guard.ROWS, [needed])
            for other in listed[:index]:
                _check_apart(other, name)

        def check_opened(_context: int, error: Any) -> bool:
            """Only the run shows which files the analysis opens."""
            return _passes(lambda: [_check_needed(_guard.of_analysis(compiled), name) for name in listed], error)

        def check_each(_context: int, each: bytes, error: Any) -> bool:
            guards = [needed, _guard.of_analysis(compiled)]
            return _passes(lambda: _guard.check(os.fsdecode(each), force, _guard.ROWS, guards), error)

        self.options = c.barn_write_options(
            (c.barn_destination * len(listed))(*destinations),
            count=len(listed),
            check=c.barn_write_options_check(check_opened),
            aligned=bool(how.get("aligned")),
            check_path=c.barn_write_options_check_path(check_each),
        )
        self._as_parameter_ = ctypes.pointer(self.options)

    def write(self, compiled: Analysis, inputs: Handle, call: Call) -> Result:
        """Runs the analysis in this process."""

        def run() -> int:
            address = Pointer()
            _write_rows(compiled, inputs, self, call, ctypes.byref(address))
            return address.value or 0

        return Result._take(call.make(run, release=free_result))


def row_files(dataset: Dataset, compiled: Analysis, rows: Paths | None, how: RowOptions) -> RowFiles | None:
    """For the `rows` of a run, and the keywords that go with it."""
    for keyword in how:
        if keyword not in RowOptions.__annotations__:
            raise TypeError(f"run() got an unexpected keyword argument '{keyword}'")
        if rows is None:
            raise UsageError(f"{keyword} is for the rows of keep(); give them a file with rows=")
    return None if rows is None else RowFiles(dataset, compiled, rows, how)
