"""Long lists take other paths through the engine: their lanes fill whole blocks, and run on from one to the next."""

import random

import pytest

from language.compare import SETTINGS, compare
from language.events import make_event, random_value, write_events

ANALYSES = {
    "best triplet": """
cut("three", len(Jet) >= 3)
a, b, c = min(combinations(Jet, 3), key=lambda t: abs(t[0].pt + t[1].pt + t[2].pt - 100))
keep(a=a.phi, b=b.phi, c=c.phi)
""",
    "best pair, with NaN keys": """
cut("two", len(Muon) >= 2)
a, b = max(permutations(Muon, 2), key=lambda p: p[0].iso - p[1].iso)
keep(a=a.phi, b=b.phi, tight=min(Muon, key=lambda m: m.id).tight)
""",
    "sums over selected pairs": """
keep(s=sum(j.btag * m.pt for j in Jet if j.pt > 30 for m in Muon if m.tight and m.charge > 0))
""",
    "counts of whole lists": """
keep(hard=sum(Jet.pt > 40), tagged=any(Jet.btag > 0.9), soft=all(m.pt < 90 for m in Muon))
keep(pt=[j.pt for j in Jet if j.eta > 0][1])
""",
    "many counts of one list": """
keep(hard=sum(Jet.pt > 40), harder=sum(Jet.pt > 80), tagged=any(Jet.btag > 0.9), central=all(Jet.eta < 2))
""",
    "best of stored pairs": """
pairs = [(a, b) for a, b in combinations(Muon, 2) if a.charge != b.charge]
cut("pairs", len(pairs) > 1)
a, b = min(pairs, key=lambda p: abs((p[0] + p[1]).pt - 50))
keep(a=a.phi, b=b.phi, second=(pairs[1][0] + pairs[1][1]).px)
""",
    "lists of a few events": """
cut("few", run == 2 and flag)
keep(pt=[j.pt for j in Jet if j.btag > 0.8], near=[Jet[m.jetIdx].eta for m in Muon if 0 <= m.jetIdx < len(Jet)])
""",
}


@pytest.fixture(scope="module")
def crowds(tmp_path_factory):
    rng = random.Random(5)

    def momenta():
        return [random_value(rng, "pt", "float32") for _ in range(rng.choice([0, 1, 3, 9, 14, 17, 20, 33]))]

    events = [make_event(rng, {"Jet_pt": momenta(), "Muon_pt": momenta()}) for _ in range(90)]
    return write_events(tmp_path_factory.mktemp("crowds") / "events.root", events), events


@pytest.mark.parametrize("name", ANALYSES)
def test_long_lists(name, crowds, tmp_path):
    path = tmp_path / "crowds.barn"
    path.write_text(ANALYSES[name])
    assert compare(path, *crowds, settings=[*SETTINGS, {"BARN_BATCH": "100"}, {"BARN_ISA": "avx2"}])
