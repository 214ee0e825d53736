"""Productions: choosing jobs, dependencies by index, resubmitting, following, and DIRAC's JDL."""

import json
import subprocess

import barn.grid
import pytest
from grid import production
from grid.rig import Server, gate
from harness import BARN


def ids_in(text):
    return [int(word) for word in text.split()]


@pytest.mark.system
def test_300_jobs_with_planted_failures(tmp_path):
    with Server(tmp_path, "--pilots", 2, grace=None) as server:
        config = ["--config", server.save(server.user("ana").config)]
        chosen = [*config, "--production", "summer"]
        assert len(ids_in(server.grid("submit", *chosen, server.save(production.plant(tmp_path))))) == 300
        assert "job 8 failed" in server.barn("grid", "wait", *chosen, status=1).stderr
        [summer] = json.loads(server.grid("productions", *config, "--json"))
        assert (summer["done"], summer["failed"]) == (265, 35)
        assert [(group["jobs"], group["message"]) for group in summer["failures"]] == [
            (22, "it depends on a job that did not succeed"),
            (10, "it ended with status 1: bad seed #"),
            (2, "it ended with status 1: no conditions"),
            (1, "it ended with status 1: out of luck"),
        ]
        (tmp_path / "mended").touch()
        assert len(ids_in(server.grid("resubmit", *chosen))) == 35
        server.grid("wait", *chosen)
        assert server.grid("output", *chosen, "--name", "ana") == "".join(production.expected())
        assert sum(job["attempts"] for job in json.loads(server.grid("status", *chosen, "--json"))) == 313
        server.grid("delete", *chosen)
        assert server.admin("/api/productions", {})["productions"] == []


def test_a_small_production_from_python(system, tmp_path):
    grid = barn.grid.connect(system.config)
    steps = [step | {"production": "small"} for step in production.plant(tmp_path, 4)]
    jobs = grid.submit_many(steps, directory=tmp_path)
    grid.wait(jobs, check=False)
    assert grid.select("small", state="failed") == [jobs[7], jobs[11]]
    assert grid.productions("small")[0]["failures"][0]["message"] == "it ended with status 1: no conditions"
    assert "no conditions" in system.grid("productions", "small").partition("Failures of small")[2]
    with pytest.raises(barn.grid.JobError, match="depends on"):
        jobs[11].resubmit()
    (tmp_path / "mended").touch()
    assert grid.resubmit(jobs[7]) == [jobs[7], jobs[11]]
    grid.wait(grid.select("small"))
    assert [job.output() for job in jobs[8:]] == production.expected(4)


def test_choosing_jobs(server):
    admin, ana = server.admin, server.user("ana")
    own = ids_in(server.grid("submit", "--production", "p", "--name", "x{index}", "--count", 4, "--", "true"))
    other, foreign = admin.submit(name="y"), ana.submit(production="p")
    pilot = admin.enrol(site="north", user=admin("/api/overview")["you"])
    pilot.take()
    pilot.finish(stdout="first")

    def found(*words):
        return sorted(job["id"] for job in json.loads(server.grid("status", *words, "--json")))

    assert found("--production", "p") == found("--name", "p") == [*own, foreign]
    assert (found("--name", "x2"), found("--site", "north"), found("--user", "ana")) == ([own[2]], own[:1], [foreign])
    assert found("--state", "queued", "1-3") == own[1:3]
    assert server.grid("output", "--production", "p") == "first"
    server.grid("output", "--site", "north", "-o", "got")
    assert (server.home / "got/1/stdout").read_text() == "first"
    server.grid("wait", "--state", "done")

    server.grid("kill", own[2])
    server.grid("delete", "--state", "killed")
    server.grid("kill", f"{own[1]}-{own[3]}")
    assert found("--state", "killed") == [own[1], own[3]]
    server.grid("kill", "--state", "queued")
    assert (admin.job(other)["state"], admin.job(foreign)["state"]) == ("killed", "queued")
    server.grid("kill", "--production", "p", "--user", "*")
    assert admin.job(foreign)["state"] == "killed"
    assert "no job of yours matches" in server.barn("grid", "kill", "--name", "typo", status=1).stderr
    assert "expected ids" in server.barn("grid", "delete", status=2).stderr
    assert "neither failed" in server.barn("grid", "resubmit", own[0], status=1).stderr


def test_index_works_in_every_field(server, tmp_path):
    for i in range(2):
        (tmp_path / f"tool{i}").mkdir()
        (tmp_path / f"tool{i}" / "version").write_text(f"v{i}\n")
        (tmp_path / f"run{i}.sh").write_text(f"#!/bin/sh\ncat $BARN_SOFTWARE/tool/version >$OUT; echo $BARN_SITE {i}\n")
        (tmp_path / f"run{i}.sh").chmod(0o755)
        server.grid("software", f"tool/{i}", f"tool{i}")
        server.pilot(site=f"site{i}", tags=f"tag{i}")
    job = {
        "name": "job-{index}",
        "count": 2,
        "steps": {"name": "s", "modules": {"command": ["./run{index}.sh"]}, "outputs": "out{index}"},
        "environment": {"OUT": "out{index}"},
        "software": {"name": "tool", "version": "{index}"},
        "requirements": {"site": "site{index}", "tags": "tag{index}"},
        "output_sandbox": "out{index}",
        "output_data": {"file": "out{index}", "name": "/store/{index}"},
    }
    server.grid("submit", "--wait", server.save([job, {"command": "true", "count": 2, "after": "job-{index}"}]))
    server.grid("output", "1-2", "-o", "got")
    for i in range(2):
        assert server.admin.job(i + 1)["name"] == f"job-{i}"
        assert (tmp_path / f"got/{i + 1}/stdout").read_text() == f"site{i} {i}\n"
        assert (tmp_path / f"got/{i + 1}/out{i}").read_text() == (tmp_path / f"store/{i}").read_text() == f"v{i}\n"


@pytest.mark.parametrize("ending", ["killed", "done"])
def test_output_is_followed_and_kept(system, tmp_path, ending):
    id = system.admin.submit(command=f"seq 200000; echo why >&2; {gate(tmp_path / 'go')}; echo last")
    printed = "".join(f"{i + 1}\n" for i in range(200000)).encode()
    with system.spawn(BARN, "grid", "output", "--follow", id, stdout=subprocess.PIPE) as follower:
        assert follower.stdout.read(len(printed)) == printed
        assert system.admin.job(id)["state"] == "running"
        if ending == "killed":
            system.grid("kill", id)
        else:
            (tmp_path / "go").touch()
        assert follower.stdout.read() == (b"" if ending == "killed" else b"last\n")
    assert follower.returncode == 0 and system.grid("output", id).encode().startswith(printed)
    assert system.grid("output", id, "--stderr") == "why\n"


JDL = """\ufeff// as a DIRAC user has it\r
[
  JobName = "scan_%n";  JobGroup = "dirac"; JobType = "User";
  executable = "scan.sh";   # not executable here
  Arguments = "%s \\"two words\\"";
  StdOutput = "StdOut"; StdError = "StdErr";
  InputSandbox = {"scan.sh",
                  "cards/a;b.txt"};
  OutputSandbox = {"StdOut", "StdErr", "*.dat"};
  OutputData = {"LFN:/store/jdl/%s.dat"};
  /* what it needs */
  CPUTime = 600; Site = "ANY"; Priority = 3; NumberOfProcessors = 1;
  ExecutionEnvironment = {"URL=http://x/?a=b"};
  Parameters = 2; ParameterStart = 10; ParameterStep = 5
]
"""


def test_jdl(system, tmp_path):
    (tmp_path / "cards").mkdir()
    (tmp_path / "cards" / "a;b.txt").write_text("card")
    (tmp_path / "scan.sh").write_text('#!/bin/sh\ncp a*.txt $1.dat; echo "$1|$2|$URL"\n')
    (tmp_path / "job.jdl").write_text(JDL)
    ids = ids_in(system.grid("submit", "--wait", tmp_path / "job.jdl"))
    assert system.grid("output", "--production", "dirac") == "10|two words|http://x/?a=b\n15|two words|http://x/?a=b\n"
    assert (system.home / "store/jdl/15.dat").read_text() == "card"
    job = system.admin.job(ids[1])["description"]
    assert (job["name"], job["priority"], job["requirements"]) == ("scan_1", 3, {"time": 600, "cores": 1})
    listed = 'Executable = "/bin/echo"; Arguments = "%s"; Parameters = {"a", "b"};'
    assert system.grid("output", *ids_in(system.grid("submit", "--wait", "-", input=listed))) == "a\nb\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('Executable = "a"; OutputSE = "CERN-USER";', "the JDL key 'OutputSE'"),
        ('Executable = "a"\nArguments = "b";', "line 2: expected ';'"),
        ('[ Executable = "a";', "expected a key"),
        ('Executable = "a; ', "a text in double quotes"),
        ('Executable = "a"; executable = "b"', "given twice"),
        ('Arguments = "a"', "no Executable"),
        ('Executable = "a"; InputData = "LFN:/lhcb/x"', "a name under /store/"),
    ],
)
def test_bad_jdl(system, text, message):
    assert message in system.barn("grid", "submit", "-", input=text, status=1).stderr
