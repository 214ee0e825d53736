"""Labelled axes, profiles, efficiencies and graphs in ROOT files, against ROOT and its hadd.

write_kinds.cxx made the fixtures, and kinds-hadd.txt is what show.cxx prints of hadd's sum."""

import shutil
import subprocess

import barn as package
import numpy as np
import pytest
import uproot
from harness import PROJECT, barn

FIXTURES = PROJECT / "tests/fixtures"
PARTS = [FIXTURES / "kinds-1.root", FIXTURES / "kinds-2.root"]
TEXT = """
efficiency("counted", x, ok, bins=4, range=(0, 10))
weight(abs(w))
hist("listed", (channel, x), bins=(["mm", "ee"], 4), range=(None, (0, 10)))
hist("runs", run, bins="each")
hist("triggers", trigger, bins="each")
profile("mean", x, y, bins=5, range=(0, 10))
profile("mean_by_run", run, y, bins="each")
profile("cube", (x, y, w), y, bins=2, range=(0, 2))
efficiency("weighted", (channel, x), ok, bins=(["ee", "mm"], [0, 5, 10]))
"""


def assert_as_root_shows(result, printed):
    lines = [line.split() for line in printed.splitlines() if line and not line.startswith("Processing")]
    assert sorted(line[0] for line in lines) == sorted(result)
    for name, _, *numbers in lines:
        values, (low, high) = result[name].values(), np.nan_to_num(result[name].intervals())
        found = np.stack([values, values - low, high - values], axis=-1).ravel()
        assert found == pytest.approx(np.array(numbers, float), rel=1e-7, abs=1e-12), name


def assert_alike(a, b):
    assert list(a) == list(b)
    for name in a:
        assert (a[name].holds, list(map(list, a[name].axes))) == (b[name].holds, list(map(list, b[name].axes))), name
        assert a[name].values(flow=True) == pytest.approx(b[name].values(flow=True), rel=1e-12), name
        assert a[name].variances(flow=True) == pytest.approx(b[name].variances(flow=True), rel=1e-10), name


@pytest.mark.parametrize("ending", ["root", "json", "zip"])
def test_merge_equals_hadd(tmp_path, ending):
    barn("merge", *PARTS, "-o", tmp_path / f"sum.{ending}")
    found, by_hadd = package.load(tmp_path / f"sum.{ending}"), FIXTURES / "kinds-hadd.root"
    assert_as_root_shows(found, (FIXTURES / "kinds-hadd.txt").read_text())
    assert_alike(found, package.load(by_hadd))
    assert list(found["grown"].axes[0]) == ["mm", "ee", "em", "tt", "et", "mt"]
    graph = uproot.open(by_hadd)["lopsided"]
    x = graph.values("x")
    assert np.array_equal(found["lopsided"].x(), [x, x - graph.errors("low", "x"), x + graph.errors("high", "x")])


def test_all_of_them_are_drawn():
    printed = barn("plot", PARTS[0]).stdout
    assert all(name in printed for name in ("profile", "counted", "grown", "lopsided"))


@pytest.fixture(scope="module")
def written(toy, tmp_path_factory):
    home = tmp_path_factory.mktemp("written")
    (home / "a.barn").write_text(TEXT)
    barn("run", home / "a.barn", *toy[0], "-o", home / "all.json", "-o", home / "all.root")
    for path in toy[0]:
        barn("run", home / "a.barn", path, "-o", home / path.name)
    return home


def test_a_run_comes_back_from_its_root_files(toy, written, tmp_path):
    whole = package.load(written / "all.json")
    assert_alike(package.load(written / "all.root"), whole)
    barn("merge", *(written / path.name for path in toy[0]), "-o", tmp_path / "sum.json")
    assert_alike(package.load(tmp_path / "sum.json"), whole)
    with uproot.open(written / "all.root") as file:
        assert file["listed"].axis(0).labels() == ["mm", "ee"]
        assert file["mean"].errors() ** 2 == pytest.approx(whole["mean"].variances())
        assert file.classname_of("counted") == "TEfficiency"


def test_an_axis_with_no_label_yet_comes_back_empty(toy, tmp_path):
    (tmp_path / "a.barn").write_text('if x > 100:\n    hist("h", (trigger, x), bins=("each", [0, 1]))')
    barn("run", tmp_path / "a.barn", toy[0][0], "-o", tmp_path / "out.root")
    assert package.load(tmp_path / "out.root")["h"].values().shape == (0, 1)


def test_lookup_takes_labels_from_a_root_file(toy, written, tmp_path):
    (tmp_path / "b.barn").write_text(f'keep(mean=lookup("{written / "all.root"}", "mean_by_run")(run))')
    barn("run", tmp_path / "b.barn", toy[0][0], "-o", tmp_path / "rows.csv")
    c = toy[1]
    expected = np.average(c["y"], weights=abs(c["w"]) * (c["run"] == c["run"][0]))
    assert np.loadtxt(tmp_path / "rows.csv", skiprows=1)[0] == pytest.approx(expected)


@pytest.mark.skipif(not shutil.which("hadd"), reason="ROOT is not on the PATH")
def test_root_reads_and_merges_what_barn_writes_with_no_warning(toy, written, tmp_path):
    def run(*command):
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    barn("merge", *PARTS, "-o", tmp_path / "copied.root")
    for path in written / "all.root", tmp_path / "copied.root":
        printed = run("root", "-l", "-b", "-q", f'{PROJECT}/tests/kinds/show.cxx("{path}")')
        assert_as_root_shows(package.load(path), printed)
    run("hadd", "-v", "0", tmp_path / "sum.root", *(written / path.name for path in toy[0]))
    assert_alike(package.load(tmp_path / "sum.root"), package.load(written / "all.json"))
