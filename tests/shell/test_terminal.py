"""A person's session, on a real terminal."""

import re
import termios

import pexpect
from harness import BARN
from parallel.launch import MPIRUN, isolated
from PIL import Image
from shell.sessions import environment

PROMPT = r"barn(\[\d\])?> "


class Terminal:
    def __init__(self, command, cwd, **settings):
        program, *arguments = command
        settings = environment(TERM="dumb", BARN_HISTORY=cwd / "history", **settings)
        self.screen = pexpect.spawn(program, arguments, cwd=cwd, env=settings, encoding="utf-8", timeout=200)
        self.screen.setwinsize(50, 200)
        self.screen.delaybeforesend = None
        self.screen.expect(PROMPT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.screen.close(force=True)

    def __call__(self, keys, prompt=PROMPT):
        """Types a line, and returns what follows its echo."""
        self.screen.sendline(keys)
        self.screen.expect(prompt)
        return self.screen.before.replace("\r", "").partition("\n")[2]

    def leave(self):
        self.screen.sendeof()
        self.screen.expect(pexpect.EOF)
        return self.screen.wait()


def test_steering_a_shock_on_four_ranks(tmp_path):
    (tmp_path / "brake.c").write_text(
        '#include "md.h"\n#include <mpi.h>\n'
        "int count(MPI_Comm group) { int n; MPI_Comm_size(group, &n); return n; }\n"
        "void brake(double factor) {\n"
        "    md_atoms *atoms = md_particles();\n"
        "    for (size_t i = 0; i < atoms->count; i++) atoms->vx[i] *= factor;\n"
        "}\n"
    )
    with Terminal(isolated(BARN, "shell", "-n", 4), tmp_path) as enter:
        assert enter('md = barn.extend("md")') == ""
        assert enter("shock(flyer=4, target=8, width=5, speed=4, density=1.08, temperature=0.01)") == ""
        totals = [float(each) for each in re.findall(r"total +(\S+)", enter("timesteps(100, 50)"))]
        assert len(totals) == 3 and abs(totals[2] - totals[1]) < 0.1

        assert enter('render("shock.png", outlines=True)') == "<picture of 1,200 particles in shock.png>\n"
        assert Image.open(tmp_path / "shock.png").size == (1000, 600)
        assert enter('int(barn.open(particles()).draw("ke").values().sum())') == "1200\n"

        assert enter("focus(2)") == "" and enter.screen.after == "barn[2]> "
        assert enter("rank, domain().place.tolist()") == "(2, [2, 0, 0])\n"
        assert "'vx': array([" in enter("cell(0, 1, 1)")
        enter("focus(0)")

        enter("if rank == 3:", r"\.\.\. ")
        enter("    comm.send([rank, 'hello'], dest=0)", r"\.\.\. ")
        enter("elif rank == 0:", r"\.\.\. ")
        enter("    print(comm.recv(source=3))", r"\.\.\. ")
        assert enter("") == "[3, 'hello']\n"

        assert re.fullmatch(r"On rank 1:\n.*ZeroDivisionError: [^\n]*\n", enter("x = 1 / (rank - 1)"), re.DOTALL)
        assert "SyntaxError" in enter("timesteps(1 2)")
        assert "md.Error: cannot take -1 steps" in enter("timesteps(-1)")

        enter("before = energy(); layout(1, 2, 2)")
        assert enter("pprint(domain().place.tolist(), [1, 2])") == "rank 1: [0, 1, 0]\nrank 2: [0, 0, 1]\n"
        assert enter("abs(energy().total - before.total) < 1e-12") == "True\n"

        enter('barn.extend("brake.c", name="mine")')
        assert enter("count(comm), count(MPI.COMM_SELF)") == "(4, 1)\n"
        assert enter("brake(0); energy().kinetic < before.kinetic / 2") == "True\n"
        assert enter("timesteps(10); md.step") == "110\n"

        enter("timesteps(10**9, 120)", "step +120 ")
        enter.screen.sendintr()
        enter.screen.expect(r"ranks 0-3: at.*timesteps\(10\*\*9, 120\).*md.Error: stopped on request.*" + PROMPT)
        assert enter("timesteps(1); len(set(comm.allgather(md.step)))") == "1\n"
        assert enter.leave() == 0


def test_editing_completion_and_history(tmp_path):
    with Terminal(isolated(BARN, "shell", "-n", 2), tmp_path) as enter:
        enter("long_name = 7 * 6")
        assert enter("comm.Get_si\t + long_n\t") == "44\n"
        enter("\x10\x01-", r"\n40\r\n" + PROMPT)  # the line before, to its start
        enter.screen.send("half a line")
        enter.screen.expect("half a line")
        enter.screen.sendintr()
        enter.screen.expect(PROMPT)
        enter("word = input('which? ')", r"\nwhich\? ")
        enter("this")
        assert enter("pprint(word, 1)") == "rank 1: this\n"
        assert enter.leave() == 0
    with Terminal(isolated(BARN, "shell"), tmp_path) as enter:
        enter("\x12long_name = \x05; long_name", r"\n42\r\n" + PROMPT)  # search backwards, to the line's end
        enter.screen.sendcontrol("\\")
        enter.screen.expect(pexpect.EOF)
        assert termios.tcgetattr(enter.screen.child_fd)[3] & termios.ECHO


def test_the_other_ranks_can_free_a_stuck_one(tmp_path):
    with Terminal(isolated(BARN, "shell", "-n", 2), tmp_path, BARN_SHELL_PATIENCE=0.2) as enter:
        enter("state = 42")
        enter("comm.bcast(0), 1 / (1 - rank), comm.recv(source=1)", "still running on rank 0")
        enter.screen.sendintr()
        enter.screen.expect("rank 0 cannot be interrupted.*\nrank 1> ")
        enter("comm.send(None, dest=0)")
        assert enter("comm.allreduce(state)") == "84\n"


def test_a_prompt_under_the_users_mpirun(tmp_path):
    with Terminal(isolated(MPIRUN, "-n", 2, BARN, "shell"), tmp_path) as enter:
        assert enter("comm.allreduce(5)").splitlines()[-1] == "10"
        assert enter.leave() == 0
