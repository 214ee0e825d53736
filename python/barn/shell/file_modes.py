"""Makes an ordinary script's file operations happen once, though every rank runs the script."""

from __future__ import annotations

import builtins
import functools
import io
import os
import shutil
import sys
import weakref
from collections.abc import Callable
from typing import Any

from . import shared_file
from .ledger import Account
from .meetings import Meetings

_MODES = ("shared", "broadcast", "per-rank", "direct")

# Functions that change the file system, with how many of their first arguments name files that may be a rank's own.
_CHANGES = {
    os: {"rename": 2, "replace": 2, "renames": 2, "link": 2, "symlink": 2, "remove": 1, "unlink": 1, "truncate": 1}
    | dict.fromkeys(["mkdir", "makedirs", "rmdir", "removedirs", "mkfifo"], 0),
    shutil: {"copy": 2, "copy2": 2, "copyfile": 2, "move": 2, "copytree": 0, "rmtree": 0, "make_archive": 0},
}
_LOOKS = ("stat", "listdir")  # of os; broadcast along with reads

_ALIASES_OF_OPEN = {"bz2": "_builtin_open", "tarfile": "bltn_open"}  # in modules that were imported before the shell

_plain_open = io.open


def _absolute(path: Any) -> str | None:
    return os.path.abspath(os.fsdecode(path)) if isinstance(path, str | bytes | os.PathLike) else None


class ModeChange:
    """What files() returns: as a context manager, it goes back to the mode before."""

    def __init__(self, files: Files) -> None:
        self._files, self._before = files, files.mode

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._files.mode = self._before

    def __repr__(self) -> str:
        return f"files: {self._files.mode}"


class Files:
    def __init__(self, meetings: Meetings, size: int, report: Callable[[Account], None]) -> None:
        self.mode = "shared"
        self._meetings = meetings
        self._size = size
        self._report = report
        self._opened = 0
        self._open_files: weakref.WeakSet[Any] = weakref.WeakSet()
        self._replaced: list[tuple[Any, str, Any]] = []
        self._replace(builtins, "open", self._open)
        self._replace(io, "open", self._open)
        for name, alias in _ALIASES_OF_OPEN.items():
            if hasattr(sys.modules.get(name), alias):
                self._replace(sys.modules[name], alias, self._open)
        for module, functions in _CHANGES.items():
            for name, paths in functions.items():
                self._replace(module, name, functools.partial(self._change, getattr(module, name), paths))
        for name in _LOOKS:
            self._replace(os, name, functools.partial(self._look, getattr(os, name)))

    def _replace(self, module: Any, name: str, replacement: Callable[..., Any]) -> None:
        original = getattr(module, name)
        self._replaced.append((module, name, original))
        # A partial, like a built-in and unlike a function, does not become a method when a class keeps it.
        wrapper = functools.update_wrapper(functools.partial(replacement), original)
        for abilities in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks:
            if original in abilities:
                abilities.add(wrapper)
        setattr(module, name, wrapper)

    def close(self) -> None:
        for module, name, original in self._replaced:
            setattr(module, name, original)

    def choose(self, mode: str) -> ModeChange:
        if mode not in _MODES:
            raise ValueError(f"there is no file mode {mode!r}; choose one of {', '.join(_MODES)}")
        change = ModeChange(self)
        self.mode = mode
        return change

    def settle(self) -> None:
        """Hands in the accounts of the files that outlast the statement."""
        for file in list(self._open_files):
            if not file.closed:
                file.settle()

    def _is_ordinary(self, path: Any) -> bool:
        name = _absolute(path) if self.mode != "direct" else None
        if name is None or name.startswith(("/proc/", "/sys/")):
            return False
        return not name.startswith("/dev/") or name.startswith("/dev/shm/")

    def _own(self, path: Any) -> str:
        stem, ending = os.path.splitext(os.fsdecode(path))
        return f"{stem}.{self._meetings.rank}{ending}"

    def _own_if_there(self, path: Any) -> Any:
        return self._own(path) if os.path.lexists(self._own(path)) else path

    def _change(self, function: Callable[..., Any], paths: int, /, *arguments: Any, **keywords: Any) -> Any:
        words = [_absolute(each) for each in (*arguments, *keywords.values())]
        relative = any(name.endswith("dir_fd") and value is not None for name, value in keywords.items())
        if self.mode == "direct" or relative or not any(words):
            return function(*arguments, **keywords)
        if self.mode == "per-rank" and paths and arguments and words[0]:
            first = self._own_if_there(arguments[0])
            if first is not arguments[0]:
                targets = [path if os.path.isdir(path) else self._own(path) for path in arguments[1:paths]]
                with self._meetings.alone():
                    return function(first, *targets, *arguments[paths:], **keywords)
        return self._meetings.once((function.__name__, *words), lambda: function(*arguments, **keywords))

    def _look(self, function: Callable[..., Any], /, path: Any = ".", **keywords: Any) -> Any:
        if self.mode == "broadcast" and self._is_ordinary(path) and keywords.get("dir_fd") is None:
            return self._meetings.once((function.__name__, _absolute(path)), lambda: function(path, **keywords))
        if self.mode == "per-rank" and self._is_ordinary(path):
            path = self._own_if_there(path)
        return function(path, **keywords)

    def _open(
        self,
        file: Any,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        closefd: bool = True,
        opener: Any = None,
    ) -> Any:
        def plainly(path: Any, how: str = mode) -> Any:
            return _plain_open(path, how, buffering, encoding, errors, newline, closefd, opener)

        if opener or not isinstance(mode, str) or not self._is_ordinary(file):
            return plainly(file)
        if self.mode == "per-rank":
            return plainly(self._own_if_there(file) if "r" in mode and "+" not in mode else self._own(file))
        reads_only = not set(mode) & set("wax+")
        if not self._meetings.possible() or (reads_only and self.mode == "shared"):
            return plainly(file)
        plainly(os.devnull, mode.replace("x", "w")).close()  # refuses bad arguments in Python's own words
        text = None if "b" in mode else {"encoding": encoding, "errors": errors, "newline": newline}
        if reads_only:
            return self._open_broadcast(file, text)
        opened = self._open_shared(os.fspath(file), mode.replace("t", ""), buffering, text)
        if text:
            opened.mode = mode
        return opened

    def _open_broadcast(self, path: Any, text: dict[str, Any] | None) -> Any:
        def read() -> bytes:
            with _plain_open(path, "rb") as file:
                return file.read()

        content = io.BytesIO(self._meetings.once(("read", _absolute(path)), read))
        content.name = os.fspath(path)
        return io.TextIOWrapper(io.BufferedReader(content), **text) if text else io.BufferedReader(content)

    def _open_shared(self, path: Any, mode: str, buffering: int, text: dict[str, Any] | None) -> Any:
        real: list[io.FileIO] = []

        def create(present: list[None]) -> tuple[Account, int, bytes]:
            real.append(io.FileIO(path, mode))
            self._opened += 1
            rank, descriptor = self._meetings.rank, real[0].fileno()
            account = Account((rank, self._opened), os.fsdecode(path), rank, len(present) == self._size)
            size = os.fstat(descriptor).st_size
            return account, size, os.pread(descriptor, size, 0) if size and "+" in mode else b""

        account, size, content = self._meetings.gather(("open", _absolute(path), mode), None, create)
        with self._meetings.alone():
            raw = real[0] if real else shared_file.open_scratch(path, mode, size, content)
            opened = shared_file.wrap(raw, text, buffering, self._meetings, account, self._report)
        self._open_files.add(opened)
        return opened
