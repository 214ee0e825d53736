"""Lets ranks do a thing once between them, without knowing beforehand which of them will take part.

A rank that comes to such a thing tells the hub, and waits. Ranks mean the same thing if they come through the same
lines, with the same arguments, for the same time in the statement. The hub lets the lowest of them lead once no other
rank can still be expected: each is waiting here or elsewhere, or has finished the statement. A rank that is busy may be
waiting for these very ranks inside MPI, so the hub's patience is limited. If that rank does come, it gets the outcome
and does not do the thing again.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import pickle
import queue
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from .link import Link

T = TypeVar("T")

PATIENCE = float(os.environ.get("BARN_SHELL_PATIENCE") or 2)  # seconds


class Key(NamedTuple):
    statement: int
    lines: Hashable
    subject: Hashable
    occurrence: int


class Absent(Exception):
    """The rank that was to lead did not come."""


def _failure(error: BaseException) -> bytes:
    try:
        pickle.loads(outcome := pickle.dumps((None, error)))
    except Exception:
        return pickle.dumps((None, RuntimeError(f"{type(error).__name__}: {error}")))
    return outcome


class Meetings:
    """A rank's side. Only the thread that runs statements takes part; any other acts alone."""

    def __init__(self, link: Link, rank: int, size: int) -> None:
        self.rank = rank
        self.answers: queue.SimpleQueue[tuple[Key, bytes | list[Any] | None]] = queue.SimpleQueue()
        self._statement = 0
        self._caller: FrameType | None = None  # of the statement
        self._link = link
        self._size = size
        self._host = os.getpid(), threading.get_ident()
        self._seen: Counter[Hashable] = Counter()
        self._open = False

    @contextlib.contextmanager
    def during(self, statement: int, caller: FrameType) -> Iterator[None]:
        self._statement, self._caller = statement, caller
        self._seen.clear()
        self._open = self._size > 1
        try:
            yield
        finally:
            self._open = False

    def possible(self) -> bool:
        return self._open and self._host == (os.getpid(), threading.get_ident())

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """What happens inside is this rank's own business."""
        if not self.possible():
            yield
            return
        self._open = False
        try:
            yield
        finally:
            self._open = True

    def once(self, subject: Hashable, action: Callable[[], T]) -> T:
        """One of the ranks that come here acts, and all get its result or exception."""
        return self.gather(subject, None, lambda _: action())

    def gather(self, subject: Hashable, value: Any, action: Callable[[list[Any]], T], repeat: bool = False) -> T:
        """As once, and the action gets each rank's value. With `repeat`, ranks that come late act for themselves."""
        if not self.possible():
            return action([value])
        calls = itertools.takewhile(lambda call: call[0] is not self._caller, traceback.walk_stack(sys._getframe()))
        key = self._key(hash(tuple(line for _, line in calls)), subject)
        with self.alone():
            self._link.send("meet", key, value, repeat)
            answer = self._await(key)
            result: T = self._lead(key, lambda: action(answer)) if isinstance(answer, list) else self._unpack(answer)
        return result

    def follow(self, leader: int, subject: Hashable, action: Callable[[], T], patience: float | None = None) -> T:
        """A given rank acts without waiting, and the others wait for its result. Raises Absent if there is none."""
        if not self.possible():
            if self.rank != leader:
                raise Absent
            return action()
        key = self._key(None, subject)
        with self.alone():
            if self.rank == leader:
                return self._lead(key, action)
            self._link.send("follow", key, leader, patience)
            result: T = self._unpack(self._await(key))
        return result

    def _key(self, lines: Hashable, subject: Hashable) -> Key:
        self._seen[lines, subject] += 1
        return Key(self._statement, lines, subject, self._seen[lines, subject])

    def _await(self, key: Key) -> Any:
        """The values, if this rank is to lead; else the pickled outcome, or None if there is none."""
        while True:
            answered, answer = self.answers.get()
            if answered == key:  # else it is for a wait that Ctrl-C ended
                return answer

    def _lead(self, key: Key, action: Callable[[], T]) -> T:
        try:
            result = action()
            outcome = pickle.dumps((result, None))
        except BaseException as error:
            self._link.send("led", key, _failure(error))
            raise
        self._link.send("led", key, outcome)
        return result

    @staticmethod
    def _unpack(outcome: bytes | None) -> Any:
        result, error = pickle.loads(outcome) if outcome else (None, Absent())
        if error:
            raise error
        return result


@dataclass
class _Meeting:
    deadline: float | None = None
    leader: int | None = None
    repeat: bool = False
    outcome: bytes | None = None
    waiting: dict[int, Any] = field(default_factory=dict)  # each rank's value
    served: int = 0


class Arbiter:
    """The hub's side, for one statement."""

    def __init__(self, links: Sequence[Link]) -> None:
        self._links = links
        self._meetings: dict[Key, _Meeting] = {}  # until every rank has been
        self._unsettled: dict[Key, _Meeting] = {}  # those at which ranks are waiting
        self._latest: dict[Hashable, Key] = {}  # the last meeting at each place in the program
        self._finished: set[int] = set()

    def meet(self, rank: int, key: Key, value: Any, repeat: bool) -> None:
        if key not in self._meetings:
            # Where some ranks stayed away the last time, as in `if rank == 0:` inside a loop, nobody waits for them.
            shunned = self._latest.get(key.lines) in self._meetings
            self._meetings[key] = _Meeting(time.monotonic() + (0 if shunned else PATIENCE), repeat=repeat)
            self._latest[key.lines] = key
        meeting = self._meetings[key]
        if meeting.repeat and meeting.leader is not None:
            self._answer(rank, key, [value])
        else:
            self._join(rank, key, value)

    def follow(self, rank: int, key: Key, leader: int, patience: float | None) -> None:
        meeting = self._meetings.setdefault(key, _Meeting(leader=leader))
        meeting.deadline = None if patience is None else time.monotonic() + patience
        self._join(rank, key, None)

    def led(self, rank: int, key: Key, outcome: bytes) -> None:
        if key.lines is None:
            self._meetings.setdefault(key, _Meeting(leader=rank)).served += 1
        if key in self._meetings:
            self._meetings[key].outcome = outcome
            self._dismiss(key)

    def finished(self, rank: int) -> None:
        self._finished.add(rank)
        for meeting in self._unsettled.values():
            meeting.waiting.pop(rank, None)

    def resumed(self, rank: int) -> None:
        self._finished.discard(rank)

    def advance(self) -> float | None:
        """Settles what can be settled, and returns when to look again."""
        now = time.monotonic()
        for key, meeting in list(self._unsettled.items()):
            overdue = meeting.deadline is not None and meeting.deadline <= now
            if not meeting.waiting:
                del self._unsettled[key]
            elif meeting.leader is None and overdue:
                self._appoint(key)
            elif meeting.leader in self._finished or overdue:
                self._dismiss(key)
        if len(self._finished) + sum(len(each.waiting) for each in self._unsettled.values()) == len(self._links):
            self._break_standstill()
        return min((each.deadline for each in self._unsettled.values() if each.deadline is not None), default=None)

    def _break_standstill(self) -> None:
        # The smallest parties go first: they may be on their way to a larger one.
        sizes = {key: len(each.waiting) for key, each in self._unsettled.items() if each.leader is None}
        smallest = min(sizes.values(), default=0)
        for key in [key for key, size in sizes.items() if size == smallest] or list(self._unsettled):
            (self._appoint if sizes else self._dismiss)(key)

    def _join(self, rank: int, key: Key, value: Any) -> None:
        meeting = self._unsettled[key] = self._meetings[key]
        meeting.waiting[rank] = value
        if meeting.outcome:
            self._dismiss(key)

    def _appoint(self, key: Key) -> None:
        meeting = self._meetings[key]
        values = [meeting.waiting[rank] for rank in sorted(meeting.waiting)]
        meeting.leader, meeting.deadline = min(meeting.waiting), None
        del meeting.waiting[meeting.leader]
        self._answer(meeting.leader, key, values)

    def _dismiss(self, key: Key) -> None:
        meeting = self._meetings[key]
        self._unsettled.pop(key, None)
        while meeting.waiting:
            self._answer(meeting.waiting.popitem()[0], key, meeting.outcome)
        if meeting.served == len(self._links):
            del self._meetings[key]

    def _answer(self, rank: int, key: Key, answer: bytes | list[Any] | None) -> None:
        self._meetings[key].served += 1
        self._links[rank].send("answer", key, answer)
