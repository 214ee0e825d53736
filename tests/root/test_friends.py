"""A column of a friend tree is never taken for absent. ROOT wrote the files: see write_friends.cxx."""

import json
import shutil

import pytest
from harness import PROJECT, barn, barn_error

FILE = PROJECT / "tests/fixtures/friends.root"


def value(expression, *source):
    return json.loads(barn("scan", expression, *source, "--json").stdout)[expression]


@pytest.mark.parametrize("name, friend", [("sf", "near"), ("score", "far"), ("ml.score", "far")])
def test_a_friends_column_is_there_and_is_refused_by_name(name, friend):
    assert value(f'has("{name}")', f"{FILE}:Events") is True
    assert f"friend tree '{friend}'" in barn_error("scan", f'{name} if has("{name}") else 1', f"{FILE}:Events")


def test_other_names_are_absent():
    assert value('x + has("genWeight")', f"{FILE}:Events") == 1


def test_without_the_friends_file_nothing_is_known_to_be_absent(tmp_path, monkeypatch):
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))
    alone = shutil.copy(FILE, tmp_path) + ":Events"
    barn("import", alone, "--to", "/store/copy")
    for source in alone, "/store/copy":
        assert value('x + has("x")', source) == 2
        assert "friend tree 'ml'" in barn_error("scan", 'has("score")', source)
