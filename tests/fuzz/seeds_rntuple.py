"""Lifts each table out of the fixture, with its envelopes unpacked so that mutations reach their fields."""

import struct
import sys
from pathlib import Path

import cramjam
import uproot

FIXTURE = Path(__file__).parent.parent / "fixtures/rntuple-features.root"
WHOLE = FIXTURE.read_bytes()
ANCHOR_SIZE = 78


def envelope(offset, size, length):
    stored = WHOLE[offset : offset + size]
    return stored if size == length else bytes(cramjam.zstd.decompress(stored[9:]))


def lift(table):
    seed = bytearray(ANCHOR_SIZE)

    def add(content):
        seed.extend(content)
        return len(seed) - len(content)

    header, footer = (
        envelope(*(table.member(f"f{member}{part}") for member in ("Seek", "NBytes", "Len")))
        for part in ("Header", "Footer")
    )
    pages = {(p.locator.num_bytes, p.locator.offset) for runs in table.page_link_list for r in runs for p in r.pages}
    moved = {(size, offset): add(WHOLE[offset : offset + size + 8]) for size, offset in sorted(pages)}
    for group in table.footer.cluster_group_records:
        link = group.page_list_link
        size, offset = link.locator.num_bytes, link.locator.offset
        page_list = envelope(offset, size, link.env_uncomp_size)
        for page, place in moved.items():
            page_list = page_list.replace(struct.pack("<IQ", *page), struct.pack("<IQ", page[0], place))
        footer = footer.replace(struct.pack("<IQ", size, offset), struct.pack("<IQ", len(page_list), add(page_list)))
    links = [number for part in (header, footer) for number in (add(part), len(part), len(part))]
    struct.pack_into(">6x4H7Q", seed, 0, 1, 0, 0, 0, *links, 1 << 30)
    return seed


with uproot.open(FIXTURE) as file:
    for name in "encodings", "shapes", "changes", "raw", "unchecked":
        Path(sys.argv[1], name).write_bytes(lift(file[name]))
