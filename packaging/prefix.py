"""Installs conda-forge's packages into a directory, with no root and no conda.

    prefix.py DIR PURPOSE...

The packages are those of deps/PURPOSE.conda; a PURPOSE that is an absolute path names a list elsewhere.
Nothing is done if DIR has them already.
"""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import rattler

DEPS = Path(__file__).resolve().parent.parent / "deps"
OLDEST_GLIBC = "2.28"


def listed(purposes: list[str]) -> list[str]:
    lines = [line for purpose in purposes for line in (DEPS / f"{purpose}.conda").read_text().splitlines()]
    return sorted({line.split("#")[0].strip() for line in lines} - {""})


def solve(specs: list[str], constraints: list[str] | None = None) -> dict[str, rattler.RepoDataRecord]:
    """The packages that the specs need, by name."""
    # They are chosen for the oldest system, whatever this one is, so that what is built from them runs there.
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), "0")
        for name, version in [("__unix", "0"), ("__linux", "4.18"), ("__glibc", OLDEST_GLIBC)]
    ]
    channel = os.environ.get("BARN_CONDA_CHANNEL", "conda-forge")
    records = asyncio.run(rattler.solve([channel], specs, virtual_packages=system, constraints=constraints))
    return {record.name.normalized: record for record in records}


def place(prefix: Path, records: Iterable[rattler.RepoDataRecord]) -> None:
    """Makes these the packages of the prefix."""
    asyncio.run(rattler.install(list(records), prefix, show_progress=False))


def install(prefix: Path, purposes: list[str]) -> None:
    specs = listed(purposes)
    stamp = prefix / "installed.txt"
    if stamp.exists() and stamp.read_text().splitlines() == specs:
        return
    print(f"Installing conda-forge's packages into {prefix}", file=sys.stderr)
    place(prefix, solve(specs).values())
    stamp.write_text("\n".join(specs) + "\n")


if __name__ == "__main__":
    install(Path(sys.argv[1]).absolute(), sys.argv[2:])
    # rattler's threads may still call into Python, and crash if it is shutting down.
    os._exit(0)
