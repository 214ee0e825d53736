"""C arrays as NumPy views, and NumPy arrays as C arguments. The typemaps of barn.i call these functions."""

from __future__ import annotations

import ctypes
import inspect
import math
from typing import Any

import numpy
from numpy.typing import NDArray

_ENDLESS = "a C pointer has no end; say how many values there are, as in pointer[:n]"

record_types: dict[type, numpy.dtype[Any]] = {}  # of the classes that SWIG made for structs
_stored: dict[int, object] = {}  # arrays whose address is in a C variable, and so must live on


class Pointer:
    """A C pointer to numbers. It does not know how many: pointer[:n] is a view of the first n."""

    def __init__(self, address: int, code: str, constant: bool, owner: object, width: int = 1) -> None:
        self.address, self.dtype, self.constant, self.owner = address, numpy.dtype(code), constant, owner
        self._row = (width,) if width > 1 else ()  # as for double (*)[3]

    def _reach(self, index: int | slice) -> NDArray[Any]:
        end = index.stop if isinstance(index, slice) else index + 1 if index >= 0 else None
        if end is None or end < 0:
            raise IndexError(_ENDLESS)
        return view(self, end, *self._row)

    def __getitem__(self, index: int | slice) -> Any:
        return self._reach(index)[index]

    def __setitem__(self, index: int | slice, value: Any) -> None:
        self._reach(index)[index] = value

    def __iter__(self) -> Any:
        raise TypeError(_ENDLESS)

    def __repr__(self) -> str:
        return f"<pointer to {self.dtype} at {self.address:#x}; [:n] views n of them>"


def _over(address: int, dtype: numpy.dtype[Any], shape: tuple[int, ...], owner: object) -> NDArray[Any]:
    if min(shape, default=0) < 0:
        raise ValueError(f"a view cannot have the shape {shape}")
    memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)
    memory.owner = owner  # type: ignore[attr-defined]
    return numpy.ndarray(shape, dtype, memoryview(memory))


def view(pointer: Any, *shape: int) -> NDArray[Any]:
    """The memory at a C pointer as a NumPy array of that shape, with no copy. Structs give a record array."""
    if isinstance(pointer, Pointer):
        array = _over(pointer.address, pointer.dtype, shape, pointer.owner)
        array.flags.writeable = not pointer.constant
        return array
    if type(pointer) not in record_types:
        raise TypeError(f"view needs a C pointer to numbers or structs, not {'NULL' if pointer is None else pointer!r}")
    records = _over(int(pointer.this), record_types[type(pointer)], shape, pointer).view(numpy.recarray)
    vars(records)["this"] = pointer.this  # with which SWIG takes it for a pointer again
    return records


def from_array(address: int, code: str, constant: bool, owner: object, *shape: int) -> NDArray[Any]:
    return view(Pointer(address, code, constant, owner), *shape)


def from_structs(first: object, count: int) -> object:
    return view(first, count) if type(first) in record_types else first


def to_function(value: Any) -> object:
    """SWIG's pointer to the C function behind a command."""
    return getattr(value.__self__, f"{value.__name__}_cb_ptr", None) or value if inspect.isbuiltin(value) else value


def to_pointer(value: Any, code: str, constant: bool, least: int, function: str) -> tuple[int, int, object]:
    """The address and the length of an argument, and what must live until the call has ended."""
    dtype, setter = numpy.dtype(code), function.endswith("_set")
    if value is None and not least:
        return 0, 0, None
    if isinstance(value, Pointer):
        if value.dtype != dtype or (value.constant and not constant) or least:
            raise TypeError(f"{function} needs {'an array of' if least else 'a pointer to'} {dtype}, not {value!r}")
        return value.address, 0, value
    if constant or (setter and least):
        given = numpy.asarray(value)
        if not given.ndim or (given.size and given.dtype.kind not in ("biuf" if dtype.kind == "f" else "biu")):
            raise TypeError(f"{function} needs an array of {dtype}, not {type(value).__name__} of {given.dtype}")
        value = numpy.require(given, dtype, ["C", "A"])
        if dtype.kind != "f" and value is not given and not numpy.array_equal(value, given):
            raise OverflowError(f"{function} needs values that fit {dtype}")
    elif not (isinstance(value, numpy.ndarray) and value.dtype == dtype and value.flags.carray):
        raise TypeError(f"{function} may write to its argument, so it needs a contiguous NumPy array of {dtype}")
    if value.size < least or (setter and least and value.size != least):
        raise ValueError(f"{function} needs {least} values, not {value.size}")
    if setter and not least:
        _stored[id(value)] = value
    return value.ctypes.data, value.size, value
