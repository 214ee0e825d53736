"""A C program builds against an installed barn."""

import os
import re
import subprocess

import awkward as ak
import numpy as np
import pytest
import uproot
from harness import BUILD, PROJECT


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    run("cmake", "--install", BUILD, "--prefix", path := tmp_path_factory.mktemp("prefix"))
    return path


def with_pkg_config(prefix, folder):
    place = next(prefix.glob("**/barn.pc")).parent
    flags = run("pkg-config", "--cflags", "--libs", "barn", env={**os.environ, "PKG_CONFIG_PATH": str(place)}).split()
    source = PROJECT / "examples" / "c" / "dimuon.c"
    run("cc", "-std=c11", "-Wall", "-Werror", source, *flags, "-o", folder / "dimuon")


def with_cmake(prefix, folder):
    run("cmake", "-S", PROJECT / "examples" / "c", "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)


@pytest.mark.parametrize("build", [with_pkg_config, with_cmake])
def test_the_example_program(prefix, tmp_path, build):
    """Two massless muons, back to back, have a mass of twice their pt."""
    build(prefix, tmp_path)
    pt = ak.Array([[45.0, 45.0], [9.0], [31.0, 31.0], [46.0, 46.0], [45.0, 45.0]])
    muons = ak.zip({"pt": pt, "eta": 0 * pt, "phi": np.pi * ak.local_index(pt)})
    with uproot.recreate(tmp_path / "events.root") as file:
        file.mktree("Events", {"Muon": muons.type.content}).extend({"Muon": muons})
    lines = run(tmp_path / "dimuon", tmp_path / "events.root").splitlines()
    assert [line for line in lines if not line.endswith(" 0")] == [
        "5 events",
        "60 1",
        "90 3",
        "mass 90.180",
        "mass 62.124",
        "mass 92.184",
    ]


def test_the_page_shows_the_example_as_it_is():
    assert (PROJECT / "examples" / "c" / "dimuon.c").read_text() in (PROJECT / "docs" / "c-api.md").read_text()


def test_every_header_stands_alone_in_c_and_cxx(prefix):
    headers = sorted((prefix / "include" / "barn").glob("*.h"))
    for compiler, language in (("cc", "c"), ("c++", "c++")):
        run(compiler, "-fsyntax-only", "-I", prefix / "include", "-x", language, *headers)


def test_the_library_has_what_the_installed_headers_declare(prefix):
    headers = "".join(path.read_text() for path in (prefix / "include").rglob("*.h"))
    declared = set(re.findall(r"^BARN_API [^(;]*?(\w+)\(", headers, re.MULTILINE))
    exported = set(run("nm", "-D", "--defined-only", "-j", next(prefix.glob("**/libbarn.so"))).split())
    assert "barn_run" in declared and declared <= exported and "BARN_INTERNAL" not in headers
