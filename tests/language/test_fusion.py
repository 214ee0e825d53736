"""Neither joining steps nor any other rewrite of the plan changes a bit. BARN_SEEDS=FIRST:END runs other seeds."""

import os

import awkward as ak
import numpy as np
import pytest
import uproot
from harness import barn

from language.compare import SETTINGS, run_barn
from language.programs import make_program

UNFUSED = {"BARN_FUSE": "0"}
MASSES = """
keep(pairs=[(a + b).mass for a, b in combinations(Jet, 2)],
     triplets=[(a + b + c).mass for a, b, c in combinations(Jet, 3)],
     near=sum(delta_r(a, b) < 1.5 for a, b in combinations(Jet, 2)),
     hard=len([j for j in Jet if abs(j.eta) < 2]))
"""


def answers(path, data, env=None):
    """As text, so that NaN equals itself and -0.0 differs from 0.0."""
    outcome = run_barn(path, data, env=env)
    if isinstance(outcome, str):
        return outcome
    result, rows = outcome
    return repr([result.get(part) for part in ("cutflow", "histograms", "summaries", "variations")] + rows)


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("BARN_SEEDS", "100:160").split(":"))))
def test_random_analysis(seed, data, tmp_path):
    path = tmp_path / "random.barn"
    path.write_text(make_program(seed))
    plain = answers(path, data, UNFUSED)
    assert answers(path, data) == plain
    for settings in SETTINGS:
        assert answers(path, data, {"BARN_FUSE": "all", **settings}) == plain


def test_masses_and_counts(data, tmp_path):
    path = tmp_path / "masses.barn"
    path.write_text(MASSES)
    fused, unfused = (barn("explain", "--steps", path, data, env=env).stdout for env in (None, UNFUSED))
    for step in "= at_mass ", "= triplet_mass ", "= count ", "= item ":
        assert step in fused
        assert step not in unfused
    assert "triplets" in answers(path, data)
    assert answers(path, data) == answers(path, data, UNFUSED)


@pytest.mark.parametrize("settings", [*SETTINGS, {"BARN_BATCH": "7"}])
def test_the_triplets_of_lists_of_every_length(settings, tmp_path):
    rng = np.random.default_rng(1)
    lengths = rng.permutation(37)
    fields = {name: rng.uniform(0.1, 3, lengths.sum()) for name in ("pt", "eta", "phi", "mass")}
    jets = ak.unflatten(ak.zip(fields), lengths)
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("Events", {"Jet": jets.type.content}).extend({"Jet": jets})
    path = tmp_path / "a.barn"
    path.write_text("keep(masses=[(a + b + c).mass for a, b, c in combinations(Jet, 3)])")
    _, rows = run_barn(path, tmp_path / "a.root", env=settings)
    assert rows == run_barn(path, tmp_path / "a.root", env=UNFUSED | settings)[1]
    x, y, z = jets.pt * np.cos(jets.phi), jets.pt * np.sin(jets.phi), jets.pt * np.sinh(jets.eta)
    e, x, y, z = (sum(ak.unzip(ak.combinations(p, 3))) for p in (np.sqrt(x**2 + y**2 + z**2 + jets.mass**2), x, y, z))
    assert [len(row["masses"]) for row in rows] == ak.num(e).tolist()
    expected = ak.to_numpy(ak.flatten(np.sqrt(e**2 - x**2 - y**2 - z**2)))
    assert np.allclose([mass for row in rows for mass in row["masses"]], expected, rtol=1e-9)
