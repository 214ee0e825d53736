"""Which samples are observed, signal and background, in stored results and in barn calc; and sums of ROOT files."""

import json
import shutil
import subprocess

import barn as package
import numpy as np
import pytest
import uproot
from harness import PROJECT, barn, barn_error

EVENTS = {"mu": 11, "loose": 5, "top": 20, "zprime": 3}
SAMPLES = {
    "mu": {"is_data": True},
    "loose": {"is_data": True, "group": "QCD"},
    "top": {"cross_section": 4},
    "zprime": {"cross_section": 0.5, "is_signal": True},
}


def run(directory, samples, luminosity=10, part=""):
    files = {name: directory / f"{name}{part}.csv" for name in samples}
    for name, path in files.items():
        path.write_text("x\n" + "1\n" * EVENTS[name])
    listed = {name: keys | {"files": str(files[name])} for name, keys in samples.items()}
    return package.open(samples={"luminosity": luminosity, "samples": listed}).run("hist('x', x, bins=1, range=(0, 2))")


def total(result, expression):
    return package.calc(result, f"h = {expression}")["h"].values().sum()


def test_signal_over_background(tmp_path):
    result = run(tmp_path, SAMPLES)
    assert total(result, 'signal["x"] / background["x"]') == pytest.approx(5 / (40 + 5))
    assert total(result, 'data["x"] - background["x"]') == pytest.approx(11 - 45)
    with pytest.raises(package.Error, match="with the signal or without"):
        total(result, 'zprime["x"] / simulation["x"]')
    plain = run(tmp_path, {name: SAMPLES[name] for name in ("mu", "loose", "top")})
    assert total(plain, 'simulation["x"]') == pytest.approx(40)
    with pytest.raises(package.Error, match="no sample of the result is signal"):
        total(plain, 'signal["x"]')
    unmarked = run(tmp_path, {"top": SAMPLES["top"], "zprime": {"cross_section": 0.5, "group": "signal"}})
    assert total(unmarked, 'signal["x"]') == pytest.approx(5)
    with pytest.raises(package.Error, match="among the backgrounds"):
        total(unmarked, 'background["x"]')


@pytest.mark.parametrize("group", ["SingleMuon", "EGamma_2018", "Run2016B"])
def test_data_in_the_group_of_its_stream_is_observed(tmp_path, group):
    result = run(tmp_path, SAMPLES | {"loose": {"is_data": True, "group": group}})
    assert (total(result, 'data["x"]'), total(result, 'background["x"]')) == pytest.approx((16, 40))


@pytest.mark.parametrize("ending", ["json", "zip"])
def test_stored_data_is_an_estimate_only_where_it_was_run_as_one(tmp_path, ending):
    run(tmp_path, SAMPLES).save(tmp_path / "new.json")
    stored = json.loads((tmp_path / "new.json").read_text())
    # The first release wrote a group, and no role.
    del stored["samples"]["loose"]["is_estimate"]
    (tmp_path / "old.json").write_text(json.dumps(stored))
    for name, observed, expected in ("new", 11, 45), ("old", 16, 40):
        barn("merge", tmp_path / f"{name}.json", "-o", tmp_path / f"again.{ending}")
        barn("card", tmp_path / f"again.{ending}", "x", "-o", tmp_path / "workspace.json")
        workspace = json.loads((tmp_path / "workspace.json").read_text())
        assert workspace["observations"][0]["data"] == [observed]
        assert sum(sample["data"][0] for sample in workspace["channels"][0]["samples"]) == pytest.approx(expected + 5)
    described = package.load(tmp_path / "old.json").describe({"samples": {"loose": {"group": "ABCD"}}})
    assert total(described, 'data["x"]') == 11


def add(target, *paths):
    subprocess.run(["hadd", "-f", "-v", "0", target, *paths], check=True, capture_output=True)


def test_a_sum_of_normalised_parts_is_refused(tmp_path):
    """The fixture is hadd's sum of the first two files of the next test."""
    path = PROJECT / "tests/fixtures/parts-hadd.root"
    assert uproot.open(path)["x_top"].values() == pytest.approx([2 * 40])
    (tmp_path / "a.barn").write_text(f"weight(lookup('{path}', 'x_top')(x))")
    (tmp_path / "x.csv").write_text("x\n1\n")
    for words in ["plot", path], ["merge", path], ["run", tmp_path / "a.barn", tmp_path / "x.csv"]:
        assert "2 parts of sample 'top'" in barn_error(*words)


@pytest.mark.skipif(not shutil.which("hadd"), reason="ROOT is not on the PATH")
def test_what_hadd_may_add(tmp_path):
    def saved(name, samples, **options):
        run(tmp_path, samples, part=name, **options).save(tmp_path / f"{name}.root")
        return tmp_path / f"{name}.root"

    top, total_path = {"top": SAMPLES["top"]}, tmp_path / "sum.root"
    first, second = saved("a", SAMPLES), saved("b", top)
    add(total_path, first, second)
    assert "2 parts of sample 'top'" in barn_error("plot", total_path)

    add(total_path, second, saved("signal", {"zprime": SAMPLES["zprime"]}), saved("later", top, luminosity=30))
    assert {name: h.values().sum() for name, h in package.load(total_path).histograms.items()} == pytest.approx(
        {"x_top": 160, "x_zprime": 5}
    )
    assert "both hold sample 'top'" in barn_error("merge", total_path, first)

    stated = {"top": {"cross_section": 4, "sum_of_weights": 40}, "mu": SAMPLES["mu"]}
    add(total_path, saved("c", stated), saved("d", stated))
    assert np.allclose([package.load(total_path)[name].values() for name in ("x_top", "x_mu")], [[40], [22]])


@pytest.mark.parametrize("older", ['{"273150": [[1, 9]]}', "\ufeff[1, 2]", '{"channels": ["ee", "mm"]}'])
def test_no_output_replaces_other_json(tmp_path, older):
    result, other = tmp_path / "result.json", tmp_path / "golden.json"
    run(tmp_path, SAMPLES).save(result)
    other.write_text(older)
    for words in ["card", result, "x"], ["merge", result], ["calc", result, 'h = data["x"]']:
        assert "JSON file that barn did not write" in barn_error(*words, "-o", other)
    with pytest.raises(package.Error, match="barn did not write"):
        package.load(result).card(other, "x")
    assert other.read_text() == older
    barn("card", result, "x", "-o", other, "--force")
    barn("card", result, "x", "-o", other, "--blind")
    assert json.loads(other.read_text())["observations"][0]["data"] == pytest.approx([45])
