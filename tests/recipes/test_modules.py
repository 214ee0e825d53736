"""How recipes are found and travel, and the parts of the language that they rest on."""
# ruff: noqa: F821 (columns and the language's functions are no Python names)

import gzip
import json
import subprocess

import barn as package
import numpy as np
import pytest
from barn import _analysis
from barn.physics import neutrino_pz
from harness import BUILD, barn, barn_error

USES_RECIPE = "from barn.physics import nearest\nhist('h', nearest(p4(pt=x, phi=0), [p4(pt=7, phi=1)]).pt, bins=[6, 8])"


@pytest.fixture
def table(tmp_path):
    (tmp_path / "a.csv").write_text("x,HLT_Mu8_Iso\n1,1\n2,0\n")
    (tmp_path / "b.csv").write_text("x,HLT_Mu8\n3,1\n")
    return tmp_path / "a.csv"


def test_an_installation_finds_its_recipes(tmp_path, table):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "prefix"], check=True, capture_output=True)
    (tmp_path / "a.barn").write_text(USES_RECIPE)
    printed = subprocess.check_output([tmp_path / "prefix/bin/barn", "run", tmp_path / "a.barn", table, "--json"])
    assert json.loads(printed)["histograms"]["h"]["storage"]["values"] == [0, 2, 0]


def test_a_copy_beside_the_analysis_comes_first_and_recipes_travel(tmp_path, table):
    (tmp_path / "a.barn").write_text(USES_RECIPE)
    bundle = _analysis.make(tmp_path / "a.barn").pack()
    assert list(json.loads(bundle)["files"]) == ["barn/physics.barn"]
    assert _analysis.unpack(bundle, {}).pack() == bundle
    (tmp_path / "barn").mkdir()
    (tmp_path / "barn/physics.barn").write_text("def nearest(a, b): return a")
    assert package.open(table).run(tmp_path / "a.barn")["h"].values().tolist() == [0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("from barn.physics import cluster\nx = cluster([], 1, 'k_t')", "did you mean 'kt'? (from a.barn:2)"),
        ("from barn import cms", "`import barn.cms as cms`"),
        ("from barn.cms import *\nm = type1_met(p4(), [record(pt=x)])", "that calibrate_jets() has given"),
    ],
)
def test_a_misused_recipe_says_what_to_change(tmp_path, table, text, words):
    (tmp_path / "a.barn").write_text(text + "\nhist('h', entry, bins=[0, 1])")
    assert words in barn_error("run", "a.barn", table, cwd=tmp_path)


def test_python_imports_recipes():
    def analysis():
        keep(pz=neutrino_pz(p4(pt=x, phi=0), p4(pt=0, phi=0), 10)[1])

    assert np.abs(package.open({"x": np.array([5.0])}).arrays(analysis)["pz"]) == [10]


def test_read_rows(kept, tmp_path, table):
    text = "# a comment\r\nA  1\t2.5 x\r\n\r\nAB 7\nB 1 1e3\n  B 10 4\nB 1 -2"
    (tmp_path / "t.gz").write_bytes(gzip.compress(text.encode()))
    got = kept("keep(a=repr(read_rows('t.gz', 'A')), b=read_rows('t.gz', 'B', 1), n=len(read_rows('t.gz')))", table)
    assert got[0].tolist() == {"a": "[[1, 2.5, 'x']]", "b": [[1000], [-2]], "n": 5}
    assert "no line of 't.gz' starts with 'B 2'" in barn_error("scan", "read_rows('t.gz', 'B', 2)", table, cwd=tmp_path)


def test_a_changed_table_is_not_answered_from_the_cache(tmp_path, table):
    (tmp_path / "a.barn").write_text("hist('h', x, bins=[0, 9], weight=read_rows('t.txt')[0][0])")
    for number in 2, 3:
        (tmp_path / "t.txt").write_text(str(number))
        done = barn("run", tmp_path / "a.barn", table, "--json", env={"BARN_CACHE": str(tmp_path / "cache")})
        assert json.loads(done.stdout)["histograms"]["h"]["storage"]["values"][1] == 2 * number


def test_col_with_a_default(table):
    events = package.open(table, table.with_name("b.csv"))
    assert events.arrays("col('HLT_Mu8', default=0)")[0].to_pylist() == [0, 0, 1]


@pytest.mark.parametrize("asks", ["has('HLT_Mu9')", "col('HLT_Mu9', default=0)"])
def test_a_column_that_no_input_has_gets_a_warning(tmp_path, table, asks):
    (tmp_path / "a.barn").write_text(f"hist('h', x + has('HLT_Mu8') + {asks}, bins=[0, 9])")
    inputs, cache = [table, table.with_name("b.csv")], {"BARN_CACHE": str(tmp_path / "cache")}
    for _ in "compiled", "from the cache":
        printed = barn("run", tmp_path / "a.barn", *inputs, env=cache).stderr
        assert printed.count("no input has") == 1 and "'HLT_Mu9'; did you mean 'HLT_Mu8'?" in printed
    assert "no input has 'HLT_Mu9'" in barn("scan", asks, table).stderr
