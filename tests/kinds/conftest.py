"""Events with numbers, strings and lists, in three files."""

import awkward as ak
import numpy as np
import pytest
import uproot

SIZE = 6000


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The files, and their columns. Later files bring runs and triggers that earlier ones lack."""
    home, rng = tmp_path_factory.mktemp("kinds"), np.random.default_rng(5)
    entry = np.arange(SIZE)
    counts = rng.poisson(2, SIZE)
    columns = {
        "x": rng.normal(5, 3, SIZE),
        "y": rng.normal(2, 1, SIZE),
        "w": rng.uniform(-0.2, 2, SIZE),
        "ok": rng.random(SIZE) < 0.3,
        "run": 300 - entry // 500 * 40 + rng.integers(0, 3, SIZE),
        "channel": rng.choice(["ee", "mm", "em", "µτ"], SIZE),
        "trigger": np.array([f"t{k}" for k in rng.integers(0, 2 + entry // 1000)]),
    }
    jets = {"pt": rng.exponential(30, counts.sum()), "flavour": rng.choice([0, 4, 5, 21], counts.sum())}
    jets = ak.unflatten(ak.zip(jets), counts)
    arrays = {name: ak.Array(column.tolist()) for name, column in columns.items()} | {"Jet": jets}
    paths = [home / f"{name}.root" for name in "abc"]
    for path, start in zip(paths, range(0, SIZE, SIZE // 3), strict=True):
        with uproot.recreate(path) as file:
            file.mktree("Events", {name: array.type.content for name, array in arrays.items()})
            file["Events"].extend({name: array[start : start + SIZE // 3] for name, array in arrays.items()})
    return paths, columns | {"Jet": jets}
