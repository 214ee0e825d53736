"""Finds the writes that were lost because a rank other than a shared file's writer made them."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from .reports import name_ranks


@dataclass
class Account:
    """What one rank wrote to a shared file in one statement."""

    file: Hashable
    path: str
    writer: int
    together: bool  # all ranks were there when it was opened
    writes: dict[tuple[str, int], tuple[int, int]] = field(default_factory=dict)  # each line's count and checksum


class Ledger:
    def __init__(self, size: int) -> None:
        self._size = size
        self._accounts: dict[Hashable, dict[int, Account]] = {}
        self._warned: set[str] = set()
        self.refusals = 0

    def add(self, rank: int, account: Account) -> str:
        """Returns what there is to say by now."""
        accounts = self._accounts.setdefault(account.file, {})
        accounts[rank] = account
        return self._compare(self._accounts.pop(account.file)) if len(accounts) == self._size else ""

    def close(self) -> str:
        return "".join(self._compare(accounts) for accounts in self._accounts.values())

    def _compare(self, accounts: dict[int, Account]) -> str:
        any_account = next(iter(accounts.values()))
        path, writer = any_account.path, any_account.writer
        written = accounts[writer].writes if writer in accounts else {}
        refused: set[int] = set()
        different: set[int] = set()
        for rank, account in accounts.items():
            for line, (count, checksum) in account.writes.items():
                if (count, checksum) != written.get(line):
                    # The same line on ranks in step is one write, though its text may hold a time of day, say.
                    same_write = account.together and count <= written.get(line, (0, 0))[0]
                    (different if same_write else refused).add(rank)
        if refused:
            self.refusals += 1
            return (
                f"barn shell: what {name_ranks(refused)} wrote to '{path}' was refused, since rank {writer} writes "
                "that file; gather the data first, or use files('per-rank') or files('direct')\n"
            )
        if not different or path in self._warned:
            return ""
        self._warned.add(path)
        return (
            f"barn shell: warning: '{path}' holds what rank {writer} wrote; {name_ranks(different)} wrote otherwise\n"
        )
