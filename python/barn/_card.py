"""The description of samples, and the cards that are written from it."""

from __future__ import annotations

import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ._lib import Handle, c, decode, encode, encode_all, encode_optional, function, take_text

Description = str | os.PathLike[str] | Mapping[str, Any]

_new = function("barn_card_new")
_free = function("barn_card_free")
_note_at = function("barn_card_note_at")
_shapes_path = function("barn_card_shapes_path")
_save = function("barn_card_save")


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, bytes | set | frozenset):
        return list(value)
    raise TypeError(f"a description of samples cannot hold a {type(value).__name__}")


def path_and_text(description: Description) -> tuple[bytes, bytes | None]:
    """A file of samples as the library takes it: a path, or a name for messages and a text."""
    if isinstance(description, Mapping):
        import json

        return b"samples", encode(json.dumps(description, default=_plain, ensure_ascii=False))
    return encode(description, "samples"), None


def save(
    result: Handle, path: str, histograms: Iterable[str], signal: str | None, blind: bool, check: Callable[[str], None]
) -> None:
    """`check` raises for a file that must not be replaced."""
    check(path)
    if shapes := _shapes_path(encode(path)):
        check(take_text(shapes))
    options = c.barn_card_options(encode_optional(signal, "signal"), blind)
    card = Handle(_new(result, encode_all(histograms), options), _free, result)
    _save(card, encode(path))
    for note in itertools.takewhile(bool, (_note_at(card, i) for i in itertools.count())):
        warnings.warn(decode(note), stacklevel=3)
