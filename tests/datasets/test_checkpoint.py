"""--checkpoint: a killed run goes on to the same bits, and only the run that it is of."""

import json
import os
import shutil
import signal
import subprocess
import sys

import barn as package
import pytest
import toy_events as toy
from barn._inputs import Inputs
from harness import BARN, PROJECT, barn, barn_error, barn_json


def events_read(result):
    return sum(row["events"] for row in result["profile"])


@pytest.fixture
def stopped(sample, tmp_path):
    """Starts a run that waits at its last input, a pipe, and stops it. Gives the arguments for going on."""

    def stop(how, *options):
        files = [shutil.copy(file, tmp_path) for file in sample.files[:4]]
        os.mkfifo(last := tmp_path / "last.root")
        arguments = ["run", sample.analysis, *files, last, "--checkpoint", tmp_path / "state", *options]
        with subprocess.Popen([BARN, *arguments, "--checkpoint-every", "1e-6"]) as process:
            try:
                toy.wait_for((tmp_path / "state").exists)
            finally:
                process.send_signal(how)
        last.unlink()
        shutil.copy(sample.files[4], last)
        return arguments

    return stop


@pytest.mark.parametrize("options", [[], ["--skip-bad-files"]])
def test_a_killed_run_goes_on(sample, stopped, tmp_path, options):
    result = barn_json(*stopped(signal.SIGKILL, *options), "--profile", "-j", 3)
    assert toy.digest(result) == sample.answer
    assert events_read(result) < result["events"]
    assert not (tmp_path / "state").exists()


KILLED_WITHIN_A_FILE = """
import os, sys, time, barn
def trap(entry):
    while entry[-1] >= 60_000 and "TRAP" in os.environ:
        if os.path.exists(sys.argv[2]):
            os.kill(os.getpid(), 9)
        time.sleep(0.01)
    return entry
events = barn.open(sys.argv[1], threads=1)
result = events.run(sys.argv[3], functions={"trap": trap}, checkpoint=sys.argv[2], checkpoint_every=1e-6, profile=True)
result.save(sys.argv[2] + ".json")
"""


def test_a_run_goes_on_from_within_a_file(sample, tmp_path):
    text, state = "hist('h', trap(entry), bins=13, range=(0, 130000), weight=w)", tmp_path / "state"
    command = [sys.executable, "-c", KILLED_WITHIN_A_FILE, sample.files[0], state, text]
    environment = {**os.environ, "PYTHONPATH": PROJECT / "python"}
    assert subprocess.run(command, env={**environment, "TRAP": ""}).returncode == -9
    subprocess.run(command, env=environment, check=True)
    result = package.load(f"{state}.json")
    assert 70_000 <= events_read(json.loads(result.to_json())) < 130_000
    wanted = toy.exact_histogram(sample.parts[0]["id"], sample.parts[0]["w"], 13, 130_000)
    assert result["h"].values(flow=True).tolist() == wanted


def test_a_failed_run_goes_on_once_the_file_is_mended(sample, tmp_path):
    (tmp_path / "last.root").write_bytes(b"root")
    arguments = ["run", sample.analysis, *sample.files[:4], tmp_path / "last.root", "--checkpoint", tmp_path / "state"]
    assert "last.root" in barn_error(*arguments)
    shutil.copy(sample.files[4], tmp_path / "last.root")
    result = barn_json(*arguments, "--profile")
    assert toy.digest(result) == sample.answer and events_read(result) == 1


def test_a_checkpoint_serves_only_its_own_run(sample, stopped, tmp_path):
    arguments, state = stopped(signal.SIGKILL), tmp_path / "state"
    saved = state.read_bytes()
    assert "another analysis" in barn_error(*arguments, "--where", "x > 0")
    assert "other inputs" in barn_error(*arguments, sample.files[1])
    assert "other options" in barn_error(*arguments, "--skip-bad-files")
    for content, message in [
        (saved[:-9], "damaged"),
        (saved.replace(b"/3 ", b"/4 ", 1), "later version"),
        (b"my notes\n", "not a checkpoint"),
    ]:
        state.write_bytes(content)
        assert message in barn_error(*arguments) and state.read_bytes() == content
    state.write_bytes(saved)
    for file in tmp_path.glob("part*.root"):
        os.utime(file, (1, 1))
    assert "has changed since the checkpoint" in barn_error(*arguments)


def test_a_place_that_cannot_be_written_shows_at_once(sample, tmp_path):
    done = barn("run", sample.analysis, sample.files[1], "--checkpoint", tmp_path / "no" / "state", status=1)
    assert "no/state" in done.stderr


def test_the_stored_formats_are_read(sample, tmp_path):
    """A checkpoint is read whole before it is compared with the run."""
    fixtures = PROJECT / "tests" / "fixtures"
    state = shutil.copy(fixtures / "checkpoint-1", tmp_path)
    assert "is of a run with another analysis" in barn_error(
        "run", sample.analysis, sample.files[1], "--checkpoint", state
    )
    state = shutil.copy(fixtures / "checkpoint-2", tmp_path)
    assert "is of a run with other inputs" in barn_error("run", sample.analysis, sample.files[1], "--checkpoint", state)
    packed = (fixtures / "dataset-1.json").read_text()
    assert json.loads(Inputs.unpack(packed).pack()) == json.loads(packed)
