"""Neither joining steps nor any other rewrite of the plan changes a bit. BARN_SEEDS=FIRST:END runs other seeds."""

import os

import pytest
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
    fused, unfused = (barn("explain", path, data, env=env).stdout for env in (None, UNFUSED))
    for step in "= at_mass ", "= count ", "= item ":
        assert step in fused
        assert step not in unfused
    assert "triplets" in answers(path, data)
    assert answers(path, data) == answers(path, data, UNFUSED)
