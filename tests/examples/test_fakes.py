"""examples/fakes: the rate equals NumPy's, and the estimate closes on the truth of the toy."""

import os
import shutil
import subprocess
import sys

import barn
import numpy as np
import pytest
from harness import BUILD, PROJECT


def test_the_estimate_closes(tmp_path):
    home = shutil.copytree(PROJECT / "examples/fakes", tmp_path / "work")
    subprocess.run([sys.executable, "make_events.py", "."], cwd=home, check=True)
    subprocess.run(["sh", "run.sh"], cwd=home, check=True, env=os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"})
    data, w = (np.loadtxt(home / name, delimiter=",", skiprows=1).T for name in ("data.csv", "w.csv"))

    def fakes_in_control(least):
        edges = [20, 25, 30, 40, 50, 70, np.inf], [0, 1.5, np.inf]
        counts = [np.histogram2d(s[0], abs(s[1]), edges, weights=(s[2] < 20) & (s[3] >= least))[0] for s in (data, w)]
        return counts[0] - 0.4 * counts[1]

    assert barn.load(home / "rate.json")["rate"].values() == pytest.approx(fakes_in_control(1) / fakes_in_control(0))

    samples = barn.load(home / "signal.json").samples
    estimate = samples["loose_data"]["signal/pt"] + samples["loose_w"]["signal/pt"]
    pt, _, met, tight, is_fake = data
    truth = np.histogram(pt[(met > 40) & (tight == 1) & (is_fake == 1)], estimate.axes[0].edges)[0]
    assert truth.sum() > 5000 and estimate.sum() == pytest.approx(truth.sum(), rel=0.04)
    assert (abs(estimate.values() - truth) < 3 * np.sqrt(truth + estimate.variances())).all()
    closure = barn.load(home / "closure.json")["closure"]
    assert (abs(closure.values() - 1) < 3 * np.sqrt(closure.variances())).all()
