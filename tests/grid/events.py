"""Event files and an analysis whose weighted sums would show any change in the order of adding."""

import json

import awkward as ak
import numpy as np
import uproot

ANALYSIS = """\
weight(w)
cut("any", len(pt) >= 1)
hist("pt", pt, bins=40, range=(0, 200))
hist("lead", max(pt), bins=20, range=(0, 300))
"""


def write_events(path, seed, baskets=2):
    rng = np.random.default_rng(seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    with uproot.recreate(path) as file:
        tree = file.mktree("Events", {"pt": "var * float32", "w": "float64"})
        for _ in range(baskets):
            counts = rng.poisson(1.5, 20000)
            pt = ak.unflatten(rng.exponential(40, counts.sum()).astype("float32"), counts)
            tree.extend({"pt": pt, "w": rng.lognormal(0, 4, len(counts))})
    return path


def answer(done):
    """What must have the same bits, from a run with --json."""
    result = json.loads(done.stdout)
    assert result["events"] > 0
    return {key: result.get(key) for key in ["events", "cutflow", "histograms", "variations", "samples"]}
