"""What the first release stored opens, and is normalised rightly or not at all. See write_version_1.py."""

import json
import os
import shutil

import pytest
from harness import PROJECT, barn, barn_error, barn_json


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))
    (tmp_path / "h.barn").write_text('hist("x", x, bins=1, range=(0, 100))')
    return shutil.copytree(PROJECT / "tests/fixtures/release-1", tmp_path / "store")


def sample(*names, **keys):
    with open("samples.json", "w") as file:
        files = [f"/store/{name}" for name in names]
        json.dump({"luminosity": 1, "samples": {"mc": {"files": files, "xsec": 10, **keys}}}, file)
    return "run", "h.barn", "--samples", "samples.json"


def found(*words, name="x"):
    return barn_json(*words)["histograms"][name]["storage"]["values"][1]


@pytest.mark.parametrize("name", ["of-tree", "of-ntuple", "of-table"])
def test_a_skim_of_pointers(store, name):
    os.utime(store / "table.h5", (0, 0))  # version 1 knows an HDF5 file by its time
    rows = barn("scan", "x", f"/store/{name}", "--json").stdout.splitlines()
    assert [json.loads(row)["x"] for row in rows] == [5, 6, 7, 8, 9]
    barn("store", "verify", f"/store/{name}")
    assert found(*sample(name)) == found(*sample(name, weight="genWeight")) == 5


def test_siblings_count_their_parent_once():
    assert found(*sample("split/lo", "split/hi")) == found(*sample("own-lo", "own-hi")) == 10
    barn("store", "merge", "/store/split/lo", "/store/split/hi", "--to", "/store/anew")
    assert found(*sample("anew")) == 10
    assert "overlap" in barn_error(*sample("split/hi", "of-tree"))


@pytest.mark.parametrize("name", ["merged", "own-merged"])
def test_a_merge_of_siblings_has_no_total(store, name):
    assert "sum_of_weights" in barn_error(*sample(name))
    assert found(*sample(name, sum_of_weights=10)) == 10
    for part in *store.glob("own-[lh]*"), *store.glob("split/*"):
        part.unlink()
    assert "sum_of_weights" in barn_error(*sample(name))


def test_what_was_generated_is_found_in_the_parents(store):
    assert found(*sample("of-nano")) == found(*sample("of-nano", weight="genWeight")) == 10 * 5 / 40
    assert found(*sample("of-of-nano")) == 10 * 2 / 40
    (store / "tree.root").unlink()
    assert "sum_of_weights" in barn_error(*sample("own-hi"))
    assert found(*sample("own-hi", sum_of_weights="events")) == 5


def test_kept_rows_are_not_taken_for_all_that_was_generated():
    assert "sum_of_weights" in barn_error(*sample("rows.h5"))
    assert found(*sample("rows.h5", sum_of_weights=10)) == 5
    assert found(*sample("rows.h5", sum_of_weights="events")) == 10


def test_root_files_that_may_be_normalised_are_added_only_by_force():
    assert found("merge", "store/counts-tree.root", "store/counts-nano.root") == 20
    parts = "store/scaled-tree.root", "store/scaled-nano.root"
    assert "--force" in barn_error("merge", *parts)
    assert found("merge", *parts, "--force", name="x_mc") == pytest.approx(6)
    barn(*sample("table.h5"), "-o", "new.root")
    assert "--force" in barn_error("merge", "new.root", parts[0])
