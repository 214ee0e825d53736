"""The packets of a real job, whose folder a batch run leaves behind where sbatch fails."""

import shutil
import struct
import sys
import tempfile
from pathlib import Path

import pyarrow
from harness import barn

with tempfile.TemporaryDirectory() as directory:
    home = Path(directory)
    (home / "squeue").symlink_to(shutil.which("true"))
    (home / "sbatch").symlink_to(shutil.which("false"))
    (home / "a.csv").write_text("x,word\n1,one\n2,two\n3,\n")
    (home / "a.barn").write_text(
        "keep(x=x if x > 1 else None, word=word, lists=[[i] for i in range(x)], odd=x % 2 == 1)"
    )
    barn("run", "a.barn", "a.csv", "-o", "a.jsonl", "--batch", "slurm", cwd=home, env={"PATH": directory}, status=1)
    (folder,) = (home / "barn-batch").iterdir()
    barn("batchjob", folder, 0)
    with open(folder / "0.rows", "rb") as spool:
        while head := spool.read(24):
            size, stored, _ = struct.unpack("3Q", head)
            Path(sys.argv[1], str(size)).write_bytes(pyarrow.decompress(spool.read(stored), size, "zstd"))
