"""Turns the arguments of barn.extend into a full description of what to build."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .._lib import PREFIX
from ..errors import NotFoundError, UsageError

APPLICATIONS = Path(PREFIX, "share", "barn", "apps")


class Recipe(NamedTuple):
    name: str
    declarations: Path  # an interface file, a header, or a C file that is compiled as part of the wrapper
    sources: tuple[Path, ...]
    libraries: tuple[Path, ...]
    flags: tuple[str, ...]


def _find(source: str | os.PathLike[str]) -> Path:
    path = Path(source).expanduser().absolute()
    for candidate in path, path / f"{path.name}.i", APPLICATIONS / source / f"{path.name}.i":
        if candidate.suffix and candidate.is_file():
            if re.search(r'["\n]', str(candidate)):
                raise UsageError(f"C cannot include a path with a quote or a line end in it: {str(candidate)!r}")
            return candidate.resolve()
    raise NotFoundError(f"there is no file '{os.fspath(source)}'")


def _directive(interface: Path, name: str) -> list[str]:
    """The words of the lines `// barn NAME: ...`."""
    lines = re.findall(rf"^// barn {name}:(.*)$", interface.read_text(errors="replace"), re.MULTILINE)
    return shlex.split(" ".join(lines))


def make(
    given: Sequence[str | os.PathLike[str]],
    header: str | os.PathLike[str] | None,
    flags: str | Sequence[str],
    name: str | None,
) -> Recipe:
    paths = list(dict.fromkeys(_find(each) for each in given))
    sources = [path for path in paths if path.suffix == ".c"]
    declarations = [path for path in paths if path.suffix in (".i", ".h")] + ([_find(header)] if header else [])
    libraries = [path for path in paths if path not in sources + declarations]
    words = shlex.split(flags) if isinstance(flags, str) else list(flags)
    for path in libraries:
        if not re.search(r"\.(o|a|so[.\d]*)$", path.name):
            raise UsageError(f"extend takes .c, .h, .i, .o, .a and .so files, not '{path.name}'")
    if len(declarations) > 1 or not (declarations or sources):
        raise UsageError("extend needs C files, and at most one header or interface file")
    if not declarations:
        beside = sources[0].with_suffix(".h")
        declarations = [beside if beside.is_file() else sources.pop(0)]
    if declarations[0].suffix == ".i":
        words += _directive(declarations[0], "flags")
        listed = [_find(declarations[0].parent / each) for each in _directive(declarations[0], "sources")]
        beside = declarations[0].with_suffix(".c")
        sources = list(dict.fromkeys(sources + listed)) or ([beside] if beside.is_file() and not libraries else [])
    name = name or re.sub(r"^(?=\d)|\W", "_", (paths or declarations)[0].stem, flags=re.ASCII)
    if not (name.isidentifier() and name.isascii()):
        raise UsageError(f"a module cannot be named {name!r}")
    return Recipe(name, declarations[0], tuple(sources), tuple(libraries), tuple(words))
