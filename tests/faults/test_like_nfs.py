"""Outputs on a file system that has no nameless files, and tells of a full disk late."""

import pytest
from harness import BUILD, barn

LIBRARY = BUILD / "tests/faults/liblike_nfs.so"
pytestmark = [
    pytest.mark.skipif(not LIBRARY.exists(), reason="this build has sanitizers"),
    pytest.mark.parametrize(
        "verb, name", [("draw", "o.json"), ("draw", "o.root"), ("scan", "o.csv"), ("scan", "o.h5")]
    ),
]


def write(directory, verb, name, full_at="", **options):
    (directory / "in.csv").write_text("x\n1\n2\n")
    env = {"LD_PRELOAD": str(LIBRARY), "FULL_AT": full_at}
    return barn(verb, "x", "in.csv", "-o", name, cwd=directory, env=env, **options)


@pytest.mark.parametrize("call", ["fsync", "close"])
def test_a_full_disk_is_an_error_and_keeps_the_older_file(tmp_path, verb, name, call):
    assert "No space left" in write(tmp_path, verb, name, call, status=1).stderr
    assert not (tmp_path / name).exists()
    write(tmp_path, verb, name)
    older = (tmp_path / name).stat().st_ino
    assert "No space left" in write(tmp_path, verb, name, call, status=1).stderr
    assert (tmp_path / name).stat().st_ino == older


def test_the_mode_follows_the_umask(tmp_path, verb, name):
    write(tmp_path, verb, name, umask=0o027)
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o640
