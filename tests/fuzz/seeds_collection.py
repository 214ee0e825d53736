"""The headers of the fixture's collections, and one whose pointers are its own first bytes."""

import sys
from pathlib import Path

import h5py

for path in (Path(__file__).parent.parent / "fixtures/store-1").glob("*.01.h5"):
    with h5py.File(path) as file:
        seed = bytes(file["barn_header/bytes"][:]) + b"\0" + bytes(file["barn_segments/bytes"][:])
    Path(sys.argv[1], path.name).write_bytes(seed)
BARE = b'{"version":1,"events":3,"table":"","components":[],"columns":[],"files":[],"about":{}}\0'
Path(sys.argv[1], "bare").write_bytes(BARE + bytes([3, 0, 2, 4, 9, len(BARE) + 2, 1]))
