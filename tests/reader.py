"""Reads columns through the C interface of source.h, and compares them with the digests of the public files."""

import ctypes
import itertools
from ctypes import POINTER, c_int64, c_size_t, c_void_p

import numpy as np
import pytest
from barn._lib import Handle, c, encode, encode_all, encode_optional, function

DTYPES = ["u1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "u1"]
BOOL, STRING = c.BARN_BOOL, c.BARN_STRING


source_open = function("barn_source_open_url")
source_close = function("barn_source_close")
source_describe = function("barn_source_describe")
source_find = function("barn_source_find")
reader_new = function("barn_reader_new")
reader_free = function("barn_reader_free")
reader_seek = function("barn_reader_seek")
reader_read = function("barn_reader_read")


def to_lists(column):
    """A barn_column as one Python value a row."""
    begin, end, levels = 0, column.rows, []
    for offsets in [*column.offsets[: column.depth], *[column.text_offsets] * (column.type == STRING)]:
        valid_span = begin, end
        levels.append([offset - offsets[begin] for offset in offsets[begin : end + 1]])
        begin, end = offsets[begin], offsets[end]
    dtype = np.dtype(DTYPES[column.type])
    raw = ctypes.string_at(column.values + begin * dtype.itemsize, (end - begin) * dtype.itemsize) if end else b""

    def split(items, ends):
        return [items[a:b] for a, b in zip(ends, ends[1:], strict=False)]

    if column.type == STRING:
        items = [text.decode(errors="surrogateescape") for text in split(raw, levels.pop())]
        begin, end = valid_span
    else:
        items = np.frombuffer(raw, dtype).astype(bool if column.type == BOOL else dtype).tolist()
    if column.valid:
        valid = column.valid[begin:end]
        items = [item if there else None for item, there in zip(items, valid, strict=True)]
    for ends in reversed(levels):
        items = split(items, ends)
    return items


class Source(Handle):
    """An open table. `settings` are those of the formats, with _ for -."""

    def __init__(self, url, table=None, **settings):
        words = [word for name, value in settings.items() for word in (name.replace("_", "-"), value)]
        super().__init__(0, source_close)
        self._as_parameter_ = c_void_p(source_open(encode(url), encode_optional(table), encode_all(words)))
        self.info = source_describe(self).contents
        self.fields = {
            field.name.decode(errors="replace"): field for field in self.info.schema.fields[: self.info.schema.count]
        }

    def read(self, name, batch=1 << 20, keep=None):
        """The column's rows, read `batch` at a time; with `keep`, only those whose entry it accepts."""
        index = c_size_t()
        source_find(self, encode(name), index)
        reader = Handle(reader_new(self, index, 1), reader_free)
        found, partition, column, number, entry = [], c.barn_partition(), c.barn_column(), 0, 0
        while reader_seek(reader, number, partition) and partition.exists:
            for first in range(0, partition.rows, batch):
                count = min(batch, partition.rows - first)
                wanted = np.array([i for i in range(count) if keep(entry + i)] if keep else [], np.int64)
                reader_read(
                    reader,
                    0,
                    c.barn_rows(first, count, wanted.ctypes.data_as(POINTER(c_int64)) if keep else None, len(wanted)),
                    column,
                )
                rows = to_lists(column)
                found += [rows[i] for i in wanted] if keep else rows
                entry += count
            number += 1
        return found


def flatten(row):
    if isinstance(row, list):
        return [value for item in row for value in flatten(item)]
    return [] if row is None else [row]


def check_digest(rows, expected, tolerance=1e-9):
    """Compare a column's rows with its entry in an expected.json."""
    values, weights = rows, 1 + np.arange(len(rows)) % 7
    while list in set(map(type, values)):
        weights = np.repeat(weights, list(map(len, values)))
        values = list(itertools.chain.from_iterable(values))
    values = np.array(values, object)  # so that integers keep all their bits
    present = np.not_equal(values, None)
    values, weights = values[present], weights[present]
    assert len(values) == expected["n"], expected["name"]
    if "bytes" in expected:
        sizes = np.array([len(text.encode(errors="surrogateescape")) for text in values], int)
        assert (sizes.sum(), sizes @ weights) == (expected["bytes"], expected["wbytes"]), expected["name"]
        return
    numbers = values.astype(float)
    assert np.isnan(numbers).sum() == expected["nan"], expected["name"]
    finite = np.isfinite(numbers)
    if not finite.any():
        return
    extremes, found = [expected["min"], expected["max"]], [values[finite].min(), values[finite].max()]
    assert found == (extremes if tolerance <= 1e-9 else pytest.approx(extremes, rel=tolerance))
    slack = tolerance * len(values) * max(map(abs, extremes))
    if expected["sum"] is not None:
        assert abs(numbers[finite].sum() - expected["sum"]) <= slack, expected["name"]
    if expected["wsum"] is not None:
        assert abs((numbers * weights)[finite].sum() - expected["wsum"]) <= 7 * slack, expected["name"]
