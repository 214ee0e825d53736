"""Columns in and out: NumPy, Arrow, Parquet, pandas, Polars, Awkward and DuckDB."""

import datetime
import decimal
import gc
import json
import random
import weakref

import awkward as ak
import barn
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import toy_events as toy


@pytest.fixture(scope="module")
def table(sample):
    return ak.to_arrow_table(ak.Array(sample.events), extensionarray=False)


MAKERS = {
    "arrow": lambda table: table,
    "reader": lambda table: table.to_reader(5000),
    "polars": pl.from_arrow,
    "pandas": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "awkward": ak.from_arrow,
    "duckdb": lambda table: duckdb.from_arrow(table),
    "dict": lambda table: {
        name: ak.from_arrow(table[name]) if name == "Jet" else table[name].to_numpy() for name in table.schema.names
    },
}


@pytest.mark.parametrize("name", MAKERS)
def test_tables_come_in(sample, table, name):
    assert toy.digest(json.loads(barn.open(MAKERS[name](table)).run(toy.ANALYSIS).to_json())) == sample.answer


def test_parquet_files(sample, table, tmp_path):
    pq.write_table(table[:100_000], tmp_path / "a.parquet", row_group_size=30_000, write_page_checksum=True)
    pq.write_table(table[100_000:], tmp_path / "b.parquet")
    events = barn.open(tmp_path / "*.parquet")
    assert toy.digest(json.loads(events.run(toy.ANALYSIS).to_json())) == sample.answer
    with open(tmp_path / "a.parquet", "r+b") as file:
        file.seek(5000)
        file.write(b"damage")
    assert events.draw("x").sum() == len(table)  # which does not read the damaged column
    with pytest.raises(barn.InputError, match="a.parquet"):
        events.draw("id")


def test_rows_go_out(sample):
    chosen = sample.events["x"] < 0.01
    rows = barn.open(sample.files).where("x < 0.01").arrays("id", "Jet.pt")
    ids, pts = sample.events["id"][chosen].tolist(), sample.events["Jet"].pt[chosen].tolist()
    rows.validate(full=True)
    assert rows.to_pandas()["id"].tolist() == ids
    assert pl.DataFrame(rows)["Jet.pt"].to_list() == ak.from_arrow(rows)["Jet.pt"].tolist() == pts
    stream = barn.open(sample.files).iterate("id")  # noqa: F841 (DuckDB finds it by name)
    assert duckdb.sql("select sum(id) from stream").fetchall()[0][0] == sample.events["id"].sum()


def test_kept_columns_come_in_batches_and_in_order(sample):
    events = barn.open(sample.files, threads=4)
    batches = list(events.iterate(analysis="keep(id=id, lead=Jet[0].pt, hard=Jet.pt > 50)", rows=33_333))
    assert [len(batch) for batch in batches] == [33_333] * 5 + [9036]
    found, pt = pa.Table.from_batches(batches), sample.events["Jet"].pt
    found.validate(full=True)
    for name, wanted in {"id": sample.events["id"], "lead": ak.firsts(pt), "hard": pt > 50}.items():
        assert found[name].combine_chunks() == ak.to_arrow(wanted, extensionarray=False).cast(found[name].type)
    assert (
        events.arrays("id", limit=0).schema
        == events.where("x > 2").arrays("id").schema
        == pa.schema([found.field("id")])
    )
    assert events.arrays(limit=2).column_names == list(events.columns)


def test_numpy_arrays_are_not_copied():
    records = np.zeros(70_000, [("flag", "?"), ("x", "f8"), ("hits", "i2", (2, 3))])
    plain, frame = np.zeros(70_000), pd.DataFrame({"x": np.zeros(70_000)})
    views = {"x": plain, "reversed": plain[::-1], "hits": records["hits"].transpose(0, 2, 1)}
    opened = [barn.open(records), barn.open(views), barn.open(frame)]
    records["x"] = plain[:] = frame.loc[:, "x"] = np.arange(70_000.0)
    records["hits"] = np.arange(6 * 70_000).reshape(-1, 2, 3) % 1000
    for events in opened:
        assert np.array_equal(events.arrays("x")["x"], plain)
    assert np.array_equal(opened[1].arrays("reversed")[0], plain[::-1])
    assert np.array_equal(ak.from_arrow(opened[1].arrays("hits")[0]).to_numpy(), views["hits"])


def test_arrays_live_as_long_as_the_dataset():
    array = np.ones(10)
    alive, events = weakref.ref(array), barn.open({"x": array})
    del array
    gc.collect()
    assert alive() is not None and events.arrays("x")[0].to_pylist() == [1] * 10
    events.close()
    gc.collect()
    assert alive() is None


def test_odd_arrays():
    columns = {
        "swapped": np.array([1, 2], ">i4"),
        "half": np.array([0.5, 2], "f2"),
        "masked": np.ma.array([1.0, 2.0], mask=[True, False]),
        "words": np.array(["a", "bé"]),
        "matrix": np.eye(2),
        "lists": [[1], []],
    }
    wanted = {name: column if name == "lists" else column.tolist() for name, column in columns.items()}
    assert barn.open(columns).arrays().to_pydict() == wanted
    frame = pd.DataFrame({"x": [np.nan, 1], "kind": pd.Categorical(["e", "mu"])})
    assert barn.open(frame).arrays("x != x", "kind").to_pydict() == {"x != x": [True, False], "kind": ["e", "mu"]}
    with pytest.raises(barn.UsageError, match="'b' has 2 rows, but 'a' has 1"):
        barn.open({"a": np.ones(1), "b": np.ones(2)})


WORDS = ["", "e", "a text that is longer than twelve bytes"]
LEAVES = [
    (pa.bool_(), [True, False]),
    (pa.int8(), [-128, 5]),
    (pa.uint64(), [2**64 - 1, 5]),
    (pa.float16(), [np.float16(-0.1), np.float16(6e-8), np.float16("inf")]),
    (pa.float64(), [0.1, -3.0]),
    (pa.decimal128(9, 2), [decimal.Decimal("-1.10"), decimal.Decimal("300.07")]),
    *(
        (kind, WORDS)
        for kind in (pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string()))
    ),
]
LISTS = [pa.list_, pa.large_list, pa.list_view, pa.large_list_view, lambda item: pa.list_(item, 2)]


def nested(rng, kind, values, levels):
    """A type around `kind`, a maker of its values, and how barn reads them."""
    if not levels:
        return kind, lambda: rng.choice([*values, None]), lambda v: float(v) if isinstance(v, decimal.Decimal) else v
    inner, make, read = nested(rng, kind, values, levels[1:])
    if levels[0] == "struct":
        outer = pa.struct([("other", pa.int8()), ("m", inner)])
        return outer, lambda: rng.choice([{"m": make()}] * 3 + [None]), lambda v: read(v and v["m"])
    outer = rng.choice(LISTS)(inner)

    def make_list():
        return rng.choice([[make() for _ in range(getattr(outer, "list_size", rng.randrange(4)))]] * 3 + [None])

    return outer, make_list, lambda v: [read(item) for item in v or []]


@pytest.mark.parametrize("seed", range(60))
def test_random_nestings_with_nulls_and_slices(seed):
    rng = random.Random(seed)
    levels = rng.choices(["list", "struct"], k=rng.randrange(4))
    kind, make, read = nested(rng, *LEAVES[seed % len(LEAVES)], levels)
    array = pa.array([make() for _ in range(50)], kind)
    if levels and not pa.types.is_struct(kind) and "view" not in str(kind.field(0).type):
        array = array.take(rng.sample(range(50), 50))
    column = pa.chunked_array([array[3:20], array[:0], array[25:]])
    name = ".".join(["c"] + ["m"] * levels.count("struct"))
    found = barn.open(pa.table({"c": column})).arrays(f"col('{name}')")
    found.validate(full=True)
    assert found[0].to_pylist() == [read(value) for value in column.to_pylist()]


def test_a_column_of_another_type_blocks_no_other():
    events = barn.open(pa.table({"nothing": pa.array([b"ab"], pa.binary(2)), "day": [datetime.date(1970, 1, 9)]}))
    assert events.arrays().to_pydict() == {"day": [8]}
    with pytest.raises(barn.Error, match="does not read Arrow's type"):
        events.draw("nothing")


def test_a_stream_that_fails():
    def batches():
        yield pa.record_batch({"x": [1]})
        raise RuntimeError("the disk is on fire")

    with pytest.raises(barn.InputError, match="the disk is on fire"):
        barn.open(pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches()))
