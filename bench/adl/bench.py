"""The eight ADL queries of IRIS-HEP, whole process, beside fully compiled RDataFrame and the floor.

    make bench ONLY=adl ARGS="PART..."

With no PART it runs them all. The floor is the time to decompress the columns, plus a loop written by hand (floor.c).
"""

import json
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import frame
import samples

HERE = Path(__file__).resolve().parent
QUERIES = range(1, 9)
MOVED_SHARE = 1e-4  # the peers compute in float32, so an entry near an edge or a cut may fall on its other side


def barn(query: int, path: object, threads: int = 1) -> frame.Command:
    return [frame.BARN, "run", HERE / f"q{query}.barn", path, "-j", threads, "--json"]


def rdataframe(query: int, path: object, threads: int = 1) -> frame.Command:
    return [frame.compiled_with_root(HERE / "adl_rdataframe.cxx"), query, path, threads]


@cache
def floor_program() -> Path:
    frame.run(["cmake", "--build", frame.BUILD, "--target", "adl_floor"])
    return frame.BUILD / "bench" / "adl_floor"


def counts(output: str) -> dict[str, list[float]]:
    document = json.loads(output)
    if "histograms" in document:
        return {name: histogram["storage"]["values"] for name, histogram in document["histograms"].items()}
    return {name: values for name, values in document.items() if isinstance(values, list)}


def require_equal(query: int, outputs: Mapping[str, str]) -> None:
    ours = counts(outputs["barn"])
    for program, output in outputs.items():
        theirs = counts(output)
        frame.require(ours.keys() == theirs.keys(), f"{program} fills other histograms in query {query}")
        for name, values in ours.items():
            moved = sum(abs(a - b) for a, b in zip(values, theirs[name], strict=True)) / 2
            frame.require(moved <= MOVED_SHARE * sum(values), f"{program} has {moved:g} other entries in {name}")


def race(query: int, commands: Mapping[str, frame.Command], repeats: int = frame.REPEATS) -> dict[str, float]:
    timings = frame.race(commands, repeats)
    require_equal(query, {name: timing.output for name, timing in timings.items()})
    seconds = {name: timing.seconds for name, timing in timings.items()}
    if "floor" in timings:
        own = json.loads(timings["floor"].output)
        seconds["floor"] = own["decompress"] + own["loop"]
    return seconds


def compare(
    title: str, queries: Iterable[int], ours: object, theirs: object, small: Path, floor: bool = True
) -> tuple[list[float], list[float]]:
    """Print a table for one sample. Return the ratios, and those without the peer's start-up: its time on `small`."""
    start_up = frame.race({"peer": rdataframe(1, small)})["peer"].seconds
    rows, ratios, net_ratios = [], [], []
    for query in queries:
        commands = {"barn": barn(query, ours), "peer": rdataframe(query, theirs)}
        seconds = race(query, commands | ({"floor": [floor_program(), query, ours]} if floor else {}))
        ratios.append(seconds["peer"] / seconds["barn"])
        net_ratios.append(max(seconds["peer"] - start_up, 1e-3) / seconds["barn"])
        rows.append(
            [f"Q{query}", seconds["barn"], seconds.get("floor", ""), seconds["peer"], ratios[-1], net_ratios[-1]]
        )
    rows.append(["geometric mean", "", "", "", geometric_mean(ratios), geometric_mean(net_ratios)])
    header = ["query", "barn", "floor", "RDataFrame", "ratio", f"without its {start_up:.2f} s of start-up"]
    frame.table(f"{title}: seconds on one thread", header, rows)
    return ratios, net_ratios


def ttree() -> None:
    ratios, _ = compare("4M events in a zstd TTree", QUERIES, samples.ttree(), samples.ttree(), samples.first())
    frame.target("TTree, the lowest ratio", min(ratios), least=5)
    frame.target("TTree, geometric mean", geometric_mean(ratios), least=10)


def rntuple() -> None:
    path = samples.rntuple(samples.ttree())
    ratios, _ = compare("4M events in an RNTuple", QUERIES, path, path, samples.rntuple(samples.first()))
    frame.target("RNTuple, the lowest ratio", min(ratios), least=3)
    frame.target("RNTuple, geometric mean", geometric_mean(ratios), least=9)


def collection() -> None:
    title = "4M events in an uncompressed collection, against RDataFrame on the TTree"
    ratios, _ = compare(title, QUERIES, samples.collection(), samples.ttree(), samples.first())
    frame.target("collection, geometric mean", geometric_mean(ratios), least=28)


def jets() -> None:
    ratios, _ = compare("1M events of about 8 jets", [6, 7, 8], samples.jet_rich(), samples.jet_rich(), samples.first())
    frame.target("jet-rich, the lowest ratio", min(ratios), least=3.2)


def nano() -> None:
    title = "500,000 events in LZMA, with no cache"
    _, net_ratios = compare(title, QUERIES, samples.nano(), samples.nano(), samples.first())
    frame.target("LZMA without RDataFrame's start-up, geometric mean", geometric_mean(net_ratios), least=1.2)


def wide() -> None:
    compare("200,000 events in 1,500 branches", [1, 7], samples.wide(), samples.wide(), samples.first())


def small_files() -> None:
    glob = samples.small_files()
    compare("1,000 files of 1,000 events", [1, 7], glob, glob, samples.first(), floor=False)


def threads() -> None:
    path, rows = samples.ttree(), []
    for query in 5, 6, 7, 8:
        seconds = race(query, {"barn": barn(query, path), "two": barn(query, path, 2)}, 2 * frame.REPEATS + 1)
        rows.append((f"Q{query}", seconds["barn"], seconds["two"], seconds["barn"] / seconds["two"]))
    frame.table("The TTree on one thread and on two: seconds", ["query", "one", "two", "ratio"], rows)
    frame.target("two threads, the lowest ratio", min(row[3] for row in rows), least=1.7)


def first_histogram() -> None:
    seconds = race(1, {"barn": barn(1, samples.first()), "peer": rdataframe(1, samples.first())})
    row = [seconds["barn"], seconds["peer"], seconds["peer"] / seconds["barn"]]
    frame.table("The first histogram of 1,000 events: seconds", ["barn", "RDataFrame", "ratio"], [row])
    frame.target("first histogram", row[2], least=30)


def memory() -> None:
    path, tenfold = samples.ttree(), samples.tenfold()
    rows = [
        [
            frame.peak_megabytes(command)
            for command in (barn(q, path), barn(q, tenfold), barn(q, path, 2), rdataframe(q, path))
        ]
        for q in QUERIES
    ]
    header = ["query", "barn", "at 40M events", "on two threads", "RDataFrame"]
    frame.table("Peak memory on the TTree: MB", header, ([f"Q{q}", *row] for q, row in zip(QUERIES, rows, strict=True)))
    frame.target("MB a thread", max(max(row[0], row[1], row[2] / 2) for row in rows), most=100)


def other_peers() -> None:
    path, parquet, rows = samples.ttree(), samples.parquet(), []
    for query in QUERIES:
        commands = {
            "barn": barn(query, path),
            "Awkward": [sys.executable, HERE / "adl_awkward.py", query, path, 1],
            "DuckDB": [sys.executable, HERE / "adl_duckdb.py", query, parquet, 1],
        }
        rows.append([f"Q{query}", *race(query, commands, (frame.REPEATS + 1) // 2).values()])
    frame.table("4M events: seconds on one thread", ["query", "barn", "uproot and Awkward", "DuckDB on Parquet"], rows)


def main(names: list[str]) -> None:
    parts = [ttree, rntuple, collection, jets, nano, wide, small_files, threads, first_histogram, memory, other_peers]
    known = {part.__name__: part for part in parts}
    if not known.keys() >= set(names):
        sys.exit(f"{__doc__}\nPART is one of: {' '.join(known)}")
    print("The samples are drawn from", "CMS Open Data." if samples.REAL else "toy events: BARN_TEST_DATA is not set.")
    for name in names or known:
        known[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
