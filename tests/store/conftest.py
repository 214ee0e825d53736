"""Two small ROOT files of several partitions, and an empty store for each test."""

import awkward as ak
import numpy as np
import pytest
import uproot

BASKET = 17_000


def make_events(seed, count):
    random = np.random.default_rng(seed)
    columns = {
        "run": (10 * seed + np.arange(count) * 2 // count).astype("i4"),
        "genWeight": random.normal(1, 2, count) * 10.0 ** random.integers(-6, 6, count),
        "MET_pt": random.exponential(30, count).astype("f8" if seed == 2 else "f4"),
    }
    sizes = {"Jet": random.poisson(2, count), "Muon": random.poisson(1.2, count)}
    for name, size in sizes.items():
        n = size.sum()
        fields = {"pt": random.exponential(25, n), "eta": random.normal(0, 1, n), "phi": random.uniform(-3, 3, n)}
        fields = {key: values.astype("f4") for key, values in fields.items()}
        if name == "Muon":
            fields["jetIdx"] = np.minimum(random.integers(-1, 2, n), np.repeat(sizes["Jet"], size) - 1).astype("i4")
        columns[name] = ak.unflatten(ak.zip(fields), size)
    return columns


def write_tree(path, columns):
    with uproot.recreate(path, compression=uproot.ZLIB(1)) as file:
        tree = file.mktree("Events", {name: ak.Array(values).type.content for name, values in columns.items()})
        for first in range(0, len(columns["run"]), BASKET):
            tree.extend({name: values[first : first + BASKET] for name, values in columns.items()})
    return path


@pytest.fixture(scope="session")
def trees(tmp_path_factory):
    """The second holds MET_pt in a wider type."""
    directory = tmp_path_factory.mktemp("trees")
    return [write_tree(directory / f"{seed}.root", make_events(seed, n)) for seed, n in [(1, 40_000), (2, 20_000)]]


@pytest.fixture
def small_tree(tmp_path):
    return write_tree(tmp_path / "small.root", make_events(3, 500))


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))
    monkeypatch.delenv("BARN_RULES", raising=False)
    return tmp_path / "store"


@pytest.fixture
def text(tmp_path):
    """Saves a text under a new name, and returns its path."""

    def save(content, ending=".barn"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}{ending}"
        path.write_text(content)
        return path

    return save
