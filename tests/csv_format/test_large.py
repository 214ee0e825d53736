"""Files of many partitions, against Python's csv module and float()."""

import csv
import gzip
import io
import random
import struct
from ctypes import c_size_t

import pytest
import reader
from barn import Error
from barn._lib import Handle, c
from reader import Source

BLOCK = 512 << 10
SAMPLE = 2 << 20


def read_apart(path, column, **settings):
    """Reads each partition with a reader of its own, as threads and ranks may."""
    source, found = Source(path, **settings), []
    assert source.info.partitions > 2
    for number in range(source.info.partitions):
        own = Handle(reader.reader_new(source, c_size_t(column), 1), reader.reader_free)
        partition, values = c.barn_partition(), c.barn_column()
        reader.reader_seek(own, number, partition)
        if partition.rows:
            reader.reader_read(own, 0, c.barn_rows(0, partition.rows), values)
            found += reader.to_lists(values)
    return found


def spell(rng):
    digits = "".join(rng.choices("0123456789", k=rng.randint(1, 21)))
    point = rng.randint(0, len(digits))
    return rng.choice(["", "-"]) + rng.choice(
        [
            f"{digits[:point]}.{digits[point:]}",
            digits[:15],
            f"{digits}e{rng.randint(-340, 300)}",
            repr(struct.unpack("d", struct.pack("Q", rng.getrandbits(62)))[0]),
        ]
    )


def test_numbers_have_the_bits_of_strtod(tmp_path):
    rng = random.Random(1)
    edges = ["0.1", "-0.0", "-0", "9007199254740993.", "9007199254740992.5", "4.9e-324", "2.2250738585072011e-308"]
    texts = edges + [spell(rng) for _ in range(60000)]
    (tmp_path / "x.csv").write_text("x,y\n" + "".join(f"{text}, {text}\n" for text in texts))
    for name in "xy":
        assert [value.hex() for value in Source(tmp_path / "x.csv").read(name)] == [float(t).hex() for t in texts]


@pytest.mark.parametrize("mark", ".,")
def test_runs_of_short_decimals(tmp_path, mark):
    rng, texts = random.Random(2), []
    odd = ["", "5.", ".5", "-.5", "-0.0", "1e5", "9007199254740991", "9007199254740992", "-9999999999999.99", " 1"]
    for _ in range(30000):
        digits = "".join(rng.choices("0123456789", k=rng.randint(1, 15)))
        point = rng.randint(0, len(digits) - 1)
        usual = rng.choice(["", "-"]) + rng.choice([digits, f"{digits[:point]}.{digits[point:]}"])
        texts.append(rng.choice(odd) if rng.random() < 0.02 else usual)

    def read(texts):
        (tmp_path / "x.csv").write_text("x;y\n" + "".join(f"{text};1\n".replace(".", mark) for text in texts))
        return Source(tmp_path / "x.csv").read("x")

    assert list(map(repr, read(texts))) == [repr(float(text) if text else None) for text in texts]
    for place, bad in enumerate([".", "-", "-.", "1.2.3", "--1", "1-2", "1/2", "1:2"]):
        with pytest.raises(Error, match=f"line {22 + place}, column 1: .* is not a number"):
            read(["0.5"] * (20 + place) + [bad] + ["0.5"] * 20)


PIECES = {
    "anything": ['"', '""', ",", "\n", "\r\n", "word", "1,2\n", "# no comment\n", " "],
    "rows within quotes": ["1,text\n", "22,more text\n"],
    "separators at the quotes": [",\n", "\n,", ",\n,"],
}


@pytest.mark.parametrize("pieces", PIECES)
@pytest.mark.parametrize("longest", [8, 20000])
def test_quoted_line_breaks_across_partitions(tmp_path, pieces, longest):
    rng, out, texts = random.Random(longest), io.StringIO(), []
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerow(["n", "text"])
    while out.tell() < 4 * BLOCK:
        texts.append("".join(rng.choices(PIECES[pieces], k=rng.randint(1, longest))) + "\n" * 20)
        writer.writerow([len(texts), texts[-1]])
    (tmp_path / "x.csv").write_bytes(out.getvalue().encode())
    (tmp_path / "x.csv.gz").write_bytes(gzip.compress(out.getvalue().encode(), 1))
    assert Source(tmp_path / "x.csv.gz").read("text") == texts
    if longest * 8 < BLOCK // 4 or Source(tmp_path / "x.csv").info.partitions > 0:
        assert read_apart(tmp_path / "x.csv", 1) == texts
    assert Source(tmp_path / "x.csv").read("n") == list(range(1, len(texts) + 1))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("shift", [-2, -1, 0, 1, 2])
def test_line_ends_on_the_boundaries(tmp_path, end, shift):
    rows = [f"{n:06},".ljust(256 - len(end) + shift * (n == 0), "a") + end for n in range(3 * BLOCK // 256)]
    (tmp_path / "x.csv").write_bytes(("n,text" + end + "".join(rows) + "9," + "a" * 9).encode())
    assert read_apart(tmp_path / "x.csv", 0) == [*range(len(rows)), 9]


@pytest.fixture
def late(tmp_path):
    """Reads a column in which `value` follows more of `usual` than types are guessed from."""
    count = SAMPLE // 64 + 1000

    def late(usual, value, name="x.csv", **settings):
        text = ("x,filler\n" + f"{usual},{'a' * 64}\n" * count + f"{value},a\n").encode()
        (tmp_path / name).write_bytes(gzip.compress(text, 1) if name.endswith("gz") else text)
        return Source(tmp_path / name, **settings).read("x")

    late.count = count
    return late


def test_an_early_guess_spoils_no_later_value(late, tmp_path):
    (tmp_path / "ones.csv").write_text("x\n" + "1\n" * 30000 + "2.5\n")
    assert sum(Source(tmp_path / "ones.csv").read("x")) == 30002.5
    assert sum(late(1, 2.5)) == late.count + 2.5
    assert late("", 2.5)[-2:] == [None, 2.5]
    with pytest.raises(Error, match="would be rounded as a float; --types 'x=int'"):
        late(1, 2**53 + 1)
    assert late(1, 2**53 + 1, types="x=int")[-1] == 2**53 + 1
    with pytest.raises(Error, match="neither true nor false"):
        late("true", 2.5)


@pytest.mark.parametrize("name", ["x.csv", "x.csv.gz"])
def test_late_faults_have_their_line(late, name):
    with pytest.raises(Error, match=rf"line {late.count + 2}, column 1: 'oops' is not a number"):
        late(1, "oops", name)
    with pytest.raises(Error, match=f"line {late.count + 2}, column 3: the row has 3 cells"):
        late(1, "1,2", name)
    with pytest.raises(Error, match=f"line {late.count + 2}, column 1: the quote .* is never closed"):
        late(1, '"1', name)


def test_limits_of_a_row(late):
    with pytest.raises(Error, match="longer than 512 KiB"):
        late("word", "a" * (2 * BLOCK + 10))
    assert len(late("word", "a" * (2 * BLOCK + 10), "x.csv.gz")[-1]) == 2 * BLOCK + 10
    with pytest.raises(Error, match="longer than 32 MiB"):
        late("word", '"' + "a" * (33 << 20), "x.csv.gz")


def test_wide_table(tmp_path):
    width = 20000
    lines = [[f"x{i}" for i in range(width)], *([str(i * row) for i in range(width)] for row in range(1, 9))]
    (tmp_path / "x.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    assert Source(tmp_path / "x.csv").read("x19999") == [19999 * row for row in range(1, 9)]
