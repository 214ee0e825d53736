"""Shows how far a call has come: in a notebook, on a terminal, or to the user's function."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from ._call import ProgressFunction

_QUIET_SECONDS = 0.4


def describe(events: int, fraction: float | None, seconds: float) -> str:
    figures = f"{events:,} events  {events / seconds:,.0f} events/s"
    if not fraction:
        return figures
    left = round(seconds * (1 - fraction) / fraction)
    return f"{'█' * int(24 * fraction):░<24} {fraction:4.0%}  {figures}  {left // 60}:{left % 60:02} left"


def _notebook_line() -> Callable[[str], None] | None:
    ipython: Any = sys.modules.get("IPython")
    if not ipython or not hasattr(ipython.get_ipython(), "kernel"):
        return None
    shown: Any = None

    def show(text: str) -> None:
        nonlocal shown
        if shown:
            shown.update({"text/plain": text}, raw=True)
        elif text:
            shown = ipython.display.display({"text/plain": text}, raw=True, display_id=True)

    return show


def _terminal_line(text: str) -> None:
    if sys.stderr and sys.stderr.isatty():
        print(f"\r{text}\033[K", end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def reporter(wanted: bool | ProgressFunction) -> Iterator[ProgressFunction]:
    """A function of the events done and the fraction. Whatever it has drawn is wiped at the end."""
    if not isinstance(wanted, bool):
        yield wanted
        return
    show, start, drawn = _notebook_line() or _terminal_line, time.monotonic() - 0.1, False

    def report(events: int, fraction: float | None) -> None:
        nonlocal drawn
        seconds = time.monotonic() - start
        if wanted and seconds > _QUIET_SECONDS:
            show(describe(events, fraction, seconds))
            drawn = True

    try:
        yield report
    finally:
        if drawn:
            show("")
