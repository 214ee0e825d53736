"""Runs the examples of one Markdown page, in order, in the current directory:  python page.py PAGE

The fence says what a block is:

    ```sh                      commands; the directory and exported variables carry over
    ```python                  code; names carry over
    ```python barn             an analysis of events.root
    ```LANG title="NAME"       the content of that file
    ```text output             lines that the example before it prints, in this order
    ```LANG untested           needs a cluster, a server, an installation or the reader's own files

Blocks in other languages are only shown. What each example prints is kept in printed/LINE.
"""

import contextlib
import linecache
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path


def examples(page):
    """Each block that is run, saved or checked: its line, its words, its file name or None, and its text."""
    text = page.read_text()
    for match in re.finditer(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", text, flags=re.M):
        words, title = match[2].split(), re.search(r'title="(.+?)"', match[2])
        if words and "untested" not in words and (title or "output" in words or words[0] in ("sh", "bash", "python")):
            yield text.count("\n", 0, match.start()) + 1, words, title and title[1], textwrap.dedent(match[3])


def run_shell(commands):
    state = Path(".environment").resolve()
    subprocess.run(["bash", "-e", "-c", f"{commands}\nenv -0 > '{state}'"], check=True, stdin=subprocess.DEVNULL)
    os.environ.update(entry.split("=", 1) for entry in state.read_text().split("\0") if entry)
    os.chdir(os.environ["PWD"])


@contextlib.contextmanager
def output_to(path):
    """Takes the descriptor, so that commands and Python write to one file."""
    kept = os.dup(1)
    with path.open("w") as file:
        os.dup2(file.fileno(), 1)
        try:
            yield
        finally:
            sys.stdout.flush()
            os.dup2(kept, 1)
            os.close(kept)


def check_output(shown, printed):
    remaining = (line.strip() for line in printed.splitlines())
    for line in shown.splitlines():
        if line.strip() not in remaining:
            sys.exit(f"the page shows\n{line}\nbut the example printed\n{printed}")


def run_example(words, text, place, names):
    if words[0] != "python":
        run_shell(text)
    elif "barn" in words:
        Path("example.barn").write_text(text)
        run_shell("barn run example.barn events.root")
    else:
        linecache.cache[place] = (len(text), None, text.splitlines(True), place)  # barn reads a function's source
        exec(compile(text, place, "exec"), names)


def main(page):
    names = {"__name__": "__main__"}
    sys.path.insert(0, "")
    outputs = Path("printed").resolve()
    outputs.mkdir()
    printed = ""
    for line, words, title, text in examples(page):
        place = f"{page.name}:{line}"
        print("---", place, file=sys.stderr, flush=True)
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text)
        elif "output" in words:
            check_output(text, printed)
        else:
            with output_to(outputs / str(line)):
                run_example(words, text, place, names)
            printed = (outputs / str(line)).read_text(errors="replace")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
