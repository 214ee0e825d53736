"""Generate toy samples and data with NanoAOD's column names, and the file of samples that lists them.

    python make_samples.py DIRECTORY [EVENTS]

Top quarks and W bosons decay isotropically, and their jets and leptons are smeared, tagged and mixed with soft ones.
That gives a top peak and realistic multiplicities; it is no substitute for a real generator.
"""

import json
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

LUMINOSITY = 10  # in 1/pb
STRENGTH = 1.2  # of the top pairs in the data
# Cross-section in pb, and the extra jets of an event. W+jets stands for the part that has several jets.
PROCESSES = {"ttbar": (729.84, 2.5), "single_top": (234.8, 2.5), "wjets": (900.0, 3.5)}
DESCRIPTIONS = {
    "ttbar": {"label": "t#bar{t}", "color": "#3f90da", "order": 3},
    "single_top": {"label": "single top", "color": "#ffa90e", "order": 2},
    "wjets": {"label": "W + jets", "color": "#bd1f01", "order": 1},
}
UNCERTAINTIES = {"lumi": {"rate": 1.03}, "single_top_rate": {"rate": 1.1, "samples": "single_top"}}
BASKET = 20_000


def produce(chance, count, mass, mean_pt):
    """Four-vectors are arrays of (e, px, py, pz)."""
    pt, phi, y = chance.gamma(2, mean_pt / 2, count), chance.uniform(-np.pi, np.pi, count), chance.normal(0, 1, count)
    transverse = np.hypot(mass, pt)
    return np.array([transverse * np.cosh(y), pt * np.cos(phi), pt * np.sin(phi), transverse * np.sinh(y)])


def decay(chance, parent, mass, heavy):
    """A child of the mass `heavy`, and a massless one."""
    direction = chance.normal(size=(3, parent.shape[1]))
    energy = (mass**2 - heavy**2) / (2 * mass)
    p = energy * direction / np.linalg.norm(direction, axis=0)
    along = (parent[1:] * p).sum(axis=0)
    boosted = p + parent[1:] * (along / (parent[0] + mass) + energy) / mass
    light = np.array([(parent[0] * energy + along) / mass, *boosted])
    return parent - light, light


def hard_process(chance, process, count):
    """The lepton, the b quarks and the light quarks."""
    if process == "wjets":
        return decay(chance, produce(chance, count, 80.4, 70), 80.4, 0)[1], [], []
    w, b = decay(chance, produce(chance, count, 172.5, 120), 172.5, 80.4)
    lepton = decay(chance, w, 80.4, 0)[1]
    if process == "single_top":
        return lepton, [b], [produce(chance, count, 0, 70)]
    other_w, other_b = decay(chance, produce(chance, count, 172.5, 120), 172.5, 80.4)
    return lepton, [b, other_b], list(decay(chance, other_w, 80.4, 0))


def reconstruct(chance, candidates, there, resolution, **fields):
    """A collection in order of pt. `there` and `fields` have a row for each candidate and a column for each event."""
    _, px, py, pz = np.stack(candidates, axis=1)
    pt = np.hypot(px, py)
    measured = pt * chance.normal(1, resolution, pt.shape)
    fields = {"pt": measured, "eta": np.arcsinh(pz / pt), "phi": np.arctan2(py, px), **fields}
    order = np.argsort(-measured, axis=0)
    kept = np.take_along_axis(there & (measured > 15), order, axis=0).T
    flat = {name: np.take_along_axis(values, order, axis=0).T[kept] for name, values in fields.items()}
    narrow = {name: values.astype("f4") if values.dtype == float else values for name, values in flat.items()}
    return ak.unflatten(ak.zip(narrow), kept.sum(axis=1))


def make_jets(chance, bottoms, lights, extra, count):
    soft = [produce(chance, count, 0, 40) for _ in range(8)]
    hard = len(bottoms) + len(lights)
    shape = (hard + len(soft), count)
    rank = np.arange(shape[0])[:, None]
    score = np.where(rank < len(bottoms), chance.beta(2, 0.8, shape), chance.beta(1, 4, shape))
    identity = chance.choice(np.array([6, 2, 0], "i4"), shape, p=[0.96, 0.03, 0.01])
    there = rank < hard + chance.poisson(extra, count)
    fields = {"mass": chance.gamma(4, 2, shape), "btagCSVV2": score, "jetId": identity}
    return reconstruct(chance, [*bottoms, *lights, *soft], there, 0.1, **fields)


def make_leptons(chance, prompt, has_prompt, **fields):
    """The prompt lepton where there is one, and now and then one from a jet."""
    count = len(has_prompt)
    there = np.array([has_prompt, chance.random(count) < 0.15])
    sip3d = chance.exponential([[1.2], [6]], there.shape)
    return reconstruct(chance, [prompt, produce(chance, count, 0, 25)], there, 0.02, sip3d=sip3d, **fields)


def make_events(chance, process, first, count):
    lepton, bottoms, lights = hard_process(chance, process, count)
    electron, shape = chance.random(count) < 0.5, (2, count)
    number = np.arange(first, first + count, dtype="u8")
    quality = chance.choice(np.arange(5, dtype="i4"), shape, p=[0.05, 0.05, 0.05, 0.1, 0.75])
    isolation = chance.exponential([[0.05], [0.4]], shape)
    return {
        "run": np.ones(count, "u4"),
        "luminosityBlock": (1 + number // 1000).astype("u4"),
        "event": number,
        "Electron": make_leptons(chance, lepton, electron, cutBased=quality),
        "Muon": make_leptons(chance, lepton, ~electron, tightId=chance.random(shape) < 0.9, pfRelIso04_all=isolation),
        "Jet": make_jets(chance, bottoms, lights, PROCESSES[process][1], count),
    }


def write_sample(path, process, events, chance, first_number=0):
    with uproot.recreate(path, compression=uproot.ZSTD(5)) as file:
        for first in range(0, events, BASKET):
            columns = make_events(chance, process, first_number + first, min(BASKET, events - first))
            if first == 0:
                file.mktree("Events", {name: ak.type(values).content for name, values in columns.items()})
            file["Events"].extend(columns)


def main(directory, events=100_000):
    directory, chance = Path(directory), np.random.default_rng(1)
    directory.mkdir(parents=True, exist_ok=True)
    samples = {}
    for process, (cross_section, _) in PROCESSES.items():
        write_sample(directory / f"{process}.root", process, int(events), chance)
        samples[process] = {"files": [f"{process}.root"], "cross_section": cross_section, **DESCRIPTIONS[process]}
    number = 0
    for i, (process, (cross_section, _)) in enumerate(PROCESSES.items()):
        count = chance.poisson(cross_section * LUMINOSITY * (STRENGTH if process == "ttbar" else 1))
        write_sample(directory / f"data_{i}.root", process, count, chance, number)
        number += count
    samples["data"] = {"files": ["data_*.root"], "is_data": True}
    description = {"luminosity": LUMINOSITY, "samples": samples, "uncertainties": UNCERTAINTIES}
    (directory / "samples.json").write_text(json.dumps(description, indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:]) if 2 <= len(sys.argv) <= 3 else sys.exit(__doc__)
