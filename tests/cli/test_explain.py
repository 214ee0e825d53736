"""`barn explain`: a few screens by default, and every step on request."""

import re

import pytest
from harness import barn

LARGE = """
weight(vary(1, **{f"shift_number_{i}": 1 + x * i for i in range(300)}))
dear = sum(sin(x * k) for k in range(1, 3000))
cut("positive", x > 0)
for i in range(400):
    if i == 0:
        hist("dear", dear + y, bins=2, range=(0, 1))
""" + "".join(f'hist("plain{i}", y + {i}, bins=2, range=(0, 1))\n' for i in range(40))


@pytest.fixture
def explain(tmp_path):
    (tmp_path / "a.barn").write_text(LARGE)
    (tmp_path / "t.csv").write_text("x,y,unread\n0.5,1.5,2\n")
    return lambda *options: barn("explain", "a.barn", "t.csv", *options, cwd=tmp_path).stdout


def test_a_large_plan_fits_on_a_few_screens(explain):
    text = explain()
    assert len(text.splitlines()) < 70 and max(map(len, text.splitlines())) <= 100
    assert "Histograms (41):" in text and "Variations (300):" in text and "Cuts (1):\n  positive\n" in text
    assert "Columns (1):\n  x\n" in text and "for selected events (1):\n  y\n" in text and "unread" not in text
    assert len(re.findall(r"shift_number_\d", text)) + int(re.search(r"and (\d+) more", text)[1]) == 300


def test_the_lines_add_up_to_the_steps_and_show_what_is_dear(explain):
    rows = re.findall(r"^ +([\d.]+)% +(\d+) +(.*)$", text := explain(), re.MULTILINE)
    steps = explain("--steps").partition("Steps (")[2].splitlines()[1:]
    assert sum(int(count) for _, count, _ in rows) == len(steps) and f"Steps ({len(steps)}, " in text
    assert sum(float(share) for share, _, _ in rows) == pytest.approx(100, abs=1.6)
    assert max(rows, key=lambda row: float(row[0]))[2] == "3  dear = sum(sin(x * k) for k in range(1, 3000))"
