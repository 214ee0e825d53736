"""Fails the Nth read, write or large allocation of a command, for each N that the command gets to.

Each run must give the whole output, or else name the cause and leave the files as they were. LeakSanitizer watches.
"""

import itertools
import json
import re
import shutil
import subprocess

import awkward as ak
import h5py
import numpy as np
import pytest
import uproot
from formats import les_houches
from harness import BARN, BUILD, barn, barn_json

pytestmark = pytest.mark.system

CAUSES = {"read": "Input/output error", "write": "No space left on device|is the disk full", "memory": "out of memory"}
EVENTS = 40_000
ANALYSIS = """
weight(vary(met / 3, up=met))
cut("hard", met > 20)
hist("met", met, bins=40_000, range=(0, 100))
keep(twice=2 * met)
if has("Jet_pt"):
    jets = [j for j in Jet if j.pt > 10]
    hist("sums", [a.pt + b.pt for a, b in combinations(jets, 2)], bins=10, range=(0, 100))
    keep(pt=jets.pt)
"""
COMMANDS = {
    "run-ttree": "run a.barn ttree.root --no-rows -o out/result.json",
    "run-rntuple": "run a.barn rntuple.root --no-rows -o out/result.root",
    "run-hdf5": "run a.barn tables.h5 --no-rows -o out/result.json",
    "run-csv": "run a.barn rows.csv.gz --no-rows -o out/new.json",
    "run-parquet": "run pt.barn rows.parquet -o out/new.json",
    "run-lhe": "run lhe.barn events.lhe -o out/new.json",
    "write-parquet": "run a.barn ttree.root -o out/new.parquet",
    "write-ttree": "run a.barn ttree.root -o out/result.root",
    "write-rntuple": "run a.barn ttree.root --rntuple -o out/new.root",
    "import": "import ttree.root --to /store/new",
    "skim": "skim a.barn /store/old --to /store/new",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    home, chance = tmp_path_factory.mktemp("faults").resolve(), np.random.default_rng(1)
    counts, met = chance.poisson(2, EVENTS), chance.exponential(30, EVENTS)
    events = {"met": met, "Jet": ak.unflatten(ak.zip({"pt": chance.exponential(30, counts.sum())}), counts)}
    for name, create in ("ttree.root", "mktree"), ("rntuple.root", "mkrntuple"):
        with uproot.recreate(home / name, compression=uproot.ZSTD(1)) as file:
            getattr(file, create)("Events", {key: ak.type(values).content for key, values in events.items()})
            for half in slice(EVENTS // 2), slice(EVENTS // 2, None):
                file["Events"].extend({key: values[half] for key, values in events.items()})
    with h5py.File(home / "tables.h5", "w") as file:
        file["Events/event"], file["Jet/event"] = np.arange(EVENTS), np.repeat(np.arange(EVENTS), counts)
        for name, values in ("Events/met", met), ("Jet/pt", ak.flatten(events["Jet"].pt).to_numpy()):
            file.create_dataset(name, data=values, chunks=(32768,), compression="gzip")
    np.savetxt(home / "rows.csv.gz", met, header="met", comments="")
    ak.to_parquet(ak.Array(events), home / "rows.parquet", row_group_size=EVENTS // 2)
    (home / "events.lhe").write_text(les_houches.make(2000))
    (home / "pt.barn").write_text('hist("pt", Jet.pt, range=(0, 300))')
    (home / "lhe.barn").write_text('hist("pt", particles.pt, range=(0, 300))')
    (home / "a.barn").write_text(ANALYSIS)
    (home / "out").mkdir()
    for name in "result.json", "result.root":
        (home / "out" / name).write_text("an older result")
    barn("import", home / "ttree.root", "--to", "/store/old", env={"BARN_STORE": str(home / "out")})
    shutil.copytree(home / "out", home / "before")
    return home


def files(directory):
    """All but the store's index, which notes each name that a job was about to give."""
    paths = [path for path in directory.rglob("*") if path.is_file() and path.name != ".index.sqlite"]
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def answer(home, target):
    if target.startswith("/store/"):
        return barn_json("stats", target, env={"BARN_STORE": str(home / "out")})["columns"]
    if target.endswith(".parquet"):
        return ak.to_json(ak.from_parquet(home / target))
    if target.endswith(".root"):
        with uproot.open(home / target) as file:
            histograms = {name: item.values().tolist() for name, item in file.items(filter_classname="TH*")}
            return histograms, ak.to_json(file["Events"].arrays()) if "Events" in file else None
    return json.loads((home / target).read_text())["histograms"]


def attempt(home, words, kind, number):
    shutil.rmtree(home / "out")
    shutil.copytree(home / "before", home / "out")
    settings = {
        "LD_PRELOAD": f"{BUILD}/tests/faults/libinject_faults.so:liblsan.so.0",
        "FAULT_KIND": kind,
        "FAULT_AT": number,
        "FAULT_DIRECTORY": home,
        "BARN_STORE": home / "out",
        "G_SLICE": "always-malloc",
    }
    command = ["setarch", "-R", "env", *(f"{name}={value}" for name, value in settings.items()), BARN, *words, "-j1"]
    return subprocess.run(command, cwd=home, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, kind) for name in COMMANDS for kind in CAUSES if kind == "write" or not name.startswith("write-")],
)
def test_each_failure_is_clear_and_leaves_nothing(inputs, name, kind):
    words, before, refusals, faults = COMMANDS[name].split(), files(inputs / "before"), 0, []
    sound = attempt(inputs, words, kind, 0)
    assert sound.returncode == 0, sound.stderr
    expected = answer(inputs, words[-1])
    for number in itertools.count(1):
        done = attempt(inputs, words, kind, number)
        if "(fault)" not in done.stderr:
            break
        changed = sorted({str(path) for path, _ in files(inputs / "out").items() ^ before.items()})
        if done.returncode == 0:
            good = answer(inputs, words[-1]) == expected
        else:
            good = done.returncode == 1 and re.search(CAUSES[kind], done.stderr) and not changed
            refusals += 1
        if not good or "Sanitizer" in done.stderr:
            faults.append(f"{kind} {number}: status {done.returncode}, changed {changed}: {done.stderr[:1500]}")
    assert not faults, "\n".join(faults)
    assert refusals > 0
