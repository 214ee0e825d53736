"""Starts ranks on this machine for `barn shell -n N`, and lends them its own standard streams.

mpirun gives a rank pipes, on which there is no line editing, and it ends the job at Ctrl-C. So it runs in a session of
its own, and each rank fetches the launcher's descriptors 0, 1 and 2 through a Unix socket. The launcher then only
passes signals on.
"""

from __future__ import annotations

import contextlib
import functools
import os
import selectors
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import termios
import threading
from collections.abc import Iterator

from .._tools import search_path

_ADDRESS = "BARN_SHELL_LAUNCHER"
ABORT = signal.SIGUSR2  # from the hub
_FORWARDED = (signal.SIGINT, signal.SIGUSR1, signal.SIGWINCH)
_FATAL = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)

# Defaults for Open MPI on one machine: shared memory, any number of ranks, any user, and no pinning of threads.
_SETTINGS = {
    "OMPI_MCA_ras": "^slurm",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # The same, under the names of Open MPI 5
    "PRTE_MCA_ras": "^slurm",
    "PRTE_MCA_prte_if_include": "lo",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "PMIX_MCA_gds": "hash",  # its shared memory now and then chooses an address that no rank can have
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}

_line: socket.socket | None = None  # in a rank, to its launcher
_launcher_id: int | None = None


def attach(rank: int) -> int | None:
    """In a rank: takes over the launcher's streams and returns its process id, if there is a launcher."""
    global _line, _launcher_id
    if _ADDRESS in os.environ:
        _line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        _line.connect(os.environ.pop(_ADDRESS))
        _line.send(b"rank %d %d" % (rank, os.getpid()))
        message, descriptors, *_ = socket.recv_fds(_line, 64, 3)
        for number, descriptor in enumerate(descriptors):
            os.dup2(descriptor, number)
            os.close(descriptor)
        _launcher_id = int(message)
        threading.Thread(target=_end_with_launcher, args=(_line,), daemon=True).start()
    return _launcher_id


def is_attached() -> bool:
    return _line is not None


def _end_with_launcher(line: socket.socket) -> None:
    with contextlib.suppress(OSError):
        line.recv(1)
    os._exit(1)


def hand_over(status: int) -> int:
    """In a rank: returns what to exit with. A launcher gets the status instead, which spares mpirun's remarks."""
    if not _line:
        return status
    _line.send(b"status %d" % status)
    return 0


class _Job:
    def __init__(self, process: subprocess.Popen[bytes], door: socket.socket) -> None:
        self._process = process
        self._ranks: dict[socket.socket, tuple[int, int]] = {}  # the number and process id of each live rank
        self._status = 0
        self._ended_early = False
        self._selector = selectors.DefaultSelector()
        self._selector.register(door, selectors.EVENT_READ, functools.partial(self._admit, door))
        for number in _FORWARDED:
            signal.signal(number, lambda number, _: self._signal(number, only_rank=0))
        for number in _FATAL:
            signal.signal(number, lambda number, _: self._end(128 + number))
        signal.signal(ABORT, lambda *_: self._end(1))
        signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # rank 0 would go on reading the terminal

    def wait(self) -> int:
        gone, writer = socket.socketpair()

        def reap() -> None:
            self._process.wait()
            writer.close()

        threading.Thread(target=reap, daemon=True).start()
        self._selector.register(gone, selectors.EVENT_READ)
        while True:
            handlers = [key.data for key, _ in self._selector.select() if key.data]
            if not handlers:
                return self._status or self._process.returncode
            for handler in handlers:
                handler()

    def _admit(self, door: socket.socket) -> None:
        line = door.accept()[0]
        self._selector.register(line, selectors.EVENT_READ, functools.partial(self._hear, line))

    def _hear(self, line: socket.socket) -> None:
        try:
            word, *numbers = line.recv(64).split() or [b""]
        except ConnectionError:
            word = b""
        if word == b"rank":
            self._ranks[line] = int(numbers[0]), int(numbers[1])
            socket.send_fds(line, [b"%d" % os.getpid()], [0, 1, 2])
        elif word == b"status":
            self._status = self._status or int(numbers[0])
        else:
            self._selector.unregister(line)
            self._ranks.pop(line, None)

    def _signal(self, number: int, only_rank: int | None = None) -> None:
        if number == signal.SIGINT and not self._ranks:
            self._end(128 + number)
        for rank, process in list(self._ranks.values()):
            if only_rank in (None, rank):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, number)

    def _end(self, status: int) -> None:
        if self._ended_early:
            return
        self._status, self._ended_early = status, True
        self._process.terminate()
        self._signal(signal.SIGKILL)


@contextlib.contextmanager
def _terminal_kept() -> Iterator[None]:
    """A rank that is killed at the prompt leaves the terminal in its raw mode."""
    settings = termios.tcgetattr(0) if os.isatty(0) else None
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):
            if settings and settings != termios.tcgetattr(0):
                termios.tcsetattr(0, termios.TCSANOW, settings)


def launch(ranks: int, command: list[str]) -> int:
    """Runs the command on so many ranks, and returns the exit status."""
    mpirun = shlex.split(os.environ.get("BARN_MPIRUN") or "mpirun")
    mpirun[0] = shutil.which(mpirun[0], path=search_path()) or mpirun[0]
    with (
        tempfile.TemporaryDirectory(prefix="barn-") as private,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as door,
        _terminal_kept(),
    ):
        door.bind(os.path.join(private, "door"))
        door.listen(ranks)
        try:
            process = subprocess.Popen(
                [*mpirun, "-n", str(ranks), *command],
                stdin=subprocess.DEVNULL,
                env={**_SETTINGS, **os.environ, _ADDRESS: door.getsockname()},
                start_new_session=True,
            )
        except OSError as error:
            sys.exit(f"barn shell: cannot run {mpirun[0]}: {error.strerror}; install openmpi-bin, or set BARN_MPIRUN")
        return _Job(process, door).wait()
