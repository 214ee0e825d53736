"""Calls into the library that take long: their options, their ranks, progress and Ctrl-C."""

from __future__ import annotations

import atexit
import ctypes
import sys
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from ._lib import Handle, c, function, integer
from .errors import AnalysisError, InputError, SkippedFileWarning

T = TypeVar("T")

_ranks_open = function("barn_ranks_open")
_ranks_close = function("barn_ranks_close")
_ranks_rank = function("barn_ranks_rank")
_ranks_size = function("barn_ranks_size")


_world: int | None = None
_world_lock = threading.Lock()
# Objects whose threads must end before MPI and the interpreter do.
closed_at_exit: weakref.WeakSet[Any] = weakref.WeakSet()


def world() -> int:
    """The process's barn_ranks. The first call under an MPI launcher joins the job."""
    global _world
    with _world_lock:
        if _world is None:
            _world = _ranks_open()
    return _world


@atexit.register
def _leave() -> None:
    for thing in list(closed_at_exit):
        thing.close()
    if _world is not None:
        sys.stdout.flush()
        _ranks_close(_world)


def rank() -> int:
    """The number of this process in its MPI job; 0 without one."""
    return int(_ranks_rank(world()))


def rank_count() -> int:
    """The number of processes in the MPI job; 1 without one."""
    return int(_ranks_size(world()))


ProgressFunction = Callable[[int, float | None], object]


@dataclass(frozen=True)
class Settings:
    """How the jobs of a dataset are run."""

    threads: int | None = None
    skip_bad_files: bool = False
    progress: bool | ProgressFunction = True
    alone: bool = False

    def __post_init__(self) -> None:
        if self.threads is not None:
            integer(self.threads, "threads", 1, 4096)
        if not isinstance(self.progress, bool) and not callable(self.progress):
            raise TypeError("progress must be True, False or a function")


class _News:
    """What the library tells of a call, on the thread that runs it."""

    def __init__(self) -> None:
        self.cancelled = False
        self.progress: tuple[int, float | None] | None = None
        self.skipped: list[str] = []
        self.warnings: list[str] = []

    def on_progress(self, _context: int, progress: Any) -> bool:
        self.progress = progress[0].events, progress[0].fraction if progress[0].fraction >= 0 else None
        return not self.cancelled

    def on_skipped(self, _context: int, url: bytes, reason: bytes) -> None:
        self.skipped.append(f"left out '{url.decode(errors='replace')}': {reason.decode(errors='replace')}")

    def on_warning(self, _context: int, text: bytes) -> None:
        self.warnings.append(text.decode(errors="replace"))


class Call:
    """The barn_run_options for one piece of work, and the way to call the library with them.

    `raised` are lists in which callbacks leave their exceptions.
    """

    def __init__(self, settings: Settings, *raised: list[BaseException], warns: bool = True) -> None:
        self.needs: object = None  # what the options point to
        self._news = _News()
        self._raised = raised
        self._progress = settings.progress
        self._speaks = warns and (settings.alone or rank() == 0)
        self.options = c.barn_run_options(
            threads=settings.threads or 0,
            ranks=None if settings.alone else world(),
            skip_bad_files=settings.skip_bad_files,
            on_progress=c.barn_run_options_on_progress(self._news.on_progress),
            on_skipped=c.barn_run_options_on_skipped(self._news.on_skipped),
            on_warning=c.barn_run_options_on_warning(self._news.on_warning),
        )
        self._as_parameter_ = ctypes.pointer(self.options)

    def make(self, work: Callable[..., T], *arguments: object, release: Callable[[int], None] | None = None) -> T:
        """Returns work(*arguments). `release` frees the pointer that it returns, should nobody be left to take it.

        The work runs on a thread of its own. Python raises KeyboardInterrupt on the main thread, and inside a callback
        from C it would be lost.
        """
        outcome: list[Any] = []
        done = threading.Event()

        def run() -> None:
            try:
                outcome.append(work(*arguments))
            except BaseException as error:
                outcome.append(error)
            done.set()

        threading.Thread(target=run, name="barn", daemon=True).start()
        try:
            self._watch(done)
        except BaseException:
            self._news.cancelled = True
            done.wait()
            if release and isinstance(outcome[0], int):
                Handle(outcome[0], release)
            raise
        return self._conclude(outcome)  # type: ignore[no-any-return]

    def _watch(self, done: threading.Event) -> None:
        if done.wait(0.1):
            return
        from ._progress import reporter

        with reporter(self._progress if self._speaks else False) as report:
            while not done.wait(0.1):
                if self._news.progress:
                    report(*self._news.progress)

    def _conclude(self, outcome: list[Any]) -> Any:
        if not isinstance(outcome[0], BaseException):
            self._warn()
            return outcome.pop()
        for raised in self._raised:
            if raised and isinstance(outcome[0], AnalysisError | InputError):
                del raised[1:]
                raise raised.pop() from outcome.pop()
        raise outcome.pop()

    def _warn(self) -> None:
        import warnings

        while self._speaks and self._news.skipped:
            warnings.warn(self._news.skipped.pop(0), SkippedFileWarning, stacklevel=5)
        while self._news.warnings:
            warnings.warn(self._news.warnings.pop(0), stacklevel=5)
