"""barn.extend, and the prompt inside a C program."""

import os
import shutil
import subprocess
from pathlib import Path

import barn
import numpy
import pytest
from harness import BARN, BUILD, PROJECT
from parallel.launch import MPICC, MPIRUN
from shell.sessions import run

C = Path(__file__).parent / "c"


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BARN_EXTEND_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def kinds():
    return barn.extend(C / "kinds.c", header=C / "kinds.h")


def test_functions_and_globals(kinds):
    kinds.steps = 10
    assert (kinds.step(2), kinds.step(n=numpy.int32(1)), kinds.steps) == (12, 13, 13)
    assert (kinds.gravity, kinds.title, kinds.BODIES) == (9.81, "kinds", 4)
    assert kinds.is_square(kinds.SQUARE) is True
    assert kinds.apply(kinds.square, numpy.float32(3)) == 9
    assert {"gravity", "step"} <= set(dir(kinds))
    assert "step(int n)" in kinds.step.__doc__


@pytest.mark.parametrize(
    "statement, error, text",
    [
        ("kinds.gravty = 1", AttributeError, "no function or global 'gravty'"),
        ("kinds.step = 1", AttributeError, "not a variable"),
        ("kinds.vector().z = 1", AttributeError, "cannot add"),
        ("kinds.steps = 'a'", TypeError, "steps"),
        ("kinds.step(1.5)", TypeError, "n must be a C int, not 1.5"),
        ("kinds.step(2**40)", OverflowError, "n must be a C int"),
        ("kinds.square('1')", TypeError, "x must be a C double"),
        ("kinds.apply(kinds.step, 1)", TypeError, "apply"),
        ("kinds.scale([1.0], 1, 2)", TypeError, "contiguous NumPy array of float64"),
        ("kinds.scale(numpy.ones(4)[::2], 2, 2)", TypeError, "contiguous"),
        ("kinds.scale(numpy.ones(4, 'f4'), 2, 2)", TypeError, "float64"),
        ("kinds.total(kinds.counts, 2)", TypeError, "pointer to float64"),
        ("kinds.length([1, 2])", ValueError, "needs 3 values, not 2"),
        ("kinds.grid = [1, 2]", ValueError, "needs 6 values"),
        ("kinds.primes[0] = 1", ValueError, "read-only"),
        ("kinds.counts[:]", IndexError, "has no end"),
        ("list(kinds.counts)", TypeError, "has no end"),
    ],
)
def test_misuse_is_refused(kinds, statement, error, text):
    with pytest.raises(error, match=text):
        exec(statement)


def test_arrays_are_views(kinds):
    kinds.steps = 0
    kinds.grid = [[1, 2, 3], [4, 5, 6]]
    kinds.grid[1, 2] = 60
    assert kinds.total(kinds.buffer(), 6) == 75
    assert kinds.rows[:2].tolist() == [[1, 2, 3], [4, 5, 60]]
    kinds.scale(kinds.grid[0], 3, 2)
    assert barn.view(kinds.buffer(), 3, 2).tolist() == [[2, 4], [6, 4], [5, 60]]
    assert (kinds.length((3, 4, 12)), kinds.total(range(5), 5), kinds.primes.tolist()) == (13, 10, [2, 3, 5])
    assert kinds.open_ended[1] == 2.5
    kinds.counts[1] = 80
    assert kinds.counts[:3].tolist() == [7, 80, 9] and kinds.counts[:3].dtype == numpy.int32
    kinds.counts = numpy.arange(1000, dtype="i4")
    numpy.ones(1000, "i4")
    assert kinds.counts[999] == 999
    kinds.steps = -1
    assert kinds.buffer() is None


def test_structs_and_arrays_of_them(kinds):
    kinds.bodies.id[:] = [1, 20, 300, 4000]
    kinds.bodies[0].position.y = 2.5
    first = kinds.first_body()
    first.spin = [1, 2, 3]
    first.spin[2] = 30
    first.next = first
    first.history = numpy.array([1.5, 2.5])
    assert (first.id, first.position.y, first.next.history[1]) == (1, 2.5, 2.5)
    assert barn.view(first, 2).spin.tolist() == [[1, 2, 30], [0, 0, 0]]
    assert kinds.sum_ids(kinds.bodies, 4) == 4321
    assert repr(kinds.middle(first.position, kinds.vector())) == "vector(x=0.0, y=1.25)"
    assert "next=<body>" in repr(first)


def test_an_interface_file(tmp_path):
    (tmp_path / "mean.c").write_text(
        "double mean(const double *v, unsigned long n) { return (v[0] + v[n - 1]) / TWO; }"
    )
    (tmp_path / "mean.i").write_text(
        "%module mean\n// barn flags: -DTWO=2\n%{ double mean(const double *v, size_t n); %}\n"
        "%apply (const double *ARRAY, size_t LENGTH) { (const double *v, size_t n) };\n"
        "double mean(const double *v, size_t n);\n"
    )
    assert barn.extend(tmp_path / "mean.i").mean([1, 0, 4]) == 2.5


def test_errors_are_the_compilers_own(tmp_path):
    (tmp_path / "bad.c").write_text("int f(void) {\n    return missing;\n}\n")
    with pytest.raises(barn.BuildError, match=r"bad\.c:2:12: error: .*missing"):
        barn.extend(tmp_path / "bad.c")
    (tmp_path / "only.h").write_text("int nowhere(void);")
    with pytest.raises(barn.BuildError, match="'nowhere' is declared or used in 'only', but defined nowhere"):
        barn.extend(header=tmp_path / "only.h")
    with pytest.raises(FileNotFoundError, match="there is no file 'none.c'"):
        barn.extend("none.c")
    with pytest.raises(ValueError, match="not 'test_extend.py'"):
        barn.extend(__file__)


def test_one_rank_builds_and_the_cache_goes_by_content(shell, tmp_path):
    folder = tmp_path / "my code"
    folder.mkdir()
    source, included, log = folder / "answer-1.c", folder / "value.h", tmp_path / "log"
    source.write_text('#include "value.h"\nint answer(void) { return VALUE; }\nint abs2(int x) { return x * x; }\n')
    compiler = tmp_path / "cc"
    compiler.write_text(f'#!/bin/sh\ncase "$*" in *-shared*) echo link >> {log};; esac\nexec cc "$@"\n')
    compiler.chmod(0o755)
    shell.do(f"os.environ.update(CC='{compiler}', BARN_EXTEND_CACHE=f'cache{{rank}}'); abs2 = 'mine'")
    for value, builds in (1, 1), (1, 1), (2, 2), (1, 2):
        included.write_text(f"#define VALUE {value}\n")
        shell.do("module = barn.extend('my code/answer-1.c')")
        assert shell.value("(answer(), answer_1.abs2(3), abs2)") == (value, 9, "mine")
        assert log.read_text().count("link") == builds
    included.write_text("#error no value\n")
    output = shell("barn.extend('my code/answer-1.c')")
    assert output.startswith("On ranks 0-3:") and output.count("error: #error no value") == 1
    assert shell.value("answer()") == 1


def test_a_c_program_starts_the_prompt(tmp_path):
    shutil.copytree(PROJECT / "examples" / "shell", tmp_path, dirs_exist_ok=True)
    library = [f"-I{BUILD}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lbarn"]
    subprocess.run([MPICC, "-rdynamic", "heat.c", *library, "-o", "heat"], cwd=tmp_path, check=True)
    cache = {"BARN_EXTEND_CACHE": os.environ["BARN_EXTEND_CACHE"]}
    typed = "heat.diffusivity = 0.1 * (rank + 1)\ndiffuse(1)\npprint(heat.temperature[1].item())\n"
    output = run(BARN, "shell", "-n", 2, "--program", "./heat", cwd=tmp_path, stdin=typed, **cache)
    assert output == "rank 0: 10.0\nrank 1: 20.0\nnext to the hot end: 10\n"
    (tmp_path / "first.py").write_text("kept = 5; diffuse(1)")
    (tmp_path / "second.py").write_text("heat.temperature[1] += kept")
    output = run(MPIRUN, "-n", 2, "./heat", "first.py", "second.py", cwd=tmp_path, **cache)
    assert output == "next to the hot end: 30\n"
