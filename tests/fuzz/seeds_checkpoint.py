import struct
import sys
from pathlib import Path

HEADER, PAIR_KIND, ATOM = 184, 120, 64

tabulated = (Path(__file__).parent.parent / "fixtures" / "md-1.checkpoint").read_bytes()[:-4]
Path(sys.argv[1], "table").write_bytes(tabulated)

small = bytearray(tabulated[:HEADER] + tabulated[-3 * ATOM :])
struct.pack_into("q", small, 16, 3)
struct.pack_into("qqddd", small, PAIR_KIND, 0, 0, 2.5, 1, 1)
Path(sys.argv[1], "lennard-jones").write_bytes(small)

# Version 2, with an EAM of one element and tables of five points.
eam = small[:HEADER]
struct.pack_into("q", eam, 8, 2)
struct.pack_into("q", eam, PAIR_KIND, 4)
eam += struct.pack("q272x2dq3d", 1, 300, 1, 1, 0.1, 0, 0) + struct.pack("2q", 0, 15)
eam += struct.pack("3q2dq136x", 1, 5, 5, 1, 0.7, 1) + struct.pack("15d", *[4, 3, 2, 1, 0] * 3)
Path(sys.argv[1], "eam").write_bytes(eam + small[HEADER:])
