import gzip
import lzma
import sys
from pathlib import Path

import cramjam

TEXT = "".join(f"{i},{i % 7}\n" for i in range(1000)).encode()
for name, pack in ("gzip", gzip.compress), ("xz", lzma.compress), ("zstd", cramjam.zstd.compress):
    Path(sys.argv[1], name).write_bytes(bytes(pack(TEXT)) * 2)
