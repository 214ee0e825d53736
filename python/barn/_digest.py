"""A digest of what a function computes: its code, and the code and data that this refers to.

It is the same in every process that defines the function alike, wherever its source lies. Installed packages count by
name and version, and are not looked into.
"""

from __future__ import annotations

import copyreg
import dis
import functools
import hashlib
import os
import pickle
import site
import sys
import sysconfig
import types
from collections.abc import Iterable, Iterator
from typing import Any

_PLAIN = (type(None), bool, int, float, complex, str, range, type(Ellipsis))
# What Python itself puts in a class, and what says nothing of its behaviour.
_UNTOLD = {"__dict__", "__weakref__", "__doc__", "__module__", "__firstlineno__", "__slotnames__", "_abc_impl"}


@functools.cache
def _installed_places() -> tuple[str, ...]:
    paths = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    paths += [*site.getsitepackages(), site.getusersitepackages(), os.path.dirname(__file__)]
    return tuple(os.path.join(os.path.realpath(path), "") for path in paths)


@functools.cache
def _is_installed(module: str | None) -> bool:
    if module == "__main__" or module not in sys.modules:
        return False
    if module.partition(".")[0] in sys.stdlib_module_names:
        return True
    path = getattr(sys.modules[module], "__file__", None)
    return isinstance(path, str) and os.path.realpath(path).startswith(_installed_places())


def _release(module: str) -> str:
    version = getattr(sys.modules.get(module.partition(".")[0]), "__dict__", {}).get("__version__")
    return f"{module} {version}"


def _names_in(code: types.CodeType, *loads: str) -> set[str]:
    """The names that the code uses with these instructions, or with any."""
    inner = (_names_in(constant, *loads) for constant in code.co_consts if isinstance(constant, types.CodeType))
    own = (step.argval for step in dis.get_instructions(code) if step.opname in loads) if loads else code.co_names
    return set(own).union(*inner)


def _referred(space: dict[str, Any], attributes: set[str], within: tuple[object, ...] = ()) -> Iterator[object]:
    """Of one of the user's modules, only the attributes that the code names matter."""
    for name, value in sorted(space.items()):
        yield name
        yield value
        if isinstance(value, types.ModuleType) and not _is_installed(value.__name__) and value not in within:
            yield from _referred(_only(vars(value), attributes), attributes, (*within, value))


def _only(space: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: space[name] for name in names if name in space}


def _function_parts(function: types.FunctionType) -> Iterator[object]:
    names, cells = _names_in(function.__code__), {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            cells[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    if _is_installed(function.__globals__.get("__name__")):
        yield from (_release(function.__globals__["__name__"]), function.__code__.co_name)
    else:
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        used = _names_in(function.__code__, "LOAD_GLOBAL", "LOAD_NAME")
        yield from _referred(_only(function.__globals__, used), names)
    yield vars(function)
    yield from _referred(cells, names)


def _class_parts(kind: type) -> Iterable[object]:
    if _is_installed(kind.__module__):
        return _release(kind.__module__), kind.__qualname__
    return kind.__name__, kind.__bases__, {name: value for name, value in vars(kind).items() if name not in _UNTOLD}


def _file_digest(path: str) -> bytes:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.digest()


def _object_parts(thing: Any) -> Iterable[object]:
    """What pickle would keep. An object that has no pickle, as an ONNX session, may still name its model's file."""
    try:
        reducer = copyreg.dispatch_table.get(type(thing))
        reduced = reducer(thing) if reducer else thing.__reduce_ex__(5)  # which lends an array's memory
    except Exception:
        members = getattr(thing, "__dict__", {})
        paths = [value for value in members.values() if isinstance(value, str) and os.path.isfile(value)]
        return type(thing), members, [_file_digest(path) for path in paths if os.access(path, os.R_OK)]
    if isinstance(reduced, str):
        return reduced, getattr(thing, "__wrapped__", None)
    return *reduced[:3], *(list(items or ()) for items in reduced[3:5])


def _parts(thing: Any) -> Iterable[object]:
    if type(thing) in (list, tuple):
        return thing  # type: ignore[no-any-return]
    if type(thing) is dict:
        return [part for item in list(thing.items()) for part in item]
    if isinstance(thing, set | frozenset):  # whose order differs between processes
        return sorted(repr(item) if type(item) in _PLAIN else digest_of(item) for item in thing)
    if isinstance(thing, types.CodeType):
        shape = thing.co_argcount, thing.co_varnames, thing.co_freevars, getattr(thing, "co_exceptiontable", b"")
        return thing.co_code, thing.co_consts, thing.co_names, *shape
    if isinstance(thing, types.FunctionType):
        return _function_parts(thing)
    if isinstance(thing, types.MethodType):
        return thing.__func__, thing.__self__
    if isinstance(thing, staticmethod | classmethod):
        return (thing.__func__,)
    if isinstance(thing, property):
        return (thing.fget,)
    if isinstance(thing, types.ModuleType):
        return (_release(thing.__name__),)
    if isinstance(thing, type):
        return _class_parts(thing)
    if type(thing).__module__.startswith("numba.") and hasattr(thing, "py_func"):  # its pickle has a random name
        return (thing.py_func,)
    return _object_parts(thing)


def _own_module(thing: object) -> types.ModuleType | None:
    """The user's own source file that this is, or is defined in."""
    name = thing.__name__ if isinstance(thing, types.ModuleType) else None
    if isinstance(thing, types.FunctionType | type):
        name = thing.__module__
    module = sys.modules.get(name) if name and name != "__main__" and not _is_installed(name) else None
    return module if str(getattr(module, "__file__", "")).endswith(".py") else None


def digest_of(root: object, modules: set[types.ModuleType] | None = None) -> str:
    """Adds to `modules` those of the user's own that it came through."""
    digest, end = hashlib.sha256(), object()
    seen: dict[int, tuple[int, object]] = {}  # holds on to each, so that no address comes twice
    pending = [iter([root])]
    while pending:
        thing = next(pending[-1], end)
        if thing is end:
            pending.pop()
            digest.update(b")")
        elif type(thing) in _PLAIN:
            digest.update((hex(thing) if type(thing) is int else ascii(thing)).encode() + b",")
        elif isinstance(thing, bytes | bytearray | pickle.PickleBuffer):
            memory = pickle.PickleBuffer(thing).raw()
            digest.update(b"b%d:" % len(memory))
            digest.update(memory)
        elif id(thing) in seen:
            digest.update(b"#%d," % seen[id(thing)][0])
        else:
            # Python shares equal constants as it likes, and none of these can hold itself.
            if not isinstance(thing, tuple | frozenset | types.CodeType):
                seen[id(thing)] = len(seen), thing
            if modules is not None and (module := _own_module(thing)):
                modules.add(module)
            digest.update(type(thing).__name__.encode() + b"(")
            pending.append(iter(_parts(thing)))
    return digest.hexdigest()[:32]
