"""The stored form: files of version 1, a reader written from the specification, and exported HDF5."""

import json
import subprocess
import sys
from fractions import Fraction

import h5py
import pytest
import uproot
from harness import PROJECT, barn, barn_error, barn_json
from servers import Xrootd

FIXTURE = PROJECT / "tests/fixtures/store-1"


def scan(*words):
    return [list(json.loads(line).values()) for line in barn("scan", *words, "--json").stdout.splitlines()]


def test_version_1_opens(monkeypatch):
    monkeypatch.setenv("BARN_STORE", str(FIXTURE))
    expected = [
        [n, f"e{n % 3}", n / 4, [n + 0.5] * (n % 3), n + 0.5 if n % 3 else None, n + 0.5 if n % 3 == 2 else None]
        for n in range(200)
        if n % 13 == 0 or n % 17 == 0
    ]
    assert scan("entry, label, Info.weight, Muon.pt, last.pt, second", "/store/skim") == expected
    assert barn_json("store", "show", "/store/skim")["before_cuts"]["weights"]["weight"] == 4975
    barn("store", "verify", "/store/skim")


def test_a_later_version_is_refused(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as f:
        f["t/x"], f.attrs["barn_version"] = [1], 2
    assert "upgrade barn" in barn_error("stats", tmp_path / "f.h5")


@pytest.mark.parametrize("threshold", [10, 100])
def test_another_reader(small_tree, text, store, threshold):
    barn("import", small_tree, "--to", "/store/all", "--component", "mu=Muon", "--pack", "Muon_pt=int32:0.01:5")
    barn(
        "skim",
        text(f"cut('met', MET.pt > vary({threshold}, low=5))\nkeep(lead=Jet[0].pt)"),
        "/store/all",
        "--to",
        "/store/x",
    )
    for column in "Muon_pt", "run", "lead":
        words = [sys.executable, PROJECT / "examples/store/read_store.py", store, "/store/x", column]
        theirs = [json.loads(line) for line in subprocess.check_output(words, text=True).splitlines()]
        assert theirs == scan(f"entry, {column}", "/store/x") != []


def test_sums_of_weights_are_exact_and_spelled_alike_in_any_order(trees, text, store):
    def stored(name, *words):
        barn("skim", text("cut('met', MET.pt > 99)"), *words, "--to", f"/store/{name}")
        with h5py.File(store / f"{name}.01.h5") as file:
            return json.loads(file["barn_header/bytes"][:].tobytes())["origin"]["sums"]["genWeight"]

    parts = stored("forwards", *trees, "-j", "1")
    weights = [w for tree in trees for w in uproot.open(tree)["Events/genWeight"].array(library="np")]
    assert sum(map(Fraction, parts)) == sum(map(Fraction, weights))
    assert parts == stored("backwards", *reversed(trees), "-j", "3")


def test_exported_hdf5_gives_the_same_bits_here_and_from_a_server(trees, text):
    analysis = text(
        "weight(genWeight)\njets = [j for j in Jet if all(delta_r(j, m) > 0.4 for m in Muon)]\n"
        "hist('pt', jets.pt, bins=50, range=(0, 99))\n"
        "hist('mass', [(a + b).mass for a, b in combinations(Muon, 2)], bins=50, range=(0, 200), weight=MET.pt)"
    )
    expected = barn_json("run", analysis, *trees)["histograms"]
    with Xrootd() as server:
        path = server.directory / "kept.h5"
        barn("run", text("keep(Muon=Muon, Jet=Jet, MET=MET, genWeight=genWeight)"), *trees, "-o", path)
        for url in path, server.url("root", "kept.h5"), server.url("http", "kept.h5"):
            assert barn_json("run", analysis, url)["histograms"] == expected
        with h5py.File(path) as f:
            assert len(f["Events/genWeight"]) == 60_000 and len(f["Muon/pt"]) == f["Events/Muon_end"][-1]
