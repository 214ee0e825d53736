"""Connects every rank to the hub, which is beside rank 0.

The shell's own messages stay off MPI. So a waiting rank sleeps in the kernel, a rank that is stuck inside MPI can still
be asked where it is, and the program's MPI need not allow threads. MPI carries just the hub's address and a secret.
"""

from __future__ import annotations

import contextlib
import os
import resource
import socket
import threading
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener, Pipe
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mpi4py import MPI


class Link:
    """One end of a connection. A message is a name and its arguments; any thread may send, and one receives."""

    def __init__(self, connection: Connection[Any, Any]) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        with socket.socket(fileno=os.dup(connection.fileno())) as line:
            if line.family != socket.AF_UNIX:
                line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def fileno(self) -> int:
        return self._connection.fileno()

    def send(self, name: str, *arguments: Any) -> None:
        # A broken link is dealt with where it is read.
        with self._sending, contextlib.suppress(ConnectionError):
            self._connection.send((name, arguments))

    def receive(self) -> tuple[str, tuple[Any, ...]]:
        """The next message, which is named "lost" if the other end has gone."""
        try:
            name, arguments = self._connection.recv()
        except (EOFError, OSError):
            return "lost", ()
        return name, arguments


def connect(comm: MPI.Intracomm) -> tuple[Link, list[Link]]:
    """This rank's link to the hub and, on rank 0, the hub's link to each rank."""
    hosts = comm.gather(socket.gethostname())
    if hosts is None:
        address, secret = comm.bcast(None)
        link = Link(Client(address, authkey=secret))
        link.send("rank", comm.rank)
        return link, []

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < comm.size + 256:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    near, far = Pipe()
    links = {0: Link(far)}
    secret, one_machine = os.urandom(32), len(set(hosts)) == 1
    with Listener(None if one_machine else ("", 0), backlog=comm.size, authkey=secret) as listener:
        host = os.environ.get("BARN_SHELL_HOST") or hosts[0]
        comm.bcast((listener.address if one_machine else (host, listener.address[1]), secret))
        while len(links) < comm.size:
            with contextlib.suppress(AuthenticationError, EOFError, ConnectionError):
                link = Link(listener.accept())
                links[link.receive()[1][0]] = link
    return Link(near), [links[rank] for rank in range(comm.size)]
