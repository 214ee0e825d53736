"""What the cases cannot show with one file and one text: options, and columns of other names and types."""

import json

import awkward as ak
import numpy as np
import pytest
import uproot
from harness import barn, barn_error


def scan(tmp_path, expressions, path):
    barn("scan", expressions, path, "-o", tmp_path / "rows.jsonl")
    return [list(json.loads(line).values()) for line in (tmp_path / "rows.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("condition", ["n^2>3", "n ^ run > 3", "n ^ 7 > 3"])
def test_a_power_from_root_is_refused(condition, data):
    assert "**" in barn_error("draw", "y", data, "--where", condition)


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    path = tmp_path_factory.mktemp("flags") / "flags.root"
    columns = dict.fromkeys(
        ["Mu_ok", "goodMu", "good_mu", "Mu_hasMother", "Mu_motherOk", "Mu_mother", "order_idx"], (0, 0, 1)
    )
    with uproot.recreate(path) as file:
        arrays = {name: ak.values_astype([list(values)], np.int32) for name, values in columns.items()}
        file["Events"] = arrays | {"Mu_pt": ak.Array([[50.0, 30.0, 10.0]])}
    return path


@pytest.mark.parametrize("column", ["Mu_ok", "goodMu", "good_mu", "Mu_hasMother", "Mu_motherOk"])
def test_int_flags_do_not_gather(column, flags, tmp_path):
    assert "!= 0" in barn_error("scan", f"Mu_pt[{column}]", flags)
    assert scan(tmp_path, f"Mu_pt[{column} != 0]", flags) == [[[10]]]


@pytest.mark.parametrize("column", ["Mu_mother", "order_idx"])
def test_indices_gather(column, flags, tmp_path):
    assert scan(tmp_path, f"Mu_pt[{column}]", flags) == [[[50, 50, 30]]]


def test_a_random_key_is_its_value_and_not_its_type(tmp_path):
    with uproot.recreate(tmp_path / "keys.root") as file:
        signed = np.array([0, 1, -7, 2**53, -(2**63)], np.int64)
        unsigned = np.array([0, 5, 2**40, 2**63, 2**64 - 2048], np.uint64)
        file["Events"] = {"i": signed, "u": unsigned}
    keys = ["i", "float(i)", "-float(i) * -1", "u", "float(u)", "i % 8 + 0.5", "i % 8"]
    rows = scan(tmp_path, ", ".join(f"gauss(0, 1, key={key})" for key in keys), tmp_path / "keys.root")
    assert len({row[0] for row in rows}) == len({row[3] for row in rows}) == 5
    for row in rows:
        assert row[0] == row[1] == row[2]
        assert row[3] == row[4]
        assert row[5] != row[6]


def test_a_constant_does_not_stand_in_for_a_miswritten_column(tmp_path):
    (tmp_path / "table.csv").write_text("E\n5\n")
    assert "math.e" in barn_error("scan", "e", tmp_path / "table.csv")
    assert scan(tmp_path, "E, math.e", tmp_path / "table.csv") == [[5, np.e]]
