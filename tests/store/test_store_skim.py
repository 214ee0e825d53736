"""A skim, however it is stored and reached, answers with the same bits as its cuts on the original."""

import json
import math
import shutil

import barn as package
import numpy as np
import pytest
import uproot
from harness import barn, barn_error, barn_json
from servers import Xrootd

FIRST, SECOND = "cut('muons', len(Muon) >= 2)\n", "cut('met', MET.pt > 40)\n"
FILLS = """
weight(genWeight)
hist("jets", Jet.pt, bins=20, range=(0, 200))
hist("matched", [Jet[m.jetIdx].eta for m in Muon], bins=20, range=(-3, 3))
hist("met", MET.pt, bins=20, range=(0, 200))
hist("entry", entry % 97, bins=97, range=(0, 97), weight=entry)
"""
COMPONENTS = ["--component", "tag=run,MET", "--component", "mu=Muon"]


@pytest.fixture
def answer(text):
    return lambda cuts, *inputs: barn_json("run", text(cuts + FILLS), *inputs)["histograms"]


@pytest.mark.parametrize("own", [[], ["--own", "Muon"], ["--own", "all", "--file-size", "200kB"]])
@pytest.mark.parametrize("imported", [False, True])
def test_skims_and_their_skims(trees, text, answer, own, imported):
    if imported:
        barn("import", *trees, "--to", "/store/all", *COMPONENTS, "--file-size", "500kB")
    barn("skim", text(FIRST), *(["/store/all"] if imported else trees), "--to", "/store/one", *own)
    barn("skim", text(SECOND), "/store/one", "--to", "/store/two")
    barn("skim", text(SECOND), "/store/one", "--to", "/store/copy", "--own", "Jet")
    assert answer("", "/store/one") == answer(FIRST, *trees)
    assert answer("", "/store/two") == answer("", "/store/copy") == answer(FIRST + SECOND, *trees)
    assert answer(SECOND, "/store/one") == answer("", "/store/two")
    barn("store", "verify")
    if not own:
        barn("store", "rm", "/store/one")  # nothing points at the middleman
        assert answer("", "/store/two") == answer(FIRST + SECOND, *trees)


@pytest.mark.parametrize("every", [1, 2, 9, 50, 3001, 39_999])
def test_pointers_of_any_density(trees, text, every):
    barn("import", trees[0], "--to", "/store/all")
    barn("skim", text(f"cut('some', entry * 7919 % 40000 % {every} == 0)"), "/store/all", "--to", "/store/x")
    rows = [json.loads(line) for line in barn("scan", "entry, MET.pt", "/store/x", "--json").stdout.splitlines()]
    entries = np.flatnonzero(np.arange(40_000) * 7919 % 40_000 % every == 0)
    assert [row["entry"] for row in rows] == entries.tolist()
    met = uproot.open(trees[0])["Events/MET_pt"].array(library="np")
    assert np.array_equal(np.float32([row["MET.pt"] for row in rows]), met[entries])


def test_a_pointer_takes_under_two_bytes(trees, text, store):
    (written,) = barn_json("skim", text("cut('tenth', MET.pt > 69)"), *trees, "--to", "/store/x")["collections"]
    assert 5500 < written["events"] < 6500
    assert (store / "x.01.h5").stat().st_size < 2 * written["events"]


@pytest.mark.parametrize("options", [[], ["--borrow"]])
def test_merged_parts(trees, text, answer, options):
    for number, tree in enumerate(trees):
        barn("skim", text(FIRST + "keep(n=len(Jet))"), tree, "--to", f"/store/parts/{number}", "--own", "Muon")
    barn("store", "merge", "/store/parts/*", "--to", "/store/whole", *options)
    assert answer("", "/store/parts/*") == answer(FIRST, *trees)
    barn("store", "rm", "/store/parts/*", status=1 if options else 0)
    assert answer("cut('n', n == len(Jet))", "/store/whole") == answer(FIRST, *trees)
    expected = barn("scan", "run, entry", *trees, "--where", "len(Muon) >= 2", "--json").stdout
    assert barn("scan", "run, entry", "/store/whole", "--json").stdout == expected
    assert "keep(n=" in barn_json("store", "show", "/store/whole")["analysis"]["text"]


def test_many_skims_in_one_pass(trees, text, answer):
    marks = FIRST + "keep(twice=2 * MET.pt)\nfor t in [0, 40, 90, 9999]:\n    if MET.pt > t:\n        skim(f'met{t}')\n"
    written = barn_json("skim", text(marks), *trees, "--to", "/store/s", "--own", "Jet")["collections"]
    assert [entry["name"] for entry in written] == [f"/store/s/met{t}" for t in (0, 40, 90, 9999)]
    for t in 0, 40, 90, 9999:
        found = answer("cut('kept', twice == 2 * MET.pt)", f"/store/s/met{t}")
        assert found == answer(f"{FIRST}cut('t', MET.pt > {t})", *trees)


def test_kept_candidates_refer_to_their_objects(trees, text):
    pairs = "pairs = [(a, b) for a, b in combinations(Muon, 2) if a.pt > b.pt]\ncut('z', len(pairs) > 0)\n"
    barn("import", *trees, "--to", "/store/all", *COMPONENTS)
    keeps = "keep(Z=pairs, Z_mass=[(a + b).mass for a, b in pairs], hard=[j for j in Jet if j.pt > 30])"
    barn("skim", text(pairs + keeps), "/store/all", "--to", "/store/z")
    barn("skim", text(SECOND + "keep(n=len(Z))"), "/store/z", "--to", "/store/zz")
    fills = "".join(f"hist('{k}', {{{k}}}, bins=20, range=(0, 99))\n" for k in "abcde")
    later = fills.format(a="Z.first.pt", b="Z.mass", c="hard.pt", d="[Jet[z.second.jetIdx].pt for z in Z]", e="n")
    direct = fills.format(
        a="[a.pt for a, b in pairs]",
        b="[(a + b).mass for a, b in pairs]",
        c="Jet.pt[Jet.pt > 30]",
        d="[Jet[b.jetIdx].pt for a, b in pairs]",
        e="len(pairs)",
    )
    expected = barn_json("run", text(pairs + SECOND + direct), *trees)["histograms"]
    assert barn_json("run", text(later), "/store/zz")["histograms"] == expected
    components = barn_json("store", "show", "/store/zz")["components"]
    assert components["usr"]["owned"] and components["usr_1"]["files"][0]["owner"] == "/store/z"
    assert not any("pt" in name for name in components["usr_1"]["columns"])


def test_kept_names_that_the_input_has(small_tree, text):
    barn("skim", text("keep(MET_pt=1.5)"), small_tree, "--to", "/store/x")
    assert barn_json("stats", "/store/x", "--column", "MET_pt")["columns"]["MET_pt"]["sum"] == 750
    assert "another name" in barn_error("skim", text("keep(Muon=Muon[:1])"), small_tree, "--to", "/store/y")


def test_normalisation_survives(trees, text):
    for number, tree in enumerate(trees):
        barn("skim", text(FIRST + "cut('first file', run < 20)"), tree, "--to", f"/store/p{number}")
    barn("skim", text(SECOND), "/store/p0", "/store/p1", "--to", "/store/again")
    barn("store", "merge", "/store/p1", "/store/p0", "--to", "/store/merged")
    weights = np.concatenate([uproot.open(tree)["Events/genWeight"].array(library="np") for tree in trees])
    expected = {"events": 60_000, "weights": {"genWeight": math.fsum(weights)}}
    assert barn_json("store", "show", "/store/p1")["events"] == 0
    assert barn_json("store", "show", "/store/again")["before_cuts"] == expected

    def normalised(*inputs):
        sample = {"files": list(map(str, inputs)), "cross_section": 3, "weight": "genWeight"}
        samples = text(json.dumps({"luminosity": 10, "samples": {"mc": sample}}), ".json")
        analysis = text(FIRST + SECOND + "cut('first file', run < 20)\n" + FILLS)
        return barn_json("run", analysis, "--samples", samples)["histograms"]

    for inputs in ["/store/p0", "/store/p1"], ["/store/again"], ["/store/merged"]:
        assert normalised(*inputs) == normalised(*trees)


def test_a_copied_store_and_a_served_one(trees, text, answer, store, tmp_path, monkeypatch):
    with Xrootd() as down, Xrootd() as server:
        barn("import", trees[0], "--to", "/store/a/all", *COMPONENTS, "--file-size", "800kB")
        shutil.copy(trees[1], store / "a/plain.root")
        barn("skim", text(FIRST), "/store/a/plain.root", "--to", "/store/b/direct")
        barn("skim", text(FIRST), "/store/a/all", "--to", "/store/b/skim", "--own", "mu")
        expected = answer(FIRST, *trees)
        shutil.copytree(store, server.directory / "moved")
        shutil.rmtree(store)
        monkeypatch.setenv("BARN_STORE", str(server.directory / "moved"))
        assert answer("", "/store/b/skim", "/store/b/direct") == expected

        down.kill()
        monkeypatch.delenv("BARN_STORE")
        for protocol in "xrootd", "http":
            rules = "".join(f"read /store/* {protocol} 127.0.0.1:{s.port}/moved\n" for s in (down, server))
            monkeypatch.setenv("BARN_RULES", str(text(rules, ".rules")))
            assert answer("", "/store/b/skim", "/store/b/direct") == expected


@pytest.mark.parametrize("imported", [False, True])
def test_a_borrowed_file_that_changed_is_named(small_tree, text, imported):
    parent = "/store/all" if imported else small_tree
    name = "/store/all.01.h5" if imported else str(small_tree)
    barn("import", small_tree, "--to", "/store/all")
    barn("skim", text(FIRST), parent, "--to", "/store/x")
    events = uproot.open(small_tree)["Events"].arrays(["run", "MET_pt"], library="np")
    barn("store", "rm", "/store/all", "--force")
    small_tree.unlink()
    assert name in barn_error("draw", "MET.pt", "/store/x")
    with uproot.recreate(small_tree) as file:
        file.mktree("Events", {key: values.dtype for key, values in events.items()}).extend(events)
    barn("import", small_tree, "--to", "/store/all")
    assert f"'{name}' was replaced" in barn_error("draw", "MET.pt", "/store/x")
    assert name in barn_error("store", "verify", "/store/x")


def test_text_is_copied_but_not_pointed_into(text):
    table, analysis = text("x\n1\n2\n3\n", ".csv"), text("cut('odd', x % 2 == 1)")
    assert "--own all" in barn_error("skim", analysis, table, "--to", "/store/x")
    barn("skim", analysis, table, "--to", "/store/x", "--own", "all")
    assert barn("scan", "entry, x", "/store/x", "--json").stdout.replace(" ", "").split() == [
        '{"entry":0,"x":1}',
        '{"entry":2,"x":3}',
    ]


def test_python(trees):
    package.store.import_events(trees[0], "/store/all", components={"mu": "Muon"}, compress="zstd")
    result = package.store.skim(package.open("/store/all").where("MET.pt > 40"), "/store/x", "keep(n=len(Jet))")
    assert package.open("/store/x").count() == result.cutflow[0].events > 0
    package.store.import_events(package.open({"a": np.arange(10)}).where("a > 6"), "/store/memory")
    package.store.merge(["/store/memory", "/store/memory"], "/store/twice")
    package.store.mv("/store/twice", "/store/six")
    package.store.verify("/store/six")
    assert package.store.show("/store/six")["events"] == 3
    with pytest.raises(package.Error, match="'/store/x'"):
        package.store.rm("/store/all")
    package.store.reindex()
    assert [entry.name for entry in package.store.ls(borrowing="/store/all")] == ["/store/x"]


@pytest.mark.system
def test_ranks(trees, text, answer):
    from harness import BARN
    from parallel.launch import mpirun

    done = mpirun(3, BARN, "import", *trees, "--to", "/store/all", *COMPONENTS, "-j", 1)
    assert done.stdout == "/store/all: 60000 events\n"
    marks = text(FIRST + "skim('a')\nkeep(n=len(Jet))\n" + "if MET.pt > 40:\n    skim('b')\n")
    mpirun(3, BARN, "skim", marks, "/store/all", "--to", "/store/s", "--own", "mu", "-j", 1)
    assert answer("", "/store/s/a") == answer(FIRST, *trees)
    assert answer("", "/store/s/b") == answer(FIRST + SECOND, *trees)
    assert barn("scan", "entry", "/store/all", "--json").stdout == barn("scan", "entry", *trees, "--json").stdout
    shown = barn_json("store", "show", "/store/s/b")
    assert (shown["before_cuts"]["events"], shown["runs"]) == (60_000, [10, 11, 20, 21])
    assert "already exists" in mpirun(3, BARN, "import", *trees, "--to", "/store/all", status=1).stderr
    failing = mpirun(3, BARN, "import", *trees, "--to", "/store/no", "--pack", "MET=int8:1", status=1)
    assert "does not fit" in failing.stderr
    barn("store", "verify")


BY_SAMPLE = "if not sample.is_data:\n    MET.pt = 0.5 * MET.pt\ncut('met', MET.pt > 20)\n"


@pytest.fixture
def samples(small_tree, text):
    described = {"data": {"files": str(small_tree), "is_data": True}, "sim": {"files": str(small_tree)}}
    return text(json.dumps({"samples": described}), ".json")


@pytest.mark.parametrize(("name", "threshold"), [("data", 20), ("sim", 40)])
def test_a_skim_selects_as_its_sample_does(small_tree, text, samples, name, threshold):
    barn("skim", text(BY_SAMPLE), "--samples", samples, "--sample", name, "--to", "/store/one")
    met = uproot.open(small_tree)["Events"]["MET_pt"].array(library="np")
    assert barn_json("stats", "/store/one", "-c", "MET_pt")["events"] == np.sum(met > threshold)


def test_a_skim_does_not_guess_its_sample(small_tree, text, samples):
    for analysis in [BY_SAMPLE, "cut('met', sample.name == 'data' or MET.pt > 20)"]:
        assert "--samples FILE --sample NAME" in barn_error("skim", text(analysis), small_tree, "--to", "/store/one")
    message = barn("skim", text(BY_SAMPLE), "--samples", samples, "--to", "/store/one", status=2).stderr
    assert "'data' and 'sim'" in message
