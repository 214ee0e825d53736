"""A tree's own friends are followed, or else never taken for absent. ROOT wrote the files: see write_friends.cxx."""

import json
import shutil

import pytest
from harness import PROJECT, barn, barn_error

FILE = PROJECT / "tests/fixtures/friends.root"


def value(expression, *source):
    return json.loads(barn("scan", expression, *source, "--json").stdout.splitlines()[0])[expression]


@pytest.mark.parametrize("name, first", [("sf", 10), ("near.sf", 10), ("score", 20), ("ml.score", 20)])
def test_a_friends_column_is_read(name, first):
    printed = barn("scan", name, f"{FILE}:Events", "--json").stdout
    assert [json.loads(line)[name] for line in printed.splitlines()] == [first, first + 1, first + 2]


@pytest.mark.parametrize("name, reason", [("extra", "another number of entries"), ("indexed.x", "--friend-key")])
def test_a_friend_whose_rows_are_not_the_entries_is_refused_by_name(name, reason):
    assert value(f'has("{name}")', f"{FILE}:Events") is True
    assert reason in barn_error("scan", f'{name} if has("{name}") else 1', f"{FILE}:Events")


def test_a_skim_points_through_to_a_friend(tmp_path, monkeypatch):
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))
    (tmp_path / "s.barn").write_text("cut('c', sf > 10)")
    barn("skim", tmp_path / "s.barn", f"{FILE}:Events", "--to", "/store/s")
    assert value("x + score", "/store/s") == 23


def test_other_names_are_absent():
    assert value('x + has("genWeight")', f"{FILE}:Events") == 1


def test_without_the_friends_file_nothing_is_known_to_be_absent(tmp_path, monkeypatch):
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))
    alone = shutil.copy(FILE, tmp_path) + ":Events"
    barn("import", alone, "--to", "/store/copy")
    for source in alone, "/store/copy":
        assert value('x + has("x")', source) == 2
        assert "friend tree 'ml'" in barn_error("scan", 'has("score")', source)
