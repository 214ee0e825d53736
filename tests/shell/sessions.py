"""Drives `barn shell` through pipes."""

import ast
import os
import subprocess
import sys
import textwrap

from harness import BARN, BUILD
from parallel.launch import isolated


def environment(**extra):
    """Ranks wait long for each other, so that a loaded machine changes nothing; a test of impatience says otherwise."""
    settings = {"BARN_PYTHON": sys.executable, "BARN_EXTEND_CACHE": BUILD / "extend-cache", "BARN_SHELL_PATIENCE": 60}
    settings |= {"OPENBLAS_NUM_THREADS": 1, "BARN_HISTORY": os.devnull}
    return {**os.environ, **{name: str(value) for name, value in (settings | extra).items()}}


def run(*command, cwd, stdin="", status=0, **settings):
    """Runs a command to its end with only a loopback interface, and returns its output and errors as one text."""
    done = subprocess.run(
        isolated(*command),
        input=stdin.encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=cwd,
        env=environment(**settings),
        timeout=200,
    )
    assert status is None or done.returncode == status, done.stdout.decode()
    return done.stdout.decode()


def run_script(ranks, text, cwd, *arguments, **options):
    (cwd / "script.py").write_text(textwrap.dedent(text))
    return run(BARN, "shell", "-n", ranks, "script.py", *arguments, cwd=cwd, **options)


class Shell:
    """A live session. Calling it types some statements, and returns what they printed."""

    def __init__(self, ranks, cwd, **settings):
        self.process = subprocess.Popen(
            isolated(BARN, "shell", "-n", ranks),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=cwd,
            env=environment(**settings),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        try:
            self.process.wait(20)
        finally:
            self.process.terminate()
            self.process.stdout.close()

    def type(self, text):
        self.process.stdin.write(textwrap.dedent(text) + "\n")
        self.process.stdin.flush()

    def read_until(self, mark):
        """The lines before the one that holds `mark`."""
        output = ""
        while mark not in (line := self.process.stdout.readline()):
            assert line, f"the shell ended after: {output}"
            output += line
        return output

    def finish(self):
        self.type("pprint('<end>', 0)")
        return self.read_until("<end>")

    def __call__(self, text):
        self.type(text)
        return self.finish()

    def do(self, text):
        """Types statements that must not fail."""
        output = self(text)
        assert "On rank" not in output and "barn shell:" not in output, output
        return output

    def values(self, expression):
        """Each rank's value."""
        return ast.literal_eval(self.do(f"_mine = {expression}\ncomm.gather(_mine)"))

    def value(self, expression):
        """The value, which all ranks must agree on."""
        first, *others = self.values(expression)
        assert all(other == first for other in others), (first, others)
        return first

    def move_to(self, directory):
        self.do(f"import os; os.chdir({str(directory)!r})")
        return self
