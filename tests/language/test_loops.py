"""Loops that barn turns into reductions and searches give what CPython gives. BARN_SEEDS=FIRST:END runs other seeds."""

import os
import random
import re

import pytest
from harness import barn

from language.compare import compare, run_barn
from language.test_fusion import UNFUSED, answers

# Each is (before the loop, the body, the result). KEY, VALUE and TEST are numbers and a condition about the item j.
LOOPS = {
    "sum": ("@ = 0", "@ += VALUE", "@"),
    "product": ("@ = y", "if TEST:\n    @ = @ * VALUE\nelse:\n    @ *= 2", "@"),
    "count": ("@ = 0", "if TEST:\n    @ += 1", "@"),
    "flag": ("@ = False", "if TEST:\n    @ = True", "@"),
    "last": ("@ = None", "if TEST:\n    @ = VALUE", "@"),
    "max": ("@ = 0.0", "@ = max(@, KEY)", "@"),
    "max, turned": ("@ = 0.0", "@ = max(KEY, @)", "@"),
    "min, turned": ("@ = 999", "@ = min(KEY, @)", "float(@)"),
    "greater": ("@ = 0.0", "if KEY > @:\n    @ = KEY", "@"),
    "leader": ("@ = None", "if @ is None or j.pt > @.pt:\n    @ = j", "@.eta"),
    "chosen leader": ("@ = None", "if TEST and (@ is None or j.pt < @.pt):\n    @ = j", "@.phi"),
    "leader within": ("@ = None", "if TEST:\n    if @ is None or j.pt > @.pt:\n        @ = j", "@.pt"),
    "closest": ("@ = None\n@d = 1e9", "d = abs(KEY - 30)\nif d < @d:\n    @d = d\n    @ = VALUE", "@"),
    "append": ("@ = []", "if TEST:\n    @.append(VALUE)", "max(@)"),
    "append records": ("@ = []", "if TEST:\n    @.append(j)", "@[-1].eta"),
    "append either": ("@ = [y]", "if TEST:\n    @.append(VALUE)\nelif TEST:\n    @.append(KEY)", "float(sum(@))"),
    "append twice": ("@ = []", "if TEST:\n    @.append(VALUE)\nif TEST:\n    @.append(KEY)", "@[1]"),
    "append within": (
        "@ = []",
        "if TEST:\n    @.append(KEY)\nfor m in Muon:\n    if TEST:\n        @.append(m.pt)",
        "@[2]",
    ),
}
SEARCHES = {
    "first": ("@ = None", "if TEST:\n    @ = VALUE\n    break", "@"),
    "first record": ("@ = None", "d = KEY\nif d > 30:\n    @ = j\n    break", "@.eta"),
    "either": ("@ = 1.5", "if TEST:\n    @ += VALUE\n    break\nelif TEST:\n    break", "@"),
    "veto": ("@ = True", "if TEST:\n    if TEST:\n        @ = False\n        break", "@"),
}
# The last of these may be None, and the one before it NaN.
NUMBERS = ["j.pt", "j.eta * 20", "j.btag * shift", "float(j.flavour)", "sqrt(j.eta) * 30", "j.pt + Muon[0].eta"]
TESTS = [
    "j.pt * shift > 30",
    "j.flavour == 5",
    "abs(j.eta) < 1.5 and j.btag > 0.3",
    "delta_r(j, Muon[0]) > 1.7654",
    "flag",
]
LISTS = ["Jet", "[j for j in Jet if j.pt * shift > 22]", "Jet[Jet.btag < 0.8]", "sorted(Jet, key=lambda j: j.eta)"]
SHIFT = "shift = vary(1.0, up=1.1, down=0.9, " + ", ".join(f"far{i}={1 + i / 4}" for i in range(1, 4)) + ")\n"


def indented(text):
    return "".join(f"    {line}\n" for line in text.splitlines())


def make_loop(choose, kinds, name, numbers=NUMBERS):
    """The lines of one loop with a body of each kind, and its results."""
    before, body, results = [], [], []
    for number, kind in enumerate(kinds):
        first, step, result = (part.replace("@", f"{name}_{number}") for part in kind)
        step = step.replace("KEY", f"({choose(numbers)})").replace("VALUE", f"({choose(numbers)})")
        before.append(first)
        body.append(re.sub("TEST", lambda _: f"({choose(TESTS)})", step))
        results.append(result)
    skip = choose(["", "", f"if {choose(TESTS)}:\n    continue\n"])
    header = choose(["for j in items:\n", "for i in range(len(items)):\n    j = items[i]\n"])
    return "\n".join(before) + f"\nitems = {choose(LISTS)}\n" + header + indented(skip + "\n".join(body)), results


def make_program(seed):
    draw = random.Random(seed)
    text = SHIFT + draw.choice(["", "cut('muon', nMuon > 0)\n"])
    text += "weight(vary(y, heavy=2 * y, light=y / 1e9))\n" * draw.randrange(2)
    for name in "abc":
        kinds = draw.choices(list(LOOPS.values()), k=draw.choice([0, 1, 1, 3]))
        kinds += draw.choices(list(SEARCHES.values()), k=not kinds or draw.random() < 0.1)
        loop, results = make_loop(draw.choice, kinds, name)
        text += loop + draw.choice(["", "", f"cut('{name}', len(items) > 0)\n"])
        for number, result in enumerate(results):
            for region, test in enumerate(("True", "n > 0", "len(items) == 2")):
                text += f"if {test}:\n    hist('{name}{number}_{region}', {result}, bins=97, range=(-3.01, 120.3))\n"
    return text


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("BARN_SEEDS", "0:30").split(":"))))
def test_random_loops(seed, events, data, tmp_path):
    path = tmp_path / "loops.barn"
    path.write_text(make_program(seed))
    compare(path, data, events, settings=[{}])
    plain = answers(path, data, UNFUSED)
    assert answers(path, data) == plain
    assert answers(path, data, {"BARN_FUSE": "all", "BARN_BATCH": "37"}) == plain


@pytest.mark.parametrize("kind", [*LOOPS, *SEARCHES])
def test_usual_loops_need_no_rounds(kind, data, tmp_path):
    loop, (result,) = make_loop(lambda options: options[0], [(LOOPS | SEARCHES)[kind]], "a")
    path = tmp_path / "loop.barn"
    path.write_text(f"{SHIFT}{loop}hist('h', {result}, bins=10, range=(0, 100))\n")
    assert " rounds " in barn("explain", "--steps", path, data, env=UNFUSED).stdout or kind.startswith("append")
    assert " rounds " not in barn("explain", "--steps", path, data).stdout


@pytest.mark.parametrize(
    "text",
    [
        "for j in Jet:\n    if j.pt > 0:\n        break\n    assert False\n",
        "for i in range(nJet * 3):\n    if i * 2**62 >= 0:\n        found = i\n        break\n",
        "for j in Jet:\n    hist('seen', j.pt, bins=9, range=(0, 90))\n    if j.pt > 30:\n        break\n",
    ],
)
def test_items_after_a_break_have_no_effect(text, events, data, tmp_path):
    path = tmp_path / "break.barn"
    path.write_text(f"found = -1\n{text}keep(found=found)\n")
    compare(path, data, events, settings=[{}])


def test_a_long_range_ends_at_its_break(data, events, tmp_path):
    path = tmp_path / "break.barn"
    path.write_text(
        "found = -1\nfor i in range(10**9):\n"
        "    if i >= nJet:\n        found = i\n        break\nkeep(ok=found == nJet)"
    )
    assert run_barn(path, data)[1] == [{"ok": True}] * len(events)
