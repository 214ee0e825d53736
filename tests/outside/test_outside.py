"""The functions that an analysis loads from files, against correctionlib, uproot, plain loops and libm."""

import functools
import gzip
import json
import math
import random
import subprocess

import correctionlib
import hist
import numpy as np
import pytest
import uproot
from harness import barn, barn_error, public_data
from outside import trees


def write_table(path, **columns):
    rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    path.write_text("\n".join(",".join(map(str, row)) for row in [columns, *rows]) + "\n")
    return path


def scan(expression, table):
    lines = barn("scan", expression, table, "--json", cwd=table.parent).stdout.splitlines()
    return [next(iter(json.loads(line).values())) for line in lines]


def refusal(expression, table):
    return barn_error("scan", expression, table, cwd=table.parent)


@pytest.fixture
def rows():
    """Values all over, and on every bin edge."""
    chance = np.random.default_rng(1)
    x = [*trees.EDGES, -0.3, 0.6, 1.0, 0.5, -1.5, *chance.uniform(-3, 3, 291).tolist()]
    y, n, s = chance.uniform(0.1, 6, 300), chance.integers(-1, 7, 300), chance.choice(["up", "down", "other"], 300)
    return list(zip(x, y.tolist(), n.tolist(), s.tolist(), strict=True))


@pytest.fixture
def table(rows, tmp_path):
    return write_table(tmp_path / "rows.csv", **dict(zip("xyns", zip(*rows, strict=True), strict=True)))


@pytest.mark.parametrize("name", trees.FILES)
def test_every_kind_of_node_equals_correctionlib(name, rows, table):
    text = json.dumps(trees.FILES[name], indent=1)
    table.with_name("c.json").write_text(text)
    whole = correctionlib.CorrectionSet.from_string(text)
    reference = (whole.compound if name.startswith("compound") else whole)["c"]
    expected = [reference.evaluate(*row) for row in rows]
    found = scan('correction("c.json", "c")(x, y, n, s)', table)
    has_maths = name.startswith("network") or name in ("precedence", "functions", "random-stdnormal", "random-normal")
    assert found == (pytest.approx(expected, rel=1e-13, abs=1e-14) if has_maths else expected)


@pytest.mark.parametrize("seed", range(4))
def test_random_trees_equal_correctionlib_whichever_arguments_are_constant(seed, rows, table):
    """Each shape comes twice, with other numbers, so that the two share their search."""
    numbers = random.Random(seed)
    shapes = [trees.random_tree(random.Random(100 * seed + i // 2), numbers) for i in range(30)]
    text = json.dumps(
        {"schema_version": 2, "corrections": [trees.correction(f"c{i}", t) for i, t in enumerate(shapes)]}
    )
    table.with_name("c.json").write_text(text)
    whole = correctionlib.CorrectionSet.from_string(text)
    choices = [{}, {"s": "up"}, {"s": "down", "n": 3}, {"x": 0.5}, {"x": -9.0, "y": 1.0, "n": 0, "s": "none"}]
    cases = [(name, fixed) for name in whole for fixed in choices]
    words = [", ".join(repr(fixed[key]) if key in fixed else key for key in "xyns") for _, fixed in cases]
    calls = [f"correction('c.json', '{name}')({given})" for (name, _), given in zip(cases, words, strict=True)]
    lines = barn("scan", ", ".join(calls), table, "--json", cwd=table.parent).stdout.splitlines()
    for line, row in zip(lines, rows, strict=True):
        given = dict(zip("xyns", row, strict=True))
        expected = [whole[n].evaluate(*(given | fixed).values()) for n, fixed in cases]
        assert list(json.loads(line).values()) == pytest.approx(expected, rel=1e-13, abs=1e-14)


def test_equal_bins_have_correctionlibs_edges_to_the_bit(tmp_path):
    text = json.dumps(trees.plain(trees.binning({"n": 50, "low": -2.5, "high": 2.5}, -1.0, map(float, range(50)))))
    (tmp_path / "c.json").write_text(text)
    edges = np.linspace(-2.5, 2.5, 51)
    x = np.concatenate([edges + k * np.spacing(edges) for k in range(-20, 21)] + [np.linspace(-1e-15, 1e-15, 99)])
    x = x[(x + 2.5 < 5) | (x >= 2.5)]  # in between, correctionlib rounds its way past the last bin
    expected = correctionlib.CorrectionSet.from_string(text)["c"].evaluate(x, 0.0, 0, "")
    assert scan('correction("c.json", "c")(x, 0, 0, "")', write_table(tmp_path / "x.csv", x=x)) == expected.tolist()


def test_a_repeated_key_means_what_it_does_in_correctionlib(rows, table):
    tree = trees.category("n", {})
    tree["content"] = [{"key": k * 5 % 8 - 1, "value": float(k)} for k in range(40)]
    table.with_name("c.json").write_text(text := json.dumps(trees.plain(tree)))
    expected = correctionlib.CorrectionSet.from_string(text)["c"]
    assert scan('correction("c.json", "c")(x, y, n, s)', table) == [expected.evaluate(*row) for row in rows]


def test_variations_of_a_key_share_one_search(rows, table):
    contents = {"nominal": (1.0, 2.0, 3.0), "up": (1.5, 2.25, 4.0), "down": (0.5, 1.75, 2.0)}
    tree = trees.category("s", {key: trees.binning(trees.EDGES, "clamp", value) for key, value in contents.items()})
    table.with_name("c.json").write_text(json.dumps(trees.plain(tree)))
    text = 'weight(correction("c.json", "c")(x, y, n, vary("nominal", up="up", down="down")))\nhist("h", 0, 1, (0, 1))'
    table.with_name("a.barn").write_text(text)
    assert barn("explain", "--steps", "a.barn", table, cwd=table.parent).stdout.count("call 'bin search'") == 1
    barn("run", "a.barn", table, "-o", "out.root", cwd=table.parent)
    bins = np.searchsorted(trees.EDGES[1:-1], [row[0] for row in rows], "right")
    with uproot.open(table.with_name("out.root")) as file:
        found = sorted(
            file[key].values()[0] for key, kind in file.classnames().items() if kind == "TH1D" and "h" in key
        )
    assert found == sorted(np.array(values)[bins].sum() for values in contents.values())


def test_a_constant_key_and_a_windows_file(rows, table):
    text = json.dumps(trees.FILES["categories"], indent=1)
    table.with_name("c.json").write_text(text.replace("\n", "\r\n"), encoding="utf-8-sig")
    reference = correctionlib.CorrectionSet.from_string(text)["c"]
    expected = [reference.evaluate(x, 1.0, n, "up") for x, _, n, _ in rows]
    assert scan('correction("c.json", "c")(x, 1, n, "up")', table) == expected


@pytest.mark.parametrize("packing", ["plain", "gzip", "two gzip members"])
def test_strings_with_braces_and_escapes_in_corrections_that_are_passed_over(packing, rows, table):
    chance = random.Random(5)

    def odd_text():
        return "".join(chance.choices('{}"\\é\n a', [9, 9, 1, 1, 1, 1, 9, 60], k=chance.randrange(150)))

    parts = [
        trees.category("s", {odd_text(): 0.0, 'ü"': 1.0}, trees.category("s", {odd_text(): 0.0}, 2.0 + i))
        for i in range(200)
    ]
    parts.append(trees.binning([-math.inf, 0, 1e0, math.inf], "error"))
    text = json.dumps(
        {"schema_version": 2, "corrections": [trees.correction(f"c{i}", t) for i, t in enumerate(parts)]}
    ).encode()
    members = {"gzip": [text], "two gzip members": [text[: len(text) // 2], text[len(text) // 2 :]]}.get(packing)
    table.with_name("c.json").write_bytes(b"".join(map(gzip.compress, members)) if members else text)
    every = " + ".join(f"correction('c.json', 'c{i}')(x, y, n, 'none')" for i in range(0, 200, 4))
    assert set(scan(every, table)) == {sum(2.0 + i for i in range(0, 200, 4))}
    assert set(scan("correction('c.json', 'c7')(x, y, n, 'ü\"')", table)) == {1.0}
    assert scan("correction('c.json', 'c200')(x, y, n, s)", table) == [1.0 + (x >= 0) + (x >= 1) for x, *_ in rows]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"clamp"', "clamp", "expected a value"),
        ('"flow":', '"flow"', "expected ':'"),
        ("0.3,", "0.3.1,", "expected a value"),
    ],
)
def test_faults_of_the_json_give_their_line(old, new, message, table):
    text = json.dumps(trees.FILES["edges-clamp"], indent=1)
    table.with_name("c.json").write_text(text.replace(old, new))
    line = text[: text.index(old)].count("\n") + 1
    assert f"{message} (line {line})" in refusal('correction("c.json", "c")(x, y, n, s)', table)
    table.with_name("c.json").write_text(text[: text.index(old)])
    assert "ends early" in refusal('correction("c.json", "c")(x, y, n, s)', table)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (trees.plain(trees.binning(trees.EDGES, "error")), "'x' is 2, outside its bins from -1 to 2"),
        (trees.plain(trees.category("s", {"up": 1.0, "down": 2.0})), "'other', which is not among its keys: 'up'"),
        (trees.plain(trees.binning([0, 2, 1, 3], "clamp")), "do not ascend"),
        (trees.plain(trees.binning([0, 1], "clamp")), "1 bins but 3 contents"),
        (trees.plain(trees.formula("x + TMath::Landau(y)")), "unknown name at character 5"),
        (trees.plain(trees.formula("(" * 500 + "x" + ")" * 500)), "nested too deeply"),
        (trees.plain(trees.formula("x" + "+x" * 20_000)), "too long"),
        (trees.plain(trees.formula("[3]", 1.0)), "needs 4 parameters"),
        (trees.plain(functools.reduce(lambda t, _: trees.transform("x", 1.0, t), range(300), 1.0)), "too deep"),
        ({"schema_version": 2, "corrections": [{"name": "c", "inputs": trees.INPUTS * 17}]}, "over 64 inputs"),
        (trees.plain({"nodetype": "spline"}), "'spline'"),
        ({"schema_version": 2, "corrections": [trees.correction("other", 1.0)]}, "first in the file is 'other'"),
        ({"schema_version": 1}, "version 1"),
        ({"1": [[1, 2]]}, "not a correctionlib file"),
    ],
)
def test_faults_of_a_correction_are_named(document, message, table):
    table.with_name("c.json").write_text(json.dumps(document))
    assert message in refusal('correction("c.json", "c")(x, y, n, s)', table)


@pytest.mark.parametrize("file", ["jet_jerc_Summer22_V3.json.gz", "testSF2d.corr.json.gz"])
def test_public_corrections_equal_correctionlib(file, tmp_path):
    path = public_data("corrections", file)
    whole, chance = correctionlib.CorrectionSet.from_file(str(path)), np.random.default_rng(2)
    ranges = {"JetA": (0.3, 0.7), "JetEta": (-4.6, 4.6), "JetPt": (15, 2000), "Rho": (1, 45)}
    columns = {
        name: chance.uniform(*ends, 300) for name, ends in {**ranges, "axis0": (-2, 2), "axis1": (11, 190)}.items()
    }
    references = {**whole, **whole.compound}
    arguments = {name: [i.name if i.name in columns else "'up'" for i in c.inputs] for name, c in references.items()}
    calls = [f"correction({str(path)!r}, {name!r})({', '.join(words)})" for name, words in arguments.items()]
    lines = barn("scan", ", ".join(calls), write_table(tmp_path / "jets.csv", **columns), "--json").stdout.splitlines()
    found = np.array([list(json.loads(line).values()) for line in lines])
    for values, (name, reference) in zip(found.T, references.items(), strict=True):
        expected = reference.evaluate(*(columns.get(i.name, "up") for i in reference.inputs))
        np.testing.assert_allclose(values, expected, rtol=1e-12, err_msg=name)  # its JSON parser can miss the last bit


def check_lookup(path, name, tmp_path):
    with uproot.open(path) as file:
        values, *edges = file[name].to_numpy()
    chance = np.random.default_rng(3)
    points = [chance.permutation([*e, -1e9, 1e9, *chance.uniform(e[0], e[-1], 200 - len(e))]) for e in edges]
    bins = [np.clip(np.searchsorted(e, p, "right") - 1, 0, len(e) - 2) for e, p in zip(edges, points, strict=True)]
    columns = dict(zip("xyz", points, strict=False))
    found = scan(f"lookup({str(path)!r}, {name!r})({', '.join(columns)})", write_table(tmp_path / "p.csv", **columns))
    assert found == values[tuple(bins)].tolist()


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_a_histogram_is_a_table_clamped_at_its_edges(dimensions, tmp_path):
    axes = [hist.axis.Variable([0, 1, 5, 6.5]), hist.axis.Regular(4, -2, 2), hist.axis.Regular(2, 10, 20)]
    histogram = hist.Hist(*axes[:dimensions])
    histogram.view(flow=True)[...] = np.random.default_rng(4).random(histogram.axes.extent)
    with uproot.recreate(tmp_path / "sf.root") as file:
        file["dir/sf"] = histogram
    check_lookup(tmp_path / "sf.root", "dir/sf", tmp_path)


def test_the_public_histogram_equals_uproot(tmp_path):
    check_lookup(public_data("corrections", "testSF2d.histo.root"), "scalefactors_Tight_Electron", tmp_path)


def check_mask(path, ranges, tmp_path):
    pairs = [
        (int(run) + other, end + step)
        for run, spans in ranges.items()
        for span in spans
        for end in span
        for other, step in [(0, -1), (0, 0), (0, 1), (1, 0)]
    ]
    table = write_table(tmp_path / "blocks.csv", run=[run for run, _ in pairs], block=[block for _, block in pairs])
    expected = [any(a <= block <= b for a, b in ranges.get(str(run), [])) for run, block in pairs]
    assert scan(f"lumi_mask({str(path)!r})(run, block)", table) == expected


def test_a_mask_with_unsorted_and_overlapping_ranges(tmp_path):
    ranges = {"12": [[30, 40], [1, 20], [5, 6], [0, 0]], "11": [[2**32 - 1, 2**32 - 1]], "13": []}
    (tmp_path / "mask.json.gz").write_bytes(gzip.compress(json.dumps(ranges).encode()))
    check_mask(tmp_path / "mask.json.gz", ranges, tmp_path)


def test_the_public_mask_equals_a_plain_loop(tmp_path):
    path = public_data("corrections", "Cert_294927-306462_13TeV_EOY2017ReReco_Collisions17_JSON.txt")
    check_mask(path, json.loads(path.read_text()), tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"1": [[5, 2]]}', "run 1 has"), ('{"a": []}', "not a luminosity mask"), ('{"1":\n[[1, 2]', "ends early")],
)
def test_faults_of_a_mask_are_named(text, message, table):
    table.with_name("mask.json").write_text(text)
    error = refusal('lumi_mask("mask.json")(n, n)', table)
    assert message in error and "mask.json" in error


SOURCE = """
#include <math.h>
#include <stdbool.h>
static double twice(double a) { return 2 * a; }
double mix(double a, double b) { return twice(a) + erf(b); }
float narrow(const float a, int /* how often */ n) { return a * n; }
long long shifted(unsigned char n) { return (long long)n << 50; }
bool inside(double a, bool flip) { return (fabs(a) < 1) != flip; }
double first(const double *values) { return *values; }
"""


def test_c_functions_of_any_arithmetic_types(rows, table):
    table.with_name("mine.c").write_text(SOURCE)
    assert scan('extern("mine.c", "mix")(x, n)', table) == [2 * x + math.erf(n) for x, _, n, _ in rows]
    assert scan('extern("mine.c", "narrow")(x, n)', table) == [np.float32(x) * np.float32(n) for x, _, n, _ in rows]
    assert scan('extern("mine.c", "shifted")(n)', table) == [n % 256 << 50 for _, _, n, _ in rows]
    assert scan('extern("mine.c", "inside")(x, n > 2)', table) == [(abs(x) < 1) != (n > 2) for x, _, n, _ in rows]


def test_c_functions_in_a_shared_library(rows, table):
    subprocess.run("cc -shared -fPIC -xc - -o libmine.so -lm", shell=True, input=SOURCE.encode(), cwd=table.parent)
    mix = 'extern("libmine.so", "double mix(double x, double)")(x, n)'
    assert scan(mix, table) == [2 * x + math.erf(n) for x, _, n, _ in rows]
    assert "write the prototype" in refusal('extern("libmine.so", "narrow")(x, n)', table)
    prototype = "long long shifted(unsigned char)"
    assert scan(f'extern("libmine.so", "{prototype}")(n)', table) == [n % 256 << 50 for _, _, n, _ in rows]


@pytest.mark.parametrize(
    ("source", "call", "message"),
    [
        (SOURCE, '"first")(x)', "only numbers"),
        (SOURCE, '"absent")(x)', "no function 'absent'"),
        (SOURCE, '"mix")(x)', "2 arguments"),
        ("double f(double a) { static int calls; return a + ++calls; }", '"f")(x)', "two answers"),
        ("double f(double a) {\n  return a +;\n}", '"f")(x)', "mine.c:2"),
    ],
)
def test_faults_of_a_c_function_are_named(source, call, message, table):
    table.with_name("mine.c").write_text(source)
    assert message in refusal(f'extern("mine.c", {call}', table)
