"""A linear model from 600 MB of CSV, against pyarrow, Polars and DuckDB.

    bench.py [peers] [categories] [memory] [cold] [chunks]       (default: all)

The peers only form the Gram matrix. `chunks` also draws csv-chunks.svg beside the data.
"""

import json
import math
import os
import random
import shutil
import statistics
import sys
import time
from pathlib import Path

import frame
import gram_csv

CHUNKS = ["512K", "2M", "8M", "32M", "128M"]


def sample() -> Path:
    return frame.made("gram.csv", gram_csv.make)


def linear(path: Path, threads: int, *options: object) -> frame.Command:
    return [frame.BARN, "model", "linear", path, "--target", "x0", "-j", threads, "--json", *options]


def check_gram_matrix(peers: dict[str, frame.Timing]) -> None:
    saved = frame.DATA / "gram-summary.json"
    frame.run(linear(sample(), 2, "--save-summary", saved))
    (group,) = json.loads(saved.read_text())["summaries"]["model"]["groups"]
    trace = sum(row[i] for i, row in enumerate(group["products"]))
    for name, timing in peers.items():
        theirs = json.loads(timing.output)
        frame.require(theirs["rows"] == group["n"], f"{name} has {theirs['rows']} rows")
        frame.require(math.isclose(theirs["trace"], trace, rel_tol=1e-11), f"the trace of {name}")
        frame.require(
            math.isclose(theirs["sum"], sum(map(sum, group["products"])), rel_tol=1e-11), f"the sum of {name}"
        )


def peers() -> None:
    names = ["pyarrow", "polars", "duckdb"]
    commands = {name: [sys.executable, gram_csv.__file__, name, sample(), 2] for name in names}
    timings = frame.race({"barn": linear(sample(), 2), "barn, one thread": linear(sample(), 1), **commands})
    check_gram_matrix({name: timings[name] for name in names})
    frame.require(timings["barn"].output == timings["barn, one thread"].output, "one thread and two")
    ours = timings["barn"].seconds
    rows = [[name, timing.seconds, timing.seconds / ours] for name, timing in timings.items()]
    frame.table("2,000,000 rows of 30 numbers, two threads", ["", "seconds", "over barn"], rows)
    frame.target("the fastest peer over barn", min(timings[name].seconds for name in names) / ours, least=2.5)
    frame.target("one thread over two", timings["barn, one thread"].seconds / ours, least=1.7)


def categories() -> None:
    """The same numbers, and two more columns of text, with 5 and 12 levels."""
    regions = [b"north", b"south", b"east", b"west", b"centre"]
    months = b"jan feb mar apr may jun jul aug sep oct nov dec".split()

    def label(path: Path) -> None:
        choose = random.Random(1).choice
        with open(sample(), "rb") as source, open(path, "wb") as out:
            out.write(b"region,month," + source.readline())
            out.writelines(b"%s,%s,%s" % (choose(regions), choose(months), line) for line in source)

    labelled = frame.made("gram-labelled.csv", label)
    timings = frame.race({"numeric": linear(sample(), 2), "with two categorical predictors": linear(labelled, 2)})
    numeric, categorical = timings.values()
    added = len(json.loads(categorical.output)["features"]) - len(json.loads(numeric.output)["features"])
    frame.require(added == len(regions) + len(months) - 2, f"the categories give {added} columns")
    frame.table("A linear model, two threads", ["", "seconds"], [[name, t.seconds] for name, t in timings.items()])
    frame.target("categorical over numeric", categorical.seconds / numeric.seconds, most=1.5)


def memory() -> None:
    def repeat(path: Path) -> None:
        with open(sample(), "rb") as source, open(path, "wb") as out:
            out.write(source.readline())
            start = source.tell()
            for _ in range(10):
                source.seek(start)
                shutil.copyfileobj(source, out)

    frame.target("MB of memory", frame.peak_megabytes(linear(sample(), 2)), most=100)
    tenfold = frame.made("gram-tenfold.csv", repeat)
    frame.peak_megabytes(linear(tenfold, 2))
    start = time.perf_counter()
    frame.target("MB at ten times the rows", frame.peak_megabytes(linear(tenfold, 2)), most=100)
    print(f"       ten times the rows take {time.perf_counter() - start:.2f} s")
    tenfold.unlink()


def evicted(command: frame.Command) -> float:
    with open(sample(), "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return frame.race({"": command}, 1)[""].seconds


def cold() -> None:
    read = ["dd", f"if={sample()}", "of=/dev/null", "bs=1M"]
    pairs = [(evicted(read), evicted(linear(sample(), 2))) for _ in range(frame.REPEATS)]
    disk, ours = map(statistics.median, zip(*pairs, strict=True))
    warm = frame.race({"": linear(sample(), 2)})[""].seconds
    frame.table(
        "Seconds, with the file evicted from the page cache", ["dd", "barn", "barn, warm"], [[disk, ours, warm]]
    )
    frame.target("barn over the slower of the disk and its warm self", ours / max(disk, warm), most=1.1)


def chunks() -> None:
    import matplotlib.pyplot as plt

    cores = len(os.sched_getaffinity(0))
    counts = sorted({1, 2, cores, 2 * cores})
    commands = {f"{n} {size}": linear(sample(), n, "--chunk-size", size) for n in counts for size in CHUNKS}
    timings = frame.race({"default": linear(sample(), 0), **commands})
    frame.require(len({timing.output for timing in timings.values()}) == 1, "some chunk size or number of threads")
    seconds = {n: [timings[f"{n} {size}"].seconds for size in CHUNKS] for n in counts}
    frame.table("Seconds by chunk size", ["threads", *CHUNKS], [[n, *row] for n, row in seconds.items()])
    default = timings["default"].seconds
    frame.target("the default over the best", default / min(map(min, seconds.values())), most=1.1)

    for n, row in seconds.items():
        plt.plot(CHUNKS, row, marker="o", label=f"-j {n}")
    plt.axhline(default, color="black", linestyle="--", label="default")
    plt.gca().set(xlabel="--chunk-size", ylabel="seconds", ylim=0, title="barn model linear, 600 MB of CSV")
    plt.legend()
    plt.savefig(frame.DATA / "csv-chunks.svg")
    print(f"       drawn in {frame.DATA / 'csv-chunks.svg'}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, categories, memory, cold, chunks)}
    for name in sys.argv[1:] or parts:
        parts[name]()
