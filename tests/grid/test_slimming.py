"""Rows from the grid: from one job, and from a run that is split."""

import barn
import barn.grid
import numpy as np
import pytest
import uproot
from grid import rows
from grid.events import answer
from grid.rig import Server, eventually


def test_a_job_brings_back_a_slimmed_file(system, tmp_path, monkeypatch):
    monkeypatch.chdir(system.home)
    with uproot.recreate("in.root") as file:
        file["Events"] = {"x": [1, 2, 3], "y": [4, 5, 6]}
    (system.home / "slim.barn").write_text('cut("high", x > 1)\nkeep("y")')
    module = {"analysis": "slim.barn", "inputs": "in.root", "output": "slim.root"}
    job = system.run(
        steps=[{"name": "slim", "modules": module}], input_sandbox=["in.root", "slim.barn"], output_sandbox="slim.root"
    )
    assert job["state"] == "done", job
    system.grid("output", job["id"], "-o", tmp_path / "back")
    assert uproot.open(tmp_path / "back/slim.root")["Events"].arrays().tolist() == [{"y": 5}, {"y": 6}]


@pytest.fixture(scope="module")
def home(system):
    rows.write_inputs(system.home)
    return system.home


QUICK = {"formats", "divided-files", "event-weight", "each"}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else pytest.mark.system) for name in rows.REQUESTS]
)
def test_rows_equal_those_of_a_local_run(system, home, tmp_path, name):
    local = system.barn(*rows.words_of(name, tmp_path / "local"), "--json")
    split = system.barn(*rows.words_of(name, tmp_path / "split"), "--json", "--grid", "--jobs", rows.REQUESTS[name][1])
    rows.assert_same_files(tmp_path / "split", tmp_path / "local")
    assert answer(split) == answer(local)


def test_python_gets_rows_and_the_server_keeps_none(system, home, tmp_path):
    kept = set((system.directory / "outputs").iterdir())
    events = barn.open(samples=home / "samples.json")
    grid = barn.grid.connect(system.config)
    result = grid.run(events, home / "weighted.barn", rows=tmp_path / "a.root", rntuple=True)
    event = np.concatenate([rows.events_of(number) for number in range(3)])
    weights, odd = 1 + event % 5 / 8, event % 2 == 1
    with uproot.open(tmp_path / "a.root") as file:
        assert file["Events"]["event"].array().tolist() == event[odd].tolist()
        assert file["Events"]["w"].array().tolist() == pytest.approx(15 * weights[odd] / weights.sum())
        assert file["Runs"]["late"].array().tolist() == [0, 0, 7]
        assert file["LuminosityBlocks"]["luminosityBlock"].array().tolist() == [0, 1, 2, 10, 11, 12, 20, 21, 22]
    assert result.events == len(event)
    eventually(lambda: set((system.directory / "outputs").iterdir()) <= kept)


def test_a_failed_job_leaves_the_old_file(system, home, tmp_path):
    system.barn("run", "slim.barn", "in0.root", "-o", tmp_path / "a.root")
    before = (tmp_path / "a.root").read_bytes()
    for output in "a.root", "{file}.root":
        words = "run", "slim.barn", "in1.root", "bad.root", "--grid", "-o", tmp_path / output
        assert "bad.root" in system.barn(*words, status=1).stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_mistakes_are_refused_before_any_job(system, home, tmp_path):
    jobs = system.grid("status", "--json")
    (home / "none.barn").write_text("pass")
    for words, message in [
        (["slim.barn", "-o", tmp_path / "a.root", "--compression", "best"], "best"),
        (["slim.barn", "-o", tmp_path / "a.root", "--aligned"], "{file}"),
        (["slim.barn", "-o", "{file}.root"], "is an input"),
        (["none.barn", "-o", tmp_path / "a.h5"], "does not call keep()"),
    ]:
        done = system.barn("run", words[0], "in0.root", "in1.root", *words[1:], "--grid", status=None)
        assert done.returncode and message in done.stderr
    assert system.grid("status", "--json") == jobs and not list(tmp_path.iterdir())


@pytest.mark.system
def test_the_client_need_not_reach_the_inputs(tmp_path):
    """Only the pilot's rules say where the names under /store/ are."""
    (tmp_path / "far").mkdir()
    rows.write_inputs(tmp_path / "far")
    (tmp_path / "plots.barn").write_text(rows.SLIM.rpartition("keep")[0])
    names = [f"/store/in{number}.root" for number in range(3)]
    far = {"BARN_STORE": str(tmp_path / "far")}
    with Server(tmp_path) as server:
        server.pilot(environment=far)
        for folder, how, env in ("local", [], far), ("split", ["--grid"], {"BARN_STORE": str(tmp_path / "absent")}):
            (tmp_path / folder).mkdir()
            server.barn("run", "far/slim.barn", *names, "-o", f"{folder}/a.root", *how, env=env)
            server.barn("run", "plots.barn", *names, "-o", f"{folder}/plots.root", *how, env=env)
    rows.assert_same_files(tmp_path / "split", tmp_path / "local")
    assert {"Events;1", "Runs;1", "barn_notes;1", "x;1"} <= set(rows.read(tmp_path / "split/a.root"))
