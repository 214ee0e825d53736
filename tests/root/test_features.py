"""Every way that ROOT stores a branch, on a file that ROOT wrote with write_trees.cxx."""

import pytest
from barn.errors import Error
from harness import PROJECT, barn, barn_error
from reader import Source

FILE = PROJECT / "tests/fixtures/ttree-features.root"
ENTRIES = range(40)


def each(value, count=lambda i: i % 4):
    return lambda i: [value(i, k) for k in range(count(i))]


def text(i):
    return "s" * (300 if i == 5 else i % 3)


LEAVES = {
    "plain.x": lambda i: i + 0.5,
    "plain.n": lambda i: i % 3,
    "plain.y": lambda i: [i, -i],
    "own.count": lambda i: i % 4,
    "own.items": each(lambda i, k: i + k),
    "small": lambda i: i % 4,
    "big": lambda i: 2**60 + i,
    "matrix": each(lambda i, k: [[i + k + 3 * row + column for column in range(3)] for row in range(2)]),
    "values": each(lambda i, k: i + k, lambda i: i % 3),
    "scaled": lambda i: i - 20.5,
    "halves": each(lambda i, k: i + k),
    "text": text,
    "string": text,
    "rvec": each(lambda i, k: i),
    "vector": lambda i: [i] * (i % 13),
    "words": each(lambda i, k: text(i)),
}
HIT = {
    "x": each(lambda i, k: i),
    "y": each(lambda i, k: k),
    "label": each(lambda i, k: "h" * k),
    "samples": each(lambda i, k: [i] * k),
    "grid": each(lambda i, k: [[i, 1, 2], [3, 4, k]]),
    "centre.x": each(lambda i, k: -k),
}
OBJECTS = {
    "event.colour": lambda i: i % 3,
    "event.half": lambda i: i - 4.5,
    "event.single": lambda i: i + 0.25,
    "event.weights": each(lambda i, k: i + 0.5 * k),
    "event.pair": lambda i: [i, -i],
    "event.text": lambda i: "a" * (i % 3),
    "event.flags": each(lambda i, k: k % 2 == 1),
    "event.lists": lambda i: [[i] * (i % 2), [-i] * (i % 3)],
    "event.heap": each(lambda i, k: i),
    "event.ids": each(lambda i, k: i + k),
    "event.rings.y": each(lambda i, k: [k] * k),
    "event.met.fCoordinates.fPt": lambda i: 10 + i,
    "event.last": lambda i: 7 * i,
    "p4.fP.fX": lambda i: i,
    "Track.residuals": each(lambda i, k: [j + 0.5 for j in range(k)]),
    "Track.p4.fP.fX": each(lambda i, k: i),
    "whole.fY": each(lambda i, k: k),
    "array": lambda i: [0, i],
    "p4.fE": lambda i: 100,
    "jets.fP.fX": lambda i: [i] * (i % 3),
    **{f"{holder}.{name}": value for holder in ("event.hits", "Hit") for name, value in HIT.items()},
}


def maps(key, value):
    return {
        f"event.named.{key}": each(lambda i, k: "k" * (k + 1)),
        f"event.named.{value}": each(lambda i, k: [i] * k),
        f"event.places.{key}": each(lambda i, k: k),
        f"event.places.{value}.x": each(lambda i, k: i),
    }


def shadowed(base, own):
    return {base: lambda i: -i, own: lambda i: 2 * i}


TRACKS = {
    "tracks.chi2": each(lambda i, k: k + 0.5),
    "tracks.residuals": each(lambda i, k: [j + 0.5 for j in range(k)]),
    "tracks.name": each(lambda i, k: "t" * k),
    "tracks.p4.fP.fY": each(lambda i, k: k),
    "tracks.fUniqueID": each(lambda i, k: 0),
}
TREES = {
    "leaves": LEAVES,
    "offset_map": LEAVES,
    "unflushed": LEAVES,
    "unsplit": OBJECTS | maps("_0", "_1") | shadowed("event.Header::shadowed", "event.shadowed"),
    "split_once": OBJECTS | maps("_0", "_1") | shadowed("Header.shadowed", "shadowed"),
    "split": OBJECTS | maps("first", "second") | shadowed("event/Header/shadowed", "event/shadowed") | TRACKS,
}


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("batch", [1, 7, 100])
def test_every_column(tree, batch):
    source = Source(FILE, tree)
    for name, value in TREES[tree].items():
        assert source.read(name, batch) == list(map(value, ENTRIES)), name


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("wanted", [{0}, {39}, {3, 4, 22, 37}, set()])
def test_chosen_rows(tree, wanted):
    source = Source(FILE, tree)
    for name, value in TREES[tree].items():
        assert source.read(name, 25, wanted.__contains__) == list(map(value, sorted(wanted))), name


@pytest.mark.parametrize(
    ("tree", "column", "reason"),
    [
        ("split", "pointer", "it is a pointer"),
        ("unsplit", "event.tracks", "unsplit TClonesArray"),
        ("leaves", "late", "only 20 of the tree's 40 entries"),
    ],
)
def test_an_unreadable_branch_is_listed_and_refused_by_name(tree, column, reason):
    assert reason in barn("ls", FILE, "--tree", tree).stdout
    message = barn_error("stats", FILE, "--tree", tree, "--column", column)
    assert f"'{column}'" in message and reason in message


def test_directories_and_cycles():
    assert Source(FILE, "outer/inner/grown").read("i") == [0, 1, 2, 3, 4, 5]
    assert Source(FILE, "/outer/inner/grown;1").read("i") == [0, 1, 2]


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (None, "choose a tree with --tree; the file has 'leaves', 'offset_map'"),
        ("laeves", "no tree 'laeves'; did you mean 'leaves'?"),
        ("outer/inner/grown;3", "no tree 'outer/inner/grown;3'"),
        ("one", "'one' is a TH1F, not a tree"),
        ("outer", "'outer' is a TDirectory"),
    ],
)
def test_a_wrong_choice_of_tree(tree, message):
    with pytest.raises(Error) as error:
        Source(FILE, tree)
    assert message in str(error.value)
