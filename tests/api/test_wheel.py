"""`make wheel`, and the wheel in a bare virtual environment."""

import os
import re
import subprocess
import sys

import pytest
import toy_events as toy
from harness import PROJECT

pytestmark = [pytest.mark.system, pytest.mark.timeout(1200)]

# What auditwheel counts as the system's, and what these need in turn.
SYSTEM = r"linux-vdso|ld-linux.*|lib(c|m|dl|rt|z|pthread|resolv|gcc_s|stdc\+\+|"
SYSTEM += r"glib-2.0|pcre2?.*|expat|X11|Xext|Xrender|xcb|Xau|Xdmcp|bsd|md)"


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    subprocess.run(["make", "wheel", f"WHEEL_DIR={tmp_path}", f"VENV={sys.prefix}"], cwd=PROJECT, check=True)
    bare = {"PATH": os.defpath, "BARN_CACHE": "off"}

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=bare, text=True)

    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "--python",
            tmp_path / "venv/bin/python",
            "install",
            "-q",
            *tmp_path.glob("*.whl"),
        ],
        check=True,
    )
    toy.write(tmp_path / "events.root", toy.make(100))
    run("venv/bin/barn", "draw", "x", "events.root", "-o", "x.png")
    run("venv/bin/barn", "scan", "id", "events.root", "-o", "rows.parquet")
    run("venv/bin/barn", "scan", "id", "rows.parquet", "-o", "rows.h5")
    (tmp_path / "a.barn").write_text("from barn.physics import nearest\nhist('h', x, range=(0, 1))")
    run("venv/bin/barn", "run", "a.barn", "events.root")
    script = "import barn; events = barn.open('rows.h5'); print(events.draw('id').sum(), events.arrays('id')[0][99])"
    assert run("venv/bin/python", "-c", script) == "100.0 99\n" and (tmp_path / "x.png").stat().st_size > 1000

    native = next(tmp_path.glob("venv/lib/*/site-packages/barn/native"))
    for library in {*native.glob("lib/**/*.so"), native / "bin" / "barn"}:
        needs = run("ldd", library).splitlines()
        if not any(re.search("libmpi|libXrd|libpython", line) for line in needs):
            outside = [os.path.basename(line.split()[0]).split(".so")[0] for line in needs if str(tmp_path) not in line]
            assert [name for name in outside if not re.fullmatch(SYSTEM, name)] == [], library
