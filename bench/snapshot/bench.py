"""Slims 4M events to a TTree, against compiled RDataFrame's Snapshot.  bench.py [INPUT]"""

import sys
import tempfile
from pathlib import Path

import awkward as ak
import frame
import uproot

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "adl"))
import samples  # noqa: E402

# barn's name for a compression, and ROOT's algorithm and level. The first is barn's default, the second Snapshot's.
COMPRESSIONS = {"zstd:1": (5, 1), "zstd:5": (5, 5), "lz4:4": (4, 4), "zlib:1": (1, 1)}


def require_equal(ours: Path, theirs: Path) -> None:
    with uproot.open(ours) as a, uproot.open(theirs) as b:
        frame.require(a["Events"].typenames() == b["Events"].typenames(), "the branches")
        for name in a["Events"].typenames():
            frame.require(ak.array_equal(a["Events"][name].array(), b["Events"][name].array()), name)


def main() -> None:
    events = Path(sys.argv[1]) if sys.argv[1:] else samples.ttree()
    peer = frame.compiled_with_root(HERE / "snapshot_rdataframe.cxx")
    rows = []
    with tempfile.TemporaryDirectory(dir=frame.DATA) as directory:
        ours, theirs = Path(directory, "barn.root"), Path(directory, "snapshot.root")
        for name, setting in COMPRESSIONS.items():
            slim = [frame.BARN, "run", HERE / "slim.barn", events, "-o", ours, "--compression", name, "-j1"]
            timings = frame.race({"barn": slim, "peer": [peer, events, theirs, *setting]})
            require_equal(ours, theirs)
            seconds = [timing.seconds for timing in timings.values()]
            rows.append((name, seconds[0], seconds[1], ours.stat().st_size / 1e6, theirs.stat().st_size / 1e6))
    frame.table("Slimming on one thread", ["compression", "barn s", "Snapshot s", "barn MB", "Snapshot MB"], rows)
    for name, our_seconds, their_seconds, our_size, their_size in rows:
        frame.target(f"{name}: times as fast as Snapshot", their_seconds / our_seconds, least=2)
        frame.target(f"{name}: size against Snapshot's", our_size / their_size, most=1.05)


if __name__ == "__main__":
    main()
