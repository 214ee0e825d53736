"""Each rule of the language, on the cases in cases/*.barn.

A case starts at a line "# --- TITLE". It must give what CPython gives, and may hold these comments:

    # first: NAME = [...]    the first values of a kept column, which come from the chosen events of events.py
    # python: TEXT           what CPython runs in place of the next line
    # no python              CPython cannot run the case; "first" says what it gives
    # error: WORDS | WORDS   barn fails at the next line, with a caret and a message that holds all of these
"""

import ast
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import uproot
from harness import barn_error

from language.compare import SETTINGS, Difference, compare, is_equal, run_barn

HERE = Path(__file__).parent


def cases():
    for path in sorted(HERE.glob("cases/*.barn")):
        parts = re.split(r"^# --- (.*)\n", path.read_text(), flags=re.M)[1:]
        for title, text in zip(parts[::2], parts[1::2], strict=True):
            yield pytest.param(text, id=f"{path.stem}: {title}")


def check_error(path, data, marker):
    text = path.read_text()
    line = text.count("\n", 0, marker.start()) + 2
    message = barn_error("run", path, data, *(["-o", path.with_suffix(".jsonl")] if "keep(" in text else []))
    assert f"{path.name}:{line}:" in message
    assert text.splitlines()[line - 1].strip() in message
    assert "^" in message
    cause = "\n".join(part for part in message.splitlines() if not re.match(r"\s*\d* \|", part))
    for words in marker[1].split(" | "):
        assert words in cause


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Where a case is written, beside the files that cases name."""
    directory = shutil.copytree(HERE / "beside", tmp_path_factory.mktemp("cases"), dirs_exist_ok=True)
    with uproot.recreate(directory / "table.root") as file:
        file["sf"] = np.arange(6.0).reshape(3, 2) / 8, np.array([20.0, 30, 40, 60]), np.array([-2.0, 0.5, 2])
    return directory / "case.barn"


@pytest.mark.parametrize("text", list(cases()))
def test_case(text, path, events, data):
    path.write_text(text)
    if marker := re.search(r"# error: (.*)", text):
        check_error(path, data, marker)
        return
    firsts = re.findall(r"# first: (\w+) = (.*)", text)
    if "# no python" in text:
        outcomes = [run_barn(path, data, env=env) for env in SETTINGS]
        assert firsts and not isinstance(outcomes[0], str), outcomes[0]
        rows = outcomes[0][1]
        assert all(outcome[1] == rows for outcome in outcomes)
    else:
        rows = compare(path, data, events, re.sub(r"# python: (.*)\n.*", r"\n\1", text))
        assert rows is not None, "the case fails on an event"
    for name, literal in firsts:
        wanted = ast.literal_eval(literal)
        got = [row[name] for row in rows[: len(wanted)]]
        assert is_equal(got, wanted, is_rough=True), f"{name} is {got}"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("keep(a=Jet.pt >= 20)", "keep(a=Jet.pt > 20)"),
        ("keep(a=y)", "keep(a=y * (1 + 1e-15))"),
        ("keep(a=Muon[1].pt)", "keep(a=Muon[1].pt or 0.0)"),
        ("cut('c', flag)", "cut('c', flag or entry == 0)"),
        ("hist('h', y, range=(0, 1), weight=-n)", "hist('h', y, range=(0, 1), weight=n)"),
        ("hist('h', vary(y, up=1.0), range=(0, 1))", "hist('h', vary(y, up=0.0), range=(0, 1))"),
    ],
)
def test_the_comparison_sees_a_difference(ours, theirs, path, events, data):
    path.write_text(ours)
    with pytest.raises(Difference, match="CPython"):
        compare(path, data, events, theirs)
