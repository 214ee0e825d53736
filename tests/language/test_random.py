"""Seeded random analyses give what CPython gives. BARN_SEEDS=FIRST:END runs other seeds."""

import os
from functools import partial

import pytest

from language.changes import REFUSALS, make_changing_program
from language.compare import SETTINGS, Difference, compare
from language.programs import make_program
from language.shrink import shrink

SEEDS = range(*map(int, os.environ.get("BARN_SEEDS", "0:60").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_analysis(seed, events, data, tmp_path):
    path = tmp_path / "random.barn"

    def attempt(text, settings=SETTINGS):
        path.write_text(text)
        compare(path, data, events, settings=settings)

    text = make_program(seed)
    try:
        attempt(text)
    except Difference as difference:
        shortest, reason = shrink(text, difference, partial(attempt, settings=difference.settings))
        pytest.fail(f"{shortest}\n{reason}", pytrace=False)


@pytest.mark.parametrize("first", SEEDS[::10])
def test_changes_in_place_are_as_in_cpython_or_refused(first, events, data, tmp_path):
    path, agreed = tmp_path / "random.barn", 0
    for seed in range(3 * first, 3 * first + 30):
        path.write_text(text := make_changing_program(seed))
        try:
            compare(path, data, events, settings=SETTINGS[:1])
            agreed += 1
        except Difference as difference:
            if "CPython" in str(difference) or not any(words in str(difference) for words in REFUSALS):
                pytest.fail(f"{text}\n{difference}", pytrace=False)
    assert agreed >= 6, "refusing everything is no way to pass"
