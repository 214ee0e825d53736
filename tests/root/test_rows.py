"""Rows that barn writes to ROOT files, as uproot, ROOT, hadd and barn itself read them."""

import json
import re
import shutil
import subprocess
import zlib
from pathlib import Path

import awkward as ak
import barn as package
import h5py
import numpy as np
import pytest
import uproot
from harness import BARN, PROJECT, barn, barn_json, public_data
from parallel.launch import mpirun

KINDS = pytest.mark.parametrize("kind", [[], ["--rntuple"]], ids=["ttree", "rntuple"])
NUMBERS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]
ROWS = 30


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def values_of(type_name, count, chance):
    if type_name == "string":
        return ak.Array([["", "mu", "µ" * 200][i] for i in chance.integers(0, 3, count)])
    if type_name == "bool" or type_name.startswith("float"):
        return ak.Array((chance.integers(-1, 2, count) * chance.integers(1, 99, count) / 4).astype(type_name))
    limits = np.iinfo(type_name)
    return ak.Array(chance.choice(np.array([limits.min, limits.max, 0, 1, 100], type_name), count))


@pytest.fixture(scope="module")
def every_type(tmp_path_factory):
    """Each type as a value, in lists, and in lists of lists, and then each of these with values missing."""
    chance, columns = np.random.default_rng(1), {}
    for type_name in [*NUMBERS, "string"]:
        for depth in range(3):
            counts = []
            for _ in range(depth):
                counts.append(chance.integers(0, 4, counts[-1].sum() if counts else ROWS))
            values = values_of(type_name, counts[-1].sum() if counts else ROWS, chance)
            gappy = ak.to_packed(ak.mask(values, chance.random(len(values)) < 0.7))
            for ending, column in ("", values), ("gaps", gappy):
                for lengths in reversed(counts):
                    column = ak.unflatten(column, lengths)
                columns[f"{type_name}d{depth}{ending}"] = column
    path = tmp_path_factory.mktemp("rows") / "every.root"
    with uproot.recreate(path) as file:
        file.mkrntuple("Events", ak.Array(columns))
    return path, columns


def slim(text, *arguments, **options):
    Path("a.barn").write_text(text)
    return barn("run", "a.barn", *arguments, **options)


def write(name, events, **tables):
    with uproot.recreate(name) as file:
        for key, columns in {"Events": events, **tables}.items():
            columns = {column: ak.Array(values) for column, values in columns.items()}
            file.mktree(key, {column: values.type.content for column, values in columns.items()})
            file[key].extend(columns)


def read(name, table="Events"):
    with uproot.open(name) as file:
        return {key: file[table][key].array().tolist() for key in file[table].keys(recursive=False)}


def scanned(name, expressions):
    return [json.loads(line) for line in barn("scan", expressions, name, "--json").stdout.splitlines()]


def flat(value):
    return [leaf for item in value for leaf in flat(item)] if isinstance(value, list) else [value]


def with_gaps(values, flags):
    if isinstance(values, list):
        return [with_gaps(*pair) for pair in zip(values, flags, strict=True)]
    return values if flags else None


@KINDS
def test_every_type_and_nesting(every_type, kind):
    path, columns = every_type
    slim('keep("*")', path, "-o", "out.root", *kind)
    found, table = read("out.root"), uproot.open("out.root")["Events"]
    for name, column in columns.items():
        values = with_gaps(found[name], found[name + "_valid"]) if "gaps" in name and not kind else found[name]
        assert values == column.tolist(), name
        assert str(table[name].array().type).rstrip("]").endswith(name.split("d")[0]), name
    assert scanned("out.root", ", ".join(columns)) == ak.Array(columns).tolist()


@pytest.fixture
def nano():
    chance, count = np.random.default_rng(2), 150_000  # three clusters
    counts = chance.poisson(2, count)
    muons = {"pt": chance.exponential(20, counts.sum()).astype("f4"), "charge": chance.choice([-1, 1], counts.sum())}
    events = {
        "event": np.arange(count, dtype="u8"),
        "Muon": ak.unflatten(ak.zip(muons), counts),
        "HLT_IsoMu24": chance.random(count) < 0.5,
        "HLT_IsoTkMu24": chance.random(count) < 0.5,
        "HLT_Ele27": chance.random(count) < 0.5,
    }
    write("nano.root", events)
    shutil.copy("nano.root", "copy.root")
    return ak.Array(events)


@KINDS
def test_slimming_keeps_order_and_types(nano, kind):
    text = 'Muon = Muon[Muon.pt > 9]\nMuon.q = -Muon.charge\ncut("mu", len(Muon))\nkeep("Muon", "HLT_Iso*", n=event)'
    slim(text, "nano.root", "copy.root", "-o", "out.root", "-j", 3, *kind)
    muons = nano.Muon[nano.Muon.pt > 9]
    passed = ak.num(muons) > 0
    expected = {"nMuon": ak.values_astype(ak.num(muons), "i4"), "Muon_charge": muons.charge, "Muon_pt": muons.pt}
    expected |= {"Muon_q": -muons.charge, "HLT_IsoMu24": nano.HLT_IsoMu24, "HLT_IsoTkMu24": nano.HLT_IsoTkMu24}
    expected["n"] = nano.event
    found = uproot.open("out.root")["Events"].arrays()
    assert found.fields == list(expected)
    for name, values in expected.items():
        assert ak.array_equal(found[name], ak.concatenate([values[passed]] * 2)), name
    assert kind or uproot.open("out.root")["Events"]["Muon_pt"].title == "Muon_pt[nMuon]/F"


def test_patterns():
    write("in.root", {"x": [1, 2], "x_err": [3, 4], "xy": [5, 6], "Jet": [[{"pt": 5.0}, {"pt": 50.0}], []]})
    slim('x = 10 * x\nJet = Jet[Jet.pt > 9]\nkeep("*", "!x_*")', "in.root", "-o", "out.root")
    assert read("out.root") == {"x": [10, 20], "xy": [5, 6], "nJet": [1, 0], "Jet_pt": [[50], []]}
    assert uproot.open("out.root")["Events"]["nJet"].typename == "int32_t"
    slim('Jet.pt *= 2\nJet.e2 = Jet.pt + 1\nkeep("x", "Jet")', "in.root", "-o", "out.root")
    jets = {"nJet": [2, 0], "Jet_pt": [[10, 100], []], "Jet_e2": [[11, 101], []]}
    assert read("out.root") == {"x": [1, 2], "x_err": [3, 4], **jets}
    for call, message in [
        ('keep("Jte")', "did you mean 'Jet'"),
        ('keep("Mu*")', "no column matches 'Mu*'"),
        ('ht = 1\nkeep("ht")', "write keep(ht=ht)"),
        ("keep(x)", "patterns of columns and named values"),
        ('keep("!x")', 'begin with "*"'),
        ('keep("Jet", Jet=Jet)', "both need the name 'Jet_pt'"),
    ]:
        assert message in slim(call, "in.root", "-o", "bad.root", status=1).stderr
    assert not Path("bad.root").exists()


PARTING = "keep(a_x=[event], a_y=[1, 2] if event == 140_000 else [3], nb=len(Muon) + (event == 70_000), b=Muon.pt)"


def titles(name):
    return {
        branch.name: branch.title if "/" in branch.title else branch.typename
        for branch in uproot.open(name)["Events"].branches
    }


@KINDS
def test_lists_that_may_part_carry_their_own_lengths(nano, kind):
    slim(PARTING, "nano.root", "-o", "out.root", *kind)
    found = uproot.open("out.root")["Events"].arrays()
    assert found.fields == ["na", "a_x", "a_y", "nb", "b"]
    assert ak.all(found.na == 1) and ak.array_equal(found.b, nano.Muon.pt) and found.a_y[140_000].tolist() == [1, 2]
    assert ak.all(ak.num(found.a_y) == 1 + (nano.event == 140_000)) and ak.sum(found.nb - ak.num(nano.Muon)) == 1


LAYOUT = """
Jet.twice = 2 * Jet.pt
keep("Jet", "hit", Jet_hard=[j.pt for j in Jet if j.pt > 9], good=Jet[Jet.pt > 9])
keep(nsoft=len(Jet), soft=Jet.pt[Jet.pt < 9])
"""


def write_agreeing_and_not():
    """In the first file all lists happen to be as long as their namesakes. Returns what the two give together."""
    jets = [[{"pt": 20.0, "eta": 1.0}], [], [{"pt": 30.0, "eta": 2.0}, {"pt": 40.0, "eta": 3.0}]]
    write("same.root", {"Jet": jets, "hit_x": [[1], [2], []], "hit_t": [[3], [4], []]})
    write("other.root", {"Jet": [[{"pt": 5.0, "eta": 4.0}]], "hit_x": [[5]], "hit_t": [[6, 7]]})
    return {"Jet_hard": [[20], [], [30, 40], []], "hit_t": [[3], [4], [], [6, 7]], "soft": [[], [], [], [5]]}


def test_the_layout_depends_on_the_schema_and_the_text_alone():
    write_agreeing_and_not()
    for name, where in ("same", "True"), ("other", "True"), ("same", "False"):
        slim(LAYOUT, f"{name}.root", "-o", "out.root", "--where", where)
        assert titles("out.root") == {
            "nJet": "nJet/I",
            **{f"Jet_{field}": f"Jet_{field}[nJet]/D" for field in ("pt", "eta", "twice")},
            "Jet_hard": "std::vector<double>",
            "nhit": "nhit/I",
            "hit_x": "std::vector<int64_t>",
            "hit_t": "std::vector<int64_t>",
            "ngood": "ngood/I",
            **{f"good_{field}": f"good_{field}[ngood]/D" for field in ("pt", "eta", "twice")},
            "nsoft": "nsoft/L",
            "soft": "std::vector<double>",
        }


def test_each_format_tells_which_lists_are_alike():
    events = ak.Array({"Jet": [[{"pt": 20.0, "eta": 1.0}], []], "n": [0, 1]})
    write("tree.root", {"Jet": events.Jet, "n": events.n})
    with uproot.recreate("rntuple.root") as file:
        file.mkrntuple("Events", events)
    ak.to_parquet(events, "rows.parquet")
    with h5py.File("tables.h5", "w") as file:
        file.update({"Events/event": [0, 1], "Jet/event": [0], "Jet/pt": [20.0], "Jet/eta": [1.0]})
    Path("numbers.csv").write_text("event\n0\n1\n")
    Path("rows.csv").write_text("event,pt,eta\n0,20.0,1.0\n")
    counted = {"Jet_pt": "Jet_pt[nJet]/D", "Jet_eta": "Jet_eta[nJet]/D"}.items()
    for words in (
        "tree.root",
        "rntuple.root",
        "rows.parquet",
        "tables.h5 --tree Events",
        "numbers.csv --friend tree.root",
    ):
        slim('keep("Jet")', *words.split(), "-o", "out.root")
        assert titles("out.root").items() >= counted, words
    slim("keep(Jet_pt=rows.pt, Jet_eta=rows.eta)", "rows.csv", "--event-key", "event", "-o", "out.root")
    assert titles("out.root").items() >= counted
    slim('cut("first", n == 0)\nkeep("nJet", "Jet")', "tree.root", "-o", "out.root", "--aligned")
    assert titles("out.root").items() >= counted and read("out.root")["Jet_pt"] == [[20], []]
    write("friend.root", {"Jet_more": [[1.5, 2.5], []], "k": [0, 1]})
    slim('keep("Jet")', "tree.root", "--friend", "friend.root", "-o", "out.root")
    assert titles("out.root").items() >= counted and read("out.root")["Jet_more"] == [[1.5, 2.5], []]


@KINDS
@pytest.mark.parametrize("compression", ["none", "zlib", "lz4:1", "lz4", "lzma:1", "ZSTD:9"])
def test_compression(kind, compression):
    events = {"x": np.arange(3000) // 7, "v": [[1.5] * (i % 3) for i in range(3000)]}
    write("in.root", events)
    barn("scan", "x, v", "in.root", "-o", "out.root", "--compression", compression, *kind)
    assert read("out.root")["v"] == events["v"] and read("out.root")["x"] == events["x"].tolist()
    assert [row["v"] for row in scanned("out.root", "v")] == events["v"]
    assert (Path("out.root").stat().st_size > 50_000) == (compression == "none")
    if compression != "none":
        assert uproot.open("out.root").file.compression.name.lower() == compression.split(":")[0].lower()


def test_zlib_packs_lists_as_well_as_roots_library(nano):
    slim('keep("Muon_charge")', "nano.root", "-o", "out.root", "--compression", "zlib:1")
    branch = uproot.open("out.root")["Events"]["Muon_charge"]
    theirs = sum(len(zlib.compress(branch.basket(i).raw_data.tobytes(), 1)) for i in range(branch.num_baskets))
    assert branch.compressed_bytes < 1.05 * theirs


@KINDS
def test_no_rows(kind):
    write("in.root", {"v": [[1.5], []]})
    barn("scan", "v, len(v) + 1", "in.root", "--where", "len(v) > 5", "-o", "out.root", *kind)
    assert read("out.root") == {"nv": [], "v": [], "len_v_1": []} and scanned("out.root", "v") == []


BOTH = 'hist("x", x, bins=2, range=(0, 4))\nkeep("x")'


def test_histograms_and_rows_together_and_apart():
    write("in.root", {"x": [1, 1, 3]})
    slim(BOTH, "in.root", "-o", "both.root")
    slim(BOTH, "in.root", "-o", "plots.root", "--rows", "rows.root")
    slim(BOTH, "in.root", "-o", "only.root", "--no-rows")
    names = {name: uproot.open(f"{name}.root").keys(cycle=False) for name in ("both", "plots", "rows", "only")}
    rows = ["Events", "barn_notes"]
    assert names == {"both": [*rows, "x"], "plots": ["x"], "rows": rows, "only": ["x"]}
    assert read("both.root") == read("rows.root") == {"x": [1, 1, 3]}
    assert uproot.open("both.root")["x"].values().tolist() == [2, 1]
    together, apart = (barn_json("merge", name, "--force") for name in ("both.root", "plots.root"))
    assert together["histograms"] == apart["histograms"] and together["inputs"] == apart["inputs"] != []


def test_what_rows_may_replace_and_which_options_apply():
    write("in.root", {"x": [1, 1, 3]})
    shutil.copy("in.root", "theirs.root")
    for _ in range(2):
        slim(BOTH, "in.root", "-o", "own.root")
    assert "did not write" in slim(BOTH, "in.root", "-o", "theirs.root", status=1).stderr
    assert "new output has none" in slim(BOTH.split("\n")[0], "in.root", "-o", "own.root", status=1).stderr
    assert read("own.root") == {"x": [1, 1, 3]}
    for options, message in [
        ("-o new.root --limit 1", "--no-rows"),
        ("-o new.root --checkpoint c", "--no-rows"),
        ("-o new.root --compression zstd:10", "level from 1 to 9"),
        ("-o new.csv --rntuple", "ends in .root"),
        ("-o new.csv --compression zlib", "no choice of compression"),
        ("-o new.root --no-rows --rntuple", "no output gets any"),
        ("--rows new.json", "no file of rows"),
        ("-o new.root --rows new.root", "two outputs"),
    ]:
        assert message in slim(BOTH, "in.root", *options.split(), status=2).stderr, options
    assert "no column 'y'" in slim("keep(y=y)", "in.root", "-o", "new.root", "--limit", 1, status=1).stderr
    assert not list(Path().glob("new.*"))


@KINDS
def test_from_python(kind):
    write("in.root", {"x": [1, 1, 3], "v": [[1.5], [], [2.5]]})
    events = package.open("in.root")
    result = events.write("both.root", analysis=BOTH, rntuple=bool(kind), compression="lz4")
    assert read("both.root") == {"x": [1, 1, 3]} and uproot.open("both.root")["x"].values().tolist() == [2, 1]
    assert uproot.open("both.root").classname_of("Events") == ("ROOT::RNTuple" if kind else "TTree")
    assert result.events == 3
    events.where("x > 1").write("all.root")
    assert read("all.root") == {"x": [3], "nv": [1], "v": [[2.5]]}
    package.open({"a": np.arange(2)}).write("rows.csv", "a", "2 * a")
    assert Path("rows.csv").read_text() == "a,2 * a\n0,0\n1,2\n"
    with pytest.raises(package.Error, match="is an input"):
        events.write("in.root", force=True)
    with pytest.raises(package.Error, match="did not write"):
        package.open("all.root").write("in.root")
    with pytest.raises(package.Error, match="cannot tell what to write"):
        events.write("rows.json")


WEIGHTS = np.array([1, -0.5, 2, 0.25, 1, 1, 3, -1, 0.5, 0.75])  # 8 in all, and 4.25 from x = 5 on
CUT = 'cut("high", x >= 5)\nkeep("x", "genWeight")'


def generate(name, **tables):
    write(name, {"x": np.arange(10.0), "genWeight": WEIGHTS}, **tables)


def expected_events(*files, status=0):
    """Of a sample of 100 expected events."""
    sample = {"files": files, "cross_section": 10, "generator_weight": "genWeight"}
    Path("s.json").write_text(json.dumps({"luminosity": 10, "samples": {"mc": sample}}))
    done = slim('hist("x", x, bins=1, range=(0, 10))', "--samples", "s.json", "-o", "h.root", status=status)
    return done.stderr if status else uproot.open("h.root")["x_mc"].values()[0]


@KINDS
def test_a_slimmed_file_is_normalised_as_its_parents(kind):
    generate("a.root")
    slim(CUT, "a.root", "-o", "once.root", *kind)
    slim('cut("higher", x >= 8)\nkeep("*")', "once.root", "-o", "twice.root", *kind)
    assert expected_events("once.root") == pytest.approx(100 * 4.25 / 8)
    assert expected_events("twice.root") == pytest.approx(100 * 1.25 / 8)


@KINDS
def test_runs_and_luminosity_blocks_are_joined(kind):
    blocks = {"luminosityBlock": np.array([7, 8], "u4")}
    generate("a.root", Runs={"genEventSumw": [12.0], "genEventCount": [20], "s": [[1.0, 2]]}, LuminosityBlocks=blocks)
    generate("b.root", Runs={"genEventSumw_": [20.0], "genEventCount_": [30]}, LuminosityBlocks=blocks)
    generate("c.root")
    slim(CUT, "a.root:Events", "b.root", "-o", "out.root", *kind)
    sums = {"genEventSumw": [12, 0], "genEventCount": [20, 0], "genEventSumw_": [0, 20], "genEventCount_": [0, 30]}
    assert read("out.root", "Runs") == {**sums, "ns": [2, 0], "s": [[1, 2], []]}
    assert read("out.root", "LuminosityBlocks") == {"luminosityBlock": [7, 8, 7, 8]}
    assert expected_events("out.root") == pytest.approx(100 * 8.5 / 32)
    slim("keep(n=len(rows))", "a.root", "--event-key", "x", "-o", "grouped.root", *kind)
    assert read("grouped.root", "Runs")["genEventSumw"] == [12]
    slim(CUT, "a.root", "c.root", "-o", "mixed.root", *kind)
    barn("scan", "x", "a.root", "--limit", 2, "-o", "head.root", *kind)
    assert "Runs" not in uproot.open("mixed.root") and "Runs" not in uproot.open("head.root")


@pytest.mark.parametrize("ending", ["root", "parquet", "h5"])
def test_several_samples_never_share_a_total(ending):
    for name in "a", "b":
        Path(name).mkdir()
        generate(f"{name}/events.root", Runs={"genEventSumw": [8.0]})
    samples = {name: {"files": f"{name}/events.root", "cross_section": size} for name, size in (("a", 1), ("b", 9))}
    Path("two.json").write_text(json.dumps({"luminosity": 10, "weight": "genWeight", "samples": samples}))
    words = "--samples", "two.json", "-o"
    if ending != "h5":
        assert f"-o '{{sample}}-{{file}}.{ending}'" in slim(CUT, *words, f"all.{ending}", status=2).stderr
    slim(CUT, *words, f"{{sample}}-{{file}}.{ending}")
    assert expected_events(f"b-events.{ending}") == pytest.approx(100 * 4.25 / 8)
    slim(CUT + "\nkeep(process=sample.name)", *words, f"all.{ending}")
    assert ending != "root" or "Runs" not in uproot.open("all.root")
    slim('keep("*")', f"all.{ending}", "-o", "again.root")
    for name in f"all.{ending}", "again.root":
        assert "rows of several samples" in expected_events(name, status=1)
    slim('cut("high", x >= 5)\nkeep("x", w=event_weight())', *words, f"tuple.{ending}")
    assert sum(row["w"] for row in scanned(f"tuple.{ending}", "w")) == pytest.approx(100 * 4.25 / 8)


def test_a_variation_that_kept_other_events_is_refused():
    generate("a.root")
    slim("x = vary(x, up=x + 1)\n" + CUT, "a.root", "-o", "out.root")
    text = 'hist("x", vary(x, up=x + 1), bins=1, range=(0, 10))'
    assert "only the nominal rows" in slim(text, "out.root", status=1).stderr


def test_notes_of_version_1():
    """The file is of CUT, with `y=x if x > 7 else None` and a variation that lets another event pass."""
    stored = str(PROJECT / "tests/fixtures/rows-1.root")
    assert [row["y"] for row in scanned(stored, "y")] == [None, None, None, 8, 9]
    slim('keep("y_valid", "x*")', stored, "-o", "flags.root")  # an alias, as barn reads the file
    assert read("flags.root") == {"x": [5, 6, 7, 8, 9], "y_valid": [False] * 3 + [True] * 2}
    slim('keep("y*")', stored, "-o", "again.root")
    assert list(read("again.root")) == ["y", "y_valid"]
    assert expected_events(stored) == pytest.approx(100 * 4.25 / 8)
    assert "only the nominal rows" in slim("cut('c', vary(x, up=x + 1) > 0)", stored, status=1).stderr


@pytest.mark.system
@KINDS
@pytest.mark.filterwarnings("ignore")
def test_coffea_reads_nanoevents(nano, kind):
    factory = pytest.importorskip("coffea.nanoevents").NanoEventsFactory
    text = 'Muon.eta = Muon.phi = Muon.mass = 0 * Muon.pt\nkeep("Muon", "HLT", "event", run=1, luminosityBlock=1)'
    slim(text, "nano.root", "-o", "out.root", *kind)
    events = factory.from_root({"out.root": "Events"}).events()
    assert ak.array_equal(events.Muon.pt, nano.Muon.pt, check_parameters=False)
    assert ak.sum(events.HLT.IsoMu24) == ak.sum(nano.HLT_IsoMu24)


def test_real_nanoaod_whole():
    path = public_data("root", "nano_dy.root")
    slim('keep("*")', path, "-o", "out.root")
    for table in "Events", "Runs":
        ours, theirs = uproot.open("out.root")[table], uproot.open(path)[table]
        assert ours.typenames() == theirs.typenames()
        assert [leaf.member("fTitle") for branch in ours for leaf in branch.member("fLeaves")] == [
            leaf.member("fTitle") for branch in theirs for leaf in branch.member("fLeaves")
        ]
        assert ak.array_equal(ours.arrays(), theirs.arrays(), equal_nan=True)


def in_root(program, *arguments):
    """The output of one of ROOT's programs, which must not complain."""
    if not (config := shutil.which("root-config")):
        pytest.skip("ROOT is not on the PATH")
    beside = shutil.which(program, path=Path(config).parent)
    done = subprocess.run([beside or program, *arguments], capture_output=True, text=True)
    routine = "Info in <hadd>|different compression settings|will be slower|Merging RNTuples is experimental"
    assert [line for line in done.stderr.splitlines() if not re.search(routine, line)] == []
    assert done.returncode == 0
    return done.stdout


@pytest.mark.system
@KINDS
def test_root_reads_and_merges_every_type(every_type, kind):
    path, columns = every_type
    files = [f"{name}.root" for name in ("zstd", "zlib", "lz4", "lzma", "none")]
    for name in files:
        slim('keep("*")', path, "-o", name, "--compression", name[:-5], *kind)
    in_root("hadd", "-fk", "merged.root", *files)
    printed = in_root("python3", Path(__file__).with_name("read_in_root.py"), *files, "merged.root")
    for found, copies in zip(json.loads(printed), [1] * len(files) + [len(files)], strict=True):
        for name, column in columns.items():
            values = with_gaps(found[name], found[name + "_valid"]) if "gaps" in name and not kind else found[name]
            if name.startswith("uint64"):
                values = [value and value % 2**64 for value in values]
            assert values == flat(column.tolist()) * copies, name
    assert scanned("merged.root", ", ".join(columns)) == ak.Array(columns).tolist() * len(files)


@pytest.mark.system
@KINDS
def test_rdataframe_reads_clusters_and_shared_counters(nano, kind):
    slim(PARTING, "nano.root", "-o", "out.root", *kind)
    in_root("hadd", "-fk", "merged.root", "out.root", "out.root")
    program = """if True:
        import ROOT
        ROOT.EnableImplicitMT(2)
        frame = ROOT.RDataFrame("Events", "merged.root").Define("s", "Sum(a_x) + Sum(a_y) + Sum(b > 30)")
        print(int(frame.Sum("s").GetValue()))"""
    assert int(in_root("python3", "-c", program)) == 2 * (ak.sum(nano.event + 3) + ak.sum(nano.Muon.pt > 30))


@pytest.mark.system
@KINDS
@pytest.mark.parametrize("order", [1, -1])
def test_hadd_merges_what_one_analysis_made_of_different_events(kind, order):
    expected = write_agreeing_and_not()
    for name in "same", "other":
        slim(LAYOUT, f"{name}.root", "-o", f"slim_{name}.root", *kind)
    slim(LAYOUT, "same.root", "-o", "slim_none.root", "--where", "False", *kind)
    in_root("hadd", "-fk", "merged.root", *["slim_same.root", "slim_none.root", "slim_other.root"][::order])
    slim(LAYOUT, *["same.root", "other.root"][::order], "-o", "together.root", *kind)
    merged = read("merged.root")
    assert merged == read("together.root") and (order < 0 or merged.items() >= expected.items())
    (found,) = json.loads(in_root("python3", Path(__file__).with_name("read_in_root.py"), "merged.root"))
    assert found == {name: flat(values) for name, values in merged.items()}


@pytest.mark.system
@KINDS
def test_hadd_keeps_the_normalisation_or_spoils_it_openly(kind):
    for name in "a", "b":
        generate(f"{name}.root")
        slim(CUT, f"{name}.root", "-o", f"slim_{name}.root", *kind)
    in_root("hadd", "both.root", "slim_a.root", "slim_b.root")
    in_root("hadd", "twice.root", "slim_a.root", "slim_a.root")
    assert expected_events("both.root") == pytest.approx(100 * 4.25 / 8)
    assert "does not tell how many" in expected_events("twice.root", status=1)
    if not kind:
        in_root("hadd", "foreign.root", "slim_a.root", "b.root")
        assert "does not tell how many" in expected_events("foreign.root", status=1)


@pytest.mark.system
@KINDS
def test_ranks_write_the_same_rows(nano, kind):
    text = 'hist("pt", Muon.pt, bins=3, range=(0, 60))\ncut("mu", HLT_IsoMu24)\nkeep("Muon", "event")'
    slim(text, "nano.root", "copy.root", "-o", "one.root", "-j1", *kind)
    mpirun(3, BARN, "run", "a.barn", "nano.root", "copy.root", "-o", "three.root", *kind)
    one, three = uproot.open("one.root"), uproot.open("three.root")
    assert ak.array_equal(one["Events"].arrays(), three["Events"].arrays())
    assert one["pt"].values().tolist() == three["pt"].values().tolist()
    Path("a.barn").write_text(text.split("\n")[0])
    mpirun(3, BARN, "run", "a.barn", "nano.root", "-o", "plots.root")
    assert uproot.open("plots.root").keys() == ["pt;1"]
