"""Writes HDF5 tables that barn and any HDF5 reader open."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import Any

import numpy as np

from . import _guard
from ._lib import (
    NUMBER_TYPES,
    Handle,
    c,
    encode,
    encode_all,
    encode_optional,
    function,
)
from .errors import UsageError

_open = function("barn_writer_open")
_append = function("barn_writer_append_table")
_set_attribute = function("barn_writer_set_attribute")
_commit = function("barn_writer_commit")
_close = function("barn_writer_close")


def _describe(name: str, values: Any) -> tuple[Any, object]:
    """The column, and the object that owns its memory."""
    if np.ma.is_masked(values):
        raise UsageError(f"'{name}' has masked values; fill them first")
    array = np.asarray(values)
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        raise UsageError(f"'{name}' has the shape {array.shape}; a column has one value or one array in each row")
    column = c.barn_table_column(name=encode(name), rows=len(array), width=array.shape[1] if array.ndim == 2 else 0)
    if array.dtype.str[1:] in NUMBER_TYPES:
        array = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
        column.type, column.values = NUMBER_TYPES[array.dtype.str[1:]], array.ctypes.data
        return column, array
    if array.dtype.kind not in "OSUT" or not all(isinstance(text, str | bytes) for text in array.flat):
        raise UsageError(f"'{name}' holds {array.dtype}; a column holds bools, integers, float32, float64 or strings")
    texts = encode_all(map(os.fsdecode, array.flat), f"a string of '{name}'")
    column.type, column.values = c.BARN_STRING, ctypes.addressof(texts)
    return column, texts


class Writer:
    """An HDF5 file of tables, which appears whole when the `with` block ends without an error.

    with barn.Writer("events.h5") as out:
        out.append("Info", {"event": [1, 2], "rho": [3.5, 4.0]})
        out.append("Electron", {"event": [2, 2], "pt": [41.0, 17.5]})

    It replaces events that barn did not write only with `force`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        compress: str = "gzip",
        pack: Sequence[str] = (),
        threads: int = 1,
        force: bool = False,
    ) -> None:
        _guard.check(path, force, _guard.ROWS)
        packing = encode_all([pack] if isinstance(pack, str) else pack)
        options = c.barn_writer_options(compression=encode(compress), threads=threads, packing=packing)
        self._handle: Handle | None = Handle(_open(encode(path), options), _close)

    def _live(self) -> Handle:
        if self._handle is None:
            raise UsageError("the writer is closed")
        return self._handle

    def append(self, table: str, columns: Mapping[str, Any]) -> None:
        """Adds rows to a table. The columns must be equally long, and the same in each call for that table."""
        described = [_describe(name, values) for name, values in columns.items()]
        array = (c.barn_table_column * len(described))(*(column for column, _ in described))
        _append(self._live(), encode(table), array, len(array))

    def set_attribute(self, name: str, value: str, table: str | None = None) -> None:
        """Sets a text attribute of a table, or of the file."""
        _set_attribute(self._live(), encode_optional(table), encode(name), encode(value))

    def commit(self) -> None:
        """Finishes the file and gives it its name."""
        handle, self._handle = self._live(), None
        _commit(handle)

    def close(self) -> None:
        """Discards the file unless it was committed."""
        self._handle = None

    def __enter__(self) -> Writer:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind is None and self._handle is not None:
            self.commit()
        self.close()
