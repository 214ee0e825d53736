"""The time to compile the calibrated analysis, with its corrections loaded: for one sample, and for 100.

Two arguments, an analysis and an input, take the place of those of bench/calibrated.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import frame

# What an analysis commonly asks of its samples. The answers put the 100 into two groups.
QUESTIONS = """
if sample.name.startswith("ttbar") and sample.year >= 2022:
    weight(1.02)
"""


def own_analysis(directory: Path) -> tuple[Path, Path]:
    from calibrated import make_sample

    make_sample.write_events(directory / "events.root", 100)
    make_sample.write_corrections(directory / "corrections.json.gz")
    return Path(shutil.copy(frame.PROJECT / "bench/calibrated/calibrated.barn", directory)), directory / "events.root"


def write_samples(path: Path, count: int, events: Path) -> Path:
    names = [f"ttbar_{i}" if i % 10 == 0 else f"signal_{i}" for i in range(count)]
    own = [{"files": str(events), "cross_section": 1.0 + i, "year": 2022 + i % 3} for i in range(count)]
    path.write_text(json.dumps({"luminosity": 1000, "samples": dict(zip(names, own, strict=True))}))
    return path


def main(directory: Path) -> None:
    analysis, events = (Path(name).resolve() for name in sys.argv[1:]) if sys.argv[1:] else own_analysis(directory)
    frame.run(["cmake", "--build", frame.BUILD, "--target", "compile_plans"])
    program = frame.BUILD / "bench" / "compile_plans"
    one, hundred = (write_samples(directory / f"{count}.json", count, events) for count in (1, 100))
    jobs = {"1 sample": [program, analysis, one], "100 samples": [program, analysis, hundred]}
    if not sys.argv[1:]:
        (directory / "asking.barn").write_text(QUESTIONS + analysis.read_text())
        jobs["100 samples, whose names and years it tests"] = [program, directory / "asking.barn", hundred]
    times = frame.race(jobs)
    frame.require(len({timing.output for timing in times.values()}) == 1, "the number of histograms")
    rows = [(name, timing.seconds) for name, timing in times.items()]
    frame.table(f"Compiling {analysis.name}, whole process, no cache", ["", "Seconds"], rows)
    for name, timing in times.items():
        frame.target(f"seconds for {name}", timing.seconds, most=0.15 if name == "1 sample" else 0.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
