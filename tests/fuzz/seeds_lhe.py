"""Writes short Les Houches files in the forms that the tests read."""

import sys
from pathlib import Path

from formats.les_houches import FORMS, make

for name, change in FORMS.items():
    Path(sys.argv[1], name).write_bytes(change(make(3)).encode())
Path(sys.argv[1], "listed").write_text(make(3, listed=True))
