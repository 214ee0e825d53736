"""Blinding that cannot do what was meant is refused."""

import barn as package
import numpy as np
import pytest
from harness import barn, barn_error

ANALYSIS = """
hist("mass", x, bins=20, range=(0, 20))
with region("signal"):
    hist("late", x + 1, bins=20, range=(0, 20))
"""


@pytest.fixture
def path(tmp_path):
    package.open({"x": np.random.default_rng(1).normal(8, 2, 2000)}).run(ANALYSIS).save(tmp_path / "result.zip")
    return tmp_path / "result.zip"


@pytest.mark.parametrize("names", [[], ["mass"], ["signal/late"]])
def test_a_pattern_that_blinds_must_match(path, write_text, names):
    picture = path.with_suffix(".svg")
    wrong = write_text("wrong.yaml", "histograms: {late: {blind: all}}")
    assert "'late' is to be blinded" in barn_error("plot", path, *names, "--options", wrong, "-o", picture)
    with pytest.raises(package.Error, match="'late' is to be blinded"):
        package.load(path).plot(picture, *names, options=wrong)
    assert not picture.exists()
    right = write_text("right.yaml", "histograms: {signal/late: {blind: all}}")
    barn("plot", path, *names, "--options", right, "-o", picture)
    package.load(path).plot(picture, *names, options=right)


def test_a_compared_histogram_keeps_its_blinding(path):
    result, picture = package.load(path), path.with_suffix(".png")

    def draw(factor, blinded):
        options = {"histograms": {"signal/late": {"blind": blinded}}}
        result["mass"].plot(picture, compare=[result["signal/late"] * factor], options=options)
        return picture.read_bytes()

    assert draw(1, "all") == draw(2, "all") and draw(1, "none") != draw(2, "none")


def test_a_fit_of_blinded_bins_is_not_drawn(path):
    fit = package.fit(package.load(path)["mass"], "gaussian", "none", range=(2, 14))
    with pytest.raises(package.Error, match="reaches into a blinded range"):
        fit.plot(path.with_suffix(".svg"), blind=(7, 9))
    fit.plot(path.with_suffix(".svg"), blind=(14, 20))


@pytest.mark.parametrize("ending", ["svg", "html"])
def test_every_command_that_draws_blinds_alike(tmp_path, write_text, ending):
    options = write_text("plots.yaml", "histograms: {mass: {blind: [5, 10]}}")
    analysis = write_text("a.barn", 'hist("mass", x, bins=20, range=(0, 20))')
    result, picture = tmp_path / "result.json", tmp_path / f"mass.{ending}"

    def drawn(hidden):
        events = write_text("events.csv", "x\n" + "2\n" * 5 + "7\n" * hidden)
        pictures = []
        commands = ["run", analysis, events, "-o", result], ["merge", result], ["calc", result, 'mass = result["mass"]']
        for words in commands:
            barn(*words, "--options", options, "-o", picture)
            pictures.append(picture.read_bytes())
        return pictures

    assert drawn(3) == drawn(300)
    wrong = write_text("wrong.yaml", "histograms: {mas: {blind: all}}")
    result.unlink()
    words = "run", analysis, tmp_path / "events.csv", "--options", wrong, "-o", result, "-o", picture
    assert "'mas' is to be blinded" in barn_error(*words) and not result.exists()
