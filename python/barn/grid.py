"""The client of the workload system. docs/grid.md describes the keys of a job.

grid = barn.grid.connect()
job = grid.submit("hostname")
print(job.wait().output())
"""

from __future__ import annotations

import ctypes
import json
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._lib import (
    Handle,
    Size,
    c,
    encode,
    encode_optional,
    free,
    function,
    integer,
    take_text,
)
from .errors import Error

if TYPE_CHECKING:
    from typing import Unpack

    from . import _analysis, store
    from ._dataset import Dataset
    from ._result import Result
    from ._write import Paths, RowOptions

__all__ = ["Grid", "Job", "JobError", "connect"]

Path = str | os.PathLike[str]
Status = dict[str, Any]
_Id = ctypes.c_int64
_WAIT_SECONDS = 0.5  # of one call into the library, which Ctrl-C cannot interrupt

_open = function("barn_grid_open")
_close = function("barn_grid_close")
_request = function("barn_grid_request")
_submit = function("barn_grid_submit")
_wait = function("barn_grid_wait")
_kill = function("barn_grid_kill")
_delete = function("barn_grid_delete")
_print = function("barn_grid_print")
_fetch = function("barn_grid_fetch_over")
_publish = function("barn_grid_publish")
_run = function("barn_grid_run")
_write_rows = function("barn_grid_write_rows")
_skim = function("barn_grid_skim")


class JobError(Error):
    """A job failed or was killed. `jobs` holds the status of each that did."""

    def __init__(self, message: str, jobs: Sequence[Status] = ()) -> None:
        super().__init__(message)
        self.jobs = list(jobs)


@dataclass(frozen=True)
class Job:
    """A job on a grid. It may stand for its id, as in `after=[job]`."""

    id: int
    grid: Grid = field(repr=False, compare=False)

    def __index__(self) -> int:
        return self.id

    @property
    def state(self) -> str:
        """waiting, queued, running, done, failed or killed."""
        return str(self.grid.status(self)[0]["state"])

    def status(self) -> Status:
        """All that is known, with its "description" and the "history" of its attempts."""
        return dict(self.grid.request(f"/api/jobs/{self.id}"))

    def wait(self, timeout: float | None = None, *, check: bool = True) -> Job:
        self.grid.wait(self, timeout, check=check)
        return self

    def output(self, *, stderr: bool = False) -> str:
        """What it printed."""
        with tempfile.TemporaryFile() as file:
            self.grid._call(_print, self.id, b"stderr" if stderr else b"stdout", file.fileno())
            file.seek(0)
            return file.read().decode(errors="replace")

    def fetch(self, directory: Path, *, force: bool = False) -> None:
        """Unpacks its output sandbox, with the files `stdout` and `stderr`. With `force`, it may replace events."""
        self.grid._call(_fetch, self.id, encode(directory, "the directory"), force)

    def kill(self) -> None:
        self.grid.kill(self)

    def resubmit(self) -> None:
        self.grid.resubmit(self)

    def delete(self) -> None:
        self.grid.delete(self)


Jobs = Job | int | Iterable[Job | int]


def _id_array(jobs: Jobs) -> tuple[ctypes.Array[ctypes.c_int64], int]:
    ids = [int(job) for job in ([jobs] if isinstance(jobs, Job | int) else jobs)]
    return (_Id * len(ids))(*ids), len(ids)


def _json(value: object) -> bytes:
    return json.dumps(value, default=lambda one: one.id if isinstance(one, Job) else os.fspath(one)).encode()


class Grid:
    """A connection to the server. Threads may share it, and then take turns."""

    def __init__(self, config: Path | None = None) -> None:
        self._config = encode_optional(config and os.path.abspath(config), "config")
        self._handle = Handle(_open(self._config), _close)
        self._lock = threading.Lock()

    def _call(self, work: Callable[..., Any], *arguments: object) -> Any:
        with self._lock:
            return work(self._handle, *arguments)

    def request(self, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """Any JSON route of the server: a POST if there is a body, and else a GET."""
        return json.loads(take_text(self._call(_request, encode(path), None if body is None else _json(body))))

    def submit(self, command: str | Sequence[Path] | None = None, *, key: str | None = None, **description: Any) -> Job:
        """Submits one job: a line for the shell, a program with its arguments, or `steps=[...]`."""
        if "count" in description:
            raise TypeError("submit() makes one job; submit_many() takes a count")
        return self.submit_many({"command": command, **description}, key=key)[0]

    def submit_many(
        self,
        jobs: Mapping[str, Any] | Iterable[Mapping[str, Any]],
        *,
        key: str | None = None,
        directory: Path | None = None,
    ) -> list[Job]:
        """Submits all or none. Their files are sought in `directory`. A second call with the same key adds no jobs."""
        text = _json([dict(job) for job in ([jobs] if isinstance(jobs, Mapping) else jobs)])
        count = Size()
        ids = self._call(_submit, text, encode_optional(directory), encode_optional(key, "key"), ctypes.byref(count))
        try:
            return [Job(one, self) for one in ids[: count.value]]
        finally:
            free(ids)

    def job(self, id: int) -> Job:
        """A job that was submitted earlier."""
        return Job(integer(id, "id", 1, 2**53), self)

    def jobs(
        self,
        *,
        production: str | None = None,
        name: str | None = None,
        state: str | None = None,
        site: str | None = None,
        user: str | None = None,
        limit: int = 100,
    ) -> list[Status]:
        """The status of the latest jobs, newest first."""
        return self._list({"production": production, "name": name, "state": state, "site": site, "owner": user}, limit)

    def select(
        self,
        production: str | None = None,
        *,
        name: str | None = None,
        state: str | None = None,
        site: str | None = None,
        user: str | None = None,
    ) -> list[Job]:
        """All jobs that match, oldest first: your own, unless an admin names a user."""
        query = {"production": production, "name": name, "state": state, "site": site, "owner": user, "own": True}
        return [Job(job["id"], self) for job in reversed(self._list(query, 2**53))]

    def productions(self, name: str | None = None) -> list[dict[str, Any]]:
        """The latest productions, each with its number of jobs in each state and its "failures" by message."""
        return list(self.request("/api/productions", {"production": name})["productions"])

    def _list(self, query: dict[str, Any], limit: int) -> list[Status]:
        found: list[Status] = []
        while len(found) < limit:
            page = self.request("/api/jobs/list", {**query, "limit": min(limit - len(found), 10000)})
            found += page["jobs"]
            if "next" not in page:
                break
            query["before"] = page["next"]
        return found

    def status(self, jobs: Jobs) -> list[Status]:
        return list(json.loads(take_text(self._call(_wait, *_id_array(jobs), 0))))

    def wait(self, jobs: Jobs, timeout: float | None = None, *, check: bool = True) -> list[Status]:
        """Waits until all have ended. With `check`, raises JobError unless all have succeeded."""
        ids, _ = _id_array(jobs)
        until = time.monotonic() + (float("inf") if timeout is None else timeout)
        ended: list[Status] = []
        while len(ended) < len(ids):
            some = ids[len(ended) : len(ended) + 1000]
            seconds = max(min(until - time.monotonic(), _WAIT_SECONDS), 0)
            for job in json.loads(take_text(self._call(_wait, *_id_array(some), seconds))):
                if "ended" not in job:
                    if seconds == 0:
                        raise TimeoutError(f"job {job['id']} is still {job['state']}")
                    break
                ended.append(job)
        if check and (bad := [job for job in ended if job["state"] != "done"]):
            others = f" (and {len(bad) - 1} more)" if len(bad) > 1 else ""
            raise JobError(f"job {bad[0]['id']} did not succeed: {bad[0]['reason']}{others}", bad)
        return ended

    def kill(self, jobs: Jobs) -> None:
        free(self._call(_kill, *_id_array(jobs)))

    def resubmit(self, jobs: Jobs) -> list[Job]:
        """Runs again those that failed or were killed, and the jobs that failed only with them. Returns all these.

        Raises JobError if some stay as they are, because they depend on another job that did not succeed.
        """
        ids = sorted(_id_array(jobs)[0])
        answers = [self.request("/api/jobs/resubmit", {"ids": ids[i : i + 10000]}) for i in range(0, len(ids), 10000)]
        if blocked := [job["id"] for answer in answers for job in answer["blocked"]]:
            raise JobError(f"job {blocked[0]} depends on a job that did not succeed", self.status(blocked))
        return [Job(one, self) for answer in answers for one in answer["ids"]]

    def delete(self, jobs: Jobs) -> None:
        """Removes jobs that have ended, with their outputs."""
        self._call(_delete, *_id_array(jobs))

    def publish(self, name: str, version: str, path: Path) -> None:
        """Publishes a directory or a tar archive as software that jobs can name."""
        self._call(_publish, encode(name, "name"), encode(version, "version"), encode(path, "path"))

    def run(
        self,
        events: Dataset,
        analysis: _analysis.Source,
        *,
        jobs: int | None = None,
        threads: int = 1,
        seed: int = 0,
        rows: Paths | None = None,
        **row_options: Unpack[RowOptions],
    ) -> Result:
        """events.run(analysis), as about so many grid jobs with so many threads each. `rows` is as there."""
        from . import _analysis
        from ._result import Result, free_result
        from ._write import row_files

        compiled = _analysis.make(analysis, events._conditions, None, seed)
        files = row_files(events, compiled, rows, row_options)
        work = events._call(threads, compiled)
        run, given = (_write_rows, [files]) if files else (_run, [])
        address = work.make(run, compiled, events._handle(), *given, work, self._split(jobs), release=free_result)
        return events._sign(Result._take(address), compiled)

    def skim(
        self,
        events: Dataset,
        to: str,
        analysis: _analysis.Source = "pass",
        *,
        jobs: int | None = None,
        seed: int = 0,
        **options: Unpack[store.Options],
    ) -> Result:
        """barn.store.skim(events, to, analysis), as grid jobs."""
        from . import _analysis, store
        from ._result import Result, free_result

        compiled = _analysis.make(analysis, events._conditions, None, seed)
        work = events._call(options.get("threads", 1), compiled)
        with store._Listener() as on_warning:
            arguments = encode(to), store._convert(options, on_warning), work, self._split(jobs)
            return Result._take(work.make(_skim, compiled, events._handle(), *arguments, release=free_result))

    def _split(self, jobs: int | None) -> object:
        return c.barn_grid_options(config=self._config, jobs=0 if jobs is None else integer(jobs, "jobs", 1, 100000))


def connect(config: Path | None = None) -> Grid:
    """`config` is a client.conf or its directory; by default, $BARN_GRID."""
    return Grid(config)
