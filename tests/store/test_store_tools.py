"""Names, site rules, the bookkeeping, and the tools that use it."""

import os
import shutil
import subprocess

import pytest
from harness import BUILD, PROJECT, barn, barn_error, barn_json
from servers import Xrootd


def listed(*options):
    return [entry["name"] for entry in barn_json("store", "ls", *options)["collections"]]


@pytest.fixture
def family(trees):
    """Two imports, a merge that borrows from both, and a copy of that."""
    barn("import", trees[0], "--to", "/store/data/a", "--component", "mu=Muon")
    barn("import", trees[1], "--to", "/store/data/b", "--component", "mu=Muon")
    barn("store", "merge", "/store/data/*", "--to", "/store/both", "--borrow")
    barn("import", "/store/both", "--to", "/store/copy")


def test_questions_to_the_bookkeeping(family, trees, store):
    for _ in "as written", "as rebuilt", "as rebuilt unasked":
        assert listed() == ["/store/both", "/store/copy", "/store/data/a", "/store/data/b"]
        assert listed("/store/data") == listed("/store/d*") == ["/store/data/a", "/store/data/b"]
        assert listed("--run", 21) == ["/store/both", "/store/copy", "/store/data/b"]
        assert listed("--from", trees[0]) == ["/store/both", "/store/copy", "/store/data/a"]
        assert listed("--borrowing", "/store/data/b") == ["/store/both"]
        barn("store", "reindex")
        (store / ".index.sqlite").write_text("not a database, but long enough to look like one" * 9)


def test_listing_opens_no_collection_and_reading_no_index(family, store):
    (store / ".index.sqlite").rename(store / "aside")
    assert barn_json("stats", "/store/both")["events"] == 60_000
    (store / "aside").rename(store / ".index.sqlite")
    before = barn_json("store", "ls")
    assert before["collections"][2]["bytes"] == sum(path.stat().st_size for path in store.glob("data/a.*"))
    shutil.rmtree(store / "data")
    assert barn_json("store", "ls") == before
    barn("store", "reindex")
    assert listed() == ["/store/both", "/store/copy"]


def test_borrowers_are_not_broken(family, store):
    assert "'/store/both'" in barn_error("store", "rm", "/store/data/a")
    assert "'/store/both'" in barn_error("store", "mv", "/store/data/a", "/store/c")
    (store / "both.01.h5").rename(store / "unlisted.01.h5")
    assert "'/store/unlisted'" in barn_error("store", "rm", "/store/data/a")
    barn("store", "rm", "/store/data/a", "/store/unlisted")
    assert "already exists" in barn_error("store", "mv", "/store/data/b", "/store/copy")
    expected = barn_json("stats", "/store/data/b")
    barn("store", "mv", "/store/data/b", "/store/new/b")
    assert barn_json("stats", "/store/new/b") == expected
    assert listed() == ["/store/copy", "/store/new/b"]
    assert not list(store.glob("data/*"))


def test_show(family):
    shown = barn("store", "show", "/store/both").stdout
    assert "component mu: borrowed" in shown and "40000 events in /store/data/a.01.mu-" in shown
    assert "component mu: owned" in barn("store", "show", "/store/data/a").stdout


def test_verify_sees_any_changed_byte(small_tree, store):
    import barn as package

    barn("import", small_tree, "--to", "/store/x", "--compress", "none", "--component", "mu=Muon")
    barn("store", "merge", "/store/x", "--to", "/store/y", "--borrow")
    for path in store.glob("*.h5"):
        whole = path.read_bytes()
        for at in [*range(0, len(whole), 97), len(whole) - 1]:
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
            with pytest.raises(package.Error, match="/store/y"):
                package.store.verify("/store/y")
        path.write_bytes(whole)
    package.store.verify("/store/y")


def test_reindex_names_strays(small_tree, store):
    barn("import", small_tree, "--to", "/store/x", "--component", "mu=Muon")
    assert barn("store", "reindex").stderr == ""
    (store / "x.01.h5").unlink()
    assert "/store/x.01.mu-" in barn("store", "reindex").stderr


@pytest.mark.parametrize("name", ["/store/../out", "/store/a/../../out", "/store/..", "/store//a", "/store/", "out"])
def test_no_name_leaves_the_store(small_tree, tmp_path, name):
    barn("import", small_tree, "--to", "/store/x")
    shutil.copy(tmp_path / "store/x.01.h5", tmp_path / "out.01.h5")
    before = sorted(tmp_path.rglob("*"))
    for words in ["import", small_tree, "--to"], ["store", "rm"], ["store", "mv", "/store/x"], ["stats"]:
        assert barn(*words, name, status=None, cwd=tmp_path).returncode in (1, 2)
    assert sorted(tmp_path.rglob("*")) == before


def test_the_default_store_is_here(small_tree, tmp_path, monkeypatch):
    monkeypatch.delenv("BARN_STORE")
    (tmp_path / "here").mkdir()
    barn("import", small_tree, "--to", "/store/x", cwd=tmp_path / "here")
    assert (tmp_path / "here/store/x.01.h5").exists()
    assert "/store/y" in barn_error("stats", "/store/y", cwd=tmp_path / "here")


def test_the_first_matching_rule_wins(small_tree, text, tmp_path, monkeypatch):
    rules = "\ufeff# places\r\nwrite /store/user/* file 'my disk'\r\nwrite\t/store/* file other # the rest\r\n\r\n"
    monkeypatch.setenv("BARN_RULES", str(text(rules + "read /store/user/* file empty\r\n", ".rules")))
    barn("import", small_tree, "--to", "/store/user/x")
    barn("import", "/store/user/x", "--to", "/store/y")
    assert (tmp_path / "my disk/user/x.01.h5").exists() and (tmp_path / "other/y.01.h5").exists()
    barn("store", "reindex")
    assert listed() == ["/store/user/x", "/store/y"]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("\nread /store/* ftp host", "line 2: there is no protocol 'ftp'"),
        ("reed /store/* file a", "not 'reed'"),
        ("read /store/* file", "a rule reads like"),
        ("read /stor/* file a", "can match no name"),
        ("read /store/* file a", "no 'write' rule"),
        ("#" * (1 << 20) + "\n", "at most 1048576 bytes"),
    ],
    ids=range(6),
)
def test_bad_rules(small_tree, text, rules, message):
    env = {"BARN_RULES": str(text(rules, ".rules"))}
    assert message in barn_error("import", small_tree, "--to", "/store/x", env=env)


@pytest.mark.parametrize("protocol", ["xrootd", "http"])
def test_writing_to_a_server(small_tree, text, monkeypatch, protocol):
    with Xrootd() as server:
        monkeypatch.setenv("BARN_RULES", str(text(f"write /store/far/* {protocol} 127.0.0.1:{server.port}/", ".rules")))
        barn("import", small_tree, "--to", "/store/far/x", "--component", "mu=Muon")
        assert len(list(server.directory.glob("far/*"))) == 2
        assert barn_json("stats", "/store/far/x") == barn_json("stats", small_tree)
        assert "already exists" in barn_error("import", small_tree, "--to", "/store/far/x")
        assert "on a server" in barn_error("store", "rm", "/store/far/x")
        barn("store", "reindex")
        assert barn("store", "verify").stdout == "/store/far/x: ok\n"


def test_the_c_examples(tmp_path):
    for name in "write_tables", "read_collection":
        source, library = PROJECT / f"examples/store/{name}.c", BUILD / "lib"
        flags = [f"-I{PROJECT}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lbarn", "-Wall", "-Werror"]
        subprocess.run([os.environ.get("CC", "cc"), source, "-o", tmp_path / name, *flags], check=True)
    subprocess.run([tmp_path / "write_tables", tmp_path / "hits.h5"], check=True)
    barn("import", tmp_path / "hits.h5", "--to", "/store/hits")
    printed = subprocess.check_output([tmp_path / "read_collection", "Hit.energy", "/store/hits"], text=True)
    expected = barn_json("stats", tmp_path / "hits.h5", "--column", "Hit.energy")["columns"]["Hit.energy"]
    assert printed == f"/store/hits: 1000 events, {expected['count']} values, sum {expected['sum']:g}\n"


def test_a_merge_loses_no_column(small_tree, trees, text):
    barn("skim", text("keep(a=1)"), small_tree, "--to", "/store/a")
    barn("skim", text("keep(a=2, b=MET.pt)"), trees[0], "--to", "/store/b")
    for parts in ("/store/a", "/store/b"), ("/store/b", "/store/a"):
        assert "'b' of '/store/b' would be lost" in barn_error("store", "merge", *parts, "--to", "/store/both")
    barn("store", "merge", "/store/a", "/store/b", "--to", "/store/both", "--borrow")


@pytest.mark.parametrize("verb", ["import", "skim"])
def test_a_column_that_only_a_later_input_has_is_not_taken_for_absent(text, verb):
    inputs = text("x\n1\n", ".csv"), text("x,trigger\n2,true\n", ".csv")
    barn(*(["import"] if verb == "import" else ["skim", text(""), "--own", "all"]), *inputs, "--to", "/store/x")
    assert f"'{inputs[0]}' lacks it" in barn_error("run", text("cut('c', has('trigger') and trigger)"), "/store/x")


@pytest.mark.parametrize(
    ("rules", "complete"),
    [
        ("read /store/g/b* xrootd {server}", False),
        ("read /store/g/* file store\nread /store/g/* xrootd {server}", False),
        ("write /store/g/b* xrootd {server}", False),
        ("read /store/g/deeper/* xrootd {server}\nread /store/h/* xrootd {server}", True),
        ("read /store/g/* file store\nread /store/* xrootd {server}", True),
    ],
    ids=range(5),
)
def test_a_glob_finds_all_or_is_refused(small_tree, text, rules, complete):
    barn("import", small_tree, "--to", "/store/g/a")
    with Xrootd() as server:
        env = {"BARN_RULES": str(text(rules.format(server=f"127.0.0.1:{server.port}/"), ".rules"))}
        if complete:
            assert barn_json("stats", "/store/g/*", env=env)["events"] == 500
        else:
            assert "list the names" in barn_error("stats", "/store/g/*", env=env)
