"""examples/leptons, against plain loops, iminuit and CMS's own masses."""

import json
import subprocess
import sys
from itertools import combinations

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from harness import PROJECT, barn, barn_json, public_data
from stats.fitting import check_against_iminuit

EXAMPLE = PROJECT / "examples" / "leptons"


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    directory = tmp_path_factory.mktemp("toys")
    subprocess.run([sys.executable, EXAMPLE / "make_samples.py", directory, "20000"], check=True)
    return directory


def mass(leptons):
    total = np.zeros(4)
    for lepton in leptons:
        p = lepton["pt"] * np.array([np.cos(lepton["phi"]), np.sin(lepton["phi"]), np.sinh(lepton["eta"])])
        total += [np.sqrt(lepton["mass"] ** 2 + p @ p), *p]
    return np.sqrt(total[0] ** 2 - total[1:] @ total[1:])


def read(path):
    return uproot.open(path)["Events"].arrays(how="zip").tolist()


def contents(result, name):
    return np.array(result["histograms"][name]["storage"]["values"])[1:-1]


def check_z_fit(events, tmp_path):
    barn("run", EXAMPLE / "dimuon.barn", events, "-o", tmp_path / "dimuon.json")
    values = contents(json.loads((tmp_path / "dimuon.json").read_text()), "z")
    pairs = [event["Muon"] for event in read(events) if sorted(m["charge"] for m in event["Muon"]) == [-1, 1]]
    expected, edges = np.histogram([mass(p) for p in pairs if min(m["pt"] for m in p) > 20], 80, (70, 110))
    assert values.tolist() == expected.tolist()
    fit = barn_json("fit", tmp_path / "dimuon.json", "z", "--signal", "breit-wigner", "-o", tmp_path / "z.svg")
    assert "<svg" in (tmp_path / "z.svg").read_text()
    start = dict(signal=values.sum(), mean=91, width=3, background=values.sum() / 20, slope=-0.05)
    print("distance from iminuit, in errors:", check_against_iminuit(fit, edges, values, start))
    return fit["parameters"]["mean"]["value"]


def test_z_fit(toys, tmp_path):
    assert check_z_fit(toys / "dimuon.root", tmp_path) == pytest.approx(91.19, abs=0.2)


def as_events(table, count, path):
    """CMS's tables have the columns pt1, pt2 and so on."""
    names = {"pt": "pt", "eta": "eta", "phi": "phi", "charge": "Q"}
    fields = {name: table[[f"{stem}{i + 1}" for i in range(count)]].to_numpy() for name, stem in names.items()}
    zero = 0 * fields["pt"]
    fields |= {"mass": zero + 0.10566, "pfRelIso03_all": zero, "dxy": zero, "dz": zero}
    muons = ak.from_regular(ak.zip(fields))
    collections = {"Muon": muons, "Electron": muons[muons.pt < 0]}
    with uproot.recreate(path) as file:
        file.mktree("Events", {name: ak.type(values).content for name, values in collections.items()})
        file["Events"].extend(collections)
    return path


def test_z_fit_of_cms_data(tmp_path):
    events = as_events(pd.read_csv(public_data("csv", "Zmumu_Run2011A.csv")), 2, tmp_path / "events.root")
    assert check_z_fit(events, tmp_path) == pytest.approx(90.8, abs=0.2)


def higgs_mass(event):
    leptons = [
        lepton | {"kind": kind}
        for kind, pt, eta in [("Muon", 5, 2.4), ("Electron", 7, 2.5)]
        for lepton in event[kind]
        if lepton["pt"] > pt and abs(lepton["eta"]) < eta and lepton["pfRelIso03_all"] < 0.4
    ]
    pts = sorted(lepton["pt"] for lepton in leptons)
    if len(leptons) != 4 or pts[3] <= 20 or pts[2] <= 10:
        return None
    pairs = [(a, b) for a, b in combinations(leptons, 2) if a["kind"] == b["kind"] and a["charge"] != b["charge"]]
    first = min(pairs, key=lambda pair: abs(mass(pair) - 91.1876))
    second = [lepton for lepton in leptons if lepton not in first]
    return mass(leptons) if 40 < mass(first) < 120 and 12 < mass(second) < 120 else None


def test_higgs(toys, tmp_path):
    barn("run", EXAMPLE / "higgs.barn", "--samples", toys / "higgs.json", "-o", tmp_path / "higgs.json")
    data = json.loads((tmp_path / "higgs.json").read_text())["samples"]["data"]
    masses = [m for m in map(higgs_mass, read(toys / "data.root")) if m]
    expected, edges = np.histogram(masses, 55, (70, 180))
    assert data["cutflow"][-1]["events"] == len(masses) > 1000
    assert contents(data, "m4l").tolist() == expected.tolist()

    fit = barn_json("fit", tmp_path / "higgs.json", "m4l", "--range", 106, 150, "--background", "poly1")
    start = dict(signal=150, mean=125, sigma=1.5, background=400, c1=0)
    check_against_iminuit(fit, edges[18:41], expected[18:40], start)
    assert fit["parameters"]["mean"]["value"] == pytest.approx(125, abs=0.5)


def test_higgs_candidates_of_cms_have_their_published_masses(tmp_path):
    table = pd.read_csv(public_data("csv", "4mu_2012.csv"))
    result = barn_json("run", EXAMPLE / "higgs.barn", as_events(table, 4, tmp_path / "events.root"))
    assert contents(result, "m4l").tolist() == np.histogram(table["M"], 55, (70, 180))[0].tolist()
