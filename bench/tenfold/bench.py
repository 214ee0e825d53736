"""Time and memory at a usual size and at ten times that, in events, files, columns, histograms and bins.

Nothing may grow faster than the job, and memory must not grow with the events.
"""

import json
import os
from collections.abc import Callable
from pathlib import Path

import frame
import numpy as np
import uproot

BASKET = 50_000
ONE = "hist('h', x0, bins=100, range=(0, 1))\n"


def events(rows: int, columns: int = 1) -> Path:
    def write(path: Path) -> None:
        values = np.random.default_rng(1).random(min(rows, BASKET), "f4")
        with uproot.recreate(path, compression=uproot.ZSTD(1)) as file:
            tree = file.mktree("Events", {f"x{i}": "f4" for i in range(columns)})
            for _ in range(rows // len(values)):
                tree.extend({f"x{i}": values for i in range(columns)})

    return frame.made(f"tenfold_{rows}_{columns}.root", write)


def files(count: int) -> Path:
    def link(directory: Path) -> None:
        directory.mkdir()
        for i in range(count):
            os.link(events(1000), directory / f"{i:05}.root")

    return frame.made(f"tenfold_{count}_files", link) / "*.root"


def run(name: str, text: str, inputs: Path) -> frame.Command:
    analysis = frame.made(f"tenfold_{name}.barn", lambda path: path.write_text(text))
    return [frame.BARN, "run", analysis, inputs, "-j", 2, "--json"]


def histograms(count: int) -> frame.Command:
    text = f"for i in range({count}):\n    hist(f'h{{i}}', x0 + i, bins=100, range=(i, i + 1))\n"
    return run(f"{count}_histograms", text, events(2 * BASKET))


def bins(count: int) -> frame.Command:
    return run(f"{count}_bins", f"hist('h', x0, bins={count}, range=(0, 1), weight=x0)\n", events(4_000_000))


def columns(count: int) -> frame.Command:
    text = "total = 0\n" + "".join(f"total += x{i}\n" for i in range(count)) + ONE.replace("x0", "total")
    return run(f"sum_of_{count}", text, events(20_000, count))


# What grows, its usual size, the command for a size, and the events that it must read.
JOBS: list[tuple[str, int, Callable[[int], frame.Command], Callable[[int], int]]] = [
    ("events", 4_000_000, lambda n: run("one", ONE, events(n)), lambda n: n),
    ("files", 1000, lambda n: run("one", ONE, files(n)), lambda n: 1000 * n),
    ("columns, all read", 150, columns, lambda n: 20_000),
    ("columns, one read", 150, lambda n: run("one", ONE, events(20_000, n)), lambda n: 20_000),
    ("histograms", 1000, histograms, lambda n: 2 * BASKET),
    ("bins", 100_000, bins, lambda n: 4_000_000),
]


def main() -> None:
    rows, worst = [], 0.0
    for name, usual, command, expected in JOBS:
        commands = {str(size): command(size) for size in (usual, 10 * usual)}
        timings = frame.race(commands, 3)
        for size, timing in timings.items():
            frame.require(json.loads(timing.output)["events"] == expected(int(size)), f"the events of {size} {name}")
        seconds = [timing.seconds for timing in timings.values()]
        megabytes = [frame.peak_megabytes(each) for each in commands.values()]
        rows.append([name, f"{usual:,}", *seconds, *megabytes])
        worst = max(worst, seconds[1] / seconds[0], megabytes[1] / megabytes[0])
    frame.table("Two threads, whole process", ["What grows", "Usual", "s", "s at 10×", "MB", "MB at 10×"], rows)
    frame.target("the largest growth in time or memory", worst, most=12)


if __name__ == "__main__":
    main()
