"""examples/ttbar against the same analysis in Awkward Array, which shares no code with it."""

import json
import shlex
import shutil
import subprocess
import sys

import awkward as ak
import hist
import numpy as np
import pyhf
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
    scale = json.loads((directory / "samples.json").read_text())["samples"][name]["cross_section"] * 10 / 25000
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
    factors = smearing(directory / f"{name}.root")
    assert (ak.mean(factors), ak.std(factors)) == pytest.approx((1, 0.05), abs=0.001)
    compare(variations.pop("pt_res_up"), analyse(columns, factors), scale)
    assert not variations


def smearing(path):
    """barn's random numbers for the smeared variation."""
    draws = "[gauss(1, 0.05, key=(run, luminosityBlock, event, i)) for i in range(len(Jet))]"
    return ak.Array([json.loads(line)[draws] for line in barn("scan", draws, path, "--json").stdout.splitlines()])


def fill(values, weights=1):
    return hist.Hist.new.Reg(25, 50, 550).Weight().fill(values, weight=weights)


def own_samples(directory, name, cross_section):
    """A process in pyhf's form, for each region."""
    path, scale = directory / f"{name}.root", cross_section * 10 / 25000
    columns = load(path)
    moved = {"pt_scale": analyse(columns, 1.03)[1], "pt_res": analyse(columns, smearing(path))[1]}
    for region, (values, jets) in analyse(columns)[1].items():
        nominal = fill(values, scale)
        ups = {source: fill(regions[region][0], scale) for source, regions in moved.items()}
        ups |= {f"btag_var_{i}": fill(values, scale * (1 + 0.075 * jets.pt[:, i] / 50)) for i in range(4)}
        ups |= {"scale_var": nominal * 1.025} if name == "wjets" else {}
        modifiers = [("staterror", f"staterror_{region}", np.sqrt(nominal.variances()).tolist())]
        for source, up in ups.items():
            down = (2 * nominal.values() - up.values()).clip(0)
            modifiers.append(("histosys", source, {"hi_data": up.values().tolist(), "lo_data": down.tolist()}))
        rates = {"lumi": 1.03} | ({"single_top_rate": 1.1} if name == "single_top" else {})
        modifiers += [("normsys", source, {"hi": rate, "lo": 1 / rate}) for source, rate in rates.items()]
        modifiers += [("normfactor", "mu", None)] * (name == "ttbar")
        modifiers = [dict(zip(("type", "name", "data"), modifier, strict=True)) for modifier in modifiers]
        yield region, {"name": name, "data": nominal.values().tolist(), "modifiers": modifiers}


def own_workspace(directory):
    channels = {"4j1b": [], "4j2b": []}
    for name, cross_section in ("ttbar", 729.84), ("single_top", 234.8), ("wjets", 900):
        for region, sample in own_samples(directory, name, cross_section):
            channels[region].append(sample)
    for _, *backgrounds in channels.values():  # the manual's rule for a bin with no background
        largest = max(backgrounds, key=lambda sample: sum(sample["data"]))
        sides = [side for m in largest["modifiers"] if m["type"] == "histosys" for side in m["data"].values()]
        for i in np.flatnonzero(np.sum([sample["data"] for sample in backgrounds], axis=0) == 0):
            for values in largest["data"], *sides:
                values[i] = max(values[i], 1e-6)
    data = [analyse(load(path))[1] for path in directory.glob("data_*.root")]
    observed = {region: sum(fill(part[region][0]) for part in data).values().tolist() for region in channels}
    return {
        "channels": [{"name": region, "samples": samples} for region, samples in channels.items()],
        "observations": [{"name": region, "data": values} for region, values in observed.items()],
        "measurements": [{"name": "own", "config": {"poi": "mu", "parameters": []}}],
        "version": "1.0.0",
    }


@pytest.mark.filterwarnings("ignore:jsonschema.RefResolver")
def test_the_commands_of_the_readme_fit_as_an_independent_workspace_does(directory, tmp_path):
    (tmp_path / "samples").symlink_to(directory)
    shutil.copy(EXAMPLE / "ttbar.barn", tmp_path)
    for line in (EXAMPLE / "README.md").read_text().splitlines():
        if line.startswith("barn "):
            barn(*shlex.split(line)[1:], cwd=tmp_path)
    assert {"4j1b.png", "4j2b.png", "plots.html", "card.txt", "card.shapes.root"} <= {
        path.name for path in tmp_path.iterdir()
    }
    fits = []
    for spec in json.loads((tmp_path / "workspace.json").read_text()), own_workspace(directory):
        workspace = pyhf.Workspace(spec)
        model = workspace.model()
        best, cost = pyhf.infer.mle.fit(workspace.data(model), model, return_fitted_val=True, tolerance=1e-10)
        fits.append({"cost": float(cost), **dict(zip(model.config.par_names, best, strict=True))})
    assert fits[0] == pytest.approx(fits[1], abs=1e-3)
    assert fits[0]["mu"] == pytest.approx(1.2, abs=0.2)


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
    del expected["data"], samples["samples"]["data"]
    for name in expected:
        sample = "--samples", directory / "samples.json", "--sample", name
        barn("skim", tmp_path / "one.barn", *sample, "--to", f"/store/one/{name}")
        barn("skim", tmp_path / "two.barn", *sample, "--to", f"/store/two/{name}")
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
