"""Variations that are normalised by their own sums of weights."""

import json

import numpy as np
import pytest
from described.toy_samples import ANALYSIS, FAMILIES, card, write
from harness import barn, barn_error

KEPT = {
    "scale": {"envelope": "scale*", "samples": "tt", "keep_total": True},
    "pdf": {"hessian": "pdf*", "keep_total": True},
}


def varied(outputs, stem, count):
    return np.array([outputs["variations"][f"{stem}{i}"]["histograms"]["x"]["storage"]["values"] for i in range(count)])


def check(toys, path):
    barn("merge", path, "-o", path.with_name("read.json"))
    result = json.loads(path.with_name("read.json").read_text())
    scales = toys.family("tt", 40, "LHEScaleWeight", keep_total=True)
    pdfs = toys.family("tt", 40, "LHEPdfWeight", keep_total=True)
    assert varied(result["samples"]["tt"], "scale", 6)[:, 1:-1] == pytest.approx(scales, rel=1e-11)
    assert varied(result["samples"]["tt"], "pdf_", 8)[:, 1:-1] == pytest.approx(pdfs, rel=1e-11)
    others = toys.family("w", 15, "LHEScaleWeight") + toys.family("stop", 3, "LHEScaleWeight")
    assert varied(result, "scale", 6)[:, 1:-1] == pytest.approx(scales + others, rel=1e-11)
    assert card(path)["tt"]["scale"]["hi_data"] == pytest.approx(np.maximum(scales.max(0), toys.yields("tt", 40)))


@pytest.mark.parametrize(("name", "fuse"), [("result.json", "1"), ("result.zip", "0")])
def test_from_the_events_before_any_cut(toys, tmp_path, name, fuse):
    check(toys, toys.run(tmp_path, toys.describe(KEPT), name=name, env={"BARN_FUSE": fuse}))


@pytest.fixture
def reduced(toys, tmp_path):
    write(tmp_path / "reduced.root", toys.events["tt"], toys.events["tt"]["x"] > 5)
    return toys.describe(KEPT, tt={"files": str(tmp_path / "reduced.root")})


def test_from_runs_for_a_reduced_file(toys, tmp_path, reduced):
    check(toys, toys.run(tmp_path, reduced))


def test_runs_cannot_tell_the_sum_of_a_formula(toys, tmp_path, reduced):
    analysis = tmp_path / "squares.barn"
    analysis.write_text(ANALYSIS.replace("LHEScaleWeight[i]", "LHEScaleWeight[i] * LHEScaleWeight[i]"))
    assert "Runs does not tell these sums" in toys.run(tmp_path, reduced, analysis=analysis, status=1)
    result = json.loads(toys.run(tmp_path, toys.describe(KEPT), analysis=analysis).read_text())
    expected = toys.yields("tt", 40, toys.events["tt"]["LHEScaleWeight"][:, 0] ** 2, keep_total=True)
    assert varied(result["samples"]["tt"], "scale", 1)[0, 1:-1] == pytest.approx(expected)


@pytest.mark.parametrize("is_reduced", [False, True])
def test_a_skim_takes_the_sums_of_its_parent(toys, tmp_path, reduced, monkeypatch, is_reduced):
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))
    (tmp_path / "skim.barn").write_text('cut("hard", x > 5)\nif x > 50:\n    skim("a")\nelse:\n    skim("b")\n')
    parent = tmp_path / "reduced.root" if is_reduced else toys.directory / "tt.root"
    barn("skim", tmp_path / "skim.barn", parent, "--to", "/store/tt")
    check(toys, toys.run(tmp_path, toys.describe(KEPT, tt={"files": "/store/tt/*"})))


def test_parts_merge_to_the_whole(toys, tmp_path):
    parts = []
    for i, rows in enumerate([slice(0, 150), slice(150, None)]):
        write(tmp_path / f"{i}.root", {name: values[rows] for name, values in toys.events["tt"].items()})
        description = toys.describe(KEPT, tt={"files": str(tmp_path / f"{i}.root")})
        parts.append(toys.run(tmp_path, description, *(["--sample", "tt"] if i else []), name=f"{i}.json"))
    barn("merge", *parts, "-o", tmp_path / "sum.json")
    check(toys, tmp_path / "sum.json")


def test_a_later_description_can_drop_it_but_not_add_it(toys, tmp_path):
    later = tmp_path / "later.json"
    later.write_text(json.dumps({"uncertainties": FAMILIES}))
    found = card(toys.run(tmp_path, toys.describe(KEPT)), "--samples", later)["tt"]["scale"]["hi_data"]
    assert found == pytest.approx(toys.family("tt", 40, "LHEScaleWeight").max(0))
    later.write_text(json.dumps({"uncertainties": KEPT}))
    result = toys.run(tmp_path, toys.describe())
    assert "run it again" in barn_error("card", result, "x", "--samples", later, "-o", tmp_path / "card.txt")


def test_a_variation_that_is_no_weight_is_refused(toys, tmp_path):
    message = toys.run(tmp_path, toys.describe({"jes": {"keep_total": True}}), status=1)
    assert "'jes_up' must be given to weight()" in message


def test_regions_do_not_narrow_the_sums(toys, tmp_path):
    analysis, block = tmp_path / "regions.barn", 'with region("high"):\n    cut("high", x > 50)\n    weight({})\n'
    analysis.write_text(block.format(2) + ANALYSIS)
    check(toys, toys.run(tmp_path, toys.describe(KEPT), analysis=analysis))
    analysis.write_text(block.format("vary(1, scale0=LHEScaleWeight[0])"))
    assert "outside any region" in toys.run(tmp_path, toys.describe(KEPT), analysis=analysis, status=1)
