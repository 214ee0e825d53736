"""A grid server on loopback with its pilots, and a client and a pilot that speak its routes without libbarn."""

import contextlib
import functools
import hashlib
import http.client
import json
import os
import secrets
import signal
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import BARN, PROJECT, barn


def eventually(condition, seconds=120):
    """Wait until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def gate(path):
    """Shell that waits until a file is there."""
    return f"while [ ! -e {path} ]; do sleep 0.02; done"


def read_number(path):
    """The number that a job writes to a file, once it has."""
    return int(eventually(lambda: path.exists() and path.read_text().strip()))


def process_of(path):
    """The shell of a job that has written its `$$` to this file. That number is of the job's own namespace."""
    inside = str(read_number(path))
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            ids = (process / "status").read_text().partition("NSpid:")[2].partition("\n")[0].split()
            if ids[-1:] == [inside] and str(path).encode() in (process / "cmdline").read_bytes():
                return int(process.name)
    raise AssertionError("the job is not running")


def on_loopback():
    """The settings with which batch sites may call a server on this machine."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    return {"port": port, "url": f"https://127.0.0.1:{port}"}


# A network with only loopback, and mounts and processes that end with the command. Slurm needs the second address.
ISOLATED = ["unshare", "--net", "--uts", "--mount", "--pid", "--kill-child", "--mount-proc", "sh", "-ec"]
ISOLATED += ['ip link set lo up; ip addr add 127.0.0.2/8 dev lo; hostname localhost; "$@"; exit', "sh"]


def isolated(test):
    """Runs a test in namespaces of its own."""

    @functools.wraps(test)
    def outside(*args, **fixtures):
        if os.environ.get("BARN_TEST_ISOLATED"):
            return test(*args, **fixtures)
        if os.geteuid() != 0:
            pytest.skip("namespaces need root")
        name = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        command = [*ISOLATED, sys.executable, "-m", "pytest", "-q", "--basetemp", fixtures["tmp_path"] / "in", name]
        done = subprocess.run(command, env={**os.environ, "BARN_TEST_ISOLATED": "1"}, cwd=PROJECT, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()

    return pytest.mark.system(outside)


class Caller:
    def __init__(self, config, certificate=None):
        self.config = config
        self.context = ssl.create_default_context(cadata=config["ca"])
        self.context.verify_flags |= ssl.VERIFY_X509_STRICT
        if certificate:
            self.context.load_cert_chain(*certificate)

    def connect(self):
        return http.client.HTTPSConnection(self.config["url"].removeprefix("https://"), context=self.context)

    def send(self, method, path, body=None, headers=None):
        """Returns the status and the bytes of the answer."""
        headers = {"Content-Type": "application/json", **(headers or {})}
        if self.config.get("token"):
            headers["Authorization"] = f"Bearer {self.config['token']}"
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            answer = connection.getresponse()
            return answer.status, answer.read()

    def __call__(self, path, body=None, status=200):
        found, text = self.send("GET" if body is None else "POST", path, body)
        assert found == status, text
        return json.loads(text)

    def with_token(self, token):
        return Caller({**self.config, "token": token})

    def submit(self, *jobs, **job):
        """Returns the first id."""
        return self("/api/jobs", {"jobs": list(jobs) or [{"command": "true", **job}]})["first"]

    def job(self, id):
        return self(f"/api/jobs/{id}")

    def wait(self, *ids):
        while not all("ended" in job for job in self("/api/jobs/status", {"ids": ids, "wait": 20})["jobs"]):
            pass
        return self.job(ids[0])

    def store(self, data):
        digest = hashlib.sha256(data).hexdigest()
        assert self.send("PUT", f"/api/files/{digest}", data)[0] == 200
        return digest

    def pilots(self, state=None):
        return [pilot for pilot in self("/api/overview")["pilots"] if state in (None, pilot["state"])]

    def enrol(self, confined=True, **settings):
        return ScriptedPilot(self, settings, confined)


class ScriptedPilot(Caller):
    """A pilot that runs nothing, and reports what the test says."""

    def __init__(self, sponsor, settings, confined):
        token = secrets.token_hex(32)
        body = {"proof": hashlib.sha256(token.encode()).hexdigest(), "settings": {"node": "n", "idle": 1e6, **settings}}
        self.id = sponsor("/api/pilots", {**body, "confined": confined})["id"]
        super().__init__({**sponsor.config, "token": token})
        self.held, self.turn = [], 0

    def sync(self, wait=0):
        self.turn += 1
        answer = self("/api/pilot/sync", {"turn": self.turn, "held": self.held, "wait": wait})
        self.held = [one for one in self.held if one not in answer["cancel"]]
        self.held += [{"job": order["job"], "attempt": order["attempt"]} for order in answer["jobs"]]
        return answer

    def take(self):
        """The ids of the jobs that it gets."""
        return [order["job"] for order in self.sync()["jobs"]]

    def finish(self, outcome="done", **result):
        attempt = self.held.pop(0)
        self(f"/api/attempts/{attempt['job']}/{attempt['attempt']}/result", {"outcome": outcome, **result})

    def drain(self):
        """Does all the jobs that it gets, and returns their ids."""
        done = []
        while taken := self.take():
            done += taken
            while self.held:
                self.finish()
        return done

    def leave(self):
        self("/api/pilot/leave", {"reason": "the test is over"})


class Server:
    """`barn grid serve` in HOME/grid. Use it in a `with`. Without `grace`, a failed job awaits no other node."""

    def __init__(self, home, *options, env=None, launcher=(), **settings):
        self.launcher = launcher
        self.home, self.options, self.children = Path(home), options, []
        self.directory = self.home / "grid"
        self.config = self.directory / "client.conf"
        self.directory.mkdir(parents=True, exist_ok=True)
        (self.home / "tmp").mkdir(exist_ok=True)
        (self.directory / "server.json").write_text(json.dumps({"grace": 0, **settings}))
        self.env = {
            "BARN_GRID": str(self.config),
            "BARN_STORE": str(self.home / "store"),
            "TMPDIR": str(self.home / "tmp"),
            "no_proxy": "127.0.0.1",
            **(env or {}),
        }
        self.start()

    def spawn(self, *words, env=None, **options):
        """Starts a process, in a group of its own that ends with the server."""
        with open(self.home / "log", "a") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "cwd": self.home, **options}
            environment = {**os.environ, **self.env, **(env or {})}
            self.children.append(
                subprocess.Popen([*map(str, words)], env=environment, start_new_session=True, **options)
            )
        return self.children[-1]

    def log(self):
        return (self.home / "log").read_text() if (self.home / "log").exists() else ""

    def start(self):
        starts = self.log().count("serving at")
        self.process = self.spawn(*self.launcher, BARN, "grid", "serve", "--dir", self.directory, *self.options)
        eventually(lambda: self.log().count("serving at") > starts or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        self.admin = Caller(json.loads(self.config.read_text()))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def barn(self, *words, env=None, **options):
        return barn(*words, env={**self.env, **(env or {})}, **{"cwd": self.home, **options})

    def grid(self, *words, **options):
        """What `barn grid ...` prints."""
        return self.barn("grid", *words, **options).stdout

    def submit(self, description):
        """Submits a file through the command, and returns the ids."""
        (self.home / "job.json").write_text(json.dumps(description))
        return [int(line) for line in self.grid("submit", self.home / "job.json").split()]

    def run(self, **description):
        """Runs one job to its end."""
        return self.admin.wait(*self.submit(description))

    def user(self, name, **grant):
        return Caller(self.admin("/api/tokens", {"name": name, **grant})["config"])

    def save(self, value):
        path = self.home / f"{secrets.token_hex(4)}.json"
        path.write_text(json.dumps(value))
        return path

    def pilot(self, config=None, env=None, **settings):
        """Starts a real pilot by hand."""
        config = self.save(config) if config else self.config
        return self.spawn(BARN, "grid", "pilot", "--config", config, "--settings", self.save(settings), env=env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in reversed(self.children):
            if child.poll() is None:
                child.terminate()
                child.send_signal(signal.SIGCONT)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(30)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
