"""The build for 64-bit Arm, under an emulator, gives the bits of the build for x86-64.

BARN_SEEDS=FIRST:END runs other random analyses.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import h5py
import numpy as np
import pytest
import uproot
from harness import BARN, BUILD, PROJECT, barn, public_data
from language.events import make_events, write_events
from language.programs import make_program
from outside import trees

pytestmark = [
    pytest.mark.system,
    pytest.mark.timeout(1800),  # with the build
    pytest.mark.skipif(platform.machine() != "x86_64", reason="it compares with x86-64"),
    pytest.mark.skipif(not shutil.which("apt-get"), reason="the build takes Debian's packages"),
]

ARM_BUILD = BUILD.with_name(BUILD.name + "-arm")
# Pages of 64 KiB, as many Arm servers have.
EMULATOR = ["qemu-aarch64", "-cpu", "cortex-a72", "-p", "65536", "-L", ARM_BUILD / "sysroot"]
COMMANDS = {"x86": [BARN], "arm": [*EMULATOR, ARM_BUILD / "barn"]}
SEEDS = range(*map(int, os.environ.get("BARN_SEEDS", "0:12").split(":")))
MATHS = (
    "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp expm1 log log2 log10 log1p erf erfc gamma lgamma"
)


@pytest.fixture(scope="module", autouse=True)
def arm_build():
    done = subprocess.run(["make", "arm", f"ARM_BUILD={ARM_BUILD}"], cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr


def bits(array):
    """Its shape and its bytes, so that NaNs and zeros are equal only with equal signs."""
    form, length, buffers = ak.to_buffers(ak.to_packed(array))
    return form.to_json(), length, {name: buffer.tobytes() for name, buffer in buffers.items()}


def content(path):
    """All of a file but the times and the random identifiers in it."""
    if path.suffix == ".root":
        with uproot.open(path) as file:
            return {
                name: bits(item.arrays())
                if hasattr(item, "arrays")
                else (item.values(True).tobytes(), item.variances(True).tobytes())
                for name, item in file.items(filter_classname=["TTree", "*RNTuple", "TH*"])
            }
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            file.visit((names := []).append)
            found = {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}
            return {name: data.tolist() if data.dtype == object else data.tobytes() for name, data in found.items()}
    return path.read_text()


@pytest.fixture
def agree(tmp_path):
    """Runs a command on both, each in its own directory. They must print, and write with -o, the same."""

    def run(machine, arguments):
        (directory := tmp_path / machine).mkdir(exist_ok=True)
        done = subprocess.run([*COMMANDS[machine], *arguments], cwd=directory, capture_output=True, text=True)
        if done.returncode:
            return {"status": done.returncode, "message": done.stderr}
        outputs = [directory / name for option, name in zip(arguments, arguments[1:], strict=False) if option == "-o"]
        found = {path.name: content(path) for path in outputs}
        assert {} not in found.values(), "a file has nothing to compare"
        for path in outputs:
            path.rename(path.with_stem("last"))
        return {"status": 0, "printed": done.stdout, **found}

    def compare(*arguments, may_fail=False):
        with ThreadPoolExecutor() as pool:
            x86, arm = pool.map(run, COMMANDS, [list(map(str, arguments))] * 2)
        assert x86["status"] in ((0, 1) if may_fail else (0,)), x86
        different = [key for key in x86.keys() | arm.keys() if x86.get(key) != arm.get(key)]
        assert not different, f"{arguments}: see {tmp_path}; {arm.get('message', '')}"
        return x86

    return compare


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """They are rich in empty lists, NaN, ties and bin edges."""
    return write_events(tmp_path_factory.mktemp("events") / "events.root", make_events(seed=2, count=1500))


def write_csv(path, formats="%r", **columns):
    lines = [
        ",".join(formats % value for value in row) for row in zip(*(c.tolist() for c in columns.values()), strict=True)
    ]
    path.write_text("\n".join([",".join(columns), *lines, ""]))
    return path


def test_the_c_tests_pass():
    done = subprocess.run(
        ["ctest", "--test-dir", ARM_BUILD, "-j2", "--output-on-failure", "--no-tests=error"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("widest", ["", "neon", "baseline", "avx2"])
def test_the_kernels_are_neon(widest, events):
    command = [*COMMANDS["arm"], "explain", "--steps", PROJECT / "bench/adl/q1.barn", events]
    assert "Steps (neon)" in subprocess.check_output(command, env=os.environ | {"BARN_ISA": widest}, text=True)


@pytest.mark.parametrize("query", range(1, 9))
@pytest.mark.parametrize("sample", ["toy", "open data"])
def test_adl(query, sample, events, agree):
    path = events if sample == "toy" else public_data("cms", "Run2012B_SingleMu_1000.root")
    result = agree("run", PROJECT / f"bench/adl/q{query}.barn", path, "--json", "-o", "result.json")
    assert all(sum(h["storage"]["values"]) > 0 for h in json.loads(result["printed"])["histograms"].values())


def run_text(agree, path, text, data, **options):
    path.write_text(text)
    return agree("run", path, data, "--json", *(["-o", "rows.jsonl"] if "keep(" in text else []), **options)


@pytest.mark.parametrize("name", ["numbers", "vectors", "outputs", "variations"])
def test_cases_of_the_language(name, events, agree, tmp_path):
    cases = re.split(r"^# --- .*\n", (PROJECT / f"tests/language/cases/{name}.barn").read_text(), flags=re.M)[1:]
    runs = [
        run_text(agree, tmp_path / "case.barn", text, events, may_fail=True) for text in cases if "# error" not in text
    ]
    assert sum(run["status"] == 0 for run in runs) > 0.8 * len(runs)


def test_random_analyses(events, agree, tmp_path):
    runs = [run_text(agree, tmp_path / "random.barn", make_program(seed), events, may_fail=True) for seed in SEEDS]
    assert sum(run["status"] == 0 for run in runs) > len(runs) / 2


@pytest.mark.parametrize("output", [["rows.root"], ["rows.root", "--rntuple"], ["rows.h5"]], ids=" ".join)
def test_maths_and_nan_in_written_rows(output, events, agree, tmp_path):
    """The invalid operations of x86-64 give a NaN with its sign set, and those of Arm one without."""
    (tmp_path / "a.barn").write_text(
        "".join(f"keep({name}={name}(Jet.eta * x))\n" for name in MATHS.split())
        + """
bad = sqrt(-1 - y * y)
keep(bad=bad, negated=-bad, mixed=bad * x, folded=inf - inf, listed=Jet.pt * inf * 0, copied=x, narrow=y)
keep(sign=copysign(1, bad), root=copysign(sqrt(abs(y)), bad), keyed=gauss(0, 1, key=(entry, bad)))
keep(angle=atan2(x, y), power=abs(y) ** x, length=hypot(x, y), rest=x % y, constant=sinh(0.7) + log10(0.3))
keep(rounded=round(MET.pt * 10.0 ** (entry % 300), -(entry % 300)))
keep(mass=[(a + b).mass for a, b in combinations(Jet, 2)])
"""
    )
    agree("run", tmp_path / "a.barn", events, "--json", "-o", *output)
    written = tmp_path / "x86" / ("last." + output[0].split(".")[1])
    agree("scan", "bad, sin, mass, narrow", written, "--json")


def test_corrections(agree, tmp_path):
    chance = np.random.default_rng(1)
    x, y, n = chance.uniform(-3, 3, 3000), chance.uniform(0.1, 6, 3000), chance.integers(-1, 7, 3000)
    table = write_csv(tmp_path / "rows.csv", x=x, y=y, n=n)
    parts = [trees.correction(name, tree) for name, tree in trees.TREES.items()]
    (path := tmp_path / "c.json").write_text(json.dumps({"schema_version": 2, "corrections": parts}))
    calls = [f"correction('{path}', '{name}')(x, y, n, 'up')" for name in trees.TREES]
    calls.append(f"correction('{path}', 'random-normal')(sqrt(x), y, n, 'up')")
    agree("scan", ", ".join(calls), table, "--json")


@pytest.fixture(scope="module")
def ttbar(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ttbar")
    subprocess.run([sys.executable, PROJECT / "examples/ttbar/make_samples.py", directory, "5000"], check=True)
    return "run", PROJECT / "examples/ttbar/ttbar.barn", "--samples", directory / "samples.json"


def test_ttbar_with_its_variations(ttbar, agree):
    result = agree(*ttbar, "-j", 3, "--json", "-o", "result.json", "-o", "result.root")
    assert len(json.loads(result["printed"])["samples"]["ttbar"]["variations"]) == 10


@pytest.mark.parametrize("ending", [".json", ".zip"])
def test_results_of_the_two_merge(ending, ttbar, agree, tmp_path):
    parts = [tmp_path / (machine + ending) for machine in COMMANDS]
    for command, part, samples in zip(
        COMMANDS.values(), parts, (["data", "wjets"], ["ttbar", "single_top"]), strict=True
    ):
        subprocess.run([*command, *ttbar, *(f"--sample={name}" for name in samples), "-o", part], check=True)
    merged, whole = json.loads(agree("merge", *parts, "--json")["printed"]), json.loads(barn(*ttbar, "--json").stdout)
    for name, sample in whole["samples"].items():
        for key in "histograms", "cutflow", "variations":
            assert merged["samples"][name][key] == sample[key]


@pytest.fixture
def table(tmp_path):
    chance = np.random.default_rng(3)
    a, b, w = chance.normal(size=4000), chance.normal(1e3, 5, 4000), chance.uniform(0.5, 2, 4000)
    y = 0.02 * a + 0.01 * b + chance.normal(size=4000)
    return write_csv(tmp_path / "table.csv", a=a, b=b.round(3), w=w, y=y, kind=(y > 10).astype(int))


@pytest.mark.parametrize(
    ("model", "prediction"),
    [
        ("linear --target y --features a,b --weight w", "--interval 0.95"),
        ("logistic --target kind --features a,b", ""),
        ("bayes --target kind --features a,b", ""),
        ("kmeans -k 3 --features a,y", ""),
    ],
)
def test_models(model, prediction, table, agree, tmp_path):
    agree("model", *model.split(), table, "--json", "-o", "model.json")
    agree("model", "predict", tmp_path / "arm/last.json", table, *prediction.split(), "-o", "rows.csv")


def test_efficiencies_and_profiles(table, agree, tmp_path):
    text = """
efficiency("e", a, y > 10, bins=40, range=(-3, 3))
profile("p", a, y, bins=40, range=(-3, 3), weight=w)
"""
    run_text(agree, tmp_path / "a.barn", text, table)


def test_cells_of_csv(agree, tmp_path):
    """Decimals of every length, and quotes across the 64 bytes that are scanned together."""
    chance, lines = np.random.default_rng(4), ["number,text,whole"]
    for size, digits, letters in chance.integers(0, [17, 17, 90], (5000, 3)):
        text = "".join(chance.choice(["a", ",", '""', "\n", "é"], letters, p=[0.8, 0.05, 0.05, 0.05, 0.05]))
        lines.append(f'{chance.normal() * 10.0**size:.{digits}f},"x{text}",{int(chance.normal() * 10.0**size)}')
    (tmp_path / "cells.csv").write_text("\r\n".join(lines))
    rows = agree("scan", "number, text, whole", tmp_path / "cells.csv", "--json")["printed"].splitlines()
    assert [json.loads(row)["number"] for row in rows] == [float(line.partition(",")[0]) for line in lines[1:]]


@pytest.mark.parametrize("name", ["ttree-features.root", "rntuple-features.root"])
def test_every_encoding_is_read_alike(name, agree):
    path = PROJECT / "tests/fixtures" / name
    with uproot.open(path) as file:
        tables = file.keys(cycle=False, filter_classname=["TTree", "*RNTuple"])
    runs = [agree("stats", path, "--tree", table, "--json", may_fail=True) for table in tables]
    assert any(run["status"] == 0 for run in runs)
