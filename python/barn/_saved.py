"""Saved results. One in the compact form stays open, and each histogram is read when it is first asked for."""

from __future__ import annotations

import functools
import os
import weakref
from collections.abc import Sequence

from . import _guard
from ._histogram import Histogram
from ._lib import Handle, Pointer, c, encode, encode_all, function
from ._result import Cut, Result

_open = function("barn_result_open")
_close = function("barn_archive_close")
_index = function("barn_archive_index")
_read = function("barn_archive_read")

# Each holds a file descriptor, and a list of results may be longer than a process may have of these.
_MOST_OPEN = 64
_open_archives: weakref.WeakSet[_Archive] = weakref.WeakSet()


class _Part:
    """Some histograms of a saved result, or all (None), as a result in memory."""

    def __init__(self, archive: Handle, names: Sequence[str] | None, nominal_only: bool = False) -> None:
        texts = None if names is None else encode_all(names)
        choice = c.barn_result_choice(histograms=texts, nominal_only=nominal_only, without_cuts=bool(names))
        self.result = Result._take(_read(archive, choice))
        self.samples = self.result.samples


class _Archive:
    def __init__(self, handle: Handle) -> None:
        import json

        self.handle = handle
        index = json.loads(_index(handle))
        self.names: list[str] = index["histograms"]
        self.orders: dict[str, list[int]] = index.get("orders", {})
        self._parts: dict[tuple[str, ...] | None, _Part] = {}

    def part(self, names: tuple[str, ...] | None) -> _Part:
        if None in self._parts:
            return self._parts[None]
        if names not in self._parts:
            self._parts[names] = _Part(self.handle, names)
        return self._parts[names]


class SavedResult(Result):
    """A result, a sample or a variation in an open archive. Only what needs all of it reads all of it."""

    def __init__(
        self, archive: _Archive, sample: str | None, variation: bytes | None, path: tuple[Result, str] | None
    ) -> None:
        self._archive, self._sample = archive, sample
        self._place(variation, path)

    def _within(self, part: _Part) -> Result:
        owner = part.result if self._sample is None else part.samples[self._sample]
        return owner._vary(self._variation) if self._variation else owner

    def _with(self, names: Sequence[str] | None) -> Result:
        return self._within(self._archive.part(None if names is None else tuple(names)))

    @functools.cached_property
    def _handle(self) -> Handle:  # type: ignore[override]
        return self._with(None)._handle

    @functools.cached_property
    def _names(self) -> list[str]:
        names = self._archive.names
        order = self._archive.orders.get(self._sample) if self._sample is not None else None
        return names if order is None else [names[k] for k in order]

    def __getitem__(self, name: str) -> Histogram:
        if name in self._names:
            return self._with([name])[name]
        # It raises the error, with the nearest name.
        return self._within(_Part(self._archive.handle, None, nominal_only=True))[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def _to_draw(self, names: Sequence[str]) -> Handle:
        return self._with(names if names and all(name in self for name in names) else None)._whole()

    @property
    def events(self) -> int:
        return self._with([]).events

    @property
    def cutflow(self) -> list[Cut]:
        return self._with([]).cutflow

    @property
    def skipped(self) -> dict[str, str]:
        return self._with([]).skipped

    @property
    def variations(self) -> dict[str, Result]:
        names = self._with([]).variations
        return {name: SavedResult(self._archive, self._sample, encode(name), (self, name)) for name in names}

    @property
    def samples(self) -> dict[str, Result]:
        return {name: SavedResult(self._archive, name, None, (self, name)) for name in self._with([]).samples}


def load(path: str | os.PathLike[str]) -> Result:
    """Reads a saved result, or the histograms of a ROOT file. Of a .zip, it reads each histogram when that is used."""
    archive, whole = Pointer(), Pointer()
    _open(encode(path, "the path"), archive, whole)
    if whole.value:
        result = Result._take(whole.value)
    else:
        opened = _Archive(Handle(archive.value or 0, _close))
        if len(_open_archives) < _MOST_OPEN:
            _open_archives.add(opened)
            result = SavedResult(opened, None, None, None)
        else:
            result = opened.part(None).result
    result._guard_flags = _guard.SUM
    return result
