"""A file that all ranks open for writing. One of them has the real file, and each of the others a scratch file, so that
seeking and reading back work alike everywhere. Each rank keeps an account of its writes for the ledger."""

from __future__ import annotations

import contextlib
import dataclasses
import io
import os
import sys
import tempfile
import zlib
from collections.abc import Callable
from typing import Any

from .ledger import Account
from .meetings import PATIENCE, Absent, Meetings

_SCRATCH_BYTES = 1 << 24  # of a file that cannot be read back, that are kept at a time


class _Audited:
    """What the outermost layer of a shared file does besides its usual work."""

    _meetings: Meetings
    _account: Account
    _report: Callable[[Account], None]
    _scratch: io.FileIO | None  # set if its content may be thrown away
    _unkept = 0
    _ready = False

    def _note(self, data: bytes | memoryview) -> None:
        frame = sys._getframe(2)
        line = frame.f_code.co_filename, frame.f_lineno
        count, checksum = self._account.writes.get(line, (0, 0))
        self._account.writes[line] = count + 1, zlib.crc32(data, checksum)

    def write(self, data: Any) -> int:
        written: int = super().write(data)  # type: ignore[misc]
        self._note(data.encode(errors="backslashreplace") if isinstance(data, str) else data)
        self._unkept += written
        if self._scratch and self._unkept > _SCRATCH_BYTES:
            self._unkept, size = 0, os.fstat(io.FileIO.fileno(self._scratch)).st_size
            io.FileIO.truncate(self._scratch, 0)
            io.FileIO.truncate(self._scratch, size)
        return written

    def fileno(self) -> int:
        if self._ready:
            self._note(b"")  # whoever takes the descriptor may write to it
        return super().fileno()  # type: ignore[misc, no-any-return]

    def _with_writer(self, name: str) -> None:
        """Returns once the writer has done the same, so that the file can be read on any rank."""
        action, writer = getattr(super(), name), self._account.writer
        if self._meetings.rank != writer:
            with self._meetings.alone():
                action()
        with contextlib.suppress(Absent):
            self._meetings.follow(writer, (self._account.file, name), action, 5 * PATIENCE)

    def flush(self) -> None:
        self._with_writer("flush")

    def close(self) -> None:
        if self._ready:
            self._ready = False
            self.settle()
            self._with_writer("close")

    def settle(self) -> None:
        """Hands in the account, and starts a new one."""
        account, self._account = self._account, dataclasses.replace(self._account, writes={})
        self._report(account)


class SharedText(_Audited, io.TextIOWrapper):
    pass


class SharedWriter(_Audited, io.BufferedWriter):
    pass


class SharedRandom(_Audited, io.BufferedRandom):
    pass


def open_scratch(name: Any, mode: str, size: int, content: bytes) -> io.FileIO:
    """A stand-in for a file that is `size` bytes long and starts with `content`."""
    with tempfile.TemporaryFile() as scratch:
        scratch.write(content)
        scratch.truncate(size)
        scratch.seek(0)
        raw = io.FileIO(os.dup(scratch.fileno()), mode)
    raw.name = name
    return raw


def wrap(
    raw: io.FileIO,
    text: dict[str, Any] | None,
    buffering: int,
    meetings: Meetings,
    account: Account,
    report: Callable[[Account], None],
) -> Any:
    """Puts the layers of open() around a raw file. `text` has the arguments of the text layer, if there is one."""
    size = buffering if buffering > 1 else io.DEFAULT_BUFFER_SIZE if buffering else 1
    file: Any
    if text is None:
        file = (SharedRandom if raw.readable() else SharedWriter)(raw, size)
    else:
        buffer = io.BufferedRandom(raw, size) if raw.readable() else io.BufferedWriter(raw, size)
        file = SharedText(buffer, line_buffering=buffering == 1, **text)
    file._meetings, file._account, file._report, file._ready = meetings, account, report, True
    file._scratch = raw if meetings.rank != account.writer and not raw.readable() else None
    return file
