"""Python on N ranks behind one prompt: `barn shell`.

The functions here are names at the prompt. Outside the shell they act as on a single rank, so a module that uses them
runs anywhere.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from pprint import pformat
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from .file_modes import ModeChange
    from .session import Session

__all__ = ["active", "files", "focus", "on_interrupt", "once", "pprint"]

T = TypeVar("T")

_session: Session | None = None
_interrupt_hooks: list[Callable[[bool], object]] = []


def active() -> bool:
    """Whether this process is a rank of a running shell."""
    return _session is not None


def _check_rank(rank: int) -> int:
    size = _session.size if _session else 1
    if not 0 <= operator.index(rank) < size:
        raise ValueError(f"there is no rank {rank}; the ranks are 0 to {size - 1}")
    return rank


def focus(rank: int) -> None:
    """Shows the output of this rank from now on, that of C code too."""
    _check_rank(rank)
    if _session:
        _session.streams.focus_on(rank)


def pprint(value: object, ranks: int | Iterable[int] | None = None) -> None:
    """Prints the value that each of `ranks` (default: all) has, labelled and in order."""
    mine = _session.rank if _session else 0
    chosen = ranks if isinstance(ranks, Iterable) else [mine if ranks is None else ranks]
    text = ""
    if mine in [_check_rank(rank) for rank in chosen]:
        label = f"rank {mine}: "
        shown = value if isinstance(value, str) else pformat(value, width=100, compact=True, sort_dicts=False)
        text = label + shown.replace("\n", "\n" + " " * len(label)) + "\n"
    if _session:
        _session.print_in_order(text)
    else:
        print(text, end="")


def once(function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> T:
    """Calls the function on one of the ranks that get here. All get its result, which must pickle, or its exception.

    For side effects that the shell cannot see: other programs, and files that a C library writes.
    """
    if not _session:
        return function(*arguments, **keywords)
    return _session.meetings.once("once", lambda: function(*arguments, **keywords))


def files(mode: str) -> ModeChange:
    """Chooses how files are opened from now on, or for the length of a `with` block.

    shared      every rank reads, and one writes (the default)
    broadcast   one rank reads and hands the bytes to the others, and one writes
    per-rank    rank 2 writes out.txt as out.2.txt, and reads that if it exists
    direct      every rank does just what it is told
    """
    if not _session:
        raise RuntimeError("files() works only inside `barn shell`")
    return _session.files.choose(mode)


def on_interrupt(hook: Callable[[bool], object]) -> None:
    """Lets C code stop at Ctrl-C, when another thread calls hook(True); each statement starts with hook(False)."""
    _interrupt_hooks.append(hook)
