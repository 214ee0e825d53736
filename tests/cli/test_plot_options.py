"""The options of a plot, judged by its pixels: from the command, from a file and from Python."""

import json

import numpy as np
import pytest
from cli.pictures import (
    BAR,
    BLACK,
    BLUE,
    BOTTOM,
    LEFT,
    ORANGE,
    RED,
    RIGHT,
    SHORT_BOTTOM,
    THIRDS,
    TOP,
    height,
    histogram,
    in_panel,
    outputs,
    rows_of,
    sample,
)
from harness import barn, barn_error
from PIL import Image


def counted(values, **keys):
    return sample(values, is_data=True, **keys) | {"histograms": {"h": histogram(values, np.pad(values, 1))}}


def with_edges(values, edges):
    return histogram(values) | {"axes": [{"type": "variable", "edges": edges}]}


def test_a_signal_is_a_line_and_not_in_the_stack(pixels):
    samples = {"a": sample([30, 0, 0]), "s": sample([5, 2, 0], is_signal=True, color="red")}
    image = pixels({"samples": samples}, "--y-range", 0, 100, "--signal-scale", 10)
    assert height(image, RED, 0.13, 100) == pytest.approx(50, abs=0.3)
    assert height(image, RED, 0.45, 100) == pytest.approx(20, abs=0.3)
    assert BOTTOM - rows_of(image, BLUE, 0.13).min() == pytest.approx(0.3 * (BOTTOM - TOP), abs=3)


def test_colours_and_order(pixels, save, tmp_path):
    samples = {"large": sample([60, 0, 0], order=1, color="#f00"), "small": sample([20, 0, 0])}
    image = pixels({"samples": samples})
    assert rows_of(image, BLUE, 0.13).max() < rows_of(image, RED, 0.13).min()
    assert "#3f90da" in barn_error(
        "plot", save({"samples": {"a": sample([1], color="kRed")}}), "-o", tmp_path / "a.png"
    )


def test_data_in_a_group_of_its_own_is_a_layer(pixels):
    samples = {"data": sample([57, 0, 0], is_data=True), "fakes": sample([20, 0, 0], is_data=True, group="fakes")}
    image = pixels({"samples": samples}, "--y-range", 0, 100, "--panel", "none")
    assert height(image, BLUE, 0.13, 100) == pytest.approx(11.2, abs=0.5)
    assert height(image[:600], BLACK, 1 / 6, 100) == pytest.approx(57, abs=0.3)


def test_a_numbered_family_needs_its_line(pixels, save, write_text, tmp_path):
    result = {"samples": {"a": sample([50, 0, 0], {f"scale{i}": [v, 0, 0] for i, v in enumerate([70, 65, 45, 40])})}}
    assert "envelope" in barn_error("plot", save(result), "-o", tmp_path / "a.png")
    described = write_text("samples.yaml", "uncertainties: {scale: {envelope: 'scale*'}}")
    for options, low, high in (["--samples", described], 40, 70), (["--stat-only"], 50, 50):
        image = pixels(result, "--y-range", 0, 100, *options)
        band_top = 100 + np.flatnonzero((image[100:, LEFT + 160] < 250).any(axis=1)).min()
        places = 100 * (BOTTOM - np.array([rows_of(image, BLUE, 0.13).min(), band_top])) / (BOTTOM - TOP)
        assert places == pytest.approx([low, high], abs=0.5)


@pytest.mark.parametrize("options", [[], ["--log"], ["--panel", "pull"], ["--shapes"], ["--compare", "result.json"]])
def test_blinded_data_changes_no_pixel(pixels, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def draw(values):
        return pixels({"samples": {"a": sample([9, 9, 9]), "d": counted(values)}}, "--blind", 0.6, 0.62, *options)

    hidden = draw([8, 5, 11])
    assert (hidden == draw([8, 5000, 11])).all()
    assert (hidden != draw([8, 5, 12])).any()


@pytest.mark.parametrize("shape", [lambda x: [1, x, 2], lambda x: [[1, 2], [x, x], [3, 4]]], ids=["line", "map"])
def test_a_result_without_samples_is_blinded(pixels, shape):
    one, other = (pixels(outputs(h=histogram(shape(x))), "--blind", 0.4, 0.5, "--shapes") for x in (3, 700))
    assert (one == other).all()


def test_a_range_that_ends_on_an_edge_spares_the_next_bin(pixels):
    image = pixels({"samples": {"d": sample([5] * 10, is_data=True)}}, "--blind", 0.3, 0.6, "--y-range", 0, 10)
    shown = [len(rows_of(image[400:560], BLACK, (i + 0.5) / 10)) > 0 for i in range(10)]
    assert shown == [not 3 <= i < 6 for i in range(10)]


def test_ratios_and_pulls(pixels):
    expected = sample([100] * 3) | {"histograms": {"h": histogram([100] * 3, 9)}}
    seen = sample([0], is_data=True) | {"histograms": {"h": histogram([110, 100, 85], 16)}}
    result = {"samples": {"a": expected, "d": seen}}
    ratios = pixels(result, "--panel-range", 0.7, 1.3)
    assert [in_panel(ratios, BLACK, x, 0.7, 1.3).mean() for x in THIRDS[::2]] == pytest.approx([1.1, 0.85], abs=0.01)
    pulls = pixels(result, "--panel", "pull", "--panel-range", -5, 5)
    assert in_panel(pulls, BAR, 0.13, -5, 5).max() == pytest.approx(10 / 5, abs=0.12)
    assert in_panel(pulls, BAR, 0.87, -5, 5).min() == pytest.approx(-15 / 5, abs=0.12)


def test_widths_shapes_and_the_x_range(pixels):
    samples = {"a": sample([0]) | {"histograms": {"h": with_edges([2, 6, 2], [0, 1, 3, 7])}}}
    image = pixels({"samples": samples}, "--shapes", "--per-width", "--y-range", 0, 1, "--x-range", 0, 5)
    assert [height(image, BLUE, x, 1) for x in (0.05, 0.5, 0.63)] == pytest.approx([0.2, 0.3, 0.05], abs=0.004)


def test_overlays_of_histograms_and_of_files(pixels, write_text):
    first, second = histogram([20, 20, 20]), histogram([30, 10, 20])
    other = write_text("other.json", json.dumps({"format": "barn-result/1"} | outputs(h=second)))
    common = ["--y-range", 0, 100, "--panel-range", 0, 2, "--legend", "A", "--legend", "B", "--title", "T"]
    image = pixels(outputs(h=first, g=second), "--overlay", *common)
    assert [height(image, c, 0.13, 100, SHORT_BOTTOM) for c in (BLUE, ORANGE)] == pytest.approx([20, 30], abs=0.3)
    assert [in_panel(image, ORANGE, x, 0, 2).mean() for x in (0.13, 0.45)] == pytest.approx([1.5, 0.5], abs=0.02)
    assert (image == pixels(outputs(h=first), "--compare", other, *common)).all()


def test_a_panel_needs_equal_bins(pixels, save, tmp_path):
    result = outputs(h=histogram([1, 2]), g=histogram([1, 2, 3]))
    assert (pixels(result, "--overlay") == pixels(result, "--overlay", "--no-ratio")).all()
    done = barn("plot", save(result), "--overlay", "--panel", "ratio", "-o", tmp_path / "a.png", status=2)
    assert "different bins" in done.stderr


def test_the_file_the_command_and_python_agree(pixels, save, write_text, tmp_path):
    import barn as package

    result = {"samples": {"a": sample([9, 7, 9]), "d": counted([8, 5, 11])}}
    words = "--log --x-range 0.1 auto --blind 0 0.1 --blind 0.9 inf --experiment atlas --energy 13.6 --luminosity 2e3"
    wanted = pixels(result, *words.split(), "--note", "a\nb")
    text = """\ufeffhistograms:
  "?": {log: false, x-range: [0.1, null], blind: [[0, 0.1]], energy: 7}
  h: {log: yes, note: [a, b]}
  other: {shapes: true}
experiment: ATLAS
blind: [0.9, inf]
luminosity: 2000
x_range: [0.5, 0.6]
"""
    path = write_text("plots.yaml", text.replace("\n", "\r\n"))
    assert (pixels(result, "--options", path, "--energy", 13.6) == wanted).all()
    assert "'other' match no" in barn("plot", save(result), "--options", path, "-o", tmp_path / "a.svg").stderr

    given = {"x_range": (0.1, None), "blind": [(0, 0.1), (0.9, np.inf)], "experiment": "ATLAS", "luminosity": 2000}
    given |= {"log": True, "note": ["a", "b"]}
    for options in given, {"options": path}, {"options": {"histograms": {"h": given}}}:
        package.load(save(result)).plot(tmp_path / "python.png", energy=13.6, **options)
        assert (np.array(Image.open(tmp_path / "python.png").convert("RGB")) == wanted).all()
    with pytest.raises(TypeError, match="did you mean 'x_range'"):
        package.load(save(result)).plot(tmp_path / "python.png", xrange=(0, 1))


def test_draw_takes_the_options(write_text, tmp_path):
    table = write_text("a.csv", "x\n1\n2\n2\n")
    options = ["--log", "--experiment", "CMS", "--x-range", 0, 9, "--title", "T"]
    barn("draw", "x", table, "-o", tmp_path / "draw.png", "-o", tmp_path / "a.json", *options)
    barn("plot", tmp_path / "a.json", "-o", tmp_path / "plot.png", *options)
    assert (tmp_path / "draw.png").read_bytes() == (tmp_path / "plot.png").read_bytes()
    assert "--blind is for a picture" in barn("draw", "x", table, "--blind", 0, 9, status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("log: true\nblnd: [1, 2]", "plots.yaml:2: a plot has no option 'blnd'; did you mean 'blind'"),
        ("mass: {log: true}", "go under 'histograms:'"),
        ("x_label: #mu", "single quotes"),
        ("blind: [2, 1]", "two ascending numbers"),
        ("blind: []", "two ascending numbers"),
        ("y_range: [0, inf]", "two ascending numbers"),
        ("energy: 13 TeV", "a positive number"),
        ("panel: residual", "ratio, pull or none"),
        ("log: maybe", "true or false"),
        ("histograms: [h]", "name: value"),
        ("note: &a [*a]", "a value or a list"),
        ("[" * 99, "levels deep"),
    ],
)
def test_a_faulty_file_is_refused(save, write_text, tmp_path, text, message):
    options = ["--options", write_text("plots.yaml", text), "-o", tmp_path / "a.png"]
    assert message in barn("plot", save(outputs(h=histogram([1]))), *options, status=None).stderr
    assert not (tmp_path / "a.png").exists()


def test_what_is_read_is_not_replaced(save, write_text):
    path = write_text("options.svg", "log: true")
    assert "overwritten" in barn_error("plot", save(outputs(h=histogram([1]))), "--options", path, "-o", path)


def test_markup_nests(pixels):
    def ink(label):
        return pixels(outputs(h=histogram([1])), "--title", label)[:70, : RIGHT - 100]

    def width(label):
        return np.ptp(np.flatnonzero((ink(label) < 128).any(axis=(0, 2))))

    both = ink("#bf{#it{Ab}}")
    for same in "#it{#bf{Ab}}", r"\textbf{\textit{Ab}}", "#font[72]{Ab}":
        assert (ink(same) == both).all()
    for other in "#bf{Ab}", "#it{Ab}":
        assert (ink(other) != both).any()
    assert (ink("#DeltaR #mu#mu") == ink("ΔR μμ")).all()
    assert width("p_{T}^{miss}") == width("p^{miss}")
    assert width("#muons") > width("μons") + 20
