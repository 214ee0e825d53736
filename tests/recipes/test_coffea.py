"""barn.cms and barn.atlas on public files, against coffea, which takes seconds to import and to compile its loops."""

import importlib

import awkward as ak
import barn
import correctionlib
import numpy as np
import pytest
import uproot
from harness import public_data

pytestmark = [pytest.mark.system, pytest.mark.filterwarnings("ignore")]
CMS = "from barn.cms import *\n"


def events_of(name, tree="Events", schema="NanoAODSchema"):
    from coffea import nanoevents

    path = public_data("root", name)
    factory = nanoevents.NanoEventsFactory.from_root({path: tree}, schemaclass=getattr(nanoevents, schema))
    return path, factory.events()


def check_same(kept, text, path, expected, *options):
    """Each expression must give just the float32 numbers, and the Nones, of its array."""
    got = kept(text + f"keep({', '.join(f'x{i}={each}' for i, each in enumerate(expected))})", path, *options)
    for i, (expression, wanted) in enumerate(expected.items()):
        assert ak.count(wanted) > 0, expression
        assert ak.values_astype(got[f"x{i}"], "f4").tolist() == ak.values_astype(wanted, "f4").tolist(), expression


def test_cross_references_and_trigger_objects(kept):
    path, e = events_of("nano_dy.root")
    passing = e.TrigObj[(e.TrigObj.id == 13) & (e.TrigObj.pt >= 21) & (e.TrigObj.filterBits & 18 == 18)]
    passing = ak.with_name(ak.with_field(passing, 0, "mass"), "PtEtaPhiMLorentzVector")
    expected = {
        "matched_gen(Muon).pt": e.Muon.matched_gen.pt,
        "matched_gen(Jet).pt": e.Jet.matched_gen.pt,
        "[matched_jet(x).pt for x in Electron]": e.Electron.matched_jet.pt,
        "matched_photon(Electron).pt": e.Electron.matched_photon.pt,
        "matched_electron(Photon).pt": e.Photon.matched_electron.pt,
        "[matched_muons(j).pt for j in Jet]": ak.drop_none(e.Jet.matched_muons.pt),
        "[matched_electrons(j).pt for j in Jet]": ak.drop_none(e.Jet.matched_electrons.pt),
        "[matched_trigger_object(m, 13, 18, 21).pt for m in Muon]": e.Muon.nearest(passing, threshold=0.1).pt,
    }
    check_same(kept, CMS, path, expected)
    check_same(kept, CMS + "Jet = Jet[1:]\n", path, {"matched_jet(Muon).pt": e.Muon.matched_jet.pt})


def test_the_generators_tree(kept):
    path, e = events_of("nano_dy.root")
    gen = e.GenPart
    expected = {
        "parent(GenPart).pt": gen.parent.pt,
        "[distinct_parent(p).pt for p in GenPart]": gen.distinctParent.pt,
        "[children(p).pt for p in GenPart]": gen.children.pt,
        "[distinct_children(p).pt for p in GenPart if has_flags(p, 'isFirstCopy') and p.pdgId == 23]": (
            gen[gen.hasFlags("isFirstCopy") & (gen.pdgId == 23)].distinctChildrenDeep.pt
        ),
        "has_flags(GenPart, 'isPrompt', 'isLastCopy')": gen.hasFlags("isPrompt", "isLastCopy"),
        "[[has_flags(p, name) for name in STATUS_FLAGS] for p in GenPart]": ak.concatenate(
            [gen.hasFlags(name)[..., None] for name in gen.FLAGS], axis=2
        ),
    }
    check_same(kept, CMS, path, expected)


def test_rochester_smearing_into_the_tails(kept, agree):
    from coffea.lookup_tools import rochester_lookup, txt_converters

    file, random, n = public_data("corrections", "RoccoR2018.txt.gz"), np.random.default_rng(1), 2000
    fields = {"charge": random.choice([-1, 1], n), "pt": random.uniform(5, 200, n), "eta": random.uniform(-2.5, 2.5, n)}
    fields |= {
        "phi": random.uniform(-np.pi, np.pi, n),
        "nTrackerLayers": random.integers(4, 21, n),
        "u": random.random(n),
    }
    muons = ak.unflatten(ak.zip(fields | {"genPartIdx": np.full(n, -1)}), 2)
    text = f"{CMS}keep(k=[rochester_factor(m, '{file}', u=m.u) for m in Muon])"
    reference = rochester_lookup.rochester_lookup(txt_converters.convert_rochester_file(str(file), loaduncs=False))
    muons = ak.from_regular(muons)
    wanted = reference.kSmearMC(*(muons[name] for name in fields))
    agree(kept(text, {"Muon": muons, "GenPart": muons[["pt"]]}).k, wanted, 1e-12)


def met_under(side, path, text):
    fills = "".join(f"hist('{p}', entry, bins=40, range=(0, 40), weight=met.{p})\n" for p in ("px", "py"))
    result = barn.open(path).run(text + fills)
    result = result if side == "nom" else result.variations[f"jer_{side}"]
    return [result[p].values() for p in ("px", "py")]


@pytest.mark.parametrize("side", ["nom", "up", "down"])
def test_calibrated_jets_and_type1_met(kept, agree, side):
    smear = importlib.import_module("coffea.jetmet_tools.CorrectedJetsFactory").jer_smear
    met = importlib.import_module("coffea.jetmet_tools.CorrectedMETFactory")
    (path, e), file = events_of("nano_dy.root"), public_data("corrections", "jet_jerc_Summer22_V3.json.gz")
    tags = "Summer22_22Sep2023_V3_MC", "Summer22_22Sep2023_JRV1_MC"
    text = f"""{CMS}jets, soft = [calibrate_jets(each, '{file}', *{tags}) for each in (Jet, CorrT1METJet)]
met = type1_met(RawMET, jets, soft)
noise = [[gauss(0, 1, key=(run, luminosityBlock, event, j.eta, j.phi)) for j in each] for each in (Jet, CorrT1METJet)]
"""
    got = kept(text + "keep(Jet=jets.pt, CorrT1METJet=soft.pt, noiseJet=noise[0], noiseCorrT1METJet=noise[1])", path)
    found = correctionlib.CorrectionSet.from_file(str(file))
    px, py = (ak.values_astype(e.RawMET.pt, "f8") * f(ak.values_astype(e.RawMET.phi, "f8")) for f in (np.cos, np.sin))
    names = {
        "ptRaw": "raw",
        "JetChEmEF": "chEmEF",
        "JetNeEmEF": "neEmEF",
        "CorrT1JetPt": "raw",
        "CorrT1JetEmEF": "zero",
    }
    for prefix in "Jet", "CorrT1Jet":
        names |= {f"{prefix}Eta": "eta", f"{prefix}Phi": "phi"}
        names |= {f"{prefix}MuonSubtrFactor": "muonSubtrFactor", f"{prefix}MuonSubtrDeltaPhi": "zero"}
    for name in "Jet", "CorrT1METJet":
        j = ak.zip({field: ak.values_astype(e[name][field], "f8") for field in e[name].fields if "Idx" not in field})
        j["raw"], j["zero"] = j.pt * (1 - j.rawFactor) if name == "Jet" else j.rawPt, 0 * j.eta
        rho = j.zero + e.fixedGridRhoFastjetAll
        l1 = found[f"{tags[0]}_L1FastJet_AK4PFPuppi"].evaluate(j.area, j.eta, j.raw, rho)
        full = found.compound[f"{tags[0]}_L1L2L3Res_AK4PFPuppi"].evaluate(j.area, j.eta, j.raw, rho)
        pt = j.raw * full
        axis = ak.zip(
            {"pt": pt, "eta": j.eta, "phi": j.phi, "mass": j.zero},
            with_name="PtEtaPhiMLorentzVector",
            behavior=e.behavior,
        )
        gen = e.Jet.matched_gen if name == "Jet" else axis.nearest(e.GenJet)
        gen_pt = ak.fill_none(ak.where(axis.delta_r(gen) < 0.2, gen.pt, 0), 0)
        resolution = found[f"{tags[1]}_PtResolution_AK4PFPuppi"].evaluate(j.eta, pt, rho)
        widening = found[f"{tags[1]}_ScaleFactor_AK4PFPuppi"].evaluate(j.eta, pt, side)
        flat = [ak.flatten(x) for x in (gen_pt, pt, j.eta, resolution, got[f"noise{name}"], widening)]
        factor = ak.unflatten(smear(*flat[:5], flat[5][:, None], 0, False), ak.num(pt))
        if side == "nom":
            agree(got[name], pt * factor, 1e-7)  # its least energy of a jet is a float32
        deltas = getattr(met, f"_compute_{'jet' if name == 'Jet' else 'corrt1'}_type1_deltas_with_factors")
        shift = deltas(j, names, l1, full, factor)
        px, py = px - shift.delta_px, py - shift.delta_py
    agree(met_under(side, path, text), [px, py], 1e-9, floor=1)


def truth_px(tree, links):
    """By coffea's table of keys."""
    from coffea.nanoevents.methods.physlite import _hash_to_target_name

    columns = {key: f"{name}AuxDyn.px" for key, name in _hash_to_target_name.items()}
    stored = {key: tree[column].array().tolist() for key, column in columns.items() if column in tree}

    def follow(entry, link):
        if isinstance(link, list):
            return [follow(entry, each) for each in link]
        return stored[link["m_persKey"]][entry][link["m_persIndex"]] if link["m_persKey"] in stored else None

    return ak.Array([follow(entry, each) for entry, each in enumerate(links.tolist())])


def test_physlite(kept, agree):
    path, e = events_of("PHYSLITE_example.root", "CollectionTree", "PHYSLITESchema")
    text = "from barn.atlas import *\nfrom barn.atlas import Electrons, Jets, Muons, Photons, TauJets, TruthBottom\n"
    tree = uproot.open(path)["CollectionTree"]
    forward = e.Muons.inDetTrackParticleLink.m_persKey == 339503174  # tracks that PHYSLITE does not store
    expected = {
        "Electrons.pt": e.Electrons.pt,
        "Photons.pt": e.Photons.pt,
        "TauJets.pt": e.TauJets.pt,
        "Jets.mass": e.Jets.m,
        "[track(x).d0 for x in Electrons]": e.Electrons.trackParticle.d0,
        "[track(m).z0 for m in Muons]": e.Muons.trackParticle.z0,
        "[follow(m.inDetTrackParticleLink, 'InDetTrackParticles').z0 for m in Muons]": ak.mask(
            e.Muons.inDetTrackParticle.z0, ~forward
        ),
        "[follow_all(x.trackParticleLinks, 'GSFTrackParticles').d0 for x in Electrons]": e.Electrons.trackParticles.d0,
        "[calo_cluster(x).calE for x in Electrons]": e.Electrons.caloClusters.calE[:, :, 0],
        "[btagging(j).DL1dv01_pb for j in Jets]": e.BTagging_AntiKt4EMPFlow.DL1dv01_pb[e.Jets.btaggingLink.m_persIndex],
        "[truth(x).px for x in Electrons]": truth_px(tree, e.Electrons.TruthLink),
        "[children(b).px for b in TruthBottom]": truth_px(tree, tree["TruthBottomAuxDyn.childLinks"].array()),
        "[parents(b).px for b in TruthBottom]": truth_px(tree, tree["TruthBottomAuxDyn.parentLinks"].array()),
    }
    check_same(kept, text, path, expected, "--tree", "CollectionTree")
    got = kept(text + "keep(e=Muons.e, pt=[track(x).pt for x in Electrons])", path, "--tree", "CollectionTree")
    agree(got.e, e.Muons.energy, 1e-6)
    agree(got.pt, e.Electrons.trackParticle.pt, 1e-6)
