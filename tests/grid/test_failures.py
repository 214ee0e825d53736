"""Killed processes, a full disk and a cut network: no accepted job is lost, and each has one accepted result."""

import contextlib
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from grid.postgres import Postgres
from grid.rig import Server, eventually, gate, is_running, isolated, process_of


def gated_job(server):
    """Returns its id and its process, once it runs."""
    id = server.admin.submit(command=f"echo $$ >{server.home}/pid; {gate(server.home / 'go')}; echo $BARN_ATTEMPT")
    return id, process_of(server.home / "pid")


def outcomes(server, id):
    (server.home / "go").touch()
    history = server.admin.wait(id)["history"]
    assert server.grid("output", id) == f"{len(history)}\n"
    return [attempt["state"] for attempt in history]


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().split()[3])


def test_a_job_outlives_the_server(tmp_path):
    with Server(tmp_path, "--pilots", 1) as server:
        id, job = gated_job(server)
        server.kill()
        (tmp_path / "go").touch()
        eventually(lambda: not is_running(job))
        server.start()
        assert outcomes(server, id) == ["done"]
        assert len(server.admin.pilots()) == 1


@pytest.mark.parametrize("generations", [0, 1, 2, 3], ids=["job", "watchdog", "wrapper", "pilot"])
def test_a_killed_process_means_another_attempt(tmp_path, generations):
    with Server(tmp_path, "--pilots", 1) as server:
        id, job = gated_job(server)
        victim = job
        for _ in range(generations):
            victim = parent_of(victim)
        os.kill(victim, signal.SIGKILL)
        eventually(lambda: not is_running(job))
        assert outcomes(server, id) == ["lost", "done"]
        eventually(lambda: not list((tmp_path / "tmp").glob("barn-jobs-*/*")))


def test_a_silent_pilot_loses_its_job_and_then_starts_afresh(tmp_path):
    with Server(tmp_path, lease=2) as server:
        pilot = server.pilot()
        id, _ = gated_job(server)
        pilot.send_signal(signal.SIGSTOP)
        eventually(lambda: server.admin.job(id)["state"] == "queued")
        (tmp_path / "go").touch()
        pilot.send_signal(signal.SIGCONT)
        assert set(outcomes(server, id)[:-1]) == {"lost"}


@contextlib.contextmanager
def full(directory):
    with contextlib.suppress(OSError), open(directory / "ballast", "wb", buffering=0) as file:
        while file.write(bytes(1 << 20)):
            pass
    yield
    (directory / "ballast").unlink()


class Chaos:
    """Submits jobs without pause, and meanwhile does harm at random moments."""

    def __init__(self, server):
        self.server, self.random, self.calm = server, random.Random(9), False

    def submit(self):
        job = {
            "command": "sleep 0.05; until echo $BARN_JOB $BARN_ATTEMPT >data && cat input data >result; do :; done",
            "count": 4,
            "retries": 100,
            "input_sandbox": "input",
            "output_sandbox": "result",
        }
        (self.server.home / "input").write_text("input\n")
        ids = []
        while not self.calm:
            output = {"file": "data", "name": f"/store/{len(ids)}/{{index}}"}
            path = self.server.save({**job, "output_data": output})
            while (done := self.server.barn("grid", "submit", "--key", len(ids), path, status=None)).returncode:
                assert "no answer" in done.stderr or "database" in done.stderr or "space" in done.stderr, done.stderr
            ids += map(int, done.stdout.split())
            time.sleep(0.1)
        return ids

    def kill_one(self, word):
        """One of this test's processes with the word in its command line."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                ours = (process / "cwd").readlink().is_relative_to(self.server.home)
                if ours and word in (process / "cmdline").read_bytes().split(b"\0"):
                    found.append(int(process.name))
        with contextlib.suppress(IndexError, ProcessLookupError):
            os.kill(self.random.choice(found), signal.SIGKILL)

    def kill_job(self):
        self.kill_one(self.random.choice([b"/bin/sh", b"wrap"]))

    def kill_pilot(self):
        for pilot in self.server.admin.pilots("running")[:1]:
            with contextlib.suppress(KeyError, ProcessLookupError):
                os.kill(int(pilot["batch"].partition(":")[0]), signal.SIGKILL)

    def kill_server(self):
        self.server.kill()
        self.server.start()

    def fill_server_disk(self):
        with full(self.server.directory):
            self.server.admin("/api/jobs", {"jobs": [{"command": "x" * 100000}] * 80}, 503)
            time.sleep(1)

    def fill_node_disk(self):
        with full(self.server.home / "tmp"):
            time.sleep(1)

    def cut_network(self):
        subprocess.run(["ip", "link", "set", "lo", "down"], check=True)
        time.sleep(self.random.choice([0.5, 4]))  # within the lease, or past it
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    def run(self, harms):
        with ThreadPoolExecutor() as pool:
            submitting = pool.submit(self.submit)
            try:
                for harm in self.random.sample(harms, len(harms)):
                    time.sleep(self.random.uniform(0, 0.2))
                    harm()
            finally:
                self.calm = True
        self.check(submitting.result())

    def check(self, ids):
        admin = self.server.admin
        assert ids == list(range(1, len(ids) + 1)) and admin("/api/jobs/list", {})["jobs"][0]["id"] == ids[-1]
        admin.wait(*ids)
        self.server.grid("output", f"1-{ids[-1]}", "-o", "results")
        for id in ids:
            job = admin.job(id)
            states = [attempt["state"] for attempt in job["history"]]
            assert job["state"] == states[-1] == "done" and states.count("done") == 1, job
            mark = f"{id} {len(states)}\n"
            assert (self.server.home / f"results/{id}/result").read_text() == f"input\n{mark}"
            assert (self.server.home / f"store/{(id - 1) // 4 * 4}/{job['index']}").read_text() == mark
        assert admin("/api/overview")["users"][0]["done"] == len(ids)


SITE = {"name": "lab", "batch": "local", "group": True, "min_pilots": 3, "max_pilots": 3}
SITE["pilot"] = {"mode": "multi", "cores": 2, "min_disk": 1}


def test_kills_at_random_moments(tmp_path):
    with Server(tmp_path, sites=SITE) as server:
        chaos = Chaos(server)
        chaos.run([chaos.kill_server, chaos.kill_pilot, chaos.kill_job] * 4)


@pytest.mark.system
def test_kills_at_random_moments_with_postgres(tmp_path):
    with Postgres() as postgres, Server(tmp_path, sites=SITE, database=postgres.create()) as server:
        chaos = Chaos(server)
        chaos.run([chaos.kill_server, chaos.kill_pilot, chaos.kill_job] * 8)


def mount_small_disks(home):
    for name in ["grid", "tmp"]:
        (home / name).mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", home / name], check=True)


@isolated
def test_a_result_from_a_full_disk_is_not_believed(tmp_path):
    mount_small_disks(tmp_path)
    with Server(tmp_path, sites=SITE) as server:
        job = server.run(command="[ $BARN_ATTEMPT = 1 ] && cat /dev/zero >ballast; echo result; true")
        assert [attempt["state"] for attempt in job["history"]] == ["lost", "done"]
        assert job["history"][1]["stdout"] == "result\n"


@isolated
def test_kills_full_disks_and_a_cut_network(tmp_path):
    mount_small_disks(tmp_path)
    with Server(tmp_path, sites=SITE, lease=3) as server:
        server.env["TMPDIR"] = str(tmp_path)  # for clients
        chaos = Chaos(server)
        kills = [chaos.kill_server, chaos.kill_pilot, chaos.kill_job]
        chaos.run(kills * 12 + [chaos.fill_server_disk, chaos.fill_node_disk, chaos.cut_network] * 3)
