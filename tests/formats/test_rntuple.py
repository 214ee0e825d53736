"""RNTuples that ROOT and uproot wrote, sound and damaged."""

import json
import random
import resource
import struct

import awkward as ak
import numpy as np
import pytest
import uproot
import xxhash
from barn.errors import Error
from harness import PROJECT, barn, barn_error, public_data
from reader import Source, check_digest

FEATURES = PROJECT / "tests/fixtures/rntuple-features.root"
ENTRIES = range(300)


def run(i):
    return list(range(i, i + i % 4))


def word(i):
    return chr(ord("a") + i % 26) * (i % 3)


def real(i):
    return (i - 150) / 8


def integers(bits, signed):
    def value(i):
        pattern = (i % 7 * 0x9E3779B97F4A7C15 % 2**64) >> (64 - bits)
        return pattern - 2**bits if signed and pattern >> (bits - 1) else pattern

    return value


def late(value, zero):
    return lambda i: value(i) if i >= 150 else zero


REALS = "half single single_split double double_split double32 double16 truncated quantised".split()  # noqa: SIM905
TABLES = {
    "encodings": {
        "bit": lambda i: i % 3 == 0,
        "letter": lambda i: ord("a") + i % 26,
        "byte": lambda i: i % 256,
        **{f"{s}{n}{split}": integers(n, s == "i") for s in "iu" for n in (8, 16, 32, 64) for split in ("", "_split")},
        **{f"real_{kind}": real for kind in REALS},
        **{f"run{n}{split}": run for n in (32, 64) for split in ("", "_split")},
    },
    "shapes": {
        "word": word,
        "words": lambda i: [word(i // 2)] * (i % 3),
        "runs": lambda i: [run(i)] * (i % 3),
        "two": lambda i: [run(i), run(i + 1)],
        "bits": lambda i: [bool(i >> k & 1) for k in range(5)],
        "maybe": lambda i: i if i % 5 else None,
        "maybe_word": lambda i: word(i) if i % 5 else None,
        "maybes": lambda i: [i, None, -i],
        "choice._0": lambda i: i if i % 3 == 0 else None,
        "choice._1": lambda i: word(i) if i % 3 == 1 else None,
        "choice._2": lambda i: run(i) if i % 3 == 2 else [],
        "pairs._0": lambda i: [i] * (i % 3),
        "pairs._1": lambda i: [real(i)] * (i % 3),
        "firsts": lambda i: [i] * (i % 3),
        "n": lambda i: i % 3,
    },
    "changes": {
        "real": real,
        "run": run,
        "late": late(real, 0),
        "late_run": late(run, []),
        "late_word": late(word, ""),
        "late_two": late(lambda i: [i, -i], [0, 0]),
    },
    **{name: {"run": run} for name in ("zlib", "lzma", "lz4", "raw", "unchecked")},
}


@pytest.mark.parametrize("table", TABLES)
def test_every_value_in_any_window_and_selection(table):
    source = Source(FEATURES, table)
    assert {name for name, field in source.fields.items() if not field.unreadable} == set(TABLES[table])
    for name, value in TABLES[table].items():
        for batch in 1, 13, 1000:
            assert source.read(name, batch) == [value(i) for i in ENTRIES], (name, batch)
        assert source.read(name, 37, keep=lambda i: i % 50 in (7, 9)) == [value(i) for i in ENTRIES if i % 50 in (7, 9)]


def test_pages_that_span_several_keys():
    assert Source(FEATURES.with_name("rntuple-small-keys.root")).read("run") == [run(i) for i in ENTRIES]


def test_a_streamed_field_is_refused_by_name():
    with pytest.raises(Error, match="'streamed'.*streamer"):
        Source(FEATURES, "shapes").read("streamed")


def test_a_large_cluster_is_shared_among_partitions(tmp_path):
    counts = np.arange(600_000) % 3
    with uproot.recreate(tmp_path / "large.root") as file:
        file.mkrntuple("Events", {"x": ak.unflatten(np.arange(counts.sum()), counts)})
    source = Source(tmp_path / "large.root")
    assert source.info.partitions > 1
    assert [x for row in source.read("x", 100_000) for x in row] == list(range(counts.sum()))


def test_lists_nested_past_the_limit_leave_the_other_fields_readable(tmp_path):
    with uproot.recreate(tmp_path / "deep.root") as file:
        file.mkrntuple("Events", {"six": ak.Array([[[[[[[1]]]]]]]), "seven": ak.Array([[[[[[[[1]]]]]]]])})
    assert Source(tmp_path / "deep.root").read("six") == [[[[[[[1]]]]]]]
    with pytest.raises(Error, match="'seven'.*nested too deeply"):
        Source(tmp_path / "deep.root").read("seven")


def test_public_files_match_their_digests():
    checked = 0
    for file in json.loads(public_data("root", "expected.json").read_text())["files"]:
        for table in file["tables"]:
            if "RNTuple" in table["class"]:
                source = Source(public_data("root", file["file"]), table["path"])
                assert source.info.events == table["entries"]
                for column in table["columns"]:
                    check_digest(source.read(column["name"], batch=67), column)
                    checked += 1
    assert checked > 350


def read_all(path, table):
    """Whether the table reads rightly; False for a refusal that names the file."""
    try:
        source = Source(path, table)
        found = {name: source.read(name) for name in TABLES[table]}
    except Error as error:
        assert str(path) in str(error)
        return False
    assert found == {name: [value(i) for i in ENTRIES] for name, value in TABLES[table].items()}
    return True


def extent(table):
    """The bytes of the fixture that hold the table's anchor, envelopes and pages."""
    with uproot.open(FEATURES) as file:
        key, ntuple = file.key(table), file[table]
        links = [group.page_list_link for group in ntuple.footer.cluster_group_records]
        links += [page for cluster in ntuple.page_link_list for column in cluster for page in column.pages]
        spans = [(link.locator.offset, link.locator.num_bytes) for link in links]
        spans += [(ntuple.member(f"fSeek{part}"), ntuple.member(f"fNBytes{part}")) for part in ("Header", "Footer")]
        spans += [(key.fSeekKey + key.fKeylen, key.fNbytes - key.fKeylen)]
    return sorted({position for start, size in spans for position in range(start, start + size)})


@pytest.mark.parametrize("table", ["raw", "lz4", "changes"])
def test_damage_gives_the_right_values_or_a_refusal(table, tmp_path):
    path, whole, chance = tmp_path / "damaged.root", FEATURES.read_bytes(), random.Random(1)
    refused = 0
    for position in chance.sample(extent(table), 250):
        damaged = bytearray(whole)
        damaged[position] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        refused += not read_all(path, table)
    assert refused > 200


def test_a_cut_file_is_refused(tmp_path):
    path, whole, last = tmp_path / "cut.root", FEATURES.read_bytes(), extent("raw")[-1]
    for size in range(0, len(whole), 397):
        path.write_bytes(whole[:size])
        assert not read_all(path, "raw") or size > last


class Forgery:
    """Changes the envelopes of the uncompressed table, and mends their checksums."""

    def __init__(self, path):
        self.path, self.data = path, bytearray(FEATURES.read_bytes())
        with uproot.open(FEATURES) as file:
            table = file["unchecked"]
            self.header, self.footer = table.member("fSeekHeader"), table.member("fSeekFooter")
            self.page_lists = [g.page_list_link.locator.offset for g in table.footer.cluster_group_records]
            self.first_page = table.page_link_list[0][0].pages[0].locator.offset

    def find(self, layout, *values, start):
        return self.data.index(struct.pack(layout, *values), start)

    def seal(self, start):
        end = start + (struct.unpack_from("<Q", self.data, start)[0] >> 16) - 8
        struct.pack_into("<Q", self.data, end, checksum := xxhash.xxh3_64_intdigest(bytes(self.data[start:end])))
        return checksum

    def put(self, position, layout, *values):
        struct.pack_into(layout, self.data, position, *values)
        header_checksum = self.seal(self.header)
        for envelope, at in [(self.footer, 16), *[(start, 8) for start in self.page_lists]]:
            struct.pack_into("<Q", self.data, envelope + at, header_checksum)
            self.seal(envelope)
        self.path.write_bytes(self.data)


def page_record(f):
    return f.find("<Q", f.first_page, start=f.page_lists[0]) - 8


FORGERIES = {
    "needs feature 5": lambda f: f.put(f.header + 8, "<Q", 1 << 5),
    "column type 0x7F": lambda f: f.put(f.find("<HHI", 0x07, 32, 1, start=f.header), "<H", 0x7F),
    "sharded": lambda f: f.put(f.find("<QQ", 0, 100, start=f.page_lists[0]) + 15, "<B", 1),
    "do not follow each other": lambda f: f.put(f.find("<QQ", 0, 100, start=f.page_lists[0]) + 8, "<Q", 99),
    "up to 2^32 - 1": lambda f: f.put(f.find("<QQ", 0, 100, start=f.page_lists[0]) + 8, "<Q", 2**32),
    "the page at byte": lambda f: f.put(page_record(f), "<I", 2**31 - 1),
    "cut short or damaged": lambda f: f.put(page_record(f) + 4, "<I", 2**31 - 1),
    "ends before it starts": lambda f: f.put(f.first_page + 80, "<Q", 0),
    "2^32 or more elements": lambda f: f.put(f.first_page + 80, "<Q", 2**40),
}


@pytest.mark.parametrize("message", FORGERIES)
def test_false_claims_behind_good_checksums_are_refused_in_little_memory(message, tmp_path):
    forgery = Forgery(tmp_path / "forged.root")
    arguments = "stats", forgery.path, "--tree", "unchecked", "--column", "run", "-j", 1
    forgery.put(forgery.header + 8, "<Q", 0)
    barn(*arguments)
    FORGERIES[message](forgery)
    error = barn_error(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)))
    assert message in error and "forged.root" in error


def test_the_feature_of_nested_deferred_columns_is_accepted(tmp_path):
    forgery = Forgery(tmp_path / "forged.root")
    printed = []
    for flags in 0, 1:
        forgery.put(forgery.header + 8, "<Q", flags)
        printed.append(barn("stats", forgery.path, "--tree", "unchecked", "--column", "run").stdout)
    assert printed[0] == printed[1]
