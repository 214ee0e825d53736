"""Writes conversations with the grid server, as fuzz_grid.c reads them, into the directory given."""

import hashlib
import json
import sys
from pathlib import Path

ARCHIVE = hashlib.sha256(b"archive").hexdigest()
JOB = {
    "name": "a",
    "command": "true",
    "count": 2,
    "environment": {"A": "b"},
    "sandbox": ARCHIVE,
    "output_sandbox": ["*.h"],
    "input_data": ["/store/in{index}"],
    "output_data": {"file": "f", "name": "/store/out{index}"},
    "software": {"name": "s", "version": "1"},
    "requirements": {"cores": 1, "memory": "1GB", "time": "1m", "site": "x", "tags": "t"},
    "priority": 1,
    "retries": 1,
}
STEPS = [
    {"name": "b", "inputs": "f", "modules": {"analysis": "a.barn", "inputs": "f"}},
    {"name": "c", "outputs": "f", "after": [], "modules": {"command": ["true"]}},
]


def post(caller, path, **body):
    return f"{caller} POST /api/{path} {json.dumps(body)}"


def enrol(**settings):
    return post("a", "pilots", proof=hashlib.sha256(b"p").hexdigest(), settings={"node": "n", "site": "x", **settings})


START = [
    f"u PUT /api/files/{ARCHIVE} archive",
    post("u", "software", name="s", version="1", hash=ARCHIVE),
    post("u", "replicas", replicas={"name": "/store/in0", "site": "x", "url": "/in"}),
    post("u", "jobs", key="k", jobs=[JOB, {"steps": STEPS, "after": "a"}]),
    enrol(mode="multi", cores=2, tags="t", time="1h"),
    post("p", "pilot/sync", turn=1),
]
ENDINGS = {
    "success": [
        f"p GET /api/attempts/1/1/files/{ARCHIVE}",
        "p PUT /api/attempts/1/1/output bytes",
        post("p", "attempts/1/1/claim"),
        post("p", "attempts/1/1/result", outcome="done", status=0, cpu=1.5, stdout="x", stored=["/out"]),
        post("p", "attempts/2/1/result", outcome="done"),
        "u GET /api/jobs/1/output",
        post("u", "jobs/delete", ids=[1, 2]),
    ],
    "failure": [
        post("p", "attempts/1/1/result", outcome="fault", reason="r"),
        post("p", "pilot/sync", turn=2, wait=1, held=[{"job": 2, "attempt": 1, "cpu": 1, "memory": 2}]),
        post("u", "jobs/kill", ids=2),
        post("p", "pilot/leave", reason="r", failed=True),
        "u GET /api/jobs/1",
    ],
    "reading": [
        post("u", "jobs/status", ids=[1, 3], wait=1),
        post("a", "jobs/list", state="running", owner="user", before=9, limit=1),
        post("u", "replicas/find", names=["/store/in0"]),
        *(f"a GET {path}" for path in ["/api/overview", "/metrics", "/api/tokens", "/api/software", "/"]),
    ],
    "administration": [
        post("a", "tokens", name="n", role="pilot", subject="CN=n", site="x", serves="user", lifetime="1d"),
        post("a", "shares", user="user", share=2.5),
        post("u", "credential", token="t", proxy="p"),
        post("a", "nodes/aside", site="x", node="n", time=5),
        post("a", "tokens/revoke", id=1),
    ],
}

for name, lines in ENDINGS.items():
    Path(sys.argv[1], name).write_text("\n".join(START + lines))
