"""Tells what many ranks have to say, with each thing said once."""

from __future__ import annotations

import ast
import contextlib
import os
import traceback
from collections.abc import Hashable, Iterable, Mapping
from types import FrameType
from typing import NamedTuple, TypeVar

T = TypeVar("T", bound=Hashable)

_MOST_VERSIONS = 8
_FRAMES_OF_A_PLACE = 4
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
hidden_files = {ast.__file__}  # and generated code: their frames would tell the user nothing


class Failure(NamedTuple):
    stack: str
    message: str


def say(text: str) -> None:
    """Writes to standard error, whatever the focus."""
    data = text.encode(errors="backslashreplace")
    with contextlib.suppress(OSError):
        while data:
            data = data[os.write(2, data) :]


def name_ranks(ranks: Iterable[int]) -> str:
    """Such as "rank 2" or "ranks 0-3, 7"."""
    ordered = sorted(ranks)
    runs: list[list[int]] = []
    for rank in ordered:
        if runs and runs[-1][1] == rank - 1:
            runs[-1][1] = rank
        else:
            runs.append([rank, rank])
    spans = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
    return f"rank{'s' * (len(ordered) > 1)} {spans}"


def _alike(values: Mapping[int, T]) -> list[tuple[T, list[int]]]:
    groups: dict[T, list[int]] = {}
    for rank in sorted(values):
        groups.setdefault(values[rank], []).append(rank)
    return list(groups.items())


def _of_the_user(frames: Iterable[traceback.FrameSummary]) -> list[traceback.FrameSummary]:
    return [each for each in frames if not each.filename.startswith(_PACKAGE) and each.filename not in hidden_files]


def describe_failure(error: BaseException) -> Failure:
    if isinstance(error, KeyboardInterrupt):
        return Failure("", "KeyboardInterrupt\n")
    summary = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = summary
    while link:
        link.stack[:] = _of_the_user(link.stack)
        link = link.__cause__ or link.__context__
    whole, message = "".join(summary.format()), "".join(summary.format_exception_only())
    if isinstance(error, SyntaxError) or not whole.endswith(message):
        return Failure(whole, "")
    return Failure(whole.removesuffix(message), message)


def report_failures(failures: Mapping[int, Failure]) -> str:
    text = ""
    for stack, ranks in _alike({rank: failure.stack for rank, failure in failures.items()}):
        messages = _alike({rank: failures[rank].message for rank in ranks})
        text += f"On {name_ranks(ranks)}:\n{stack}"
        for message, some in messages[:_MOST_VERSIONS]:
            text += f"{name_ranks(some)}: {message}" if len(messages) > 1 else message
        if len(messages) > _MOST_VERSIONS:
            text += f"and {len(messages) - _MOST_VERSIONS} other messages\n"
    return text


def describe_place(frame: FrameType | None) -> str:
    """The innermost calls of a running statement."""
    frames = traceback.extract_stack(frame)
    start = max(
        (i for i, each in enumerate(frames) if each.name == "_execute" and _PACKAGE in each.filename), default=0
    )
    return "".join(traceback.format_list(_of_the_user(frames[start:])[-_FRAMES_OF_A_PLACE:]))


def report_places(places: Mapping[int, str]) -> str:
    return "".join(f"{name_ranks(ranks)}: {place}" for place, ranks in _alike(places))
