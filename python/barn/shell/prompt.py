"""Reads statements on rank 0, from a terminal or a pipe."""

from __future__ import annotations

import codeop
import contextlib
import os
import re
import select
import sys
import threading
import warnings
from collections import deque
from typing import Any

from . import launcher
from .reports import say

_HISTORY_LINES = 2000
_STARTS_STATEMENT = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")


def _complete(source: str) -> bool:
    """Whether Python's own prompt would ask for no further line."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return codeop.compile_command(source) is not None
        except (SyntaxError, ValueError, OverflowError, MemoryError, RecursionError):
            return True


class Lines:
    """Standard input, with a look at the line to come."""

    def __init__(self) -> None:
        self._whole: deque[bytes] = deque()
        self._part = b""

    def peek(self) -> str:
        while not self._whole:
            data = os.read(0, 1 << 16)
            *lines, self._part = (self._part + data).split(b"\n")
            self._whole.extend(line.removesuffix(b"\r") + b"\n" for line in lines)
            if not data:
                self._whole.append(self._part)
                self._part = b""
        return self._whole[0].decode("utf-8-sig", "surrogateescape")

    def read(self) -> str:
        line = self.peek()
        self._whole.popleft()
        return line

    def flowing(self) -> bool:
        return bool(self._whole or self._part or select.select([0], [], [], 0.1)[0])


def read_piped(lines: Lines) -> str:
    """The next statement, laid out as in a file or as at a prompt: a block may hold blank lines, and need not end in
    one. The look ahead stops when the writer pauses, since it may be waiting for the answer."""
    source = lines.read()
    if not source:
        raise EOFError
    if _complete(source.rstrip("\n")):
        return source
    while True:
        if not lines.flowing() and _complete(source.removesuffix("\n")):
            return source
        following = lines.peek()
        if not following or (_STARTS_STATEMENT.match(following) and _complete(source)):
            return source
        source += lines.read()


def _end_of_prompt() -> str:
    """The mpirun of Open MPI 5 passes on only whole lines. The ranks of barn's own launcher bypass it."""
    return "\n" if "PRTE_LAUNCHED" in os.environ and not launcher.is_attached() else ""


class Prompt:
    """Asks for statements. On a terminal it has line editing, history and completion."""

    def __init__(self, lines: Lines, names: dict[str, Any]) -> None:
        self._lines = lines
        self._terminal = sys.__stdin__ if os.isatty(0) and os.isatty(1) else None
        self._history = os.environ.get("BARN_HISTORY") or os.path.expanduser("~/.barn_history")
        if self._terminal:
            import readline
            import rlcompleter

            readline.set_completer(rlcompleter.Completer(names).complete)
            readline.parse_and_bind("tab: complete")
            readline.set_history_length(_HISTORY_LINES)
            readline.clear_history()
            with contextlib.suppress(OSError):
                readline.read_history_file(self._history)

    def read(self, label: str) -> str:
        source = self._ask(f"{label}> ")
        while not _complete(source):
            source += "\n" + self._ask("." * (len(label) + 1) + " ")
        if self._terminal:
            with contextlib.suppress(OSError):
                sys.modules["readline"].write_history_file(self._history)
        return source + "\n"

    def _ask(self, prompt: str) -> str:
        if not self._terminal:
            print(prompt, end=_end_of_prompt(), flush=True)
            line = self._lines.read()
            if not line:
                raise EOFError
            return line.removesuffix("\n")
        shared, sys.stdin = sys.stdin, self._terminal
        try:
            return input(prompt)
        finally:
            sys.stdin = shared


def ask_for_rescue(lines: Lines, ranks: str, too_late: threading.Event) -> str | None:
    """Asks for one line while a statement is still running, and so from another thread, with no line editing."""
    say(f"The other ranks can run a line that frees them, such as the call they wait for.\n{ranks}> ")
    say(_end_of_prompt())
    while not too_late.is_set():
        if lines.flowing():
            return lines.read()
    say("\n")
    return None


def typed_by_a_person() -> bool:
    """Whether standard input is a terminal, or a pipe that mpirun feeds from one."""
    if os.isatty(0):
        return True
    with contextlib.suppress(OSError):
        launcher = f"/proc/{os.getppid()}"
        is_mpirun = re.search(r"/(orterun|prte|mpirun|mpiexec)[^/]*$", os.readlink(f"{launcher}/exe"))
        return bool(is_mpirun) and os.readlink(f"{launcher}/fd/0").startswith(("/dev/pts/", "/dev/tty"))
    return False
