"""One rank's part in the shell: runs each statement, and answers the hub meanwhile from a second thread."""

from __future__ import annotations

import ast
import builtins
import contextlib
import faulthandler
import functools
import importlib.util
import linecache
import os
import queue
import signal
import sys
import threading
import time
import types
from collections.abc import Iterator
from typing import Any

from mpi4py import MPI

import barn

from .. import shell
from .._lib import function
from . import hub, launcher, link, reports
from .file_modes import Files
from .hub import Statement, Verdict
from .ledger import Account
from .meetings import PATIENCE, Meetings
from .prompt import Lines, Prompt, ask_for_rescue, read_piped, typed_by_a_person
from .reports import say
from .streams import SharedInput, Streams

# Signals from outside go to the hub, so that all ranks act together. This one is the shell's own, and interrupts.
_INTERRUPT = signal.SIGUSR2
_launched_size = function("barn_launched_size")

_lines = Lines()  # outlives a session, with what it has read ahead


class Session:
    def __init__(self, comm: MPI.Intracomm, names: dict[str, Any]) -> None:
        self.rank, self.size, self.names = comm.rank, comm.size, names
        self._launcher_id = launcher.attach(self.rank)
        self._link, self._hub_links = link.connect(comm)
        self._orders: queue.SimpleQueue[Statement | Verdict | int] = queue.SimpleQueue()  # an int: leave with it
        self._thread = threading.get_ident()
        self._statements = 0
        self._running: int | None = None
        self._interruptible = self._prompting = False
        self._statement_over = threading.Event()
        self._rescuer: threading.Thread | None = None
        self.meetings = Meetings(self._link, self.rank, self.size)
        self.streams = Streams(self.rank)
        self.files = Files(self.meetings, self.size, self._report_writes)

    @contextlib.contextmanager
    def in_charge(self) -> Iterator[None]:
        """Takes over the process's signals and input, and gives everything back afterwards."""
        handlers = {number: signal.signal(number, self._on_signal) for number in (_INTERRUPT, *hub.REQUESTS)}
        listener = threading.Thread(target=self._listen, daemon=True)
        shell._session, stdin = self, sys.stdin
        sys.stdin = SharedInput(self.meetings, _lines.read)
        with self._hub_running():
            listener.start()
            yield
            listener.join()
        shell._session, sys.stdin = None, stdin
        self.files.close()
        self.streams.close()
        for number, handler in handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @contextlib.contextmanager
    def _hub_running(self) -> Iterator[None]:
        if self.rank:
            yield
            return
        signals, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        process = hub.start(self._hub_links, signals, self._launcher_id)
        self._hub_links.clear()
        self._link.receive()
        signal.set_wakeup_fd(wakeup)
        yield
        process.wait()
        signal.set_wakeup_fd(-1)
        os.close(signals)
        os.close(wakeup)

    def print_in_order(self, text: str) -> None:
        def write(texts: list[str]) -> None:
            with self.streams.shown():
                print(*texts, sep="", end="")

        self.streams.flush()
        self.meetings.gather("print", text, write, repeat=True)

    def _report_writes(self, account: Account) -> None:
        if self._running is not None:
            self._link.send("wrote", account)

    # The second thread.

    def _listen(self) -> None:
        name = ""
        while name != "leave":
            name, arguments = self._link.receive()
            self._obey(name, *arguments)

    def _obey(self, name: str, *arguments: Any) -> None:
        if name in ("run", "verdict", "leave"):
            self._orders.put(arguments[0])
        elif name == "answer":
            self.meetings.answers.put(arguments)
        elif name == "where":
            self._link.send("place", reports.describe_place(sys._current_frames()[self._thread]))
        elif name == "stop":
            self._stop(arguments[0])
        elif name == "stuck":
            if self._prompting:
                self._rescuer = threading.Thread(target=self._rescue, args=arguments, daemon=True)
                self._rescuer.start()
        elif name == "cancel":
            self._interrupt(None)
        else:
            time.sleep(PATIENCE)  # so that mpirun, too, blames the rank that died first
            os._exit(1)

    def _rescue(self, ranks: str) -> None:
        if source := ask_for_rescue(_lines, ranks, self._statement_over):
            self._link.send("rescue", source)

    def _stop(self, statement: int) -> None:
        """A simulation that stops by itself leaves all ranks at one step, so it is given the chance to."""
        for hook in shell._interrupt_hooks:
            hook(True)
        timer = threading.Timer(PATIENCE / 2 if shell._interrupt_hooks else 0, self._interrupt, [statement])
        timer.daemon = True
        timer.start()

    def _interrupt(self, statement: int | None) -> None:
        if self._running == statement and self._interruptible:
            signal.pthread_kill(self._thread, _INTERRUPT)

    # The thread that runs statements.

    def _on_signal(self, number: int, _: object) -> None:
        if number == _INTERRUPT and self._interruptible:
            self._interruptible = False
            raise KeyboardInterrupt

    def _execute(self, statement: Statement) -> None:
        _, source, filename, is_script, _ = statement
        lines = source.splitlines(keepends=True)
        linecache.cache[filename] = len(source), None, lines, filename
        if is_script:
            code = compile(source, filename, "exec", dont_inherit=True)
        else:
            body = ast.parse(source, filename).body
            code = compile(ast.Interactive(body), filename, "single", dont_inherit=True)
        try:
            self._interruptible = True
            exec(code, self.names)
        finally:
            self._interruptible = False

    def _take_part(self, statement: Statement) -> None:
        failure = status = None
        for hook in shell._interrupt_hooks:
            hook(False)
        self._running = statement.number
        try:
            with self.meetings.during(statement.number, sys._getframe()):
                self._execute(statement)
        except SystemExit as request:
            status = request.code or 0
            if not isinstance(status, int):
                failure, status = reports.Failure("", f"{status}\n"), 1
        except BaseException as error:
            failure = reports.describe_failure(error)
        self.files.settle()
        self.streams.flush()
        self._running = None
        self._link.send("finished", failure, status)

    def follow(self) -> Verdict | int:
        """Runs statements until the hub sends something else."""
        while isinstance(order := self._orders.get(), Statement):
            self._take_part(order)
        return order

    # Rank 0 only.

    def _submit(self, source: str, script: str | None = None, vital: bool = False) -> Verdict:
        self._statements += 1
        filename = script or f"<input {self._statements}>"
        self._link.send("run", Statement(self._statements, source, filename, script is not None, vital))
        verdict = self.follow()
        assert isinstance(verdict, Verdict)
        if self._rescuer:
            self._statement_over.set()
            self._rescuer.join()
            self._statement_over.clear()
        return verdict

    def _run_script(self, path: str, vital: bool) -> Verdict:
        try:
            with open(path, "rb") as file:
                source = importlib.util.decode_source(file.read())
        except (OSError, SyntaxError, ValueError) as error:
            say(f"barn shell: cannot read '{path}': {getattr(error, 'strerror', error)}\n")
            return Verdict(True, 1)
        return self._submit(source, path, vital)

    def _read(self, prompt: Prompt | None) -> str:
        with self.streams.shown():
            try:
                self._interruptible = True
                if not prompt:
                    return read_piped(_lines)
                return prompt.read(f"barn[{self.streams.focus}]" if self.streams.focus else "barn")
            except (KeyboardInterrupt, EOFError) as ending:
                if not prompt:
                    raise EOFError from None
                print()
                if isinstance(ending, EOFError):
                    raise
                return ""
            finally:
                self._interruptible = False

    def _converse(self, prompt: Prompt | None) -> int:
        failed = False
        while True:
            try:
                source = self._read(prompt)
            except EOFError:
                return int(failed and not prompt)
            if source.strip():
                verdict = self._submit(source)
                if verdict.exit_status is not None:
                    return verdict.exit_status
                failed |= verdict.failed

    def _work(self, script: str | None, wants_prompt: bool, header: str | None) -> int:
        if header and self._submit(f"barn.extend(header={header!r})", "<header>", vital=True).failed:
            return 1
        if script:
            verdict = self._run_script(script, vital=not wants_prompt)
            if verdict.exit_status is not None or not wants_prompt:
                return verdict.exit_status or int(verdict.failed)
        if not wants_prompt and not typed_by_a_person():
            return self._converse(None)
        with self.streams.shown():
            print(f"Python {sys.version.split()[0]} on {reports.name_ranks(range(self.size))}. Ctrl-D leaves.")
            prompt = Prompt(_lines, self.names)
        self._prompting = True
        return self._converse(prompt)

    def lead(self, script: str | None, wants_prompt: bool, header: str | None) -> None:
        self._link.send("leave", self._work(script, wants_prompt, header))


@functools.cache
def _names() -> dict[str, Any]:
    """The namespace of the statements. It lasts from one session of a process to the next."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    comm = MPI.COMM_WORLD
    vars(main).update(barn=barn, MPI=MPI, comm=comm, rank=comm.rank, size=comm.size, __builtins__=builtins)
    vars(main).update({name: getattr(shell, name) for name in ("files", "focus", "once", "pprint")})
    return vars(main)


def run(words: list[str], prompt: bool = False, header: str | None = None) -> int:
    """Runs the shell on this rank, and returns the exit status.

    `words` are a script and its arguments, or empty. `header` declares commands of the program that we are part of.
    """
    comm = MPI.COMM_WORLD
    expected = _launched_size() or comm.size
    if expected != comm.size:
        say(f"barn shell: {expected} ranks were started, but mpi4py sees {comm.size}; ")
        say("use the mpirun of mpi4py's own MPI, or give srun the right --mpi\n")
        return 1
    sys.dont_write_bytecode |= comm.rank > 0
    sys.argv = words or [""]
    sys.path.insert(0, os.path.dirname(os.path.abspath(words[0])) if words else "")
    if words:
        _names()["__file__"] = words[0]
    session = Session(comm, _names())
    faulthandler.enable(2, all_threads=False)
    with session.in_charge():
        if comm.rank == 0:
            session.lead(words[0] if words else None, prompt, header)
        status = session.follow()
    assert isinstance(status, int)
    return status


def run_embedded(header: bytes | None, script: bytes | None) -> int:
    """What the C function barn_shell calls."""
    return run([os.fsdecode(script)] if script else [], header=os.fsdecode(header) if header else None)
