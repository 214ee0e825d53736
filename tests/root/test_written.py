"""Trees that uproot writes: codecs, partitions, wide and huge files, and damage."""

import lzma
import random
import resource
import struct

import awkward as ak
import numpy as np
import pytest
import uproot
from barn.errors import Error
from harness import PROJECT, barn, barn_error, barn_json
from reader import Source

CODECS = {"none": None, "zlib": uproot.ZLIB(1), "lzma": uproot.LZMA(1), "lz4": uproot.LZ4(1), "zstd": uproot.ZSTD(1)}
TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def events(count):
    rng = np.random.default_rng(count)
    jets = rng.poisson(2, count)
    return {"x": rng.integers(0, 100, count), "pt": ak.unflatten(rng.integers(0, 50, jets.sum()).astype("f4"), jets)}


def write(path, columns, basket, codec="zlib", trees=("Events",)):
    types = {name: ak.type(ak.Array(values)).content for name, values in columns.items()}
    with uproot.recreate(path, compression=CODECS[codec]) as file:
        for name in trees:
            tree = file.mktree(name, types)
            for start in range(0, len(next(iter(columns.values()))), basket):
                tree.extend({name: values[start : start + basket] for name, values in columns.items()})
    return path


def basket_of(path, branch, index):
    """The place and size of a basket, and the size of its key."""
    with uproot.open(path) as file:
        found = file["Events"][branch]
        place, size = found.member("fBasketSeek")[index], found.member("fBasketBytes")[index]
        return int(place), int(size), found.basket_key(index).fKeylen


def patch(path, place, change):
    content = bytearray(path.read_bytes())
    content[place] ^= change
    path.write_bytes(content)


@pytest.mark.parametrize("codec", CODECS)
def test_every_type_under_every_codec(tmp_path, codec):
    columns = events(500)
    for number, name in enumerate(TYPES):
        limits = [0, 1] if name == "?" else [np.iinfo(name).min, np.iinfo(name).max] if name[0] in "iu" else [-0.5, 3]
        columns[f"scalar{number}"] = values = np.resize(np.array(limits, name), 500)
        columns[f"array{number}"] = np.stack([values] * 3, axis=1)
    source = Source(write(tmp_path / "a.root", columns, 170, codec))
    for name, values in columns.items():
        assert source.read(name, batch=64) == values.tolist(), name


@pytest.mark.parametrize(("count", "basket", "partitions"), [(50_000, 5_000, 3), (600_000, 600_000, 2)])
def test_partitions_join_short_baskets_and_cut_long_ones(tmp_path, count, basket, partitions):
    columns = events(count)
    source = Source(write(tmp_path / "a.root", columns, basket, "zstd"))
    assert source.info.partitions == partitions
    stats = barn_json("stats", tmp_path / "a.root", "-j", 2)["columns"]
    assert (stats["pt"]["count"], stats["pt"]["sum"]) == (
        ak.count(columns["pt"]),
        ak.sum(ak.values_astype(columns["pt"], "f8")),
    )
    assert source.read("pt", 4099, lambda entry: entry % 997 == 0) == columns["pt"][::997].tolist()


def test_a_basket_with_no_wanted_row_is_not_read(tmp_path):
    columns = events(3000)
    path = write(tmp_path / "a.root", columns, 1000)
    place, size, _ = basket_of(path, "pt", 1)
    patch(path, place + size // 2, 0xFF)
    assert Source(path).read("pt", keep=lambda entry: entry in (999, 2000)) == columns["pt"][[999, 2000]].tolist()


def test_events_are_chosen_over_bookkeeping(tmp_path):
    path = write(tmp_path / "a.root", events(3), 3, trees=("Runs", "Events", "LuminosityBlocks"))
    assert Source(path).info.table == b"Events"


def test_baskets_past_four_gigabytes(tmp_path):
    columns = events(100)
    path = write(tmp_path / "a.root", columns, 100, "none")
    place, size, _ = basket_of(path, "pt", 0)
    content, far = path.read_bytes(), 5 << 30
    basket, blank = content[place : place + size], bytes(size)
    content = (content[:place] + blank + content[place + size :]).replace(
        struct.pack(">q", place), struct.pack(">q", far)
    )
    with open(path, "wb") as file:
        file.write(content)
        file.seek(far)
        file.write(basket)
    assert Source(path).read("pt") == columns["pt"].tolist()


def test_the_table_of_entries_wins_over_a_wrong_counter(tmp_path):
    columns = events(100)
    path = write(tmp_path / "a.root", columns, 100, "none")
    place, _, key_size = basket_of(path, "npt", 0)
    patch(path, place + key_size + 4 * 50 + 3, 0x10)
    assert Source(path).read("pt", batch=30) == columns["pt"].tolist()


@pytest.mark.parametrize("codec", ["zlib", "lzma", "lz4"])
def test_damage_under_a_checksum_names_the_file_the_column_and_the_byte(tmp_path, codec):
    path = write(tmp_path / "a.root", events(2000), 1000, codec)
    place, size, key_size = basket_of(path, "pt", 1)
    patch(path, place + (key_size + size) // 2, 0x04)
    message = barn_error("stats", path)
    assert f"a.root: column 'pt': basket 1 at byte {place}: damaged" in message
    assert barn_json("stats", path, "--column", "x")["events"] == 2000


def test_a_file_cut_anywhere_is_refused(tmp_path):
    content = write(tmp_path / "a.root", events(100), 50).read_bytes()
    for size in [5, 40, 99, 300, *range(1000, len(content), 997), len(content) - 1]:
        (tmp_path / "cut.root").write_bytes(content[:size])
        with pytest.raises(Error, match="cut.root: the file is cut off"):
            Source(tmp_path / "cut.root")


def test_a_file_that_was_never_closed(tmp_path):
    content = bytearray(write(tmp_path / "a.root", events(100), 50).read_bytes())
    with uproot.open(tmp_path / "a.root") as file:
        folder = file.file.fBEGIN + file.file.fNbytesName
    content[folder + 10 : folder + 42] = bytes(32)
    (tmp_path / "a.root").write_bytes(content)
    assert "did not close it" in barn_error("ls", tmp_path / "a.root")


def test_random_damage_gives_an_answer_or_names_the_file(tmp_path):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    plain = write(tmp_path / "a.root", events(100), 50, "none").read_bytes()
    features = (PROJECT / "tests/fixtures/ttree-features.root").read_bytes()
    rng, refused = random.Random(1), 0
    for content, tree in [(plain, "Events"), (features, "split"), (features, "unflushed")] * 40:
        damaged = bytearray(content)
        for _ in range(20):
            damaged[rng.randrange(len(damaged))] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256)])
        (tmp_path / "bad.root").write_bytes(damaged)
        done = barn(
            "stats", tmp_path / "bad.root", "--tree", tree, status=None, errors="replace", preexec_fn=cap_memory
        )
        assert done.returncode == 0 or (done.returncode == 1 and "bad.root" in done.stderr), done.stderr
        refused += done.returncode
    assert refused > 40


def test_a_large_zstd_basket_is_unpacked_only_up_to_its_table(tmp_path):
    columns = events(200_000)
    path = write(tmp_path / "a.root", columns, 200_000, "zstd")
    place, size, key_size = basket_of(path, "pt", 0)
    content = bytearray(path.read_bytes())
    content[place + size - 1000 : place + size] = bytes(1000)
    path.write_bytes(content)
    assert Source(path).read("pt", keep=lambda entry: entry > 199_900) == columns["pt"][199_901:].tolist()
    content[place + key_size + 30 : place + key_size + 2000] = bytes(1970)
    path.write_bytes(content)
    assert f"basket 0 at byte {place}: damaged zstd data" in barn_error("stats", path)


def test_directories_nested_past_the_limit(tmp_path):
    path = write(tmp_path / "a.root", events(3), 3, trees=["d/" * 66 + "Events"])
    assert "nested more than 64 deep" in barn_error("ls", path)


def test_lzma_skips_the_table_that_the_counter_foretells(tmp_path):
    columns = events(6000)
    values = ak.to_numpy(ak.flatten(columns["pt"]))
    (tmp_path / "a.barn").write_text("hist('h', pt, bins=50, range=(0, 50))")
    path = write(tmp_path / "a.root", columns, 2000, "lzma")
    result = barn_json("run", tmp_path / "a.barn", path, "--profile", "-j", 1)
    assert result["histograms"]["h"]["storage"]["values"][1:-1] == np.bincount(values.astype(int)).tolist()
    tried_twice = 4 * ak.count(columns["pt"][:2000])  # the first basket shows how this writer ends its tables
    assert result["profile"][0]["bytes_decompressed"] == 4 * 6000 + values.nbytes + tried_twice


def test_lzma_unpacks_the_table_where_the_counter_is_wrong(tmp_path):
    columns = events(1000)
    path = write(tmp_path / "a.root", columns, 1000, "lzma")
    place, size, key_size = basket_of(path, "npt", 0)
    content = bytearray(path.read_bytes())
    start = place + key_size + 9
    lengths = bytearray(lzma.decompress(content[start : place + size]))
    lengths[4 * 500 + 3] += 1
    packed = lzma.compress(lengths, check=lzma.CHECK_CRC32, preset=9)
    assert len(packed) <= place + size - start
    content[start : start + len(packed)] = packed
    content[start - 6 : start - 3] = len(packed).to_bytes(3, "little")
    path.write_bytes(content)
    assert Source(path).read("npt")[500] == len(columns["pt"][500]) + 1
    assert Source(path).read("pt", batch=300) == columns["pt"].tolist()
