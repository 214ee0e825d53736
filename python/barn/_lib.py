"""Loads libbarn, binds its functions, and turns its errors into exceptions."""

from __future__ import annotations

import ctypes
import operator
import os
import types
from collections.abc import Callable, Iterable
from importlib.machinery import SourceFileLoader
from typing import Any

from ._place import COMMAND as COMMAND
from ._place import PREFIX as PREFIX
from .errors import AnalysisError, Error, InputError, NotFoundError, UsageError


def _load_bindings() -> Any:
    """The module that python/generate_bindings.py made of the headers when the library was built."""
    module = types.ModuleType("barn._bindings")
    SourceFileLoader(module.__name__, os.path.join(PREFIX, "share", "barn", "bindings.py")).exec_module(module)
    return module


library = ctypes.CDLL(os.path.join(PREFIX, "lib", "libbarn.so.0"))
c = _load_bindings()  # structs, callbacks and constants, under their names in C

Pointer = ctypes.c_void_p
Text = ctypes.c_char_p
Size = ctypes.c_size_t
Bool = ctypes.c_bool
# The barn_type of each of NumPy's types.
NUMBER_TYPES: dict[str, int] = {
    "b1": c.BARN_BOOL,
    "i1": c.BARN_I8,
    "u1": c.BARN_U8,
    "i2": c.BARN_I16,
    "u2": c.BARN_U16,
    "i4": c.BARN_I32,
    "u4": c.BARN_U32,
    "i8": c.BARN_I64,
    "u8": c.BARN_U64,
    "f4": c.BARN_F32,
    "f8": c.BARN_F64,
}
_EXCEPTIONS: dict[int, type[Error]] = {
    c.BARN_ERROR_USAGE: UsageError,
    c.BARN_ERROR_NOT_FOUND: NotFoundError,
    c.BARN_ERROR_IO: InputError,
    c.BARN_ERROR_FORMAT: InputError,
    c.BARN_ERROR_UNSUPPORTED: InputError,
    c.BARN_ERROR_ANALYSIS: AnalysisError,
}


def fail(error: Any, code: int, exception: BaseException) -> bool:
    """Fills the barn_error of a callback, which may be NULL. Returns False."""
    if error:
        error[0].code = code
        error[0].message = f"{type(exception).__name__}: {exception}".encode(errors="replace")[:1500]
    return False


def bind(name: str, prototype: Callable[[], tuple[Any, ...]]) -> Callable[..., Any]:
    """A symbol of the library, looked up when first called. `prototype` gives its result's and parameters' types.

    It runs without the GIL. Callers leave out a last `barn_error *`: false or NULL then raises that error.
    """
    found: Any = None

    def call(*arguments: Any) -> Any:
        nonlocal found
        if found is None:
            symbol = library[name]
            symbol.restype, *symbol.argtypes = prototype()
            found = symbol
        if ctypes.POINTER(c.barn_error) not in found.argtypes[-1:]:
            return found(*arguments)
        error = c.barn_error()
        value = found(*arguments, error)
        if not value:
            raise _EXCEPTIONS.get(error.code, Error)(error.message.decode(errors="replace"))
        return value

    return call


def function(name: str) -> Callable[..., Any]:
    """A function that include/ declares: see bind."""
    return bind(name, c.PROTOTYPES[name])


free = function("barn_free")


def doubles(array: Any) -> Any:
    """The `double *` of a contiguous NumPy array of float64."""
    return array.ctypes.data_as(ctypes.POINTER(ctypes.c_double))


def encode(text: str | os.PathLike[str], what: str = "the argument") -> bytes:
    """A text or path as a C string."""
    if not isinstance(text, str | os.PathLike):
        raise TypeError(f"{what} must be a string, not {type(text).__name__}")
    data = os.fsencode(text)
    if b"\0" in data:
        raise ValueError(f"{what} holds a zero byte")
    return data


def encode_optional(text: str | os.PathLike[str] | None, what: str = "the argument") -> bytes | None:
    return None if text is None else encode(text, what)


def encode_all(texts: Iterable[str], what: str = "each name") -> ctypes.Array[ctypes.c_char_p]:
    """An array of C strings that ends with NULL."""
    encoded = [encode(text, what) for text in texts]
    return (Text * (len(encoded) + 1))(*encoded)


def integer(value: Any, what: str, low: int, high: int) -> int:
    """A whole number that is safe to hand to C."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{what} must be a whole number, not {type(value).__name__}")
    if not low <= operator.index(value) <= high:
        raise ValueError(f"{what} must be from {low} to {high}, not {value}")
    return operator.index(value)


decode = os.fsdecode


def version() -> str:
    return decode(function("barn_version")())


def take_text(address: int) -> str:
    """Decodes and frees a text that the library handed over."""
    try:
        return decode(ctypes.string_at(address))
    finally:
        free(address)


class Handle:
    """Owns an object of the library, and stands for its pointer in calls.

    A call holds a reference to its arguments, so the object cannot be freed under it: to close a handle, drop it.
    """

    def __init__(self, address: Any, release: Callable[[Any], None], *needs: object) -> None:
        # The pointer to a struct that a header lays open comes with its type, and any other as a number.
        self._as_parameter_: Any = Pointer(address) if isinstance(address, int) else address
        self._release = release
        self._needs = needs  # whatever must outlive the object

    def __del__(self) -> None:
        self._release(self._as_parameter_)

    def __reduce__(self) -> str:
        raise TypeError("an open barn object cannot be copied or pickled")
