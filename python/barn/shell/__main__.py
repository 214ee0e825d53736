"""What `barn shell` runs once it has read its options:  -m barn.shell RANKS plain|prompt|program [WORD...]"""

import importlib.util
import sys

from . import launcher


def main(ranks: int, mode: str, words: list[str]) -> int:
    if not importlib.util.find_spec("mpi4py"):
        sys.exit(f"barn shell: {sys.executable} has no mpi4py; `pip install mpi4py`, or name a Python in BARN_PYTHON")
    if ranks:
        return launcher.launch(
            ranks, words if mode == "program" else [sys.executable, "-m", __package__, "0", mode, *words]
        )
    from . import session

    return launcher.hand_over(session.run(words, prompt=mode == "prompt"))


sys.exit(main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
