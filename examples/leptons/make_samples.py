"""Generate toy events for dimuon.barn and higgs.barn, with NanoAOD's column names.

    python make_samples.py DIRECTORY [EVENTS]

It writes dimuon.root, and the samples that higgs.json lists. Resonances decay isotropically over a falling continuum,
and their leptons are smeared. That gives peaks in the right places; it is no substitute for a real generator.
"""

import json
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

LUMINOSITY = 140_000  # in 1/pb
CROSS_SECTIONS = {"ZZ": 0.02, "Higgs": 0.002}  # in pb
Z_MASS, Z_WIDTH = 91.1876, 2.4952
# The mass of each narrow dimuon resonance, and its share of the events.
NARROW = {0.783: 0.02, 1.019: 0.02, 3.097: 0.2, 3.686: 0.01, 9.46: 0.04, 10.023: 0.015, 10.355: 0.01}


def z_masses(chance, low, high):
    """A Breit-Wigner between two limits."""
    return Z_MASS + Z_WIDTH / 2 * np.tan(chance.uniform(*(np.arctan(2 * (m - Z_MASS) / Z_WIDTH) for m in (low, high))))


def split(chance, parent, mass, first, second):
    """The children of a two-body decay. Four-vectors are arrays of (e, px, py, pz)."""
    energy = (mass**2 + first**2 - second**2) / (2 * mass)
    direction = chance.normal(size=parent[1:].shape)
    p = direction * np.sqrt((energy**2 - first**2).clip(0) / (direction**2).sum(axis=0))
    total = (parent[0] * energy + (parent[1:] * p).sum(axis=0)) / mass
    child = np.array([total, *(p + parent[1:] * (energy + total) / (parent[0] + mass))])
    return child, parent - child


def moving(chance, mass):
    p = chance.normal(size=(3, len(mass))) * np.array([10 + 0 * mass, 10 + 0 * mass, 10 + 0.7 * mass])
    return np.array([np.sqrt(mass**2 + (p**2).sum(axis=0)), *p])


def measure(chance, leptons, there, mass, resolution):
    """A collection from pairs of opposite charge. `there` has a row for each event and a column for each lepton."""
    _, px, py, pz = np.stack(leptons, axis=-1)
    fields = {
        "pt": np.hypot(px, py) * chance.normal(1, resolution, there.shape),
        "eta": np.arcsinh(pz / np.hypot(px, py)),
        "phi": np.arctan2(py, px),
        "mass": np.full(there.shape, mass),
        "pfRelIso03_all": chance.exponential(0.1, there.shape),
        "dxy": chance.normal(0, 0.01, there.shape),
        "dz": chance.normal(0, 0.05, there.shape),
    }
    columns = {name: values[there].astype("f4") for name, values in fields.items()}
    columns["charge"] = np.resize(np.array([1, -1], "i4"), there.shape)[there]
    return ak.unflatten(ak.zip(columns), there.sum(axis=1))


def dimuons(chance, count):
    shares = [*NARROW.values(), 0.15]
    kind = chance.choice(len(shares) + 1, count, p=[*shares, 1 - sum(shares)])
    continuum = 0.25 + chance.lognormal(1.5, 1.3, count)
    mass = np.choose(kind, [*NARROW, z_masses(chance, np.full(count, 40), 300), continuum])
    muons = split(chance, moving(chance, mass), mass, 0.1057, 0.1057)
    return {"Muon": measure(chance, muons, chance.random((count, 2)) < 0.95, 0.1057, 0.012)}


def four_leptons(chance, higgs, continuum):
    count = higgs + continuum
    mass = np.concatenate([np.full(higgs, 125.0), 75 + chance.gamma(2, 45, continuum)])
    first = z_masses(chance, np.full(count, 30), mass - 10)
    second = z_masses(chance, np.full(count, 5), mass - first)
    bosons = split(chance, moving(chance, mass), mass, first, second)
    leptons = [*split(chance, bosons[0], first, 0, 0), *split(chance, bosons[1], second, 0, 0)]
    is_muon = np.repeat(chance.random((count, 2)) < 0.5, 2, axis=1)
    return {
        "Muon": measure(chance, leptons, is_muon, 0.1057, 0.02),
        "Electron": measure(chance, leptons, ~is_muon, 0.0005, 0.03),
    }


def write(path, collections):
    with uproot.recreate(path) as file:
        file.mktree("Events", {name: ak.type(values).content for name, values in collections.items()})
        file["Events"].extend(collections)


def main(directory, events=100_000):
    directory, events, chance = Path(directory), int(events), np.random.default_rng(1)
    directory.mkdir(parents=True, exist_ok=True)
    write(directory / "dimuon.root", dimuons(chance, events))
    write(directory / "ZZ.root", four_leptons(chance, 0, events))
    write(directory / "Higgs.root", four_leptons(chance, events // 10, 0))
    seen = {name: chance.poisson(pb * LUMINOSITY) for name, pb in CROSS_SECTIONS.items()}
    write(directory / "data.root", four_leptons(chance, seen["Higgs"], seen["ZZ"]))
    samples = {name: {"files": [f"{name}.root"], "cross_section": pb} for name, pb in CROSS_SECTIONS.items()}
    samples["data"] = {"files": ["data.root"], "is_data": True}
    (directory / "higgs.json").write_text(json.dumps({"luminosity": LUMINOSITY, "samples": samples}, indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:]) if 2 <= len(sys.argv) <= 3 else sys.exit(__doc__)
