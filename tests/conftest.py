"""What every test starts from."""

import os
import signal

# The tests of the cache name a directory of their own.
os.environ["BARN_CACHE"] = "off"
os.environ.pop("BARN_CACHE_SIZE", None)

# A script's background jobs ignore Ctrl-C, and their children inherit that. The tests that send it need it back.
signal.signal(signal.SIGINT, signal.default_int_handler)
