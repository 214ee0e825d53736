"""four_leptons.barn in uproot, awkward, NumPy and correctionlib: on flat arrays, with the selection made once for each
momentum scale, and bin numbers shared among the weight variations.

    python four_leptons_numpy.py EVENTS.root leptons.json      prints {variation: {histogram: bins with flow}}
"""

import json
import sys
from typing import Any

import awkward as ak
import correctionlib
import numpy as np
import uproot

Arrays = dict[str, np.ndarray]
REGIONS = ["signal", "dijet", "one_fake", "two_fakes"]
HIGH = {"mass": 600, "pt": 300, "z1": 120, "z2": 120, "ht": 500}
BINS, SIDES = 40, ("up", "down")


def flat(array: ak.Array) -> np.ndarray:
    values: np.ndarray = ak.to_numpy(ak.flatten(array) if array.ndim > 1 else array)
    return values.astype(float) if values.dtype.kind == "f" else values


def owners(array: ak.Array) -> np.ndarray:
    return np.repeat(np.arange(len(array)), ak.to_numpy(ak.num(array)))


def mass(p: np.ndarray) -> Any:
    return np.sqrt(np.maximum(p[3] ** 2 - p[0] ** 2 - p[1] ** 2 - p[2] ** 2, 0))


def least_in_each(event: np.ndarray, key: np.ndarray, count: int) -> np.ndarray:
    """For each event, the position of its first item with the least key, or -1."""
    least, found = np.full(count, np.inf), np.full(count, -1)
    np.minimum.at(least, event, key)
    best = np.flatnonzero((key == least[event]) & np.isfinite(key))[::-1]
    found[event[best]] = best
    return found


def gather_leptons(events: ak.Array) -> Arrays:
    """Each event's muons and then its electrons, with the cuts that no variation changes."""
    kinds = []
    for name, flavour, widest in ("Muon", 13, 2.4), ("Electron", 11, 2.5):
        own = {key: flat(events[f"{name}_{key}"]) for key in ("pt", "eta", "phi", "mass", "charge", "sip3d")}
        own["tight"] = flat(events.Muon_iso) < 0.35 if flavour == 13 else flat(events.Electron_mva) > 0.3
        own["event"], own["flavour"] = owners(events[f"{name}_pt"]), np.full(len(own["pt"]), flavour)
        good = (abs(own["eta"]) < widest) & (own["sip3d"] < 4)
        kinds.append({key: values[good] for key, values in own.items()})
    order = np.argsort(np.concatenate([own["event"] for own in kinds]), kind="stable")
    return {key: np.concatenate([own[key] for own in kinds])[order] for key in kinds[0]}


class Chunk:
    def __init__(self, events: ak.Array, corrections: Any, totals: dict[tuple[str, str], Any]) -> None:
        events = events[ak.num(events.Muon_pt) + ak.num(events.Electron_pt) >= 4]
        self.count, self.corrections, self.totals = len(events), corrections, totals
        self.lepton = lepton = gather_leptons(events)
        self.direction = np.array([np.cos(lepton["phi"]), np.sin(lepton["phi"]), np.sinh(lepton["eta"])])
        positions = ak.unflatten(np.arange(len(lepton["pt"])), np.bincount(lepton["event"], minlength=self.count))
        a, b = (flat(side) for side in ak.unzip(ak.combinations(positions, 2)))
        paired = (lepton["flavour"][a] == lepton["flavour"][b]) & (lepton["charge"][a] != lepton["charge"][b])
        self.pairs = a[paired], b[paired]
        hard = flat(events.Jet_pt) > 30
        self.jet = {key: flat(events[f"Jet_{key}"])[hard] for key in ("pt", "eta", "phi")}
        self.jet["event"] = owners(events.Jet_pt)[hard]
        self.generator, self.pileup = flat(events.genWeight), flat(events.Pileup_nTrueInt)
        self.scales = flat(events.LHEScaleWeight).reshape(self.count, -1)

    def select(self, pt: np.ndarray) -> tuple[np.ndarray, np.ndarray, Arrays]:
        """The events that pass, their four leptons, and each variable's bin among those of all regions."""
        lepton, momentum = self.lepton, pt * self.direction
        p = np.vstack([momentum, np.sqrt((momentum**2).sum(axis=0) + lepton["mass"] ** 2)])
        loose = pt > np.where(lepton["flavour"] == 13, 5, 7)
        a, b = (side[loose[self.pairs[0]] & loose[self.pairs[1]]] for side in self.pairs)
        event = lepton["event"][a]
        distance = np.where(lepton["tight"][a] & lepton["tight"][b], abs(mass(p[:, a] + p[:, b]) - 91.1876), np.inf)
        first = least_in_each(event, distance, self.count)
        i, k = a[first[event]], b[first[event]]
        second = least_in_each(
            event, np.where((a != i) & (a != k) & (b != i) & (b != k), -pt[a] - pt[b], np.inf), self.count
        )
        kept = np.flatnonzero((first >= 0) & (second >= 0))
        four = np.array([a[first[kept]], b[first[kept]], a[second[kept]], b[second[kept]]])
        z1, z2 = p[:, four[0]] + p[:, four[1]], p[:, four[2]] + p[:, four[3]]
        m1, m2 = mass(z1), mass(z2)
        good = (m1 > 40) & (m1 < 120) & (m2 > 12) & (m2 < 120)
        kept, four, higgs = kept[good], four[:, good], (z1 + z2)[:, good]

        row = np.full(self.count, -1)
        row[kept] = np.arange(len(kept))
        jet = {key: values[row[self.jet["event"]] >= 0] for key, values in self.jet.items()}
        near = four[:, row[jet["event"]]]
        turn = (jet["phi"] - lepton["phi"][near] + np.pi) % (2 * np.pi) - np.pi
        clean = ((jet["eta"] - lepton["eta"][near]) ** 2 + turn**2 > 0.16).all(axis=0)
        jets, ht = (np.bincount(row[jet["event"]], w, len(kept)) for w in (clean, clean * jet["pt"]))
        failing = (~lepton["tight"][four]).sum(axis=0)
        region = np.where(failing > 0, failing + 1, jets >= 2)
        values = {"mass": mass(higgs), "pt": np.hypot(higgs[0], higgs[1]), "z1": m1[good], "z2": m2[good], "ht": ht}
        bins = {name: np.minimum(x * BINS / HIGH[name], BINS).astype(int) + 1 for name, x in values.items()}
        return kept, four, {name: (BINS + 2) * region + numbers for name, numbers in bins.items()}

    def analyse(self, variation: str, pt: np.ndarray) -> None:
        kept, four, bins = self.select(pt)
        tight = self.lepton["tight"][four]
        passing, failing = (
            (self.lepton["flavour"][at], self.lepton["eta"][at], pt[at]) for at in (four[tight], four[~tight])
        )

        def product(chosen: np.ndarray, factors: np.ndarray) -> Any:
            each = np.ones(four.shape)
            each[chosen] = factors
            return each.prod(axis=0)

        def efficiency(shift: str) -> Any:
            return product(tight, self.corrections["efficiency"].evaluate(shift, *passing))

        def fakes(shift: str) -> Any:
            rate = self.corrections["fake_rate"].evaluate(shift, failing[0], abs(failing[1]), failing[2])
            return product(~tight, rate / (1 - rate))

        def base(shift: str) -> Any:
            return self.generator[kept] * self.corrections["pileup"].evaluate(self.pileup[kept], shift)

        w, e, f = base("nominal"), efficiency("nominal"), fakes("nominal")
        weights = {variation: w * e * f}
        if not variation:
            weights |= {f"pileup_{side}": base(side) * e * f for side in SIDES}
            weights |= {f"scale{i}": weights[""] * self.scales[kept, i] for i in (0, 1, 3, 5, 7, 8)}
            weights |= {f"efficiency_{k}_{s}": w * efficiency(f"{k}_{s}") * f for k in range(5) for s in SIDES}
            weights |= {f"fake_{k}_{s}": w * e * fakes(f"{k}_{s}") for k in range(6) for s in SIDES}
        for name, weight in weights.items():
            both = weight, weight * weight
            for variable, numbers in bins.items():
                sums = np.array([np.bincount(numbers, v, (BINS + 2) * len(REGIONS)) for v in both])
                self.totals[name, variable] = self.totals.get((name, variable), 0) + sums

    def run(self) -> None:
        lepton = self.lepton
        given = lepton["flavour"], lepton["eta"], lepton["pt"]
        pt = {s: lepton["pt"] * self.corrections["momentum_scale"].evaluate(*given, s) for s in ("nominal", *SIDES)}
        self.analyse("", pt["nominal"])
        for name, flavour in ("muon", 13), ("electron", 11):
            for side in SIDES:
                self.analyse(f"{name}_scale_{side}", np.where(lepton["flavour"] == flavour, pt[side], pt["nominal"]))


def main(events_path: str, corrections_path: str) -> None:
    corrections = correctionlib.CorrectionSet.from_file(corrections_path)
    totals: dict[tuple[str, str], Any] = {}
    for events in uproot.iterate({events_path: "Events"}, step_size=100_000):
        Chunk(events, corrections, totals).run()
    result: dict[str, dict[str, list[float]]] = {}
    for (variation, name), sums in totals.items():
        for region, values in zip(REGIONS, sums[0].reshape(-1, BINS + 2), strict=True):
            result.setdefault(variation, {})[f"{region}_{name}"] = values.tolist()
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
