"""What all benchmarks share: paired whole-process timing, data that is made once, ROOT, and tables.

A benchmark is a script, bench/NAME/bench.py. `make bench` runs them all, and `make bench ONLY=NAME ARGS=...` one.

    BARN_BUILD          the build to measure (default: build)
    BARN_BENCH_DATA     where samples and compiled peers are kept (default: bench-data in the build)
    BARN_BENCH_ROOT     an installation of ROOT (default: micromamba makes one beside the data)
    BARN_BENCH_REPEATS  timed runs of each command (default: 5)

barn's cache is off, unless a command sets BARN_CACHE itself.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("BARN_BUILD", PROJECT / "build")).resolve()
BARN = BUILD / "barn"
DATA = Path(os.environ.get("BARN_BENCH_DATA", BUILD / "bench-data")).resolve()
REPEATS = int(os.environ.get("BARN_BENCH_REPEATS", 5))

os.environ["BARN_CACHE"] = "off"

Command = Sequence[object]


def run(command: Command) -> str:
    """Run a command to its end and return what it printed. A failure ends the benchmark."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words[:12])} failed with status {done.returncode}:\n{done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Timing:
    seconds: float  # the median, from the start of the process to its end
    output: str


def race(commands: Mapping[str, Command], repeats: int = REPEATS) -> dict[str, Timing]:
    """Time the commands in turns, so that a change in the machine's speed falls on all of them alike."""
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    outputs = {}
    for _ in range(repeats):
        for name, command in commands.items():
            start = time.perf_counter()
            outputs[name] = run(command)
            seconds[name].append(time.perf_counter() - start)
    return {name: Timing(statistics.median(seconds[name]), outputs[name]) for name in commands}


def peak_megabytes(command: Command) -> float:
    """The most memory that a command holds. GNU time measures it: a child of Python would count Python's too."""
    with tempfile.NamedTemporaryFile("r") as report:
        run(["time", "-f", "%M", "-o", report.name, *command])
        return int(report.read()) * 1024 / 1e6


def made(name: str, make: Callable[[Path], object]) -> Path:
    """A file or directory of the data, which `make(path)` writes if it is not there yet."""
    path = DATA / name
    if not path.exists():
        print(f"making {path}", file=sys.stderr, flush=True)
        DATA.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=DATA) as directory:
            make(Path(directory, name))
            Path(directory, name).rename(path)
    return path


@cache
def use_root() -> Path:
    """Put ROOT's programs on the PATH, as its peers need, and return their directory, which has ROOT's `python`."""
    prefix = Path(os.environ.get("BARN_BENCH_ROOT", DATA / "root"))
    if not (prefix / "bin" / "root-config").exists():
        if not shutil.which("micromamba"):
            sys.exit("this benchmark needs ROOT: set BARN_BENCH_ROOT to an installation, or install micromamba")
        print(f"installing ROOT in {prefix}", file=sys.stderr, flush=True)
        run(["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "root_base=6.40.00", "python=3.14"])
    os.environ["PATH"] += f"{os.pathsep}{prefix / 'bin'}"
    return prefix / "bin"


def compiled_with_root(source: Path, *libraries: str) -> Path:
    """A C++ peer, fully optimised for this machine. It is compiled again when its source changes."""
    config = use_root() / "root-config"

    def compile_to(path: Path) -> None:
        compiler, flags = run([config, "--cxx"]).strip(), run([config, "--cflags", "--libs"]).split()
        run([Path(compiler).name, "-O3", "-march=native", "-fno-math-errno", source, *flags, *libraries, "-o", path])

    program = DATA / source.stem
    if program.exists() and program.stat().st_mtime < source.stat().st_mtime:
        program.unlink()
    return made(source.stem, compile_to)


def require(condition: bool, message: str) -> None:
    """End the benchmark if the answers differ: the time of a wrong answer means nothing."""
    if not condition:
        sys.exit(f"the answers differ: {message}")


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table. Floats get three digits. Only a table with a column for it can have the cache on."""

    def text(cell: object) -> str:
        return (f"{cell:.0f}" if cell >= 100 else f"{cell:#.3g}") if isinstance(cell, float) else str(cell)

    lines = [list(header), *([text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}{'' if 'Cache' in header else ' (cache off)'}\n")
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |", flush=True)


def target(claim: str, value: float, least: float = float("-inf"), most: float = float("inf")) -> None:
    """Print a figure beside its target. A miss is reported and is no failure."""
    goal = f"at least {least:g}" if most == float("inf") else f"at most {most:g}"
    print(f"{'met' if least <= value <= most else 'MISSED':6} {claim}: {value:.3g} ({goal})", flush=True)
