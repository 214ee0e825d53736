"""Where to look for mpirun, mpicc and swig. A barn that was built without root brings its own."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from ._place import PREFIX


def search_path() -> str:
    """A PATH. barn's own programs come first in its own Python: they belong to the MPI that mpi4py loads there."""
    usual, own = os.environ.get("PATH", os.defpath), Path(PREFIX, "share", "barn", "deps").resolve()
    if not own.is_dir():
        return usual
    return f"{own}/bin:{usual}" if own == Path(sys.base_prefix).resolve() else f"{usual}:{own}/bin"
