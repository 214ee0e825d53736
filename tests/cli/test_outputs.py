"""No output destroys what a user cannot make again, and all that is asked for is written or refused."""

import csv
import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import uproot
from harness import barn, barn_error, barn_json

HIST = 'hist("x", x, bins=10, range=(0, 10))\n'
X = np.arange(10.0)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, write_tree):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))
    for name in "e1.root", "e2.root":
        write_tree(name, x=X, y=X**2)
    Path("h.barn").write_text(HIST)
    Path("k.barn").write_text("keep(x=x)\n")
    Path("hk.barn").write_text(HIST + "keep(x=x)\n")
    Path("t.csv").write_text("x,y\n1,2\n3,4\n")
    with h5py.File("t.h5", "w") as file:
        file["Events/x"] = X
    with uproot.recreate("sf.root") as file:
        file["sf"] = np.array([2.0]), np.array([0.0, 10.0])


def refused(words, victim, status=1):
    before = Path(victim).read_bytes()
    message = barn(*(words.split() if isinstance(words, str) else words), status=status).stderr
    assert Path(victim).read_bytes() == before
    return message


def column(path):
    with open(path) as file:
        return [float(row["x"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize(
    "words",
    [
        "run h.barn -o e1.root e2.root",
        "run k.barn -o t.csv e2.root",
        "run k.barn -o t.h5 e2.root",
        "draw x -o e1.root e2.root",
        "scan x -o t.csv e2.root",
        "scan x -o t.h5 e2.root",
        "skim h.barn -o e1.root e2.root --to /store/s",
        "merge sf.root -o e1.root",
    ],
)
def test_events_are_replaced_only_by_force(words):
    victim = words.split("-o ")[1].split()[0]
    before = Path(victim).read_bytes()
    assert "--force" in refused(words, victim)
    barn(*words.split(), "--force")
    assert Path(victim).read_bytes() != before


@pytest.mark.parametrize("source", ["e1.root", "t.h5"])
@pytest.mark.parametrize(
    "words",
    [
        "run h.barn e2.root -o v.json",
        "plot sf.root -o v.svg",
        "fit sf.root -o v.json",
        "model linear e2.root --target y -o v.json",
        "model linear e2.root --target y --save-summary v.json",
    ],
)
def test_events_are_known_by_content_under_any_name(words, source):
    victim = words.split()[-1]
    shutil.copy(source, victim)
    assert "holds events" in refused(words, victim)


def test_a_link_and_a_damaged_file_are_guarded():
    os.symlink("t.csv", "link.json")
    assert "holds events" in refused("run h.barn e2.root -o link.json", "t.csv")
    Path("cut.root").write_bytes(Path("e1.root").read_bytes()[:150])
    assert "--force" in refused("run h.barn e2.root -o cut.root", "cut.root")


@pytest.mark.parametrize("name", ["o.json", "o.root", "o.svg", "o.csv", "o.jsonl", "o.h5"])
def test_a_command_can_be_repeated(name):
    for _ in range(3):
        barn("run", "hk.barn" if name in ("o.csv", "o.jsonl", "o.h5") else "h.barn", "e1.root", "-o", name)


def test_own_rows_are_guarded_once_edited_or_against_a_result():
    barn("scan", "x", "e1.root", "-o", "o.csv", "-o", "o.h5")
    with open("o.csv", "a") as file:
        file.write("99\n")
    assert "did not write" in refused("scan x e1.root -o o.csv", "o.csv")
    os.rename("o.h5", "o.root")
    assert "has none" in refused("run h.barn e1.root -o o.root", "o.root")


def test_force_does_not_replace_what_the_work_reads():
    os.link("e1.root", "alias.root")
    assert "an input" in refused("run h.barn e1.root -o alias.root --force", "e1.root")
    Path("s.json").write_text('{"samples": {"a": {"files": ["e1.root"]}}}')
    assert "samples" in refused("run h.barn --samples s.json -o s.json --force", "s.json")
    Path("list.csv").write_text("e1.root\n")
    assert "list" in refused("scan x @list.csv -o list.csv --force", "list.csv")
    Path("w.barn").write_text('weight(lookup("s" + "f.root", "sf")(x))\n' + HIST)
    for words in ["run", "w.barn"], ["skim", "w.barn", "--to", "/store/s"], ["draw", 'lookup("sf.root", "sf")(x)']:
        assert "read by the analysis" in refused([*words, "e1.root", "-o", "sf.root", "--force"], "sf.root")
    assert not list(Path().glob("store/s*"))


def test_a_summary_does_not_replace_what_its_pass_reads():
    Path("good.json").write_text('{"1": [[1, 5]]}')
    words = ["model", "pca", "e1.root", "--where", 'lumi_mask("good.json")(1, int(x))']
    for option in "-o", "--save-summary":
        assert "read by the analysis" in refused([*words, option, "good.json", "--force"], "good.json")
    barn(*words, "--save-summary", "s.json")
    assert "reading events" in refused("model pca s.json --tree T", "s.json", status=2)


def test_what_a_skim_points_into_is_guarded():
    barn("skim", "h.barn", "e1.root", "--to", "/store/s")
    barn("skim", "h.barn", "/store/s", "--to", "/store/deeper")
    for skim in "/store/s", "/store/deeper":
        assert skim in refused(f"run h.barn {skim} -o e1.root --force", "e1.root")
    barn("scan", "x", "e1.root", "-o", "own.h5")
    barn("skim", "h.barn", "own.h5", "--to", "/store/own")
    assert "/store/own" in refused("scan x e2.root -o own.h5", "own.h5")
    first = next(Path("store").glob("own*.h5"))
    assert "store" in refused(["scan", "x", "e2.root", "-o", first, "--force"], first)


def test_merge_keeps_a_part_that_was_taken_for_the_output():
    shutil.copy("sf.root", "sf2.root")
    assert "--force" in refused("merge -o sf.root sf2.root", "sf.root")
    for _ in range(2):
        barn("merge", "-o", "sum.root", "sf2.root")


def test_every_output_is_written():
    outputs = ["-o", "r.json", "-o", "r.root", "-o", "r.svg", "-o", "k.csv", "-o", "k.jsonl", "-o", "k.h5"]
    printed = barn_json("run", "hk.barn", "e1.root", *outputs)
    assert json.loads(Path("r.json").read_text())["histograms"] == printed["histograms"]
    assert uproot.open("r.root")["x"].values().tolist() == [1] * 10
    assert "<svg" in Path("r.svg").read_text()
    assert column("k.csv") == X.tolist() == h5py.File("k.h5")["Events/x"][:].tolist()
    assert [json.loads(line)["x"] for line in Path("k.jsonl").read_text().splitlines()] == X.tolist()

    lines = barn("scan", "x", "e1.root", "-o", "s.csv", "--json").stdout.splitlines()
    assert [json.loads(line)["x"] for line in lines] == column("s.csv") == X.tolist()
    barn("plot", "r.json", "-o", "p.svg", "-o", "p_{histogram}.svg")
    assert "<svg" in Path("p.svg").read_text() and "<svg" in Path("p_x.svg").read_text()
    barn("model", "linear", "e1.root", "--target", "y", "-o", "m1.json", "-o", "m2.json")
    assert Path("m1.json").read_text() == Path("m2.json").read_text()


def test_the_table_of_stats_shows_what_its_sum_leaves_out(write_tree):
    write_tree("odd.root", x=[1, np.inf, -np.inf, np.nan, 2])
    heading, row = barn("stats", "odd.root").stdout.splitlines()[-2:]
    assert {"nan": "1", "inf": "2", "sum": "3"}.items() <= dict(zip(heading.split(), row.split(), strict=True)).items()


def test_an_output_that_fails_does_not_cost_the_others():
    os.symlink("/dev/full", "full.json")
    assert "No space" in barn_error("run", "h.barn", "e1.root", "-o", "full.json", "-o", "r.json")
    assert json.loads(Path("r.json").read_text())["events"] == 10


@pytest.mark.parametrize(
    "text, output, cause",
    [
        ("keep(x=x)", "o.json", "keep()"),
        (HIST + "keep(x=x)", "o.json", "--no-rows"),
        (HIST + "keep(x=x)", "o.svg", "--no-rows"),
        (HIST, "o.csv", "keep()"),
        ('hist("h", (x, x, x, x), bins=2, range=(0, 1))', "o.root", "4 axes"),
        ('hist("a;b", x, bins=2, range=(0, 1))', "o.root", "';'"),
        ("pass", "o.svg", "histogram"),
        (HIST + 'summarize("s", [x, y])', "o.root", "summarize()"),
    ],
)
def test_an_output_that_cannot_hold_the_result_is_refused_before_any_event(text, output, cause):
    Path("a.barn").write_text(text + '\nassert x < 0, "an event was read"\n')
    done = barn("run", "a.barn", "e1.root", "-o", output, status=None)
    assert done.returncode and cause in done.stderr and "an event was read" not in done.stderr
    assert not Path(output).exists()


@pytest.mark.parametrize(
    "words, cause",
    [
        ("run h.barn e1.root -o r.json -o ./r.json", "two outputs"),
        ("run h.barn e1.root -o r.json --checkpoint r.json", "two outputs"),
        ("model pca e1.root -o r.json --save-summary ./r.json", "two outputs"),
        ("run hk.barn e1.root --no-rows -o r.csv", "is for rows"),
        ("run h.barn e1.root --checkpoint-every 5", "--checkpoint FILE"),
        ("run h.barn e1.root --root-names {histogram} -o r.json", "NAME.root"),
        ("merge sf.root --root-names {histogram}", "NAME.root"),
        ("run h.barn e1.root -w x>1 --where=x<5", "(x>1) and (x<5)"),
        ("run h.barn --samples a.yaml --samples b.yaml", "one value"),
        ("import e1.root --to /store/a --to /store/b", "one value"),
        ("draw x e1.root --log -o r.root", "picture"),
        ("draw x,x,x,x e1.root -o r.root", "4 axes; write"),
        ("grid aside a b --restore --time 1h", "--time"),
        ("fit sf.root --log", "picture"),
        ("plot sf.root --log-x", "picture"),
        ("grid info extra", "only options"),
        ("grid token -o c.conf", "NAME"),
        ("grid output 1 --stderr -o d", "--stderr"),
    ],
)
def test_an_option_is_not_dropped(words, cause):
    assert cause in barn(*words.split(), status=2).stderr


def test_predictions_do_not_replace_their_model():
    barn("model", "pca", "e1.root", "-o", "m.json")
    os.rename("m.json", "m.jsonl")
    assert "model" in refused("model predict m.jsonl e1.root -o m.jsonl --force", "m.jsonl")


def test_a_result_without_the_rows():
    barn("run", "hk.barn", "e1.root", "--no-rows", "-o", "r.root")
    assert uproot.open("r.root")["x"].values().tolist() == [1] * 10
