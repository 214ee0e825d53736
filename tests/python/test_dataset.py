"""barn.open and what a dataset does."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import awkward as ak
import barn
import numpy as np
import pytest
import toy_events as toy
from harness import PROJECT, barn_error


def python(script, *arguments, **options):
    environment = {**os.environ, "PYTHONPATH": PROJECT / "python"}
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], env=environment, text=True, capture_output=True, **options
    )


@pytest.fixture
def events(sample):
    with barn.open(sample.files) as opened:
        yield opened


def test_a_path_and_a_text(sample, events):
    for analysis in (sample.analysis, str(sample.analysis), toy.ANALYSIS):
        assert toy.digest(json.loads(events.run(analysis).to_json())) == sample.answer


def test_draw(sample, events):
    x, w, pt = sample.events["x"], sample.events["w"], ak.to_numpy(ak.flatten(sample.events["Jet"].pt))
    assert events.draw("x", 8, (0, 1)).values().tolist() == np.histogram(x, 8, (0, 1))[0].tolist()
    assert events.draw("Jet.pt", bins=[0, 10, 50]).values().tolist() == np.histogram(pt, [0, 10, 50])[0].tolist()
    assert events.draw("x", 8, (0, 1), weight="w").values(flow=True).tolist() == toy.exact_histogram(x, w, 8, 1)
    assert events.draw("Jet.pt").sum() == len(pt)
    assert events.draw("Jet.pt", where="Jet.pt > 50").sum() == np.sum(pt > 50)
    assert events.draw("x", weight="2").sum() == 2 * len(x)
    both = events.draw("x, x * x", bins=(4, 2), range=((0, 1), (0, 1)), label=["a", "b"])
    assert both.values().tolist() == np.histogram2d(x, x * x, (4, 2), ((0, 1), (0, 1)))[0].tolist()
    assert [axis.label for axis in both.axes] == ["a", "b"]


def test_draw_with_edges(sample, events):
    x, w, pt = sample.events["x"], sample.events["w"], ak.to_numpy(ak.flatten(sample.events["Jet"].pt))
    edges = [0, 0.1, 0.5, 1]
    for bins, ranges in (edges, None), ((edges, [0, 0.3, 1]), None), ((edges, 4), ((0, 1), (0, 1))):
        expected = np.histogram2d(x, x * x, bins, ranges, weights=w)[0]
        assert events.draw("x, x * x", bins, ranges, weight="w").values() == pytest.approx(expected)
    assert events.draw("x, x * x", (edges, 4)).values().sum(1).tolist() == np.histogram(x, edges)[0].tolist()
    chosen = events.draw("Jet.pt", [0, 30, 50], where="Jet.pt > 20")
    assert chosen.values().tolist() == np.histogram(pt[pt > 20], [0, 30, 50])[0].tolist()
    for bad in [], [1], [1, 0], [0, float("nan")], (edges, edges):
        with pytest.raises(barn.Error):
            events.draw("x", bad)


def test_where(sample, events):
    x, chosen = sample.events["x"], events.where("x > 0.5").where("x < 0.6")
    assert (events.count(), chosen.count()) == (len(x), np.sum((x > 0.5) & (x < 0.6)))
    assert chosen.draw("x").sum() == chosen.count()
    assert [(cut.name, cut["events"]) for cut in chosen.run("pass").cutflow][0] == ("x > 0.5", np.sum(x > 0.5))
    assert events.columns["Jet_pt"] == "float32[]"


def test_format_options(tmp_path):
    (tmp_path / "a.csv").write_text("x|y\n1|2\n")
    assert barn.open(tmp_path / "a.csv", separator="|").arrays("y").to_pydict() == {"y": [2]}


def test_the_cache_needs_no_file(sample, tmp_path):
    files = [shutil.copy(file, tmp_path) for file in sample.files]
    (tmp_path / "more.csv").write_text("x,w\n0.5,2\n")
    events = barn.open(files, tmp_path / "more.csv")
    first = events.draw("x")
    events.cache()
    second = events.draw("w")
    shutil.rmtree(tmp_path)
    assert (events.draw("x"), events.draw("w")) == (first, second)
    assert events.where("w > 0").arrays("x")["x"].to_pylist() == [*sample.events["x"][sample.events["w"] > 0], 0.5]
    with pytest.raises(barn.NotFoundError, match="part0.root"):
        events.draw("id")


def test_runs_may_overlap(sample, events):
    events.cache()
    batches = events.iterate("id", rows=1000)
    next(iter(batches))
    results = []
    threads = [threading.Thread(target=lambda: results.append(events.run(toy.ANALYSIS))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [toy.digest(json.loads(result.to_json())) for result in results] == [sample.answer] * 4
    events.close()
    assert batches.read_all()["id"].to_pylist() == sample.events["id"][1000:].tolist()


def test_skipped_files_are_told_of(sample, tmp_path):
    with pytest.warns(barn.SkippedFileWarning, match="absent.root"):
        result = barn.open(sample.files[1], tmp_path / "absent.root", skip_bad_files=True).run("pass")
    assert (result.events, list(result.skipped)) == (700, [str(tmp_path / "absent.root")])


def test_errors_have_the_text_of_the_command(sample, tmp_path):
    (tmp_path / "a.barn").write_text("hist('h', Jet.ptt, bins=1, range=(0, 1))\n")
    (tmp_path / "cut.root").write_bytes(sample.files[1].read_bytes()[:900])
    for analysis, file, kind in [
        (tmp_path / "a.barn", sample.files[1], barn.AnalysisError),
        (sample.analysis, tmp_path / "absent.root", FileNotFoundError),
        (sample.analysis, tmp_path / "cut.root", barn.InputError),
    ]:
        with pytest.raises(kind) as caught:
            barn.open(file).run(analysis)
        assert f"barn run: {caught.value}\n" == barn_error("run", analysis, file)


CALLS = {
    "open": lambda events, bad: barn.open(bad).count(),
    "tree": lambda events, bad: barn.open(events.files, tree=bad).count(),
    "samples": lambda events, bad: barn.open(samples=bad),
    "column": lambda events, bad: barn.open({"x": bad, "y": np.ones(77)}).count(),
    "where": lambda events, bad: events.where(bad).count(),
    "draw": lambda events, bad: events.draw(bad),
    "bins": lambda events, bad: events.draw("x", bins=bad, range=(0, 1)),
    "range": lambda events, bad: events.draw("x", range=bad),
    "run": lambda events, bad: events.run(bad),
    "threads": lambda events, bad: events.run("pass", threads=bad),
    "functions": lambda events, bad: events.run("pass", functions={"f": bad}),
    "client": lambda events, bad: events.run("pass", client=bad),
    "arrays": lambda events, bad: events.arrays("x", bad),
    "rows": lambda events, bad: events.iterate("x", rows=bad),
    "rebin": lambda events, bad: events.draw("x").rebin(bad),
    "project": lambda events, bad: events.draw("x").project(bad),
    "add": lambda events, bad: events.run("pass") + bad,
    "load": lambda events, bad: barn.load(bad),
    "class": lambda events, bad: barn.Histogram(bad).values(),
}


@pytest.mark.parametrize("name", CALLS)
def test_wrong_arguments_are_exceptions(sample, name):
    events = barn.open(sample.files[1])
    for bad in (object(), -(2**70), 2.5, b"x", "a\0b", "((", [[None]], {1: 2}):
        with pytest.raises((TypeError, ValueError, barn.Error)):
            CALLS[name](events, bad)


def test_a_closed_dataset_is_an_exception(events):
    chosen, histogram = events.where("x > 0"), events.draw("x")
    events.close()
    for use in (chosen.count, events.cache, events.arrays, lambda: events.draw("x"), lambda: events.where("x")):
        with pytest.raises(barn.UsageError, match="closed"):
            use()
    assert histogram.sum() > 0


def test_other_threads_run_and_ctrl_c_stops_the_work():
    """The job would take hours, and the signal comes from a Python thread once it has made progress."""
    endless = barn.open({"x": np.broadcast_to(0.5, 10**13)}, progress=lambda events, _: events and going.set())
    going = threading.Event()
    thread = threading.Thread(target=lambda: going.wait(120) and os.kill(os.getpid(), signal.SIGINT))
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        endless.draw("x", 10, (0, 1))
    thread.join()


def test_progress_shows_on_a_terminal():
    script = "import barn, numpy; barn.open({'x': numpy.broadcast_to(0.5, 10**13)}).draw('x', 10, (0, 1))"
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", script], stderr=theirs, env={**os.environ, "PYTHONPATH": PROJECT / "python"}
    ) as process:
        os.close(theirs)
        shown = b""
        try:
            while b" left" not in shown:
                shown += os.read(ours, 1000)
        finally:
            process.kill()
            os.close(ours)
    assert b"events/s" in shown


def test_a_scan_left_open_does_not_hold_up_the_exit(sample):
    script = "import barn, sys; rows = barn.open(sys.argv[1]).iterate('f(x)', rows=9, functions={'f': abs})"
    done = python(script + "; next(iter(rows))", sample.files[0], timeout=120)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_run_imports_no_other_package(sample):
    script = "import barn, sys; barn.open(sys.argv[1]).run(sys.argv[2]); print({'numpy', 'pyarrow'} & {*sys.modules})"
    assert python(script, sample.files[1], sample.analysis).stdout == "set()\n"
