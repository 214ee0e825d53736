"""The director: with local processes, with stand-ins for HTCondor's commands, and with a real Slurm."""

import json
import os
import re
import shutil
import subprocess

import pytest
from grid.events import ANALYSIS, answer, write_events
from grid.rig import Caller, Server, eventually, gate, is_running, isolated, on_loopback, process_of
from grid.slurm import Slurm
from harness import BARN, BUILD

HOSTILE = "x'\n#SBATCH --comment=injected\nqueue\n$(touch injected); <b>"


def local_site(**settings):
    return {"name": "lab", "batch": "local", "pilot": {"idle": 0}, **settings}


def states(server):
    return [pilot["state"] for pilot in reversed(server.admin.pilots())]


def test_each_user_gets_pilots_of_their_own(tmp_path):
    with Server(tmp_path, sites=local_site(max_pilots=1)) as server:
        ids = [server.user(name).submit(count=2) for name in ["ana", "ben"]]
        server.admin.submit(requirements={"tags": "gpu"})
        server.admin.wait(*range(ids[0], ids[1] + 2))
        eventually(lambda: states(server) == ["ended"] * 2)
        assert sorted((pilot["serves"], pilot["jobs"]) for pilot in server.admin.pilots()) == [("ana", 2), ("ben", 2)]


def test_a_pilot_that_dies_or_finds_a_broken_node_is_replaced(tmp_path):
    launcher = ["sh", "-c", 'mkdir first && exit 1; exec "$@"', "sh"]
    check = f"if mkdir {tmp_path}/second; then echo no licence server; exit 1; fi"
    with Server(tmp_path, sites=local_site(launcher=launcher, max_pilots=1, pilot={"check": check})) as server:
        assert server.run(command="true")["attempts"] == 1
        assert states(server) == ["failed", "failed", "running"]
        assert "the site's check failed: no licence server" in server.grid("info")


def test_stopping_the_server_stops_its_pilots_and_keeps_their_jobs(tmp_path):
    with Server(tmp_path, "--pilots", 1) as server:
        id = server.admin.submit(command=f"echo $$ >{tmp_path}/pid; {gate(tmp_path / 'go')}")
        job, pilot = process_of(tmp_path / "pid"), server.admin.pilots()[0]["batch"].partition(":")[0]
        server.process.terminate()
        assert server.process.wait() == 0
        eventually(lambda: not is_running(job) and not is_running(pilot))
        (tmp_path / "go").touch()
        server.start()
        assert [attempt["state"] for attempt in server.admin.wait(id)["history"]] == ["lost", "done"]


@pytest.fixture
def pool(tmp_path):
    """Stand-ins for HTCondor's commands. A pilot is the file pool/ID, which holds its submit file, and never starts."""
    commands = {
        "condor_submit": 'id=$(basename "$2" .sub).0; cp "$2" new.$id; mv new.$id pool/$id; echo "$id - $id"',
        "condor_q": "ls pool | sed 's/$/ 1/'",
        "condor_rm": 'cd pool; rm -f "$@"',
    }
    for directory in ["pool", "bin"]:
        (tmp_path / directory).mkdir()
    for name, text in commands.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    return tmp_path / "pool"


def with_htcondor(pool, **settings):
    site = {"name": "pool", "batch": "htcondor", "program": str(BARN), "poll": 0.1, **settings}
    return Server(pool.parent, sites=site, env={"PATH": f"{pool.parent / 'bin'}:{os.environ['PATH']}"}, **on_loopback())


def script_of(submit_file):
    return re.search("^executable = (.*)", submit_file.read_text(), re.MULTILINE)[1]


def test_pilots_are_sent_replaced_and_withdrawn(pool):
    with with_htcondor(pool, pilot={"mode": "multi", "cores": 4}) as server:
        id = server.admin.submit(count=7, name=HOSTILE, command=["echo", HOSTILE])
        eventually(lambda: sorted(os.listdir(pool)) == ["1.0", "2.0"])
        for path in (server.directory / "scripts").iterdir():
            assert "injected" not in path.read_text() and path.stat().st_mode & 0o077 == 0
        (pool / "1.0").unlink()
        eventually(lambda: sorted(os.listdir(pool)) == ["2.0", "3.0"])

        with open(script_of(pool / "2.0")) as script:
            ticket = Caller(json.loads(script.read().splitlines()[-2]))
        server.spawn("sh", script_of(pool / "2.0"))
        assert server.admin.wait(*range(id, id + 7))["history"][0]["stdout"] == HOSTILE + "\n"
        ticket("/api/pilots", {"proof": "0" * 64, "settings": {"node": "n"}}, 401)
        eventually(lambda: os.listdir(pool) == ["2.0"])
        assert states(server) == ["failed", "running", "withdrawn"]


def test_a_pilot_that_never_starts_is_replaced(pool):
    with with_htcondor(pool, start_timeout=0.3) as server:
        server.admin.submit()
        eventually(lambda: len(states(server)) > 1 and not (pool / "1.0").exists())
        assert server.admin.pilots()[-1]["reason"] == "a pilot did not start in time"


def test_a_refused_submission_is_shown(pool):
    (pool.parent / "bin" / "condor_submit").write_text("#!/bin/sh\necho no such group >&2; exit 1\n")
    with with_htcondor(pool) as server:
        server.admin.submit()
        eventually(lambda: "condor_submit failed: no such group" in server.grid("info"))


def test_the_log_of_a_pilot_that_cannot_start_is_kept_and_quoted(pool):
    with with_htcondor(pool, max_pilots=1) as server:
        server.user("ana").submit()
        eventually((pool / "1.0").exists)
        log = server.directory / "logs" / "1.log"
        assert f"error = {log}\n" in (pool / "1.0").read_text()
        log.write_text("curl: no route\n")
        (pool / "1.0").unlink()
        eventually(lambda: "before it had called the server: curl: no route" in server.grid("info"))


def test_slurm_ids_keep_their_cluster(tmp_path):
    """Stand-ins for two clusters, each of which numbers its one pilot 7."""
    commands = {
        "sbatch": "mkdir east && echo '7;east' || { mkdir west; echo '7;west'; }",
        "squeue": 'for last; do :; done; echo $last $SQUEUE_STATES >>asked; test -d "${last#*=}" && echo 7',
        "scancel": 'echo "$@" >>cancelled',
    }
    for name, text in commands.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    site = {"name": "farm", "batch": "slurm", "program": str(BARN), "poll": 0.1}
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SQUEUE_STATES": "RUNNING"}

    def lines(name):
        return set((tmp_path / name).read_text().splitlines()) if (tmp_path / name).exists() else set()

    with Server(tmp_path, sites=site, env=env, **on_loopback()) as server:
        id = server.admin.submit(count=2)
        eventually(lambda: len(lines("asked")) == 2)
        assert lines("asked") == {"--clusters=east", "--clusters=west"} and states(server) == ["submitted"] * 2
        server.grid("kill", id, id + 1)
        eventually(lambda: len(lines("cancelled")) == 2)
        assert lines("cancelled") == {"--clusters=east 7", "--clusters=west 7"}


def condor_submit():
    """Debian has none. conda-forge's comes without the daemons."""
    prefix = BUILD / "htcondor"
    search = f"{os.environ['PATH']}:{prefix / 'bin'}"
    if not shutil.which("condor_submit", path=search) and shutil.which("micromamba"):
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "htcondor-utils"])
    return shutil.which("condor_submit", path=search) or pytest.skip("neither condor_submit nor micromamba is at hand")


@pytest.mark.system
def test_htcondor_accepts_the_submit_file(pool, tmp_path):
    program = condor_submit()
    with with_htcondor(pool, pilot={"cores": 4, "memory": "3GB"}, options=['+Flavour = "short"']) as server:
        server.admin.submit()
        eventually((pool / "1.0").exists)
        env = {**os.environ, "CONDOR_CONFIG": "/dev/null", "_CONDOR_NETWORK_INTERFACE": "127.0.0.1"}
        printed = subprocess.check_output([program, "-dry-run", "-", pool / "1.0"], env=env, text=True, cwd=tmp_path)
    ad = dict(line.split("=", 1) for line in printed.splitlines() if "=" in line)
    expected = {"RequestCpus": "4", "RequestMemory": "3072", "Flavour": '"short"', "JobUniverse": "5"}
    expected |= {"Cmd": f'"{script_of(pool / "1.0")}"', "ShouldTransferFiles": '"YES"', "JobBatchName": '"barn-pilot"'}
    assert {key: ad.get(key) for key in expected} == expected


@isolated
def test_slurm(tmp_path):
    (tmp_path / "a.barn").write_text(ANALYSIS)
    files = [write_events(tmp_path / f"{i}.root", i) for i in range(3)]
    site = {"batch": "slurm", "max_pilots": 2, "poll": 0.5}
    sites = [
        {**site, "name": "farm", "pilot": {"mode": "multi", "cores": 2, "memory": "2GB", "time": "1h"}},
        {**site, "name": "stuck", "options": "--partition=closed", "max_pilots": 1},
    ]
    filters = {"SQUEUE_PARTITION": "closed", "SCANCEL_PARTITION": "open"}
    with Slurm() as slurm, Server(tmp_path, sites=sites, env=slurm.env | filters, **on_loopback()) as server:
        local = answer(server.barn("run", "a.barn", *files, "--json"))
        assert answer(server.barn("run", "--grid", "--jobs", 5, "a.barn", *files, "--json")) == local
        assert {job["site"] for job in server.admin("/api/jobs/list", {})["jobs"]} == {"farm"}

        id = server.admin.submit(
            name=HOSTILE, command=f"command -v barn; echo $$ >{tmp_path}/pid; {gate(tmp_path / 'go')}"
        )
        job = process_of(tmp_path / "pid")
        [holder] = [one for one in server.admin.pilots() if one["id"] == server.admin.job(id)["history"][0]["pilot"]]
        assert "injected" not in slurm.run("scontrol", "write", "batch_script", holder["batch"], "-")
        slurm.run("scancel", holder["batch"])
        eventually(lambda: not is_running(job))
        (tmp_path / "go").touch()
        history = server.admin.wait(id)["history"]
        assert (history[0]["state"], history[-1]["state"]) == ("lost", "done")
        assert "/barn-cache-" in history[-1]["stdout"]
        assert f"pilot {holder['id']} is on" in (server.directory / f"logs/{holder['id']}.log").read_text()
        eventually(lambda: slurm.run("squeue", "-h", "-p", "closed") == "")
        assert {one["state"] for one in server.admin.pilots() if one["site"] == "stuck"} == {"withdrawn"}


@isolated
def test_a_bare_node(tmp_path):
    """The node has a shell and no libraries but the shell's own."""
    with Server(tmp_path) as server:
        script = server.grid("script", "--mode", "one")
        (tmp_path / "a.barn").write_text(ANALYSIS)
        local = answer(server.barn("run", "a.barn", write_events(tmp_path / "e.root", 1), "--json"))
        [id] = server.submit({"command": "barn run a.barn e.root --json", "input_sandbox": ["a.barn", "e.root"]})

        forged = re.sub("hash='.", "hash='x", script)
        assert subprocess.run("sh", input=forged, text=True, env={**os.environ, **server.env}).returncode != 0
        assert server.admin.pilots() == []

        root = tmp_path / "root"
        for directory in ["tmp", "proc", "dev"]:
            (root / directory).mkdir(parents=True)
        libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", "/bin/sh"], text=True))
        subprocess.run(["cp", "-L", "--parents", "/bin/sh", *libraries, root], check=True)
        for directory in ["proc", "dev"]:
            subprocess.run(["mount", "--rbind", f"/{directory}", root / directory], check=True)
        inside = script.replace('exec "$barn"', f'TMPDIR=/tmp exec chroot {root} "${{barn#{root}}}"')
        env = {"PATH": f"{os.environ['PATH']}:/usr/sbin", "TMPDIR": str(root / "tmp")}
        subprocess.run("sh", input=inside, text=True, env=env, check=True)
        assert answer(server.barn("grid", "output", id)) == local
