"""A rank's standard streams: output that only the rank in focus shows, and input that all ranks share."""

from __future__ import annotations

import contextlib
import ctypes
import io
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .meetings import Absent, Meetings

_flush_c_streams = ctypes.CDLL(None).fflush


class Streams:
    """Descriptor 1 is switched, which covers C code and child processes. Descriptor 2 stays open on every rank for the
    last words of C code, and only Python's sys.stderr follows the focus."""

    def __init__(self, rank: int) -> None:
        self.focus = 0
        self._rank = rank
        self._out, self._null = os.dup(1), os.open(os.devnull, os.O_WRONLY)
        self._stderr = sys.stderr
        sys.stderr = open(os.dup(2), "w", buffering=1, errors="backslashreplace")  # noqa: SIM115
        self._python_errors = sys.stderr
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True)  # keeps Python's lines in order with those of C
        self._show(rank == 0)

    def close(self) -> None:
        self._show(True)
        sys.stderr = self._stderr
        self._python_errors.close()
        os.close(self._out)
        os.close(self._null)

    def flush(self) -> None:
        for stream in sys.stdout, sys.stderr:
            with contextlib.suppress(OSError, ValueError, AttributeError):
                stream.flush()
        _flush_c_streams(None)

    def focus_on(self, rank: int) -> None:
        self.focus = rank
        self._show(rank == self._rank)

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        """Shows this rank's output, whatever the focus."""
        self._show(True)
        try:
            yield
        finally:
            self._show(self.focus == self._rank)

    def _show(self, shown: bool) -> None:
        self.flush()
        os.dup2(self._out if shown else self._null, 1)
        os.dup2(2 if shown else self._null, self._python_errors.fileno(), inheritable=False)


class SharedInput(io.TextIOBase):
    """sys.stdin on every rank. Rank 0 reads, and all get the text."""

    def __init__(self, meetings: Meetings, read_line: Callable[[], str]) -> None:
        self._meetings = meetings
        self._read_line = read_line
        self._rest = ""

    def readable(self) -> bool:
        return True

    def _shared(self, read: Callable[[], str]) -> str:
        try:
            return self._meetings.follow(0, "input", read)
        except Absent:
            raise OSError("rank 0 reads the input for all ranks, so it must ask for it too") from None

    def readline(self, size: int | None = -1) -> Any:
        self._rest = self._rest or self._shared(self._read_line)
        end = len(self._rest) if size is None or size < 0 else size
        line, self._rest = self._rest[:end], self._rest[end:]
        return line

    def read(self, size: int | None = -1) -> str:
        if size is None or size < 0:
            text, self._rest = self._rest, ""
            return text + self._shared(lambda: "".join(iter(self._read_line, "")))
        text = ""
        while len(text) < size and (line := self.readline(size - len(text))):
            text += line
        return text
