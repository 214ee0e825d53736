"""An output for each input, and aligned ones as friends."""

import os
import shutil
import subprocess

import awkward as ak
import barn as package
import numpy as np
import pytest
import uproot
from datasets.joined_files import refusal, scan, write
from harness import BARN, barn
from parallel.launch import mpirun

SIZES = {"a": 30_000, "none": 100, "b": 20_000}
INPUTS = [f"{name}.root" for name in SIZES]


def x_of(name):
    return np.arange(SIZES[name]) * (-1 if name == "none" else 1)


def passes(x):
    return x % 3 == 1 and x > 0 and not 2000 < x < 19_000


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    for name in SIZES:
        x = x_of(name)
        write(tmp_path / f"{name}.root", {"x": x, "Jet_pt": ak.unflatten(np.repeat(x, x % 2), x % 2)})
    text = "cut('c', x % 3 == 1 and x > 0 and not 2000 < x < 19_000)\nhist('h', x, bins=1, range=(0, 1e5))\n"
    (tmp_path / "s.barn").write_text(text + "keep(score=2 * x)")
    (tmp_path / "lists.barn").write_text(text + "keep(score=2 * x, Jet_tag=[-j.pt for j in Jet], word='w')")


def expected_scores():
    return [(passes(x), 2 * x if passes(x) else None) for name in SIZES for x in x_of(name).tolist()]


def test_each_input_has_its_rows_and_its_total(tmp_path):
    barn("run", "s.barn", *INPUTS, "-o", "out/{file}.root", "-o", "out/{file}.csv", "-o", "r.json")
    kept = {name: [2 * x for x in x_of(name).tolist() if passes(x)] for name in SIZES}
    for name in SIZES:
        with uproot.open(f"out/{name}.root") as file:
            assert file["Events"]["score"].array().tolist() == kept[name]
        assert (tmp_path / f"out/{name}.csv").read_text().split() == ["score", *map(str, kept[name])]
    count = sum(map(len, kept.values()))
    assert package.load("r.json")["h"].values().sum() == count
    samples = {"luminosity": 1, "samples": {"mc": {"files": "out/*.root", "cross_section": 1}}}
    result = package.open(samples=samples).run("hist('h', 0, bins=1, range=(0, 1))")
    assert result["h"].values().sum() == pytest.approx(count / sum(SIZES.values()))


@pytest.mark.parametrize("ending", ["root", "h5", "csv"])
def test_an_aligned_output_is_a_friend(ending):
    friend = f"out/{{file}}.{ending}"
    barn("run", "s.barn", *INPUTS, "-o", friend, "--aligned", "-j3")
    found = package.open(INPUTS, friends=friend).arrays("bool(passed)", "score if passed else None", "score == None")
    rows = list(zip(*found.to_pydict().values(), strict=True))
    assert [row[:2] for row in rows] == expected_scores()
    assert ending == "csv" or all(passed != is_none for passed, _, is_none in rows)


def test_lists_and_strings_from_python():
    package.open(INPUTS).write("out/{file}.root", analysis="lists.barn", aligned=True)
    expected = [([-x] * (x % 2), "w") if passes(x) else ([], None) for x in range(SIZES["b"])]
    assert scan("Jet_tag, word", "b.root", "--friend", "out/b.root") == expected
    assert scan("Jet.tag", "b.root", "--friend", "out/b.root", "--where", "passed", "-n1") == [([-1],)]
    with pytest.raises(package.Error, match="is an input"):
        package.open(INPUTS).write("{file}.root", "x", force=True)


def test_ranks_write_the_same():
    mpirun(3, BARN, "run", "s.barn", *INPUTS, "-o", "out/{file}.root", "--aligned")
    assert scan("passed, score", *INPUTS, "--friend", "out/{file}.root") == expected_scores()


@pytest.mark.parametrize("ending", ["root", "h5"])
def test_a_friend_of_other_events_is_refused(tmp_path, ending):
    barn("run", "s.barn", "a.root", "-o", f"f.{ending}", "--aligned")
    shutil.copy("a.root", "copy.root")
    assert scan("score", "copy.root", "--friend", f"f.{ending}", "-n2") == [(None,), (2,)]
    write(tmp_path / "a.root", {"x": x_of("a")[::-1]})
    assert "was written for" in refusal("scan", "score", "a.root", "--friend", f"f.{ending}")


def test_a_friend_of_grouped_events_stays_one(tmp_path):
    write(tmp_path / "t.root", {"id": np.arange(3), "m": np.arange(3) + 5})
    barn("scan", "sum(rows.m)", "t.root", "--event-key", "id", "--aligned", "-o", "f.h5")
    assert scan("passed", "t.root", "--event-key", "id", "--friend", "f.h5") == 3 * [(True,)]


def test_a_bad_file_has_no_output(tmp_path):
    (tmp_path / "none.root").write_bytes(b"root")
    barn("run", "s.barn", *INPUTS, "-o", "out/{file}.h5", "--aligned", "--skip-bad-files")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.h5", "b.h5"]


def test_what_cannot_be_is_refused_before_any_file(tmp_path):
    shutil.copy("a.root", "out")
    run = "run", "s.barn", *INPUTS
    assert "would both be written" in refusal(*run, "out/a.root", "-o", "out/{file}.h5")
    assert "is an input" in refusal(*run, "-o", "{file}.root", "--force")
    assert "--force" in refusal(*run, "-o", "out/{file}.root")
    assert "{file}" in refusal(*run, "-o", "out/all.h5", "--aligned")
    assert "for rows" in refusal(*run, "-o", "out/{file}.json")
    assert "--aligned" in refusal(*run, "-o", "out/r.json", "--no-rows", "--aligned")
    assert "--limit" in refusal("scan", "x", "a.root", "-n1", "-o", "out/{file}.h5")
    (tmp_path / "p.barn").write_text("keep(passed=x)")
    assert "another name" in refusal("run", "p.barn", "a.root", "-o", "out/{file}.h5", "--aligned")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.root"]


def test_many_inputs_need_few_descriptors(tmp_path):
    """Some inputs are empty after the cut, and one has more rows than may wait in memory."""
    sizes = [2_000_000 if number == 5 else number % 7 * 10 + 1 for number in range(100)]
    for number, size in enumerate(sizes):
        write(tmp_path / f"{number}.h5", {"x": np.arange(size) + number % 2})
    command = [BARN, "scan", "x", "*.h5", "--where", "x > 0", "-o", "out/{file}.root", "-j4"]
    subprocess.run(["sh", "-c", 'ulimit -n 48; exec "$@"', "sh", *command], check=True)
    for number, size in enumerate(sizes):
        with uproot.open(f"out/{number}.root") as file:
            assert np.array_equal(file["Events"]["x"].array(library="np"), np.arange(1, size + number % 2))


def test_inputs_are_written_at_the_same_time(tmp_path):
    """A named pipe takes its content only once it is read, and these are read last first."""
    for name in SIZES:
        os.mkfifo(f"out/{name}.csv")
    with subprocess.Popen([BARN, "scan", "x", *INPUTS, "-o", "out/{file}.csv", "-j3"]) as process:
        try:
            for name in reversed(SIZES):
                text = subprocess.check_output(["cat", f"out/{name}.csv"], text=True, timeout=60)
                assert text.split() == ["x", *map(str, x_of(name))]
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_a_run_in_python_takes_rows_apart():
    events = package.open(INPUTS)
    result = events.run("s.barn", rows=["out/all.root", "out/all.parquet"], compression="lz4")
    kept = [score for passed, score in expected_scores() if passed]
    assert result["h"].values().sum() == len(kept)
    with uproot.open("out/all.root") as file:
        assert file["Events"]["score"].array().tolist() == kept and "h" not in file
    assert ak.from_parquet("out/all.parquet").score.tolist() == kept
    events.write(["out/both.root", "out/both.csv"], analysis="s.barn")
    with uproot.open("out/both.root") as file:
        assert file["h"].values().sum() == len(np.loadtxt("out/both.csv", skiprows=1)) == len(kept)
    for keywords, message in [
        ({"rows": "a.root", "force": True}, "is an input"),
        ({"rows": ["x.h5", "./x.h5"]}, "x.h5"),
        ({"rows": "x.h5", "limit": 5}, "limit"),
        ({"aligned": True}, "rows="),
    ]:
        with pytest.raises(package.Error, match=message):
            events.run("s.barn", **keywords)
    with pytest.raises(TypeError, match="thread"):
        events.run("s.barn", thread=2)


def test_a_link_to_a_later_input_is_refused_among_old_outputs():
    run = "run", "s.barn", *INPUTS, "-o", "out/{file}.root", "--force"
    barn(*run)
    os.remove("out/none.root")
    os.link("b.root", "out/none.root")
    assert "'out/none.root' is an input" in refusal(*run)
    with pytest.raises(package.Error, match="'out/none.root' is an input"):
        package.open(INPUTS).write("out/{file}.root", analysis="s.barn", force=True)


@pytest.mark.parametrize("ending", ["root", "parquet", "h5"])
def test_a_friend_without_duplicates_is_refused_where_they_are_others(tmp_path, ending):
    for name, events in ("a", [1, 2, 3]), ("b", [3, 4, 5]), ("c", [5, 6, 1]):
        write(tmp_path / f"{name}.root", {"event": np.array(events)}, pieces=1)
    friend = "{file}-f." + ending
    package.open("[abc].root", unique="event").write(friend, analysis="keep(y=2 * event)", aligned=True)
    options = ["--unique", "event", "--friend", friend]
    assert scan("y", "a.root", "b.root", *options) == [(2,), (4,), (6,), (8,), (10,)]
    for inputs in ["b.root", "a.root"], ["a.root", "c.root"]:
        assert "has no values for duplicates" in refusal("scan", "y", *inputs, *options)
    assert scan("passed", "b.root", "--friend", friend) == [(False,), (True,), (True,)]
