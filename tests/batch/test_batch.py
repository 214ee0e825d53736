"""--batch against local runs: on a real Slurm, and with stand-ins for HTCondor, of which no pool can be had."""

import json
import os
import signal
import subprocess
import sys
import tarfile

import barn as package
import numpy as np
import onnx
import pytest
from grid import rows
from grid.events import ANALYSIS, answer, write_events
from grid.rig import eventually, isolated
from grid.slurm import Slurm
from grid.test_director import condor_submit
from harness import BARN, barn, barn_error

# Runs each job at once in an empty directory, with only the files that the submit file sends.
SUBMIT = """
import os, re, shutil, subprocess, sys, tempfile
text = open(sys.argv[-1]).read()
shutil.copy(sys.argv[-1], "last.sub")
for part in re.search(r"queue part in \\((.*)\\)", text)[1].split(","):
    job = dict(re.findall(r"(?m)^(\\S+) = (.*)", text.replace("$(part)", part)))
    home, sent = job["initialdir"], job["transfer_input_files"].split(", ")
    print(part, file=open("submitted", "a"))
    if os.path.exists(f"cut{part}"):
        os.remove(f"cut{part}")
        open(f"{home}/{part}.zip", "w").write("PK")
        continue
    with tempfile.TemporaryDirectory() as node, open(f"{home}/{job['error']}", "w") as log:
        for name in sent:
            shutil.copy(f"{home}/{name}", node)
        subprocess.run([job["executable"], *job["arguments"].split()], cwd=node, stderr=log, env={"PATH": os.defpath})
        for name in set(os.listdir(node)) - {*sent, "barn"}:
            shutil.copy(f"{node}/{name}", home)
"""
# Slurm's commands for a job that runs at once, on a cluster that is not the default.
SBATCH = """
import os, subprocess, sys
print(*sys.argv[1:], sep="\\n", file=open("words", "w"))
given = dict(word[2:].split("=", 1) for word in sys.argv[1:] if "=" in word)
for index in given["array"].split(","):
    print(index, file=open("submitted", "a"))
    with open(given["output"].replace("%a", index), "w") as log:
        subprocess.run(given["wrap"], shell=True, stderr=log, env={**os.environ, "SLURM_ARRAY_TASK_ID": index})
print("7;far")
"""
SQUEUE = "import sys; print(*sys.argv, file=open('asked', 'a')); print('CLUSTER: far')"


def write_inputs(directory, count):
    rng = np.random.default_rng(0)
    for i in range(count):
        table = np.column_stack([rng.exponential(40, 500), rng.lognormal(0, 4, 500)])
        np.savetxt(directory / f"in{i:03}.csv", table, delimiter=",", header="x,w", comments="")
    (directory / "a.barn").write_text('weight(w)\ncut("hard", x > 20)\nhist("x", x, bins=40, range=(0, 200))\n')
    (directory / "keep.barn").write_text('cut("hard", x > 20)\nkeep(y=2 * x)\n')


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path, 5)
    return tmp_path


@pytest.fixture
def stand_ins(here, monkeypatch):
    (here / "bin").mkdir()
    for name, text in {"condor_submit": SUBMIT, "condor_q": "", "sbatch": SBATCH, "squeue": SQUEUE}.items():
        (here / "bin" / name).write_text(f"#!{sys.executable} -S\n{text}")
        (here / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{here / 'bin'}:{os.environ['PATH']}")
    return lambda: (here / "submitted").read_text().split()


def test_shares_of_one_file_on_another_cluster(here, stand_ins):
    write_events(here / "one.root", 1, baskets=3)
    (here / "a.barn").write_text(ANALYSIS)
    run = "run", "a.barn", "one.root", "--json"
    assert answer(barn(*run, "--batch", "slurm", "--jobs", 4)) == answer(barn(*run))
    assert stand_ins() == list("0123") and not (here / "barn-batch").exists()
    assert "--clusters=far" in (here / "asked").read_text().splitlines()[-1]


@pytest.mark.system
def test_options_are_split_as_on_an_sbatch_line(here, stand_ins):
    run = "run", "a.barn", "in000.csv", "--batch", "slurm"
    barn(*run, "--batch-option", "-p long --time=5", "--batch-option", "--comment='Z peak' -C a|b")
    assert "\n-p\nlong\n--time=5\n--comment=Z peak\n-C\na|b\n" in (here / "words").read_text()
    assert "lacks a quote" in barn(*run, "--batch-option", "--comment='Z", status=2).stderr


def test_a_failure_shows_the_log_and_a_mended_input_makes_a_new_run(here, stand_ins):
    good = (here / "in004.csv").read_text()
    (here / "in004.csv").write_text("z,w\n1,2\n")
    run = "run", "a.barn", "in*.csv", "--json"
    message = barn_error(*run, "--batch", "slurm")
    assert "job 4 failed 2 times" in message and "in004.csv" in message
    (here / "in004.csv").write_text(good)
    (here / "in000.csv").write_text(good.replace("e+01", "e+02"))
    assert answer(barn(*run, "--batch", "slurm")) == answer(barn(*run))


def test_rows_and_skims_equal_local_ones(here, stand_ins, monkeypatch):
    monkeypatch.setenv("BARN_STORE", str(here / "store"))
    for seed in range(3):
        write_events(here / f"{seed}.root", seed, baskets=1)
    (here / "keep.barn").write_text('cut("heavy", w > 1000)\nkeep(y=2 * w)\n')
    for name, how in ("local", []), ("spread", ["--batch", "slurm", "--jobs", 2]):
        (here / name).mkdir()
        barn("run", "keep.barn", "?.root", "-o", f"{name}/{{file}}.csv", *how)
        barn("skim", "keep.barn", "?.root", "--to", f"/store/{name}", *how)
    files = [{path.name: path.read_text() for path in (here / name).iterdir()} for name in ["local", "spread"]]
    assert len(files[0]) == 3 and files[0] == files[1]
    local, spread = (barn("scan", "pt, y", f"/store/{name}", "--json").stdout for name in ["local", "spread"])
    assert local and spread == local
    assert "parts" not in barn("store", "ls").stdout


@pytest.mark.system
@pytest.mark.parametrize(
    "words",
    [
        ["--samples", "s.json"],
        ["in*.csv", "--limit", 700],
        ["in*.csv", "absent.csv", "--skip-bad-files"],
        ["--unique", "event", "k?.csv"],
    ],
)
def test_what_spans_inputs_is_as_in_a_local_run(here, stand_ins, words):
    samples = {"data": {"files": "in000.csv", "is_data": True}}
    samples["sim"] = {"files": "in00[1-4].csv", "cross_section": 3.0, "luminosity": 7.0}
    (here / "s.json").write_text(json.dumps({"samples": samples}))
    for k in range(3):
        (here / f"k{k}.csv").write_text("event,x,w\n" + "".join(f"{k + i},{30 + k},1.5\n" for i in range(4)))
    run = "run", "a.barn", *words, "--json"
    assert answer(barn(*run, "--batch", "slurm", "--jobs", 3)) == answer(barn(*run))


@pytest.mark.parametrize(
    ("name", "system"),
    [
        ("formats", "slurm"),
        *(
            pytest.param(name, "slurm", marks=pytest.mark.system)
            for name in ["event-weight-each", "aligned-one", "bad-file-each"]
        ),
        pytest.param("each", "htcondor", marks=pytest.mark.system),
    ],
)
def test_rows_equal_those_of_a_local_run(here, stand_ins, name, system):
    rows.write_inputs(here)
    local = barn(*rows.words_of(name, here / "local"), "--json")
    spread = barn(*rows.words_of(name, here / "spread"), "--json", "--batch", system, "--jobs", rows.REQUESTS[name][1])
    rows.assert_same_files(here / "spread", here / "local")
    assert answer(spread) == answer(local) and not (here / "barn-batch").exists()


@pytest.mark.system
def test_damaged_rows_are_made_again(here, stand_ins):
    run = "run", "keep.barn", "in*.csv", "-o"
    spread = [*run, "all.csv", "--batch", "slurm", "--jobs", "3"]
    with open("/dev/full", "w") as full:  # the folder outlasts a result that could not be printed
        assert subprocess.run([BARN, *spread], stdout=full).returncode == 1
    (here / "all.csv").unlink()
    (cut,), (changed,) = here.glob("barn-batch/*/0.rows"), here.glob("barn-batch/*/2.rows")
    cut.write_bytes(cut.read_bytes()[:-1])
    changed.write_bytes(changed.read_bytes()[:-50] + bytes(50))
    assert "job 2: the rows are damaged" in barn_error(*spread) and not (here / "all.csv").exists()
    barn(*spread)
    barn(*run, "local.csv")
    assert (here / "all.csv").read_text() == (here / "local.csv").read_text()
    assert stand_ins() == list("01202")


def test_python(here, stand_ins):
    events = package.open("in*.csv")
    spread = events.run("a.barn", batch="slurm", jobs=2, batch_options="--time=1")
    assert spread["x"].values().tolist() == events.run("a.barn")["x"].values().tolist()
    assert stand_ins() == ["0", "1"] and not (here / "barn-batch").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a.barn", "--batch", "pbs"], "slurm or htcondor"),
        (["a.barn", "--batch", "slurm", "--jobs", "1001"], "1 to 1000"),
        (["a.barn", "--batch-option=--time=1"], "need --batch"),
        (["a.barn", "--batch", "slurm", "--checkpoint", "c"], "its own state"),
        (["keep.barn", "--batch", "slurm", "-o", "all.h5", "--aligned"], "{file}"),
    ],
)
def test_refusals(here, stand_ins, words, message):
    assert message in barn("run", words[0], "in*.csv", *words[1:], status=2).stderr
    assert not (here / "submitted").exists()


@pytest.mark.system
def test_htcondor_with_no_shared_folder(here, request):
    real = condor_submit()
    submitted = request.getfixturevalue("stand_ins")
    (here / "cut1").touch()
    run = "run", "a.barn", "in*.csv", "--json"
    spread = [*run, "--batch", "htcondor", "--jobs", 2, "-j", 2, "--batch-option", "request_memory = 3GB"]
    with open("/dev/full", "w") as full:  # the folder outlasts a result that could not be written
        assert subprocess.run([BARN, *map(str, spread)], stdout=full).returncode == 1
    env = {**os.environ, "CONDOR_CONFIG": "/dev/null", "_CONDOR_NETWORK_INTERFACE": "127.0.0.1"}
    printed = subprocess.check_output([real, "-dry-run", "-", "last.sub"], env=env, text=True)
    ad = dict(line.split("=", 1) for line in printed.splitlines() if "=" in line)
    expected = {"RequestCpus": "2", "RequestMemory": "3072", "BarnPart": "1", "ShouldTransferFiles": '"YES"'}
    assert {key: ad.get(key) for key in expected} == expected and ad["JobBatchName"].startswith('"barn-')
    assert answer(barn(*spread)) == answer(barn(*run))
    assert submitted() == ["0", "1", "1"]


@pytest.mark.system
def test_htcondor_jobs_bring_what_is_loaded_by_name(here, stand_ins, monkeypatch):
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["rows", 1]) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Tanh", ["x"], ["y"])], "tanh", [x], [y])
    onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=8), "n.onnx")
    (here / "n.barn").write_text('hist("score", predictor("n.onnx")(x / 50), bins=10, range=(0, 1))')
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)  # which the jobs do not get
    run = "run", "n.barn", "in*.csv", "--json"
    assert answer(barn(*run, "--batch", "htcondor", "--jobs", 1)) == answer(barn(*run))

    barn("grid", "runtime", "barn.tar.gz")
    with tarfile.open("barn.tar.gz") as runtime:
        names = {name.removeprefix("barn/lib/") for name in runtime.getnames()}
    subprocess.run(["tar", "xf", "barn.tar.gz"], check=True)
    (here / "recipe.barn").write_text("from barn.physics import nearest\nhist('x', x, bins=1, range=(0, 1))")
    assert "500 events" in subprocess.check_output(["barn/bin/barn", "run", "recipe.barn", "in000.csv"], text=True)
    # A job on this machine would find the system's copies of these.
    assert {"libnss_files.so.2", "libnss_dns.so.2"} <= names and "libonnxruntime.so.1" not in names
    assert {f"libXrd{part}-5.so" for part in ["Sec", "SecProt", "Secgsi", "Secztn", "Cryptossl"]} <= names


@isolated
def test_200_files_on_slurm_with_a_tenth_of_the_jobs_killed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path, 200)
    run = "run", "a.barn", "in*.csv", "--json"
    expected = answer(barn(*run))
    with Slurm() as slurm:
        for name, value in {**slurm.env, "SQUEUE_STATES": "COMPLETED"}.items():
            monkeypatch.setenv(name, value)

        def queue(state):
            return slurm.run("squeue", "-h", "--array", "-t", state, "-o", "%i").split()

        # Two jobs are kept in the midst of their work: they must open a pipe in place of their task.
        spread = [*run, "--batch", "slurm", "--jobs", "20"]
        first = subprocess.Popen([BARN, *spread, "--batch-option=--hold"], stderr=subprocess.PIPE, text=True)
        eventually(lambda: len(queue("PENDING")) == 20)
        assert "another barn is watching" in barn_error(*spread)
        first.send_signal(signal.SIGINT)
        assert "scancel --name=barn-" in first.communicate()[1]
        (task,) = tmp_path.glob("barn-batch/*/task.json")
        task.rename("task")
        os.mkfifo(task)
        array = queue("PENDING")[0].split("_")[0]
        victims = [f"{array}_3", f"{array}_11"]
        slurm.run("scontrol", "release", ",".join(victims))
        eventually(lambda: len(list(task.parent.glob("*.log"))) == 2)
        slurm.run("scancel", "--signal=KILL", "--full", *victims)
        eventually(lambda: not queue("RUNNING,COMPLETING"))
        (tmp_path / "task").replace(task)
        assert not list(task.parent.glob("*.zip"))
        slurm.run("scontrol", "release", ",".join(queue("PENDING")))

        assert answer(barn(*spread)) == expected
        assert len(queue("all")) == 22 and not (tmp_path / "barn-batch").exists()
