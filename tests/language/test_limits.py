"""Each limit of the language is refused by name, in seconds and in bounded memory, and a text just below it runs."""

import resource

import pytest
from harness import barn

FILL = "\nhist('h', v, range=(0, 1))\n"

# A text of a given size, a size that runs, one that does not, and what the refusal says.
LIMITS = {
    "text": (lambda n: "v = y #" + "x" * n, 8_000_000, 9_000_000, "bytes"),
    "brackets": (lambda n: "v = " + "(" * n + "y" + ")" * n, 100, 100_000, "deep"),
    "chain": (lambda n: "v = y" + " + y" * n, 900, 100_000, "1000 operations"),
    "written list": (lambda n: f"v = len([y] * {n})", 65_536, 10**12, "65536 items"),
    "string": (lambda n: f"s = 'x'\nfor i in range({n}): s = s + s\nv = len(s)", 16, 60, "65536 bytes"),
    "nested values": (lambda n: f"a = y\nfor i in range({n}): a = [a]\nv = len(a)", 32, 1000, "32 deep"),
    "cuts": (lambda n: f"for i in range({n}): cut(f'c{{i}}', y > -i)\nv = y", 1900, 60_000, "2000 cuts"),
    "written out": (
        lambda n: f"v = y\nfor i in range({n}):\n for k in range({n}): v = v + k",
        200,
        60_000,
        "too large",
    ),
    "variations": (lambda n: f"v = vary(y, **{{f'u{{i}}': y + i for i in range({n})}})", 200, 2001, "2000 variations"),
    "combination": (lambda n: f"v = len(list(combinations(Jet, {n})))", 10, 11, "at most 10"),
    "bins": (lambda n: f"v = y\nhist('g', y, bins={n}, range=(0, 1))", 100_000, 10**7 + 1, "10000000 bins"),
    "cells": (lambda n: f"v = y\nhist('g', (y, y), bins={n}, range=((0, 1), (0, 1)))", 300, 10_001, "cells"),
    "rounds": (lambda n: f"v = y\nwhile v < {n}: v += 1", 99_000, 10**9, "100000 rounds"),
    "items": (lambda n: f"v = sum(1 for i in range(run * {n}))", 10_000, 10**12, "1000000000 items"),
    "carried list": (
        lambda n: f"a = [y]\nwhile a[-1] < {n}: a.append(a[-1] + 1)\nv = len(a)",
        2000,
        10**9,
        "2048 items",
    ),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("name", LIMITS)
def test_limit(name, data, tmp_path):
    text, below, above, words = LIMITS[name]
    path = tmp_path / "large.barn"
    path.write_text(text(below) + FILL)
    barn("run", path, data, "-j", 1, "--json", preexec_fn=cap)
    path.write_text(text(above) + FILL)
    assert words in barn("run", path, data, "-j", 1, status=1, preexec_fn=cap).stderr
