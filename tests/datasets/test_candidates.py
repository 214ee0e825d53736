"""--event-key on flat tables against itertools.groupby, and --unique against a set."""

import itertools

import awkward as ak
import barn as package
import numpy as np
import pytest
import uproot
from datasets.joined_files import refusal, scan, write
from harness import BARN, barn
from parallel.launch import mpirun


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))


def candidates(size, long_event):
    """Keys come back after others, and one event may span several partitions."""
    sizes = np.random.default_rng(2).integers(1, 5, size)
    sizes[size // 2] = long_event
    event = np.repeat(np.arange(size) % 50, sizes)
    return {"run": np.repeat(np.arange(size) // 7, sizes), "event": event, "m": np.arange(len(event))}


def groups(table):
    rows = zip(*(table[name].tolist() for name in ("run", "event", "m")), strict=True)
    return [(*key, [row[2] for row in same]) for key, same in itertools.groupby(rows, lambda row: row[:2])]


@pytest.mark.parametrize(("ending", "name"), [("root", "DecayTree"), ("h5", "rows"), ("csv", "rows")])
def test_rows_with_one_key_are_one_event(tmp_path, ending, name):
    table = candidates(50_000, 300_000)
    path = write(tmp_path / f"t.{ending}", table, "DecayTree", pieces=20)
    expected = [(run, event, len(m), sum(m), m[-1]) for run, event, m in groups(table)]
    dataset = package.open(path, event_key="run,event", threads=3)
    found = dataset.arrays("run", "event", f"len({name})", f"sum({name}.m)", f"max({name}, key=lambda c: c.m).m")
    assert list(zip(*found.to_pydict().values(), strict=True)) == expected


def test_candidates_have_lists_and_friends(tmp_path):
    table = candidates(300, 5)
    hits = ak.Array([[m] * (m % 3) for m in table["m"].tolist()])
    path = write(tmp_path / "t.root", {**table, "hits": hits}, "B2K/DecayTree")
    events = groups(table)
    write(tmp_path / "each.csv", {"bdt": -table["m"]})
    write(tmp_path / "once.csv", {"n": np.arange(len(events))})
    rows = scan("rows.hits, DecayTree.bdt, n", path, "--event-key=run,event", "--friend=each.csv", "--friend=once.csv")
    assert rows == [([[m] * (m % 3) for m in ms], [-m for m in ms], n) for n, (_, _, ms) in enumerate(events)]
    write(tmp_path / "runs.csv", {"run": np.array([1]), "field": np.array([-1])})
    rows = scan("field", path, "--event-key=run,event", "--friend=runs.csv", "--friend-key=run")
    assert rows == [(-1 if run == 1 else None,) for run, _, _ in events]
    barn("import", path, "--event-key=run,event", "--to", "/store/events")
    assert scan("run, event, rows.m", "/store/events") == events
    assert "one number a row" in refusal("scan", "run", path, "--event-key", "hits")
    assert package.open(table, event_key=["run", "event"]).count() == len(events)


@pytest.fixture
def streams(tmp_path):
    """Three files that share events, and each event's first `x`."""
    first = {}
    for i, name in enumerate(["a.root", "b.h5", "c.csv"]):
        ids = np.random.default_rng(i).integers(0, 9000, 5000)
        x = np.arange(5000) + 5000 * i
        write(tmp_path / name, {"run": (ids % 3).astype("u4" if i else "i8"), "event": ids // 3, "x": x})
        for key, value in zip(ids.tolist(), x.tolist(), strict=True):
            first.setdefault(key, value)
    (tmp_path / "h.barn").write_text("hist('x', x, bins=15000, range=(0, 15000))")
    return ["a.root", "b.h5", "c.csv"], sorted(first.values())


def filled(result):
    return np.flatnonzero(result["x"].values()).tolist()


def test_only_the_first_of_a_key_is_an_event(streams):
    inputs, expected = streams
    assert scan("x", *inputs, "--unique", "run,event", "-j3") == [(x,) for x in expected]
    assert scan("x", *inputs, "--unique", "run,event", "--where", "x >= 7000") == [(x,) for x in expected if x >= 7000]
    dataset = package.open(inputs, unique=["run", "event"])
    assert filled(dataset.run("h.barn", limit=6000)) == [x for x in expected if x < 6000]
    assert dataset.count() == dataset.cache().count() == len(expected)
    assert "--skip-bad-files" in refusal("scan", "x", *inputs, "--unique", "run,event", "--skip-bad-files")
    barn("import", *inputs, "--unique", "run,event", "--to", "/store/once")
    assert filled(package.open("/store/once").run("h.barn")) == expected


def test_the_cache_does_not_bring_duplicates_back(streams):
    inputs, expected = streams
    for options, wanted in ([], list(range(15000))), (["--unique", "run,event"], expected):
        barn("run", "h.barn", *inputs, *options, "-o", "r.json", env={"BARN_CACHE": "cache"})
        assert filled(package.load("r.json")) == wanted


def test_any_split_gives_the_same(streams):
    from barn import _analysis, _dask
    from barn._call import Settings

    inputs, expected = streams
    dataset = package.open(inputs, unique="run,event")
    order = _dask._Order(_analysis.make("h.barn", ()), dataset._inputs, Settings(), 7)
    parts = [_dask.run_share(share, order) for share in range(7)]
    assert [x for part in parts if part.events for x in filled(part)] == expected


def test_results_that_were_made_unique_apart_do_not_merge(streams):
    for name in "a.root", "b.h5":
        barn("run", "h.barn", name, "--unique", "run,event", "-o", f"{name}.json")
    assert "--unique over other inputs" in refusal("merge", "a.root.json", "b.h5.json", "-o", "all.json")


def test_with_samples_the_option_is_for_data(streams):
    inputs, expected = streams
    samples = {"data": {"files": inputs, "is_data": True}, "mc": {"files": inputs}}
    result = package.open(samples={"samples": samples}, unique="run,event").run("h.barn")
    assert (filled(result.samples["data"]), len(filled(result.samples["mc"]))) == (expected, 15000)
    mc = {"files": inputs[:2], "unique": ["run", "event"], "cross_section": 5}
    result = package.open(samples={"luminosity": 2, "samples": {"mc": mc}}).run("h.barn")
    assert filled(result) == [x for x in expected if x < 10000]
    assert result["x"].values().sum() == pytest.approx(10)


def test_the_option_is_refused_for_several_observed_samples(streams):
    inputs, expected = streams
    samples = {"data": {"files": inputs, "is_data": True}, "more": {"files": inputs, "is_data": True}}
    with pytest.raises(package.Error, match="list their files in one sample"):
        package.open(samples={"samples": samples}, unique="run,event").run("h.barn")
    samples["more"]["group"] = "fakes"
    result = package.open(samples={"samples": samples}, unique="run,event").run("h.barn")
    assert filled(result.samples["data"]) == filled(result.samples["more"]) == expected


def test_rows_without_duplicates_do_not_take_a_total_that_has_them(streams):
    with uproot.recreate("mc.root") as file:
        file.mktree("Events", {"x": int, "genWeight": float}).extend({"x": [1, 1, 2, 3], "genWeight": [2.0] * 4})
        file.mktree("Runs", {"genEventCount": int, "genEventSumw": float})
        file["Runs"].extend({"genEventCount": [4], "genEventSumw": [8.0]})
    barn("scan", "x, genWeight", "mc.root", "--unique", "x", "-o", "once.root")
    mc = {"files": "once.root", "cross_section": 6, "luminosity": 1, "weight": "genWeight"}
    with pytest.raises(package.Error, match="--unique"):
        package.open(samples={"samples": {"mc": mc}}).run("h.barn")
    result = package.open(samples={"samples": {"mc": {**mc, "sum_of_weights": "events"}}}).run("h.barn")
    assert result["x"].values().sum() == pytest.approx(6)


def test_ranks_agree_with_one_process(streams):
    inputs, expected = streams
    mpirun(3, BARN, "run", "h.barn", *inputs, "--unique", "run,event", "-o", "r.json")
    assert filled(package.load("r.json")) == expected
