"""The command `barn`, as pip installs it: becomes the package's own executable."""

import os
import signal
import sys

from ._place import COMMAND


def main() -> None:
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # by Python, and that would be inherited
        signal.signal(ignored, signal.SIG_DFL)
    os.environ.setdefault("BARN_PYTHON", sys.executable)
    os.execv(COMMAND, ["barn", *sys.argv[1:]])


if __name__ == "__main__":
    main()
