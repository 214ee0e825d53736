"""A script's background jobs ignore Ctrl-C, and their children inherit that. The tests that send it need it back."""

import signal

signal.signal(signal.SIGINT, signal.default_int_handler)
