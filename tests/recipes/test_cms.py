"""barn.cms, against correctionlib and the Rochester authors' numbers. test_coffea.py has the rest."""

import json

import awkward as ak
import correctionlib
import numpy as np
import pytest
import uproot
from harness import barn_json, public_data


def collection(counts, **fields):
    return ak.unflatten(ak.zip(fields), counts)


def formula(name, inputs, expression):
    """A correction. With a dict of expressions, it has the input "systematic" to choose among them."""
    types = {"systematic": "string", "working_point": "string", "flavor": "int"}
    variables = [each for each in inputs if each not in types]

    def node(text):
        return {"nodetype": "formula", "expression": text, "parser": "TFormula", "variables": variables}

    if isinstance(expression, dict):
        content = [{"key": key, "value": node(text)} for key, text in expression.items()]
        data = {"nodetype": "category", "input": "systematic", "content": content}
    else:
        data = node(expression)
    described = [{"name": each, "type": types.get(each, "real")} for each in inputs]
    return {"name": name, "version": 1, "inputs": described, "output": {"name": "f", "type": "real"}, "data": data}


def correction_set(path, *corrections):
    path.write_text(json.dumps({"schema_version": 2, "corrections": corrections}))
    return correctionlib.CorrectionSet.from_file(str(path))


def test_jet_corrections_and_their_sources(kept, agree, tmp_path):
    """The inputs are in an order of their own, and include the phi and the run of some years."""
    random, counts = np.random.default_rng(1), np.arange(40) % 5
    n, rho, run = counts.sum(), random.uniform(5, 40, 40), np.arange(40)
    pt, eta, phi, raw_factor = (random.uniform(*ends, n) for ends in [(15, 200), (-4, 4), (-3, 3), (0, 0.2)])
    jets = collection(counts, pt=pt, eta=eta, phi=phi, mass=pt / 9, rawFactor=raw_factor)
    found = correction_set(
        tmp_path / "jec.json",
        formula("T_L1L2L3Res_AK4PFPuppi", ["JetPhi", "JetPt", "Rho", "run"], "1.1+0.01*x-0.2*z/y+0.001*t"),
        formula("T_L1FastJet_AK4PFPuppi", ["JetPt"], "1-1/x"),
        formula("T_Total_AK4PFPuppi", ["JetEta", "JetPt"], "0.01*abs(x)+1/y"),
    )
    raw = pt * (1 - raw_factor)
    per_jet = np.repeat(rho, counts), np.repeat(run, counts) * 1.0
    wanted = raw * found["T_L1L2L3Res_AK4PFPuppi"].evaluate(phi, raw, *per_jet)
    text = "from barn.cms import *\nJet = calibrate_jets(Jet, 'jec.json', 'T', sources=['Total'])\n"
    data = {"Jet": jets, "Rho_fixedGridRhoFastjetAll": rho, "run": run}
    got = kept(text + "keep(pt=Jet.pt, mass=Jet.mass, raw=Jet.pt * (1 - Jet.rawFactor))", data)
    for name, values in {"pt": wanted, "mass": wanted / 9, "raw": raw}.items():
        agree(got[name], ak.unflatten(values, counts), 1e-14)

    (tmp_path / "b.barn").write_text(text + "hist('h', Jet.eta, bins=1, range=(-5, 5), weight=Jet.pt)")
    varied = barn_json("run", tmp_path / "b.barn", tmp_path / "in.root")["variations"]
    size = found["T_Total_AK4PFPuppi"].evaluate(eta, wanted)
    sums = [varied[f"jesTotal_{side}"]["histograms"]["h"]["storage"]["values"][1] for side in ("up", "down")]
    agree(sums, [np.sum(wanted * (1 + size)), np.sum(wanted * (1 - size))], 1e-14)


def test_cross_references_that_the_public_files_lack(kept):
    data = {
        "Muon": collection([2], pt=[10.0, 20.0], fsrPhotonIdx=[-1, 0]),
        "FsrPhoton": collection([1], pt=[3.0], muonIdx=[1]),
        "FatJet": collection([2], genJetAK8Idx=[1, 2], subJetIdx1=[1, 2], subJetIdx2=[0, -1]),
        "SubJet": collection([3], pt=[7.0, 8.0, 9.0]),
        "GenJetAK8": collection([2], pt=[300.0, 200.0]),
    }
    text = "keep(a=matched_fsr_photon(Muon).pt, b=matched_muon(FsrPhoton).pt, c=matched_gen(FatJet).pt)"
    assert kept("from barn.cms import *\n" + text, data).tolist() == [{"a": [None, 3], "b": [20], "c": [200, None]}]
    assert kept("from barn.cms import *\nkeep(a=[subjets(j).pt for j in FatJet])", data).a.tolist() == [[[8, 7], [9]]]


def test_btag_weights(kept, agree, tmp_path):
    random, counts = np.random.default_rng(2), np.arange(50) % 6
    n = counts.sum()
    pt, eta, score = (random.uniform(*ends, n) for ends in [(20, 200), (-2, 2), (0, 1)])
    flavour = random.choice([0, 4, 5], n)
    inputs = ["systematic", "working_point", "flavor", "abseta", "pt"]
    found = correction_set(
        tmp_path / "btag.json",
        formula("comb", inputs, {"central": "0.9+0.0003*y", "up": "0.95+0.01*x", "down": "0.85"}),
        formula("incl", inputs, {"central": "1.1-0.02*x", "up": "1.2", "down": "1+1/y"}),
    )

    def wanted(heavy, light):
        """The probability of these tags in data, over that in simulation."""
        sides = [
            found[name].evaluate(side, "M", flavour, abs(eta), pt) for name, side in [("comb", heavy), ("incl", light)]
        ]
        simulated = 0.1 + flavour / 8
        chances = np.where(flavour > 0, *sides) * simulated, simulated
        data, simulation = (ak.prod(ak.unflatten(np.where(score > 0.6, p, 1 - p), counts), axis=1) for p in chances)
        return data / simulation

    text = """from barn.cms import btag_scale_factor, btag_weight
w = btag_weight(Jet, lambda j: j.score > 0.6, lambda j: 0.1 + j.hadronFlavour / 8,
                btag_scale_factor("btag.json", "comb", "incl", "M"))
"""
    jets = collection(counts, pt=pt, eta=eta, score=score, hadronFlavour=flavour)
    agree(kept(text + "keep(w=w)", {"Jet": jets}).w, wanted("central", "central"), 1e-14)
    (tmp_path / "b.barn").write_text(text + "hist('h', entry, bins=50, range=(0, 50), weight=w)")
    varied = barn_json("run", tmp_path / "b.barn", tmp_path / "in.root")["variations"]
    assert len(varied) == 4
    for name, sides in {"btag_heavy_up": ("up", "central"), "btag_light_down": ("central", "down")}.items():
        agree(varied[name]["histograms"]["h"]["storage"]["values"][1:-1], wanted(*sides), 1e-14)


@pytest.mark.parametrize("name", ["nano_dimuon", "nano_dy"])
def test_rochester_factors_and_errors_equal_the_authors(kept, agree, name):
    def reference(ending):
        return np.load(public_data("corrections", f"{name}_rochester{ending}.npy"))

    tree = uproot.open(public_data("root", f"{name}.root"))["Events"]
    fields = ["pt", "eta", "phi", "charge", "nTrackerLayers", *(["genPartIdx"] if name == "nano_dy" else [])]
    muons = ak.zip({field: tree[f"Muon_{field}"].array() for field in fields})
    data, options = {"Muon": muons}, "is_data=True"
    if name == "nano_dy":
        muons["u"] = ak.unflatten(reference("_rand"), ak.num(muons))
        data, options = {"Muon": muons, "GenPart": ak.zip({"pt": tree["GenPart_pt"].array()})}, "u=m.u"
    arguments = f"m, '{public_data('corrections', 'RoccoR2018.txt.gz')}', {options}"
    got = kept(
        "from barn.cms import rochester_error, rochester_factor\n"
        f"keep(k=[rochester_factor({arguments}) for m in Muon], error=[rochester_error({arguments}) for m in Muon])",
        data,
    )
    agree(ak.flatten(got.k), reference(""), 1e-9)
    agree(ak.flatten(got.error), reference("_err"), 1e-6)
