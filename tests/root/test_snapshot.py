"""A tree that RDataFrame wrote with its variations, by write_snapshot.cxx: x = n passes from 50 on."""

import json

import barn as package
import numpy as np
import pytest
import uproot
from harness import PROJECT, barn, barn_error, barn_json

FILE = PROJECT / "tests/fixtures/rdataframe-variations.root"
TEXT = """
v = vary(v, scale_up=v__scale_up, scale_down=v__scale_down)
weight(vary(w, pdf_9=w__pdf_9))
hist("n", n, bins=100, range=(0, 100))
hist("x", v[0], bins=120, range=(0, 120))
"""


@pytest.mark.parametrize("stored", [None, "import", "skim"])
def test_each_variation_has_its_own_events(stored, tmp_path, monkeypatch):
    monkeypatch.setenv("BARN_STORE", str(tmp_path))
    if stored:
        (tmp_path / "all.barn").write_text("")
        barn(stored, *([tmp_path / "all.barn"] if stored == "skim" else []), FILE, "--to", "/store/s")
    result = package.open("/store/s" if stored else str(FILE)).run(TEXT)
    assert result.events == 50
    for name, shift, weight in (None, 0, 1), ("scale_up", 10, 1), ("scale_down", -5, 1), ("pdf_9", 0, 9):
        part, n = result.variations[name] if name else result, np.arange(50 - shift, 100)
        assert part["n"].values().tolist() == (weight * np.bincount(n, minlength=100)).tolist()
        assert part["x"].values().tolist() == (weight * np.bincount(n + shift, minlength=120)).tolist()


def test_a_varied_value_is_missing_where_its_variation_fails():
    rows = [json.loads(line) for line in barn("scan", "x, x__scale_down", FILE, "--json").stdout.splitlines()]
    assert rows == [{"x": n, "x__scale_down": n - 5 if n >= 55 else None} for n in range(50, 100)]
    assert barn_json("stats", FILE)["columns"]["x"]["count"] == 50
    shifts = package.open(str(FILE)).run("hist('d', x__scale_down - x, bins=1, range=(-6, -4))")
    assert shifts["d"].values().tolist() == [45]


def test_a_varied_column_is_not_taken_for_other_events(tmp_path):
    assert "vary(x, scale_up=x__scale_up)" in barn_error("draw", "x__scale_up", FILE)
    (tmp_path / "a.barn").write_text("hist('x', vary(x, up=x__scale_up), bins=1, range=(0, 200))")
    assert "vary(x, scale_up=x__scale_up)" in barn_error("run", tmp_path / "a.barn", FILE)


def test_without_the_mapping_only_the_nominal_events_are_known(tmp_path):
    with uproot.recreate(tmp_path / "copy.root") as file:
        columns = uproot.open(FILE)["t"].arrays(["R_rdf_mask_t_0", "x", "x__scale_up"], library="np")
        file.mktree("t", {name: values.dtype for name, values in columns.items()}).extend(columns)
    assert barn_json("stats", tmp_path / "copy.root")["columns"]["x"]["min"] == 50
    assert "where this variation is valid" in barn_error("scan", "x__scale_up", tmp_path / "copy.root")
