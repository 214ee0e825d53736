"""Make the toy events that the demo and the documentation use.

    python make_events.py DIRECTORY

events.root stands for data: Z → μμ with some top pairs. zjets.root and ttbar.root stand for their simulation. The
columns have the names of CMS's NanoAOD. The shapes are plausible, and no more than that.
"""

import shutil
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

Z_MASS, Z_WIDTH, MUON_MASS = 91.1876, 2.4952, 0.10566
rng = np.random.default_rng(1)


def particles(counts: np.ndarray, least_pt: float, mean_pt: float, mass: float) -> ak.Array:
    total = int(counts.sum())
    fields = {
        "pt": least_pt + rng.exponential(mean_pt - least_pt, total),
        "eta": rng.normal(0, 1.3, total),
        "phi": rng.uniform(-np.pi, np.pi, total),
        "mass": np.full(total, mass),
    }
    return ak.unflatten(ak.zip(fields), counts)


def z_decays(events: int) -> ak.Array:
    """Pairs of muons, back to back in the frame of a Z that moves along the beam."""
    mass = Z_MASS + Z_WIDTH / 2 * np.tan(rng.uniform(-1.54, 1.55, (events, 1)))
    cosine, phi = rng.uniform(-1, 1, (events, 1)), rng.uniform(0, np.pi, (events, 1))
    fields = {
        "pt": mass / 2 * np.sqrt(1 - cosine**2) * rng.normal(1, 0.025, (events, 2)),
        "eta": rng.normal(0, 1, (events, 1)) + np.arctanh(cosine) * [1, -1],
        "phi": phi - [0, np.pi],
        "mass": np.full((events, 2), MUON_MASS),
    }
    return ak.from_regular(ak.zip(fields))


def as_leptons(leptons: ak.Array, isolation: float) -> ak.Array:
    """With charges that alternate within an event."""
    counts = ak.num(leptons)
    leptons["charge"] = rng.choice([-1, 1], len(leptons)) * (1 - 2 * (ak.local_index(leptons) % 2))
    leptons["pfRelIso04_all"] = ak.unflatten(rng.exponential(isolation, ak.sum(counts)), counts)
    return leptons


def make_process(events: int, is_top: bool) -> ak.Array:
    prompt = particles(np.full(events, 2), 15, 50, MUON_MASS) if is_top else z_decays(events)
    soft = particles(rng.poisson(0.2, events), 3, 8, MUON_MASS)
    jets = particles(2 * is_top + rng.poisson(1.2, events), 20, 65 if is_top else 40, 8.0)
    counts = ak.num(jets)
    jets["btag"] = ak.unflatten(rng.beta(0.5, 0.5 if is_top else 5, ak.sum(counts)), counts)
    collections = {
        "Muon": ak.concatenate([as_leptons(prompt, 0.04), as_leptons(soft, 0.5)], axis=1),
        "Electron": as_leptons(particles(rng.poisson(0.2, events), 7, 18, 0.000511), 0.3),
        "Jet": jets,
    }
    return ak.Array(
        {name: items[ak.argsort(-items.pt)] for name, items in collections.items()}
        | {"MET_pt": rng.rayleigh(55 if is_top else 14, events), "MET_phi": rng.uniform(-np.pi, np.pi, events)}
    )


def narrowed(values: ak.Array) -> ak.Array:
    if values.fields:
        return ak.zip({name: narrowed(values[name]) for name in values.fields})
    return ak.values_astype(values, np.int32 if "int" in str(values.type) else np.float32)


def write(path: Path, events: ak.Array, is_data: bool) -> None:
    count = len(events)
    columns = {
        "run": np.full(count, 194050 if is_data else 1, np.uint32),
        "luminosityBlock": (1 + np.arange(count) // 500).astype(np.uint32),
        "event": np.arange(1, count + 1, dtype=np.uint64),
        "genWeight": np.where(rng.random(count) < 0.95, 1, -1).astype(np.float32),
        "HLT_IsoMu24": ak.to_numpy(ak.any(events.Muon.pt > 24, axis=1)) & (rng.random(count) < 0.95),
    } | {name: narrowed(events[name]) for name in events.fields}
    if is_data:
        del columns["genWeight"]
    with uproot.recreate(path) as file:
        file.mktree("Events", {name: ak.type(values).content for name, values in columns.items()}).extend(columns)


def main(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    data = ak.concatenate([make_process(18_000, is_top=False), make_process(2_000, is_top=True)])
    write(directory / "events.root", data[rng.permutation(len(data))], is_data=True)
    write(directory / "zjets.root", make_process(60_000, is_top=False), is_data=False)
    write(directory / "ttbar.root", make_process(20_000, is_top=True), is_data=False)
    for name in ("dimuon.barn", "samples.yaml"):
        shutil.copy(Path(__file__).with_name(name), directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
