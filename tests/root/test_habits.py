"""What people do to trees beyond filling branches, on files that ROOT wrote with write_habits.cxx."""

import json
import shutil

import barn as package
import numpy as np
import pytest
import uproot
from harness import PROJECT, barn, barn_error, barn_json
from reader import Source, flatten

FIXTURES = PROJECT / "tests/fixtures"
FILE = FIXTURES / "root-habits.root"
COMPUTED = json.loads(uproot.open(FILE)["computed"])


def values(expression, *inputs):
    return [
        next(iter(json.loads(row).values())) for row in barn("scan", expression, *inputs, "--json").stdout.splitlines()
    ]


def write(path, **trees):
    with uproot.recreate(path) as file:
        for name, x in trees.items():
            file.mktree(name, {"x": "i4"}).extend({"x": np.array(x, "i4")})
    return path


@pytest.mark.parametrize("name", COMPUTED)
def test_an_alias_has_the_values_that_root_computes(name):
    found = [flatten(row) for row in Source(FILE, "aliases").read(name, batch=5)]
    assert [[float(value) for value in row] for row in found] == [pytest.approx(row) for row in COMPUTED[name]]


def test_aliases_in_an_analysis():
    assert values("sum(v[hard]) + twice + n", f"{FILE}:aliases") == [
        sum(10 * k + i for k in range(i % 4) if 10 * k + i >= 12) + 2 * (i - 4.5) + i % 4 for i in range(12)
    ]


@pytest.mark.parametrize(("name", "why"), [("total", "Sum$()"), ("doubtful", "'*2'"), ("circle", "refers to itself")])
def test_an_alias_that_cannot_be_computed_says_why(name, why):
    assert why in barn("scan", name, f"{FILE}:aliases", status=None).stderr


def test_the_weight_is_shown():
    assert barn_json("ls", FILE, "--tree", "aliases")["objects"][0]["notes"]["weight"] == "0.5"


def test_a_name_means_the_first_branch_that_has_it():
    assert values("x", f"{FILE}:twice") == [0, 1, 2, 3, 4]
    assert values('col("x;2")', f"{FILE}:twice") == [100, 101, 102, 103, 104]


def test_branches_that_were_filled_without_their_tree():
    assert values("x", f"{FILE}:by_branch") == [0, 1, 2, 3, 4]


def test_a_char_has_its_sign():
    assert values("charge", f"{FILE}:chars") == [-1, 1, -1]
    assert values("label", f"{FILE}:chars") == ["µ"] * 3


@pytest.mark.parametrize("order", [1, -1])
def test_an_empty_tree_without_branches_is_an_empty_input(tmp_path, order):
    inputs = [write(tmp_path / "full.root", t=[1, 2, 3]), f"{FILE}:bare"][::order]
    assert values("x", *inputs) == [1, 2, 3]
    assert package.open(inputs).count() == 3
    barn("stats", *inputs)
    barn("scan", "x", *inputs, "-o", tmp_path / "kept.h5")
    assert values("x", tmp_path / "kept.h5") == [1, 2, 3]


@pytest.mark.parametrize("name", ["unclosed.root", "unclosed-saved.root"])
def test_an_unclosed_file_gives_what_was_saved_and_warns(name):
    assert values("x", FIXTURES / name) == list(range(600))
    for command in [["draw", "x"], ["scan", "x"], ["scan", "x", "-n", "1"], ["stats"]]:
        assert barn(*command, FIXTURES / name).stderr.count("has not closed it") == 1, command
    with pytest.warns(UserWarning, match="has not closed it"):
        package.open(FIXTURES / name).arrays("x")
    with pytest.warns(UserWarning, match="has not closed it"):
        assert package.open(FIXTURES / name).count() == 600


def test_an_unclosed_file_that_ends_anywhere_gives_a_save_or_an_error(tmp_path):
    whole, counts = (FIXTURES / "unclosed.root").read_bytes(), set()
    for size in range(100, len(whole), 61):
        (tmp_path / "cut.root").write_bytes(whole[:size])
        try:
            found = Source(tmp_path / "cut.root").read("x")
        except package.Error:
            continue
        assert found == list(range(len(found)))
        counts.add(len(found))
    assert 600 in counts and counts <= {200, 400, 600}


def test_a_tree_after_a_colon(tmp_path):
    path = write(tmp_path / "two.root", a=[1], b=[2])
    assert values("x", f"{path}:b", f"{path}:a") == [2, 1]
    assert values("x", f"{path}:b", path, "--tree", "a") == [2, 1]
    assert "no tree 'c'" in barn_error("scan", "x", f"{path}:c")
    assert "after the colon" in barn("scan", "x", f"{path}:b", "--tree", "a", status=2).stderr
    shutil.copy(write(tmp_path / "other.root", t=[3]), f"{path}:b")
    assert values("x", f"{path}:b") == [3]


def test_a_file_named_with_its_tree_is_still_an_input(tmp_path):
    path = write(tmp_path / "one.root", t=[1])
    assert "an input" in barn("draw", "x", f"{path}:t", "-o", path, "--force", status=None).stderr
    assert values("x", path) == [1]


def test_a_tree_after_a_glob_or_in_a_list(tmp_path):
    one, two = write(tmp_path / "1.root", a=[1], b=[2]), write(tmp_path / "2.root", b=[3])
    (tmp_path / "list.txt").write_text("2.root:b\n[1].root:a\n")
    assert values("x", f"{tmp_path}/*.root:b") == [2, 3]
    assert values("x", f"@{tmp_path}/list.txt") == [3, 1]
    assert values("x", two, f"{two}:b") == values("x", f"{two}:b", two) == [3]
    assert values("x", f"{one}:a", f"{one}:b", f"{one}:a") == [1, 2]
