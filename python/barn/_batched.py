"""Python functions that an analysis calls once a batch, with NumPy arrays."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from typing import Any, overload

from ._lib import c, fail

_RETURN_TYPES: dict[type, int] = {bool: c.BARN_BOOL, int: c.BARN_I64, float: c.BARN_F64}
_ROUNDING = 1e-2  # as a share of the largest value; enough for a model in half precision
_DTYPES = {c.BARN_BOOL: "bool", c.BARN_I64: "int64", c.BARN_F64: "float64"}
Returns = type | tuple[type, ...]


class Batched:
    """A function that gets an array for each argument, and returns one value for each of their rows."""

    def __init__(self, function: Callable[..., Any], returns: Returns = float, parallel: bool = False) -> None:
        if not callable(function):
            raise TypeError(f"a batched function must be callable, and {type(function).__name__} is not")
        self.results = len(returns) if isinstance(returns, tuple) else 1
        several = isinstance(returns, tuple) and self.results > 1 and all(each is float for each in returns)
        if not several and (isinstance(returns, tuple) or returns not in _RETURN_TYPES):
            raise TypeError("a batched function returns float, int or bool, or several floats, as in (float, float)")
        self.function, self.returns, self.parallel = function, returns, parallel

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


@overload
def batched(function: Callable[..., Any], *, returns: Returns = float, parallel: bool = False) -> Batched: ...
@overload
def batched(*, returns: Returns = float, parallel: bool = False) -> Callable[[Callable[..., Any]], Batched]: ...
def batched(function: Callable[..., Any] | None = None, *, returns: Returns = float, parallel: bool = False) -> Any:
    """Marks a function to be run by Python, once a batch, with a NumPy array for each argument.

    Its value for a row must depend on that row alone. With `parallel`, several threads may be in it at once.
    With `returns=(float, float)` it returns a tuple of arrays, or an array with a column for each.
    """
    if function is None:
        return lambda function: Batched(function, returns, parallel)
    return Batched(function, returns, parallel)


def _view(address: int, dtype: str, count: int) -> Any:
    import numpy

    memory = (ctypes.c_char * (count * numpy.dtype(dtype).itemsize)).from_address(address)
    return numpy.frombuffer(memoryview(memory), dtype)


def _to_array(argument: Any, rows: int) -> Any:
    """A copy, since the function may keep or change it."""
    import numpy

    if argument.type != c.BARN_STRING:
        return _view(argument.values, _DTYPES[argument.type], rows).copy()
    texts = _view(argument.values, "uintp", 2 * rows).reshape(rows, 2).tolist()
    return numpy.array([ctypes.string_at(data, size).decode(errors="replace") for data, size in texts])


def _store(name: str, value: object, out: Any) -> None:
    import numpy

    if isinstance(value, numpy.ma.MaskedArray) and numpy.ma.is_masked(value):
        raise ValueError(f"{name}() returned masked values; say what they are with filled()")
    array = numpy.asarray(value)
    if array.shape not in (out.shape, (*out.shape, 1)):
        raise ValueError(f"{name}() got {len(out)} rows and must return as many values, not the shape {array.shape}")
    if not numpy.can_cast(array.dtype, out.dtype, "same_kind"):
        raise TypeError(f"{name}() must return {out.dtype} values, not {array.dtype}; see barn.batched(returns=...)")
    out[:] = array.reshape(-1)


def _store_all(name: str, value: Any, out: Any) -> None:
    """`out` has a row for each of the function's results."""
    if len(out) == 1:
        _store(name, value, out[0])
        return
    columns: Any = value if isinstance(value, tuple | list) else getattr(value, "T", ())
    if getattr(columns, "ndim", 2) != 2 or len(columns) != len(out):
        raise ValueError(f"{name}() must return {len(out)} arrays, or one array with as many columns")
    for index, own in enumerate(out):
        _store(name, columns[index], own)


def _check_rows_alone(name: str, given: Batched, arguments: list[Any], results: Any) -> None:
    """Tries the rows with the lowest and the highest value by themselves. A model may round these otherwise."""
    import numpy

    out, all_alone = results[0], results[:, :1].copy()
    values, alone = out.astype(float), all_alone[0]
    finite = numpy.flatnonzero(numpy.isfinite(values))
    if len(finite) < 2:
        return
    ends = finite[[values[finite].argmin(), values[finite].argmax()]]
    arrays = [_to_array(argument, len(out)) for argument in arguments]
    for row in ends:
        try:
            with numpy.errstate(all="ignore"):
                _store_all(name, given.function(*(array[row : row + 1].copy() for array in arrays)), all_alone)
        except Exception:  # then it has no other answer
            continue
        if not abs(float(alone[0]) - values[row]) <= _ROUNDING * abs(values[ends]).max():
            raise ValueError(
                f"{name}() gives {out[row]} for a row in a batch and {alone[0]} for that row alone, and barn chooses "
                "the batches. Find means and the like in an earlier run; take random numbers from gauss() or uniform()"
            )


def c_function(name: str, given: Batched, raised: list[BaseException]) -> Any:
    """The barn_function. An exception fails the call, and is left in `raised`."""
    returns = c.BARN_F64 if isinstance(given.returns, tuple) else _RETURN_TYPES[given.returns]
    turn = threading.Lock()
    tried = threading.Lock()  # taken once, for good

    def call(_self: int, rows: int, arguments: Any, count: int, out: int, _failed_row: Any, error: Any) -> bool:
        try:
            if rows:
                arrays = [_to_array(arguments[i], rows) for i in range(count)]
                with threading.Lock() if given.parallel else turn:
                    values = _view(out, _DTYPES[returns], given.results * rows).reshape(-1, rows)
                    _store_all(name, given.function(*arrays), values)
                    if rows > 1 and tried.acquire(blocking=False):
                        _check_rows_alone(name, given, arguments[:count], values)
        except BaseException as exception:
            raised.append(exception)
            return fail(error, c.BARN_ERROR_ANALYSIS, exception)
        return True

    return c.barn_function(arity=-1, returns=returns, call=c.barn_function_call(call))
