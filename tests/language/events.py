"""Events for the comparison: a few chosen ones, then random ones rich in empty lists, NaN, ties and bin edges."""

import math
import random

import awkward as ak
import numpy as np
import uproot

KINEMATICS = {"pt": "float32", "eta": "float32", "phi": "float32", "mass": "float32"}
SCALARS = {
    "event": "uint64",
    "run": "int32",
    "n": "int16",
    "big": "int64",
    "x": "float64",  # may be NaN or infinite
    "y": "float32",
    "flag": "bool",
    "kind": "string",
    "HLT_IsoMu24": "bool",
    "MET_pt": "float32",
    "MET_phi": "float32",
}
COLLECTIONS = {
    "Muon": KINEMATICS | {"charge": "int32", "jetIdx": "int32", "iso": "float32", "tight": "bool", "id": "uint8"},
    "Electron": KINEMATICS | {"charge": "int32"},
    "Jet": KINEMATICS | {"btag": "float64", "flavour": "int64"},
    "Track": {"px": "float64", "py": "float64", "pz": "float64", "e": "float64"},
}

# Cases state what the first four events give.
CHOSEN = [
    {"n": 0, "x": 0.0, "flag": False, "kind": "", "Muon_pt": [], "Electron_pt": [], "Jet_pt": [], "Track_px": []},
    {"n": 1, "x": 2.5, "flag": True, "kind": "ee", "Muon_pt": [30], "Muon_jetIdx": [-1], "Jet_pt": [50]},
    {
        "n": -3,
        "x": -1.0,
        "flag": True,
        "kind": "mumu",
        "Muon_pt": [10, 40],
        "Muon_jetIdx": [2, 5],
        "Jet_pt": [20, 60, 20],
    },
    {
        "n": 2,
        "x": math.nan,
        "flag": False,
        "kind": "emu",
        "Muon_pt": [25, 25, 5],
        "Muon_jetIdx": [1, 0, -1],
        "Jet_pt": [35, 45],
    },
]


def random_value(rng, name, dtype):
    def round_or_any(low, high, step):
        return (
            rng.randrange(round(low / step), round(high / step) + 1) * step
            if rng.random() < 0.5
            else rng.uniform(low, high)
        )

    makers = {
        "event": lambda: rng.choice([0, 2**53, 2**63, 2**64 - 100]) + rng.randrange(4),
        "run": lambda: rng.randint(1, 3),
        "n": lambda: rng.randint(-3, 5),
        "big": lambda: rng.choice([0, 2**53, -(2**53), 2**62]) + rng.randint(-2, 2),
        "x": lambda: rng.choice([math.nan, math.inf, -math.inf]) if rng.random() < 0.15 else round_or_any(-5, 5, 0.5),
        "y": lambda: round_or_any(0, 1, 0.1),
        "kind": lambda: rng.choice(["ee", "mumu", "emu", ""]),
        "pt": lambda: round_or_any(10, 70, 10),
        "eta": lambda: round_or_any(-2.5, 2.5, 0.5),
        "phi": lambda: rng.uniform(-3.14, 3.14),
        "mass": lambda: round_or_any(1, 10, 1),
        "charge": lambda: rng.choice([-1, 1]),
        "jetIdx": lambda: rng.randint(-1, 3),
        "iso": lambda: math.nan if rng.random() < 0.2 else round_or_any(0, 1, 0.25),
        "id": lambda: rng.choice([0, 1, 2, 255]),
        "btag": lambda: round_or_any(0, 1, 0.1),
        "flavour": lambda: rng.choice([0, 4, 5, -5]),
        "e": lambda: rng.uniform(40, 100),
    }
    return rng.random() < 0.5 if dtype == "bool" else makers.get(name, lambda: rng.uniform(-30, 30))()


def stored(value, dtype):
    return value if dtype == "string" else np.array(value, dtype).tolist()


def make_event(rng, chosen):
    event = {
        name: stored(chosen.get(name, random_value(rng, name.rpartition("_")[2], dtype)), dtype)
        for name, dtype in SCALARS.items()
    }
    for prefix, fields in COLLECTIONS.items():
        count = len(chosen.get(f"{prefix}_{next(iter(fields))}", range(rng.choice([0, 0, 1, 1, 2, 2, 3, 4, 6]))))
        event["n" + prefix] = count
        for name, dtype in fields.items():
            values = chosen.get(f"{prefix}_{name}", [random_value(rng, name, dtype) for _ in range(count)])
            event[f"{prefix}_{name}"] = stored(values, dtype)
    return event


def make_events(seed, count):
    rng = random.Random(seed)
    return [make_event(rng, CHOSEN[i] if i < len(CHOSEN) else {}) for i in range(count)]


def write_events(path, events):
    """As a TTree of several baskets."""

    def column(part, name, dtype):
        values = [event[name] for event in part]
        return ak.Array(values) if dtype == "string" else np.array(values, dtype)

    def collection(part, prefix):
        flat = {
            name: np.array([value for event in part for value in event[f"{prefix}_{name}"]], dtype)
            for name, dtype in COLLECTIONS[prefix].items()
        }
        return ak.unflatten(ak.zip(flat), [event["n" + prefix] for event in part])

    with uproot.recreate(path) as file:
        tree = file.mktree("Events", SCALARS | {name: collection(events, name).type.content for name in COLLECTIONS})
        for start in range(0, len(events), 23):
            part = events[start : start + 23]
            scalars = {name: column(part, name, dtype) for name, dtype in SCALARS.items()}
            tree.extend(scalars | {name: collection(part, name) for name in COLLECTIONS})
    return path
