"""Stands in for the recipes in Python, so that an analysis which is a function can import them as a text does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class Recipe:
    """A name in one of the modules that are written in the analysis language."""

    def __init__(self, module: str, name: str) -> None:
        self._barn_module, self._barn_name = module, name

    def __repr__(self) -> str:
        return f"{self._barn_module}.{self._barn_name}"

    def __call__(self, *_: Any, **__: Any) -> Any:
        raise TypeError(f"{self!r} works on one event, so only an analysis can call it")


def finder(module: str) -> Callable[[str], Any]:
    """A module's __getattr__. The compiler finds out whether the name exists."""

    def find(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return Recipe(module, name)

    return find
