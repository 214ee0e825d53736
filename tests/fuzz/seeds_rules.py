"""Rules of each kind, with the names of each kind of file."""

import sys
from pathlib import Path

RULES = """# a site
read /store/sim/* file /nfs/disk/ 'other disk'
read /store/s[k]ims/* xrootd data.example.org:1094/
read /store/s[k]ims/* https https://data.example.org/a
write /store/* file /store/
"""
for number, name in enumerate(["sim/a.root", "skims/z.01.h5", "skims/z.02.tag-0123abcd.h5", "user/../x"]):
    Path(sys.argv[1], str(number)).write_text(f"{RULES}\0/store/{name}")
