"""Jobs on the whole system, through the command and from Python."""

import io
import json
import os
import sys
import tarfile

import barn.grid
import pytest
from grid.rig import Server, eventually, gate, is_running, process_of


def test_submit_wait_output_delete(system):
    id = system.grid("submit", "--", "echo", "hello  $HOME", "é").strip()
    assert system.grid("wait", id) == ""
    assert system.grid("output", id) == "hello  $HOME é\n"
    [status] = json.loads(system.grid("status", id, "--json"))
    assert (status["id"], status["state"], status["status"], status["attempts"]) == (int(id), "done", 0, 1)
    assert system.grid("status").splitlines()[1].split()[:2] == [id, "done"]
    system.grid("delete", id)
    system.grid("delete", id)
    assert f"no job {id}" in system.barn("grid", "status", id, status=1).stderr


def test_a_failed_job_fails_wait_and_keeps_its_log(system):
    done = system.barn("grid", "submit", "--wait", "--", "echo out; echo why >&2; exit 3", status=1)
    id = done.stdout.strip()
    assert f"job {id} failed: it ended with status 3" in done.stderr
    assert (system.grid("output", id), system.grid("output", id, "--stderr")) == ("out\n", "why\n")
    assert system.admin.job(id)["attempts"] == 1
    assert "cannot run 'no-such-program' (No such file" in system.run(command=["no-such-program"])["reason"]


def test_sandboxes(system, tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    (tmp_path / "in" / "deep" / "a b.txt").write_text("payload")
    (tmp_path / "run.sh").write_text(
        "#!/bin/sh\nls\nmkdir out\ntr a-z A-Z <in/deep/a\\ b.txt >out/é\ntouch 1.h 2.h 3.c\n"
    )
    (tmp_path / "run.sh").chmod(0o755)
    words = ["--wait", "--in", "in", "--out", "out", "--out", "*.h", "--", "./run.sh"]
    id = system.grid("submit", *words, cwd=tmp_path).strip()
    system.grid("output", id, "-o", tmp_path / "got")
    assert sorted(os.listdir(tmp_path / "got")) == ["1.h", "2.h", "out", "stderr", "stdout"]
    assert (tmp_path / "got" / "out" / "é").read_text() == "PAYLOAD"
    assert system.grid("output", id) == "in\nrun.sh\n"
    assert system.run(command="true", output_sandbox="absent")["reason"] == "it did not make 'absent'"
    eventually(lambda: not list((system.home / "tmp").glob("barn-jobs-*/*")))


def test_a_sandbox_does_not_replace_other_events(system, tmp_path):
    id = system.run(command=r"printf 'x\n1\n' >t.csv", output_sandbox="t.csv")["id"]
    for _ in range(2):
        system.grid("output", id, "-o", tmp_path)
    (tmp_path / "t.csv").write_text("x\n2\n")
    system.grid("output", id, "-o", tmp_path, status=1)
    assert (tmp_path / "t.csv").read_text() == "x\n2\n"
    system.grid("output", id, "-o", tmp_path, "--force")
    assert (tmp_path / "t.csv").read_text() == "x\n1\n"


def test_long_and_binary_output_comes_back_whole(system, tmp_path):
    job = system.run(command=r"seq 100000; printf '\0\377' >&2")
    assert system.grid("output", job["id"]).split() == [str(i + 1) for i in range(100000)]
    system.grid("output", job["id"], "-o", tmp_path)
    assert (tmp_path / "stderr").read_bytes() == b"\0\xff"


def test_steps_run_in_the_order_of_their_files(system):
    def step(name, *commands, **rest):
        return {"name": name, "modules": [{"command": command} for command in commands], **rest}

    steps = [
        step("report", "echo last", after="join"),
        step("join", "cat a b", inputs=["a", "b"]),
        step("make b", "tr 1 2 <a >t", "mv t b", inputs="a", outputs="b"),
        step("make a", "echo 1 >a", outputs="a"),
    ]
    assert system.run(steps=steps)["history"][0]["stdout"] == "1\n2\nlast\n"
    job = system.run(steps=[step("lazy", "true", outputs="a"), step("next", "echo ran", inputs="a")])
    assert (job["reason"], job["history"][0]["stdout"]) == ("step 'lazy': it did not make 'a'", "")


def test_copies_and_dependencies(system, tmp_path):
    ids = system.submit(
        [
            {
                "name": "part",
                "count": 5,
                "command": f"echo $BARN_INDEX $X >{tmp_path}/{{index}}",
                "environment": {"X": 7},
            },
            {"command": f"cat {tmp_path}/*", "after": "part"},
        ]
    )
    system.grid("wait", f"{ids[0]}-{ids[-1]}")
    assert system.grid("output", ids[-1]) == "".join(f"{i} 7\n" for i in range(5))


def test_a_repeated_submission_makes_no_second_job(system):
    first = system.grid("submit", "--key", "k", "--count", 2, "--", "true")
    assert system.grid("submit", "--key", "k", "--count", 2, "--", "true") == first
    assert "other jobs" in system.barn("grid", "submit", "--key", "k", "--", "false", status=1).stderr
    assert int(system.grid("submit", "--", "true")) == int(first.split()[1]) + 1


def test_kill_ends_the_whole_tree(system, tmp_path):
    [id] = system.submit({"command": f"(setsid sh -c 'echo $$ >{tmp_path}/pid; sleep 600; :' &); sleep 600"})
    escapee = process_of(tmp_path / "pid")
    assert "kill it first" in system.barn("grid", "delete", id, status=1).stderr
    assert "is still running" in system.barn("grid", "wait", id, "--timeout", 0, status=1).stderr
    system.grid("kill", id)
    assert "was killed by" in system.barn("grid", "wait", id, status=1).stderr
    eventually(lambda: not is_running(escapee))


@pytest.mark.parametrize(
    ("description", "reason"),
    [
        ({"command": "while :; do :; done", "requirements": {"time": 0.1}}, "passed its time limit of 0.1 s"),
        ({"command": "sleep 600", "stall": 0.1}, "stalled"),
        (
            {
                "command": f"{sys.executable} -c 'import time; x = b\"1\" * 2**26; time.sleep(600)' & wait",
                "requirements": {"memory": "50MB"},
            },
            "passed its memory limit of 50 MB",
        ),
    ],
)
def test_the_watchdog(system, description, reason):
    job = system.run(**description)
    assert (job["state"], job["attempts"]) == ("failed", 1)
    assert reason in job["reason"]


def test_heartbeats_and_accounts(tmp_path):
    with Server(tmp_path, "--pilots", 1, lease=4) as server:
        id = server.admin.submit(
            command=f"echo so far; i=0; while [ $((i+=1)) -lt 50000 ]; do :; done; {gate(tmp_path / 'go')}"
        )
        eventually(lambda: server.admin.job(id).get("cpu", 0) > 0)
        running = server.admin.job(id)
        assert running["state"] == "running" and running["memory"] > 0
        assert running["history"][-1]["stdout"] == "so far\n"
        (tmp_path / "go").touch()
        done = server.admin.wait(id)
        [usage] = json.loads(server.grid("info", "--json"))["usage"]
        assert usage["site"] == "local" and usage["cpu"] == pytest.approx(sum(one["cpu"] for one in done["history"]))
        assert "Use, in seconds" in server.grid("info")


def test_several_jobs_at_once(server, tmp_path):
    first = server.admin.submit(
        count=3, command=f"touch {tmp_path}/m{{index}}; " + "; ".join(gate(tmp_path / f"m{i}") for i in range(3))
    )
    pilot = server.pilot(mode="multi", cores=3, idle=0)
    assert pilot.wait() == 0
    assert [server.admin.job(first + i)["state"] for i in range(3)] == ["done"] * 3


def test_one_job_mode(server):
    first = server.admin.submit(count=2)
    assert server.pilot(mode="one").wait() == 0
    assert [server.admin.job(first + i)["state"] for i in range(2)] == ["done", "queued"]


def test_software_is_linked_from_the_site_or_installed_once(server, tmp_path):
    for place, word in [("build", "published"), ("area/tool/2", "from the site")]:
        (tmp_path / place / "bin").mkdir(parents=True)
        (tmp_path / place / "bin" / "tool").write_text(f"#!/bin/sh\necho {word}\n")
        (tmp_path / place / "bin" / "tool").chmod(0o755)
    server.grid("software", "tool/1", tmp_path / "build")
    assert "other content" in server.barn("grid", "software", "tool/1", tmp_path / "area", status=1).stderr
    assert server.grid("software").splitlines()[1].split()[:2] == ["tool", "1"]
    server.pilot(software=str(tmp_path / "area"))

    def run(version):
        return server.run(
            command="tool; test -d $BARN_SOFTWARE/tool/bin", software={"name": "tool", "version": version}
        )

    assert run("1")["history"][0]["stdout"] == "published\n"
    for archive in (server.directory / "files").iterdir():
        archive.unlink()
    assert run("1")["state"] == "done"
    assert run("2")["history"][0]["stdout"] == "from the site\n"
    assert "software tool 3: it is neither published nor at this site" in run("3")["reason"]


@pytest.mark.parametrize("way", ["parent", "absolute", "symlink", "hardlink"])
def test_a_sandbox_stays_in_its_directory(system, tmp_path, way):
    victim = tmp_path / "victim"
    victim.write_text("intact")
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = (
            (tarfile.SYMTYPE, str(tmp_path)) if way == "symlink" else (tarfile.LNKTYPE, str(victim))
        )
        if way.endswith("link"):
            archive.addfile(link)
        name = {
            "parent": "../" * 30 + str(victim),
            "absolute": str(victim),
            "symlink": "link/victim",
            "hardlink": "link",
        }
        file = tarfile.TarInfo(name[way])
        file.size = 3
        archive.addfile(file, io.BytesIO(b"bad"))
    job = system.admin.wait(system.admin.submit(sandbox=system.admin.store(data.getvalue())))
    assert job["state"] == "failed" and job["reason"].startswith("the input sandbox")
    assert victim.read_text() == "intact"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"comand": "true"}', "no key 'comand'; did you mean 'command'?"),
        ('{"command": "true",\n}', "not JSON"),
        ('{"command": "true"} {"command": "false"}', "not JSON"),
        ("{}", "either a 'command' or 'steps'"),
        ("[]", "no job to submit"),
        ('[{"command": "true"}, {"command": "true", "after": "nobody"}]', "jobs[1]: after: no earlier job"),
        ('{"command": "true", "requirements": {"memory": "lots"}}', "requirements: memory: must be megabytes"),
        ('{"command": "true", "input_sandbox": "absent"}', "no file 'absent'"),
        ('{"command": "true", "output_sandbox": "../x"}', "inside the job's directory"),
        ('{"command": "true", "input_data": "/store/../x"}', "a name under /store/"),
        ('{"steps": {"name": "a", "after": "a", "modules": {"command": "true"}}}', "in a circle"),
    ],
)
def test_a_bad_description_names_its_fault(system, text, message):
    assert message in system.barn("grid", "submit", "-", input=text, status=1).stderr


def test_a_description_saved_on_windows(system, tmp_path):
    (tmp_path / "job.json").write_bytes(b'\xef\xbb\xbf{\r\n "command": "echo fine"\r\n}\r\n')
    assert system.grid("output", system.grid("submit", "--wait", tmp_path / "job.json").strip()) == "fine\n"


def test_messages_about_the_set_up(system, tmp_path):
    assert "set BARN_GRID" in system.barn("grid", "status", env={"BARN_GRID": ""}, status=1).stderr
    assert "another server" in system.barn("grid", "serve", "--dir", system.directory, status=1).stderr
    (tmp_path / "server.json").write_text('{"sites": {"name": "a", "batch": "pbs"}}')
    assert "one of: local slurm htcondor" in system.barn("grid", "serve", "--dir", tmp_path, status=2).stderr


def test_python(system, tmp_path):
    grid = barn.grid.connect(system.config)
    (tmp_path / "in.txt").write_text("abc")
    first = grid.submit("tr a-z A-Z <in.txt | tee out.txt", input_sandbox=tmp_path / "in.txt", output_sandbox="out.txt")
    copies = grid.submit_many({"command": ["echo", "{index}"], "count": 3, "after": [first]})
    assert [status["state"] for status in grid.wait(copies)] == ["done"] * 3
    assert [job.output() for job in [first, *copies]] == ["ABC", "0\n", "1\n", "2\n"]
    first.fetch(tmp_path / "got")
    assert (tmp_path / "got" / "out.txt").read_text() == "ABC"
    assert [status["id"] for status in grid.jobs(limit=2, state="done")] == [copies[2].id, copies[1].id]

    slow = grid.submit(["sleep", "600"], name="slow")
    with pytest.raises(TimeoutError):
        slow.wait(timeout=0.05)
    slow.kill()
    with pytest.raises(barn.grid.JobError, match="killed by") as raised:
        slow.wait()
    assert raised.value.jobs[0]["name"] == "slow" and slow.state == "killed"
    slow.delete()
    with pytest.raises(barn.NotFoundError):
        grid.job(slow.id).status()
    with pytest.raises(barn.UsageError, match="did you mean 'priority'"):
        grid.submit("true", priorty=1)
