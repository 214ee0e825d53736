"""barn plot, judged by the pixels that it draws."""

import re

import numpy as np
import pytest
from cli.pictures import BLUE, LEFT, ORANGE, VIRIDIS_ENDS, histogram, outputs, rows_of, sample
from harness import barn, barn_error


def test_layers_stack_smallest_first(pixels):
    image = pixels({"samples": {"large": sample([60, 0, 0]), "small": sample([20, 0, 0])}})
    large, small = rows_of(image, BLUE, 0.13), rows_of(image, ORANGE, 0.13)
    assert large.max() < small.min()
    assert len(large) / len(small) == pytest.approx(3, rel=0.03)


def test_a_group_is_one_layer(pixels):
    samples = {"a": sample([10, 0, 0], group="g"), "b": sample([20, 0, 0]), "c": sample([30, 0, 0], group="g")}
    image = pixels({"samples": samples})
    assert len(rows_of(image, BLUE, 0.13)) / len(rows_of(image, ORANGE, 0.13)) == pytest.approx(2, rel=0.03)


def test_a_log_scale(pixels):
    image = pixels({"samples": {"a": sample([1000, 100, 10, 0, 0, 0])}}, "--log")
    tops = [rows_of(image, BLUE, share).min() for share in (0.07, 0.25, 0.43)]
    assert tops[1] - tops[0] == pytest.approx(tops[2] - tops[1], abs=2)


def test_the_band_adds_variations_in_quadrature(pixels):
    image = pixels(
        {"samples": {"a": sample([100, 0, 0], {"x_up": [130, 0, 0], "x_down": [100, 0, 0], "y": [60, 0, 0]})}}
    )
    plain = rows_of(image, BLUE, 0.13)
    band_top = 100 + np.flatnonzero((image[100:, LEFT + 160] < 250).any(axis=1)).min()
    assert (880 - band_top) / (880 - plain.min()) == pytest.approx((100 + 50) / (100 - 40), rel=0.02)


def test_the_ratio_panel(pixels):
    result = {"samples": {"a": sample([100, 100, 100]), "data": sample([95, 100, 110], is_data=True)}}
    panel = pixels(result)[715:855]
    low, one, high = (rows_of(panel, (0, 0, 0), share).mean() for share in (1 / 6, 1 / 2, 5 / 6))
    assert (one - high) / (low - one) == pytest.approx(2, rel=0.05)
    assert len(rows_of(pixels(result, "--no-ratio")[715:855], BLUE, 0.13)) == len(panel)


def test_a_map(pixels):
    image = pixels(outputs(h=histogram([[5, 0], [0, 10]])))
    assert [tuple(image[y, x]) for x, y in [(250, 800), (1000, 150), (250, 150)]] == [*VIRIDIS_ENDS, (255, 255, 255)]


def test_formats_pages_and_files(save, tmp_path):
    result = save(outputs(**{"mu/a": histogram([1]), "mu/b": histogram([2]), "jet": histogram([3])}))
    barn("plot", result, "mu*", "-o", tmp_path / "two.svg")
    assert 'viewBox="0 0 1280 500"' in (tmp_path / "two.svg").read_text()
    barn("plot", result, "-o", tmp_path / "all.PDF")
    assert (tmp_path / "all.PDF").read_bytes().startswith(b"%PDF")
    barn("plot", result, "-o", tmp_path / "{histogram}.png")
    assert {path.name for path in tmp_path.glob("*.png")} == {"mu_a.png", "mu_b.png", "jet.png"}
    assert "did you mean 'jet'" in barn_error("plot", result, "jett")
    assert re.findall(r"^mu/.", barn("plot", result).stdout, flags=re.M) == ["mu/a", "mu/b"]


def test_awkward_histograms_are_drawn(save, tmp_path):
    histograms = {
        "empty": histogram([0] * 30),
        "negative": histogram([-1, -5, 2], variances=1),
        "not finite": histogram([np.nan, np.inf, -np.inf, 1] * 8),
        "huge": histogram([1e308, 1e-308, -1e308] * 8, low=-1e308, high=1e308),
        "narrow": histogram([1] * 30, low=1, high=1 + 1e-15),
        "empty map": histogram([[0, 0]]),
        "cube": histogram(np.ones((2, 2, 2))),
        "</svg>\x1b": histogram([1], label="<a>&$_{^{\\bar{#" + "_{" * 5000),
    }
    result = save(outputs(**histograms))
    for options in [], ["--log", "--log-x"]:
        barn("plot", result, "-o", tmp_path / "all.svg", *options)
        assert "<a>" not in (tmp_path / "all.svg").read_text()
        assert "\x1b" not in barn("plot", result, *(option for option in options if option != "--log-x")).stdout


def test_limits(save, tmp_path):
    many = save(outputs(**{f"h{i}": histogram([i]) for i in range(37)}))
    assert "PDF" in barn_error("plot", many, "-o", tmp_path / "all.png")
    assert "100000 bins" in barn_error("plot", save(outputs(h=histogram([1] * 100_001))), "-o", tmp_path / "all.png")
    assert not (tmp_path / "all.png").exists()
