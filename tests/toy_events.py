"""Seeded events in ROOT files, a weighted analysis of them, and its answer from NumPy."""

import math
import time

import awkward as ak
import numpy as np
import pytest
import uproot

PARTITION = 20_000

ANALYSIS = """\
weight(w)
cut("a jet", len(Jet) > 0)
hist("pt", Jet.pt, bins=16, range=(0, 128))
hist("x", x * vary(1, up=2), bins=8, range=(0, 1))
"""


def make(count, seed=0):
    """Weights span 24 orders of magnitude, so that a sum in floating point depends on its order."""
    random = np.random.default_rng(seed)
    jets = random.poisson(1.5, count)
    return {
        "id": np.arange(count) + seed * 10**7,
        "x": random.random(count),
        "w": random.normal(1, 1, count) * 10.0 ** random.integers(-12, 12, count),
        "Jet": ak.zip({"pt": ak.unflatten(random.exponential(40, jets.sum()).astype("f4"), jets)}),
    }


def write(path, events):
    with uproot.recreate(path) as file:
        types = {name: c.type.content if isinstance(c, ak.Array) else c.dtype for name, c in events.items()}
        tree = file.mktree("Events", types)
        for start in range(0, len(events["x"]), PARTITION):
            tree.extend({name: column[start : start + PARTITION] for name, column in events.items()})
    return path


def join(parts):
    return {name: (ak if name == "Jet" else np).concatenate([part[name] for part in parts]) for name in parts[0]}


def spoil_last_basket(path, branch="x"):
    """Damage that shows only after the rest of the file has been read."""
    with uproot.open(path) as file:
        column = file["Events"][branch]
        place = column.member("fBasketSeek")[column.num_baskets - 1]
    with open(path, "r+b") as file:
        file.seek(place + 200)
        file.write(b"\xff" * 64)


def exact_histogram(values, weights, bins, high):
    cells = np.digitize(values, np.linspace(0, high, bins + 1))
    return [math.fsum(weights[cells == cell]) for cell in range(bins + 2)]


def answer(events):
    jets = ak.to_numpy(ak.num(events["Jet"]))
    x, w = events["x"][jets > 0], events["w"][jets > 0]
    pt = ak.to_numpy(ak.flatten(events["Jet"].pt))
    return {
        "events": len(jets),
        "cutflow": [{"name": "a jet", "events": len(x), "weight": math.fsum(w)}],
        "pt": exact_histogram(pt, np.repeat(events["w"], jets), 16, 128),
        "x": exact_histogram(x, w, 8, 1),
        "up": exact_histogram(2 * x, w, 8, 1),
    }


def digest(result):
    """A result's JSON in the form of `answer`."""
    return {
        "events": result["events"],
        "cutflow": result["cutflow"],
        **{name: histogram["storage"]["values"] for name, histogram in result["histograms"].items()},
        "up": result["variations"]["up"]["histograms"]["x"]["storage"]["values"],
    }


class Sample:
    """Files of unequal sizes, one of them empty."""

    def __init__(self, directory, sizes=(130_000, 700, 0, 45_000, 1)):
        self.parts = [make(size, seed) for seed, size in enumerate(sizes)]
        self.files = [write(directory / f"part{i}.root", part) for i, part in enumerate(self.parts)]
        self.events = join(self.parts)
        self.answer = answer(self.events)
        self.analysis = directory / "analysis.barn"
        self.analysis.write_text(ANALYSIS)


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return Sample(tmp_path_factory.mktemp("sample"))


def links(files, times, directory):
    """The files so many times over, under names that count as other files."""
    names = [directory / f"link{i}.root" for i in range(times * len(files))]
    for name, file in zip(names, files * times, strict=True):
        name.hardlink_to(file)
    return names


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
