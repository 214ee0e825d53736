"""Makes a barn_analysis from a path, a text or a function, and hands batched Python functions in to it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ._batched import Batched, c_function
from ._lib import Handle, encode, function, integer, take_text

Source = str | os.PathLike[str] | Callable[[], object]

_new = function("barn_analysis_new")
_load = function("barn_analysis_load")
_select = function("barn_analysis_select")
_where = function("barn_analysis_where")
_pack = function("barn_analysis_pack")
_unpack = function("barn_analysis_unpack")
_hash = function("barn_analysis_hash")
_set_seed = function("barn_analysis_set_seed")
_choose_variations = function("barn_analysis_choose_variations")
_take_function = function("barn_analysis_take_function")
_describe_function = function("barn_analysis_describe_function")
_set_results = function("barn_analysis_set_results")
_note_foreign = function("barn_analysis_note_foreign")
_free = function("barn_analysis_free")


@dataclass
class Analysis:
    """A barn_analysis, with the Python functions that it calls and the exceptions that they have raised."""

    handle: Handle
    functions: dict[str, Batched] = field(default_factory=dict)
    raised: list[BaseException] = field(default_factory=list)
    _callbacks: list[Any] = field(default_factory=list)

    @property
    def _as_parameter_(self) -> Any:
        return self.handle._as_parameter_

    def add_functions(self, functions: Mapping[str, Callable[..., Any]] | None) -> None:
        if not isinstance(functions, Mapping | None):
            raise TypeError("functions must be a dict of names and functions")
        for name, given in (functions or {}).items():
            self.functions[name] = given if isinstance(given, Batched) else Batched(given)
            self._callbacks.append(c_function(name, self.functions[name], self.raised))
            _take_function(self, encode(name, "a function's name"), self._callbacks[-1])
            _set_results(self, encode(name), self.functions[name].results)

    def describe_functions(self, digests: Mapping[str, str] | None = None) -> Mapping[str, str]:
        """Puts the functions' code and data, as they are now, into what the run is made from."""
        if digests is None and self.functions:
            from ._digest import digest_of

            digests = {name: digest_of((given.function, given.returns)) for name, given in self.functions.items()}
        for name, digest in (digests or {}).items():
            _describe_function(self, encode(name), encode(digest))
        return digests or {}

    def choose_variations(self, patterns: str | Iterable[str]) -> None:
        _choose_variations(self, encode(patterns if isinstance(patterns, str) else ",".join(patterns)))

    def pack(self) -> str:
        return take_text(_pack(self))

    def hash(self) -> str:
        return take_text(_hash(self))


def is_path(source: object) -> bool:
    if isinstance(source, str):
        return "\n" not in source and (source.endswith(".barn") or os.path.isfile(source))
    return isinstance(source, os.PathLike)


def _parse(source: Source) -> Analysis:
    if callable(source):
        from ._source import translate

        text = translate(source)
        analysis = Analysis(Handle(_new(encode(text.text), encode(text.name), None), _free))
        analysis.add_functions(text.functions)
        for name, complaint in text.foreign.items():
            _note_foreign(analysis, encode(name), encode(complaint))
        return analysis
    if is_path(source):
        return Analysis(Handle(_load(encode(source)), _free))
    if not isinstance(source, str):
        raise TypeError(f"an analysis is a path, a text or a function, not {type(source).__name__}")
    import textwrap

    return Analysis(Handle(_new(encode(textwrap.dedent(source)), b"<text>", None), _free))


def _finish(analysis: Analysis, where: Iterable[str], functions: Mapping[str, Any] | None, seed: int) -> Analysis:
    for condition in where:
        _where(analysis, encode(condition))
    analysis.add_functions(functions)
    _set_seed(analysis, integer(seed, "seed", 0, 2**64 - 1))
    return analysis


def make(
    source: Source, where: Iterable[str] = (), functions: Mapping[str, Any] | None = None, seed: int = 0
) -> Analysis:
    return _finish(_parse(source), where, functions, seed)


def select(
    expressions: str, where: Iterable[str] = (), functions: Mapping[str, Any] | None = None, seed: int = 0
) -> Analysis:
    """An analysis that keeps 'EXPR, ...'."""
    return _finish(Analysis(Handle(_select(encode(expressions)), _free)), where, functions, seed)


def unpack(bundle: str, functions: Mapping[str, Any]) -> Analysis:
    analysis = Analysis(Handle(_unpack(encode(bundle)), _free))
    analysis.add_functions(functions)
    return analysis
