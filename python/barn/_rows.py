"""The rows of an analysis, as Arrow record batches."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Iterator
from typing import Any

from ._analysis import Analysis
from ._call import Call, closed_at_exit
from ._lib import Bool, Handle, Pointer, Size, fallible, function
from .errors import Error


class _ScanOptions(ctypes.Structure):
    _fields_ = [
        ("skim", Bool),
        ("same_types", Bool),
        ("limit", ctypes.c_uint64),
        ("gather", Bool),
        ("everywhere", Bool),
        ("context", Pointer),
        ("prepare", Pointer),
        ("discard", Pointer),
    ]


_open = fallible("barn_scan_open", Pointer, Pointer, Pointer, ctypes.POINTER(_ScanOptions), Pointer)
_next = fallible("barn_scan_next", Bool, Pointer, Pointer)
_close = function("barn_scan_close", None, Pointer)
_export = function("barn_scan_export", None, Pointer, Size, Pointer)
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, Pointer, Pointer, Pointer)(("PyCapsule_New", ctypes.pythonapi))
_CAPSULE_NAME = ctypes.create_string_buffer(b"arrow_array_stream")


class _Stream:
    """A struct ArrowArrayStream, for one consumer to move away."""

    def __init__(self, scan: Handle, rows: int) -> None:
        self._struct = (Pointer * 5)()
        _export(scan, rows, self._struct)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _new_capsule(self._struct, _CAPSULE_NAME, None)


class Rows:
    """An open scan. Its workers stay a little ahead of whoever takes its batches."""

    def __init__(self, analysis: Analysis, dataset: Handle, call: Call, *, rows: int, limit: int, everywhere: bool):
        pyarrow = importlib.import_module("pyarrow")
        options = _ScanOptions(same_types=True, limit=limit, everywhere=everywhere)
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
        _next(scan, ctypes.create_string_buffer(256))  # raises the scan's own error again, with its class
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
