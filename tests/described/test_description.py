"""Roles and uncertainties from the file of samples, against NumPy. A workspace shows them as numbers."""

import json

import barn as package
import numpy as np
import pytest
import uproot
from described.toy_samples import FAMILIES, card, templates
from harness import barn, barn_error


def sides(modifier):
    return np.array([modifier["hi_data"], modifier["lo_data"]])


def inner(outputs):
    return outputs["histograms"]["x"]["storage"]["values"][1:-1]


def test_a_variation_sample_enters_no_nominal_sum(toys, tmp_path):
    path = toys.run(tmp_path, toys.describe(), "-o", tmp_path / "out.root", "--root-names", "{group}_{Variation}")
    result, others = json.loads(path.read_text()), toys.yields("w", 15) + toys.yields("stop", 3)
    assert inner(result) == pytest.approx(toys.yields("tt", 40) + others)
    assert inner(result["variations"]["hdamp_up"]) == pytest.approx(toys.yields("hdamp", 44) + others)
    with uproot.open(tmp_path / "out.root") as file:
        assert file["tt_hdampUp"].values() == pytest.approx(toys.yields("hdamp", 44))
        assert "hdamp" not in file
    found = card(path)
    assert list(found) == ["stop", "w", "tt", "fakes"]
    up = toys.yields("hdamp", 44)
    assert sides(found["tt"]["hdamp"]) == pytest.approx(np.array([up, 2 * toys.yields("tt", 40) - up]))
    assert "hdamp" not in found["w"]


@pytest.mark.parametrize("target", ["tt", "top"])
def test_a_variation_replaces_one_sample_or_its_whole_group(toys, tmp_path, target):
    changes = {"tt": {"group": "top"}, "tt_more": {"group": "top", "cross_section": 5}}
    path = toys.run(tmp_path, toys.describe(hdamp={"variation_of": target}, **changes))
    expected = toys.yields("hdamp", 44) + (toys.yields("tt_more", 5) if target == "tt" else 0)
    assert card(path)["top"]["hdamp"]["hi_data"] == pytest.approx(expected)
    total = inner(json.loads(path.read_text())["variations"]["hdamp_up"])
    assert total == pytest.approx(expected + toys.yields("w", 15) + toys.yields("stop", 3))


@pytest.mark.parametrize(("group", "is_observed"), [("fakes", False), ("data-driven", False), ("Data 2018", True)])
def test_data_in_a_group_of_its_own_is_a_background(toys, tmp_path, group, is_observed):
    found = card(toys.run(tmp_path, toys.describe(fakes={"group": group})))
    observed = json.loads((tmp_path / "workspace.json").read_text())["observations"][0]["data"]
    assert observed == list(toys.yields("data") + is_observed * toys.yields("fakes"))
    assert group not in found if is_observed else found[group][""] == list(toys.yields("fakes"))


def test_each_way_to_combine(toys, tmp_path):
    rates = {"lumi": {"rate": 1.016}, "method": {"rate": [0.7, 1.5], "samples": "fakes"}}
    path = toys.run(tmp_path, toys.describe({**FAMILIES, **rates}))
    found, nominal = card(path), toys.yields("tt", 40)
    scales, pdfs = toys.family("tt", 40, "LHEScaleWeight"), toys.family("tt", 40, "LHEPdfWeight")
    both = np.array([[1], [-1]])
    assert sides(found["tt"]["scale"]) == pytest.approx(np.array([scales.max(0), scales.min(0)]))
    assert sides(found["tt"]["pdf"]) == pytest.approx(nominal + both * pdfs.std(0, ddof=1))
    assert sides(found["tt"]["jes"]) == pytest.approx(nominal + both * (toys.yields("tt", 40, jes=1.1) - nominal))
    assert found["tt"]["lumi"] == {"hi": 1.016, "lo": 1 / 1.016} and "method" not in found["tt"]
    assert found["fakes"]["method"] == {"hi": 1.5, "lo": 0.7} and "lumi" not in found["fakes"]

    later = tmp_path / "later.yaml"
    later.write_text(
        "uncertainties:\n  pdf: {hessian: 'pdf*', samples: [tt]}\n  isr: {up: scale5, down: scale0}\n"
        "  unused: {ignore: [scale1, scale2, scale3, scale4]}\n"
    )
    barn("merge", path, "--samples", later, "-o", path)
    found = card(path)
    assert sides(found["tt"]["pdf"]) == pytest.approx(nominal + both * np.sqrt(((pdfs - nominal) ** 2).sum(0)))
    assert sides(found["tt"]["isr"]) == pytest.approx(scales[[5, 0]])
    assert set(found["w"]) == {"", "staterror_x", "isr", "jes"}


def test_a_numbered_family_asks_for_its_line(toys, tmp_path):
    path = toys.run(tmp_path, toys.describe({"pdf": FAMILIES["pdf"]}))
    message = barn_error("card", path, "x", "-o", tmp_path / "card.txt")
    assert 'uncertainties: {scale: {envelope: "scale*"}}' in message
    assert not list(tmp_path.glob("card*"))


def test_a_variation_counts_once(toys, tmp_path):
    path = toys.run(tmp_path, toys.describe({**FAMILIES, "all": {"envelope": "s*"}}))
    assert "both the uncertainties 'scale' and 'all'" in barn_error("card", path, "x", "-o", tmp_path / "card.txt")


@pytest.mark.parametrize(
    ("uncertainty", "sample", "words"),
    [
        ({"rate": 0.016}, {}, "such as 1.05 for 5%"),
        ({"rate": "1.6%"}, {}, "such as 1.05 for 5%"),
        (1.016, {}, "{rate: 1.05}"),
        ({"envelop": "a*"}, {}, "unknown key 'envelop'"),
        ({"rate": 1.1, "hessian": "a*"}, {}, "only one of"),
        ({"rate": 1.1, "samples": "stpo"}, {}, "did you mean 'stop'"),
        ({}, {"variation_of": "nothing", "variation": "a_up"}, "'variation_of' of sample 'w'"),
        ({}, {"variation_of": "tt"}, "needs the name of its variation"),
        ({}, {"is_signal": "maybe"}, "true or false"),
        ({}, {"is_singal": True}, "write 'is_signal'"),
    ],
)
def test_mistakes(toys, tmp_path, uncertainty, sample, words):
    assert words in toys.run(tmp_path, toys.describe({"u": uncertainty}, w=sample), status=1)


def test_a_colour_that_became_a_comment(toys, tmp_path):
    (tmp_path / "s.yaml").write_text("samples:\n  a:\n    files: a.root\n    color: #3f90da\n")
    assert "in quotes" in barn_error("run", toys.analysis, "--samples", tmp_path / "s.yaml")


def test_python_takes_a_dict(toys, tmp_path):
    path = toys.run(tmp_path, toys.describe(w={"label": "W → 𝜇ν"}))
    changes = {"files": toys.directory / "w.root", "cross_section": np.float32(15), "label": "W → 𝜇ν"}
    result = package.open(samples=toys.describe(w=changes)).run(toys.analysis)
    assert json.loads(result.to_json())["samples"] == json.loads(path.read_text())["samples"]
    result.card(tmp_path / "python.json", "x")
    assert templates(tmp_path / "python.json") == card(path)
    described = result.describe({"samples": {"w": {"is_signal": True}, "stop": {"is_signal": False}}})
    described.save(tmp_path / "described.zip")
    package.load(tmp_path / "described.zip").card(tmp_path / "python.json", "x")
    assert [name for name, found in templates(tmp_path / "python.json").items() if "mu" in found] == ["w"]
    with pytest.raises(package.Error, match="no sample 'z'"):
        result.describe({"samples": {"z": {"color": "red"}}})


def test_the_report_names_each_role(toys, tmp_path):
    rows = barn("merge", toys.run(tmp_path, toys.describe())).stdout.splitlines()
    assert "fakes:" in rows and "hdamp:" not in rows
    assert [row.split()[1] for row in rows[-6:]] == ["simulation", "variation", "simulation", "signal", "data", "from"]


def test_data_that_only_its_group_makes_a_background_is_refused(toys, tmp_path):
    def describe(group):
        description = toys.describe(fakes={"group": group})
        del description["samples"]["data"]
        return description

    (tmp_path / "eras.json").write_text(json.dumps(describe("Stream A")))
    assert "'group: data Stream A'" in barn_error("run", toys.analysis, "--samples", tmp_path / "eras.json")
    assert "data Stream A" not in card(toys.run(tmp_path, describe("data Stream A")))
    for group in "data-driven QCD", "Nonprompt":
        assert card(toys.run(tmp_path, describe(group)))[group][""] == list(toys.yields("fakes"))
    assert "QCD" in card(toys.run(tmp_path, toys.describe(fakes={"group": "QCD"})))
