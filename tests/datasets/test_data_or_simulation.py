"""What sample.is_data is for an input that belongs to no sample."""

import barn as package
import numpy as np
import pytest
import uproot
from harness import barn, barn_error, public_data

# Data and simulation have bins of their own.
ASKS = "hist('kind', 1 if sample.is_data else 0, bins=2, range=(0, 2))"


def write(path, runs=None, **columns):
    with uproot.recreate(path) as file:
        for name, table in {"Events": columns, "Runs": runs}.items():
            arrays = {key: np.array(values) for key, values in (table or {}).items()}
            if arrays:
                file.mktree(name, {key: values.dtype for key, values in arrays.items()}).extend(arrays)
    return path


def kinds(*paths, text=ASKS):
    return package.open([str(path) for path in paths]).run(text)["kind"].values().tolist()


RECORDED = {"run": [273150] * 3, "luminosityBlock": [7, 7, 8]}
SIMULATED = {"run": [1] * 3, "luminosityBlock": [7, 7, 8]}


@pytest.mark.parametrize(
    ("columns", "runs", "is_data"),
    [
        (RECORDED, {"run": [273150]}, True),
        (RECORDED, None, True),
        (SIMULATED, None, False),
        (RECORDED, {"genEventCount": [3], "genEventSumw": [3.0]}, False),
        (RECORDED | {"genWeight": [1.0] * 3, "Generator_x1": [0.1] * 3}, None, False),
        ({"genWeight": [1.0] * 3}, None, False),
    ],
)
def test_the_file_tells(tmp_path, columns, runs, is_data):
    assert kinds(write(tmp_path / "a.root", runs, **columns)) == ([0, 3] if is_data else [3, 0])


def test_files_of_one_schema_are_told_apart(tmp_path):
    paths = write(tmp_path / "data.root", **RECORDED), write(tmp_path / "mc.root", **SIMULATED)
    (tmp_path / "kind.barn").write_text("def kind():\n    return 1 if sample.is_data else 0\n")
    (tmp_path / "a.barn").write_text("from kind import kind\nhist('kind', kind(), bins=2, range=(0, 2))")
    assert kinds(*paths) == kinds(*paths, text=tmp_path / "a.barn") == [3, 3]
    rows = barn("scan", "sample.is_data, event_weight()", *paths, "--json").stdout
    assert [line.count("true") for line in rows.splitlines()] == [1, 1, 1, 0, 0, 0] and rows.count(": 1.0") == 6


@pytest.mark.parametrize("columns", [{"x": [1.0] * 3}, RECORDED | {"genWeight": [1.0] * 3}])
def test_a_file_that_does_not_tell_needs_a_sample(tmp_path, columns):
    path = write(tmp_path / "a.root", **columns)
    (tmp_path / "a.barn").write_text(ASKS)
    assert "does not show whether it is data" in barn_error("run", tmp_path / "a.barn", path)
    named = package.open(samples={"samples": {"data": {"files": str(path), "is_data": True}}})
    assert named.run(ASKS)["kind"].values().tolist() == [0, 3]
    assert kinds(path, text="def unused():\n    return sample.is_data\nhist('kind', 1, bins=2, range=(0, 2))") == [0, 3]


def test_public_files():
    assert kinds(public_data("root", "nano_dimuon.root"), public_data("cms", "Run2012B_SingleMu_1000.root")) == [
        0,
        1040,
    ]
    assert kinds(public_data("root", "nano_dy.root")) == [40, 0]
