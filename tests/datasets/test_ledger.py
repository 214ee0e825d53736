"""Every generated event counts once in a normalisation, whatever was done to the files."""

import json
import shutil
import sys
from pathlib import Path

import barn as package
import h5py
import numpy as np
import pytest
import uproot
from harness import PROJECT, barn, barn_error, barn_json, public_data
from parallel.launch import mpirun

FILL = 'hist("x", x, bins=1, range=(0, 100))\n'
SPLIT = 'if x < 5:\n    skim("lo")\nelse:\n    skim("hi")\n'
X = np.arange(10.0)
W = np.array([1, -0.5, 2, 0.25, 1, 1, 3, -1, 0.5, 0.75])  # 8 in all, and 4.25 from x = 5 on


def write(name, x=X, runs=None, **others):
    with uproot.recreate(name) as file:
        tables = {"Events": {"x": x, "genWeight": W, "other": 2 * W}, **({"Runs": runs} if runs else {})}
        for key, value in {**tables, **others}.items():
            if isinstance(value, dict):
                file.mktree(key, {column: np.asarray(values).dtype for column, values in value.items()})
                file[key].extend({column: np.asarray(values) for column, values in value.items()})
            else:
                file[key] = value


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))
    write("a.root")
    write("b.root", X + 0.5)
    write("nano.root", runs={"genEventCount": [30, 10], "genEventSumw": [12.0, 4.0]})


def text(content, name="a.barn"):
    with open(name, "w") as file:
        file.write(content)
    return name


def arguments(*files, analysis=FILL, **keys):
    samples = {"luminosity": 1, "samples": {"mc": {"files": files, "xsec": 10, **keys}}}
    return "run", text(analysis), "--samples", text(json.dumps(samples), "samples.json")


def content(result):
    return result["histograms"]["x"]["storage"]["values"][1]


def found(*files, **keys):
    return content(barn_json(*arguments(*files, **keys)))


def refusal(*files, **keys):
    return barn_error(*arguments(*files, **keys))


def skim(analysis, *inputs, to):
    barn("skim", text(analysis), *inputs, "--to", to)
    return to


def cut(condition):
    return f'cut("c", {condition})\n'


def keep(*inputs, to="k.h5", condition="x >= 5", columns="x=x, genWeight=genWeight, other=other"):
    barn("run", text(cut(condition) + f"keep({columns})"), *inputs, "-o", to)
    return to


def test_the_tree_of_runs_tells_what_was_generated():
    assert found("nano.root") == 10 * 10 / 40
    assert found("nano.root", weight="genWeight") == 10 * 8 / 16
    assert found("nano.root", "a.root", weight="genWeight") == pytest.approx(10 * 16 / 24)
    assert found("nano.root", weight="other", sum_of_weights="events") == 10
    assert "sum_of_weights" in refusal("nano.root", weight="other")
    assert barn(*arguments("nano.root")).stdout.splitlines()[-1].split()[:4] == ["mc", "simulation", "10", "40"]

    write("old.root", runs={"genEventCount_": [40], "genEventSumw_": [16.0]})
    assert (found("old.root"), found("old.root", weight="genWeight")) == (2.5, 5)
    write("whole.root", runs={"genEventCount": [10], "genEventSumw": [8.0]})
    assert found("whole.root", weight="other") == 10
    write("data.root", runs={"run": [1]})
    assert found("data.root") == 10


def test_a_public_preselected_file():
    path = public_data("root", "nano_dy.root")
    with uproot.open(path) as file:
        weights, total = file["Events/genWeight"].array(library="np"), file["Runs/genEventSumw_"].array(library="np")
    analysis = FILL.replace(", x,", ", 1,")
    right = 10 * weights.sum(dtype="f8") / total.sum()
    assert found(str(path), weight="genWeight", analysis=analysis) == pytest.approx(right)


def test_keys_that_scale():
    keys = {"sum_of_weights": 100, "k_factor": 1.2}
    assert found("a.root", **keys) == pytest.approx(1.2)
    assert found("a.root", "b.root", **keys, filterEff=0.5) == pytest.approx(1.2)
    for own in (
        "weight(sample.k_factor)",
        "s = sample\nweight(s.k_factor / s.sum_of_weights)",
        "weight(sample.xsec * sample.luminosity / sample.sum_of_weights)",
    ):
        assert found("a.root", **keys, analysis=f"{own}\n{FILL}") == pytest.approx(1.2), own


def test_a_stated_total_allows_no_file_to_be_left_out():
    message = barn_error(*arguments("a.root", "missing.root", sum_of_weights=100), "--skip-bad-files")
    assert "none can be left out" in message


@pytest.mark.parametrize(("name", "total"), [("Runs.n", 50), ("Runs/n", 50), ("counts[2]", 200), ("one", 25)])
def test_a_total_that_the_files_hold(name, total):
    counts, one = (np.array([7.0, 200]), np.array([0.0, 1, 2])), (np.array([25.0]), np.array([0.0, 1]))
    for file in "c.root", "d.root":
        write(file, runs={"n": [20, 30]}, counts=counts, one=one)
    assert found("c.root", "d.root", sum_of_weights=name) == pytest.approx(10 * 20 / (2 * total))
    skim(SPLIT, "c.root", "d.root", to="/store/g")
    assert found("/store/g/*", sum_of_weights=name) == pytest.approx(10 * 20 / (2 * total))
    assert "counts[1] to counts[2]" in refusal("c.root", sum_of_weights="counts[0]")
    assert f"has no '{name}'" in refusal("a.root", sum_of_weights=name)


@pytest.mark.parametrize("weight", [None, "genWeight"])
def test_whatever_descends_from_files_is_normalised_as_they_are(weight):
    files = "a.root", "nano.root", "b.root"
    whole, high = found(*files, weight=weight), found(*files, weight=weight, analysis=cut("x >= 5") + FILL)
    barn("import", *files, "--to", "/store/all")
    skim(SPLIT, *files, to="/store/g")
    skim(SPLIT, "/store/all", "--own", "all", to="/store/h")
    skim(SPLIT, keep(*files, to="all.h5", condition="x >= 0"), to="/store/k")
    barn("store", "merge", "/store/g/*", "--to", "/store/merged")
    for inputs in (
        ["/store/all"],
        ["/store/g/*"],
        ["/store/k/*"],
        ["/store/merged"],
        ["/store/g/lo", "/store/h/hi"],
        [skim(cut("x < 2"), "/store/g/lo", to="/store/few"), skim(cut("x >= 2"), "/store/merged", to="/store/rest")],
    ):
        assert found(*inputs, weight=weight) == whole, inputs
    for name in "/store/g/hi", keep(*files), keep("/store/merged", to="m.h5"), keep("all.h5", to="again.h5"):
        assert found(name, weight=weight) == high, name


def test_parts_merge_to_the_bits_of_the_whole():
    skim(SPLIT, "a.root", "nano.root", to="/store/g")
    parts = {"whole": ["/store/g/*", "b.root"], "1": ["/store/g/hi"], "2": ["b.root"], "3": ["/store/g/lo"]}
    for name, files in parts.items():
        barn(*arguments(*files, weight="genWeight", k_factor=1.1), "-o", f"{name}.json")
    whole, merged = barn_json("merge", "whole.json"), barn_json("merge", "3.json", "2.json", "1.json")
    assert (merged["samples"], merged["state"]) == (whole["samples"], whole["state"])
    assert content(merged) == pytest.approx(11 * 24 / 32)


def test_overlapping_skims_are_refused_and_merge_to_each_event_once():
    wide, narrow = skim(cut("x > 2"), "a.root", to="/store/wide"), skim(cut("x > 6"), "a.root", to="/store/narrow")
    for inputs in (wide, narrow), ("a.root", narrow):
        assert "count twice" in refusal(*inputs)
        assert "count twice" in refusal(*inputs, is_data=True)
        assert "count twice" in barn_error("run", text(FILL), *inputs)
        assert "count twice" in barn_error("stats", *inputs)
    barn("store", "merge", narrow, wide, "--to", "/store/merged")
    assert found("/store/merged") == 7
    assert sorted(json.loads(row)["x"] for row in barn("scan", "x", "/store/merged", "--json").stdout.splitlines()) == [
        *range(3, 10)
    ]

    for name, factor in ("one", 1), ("two", 2):
        skim(f"keep(y={factor} * x)", "a.root", to=f"/store/{name}")
    assert "another analysis" in barn_error("store", "merge", "/store/one", "/store/two", "--to", "/store/no")


def test_weights_that_cancel_give_no_scale_and_still_merge():
    write("zero.root", Events={"x": X[:2], "genWeight": [1.0, -1.0]})
    half = 'hist("x", x, bins=1, range=(0, 0.5))'
    done = barn(*arguments("zero.root", analysis=half, weight="genWeight"), "-o", "zero.json")
    assert "add up to 0" in done.stderr
    assert np.isnan(package.load("zero.json")["x"].values()).all()
    barn(*arguments("a.root", analysis=half, weight="genWeight"), "-o", "a.json")
    assert content(barn_json("merge", "zero.json", "a.json")) == 10 * 2 / 8


def test_results_of_overlapping_skims_do_not_merge():
    for name, condition in ("wide", "x > 2"), ("narrow", "x > 6"):
        barn(*arguments(skim(cut(condition), "a.root", to=f"/store/{name}")), "-o", f"{name}.json")
    assert "count twice" in barn_error("merge", "wide.json", "narrow.json")
    with pytest.raises(package.Error, match="count twice"):
        package.load("wide.json") + package.load("narrow.json")


def test_a_skim_is_left_out_only_with_its_part_of_the_total(tmp_path):
    skim(SPLIT, "a.root", to="/store/g")
    skim(cut("x < 5"), "a.root", "--own", "all", to="/store/own")
    skim(SPLIT, "b.root", to="/store/h")
    (tmp_path / "a.root").unlink()
    assert content(barn_json(*arguments("/store/g/hi", "/store/h/*"), "--skip-bad-files")) == 10
    assert "cannot be left out" in barn_error(*arguments("/store/own", "/store/g/hi"), "--skip-bad-files")


def test_a_skim_without_a_ledger_has_its_totals(monkeypatch):
    monkeypatch.setenv("BARN_STORE", str(PROJECT / "tests/fixtures/store-1"))
    analysis, kept = FILL.replace(", x,", ", 1,"), [n for n in range(200) if n % 13 == 0 or n % 17 == 0]
    assert found("/store/skim", analysis=analysis) == pytest.approx(10 * len(kept) / 200)
    assert found("/store/skim", analysis=analysis, weight="weight") == pytest.approx(10 * sum(kept) / 4 / 4975)


def test_siblings_may_share_an_event_under_different_variations():
    varied = "x = vary(x, up=x + 2)\n"
    skim(varied + SPLIT, "a.root", to="/store/g")
    result = barn_json(*arguments("/store/g/*", analysis=varied + FILL))
    assert content(result) == content(result["variations"]["up"]) == 10
    skim(cut("x < 5"), "a.root", to="/store/fixed")
    assert "variation 'up'" in refusal("/store/fixed", "/store/g/hi")


def test_copies_count_each_and_a_moved_file_is_not_taken_for_two():
    shutil.copy("a.root", "copy.root")
    skim(SPLIT, "a.root", to="/store/g")
    skim(SPLIT, "copy.root", to="/store/h")
    assert found("/store/g/hi", "/store/h/hi") == 5
    assert found("/store/g/*", "/store/h/*") == 10
    assert "two names" in refusal("/store/g/lo", "/store/h/hi")


def test_a_file_that_is_generated_anew_under_one_name_is_another():
    skim(cut("x >= 5"), "a.root", "--own", "all", to="/store/first")
    write("a.root", X + 1)
    skim(cut("x >= 5"), "a.root", "--own", "all", to="/store/second")
    assert found("/store/first", "/store/second") == 10 * 11 / 20


def test_kept_rows():
    assert found(keep("a.root", columns="x=x")) == 5
    assert found(keep("a.root", to="w.h5"), keep("b.root", to="v.h5"), weight="genWeight") == 10 * 4.25 / 8
    with h5py.File("w.h5") as file:
        assert json.loads(file.attrs["barn_ledger"])[0]["sums"] == {"genWeight": [8]}
    assert "sum_of_weights" in refusal("w.h5", weight="other")
    assert found(keep("a.root", to="all.h5", condition="x >= 0"), weight="other") == 10
    assert "count twice" in refusal("k.h5", "w.h5")
    assert "count twice" in refusal("k.h5", "a.root")

    barn("scan", "x", "a.root", "--where", "x >= 5", "-o", "scan.h5")
    assert found("scan.h5") == 5
    barn("scan", "x", "a.root", "--where", "x >= 5", "--limit", 2, "-o", "few.h5")
    assert "how many events" in refusal("few.h5")
    barn("scan", "x", "-", "--where", "x >= 3", "-o", "piped.h5", input="x\n1\n2\n3\n4\n")
    assert found("piped.h5", sum_of_weights="events") == 5


def test_rows_that_were_kept_as_text_need_a_total():
    assert "no record of cuts" in refusal(keep("a.root", to="k.csv"))
    assert "no record of cuts" in refusal(skim("", "k.csv", "--own", "all", to="/store/text"))
    assert found("k.csv", sum_of_weights=10) == 5
    Path("own.csv").write_text("x\n" + "".join(f"{x}\n" for x in range(10)))
    assert found("own.csv") == 10


def test_events_from_a_writer_are_their_own_total():
    with package.Writer("written.h5") as writer:
        writer.append("Events", {"x": X})
    assert found("written.h5") == 10


def test_rows_that_only_a_variation_has_are_not_in_the_total():
    path, analysis = str(PROJECT / "tests/fixtures/rdataframe-variations.root"), FILL.replace(", x,", ", 1,")
    for name in path, skim("", path, to="/store/all"):
        for weight in None, "w":
            assert found(name, analysis=analysis, weight=weight) == pytest.approx(10)


def set_tree_weight(name, weight):
    """TTree::SetWeight, in place: fWeight follows fEntries and four counts of bytes."""
    with uproot.recreate(name, compression=None) as file:
        file.mktree("Events", {"x": "f8", "genWeight": "f8", "other": "f8"})
        file["Events"].extend({"x": X + weight / 8, "genWeight": W, "other": W})
    with uproot.open(name) as file:
        members = [file["Events"].member(key) for key in ("fEntries", "fTotBytes", "fZipBytes", "fSavedBytes")]
        start = np.array([*members, file["Events"].member("fFlushedBytes")], ">i8").tobytes()
    with open(name, "r+b") as file:
        file.seek(file.read().rindex(start) + len(start))
        file.write(np.array(weight, ">f8").tobytes())


def test_the_weight_of_a_tree():
    set_tree_weight("half.root", 0.5)
    set_tree_weight("double.root", 2)
    high = skim(cut("x >= 5"), "half.root", to="/store/half")
    assert content(barn_json("run", text(FILL), "half.root", "double.root")) == 25
    assert content(barn_json("run", text(FILL), high)) == 2.5
    analysis = cut("x >= 5") + FILL
    for first in "half.root", high, keep("half.root"):
        assert found(first, "a.root", analysis=analysis) == pytest.approx(10 * 7.5 / 15)
        assert found(first, "a.root", analysis=analysis, weight="genWeight") == pytest.approx(10 * 4.25 / 8)
    assert found(high, "double.root") == pytest.approx(10 * 22.5 / 25)
    assert "different weights" in barn_error("import", "half.root", "a.root", "--to", "/store/both")


def test_data_is_never_added_to_simulation():
    samples = "luminosity: 1\nsamples:\n  data: {files: b.root, is_data: true}\n"
    analysis = text(FILL + 'if sample.is_data:\n    hist("own", x, bins=1, range=(0, 100))\n')
    assert content(barn_json("run", analysis, "--samples", text(samples, "s.yaml"))) == 10
    both = "--samples", text(samples + "  mc: {files: a.root, xsec: 30}\n", "s.yaml")
    barn("run", analysis, *both, "-o", "r.json")
    barn("run", analysis, *both, "-o", "r.root", "--root-names", "{histogram}")
    assert content(barn_json("merge", "r.json")) == 30
    assert {name: h.values().tolist() for name, h in package.load("r.json").items()} == {"x": [30], "own": [10]}
    assert uproot.open("r.root")["x"].values().tolist() == [30]


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ("files: a.root, b.root, xsec: 1", "'b.root' is a key with no value"),
        ("files: a.root, xsec: 61,526.7", "'526.7' is a key with no value"),
        ("files: a.root, xsec: 1, weight:genWeight", "no value"),
        ("files: a.root, xsec: 1, weights: genWeight", "write 'weight'"),
        ("files: a.root, xsec: 1, wieght: genWeight", "write 'weight'"),
        ("files: a.root, xsec: 1, k_facter: 2", "write 'k_factor'"),
        ("files: a.root, xsec: 1, luminocity: 2", "write 'luminosity'"),
        ("files: a.root, xsec: 1, k_factor: '1,2'", "plain number"),
        ("files: a.root, xsec: 1, filter_efficiency: 35", "up to 1"),
        ("files: a.root, xsec: 1, sum_of_weights: 0", "other than 0"),
    ],
)
def test_slips_in_the_file_of_samples(sample, message):
    samples = text(f"luminosity: 1\nsamples:\n  mc: {{{sample}}}\n", "s.yaml")
    assert message in barn_error("run", text(FILL), "--samples", samples)


def test_a_skim_of_ranks_with_their_own_events_has_the_total_of_all():
    script = """
import barn, numpy
events = barn.open({"x": numpy.arange(10.0 * (1 + barn.rank()))}, local=True)
barn.store.skim(events, "/store/g", SPLIT, own="all")
"""
    mpirun(2, sys.executable, text(script.replace("SPLIT", repr(SPLIT)), "skim.py"))
    assert found("/store/g/lo") == pytest.approx(10 * 10 / 30)
    assert found("/store/g/*") == pytest.approx(10)
