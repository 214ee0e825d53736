"""Memory follows the bins that are filled and the lists that are made, and no answer depends on that."""

import itertools
import math
import subprocess
import sys

import awkward as ak
import barn as package
import numpy as np
import pytest
import uproot
from harness import BARN, barn_json

# A process of its own, since the peak of children is that of the largest so far.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def peak_megabytes(*arguments):
    return int(subprocess.check_output([sys.executable, "-c", PEAK, BARN, *map(str, arguments)])) / 1024


@pytest.mark.parametrize("spread", [0.01, 0.1, 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_map_has_the_same_sums_however_little_of_it_is_filled(tmp_path, spread, weighted):
    rng = np.random.default_rng(4)
    x, y = rng.normal(0, spread, (2, 6000)).clip(-0.999, 0.999)
    w = rng.normal(size=6000) * 10.0 ** rng.choice([0, 0, 0, 40, -40], 6000) if weighted else np.ones(6000)
    text = f'if x > y:\n    hist("m", (x, y), bins=(64, 64), range=((-1, 1), (-1, 1)){", weight=w" * weighted})'
    cells = np.floor((x + 1) * 32).astype(int) * 64 + np.floor((y + 1) * 32).astype(int)
    expected = np.zeros(64 * 64)
    for cell in np.unique(cells):
        expected[cell] = math.fsum(w[(cells == cell) & (x > y)])
    first, second = (package.open({"x": x[k], "y": y[k], "w": w[k]}).run(text) for k in (slice(20), slice(20, None)))
    for name in "m.zip", "m.json":
        second.save(tmp_path / name)
        for total in first + package.load(tmp_path / name), package.load(tmp_path / name) + first:
            assert (total["m"].values().ravel() == expected).all()


def test_maps_take_memory_for_the_bins_that_are_filled(tmp_path):
    (tmp_path / "a.barn").write_text(
        'for i in range(600):\n    hist(f"m{i}", (x + i % 9, x), bins=(100, 100), range=((0, 100), (0, 100)), weight=x)'
    )
    (tmp_path / "a.csv").write_text("x\n" + "".join(f"{i / 2}\n" for i in range(100)))
    dense = 600 * 102 * 102 * 32 / 2**20
    assert peak_megabytes("run", tmp_path / "a.barn", tmp_path / "a.csv", "-o", tmp_path / "r.json") < dense / 3


PAIRS = """
weight(1 + len(v) / 7)
cut("some", len(v) > 1)
hist("before", v[0], bins=10, range=(0, 1))
sums = sorted(a + b for a, b in combinations(v, 2))
cut("low", sums[len(sums) // 2] < 1.01)
hist("median", sums[len(sums) // 2], bins=50, range=(0.9, 1.1))
keep(median=sums[len(sums) // 2])
"""


def test_batches_shrink_to_the_work_and_count_each_event_once(tmp_path):
    rng = np.random.default_rng(5)
    counts = np.concatenate([rng.integers(0, 4, 1100), np.full(80, 300), rng.integers(0, 4, 3000)])
    lists = ak.unflatten(rng.random(counts.sum()), counts)
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("Events", {"v": "var * float64"})
        file["Events"].extend({"v": lists})
    (tmp_path / "a.barn").write_text(PAIRS)
    arguments = "run", tmp_path / "a.barn", tmp_path / "a.root"
    assert peak_megabytes(*arguments, "-o", tmp_path / "r.json", "-o", tmp_path / "rows.csv") < 80
    assert barn_json("merge", tmp_path / "r.json") == barn_json(*arguments, env={"BARN_BATCH": "1"})
    sums = (np.sort(np.add.outer(v, v)[np.triu_indices(len(v), 1)]) for v in lists.tolist() if len(v) > 1)
    medians = itertools.filterfalse(lambda median: median >= 1.01, (each[len(each) // 2] for each in sums))
    assert np.loadtxt(tmp_path / "rows.csv", skiprows=1).tolist() == list(medians)
