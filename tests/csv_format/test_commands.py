"""CSV through the commands: what barn writes, and one file on many threads."""

import csv
import json

import barn as package
import numpy as np
import pyarrow as pa
from harness import barn, barn_json

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =cmd|' /C calc'!A0", '=HYPERLINK("x";"y")']
TEXTS = ["plain", "", "NA", "a,b", "a;=1", 'say "so"', "two\nlines", " padded ", "# no comment", "τ → µνν"]


def scan(expressions, path, *options):
    return [json.loads(line) for line in barn("scan", expressions, path, "--json", *options).stdout.splitlines()]


def write(path, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return path


def read(path):
    with open(path, newline="") as file:
        return list(csv.reader(file))


def test_no_text_becomes_a_formula(tmp_path):
    source = write(tmp_path / "in.csv", [["text", "x"], *([text, -1.5] for text in FORMULAS)])
    barn("scan", "text, -x, x", source, "-o", tmp_path / "out.csv")
    assert read(tmp_path / "out.csv") == [["text", "'-x", "x"], *([f"'{text}", "1.5", "-1.5"] for text in FORMULAS)]


def test_the_guard_against_formulas_is_no_part_of_the_text(tmp_path):
    texts = [*FORMULAS, "'", "'quoted'"]
    source = write(tmp_path / "in.csv", [["text", "x"], *([text, 1.5] for text in texts), ["''-a", 1.5]])
    barn("scan", "text, -x", source, "-o", tmp_path / "out.csv")
    assert [list(row.values()) for row in scan('text, col("-x")', tmp_path / "out.csv")] == [
        [text, -1.5] for text in [*texts, "'-a"]
    ]


def test_what_is_written_reads_back(tmp_path):
    numbers = np.random.default_rng(1).integers(0, 2**62, len(TEXTS)).view(float).tolist()
    source = write(tmp_path / "in.csv", [["text", "x", "n"], *zip(TEXTS, numbers, range(-3, 7), strict=True)])
    barn("scan", "text, x, 2**60 // n, n > 0, [n, 1]", source, "-o", tmp_path / "out.csv")
    rows = read(tmp_path / "out.csv")[1:]
    assert [(row[0], float(row[1]), json.loads(row[4])[0]) for row in rows] == list(
        zip(TEXTS, numbers, range(-3, 7), strict=True)
    )
    table = package.open(tmp_path / "out.csv").arrays()
    assert table.column(0).to_pylist() == TEXTS
    assert table.column(1).to_pylist() == numbers
    assert table.column(2).to_pylist() == [2**60 // n if n else None for n in range(-3, 7)]
    assert table.column(3).type == pa.bool_()


def test_a_row_of_missing_values_is_kept(tmp_path):
    source = write(tmp_path / "in.csv", [["x", "y"], [1, 1], ["", 2], [3, 3]])
    barn("scan", "x", source, "-o", tmp_path / "out.csv")
    assert scan("x", tmp_path / "out.csv") == [{"x": 1}, {"x": None}, {"x": 3}]


def test_threads_keep_order_entries_and_the_first_error(tmp_path):
    rows = [[n, f"line\n{n}, " + "x" * 80] for n in range(30000)]
    path = write(tmp_path / "in.csv", [["n", "text"], *rows])
    found = scan("entry, n", path, "-j", 5, "--where", "n % 1000 == 999")
    assert found == [{"entry": n, "n": n} for n in range(999, 30000, 1000)]
    expected = barn_json("stats", path, "-j", 1)
    assert expected["columns"]["n"]["sum"] == sum(range(30000))
    assert barn_json("stats", "-", "-j", 4, input=path.read_bytes().decode()) == expected
    rows[25000][0] = rows[29000][0] = "?"
    assert "line 50002, column 1" in barn("stats", write(path, [["n", "text"], *rows]), "-j", 5, status=1).stderr
