"""--limit, --sample and --variations: the right events, normalised to the whole, and never mixed with a full run."""

import gzip
import json

import barn as package
import numpy as np
import pytest
import uproot
from harness import barn, barn_error, barn_json

FILL = 'hist("x", x, bins=100, range=(0, 100))\n'
VARIED = """
y = vary(x, jes_up=x + 1, jes_down=x - 1)
weight(vary(1, pu_up=2))
for k in vary([0], twice=[0, 0]):
    hist("x", y, bins=100, range=(0, 100))
"""
W = np.random.default_rng(1).uniform(0.5, 2, 100)


def write(name, first, end, **runs):
    with uproot.recreate(name) as file:
        tree = file.mktree("Events", {"x": float, "genWeight": float})
        for start in range(first, end, 8):
            stop = min(start + 8, end)
            tree.extend({"x": np.arange(start, stop, dtype=float), "genWeight": W[start:stop]})
        if runs:
            file.mktree("Runs", {key: np.asarray(value).dtype for key, value in runs.items()})
            file["Runs"].extend({key: np.asarray([value]) for key, value in runs.items()})


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))
    (tmp_path / "a.barn").write_text(FILL)
    (tmp_path / "v.barn").write_text(VARIED)
    write("a.root", 0, 40, genEventCount=400, genEventSumw=1000.0)
    write("b.root", 40, 100, genEventCount=600, genEventSumw=3000.0)
    return tmp_path


def samples(**listed):
    with open("samples.json", "w") as file:
        json.dump({"luminosity": 1, "samples": listed}, file)
    return "--samples", "samples.json"


def values(result):
    return np.array(result["histograms"]["x"]["storage"]["values"][1:-1])


def first(count):
    return (np.arange(100) < count) * 1.0


@pytest.mark.parametrize("limit", [1, 8, 13, 40, 41, 100, 1000])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_limit_takes_the_first_events(limit, threads):
    result = barn_json("run", "a.barn", "a.root", "b.root", "--limit", limit, "-j", threads)
    assert result["events"] == min(limit, 100) and (values(result) == first(limit)).all()


def test_inputs_after_the_limit_are_not_opened(directory):
    (directory / "bad.root").write_bytes(b"root\0\0\0")
    assert barn_json("run", "a.barn", "a.root", "bad.root", "--limit", 40)["events"] == 40
    assert "bad.root" in barn_error("run", "a.barn", "a.root", "bad.root", "--limit", 41)
    result = barn_json("run", "a.barn", "bad.root", "a.root", "--limit", 5, "--skip-bad-files")
    assert result["events"] == 5 and len(result["skipped"]) == 1


def test_text_pipes_and_memory(directory):
    text = "x\n" + "".join(f"{i}\n" for i in range(50))
    (directory / "t.csv").write_text(text)
    (directory / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    for name in "t.csv", "t.csv.gz", "-":
        assert (values(barn_json("run", "a.barn", name, "--limit", 7, input=text)) == first(7)).all()
    assert barn_json("run", "a.barn", "t.csv.gz", "b.root", "--limit", 55)["events"] == 55
    assert "name it last" in barn("run", "a.barn", "-", "a.root", "--limit", 7, input=text, status=2).stderr
    assert package.open({"x": np.arange(50.0)}).run(FILL, limit=7).events == 7


@pytest.mark.parametrize(
    ("key", "total"),
    [
        (None, 1000 + 3000 * 15 / 60),
        ("Runs.genEventCount", 400 + 600 * 15 / 60),
        ("events", W[:55].sum()),
        (5000, 5000 * 55 / 100),
    ],
)
def test_a_file_read_in_part_brings_that_share_of_its_total(key, total):
    mc = {"files": ["a.root", "b.root"], "xsec": 10, "weight": "genWeight", **({"sum_of_weights": key} if key else {})}
    result = barn_json("run", "a.barn", *samples(mc=mc, data={"files": "b.root", "is_data": True}), "--limit", 55)
    np.testing.assert_allclose(values(result["samples"]["mc"]), first(55) * W * 10 / total, rtol=1e-14)
    assert values(result["samples"]["data"]).sum() == 55
    assert result["made_from"]["limit"] == "55"


@pytest.mark.parametrize("key", [None, "Runs.genEventCount", "total[1]"])
@pytest.mark.parametrize("sizes", [(0, 20, 10), (20, 10, 0), (5, 0, 40)])
def test_files_of_which_cuts_left_more_or_nothing_give_the_whole_yield(sizes, key):
    for i, size in enumerate(sizes):
        write(f"part{i}.root", 0, size, **({} if key == "total[1]" else {"genEventCount": 100}))
        with uproot.update(f"part{i}.root") as file:
            file["total"] = np.array([100.0]), np.array([0.0, 1])
    mc = {"files": "part?.root", "xsec": 10, **({"sum_of_weights": key} if key else {})}
    for limit in 1, 7, 20, 30, 100:
        result = barn_json("run", "a.barn", *samples(mc=mc), "--limit", limit)
        assert values(result).sum() == pytest.approx(10 * sum(sizes) / 300)


def test_a_skim_read_in_part_brings_its_share(directory):
    (directory / "cut.barn").write_text('cut("c", x < 20)\n')
    barn("skim", "cut.barn", "a.root", "--to", "/store/low")
    arguments = "run", "a.barn", *samples(mc={"files": "/store/low", "xsec": 10})
    assert values(barn_json(*arguments, "--limit", 5)).sum() == pytest.approx(values(barn_json(*arguments)).sum())


@pytest.mark.parametrize("limit", [5, 10, 15, 25])
def test_sibling_skims_have_one_share_of_their_parent(directory, limit):
    (directory / "split.barn").write_text('if x < 10:\n    skim("lo")\nelif x < 20:\n    skim("hi")\n')
    barn("skim", "split.barn", "a.root", "--to", "/store/parts")
    arguments = "run", "a.barn", *samples(mc={"files": ["/store/parts/lo", "/store/parts/hi"], "xsec": 10})
    assert values(barn_json(*arguments, "--limit", limit)).sum() == pytest.approx(10 * 20 / 400)


def test_samples_are_chosen_by_name_group_or_pattern():
    listed = samples(
        tt={"files": "a.root", "xsec": 1, "group": "top"},
        tw={"files": "b.root", "xsec": 2, "group": "top"},
        data={"files": "b.root", "is_data": True},
    )
    whole = barn_json("run", "a.barn", *listed)["samples"]
    for options, names in (["tw"], ["tw"]), (["top"], ["tt", "tw"]), (["d*", "--sample", "tt"], ["tt", "data"]):
        found = barn_json("run", "a.barn", *listed, "--sample", *options)["samples"]
        assert found == {name: whole[name] for name in names} and list(found) == names
    assert "did you mean 'data'" in barn_error("run", "a.barn", *listed, "--sample", "dta")
    assert "no samples" in barn("run", "a.barn", "a.root", "--sample", "tt", status=2).stderr
    barn("run", "a.barn", *listed, "--sample", "top", "-o", "top.zip")
    barn("run", "a.barn", *listed, "--sample", "data", "-o", "data.zip")
    assert barn_json("merge", "top.zip", "data.zip")["samples"] == whole
    assert "b.root" in barn_error("run", "a.barn", *listed, "--sample", "tt", "-o", "b.root", "--force")


@pytest.mark.parametrize(
    ("patterns", "names"),
    [(["none"], []), (["jes*"], ["jes_up", "jes_down"]), (["twice,pu_up"], ["pu_up", "twice"])],
)
def test_chosen_variations_are_those_of_the_full_run(patterns, names):
    whole = barn_json("run", "v.barn", "a.root")
    found = barn_json("run", "v.barn", "a.root", "--variations", *patterns)
    assert found["histograms"] == whole["histograms"]
    assert found["variations"] == {name: whole["variations"][name] for name in names}


def test_a_pattern_that_matches_no_variation_is_told_of():
    assert "no variation matches 'jer*'" in barn("run", "v.barn", "a.root", "--variations", "jes*,jer*").stderr
    with pytest.warns(UserWarning, match="no variation matches 'jer'"):
        package.open("a.root").run("v.barn", variations="jer")


def test_a_quick_look_is_not_mixed_with_a_full_run(directory):
    barn("run", "v.barn", "a.root", "--variations", "none", "-o", "quick.json")
    barn("run", "v.barn", "b.root", "-o", "full.json")
    assert "another analysis" in barn_error("merge", "quick.json", "full.json")
    (directory / "bad.root").write_bytes(b"root\0\0\0")
    arguments = "run", "v.barn", "a.root", "bad.root", "--checkpoint", "state", "-j", 1
    barn_error(*arguments)
    assert "the checkpoint is of a run with" in barn_error(*arguments, "--limit", 45)
    assert "the checkpoint is of a run with" in barn_error(*arguments, "--variations", "none")


@pytest.mark.parametrize("option", [("--limit", 5), ("--variations", "none")])
def test_rows_are_refused_since_they_would_pass_for_the_whole(directory, option):
    (directory / "k.barn").write_text("keep(x=x)\n")
    assert option[0] in barn("run", "k.barn", "a.root", *option, "-o", "rows.h5", status=2).stderr


@pytest.mark.parametrize("limit", [0, -1, "many"])
def test_a_limit_is_positive(limit):
    assert "--limit" in barn("run", "a.barn", "a.root", f"--limit={limit}", status=2).stderr


def test_python_gives_what_the_command_does():
    listed = samples(tt={"files": ["a.root", "b.root"], "xsec": 1}, data={"files": "b.root", "is_data": True})
    barn("run", "v.barn", *listed, "--limit", 45, "--sample", "tt", "--variations", "jes*", "-o", "r.zip")
    found = package.open(samples="samples.json").run("v.barn", limit=45, sample="tt", variations=["jes*"])
    assert found == package.load("r.zip") and found.events == 45 and list(found.variations) == ["jes_up", "jes_down"]


def test_the_limit_travels_to_workers():
    distributed = pytest.importorskip("distributed")
    samples(tt={"files": ["a.root", "b.root"], "xsec": 1}, tw={"files": "b.root", "xsec": 1, "sum_of_weights": 7})
    dataset = package.open(samples="samples.json")
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None, host="tcp://127.0.0.1") as client:
        found = dataset.run("v.barn", limit=45, variations="pu*", client=client)
    assert found == dataset.run("v.barn", limit=45, variations="pu*")
