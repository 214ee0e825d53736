"""Runs the examples of one Markdown page, in order, in the current directory:  python page.py PAGE

The fence says what a block is:

    ```sh                      commands; the directory and exported variables carry over
    ```python                  code; names carry over
    ```python barn             an analysis of events.root
    ```LANG title="NAME"       the content of that file
    ```LANG untested           needs a cluster, a server, an installation or the reader's own files

Blocks in other languages are only shown.
"""

import linecache
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path


def examples(page):
    """Each block that is run or saved: its line, its words, its file name or None, and its text."""
    text = page.read_text()
    for match in re.finditer(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", text, flags=re.M):
        words, title = match[2].split(), re.search(r'title="(.+?)"', match[2])
        if words and "untested" not in words and (title or words[0] in ("sh", "bash", "python")):
            yield text.count("\n", 0, match.start()) + 1, words, title and title[1], textwrap.dedent(match[3])


def run_shell(commands):
    state = Path(".environment").resolve()
    subprocess.run(["bash", "-e", "-c", f"{commands}\nenv -0 > '{state}'"], check=True, stdin=subprocess.DEVNULL)
    os.environ.update(entry.split("=", 1) for entry in state.read_text().split("\0") if entry)
    os.chdir(os.environ["PWD"])


def main(page):
    names = {"__name__": "__main__"}
    sys.path.insert(0, "")
    for line, words, title, text in examples(page):
        place = f"{page.name}:{line}"
        print("---", place, file=sys.stderr, flush=True)
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text)
        elif words[0] != "python":
            run_shell(text)
        elif "barn" in words:
            Path("example.barn").write_text(text)
            run_shell("barn run example.barn events.root")
        else:
            linecache.cache[place] = (len(text), None, text.splitlines(True), place)  # barn reads a function's source
            exec(compile(text, place, "exec"), names)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
