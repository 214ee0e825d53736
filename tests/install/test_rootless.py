"""The README's commands for an ordinary user on a bare system: see bare.py."""

import os

import pytest
from install import bare

pytestmark = [
    pytest.mark.system,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(os.geteuid() != 0, reason="making the bare system needs root"),
]

# What an active conda environment or a module may have set.
FOREIGN = "CC=false CXX=false CFLAGS=-bad LDFLAGS=-bad CONDA_PREFIX=/none PYTHONHOME=/none"
# These need a server or a compiler, and no more Python packages than the demo.
TESTS = "tests/remote/test_xrootd.py tests/api/test_api.py -k 'small_files or example_program'"
USE = """
echo 'double twice(double x) { return 2 * x; }' >twice.c
echo 'twice = extern("twice.c", "twice"); hist("h", twice(nMuon), bins=9, range=(0, 9))' >twice.barn
$barn run twice.barn events.root
$barn run dimuon.barn events.root -o result.json
$barn fit result.json mass --signal breit-wigner --background exponential --range 70 110 -o fit.png
$barn scan nMuon events.root -o rows.parquet
$barn scan nMuon rows.parquet -o rows.h5
$barn stats rows.h5
"""


def test_demo_tests_and_installation(tmp_path):
    system = bare.System(tmp_path / "system", python="3.9")  # as in AlmaLinux 9
    system.clone("barn")
    assert "dimuon mass" in system.run(f"cd barn; {FOREIGN} make demo")

    wanted = {"hdf5", "plot", "render", "fit", "lapack", "http", "xrootd", "mpi", "python", "parquet", "index"}
    wanted |= {"grid_archive", "grid_https", "grid_postgres", "grid_server"}
    assert wanted <= {module.stem for module in system.home.glob("barn/build/lib/barn/*.so")}
    system.run("cd barn; tools/local run ctest --test-dir build -j 2; .venv/bin/pip install -q pytest pytest-timeout")
    summary = system.run(f"cd barn; .venv/bin/python -m pytest -q {TESTS}").splitlines()[-1]
    assert "passed" in summary and "skipped" not in summary

    # What is installed needs neither the checkout nor anything activated.
    system.run("cd barn; make install PREFIX=~/.local; cp -r build/demo ..; cd; rm -rf barn")
    system.run(f"cd demo; barn=~/.local/bin/barn; {USE}")
    assert (system.home / "demo/fit.png").read_bytes().startswith(b"\x89PNG")
    assert "not found" not in system.run("ldd ~/.local/lib/barn/*.so")
    extend = "import barn; print(barn.extend('twice.c').twice(21))"
    paths = "BARN_BUILD=~/.local PYTHONPATH=~/.local/share/barn/python"
    assert system.run(f'cd demo; {paths} ~/.local/share/barn/deps/bin/python -c "{extend}"').endswith("42.0\n")
