"""Runs SWIG and the compiler, and keeps what they make in a cache.

CACHE/RECIPE.inputs        the files that the last build of a recipe read, one a line
CACHE/NAME-DIGEST/         extension.so and proxy.py; the digest covers the recipe and the content of those files
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy

from .._lib import PREFIX
from .._tools import search_path
from ..errors import Error
from . import layouts
from .recipe import APPLICATIONS, Recipe

_HERE = Path(__file__).parent
_MADE = ("extension.so", "proxy.py")


class BuildError(Error):
    """SWIG, the compiler or the linker refused the code. The text is theirs."""


class Product(NamedTuple):
    """A build, in a form that travels to ranks which do not share the cache."""

    recipe: Recipe
    inputs: list[Path]
    inputs_digest: str
    directory: str
    files: dict[str, bytes]

    def is_current(self, recipe: Recipe) -> bool:
        return recipe == self.recipe and _digest_files(self.inputs) == self.inputs_digest


def _cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("BARN_EXTEND_CACHE") or Path(home, "barn", "extend")).absolute()


def _workplace() -> tempfile.TemporaryDirectory[str]:
    _cache().mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(dir=_cache(), prefix="building-")


def _digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:24]


def _digest_files(paths: Iterable[Path]) -> str:
    return _digest(*(hashlib.sha256(path.read_bytes()).digest() if path.is_file() else None for path in paths))


def _compiler() -> list[str]:
    """The code is optimised for this machine's CPU, unless CFLAGS says otherwise."""
    command = os.environ.get("CC") or ("mpicc" if shutil.which("mpicc", path=search_path()) else "cc")
    return [*shlex.split(command), "-fPIC", *shlex.split(os.environ.get("CFLAGS", "-O3 -march=native -fno-math-errno"))]


def _toolchain() -> list[object]:
    """Whatever else decides if a build can be used here."""
    features = re.search(r"^(flags|Features).*", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    own = _digest_files(_HERE / name for name in ("barn.i", "build.py", "layouts.py"))
    program = shutil.which(_compiler()[0], path=search_path())
    return [_compiler(), program, features and features[0], sys.version, PREFIX, own]


def _run(*command: object) -> None:
    words, env = [str(word) for word in command], {**os.environ, "PATH": search_path()}
    try:
        done = subprocess.run(
            words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env
        )
    except OSError as error:
        raise BuildError(f"cannot run {words[0]}: {error.strerror}; barn.extend needs swig and a C compiler") from None
    said = done.stdout.decode(errors="replace")
    if done.returncode:
        raise BuildError(f"{words[0]} failed:\n{said.rstrip()}")
    sys.stderr.write(said)


def _prerequisites(rules: Path) -> list[Path]:
    """The files named in a makefile rule from -MMD."""
    names = re.findall(r"(?:\\.|\S)+", os.fsdecode(rules.read_bytes()).replace("\\\n", " ").split(": ", 1)[1])
    return [Path(re.sub(r"\\([ #])", r"\1", name).replace("$$", "$")).absolute() for name in names]


def _wrap(recipe: Recipe, work: Path) -> Path:
    """Writes proxy.py, and returns the C half of the wrapper."""
    path, interface, wrapper = recipe.declarations, work / "top.i", work / "wrapper.c"
    text = f'%include "{_HERE / "barn.i"}"\n'
    options = [flag for flag in recipe.flags if flag.startswith(("-D", "-I"))]
    if path.suffix != ".i":
        text += f'%{{\n#include "{path}"\n%}}\n'
        options += ["-includeall", "-ignoremissing"]  # the user's own headers, for their types
    interface.write_text(f'{text}%include "{path}"\n')
    options += ["-python", "-threads", "-keyword", "-DSWIGWORDSIZE64", f"-I{path.parent}", "-module", recipe.name]
    _run("swig", *options, "-MMD", "-MF", work / "swig.d", "-xmlout", work / "tree.xml", "-o", wrapper, interface)
    (work / f"{recipe.name}.py").rename(work / "proxy.py")
    with wrapper.open("a") as file:
        file.write(layouts.table(work / "tree.xml"))
    return wrapper


def _make(recipe: Recipe, earlier: Sequence[Path], work: Path) -> list[Path]:
    """Builds in `work`, and returns the files that went in."""
    folders = [recipe.declarations.parent, Path(PREFIX, "include"), *sorted(APPLICATIONS.glob("*/"))]
    compiler = [*_compiler(), *(f"-I{folder}" for folder in folders), "-Werror=implicit-function-declaration"]

    def compile_one(source: Path, number: int, *extra: str) -> Path:
        _run(*compiler, *extra, *recipe.flags, "-MMD", "-c", source, "-o", work / f"{number}.o")
        return work / f"{number}.o"

    def compile_wrapper() -> Path:
        effort = [] if recipe.declarations.suffix == ".c" else ["-O0"]
        python = [f"-isystem{folder}" for folder in (sysconfig.get_path("include"), numpy.get_include())]
        return compile_one(_wrap(recipe, work), 0, *effort, *python)

    # The compiler's word on the user's code comes first: it is clearer than SWIG's.
    if recipe.declarations.suffix == ".c":
        _run(*compiler, *recipe.flags, "-w", "-fsyntax-only", recipe.declarations)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        wrapper = pool.submit(compile_wrapper)
        objects = [*pool.map(compile_one, recipe.sources, range(1, len(recipe.sources) + 1)), wrapper.result()]
    # With -Bsymbolic a function named like one of the C library's, such as step(), is still the user's.
    linking = ["-shared", "-Wl,-Bsymbolic,--as-needed", f"-L{PREFIX}/lib", "-Xlinker", f"-rpath={PREFIX}/lib"]
    _run(*compiler, *linking, *objects, *recipe.libraries, *earlier, *recipe.flags, "-lm", "-o", work / "extension.so")
    read = {path for rules in work.glob("*.d") for path in _prerequisites(rules) if work not in path.parents}
    return sorted({*read, *recipe.libraries})


def build(recipe: Recipe, earlier: Sequence[Path]) -> Product:
    """`earlier` are the libraries of other extensions, whose functions this one may call."""
    key = _digest(recipe, earlier, _toolchain())
    listing = _cache() / f"{key}.inputs"

    def product(inputs: list[Path], made_in: Path | None = None) -> Product:
        content = _digest_files(inputs)
        directory = f"{recipe.name}-{_digest(key, content)}"
        files = {name: ((made_in or _cache() / directory) / name).read_bytes() for name in _MADE}
        return Product(recipe, inputs, content, directory, files)

    with contextlib.suppress(FileNotFoundError):
        return product([Path(os.fsdecode(line)) for line in listing.read_bytes().splitlines()])
    with _workplace() as work:
        made = product(_make(recipe, earlier, Path(work)), Path(work))
        Path(work, "inputs").write_bytes(b"\n".join(map(os.fsencode, made.inputs)))
        Path(work, "inputs").replace(listing)
    return made


def library_of(product: Product) -> Path:
    return _cache() / product.directory / "extension.so"


def install(product: Product) -> Path:
    """Puts the product into this rank's cache, whole, unless it is there. Returns its directory."""
    directory = _cache() / product.directory
    if not directory.is_dir():
        with _workplace() as work:
            Path(work, "new").mkdir()
            for name, content in product.files.items():
                Path(work, "new", name).write_bytes(content)
            try:
                Path(work, "new").rename(directory)
            except OSError:
                if not directory.is_dir():  # else another rank was first
                    raise
    return directory
