"""Four leptons with fakes, scale factors and variations, against NumPy. An argument sets the number of events."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import awkward as ak
import frame
import numpy as np
import uproot

HERE = Path(__file__).parent
CLUSTER = 20_000


def z_decays(chance: np.random.Generator, mass: np.ndarray) -> np.ndarray:
    """The pt, eta and phi of the two leptons of each boson, which moves along the beam."""
    cosine, phi = chance.uniform(-0.99, 0.99, len(mass)), chance.uniform(-np.pi, np.pi, len(mass))
    pt, eta, boost = mass / 2 * np.sqrt(1 - cosine**2), np.arctanh(cosine), chance.normal(0, 0.7, len(mass))
    return np.array([[pt, boost + eta, phi], [pt, boost - eta, phi - np.copysign(np.pi, phi)]]).transpose(1, 2, 0)


def make_cluster(chance: np.random.Generator, count: int) -> dict[str, Any]:
    """Every event has a Z and some leptons from jets, and most have a second Z."""
    masses = [abs(91.19 + 1.25 * chance.standard_cauchy(count)) + 1, chance.uniform(10, 100, count)]
    shape = count, 4
    soft = np.array(
        [3 + chance.exponential(12, shape), chance.uniform(-2.7, 2.7, shape), chance.uniform(-3.1, 3.1, shape)]
    )
    pt, eta, phi = np.concatenate([*(z_decays(chance, mass) for mass in masses), soft], axis=2)
    is_muon = np.hstack([np.repeat(chance.random((count, 2)) < 0.5, 2, axis=1), chance.random(shape) < 0.5])
    charge = np.hstack([np.tile([1, -1], (count, 2)), chance.choice([1, -1], shape)]).astype(np.int32)
    present = np.hstack([np.repeat(chance.random((count, 2)) < [1, 0.7], 2, axis=1), chance.random(shape) < 0.3])
    from_jet = np.arange(8) >= 4
    quality = chance.exponential(np.where(from_jet, 0.8, 0.12), pt.shape)
    common = {"pt": pt * chance.normal(1, 0.02, pt.shape), "eta": eta, "phi": phi, "charge": charge}
    common["sip3d"] = chance.exponential(np.where(from_jet, 3, 1), pt.shape)

    def narrow(values: np.ndarray) -> np.ndarray:
        return values.astype(np.float32) if values.dtype.kind == "f" else values

    def leptons(chosen: np.ndarray, mass: float, **own: np.ndarray) -> ak.Array:
        fields = common | own | {"mass": np.full(pt.shape, mass)}
        return ak.unflatten(ak.zip({k: narrow(v[chosen]) for k, v in fields.items()}), chosen.sum(axis=1))

    jets = chance.poisson(3, count)
    total = jets.sum()
    jet = {
        "pt": 15 + chance.exponential(30, total),
        "eta": chance.normal(0, 2, total),
        "phi": chance.uniform(-3.1, 3.1, total),
    }
    return {
        "Muon": leptons(present & is_muon, 0.1057, iso=quality),
        "Electron": leptons(present & ~is_muon, 0.0005, mva=0.65 - quality),
        "Jet": ak.unflatten(ak.zip({k: narrow(v) for k, v in jet.items()}), jets),
        "genWeight": narrow(chance.choice([1.0, -1.0], count, p=[0.9, 0.1]) * chance.normal(1, 0.05, count)),
        "Pileup_nTrueInt": narrow(chance.gamma(9, 4, count)),
        "LHEScaleWeight": ak.from_regular(narrow(chance.normal(1, 0.1, (count, 9)))),
    }


def make_events(path: Path, count: int) -> None:
    chance = np.random.default_rng(1)
    with uproot.recreate(path, compression=uproot.ZSTD(5)) as file:
        for first in range(0, count, CLUSTER):
            cluster = make_cluster(chance, min(CLUSTER, count - first))
            if first == 0:
                file.mktree("Events", {name: ak.type(values).content for name, values in cluster.items()})
            file["Events"].extend(cluster)


def make_corrections() -> dict[str, Any]:
    """Tables and formulas in the shapes that CMS publishes. Their numbers are short, so both sides read alike."""
    chance = np.random.default_rng(2)
    pt_edges, eta_edges = [5.0, 10.0, 15.0, 20.0, 30.0, 40.0, 60.0, 120.0, 500.0], np.arange(-2.5, 2.6, 0.25).tolist()

    def numbers(mean: float, spread: float, count: int) -> Any:
        return (np.round(chance.normal(mean, spread, count) * 4096) / 4096).tolist()

    def category(of: str, items: dict[Any, Any]) -> dict[str, Any]:
        return {"nodetype": "category", "input": of, "content": [{"key": k, "value": v} for k, v in items.items()]}

    def binning(of: str, edges: Any, content: list[Any]) -> dict[str, Any]:
        return {"nodetype": "binning", "input": of, "edges": edges, "content": content, "flow": "clamp"}

    def tables(sources: int, eta: list[float], mean: float) -> dict[str, Any]:
        def table() -> dict[str, Any]:
            content = numbers(mean, 0.02, (len(eta) - 1) * (len(pt_edges) - 1))
            return {
                "nodetype": "multibinning",
                "inputs": ["eta", "pt"],
                "edges": [eta, pt_edges],
                "content": content,
                "flow": "clamp",
            }

        shifts = ["nominal", *(f"{k}_{side}" for k in range(sources) for side in ("up", "down"))]
        return category("shift", {shift: category("flavour", {11: table(), 13: table()}) for shift in shifts})

    def scale_in_bin() -> dict[str, Any]:
        formula = {"nodetype": "formula", "expression": "[0]+[1]*log(x)/100", "parser": "TFormula", "variables": ["pt"]}
        return category(
            "shift", {k: formula | {"parameters": numbers(v, 0.002, 1) + numbers(0, 0.1, 1)} for k, v in sides.items()}
        )

    def correction(name: str, inputs: str, data: dict[str, Any]) -> dict[str, Any]:
        types = {"shift": "string", "flavour": "int"}
        listed = [{"name": word, "type": types.get(word, "real")} for word in inputs.split()]
        return {
            "name": name,
            "version": 1,
            "inputs": listed,
            "output": {"name": "factor", "type": "real"},
            "data": data,
        }

    sides = {"nominal": 1.0, "up": 1.01, "down": 0.99}
    scale = {flavour: binning("eta", eta_edges, [scale_in_bin() for _ in eta_edges[1:]]) for flavour in (11, 13)}
    pileup = {side: binning("count", {"n": 99, "low": 0.0, "high": 99.0}, numbers(1, 0.2, 99)) for side in sides}
    corrections = [
        correction("momentum_scale", "flavour eta pt shift", category("flavour", scale)),
        correction("efficiency", "shift flavour eta pt", tables(5, eta_edges, 0.97)),
        correction("fake_rate", "shift flavour eta pt", tables(6, [0.0, 0.75, 1.5, 2.0, 2.5], 0.15)),
        correction("pileup", "count shift", category("shift", pileup)),
    ]
    return {"schema_version": 2, "corrections": corrections}


def compare(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    frame.require(set(theirs) == {"", *ours["variations"]}, "the variations")
    for variation, histograms in theirs.items():
        found = ours["histograms"] | (ours["variations"][variation]["histograms"] if variation else {})
        for name, expected in histograms.items():
            error = np.abs(np.subtract(found[name]["storage"]["values"], expected)).max()
            frame.require(error <= 1e-9 * np.abs(expected).max(), f"{name} under '{variation}'")


def main(directory: Path, count: int) -> None:
    os.environ["BARN_CACHE"] = "off"
    events = frame.made(f"four-leptons-{count}.root", lambda path: make_events(path, count))
    corrections, result = directory / "leptons.json", directory / "result.json"
    corrections.write_text(json.dumps(make_corrections()))
    analysis = shutil.copy(HERE / "four_leptons.barn", directory)
    commands = {
        "barn": [frame.BARN, "run", analysis, events, "-j", 1, "-o", result],
        "NumPy and correctionlib": [sys.executable, HERE / "four_leptons_numpy.py", events, corrections],
    }
    times = frame.race(commands)
    ours, theirs = times.values()
    compare(json.loads(result.read_text()), json.loads(theirs.output))
    rows = [(name, timing.seconds) for name, timing in times.items()]
    frame.table(f"Four leptons in {count:,} events in zstd, one thread, no cache", ["", "Seconds"], rows)
    frame.target("lead over NumPy", theirs.seconds / ours.seconds, least=2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
