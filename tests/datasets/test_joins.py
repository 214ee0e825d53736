"""Friends by position and by key, against NumPy and Python's dicts."""

import awkward as ak
import barn as package
import h5py
import numpy as np
import pytest
from datasets.joined_files import refusal, scan, write
from harness import barn, public_data

N = 3000
EVENTS = {"run": np.arange(N, dtype="u4") // 1000, "event": np.arange(N, dtype="u8") % 1000, "x": np.arange(N) / 2}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))


def part(columns, rows):
    return {name: values[rows] for name, values in columns.items()}


@pytest.mark.parametrize(("own", "theirs"), [("root", "h5"), ("h5", "csv"), ("csv", "root")])
def test_any_format_befriends_any_other(tmp_path, own, theirs):
    events = write(tmp_path / f"a.{own}", EVENTS)
    friend = write(tmp_path / f"f.{theirs}", {"score": -np.arange(N)}, seed=1)
    expected = [(i / 2, -i, -i) for i in range(N)]
    assert scan("x, score, ml.score", events, "--friend", friend, "--friend", f"ml={friend}") == expected


def test_a_key_gives_none_where_nothing_matches(tmp_path):
    events = write(tmp_path / "a.root", EVENTS)
    rows = np.random.default_rng(1).permutation(N)[: N // 2]
    hits = ak.Array([[int(row)] * (row % 3) for row in rows])
    theirs = {"run": rows // 1000, "evt": (rows % 1000).astype("i2"), "score": rows * 3.0, "hits": hits}
    write(tmp_path / "f1.root", part(theirs, slice(0, 400)))
    write(tmp_path / "f2.root", part(theirs, slice(400, None)))
    there = set(rows.tolist())
    expected = [(3.0 * i, [i] * (i % 3)) if i in there else (None, []) for i in range(N)]
    options = "--friend", "f?.root", "--friend-key", "run,event=evt"
    assert scan("score, hits", events, *options) == expected
    again = write(tmp_path / "b.csv", EVENTS)
    assert scan("score, hits", events, again, *options, "-j3", "--where", "event % 7 == 0") == 2 * [
        row for i, row in enumerate(expected) if i % 1000 % 7 == 0
    ]
    assert "is an input" in refusal(
        "scan", "score", events, *options[:1], "*.csv", *options[2:], "-o", again, "--force"
    )


def test_friends_that_do_not_fit_are_refused(tmp_path):
    events = write(tmp_path / "a.root", EVENTS)
    short = write(tmp_path / "short.csv", {"run": np.array([0, 1, 0]), "event": np.array([5, 5, 5]), "s": np.arange(3)})
    assert f"has {N} events, but its friend" in refusal("scan", "x", events, "--friend", short)
    assert "run=0, event=5 repeats" in refusal("scan", "s", events, "--friend", short, "--friend-key", "run,event")
    assert "no column 'lumi'" in refusal("scan", "s", events, "--friend", short, "--friend-key", "run,lumi")
    assert "both have a column 'run'" in refusal("scan", "x", events, "--friend", events)
    assert "needs --friend" in refusal("scan", "x", events, "--friend-key", "run")
    assert "{file}" in refusal("scan", "x", events, short, "--friend", short)
    assert "--friend is for reading events" in refusal("ls", events, "--friend", short)


@pytest.fixture
def pairs(tmp_path):
    (tmp_path / "scores").mkdir()
    for name, rows in ("a", slice(0, 1000)), ("b", slice(1000, None)):
        write(tmp_path / f"{name}.root", part(EVENTS, rows))
        write(tmp_path / "scores" / f"{name}.h5", {"score": EVENTS["x"][rows] * 2})


@pytest.mark.parametrize("friend", ["scores/{file}.h5", "scores/*.h5"])
def test_each_input_has_its_own(pairs, tmp_path, friend):
    assert scan("score", "a.root", "b.root", "--friend", friend) == [(i,) for i in range(N)]
    (tmp_path / "s.yaml").write_text(f"samples:\n  d: {{files: '?.root', is_data: true, friends: {{ml: '{friend}'}}}}")
    assert package.open(samples="s.yaml").where("ml.score == 2 * x").count() == N


def test_friends_in_memory():
    events = {"id": np.array([4, 5, 6])}
    assert package.open(events, friends={"s": np.array([1, 2, 3])}).arrays("id + s")[0].to_pylist() == [5, 7, 9]
    scores = {"id": np.array([6.0, 4.0]), "s": np.array([1.5, 2.5])}
    joined = package.open(events, friends={"ml": scores}, friend_key=["id"])
    assert joined.arrays("ml.s")[0].to_pylist() == [2.5, None, 1.5]
    scores["s"][0] = 7
    assert joined.arrays("ml.s")[0].to_pylist() == [2.5, None, 7]


def test_a_changed_friend_is_not_served_from_the_cache(tmp_path):
    events = write(tmp_path / "a.root", EVENTS)
    (tmp_path / "h.barn").write_text("cut('c', s > 0)")
    for sign in 1, -1:
        write(tmp_path / "f.root", {"s": np.full(N, sign)})
        out = barn("run", "h.barn", events, "--friend", "f.root", "-o", "r.json", env={"BARN_CACHE": "cache"})
        assert package.load("r.json").cutflow[-1].events == (N if sign > 0 else 0), out


def test_a_skim_copies_a_friends_columns(pairs, tmp_path):
    (tmp_path / "s.barn").write_text("cut('c', score < 3)")
    skim = "skim", "s.barn", "a.root", "--friend", "scores/a.h5", "--to", "/store/s"
    assert "--own all" in refusal(*skim)
    barn(*skim, "--own", "all")
    assert scan("x, score", "/store/s") == [(0, 0), (0.5, 1), (1, 2)]


def test_tiers_with_a_table_for_each_channel(tmp_path):
    for cycle in 0, 1:
        for channel in 1, 2:
            values = np.arange(channel + 1) + 10 * channel + 100 * cycle
            write(tmp_path / f"c{cycle}-hit.h5", {"energy": values}, f"ch{channel}/hit")
            write(tmp_path / f"c{cycle}-dsp.h5", {"rise": -values}, f"ch{channel}/dsp")
    expected = [(e, -e) for e in (10, 11, 20, 21, 22, 110, 111, 120, 121, 122)]
    assert scan("energy, rise", "*-hit.h5", "--tree", "ch*/hit", "--friend", "*-dsp.h5:ch*/dsp") == expected
    assert barn("ls", "c0-hit.h5", "--tree", "ch2*").stdout.count("/hit") == 1
    assert "no table 'det*/hit'" in refusal("scan", "energy", "c0-hit.h5", "--tree", "det*/hit")


def test_legends_channels():
    path = public_data("hdf5/legend_hit.lh5")
    with h5py.File(path) as file:
        expected = [(t,) for name in sorted(file) for t in file[name]["hit/timestamp"][:].tolist()]
    assert sorted(scan("timestamp", path, "--tree", "ch*/hit")) == sorted(expected)


def test_slices_know_their_spill_and_the_exposure_is_its_sum(tmp_path):
    path = tmp_path / "nova.h5"
    write(path, {"evt": np.array([1, 2, 3]), "pot": np.array([1.0, 3.0, 6.0])}, "spill")
    write(path, {"evt": np.array([1, 1, 3]), "subevt": np.array([0, 1, 0]), "e": np.array([5, 6, 7])}, "slice")
    write(path, {"evt": np.array([1, 1, 3]), "subevt": np.array([1, 1, 0]), "len": np.array([2, 4, 8])}, "track")
    slices = "--tree", "slice", "--event-key", "evt,subevt"
    rows = scan("e, track.len, spill.pot", path, *slices, "--friend", "spill=:spill", "--friend-key", "evt")
    assert rows == [(5, [], 1), (6, [2, 4], 1), (7, [8], 6)]
    sample = {"files": path, "cross_section": 1, "sum_of_weights": "spill.pot"}
    dataset = package.open(samples={"luminosity": 20, "samples": {"mc": sample}}, tree="slice", event_key="evt,subevt")
    assert dataset.run("hist('e', e, bins=1, range=(0, 10))")["e"].values().sum() == 6
