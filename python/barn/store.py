"""The event store. Reading needs none of this: `barn.open("/store/NAME")` opens a collection like any file."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from . import _analysis, _dataset
from ._dataset import Dataset
from ._lib import (
    c,
    encode,
    encode_all,
    encode_optional,
    function,
    integer,
    take_text,
)
from ._result import Result, free_result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Unpack

__all__ = ["Entry", "Options", "import_events", "ls", "merge", "mv", "reindex", "rm", "show", "skim", "verify"]

Words = str | Sequence[str]


class Options(TypedDict, total=False):
    """How a collection is written, as with the options of the same names of `barn import` and `barn skim`."""

    components: Mapping[str, Words]
    own: Words
    clusters: Sequence[Words]
    compress: str
    pack: Words
    file_size: int
    meta: Mapping[str, str]
    weights: Words
    borrow: bool
    threads: int


class Entry(NamedTuple):
    name: str
    kind: str
    events: int
    bytes: int


_import = function("barn_store_import")
_merge = function("barn_store_merge")
_skim = function("barn_store_skim")
_describe = function("barn_store_describe")
_verify = function("barn_store_verify")
_remove = function("barn_store_remove")
_move = function("barn_store_move")
_list = function("barn_store_list")
_reindex = function("barn_store_reindex")


def _words(words: Words) -> Sequence[str]:
    return [words] if isinstance(words, str) else words


class _Listener:
    """Collects the library's warnings, and raises them when the `with` block ends."""

    def __enter__(self) -> Any:
        self.texts: list[bytes] = []
        return c.barn_store_options_on_warning(lambda _, text: self.texts.append(text))

    def __exit__(self, *_: object) -> None:
        for text in self.texts:
            warnings.warn(text.decode(errors="replace"), stacklevel=3)


def _convert(options: Options, on_warning: Any) -> Any:
    for unknown in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option '{unknown}'; there are {', '.join(Options.__annotations__)}")
    return c.barn_store_options(
        components=encode_all(f"{name}={','.join(_words(c))}" for name, c in options.get("components", {}).items()),
        own=encode_all(_words(options.get("own", ()))),
        clusters=encode_all(",".join(_words(cluster)) for cluster in _words(options.get("clusters", ()))),  # type: ignore[arg-type]
        compression=encode_optional(options.get("compress")),
        packing=encode_all(_words(options.get("pack", ()))),
        file_bytes=integer(options.get("file_size", 0), "file_size", 0, 1 << 62),
        metadata=encode_all(f"{key}={value}" for key, value in options.get("meta", {}).items()),
        weights=encode_all(_words(options["weights"])) if "weights" in options else None,
        borrow=options.get("borrow", False),
        on_warning=on_warning,
    )


def _events(events: Any) -> Dataset:
    return events if isinstance(events, Dataset) else _dataset.open(events)


def _take_all(write: Callable[..., object], events: Dataset, to: str, options: Options) -> None:
    call = events._call(options.get("threads"))
    with _Listener() as on_warning:
        call.make(write, events._handle(), encode(to), _convert(options, on_warning), call)


def import_events(events: Any, to: str, **options: Unpack[Options]) -> None:
    """Copies a dataset, or whatever barn.open takes, into a collection. A selection makes a skim that owns all."""
    events = _events(events)
    if events._conditions:
        options["own"] = "all"
        skim(events, to, **options)
    else:
        _take_all(_import, events, to, options)


def skim(
    events: Any,
    to: str,
    analysis: _analysis.Source = "pass",
    *,
    functions: _dataset.Functions | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> Result:
    """Saves the events that pass the dataset's conditions and the analysis as pointers, and returns the result."""
    events = _events(events)
    compiled = _analysis.make(analysis, events._conditions, functions, seed)
    compiled.describe_functions()
    call = events._call(options.get("threads"), compiled)
    with _Listener() as on_warning:
        converted = _convert(options, on_warning)
        return Result._take(
            call.make(_skim, compiled, events._handle(), encode(to), converted, call, release=free_result)
        )


def merge(names: Words, to: str, **options: Unpack[Options]) -> None:
    """Joins collections in order. It copies what they own, unless `borrow` is set."""
    _take_all(_merge, _dataset.open(names), to, options)


def ls(
    pattern: str | None = None, *, run: int | None = None, made_from: str | None = None, borrowing: str | None = None
) -> list[Entry]:
    """The collections that meet all the conditions, from the bookkeeping."""
    found: list[Entry] = []

    def add(_: int, entry: Any) -> None:
        name, kind = entry[0].name.decode(errors="replace"), entry[0].kind.decode(errors="replace")
        found.append(Entry(name, kind, entry[0].events, entry[0].bytes))

    query = c.barn_store_query(
        pattern=encode_optional(pattern),
        has_run=run is not None,
        run=run or 0,
        made_from=encode_optional(made_from),
        borrows_from=encode_optional(borrowing),
    )
    _list(query, c.barn_store_list_visit(add), None)
    return found


def show(name: str) -> dict[str, Any]:
    """What a collection owns, what it borrows and where it comes from."""
    return dict(json.loads(take_text(_describe(encode(name)))))


def verify(name: str) -> None:
    """Raises an error unless all checksums and pointers hold."""
    _verify(encode(name))


def mv(name: str, to: str, *, force: bool = False) -> None:
    _move(encode(name), encode(to), force)


def rm(*names: str, force: bool = False) -> None:
    _remove(encode_all(names), force)


def reindex(*remote: str) -> None:
    """Rebuilds the bookkeeping from the local places, and from the named collections on servers."""
    with _Listener() as on_warning:
        _reindex(encode_all(remote), on_warning, None)
