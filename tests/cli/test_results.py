"""run and merge: exact sums, the JSON, saved results, and failures."""

import itertools
import json
import math
import os
import pty
import signal
import subprocess

import hist
import numpy as np
import pytest
import toy_events as toy
import uproot
from harness import BARN, PROJECT, barn, barn_error, barn_json

WEIGHTED = 'weight(w)\ncut("all", True)\nhist("h", x, bins=2, range=(0, 2), label="x")\n'
VARIED = WEIGHTED.replace("weight(w)", "weight(w if sample.is_data else vary(w, scale_up=2 * w))")
OUTPUTS = ("events", "cutflow", "histograms", "variations", "samples")


def outputs(result):
    return {key: result[key] for key in OUTPUTS}


def values(result, name="h"):
    return result["histograms"][name]["storage"]["values"]


@pytest.fixture
def analysis(write_text):
    return write_text("a.barn", WEIGHTED)


@pytest.fixture
def saved(analysis, write_tree, tmp_path):
    barn("run", analysis, write_tree("a.root", x=[0.5, 0.5, 1.5], w=[0.1, 0.2, 3]), "-o", tmp_path / "a.json")
    return tmp_path / "a.json"


def test_extreme_weights_cancel_in_any_order(analysis, write_tree):
    paths = [write_tree(f"{i}.root", x=[0.5], w=[w]) for i, w in enumerate([1e16, 1.0, -1e16])]
    for path in paths:
        barn("run", analysis, path, "-o", path.with_suffix(".json"))
    for order in itertools.permutations(paths):
        first, second, third = (path.with_suffix(".json") for path in order)
        barn("merge", first, second, "-o", first.with_name("pair.json"))
        for result in barn_json("run", analysis, *order), barn_json("merge", third, first.with_name("pair.json")):
            assert values(result) == [0, 1, 0, 0]
            assert result["cutflow"] == [{"name": "all", "events": 3, "weight": 1}]


@pytest.mark.parametrize("decades", [1, 25])
def test_sums_are_correctly_rounded_on_any_threads_and_instructions(decades, analysis, write_tree):
    rng = np.random.default_rng(1)
    x, w = rng.uniform(0, 2, 100_000), rng.normal(size=100_000) * 10.0 ** rng.integers(-decades, decades, 100_000)
    path = write_tree("a.root", x=x, w=w)
    for threads, isa in (1, "baseline"), (2, "avx2"), (5, "avx512"):
        storage = barn_json("run", analysis, path, "-j", threads, env={"BARN_ISA": isa})["histograms"]["h"]["storage"]
        assert storage["values"] == [0, math.fsum(w[x < 1]), math.fsum(w[x >= 1]), 0]
        assert storage["variances"] == [0, math.fsum(w[x < 1] ** 2), math.fsum(w[x >= 1] ** 2), 0]


def test_hist_takes_the_histograms(write_text, write_tree):
    text = 'hist("h", (x, w), bins=(2, [0, 1, 5]), range=((0, 2), None), weight=w)'
    result = barn_json("run", write_text("a.barn", text), write_tree("a.root", x=[0.5, 1.5, 9], w=[2.0, 0.5, 3]))
    assert result["format"] == "barn-result/1"
    histogram = hist.Hist(result["histograms"]["h"])
    assert histogram.values().tolist() == [[0, 2], [0.5, 0]]
    assert histogram.variances(flow=True)[-1, 2] == 9


@pytest.fixture
def run_samples(write_text, write_tree):
    write_tree("mc1.root", x=[0.5, 1.5], w=[1.0, 0.1])
    write_tree("mc2.root", x=[0.5], w=[0.3])
    write_tree("data.root", x=[1.5, 1.5], w=[1.0, 1.0])

    def run(name, *files, cross_section=6):
        samples = {"data": {"files": "data.root", "is_data": True}} if "mc1.root" in files else {}
        samples["mc"] = {"files": files, "cross_section": cross_section}
        path = write_text(f"{name}.samples", json.dumps({"luminosity": 10, "samples": samples}))
        barn("run", write_text("v.barn", VARIED), "--samples", path, "-o", path.with_suffix(".json"))
        return path.with_suffix(".json")

    return run


def test_merged_samples_are_normalised_anew(run_samples):
    whole = json.loads(run_samples("whole", "mc1.root", "mc2.root").read_text())
    assert values(whole["samples"]["mc"]) == [0, 1.3 * 20, 0.1 * 20, 0]
    assert values(whole) == [0, 26, 2, 0]
    assert values(whole["variations"]["scale_up"]) == [0, 52, 4, 0]
    parts = run_samples("second", "mc2.root"), run_samples("first", "mc1.root")
    assert outputs(barn_json("merge", *parts)) == outputs(whole)
    assert "'mc'" in barn_error("merge", parts[1], run_samples("other", "mc2.root", cross_section=7))


@pytest.mark.parametrize(
    ("template", "contents"),
    [
        (None, {"h_data": [0, 2], "h_mc": [30, 3], "h_mc_scale_up": [60, 6]}),
        ("{histogram}/{sample}_{Variation}", {"h/data": [0, 2], "h/mc": [30, 3], "h/mc_scaleUp": [60, 6]}),
        ("{variation}-{histogram}", {"h": [30, 3], "scale_up-h": [60, 6]}),
    ],
)
def test_names_in_a_root_file(template, contents, run_samples, tmp_path):
    barn(
        "merge",
        run_samples("r", "mc1.root"),
        "-o",
        tmp_path / "r.root",
        *(["--root-names", template] if template else []),
    )
    with uproot.open(tmp_path / "r.root") as file:
        found = {name: h.values().tolist() for name, h in file.items(filter_classname="TH1D", cycle=False)}
    assert found == contents | {"barn_normalised": [1]}


def test_the_terminal_shows_the_cut_flow(write_text, write_tree):
    path = write_text("a.barn", 'cut("low", x < 3)\nweight(0.25)\ncut("odd", x % 2 == 1)')
    lines = barn("run", path, write_tree("a.root", x=[0, 1, 2, 3])).stdout.splitlines()
    assert [line.split() for line in lines[2:]] == [
        ["low", "3", "75.00%", "75.00%", "3"],
        ["odd", "1", "33.33%", "25.00%", "0.25"],
    ]


def test_merge_replaces_a_saved_result_but_no_root_file(saved, tmp_path):
    barn("merge", saved, "-o", tmp_path / "h.root")
    assert "would be overwritten" in barn_error("merge", tmp_path / "h.root", "-o", tmp_path / "h.root")
    barn("merge", saved, saved, "-o", saved, "--force")
    assert json.loads(saved.read_text())["events"] == 6


def test_merge_refuses_summaries_of_other_rows(write_text, tmp_path):
    for name, condition in ("a", "x > 0"), ("b", "x > 1"):
        table = write_text(f"{name}.csv", "x,y\n1,2\n2,5\n3,1\n4,4\n")
        barn("model", "pca", table, "--where", condition, "--save-summary", tmp_path / f"{name}.json")
    assert "--where or --weight" in barn_error("merge", tmp_path / "a.json", tmp_path / "b.json")


@pytest.mark.parametrize("ending", ["json", "root"])
def test_a_result_comes_from_the_store_or_a_pipe(saved, tmp_path, ending):
    path = tmp_path / f"h.{ending}"
    barn("merge", saved, "-o", path)
    expected = values(barn_json("merge", saved))
    assert values(barn_json("merge", f"/store/h.{ending}", env={"BARN_STORE": str(tmp_path)})) == expected
    piped = subprocess.run([BARN, "merge", "-", "--json"], input=path.read_bytes(), capture_output=True, check=True)
    assert values(json.loads(piped.stdout)) == expected


def test_merge_refuses_other_bins(saved, write_text):
    other = write_text("b.json", saved.read_text().replace('"upper":2', '"upper":3'))
    message = barn_error("merge", saved, other, "--force")
    assert "b.json" in message and "'h' have different bins" in message


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: text + "{}", "damaged"),
        (lambda text: text.replace("result/1", "result/2"), "later barn"),
        (lambda text: text.replace('"values":[0,', '"values":[7,'), "edited"),
        (lambda text: text.replace('"bins":2', '"bins":99999999'), "array of 100000001"),
        (lambda text: text.replace('"events":3', '"events":-3'), "negative"),
        (lambda text: '{"a": 1}', "not a result"),
        (lambda text: '{"a":' * 1000, "too deep"),
    ],
)
def test_a_damaged_result_is_refused(damage, cause, saved):
    saved.write_text(damage(saved.read_text()))
    message = barn_error("merge", saved)
    assert cause in message and "a.json" in message


def test_a_result_as_an_editor_saves_it(saved, write_text):
    resaved = write_text(
        "b.json", "\ufeff" + json.dumps(json.loads(saved.read_text()), indent=2, sort_keys=True) + "\r\n"
    )
    assert outputs(barn_json("merge", resaved)) == outputs(barn_json("merge", saved))


@pytest.mark.parametrize("path", sorted(PROJECT.glob("tests/fixtures/result-*.json")), ids=lambda path: path.name)
def test_stored_results_still_open(path):
    read, stored = barn_json("merge", path), json.loads(path.read_text())
    assert read["samples"] == stored["samples"] and (stored["samples"] or outputs(read) == outputs(stored))


def test_too_many_cells(write_text, write_tree):
    path = write_text("a.barn", 'hist("h", (x, x), bins=(10000, 10000), range=((0, 1), (0, 1)))')
    assert "100000000" in barn_error("run", path, write_tree("a.root", x=[0.5])).replace(",", "")


def cut_off(path):
    path.write_bytes(path.read_bytes()[:3000])


def spoil_a_basket(path):
    with uproot.recreate(path, compression=uproot.ZLIB(1)) as file:
        file.mktree("Events", {"x": "f8", "w": "f8"}).extend({"x": np.arange(9000.0), "w": np.ones(9000)})
    with uproot.open(path) as file:
        start = int(file["Events/x"].member("fBasketSeek")[0]) + 2000
    content = path.read_bytes()
    path.write_bytes(content[:start] + bytes(50) + content[start + 50 :])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.unlink(), ["No such file"]),
        (lambda path: path.write_bytes(bytes(range(256))), ["ROOT"]),
        (cut_off, ["cut"]),
        (spoil_a_basket, ["'x'", "basket"]),
    ],
    ids=["missing", "not ROOT", "cut off", "bad basket"],
)
def test_a_bad_file_gives_no_partial_result(spoil, words, analysis, write_tree, tmp_path):
    good, bad = (write_tree(name, x=np.arange(9000.0), w=np.ones(9000)) for name in ("good.root", "bad.root"))
    spoil(bad)
    before = set(tmp_path.iterdir())
    done = barn("run", analysis, good, bad, "--json", "-o", tmp_path / "out.json", status=1)
    assert [word for word in ["bad.root", *words] if word not in done.stderr] == []
    assert done.stdout == "" and set(tmp_path.iterdir()) == before


def test_a_place_that_cannot_be_written_fails_before_the_run(analysis, tmp_path):
    assert "nowhere" in barn_error("run", analysis, "absent.root", "-o", tmp_path / "nowhere/out.json")


@pytest.mark.parametrize("ending", ["json", "csv"])
def test_progress_and_ctrl_c(ending, write_text, write_tree, tmp_path):
    slow = write_text("a.barn", "keep(total=sum(sin(a + x) for a in range(int(x) + 100000)))")
    inputs = toy.links([write_tree("a.root", x=np.zeros(20_000))], 100, tmp_path)
    before = set(tmp_path.iterdir())
    slow.write_text(slow.read_text() + '\nhist("h", sum(sin(a + x) for a in range(int(x) + 100000)), range=(0, 1))')
    ours, theirs = pty.openpty()
    outputs = ["-o", tmp_path / f"out.{ending}", *(["--no-rows"] if ending == "json" else [])]
    with subprocess.Popen([BARN, "run", slow, *inputs, "-j1", *outputs], stderr=theirs) as job:
        try:
            os.close(theirs)
            shown = b""
            while b"events/s" not in shown:
                shown += os.read(ours, 1000)
            job.send_signal(signal.SIGINT)
            assert job.wait(60) == -signal.SIGINT
        finally:
            job.kill()
            os.close(ours)
    assert set(tmp_path.iterdir()) == before
