"""Seeded random analyses give what CPython gives. BARN_SEEDS=FIRST:END runs other seeds."""

import os
from functools import partial

import pytest

from language.compare import SETTINGS, Difference, compare
from language.programs import make_program
from language.shrink import shrink


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("BARN_SEEDS", "0:60").split(":"))))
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
