"""What a server does by default when it has two users."""

import fcntl
import json
import os
import subprocess
import threading
import time
from pathlib import Path

import pyarrow
import pytest
from grid.rig import Caller, Server, eventually, gate, is_running, process_of
from harness import BARN, barn

# The limit is that of a user namespace made for the purpose.
WITHOUT_NAMESPACES = ["unshare", "-Ur", "sh", "-c", 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"', "sh"]


def has_namespaces():
    return subprocess.run(["unshare", "-Urmpf", "--mount-proc", "true"], capture_output=True).returncode == 0


needs_namespaces = pytest.mark.skipif(not has_namespaces(), reason="this machine gives no user namespaces")


def succeeding(user, commands, **job):
    """The names of the commands that succeed in a job."""
    script = "\n".join(f"({command}) >/dev/null 2>&1 && echo {name}" for name, command in commands.items())
    done = user.wait(user.submit(command=script + "\ntrue", **job))
    assert done["state"] == "done", done
    return done["history"][-1]["stdout"].split()


@needs_namespaces
def test_a_job_reaches_neither_the_server_nor_another_job(tmp_path):
    (tmp_path / "home" / ".ssh").mkdir(parents=True)
    (tmp_path / "home" / ".ssh" / "key").write_text("the account's")
    (tmp_path / "data").write_text("for all")
    with Server(tmp_path, "--pilots", 2, env={"HOME": str(tmp_path / "home")}) as server:
        ana, ben = server.user("ana"), server.user("ben")
        ana("/api/credential", {"token": "ana's"})
        ana.submit(command=f"echo $$ >{tmp_path}/store/user/ana/pid; {gate(tmp_path / 'go')}")
        other = process_of(tmp_path / "store/user/ana/pid")
        [token] = (tmp_path / "tmp").glob("*/*/token")
        private = {
            "config": f"cat {server.config}",
            "authority": f"cat {server.directory}/tls/*",
            "database": f"cat {server.directory}/grid.db",
            "token": f"cat {token}",
            "directory": f"ls {token.parent}",
            "process": f"kill -0 {other} || cat /proc/{other}/environ",
            "capabilities": "grep 'CapEff.*[1-9a-f]$' /proc/self/status",
        }
        assert all(subprocess.run(private[name], shell=True).returncode == 0 for name in list(private)[:-1])
        accounts = {"ssh": f"cat {tmp_path}/home/.ssh/key", "write": f"touch {tmp_path}/home/new"}
        usual = {
            "read": f"cat {tmp_path}/data",
            "own": "touch a $TMPDIR/b",
            "store": "mkdir -p $BARN_STORE/user/$BARN_USER/c",
        }
        assert succeeding(ben, private | accounts | usual) == [*usual]
        assert succeeding(server.admin, private | accounts | usual) == [*accounts, *usual]
        assert is_running(other)


@needs_namespaces
def test_a_guest_cannot_change_another_users_area_of_the_store(tmp_path):
    with Server(tmp_path, "--pilots", 1) as server:
        output = {"file": "f", "name": "/store/user/ana/f"}
        assert succeeding(server.user("ana"), {"made": "echo data >f"}, output_data=output) == ["made"]
        areas = "$BARN_STORE/user"
        commands = {
            "append": f"echo x >>{areas}/ana/f",
            "remove": f"rm {areas}/ana/f",
            "move": f"mv {areas} {areas}2",
            "new": f"mkdir {areas}/cleo",
            "read": f"grep data {areas}/ana/f",
            "own": f"touch {areas}/ben/f",
        }
        assert succeeding(server.user("ben"), commands) == ["read", "own"]
        assert (tmp_path / "store/user/ana/f").read_text() == "data\n" and (tmp_path / "store/user/ben/f").exists()


@needs_namespaces
def test_a_guest_sees_only_programs_and_shared_data_in_the_home(tmp_path):
    home = tmp_path / "home"
    files = {
        "thesis": "thesis.tex",
        "project": "env/notes.txt",
        "keyring": ".local/share/keyring",
        "hidden": "open/private/f",
        "library": "env/lib/f",
        "local": ".local/lib/f",
        "listed": "open/f",
        "data": "disk/sim/f",
    }
    for name in [*files.values(), "env/bin/tool", ".local/bin/other"]:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("#!/bin/sh\n")
        (home / name).chmod(0o755)
    (home / "current").symlink_to("env")
    (home / "rules").write_text("read /store/sim/* file disk\n")
    variables = {
        "HOME": str(home),
        "PATH": f"{home}/current/bin:{home}/.local/bin:{os.environ['PATH']}",
        "BARN_RULES": str(home / "rules"),
        "BARN_STORE": str(home / "store"),
    }
    commands = {name: f"cat {home}/{path}" for name, path in files.items()}
    commands |= {"tool": "tool && other && barn --version", "input": "cat $(cut -f2 $BARN_INPUTS) >out"}
    with Server(tmp_path, "--pilots", 0, env=variables) as server:
        server.pilot(readable=str(home / "open"), hidden=str(home / "open/private"), scratch=str(home / "scratch"))
        job = {"input_data": "/store/sim/f", "output_data": {"file": "out", "name": "/store/made"}}
        assert succeeding(server.user("ben"), commands, **job) == list(commands)[4:]
        assert (home / "store/made").read_text() == "#!/bin/sh\n"


@needs_namespaces
def test_a_guests_barn_finds_its_libraries_in_the_home(tmp_path):
    packages = Path(pyarrow.__file__).resolve().parent.parent
    with Server(tmp_path, "--pilots", 1, env={"HOME": str(packages)}) as server:
        commands = {"parquet": "printf 'x\\n1\\n' >a.csv; barn scan x a.csv -o a.parquet"}
        assert succeeding(server.user("ben"), commands) == ["parquet"]


@needs_namespaces
def test_a_guests_output_data_follows_no_link(tmp_path):
    with Server(tmp_path, "--pilots", 1) as server:
        ben, store = server.user("ben"), tmp_path / "store"
        (store / "user/ana").mkdir(parents=True)
        (tmp_path / "outside").write_text("not the job's")

        def outcome(command, name):
            return ben.wait(ben.submit(command=command, output_data={"file": "f", "name": f"/store/user/ben/{name}"}))

        assert "leads out of the job's directory" in outcome(f"ln -s {tmp_path}/outside f", "read")["reason"]
        assert "a link or a file" in outcome(f"ln -s ../ana {store}/user/ben/to; echo x >f", "to/new/f")["reason"]
        assert not (store / "user/ben/read").exists() and not list((store / "user/ana").iterdir())
        assert outcome("echo own >$TMPDIR/g; ln -s $TMPDIR/g f", "a/b")["state"] == "done"
        assert (store / "user/ben/a/b").read_text() == "own\n"


@needs_namespaces
def test_a_guest_only_reads_the_rest_of_the_store(server, tmp_path):
    store, parts = tmp_path / "store", "x-parts-0123abcd"
    (store / "open").mkdir(parents=True)
    server.pilot(writable=str(store / "open"))
    ana, ben = server.user("ana"), server.user("ben")
    for name in ["summer/f", f"{parts}/4-1/f"]:
        assert succeeding(ana, {"made": "echo data >f"}, output_data={"file": "f", "name": f"/store/{name}"})
    commands = {
        "append": "echo x >>$(cut -f2 $BARN_INPUTS)",
        "remove": f"rm {store}/summer/f",
        "move": f"mv {store}/summer {store}/winter",
        "new": f"touch {store}/new",
        "order": "echo >>../order.json",
        "read": f"grep data {store}/summer/f && test -f ../order.json",
        "listed": f"touch {store}/open/f",
    }
    assert succeeding(ben, commands, input_data="/store/summer/f") == ["read", "listed"]
    # Job 4 finds the directory of its attempt taken, and job 5 does not.
    commands = {
        "old": f"rm {store}/{parts}/4-1/f",
        "fresh": "touch $BARN_STORE/${BARN_SKIM_PARTS#/store/}/$BARN_JOB-1/g",
    }
    for name, expected in [(parts, []), (parts, ["fresh"]), ("summer", []), (f"user/ana/{parts}", [])]:
        assert succeeding(ben, commands, environment={"BARN_SKIM_PARTS": f"/store/{name}"}) == expected
    assert (store / "summer/f").read_text() == (store / parts / "4-1/f").read_text() == "data\n"


def test_delete_says_that_it_skipped_the_jobs_of_others(server):
    first = server.user("ana").submit(count=2)
    env = {"BARN_GRID": str(server.save(server.user("ben").config))}
    assert "skipped 2 of the ids" in server.barn("grid", "delete", f"{first}-{first + 1}", env=env).stderr


def test_output_names_the_jobs_that_have_none(server):
    first = server.admin.submit(count=2, production="p")
    server.grid("kill", first + 1)
    server.admin.enrol().drain()
    assert f"have not run and ended: {first + 1}\n" in server.barn("grid", "output", "--production", "p").stderr


@needs_namespaces
def test_a_job_cannot_read_the_pilots_credential_or_change_software(server, tmp_path):
    for place in ["build", "area/site/1", "shared"]:
        (tmp_path / place).mkdir(parents=True)
        (tmp_path / place / "file").write_text("intact")
    server.grid("software", "tool/1", "build")
    config = server.save(server.user("pc", role="pilot").config)
    settings = server.save({"software": "area", "writable": "shared"})
    server.spawn(BARN, "grid", "pilot", "--config", config, "--settings", settings)
    commands = {
        "credential": f"grep token {config}",
        "server": f"cat {server.config}",
        "published": "echo x >$BARN_SOFTWARE/tool/file",
        "site": "echo x >$BARN_SOFTWARE/site/file",
        "read": "grep intact $BARN_SOFTWARE/tool/file && grep intact $BARN_SOFTWARE/site/file",
        "writable": f"echo x >{tmp_path}/shared/file",
    }
    software = [{"name": name, "version": "1"} for name in ["tool", "site"]]
    ana = server.user("ana")
    assert succeeding(ana, commands, software=software) == ["read", "writable"]
    linked = ana.submit(command=f"ln -s {server.config} f", output_data={"file": "f", "name": "/store/f"})
    assert ana.wait(linked)["reason"] == "it did not make 'f'"


@needs_namespaces
def test_a_job_cannot_reach_that_of_a_pilot_with_another_scratch(server, tmp_path):
    for name in ["ana", "ben"]:
        server.pilot(user=name, scratch=str(tmp_path / name))
    server.user("ana").submit(command=f"touch mine; {gate(tmp_path / 'go')}")
    [file] = eventually(lambda: list(tmp_path.glob("ana/*/*/work/mine")))
    assert succeeding(server.user("ben"), {"other": f"cat {file}", "own": "ls"}) == ["own"]


@needs_namespaces
def test_a_store_in_the_servers_directory_keeps_what_is_written(tmp_path):
    with Server(tmp_path, "--pilots", 1, env={"BARN_STORE": str(tmp_path / "grid" / "store")}) as server:
        for name, user in {"admin": server.admin, "ana": server.user("ana")}.items():
            commands = {"lost": f"touch {server.directory}/x", "made": "echo data >f"}
            assert succeeding(user, commands, output_data={"file": "f", "name": f"/store/{name}"}) == ["made"]
            assert (server.directory / "store" / name).read_text() == "data\n"


@needs_namespaces
def test_without_namespaces_the_servers_pilots_serve_only_its_admin(tmp_path):
    with Server(tmp_path, "--pilots", 1, launcher=WITHOUT_NAMESPACES) as server:
        id = server.user("ana").submit()
        assert server.run(command="true")["state"] == "done"
        assert server.admin.job(id)["state"] == "queued" and "site local serves only" in server.log()


@needs_namespaces
def test_without_namespaces_a_pilot_serves_one_user(server):
    ids = [server.user(name).submit(count=2) for name in ["ana", "ben"]]
    assert server.admin.enrol(confined=False).take() == []
    config = server.save(server.user("pc", role="pilot").config)

    def states_after(**settings):
        words = [BARN, "grid", "pilot", "--config", config, "--settings", server.save({"idle": 0, **settings})]
        assert server.spawn(*WITHOUT_NAMESPACES, *words).wait() == 0
        return [server.admin.job(id + 1)["state"] for id in ids]

    assert states_after() == ["done", "queued"]
    ids[0] = server.user("ana").submit(count=2)
    assert states_after(contain=["env"]) == ["done", "done"]


@pytest.mark.system  # a script needs barn packed with its libraries
def test_a_script_starts_one_pilot(server):
    issued = server.admin("/api/tokens", {"name": "ana"})
    ana, config = Caller(issued["config"]), server.save(issued["config"])
    own, foreign = ana.submit(), server.user("ben").submit()
    script = server.grid("script", "--config", config)
    assert ana.config["token"] not in script
    ticket = Caller(json.loads(script.splitlines()[-2]))
    for path, body in [("/api/jobs/list", {}), ("/api/tokens", {"name": "x"}), ("/api/pilots/ticket", {})]:
        ticket(path, body, 403)
    pilot = ticket.enrol()
    assert pilot.drain() == [own]
    ticket("/api/pilots", {"proof": "0" * 64, "settings": {"node": "n"}}, 401)
    assert Caller(server.admin("/api/pilots/ticket", {})).enrol().drain() == [foreign]

    unused = Caller(ana("/api/pilots/ticket", {}))
    server.grid("revoke", issued["id"])
    pilot("/api/pilot/sync", {"turn": 9}, 401)
    unused("/api/pilots", {"proof": "0" * 64, "settings": {"node": "n"}}, 401)


def test_one_users_replica_has_no_effect_on_another(server):
    ana, ben = server.user("ana"), server.user("ben")

    def enter(name, status=200):
        ben("/api/replicas", {"replicas": {"name": name, "site": "nowhere"}}, status)

    enter("/store/in"), enter("/store/out"), enter("/store/user/ben/f"), enter("/store/user/ana/f", 403)
    assert ana("/api/replicas/find", {"names": "/store/in"}) == {"/store/in": []}
    id = ana.submit(input_data="/store/in", output_data={"file": "f", "name": "/store/out"})
    pilot = server.admin.enrol(site="north")
    assert pilot.take() == [id]
    pilot(f"/api/attempts/{id}/1/claim", {})
    pilot.finish(stored=["/disk/out"])
    assert ana("/api/replicas/find", {"names": "/store/out"}) == {"/store/out": [{"site": "north", "url": "/disk/out"}]}
    enter("/store/out", 403)
    id = ben.submit(output_data={"file": "f", "name": "/store/user/ana/f"})
    pilot.take()
    assert "belongs to another user" in pilot(f"/api/attempts/{id}/1/claim", {}, 403)["error"]


def test_revoking_stops_the_jobs(server):
    old, lost, last = (server.admin("/api/tokens", {"name": "ana"}) for _ in range(3))
    ids = [Caller(one["config"]).submit() for one in [old, lost, last]] + [server.user("ben").submit()]
    pilot = server.admin.enrol()
    assert pilot.take() == ids[:1]

    def states_after(*words):
        server.grid("revoke", *words)
        return [server.admin.job(id)["state"] for id in ids]

    assert states_after(old["id"], "--keep-jobs") == ["running", "queued", "queued", "queued"]
    assert states_after(lost["id"]) == ["running", "killed", "queued", "queued"]
    assert states_after(last["id"]) == ["killed", "killed", "killed", "queued"]
    assert pilot.sync()["cancel"] == [{"job": ids[0], "attempt": 1}]


@pytest.mark.parametrize("options", [[], ["--listen", "127.0.0.1"]])
def test_a_batch_site_is_refused_a_server_on_loopback(tmp_path, options):
    (tmp_path / "server.json").write_text('{"sites": {"name": "farm", "batch": "slurm"}}')
    assert "cannot reach a server on loopback" in barn("grid", "serve", "--dir", tmp_path, *options, status=2).stderr


@pytest.mark.parametrize("outcome", ["failed", "fault"])
def test_a_broken_node_that_is_alone_does_not_fail_the_queue(tmp_path, outcome):
    with Server(tmp_path, grace=None) as server:
        ids = [server.user(name).submit() for name in ["ana", "ana", "ben", "ben"]]
        broken = server.admin.enrol(node="broken")
        while broken.take():
            broken.finish(outcome)
        time.sleep(0.2)  # the server reviews its queues
        assert broken.take() == [] and {server.admin.job(id)["state"] for id in ids} == {"queued"}
        assert sorted(server.admin.enrol(node="healthy").drain()) == ids


def test_a_job_fails_once_its_node_has_worked_or_no_other_has_come(tmp_path):
    with Server(tmp_path / "worked", grace="1h") as server:
        id, pilot = server.admin.submit(count=2), server.admin.enrol()
        for outcome in ["failed", "done"]:
            pilot.take()
            pilot.finish(outcome, reason="a bug", stderr="its log")
        assert (server.admin.wait(id)["reason"], server.grid("output", id, "--stderr")) == ("a bug", "its log")
    with Server(tmp_path / "alone", "--pilots", 1, grace=0.2) as server:
        id = server.admin.submit(command="false", count=3)
        assert [server.admin.wait(id + i)["attempts"] for i in range(3)] == [1, 1, 1]
    with Server(tmp_path / "single", "--pilots", 1, grace="1h") as server:
        assert server.run(command="false")["state"] == "failed"


def test_a_start_waits_for_the_lock_of_a_dying_server(server):
    id = server.user("ana").submit()
    server.kill()
    lock = os.open(server.directory, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    threading.Timer(0.3, os.close, [lock]).start()
    server.start()
    assert server.admin.job(id)["owner"] == "ana"


@needs_namespaces
def test_no_write_ahead_log_on_a_file_system_that_is_not_known_to_be_local(tmp_path):
    mount = ["unshare", "-Urm", "sh", "-c", 'mount -t ramfs none grid; exec "$@"', "sh"]
    with Server(tmp_path) as server:
        assert (server.directory / "grid.db-wal").exists()
        other = server.spawn(*mount, BARN, "grid", "serve", "--dir", server.directory)
        inside = Path(f"/proc/{other.pid}/root{server.directory}")
        eventually(lambda: server.log().count("serving at") == 2)
        assert sorted(path.name for path in inside.glob("grid.db*")) == ["grid.db", "grid.db-journal"]
