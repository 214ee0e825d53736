"""Plots of categories, efficiencies, profiles and graphs."""

import numpy as np
import pytest
import uproot
from cli.pictures import (
    BLACK,
    BLUE,
    BOTTOM,
    ORANGE,
    TOP,
    VIRIDIS_ENDS,
    height,
    rows_of,
)
from harness import barn
from PIL import Image


@pytest.fixture
def run(write_text, tmp_path):
    def make(analysis, rows, name="a"):
        table = write_text(f"{name}.csv", "x,y\n" + "".join(f"{x},{y}\n" for x, y in rows))
        barn("run", write_text("a.barn", analysis), table, "-o", tmp_path / f"{name}.json")
        return tmp_path / f"{name}.json"

    return make


def draw(result, *options):
    barn("plot", result, "-o", result.with_suffix(".png"), *options)
    return np.array(Image.open(result.with_suffix(".png")).convert("RGB")).astype(int)


def bar(image, share, top):
    """The ends of a black error bar, on a scale from 0 to `top`."""
    rows = rows_of(image[TOP + 20 : BOTTOM - 20], BLACK, share) + TOP + 20.5
    return top * (BOTTOM - np.array([rows.max(), rows.min()])) / (BOTTOM - TOP)


def test_an_efficiency_has_its_binomial_interval(run):
    result = run('efficiency("e", x, y > 0, bins=3, range=(0, 3))', [(0, 1), (0, 1), (0, 1), (0, 0), (1, 1)])
    image = draw(result, "--y-range", 0, 2)
    assert bar(image, 1 / 6, 2) == pytest.approx([0.3816, 0.9577], abs=0.006)  # Clopper and Pearson's, for 3 of 4
    assert bar(image, 1 / 2, 2) == pytest.approx([0.1587, 1], abs=0.02)
    assert len(rows_of(draw(result, "--y-range", -1, 2)[TOP + 20 : BOTTOM - 20], BLACK, 5 / 6)) == 0


def test_a_profile_has_the_error_of_its_mean(run):
    y = np.array([2, 4, 9])
    result = run('profile("p", x, y, bins=3, range=(0, 3))', [(0, value) for value in y])
    error = y.std() / np.sqrt(3)
    assert bar(draw(result, "--y-range", 0, 10, "--shapes"), 1 / 6, 10) == pytest.approx(
        [5 - error, 5 + error], abs=0.04
    )
    assert "in range" not in barn("plot", result).stdout


def test_a_graph_lies_at_its_own_x(tmp_path):
    import pandas as pd

    with uproot.recreate(tmp_path / "g.root") as file:
        file["g"] = uproot.as_TGraph(pd.DataFrame({"x": [7.0, 1.0], "y": [2.0, 6.0]}))
    image = draw(tmp_path / "g.root", "--x-range", 0, 10, "--y-range", 0, 10)
    assert [height(image, BLACK, x, 10) for x in (0.1, 0.7)] == pytest.approx([6, 2], abs=0.03)
    assert [line.split()[:2] for line in barn("plot", tmp_path / "g.root").stdout.splitlines()[1:3]] == [
        ["7", "2"],
        ["1", "6"],
    ]


def test_overlaid_categories_are_matched_by_name(run):
    analysis = 'hist("h", x, bins="each")'
    first, second = run(analysis, [(5, 0)] * 2 + [(7, 0)] * 4), run(analysis, [(7, 0)] * 6 + [(9, 0)], "b")
    image = draw(first, "--compare", second, "--y-range", 0, 10)
    assert [height(image, BLUE, x, 10) for x in (0.1, 0.4)] == pytest.approx([2, 4], abs=0.03)
    assert [height(image, ORANGE, x, 10) for x in (0.4, 0.7)] == pytest.approx([6, 1], abs=0.03)
    assert [line.split()[:2] for line in barn("plot", first).stdout.splitlines()[1:3]] == [["5", "2"], ["7", "4"]]


def test_ranges_on_an_axis_of_integers_mean_those_numbers(run):
    def picture(counts, *options):
        rows = [(x, 0) for x, count in zip((10, 20, 30, 40), counts, strict=True) for _ in range(count)]
        return draw(run('hist("h", x, bins="each")', rows), *options)

    for options in ["--blind", 15, 30], ["--x-range", 35, "auto"]:
        assert (picture([1, 2, 3, 4], *options) == picture([1, 3, 3, 4], *options)).all()
    assert (picture([1, 2, 3, 4], "--blind", 0, 5) == picture([1, 2, 3, 4])).all()


def test_a_signal_is_not_in_the_mean_of_the_backgrounds(write_text, tmp_path):
    for name, y in ("a", 2), ("b", 4), ("s", 8):
        write_text(f"{name}.csv", f"x,y\n0,{y}\n")
    samples = """luminosity: 1
samples:
  a: {files: a.csv, cross_section: 1}
  b: {files: b.csv, cross_section: 3}
  s: {files: s.csv, cross_section: 9, is_signal: true}
"""
    analysis = write_text("a.barn", 'profile("p", x, y, bins=3, range=(0, 3))')
    barn("run", analysis, "--samples", write_text("samples.yaml", samples), "-o", tmp_path / "a.json")
    image = draw(tmp_path / "a.json", "--y-range", 0, 10)
    assert height(image, BLUE, 1 / 6, 10) == pytest.approx((2 + 3 * 4) / 4, abs=0.03)
    assert height(image, (0xBD, 0x1F, 0x01), 1 / 6, 10) == pytest.approx(8, abs=0.03)


def test_a_map_tells_an_efficiency_of_0_from_an_empty_cell(run):
    image = draw(run('efficiency("e", (x, y), x > 0, bins=(2, 2), range=((0, 2), (0, 2)))', [(0, 0), (1, 1)]))
    assert [tuple(image[y, x]) for x, y in [(250, 800), (1000, 150), (250, 150)]] == [*VIRIDIS_ENDS, (255, 255, 255)]


def test_axes_with_no_bins_and_with_many(run, tmp_path):
    analysis = """
hist("many", x, bins="each")
hist("long", "a" * 300, bins=["a" * 300, "\\x1b[1m"])
cut("none", x < 0)
hist("empty", x, bins="each")
hist("empty map", (x, y), bins=("each", "each"))
"""
    result = run(analysis, [(x, 0) for x in range(500)])
    barn("plot", result, "-o", tmp_path / "a.svg", "--compare", result, "--log", "--log-x", "--shapes", "--per-width")
    barn("plot", result, "-o", tmp_path / "a.pdf")
    text = barn("plot", result).stdout
    assert text.count("no bins") == 2 and "and 400 more" in text and "\x1b" not in text


@pytest.mark.parametrize(
    "call",
    [
        '("a" if x else "b", y), bins=(["a", "b"], 3), range=(None, (110, 140))',
        '(x, y), bins=("each", 3), range=(None, (110, 140))',
        "(x, y), bins=(2, 3), range=((0, 2), (110, 140))",
        '(x, y), bins=(2, "each"), range=((0, 2), None)',
    ],
)
def test_a_map_is_blinded_along_its_second_axis(run, call):
    def picture(inside, beside):
        rows = [(0, 115)] + [(1, 125)] * inside + [(1, 135)] * beside
        return draw(run(f'hist("h", {call})', rows), "--blind", 120, 130)

    hidden = picture(2, 3)
    assert (hidden == picture(9, 3)).all() and (hidden != picture(2, 4)).any()
