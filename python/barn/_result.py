"""What a run gives: histograms by name, a cut flow, variations and samples."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from . import _card, _guard, _plot
from ._histogram import Histogram
from ._lib import Handle, Size, Text, c, decode, encode, encode_optional, free, function, take_text
from .errors import Error, NotFoundError, UsageError

free_result = function("barn_result_free")
_merge = function("barn_result_merge")
_sink_format_of = function("barn_sink_format_of")
_check_merge = function("barn_result_check_merge")
_check_skims = function("barn_result_check_skims")
_note_flat = function("barn_result_note_flat")
_copy = function("barn_result_copy")
_events = function("barn_result_events")
_variation_at = function("barn_result_variation_at")
_histogram_at = function("barn_result_histogram_at")
_histogram = function("barn_result_histogram")
_histogram_name = function("barn_histogram_name")
_cut_at = function("barn_result_cut_at")
_sample_at = function("barn_result_sample_at")
_sample_info = function("barn_result_sample_info")
_total = function("barn_result_total")
_skipped_at = function("barn_result_skipped_at")
_set_extra = function("barn_result_set_extra")
_to_json = function("barn_result_to_json")
_from_json = function("barn_result_from_json")
_save = function("barn_result_save")
_save_root = function("barn_result_save_root")
_to_bytes = function("barn_result_to_bytes")
_describe = function("barn_result_describe")
_unpack = function("barn_result_unpack")

_SHOWN_HISTOGRAMS = 6


def _listed(item_at: Callable[[int], Any]) -> Iterator[Any]:
    return itertools.takewhile(bool, map(item_at, itertools.count()))


def _borrowed(address: int, owner: Handle) -> Handle:
    return Handle(address, lambda _: None, owner)


class Cut(dict[str, Any]):
    """A row of the cut flow, as in the JSON. `name`, `events` and `weight` are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Profile(list[dict[str, Any]]):
    """Where the time went: a row for each rank and thread. It prints as a table."""

    table = ""

    def __repr__(self) -> str:
        return self.table


class Result(Mapping[str, Histogram]):
    """Histograms by name. Results add exactly, in any order, and they pickle.

    Where there are samples, the histograms and the cut flow are the scaled sum of the simulation, or else the data.
    """

    profile: Profile | None = None
    _guards: tuple[Handle, ...] = ()  # of the files that it was made from
    _guard_flags = 0

    def __init__(self, handle: Handle, variation: bytes | None = None, path: tuple[Result, str] | None = None) -> None:
        if not isinstance(handle, Handle):
            raise TypeError("results come from run() and barn.load()")
        self._handle = handle
        self._place(variation, path)

    def _place(self, variation: bytes | None, path: tuple[Result, str] | None) -> None:
        self._variation = variation
        self._path = path  # for a sample or a variation: the result that it is in, and its name there
        # Events in memory have no name to be known by, so a sum also knows the results that went into it.
        self._terms: frozenset[object] = frozenset([os.urandom(16)])
        if path:
            self._terms = frozenset((term, path[1]) for term in path[0]._terms)

    @staticmethod
    def _take(address: int) -> Result:
        return Result(Handle(address, free_result))

    def _set_extra(self, key: str, json: str) -> None:
        _set_extra(self._handle, encode(key), encode(json))

    @functools.cached_property
    def _outputs(self) -> Handle:
        has_samples = _sample_at(self._handle, 0, Text())
        return Handle(_total(self._handle, c.BARN_ALL_SAMPLES), free_result) if has_samples else self._handle

    @functools.cached_property
    def _names(self) -> list[str]:
        found = _listed(lambda i: _histogram_at(self._outputs, self._variation, i))
        return [decode(_histogram_name(histogram)) for histogram in found]

    def __getitem__(self, name: str) -> Histogram:
        try:
            address = _histogram(self._outputs, self._variation, encode(name, "a histogram's name"))
        except NotFoundError as error:
            raise KeyError(str(error)) from None
        return Histogram(_borrowed(address, self._outputs))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    @property
    def histograms(self) -> dict[str, Histogram]:
        return dict(self)

    @property
    def events(self) -> int:
        """The number of events that were read."""
        return int(_events(self._handle))

    @property
    def cutflow(self) -> list[Cut]:
        row = c.barn_cut_row()
        found = _listed(lambda i: _cut_at(self._outputs, self._variation, i, row))
        return [Cut(name=decode(row.name), events=row.events, weight=row.weight) for _ in found]

    @property
    def variations(self) -> dict[str, Result]:
        names = () if self._variation else _listed(lambda i: _variation_at(self._outputs, i))
        return {decode(name): self._vary(name) for name in names}

    def _vary(self, name: bytes) -> Result:
        variation = Result(self._handle, name, (self, decode(name)))
        variation._outputs = self._outputs
        return variation

    @property
    def samples(self) -> dict[str, Result]:
        """Each sample's own result, scaled to its cross-section."""
        name = Text()
        found = () if self._variation else _listed(lambda i: _sample_at(self._handle, i, name))
        named = ((decode(name.value or b""), address) for address in found)
        return {key: Result(_borrowed(address, self._handle), None, (self, key)) for key, address in named}

    @property
    def skipped(self) -> dict[str, str]:
        """The files that were left out, and why."""
        reason = Text()
        return {
            decode(url): decode(reason.value or b"") for url in _listed(lambda i: _skipped_at(self._handle, i, reason))
        }

    def _whole(self) -> Handle:
        if self._variation:
            raise UsageError("this is one variation; use the result that it is in")
        if not _sample_info(self._handle):
            return self._handle
        flat = Handle(_total(self._handle, c.BARN_ALL_SAMPLES), free_result)
        _note_flat(flat, self._handle, encode(self._path[1]) if self._path else None)
        return flat

    def __add__(self, other: Result) -> Result:
        return self.merge(other) if isinstance(other, Result) else NotImplemented

    def merge(self, other: Result, *, force: bool = False) -> Result:
        """self + other. With `force`, they may share events, or come from different analyses or sample constants."""
        if not isinstance(other, Result):
            raise TypeError(f"a result merges with a result, not with {type(other).__name__}")
        first, second = self._whole(), other._whole()
        _check_merge(first, second, True)
        try:
            _check_merge(first, second, force)
            if self._terms & other._terms and not force:
                raise Error("one result is in both, and its events would count twice")
        except Error as error:
            message = f"cannot add the second result: {error}; a.merge(b, force=True) adds it all the same"
            raise type(error)(message) from None
        total = self._take(_copy(first))
        _merge(total._handle, second)
        if not force:
            _check_skims(total._handle)
        total._terms = self._terms | other._terms
        (ours, our_flags), (theirs, their_flags) = self._sources(), other._sources()
        total._guards, total._guard_flags = ours + theirs, our_flags | their_flags
        return total

    def __radd__(self, other: int) -> Result:
        return self if isinstance(other, int) and other == 0 else NotImplemented  # for sum()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result):
            return NotImplemented
        return all(
            getattr(self, part) == getattr(other, part)
            for part in ("events", "cutflow", "histograms", "variations", "samples")
        )

    def to_json(self) -> str:
        """The text that `barn run --json` prints."""
        return take_text(_to_json(self._whole()))

    @classmethod
    def from_json(cls, text: str) -> Result:
        data = encode(text, "the JSON")
        return cls._take(_from_json(data, len(data)))

    def _part(self, kind: str, name: str) -> Any:
        return getattr(self, kind)[name]

    def __reduce__(self) -> tuple[Any, ...]:
        if self._path:
            return Result._part, (self._path[0], "variations" if self._variation else "samples", self._path[1])
        size = Size()
        packed = Handle(_to_bytes(self._whole(), size), free)
        # ctypes.string_at takes the size as an int of C.
        data = bytes((ctypes.c_char * size.value).from_address(packed._as_parameter_.value or 0))
        return Result._from_bytes, (data,), {"profile": self.profile, "_terms": self._terms}

    @classmethod
    def _from_bytes(cls, data: bytes) -> Result:
        return cls._take(_unpack(data, len(data)))

    def _sources(self) -> tuple[tuple[Handle, ...], int]:
        return self._path[0]._sources() if self._path else (self._guards, self._guard_flags)

    def save(self, path: str | os.PathLike[str], names: str | None = None, *, force: bool = False) -> None:
        """Writes JSON, the compact form if the path ends in .zip, or histograms if it ends in .root.

        `names` is the template for the names in a ROOT file.
        It replaces a file of events only with `force`, and never a file that the run has read.
        """
        lowered = encode(path, "the path").lower()
        if _sink_format_of(lowered) and not lowered.endswith(b".root"):
            raise UsageError(f"a result has no rows for '{path}'; save it as .json, .zip or .root, or use write()")
        if names is not None and not lowered.endswith(b".root"):
            raise UsageError(f"names are for a ROOT file, and '{path}' does not end in .root")
        guards, flags = self._sources()
        _guard.check(path, force, flags, guards)
        if lowered.endswith(b".root"):
            _save_root(self._whole(), encode(path), encode_optional(names, "names"))
        elif lowered.endswith((b".svg", b".png", b".pdf")):
            self.plot(path, force=force)
        else:
            _save(self._whole(), encode(path))

    def describe(self, samples: _card.Description) -> Result:
        """A copy with the labels, groups, roles, colours and uncertainties of a file of samples, or of such a dict."""
        described = self._take(_copy(self._whole()))
        _describe(described._handle, *_card.path_and_text(samples))
        described._terms = self._terms
        described._guards, described._guard_flags = self._sources()
        return described

    def card(
        self,
        path: str | os.PathLike[str],
        *histograms: str,
        signal: str | None = None,
        blind: bool = False,
        force: bool = False,
    ) -> None:
        """Writes a Combine datacard (.txt) with its shapes, or a pyhf workspace (.json), as `barn card` does."""
        check = functools.partial(_guard.check, force=force, guards=self._sources()[0])
        _card.save(self._to_draw(histograms), os.fspath(path), histograms, signal, blind, check)

    def _to_draw(self, names: Sequence[str]) -> Handle:
        return self._whole()

    def plot(self, path: str | os.PathLike[str], *names: str, force: bool = False, **options: Any) -> None:
        """Draws the named histograms, or all, as `barn plot` does. Options: those of Histogram.plot."""
        drawn = self._to_draw(names)
        try:
            _plot.check_blinding(drawn, options)
        except Error:  # the patterns may be about histograms that were not loaded
            _plot.check_blinding(self._to_draw([]), options)
        _plot.save(path, _plot.result_picture(drawn, names, _plot.format_of(path), options), force)

    def __repr__(self) -> str:
        cuts = [f"  {cut.events:>12,}  {cut.name}" for cut in self.cutflow]
        names = ", ".join(self._names[:20]) + (f", ... ({len(self)} in all)" if len(self) > 20 else "")
        return "\n".join([f"Result of {self.events:,} events", *cuts, f"histograms: {names or 'none'}"])

    def _repr_html_(self) -> str:
        import base64
        import html

        text = f"<pre>{html.escape(repr(self))}</pre>"
        for name in () if self._variation else self._names[:_SHOWN_HISTOGRAMS]:
            try:
                svg = base64.b64encode(_plot.result_picture(self._to_draw([name]), [name], b"svg", {})).decode()
            except Error as error:
                return f"{text}<pre>{html.escape(str(error))}</pre>"
            text += f'<img alt="{html.escape(name)}" width="480" src="data:image/svg+xml;base64,{svg}">'
        return text
