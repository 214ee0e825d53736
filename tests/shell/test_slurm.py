"""The prompt under a real srun."""

import os

import pexpect
import pytest
from grid.rig import isolated
from grid.slurm import Slurm
from harness import BARN
from parallel.launch import ENVIRONMENT
from shell.test_terminal import Terminal


@pytest.mark.system
@isolated
def test_a_terminal_under_srun(tmp_path):
    command = ["srun", "--mpi=pmix", "--pty", "-n", "3", str(BARN), "shell"]
    with Slurm() as slurm, Terminal(command, tmp_path, **ENVIRONMENT, **slurm.env) as enter:
        assert enter("comm.allred\trank)") == "3\n"
        assert enter("pprint(rank, 2)") == "rank 2: 2\n"
        enter("import time; comm.barrier(); print('asleep'); time.sleep(1000)", "\nasleep")
        enter.screen.sendintr()
        enter.screen.expect("On ranks 0-2:\r+\nKeyboardInterrupt.*barn> ")
        assert enter.leave() == 0


@isolated
def test_a_command_typed_under_srun_works_alone(tmp_path):
    (tmp_path / "x.csv").write_text("x\n4242\n")
    with Slurm() as slurm:
        words = ["--pty", "-n", "2", "bash", "--norc"]
        screen = pexpect.spawn("srun", words, cwd=tmp_path, env={**os.environ, **ENVIRONMENT, **slurm.env}, timeout=30)
        screen.expect("bash-")
        screen.sendline(f"{BARN} scan x x.csv; exit")
        screen.expect("4242")
        screen.expect(pexpect.EOF)
