"""Parquet in and out, against pyarrow, DuckDB and Polars."""

import gzip
import json

import awkward as ak
import barn as package
import duckdb
import numpy as np
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import barn, barn_error, barn_json
from reader import Source

NUMBERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]


@pytest.fixture(autouse=True)
def _in_own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def every_type():
    samples = {"bool": (True, False), "string": ("", "μ⁺ a")}
    for name in NUMBERS:
        limits = np.finfo(name) if name.startswith("float") else np.iinfo(name)
        samples[name] = tuple(np.array([limits.min, limits.max], name).tolist())
    columns = {}
    for name, (a, b) in samples.items():
        kind = pa.type_for_alias(name)
        columns[f"{name}_0"] = pa.array([a, b, None, b], kind)
        columns[f"{name}_1"] = pa.array([[], [a, None, b], [], [b]], pa.list_(kind))
        columns[f"{name}_2"] = pa.array([[[a], []], [], [[b, None], [a]], [[]]], pa.list_(pa.list_(kind)))
    return pa.table(columns)


def keep(text, *words, **options):
    with open("a.barn", "w") as file:
        file.write(text)
    return barn("run", "a.barn", *words, **options)


def test_every_type_and_depth_goes_in_and_out():
    pq.write_table(table := every_type(), "in.parquet", row_group_size=3)
    source = Source("in.parquet")
    assert {name: source.read(name, batch=2) for name in table.column_names} == table.to_pydict()
    keep('keep("*")', "in.parquet", "-o", "out.parquet")
    written = pq.read_table("out.parquet", page_checksum_verification=True)
    assert written.to_pydict() == table.to_pydict()
    assert polars.read_parquet_schema("out.parquet") == polars.read_parquet_schema("in.parquet")
    assert polars.read_parquet("out.parquet").to_dicts() == table.to_pylist()
    assert duckdb.execute("from 'out.parquet'").fetchall() == [tuple(row.values()) for row in table.to_pylist()]


def test_structs_maps_and_what_cannot_be_read():
    deep = [[[[[[[[{"a": 1, "b": 2}]]]]]]], []]
    table = {
        "Jet": [[{"pt": 1.5, "hits": [1, 2], "tag": {"b": True}}, None], None],
        "unreadable": pa.array([b"ab", b"cd"], pa.binary(2)),
        "deep": deep,
        "MET": [{"pt": 3.0, "phi": 0.5}, None],
        "map": pa.array([[("a", 1), ("b", 2)], []], pa.map_(pa.string(), pa.int64())),
        "label": pa.array(["ee", "mm"]).dictionary_encode(),
        "fixed": pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)),
    }
    pq.write_table(pa.table(table), "in.parquet")
    expected = {
        "Jet.pt": [[1.5, None], []],
        "Jet.hits": [[[1, 2], []], []],
        "Jet.tag.b": [[True, None], []],
        "MET.phi": [0.5, None],
        "map.key": [["a", "b"], []],
        "map.value": [[1, 2], []],
        "label": ["ee", "mm"],
        "fixed": [[1, 2], [3, 4]],
    }
    assert {name: Source("in.parquet").read(name) for name in expected} == expected
    assert "nested too deeply" in barn_error("scan", "deep", "in.parquet")

    barn("scan", "MET.pt, Jet.pt, len(Jet.pt), MET.phi, Jet.tag.b", "in.parquet", "-o", "out.parquet")
    first = {"MET": {"pt": 3.0, "phi": 0.5}, "Jet": {"pt": [1.5, None], "tag": {"b": [True, None]}}, "len(Jet.pt)": 2}
    assert pq.read_table("out.parquet").to_pylist()[0] == first
    assert Source("out.parquet").read("Jet.tag.b") == expected["Jet.tag.b"]


def test_a_column_in_which_the_writer_saw_no_value():
    pq.write_table(pa.table({"v": [None, None], "hits": [[], []]}), "1.parquet")
    pq.write_table(pa.table({"v": [2**60 + 1, None], "hits": [[1.5], []]}), "2.parquet")
    found = package.open("[12].parquet").arrays("v", "hits").to_pydict()
    assert found == {"v": [None, None, 2**60 + 1, None], "hits": [[], [], [1.5], []]}


def test_the_keys_of_partitioned_folders_are_columns():
    keys = {"year": [2016, None, -3], "era": ["A/1 b", "B", "B"], "mass": [0.5, 125.0, 1.25], "mc": [True, False, True]}
    table = pa.table(keys).take(np.arange(15_000) % 3).append_column("x", pa.array(range(15_000)))
    pq.write_to_dataset(table, "x=far/arrow", partition_cols=list(keys))
    duckdb.from_arrow(table).write_parquet("duck", partition_by=list(keys), write_partition_columns=True)
    for folder in "x=far/arrow", "duck":
        found = package.open(f"{folder}/*/*/*/*/*.parquet").arrays()
        assert found.sort_by("x").to_pydict() == table.to_pydict()


def test_an_index_that_pandas_notes_as_a_range():
    frame = pandas.DataFrame({"x": range(10_000)}, index=pandas.RangeIndex(50_000, 20_000, -3, name="event"))
    frame.to_parquet("in.parquet", row_group_size=4500)
    assert package.open("in.parquet").arrays().to_pydict() == frame.reset_index().to_dict("list")
    pq.write_table(pq.read_table("in.parquet").slice(5), "cut.parquet")
    assert list(package.open("cut.parquet").columns) == ["x"]


def test_a_column_may_have_the_name_of_a_struct():
    pq.write_table(pa.table({"a": [1], "a.b": [2]}), "in.parquet")
    keep('keep("*")', "in.parquet", "-o", "out.parquet")
    assert pq.read_table("out.parquet").to_pylist() == [{"a": 1, "a.b": 2}]


def test_awkwards_files_in_a_process_that_knows_its_types():
    events = ak.Array({"Muon": [[{"pt": 1.0, "eta": 2.0}], [], [{"pt": 3.0, "eta": 4.0}]]})
    ak.to_parquet(events, "in.parquet")
    assert Source("in.parquet").read("Muon.eta") == events.Muon.eta.tolist()


def test_rows_keep_their_order_and_the_file_its_bytes_on_any_threads(tmp_path):
    number = np.arange(300_000)
    pq.write_table(pa.table({"n": number, "x": number / 7}), "in.parquet", row_group_size=20_000)
    for threads in 1, 3:
        keep('cut("some", n % 10 > 0)\nkeep("n", "x")', "in.parquet", f"-j{threads}", "-o", f"{threads}.parquet")
    assert np.array_equal(pq.read_table("3.parquet")["n"], number[number % 10 > 0])
    assert pq.read_metadata("3.parquet").num_row_groups > 1
    assert (tmp_path / "1.parquet").read_bytes() == (tmp_path / "3.parquet").read_bytes()


def test_no_rows():
    pq.write_table(pa.table({"x": [1.0], "l": [[1]]}), "in.parquet")
    keep('cut("none", x < 0)\nkeep("x", "l")', "in.parquet", "-o", "out.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {"x": [], "l": []}
    assert package.open("out.parquet").count() == 0


def test_compression():
    events = package.open({"x": np.arange(100.0)})
    for name, stored in {None: "ZSTD", "lz4": "LZ4", "zlib:9": "GZIP", "snappy": "SNAPPY", "none": "UNCOMP"}.items():
        events.write("out.parquet", "x", compression=name)
        assert pq.read_metadata("out.parquet").row_group(0).column(0).compression.startswith(stored)
        assert duckdb.execute("select sum(x) from 'out.parquet'").fetchall() == [(4950,)]
    for name, message in {"lzma": "zstd, lz4", "zstd:99": "from 1 to 22", "none:1": "no levels", "": "zstd"}.items():
        with pytest.raises(package.UsageError, match=message):
            events.write("out.parquet", "x", compression=name)


def test_a_slimmed_file_is_normalised_as_its_input(tmp_path):
    pq.write_table(pa.table({"x": np.arange(10.0)}), "in.parquet")
    keep('cut("high", x > 5)\nkeep("x")', "in.parquet", "-o", "slim.parquet")
    pq.write_table(pa.concat_tables([pq.read_table("slim.parquet")] * 2), "joined.parquet")
    for name in "slim", "joined":
        samples = {"luminosity": 1, "samples": {"mc": {"files": f"{name}.parquet", "cross_section": 100}}}
        (tmp_path / f"{name}.yaml").write_text(json.dumps(samples))
    (tmp_path / "h.barn").write_text('hist("x", x, bins=1, range=(0, 10))')
    assert package.open(samples="slim.yaml").run("h.barn")["x"].sum() == pytest.approx(40)
    assert "sum_of_weights" in barn_error("run", "h.barn", "--samples", "joined.yaml")


def test_a_variation_that_kept_other_events_is_refused():
    pq.write_table(pa.table({"x": np.arange(10.0)}), "in.parquet")
    text = 'cut("high", vary(x, up=x + 2) > 5)\nhist("x", x, range=(0, 10))\n'
    keep(text + 'keep("x")', "in.parquet", "-o", "slim.parquet", "-o", "result.json")
    assert "only the nominal rows" in keep(text, "slim.parquet", status=1).stderr


def test_only_barns_own_file_is_replaced():
    for name in "in.parquet", "theirs.parquet":
        pq.write_table(pa.table({"x": [1, 2]}), name)
    for expression in "x", "2 * x":
        barn("scan", expression, "in.parquet", "-o", "own.parquet")
    assert pq.read_table("own.parquet").column(0).to_pylist() == [2, 4]
    assert "--force" in barn("scan", "2 * x", "in.parquet", "-o", "theirs.parquet", status=None).stderr
    assert pq.read_table("theirs.parquet").to_pydict() == {"x": [1, 2]}


def test_text_that_is_not_utf8_is_refused(tmp_path):
    pq.write_table(pa.table({"name": [b"caf\xe9"]}), "in.parquet")
    assert "'name' has text that is not UTF-8" in barn_error("scan", "name", "in.parquet", "-o", "out.parquet")
    assert not (tmp_path / "out.parquet").exists()


def test_damage_gives_an_error_or_the_same_rows(tmp_path):
    pq.write_table(pa.table({"Jet": [[{"pt": 1.5}], [], [{"pt": 2.5}] * 9]}), "in.parquet")
    barn("scan", "Jet.pt", "in.parquet", "-o", "own.parquet")
    sound, expected = (tmp_path / "own.parquet").read_bytes(), Source("own.parquet").read("Jet.pt")
    (tmp_path / "packed.gz").write_bytes(gzip.compress(sound))
    assert Source("packed.gz").read("Jet.pt") == expected
    (tmp_path / "cut.parquet").write_bytes(sound[:-20])
    assert "cut.parquet: cannot read it as Parquet" in barn_error("ls", "cut.parquet")
    refusals = 0
    for at in range(len(sound)):
        (tmp_path / "bad.parquet").write_bytes(sound[:at] + bytes([sound[at] ^ 0x55]) + sound[at + 1 :])
        try:
            assert Source("bad.parquet").read("Jet.pt") == expected, at
        except package.Error:
            refusals += 1
    assert refusals > 100


def test_without_the_module(tmp_path):
    pq.write_table(pa.table({"x": [1]}), "in.parquet")
    (tmp_path / "in.csv").write_text("x\n1\n")
    for words in ["ls", "in.parquet"], ["scan", "x", "in.csv", "-o", "out.parquet"]:
        assert "install pyarrow" in barn_error(*words, env={"BARN_MODULE_DIR": str(tmp_path)})
    assert "Parquet" in str(barn_json("ls", "in.parquet"))
