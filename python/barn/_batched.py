"""Python functions that an analysis calls once a batch, with NumPy arrays."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from typing import Any, overload

from ._lib import BOOL, F64, I64, STRING, Bool, ErrorStruct, Pointer, Size

_RETURN_TYPES: dict[type, int] = {bool: BOOL, int: I64, float: F64}
_DTYPES = {BOOL: "bool", I64: "int64", F64: "float64"}


class Batched:
    """A function that gets an array for each argument, and returns one value for each of their rows."""

    def __init__(self, function: Callable[..., Any], returns: type = float, parallel: bool = False) -> None:
        if not callable(function):
            raise TypeError(f"a batched function must be callable, and {type(function).__name__} is not")
        if returns not in _RETURN_TYPES:
            raise TypeError("a batched function returns float, int or bool")
        self.function, self.returns, self.parallel = function, returns, parallel

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


@overload
def batched(function: Callable[..., Any], *, returns: type = float, parallel: bool = False) -> Batched: ...
@overload
def batched(*, returns: type = float, parallel: bool = False) -> Callable[[Callable[..., Any]], Batched]: ...
def batched(function: Callable[..., Any] | None = None, *, returns: type = float, parallel: bool = False) -> Any:
    """Marks a function to be run by Python, once a batch, with a NumPy array for each argument.

    Its value for a row must depend on that row alone. With `parallel`, several threads may be in it at once.
    """
    if function is None:
        return lambda function: Batched(function, returns, parallel)
    return Batched(function, returns, parallel)


class _Argument(ctypes.Structure):
    _fields_ = [("type", ctypes.c_int), ("constant", Bool), ("values", Pointer)]


_Call = ctypes.CFUNCTYPE(
    Bool, Pointer, Size, ctypes.POINTER(_Argument), Size, Pointer, Pointer, ctypes.POINTER(ErrorStruct)
)


class Function(ctypes.Structure):
    """barn_function"""

    _fields_ = [
        ("self", Pointer),
        ("arity", ctypes.c_int),
        ("parameters", Pointer),
        ("returns", ctypes.c_int),
        ("call", _Call),
        ("free", Pointer),
    ]


def _view(address: int, dtype: str, count: int) -> Any:
    import numpy

    memory = (ctypes.c_char * (count * numpy.dtype(dtype).itemsize)).from_address(address)
    return numpy.frombuffer(memoryview(memory), dtype)


def _to_array(argument: _Argument, rows: int) -> Any:
    """A copy, since the function may keep or change it."""
    import numpy

    if argument.type != STRING:
        return _view(argument.values, _DTYPES[argument.type], rows).copy()
    texts = _view(argument.values, "uintp", 2 * rows).reshape(rows, 2).tolist()
    return numpy.array([ctypes.string_at(data, size).decode(errors="replace") for data, size in texts])


def _store(name: str, value: object, out: Any) -> None:
    import numpy

    array = numpy.asarray(value)
    if array.shape not in (out.shape, (*out.shape, 1)):
        raise ValueError(f"{name}() got {len(out)} rows and must return as many values, not the shape {array.shape}")
    if not numpy.can_cast(array.dtype, out.dtype, "same_kind"):
        raise TypeError(f"{name}() must return {out.dtype} values, not {array.dtype}; see barn.batched(returns=...)")
    out[:] = array.reshape(-1)


def c_function(name: str, given: Batched, raised: list[BaseException]) -> Function:
    """The function for the library. An exception fails the call, and is left in `raised`."""
    returns, turn = _RETURN_TYPES[given.returns], threading.Lock()

    def call(_self: int, rows: int, arguments: Any, count: int, out: int, _failed_row: int, error: Any) -> bool:
        try:
            if rows:
                arrays = [_to_array(arguments[i], rows) for i in range(count)]
                with threading.Lock() if given.parallel else turn:
                    _store(name, given.function(*arrays), _view(out, _DTYPES[returns], rows))
        except BaseException as exception:
            raised.append(exception)
            return ErrorStruct.fail(error, ErrorStruct.ANALYSIS, exception)
        return True

    return Function(arity=-1, returns=returns, call=_Call(call))
