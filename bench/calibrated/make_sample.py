"""Toy top pairs that are stored as CMS stores NanoAOD, and corrections shaped like its own, for calibrated.barn.

What sets the cost of reading is kept: LZMA, clusters of a few thousand events, and floats with a shortened mantissa.
"""

import gzip
import json
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

CLUSTER = 8000
ETA_EDGES = [-5.2, *np.linspace(-3, 3, 39).round(3).tolist(), 5.2]
PT_EDGES = np.geomspace(9, 6500, 44).round(1).tolist()


def shortened(values: np.ndarray, bits: int = 10) -> np.ndarray:
    return (values.astype("f4").view("u4") >> (23 - bits) << (23 - bits)).view("f4")


def cluster(rng: np.random.Generator, count: int) -> dict[str, Any]:
    def directions(n: int, width: float) -> dict[str, np.ndarray]:
        return {"eta": rng.normal(0, width, n).clip(-5, 5), "phi": rng.uniform(-3.14, 3.14, n)}

    def lists(sizes: np.ndarray, fields: dict[str, np.ndarray]) -> ak.Array:
        stored = {name: shortened(x) if x.dtype.kind == "f" else x.astype("i4") for name, x in fields.items()}
        return ak.unflatten(ak.zip(stored), sizes)

    sizes = rng.poisson(5, count)
    n = sizes.sum()
    truth = {"pt": 15 + rng.exponential(35, n), **directions(n, 1.8)}
    flavour = rng.choice([0, 4, 5], n, p=[0.65, 0.1, 0.25])
    jets = {
        "pt": truth["pt"] * rng.normal(1, 0.12, n).clip(0.5, 1.5),
        "eta": (truth["eta"] + rng.normal(0, 0.05, n)).clip(-5, 5),
        "phi": truth["phi"] + rng.normal(0, 0.05, n),
        "area": rng.normal(0.5, 0.03, n).round(2),
        "rawFactor": rng.uniform(0, 0.2, n),
        "emFraction": rng.beta(2, 3, n),
        "btag": rng.beta(1 + flavour, 2, n) * np.where(flavour > 0, 1, 0.75),
        "hadronFlavour": flavour,
        "genJetIdx": np.where(rng.random(n) < 0.8, np.arange(n) - np.repeat(np.cumsum(sizes) - sizes, sizes), -1),
    }
    columns = {"Jet": lists(sizes, jets), "GenJet": lists(sizes, truth)}
    for kind, quality in ("Muon", "isolation"), ("Electron", "cutBased"):
        sizes = rng.poisson(0.5, count)
        n = sizes.sum()
        judged = rng.exponential(0.12, n) if kind == "Muon" else rng.integers(0, 5, n)
        columns[kind] = lists(sizes, {"pt": 5 + rng.exponential(35, n), **directions(n, 1.2), quality: judged})
    for name, size, spread in ("LHEScaleWeight", 9, 0.1), ("LHEPdfWeight", 101, 0.02):
        columns[name] = ak.unflatten(shortened(rng.normal(1, spread, count * size), 14), np.full(count, size))
    return columns | {
        "genWeight": np.where(rng.random(count) < 0.8, 225.9, -225.9).astype("f4"),
        "fixedGridRhoFastjetAll": shortened(rng.gamma(6, 3, count), 23),
        "Pileup_nTrueInt": rng.poisson(30, count).astype("f4"),
        "RawMET_pt": shortened(rng.gamma(2, 25, count), 23),
        "RawMET_phi": shortened(rng.uniform(-3.14, 3.14, count), 12),
    }


def write_events(path: Path, events: int) -> None:
    rng = np.random.default_rng(1)
    with uproot.recreate(path, compression=uproot.LZMA(6)) as file:
        tree = file.mktree("Events", {name: ak.Array(x).type.content for name, x in cluster(rng, 10).items()})
        for first in range(0, events, CLUSTER):
            tree.extend(cluster(rng, min(CLUSTER, events - first)))


def binned(name: str, edges: list[float], make: Any) -> dict:
    content = [make(low, high) for low, high in zip(edges, edges[1:], strict=False)]
    return {"nodetype": "binning", "input": name, "edges": edges, "content": content, "flow": "clamp"}


def formula(expression: str, variables: list[str], parameters: Any) -> dict:
    node = {"nodetype": "formula", "parser": "TFormula", "expression": expression, "variables": variables}
    return node | {"parameters": [float(p) for p in parameters]}


def write_corrections(path: Path) -> None:
    rng = np.random.default_rng(2)

    def near(*values: float) -> np.ndarray:
        return np.array(values) * rng.normal(1, 0.02, len(values))

    def sides(*_: float) -> dict:
        content = [{"key": k, "value": v} for k, v in zip(("central", "up", "down"), near(1.1, 1.2, 1), strict=True)]
        return {"nodetype": "category", "input": "side", "content": content}

    def slope(low: float, _: float) -> dict:
        return formula("[0]+[1]*x", ["pt"], near(0.04 / np.log(low), 1e-6))

    response = "max(0.1,1-z*([0]+[1]*y)/x)*([2]+[3]/(pow(log10(x),2)+[4]))"
    spread = "sqrt([0]*[0]/(x*x)+[1]*[1]*pow(x,[2])+[3]*y/100)"
    trees = {
        "response area eta pt rho": binned(
            "eta", ETA_EDGES, lambda *_: formula(response, ["pt", "rho", "area"], near(1, 0.1, 1.05, 0.6, 3))
        ),
        "resolution eta pt rho": binned(
            "eta", ETA_EDGES, lambda *_: formula(spread, ["pt", "rho"], near(2, 1, -1, 0.01))
        ),
        "widening eta side": binned("eta", ETA_EDGES, sides),
        "electron eta pt": binned(
            "eta", ETA_EDGES[::4], lambda *_: binned("pt", PT_EDGES[:20:3], lambda *_: near(1)[0])
        ),
    }
    trees |= {
        f"source{i} eta pt": binned("eta", ETA_EDGES, lambda *_: binned("pt", PT_EDGES, slope)) for i in range(27)
    }
    corrections = []
    for title, tree in trees.items():
        name, *inputs = title.split()
        typed = [{"name": word, "type": "string" if word == "side" else "real"} for word in inputs]
        corrections.append({"name": name, "version": 1, "inputs": typed, "output": {"name": "value", "type": "real"}})
        corrections[-1]["data"] = tree
    path.write_bytes(gzip.compress(json.dumps({"schema_version": 2, "corrections": corrections}).encode()))
