"""Makes sources of data in memory (NumPy, pandas, Awkward, anything with Arrow's protocol)."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Mapping
from typing import Any

from ._lib import NUMBER_TYPES, Handle, Pointer, Text, c, encode, function

_MAX_AXES = c.BARN_MAX_DEPTH + 1
_NAME = b"memory"


_from_arrays = function("barn_source_from_arrays")
_take_arrow = function("barn_source_take_arrow")
_close = function("barn_source_close")
_capsule_pointer = ctypes.PYFUNCTYPE(Pointer, ctypes.py_object, Text)(("PyCapsule_GetPointer", ctypes.pythonapi))


def _is_plain(column: object) -> bool:
    import numpy

    return isinstance(column, numpy.ndarray) and not hasattr(column, "mask") and column.dtype.kind in "biuf"


def _from_numpy(columns: dict[str, Any]) -> Handle:
    arrays, held = (c.barn_array * len(columns))(), []
    for described, (name, array) in zip(arrays, columns.items(), strict=True):
        if not 1 <= array.ndim <= _MAX_AXES:
            raise ValueError(f"the column '{name}' must have 1 to {_MAX_AXES} axes, not {array.ndim}")
        kind = array.dtype.str[1:] if array.dtype.str[1:] in NUMBER_TYPES else "f8"
        held.append(array.astype("=" + kind, copy=False).view())
        described.name, described.type = encode(name, "a column's name"), NUMBER_TYPES[kind]
        described.values, described.axes = held[-1].ctypes.data, array.ndim
        described.shape[: array.ndim], described.strides[: array.ndim] = array.shape, held[-1].strides
    no_release = c.barn_source_from_arrays_release()
    return Handle(_from_arrays(_NAME, arrays, len(arrays), no_release, None), _close, held)


def _from_stream(data: Any) -> Handle:
    capsule = data.__arrow_c_stream__()
    return Handle(_take_arrow(_NAME, _capsule_pointer(capsule, b"arrow_array_stream")), _close)


def _package(value: object) -> str:
    return type(value).__module__.split(".")[0]


def _to_arrow(name: str, column: Any) -> Any:
    pyarrow = importlib.import_module("pyarrow")
    if _package(column) == "awkward":
        return importlib.import_module("awkward").to_arrow(column, extensionarray=False)
    if hasattr(column, "__arrow_c_stream__"):
        return pyarrow.chunked_array(column)
    if getattr(column, "ndim", 1) > 1:
        items = _to_arrow(name, column.reshape(-1, *column.shape[2:]))
        return pyarrow.FixedSizeListArray.from_arrays(items, column.shape[1])
    if isinstance(column, str | bytes | Mapping) or not hasattr(column, "__len__"):
        raise TypeError(f"the column '{name}' must be an array or a list, not {type(column).__name__}")
    try:
        return pyarrow.array(
            column.astype(column.dtype.newbyteorder("=")) if _is_plain(column) and not column.dtype.isnative else column
        )
    except pyarrow.ArrowException as error:
        raise TypeError(f"the column '{name}' has no Arrow type: {error}") from None


def _unwrap(column: Any) -> Any:
    """A pandas column of plain numbers as its array, in which NaN is a number and not a missing value."""
    return (
        column.to_numpy()
        if _package(column) == "pandas" and _package(column.dtype) == "numpy" and column.dtype.kind in "biuf"
        else column
    )


def _from_columns(given: Mapping[Any, Any]) -> Handle:
    columns = {name: _unwrap(column) for name, column in given.items()}
    if all(map(_is_plain, columns.values())):
        return _from_numpy(columns)
    arrays = {encode(name, "a column's name").decode(): _to_arrow(name, column) for name, column in columns.items()}
    return _from_stream(importlib.import_module("pyarrow").table(arrays))


def source(data: Any) -> Handle:
    if isinstance(data, Mapping):
        return _from_columns(data)
    if _package(data) == "pandas" and hasattr(data, "columns"):
        if not data.columns.is_unique:
            raise ValueError("two columns have the same name")
        return _from_columns({str(name): data[name] for name in data.columns})
    if _package(data) == "awkward" and data.fields:
        return _from_columns({name: data[name] for name in data.fields})
    if _package(data) == "numpy" and data.dtype.names:
        return _from_columns({name: data[name] for name in data.dtype.names})
    if hasattr(data, "__arrow_c_stream__"):
        return _from_stream(data)
    raise TypeError(f"events are a path, a dict of arrays, or a table of named columns, not {type(data).__name__}")
