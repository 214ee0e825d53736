"""Fails the Nth write or read of the file in which --unique keeps its keys. LeakSanitizer watches."""

import json
import subprocess

import numpy as np
import pytest
import uproot
from harness import BARN, BUILD, barn_error, barn_json

pytestmark = pytest.mark.system

EVENTS = 1_100_000  # whose keys of 16 columns are more than stay in memory
NAMES = [f"k{i}" for i in range(16)]
WORDS = ["run", "a.barn", "a.root", "--unique", ",".join(NAMES), "-j1"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """With the number of different keys."""
    place = tmp_path_factory.mktemp("spill").resolve()
    keys = np.random.default_rng(1).integers(0, EVENTS, EVENTS, "i4")
    columns = dict.fromkeys(NAMES, np.zeros(EVENTS, "i1")) | {"k7": keys}
    with uproot.recreate(place / "a.root", compression=uproot.ZSTD(1)) as file:
        file.mktree("Events", {name: values.dtype for name, values in columns.items()}).extend(columns)
    (place / "a.barn").write_text('hist("k", k0, bins=1, range=(0, 1))')
    (place / "spill").mkdir()
    return place, len(np.unique(keys))


def attempt(place, kind, number):
    settings = {
        "LD_PRELOAD": f"{BUILD}/tests/faults/libinject_faults.so:liblsan.so.0",
        "FAULT_KIND": kind,
        "FAULT_AT": number,
        "FAULT_DIRECTORY": place / "spill",
        "TMPDIR": place / "spill",
        "G_SLICE": "always-malloc",
    }
    command = ["setarch", "-R", "env", *(f"{name}={value}" for name, value in settings.items()), BARN, *WORDS, "--json"]
    return subprocess.run(command, cwd=place, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize(("kind", "cause"), [("write", "No space left"), ("read", "Input/output error")])
def test_a_failure_is_clear_and_leaves_nothing(home, kind, cause):
    """There are over a thousand such calls, all alike."""
    place, different = home
    for number in 1, 2, 1000:
        done = attempt(place, kind, number)
        assert done.returncode == 1 and cause in done.stderr and "TMPDIR" in done.stderr and not done.stdout
        assert "Sanitizer" not in done.stderr and not list((place / "spill").iterdir())
    assert json.loads(attempt(place, kind, 0).stdout)["events"] == different


def test_only_a_job_with_many_events_of_its_own_needs_the_file(home):
    place, different = home
    nowhere = {"TMPDIR": str(place / "none")}
    assert "TMPDIR" in barn_error(*WORDS, cwd=place, env=nowhere)
    few = dict.fromkeys(NAMES, np.zeros(9, "i1")) | {"k7": np.arange(-4, 5) * EVENTS}
    with uproot.recreate(place / "b.root") as file:
        file.mktree("Events", {name: values.dtype for name, values in few.items()}).extend(few)
    cached = {"BARN_CACHE": str(place / "cache")}
    assert barn_json(*WORDS, cwd=place, env=cached)["events"] == different
    has_zero = 0 in uproot.open(place / "a.root")["Events"]["k7"].array(library="np")
    words = [*WORDS[:3], "b.root", *WORDS[3:]]
    assert barn_json(*words, cwd=place, env=cached | nowhere)["events"] == different + 9 - has_zero
