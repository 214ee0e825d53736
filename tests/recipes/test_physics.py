"""barn.physics, against FastJet and NumPy."""

import awkward as ak
import fastjet
import numpy as np
import pytest

PARTS = "px", "py", "pz", "e"


def particles(seed, most, events=60, least=0):
    random = np.random.default_rng(seed)
    counts = random.integers(least, most + 1, events)
    n = counts.sum()
    pt, eta, phi = 1 + random.exponential(20, n), random.normal(0, 1, n), random.uniform(-np.pi, np.pi, n)
    mass = random.choice([0, 0.14, 5], n)
    parts = pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta), np.hypot(pt * np.cosh(eta), mass)
    return ak.unflatten(ak.zip(dict(zip(PARTS, parts, strict=True))), counts)


def pseudojets(event):
    return [fastjet.PseudoJet(*(p[part] for part in PARTS)) for p in event]


def check_jets(kept, agree, call, data, find):
    text = f"from barn.physics import *\nkeep(jets=[[j.px, j.py, j.pz, j.e, j.n_constituents] for j in {call}])"
    agree(kept(text, {"P": data}).jets, [find(pseudojets(event)) for event in data.tolist()], 1e-12, floor=1)


def described(jets):
    return [[j.px(), j.py(), j.pz(), j.e(), len(j.constituents())] for j in jets]


@pytest.mark.parametrize("algorithm", ["antikt", "cambridge", "kt"])
def test_inclusive_jets_equal_fastjets(kept, agree, algorithm):
    def find(event):
        sequence = fastjet.ClusterSequence(
            event, fastjet.JetDefinition(getattr(fastjet, f"{algorithm}_algorithm"), 0.8)
        )
        return described(sorted(sequence.inclusive_jets(5), key=lambda j: -j.pt()))

    check_jets(kept, agree, f"cluster(P, 0.8, '{algorithm}', min_pt=5)", particles(1, 30), find)


@pytest.mark.parametrize("stop", ["n_jets=4", "y_cut=0.01"])
def test_durham_jets_equal_fastjets(kept, agree, stop):
    def find(event):
        sequence = fastjet.ClusterSequence(event, fastjet.JetDefinition0Param(fastjet.ee_kt_algorithm))
        jets = sequence.exclusive_jets_up_to(4) if "n_jets" in stop else sequence.exclusive_jets_ycut(0.01)
        return described(sorted(jets, key=lambda j: -j.e()))

    check_jets(kept, agree, f"durham(P, {stop})", particles(2, 20, least=1), find)


def test_matching_and_overlap(kept):
    def distance(a, b):
        return np.hypot(a.eta() - b.eta(), a.delta_phi_to(b))

    ours, others = particles(3, 6), particles(4, 4)
    got = kept(
        "from barn.physics import *\n"
        "keep(near=[nearest(a, B, 1.0).px for a in A], apart=without_overlap(A, B, 1.0).px,"
        " from_first=without_overlap(A, [B[0]], 1.0).px)",
        {"A": ours, "B": others},
    )
    for row, a, b in zip(got.tolist(), *(map(pseudojets, x.tolist()) for x in (ours, others)), strict=True):
        close = [sorted((distance(x, y), y.px()) for y in b if distance(x, y) < 1) for x in a]
        assert row["near"] == [found[0][1] if found else None for found in close]
        assert row["apart"] == [x.px() for x, found in zip(a, close, strict=True) if not found]
        assert row["from_first"] == [x.px() for x in a if not b or distance(x, b[0]) > 1]


def test_the_neutrinos_pz_solves_the_quadratic(kept, agree):
    leptons, missing = (particles(seed, 1, 300, least=1) for seed in (5, 6))
    text = "from barn.physics import neutrino_pz\nkeep(pz=list(neutrino_pz(L[0], p4(px=N[0].px, py=N[0].py), 50)))"
    wanted, complex_ones = [], 0
    for (lepton,), (met,) in zip(leptons.tolist(), missing.tolist(), strict=True):
        x, y, z, e = (lepton[part] for part in PARTS)
        # 2 e E = 50² - m² + 2 p·q, squared, as polynomials in the neutrino's pz.
        right = np.poly1d([2 * z, 50**2 - (e * e - x * x - y * y - z * z) + 2 * (x * met["px"] + y * met["py"])])
        roots = (4 * e * e * np.poly1d([1, 0, met["px"] ** 2 + met["py"] ** 2]) - right**2).roots
        complex_ones += np.iscomplexobj(roots)
        wanted.append(sorted(roots.real, key=abs))
    assert 10 < complex_ones < 290
    agree(kept(text, {"L": leptons, "N": missing}).pz, wanted, 1e-10, floor=1)
