"""What MPI and Python cost: two ranks beside two threads, and a run from Python beside the command."""

import json
import sys
from pathlib import Path

import frame

sys.path[:0] = [
    str(frame.PROJECT / "tests"),
    str(frame.PROJECT / "bench" / "adl"),
    str(frame.PROJECT / "bench" / "store"),
]
import electrons  # noqa: E402
import samples  # noqa: E402
from parallel.launch import isolated  # noqa: E402

MODEL_EVENTS, MODEL_NODES, MODEL_CORES = 360e6, 64, 32

FROM_PYTHON = """
import json, sys, time, barn
barn.open  # loads the package's modules and the library
start = time.perf_counter()
result = barn.open(sys.argv[2]).run(sys.argv[1], threads=1, profile=True)
seconds = time.perf_counter() - start
print(seconds, sum(result.profile[0]["seconds"].values()), result.to_json())
"""


def query(number: int) -> Path:
    return frame.PROJECT / "bench" / "adl" / f"q{number}.barn"


def command(analysis: Path, data: Path, threads: int) -> frame.Command:
    return [frame.BARN, "run", analysis, data, "--json", "-j", threads]


def on_two_ranks(words: frame.Command) -> frame.Command:
    return isolated("mpirun.openmpi", "-n", 2, *words)


def ranks() -> None:
    """MPI's own start-up is the time that two ranks take beyond two threads, for the 1000 events."""
    jobs = {f"ADL {n}": (query(n), samples.ttree()) for n in (5, 6, 7, 8)}
    jobs["leading electron"] = electrons.ANALYSIS, electrons.sample()
    commands = {}
    for name, job in {**jobs, "start": (query(1), samples.first())}.items():
        commands[f"{name} threads"] = command(*job, 2)
        commands[f"{name} ranks"] = on_two_ranks(command(*job, 1))
    timings = frame.race(commands, 2 * frame.REPEATS + 1)
    start_up = timings["start ranks"].seconds - timings["start threads"].seconds
    rows = []
    for name in jobs:
        threads, shared = timings[f"{name} threads"], timings[f"{name} ranks"]
        frame.require(threads.output == shared.output, f"ranks and threads in {name}")
        rows.append((name, threads.seconds, shared.seconds, threads.seconds / (shared.seconds - start_up)))
    header = ["Job", "2 threads, s", "2 ranks, s", "Speed of ranks, start-up aside"]
    frame.table(f"Ranks beside threads; MPI's start-up takes {start_up:.3f} s", header, rows)
    frame.target("the lowest speed of two ranks", min(row[3] for row in rows), least=0.85)


def model_inputs() -> None:
    (row,) = json.loads(frame.run([*command(query(7), samples.ttree(), 1), "--profile"]))["profile"]
    each = sum(row["seconds"].values()) / row["events"]
    figures = {
        "ns of one core, an event": each * 1e9,
        "bytes read, an event": row["bytes_read"] / row["events"],
        "ms to open a file": row["seconds"]["open"] * 1e3,
        f"s of work for {MODEL_EVENTS:.0f} events": each * MODEL_EVENTS / MODEL_NODES / MODEL_CORES,
    }
    frame.table(f"Inputs of the model: ADL 7, {MODEL_NODES} nodes of {MODEL_CORES} cores", ["", ""], figures.items())


def python() -> None:
    """The library times its own job, so the rest of the call is Python's, and the compiler's first look at the text."""
    rows = []
    for number in (1, 5, 6, 7, 8):
        script = [sys.executable, "-c", FROM_PYTHON, query(number), samples.ttree()]
        runs = [frame.run(script).split(maxsplit=2) for _ in range(frame.REPEATS)]
        printed = json.loads(frame.run(command(query(number), samples.ttree(), 1)))
        frame.require(json.loads(runs[0][2])["histograms"] == printed["histograms"], f"Python in ADL {number}")
        beyond, job = sorted((float(whole) - float(job), float(job)) for whole, job, _ in runs)[len(runs) // 2]
        rows.append((f"ADL {number}", job * 1e3, beyond * 1e3, 100 * beyond / job))
    frame.table("A first run from Python, one thread", ["Job", "The library, ms", "Beyond it, ms", "%"], rows)
    frame.target("what Python adds to queries 5 to 8, in %", max(row[3] for row in rows[1:]), most=1)

    imports = {
        "nothing": "pass",
        "barn": "import barn",
        "loaded": "import barn; barn.open",
        "peers": "import uproot, awkward, hist",
    }
    timings = frame.race({name: [sys.executable, "-c", text] for name, text in imports.items()})
    frame.table(
        "Imports, whole process", ["", "s"], [(imports[name], timing.seconds) for name, timing in timings.items()]
    )
    frame.target("import barn, as a share of the peers'", timings["barn"].seconds / timings["peers"].seconds, most=0.1)


if __name__ == "__main__":
    parts = {"ranks": ranks, "model": model_inputs, "python": python}
    for part in [name for name in sys.argv[1:] if name in parts] or parts:
        parts[part]()
