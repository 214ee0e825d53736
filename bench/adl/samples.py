"""The samples of the ADL benchmark, each made on first use."""

import os
import sys
from pathlib import Path

import frame

HERE = Path(__file__).resolve().parent
EVENTS = 4_000_000
JET_RICH_EVENTS = 1_000_000
NANO_EVENTS = 500_000
WIDE_EVENTS, WIDE_BRANCHES = 200_000, 1500
SMALL_FILES = 1000
REAL = "BARN_TEST_DATA" in os.environ


def write_toy(path: Path) -> None:
    """A thousand events with about the multiplicities and spectra of the real ones."""
    import awkward as ak
    import numpy as np
    import uproot

    rng, count = np.random.default_rng(1), 1000
    columns = {name: np.ones(count, kind) for name, kind in [("run", "i4"), ("luminosityBlock", "u4"), ("event", "u8")]}
    columns |= {"HLT_IsoMu24": rng.random(count) < 0.5, "PV_npvs": rng.poisson(15, count).astype("i4")}
    for name, values in (
        ("pt", rng.gamma(2, 12, count)),
        ("phi", rng.uniform(-3, 3, count)),
        ("sumet", rng.gamma(4, 200, count)),
    ):
        columns[f"MET_{name}"] = values.astype("f4")
    for kind, mean, mass in ("Muon", 1.3, 0.106), ("Electron", 0.2, 0.0005), ("Jet", 1.7, 7):
        sizes = rng.negative_binomial(2, 2 / (2 + mean), count)
        n = sizes.sum()
        fields = {"pt": 15 + rng.exponential(20, n), "eta": rng.normal(0, 1.5, n), "phi": rng.uniform(-3, 3, n)}
        fields = {name: values.astype("f4") for name, values in (fields | {"mass": np.full(n, mass)}).items()}
        fields |= {"btag": rng.random(n, "f4")} if kind == "Jet" else {"charge": rng.choice([-1, 1], n).astype("i4")}
        columns[kind] = ak.unflatten(ak.zip(fields), sizes)
    with uproot.recreate(path) as file:
        file.mktree("Events", {name: ak.Array(values).type.content for name, values in columns.items()}).extend(columns)


def first() -> Path:
    """The 1000 events that all the others are drawn from: CMS Open Data where BARN_TEST_DATA is set, or else a toy."""
    if REAL:
        return Path(os.environ["BARN_TEST_DATA"], "cms", "Run2012B_SingleMu_1000.root")
    return frame.made("toy_first.root", write_toy)


def resample(*arguments: object) -> None:
    frame.run([frame.compiled_with_root(HERE / "adl_resample.cxx", "-lROOTNTupleUtil"), *arguments])


def named(name: str) -> str:
    return f"{'adl' if REAL else 'toy'}_{name}"


def ttree() -> Path:
    return frame.made(named("zstd.root"), lambda path: resample(first(), EVENTS, 0, 0, path))


def rntuple(source: Path) -> Path:
    return frame.made(f"{source.stem}_rntuple.root", lambda path: resample(source, path))


def jet_rich() -> Path:
    return frame.made(named("jets.root"), lambda path: resample(first(), JET_RICH_EVENTS, 4, 0, path))


def nano() -> Path:
    return frame.made(named("nano.root"), lambda path: resample("--nano", first(), NANO_EVENTS, 1, 0, path))


def wide() -> Path:
    return frame.made(named("wide.root"), lambda path: resample(first(), WIDE_EVENTS, 0, WIDE_BRANCHES, path))


def small_files() -> Path:
    """A glob."""

    def make(directory: Path) -> None:
        directory.mkdir()
        resample(first(), 1000, 0, 0, *(directory / f"{i:04}.root" for i in range(SMALL_FILES)))

    return frame.made(named("small"), make) / "*.root"


def tenfold() -> Path:
    """One file of ten times the events."""
    hadd = frame.use_root() / "hadd"
    return frame.made(named("tenfold.root"), lambda path: frame.run([hadd, "-fk", path, *[ttree()] * 10]))


def collection() -> str:
    """The TTree's events in the event store, uncompressed. Sets BARN_STORE."""

    def make(directory: Path) -> None:
        directory.mkdir()
        os.environ["BARN_STORE"] = str(directory)
        frame.run([frame.BARN, "import", ttree(), "--to", "/store/adl", "--compress", "none"])

    os.environ["BARN_STORE"] = str(frame.made(named("store"), make))
    return "/store/adl"


def parquet() -> Path:
    return frame.made(
        named("events.parquet"), lambda path: frame.run([sys.executable, HERE / "adl_duckdb.py", "make", ttree(), path])
    )
