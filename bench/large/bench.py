"""Time and memory where results or lists are large. The argument, 1 by default, scales the sizes."""

import json
import sys
import tempfile
import time
from pathlib import Path

import awkward as ak
import frame
import numpy as np
import uproot

SCALE = float(sys.argv[1]) if len(sys.argv) > 1 else 1

VARIED = """
weight(vary(w, **{f"v{k}_up": w * (1 + (k + 1) * x / 100) for k in range(30)}))
cut("all", x >= 0)
for i in range(20):
    hist(f"h{i}", (x + i * y) % 1, bins=50, range=(0, 1))
"""
MAPS = """
for i in range({count}):
    hist(f"m{{i}}", (x / 10 + i % 9 / 10, y / 10), bins=(100, 100), range=((0, 1), (0, 1)))
"""
PAIRS = """
sums = sorted(a + b for a, b in combinations(v, 2))
hist("median", sums[len(sums) // 2], bins=50, range=(0.9, 1.1))
"""


def write_events(path: Path, **columns: object) -> Path:
    with uproot.recreate(path, compression=None) as file:
        file.mktree("Events", {name: ak.type(values).content for name, values in columns.items()})
        file["Events"].extend(columns)
    return path


def flat_events(path: Path, count: int, seed: int) -> Path:
    x, y, w = np.random.default_rng(seed).random((3, count))
    return write_events(path, x=x, y=y, w=w + 0.5)


def measure(*arguments: object) -> tuple[float, float]:
    start = time.perf_counter()
    megabytes = frame.peak_megabytes([frame.BARN, *arguments])
    return time.perf_counter() - start, megabytes


def many_samples(directory: Path) -> None:
    events, count = flat_events(directory / "flat.root", 2000, 0), max(round(500 * SCALE), 2)
    samples = {f"s{i}": {"files": str(events), "xsec": 1 + i, "group": f"g{i % 8}"} for i in range(count)}
    (directory / "samples.json").write_text(json.dumps({"luminosity": 1000, "samples": samples}))
    (directory / "varied.barn").write_text(VARIED)
    rows, pictures = [], []
    for result in directory / "result.zip", directory / "result.json":
        made = measure("run", directory / "varied.barn", "--samples", directory / "samples.json", "-o", result)
        drawn = measure("plot", result, "h7", "-o", directory / "h7.svg")
        rows.append((result.suffix, result.stat().st_size / 1e6, *made, *drawn))
        pictures.append((directory / "h7.svg").read_bytes())
        result.unlink()
    frame.require(pictures[0] == pictures[1], "the plots from the two forms")
    header = ["", "File, MB", "Run, s", "Run, MB", "One plot, s", "One plot, MB"]
    frame.table(f"{count} samples, 30 variations, 20 histograms of 50 bins", header, rows)
    frame.target("MB for the job", rows[0][3], most=1500)
    frame.target("seconds for a plot", rows[0][4], most=1)


def maps(directory: Path) -> tuple[object, ...]:
    count = max(round(1000 * SCALE), 1)
    files = [flat_events(directory / f"{i}.root", 20_000, i) for i in range(16)]
    (directory / "maps.barn").write_text(MAPS.format(count=count))
    cost = measure("run", directory / "maps.barn", *files, "-j", 16, "-o", directory / "maps.zip")
    return f"{count} maps of 100 × 100 bins, 1% filled, on 16 threads", *cost


def pairs(directory: Path) -> tuple[object, ...]:
    count = max(round(1000 * SCALE), 1)
    values = np.random.default_rng(0).random((count, 500))
    events = write_events(directory / "lists.root", v=ak.from_regular(values))
    (directory / "pairs.barn").write_text(PAIRS)
    cost = measure("run", directory / "pairs.barn", events, "-j", 1, "-o", directory / "pairs.json")
    return f"The sorted pairs of 500 particles, in {count} events", *cost


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        many_samples(Path(scratch))
        frame.table("Memory follows the work", ["", "Seconds", "MB"], [maps(Path(scratch)), pairs(Path(scratch))])
