"""Makes the archive of the command, which runs wherever it is unpacked, from the portable wheel.

    archive.py WHEEL

The archive is written beside the wheel.
"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from bundle import SITE_MODULES, patchelf


def lay_out(package: Path, top: Path) -> None:
    """The wheel has the installation inside the Python package, and the archive has it the other way round."""
    shutil.move(package / "native", top)
    shutil.move(package, top / "share/barn/python/barn")
    command = top / "bin/barn"
    command.chmod(0o755)
    for module in SITE_MODULES:
        # The wheel's other paths would lead out of the archive.
        patchelf("--set-rpath", "$ORIGIN/..", top / f"lib/barn/{module}.so")
    for verb, name in [("manual", "man/man1/barn.1"), ("completion", "bash-completion/completions/barn")]:
        (top / "share" / name).parent.mkdir(parents=True)
        (top / "share" / name).write_bytes(subprocess.check_output([command, verb]))


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def main(wheel: Path) -> None:
    _, version, _, _, platform = wheel.stem.split("-")
    name = f"barn-{version}"
    with tempfile.TemporaryDirectory() as work, zipfile.ZipFile(wheel) as contents:
        contents.extractall(work)
        lay_out(Path(work, "barn"), Path(work, name))
        archive = wheel.with_name(f"{name}-linux-{platform.split('_', 3)[3]}.tar.gz")
        partial = archive.with_suffix(".partial")
        with tarfile.open(partial, "w:gz", compresslevel=6) as tar:
            tar.add(Path(work, name), name, filter=without_owner)
        partial.replace(archive)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
