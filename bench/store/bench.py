"""HDF5 tables and the event store. The ADL queries on a collection are in bench/adl.

    make bench ONLY=store ARGS="PART..."

With no PART it runs them all.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import electrons
import frame

sys.path.append(str(frame.PROJECT / "bench" / "adl"))
import samples  # noqa: E402

STORE = frame.DATA / "scratch-store"
THRESHOLDS = [
    *(f"MET.pt > {10 + 2 * i}" for i in range(40)),
    *(f"any(Jet.pt > {20 + 4 * i})" for i in range(40)),
    *(f"any(Muon.pt > {10 + 2 * i})" for i in range(40)),
]


def analysis(text: str) -> Path:
    with tempfile.NamedTemporaryFile("w", suffix=".barn", dir=STORE, delete=False) as file:
        file.write(text)
    return Path(file.name)


def barn(*words: object) -> frame.Command:
    return [frame.BARN, *words, "-j", 1, "--json"]


def once(command: frame.Command) -> frame.Timing:
    return frame.race({"": command}, 1)[""]


def size_of(name: str) -> int:
    return int(json.loads(frame.run([frame.BARN, "store", "show", name, "--json"]))["bytes"])


def in_double(path: Path) -> list[int]:
    """The peer's selection, with every number a double."""
    import h5py
    import numpy as np

    with h5py.File(path) as f:
        e = {name: column[:].astype(float) for name, column in f["Electron"].items()}
        rows = np.searchsorted(f["Info/event"][:], f["Electron/event"][:])
        rho = f["Info/rho"][:].astype(float)[rows]
    barrel = abs(e["eta"]) < 1.479
    isolation = e["chHadIso"] + np.maximum(e["neuHadIso"] + e["gammaIso"] - rho * np.where(barrel, 0.10, 0.15), 0)
    good = (e["pt"] > 10) & (isolation < 0.15 * e["pt"]) & (e["sieie"] < np.where(barrel, 0.012, 0.035))
    for name, limit in dict(eta=2.5, dEtaIn=0.01, dPhiIn=0.2, hovere=0.15, eoverp=0.15, d0=0.05, dz=0.3).items():
        good &= abs(e[name]) < limit
    leading = np.maximum.reduceat(e["pt"][good], np.flatnonzero(np.diff(rows[good], prepend=-1)))
    return list(np.bincount(np.minimum(leading // 2 + 1, 101).astype(int), minlength=102))


def leading_electron() -> None:
    path = electrons.sample()
    peers = {name: [sys.executable, electrons.PEER, name, path] for name in ("pandas", "numpy")}
    timings = frame.race({"barn": barn("run", electrons.ANALYSIS, path), **peers})
    ours = json.loads(timings["barn"].output)["histograms"]["pt"]["storage"]["values"]
    frame.require(ours == in_double(path), "NumPy in double precision gives another histogram")
    frame.table("The leading electron of 10M events: seconds", list(timings), [[t.seconds for t in timings.values()]])
    frame.target("against pandas", timings["pandas"].seconds / timings["barn"].seconds, least=10)


def imports() -> None:
    rows, tree = [], samples.ttree()
    for kind in "none", "gzip", "zstd":
        seconds = once(barn("import", tree, "--to", f"/store/{kind}", "--compress", kind)).seconds
        rows.append((kind, seconds, size_of(f"/store/{kind}") / 1e6))
    frame.table(f"Importing a TTree of {tree.stat().st_size / 1e6:.0f} MB", ["compression", "seconds", "MB"], rows)
    frame.target("the size with zstd over the TTree's", rows[-1][2] * 1e6 / tree.stat().st_size, most=1)


def pointers() -> None:
    timing = once(
        barn("skim", analysis("cut('tenth', uniform(0, 1, key=entry) < 0.1)"), samples.ttree(), "--to", "/store/p")
    )
    events = json.loads(timing.output)["collections"][0]["events"]
    frame.target("bytes for each event of a 10% skim", size_of("/store/p") / events, most=2)


def many_skims() -> None:
    tree = samples.ttree()
    marks = analysis("".join(f"if {cut}:\n    skim('s{i}')\n" for i, cut in enumerate(THRESHOLDS)))
    together = sorted(
        (once(barn("skim", marks, tree, "--to", f"/store/t{n}")) for n in range(3)), key=lambda t: t.seconds
    )[1]
    apart = [
        once(barn("skim", analysis(f"cut('c', {cut})"), tree, "--to", f"/store/a/s{i}"))
        for i, cut in enumerate(THRESHOLDS)
    ]
    counts = [entry["events"] for entry in json.loads(together.output)["collections"]]
    frame.require(counts == [json.loads(t.output)["collections"][0]["events"] for t in apart], "the skims differ")
    seconds = sum(timing.seconds for timing in apart)
    frame.table(
        "120 pointer skims: seconds",
        ["in one pass", "one by one", "pointers"],
        [[together.seconds, seconds, sum(counts)]],
    )
    frame.target("one pass against 120", seconds / together.seconds, least=20)


def own_copy() -> None:
    """The parent is read with the skim's cut, so the answers are equal. An empty skim gives the start-up time."""
    tree, cut = samples.ttree(), "cut('percent', event % 100 == 0)\n"
    query = (frame.PROJECT / "bench/adl/q7.barn").read_text()
    for name, text in ("copy", cut), ("empty", "cut('none', event < 0)"):
        frame.run(barn("skim", analysis(text), tree, "--to", f"/store/{name}", "--own", "all"))
    inputs = {"parent": tree, "copy": "/store/copy", "start-up": "/store/empty"}
    timings = frame.race(
        {name: barn("run", analysis(cut + query), path) for name, path in inputs.items()}, 2 * frame.REPEATS + 1
    )
    parent, copy = (json.loads(timings[name].output)["histograms"] for name in ("parent", "copy"))
    frame.require(parent == copy, "the copy gives other histograms")
    seconds = [timing.seconds for timing in timings.values()]
    frame.table("Q7 on a 1% skim with its own copy: seconds", list(timings), [seconds])
    frame.target("the copy against its parent", (seconds[0] - seconds[2]) / (seconds[1] - seconds[2]), least=20)


def bookkeeping() -> None:
    (STORE / "row.csv").write_text("run\n1\n")
    frame.run(barn("import", STORE / "row.csv", "--to", "/store/row"))
    for group in range(100):
        (STORE / f"many/{group}").mkdir(parents=True)
        first = shutil.copy(STORE / "row.01.h5", STORE / f"many/{group}/0.01.h5")
        for number in range(1, 1000):
            os.link(first, STORE / f"many/{group}/{number}.01.h5")
    tools = {"reindex": ["reindex"], "ls": ["ls", "/store/many"], "rm of one": ["rm", "/store/row"]}
    timings = {name: once([frame.BARN, "store", *words]) for name, words in tools.items()}
    frame.require(timings["ls"].output.count("\n") == 100_001, "the listing is not whole")
    frame.table("100,000 collections: seconds", list(timings), [[timing.seconds for timing in timings.values()]])


def main(names: list[str]) -> None:
    known = {part.__name__: part for part in (leading_electron, imports, pointers, many_skims, own_copy, bookkeeping)}
    if not known.keys() >= set(names):
        sys.exit(f"{__doc__}\nPART is one of: {' '.join(known)}")
    os.environ["BARN_STORE"] = str(STORE)
    for name in names or known:
        shutil.rmtree(STORE, ignore_errors=True)
        STORE.mkdir(parents=True)
        known[name]()
    shutil.rmtree(STORE)


if __name__ == "__main__":
    main(sys.argv[1:])
