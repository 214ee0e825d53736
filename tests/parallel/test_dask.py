"""events.run(client=...) on a real cluster of processes, on loopback."""

import importlib
import json
import os
import site

import awkward as ak
import barn
import numpy as np
import pyarrow.parquet as pq
import pytest
import toy_events as toy
import uproot
from harness import PROJECT

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, env={"PYTHONPATH": str(PROJECT / "python")}, **place
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_dask_gives_the_bits_of_one_thread(sample, client, tmp_path):
    pq.write_table(ak.to_arrow_table(ak.Array(sample.events), extensionarray=False), tmp_path / "a.parquet", 30_000)
    many = toy.links(sample.files[1:3], 20, tmp_path)
    for files in (sample.files, sample.files[:1], many, tmp_path / "a.parquet"):
        events = barn.open(files).where("x > 0.1")
        assert events.run(sample.analysis, client=client) == events.run(sample.analysis, threads=1)


def test_a_worker_is_killed_in_mid_run(sample, client, tmp_path):
    mark = str(tmp_path / "killed")

    def deadly(x, entry):
        if 60_000 in entry and not os.path.exists(mark):
            os.mkdir(mark)
            os.kill(os.getpid(), 9)
        return x

    events = barn.open(sample.files)
    result = events.run("x = deadly(x, entry)\n" + toy.ANALYSIS, functions={"deadly": deadly}, client=client)
    assert os.path.exists(mark) and toy.digest(json.loads(result.to_json())) == sample.answer


def test_samples_and_bad_files(sample, client, tmp_path):
    listed = {"mc": {"files": [*map(str, sample.files), "absent.root"], "cross_section": 7, "weight": "x"}}
    (tmp_path / "s.json").write_text(json.dumps({"luminosity": 50, "samples": listed}))
    events = barn.open(samples=tmp_path / "s.json", skip_bad_files=True)
    with pytest.warns(barn.SkippedFileWarning, match="absent.root"):
        assert events.run(sample.analysis, client=client) == events.run(sample.analysis)


def test_errors_come_back(sample, client):
    with pytest.raises(barn.AnalysisError, match="no column 'y'"):
        barn.open(sample.files).run("cut('c', y > 0)", client=client)
    with pytest.raises(barn.InputError, match="no input could be read"):
        barn.open("absent.root", skip_bad_files=True).run("pass", client=client)
    with pytest.raises(barn.UsageError, match="another process"):
        barn.open({"x": sample.events["x"]}).run("pass", client=client)


def test_the_files_that_the_compiler_opens_travel(client, tmp_path, monkeypatch):
    """Their names come from a sum of strings, a sample's key, a later input's columns and an #include."""
    for place, factor in ("client", 1), ("worker", 100):
        (tmp_path / place / "code").mkdir(parents=True)
        for value in 2, 3, 5:
            with uproot.recreate(tmp_path / place / f"table-{value}.root") as file:
                file["sf"] = np.array([1.0 * factor * value]), np.array([0.0, 9.0])
    monkeypatch.chdir(tmp_path / "client")
    client.run(os.chdir, str(tmp_path / "worker"))
    for name, text in {
        "a.csv": "x\n1\n",
        "b.csv": "x,y\n1,1\n",
        "code/f.c": '#include "../seven.h"\ndouble f(double x) { return SEVEN; }',
        "seven.h": "#define SEVEN 7",
        "s.yaml": "samples: {data: {files: [a.csv, b.csv], is_data: true, table: table-3.root}}",
    }.items():
        (tmp_path / "client" / name).write_text(text)
    text = """
        n = "5" if has("y") else "2"
        weight(lookup("table-" + n + ".root", "sf")(x) * lookup(sample.table, "sf")(x) * extern("code/f.c", "f")(x))
        hist("x", x, bins=1, range=(0, 9))
    """
    events = barn.open(samples="s.yaml")
    result = events.run(text, client=client)
    assert result["x"].sum() == (2 + 5) * 3 * 7
    assert json.loads(result.to_json()) == json.loads(events.run(text).to_json())


@pytest.mark.parametrize("name, extra", [("plain_calibration", "None"), ("locked_calibration", "threading.Lock()")])
def test_a_worker_never_runs_its_own_version_of_a_function(client, tmp_path, monkeypatch, name, extra):
    text = f"import threading\nFACTOR, EXTRA = 1, {extra}\ndef f(x):\n    return x * FACTOR if EXTRA != 0 else x\n"
    (tmp_path / f"{name}.py").write_text(text)
    (tmp_path / "a.csv").write_text("x\n1\n2\n")
    monkeypatch.syspath_prepend(tmp_path)
    client.run(site.addsitedir, str(tmp_path))
    module = importlib.import_module(name)
    module.FACTOR = 10
    events, analysis = barn.open(tmp_path / "a.csv"), "hist('x', x, bins=1, range=(0, 9), weight=f(x))"
    if extra == "None":
        assert events.run(analysis, functions={"f": module.f}, client=client)["x"].sum() == 30
        return
    with pytest.raises(barn.Error, match="a worker has other code or data"):
        events.run(analysis, functions={"f": module.f}, client=client)
    module.FACTOR = 1
    assert events.run(analysis, functions={"f": module.f}, client=client)["x"].sum() == 3
