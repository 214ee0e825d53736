"""A run knows what it was made from: checkpoints and merges refuse to mix anything else in."""

import base64
import hashlib
import json
import os
import pickle
import shutil
import struct
import subprocess
import sys

import barn as package
import numpy as np
import pytest
import uproot
import xxhash
from harness import BARN, PROJECT, barn, barn_error, barn_json

FILL = 'hist("x", x, bins=1, range=(0, 100))\n'


def write_events(path, **more):
    with uproot.recreate(path) as file:
        columns = {"x": np.arange(10.0), "w": np.full(10, 0.5), **more}
        file.mktree("t", {name: values.dtype for name, values in columns.items()}).extend(columns)


def write_table(path, value):
    with uproot.recreate(path) as file:
        file["sf"] = np.array([float(value)]), np.array([0.0, 100.0])


def write_samples(path, **samples):
    path.write_text(json.dumps({"luminosity": 1, "samples": samples}))
    return path


def total(result):
    return result["histograms"]["x"]["storage"]["values"][1]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_events("a.root")
    write_events("b.root")
    (tmp_path / "h.barn").write_text(FILL)
    return tmp_path


def stop_after_one_input(*arguments):
    """Leaves the checkpoint "state" with a.root in it, and b.root to do."""
    os.rename("b.root", "away.root")
    with open("b.root", "w") as file:
        file.write("root")
    arguments = ["run", *arguments, "--checkpoint", "state", "-j", 1]
    assert "b.root" in barn_error(*arguments)
    os.rename("away.root", "b.root")
    return arguments


# Checkpoints


def test_a_file_with_a_computed_name_cannot_change_under_a_checkpoint(here):
    (here / "h.barn").write_text('n = "1"\nweight(lookup("table-" + n + ".root", "sf")(x))\n' + FILL)
    write_table("table-1.root", 2)
    shutil.copy("table-1.root", "kept")
    arguments = stop_after_one_input("h.barn", "a.root", "b.root")
    write_table("table-1.root", 5)
    assert "another version of 'table-1.root'" in barn_error(*arguments)
    os.remove("table-1.root")
    assert "table-1.root" in barn_error(*arguments)
    shutil.copy("kept", "table-1.root")
    assert total(barn_json(*arguments)) == 40


def test_a_file_that_only_a_finished_sample_opened_counts_too(here):
    (here / "h.barn").write_text('weight(lookup(sample.table, "sf")(x))\n' + FILL)
    write_table("first.root", 2), write_table("second.root", 3)
    a = {"files": "a.root", "cross_section": 10, "table": "first.root"}
    write_samples(here / "s.json", a=a, b={**a, "files": "b.root", "table": "second.root"})
    arguments = stop_after_one_input("h.barn", "--samples", "s.json")
    write_table("first.root", 5)
    assert "another version of 'first.root'" in barn_error(*arguments)


def test_a_file_cannot_change_between_two_samples(here):
    def rewrite(x):
        write_table("table.root", 5)
        return 0 * x + 1

    with uproot.recreate("table.root") as file:
        file["other"] = np.array([2.0]), np.array([0.0, 100.0])
    a = {"files": "a.root", "is_data": True, "key": "other"}
    events = package.open(samples=write_samples(here / "s.json", a=a, b={**a, "key": "sf"}), threads=1)
    with pytest.raises(package.Error, match="'table.root' has changed since"):
        events.run('weight(f(x) * lookup("table.root", sample.key)(x))\n' + FILL, functions={"f": rewrite})


def test_a_file_that_is_only_mentioned_may_change(here):
    (here / "h.barn").write_text('name = "spare.root"\nweight(lookup("used.root", "sf")(x))\n' + FILL)
    write_table("used.root", 2), write_table("spare.root", 3)
    arguments = stop_after_one_input("h.barn", "a.root", "b.root")
    write_table("spare.root", 5)
    assert total(barn_json(*arguments)) == 40


def test_a_header_of_a_c_function_counts(here):
    (here / "my code").mkdir()
    (here / "my code" / "f.c").write_text('#include "../factor.h"\ndouble f(double x) { return FACTOR; }\n')
    (here / "factor.h").write_text("#define FACTOR 2\n")
    (here / "h.barn").write_text('weight(extern("my code/f.c", "f")(x))\n' + FILL)
    arguments = stop_after_one_input("h.barn", "a.root", "b.root")
    (here / "factor.h").write_text("#define FACTOR 3\n")
    assert "factor.h" in barn_error(*arguments)


def test_a_finished_input_is_known_by_more_than_its_size_and_time():
    with open("a.csv", "w") as file:
        file.write("x\n1\n2\n")
    arguments, before = stop_after_one_input("h.barn", "a.csv", "b.root"), os.stat("a.csv")
    with open("a.csv", "w") as file:
        file.write("x\n3\n4\n")
    os.utime("a.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "'a.csv' has changed" in barn_error(*arguments)


def test_another_seed_or_build_is_refused(here):
    arguments = stop_after_one_input("h.barn", "a.root", "b.root")
    assert "another seed" in barn_error(*arguments, "--seed", 3)
    body = read_checkpoint(here / "state").replace('"build":"', '"build":"0')
    write_checkpoint(here / "state", 2, body)
    assert "another build of barn" in barn_error(*arguments)


def read_checkpoint(path):
    """What follows its first line, with the result as JSON."""
    lines, signature, rest = path.read_bytes().split(b"\n", 1)[1].partition(b"PK\3\4")
    return lines.decode() + package.Result._from_bytes(signature + rest).to_json()


def write_checkpoint(path, version, body):
    path.write_text(f"barn-checkpoint/{version} {xxhash.xxh3_64_hexdigest(body.encode())}\n{body}")


@pytest.mark.parametrize("name", ['"table.root"', '"table" + ".root"'])
def test_a_checkpoint_of_version_1_goes_on_if_it_can_vouch_for_every_file(here, name):
    text = f'weight(lookup({name}, "sf")(x))\n' + FILL
    (here / "h.barn").write_text(text)
    write_table("table.root", 2)
    arguments = stop_after_one_input("h.barn", "a.root", "b.root")
    job, stretch, result = read_checkpoint(here / "state").split("\n", 2)
    files = {} if "+" in name else {"table.root": base64.b64encode((here / "table.root").read_bytes()).decode()}
    bundle = {"format": "barn-analysis/1", "kind": "statements", "text": text, "seed": 0, "cuts": [], "binning": []}
    analysis = hashlib.sha256(json.dumps({**bundle, "files": files}, separators=(",", ":")).encode()).hexdigest()
    status = os.stat("a.root")
    stamp = xxhash.xxh3_64_intdigest(struct.pack("3q", status.st_size, *divmod(status.st_mtime_ns, 10**9)))
    result = json.dumps({key: value for key, value in json.loads(result).items() if key != "made_from"})
    write_checkpoint(here / "state", 1, f"{analysis} {job}\n{stretch.rsplit(maxsplit=1)[0]} {stamp}\n{result}")
    if files:
        resumed = barn_json(*arguments, "--profile")
        assert total(resumed) == 40 and sum(row["events"] for row in resumed["profile"]) == 10
    else:
        assert "kept no record" in barn_error(*arguments)


SCRIPT = """
import numpy as np, barn, helpers
FACTOR, TABLE, NAMES = 2, np.array([1.0, 3.0]), {"a", "b", "c", "d"}
class Model:
    def __init__(self, bias): self.bias = bias
    def predict(self, x): return 0 * x + self.bias
model = Model(1)
def make(power):
    return barn.batched(lambda x, offset=0: model.predict(x) ** power * FACTOR * TABLE[0] * helpers.one() + offset
                        + 0 * len(NAMES))
result = barn.open("a.root", "b.root", threads=1).run(
    "weight(f(x)); hist('x', x, bins=1, range=(0, 100))", functions={"f": make(1)}, checkpoint="state", profile=True)
print(result["x"].sum(), sum(row["events"] for row in result.profile))
"""


def test_a_python_function_cannot_change_under_a_checkpoint(here):
    def run(script):
        environment = {**os.environ, "PYTHONPATH": str(PROJECT / "python")}
        return subprocess.run([sys.executable, "-B", "-c", script], env=environment, capture_output=True, text=True)

    (here / "helpers.py").write_text("def one(): return 1\n")
    os.rename("b.root", "away.root")
    (here / "b.root").write_text("root")
    assert "b.root" in run(SCRIPT).stderr
    os.rename("away.root", "b.root")
    assert "other code or data in a function" in run(SCRIPT.replace("* FACTOR", "/ FACTOR")).stderr
    assert run("predict = 1  # is not model.predict, and moves every line\n" + SCRIPT).stdout.split() == ["40.0", "10"]


@pytest.mark.parametrize(
    "old, new",
    [
        ("= 2,", "= 4,"),
        ("[1.0, 3.0]", "[1.5, 3.0]"),
        ("Model(1)", "Model(2)"),
        ("+ self.bias", "- self.bias"),
        ("make(1)", "make(2)"),
        ("offset=0", "offset=1"),
        ("return 1", "return 2"),
    ],
)
def test_all_that_a_function_refers_to_counts(old, new):
    def made_from(text):
        helpers = type(sys)("helpers")
        script, helper_text = text.split("###")
        exec(helper_text, vars(helpers))
        space = {"__name__": "__main__", "helpers": helpers}
        exec(script.replace(", helpers\n", "\n").replace('checkpoint="state", ', ""), space)
        return json.loads(space["result"].to_json())["made_from"]

    text = SCRIPT + "###def one(): return 1"
    assert made_from(text) == made_from(text) != made_from(text.replace(old, new))


def test_the_checkpoint_outlives_a_failed_output(here):
    arguments = ["run", "h.barn", "a.root", "b.root", "--checkpoint", "state"]
    with open("/dev/full", "w") as full:
        assert subprocess.run([BARN, *arguments, "--json"], stdout=full, stderr=subprocess.DEVNULL).returncode == 1
    result = barn_json(*arguments, "--profile")
    assert total(result) == 20 and sum(row["events"] for row in result["profile"]) == 0
    assert not (here / "state").exists()


def test_a_file_that_was_skipped_is_read_when_the_run_goes_on(here):
    arguments = ["run", "h.barn", "a.root", "late.root", "--skip-bad-files", "--checkpoint", "state"]
    with open("/dev/full", "w") as full:
        assert subprocess.run([BARN, *arguments, "--json"], stdout=full, stderr=subprocess.DEVNULL).returncode == 1
    write_events("late.root")
    result = barn_json(*arguments)
    assert total(result) == 20 and result["skipped"] == []


def test_a_summary_is_not_continued_with_another_table():
    write_table("table.root", 2)
    weight = 'lookup("table.root", "sf")(x)'
    barn("model", "pca", "a.root", "--features", "x", "--weight", weight, "--save-summary", "s.json")
    write_table("table.root", 3)
    assert "another version of 'table.root'" in barn_error("model", "pca", "s.json", "b.root")


def test_a_skim_knows_the_code_of_its_functions(monkeypatch):
    monkeypatch.setenv("BARN_STORE", "store")
    for name, function in {"a": lambda x: x + 1, "b": lambda x: x + 1, "c": lambda x: x + 2}.items():
        package.store.skim(package.open("a.root"), f"/store/{name}", "keep(y=f(x))", functions={"f": function})
    a, b, c = (package.store.show(f"/store/{name}")["analysis"]["hash"] for name in "abc")
    assert a == b != c


# One path, one file


def test_paths_that_resolve_to_one_path_are_one_file(here):
    os.symlink("a.root", "link.root"), os.symlink(".", "again"), os.link("a.root", "hard.root")
    shutil.copy("a.root", "copy.root")
    (here / "list.txt").write_text("a.root\n./a.root\n")
    same = ["a.root", "a*.root", "link.root", "again/a.root", here / "a.root", f"file://{here}/a.root", "@list.txt"]
    assert total(barn_json("run", "h.barn", *same)) == 10
    assert total(barn_json("run", "h.barn", "a.root", "hard.root", "copy.root")) == 30
    assert total(barn_json("run", "h.barn", "a.root", "/store/a.root", env={"BARN_STORE": str(here)})) == 10
    assert package.open("a.root", "link.root").count() == 10


def test_two_samples_may_share_a_file(here):
    a = {"files": ["a.root", "./a.root"], "cross_section": 10}
    result = barn_json("run", "h.barn", "--samples", write_samples(here / "s.json", a=a, b=a))
    assert [sample["events"] for sample in result["samples"].values()] == [10, 10]


def test_a_parquet_file_is_one_file_too():
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table({"x": [1.0, 2.0]}), "p.parquet")
    assert package.open("p.parquet", "*.parquet", "./p.parquet").count() == 2
    with pytest.raises(package.Error, match="count twice"):
        package.open("p.parquet").run(FILL) + package.open("./p.parquet").run(FILL)


# Merges


def saved(name, *arguments):
    barn("run", *arguments, "-o", name)
    return name


def refusal(*files):
    message = barn_error("merge", *files, "-o", "sum.json")
    assert not os.path.exists("sum.json")
    with pytest.raises(package.Error):
        package.load(files[0]) + package.load(files[1])
    return message


def test_events_are_not_merged_twice():
    first = saved("a.json", "h.barn", "a.root")
    assert "count twice; --force" in refusal(first, first)
    assert total(barn_json("merge", first, first, "--force")) == 20
    assert "count twice" in refusal(first, saved("both.json", "h.barn", "a.root", "b.root"))
    assert "count twice" in refusal(saved("one.root", "h.barn", "a.root"), saved("two.root", "h.barn", "a.root"))
    os.symlink("a.root", "link.root")
    assert "count twice" in refusal(first, saved("link.json", "h.barn", "link.root"))
    shutil.copy("a.root", "copy.root")
    assert total(barn_json("merge", first, saved("copy.json", "h.barn", "copy.root"))) == 20
    os.rename("a.root", "moved.root")
    assert "count twice" in refusal(first, saved("moved.json", "h.barn", "moved.root"))
    write_events("a.root")
    assert total(barn_json("merge", first, saved("anew.json", "h.barn", "a.root"))) == 20


def test_python_adds_no_result_twice():
    a, b = (package.open({"x": np.arange(3.0)}).run(FILL) for _ in range(2))
    assert (a + b)["x"].sum() == 6
    for first, second in (a, a), (a + b, a), (a, pickle.loads(pickle.dumps(a))):
        with pytest.raises(package.Error, match="count twice"):
            first + second
    assert a.merge(a, force=True)["x"].sum() == 6


def test_results_of_different_runs_are_not_merged(here):
    (here / "h.barn").write_text('weight(lookup("table" + ".root", "sf")(x))\n' + FILL)
    (here / "other.barn").write_text(FILL)
    write_table("table.root", 2)
    first = saved("a.json", "h.barn", "a.root")
    assert total(barn_json("merge", first, saved("b.json", "h.barn", "b.root"))) == 40
    assert "another analysis" in refusal(first, saved("b.json", "other.barn", "b.root"))
    assert "another analysis" in refusal(
        saved("a-h.root", "h.barn", "a.root"), saved("b-h.root", "other.barn", "b.root")
    )
    assert "another seed" in refusal(first, saved("b.json", "h.barn", "b.root", "--seed", 1))
    write_table("table.root", 3)
    assert "another version of 'table.root'" in refusal(first, saved("b.json", "h.barn", "b.root"))
    assert total(barn_json("merge", first, "b.json", "--force")) == 50


def part(here, name, file, sample="mc", **keys):
    keys = {"files": file, **({} if keys.get("is_data") else {"cross_section": 10}), **keys}
    names = ["--root-names", "{histogram}"] if name.endswith(".root") else []
    return saved(name, "h.barn", "--samples", write_samples(here / "s.json", **{sample: keys}), *names)


@pytest.mark.parametrize("keys", [{"weight": "w"}, {"year": 2018}, {"year": 2017, "era": "B"}])
def test_parts_of_a_sample_have_the_same_weight_and_constants(here, keys):
    first = part(here, "a.json", "a.root", year=2017)
    assert "other constants for sample 'mc'" in refusal(first, part(here, "b.json", "b.root", **{"year": 2017, **keys}))


def test_samples_that_open_different_files_merge_to_the_whole(here):
    (here / "h.barn").write_text('weight(lookup(sample.table, "sf")(x))\n' + FILL)
    write_table("p.root", 2), write_table("q.root", 3)
    p = {"files": "a.root", "cross_section": 10, "table": "p.root"}
    q = {**p, "table": "q.root"}
    whole = barn_json("run", "h.barn", "--samples", write_samples(here / "all.json", p=p, q=q))
    merged = barn_json("merge", part(here, "p.json", "a.root", "p", **p), part(here, "q.json", "a.root", "q", **q))
    assert total(merged) == 50 and merged["made_from"] == whole["made_from"]


def test_normalised_parts_of_one_sample_are_not_added(here):
    first = part(here, "a-h.root", "a.root")
    assert list(uproot.open(first)) == ["x;1", "barn_normalised;1"]
    assert "sample 'mc' scaled" in refusal(first, part(here, "b-h.root", "b.root"))
    barn("merge", first, part(here, "other.root", "a.root", "other"), "-o", "two.root")
    assert uproot.open("two.root")["x"].values().tolist() == [20]
    assert "sample 'mc' scaled" in refusal("two.root", "b-h.root")
    data = part(here, "data.root", "b.root", "data", is_data=True)
    assert "data in one and simulation" in refusal(first, data)
    assert total(barn_json("merge", data, part(here, "more.root", "a.root", "data", is_data=True))) == 20
    a, b = (package.load(part(here, f"{name}.json", f"{name}.root")) for name in "ab")
    assert (a + b)["x"].sum() == 10
    with pytest.raises(package.Error, match="sample 'mc' scaled"):
        a.samples["mc"] + b.samples["mc"]


def test_a_result_without_a_record_is_known_by_its_hash(here):
    old = barn_json("run", "h.barn", "a.root")
    del old["made_from"]
    (here / "old.json").write_text(json.dumps(old))
    assert total(barn_json("merge", "old.json", saved("b.json", "h.barn", "b.root"))) == 20
    assert "another analysis" in refusal("old.json", saved("b.json", "h.barn", "b.root", "--where", "x > 1"))


# ROOT files from other programs


def write_labelled(path, **counts):
    import hist

    histogram = hist.Hist(hist.axis.StrCategory(list(counts)))
    histogram[:] = list(counts.values())
    with uproot.recreate(path) as file:
        file["x"] = histogram
    return path


def test_labelled_bins_add_only_to_the_same_labels():
    first = write_labelled("1.root", ee=100, mm=1)
    assert total(barn_json("merge", first, write_labelled("2.root", ee=100, mm=1))) == 200
    assert "other labels" in refusal(first, write_labelled("3.root", mm=1, ee=100))
    assert "other labels" in barn_error("merge", first, "3.root", "--force")
    barn("merge", first, "2.root", "-o", "12.root")
    added = uproot.open("12.root")["x"]
    assert dict(zip(added.axis().labels(), added.values(), strict=True)) == {"ee": 200, "mm": 2}
    assert added.member("fXaxis").member("fBits2") == 3  # so that hadd goes by the labels
    many = {f"µ {i}%\n": i for i in range(12)}
    barn("merge", write_labelled("many.root", **many), "-o", "copy.root")
    assert uproot.open("copy.root")["x"].axis().labels() == list(many)
    assert "other labels" in refusal("12.root", "3.root")
    assert "named twice" in barn_error("merge", first, f"./{first}")


def test_means_are_pooled():
    from uproot.writing.identify import to_TAxis, to_TProfile

    for path in "1.root", "2.root":
        sums, entries = np.array([0, 21.0, 0]), np.array([0, 2.0, 0])
        with uproot.recreate(path) as file:
            axis = to_TAxis("xaxis", "", 1, 0, 1)
            file["x"] = to_TProfile("x", "", sums, 2, 2, 2, 0, 0, 0, 0, sums**2, entries, entries, axis)
    assert total(barn_json("merge", "1.root")) == 10.5
    pooled = barn_json("merge", "1.root", "2.root")["histograms"]["x"]["storage"]
    assert (pooled["values"], pooled["sum_of_weights"]) == ([0, 10.5, 0], [0, 4, 0])


def test_other_objects_are_not_dropped():
    for path in "a.root", "b.root":
        with uproot.update(path) as file:
            file["x"] = file["folder/y"] = np.array([3.0]), np.array([0.0, 1.0])
    assert "the TTree 't'" in refusal("a.root", "b.root")
    done = barn("merge", "a.root", "b.root", "--force", "--json")
    assert total(json.loads(done.stdout)) == 6 and "left out" in done.stderr
