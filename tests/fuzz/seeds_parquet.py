"""Small Parquet files of each type and nesting, without compression or checksums, and one with barn's notes."""

import sys
import tempfile
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from harness import barn

CORPUS = Path(sys.argv[1])
COLUMNS = {
    "numbers": pa.array([{"a": 1, "b": 0.5, "c": True}, None, {"a": None, "b": 2.0, "c": False}]),
    "text": pa.array([["mu", None], [], ["e"]]),
    "lists": pa.array([[[1, 2], []], None, [None, [3]]], pa.list_(pa.list_(pa.uint8()))),
    "records": pa.array([[{"pt": 1.5, "hits": [1]}, None], [], [{"pt": None, "hits": []}]]),
    "map": pa.array([[("a", 1)], [], None], pa.map_(pa.string(), pa.int16())),
    "decimal": pa.array([Decimal("1.25"), None, Decimal("-3")], pa.decimal128(20, 2)),
    "half": pa.array([1.0, None, 2.0], pa.float32()).cast(pa.float16()),
    "time": pa.array([1, 2, None], pa.timestamp("us")),
}
for name, values in COLUMNS.items():
    table = pa.table({name: pa.concat_arrays([values] * 8)})
    options = {"compression": None, "store_schema": False, "write_statistics": False, "row_group_size": 20}
    pq.write_table(table, CORPUS / name, use_dictionary=name == "text", **options)
with tempfile.TemporaryDirectory() as directory:
    Path(directory, "a.csv").write_text("x,weight\n1,0.5\n2,2\n")
    Path(directory, "a.barn").write_text('cut("x", vary(x, up=x + 1) > 1)\nkeep("*")')
    barn("run", "a.barn", "a.csv", "-o", CORPUS.resolve() / "own.parquet", "--compression", "none", cwd=directory)
