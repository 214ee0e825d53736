"""Reads a column of a collection with h5py alone, by docs/store-format.md. It follows pointers into store files.

python read_store.py STORE_DIRECTORY /store/NAME COLUMN
"""

import json
import sys
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import Any

import h5py
import numpy as np


def numbers(data: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0


def take_pointer(stream: Iterator[int], events: int, coded: Any) -> tuple[int, list[int]]:
    """A file's index, and rows in it."""
    file, row, size = next(stream), next(stream), next(stream)
    if size == 0:
        return file, list(range(row, row + events))
    _span, offset, _checksum = next(stream), next(stream), next(stream)
    low_bits, bits = (
        int(coded[offset]),
        iter(np.unpackbits(coded[offset + 1 : offset + size], bitorder="little").tolist()),
    )
    rows = []
    for _ in range(events):
        while not next(bits):
            row += 1 << low_bits
        row += sum(next(bits) << place for place in range(low_bits))
        rows.append(row)
        row += 1
    return file, rows


def read_column(file: h5py.File, name: str) -> list[Any]:
    """One value or list for each of the file's events."""
    column = next(c for table in file.values() for c in table.values() if c.attrs.get("barn_name") == name.encode())
    table, values = column.parent, column[:]
    if "barn_type" in column.attrs:
        scaled = values * column.attrs["scale_factor"] + column.attrs["add_offset"]
        values = np.where(values == np.iinfo(values.dtype).max, np.nan, scaled).astype(column.attrs["barn_type"])
    rows = values.tolist()
    if column.attrs.get("barn_valid"):
        rows = [row if valid else None for row, valid in zip(rows, table[column.attrs["barn_valid"]], strict=True)]
    while "barn_parent" in table.attrs:
        parent = file[table.attrs["barn_parent"]]
        ends = parent[table.attrs["barn_ends"]][:].tolist()
        table, rows = parent, [rows[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    return list(rows)


def read_rows(store: Path, collection: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each row's entry and value."""
    with h5py.File(store / f"{collection.removeprefix('/store/')}.01.h5") as first:
        header = json.loads(bytes(first["barn_header/bytes"][:]))
        stream, coded = numbers(bytes(first["barn_segments/bytes"][:])), first["barn_pointers/bytes"][:]
    column = next((column for column in header["columns"] if column["name"] == name), None)
    if column is None:
        raise KeyError(name)
    column = header["columns"][column["same_as"]] if "same_as" in column else column
    for events in stream:
        pointers = [take_pointer(stream, events, coded) for _ in range(1 + len(header["components"]))]
        index, rows = pointers[1 + column["component"]]
        target = header["files"][index]
        with h5py.File(
            store / target.get("name", collection + target.get("suffix", "")).removeprefix("/store/")
        ) as file:
            if file.attrs["barn_uuid"].decode() != target["identity"]:
                raise ValueError(f"{file.filename} was replaced")
            values = read_column(file, column["name"])
        yield from zip(pointers[0][1], (values[row] for row in rows), strict=True)


def read(store: Path, collection: str, name: str) -> Iterator[tuple[int, Any]]:
    """The same for the nominal events alone."""
    try:
        mask = [passes for _, passes in read_rows(store, collection, "@passes")]
    except KeyError:
        return read_rows(store, collection, name)
    return compress(read_rows(store, collection, name), mask)


if __name__ == "__main__":
    for entry, value in read(Path(sys.argv[1]), sys.argv[2], sys.argv[3]):
        print(json.dumps([entry, value]))
