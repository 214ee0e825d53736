"""Many files as one dataset: globs, lists, unlike types, bad files and the order of rows."""

import json
import math
import os
import shutil

import numpy as np
import pytest
import toy_events as toy
import uproot
from harness import barn, barn_error, barn_json


def scanned(*args):
    return [json.loads(line) for line in barn("scan", *args, "--json").stdout.splitlines()]


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_any_number_of_threads_gives_the_exact_answer(sample, threads):
    assert toy.digest(barn_json("run", sample.analysis, *sample.files, "-j", threads)) == sample.answer


def test_globs_and_lists(sample, tmp_path):
    folder = sample.files[0].parent
    (folder / "inner.txt").write_text("part[34].root\n")
    windows = f"\ufeff# the first two\r\n  {folder}/part{{0,1}}.root \r\n\r\n@{folder}/inner.txt"
    (tmp_path / "list.txt").write_bytes(windows.encode())
    for inputs in (folder / "part*.root", f"@{tmp_path}/list.txt"):
        assert toy.digest(barn_json("run", sample.analysis, inputs)) == sample.answer


def test_signs_in_the_name_of_a_lists_directory_are_no_pattern(sample, tmp_path):
    folder = tmp_path / "run[1]{a,b}"
    folder.mkdir()
    for file in sample.files:
        shutil.copy(file, folder)
    shutil.copy(sample.files[0], tmp_path)
    (folder / "list.txt").write_text("*.root")
    assert toy.digest(barn_json("run", sample.analysis, f"@{folder}/list.txt", cwd=tmp_path)) == sample.answer


def test_a_file_too_large_to_travel_does_not_stop_a_local_run(sample, tmp_path):
    with uproot.recreate(tmp_path / "scales.root") as file:
        file["h"] = np.histogram([0.5, 0.5], 1, (0, 1))
    os.truncate(tmp_path / "scales.root", 257 << 20)
    (tmp_path / "a.barn").write_text('scale = lookup("scales.root", "h")\nhist("s", scale(0.5), bins=1, range=(2, 3))')
    result = barn_json("run", tmp_path / "a.barn", sample.files[0])
    assert result["histograms"]["s"]["storage"]["values"] == [0, result["events"], 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"@list.txt", "does it name itself"),
        (b"# nothing\n", "is empty"),
        (b"a\0b", "plain text"),
        (b"*.x", "no file matches"),
        (b"{a,b}" * 30, "100000 choices"),
    ],
)
def test_bad_lists(sample, tmp_path, content, message):
    (tmp_path / "list.txt").write_bytes(content)
    assert message in barn_error("run", sample.analysis, "@list.txt", cwd=tmp_path)


def test_a_list_past_the_size_limit_is_refused(sample, tmp_path):
    with open(tmp_path / "list.txt", "w") as file:
        file.truncate(2**28 + 1)
    assert "at most 268435456 bytes" in barn_error("run", sample.analysis, f"@{tmp_path}/list.txt")


@pytest.mark.parametrize("threads", [1, 5])
def test_rows_keep_input_order(sample, threads):
    wanted = sample.events["id"][sample.events["x"] < 0.05].tolist()
    options = ["id", *sample.files, "--where", "x < 0.05", "-j", threads]
    assert [row["id"] for row in scanned(*options)] == wanted
    assert [row["id"] for row in scanned(*options, "--limit", 6600)] == wanted[:6600]


def test_unlike_types_are_widened(tmp_path):
    columns = [np.array([-3, 7], "i1"), np.array([4_000_000_000], "u4"), np.array([0.5], "f4")]
    files = [toy.write(tmp_path / f"{i}.root", {"x": column}) for i, column in enumerate(columns)]
    found = barn_json("stats", *files)["columns"]["x"]
    assert [found[key] for key in ("count", "sum", "min", "max")] == [4, 4_000_000_004.5, -3, 4e9]
    barn("scan", "x", *files, "-o", tmp_path / "x.csv")
    assert [float(text) for text in (tmp_path / "x.csv").read_text().split()[1:]] == [-3, 7, 4e9, 0.5]


def test_stats_are_exact(sample):
    found = barn_json("stats", *sample.files, "-j", 3)["columns"]
    assert found["w"]["sum"] == math.fsum(sample.events["w"])
    assert (found["w"]["min"], found["id"]["sum"]) == (sample.events["w"].min(), sample.events["id"].sum())


def test_an_absent_column_names_the_file_unless_it_is_guarded(sample, tmp_path):
    bare = toy.write(tmp_path / "bare.root", {"x": np.ones(3)})
    message = barn_error("draw", "w", sample.files[1], bare, "--range", 0, 1)
    assert "bare.root" in message and "'w'" in message
    (tmp_path / "a.barn").write_text("hist('h', 1 if has('w') else 0, bins=2, range=(0, 2))")
    result = barn_json("run", tmp_path / "a.barn", sample.files[1], bare)
    assert result["histograms"]["h"]["storage"]["values"] == [0, 3, 700, 0]


def test_more_schemas_than_plans_are_kept(tmp_path):
    for i in range(60):
        (tmp_path / f"{i:02}.csv").write_text(f"x,extra{i % 25}\n{i},0\n")
    result = barn_json("draw", "x", tmp_path / "*.csv", "--bins", 60, "--range", 0, 60, "-j", 3)
    assert result["histograms"]["draw"]["storage"]["values"] == [0, *[1] * 60, 0]


@pytest.fixture(scope="module")
def with_bad_files(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    toy.spoil_last_basket(shutil.copy(sample.files[0], folder / "late.root"))
    (folder / "cut.root").write_bytes(sample.files[3].read_bytes()[:5000])
    return [folder / "late.root", *sample.files[:2], folder / "absent.root", *sample.files[2:], folder / "cut.root"]


@pytest.mark.parametrize("threads", [1, 4])
def test_bad_files_are_left_out_whole(sample, with_bad_files, threads):
    options = [*with_bad_files, "--skip-bad-files", "-j", threads]
    done = barn("run", sample.analysis, *options, "--json")
    assert toy.digest(json.loads(done.stdout)) == sample.answer
    for name in ("late.root", "absent.root", "cut.root"):
        assert name in done.stderr and name in json.dumps(json.loads(done.stdout)["skipped"])
    assert barn_json("stats", *options)["columns"]["x"]["sum"] == math.fsum(sample.events["x"])
    wanted = sample.events["id"][sample.events["x"] < 0.01].tolist()
    assert [row["id"] for row in scanned("id", *options, "--where", "x < 0.01")] == wanted


def test_the_earliest_error_is_the_one_reported(sample, with_bad_files):
    for threads in (1, 4):
        assert "late.root" in barn_error("run", sample.analysis, with_bad_files[0], with_bad_files[-1], "-j", threads)


def test_skipping_does_not_hide_a_wrong_analysis_or_that_nothing_was_read(sample, with_bad_files):
    assert "no column" in barn_error("draw", "nonsense", *sample.files, "--skip-bad-files")
    assert "no input could be read" in barn_error("run", sample.analysis, with_bad_files[0], "--skip-bad-files")


def test_profile(sample):
    done = barn("run", sample.analysis, *sample.files, "--profile", "--json", "-j", 2)
    rows = json.loads(done.stdout)["profile"]
    assert sum(row["events"] for row in rows) == sample.answer["events"]
    assert 0 < sum(row["bytes_read"] for row in rows) < sum(file.stat().st_size for file in sample.files)
    assert {"read", "decompress", "join", "compute", "reduce"} <= rows[0]["seconds"].keys()
    assert "decompress" in done.stderr and "MB/s" in done.stderr
