"""Views of C memory that refuse to be used once C has put something else there."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray


def guard(array: NDArray[Any], check: Callable[[], None]) -> NDArray[Any]:
    """A view of `array` that calls `check` before each use, as its slices do. Copies are ordinary arrays."""
    view = array.view(Guarded)
    view._check = check
    return view


def _plain(value: Any) -> Any:
    """Checks the views among some arguments, and gives them as ordinary arrays."""
    if isinstance(value, Guarded):
        value._check()
        return numpy.ndarray.view(value, numpy.ndarray)
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return {name: _plain(each) for name, each in value.items()} if type(value) is dict else value


class Guarded(numpy.ndarray[Any, Any]):
    _check: Callable[[], None] = staticmethod(lambda: None)

    def _pass_on(self, result: Any) -> Any:
        shared = type(result) is numpy.ndarray and numpy.may_share_memory(result, _plain(self))
        return guard(result, self._check) if shared else result

    def _call(self, function: Callable[..., Any], arguments: Any, options: Any) -> Any:
        return self._pass_on(function(*_plain(arguments), **_plain(options)))

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_"):
            return super().__getattribute__(name)
        found = getattr(_plain(self), name)
        if callable(found):
            return lambda *arguments, **options: self._call(getattr(_plain(self), name), arguments, options)
        return self._pass_on(found)

    def __getitem__(self, index: Any) -> Any:
        return self._pass_on(_plain(self)[_plain(index)])

    def __setitem__(self, index: Any, value: Any) -> None:
        _plain(self)[_plain(index)] = _plain(value)

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
        result = getattr(ufunc, method)(*_plain(arguments), **_plain(options))
        return options["out"][0] if len(options.get("out", ())) == 1 else result

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return self._call(super().__array_function__, (function, (numpy.ndarray,), arguments, options), {})

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _plain(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(_plain(self))
