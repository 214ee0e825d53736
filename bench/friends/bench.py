"""Friends, candidates and duplicates, beside the plain run. The argument is the number of events (default: 10M)."""

import json
import sys
from pathlib import Path

import frame
import numpy as np
import uproot

EVENTS = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
BASKET = 100_000
PLAIN = "hist('h', x * {score} + (run + event) % 2, bins=100, range=(0, 2))"


def write(path: Path, columns: dict[str, np.ndarray]) -> None:
    with uproot.recreate(path, compression=uproot.ZSTD(5)) as file:
        file.mktree("Events", {name: values.dtype for name, values in columns.items()})
        for first in range(0, EVENTS, BASKET):
            file["Events"].extend({name: values[first : first + BASKET] for name, values in columns.items()})


def make_files(directory: Path) -> None:
    directory.mkdir()
    random = np.random.default_rng(0)
    run = (300_000 + np.arange(EVENTS) * 200 // EVENTS).astype("u4")
    event = np.cumsum(random.integers(1, 400, EVENTS)).astype("u8")
    x, score = random.random((2, EVENTS), dtype="f4")
    order = random.permutation(EVENTS)
    write(directory / "events.root", {"run": run, "event": event, "x": x, "own": score, "pair": np.arange(EVENTS) // 2})
    write(directory / "aligned.root", {"score": score})
    write(directory / "shuffled.root", {"run": run[order], "event": event[order], "score": score[order]})
    for name, text in {
        "plain": PLAIN.format(score="own"),
        "joined": PLAIN.format(score="score"),
        "best": "hist('h', max(rows, key=lambda c: c.own).x, bins=100, range=(0, 2))",
    }.items():
        (directory / f"{name}.barn").write_text(text)


def main() -> None:
    data = frame.made(f"friends-{EVENTS}", make_files)

    def command(analysis: str, *options: object) -> list[object]:
        return [frame.BARN, "run", data / f"{analysis}.barn", data / "events.root", "-j", 1, "--json", *options]

    commands = {
        "Plain: all columns in one file": command("plain"),
        "A friend by position": command("joined", "--friend", data / "aligned.root"),
        "A shuffled friend by key": command("joined", "--friend", data / "shuffled.root", "--friend-key", "run,event"),
        "--unique": command("plain", "--unique", "run,event"),
        "--event-key, the best of two": command("best", "--event-key", "pair"),
    }
    timings = frame.race(commands)
    plain, _, by_key, _, _ = timings.values()
    for name in list(commands)[1:4]:
        same = json.loads(timings[name].output)["histograms"] == json.loads(plain.output)["histograms"]
        frame.require(same, f"{name} and the plain run")
    rows = [
        (name, timing.seconds, timing.seconds / plain.seconds, frame.peak_megabytes(commands[name]))
        for name, timing in timings.items()
    ]
    frame.table(f"{EVENTS:,} events, zstd, one thread", ["", "Seconds", "Times the plain run", "MB"], rows)
    frame.target("the join by key, in plain runs", by_key.seconds / plain.seconds, most=5)
    frame.target("MB for the join by key", rows[2][3], most=1000)


if __name__ == "__main__":
    main()
