"""A skim holds the events of every variation, and each later variation sees its own. NumPy tells which those are."""

import json
import shutil

import barn as package
import numpy as np
import pytest
import uproot
from harness import PROJECT, barn, barn_error, barn_json

X = np.arange(3000) * 7 % 100
SHIFTS = {None: 0, "up": 12, "down": -9, "heavy": 0}
VARY = "y = vary(x, up=x + 12, down=x - 9)\nweight(vary(1, heavy=2))\n"
# It names the variations and selects nothing, so it shows what the input gives each.
LOOK = "weight(vary(1, up=1, down=1, heavy=1))\nhist('x', x, bins=100, range=(0, 100))\n"


@pytest.fixture
def tree(tmp_path):
    with uproot.recreate(tmp_path / "x.root") as file:
        file.mktree("t", {"x": "i8"}).extend({"x": X})
    return tmp_path / "x.root"


def seen(*inputs):
    result = package.open([str(each) for each in inputs]).run(LOOK)
    return {name: (result.variations[name] if name else result)["x"].values().tolist() for name in SHIFTS}


def counts(*conditions):
    """Of the events that meet each condition on the varied value, one after the other."""
    return {
        name: sum(np.bincount(X[condition(X + shift)], minlength=100) for condition in conditions).tolist()
        for name, shift in SHIFTS.items()
    }


@pytest.mark.parametrize("own", [[], ["--own", "all", "--cluster", "all"]])
def test_each_variation_sees_its_own_events(tree, text, own):
    selection = VARY + "cut('c', y >= 50)\nhist('y', y, bins=50, range=(0, 150))\n"
    barn("skim", text(selection), tree, "--to", "/store/s", *own)
    barn("import", "/store/s", "--to", "/store/copy")
    for name in "/store/s", "/store/copy":
        assert seen(name) == counts(lambda y: y >= 50)
        theirs, ours = (barn_json("run", text(selection), each) for each in (tree, name))
        assert ours["histograms"] == theirs["histograms"]
        for variation in "up", "down", "heavy":
            assert ours["variations"][variation]["histograms"] == theirs["variations"][variation]["histograms"]


def test_all_else_sees_the_nominal_events(tree, text, tmp_path):
    barn("skim", text(VARY + "cut('c', y >= 50)"), tree, "--to", "/store/s")
    nominal = X[X >= 50]
    assert [json.loads(line) for line in barn("scan", "x", "/store/s", "--json").stdout.splitlines()] == [
        {"x": x} for x in nominal
    ]
    stats = barn_json("stats", "/store/s")
    assert (stats["events"], list(stats["columns"]), stats["columns"]["x"]["sum"]) == (1500, ["x"], nominal.sum())
    assert package.open("/store/s").count() == len(nominal)


def test_kept_values_are_nominal_for_every_event(tree, text):
    barn("skim", text(VARY + "cut('c', y >= 50)\nkeep(k=y, ks=[y, 2 * y])"), tree, "--to", "/store/s")
    result = package.open("/store/s").run(
        "weight(vary(1, up=1))\nhist('k', k, bins=100, range=(0, 100))\nhist('ks', ks[1] / 2, bins=100, range=(0, 100))"
    )
    for name in "k", "ks":
        assert result.variations["up"][name].values().tolist() == counts(lambda y: y >= 50)["up"]


def test_a_skim_of_a_skim_keeps_variations_that_it_does_not_name(tree, text):
    barn("skim", text(VARY + "cut('c', y >= 50)"), tree, "--to", "/store/s")
    barn("skim", text("cut('even', x % 2 == 0)\nkeep(half=x // 2)"), "/store/s", "--to", "/store/even")
    assert seen("/store/even") == counts(lambda y: (y >= 50) & (X % 2 == 0))


@pytest.mark.parametrize("how", [[], ["--borrow"]])
def test_siblings_and_their_merge(tree, text, how):
    barn(
        "skim", text(VARY + "cut('c', y >= 20)\nif y < 60:\n skim('lo')\nelse:\n skim('hi')"), tree, "--to", "/store/g"
    )
    assert seen("/store/g/lo") == counts(lambda y: (y >= 20) & (y < 60))
    assert seen("/store/g/hi") == counts(lambda y: y >= 60)
    barn("store", "merge", "/store/g/*", "--to", "/store/both", *how)
    assert seen("/store/both") == seen("/store/g/*") == counts(lambda y: y >= 20)


def test_inputs_with_other_variations_join(tree, text, tmp_path):
    texts = {"none": "y = x", "up": "y = vary(x, up=x + 12)", "down": "y = vary(x, down=x - 9)"}
    for name, line in texts.items():
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file.mktree("t", {"x": "i8"}).extend({"x": X})
        barn("skim", text(f"{line}\ncut('c', y >= 50)"), tmp_path / f"{name}.root", "--to", f"/store/{name}")
    alone = counts(lambda y: y >= 50)
    expected = {name: (np.array(alone[name]) + 2 * np.array(alone[None])).tolist() for name in SHIFTS}
    for number, order in enumerate([list(texts), list(texts)[::-1]]):
        names = [f"/store/{name}" for name in order]
        barn("store", "merge", *names, "--to", f"/store/merged{number}")
        barn("skim", text("keep(z=x)"), *names, "--to", f"/store/skimmed{number}")
        assert seen(f"/store/merged{number}") == seen(f"/store/skimmed{number}") == expected


def test_variations_that_select_nothing_cost_nothing(tree, text, store):
    barn("skim", text("weight(vary(1, heavy=2))\ncut('c', x >= 50)"), tree, "--to", "/store/s")
    assert list(barn_json("store", "show", "/store/s")["components"]) == ["main"]


def test_the_masks_name_is_taken(tree, text):
    assert "choose another" in barn_error("skim", text("keep(**{'@passes': x > 1})"), tree, "--to", "/store/s")


def test_kept_rows_are_nominal_and_refuse_a_variation_that_they_lack(tree, text, tmp_path):
    selection = text(VARY + "cut('c', y >= 50)\nkeep(x=x)")
    barn("run", selection, tree, "-o", tmp_path / "rows.h5")
    barn("skim", selection, tree, "--to", "/store/s")
    barn("run", text("keep(x=x)"), "/store/s", "-o", tmp_path / "of-skim.h5")
    barn("run", text("keep(x=x)"), tmp_path / "rows.h5", "-o", tmp_path / "of-rows.h5")
    barn("import", tmp_path / "rows.h5", "--to", "/store/imported")
    barn("skim", text(""), tmp_path / "rows.h5", "--to", "/store/skimmed")
    for rows in *tmp_path.glob("*.h5"), "/store/imported", "/store/skimmed":
        result = package.open(str(rows)).run("weight(vary(1, heavy=2))\nhist('x', x, bins=100, range=(0, 100))")
        assert result["x"].values().tolist() == counts(lambda y: y >= 50)[None]
        message = barn_error("run", text("hist('x', vary(x, up=x + 12), bins=1, range=(0, 200))"), rows)
        assert "'up'" in message and "barn skim" in message


def test_a_skim_of_version_1_refuses_the_variations_that_it_lacks(text, store):
    """It is x from 0 to 9, with vary(x, up=x + 2) >= 5 and a variation of the weight."""
    shutil.copytree(PROJECT / "tests/fixtures/store-1", store)
    barn("store", "merge", "/store/varied", "--to", "/store/copy")
    for name in "/store/varied", "/store/copy":
        result = package.open(name).run("weight(vary(1, heavy=2))\nhist('x', x, bins=1, range=(0, 10))")
        assert (result["x"].values().tolist(), result.variations["heavy"]["x"].values().tolist()) == ([5], [10])
        assert "make it again" in barn_error("run", text("hist('x', vary(x, up=x + 2), bins=1, range=(0, 99))"), name)


@pytest.mark.system
def test_ranks(tree, text, tmp_path):
    from harness import BARN
    from parallel.launch import mpirun

    with uproot.recreate(tmp_path / "other.root") as file:
        file.mktree("t", {"x": "i8", "is_data": "?"}).extend({"x": X, "is_data": X >= 0})
    selection = text("y = x if has('is_data') else vary(x, up=x + 12, down=x - 9)\ncut('c', y >= 50)")
    mpirun(3, BARN, "skim", selection, tmp_path / "other.root", tree, "--to", "/store/s", "-j", 1)
    alone = counts(lambda y: y >= 50)
    assert seen("/store/s") == {name: np.add(alone[name], alone[None]).tolist() for name in SHIFTS}
