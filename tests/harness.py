"""What all tests share: the built command, and the public files with known answers."""

import json
import os
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("BARN_BUILD", PROJECT / "build")).resolve()
BARN = BUILD / "barn"
DEPS = BUILD / "share" / "barn" / "deps"  # only in a build without root


def barn(*args, status=0, env=None, **options):
    """Run the command and check its exit status (None: any)."""
    done = subprocess.run(
        [BARN, *map(str, args)], capture_output=True, text=True, env={**os.environ, **(env or {})}, **options
    )
    assert status is None or done.returncode == status, f"exit status {done.returncode}: {done.stderr}"
    return done


def barn_json(*args, **options):
    return json.loads(barn(*args, "--json", **options).stdout)


def barn_error(*args, **options):
    """The message of a run that must fail."""
    return barn(*args, status=1, **options).stderr


def public_data(*parts):
    """A path below BARN_TEST_DATA. Skips the test where that is not set."""
    if not os.environ.get("BARN_TEST_DATA"):
        pytest.skip("BARN_TEST_DATA is not set")
    return Path(os.environ["BARN_TEST_DATA"], *parts)
