"""The rows of an analysis, as Arrow record batches."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Iterator
from typing import Any

from ._analysis import Analysis
from ._call import Call, closed_at_exit
from ._lib import Handle, Pointer, c, function
from .errors import Error

_open = function("barn_scan_open")
_next = function("barn_scan_next")
_close = function("barn_scan_close")
_export = function("barn_scan_export")
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, Pointer, Pointer, Pointer)(("PyCapsule_New", ctypes.pythonapi))
_CAPSULE_NAME = ctypes.create_string_buffer(b"arrow_array_stream")


class _Stream:
    """A struct ArrowArrayStream, for one consumer to move away."""

    def __init__(self, scan: Handle, rows: int) -> None:
        self._struct = c.ArrowArrayStream()
        _export(scan, rows, ctypes.byref(self._struct))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _new_capsule(ctypes.byref(self._struct), _CAPSULE_NAME, None)


class Rows:
    """An open scan. Its workers stay a little ahead of whoever takes its batches."""

    def __init__(self, analysis: Analysis, dataset: Handle, call: Call, *, rows: int, limit: int, everywhere: bool):
        pyarrow = importlib.import_module("pyarrow")
        options = c.barn_scan_options(same_types=True, limit=limit, everywhere=everywhere)
        address = call.make(_open, analysis, dataset, options, call, release=_close)
        self._call = call
        scan = Handle(address, _close, analysis, dataset, call)
        self._open: tuple[Any, Handle] | None = pyarrow.RecordBatchReader.from_stream(_Stream(scan, rows)), scan
        self.schema = self._open[0].schema
        closed_at_exit.add(self)

    def close(self) -> None:
        self._open = None

    def _read(self, everything: bool) -> Any:
        if not self._open:
            return None
        reader, scan = self._open
        try:
            return reader.read_all() if everything else reader.read_next_batch()
        except StopIteration:
            return None
        except OSError as error:
            message = str(error)
        _next(scan, c.barn_scan_rows())  # raises the scan's own error again, with its class
        raise Error(message)

    def table(self) -> Any:
        try:
            return self._call.make(self._read, True)
        finally:
            self.close()

    def batches(self) -> Iterator[Any]:
        try:
            while (batch := self._call.make(self._read, False)) is not None:
                yield batch
        finally:
            self.close()
