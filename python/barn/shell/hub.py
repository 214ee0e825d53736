"""Hands out statements, collects their outcomes and handles Ctrl-C.

The hub is a child process of rank 0. It keeps working while any rank is stuck, even in C code that holds Python's lock,
and lives to name a rank that dies.
"""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import NamedTuple

from . import launcher
from .ledger import Account, Ledger
from .link import Link
from .meetings import PATIENCE, Arbiter
from .reports import Failure, name_ranks, report_failures, report_places, say

# The signals that rank 0 passes on, through Python's wake-up descriptor. Whatever signals any rank signals that one.
REQUESTS: dict[int, str] = {signal.SIGINT: "interrupt", signal.SIGUSR1: "where"}


class Statement(NamedTuple):
    number: int
    source: str
    filename: str
    is_script: bool = False
    vital: bool = False  # a failure on one rank ends the job


class Verdict(NamedTuple):
    failed: bool
    exit_status: int | None  # set if exit() ends the session


class Hub:
    """Each message NAME from a rank goes to the method _on_NAME, or else to the statement's arbiter."""

    def __init__(self, links: Sequence[Link], signals: int, launcher_id: int) -> None:
        self._links = links
        self._signals = signals
        self._ender = (launcher_id, launcher.ABORT) if launcher_id else (os.getppid(), signal.SIGKILL)
        self._serving = True
        self._reset(None)

    def _reset(self, statement: Statement | None) -> None:
        self._statement = statement
        self._running = set(range(len(self._links)) if statement else ())
        self._arbiter = Arbiter(self._links)
        self._ledger = Ledger(len(self._links))
        self._timers: dict[Callable[[], None], float] = {}
        self._unreported: dict[int, Failure] = {}
        self._verdict = Verdict(False, None)
        self._exits: dict[int, int] = {}  # the status of each rank that called exit()
        self._places: dict[int, str] | None = None  # while the ranks are being asked
        self._interrupted = self._stuck = False

    def serve(self) -> None:
        with selectors.DefaultSelector() as selector:
            for rank, link in enumerate(self._links):
                selector.register(link, selectors.EVENT_READ, rank)
            selector.register(self._signals, selectors.EVENT_READ)
            self._links[0].send("ready")
            while self._serving:
                for key, _ in selector.select(self._keep_time()):
                    name, arguments = self._receive(key.data)
                    if name and self._serving:
                        (getattr(self, f"_on_{name}", None) or getattr(self._arbiter, name))(key.data, *arguments)

    def _receive(self, rank: int | None) -> tuple[str, tuple[object, ...]]:
        if rank is not None:
            return self._links[rank].receive()
        number = os.read(self._signals, 1)
        return REQUESTS.get(number[0], "") if number else "", ()

    def _keep_time(self) -> float | None:
        """Does what is due, and returns the seconds until more is."""
        for action in [action for action, due in self._timers.items() if due <= time.monotonic()]:
            del self._timers[action]
            action()
        deadlines = [due for due in (*self._timers.values(), self._arbiter.advance()) if due is not None]
        return min(deadlines) - time.monotonic() if deadlines else None

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        self._timers.setdefault(action, time.monotonic() + seconds)

    def _tell_running(self, name: str, *arguments: object) -> None:
        for rank in self._running:
            self._links[rank].send(name, *arguments)

    def _on_run(self, _: int, statement: Statement) -> None:
        self._reset(statement)
        self._tell_running("run", statement)

    def _on_leave(self, _: int, status: int) -> None:
        self._serving = False
        for link in self._links:
            link.send("leave", status)

    def _on_lost(self, rank: int) -> None:
        self._abort(f"rank {rank} died, which ends the job")

    def _abort(self, reason: str) -> None:
        self._serving = False
        say(f"barn shell: {reason}\n")
        with contextlib.suppress(ProcessLookupError):
            os.kill(*self._ender)

    def _on_wrote(self, rank: int, account: Account) -> None:
        say(self._ledger.add(rank, account))

    def _on_finished(self, rank: int, failure: Failure | None, exit_status: int | None) -> None:
        self._running.discard(rank)
        self._arbiter.finished(rank)
        if exit_status is not None:
            self._exits[rank] = exit_status
        if failure:
            self._unreported[rank] = failure
            self._verdict = Verdict(True, None)
        if failure or exit_status or (exit_status is not None and not self._vital()):
            self._after(PATIENCE, self._report_early)
        if not self._running:
            self._judge_exits()
            self._report_failures()
            say(self._ledger.close())
            self._links[0].send(
                "verdict", self._verdict._replace(failed=self._verdict.failed or self._ledger.refusals > 0)
            )
            self._reset(None)

    def _vital(self) -> bool:
        return bool(self._statement and self._statement.vital)

    def _judge_exits(self) -> None:
        """A prompt holds the user's work, so it ends only if all ranks ask. A script ends anyway."""
        if not self._exits:
            return
        status = next(filter(None, self._exits.values()), 0)
        everywhere = len(self._exits) == len(self._links)
        if everywhere or self._vital():
            self._verdict = self._verdict._replace(exit_status=status)
            if status and not everywhere:
                say(f"barn shell: {self._describe_exits()}\n")
        else:
            self._verdict = Verdict(True, None)
            say(f"barn shell: {self._describe_exits()}; the session goes on until all ranks exit\n")

    def _describe_exits(self) -> str:
        return ", ".join(
            f"{name_ranks(rank for rank in self._exits if self._exits[rank] == status)} called exit({status})"
            for status in sorted(set(self._exits.values()))
        )

    def _report_failures(self) -> None:
        say(report_failures(self._unreported))
        self._unreported.clear()

    def _report_early(self) -> None:
        """Some ranks have failed, and the others may be waiting for them."""
        self._report_failures()
        if self._exits:
            say(f"barn shell: {self._describe_exits()}\n")
        if self._vital():
            self._on_interrupt(0)
        elif not self._interrupted:
            say(f"barn shell: still running on {name_ranks(self._running)}; Ctrl-C shows where\n")

    def _on_interrupt(self, _: int) -> None:
        if not self._running:
            self._links[0].send("cancel")
        elif self._stuck:
            self._abort("the job was ended")
        elif not self._interrupted:
            self._interrupted = True
            self._on_where(0)

    def _on_where(self, _: int) -> None:
        if self._running and self._places is None:
            self._places = {}
            self._tell_running("where")
            self._after(PATIENCE, self._report_places)

    def _on_place(self, rank: int, place: str) -> None:
        if self._places is not None:
            self._places[rank] = f"at\n{place}" if place else "in the shell itself\n"
            if self._running <= self._places.keys():
                del self._timers[self._report_places]
                self._report_places()

    def _report_places(self) -> None:
        places = dict.fromkeys(range(len(self._links)), "finished\n")
        places |= dict.fromkeys(self._running, "in C code that keeps Python from answering\n") | (self._places or {})
        self._places = None
        say("\n" + report_places(places))
        if self._interrupted and self._statement:
            self._tell_running("stop", self._statement.number)
            self._after(2 * PATIENCE, self._give_up)

    def _give_up(self) -> None:
        problem = f"{name_ranks(self._running)} cannot be interrupted"
        self._report_failures()
        if self._statement and self._statement.vital:
            self._abort(f"{problem}, so the job was ended")
        else:
            self._stuck = True
            say(f"barn shell: {problem}; wait, or press Ctrl-C again to end the job\n")
            if free := self._free():
                self._links[0].send("stuck", name_ranks(free))

    def _free(self) -> set[int]:
        return set(range(len(self._links))) - self._running

    def _on_rescue(self, _: int, source: str) -> None:
        """The ranks that have finished run a further statement, such as the call that the others are waiting for."""
        if self._statement and self._stuck:
            self._interrupted = self._stuck = False
            for rank in self._free():
                self._running.add(rank)
                self._arbiter.resumed(rank)
                self._links[rank].send("run", Statement(self._statement.number, source, "<rescue>"))
            self._after(PATIENCE, self._report_early)


def start(links: Sequence[Link], signals: int, launcher_id: int | None) -> subprocess.Popen[bytes]:
    """Starts the hub, and gives it the links. It says "ready" to rank 0."""
    packages = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    code = f"import sys; sys.path.append({packages!r}); from {__name__} import main; main(*map(int, sys.argv[1:]))"
    descriptors = [signals, *(link.fileno() for link in links)]
    command = [sys.executable, "-I", "-S", "-c", code, *map(str, [launcher_id or 0, *descriptors])]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=descriptors, start_new_session=True)


def main(launcher_id: int, signals: int, *descriptors: int) -> None:
    Hub([Link(Connection(descriptor)) for descriptor in descriptors], signals, launcher_id).serve()
