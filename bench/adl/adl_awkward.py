"""The eight ADL benchmark queries with uproot, awkward and hist, one TTree cluster at a time.

    python adl_awkward.py QUERY FILE THREADS

Prints {"q1": [underflow, 100 bins, overflow]}.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import hist
import numpy as np
import uproot
from adl_axes import AXES


def objects(read, name, fields):
    return ak.zip({f: read(f"{name}_{f}") for f in fields.split()})


def cartesian(p, **extra):
    z = p.pt * np.sinh(p.eta)
    return ak.zip(
        {
            "x": p.pt * np.cos(p.phi),
            "y": p.pt * np.sin(p.phi),
            "z": z,
            "e": np.sqrt(p.pt**2 + z**2 + p.mass**2),
            **extra,
        }
    )


def mass(first, *rest):
    x, y, z, e = (sum((p[f] for p in rest), first[f]) for f in "xyze")
    return np.sqrt(np.maximum(e * e - x * x - y * y - z * z, 0))


def q1(read):
    return {"q1": read("MET_pt")}


def q2(read):
    return {"q2": ak.flatten(read("Jet_pt"))}


def q3(read):
    return {"q3": ak.flatten(read("Jet_pt"))[abs(ak.flatten(read("Jet_eta"))) < 1]}


def q4(read):
    return {"q4": read("MET_pt")[ak.sum(read("Jet_pt") > 40, axis=1) >= 2]}


def q5(read):
    a, b = ak.unzip(ak.combinations(objects(read, "Muon", "pt eta phi charge"), 2))
    m2 = 2 * a.pt * b.pt * (np.cosh(a.eta - b.eta) - np.cos(a.phi - b.phi))
    return {"q5": read("MET_pt")[ak.any((a.charge != b.charge) & (m2 >= 60**2) & (m2 <= 120**2), axis=1)]}


def q6(read):
    all_jets = objects(read, "Jet", "pt eta phi mass btag")
    all_jets = all_jets[ak.num(all_jets) >= 3]
    pt, btag = [], []
    for start in range(0, len(all_jets), 10_000):  # bounds the memory that the triplets take
        jets = ak.to_packed(all_jets[start : start + 10_000])
        triplets = ak.combinations(cartesian(jets, btag=jets.btag), 3)
        best = ak.argmin(abs(mass(*ak.unzip(triplets)) - 172.5), axis=1, keepdims=True, mask_identity=False)
        a, b, c = ak.unzip(ak.flatten(triplets[ak.from_regular(best)]))
        pt.append(ak.to_numpy(np.hypot(a.x + b.x + c.x, a.y + b.y + c.y)))
        btag.append(ak.to_numpy(np.maximum(np.maximum(a.btag, b.btag), c.btag)))
    return {"q6a": np.concatenate(pt or [[]]), "q6b": np.concatenate(btag or [[]])}


def q7(read):
    jets = objects(read, "Jet", "pt eta phi")
    jets = jets[jets.pt > 30]
    for name in ("Muon", "Electron"):
        leptons = objects(read, name, "pt eta phi")
        j, k = ak.unzip(ak.cartesian([jets, leptons[leptons.pt > 10]], nested=True))
        dphi = abs(j.phi - k.phi)
        jets = jets[~ak.any((j.eta - k.eta) ** 2 + np.minimum(dphi, 2 * np.pi - dphi) ** 2 < 0.16, axis=2)]
    return {"q7": ak.sum(jets.pt, axis=1)[ak.num(jets) > 0]}


def q8(read):
    muons, electrons = (objects(read, name, "pt eta phi mass charge") for name in ("Muon", "Electron"))
    keep = ak.num(muons) + ak.num(electrons) >= 3
    n_muon = ak.num(muons)[keep]
    leptons = ak.concatenate([muons[keep], electrons[keep]], axis=1)
    index = ak.local_index(leptons)
    pairs = ak.combinations(cartesian(leptons, charge=leptons.charge, muon=index < n_muon, index=index), 2)
    a, b = ak.unzip(pairs)
    pairs = pairs[(a.muon == b.muon) & (a.charge != b.charge)]
    paired = ak.num(pairs) > 0
    pairs, leptons, index = pairs[paired], leptons[paired], index[paired]
    best = ak.argmin(abs(mass(*ak.unzip(pairs)) - 91.2), axis=1, keepdims=True, mask_identity=False)
    a, b = ak.unzip(ak.flatten(pairs[ak.from_regular(best)]))
    others = leptons[(index != a["index"]) & (index != b["index"])]
    third = ak.flatten(others[ak.from_regular(ak.argmax(others.pt, axis=1, keepdims=True, mask_identity=False))])
    met, met_phi = read("MET_pt")[keep][paired], read("MET_phi")[keep][paired]
    return {"q8": np.sqrt(2 * third.pt * met * (1 - np.cos(met_phi - third.phi)))}


def main():
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    query = dict(enumerate([q1, q2, q3, q4, q5, q6, q7, q8], 1))[int(sys.argv[1])]
    tree = uproot.open(sys.argv[2], handler=uproot.MemmapSource, array_cache=None)["Events"]
    edges = tree.common_entry_offsets()

    def chunk(start, stop):
        values = query(lambda name: tree[name].array(entry_start=start, entry_stop=stop))
        return {
            name: hist.Hist(hist.axis.Regular(100, *AXES[name])).fill(ak.to_numpy(v)).values(flow=True)
            for name, v in values.items()
        }

    with ThreadPoolExecutor(int(sys.argv[3])) as pool:
        parts = list(pool.map(chunk, edges[:-1], edges[1:]))
    print(json.dumps({name: sum(p[name] for p in parts).astype(int).tolist() for name in parts[0]}))


if __name__ == "__main__":
    main()
