"""Input and output data, and analyses and skims that are split into grid jobs."""

import json
import signal

import barn.grid
import numpy as np
import pytest
import uproot
import xgboost
from grid.events import ANALYSIS, answer, write_events
from grid.rig import Server, eventually
from harness import BARN
from servers import Xrootd

SKIM = 'cut("hard", max(pt) > 100)\nkeep(lead=max(pt))\n'
SAMPLES = """\
luminosity: 100
samples:
  signal: {files: [0.root, 1.root], cross_section: 2.5, weight: w}
  data: {files: [2.root], is_data: true}
"""


@pytest.fixture(scope="module")
def files(system):
    (system.home / "a.barn").write_text(ANALYSIS)
    (system.home / "skim.barn").write_text(SKIM)
    return [write_events(system.home / f"{i}.root", i).name for i in range(3)]


def job_count(server):
    return sum(user["done"] + user["failed"] + user["killed"] for user in server.admin("/api/overview")["users"])


@pytest.mark.parametrize("jobs", [1, 2, 7])
def test_a_grid_run_has_the_bits_of_a_local_one(system, files, jobs):
    words = ["run", "a.barn", *files, "--json", "--where", "gauss(0, 1, 0) > -1", "--seed", 5, "-j", 100]
    before = job_count(system)
    assert answer(system.barn(*words, "--grid", "--jobs", jobs)) == answer(system.barn(*words))
    assert job_count(system) - before == jobs


def test_samples(system, files):
    (system.home / "samples.yaml").write_text(SAMPLES)
    words = ["run", "a.barn", "--samples", "samples.yaml", "--json"]
    local, split = answer(system.barn(*words)), answer(system.barn(*words, "--grid"))
    assert split == local and list(split["samples"]) == ["signal", "data"]


def test_friends_and_duplicates_are_the_same_in_every_job(system, files):
    (system.home / "f.barn").write_text('hist("d", w - f.w, bins=3, range=(-1, 1))')
    write_events(system.home / "again.root", 0)
    words = ["run", "f.barn", *files, "again.root", "--friend", "f={file}.root", "--unique", "w", "--json"]
    split = answer(system.barn(*words, "--grid", "--jobs", 4))
    assert split == answer(system.barn(*words)) and split["events"] == 3 * 40000


def test_a_file_with_a_computed_name_travels(system, files):
    with uproot.recreate(system.home / "table-1.root") as file:
        file["sf"] = np.array([3.0]), np.array([0.0, 1.0])
    (system.home / "sf.barn").write_text('n = "1"\nweight(lookup("table-" + n + ".root", "sf")(w))\n' + ANALYSIS)
    words = ["run", "sf.barn", *files, "--json"]
    split, local = system.barn(*words, "--grid"), system.barn(*words)
    assert answer(split) == answer(local)
    assert json.loads(split.stdout)["made_from"] == json.loads(local.stdout)["made_from"]


def test_a_trained_model_travels(system, files):
    data = xgboost.DMatrix(np.arange(9.0).reshape(-1, 1) / 4, np.arange(9.0), nthread=1)
    xgboost.train({"nthread": 1}, data, 3).save_model(system.home / "model.json")
    (system.home / "model.barn").write_text('weight(predictor("model.json")(w))\n' + ANALYSIS)
    words = ["run", "model.barn", *files, "--json"]
    assert answer(system.barn(*words, "--grid")) == answer(system.barn(*words))


def test_errors_come_back(system, files):
    (system.home / "wrong.barn").write_text('hist("x", ptt, bins=1, range=(0, 1))')
    assert "did you mean 'pt'" in system.barn("run", "--grid", "wrong.barn", *files, status=1).stderr
    (system.home / "bad.root").write_bytes((system.home / "0.root").read_bytes()[:3000])
    assert "bad.root" in system.barn("run", "--grid", "a.barn", "bad.root", *files, status=1).stderr
    done = system.barn("run", "--grid", "a.barn", "bad.root", *files, "--skip-bad-files", "--json")
    assert "left out" in done.stderr and answer(done) == answer(system.barn("run", "a.barn", *files, "--json"))
    nothing = system.barn("run", "--grid", "a.barn", "bad.root", "--skip-bad-files", status=1)
    assert "no input could be read" in nothing.stderr


def test_an_interrupt_kills_the_jobs(server, system, files):
    client = server.spawn(BARN, "run", "--grid", "--jobs", 2, "a.barn", *files, cwd=system.home)
    eventually(lambda: server.admin("/api/overview")["queues"])
    client.send_signal(signal.SIGINT)
    assert client.wait() == -signal.SIGINT
    assert [server.admin.job(id)["state"] for id in (1, 2)] == ["killed"] * 2


def test_a_run_is_split_by_where_the_data_is(server):
    (server.home / "mask.json").write_text('{"1": [[1, 1]]}')  # travels though the client can open no input
    (server.home / "a.barn").write_text('cut("good", lumi_mask("mask" + ".json")(1, 1))\n' + ANALYSIS)
    for site, seeds in {"north": [0, 1], "south": [2]}.items():
        server.pilot(site=site, env={"BARN_STORE": str(server.home / site)})
        for seed in seeds:
            write_events(server.home / site / f"{seed}.root", seed, baskets=1)
            server.grid("replica", f"/store/{seed}.root", site)
    split = server.barn("run", "--grid", "--jobs", 3, "a.barn", *(f"/store/{i}.root" for i in range(3)), "--json")
    assert answer(split) == answer(server.barn("run", "a.barn", "north/*.root", "south/2.root", "--json"))
    assert [server.admin.job(id)["site"] for id in (1, 2, 3)] == ["north", "north", "south"]
    (server.home / "s.yaml").write_text("samples: {data: {files: /store/2.root, is_data: true, mask: mask.json}}")
    (server.home / "late.barn").write_text(ANALYSIS + '\ncut("good", lumi_mask(sample.mask)(1, 1))')
    late = answer(server.barn("run", "--grid", "late.barn", "--samples", "s.yaml", "--json"))
    assert late["cutflow"][-1]["events"] > 0


@pytest.mark.parametrize(
    "options", [[], ["--own", "pt", "--compress", "zstd", "--meta", "k=v"]], ids=["pointers", "copy"]
)
def test_a_grid_skim_is_the_local_one(system, files, tmp_path, options):
    env = {"BARN_STORE": str(tmp_path / "store")}  # not that of the server
    system.barn("skim", "skim.barn", *files, "--to", "/store/local", *options, env=env)
    assert (
        system.barn("skim", "--grid", "skim.barn", *files, "--to", "/store/split", *options, env=env).stdout.count("\n")
        == 1
    )

    def seen(name):
        about = json.loads(system.barn("store", "show", name, "--json", env=env).stdout)
        rows = system.barn("scan", "entry, lead, pt, w", name, "--json", env=env).stdout
        return rows, {key: about[key] for key in ["events", "kind", "parents", "analysis", "before_cuts", "metadata"]}

    assert seen("/store/split") == seen("/store/local")
    system.barn("store", "verify", "/store/split", env=env)
    assert not list((tmp_path / "store").glob("*parts*/*"))
    assert (
        "exists" in system.barn("skim", "--grid", "skim.barn", *files, "--to", "/store/split", env=env, status=1).stderr
    )


def test_a_second_user_runs_and_skims(system, files):
    env = {"BARN_GRID": str(system.save(system.user("guest").config))}
    words = ["run", "a.barn", *files, "--json"]
    assert answer(system.barn(*words, "--grid", env=env)) == answer(system.barn(*words))
    system.barn("skim", "--grid", "skim.barn", *files, "--to", "/store/user/guest/split", env=env)
    system.barn("skim", "skim.barn", *files, "--to", "/store/user/guest/local")
    split, local = (system.barn("scan", "lead", f"/store/user/guest/{name}").stdout for name in ["split", "local"])
    assert split == local
    system.barn("skim", "--grid", "skim.barn", *files, "--to", "/store/group/split", env=env)
    assert system.barn("scan", "lead", "/store/group/split").stdout == local
    assert not list((system.home / "store").rglob("split-parts-*"))


def test_python(system, files, monkeypatch):
    monkeypatch.setenv("BARN_STORE", system.env["BARN_STORE"])
    grid, events = barn.grid.connect(system.directory), barn.open([system.home / name for name in files]).where("w > 1")
    assert grid.run(events, ANALYSIS, jobs=2)["pt"].values().tolist() == events.run(ANALYSIS)["pt"].values().tolist()
    grid.skim(events, "/store/marks", 'if len(pt) > 3: skim("many")\nif len(pt) == 0: skim("none")', jobs=2)
    assert barn.open("/store/marks/many").count() == events.where("len(pt) > 3").count()
    assert barn.open("/store/marks/none").count() == events.where("len(pt) == 0").count()


def test_a_step_runs_an_analysis_on_the_input_data(system, files):
    system.barn("import", files[0], "--to", "/store/collection")
    write_events(system.home / "store" / "plain.root", 1)
    inputs = ["/store/collection", "/store/plain.root"]
    steps = [
        {"name": "fill", "modules": {"analysis": "a.barn", "output": "r.json"}, "outputs": "r.json"},
        {"name": "show", "modules": {"command": "cat r.json"}, "inputs": "r.json"},
    ]
    job = system.run(steps=steps, input_data=inputs)
    assert answer(system.barn("grid", "output", job["id"])) == answer(
        system.barn("run", "a.barn", *files[:2], "--json")
    )


def test_output_data_is_written_once(system):
    def write(name, text):
        return system.run(command=f"echo {text} >f", output_data={"file": "f", "name": name})

    assert write("/store/made/f", "first")["state"] == "done"
    assert json.loads(system.grid("replica", "/store/made/f", "--json")) == [
        {"site": "local", "url": f"{system.home}/store/made/f"}
    ]
    assert "the catalogue has" in write("/store/made/f", "second")["reason"]
    system.grid("replica", "/store/made/f", "local", "--remove")
    assert "exists" in write("/store/made/f", "third")["reason"]
    # An attempt that makes no file must not leave the next one free to replace what is there.
    late = system.run(
        command='[ "$BARN_ATTEMPT" = 1 ] || echo late >f', output_data={"file": "f", "name": "/store/made/f"}
    )
    assert "exists" in late["reason"]
    reader = system.run(command="cut -f1 $BARN_INPUTS; cat $(cut -f2 $BARN_INPUTS)", input_data="/store/made/f")
    assert reader["history"][0]["stdout"] == "/store/made/f\nfirst\n"
    assert "the input '/store/absent'" in system.run(command="true", input_data="/store/absent", retries=0)["reason"]


def test_another_sites_data_is_streamed_or_copied_in(tmp_path):
    with Xrootd() as storage, Server(tmp_path) as server:
        (tmp_path / "rules").write_text(f"write /store/* xrootd 127.0.0.1:{storage.port}/\n")
        server.pilot(site="north", env={"BARN_RULES": "rules"})
        server.pilot(site="south")
        output = {"file": "f", "name": "/store/f"}
        assert server.run(command="echo far >f", output_data=output, requirements={"site": "north"})["state"] == "done"
        assert (storage.directory / "f").read_text() == "far\n"
        server.grid("replica", "/store/f", "east", storage.url("root", "gone"))

        def read(command, **job):
            job = server.run(command=command, input_data="/store/f", requirements={"site": "south"}, **job)
            return job["history"][-1]["stdout"]

        assert read("cat $(cut -f2 $BARN_INPUTS)") == "far\n"
        assert read("cat $BARN_INPUTS", stream="root") == f"/store/f\t{storage.url('root', 'f')}\n"


def test_skims_for_the_grid_hold_variations_and_may_not_overlap(system, files, tmp_path):
    env = {"BARN_STORE": str(tmp_path / "store")}
    (system.home / "varied.barn").write_text(
        'lead = vary(max(pt), up=1.1 * max(pt))\ncut("hard", lead > 100)\nhist("lead", lead, bins=9, range=(0, 300))'
    )
    system.barn("skim", "--grid", "varied.barn", *files, "--to", "/store/varied", env=env)
    skimmed = answer(system.barn("run", "varied.barn", "/store/varied", "--json", env=env))
    whole = answer(system.barn("run", "varied.barn", *files, "--json"))
    assert skimmed["variations"]["up"]["histograms"] == whole["variations"]["up"]["histograms"] != whole["histograms"]

    before = job_count(system)
    assert "count twice" in system.barn("run", "a.barn", "/store/varied", files[0], "--grid", env=env, status=1).stderr
    assert job_count(system) == before


def test_a_credential_does_not_replace_events(system, files):
    before = (system.home / files[0]).read_bytes()
    assert "--force" in system.barn("grid", "token", "someone", "-o", files[0], status=1).stderr
    assert (system.home / files[0]).read_bytes() == before
