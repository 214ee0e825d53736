import lzma
import random
import struct
import sys
from pathlib import Path

rng = random.Random(1)
FLOATS = b"".join(struct.pack(">f", rng.expovariate(0.1))[:2] + bytes(2) for _ in range(200))
TEXT = "".join(f"{i},{i % 7}\n" for i in range(200)).encode()


def chunks(data, lc, lp, pb):
    return lzma.compress(data, lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2, "lc": lc, "lp": lp, "pb": pb}])


for number, parts in enumerate([[FLOATS], [TEXT], [bytes(5000)], [rng.randbytes(40)], [TEXT, b"x", FLOATS]]):
    size = sum(map(len, parts))
    for settings in (3, 0, 2), (0, 4, 4), (2, 2, 0):
        joined = b"".join(chunks(part, *settings)[:-1] for part in parts) + b"\0"
        Path(sys.argv[1], f"{number}-{settings[0]}").write_bytes(struct.pack(">HH", size - 1, size // 2) + joined)
