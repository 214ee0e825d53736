"""Writes the forms of a table that the tests read, each behind a byte that picks options."""

import sys
from pathlib import Path

from csv_format.forms import FORMS

texts = [form.encode() if isinstance(form, str) else form for form in FORMS.values()]
texts += [b'a,b\n"x,""y""\nz",1\n5" disk,2\n', b"x;y\n1.234,5;18446744073709551615\n", b'1,",\n",2\n']
for number, text in enumerate(texts):
    Path(sys.argv[1], f"plain{number}").write_bytes(b"\0" + text)
    Path(sys.argv[1], f"options{number}").write_bytes(bytes([number % 8]) + text)
    Path(sys.argv[1], f"long{number}").write_bytes(b"\x87" + text)
