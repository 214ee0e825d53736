"""A skim holds the events of every variation, and each later variation sees its own. NumPy tells which those are."""

import json
import shutil

import awkward as ak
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


def rerun(line, *inputs, cut="cut('c', y >= 50)"):
    """Each variation's histogram of the varied value."""
    result = package.open([str(each) for each in inputs]).run(f"{line}\n{cut}\nhist('y', y, bins=200, range=(0, 200))")
    return {name: varied["y"].values().tolist() for name, varied in result.variations.items()}


def shifted(least=50, **shifts):
    return {name: np.bincount((X + s)[X + s >= least], minlength=200).tolist() for name, s in shifts.items()}


@pytest.mark.parametrize("cut", ["cut('c', y >= 50)", ""])
def test_a_renamed_variation_gets_its_events(tree, text, cut):
    barn("skim", text(VARY + "cut('c', y >= 50)"), tree, "--to", "/store/s")
    barn("import", "/store/s", "--to", "/store/copy")
    barn("skim", text("keep(z=x)"), "/store/copy", "--to", "/store/next")
    barn("store", "merge", "/store/next", "--to", "/store/merged")
    for name in "/store/s", "/store/merged":
        assert rerun("y = vary(x, high=12 + x, up=x - 9)", name, cut=cut) == shifted(high=12, up=-9)
        with pytest.raises(package.Error, match="'up' moves this over a cut of the skim"):
            rerun("y = vary(x, up=x + 13)", name, cut=cut)


def test_a_smaller_variation_and_a_tighter_cut_get_their_events(tree, text):
    barn("skim", text(VARY + "cut('c', y >= 50)"), tree, "--to", "/store/s")
    assert rerun("y = vary(x, a=x + 5, down=x - 3)", "/store/s") == shifted(a=5, down=-3)
    assert rerun("y = vary(x, a=x + 10, b=x + 20)", "/store/s", cut="cut('c', y >= 60)") == shifted(60, a=10, b=20)
    with pytest.raises(package.Error, match="'c' moves"):
        rerun("y = vary(x, c=x + 23)", "/store/s", cut="cut('c', y >= 60)")


def test_each_sibling_has_its_own_cuts(tree, text):
    barn("skim", text("for least in [20, 50]:\n if x >= least:\n  skim(f'x{least}')"), tree, "--to", "/store/g")
    assert rerun("y = vary(x, up=x + 12)", "/store/g/x20") == shifted(up=12)
    larger = text("cut('c', vary(x, up=x + 12) >= 50)")
    assert "'up' moves" in barn_error("run", larger, "/store/g/x50")
    assert "'up' moves" in barn_error("skim", larger, "/store/g/x50", "--to", "/store/next")


@pytest.fixture
def jets(tmp_path):
    rng = np.random.default_rng(5)
    counts = rng.integers(0, 6, 2000)
    pt = rng.exponential(30, counts.sum())
    fields = {"pt": pt, "eta": rng.normal(0, 2, len(pt)), "high": pt * rng.uniform(1, 1.2, len(pt))}
    with uproot.recreate(tmp_path / "jets.root") as file:
        columns = {f"Jet_{name}": ak.unflatten(values, counts) for name, values in fields.items()}
        columns["MET"] = rng.exponential(30, len(counts))
        file.mktree("t", {name: ak.type(values).content for name, values in columns.items()}).extend(columns)
    return tmp_path / "jets.root"


JETS = """
Jet.pt = vary(Jet.pt, {variation})
def hard(objects):
    return [o for o in objects if o.pt > {least} and abs(o.eta) < 2.4]
jets = sorted(hard(Jet), key=lambda j: -j.pt)
cut("jets", {cut})
weight(vary(1, heavy=2 if MET > 30 else 1))
hist("n", len(jets), bins=8, range=(0, 8))
"""


@pytest.mark.parametrize(
    "cut", ["len(jets) >= 2", "sum(jets.pt) > 3 * {least}", "max(Jet.pt) > 2 * {least}", "jets[0].pt > 2 * {least}"]
)
def test_variations_of_jets(jets, text, cut):
    def selection(variation, least=30):
        return text(JETS.format(variation=variation, least=least, cut=cut.format(least=least)))

    def is_right_on(skim, variation):
        theirs, ours = (barn_json("run", selection(variation), each) for each in (jets, skim))
        return all(ours["variations"][v]["histograms"] == own["histograms"] for v, own in theirs["variations"].items())

    barn("skim", selection("up=1.1 * Jet.pt, stored=Jet.high"), jets, "--to", "/store/tight")
    barn("skim", selection("", least=20), jets, "--to", "/store/loose")
    for variation in "jes=Jet.pt * 1.1", "up=1.05 * Jet.pt", "up=Jet.high":
        assert is_right_on("/store/tight", variation), variation
    for variation in "up=1.2 * Jet.pt", "stored=1.1 * Jet.high", "up=Jet.pt * (1 + abs(Jet.eta) / 50)":
        assert "moves this over a cut" in barn_error("run", selection(variation), "/store/tight")
        assert is_right_on("/store/loose", variation), variation
    assert "moves this over a cut" in barn_error("run", selection("up=1.6 * Jet.pt"), "/store/loose")


@pytest.mark.parametrize(
    "cut",
    [
        "sum(Jet.pt) > 90",
        "max(Jet.pt) > 40",
        "Jet[0].pt > Jet[1].pt + 9",
        "sorted(Jet.pt)[-1] > 40",
        "any(pt > 40 for pt in [j.pt if j.eta > 0 else j.pt / 2 for j in Jet])",
        "(Jet[0] + Jet[1]).mass > 60",
    ],
)
def test_the_quantity_of_a_cut_is_followed(jets, text, cut):
    def selection(variation):
        scaled = (
            f"Jet.scale = [j.high / j.pt if j.eta > 1 else 1.0 for j in Jet]\nJet.pt *= vary(Jet.scale, {variation})"
        )
        return text(f"{scaled}\nJet.phi = Jet.eta\ncut('c', {cut})")

    def passed(variation, where):
        return barn_json("run", selection(variation), where)["variations"]["b"]["cutflow"][0]["events"]

    barn("skim", selection("a=Jet.scale * 1.1"), jets, "--to", "/store/s")
    assert passed("b=Jet.scale * 1.1", "/store/s") == passed("b=Jet.scale * 1.1", jets)
    assert "moves this over a cut" in barn_error("run", selection("a=Jet.scale * 1.2"), "/store/s")


@pytest.mark.parametrize("name", ["rows.root", "rows.h5", "rows.parquet", "{file}-rows.root"])
def test_kept_rows_refuse_a_new_variation_that_crosses_their_cut(tree, text, tmp_path, name):
    barn("run", text("cut('c', x >= 50)\nkeep('x')"), tree, "-o", tmp_path / name)
    rows = tmp_path / name.replace("{file}", "x")
    barn("run", text("keep('x')"), rows, "-o", tmp_path / "again.h5")
    barn("import", tmp_path / "again.h5", "--to", "/store/imported")
    for each in rows, "/store/imported":
        assert rerun("y = vary(x, up=x + 10)", each, cut="cut('c', y >= 60)") == shifted(60, up=10)
        with pytest.raises(package.Error, match="'up' moves this over a cut"):
            rerun("y = vary(x, up=x + 10)", each)
