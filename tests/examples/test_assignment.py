"""The example that assigns jets with a model, against XGBoost on features from plain NumPy."""

import gzip
import itertools
import shutil

import numpy as np
import uproot
import xgboost
from harness import PROJECT, barn_json, public_data


def momentum(*particles):
    pt, eta, phi, mass = np.array([[p["pt"], p["eta"], p["phi"], p["mass"]] for p in particles]).T
    return np.sum([np.hypot(pt * np.cosh(eta), mass), pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)], axis=1)


def mass(*particles):
    energy, *spatial = momentum(*particles)
    return np.sqrt(energy**2 - np.dot(spatial, spatial))


def distance(a, b):
    return np.hypot(a["eta"] - b["eta"], (a["phi"] - b["phi"] + np.pi) % (2 * np.pi) - np.pi)


def features(lepton, four):
    a, b, hadronic, leptonic = four
    found = [distance(*pair) for pair in ((lepton, leptonic), (a, b), (a, hadronic), (b, hadronic))]
    found += [mass(lepton, leptonic), mass(a, b), mass(a, b, hadronic), np.hypot(*momentum(a, b, hadronic)[1:3])]
    return found + [jet[field] for field in ("pt", "btagCSVV2", "qgl") for jet in four]


def test_the_best_assignment(tmp_path):
    path = public_data("root/nanoAOD_2015_CMS_Open_Data_ttbar.root")
    model = shutil.copy(public_data("models/model_even.json.gz"), tmp_path)
    booster = xgboost.Booster(
        {"nthread": 1}, model_file=bytearray(gzip.decompress(tmp_path.joinpath(model).read_bytes()))
    )
    # The file has few events, so the cuts are loosened.
    lines = (PROJECT / "examples/ttbar/assignment.barn").read_text().splitlines()
    loose = {"electrons": "[]", "muons": "Muon[:1]", "jets": "Jet[:6]"}
    lines = [f"{name} = {loose[name]}" if (name := line.split(" =")[0]) in loose else line for line in lines]
    (tmp_path / "a.barn").write_text("\n".join(lines))

    masses = []
    wanted = "/(Jet|Muon)_(pt|eta|phi|mass|qgl|btagCSVV2)$/"
    for event in uproot.open(path)["Events"].arrays(filter_name=wanted, how="zip").tolist():
        if event["Muon"] and len(event["Jet"]) >= 4:
            ways = [four for four in itertools.permutations(event["Jet"][:6], 4) if four[0]["pt"] < four[1]["pt"]]
            scores = booster.inplace_predict(
                np.array([features(event["Muon"][0], four) for four in ways]), predict_type="margin"
            )
            masses.append(mass(*ways[scores.argmax()][:3]))
    found = barn_json("run", tmp_path / "a.barn", path)["histograms"]["top_mass"]["storage"]["values"]
    assert len(masses) > 5
    assert found[1:-1] == np.histogram(masses, 25, (50, 550))[0].tolist()
