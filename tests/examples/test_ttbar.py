"""examples/ttbar against the same analysis in Awkward Array, which shares no code with it."""

import json
import subprocess
import sys

import awkward as ak
import numpy as np
import pytest
import uproot
from harness import PROJECT, barn, barn_json, public_data

EXAMPLE = PROJECT / "examples/ttbar"
EDGES = [-np.inf, *np.linspace(50, 550, 26), np.inf]
CUTS = ["one lepton", "four jets", "a b tag"]


def load(path):
    with uproot.open(path) as file:
        arrays = file["Events"].arrays(filter_name=["Electron_*", "Muon_*", "Jet_*"])
    return {name: ak.values_astype(arrays[name], np.float64) for name in arrays.fields}


def select(c, jet_scale=1.0):
    """The numbers of electrons and muons, and the jets."""
    electron = (c["Electron_pt"] > 30) & (abs(c["Electron_eta"]) < 2.1) & (c["Electron_cutBased"] == 4)
    electron = electron & (c["Electron_sip3d"] < 4)
    muon = (c["Muon_pt"] > 30) & (abs(c["Muon_eta"]) < 2.1) & (c["Muon_tightId"] != 0) & (c["Muon_sip3d"] < 4)
    muon = muon & (c["Muon_pfRelIso04_all"] < 0.15)
    pt, eta, phi = c["Jet_pt"] * jet_scale, c["Jet_eta"], c["Jet_phi"]
    parts = {"x": pt * np.cos(phi), "y": pt * np.sin(phi), "z": pt * np.sinh(eta)}
    jets = ak.zip({**parts, "t": np.hypot(pt * np.cosh(eta), c["Jet_mass"]), "pt": pt, "b": c["Jet_btagCSVV2"] > 0.5})
    return ak.sum(electron, axis=1), ak.sum(muon, axis=1), jets[(pt > 30) & (abs(eta) < 2.4) & (c["Jet_jetId"] == 6)]


def top_mass(jets):
    a, b, c = ak.unzip(ak.combinations(jets, 3))
    x, y, z, t = ((a[part] + b[part] + c[part])[a.b | b.b | c.b] for part in "xyzt")
    return ak.flatten(np.sqrt(t**2 - x**2 - y**2 - z**2)[ak.argmax(np.hypot(x, y), axis=1, keepdims=True)])


def analyse(columns, jet_scale=1.0):
    """The events after each cut, and for each region its values and jets."""
    electrons, muons, jets = select(columns, jet_scale)
    tags = ak.sum(jets.b, axis=1)
    passed = np.cumprod([ak.to_numpy(cut) for cut in (electrons + muons == 1, ak.num(jets) >= 4, tags >= 1)], axis=0)
    one, two = jets[(passed[-1] == 1) & (tags == 1)], jets[(passed[-1] == 1) & (tags >= 2)]
    return passed.sum(axis=1).tolist(), {"4j1b": (ak.sum(one.pt, axis=1), one), "4j2b": (top_mass(two), two)}


def compare(found, expected, scale, factor=lambda jets: 1):
    counts, regions = expected
    assert [(row["name"], row["events"]) for row in found["cutflow"]] == list(zip(CUTS, counts, strict=True))
    for name, (values, jets) in regions.items():
        weights = np.full(len(jets), scale) * np.asarray(factor(jets))
        bins = np.digitize(ak.to_numpy(values), EDGES) - 1
        for part, power in ("values", 1), ("variances", 2):
            sums = np.bincount(bins, weights**power, len(EDGES) - 1)
            assert found["histograms"][name]["storage"][part] == pytest.approx(sums, rel=1e-11), (name, part)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ttbar")
    subprocess.run([sys.executable, EXAMPLE / "make_samples.py", directory, "25000"], check=True)
    barn("run", EXAMPLE / "ttbar.barn", "--samples", directory / "samples.json", "-o", directory / "result.json")
    return directory


@pytest.mark.parametrize("name", ["ttbar", "single_top", "wjets"])
def test_every_bin_of_every_variation(directory, name):
    found = json.loads((directory / "result.json").read_text())["samples"][name]
    scale = json.loads((directory / "samples.json").read_text())["samples"][name]["cross_section"] * 3378 / 25000
    columns = load(directory / f"{name}.root")
    nominal, variations = analyse(columns), found["variations"]
    assert name != "ttbar" or all(len(values) > 2000 for values, _ in nominal[1].values())
    compare(found, nominal, scale)
    compare(variations.pop("pt_scale_up"), analyse(columns, 1.03), scale)
    for way, sign in ("up", 1), ("down", -1):
        for i in range(4):
            varied = variations.pop(f"btag_var_{i}_{way}")
            compare(varied, nominal, scale, lambda jets, i=i, sign=sign: 1 + sign * 0.075 * jets.pt[:, i] / 50)
        if name == "wjets":
            compare(variations.pop(f"scale_var_{way}"), nominal, scale * (1 + sign * 0.025))

    # Given barn's random numbers, the smeared variation must follow too.
    draws = "[gauss(1, 0.05, key=(run, luminosityBlock, event, i)) for i in range(len(Jet))]"
    lines = barn("scan", draws, directory / f"{name}.root", "--json").stdout.splitlines()
    factors = ak.Array([json.loads(line)[draws] for line in lines])
    assert (ak.mean(factors), ak.std(factors)) == pytest.approx((1, 0.05), abs=0.001)
    compare(variations.pop("pt_res_up"), analyse(columns, factors), scale)
    assert not variations


def test_pyhf_recovers_an_injected_signal(directory):
    command = [sys.executable, EXAMPLE / "fit.py", directory / "result.json", "1.2"]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    value, error = next(map(float, line.split()[1::2]) for line in lines if line.startswith("strength"))
    assert 0 < error < 0.3 and abs(value - 1.2) < error / 10


def test_open_data_gives_the_same_objects_and_cut_flow(tmp_path):
    path = public_data("root", "nanoAOD_2015_CMS_Open_Data_ttbar.root")
    columns = load(path)
    compare(barn_json("run", EXAMPLE / "ttbar.barn", path), analyse(columns), 1.0)

    uncut = [line for line in (EXAMPLE / "ttbar.barn").read_text().split("\nfor ")[0].splitlines() if line[:3] != "cut"]
    fills = [f'hist("{name}", len({name}), bins=20, range=(0, 20))' for name in ("electrons", "muons", "jets")]
    (tmp_path / "counts.barn").write_text("\n".join(uncut + fills))
    found = barn_json("run", tmp_path / "counts.barn", path)["histograms"]
    electrons, muons, jets = select(columns)
    for name, counts in {"electrons": electrons, "muons": muons, "jets": ak.num(jets)}.items():
        assert found[name]["storage"]["values"][1:-1] == np.bincount(counts, minlength=20).tolist()


def test_skims_give_the_same_yields_in_every_variation(directory, tmp_path, monkeypatch):
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))
    samples, text = json.loads((directory / "samples.json").read_text()), (EXAMPLE / "ttbar.barn").read_text()
    (tmp_path / "one.barn").write_text(text)
    (tmp_path / "two.barn").write_text(text + "if len(jets) == 4:\n    skim('four')\nelse:\n    skim('more')\n")
    expected = json.loads((directory / "result.json").read_text())["samples"]
    for name in expected:
        barn("skim", tmp_path / "one.barn", directory / f"{name}.root", "--to", f"/store/one/{name}")
        barn("skim", tmp_path / "two.barn", directory / f"{name}.root", "--to", f"/store/two/{name}")
        barn("store", "merge", f"/store/two/{name}/*", "--to", f"/store/merged/{name}")
    for files in "/store/one/{}", "/store/two/{}/*", "/store/merged/{}":
        for name, sample in samples["samples"].items():
            sample["files"] = files.format(name)
        (tmp_path / "samples.json").write_text(json.dumps(samples))
        found = barn_json("run", EXAMPLE / "ttbar.barn", "--samples", tmp_path / "samples.json")["samples"]
        for name, theirs in expected.items():
            assert found[name]["histograms"] == theirs["histograms"], (files, name)
            for variation, outputs in theirs["variations"].items():
                assert found[name]["variations"][variation]["histograms"] == outputs["histograms"], (files, variation)
