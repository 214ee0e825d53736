"""The workload system: its three modes, how soon a job starts, and how many matches the server makes.

bench.py [one] [fill] [multi] [users] [plot] [start] [matches] [postgres]     (default: all; `start` needs root)
"""

import asyncio
import contextlib
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import frame

sys.path.insert(0, str(frame.PROJECT / "tests"))
from grid.postgres import Postgres
from grid.rig import ISOLATED, ScriptedPilot, Server, eventually
from grid.slurm import Slurm

RESULTS = frame.DATA / "grid"
MODES = {"one": "one job", "fill": "filling", "multi": "several at once"}
JOB_SECONDS, START_DELAY, PILOT_SECONDS, SLOTS = 0.2, 0.5, 10, 40
# One pilot in twenty never starts, and another is killed before it can finish a job.
UNRELIABLE = f"""sleep {START_DELAY}
case $((RANDOM % 20)) in 0) exit 1;; 1) exec timeout -s KILL {0.9 * JOB_SECONDS} "$@";; esac
exec "$@" """


@contextlib.contextmanager
def fresh_server(*options, **settings):
    with tempfile.TemporaryDirectory(dir=RESULTS) as home, Server(home, *options, **settings) as server:
        yield server


def campaign(mode: str, users: int, jobs: int) -> None:
    """All jobs are submitted at once, and each pilot serves one user."""
    pilot = {"mode": mode, "cores": 4, "time": PILOT_SECONDS, "idle": 0}
    site = {"name": "farm", "batch": "local", "max_pilots": SLOTS, "pilot": pilot}
    with fresh_server(sites={**site, "launcher": ["bash", "-c", UNRELIABLE, "bash"]}) as server:
        for user in [server.user(f"user{i}") for i in range(users)]:
            user.submit(command=["sleep", str(JOB_SECONDS)], count=jobs // users)
        server.grid("wait", f"1-{jobs}")
        with contextlib.closing(sqlite3.connect(server.directory / "grid.db")) as database:
            waits = [wait for (wait,) in database.execute("SELECT waited FROM attempts WHERE state = 'done'")]
            states = [state for (state,) in database.execute("SELECT state FROM pilots")]
    frame.require(len(waits) == jobs, f"{len(waits)} results for {jobs} jobs")
    outcome = {"waits": sorted(waits), "pilots": len(states), "failed": states.count("failed") + states.count("lost")}
    (RESULTS / f"{mode}-{users}.json").write_text(json.dumps(outcome))


def report_campaigns() -> None:
    import matplotlib.pyplot as plt

    panels = {
        "3,000 jobs from 30 users": {label: f"{mode}-30" for mode, label in MODES.items()},
        "1,000 jobs, filling": {"one user": "fill-1", "ten users": "fill-10"},
    }
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    pilots = {}
    for plot, (title, names) in zip(axes, panels.items(), strict=True):
        rows = []
        for label, name in names.items():
            outcome = json.loads((RESULTS / f"{name}.json").read_text())
            waits, pilots[name] = outcome["waits"], outcome["pilots"]
            rows.append([label, len(waits), pilots[name], outcome["failed"], statistics.median(waits), waits[-1]])
            plot.plot(waits[::10], range(0, len(waits), 10), label=f"{label}: {pilots[name]} pilots")
        plot.set(title=title, xlabel="seconds from submission to start", ylabel="jobs started", xlim=0, ylim=0)
        plot.legend(frameon=False)
        frame.table(title, ["", "jobs done", "pilots", "of which failed", "median start (s)", "last start (s)"], rows)
    plt.rcParams["svg.fonttype"] = "none"
    figure.savefig(RESULTS / "grid-starts.svg", metadata={"Date": None, "Creator": None})
    print(f"\nThe plot is {RESULTS / 'grid-starts.svg'}")
    frame.target("pilots in one-job mode for each in filling mode", pilots["one-30"] / pilots["fill-30"], least=3)
    frame.target("pilots in one-job mode for each with several at once", pilots["one-30"] / pilots["multi-30"], least=5)


def start_times() -> None:
    """From the start of the submitting command to the job's first instruction, with both systems idle."""
    with Slurm() as slurm, fresh_server("--pilots", 1) as server:
        mark = server.home / "started"
        job = f"date +%s.%N >{mark}"
        commands = {
            "sbatch": ["sbatch", "--output=/dev/null", "--wrap", job],
            "barn grid submit": [frame.BARN, "grid", "submit", "--", job],
        }
        eventually(lambda: server.admin.pilots("running"))
        seconds: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(3 * frame.REPEATS):
            for name, command in commands.items():
                eventually(lambda: not slurm.jobs())
                time.sleep(random.random())  # Slurm schedules by the clock
                submitted = time.time()
                subprocess.run(command, env={**os.environ, **slurm.env, **server.env}, check=True, capture_output=True)
                seconds[name].append(float(eventually(lambda: mark.exists() and mark.read_text())) - submitted)
                mark.unlink()
    rows = [[name, *(1000 * of(times) for of in (statistics.median, min, max))] for name, times in seconds.items()]
    frame.table("Milliseconds until a job starts", ["", "median", "least", "most"], rows)
    frame.target("how much sooner a job starts than through sbatch", rows[0][1] / rows[1][1], least=20)


async def load(pilots: list[ScriptedPilot], seconds: float) -> tuple[int, float]:
    """Each pilot has a connection, on which it takes a job and reports it done, again and again."""
    host, port = pilots[0].config["url"].removeprefix("https://").split(":")
    connections = [await asyncio.open_connection(host, port, ssl=pilots[0].context) for _ in pilots]
    started = time.perf_counter()

    async def work(token: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> int:
        async def post(path: str, body: str) -> bytes:
            head = f"POST {path} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            answer = await reader.readuntil(b"\r\n\r\n")
            frame.require(answer.startswith(b"HTTP/1.1 200"), answer.decode())
            return await reader.readexactly(int(answer.partition(b"Content-Length: ")[2].split()[0]))

        matches = 0
        while time.perf_counter() < started + seconds:
            matches += 1
            [order] = json.loads(await post("/api/pilot/sync", f'{{"turn": {matches}}}'))["jobs"]
            await post(f"/api/attempts/{order['job']}/{order['attempt']}/result", '{"outcome": "done"}')
        writer.transport.abort()
        return matches

    counts = await asyncio.gather(
        *(work(one.config["token"], *ends) for one, ends in zip(pilots, connections, strict=True))
    )
    return sum(counts), time.perf_counter() - started


def match_rate(queued: int, *options: str) -> list[object]:
    with fresh_server(*options) as server:
        for user in [server.user(f"user{i}") for i in range(25)]:
            user.submit(*({"command": "true", "count": queued // 100, "requirements": {"time": i}} for i in range(4)))
        matches, seconds = asyncio.run(load([server.admin.enrol(node=f"node{i}") for i in range(1000)], 5))
        peak = Path(f"/proc/{server.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        server.kill()
        server.start()
        kept = sum(user["done"] for user in server.admin("/api/overview")["users"])
        frame.require(kept == matches, f"{kept} of {matches} jobs are done after kill -9 of the server")
    return [queued, matches / seconds, int(peak) / 1024]


def match_rates(title: str, rows: list, least: int = 1000) -> None:
    frame.table(f"{title}: 1,000 connections, 100 queues", ["jobs queued", "matches a second", "server's MB"], rows)
    frame.target("matches a second", rows[0][1], least=least)
    frame.target("the rate at ten times the queue, as a fraction", rows[1][1] / rows[0][1], least=0.5)


def main(parts: list[str]) -> None:
    RESULTS.mkdir(parents=True, exist_ok=True)
    for part in parts or [*MODES, "users", "plot", "start", "matches", "postgres"]:
        if part in MODES:
            campaign(part, 30, 3000)
        elif part == "users":
            campaign("fill", 1, 1000)
            campaign("fill", 10, 1000)
        elif part == "plot":
            report_campaigns()
        elif part == "start" and os.geteuid() != 0:
            print("The comparison with Slurm needs root, and is left out.")
        elif part == "start":
            subprocess.run([*ISOLATED, sys.executable, __file__, "start-isolated"], check=True)
        elif part == "start-isolated":
            start_times()
        elif part == "matches":
            match_rates("SQLite", [match_rate(queued) for queued in (10**5, 10**6)])
        elif part == "postgres":
            with Postgres() as postgres:
                rows = [match_rate(queued, "--database", postgres.create()) for queued in (10**5, 10**6)]
                match_rates("PostgreSQL", rows, least=2500)
        else:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
