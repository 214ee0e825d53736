"""Loads libbarn, declares its functions, and turns its errors into exceptions."""

from __future__ import annotations

import ctypes
import operator
import os
from collections.abc import Callable, Iterable
from typing import Any

from ._place import COMMAND as COMMAND
from ._place import PREFIX as PREFIX
from .errors import error_class

library = ctypes.CDLL(os.path.join(PREFIX, "lib", "libbarn.so.0"))

Pointer = ctypes.c_void_p
Text = ctypes.c_char_p
Size = ctypes.c_size_t
Bool = ctypes.c_bool
NUMBER_TYPES = ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]  # in the order of barn_type
BOOL, I64, F64, STRING = 0, 7, 10, 11


class ErrorStruct(ctypes.Structure):
    """barn_error"""

    _fields_ = [("code", ctypes.c_int), ("message", ctypes.c_char * 2048)]
    FORMAT, ANALYSIS = 4, 6  # of barn_code

    @staticmethod
    def fail(pointer: Any, code: int, exception: BaseException) -> bool:
        """Fills the barn_error of a callback, which may be NULL. Returns False."""
        if pointer:
            pointer[0].code = code
            pointer[0].message = f"{type(exception).__name__}: {exception}".encode(errors="replace")[:1500]
        return False

    def exception(self) -> Exception:
        return error_class(self.code)(self.message.decode(errors="replace"))


def function(name: str, returns: Any, *parameters: Any) -> Callable[..., Any]:
    """A function of the library that cannot fail. It runs without the GIL, and is looked up when first called."""
    found: Any = None

    def call(*arguments: Any) -> Any:
        nonlocal found
        if found is None:
            symbol = library[name]
            symbol.restype, symbol.argtypes = returns, parameters
            found = symbol
        return found(*arguments)

    return call


def fallible(name: str, returns: Any, *parameters: Any) -> Callable[..., Any]:
    """A function that returns false or NULL after filling a last `barn_error *`, which callers leave out."""
    bare = function(name, returns, *parameters, ctypes.POINTER(ErrorStruct))

    def call(*arguments: Any) -> Any:
        error = ErrorStruct()
        value = bare(*arguments, error)
        if not value:
            raise error.exception()
        return value

    return call


free = function("barn_free", None, Pointer)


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
    return decode(function("barn_version", Text)())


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

    def __init__(self, address: int, release: Callable[[int], None], *needs: object) -> None:
        self._as_parameter_ = Pointer(address)
        self._release = release
        self._needs = needs  # whatever must outlive the object

    def __del__(self) -> None:
        self._release(self._as_parameter_.value or 0)

    def __reduce__(self) -> str:
        raise TypeError("an open barn object cannot be copied or pickled")
