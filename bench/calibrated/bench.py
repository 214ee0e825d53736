"""A real analysis on LZMA files, against NumPy on one thread: the first pass, after an edit to a cut, and unchanged.

This is the one benchmark that uses the cache, in a directory of its own. It can take another analysis, with a peer that
prints what numpy_peer.py does:

    make bench ONLY=calibrated ARGS="--analysis my.barn --peer my.py --input my.root"
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import frame

HERE = Path(__file__).resolve().parent


def make_sample(directory: Path, events: int) -> None:
    import make_sample

    directory.mkdir()
    make_sample.write_events(directory / "events.root", events)
    make_sample.write_corrections(directory / "corrections.json.gz")


def read_seconds(paths: list[Path]) -> float:
    room = bytearray(1 << 18)
    start = time.perf_counter()
    for path in paths:
        with path.open("rb", buffering=0) as file:
            while file.readinto(room):
                pass
    return time.perf_counter() - start


def histograms(path: Path) -> dict:
    result = json.loads(path.read_text())
    found = {"": result["histograms"]}
    return found | {name: found[""] | outputs["histograms"] for name, outputs in result["variations"].items()}


def check(ours: dict, peer: dict) -> None:
    frame.require(ours.keys() == peer.keys(), "the variations")
    for variation, outputs in ours.items():
        frame.require(outputs.keys() == peer[variation].keys(), f"the histograms of '{variation}'")
        for name, histogram in outputs.items():
            pairs = list(zip(histogram["storage"]["values"], peer[variation][name], strict=True))
            slack = 1e-9 * max(abs(theirs) for _, theirs in pairs)
            frame.require(all(abs(a - b) <= slack for a, b in pairs), f"{name} under '{variation}'")


def measure(options: argparse.Namespace, scratch: Path) -> tuple[dict[str, float], dict[str, float]]:
    """The median seconds of each job, and their floors."""
    cache = scratch / "cache"

    def ours(output: str, *more: str, cached: bool = True) -> frame.Command:
        command = [frame.BARN, "run", options.analysis, options.input, "-j", 1, "-o", scratch / output, "--force"]
        return ["env", f"BARN_CACHE={cache if cached else 'off'}", *command, *more]

    # No event fails this cut, so the peer's answer stands; but it comes before every output, and all are computed anew.
    jobs = {
        "peer": [sys.executable, options.peer, options.input],
        "off": ours("off.json", cached=False),
        "filling": ours("filling.json"),
        "edited": ours("edited.json", "--where", options.cut),
        "unchanged": ours("unchanged.json"),
        "start": [frame.BARN, "--version"],
    }
    seconds = defaultdict(list)
    for _ in range(frame.REPEATS):
        shutil.rmtree(cache, ignore_errors=True)
        timings = frame.race(jobs, repeats=1)
        for name, timing in timings.items():
            seconds[name].append(timing.seconds)
    expected = histograms(scratch / "off.json")
    check(expected, json.loads(timings["peer"].output))
    for name in "filling", "edited", "unchanged":
        frame.require(histograms(scratch / f"{name}.json") == expected, f"the bits of the job '{name}'")

    medians = {name: statistics.median(values) for name, values in seconds.items()}
    profile = json.loads(frame.run(ours("profiled.json", "--profile", "--json", cached=False)))["profile"]
    unpacking = sum(row["seconds"]["decompress"] for row in profile)
    columns = read_seconds(list(cache.glob("*/c*")))
    outputs = read_seconds([*cache.glob("*/o*"), scratch / "off.json"])
    floors = {"off": unpacking, "filling": unpacking + columns, "edited": columns, "unchanged": outputs}
    return medians, {name: medians["start"] + floor for name, floor in floors.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=500_000)
    parser.add_argument("--analysis", type=Path)
    parser.add_argument("--peer", type=Path, default=HERE / "numpy_peer.py")
    parser.add_argument("--input", type=Path)
    parser.add_argument("--cut", default="RawMET_pt > -1", help="the edit: a condition that every event meets")
    options = parser.parse_args()
    if bool(options.analysis) != bool(options.input):
        parser.error("--analysis and --input go together")
    if not options.analysis:
        directory = frame.made(f"calibrated_{options.events}", lambda path: make_sample(path, options.events))
        options.analysis, options.input = shutil.copy(HERE / "calibrated.barn", directory), directory / "events.root"
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    frame.DATA.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=frame.DATA) as scratch:
        seconds, floors = measure(options, Path(scratch))

    titles = {
        "off": ("barn, first pass", "off", "unpacking"),
        "filling": ("barn, first pass", "being filled", "unpacking, copying the columns"),
        "edited": ("barn, after an edit to a cut", "has the columns", "copying the columns"),
        "unchanged": ("barn, unchanged", "has the outputs", "copying the outputs"),
    }
    lead = {name: seconds["peer"] / seconds[name] for name in titles}
    rows: list[tuple] = [("uproot, NumPy and correctionlib", "", seconds["peer"], 1.0, "", "")]
    rows += [(job, cache, seconds[k], lead[k], floors[k], floor) for k, (job, cache, floor) in titles.items()]
    header = ["", "Cache", "Seconds", "Times faster", "Floor", "The floor is start-up and"]
    frame.table(f"{Path(options.analysis).name} on {options.input.name}, one thread", header, rows)
    frame.target("first pass, times faster", lead["off"], least=2)
    frame.target("what filling the cache adds, in %", 100 * (seconds["filling"] / seconds["off"] - 1), most=10)
    frame.target("after an edit to a cut, times faster", lead["edited"], least=12)
    frame.target("unchanged, times faster", lead["unchanged"], least=50)


if __name__ == "__main__":
    main()
