"""A run as the jobs of a batch system."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

from ._analysis import Analysis
from ._call import Call
from ._lib import Handle, c, encode, encode_all, function, integer
from ._place import COMMAND
from ._result import Result, free_result
from ._write import RowFiles

_run = function("barn_batch_run")
_write_rows = function("barn_batch_write_rows")


def run(
    analysis: Analysis,
    dataset: Handle,
    call: Call,
    system: str,
    requests: str | Sequence[str],
    jobs: int | None,
    rows: RowFiles | None,
) -> Result:
    options = c.barn_batch_options(
        system=encode(system, "batch"),
        program=encode(COMMAND),
        requests=encode_all([requests] if isinstance(requests, str) else requests),
        jobs=0 if jobs is None else integer(jobs, "jobs", 1, 1000),
    )
    work, given = (_write_rows, [rows]) if rows else (_run, [])
    return Result._take(call.make(work, analysis, dataset, *given, call, ctypes.pointer(options), release=free_result))
