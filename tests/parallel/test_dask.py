"""events.run(client=...) on a real cluster of processes, on loopback."""

import json
import os

import awkward as ak
import barn
import pyarrow.parquet as pq
import pytest
import toy_events as toy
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
    for files in (sample.files, sample.files[:1], sample.files[1:3] * 20, tmp_path / "a.parquet"):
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
