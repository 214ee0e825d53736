"""Small files as people save them: each gives the table, or a message that names the cause and the option."""

import json
import math

import pytest
from barn import Error
from csv_format.forms import FORMS, HEADER, TABLE, comma, save
from harness import barn, public_data
from reader import Source, check_digest


@pytest.fixture
def read(tmp_path):
    def read(content, **settings):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return {name: Source(path, **settings).read(name) for name in Source(path, **settings).fields}

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_table(read, form):
    assert read(FORMS[form]) == TABLE


def test_no_header(read):
    assert read(save(header=None)) == dict(zip(["c1", "c2", "c3", "c4"], TABLE.values(), strict=True))
    assert read(save(header=None), names=",".join(HEADER)) == TABLE


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("x\n1\n2\n", {"x": [1, 2]}),
        ("x,y\n", {"x": [], "y": []}),
        ("pt in GeV\n1.5\n2\n", {"pt in GeV": [1.5, 2]}),
        ("x\n1,5\n2,25\n", None),
        ("a,b\nred,blue\ngreen,red\n", {"a": ["red", "green"], "b": ["blue", "red"]}),
        ('a,b\n"x,""y""\nz",1\n5" disk,2\n', {"a": ['x,"y"\nz', '5" disk'], "b": [1, 2]}),
        ('a,b\n"",1\n,2\nNA,3\n"NA",4\nNa,5\n', {"a": ["", None, None, "NA", "Na"], "b": [1, 2, 3, 4, 5]}),
        (",x\n0,1.5\n1,2.5\n", {"c1": [0, 1], "x": [1.5, 2.5]}),
        ("id\n9007199254740993\n-9223372036854775808\n", {"id": [2**53 + 1, -(2**63)]}),
        ("id\n18446744073709551615\n1\n", {"id": [2**64 - 1, 1]}),
        ("x,y\ninf,1\n-Infinity,2\n1e999,3\n", {"x": [math.inf, -math.inf, math.inf], "y": [1, 2, 3]}),
        ("x;y\n1.234,5;1\n1.234;2\n", {"x": [1234.5, 1234], "y": [1, 2]}),
        ('x,y\n"1,234.5",1\n"1,234,567",2\n', {"x": [1234.5, 1234567], "y": [1, 2]}),
        ("x,y\n#N/A,1\n2,3\n", {"x": [None, 2], "y": [1, 3]}),
    ],
)
def test_odd_tables(read, text, table):
    if table is None:
        assert read(text, decimal=",") == {"x": [1.5, 2.25]}
    else:
        assert read(text) == table


@pytest.mark.parametrize(
    ("text", "message", "settings", "table"),
    [
        ("x,y\n1,2\n3,4x\n5,6\n", r"line 3, column 2: '4x' is not a number; --types", {"types": "y=text"}, None),
        ("x\n1,5\n2,25\n", "--decimal ,", {"decimal": ","}, {"x": [1.5, 2.25]}),
        ("x;y\n1.234;1\n2.345;2\n", "line 2, column 1.*--decimal", {"decimal": ","}, {"x": [1234, 2345], "y": [1, 2]}),
        ("x,2020\n1,2\n3,4\n", "--header yes", {"header": "yes"}, {"x": [1, 3], "2020": [2, 4]}),
        ("0,1\n0.5,1.5\n2.5,3.5\n", "--header yes", {"header": "yes"}, {"0": [0.5, 2.5], "1": [1.5, 3.5]}),
        ("m,t\nGeV,ns\n1,2\n", "--skip-lines 2 --names", {"skip_lines": "2", "names": "m,t"}, {"m": [1], "t": [2]}),
        ("c,n\nred,1\n#f00,2\n", "line 3 .*--comment none", {"comment": "none"}, {"c": ["red", "#f00"], "n": [1, 2]}),
        ('a,n\nx,1\n"y,2\n', "line 3, column 1.*--quote none", {"quote": "none"}, {"a": ["x", '"y'], "n": [1, 2]}),
        (b"a,n\n\xb5,1\n", "line 2.*--encoding", {"encoding": "cp1252"}, {"a": ["µ"], "n": [1]}),
        ("x,x\n1,2\n", "--names", {"names": "a,b"}, {"a": [1], "b": [2]}),
    ],
)
def test_the_named_option_settles_it(read, text, message, settings, table):
    with pytest.raises(Error, match=message):
        read(text)
    assert read(text, **settings) == (table or {"x": [1, 3, 5], "y": ["2", "4x", "6"]})


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", {}, "line 3, column 3: the row has 2 cells"),
        ("x,y\r\n1,2\r\n\r\n3,4,5\r\n6,7\r\n", {}, "line 4, column 3: the row has 3 cells"),
        ('a,b\n"x\ny",1\n"z",2\n"w",?\n', {}, r"line 5, column 2"),
        ("x;y\n1,5;1\n2,5;2\n3.5;3\n", {}, "line 4, column 1.*another decimal mark"),
        *((f"x;y\n1;2\n{cell};3\n4;5\n", {}, "is not a number") for cell in ["#SPILL!", "#NV", "#¿NOMBRE?"]),
        ("x,y\n1,2\n0x10,3\n4,5\n", {}, "'0x10' is not a number"),
        ("x,y\n1,1\n(2.5),2\n3-,3\n", {}, r"'\(2.5\)' is not a number"),
        ("# nothing\n\n", {}, "no table"),
        ("x\n1.5\n", {"types": "x=int"}, "not a 64-bit whole number"),
        ("mass\n1\n", {"types": "mas=int"}, "did you mean 'mass'"),
        ("x,y\n1,2\n", {"names": "a"}, "gives 1 names, but the table has 2"),
        ("x\n1\n", {"chunk_size": "lots"}, "--chunk-size takes"),
        (",".join(["1"] * 100001) + "\n", {}, "more than 100000 columns"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_named(read, text, settings, message):
    with pytest.raises(Error, match=message):
        read(text, **settings)


@pytest.mark.parametrize("name", ["Zmumu_Run2011A.csv", "4mu_2012.csv"])
def test_public_files(name, read):
    (expected,) = (f for f in json.loads(public_data("csv", "expected.json").read_text())["files"] if f["file"] == name)
    text = public_data("csv", name).read_text()
    table = read(text)
    assert list(table) == [column["name"] for column in expected["columns"]]
    for column in expected["columns"]:
        check_digest(table[column["name"]], column)
        assert type(table[column["name"]][0]) is {"int64": int, "float64": float}[column["dtype"]]
    assert read("\ufeffCMS open data\r\n" + comma(text.replace(",", ";")).replace("\n", "\r\n")) == table
    assert read(text.replace(",", "   ")) == table


@pytest.mark.parametrize("end", ["\n", "\r\n", "\n\n# note\n"])
def test_a_row_of_only_separators_among_the_others(read, end):
    text = end.join(["x,y", "1,a", ",", "2,b", ",", ""])
    assert read(text) == read(text, **{"empty-rows": "skip"}) == {"x": [1, 2], "y": ["a", "b"]}
    assert read(text, **{"empty-rows": "keep"}) == {"x": [1, None, 2, None], "y": ["a", None, "b", None]}


@pytest.mark.parametrize("last", [",\n", "10,\n"])
def test_a_row_of_only_separators_at_the_end_of_a_partition(tmp_path, last):
    rows = (512 << 10) // 4
    (tmp_path / "table.csv").write_text("x,y\n" + "1,2\n" * (5 * rows - 1) + ",\n,\n" + last)
    done = barn("stats", tmp_path / "table.csv", "--json")
    assert json.loads(done.stdout)["events"] == 5 * rows - 1 + (last != ",\n")


def test_whole_numbers_of_a_large_file_are_not_rounded_by_arithmetic(tmp_path):
    (path := tmp_path / "table.csv").write_text("run,event,x\n" + "300001,7,1e17\n" * 200_000)

    def first(expression, *options, **checks):
        return barn("scan", expression, path, "--limit", 1, "--json", *options, **checks)

    for expression in "run * 10**12 + event", "abs(-run if x else event % 5) * run * run - 1":
        assert "--types" in first(expression, status=1).stderr
    assert "300001000000000007" in first("run * 10**12 + event", "--types", "run=int,event=int").stdout
    for expression in "run * 10**9 + event", "run * 1e12", "run * x", "run**3", "run / 2 * 10**12":
        expected = eval(expression, {"run": 300001.0, "event": 7.0, "x": 1e17})
        assert json.loads(first(expression).stdout)[expression] == pytest.approx(expected, rel=1e-15)
