"""The same job on Open MPI ranks, from the command and from Python."""

import json
import shutil
import sys

import h5py
import pytest
import toy_events as toy
from grid.rig import isolated
from grid.slurm import Slurm
from harness import BARN, barn, barn_json
from parallel.launch import ENVIRONMENT, mpirun

pytestmark = pytest.mark.system


def script(tmp_path, text):
    (tmp_path / "script.py").write_text("import json, os, sys, time\nimport barn\n" + text)
    return sys.executable, tmp_path / "script.py"


@pytest.mark.parametrize(("ranks", "threads"), [(2, 1), (3, 2), (5, 1)])
def test_ranks_give_the_bits_of_one_thread(sample, ranks, threads):
    for files in (sample.files, sample.files[:1], sample.files[1:2]):
        shared = json.loads(mpirun(ranks, BARN, "run", sample.analysis, *files, "--json", "-j", threads).stdout)
        assert shared == barn_json("run", sample.analysis, *files, "-j", 1)
    assert toy.digest(shared) == toy.answer(sample.parts[1])


@isolated
def test_under_srun(sample, tmp_path):
    with Slurm() as slurm:
        slurm.env |= ENVIRONMENT
        printed = slurm.run(
            "srun", "--mpi=pmix", "-n", 3, BARN, "run", sample.analysis, *sample.files, "--json", "--profile"
        )
    assert toy.digest(json.loads(printed)) == sample.answer
    assert {row["rank"] for row in json.loads(printed)["profile"]} == {0, 1, 2}


def test_the_other_verbs(sample, tmp_path):
    for verb in (
        ["stats"],
        ["draw", "Jet.pt"],
        ["scan", "id, Jet.pt", "--where", "x < 0.01"],
        ["scan", "id", "--limit", 130_300],
    ):
        assert mpirun(3, BARN, *verb, *sample.files, "--json").stdout == barn(*verb, *sample.files, "--json").stdout
    (tmp_path / "keep.barn").write_text("keep(id=id)")
    mpirun(3, BARN, "run", tmp_path / "keep.barn", *sample.files, "-o", tmp_path / "rows.h5")
    assert h5py.File(tmp_path / "rows.h5")["Events/id"][:].tolist() == sample.events["id"].tolist()


def test_only_the_rank_that_reads_a_file_opens_it(sample, tmp_path):
    files = toy.links(sample.files[1:2], 40, tmp_path)
    done = mpirun(3, BARN, "run", sample.analysis, *files, "--json", "--profile", "-j", 1)
    rows = json.loads(done.stdout)["profile"]
    assert [row["rank"] for row in rows] == [0, 1, 2] and sum(row["files"] for row in rows) == 40


def test_bad_files(sample, tmp_path):
    bad = shutil.copy(sample.files[0], tmp_path / "bad.root")
    toy.spoil_last_basket(bad)
    for verb in (["run", sample.analysis], ["scan", "x", "-o", tmp_path / "rows.csv"]):
        done = mpirun(3, BARN, *verb, *sample.files, bad, status=1)
        assert done.stderr.count("bad.root") == 1 and not done.stdout and not (tmp_path / "rows.csv").exists()
    result = json.loads(
        mpirun(3, BARN, "run", sample.analysis, bad, *sample.files, "--skip-bad-files", "--json").stdout
    )
    assert toy.digest(result) == sample.answer and len(result["skipped"]) == 1


def test_a_checkpoint_goes_on_with_any_number_of_ranks(sample, tmp_path):
    (tmp_path / "last.root").write_bytes(b"root")
    arguments = [
        "run",
        sample.analysis,
        *toy.links(sample.files[:4], 20, tmp_path),
        tmp_path / "last.root",
        "--checkpoint",
        tmp_path / "state",
    ]
    mpirun(3, BARN, *arguments, "--checkpoint-every", 1e-6, status=1)
    shutil.copy(sample.files[4], tmp_path / "last.root")
    result = json.loads(mpirun(2, BARN, *arguments, "--json", "--profile").stdout)
    assert toy.digest(result) == toy.digest(barn_json(*arguments))
    assert sum(row["events"] for row in result["profile"]) < result["events"]


def test_a_plain_script(sample, tmp_path):
    text = """
import numpy
events = barn.open(sys.argv[2:])
found = {
    "result": json.loads(events.run(sys.argv[1]).to_json()),
    "ids": events.where("x < 0.01").arrays("id")["id"].to_pylist(),
    "share": sum(map(len, events.iterate("id"))),
    "same": barn.open({"x": numpy.arange(200_000)}).count(),
    "own": barn.open({"x": numpy.full(barn.rank(), barn.rank())}).draw("x").values().tolist(),
    "local": barn.open({"x": numpy.ones(5)}, local=True).count(),
    "alone": barn.rank() == 1 and barn.open(sys.argv[3], alone=True).count(),
}
json.dump(found, open(f"{barn.rank()}.json", "w"))
"""
    mpirun(3, *script(tmp_path, text), sample.analysis, *sample.files, cwd=tmp_path)
    ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(3)]
    for found in ranks:
        assert toy.digest(found["result"]) == sample.answer
        assert found["ids"] == sample.events["id"][sample.events["x"] < 0.01].tolist()
        assert (found["same"], found["own"], found["local"]) == (200_000, [1, 2], 15)
    assert sum(found["share"] for found in ranks) == sample.answer["events"] and ranks[1]["alone"] == 700


def test_cached_partitions_stay_on_their_rank(sample, tmp_path):
    text = """
events = barn.open(sys.argv[2:], threads=1)
first, picture = events.run(sys.argv[1]), events.draw("id")
events.cache()
if barn.rank() == 0:
    for path in sys.argv[2:]:
        os.remove(path)
again = [events.run(sys.argv[1], profile=True) for _ in range(2)]
assert again[0] == first and events.draw("id") == picture
ids = events.arrays("id")["id"].to_pylist()
assert ids == sorted(ids) and len(ids) == first.events
if barn.rank() == 0:
    print(json.dumps([[row["events"] for row in result.profile] for result in again]))
"""
    files = [shutil.copy(file, tmp_path) for file in sample.files]
    shares = json.loads(mpirun(3, *script(tmp_path, text), sample.analysis, *files).stdout)
    assert shares[0] == shares[1] and sum(shares[0]) == sample.answer["events"]


def test_a_slow_rank_does_not_hold_the_rest(sample, tmp_path):
    """Rank 1 stands still in its first batch until the others have done nearly everything."""
    text = """
def f(x):
    if barn.rank() != 1:
        with open("done", "ab") as done:
            done.write(bytes(len(x)))
    while barn.rank() == 1 and (not os.path.exists("done") or os.path.getsize("done") < 1_200_000):
        time.sleep(0.01)
    return x
result = barn.open(sys.argv[1:], threads=1).run("hist('h', f(x), bins=1, range=(0, 1))", functions={"f": f})
assert result["h"].sum() == 1_300_000
"""
    mpirun(3, *script(tmp_path, text), *toy.links(sample.files[:1], 10, tmp_path), cwd=tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "events.run('cut(\"c\", f(x) > 0)', functions={'f': lambda x: x if barn.rank() != 1 else 1 / 0})",
            "ZeroDivision",
        ),
        ("assert barn.rank() != 2, 'my own mistake'\nevents.count()", "my own mistake"),
        ("barn.rank() == 1 or events.count()", "rank 1: it has left the job"),
        ("barn.rank() == 1 and os.kill(os.getpid(), 9)\nevents.count()", "signal 9"),
        ("barn.open([sys.argv[1], 'script.py'][: 1 + barn.rank()]).count()", "not those of rank 0"),
        ("barn.open(sys.argv[1]).run(f'weight({barn.rank()})')", "the ranks do not all have the same analysis"),
    ],
)
def test_an_error_on_one_rank_ends_the_job(sample, tmp_path, text, message):
    done = mpirun(
        3, *script(tmp_path, "events = barn.open(sys.argv[1], local=True)\n" + text), sample.files[0], status=None
    )
    assert done.returncode != 0 and message in done.stderr and "time limit" not in done.stderr


def test_barn_runs_without_mpi(sample, tmp_path):
    missing = {"BARN_MODULE_DIR": str(tmp_path)}
    assert barn_json("run", sample.analysis, sample.files[1], env=missing)["events"] == 700
    done = barn("run", sample.analysis, sample.files[1], env={**missing, "OMPI_COMM_WORLD_SIZE": "2"}, status=1)
    assert "libopenmpi-dev" in done.stderr
