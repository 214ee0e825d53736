"""The compact form of a result keeps the whole state, is read in part, and is what other programs take for a ZIP."""

import json
import pickle
import random
import zipfile

import barn as package
import numpy as np
import pytest
import uhi.io.zip
import uproot
from harness import PROJECT, barn, barn_error, barn_json

ANALYSIS = """
weight(vary(w, w_up=2 * w))
y = vary(x, x_up=x * 1.1)
cut("c", y > -2)
if sample.is_data:
    hist("data only", x, bins=3, range=(0, 1))
hist("y", y, bins=20, range=(-3, 3), label="y in \\"GeV\\"")
hist("../map", (x, w), bins=([-1, 0, 0.5, 4], 600), range=(None, (-5, 5)))
hist("wide", x, bins=4, range=(-2, 2), weight=10.0 ** (x * 60))
summarize("s", [x, w])
"""


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(2)
    for name in "abcd":
        with uproot.recreate(f"{name}.root") as file:
            file.mktree("Events", {"x": float, "w": float})
            file["Events"].extend({"x": rng.normal(size=300).clip(-3, 3), "w": rng.normal(1, size=300)})
    (tmp_path / "a.barn").write_text(ANALYSIS)
    run("a", "r")


def run(files, name):
    samples = {
        "data": {"files": "d.root", "is_data": True},
        "histograms": {"files": [f"{file}.root" for file in files], "xsec": 3, "weight": "w"},
        "state": {"files": "c.root", "xsec": 0.1, "label": "é"},
    }
    with open("samples.json", "w") as file:
        json.dump({"luminosity": 7, "samples": samples}, file)
    barn("run", "a.barn", "--samples", "samples.json", "-o", f"{name}.zip", "-o", f"{name}.json")


def rewrite(change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile("r.zip") as old, zipfile.ZipFile("new.zip", "w", compression) as new:
        for name in old.namelist():
            if (content := change(name, old.read(name))) is not None:
                new.writestr(name, content)
    return "new.zip"


def test_it_holds_all_that_the_json_does(tmp_path):
    assert barn("merge", "r.zip", "--json").stdout == (tmp_path / "r.json").read_text()
    assert barn_json("ls", "r.zip")["objects"] == barn_json("ls", "r.json")["objects"]
    assert barn("plot", "r.zip", "y", "w*").stdout == barn("plot", "r.json", "y", "w*").stdout
    fits = [barn_json("fit", name, "y", "--variation", "x_up", "--background", "none") for name in ("r.zip", "r.json")]
    assert fits[0] == fits[1]
    assert (tmp_path / "r.zip").stat().st_size < (tmp_path / "r.json").stat().st_size / 4
    with open("r.zip") as file:
        assert barn_json("merge", "-", stdin=file) == barn_json("merge", "r.json")


def test_parts_merge_to_the_bits_of_the_whole():
    for files, name in ("b", "second"), ("ab", "whole"):
        run(files, name)
    barn("run", "a.barn", "--samples", "samples.json", "-o", "threads.zip", "-j", 3)
    assert package.load("threads.zip").to_json() == package.load("whole.json").to_json()
    barn("merge", "r.zip", "second.zip", "-o", "r.zip", "--force")
    found, whole = barn_json("merge", "r.zip"), barn_json("merge", "whole.json")
    assert found["state"]["samples"]["histograms"] == whole["state"]["samples"]["histograms"]


def test_uhi_reads_the_totals():
    expected = barn_json("merge", "r.json")["histograms"]
    with zipfile.ZipFile("r.zip") as file:
        assert file.testzip() is None and not any("../" in name for name in file.namelist())
        assert uhi.io.zip.read(file, "y") == expected["y"]
        assert uhi.io.zip.read(file, "..%2Fmap") == expected["../map"]


def test_only_what_is_asked_for_is_read():
    name = rewrite(lambda name, content: None if name.endswith(".varied") and name != "barn/0.varied" else content)
    assert barn("plot", name, "y").stdout == barn("plot", "r.json", "y").stdout
    barn("ls", name)
    assert "lacks 'barn/2.varied'" in barn_error("plot", name, "wide")
    found, whole = package.load(name), package.load("r.json")
    assert list(found) == list(whole) and found.cutflow == whole.cutflow and found.events == whole.events
    for sample in whole.samples:
        assert list(found.samples[sample]) == list(whole.samples[sample])
        assert found.samples[sample].variations["x_up"]["y"] == whole.samples[sample].variations["x_up"]["y"]
    found.plot("y.svg", "y")
    with pytest.raises(package.Error, match="lacks"):
        found["wide"]


@pytest.mark.parametrize("name", ["r.zip", "r.json"])
def test_a_misspelt_name_gets_the_nearest(name):
    assert "did you mean 'wide'" in barn_error("plot", name, "y", "wid")
    with pytest.raises(KeyError, match="did you mean 'wide'"):
        package.load(name)["wid"]


def test_python_adds_saves_and_pickles_it():
    found, whole = package.load("r.zip"), package.load("r.json")
    assert (
        found == whole and pickle.loads(pickle.dumps(package.load("r.zip").samples["state"])) == whole.samples["state"]
    )
    assert found.merge(package.load("r.zip"), force=True) == whole.merge(whole, force=True)
    kept = package.load("r.zip")
    found.samples["state"].save("r.zip")
    assert package.load("r.zip")["y"] == whole.samples["state"]["y"] and kept["y"] == whole["y"]
    assert all(each.events == 300 for each in [package.load("r.zip") for _ in range(100)])


def test_it_may_be_packed_again_by_another_program():
    name = rewrite(lambda _, content: content, zipfile.ZIP_DEFLATED)
    assert barn_json("merge", name) == barn_json("merge", "r.json")


def test_more_members_than_a_plain_zip_can_count(tmp_path):
    (tmp_path / "many.barn").write_text('for i in range(22000):\n    hist(f"h{i}", x, bins=1, range=(0, 9))\n')
    barn("run", "many.barn", "a.root", "-o", "many.zip")
    with zipfile.ZipFile("many.zip") as file:
        assert len(file.namelist()) > 2**16
        assert uhi.io.zip.read(file, "h0")["storage"]["values"][1] == package.load("many.zip")["h21999"].values()[0]


def test_damage_is_an_error(tmp_path):
    whole, expected, rng = (tmp_path / "r.zip").read_bytes(), package.load("r.zip").to_json(), random.Random(3)
    refused = 0
    for _ in range(200):
        place = rng.randrange(len(whole))
        flipped = whole[:place] + bytes([whole[place] ^ 1 << rng.randrange(8)]) + whole[place + 1 :]
        (tmp_path / "bad.zip").write_bytes(flipped if rng.random() < 0.8 else whole[:place])
        try:
            assert package.load("bad.zip").to_json() == expected
        except package.Error:
            refused += 1
    assert refused > 100


def test_malformed_sums_with_right_checksums_are_survived():
    rng, refused = random.Random(6), 0
    with zipfile.ZipFile("r.zip") as file:
        sections = [name for name in file.namelist() if name.startswith("barn/")][2:]
    for _ in range(200):
        chosen = rng.choice(sections)

        def change(name, content, chosen=chosen):
            place = rng.randrange(len(content))
            return content[:place] + rng.randbytes(2) + content[place + 2 :] if name == chosen else content

        try:
            package.load(rewrite(change)).to_json()
        except package.Error:
            refused += 1
    assert refused > 40


def test_other_archives_are_neither_read_nor_replaced():
    later = rewrite(lambda name, content: content.replace(b"zip/1", b"zip/2"))
    assert "needs a later barn" in barn_error("plot", later)
    foreign = rewrite(lambda name, content: None if name.startswith("barn/") else content)
    assert "not a result" in barn_error("plot", foreign)
    assert "barn did not write" in barn_error("merge", "r.json", "-o", foreign)
    barn("merge", "r.json", "-o", "r.zip")


def test_the_first_version_opens():
    fixtures = PROJECT / "tests/fixtures"
    assert barn_json("merge", fixtures / "result-1.zip") == barn_json("merge", fixtures / "result-1.json")
