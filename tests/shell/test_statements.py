"""Statements on all ranks: output, input, errors, interrupts, and the ways to start."""

import os
import signal
import time
from pathlib import Path

import pytest
from harness import BARN, barn
from parallel.launch import MPIRUN
from shell.sessions import Shell, run, run_script


def test_output_comes_from_the_rank_in_focus(shell):
    shell.do("import ctypes, sys")
    speak = "print('python', rank); _ = ctypes.CDLL(None).printf(b'c %d\\n', rank)\nprint(rank, file=sys.stderr)\nrank"
    assert shell(speak) == "python 0\nc 0\n0\n0\n"
    assert shell(f"focus(2)\n{speak}\nfocus(0)") == "python 2\nc 2\n2\n2\n"
    assert "there is no rank 4; the ranks are 0 to 3" in shell("focus(4)")


def test_pprint_is_labelled_and_in_order(shell):
    slow_first = "import time; time.sleep(0.02 * (size - rank)); pprint([rank])"
    assert shell(slow_first) == "".join(f"rank {rank}: [{rank}]\n" for rank in range(4))
    assert shell("pprint(-rank, [3, 1])") == "rank 1: -1\nrank 3: -3\n"
    assert shell("if rank == 2: pprint('a\\nb')") == "rank 2: a\n        b\n"


def test_input_is_read_once(shell):
    assert shell("answer = input('name? ')\n  Ångström\nprint()") == "name? \n"
    assert shell.value("answer") == "  Ångström"
    assert "rank 0 reads the input" in shell("if rank == 1: input()")


def test_piped_blocks_are_read_as_in_a_file(shell):
    text = """
        def twice(x):
            y = 2 * x

        # a comment at the margin
            return y
        @staticmethod
        def nothing(): pass
        if rank: word = 'other'
        else: word = '''first
        line'''
        numbers = [
        1,
        twice(rank),
        ]
        """
    shell.do(text)
    assert shell.values("(word, numbers)")[:2] == [("first\nline", [1, 0]), ("other", [1, 2])]


def test_an_exception_is_shown_once_with_its_ranks(shell):
    output = shell("1 / (rank % 2)")
    assert output.startswith("On ranks 0, 2:\nTraceback") and output.count("ZeroDivisionError") == 1
    assert "1 / (rank % 2)" in output and "session.py" not in output
    output = shell("if rank: raise ValueError(rank // 2)")
    assert output.count("Traceback") == 1 and output.endswith("rank 1: ValueError: 0\nranks 2-3: ValueError: 1\n")
    output = shell("x = = 1")
    assert output.startswith("On ranks 0-3:") and output.count("SyntaxError") == 1 and "^" in output


def test_once_shares_a_result_or_an_exception(shell):
    assert shell.value("once(lambda: rank)") == 0
    assert shell.values("once(lambda: rank) if rank > 1 else None") == [None, None, 2, 2]
    shell.do("try: once(lambda: 1 / rank)\nexcept ZeroDivisionError: caught = True")
    assert shell.value("caught")
    assert "local object" in shell("once(lambda: lambda: 0)")


def test_idle_ranks_never_wake(shell):
    def wakings(process):
        lines = Path(f"/proc/{process}/status").read_text().splitlines()
        return [line for line in lines if "ctxt_switches" in line or line.startswith("State")]

    processes = shell.values("os.getpid()")
    for _ in range(100):
        before = list(map(wakings, processes))
        time.sleep(0.2)
        if list(map(wakings, processes)) == before and all("sleeping" in each[0] for each in before):
            return
    pytest.fail("the ranks kept running")


def test_an_interrupt_shows_the_places_and_the_prompt_goes_on(shell):
    shell.do("import time\ndef spin():\n    comm.barrier(); print('spinning')\n    while True: pass")
    shell.type("spin() if rank == 0 else (comm.barrier(), time.sleep(1000))")
    shell.read_until("spinning")
    shell.process.send_signal(signal.SIGINT)
    output = shell.finish()
    assert "in spin" in output and "ranks 1-3: at" in output and output.endswith("On ranks 0-3:\nKeyboardInterrupt\n")
    assert shell.value("comm.allreduce(rank)") == 6


def test_ranks_stuck_in_mpi_are_shown_and_can_be_ended(tmp_path):
    with Shell(2, tmp_path, BARN_SHELL_PATIENCE=0.3) as shell:
        shell.type("1 / rank + comm.recv(source=0)")
        assert "ZeroDivisionError" in shell.read_until("still running on rank 1")
        shell.process.send_signal(signal.SIGINT)
        assert "rank 0: finished\nrank 1: " in shell.read_until("rank 1 cannot be interrupted")
        shell.process.send_signal(signal.SIGINT)
        assert shell.process.wait(60) == 1


@pytest.mark.parametrize("death", ["os._exit(0)", "ctypes.string_at(8)"])
def test_a_rank_that_dies_is_named(tmp_path, death):
    script = f"import ctypes, os, time\nif rank == 1: {death}\ntime.sleep(1000)"
    assert "rank 1 died" in run_script(3, script, tmp_path, status=1)


def test_ranks_do_not_outlive_the_launcher(tmp_path):
    with Shell(2, tmp_path) as shell:
        shell.do("import os")
        processes = shell.values("os.getpid()")
        shell.process.kill()
        shell.process.stdout.read()  # ends when no process holds the pipe
    assert not any(os.path.exists(f"/proc/{process}/fd/0") for process in processes)


def test_a_script_gets_its_arguments_and_sets_the_status(tmp_path):
    (tmp_path / "helper.py").write_text("import barn\nbarn.shell.pprint('imported', 1)")
    script = "\ufeffimport sys, helper\r\nprint(__name__, sys.argv)\r\nsys.exit(7 * rank)\r\n"
    output = run_script(2, script, tmp_path, "-n", "x", status=7)
    assert output == "rank 1: imported\n__main__ ['script.py', '-n', 'x']\n"


def test_a_session_ends_only_if_all_ranks_exit(tmp_path):
    with Shell(2, tmp_path) as shell:
        assert "rank 1 called exit(3); the session goes on" in shell("import sys; kept = 5; rank == 1 and sys.exit(3)")
        assert shell.value("kept") == 5
        shell.type("sys.exit(4)")
        assert shell.process.wait(60) == 4
    assert "rank 1 called exit(3)" in run_script(2, "import sys\nif rank: sys.exit(3)", tmp_path, status=3)


def test_a_script_that_fails_on_one_rank_ends(tmp_path):
    output = run_script(2, "1 / rank\ncomm.barrier()", tmp_path, status=1, BARN_SHELL_PATIENCE=0.2)
    assert "On rank 0:" in output and "rank 1 cannot be interrupted" in output


def test_under_mpirun_on_several_hosts(tmp_path):
    """Ranks with different host names talk to the hub by TCP."""
    renamed = ["unshare", "--uts", "sh", "-c", 'hostname other && exec "$0" shell', BARN]
    command = [MPIRUN, "-n", 1, BARN, "shell", ":", "-n", 2, *renamed]
    typed = "import socket\npprint(socket.gethostname())\nprint(input())\nword\n"
    assert run(*command, cwd=tmp_path, stdin=typed) == "rank 0: localhost\nrank 1: other\nrank 2: other\nword\n"


def test_piped_input_goes_on_after_an_error_and_fails_at_the_end(tmp_path):
    assert run(BARN, "shell", cwd=tmp_path, stdin="nothing\nsize", status=1).endswith("is not defined\n1\n")


def test_misuse_is_named(tmp_path):
    assert "-n takes 1 to 512 ranks" in barn("shell", "-n", 0, status=2).stderr
    assert "not 513" in barn("shell", "-n", 513, status=2).stderr
    assert "leave out -n" in barn("shell", "-n", 2, status=2, env={"PMI_SIZE": "2"}).stderr
    assert "BARN_PYTHON" in barn("shell", status=1, env={"BARN_PYTHON": str(tmp_path / "none")}).stderr
    assert "install openmpi-bin" in run(BARN, "shell", cwd=tmp_path, status=1, BARN_MPIRUN=tmp_path / "none")
    assert "3 ranks were started, but mpi4py sees 1" in run(BARN, "shell", cwd=tmp_path, status=1, PMI_SIZE=3)
    assert "cannot read 'none.py'" in run(BARN, "shell", "none.py", cwd=tmp_path, status=1)
