"""ls, stats, scan and draw."""

import json
import math

import awkward as ak
import numpy as np
import pytest
from harness import barn, barn_error, barn_json


def rows(*args):
    return [json.loads(line) for line in barn("scan", *args, "--json").stdout.splitlines()]


def drawn(*args, **options):
    histogram = barn_json("draw", *args, **options)["histograms"]["draw"]
    return histogram["axes"], np.array(histogram["storage"]["values"])


@pytest.fixture
def jets(write_tree):
    pt, eta = ak.Array([[10.0, 50], [], [30]]), ak.Array([[0.5, 2], [], [-0.5]])
    return write_tree("jets.root", n=np.array([3, -1, 2], np.int16), Jet=ak.zip({"pt": pt, "eta": eta}))


def test_ls(jets):
    (table,) = barn_json("ls", jets)["objects"]
    assert (table["path"], table["events"]) == ("Events", 3)
    assert {column["name"]: (column["type"], column["depth"]) for column in table["columns"]} == {
        "n": ("int16", 0),
        "nJet": ("int32", 0),
        "Jet_pt": ("float64", 1),
        "Jet_eta": ("float64", 1),
    }
    assert "float64[]" in barn("ls", jets).stdout


def test_stats(write_tree):
    path = write_tree("x.root", x=[1e16, math.nan, 1, -math.inf, -1e16], empty=ak.Array([[1.0]] * 5)[:, :0])
    columns = barn_json("stats", path, "-c", "x", "--column", "empty")["columns"]
    assert columns["x"] == {"count": 5, "nan": 1, "inf": 1, "sum": 1, "min": -1e16, "max": 1e16, "type": "float64"}
    assert [columns["empty"][key] for key in ("count", "sum", "min", "max")] == [0, 0, None, None]


def test_scan_keys_are_the_expressions_as_typed(jets):
    assert rows("Jet.pt, max(Jet.pt,  default=None), n/0", jets, "--where", "n != 2") == [
        {"Jet.pt": [10, 50], "max(Jet.pt,  default=None)": 50, "n/0": "inf"},
        {"Jet.pt": [], "max(Jet.pt,  default=None)": None, "n/0": "-inf"},
    ]


def test_scan_table(jets):
    assert barn("scan", "n, Jet.pt, Jet[0].eta", jets).stdout.splitlines() == [
        " n  Jet.pt    Jet[0].eta",
        " 3  [10, 50]         0.5",
        "-1  []              None",
        " 2  [30]            -0.5",
    ]


def test_scan_prints_doubles_that_read_back(write_tree):
    x = np.random.default_rng(1).integers(0, 0x7FF << 52, 3000).view(np.float64)
    x[:4] = [-0.0, 5e-324, 1e22, 3]
    printed = np.array([row["x"] for row in rows("x", write_tree("x.root", x=x))])
    assert printed.tobytes() == x.tobytes()


def test_event_numbers_above_2_to_the_53(write_tree):
    numbers = [2**53, 2**53 + 1, 2**63 + 1, 2**64 - 1]
    path = write_tree("e.root", event=np.array(numbers, np.uint64))
    assert [row["event"] for row in rows("event", path)] == numbers
    assert barn("scan", "event", path).stdout.split()[1:] == list(map(str, numbers))
    for number in numbers:
        assert rows("event", path, "--where", f"event == {number}") == [{"event": number}]
    assert barn_json("stats", path)["columns"]["event"]["max"] == 2**64 - 1


def test_scan_keeps_input_order(write_tree):
    sizes = [150_000, 10, 60_000]
    paths = [write_tree(f"{i}.root", k=sum(sizes[:i]) + np.arange(size)) for i, size in enumerate(sizes)]
    for threads in 1, 2, 7:
        got = [row["k"] for row in rows("k", *paths, "--where", "k % 13 == 0", "-j", threads)]
        assert got == list(range(0, sum(sizes), 13))
    assert [row["k"] for row in rows("k", *paths, "--where", "k > 149997", "--limit", 4, "-j", 4)] == list(
        range(149998, 150002)
    )


def test_text_from_a_file_stays_text(write_text):
    path = write_text("t.csv", 'name,x\n"a\x1b[2J""b\\",1\n')
    assert rows("name", path) == [{"name": 'a\x1b[2J"b\\'}]
    assert "\x1b" not in barn("scan", "name", path).stdout


def test_scan_to_csv(jets, tmp_path):
    barn("scan", "n, Jet[1].pt", jets, "-o", tmp_path / "out.csv")
    assert [list(row.values()) for row in rows("n, col('Jet[1].pt')", tmp_path / "out.csv")] == [
        [3, 50],
        [-1, None],
        [2, None],
    ]


def test_values_on_edges(write_tree):
    _, values = drawn("x", write_tree("x.root", x=[56.0, 58, 60]), "--bins", 100, "--range", 0, 200)
    assert np.flatnonzero(values[1:]).tolist() == [28, 29, 30]


def test_where_selects_events_or_values(jets):
    binning = ["--bins", 3, "--range", 0, 60]
    assert drawn("Jet.pt", jets, "--where", "abs(Jet.eta) < 1", *binning)[1].tolist() == [0, 1, 1, 0, 0]
    assert drawn("Jet.pt", jets, "--where", "n == 3", *binning)[1].tolist() == [0, 1, 0, 1, 0]
    assert drawn("-Jet.pt", jets, "--bins", 1, "--range", -40, -5)[1].tolist() == [1, 2, 0]


def test_two_axes(jets):
    axes, values = drawn("Jet.pt, Jet.eta", jets, "--bins", "3,2", "--range", 0, 60, "--range", -1, 1)
    assert [axis["bins"] for axis in axes] == [3, 2]
    assert np.argwhere(values).tolist() == [[1, 2], [2, 1], [3, 3]]
    assert drawn("Jet.pt, Jet.eta", jets)[1][1:-1, 1:-1].sum() == 3


@pytest.mark.parametrize(
    "x",
    [
        [0.1, 0.7],
        [-3, 4.0],
        [5.5],
        [0.0],
        [1e-300, 2e-300],
        [-1e307, 1e307],
        [1e9 + 0.25, 1e9 + 0.5],
        [0, 100.0],
        [2e18, 2e18],
    ],
    ids=str,
)
def test_a_chosen_range_holds_every_finite_value(x, write_tree):
    path = write_tree("x.root", x=[*x, math.nan, -math.inf])
    for bins in None, 1, 7:
        (axis,), values = drawn("x", path, *(["--bins", bins] if bins else []))
        assert [values[0], values[1:-1].sum(), values[-1]] == [1, len(x), 1]
        assert bins in (None, axis["bins"])


def test_whole_numbers_get_a_bin_each(jets):
    (axis,), values = drawn("n", jets)
    assert (axis["lower"], axis["upper"], values.tolist()) == (-1.5, 3.5, [0, 1, 0, 0, 1, 1, 0])


def test_draw_finds_a_range_in_a_pipe():
    assert drawn("x", "-", input="x,y\n1.5,0\n2.5,0\n")[1][1:-1].sum() == 2


def test_draw_with_no_value(jets):
    assert drawn("Jet.pt", jets, "--where", "n > 9")[1].sum() == 0


def test_the_terminal_shows_each_of_few_bins(jets):
    lines = barn("draw", "Jet.pt", jets, "--bins", 2, "--range", 20, 100).stdout.splitlines()
    assert [line.split("│")[0].split() for line in lines[1:3]] == [["[20,", "60)", "2"], ["[60,", "100)", "0"]]
    assert "underflow 1" in lines[3]


@pytest.mark.parametrize(
    "words",
    [
        ["draw", "n", "--range", 2, 1],
        ["draw", "n", "--range", 2, "x"],
        ["draw", "n", "--bins", 0],
        ["draw", "n", "-o", "picture.gif"],
        ["scan", "n", "--limit", -5],
        ["stats", "--colum", "n"],
    ],
    ids=str,
)
def test_misuse(words, jets):
    assert "--help" in barn(*words, jets, status=2).stderr


def test_an_input_is_never_overwritten(jets):
    before = jets.read_bytes()
    assert "is an input" in barn_error("draw", "n", jets, "-o", jets)
    assert jets.read_bytes() == before
