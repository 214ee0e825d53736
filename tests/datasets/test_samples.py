"""--samples: the file, and the normalisation of simulation."""

import json
import math
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import toy_events as toy
import uproot
from harness import barn_error, barn_json

YAML = """\
luminosity: 1e3
samples:
  top:
    files: [part0.root, part1.root]
    cross_section: 2.5
    weight: x
    factor: 3
  wjets: {files: "part[234].root", xsec: 0.5, factor: 1}
  data: {files: part1.root, is_data: true, factor: 1}
"""
ANALYSIS = """\
cut("low", x < 0.5)
weight(sample.factor)
hist("all", 1 if sample.is_data else 0, bins=2, range=(0, 2))
"""


@pytest.fixture
def run(sample, tmp_path):
    for file in sample.files:
        shutil.copy(file, tmp_path)
    (tmp_path / "a.barn").write_text(ANALYSIS)

    def run(text, *options, command=barn_json):
        (tmp_path / "samples").write_bytes(text if isinstance(text, bytes) else text.encode())
        return command("run", tmp_path / "a.barn", "--samples", tmp_path / "samples", *options)

    return run


def yields(result):
    return {name: each["histograms"]["all"]["storage"]["values"][1:3] for name, each in result["samples"].items()}


def top_yield(x):
    return pytest.approx([2500 * 3 * math.fsum(x[x < 0.5]) / math.fsum(x), 0], rel=1e-14)


def test_simulation_is_normalised_before_cuts(run, sample):
    result = run(YAML)
    wjets = toy.join(sample.parts[2:])["x"]
    assert list(result["samples"]) == ["top", "wjets", "data"]
    assert yields(result) == {
        "top": top_yield(toy.join(sample.parts[:2])["x"]),
        "wjets": pytest.approx([500 * np.mean(wjets < 0.5), 0], rel=1e-14),
        "data": [0, np.sum(sample.parts[1]["x"] < 0.5)],
    }


def test_a_skipped_file_leaves_the_normalisation_right(run, sample, tmp_path):
    toy.spoil_last_basket(tmp_path / "part0.root")
    assert yields(run(YAML, "--skip-bad-files"))["top"] == top_yield(sample.parts[1]["x"])


def test_the_file_as_people_save_it(run):
    listed = [
        {"name": "top", "files": ["part0.root", "part1.root"], "cross_section": 2.5, "weight": "x", "factor": 3},
        {"name": "wjets", "files": ["part[234].root"], "cross_section": 0.5, "factor": 1},
        {"name": "data", "files": ["part1.root"], "is_data": True, "factor": 1},
    ]
    as_json = json.dumps({"luminosity": 1000, "samples": listed}, indent="\t")
    right = yields(run(YAML))
    for text in (
        as_json,
        "\ufeff" + YAML.replace("\n", "\r\n"),
        YAML.encode("utf-16"),
        "---\n" + YAML.replace("true", "Yes"),
    ):
        assert yields(run(text)) == right


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.5", "2,5", "samples:5: the cross-section, in pb, must be a plain number"),
        ("cross_section", "cross_sectoin", "'top' needs a 'cross_section'"),
        ("luminosity: 1e3", "", "gives no 'luminosity'"),
        ("wjets", "top", "two samples named 'top'"),
        ("is_data: true", "is_data: maybe", "true or false"),
        ("weight: x", "weight: genWeight", "genWeight"),
        ("part[234]", "none*", "samples:8: no file matches"),
        ("  top:", "\ttop:", "not YAML or JSON"),
        ("factor: 3", "factor: " + "[" * 100_000, "16 levels deep"),
        ("factor: 3", "\n    ".join(f"k{i}: 1" for i in range(1001)), "up to 1000 keys"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(run, old, new, message):
    assert message in run(YAML.replace(old, new), command=barn_error)


SHARING = [
    "1",
    "sample.factor",
    "2 if sample.name.startswith('top') else 3",
    "2 if sample.name.endswith('_b') else 3",
    "2 if 'jets' in sample.name else 3",
    "2 if sample.name in ('top_a', 'wjets_b') else 3",
    "2 if sample.name in 'top_a or wjets_b' else 3",
    "2 if sample.name < 'top_b' else 3",
    "2 if 2 < sample.factor else 3",
    "2 if sample.factor != 2 else 3",
    "2 if sample.factor <= 2 else 3",
    "2 if sample.factor >= 2.0 else 3",
    "2 if 2 > sample.factor else 3",
    "2 if 1 < sample.factor < 4 else 3",
    "len(sample.name)",
    "(lambda s: s.factor)(sample)",
    "getattr(sample, 'factor')",
]


@pytest.mark.parametrize("expression", SHARING)
def test_samples_share_a_plan_only_where_the_text_cannot_tell_them_apart(expression, run, tmp_path):
    factors = {"top_a": 1, "top_b": 2, "wjets_a": 3, "wjets_b": 4, "top_c": 4}
    samples = {name: {"files": f"part{i}.root", "factor": f} for i, (name, f) in enumerate(factors.items())}
    (tmp_path / "a.barn").write_text(f'weight({expression})\nhist("all", 0, bins=2, range=(0, 2))')
    result = run(json.dumps({"samples": samples}), "-j", "1")
    for name, factor in factors.items():
        events = uproot.open(tmp_path / samples[name]["files"])["Events"].num_entries
        weight = eval(expression, {"sample": SimpleNamespace(name=name, factor=factor)})
        assert yields(result)[name] == [weight * events, 0]
