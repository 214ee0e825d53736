"""barn.extend: C functions as Python commands, with no Python in the C."""

from __future__ import annotations

import builtins
import contextlib
import importlib.util
import inspect
import os
import re
import sys
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy

from .. import shell
from ..errors import Error
from ..shell import reports
from . import arrays, build, layouts, recipe
from .arrays import view as view
from .build import BuildError as BuildError

_loaded: dict[str, tuple[build.Product, Extension]] = {}  # the latest of each name, oldest first
_commands: dict[str, object] = {}  # what extend has put into the prompt's namespace


class Extension(types.ModuleType):
    """A module whose attributes include the C globals, to read and to set."""

    def __getattr__(self, name: str) -> Any:
        try:
            return getattr(vars(self)["cvar"], name)
        except (KeyError, AttributeError):
            raise AttributeError(f"'{self.__name__}' has no function or global '{name}'", name=name, obj=self) from None

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self):
            raise AttributeError(f"{self.__name__}.{name} is not a variable")
        getattr(self, name)
        setattr(self.cvar, name, value)

    def __dir__(self) -> list[str]:
        variables = re.findall(r"\w+", str(vars(self).get("cvar", "")))
        return [name for name in vars(self) if not re.search("^_|_cb_ptr$", name)] + variables


def _show_struct(struct: object) -> str:
    def show(value: Any) -> str:
        if hasattr(value, "thisown"):  # a pointer may lead anywhere, or back here
            return f"<{type(value).__name__}>"
        return repr(value.tolist() if isinstance(value, numpy.ndarray) and value.size <= 16 else value)

    members = [name for name, each in vars(type(struct)).items() if isinstance(each, property) and name != "thisown"]
    return f"{type(struct).__name__}({', '.join(f'{name}={show(getattr(struct, name))}' for name in members)})"


def _load(name: str, directory: Path) -> Extension:
    library, proxy = directory / "extension.so", directory / "proxy.py"
    specification = importlib.util.spec_from_file_location(f"_{name}", library)
    assert specification and specification.loader
    try:
        native = importlib.util.module_from_spec(specification)
        specification.loader.exec_module(native)
    except ImportError as error:
        missing = re.search(r"undefined symbol: (\w+)", str(error))
        if not missing:
            raise Error(f"cannot load '{name}': {error}") from None
        raise BuildError(
            f"'{missing[1]}' is declared or used in '{name}', but defined nowhere; name the file that defines it, "
            "its library in flags=, or extend that first (a program's own functions need -rdynamic)"
        ) from None
    module = Extension(name)
    reports.hidden_files.add(str(proxy))
    # The proxy imports its other half by name, which must not hide a module of Python's, such as _random.
    hidden, sys.modules[native.__name__] = sys.modules.get(native.__name__), native
    try:
        exec(compile(proxy.read_bytes(), proxy, "exec"), vars(module))
    finally:
        del sys.modules[native.__name__]
        if hidden:
            sys.modules[native.__name__] = hidden
    for struct in vars(module).values():
        if isinstance(struct, type) and hasattr(struct, "thisown"):
            struct.__repr__ = _show_struct  # type: ignore[assignment]
    arrays.record_types.update(layouts.read(library, vars(module)))
    return module


def _offer(module: Extension) -> None:
    """Makes commands of the functions, but takes no name that the user or Python has."""
    names = vars(sys.modules["__main__"])
    functions = {name: value for name, value in vars(module).items() if inspect.isroutine(value) and name[0] != "_"}
    for name, value in {module.__name__: module, **functions}.items():
        if not hasattr(builtins, name) and names.get(name, _commands.get(name)) is _commands.get(name):
            names[name] = _commands[name] = value


def extend(
    *sources: str | os.PathLike[str],
    header: str | os.PathLike[str] | None = None,
    flags: str | Sequence[str] = (),
    name: str | None = None,
) -> Any:
    """Builds C code with SWIG, on one rank and only if it has changed, and loads it on all. Returns it as a module.

    sources   C files, objects and libraries, and at most one SWIG interface file (.i); or "md"
    header    declares what Python may use; by default the header beside the first C file, or else that file
    flags     for the compiler and linker, such as "-DDIM=3 -lgsl"
    name      of the module; by default that of the first file. Extending under the same name replaces the code.

    In the shell the module and its functions also become names at the prompt.
    """
    wanted = shell.once(recipe.make, sources, header, flags, name)
    product, module = _loaded.get(wanted.name, (None, None))
    if not product or not module or not shell.once(product.is_current, wanted):
        earlier = [build.library_of(each) for other, (each, _) in reversed(_loaded.items()) if other != wanted.name]
        try:
            product = shell.once(build.build, wanted, earlier)
        except BuildError as error:
            raise error.with_traceback(None) from None  # the same on the rank that built as on the others
        with shell.files("direct") if shell.active() else contextlib.nullcontext():
            module = _load(wanted.name, build.install(product))
        _loaded.pop(wanted.name, None)
        _loaded[wanted.name] = product, module
    if shell.active():
        _offer(module)
    return module
