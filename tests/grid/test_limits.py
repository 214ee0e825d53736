"""The stated limits, and the format of the database."""

import contextlib
import hashlib
import resource
import sqlite3

import pytest
from grid.rig import Server, eventually
from harness import PROJECT

JOB = {"command": "true"}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("capped")) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (60, 60))
        yield server


@pytest.mark.parametrize(
    ("jobs", "status", "message"),
    [
        ({**JOB, "count": 100001}, 400, "from 1 to 100000"),
        ([{**JOB, "count": 60000}] * 2, 413, "more than 100000 jobs"),
        ({**JOB, "count": 100000, "input_data": ["/store/a"] * 11}, 413, "more than 1000000 inputs and dependencies"),
        ([{**JOB, "name": "a", "after": ["a"] * (i > 0)} for i in range(2000)], 413, "inputs and dependencies"),
        ({**JOB, "input_data": ["/store/a"] * 10001}, 413, "more than 10000 items"),
        ([{**JOB, "requirements": {"memory": i}} for i in range(10001)], 413, "10000 different requirements"),
        ({"steps": [{"name": str(i), "modules": JOB} for i in range(101)]}, 413, "more than 100 items"),
        ({**JOB, "name": "x" * 257}, 400, "at most 256 bytes"),
        ({"command": "x" * (2**17 + 1)}, 400, "at most 131072 bytes"),
        ({"command": "a\0b"}, 400, "zero byte"),
    ],
    ids=range(10),
)
def test_a_submission_past_a_limit(capped, jobs, status, message):
    assert message in capped.admin("/api/jobs", {"jobs": jobs}, status)["error"]


def test_a_submission_at_the_limit(capped):
    first = capped.admin.submit({**JOB, "count": 99999, "name": "part"}, {**JOB, "after": "part"})
    assert [capped.admin.job(first + i)["state"] for i in [99998, 99999]] == ["queued", "waiting"]


def test_sizes_and_nesting(capped):
    admin = capped.admin
    assert admin.send("POST", "/api/jobs", b"[" * 100000)[0] == 400
    assert admin.send("POST", "/api/jobs", b"[" + b"{}," * 2700000 + b"{}]")[0] == 413
    assert admin.send("POST", "/api/jobs", None, {"Content-Length": str(2**23 + 1)})[0] == 413
    assert admin.send("POST", "/api/jobs", iter([b" " * 2**20] * 9))[0] == 413
    assert admin.send("PUT", "/api/files/" + "0" * 64, None, {"Content-Length": str(2**30 + 1)})[0] == 413
    assert admin.send("PUT", "/api/files/" + "0" * 64, b"another hash")[0] == 400
    assert list((capped.directory / "files").iterdir()) == []


def test_rate_and_quota(tmp_path):
    with Server(tmp_path, rate=1, quota=0.001) as server:
        ana, ben = server.user("ana"), server.user("ben")
        eventually(lambda: ana.send("GET", "/api/software")[0] == 429)
        ben.store(b"x" * 2000)
        assert ben.send("PUT", f"/api/files/{hashlib.sha256(b'y').hexdigest()}", b"y")[0] == 413
        assert "delete some jobs" in ben("/api/jobs", {"jobs": JOB}, 413)["error"]


def restore_fixture(home, *changes):
    (home / "grid").mkdir()
    with contextlib.closing(sqlite3.connect(home / "grid" / "grid.db")) as database:
        database.executescript((PROJECT / "tests/fixtures/grid-1.sql").read_text() + "".join(changes))


def test_a_database_of_version_1(tmp_path):
    """It has a job that is done, one that is queued, and one that waits for that."""
    restore_fixture(tmp_path)
    with Server(tmp_path, "--pilots", 1) as server:
        server.grid("wait", "1-3")
        assert server.grid("output", "1-3") == "one\ntwo\nthree\n"
        assert server.admin.submit() == 4


def test_a_database_of_a_later_version(system, tmp_path):
    restore_fixture(tmp_path, "UPDATE counters SET value = 99 WHERE name = 'version';")
    assert "version 99" in system.barn("grid", "serve", "--dir", tmp_path / "grid", status=1).stderr
