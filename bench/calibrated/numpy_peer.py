"""calibrated.barn in uproot, NumPy and correctionlib, tuned: flat arrays, the cut first, and bins that are found once
for all the variations of the weight.

    python numpy_peer.py EVENTS.root     prints {variation: {histogram: cells}}, where "" is the nominal analysis
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import awkward as ak
import correctionlib
import numpy as np
import uproot

Arrays = dict[str, np.ndarray]
TOPS = {"ht": 701, "missing": 251, "mt": 241, "lepton": 281, "jet": 421}
REGIONS = [f"{flavour}_{name}" for flavour in ("muon", "electron") for name in ("untagged", "few", "many")]
BINS, CELLS = 20, 22


def flat(events: ak.Array, prefix: str) -> Arrays:
    """A collection's fields end to end, with each item's event."""
    names = [name for name in events.fields if name.startswith(f"{prefix}_")]
    fields = {name[len(prefix) + 1 :]: ak.to_numpy(ak.flatten(events[name])) for name in names}
    fields = {name: x.astype("f8") if x.dtype.kind == "f" else x for name, x in fields.items()}
    return fields | {"event": np.repeat(np.arange(len(events)), ak.to_numpy(ak.num(events[names[0]])))}


def separation(a: Arrays, b: Arrays, index: np.ndarray) -> np.ndarray:
    return np.hypot(a["eta"] - b["eta"][index], (a["phi"] - b["phi"][index] + np.pi) % (2 * np.pi) - np.pi)


def one_lepton(events: ak.Array) -> tuple[ak.Array, Arrays]:
    muons, electrons = flat(events, "Muon"), flat(events, "Electron")
    good_muons = (muons["pt"] > 22) & (abs(muons["eta"]) < 2.4) & (muons["isolation"] < 0.2)
    good_electrons = (electrons["pt"] > 22) & (abs(electrons["eta"]) < 2.5) & (electrons["cutBased"] >= 2)
    both = {k: np.concatenate([muons[k][good_muons], electrons[k][good_electrons]]) for k in muons.keys() & electrons}
    both["is_electron"] = np.arange(len(both["pt"])) >= good_muons.sum()
    passes = np.bincount(both["event"], minlength=len(events)) == 1
    place = np.zeros(len(events), int)
    place[both["event"]] = np.arange(len(both["pt"]))
    return events[passes], {name: values[place[passes]] for name, values in both.items()}


def process(events: ak.Array, corrections: correctionlib.CorrectionSet, totals: dict) -> None:
    events, lepton = one_lepton(events)
    count, jets, truth = len(events), flat(events, "Jet"), flat(events, "GenJet")
    owner, eta = jets["event"], jets["eta"]

    def column(name: str) -> np.ndarray:
        return ak.to_numpy(events[name]).astype("f8")

    rho, bare = column("fixedGridRhoFastjetAll")[owner], jets["pt"] * (1 - jets["rawFactor"])
    calibrated = bare * corrections["response"].evaluate(jets["area"], eta, bare, rho)
    match = np.searchsorted(truth["event"], np.arange(count))[owner] + jets["genJetIdx"].clip(0)
    pull = (calibrated - truth["pt"][match]) / calibrated
    smeared = (jets["genJetIdx"] >= 0) & (separation(jets, truth, match) <= 0.2)
    smeared &= abs(pull) < 3 * corrections["resolution"].evaluate(eta, calibrated, rho)

    def smearing(side: str) -> np.ndarray:
        return np.where(smeared, 1 + (corrections["widening"].evaluate(eta, side) - 1) * pull, 1)

    usable, hadronic = (abs(eta) < 2.4) & (separation(jets, lepton, owner) > 0.4), jets["emFraction"] < 0.9
    tagged, chance = jets["btag"] > 0.6, np.array([0.05, 0, 0, 0, 0.3, 0.75])[jets["hadronFlavour"]]
    axes = [
        (turn(jets["phi"]), column("RawMET_pt") * turn(column("RawMET_phi")), turn(lepton["phi"]))
        for turn in (np.cos, np.sin)
    ]
    efficiency = corrections["electron"].evaluate(lepton["eta"], lepton["pt"])
    base = column("genWeight") * np.where(lepton["is_electron"], efficiency, 1)

    def analyse(scale: np.ndarray, tag_shift: float = 0) -> tuple[Arrays, np.ndarray]:
        pt = calibrated * scale
        change = np.where(hadronic & (pt > 15), pt - bare, 0)
        x, y = (raw - np.bincount(owner, change * along, count) for along, raw, _ in axes)
        good = np.flatnonzero(usable & (pt > 30))
        pt, event, missing = pt[good], owner[good], np.hypot(x, y)
        number, tags = np.bincount(event, minlength=count), np.bincount(event, tagged[good], count)
        ratio, starts = 0.93 + 0.0003 * np.minimum(pt, 250) + tag_shift, (np.cumsum(number) - number)[number > 0]
        factors = np.where(tagged[good], ratio, (1 - ratio * chance[good]) / (1 - chance[good]))
        weight, leading = base.copy(), np.zeros(count)
        weight[number > 0] *= np.multiply.reduceat(factors, starts)
        leading[number > 0] = np.maximum.reduceat(pt, starts)
        mt = np.sqrt(np.maximum(2 * lepton["pt"] * (missing - x * axes[0][2] - y * axes[1][2]), 0))
        values = {"ht": np.bincount(event, pt, count), "missing": missing, "mt": mt, "lepton": lepton["pt"]}
        region = 3 * lepton["is_electron"] + (tags > 0) * (1 + (number >= 3))
        cells = {
            name: region * CELLS + 1 + np.minimum(value * BINS / TOPS[name], BINS).astype(int)
            for name, value in (values | {"jet": leading}).items()
        }
        cells["jet"][number == 0] = len(REGIONS) * CELLS  # past the last histogram
        return cells, weight

    def fill(variation: str, cells: Arrays, weight: np.ndarray) -> None:
        for name, cell in cells.items():
            sums = [np.bincount(cell, terms, len(REGIONS) * CELLS + 1)[:-1] for terms in (weight, weight * weight)]
            totals[variation, name] += np.array(sums)

    scale = smearing("central")
    cells, weight = analyse(scale)
    fill("", cells, weight)
    errors = [corrections[f"source{i}"].evaluate(eta, calibrated * scale) for i in range(27)]
    for side, sign in ("up", 1), ("down", -1):
        fill(f"resolution_{side}", *analyse(smearing(side)))
        fill(f"btag_{side}", *analyse(scale, sign * 0.04))
        fill(f"electron_{side}", cells, weight * (1 + sign * 0.03 * lepton["is_electron"]))
        fill(f"pileup_{side}", cells, weight * (1 + sign * column("Pileup_nTrueInt") / 400))
        for i, error in enumerate(errors):
            fill(f"source{i}_{side}", *analyse(scale * (1 + sign * error)))
    for name, branch, size in ("scale", "LHEScaleWeight", 6), ("pdf", "LHEPdfWeight", 100):
        factors = ak.to_numpy(ak.flatten(events[branch])).reshape(count, -1)
        for i, factor in enumerate(np.ascontiguousarray(factors.T[:size])):
            fill(f"{name}{i}", cells, weight * factor)


def main(path: Path) -> None:
    corrections = correctionlib.CorrectionSet.from_file(str(path.with_name("corrections.json.gz")))
    totals: dict = defaultdict(float)
    for events in uproot.iterate({path: "Events"}, filter_name="/^[^n]/", step_size=96_000):
        process(events, corrections, totals)
    result: dict = defaultdict(dict)
    for (variation, name), sums in totals.items():
        for region, cells in zip(REGIONS, sums[0].reshape(-1, CELLS), strict=True):
            result[variation][f"{region}_{name}"] = cells.tolist()
    print(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
