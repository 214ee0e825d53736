"""What every test starts from."""

import os
import signal

from harness import DEPS, PROJECT

# What `make` has installed without root: the programs that go with barn's libraries, and those that the system lacks.
if DEPS.exists():
    os.environ["PATH"] = f"{DEPS.resolve() / 'bin'}:{os.environ['PATH']}"
elif (PROJECT / ".deps" / "test").exists():
    os.environ["PATH"] += f":{PROJECT / '.deps' / 'test' / 'bin'}"

# The tests of the cache name a directory of their own.
os.environ["BARN_CACHE"] = "off"
os.environ.pop("BARN_CACHE_SIZE", None)

# A script's background jobs ignore Ctrl-C, and their children inherit that. The tests that send it need it back.
signal.signal(signal.SIGINT, signal.default_int_handler)
