"""Each recipe against the same thing written by hand, on one thread."""

import argparse
import gzip
import json
import runpy
import tempfile
from pathlib import Path

import frame

SAMPLE = Path(__file__).resolve().parent.parent / "calibrated" / "make_sample.py"
# The sample's corrections and their inputs, under the names that the recipes look for.
NAMES = {"response": "T_L1L2L3Res", "resolution": "T_PtResolution", "widening": "T_ScaleFactor"}
INPUTS = {"area": "JetA", "eta": "JetEta", "pt": "JetPt", "rho": "Rho", "side": "systematic", "central": "nom"}

START = """from barn.cms import *
from barn.physics import *
Jet.chEmEF, Jet.neEmEF = Jet.emFraction, 0
"""
JETS_BY_HAND = """
def jerc(name):
    return correction("jerc.json", f"T_{name}_AK4PFPuppi")
rho = fixedGridRhoFastjetAll
Jet.raw = Jet.pt * (1 - Jet.rawFactor)
Jet.pt = Jet.raw * jerc("L1L2L3Res")(Jet.area, Jet.eta, Jet.raw, rho)
def smear(j, side):
    gen = GenJet[j.genJetIdx]
    if delta_r(j, gen) < 0.2 and abs(j.pt - gen.pt) < 3 * jerc("PtResolution")(j.eta, j.pt, rho) * j.pt:
        return 1 + (jerc("ScaleFactor")(j.eta, side) - 1) * (j.pt - gen.pt) / j.pt
    return 1.0
Jet.new = [j.pt * smear(j, vary("nom", jer_up="up", jer_down="down")) for j in Jet]
shifts = {}
for i in range(27):
    size = jerc(f"source{i}")(Jet.eta, Jet.new)
    shifts[f"jessource{i}_up"], shifts[f"jessource{i}_down"] = Jet.new * (1 + size), Jet.new * (1 - size)
Jet.new = vary(Jet.new, **shifts)
met = p4(pt=RawMET.pt, phi=RawMET.phi)
for j in Jet:
    if j.pt > 15 and j.chEmEF + j.neEmEF < 0.9:
        met -= p4(pt=j.new - j.raw, phi=j.phi)
x = met.pt + sum(Jet.new)
"""
# Each text computes `x`: first with the recipe, then by hand.
PAIRS = {
    "jets and type-1 MET, 56 variations": (
        "Jet = calibrate_jets(Jet, 'jerc.json', 'T', 'T', [f'source{i}' for i in range(27)], stochastic=False)\n"
        "x = type1_met(RawMET, Jet).pt + sum(Jet.pt)",
        JETS_BY_HAND,
    ),
    "b-tag weight": (
        "x = 300 * btag_weight(Jet, lambda j: j.btag > 0.6, lambda j: 0.1 + j.hadronFlavour / 8, lambda j: 0.9)",
        "w = 1.0\nfor j in Jet:\n    p = 0.1 + j.hadronFlavour / 8\n"
        "    w *= 0.9 if j.btag > 0.6 else (1 - 0.9 * p) / (1 - p)\nx = 300 * w",
    ),
    "overlap removal": (
        "x = sum(without_overlap(Jet, Muon).pt)",
        "x = sum(j.pt for j in Jet if all(delta_r(j, m) > 0.4 for m in Muon))",
    ),
    "nearest match": (
        "x = [nearest(j, GenJet, 0.2).pt for j in Jet]",
        "x = [min((g for g in GenJet if delta_r(j, g) < 0.2), key=lambda g: delta_r(j, g)).pt for j in Jet]",
    ),
}


def make_sample(directory: Path, events: int) -> None:
    maker = runpy.run_path(str(SAMPLE))
    directory.mkdir()
    maker["write_events"](directory / "events.root", events)
    maker["write_corrections"](directory / "plain.json.gz")
    text = gzip.decompress((directory / "plain.json.gz").read_bytes()).decode()
    for old, new in INPUTS.items():
        text = text.replace(f'"{old}"', f'"{new}"')
    found = json.loads(text)
    found["corrections"].append(found["corrections"][0] | {"name": "L1FastJet", "data": 1.0})
    for each in found["corrections"]:
        each["name"] = NAMES.get(each["name"], f"T_{each['name']}") + "_AK4PFPuppi"
    (directory / "jerc.json").write_text(json.dumps(found))


def counts(printed: str) -> list:
    result = json.loads(printed)
    return [each["histograms"]["x"]["storage"]["values"] for each in (result, *result["variations"].values())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=500_000)
    events = parser.parse_args().events
    data = frame.made(f"recipes_{events}", lambda path: make_sample(path, events))
    rows = []
    with tempfile.TemporaryDirectory(dir=data) as scratch:
        Path(scratch, "jerc.json").symlink_to(data / "jerc.json")
        for title, texts in PAIRS.items():
            commands = {}
            for name, text in zip(("recipe", "hand"), texts, strict=True):
                path = Path(scratch, f"{name}.barn")
                path.write_text(f"{START}{text}\nhist('x', x, bins=20, range=(0, 1001))\n")
                commands[name] = [frame.BARN, "run", path, data / "events.root", "-j", 1, "--json"]
            timings = frame.race(commands)
            frame.require(counts(timings["recipe"].output) == counts(timings["hand"].output), title)
            rows.append((title, timings["recipe"].seconds, timings["hand"].seconds))
    frame.table(f"{events:,} events, one thread, seconds", ["", "Recipe", "By hand"], rows)
    frame.target("the slowest recipe, as a multiple of its time by hand", max(a / b for _, a, b in rows), most=1.05)


if __name__ == "__main__":
    main()
