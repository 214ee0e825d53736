"""The barn_dataset behind a dataset and all its selections."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ._call import Call, Settings, rank_count
from ._card import Description, path_and_text
from ._lib import (
    Bool,
    Handle,
    decode,
    encode,
    encode_all,
    encode_optional,
    function,
    take_text,
)
from .errors import UsageError

_new = function("barn_dataset_new")
_free = function("barn_dataset_free")
_add = function("barn_dataset_add")
_add_source = function("barn_dataset_add_source")
_add_samples = function("barn_dataset_add_samples_text")
_befriend = function("barn_dataset_befriend")
_befriend_source = function("barn_dataset_befriend_source")
_set_unique = function("barn_dataset_set_unique")
_set_local = function("barn_dataset_set_local")
_differs = function("barn_dataset_differs")
_size = function("barn_dataset_size")
_url = function("barn_dataset_url")
_open = function("barn_dataset_open")
_pack = function("barn_dataset_pack")
_unpack = function("barn_dataset_unpack")
_choose_samples = function("barn_dataset_choose_samples")
_limit = function("barn_dataset_limit")
_setting_at = function("barn_setting_at")
_describe = function("barn_source_describe")
_close_source = function("barn_source_close")
_type_name = function("barn_type_name")


def _format_settings(given: Mapping[str, object]) -> Iterator[str]:
    """Names and values in turn. The keyword event_key is the command's option --event-key."""
    known: list[str] = []
    while given and (setting := _setting_at(len(known))):
        known.append(decode(setting[0].name).replace("-", "_"))
    known = [name for name in known if name not in ("friend", "friend_key", "unique")]  # open() has these itself
    for name, value in given.items():
        if name == "friend":
            raise TypeError("open() has no option 'friend'; write friends=")
        if name not in known:
            raise TypeError(f"open() has no option '{name}'; those of the file formats are {', '.join(known)}")
        if value is not None and value is not False:
            yield name.replace("_", "-")
            yield (
                "true"
                if value is True
                else ",".join(map(str, value))
                if isinstance(value, list | tuple)
                else str(value)
            )


def _key(columns: str | Sequence[str] | None, what: str) -> bytes | None:
    if columns is None or isinstance(columns, str):
        return encode_optional(columns, what)
    return encode(",".join(columns), what)


def _each_friend(given: Any) -> Iterator[tuple[str | None, Any]]:
    """Names and inputs. A dict of arrays is one friend, and not several."""
    if isinstance(given, list | tuple):
        for each in given:
            yield from _each_friend(each)
    elif isinstance(given, Mapping) and all(map(_is_table, given.values())):
        yield from given.items()
    elif given is not None:
        yield None, given


def _is_table(value: Any) -> bool:
    has_fields = getattr(getattr(value, "dtype", None), "names", None) or getattr(value, "fields", None)
    return isinstance(value, str | os.PathLike | Mapping) or hasattr(value, "columns") or bool(has_fields)


class Inputs:
    def __init__(self, handle: Handle, sources: list[Handle]) -> None:
        self._handle: Handle | None = handle
        self._sources = sources  # the handle keeps this list alive
        self.samples_file: str | None = None
        self._undecided = False  # whether each rank has events of its own

    @classmethod
    def new(cls, tree: str | None, settings: Mapping[str, object]) -> Inputs:
        sources: list[Handle] = []
        address = _new(encode_optional(tree, "tree"), encode_all(_format_settings(settings)))
        return cls(Handle(address, _free, sources), sources)

    @property
    def handle(self) -> Handle:
        if self._handle is None:
            raise UsageError("the dataset is closed")
        return self._handle

    def close(self) -> None:
        self._handle, self._sources = None, []

    def _add_source(self, source: Handle) -> None:
        self._sources.append(source)
        _add_source(self.handle, source)

    def add(self, given: Any) -> None:
        if isinstance(given, list | tuple) or isinstance(given, Iterator) and not hasattr(given, "__arrow_c_stream__"):
            for each in given:
                self.add(each)
        elif not isinstance(given, str | os.PathLike):
            from ._memory import source

            self._add_source(source(given))
            self._undecided = True
        else:
            _add(self.handle, encode(given))

    def add_samples(self, samples: Description) -> None:
        path, text = path_and_text(samples)
        _add_samples(self.handle, path, text)
        self.samples_file = None if text else os.path.abspath(os.fsdecode(path))

    def join(self, friends: Any, friend_key: str | Sequence[str] | None, unique: str | Sequence[str] | None) -> None:
        key = _key(friend_key, "friend_key")
        if key is not None and friends is None:
            raise UsageError("friend_key needs friends")
        for name, given in _each_friend(friends):
            if isinstance(given, str | os.PathLike):
                _befriend(self.handle, encode_optional(name, "a friend's name"), encode(given), key)
            else:
                from ._memory import source

                self._sources.append(source(given))
                _befriend_source(self.handle, encode_optional(name, "a friend's name"), self._sources[-1], key)
        if unique is not None:
            _set_unique(self.handle, _key(unique, "unique"))

    def set_local(self, local: bool) -> None:
        self._undecided = False
        if local:
            _set_local(self.handle)

    def for_call(self, settings: Settings) -> Handle:
        """The handle, once it is settled whether data in memory is one dataset on all ranks, or a part on each."""
        if self._undecided and not settings.alone and rank_count() > 1:
            call, differs = Call(settings), Bool()
            call.make(_differs, self.handle, call, differs)
            if differs.value:  # if not, arrays may still change before the next call
                self.set_local(True)
        return self.handle

    def narrowed(self, samples: Sequence[str] | None, limit: int | None) -> Inputs:
        """Only some samples, and only the first events of each."""
        handle = self.handle
        if samples is not None:
            handle = Handle(_choose_samples(handle, encode_all(samples, "a sample's name")), _free, handle)
        if limit is not None:
            handle = Handle(_limit(handle, limit), _free, handle)
        return self if handle is self.handle else Inputs(handle, [])

    def urls(self) -> list[str]:
        return [decode(_url(self.handle, i)) for i in range(_size(self.handle))]

    def columns(self) -> dict[str, str]:
        source = Handle(_open(self.handle, 0), _close_source, self.handle)
        schema = _describe(source)[0].schema
        fields = (field for field in schema.fields[: schema.count] if not field.alias and not field.unreadable)
        return {decode(field.name): decode(_type_name(field.type)) + "[]" * field.depth for field in fields}

    def pack(self) -> str:
        """What another process needs to open the same inputs."""
        return take_text(_pack(self.handle))

    @classmethod
    def unpack(cls, packed: str) -> Inputs:
        return cls(Handle(_unpack(encode(packed)), _free), [])
