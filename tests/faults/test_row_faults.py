"""Fails the Nth write of the commands that make a file for each input, or that take rows from jobs to their client.

Each run must give all its files, or else name the cause; a file that is there is whole. LeakSanitizer watches.
"""

import itertools
import re
import shutil
import subprocess

import pytest
from faults.test_faults import CAUSES
from grid import rows
from grid.rig import Server
from harness import BARN, BUILD, barn

pytestmark = pytest.mark.system

RUN = ["run", "slim.barn", "in0.root", "in1.root"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows.write_inputs(tmp_path)
    (tmp_path / "out").mkdir()
    return tmp_path.resolve()


def failing_runs(words, watched, env=None):
    """Yields a finished run for each write below `watched`, in which that write failed."""
    refusals = 0
    for number in itertools.count(1):
        settings = {
            "LD_PRELOAD": f"{BUILD}/tests/faults/libinject_faults.so:liblsan.so.0",
            "FAULT_KIND": "write",
            "FAULT_AT": number,
            "FAULT_DIRECTORY": watched,
            "G_SLICE": "always-malloc",
            **(env or {}),
        }
        command = ["setarch", "-R", "env", *(f"{name}={value}" for name, value in settings.items()), BARN, *words]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        if "(fault)" not in done.stderr:
            assert done.returncode == 0 and refusals > 0, done.stderr
            return
        is_clear = done.returncode == 0 or (done.returncode == 1 and re.search(CAUSES["write"], done.stderr))
        assert is_clear and "Sanitizer" not in done.stderr, f"write {number}: {done.returncode}: {done.stderr}"
        refusals += done.returncode
        yield done


def take_files(folder):
    """What the folder holds, which it then holds no more."""
    files = {path.name: rows.read(path) for path in folder.iterdir()}
    for path in folder.iterdir():
        path.unlink()
    return files


def assert_whole(done, found, expected):
    are_right = all(content == expected.get(name) for name, content in found.items())
    assert are_right and (found.keys() == expected.keys()) == (done.returncode == 0), (list(found), done.stderr)


@pytest.mark.parametrize(
    ("words", "threads"),
    [
        ("-o out/{file}.root -o out/{file}.csv", 1),
        ("-o out/{file}.root --rntuple", 3),
        ("-o out/{file}.h5 --aligned", 3),
        ("-o out/{file}.parquet", 3),
    ],
)
def test_a_file_for_each_input(here, words, threads):
    command = [*RUN, *words.split(), f"-j{threads}"]
    barn(*command)
    expected = take_files(here / "out")
    for done in failing_runs(command, here / "out"):
        assert_whole(done, take_files(here / "out"), expected)


@pytest.mark.parametrize("output", ["out/all.root", "out/{file}.csv"])
def test_the_client_of_the_grid(here, output):
    barn(*RUN, "-o", output)
    expected = take_files(here / "out")
    with Server(here / "server", "--pilots", 2) as server:
        for done in failing_runs([*RUN, "-o", output, "--grid", "--jobs", "2"], here / "out", env=server.env):
            assert_whole(done, take_files(here / "out"), expected)


def test_a_batch_job_and_its_client(here):
    """The queue is always empty and takes no job, so the test runs the jobs itself."""
    (here / "bin").mkdir()
    (here / "bin/squeue").symlink_to(shutil.which("true"))
    (here / "bin/sbatch").symlink_to(shutil.which("false"))
    env, command = {"PATH": str(here / "bin")}, [*RUN, "-o", "out/all.root", "--batch", "slurm"]
    barn(*RUN, "-o", "out/all.root")
    expected = take_files(here / "out")
    barn(*command, env=env, status=1)
    (folder,) = (here / "barn-batch").iterdir()
    barn("batchjob", folder, 0)
    for done in failing_runs(["batchjob", folder, "1"], folder):
        assert (folder / "1.zip").exists() == (done.returncode == 0)
        for path in folder.glob("1.*"):
            path.unlink()

    shutil.copytree(folder, here / "finished")
    for done in failing_runs(command, here / "out", env=env):
        assert_whole(done, take_files(here / "out"), expected)
        assert folder.exists() == (done.returncode == 1)
        shutil.copytree(here / "finished", folder, dirs_exist_ok=True)
    assert take_files(here / "out") == expected
