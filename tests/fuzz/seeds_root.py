"""Makes a file of each object in the fixture, with nothing compressed so that mutations reach every field."""

import struct
import sys
from pathlib import Path

import cramjam
import uproot

FIXTURE = Path(__file__).parent.parent / "fixtures/ttree-features.root"
WHOLE = FIXTURE.read_bytes()
SIZE, OBJECT_SIZE, KEY_SIZE, POSITION = 0, 6, 14, 18  # in a key
END, INFO = 12, 37  # in the header
KEYS_SIZE, KEYS = 10, 26  # in a folder


def number(data, place, kind="I"):
    return struct.unpack_from(">" + kind, data, place)[0]


def unpacked(position):
    record = WHOLE[position : position + number(WHOLE, position + SIZE)]
    key, stored = bytearray(record[: number(record, KEY_SIZE, "H")]), record[number(record, KEY_SIZE, "H") :]
    plain = stored if len(stored) == number(key, OBJECT_SIZE) else bytes(cramjam.zstd.decompress(stored[9:]))
    struct.pack_into(">I", key, SIZE, len(key) + len(plain))
    return key + plain


def lift(file, name):
    folder = file.file.fBEGIN + file.file.fNbytesName
    seed, record = bytearray(WHOLE[: folder + 60]), unpacked(file.key(name).fSeekKey)

    def add(content):
        seed.extend(content)
        return len(seed) - len(content)

    for branch in file[name].values() if file.classname_of(name) == "TTree" else []:
        written = branch.member("fWriteBasket")
        positions, sizes = branch.member("fBasketSeek")[:written], branch.member("fBasketBytes")[:written]
        baskets = [unpacked(int(position)) for position in positions]
        if baskets:
            place = record.index(positions.astype(">i8").tobytes())
            struct.pack_into(f">{written}q", record, place, *map(add, baskets))
            place = record.rindex(sizes.astype(">i4").tobytes(), 0, place)
            struct.pack_into(f">{written}i", record, place, *map(len, baskets))
    struct.pack_into(">I", record, POSITION, len(seed))
    add(record)
    key, info = record[: number(record, KEY_SIZE, "H")], unpacked(number(WHOLE, INFO))
    keys = key + struct.pack(">I", 1) + key
    struct.pack_into(">I", seed, folder + KEYS_SIZE, len(keys))
    struct.pack_into(">I", seed, folder + KEYS, add(keys))
    struct.pack_into(">2I", seed, INFO, add(info), len(info))
    struct.pack_into(">I", seed, END, 0)
    return seed


with uproot.open(FIXTURE) as file:
    for name in file.keys(recursive=False, cycle=False, filter_classname=["TTree", "TH*", "TProfile"]):
        Path(sys.argv[1], name).write_bytes(lift(file, name))
for codec in uproot.ZLIB, uproot.LZMA, uproot.LZ4, uproot.ZSTD:
    with uproot.recreate(Path(sys.argv[1], codec.__name__), compression=codec(1)) as file:
        file.mktree("folder/tree", {"x": "var * float32"}).extend({"x": [[1.0] * (i % 3) for i in range(100)]})
Path(sys.argv[1], "rows").write_bytes(FIXTURE.with_name("rows-1.root").read_bytes())
