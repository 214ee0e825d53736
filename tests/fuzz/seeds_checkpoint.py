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
