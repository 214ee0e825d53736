"""What the cache keeps and spares, where it lives, and how large it gets."""

import gzip
import json
import os
import stat
import subprocess
import sys

import h5py
import numpy as np
import pytest
import uproot
from cache.rig import ANALYSIS, settle, write_events
from harness import PROJECT, barn, barn_json
from servers import Xrootd

EVENTS = 24000


def test_an_unchanged_run_reads_nothing(place):
    first, second = place.checked(), place.checked()
    assert (first.events, first.columns, first.outputs) == (EVENTS, 0, 0)
    assert (second.events, second.unpacked, second.columns, second.outputs) == (0, 0, 0, 3)
    x, w = uproot.open(place.home / "a.root")["Events"].arrays(["x", "w"], library="np", how=tuple)
    expected = np.histogram(x[x > 0.1], 5, (0, 1), weights=w[x > 0.1].astype("f8"))[0]
    assert second.result["histograms"]["x"]["storage"]["values"][1:-1] == pytest.approx(expected)


def test_an_edit_computes_only_what_it_changed(place):
    first = place.run()
    place.write("a.barn", "# a remark\n" + ANALYSIS)
    assert place.checked().events == 0
    place.write("a.barn", ANALYSIS.replace("x, bins=5", "x, bins=6"))
    rebinned = place.checked()
    assert (rebinned.outputs, rebinned.unpacked) == (2, 0)
    place.write("a.barn", ANALYSIS.replace("0.1", "0.2"))
    cut = place.checked()
    assert (cut.outputs, cut.unpacked) == (0, 0) and 0 < rebinned.columns < cut.columns
    place.write("a.barn", ANALYSIS + 'hist("y", y, bins=5, range=(0, 1))')
    added = place.checked()
    assert added.outputs == 3 and 0 < added.unpacked < first.unpacked / 4


def test_a_new_file_or_sample_costs_its_share(place):
    for seed, name in enumerate("bc", 1):
        write_events(place.home / f"{name}.root", seed)
    one = "luminosity: 10\nsamples:\n  mc: {files: [a.root], cross_section: 2, weight: w}\n"
    two = one.replace("a.root", "a.root, b.root")
    for text, events in (
        (one, 1),
        (two, 1),
        (two + "  data: {files: c.root, is_data: true}", 1),
        (two.replace("2", "3"), 0),
    ):
        place.write("s.yaml", text)
        assert place.checked("a.barn", "--samples", "s.yaml").events == events * EVENTS


def test_the_users_code_reuses_columns_alone(place):
    place.write("a.barn", ANALYSIS + 'hist("f", extern("f.c", "f")(x), bins=5, range=(0, 2))')
    place.write("f.c", "double f(double x) { return 2 * x; }")
    place.run()
    again = place.checked()
    assert (again.events, again.unpacked, again.outputs) == (EVENTS, 0, 3)


@pytest.mark.parametrize("codec, costly", [(uproot.LZMA(1), True), (uproot.ZSTD(1), False), (None, False)])
def test_only_costly_columns_are_kept(place, codec, costly):
    write_events(place.home / "a.root", compression=codec)
    place.checked()
    assert bool(place.entries("c")) == costly and place.entries("o")


def test_rows_come_from_kept_columns(place):
    words = ["scan", "x, Jet.pt, len(Jet), entry", "a.root", "--where", "y > 0.99"]
    printed = [barn(*words, cwd=place.home, env={"BARN_CACHE": to}).stdout for to in ("off", "cache", "cache")]
    assert len(set(printed)) == 1 and place.entries("c")


def test_lengths_that_were_kept_alone_are_not_taken_for_values(place):
    for text in "len(Jet_pt)", "len(Jet_pt) + 1", "sum(Jet_pt) / 20":
        place.write("a.barn", f'hist("h", {text}, bins=5, range=(0, 5))')
        place.checked()


def test_a_file_that_is_changed_in_place_with_its_time_kept(place):
    path, values = place.home / "a.h5", np.zeros(400_000)
    with h5py.File(path, "w") as file:
        file["x"] = values
    place.write("a.barn", 'hist("x", x, bins=2, range=(0, 2))')
    settle()
    place.run("a.barn", path)
    before = path.stat()
    with h5py.File(path, "r+") as file:
        file["x"][123_456] = 1
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    settle()
    assert place.checked("a.barn", path).result["histograms"]["x"]["storage"]["values"][2] == 1


def test_text_keeps_its_outputs_unless_it_comes_through_a_pipe(place):
    text = "x\n" + "\n".join(map(str, np.random.default_rng(0).random(20000)))
    place.write("a.barn", 'hist("x", x, bins=2, range=(0, 1))')
    barn("run", "a.barn", "-", input=text, cwd=place.home, env={"BARN_CACHE": "cache"})
    assert not place.cache.exists()
    place.write("a.csv", text)
    (place.home / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    settle()
    for name in "a.csv", "a.csv.gz":
        assert [place.checked("a.barn", name).outputs for _ in range(2)] == [0, 1]


@pytest.mark.parametrize("scheme", ["root", "http"])
def test_remote_columns_are_fetched_once_if_the_server_tells_of_changes(place, scheme):
    with Xrootd() as server:
        path = write_events(server.directory / "a.root", compression=uproot.ZSTD(1))
        words, direct = ("a.barn", server.url(scheme, "a.root")), {"no_proxy": "127.0.0.1"}
        place.run(*words, **direct)
        place.write("a.barn", ANALYSIS.replace("0.1", "0.2"))
        edited = place.run(*words, **direct)
        assert (edited.unpacked == 0) == (scheme == "root")  # xrootd's HTTP sends neither a tag nor a time
        assert edited.result["histograms"] == place.run("a.barn", path).result["histograms"]
        write_events(path, seed=1, compression=uproot.ZSTD(1))
        assert place.run(*words, **direct).result["histograms"] == place.run("a.barn", path).result["histograms"]


def test_it_is_on_and_private_by_default(place):
    default = {"BARN_CACHE": "", "XDG_CACHE_HOME": str(place.home / "xdg")}
    place.run(**default, SLURM_JOB_ID="1")
    assert not (place.home / "xdg").exists()
    place.run(**default)
    assert place.run(**default).outputs == 3 and place.run(**default, SLURM_JOB_ID="1").outputs == 0
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o77 for path in (place.home / "xdg/barn").rglob("*"))
    shown, disk = barn_json("cache", "show", env=default), os.statvfs(place.home)
    assert shown["directory"] == str(place.home / "xdg/barn") and shown["on"]
    assert shown["limit"] == pytest.approx(min(20e9, disk.f_bavail * disk.f_frsize / 10), rel=0.2)
    assert [place.run(SLURM_JOB_ID="1").outputs for _ in range(2)] == [0, 3]


def test_a_directory_that_others_can_write_to_is_not_believed(place):
    place.run()
    place.entries()[0].parent.chmod(0o777)
    assert place.checked().events == EVENTS
    assert "not yours alone" in barn("cache", "show", env={"BARN_CACHE": str(place.cache)}).stdout


def test_clear_removes_entries_and_nothing_else(place):
    env = {"BARN_CACHE": str(place.home)}
    place.run(**env)
    shown = barn_json("cache", "show", env=env)
    assert shown["column_bytes"] > 8 * EVENTS and shown["output_bytes"] > 0
    barn("cache", "clear", env=env)
    assert barn_json("cache", "show", env=env)["entries"] == 0 and place.run(**env).events == EVENTS


def test_sizes_as_people_write_them(place):
    for text, size in ("1500", 1500), ("2MB", 2e6), ("1.5 g", 1.5e9), ("1MiB", 2**20):
        assert (
            barn_json("cache", "show", env={"BARN_CACHE": str(place.cache), "BARN_CACHE_SIZE": text})["limit"] == size
        )
    env = {"BARN_CACHE": str(place.cache), "BARN_CACHE_SIZE": "lots"}
    assert "such as 500MB" in barn("run", "a.barn", "a.root", cwd=place.home, env=env, status=2).stderr


def test_a_dataset_larger_than_the_cache_gains_in_proportion(place):
    write_events(place.home / "b.root", clusters=20)
    whole = place.run("a.barn", "b.root", BARN_CACHE="off").unpacked
    limit = whole // 2
    place.run(BARN_CACHE_SIZE=str(limit))  # what an older run left must make room
    for step in range(4):
        run = place.checked("a.barn", "b.root", "--where", f"x > -{step + 1}", BARN_CACHE_SIZE=str(limit))
        assert sum(path.stat().st_size for path in place.entries()) <= limit
        assert step == 0 or run.unpacked < 0.7 * whole


def test_the_profile_says_what_came_from_it(place):
    place.run()
    done = barn("run", "a.barn", "a.root", "--profile", cwd=place.home, env={"BARN_CACHE": "cache"})
    assert "From the cache: 0.0 MB of columns, and 3 outputs" in done.stderr + done.stdout


def test_what_an_output_file_cannot_take_is_refused_also_from_the_cache(place):
    large = 'hist("h", (x, y), bins=(40, 40), range=((0, 1), (0, 1)))\nf = correction("t.json", "f")\n'
    table = {"name": "f", "version": 1, "inputs": [], "output": {"name": "f", "type": "real"}, "data": 1.0}
    place.write("t.json", json.dumps({"schema_version": 2, "corrections": [table]}))
    for text, output, status, word in ("keep(x=x)", "r.json", 2, "keep()"), ("", "t.json", None, "t.json"):
        place.write("a.barn", large + text)
        words = ["run", "a.barn", "a.root", "-o", output]
        runs = [barn(*words, cwd=place.home, env={"BARN_CACHE": to}, status=status) for to in ("off", "cache", "cache")]
        assert all(done.returncode and word in done.stderr and done.stderr == runs[0].stderr for done in runs)
    assert place.entries("o")


def test_a_quick_look_neither_takes_nor_leaves_outputs_of_the_whole(place):
    for options in ["--limit", 20000], [], ["--limit", 20000], ["--variations", "none"], []:
        place.checked("a.barn", "a.root", *options)


PYTHON = """
import barn
text = 'hist("f", f(x), bins=2, range=(0, 2))'
result = barn.open("a.root").run(text, functions={"f": barn.batched(lambda x: x * float(open("factor.txt").read()))})
print(int(result["f"].values()[1]) > 0)
"""


def test_a_python_function_is_called_again(place):
    env = os.environ | {"BARN_CACHE": "cache", "PYTHONPATH": str(PROJECT / "python")}
    for factor, reaches_the_second_bin in ("1", "False"), ("2", "True"):
        place.write("factor.txt", factor)
        printed = subprocess.check_output([sys.executable, "-c", PYTHON], cwd=place.home, env=env, text=True)
        assert printed.strip() == reaches_the_second_bin
    assert place.entries("c")
