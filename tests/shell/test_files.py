"""Files under the shell: an ordinary script does what it does alone, and no write is lost in silence."""

import subprocess
import sys
import textwrap

from shell.sessions import Shell, run_script

ORDINARY = """
    import bz2, csv, gzip, json, logging, os, pathlib, pickle, shutil, tempfile, zipfile
    import numpy

    if not os.path.exists("out"):
        os.mkdir("out")
    for i in range(20):
        with open("out/part", "x") as file:
            print("line", i, file=file)
        assert open("out/part").read() == f"line {i}\\n"
        os.rename("out/part", f"out/{i % 3}.txt")
        open("log", "a").write(f"{i}\\n")
    assert len(open("log").readlines()) == 20
    with open("log", "r+b") as file:
        assert file.read(2) == b"0\\n"
        file.write(b"!")
    with open("table.csv", "w", newline="", encoding="utf-16") as file:
        csv.writer(file).writerows([[1, "é"], [2, "b"]])
        file.flush()
        assert "é" in pathlib.Path("table.csv").read_text("utf-16")
    pathlib.Path("deep/er").mkdir(parents=True)
    pathlib.Path("deep/er/a.json").write_text(json.dumps({"a": 1}))
    shutil.copytree("deep", "copy")
    shutil.rmtree("deep")
    shutil.copy("log", "log2")
    os.remove("out/1.txt")
    numpy.save("array.npy", numpy.arange(5))
    assert numpy.load("array.npy").sum() == 10
    numpy.savetxt("array.txt", numpy.arange(3))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("a"), "text")
    with gzip.GzipFile("a.gz", "wb", mtime=0) as file:
        pickle.dump([1, 2], file)
    with bz2.open("a.bz2", "at") as file:
        file.write("once")
    with tempfile.TemporaryDirectory() as scratch:
        pathlib.Path(scratch, "a").write_text("own")
    with open("large", "wb") as file:
        for i in range(20):
            file.write(bytes(1 << 20))
        assert file.tell() == 20 << 20
    logging.basicConfig(filename="run.log")
    logging.error("once")
    try:
        open("missing/a", "w")
    except FileNotFoundError as error:
        print(error)
"""


def contents(directory):
    return {str(path.relative_to(directory)): path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_an_ordinary_script_does_what_it_does_alone(tmp_path):
    alone, parallel = tmp_path / "alone", tmp_path / "parallel"
    alone.mkdir()
    parallel.mkdir()
    (alone / "script.py").write_text(textwrap.dedent(ORDINARY))
    expected = subprocess.run([sys.executable, "script.py"], cwd=alone, check=True, capture_output=True, text=True)
    assert run_script(3, ORDINARY, parallel) == expected.stdout
    assert contents(parallel) == contents(alone)


def test_a_write_of_some_ranks_is_performed(shell, tmp_path):
    shell.do("if rank == 2: open('two', 'a').write('x')")
    shell.do("if rank % 2: open('odd', 'a').write('x')")
    shell.do("open(f'own{rank}', 'w').write(str(rank))")
    shell.do("if rank == 3: os.rename('own3', 'moved')")
    shell.do("""
        def mixed():
            if rank == 1: open('log', 'a').write('one ')
            open('log', 'a').write('all')
        mixed()
    """)
    expected = {"two": b"x", "odd": b"x", "own0": b"0", "own1": b"1", "own2": b"2", "moved": b"3", "log": b"one all"}
    assert contents(tmp_path) == expected


def test_a_write_that_cannot_be_performed_is_refused(shell, tmp_path):
    shell.do("file = open('shared', 'w')\nif rank == 0: file.write('header')")
    assert "what rank 2 wrote to 'shared' was refused" in shell("if rank == 2: file.write('lost')")
    assert "what rank 1 wrote" in shell("import numpy\nif rank == 1: numpy.ones(3).tofile(file)")
    assert "warning: 'shared' holds what rank 0 wrote; ranks 1-3" in shell("file.write(str(rank))")
    shell.do("file.close()")
    assert (tmp_path / "shared").read_text() == "header0"


def test_ranks_that_wait_inside_mpi_cause_no_deadlock(tmp_path):
    with Shell(3, tmp_path, BARN_SHELL_PATIENCE=0.1) as shell:
        shell.do("for i in range(50):\n    if rank == 1: _ = open('log', 'a').write('x')\n    comm.barrier()")
        turns = "for r in range(size):\n    if rank == r: _ = open('{}', 'a').write({})\n    comm.barrier()"
        assert "what ranks 1-2 wrote to 'turns' was refused" in shell(turns.format("turns", "str(rank)"))
        shell.do(turns.format("late", "'same'"))
        shell.do("files('direct')\n" + turns.format("direct", "str(rank)"))
        assert shell(turns.replace("_ = open('{}', 'a').write({})", "pprint(r)")) == "rank 0: 0\nrank 1: 1\nrank 2: 2\n"
    assert contents(tmp_path) == {"log": b"x" * 50, "turns": b"0", "late": b"same", "direct": b"012"}


def test_one_rank_reads_for_all(shell, tmp_path):
    (tmp_path / "input").write_text("é\n")
    shell.do(
        "import sys; opened = []; sys.addaudithook(lambda event, what: event == 'open' and opened.append(what[0]))"
    )
    shell.do("with files('broadcast'): got = open('input').read(), open('input', 'rb').read(), os.listdir()")
    assert shell.value("got") == ("é\n", "é\n".encode(), ["input"])
    assert shell.values("opened.count('input')") == [2, 0, 0, 0]
    assert shell("with files('broadcast'): open('none')").count("FileNotFoundError") == 1


def test_per_rank_files(shell, tmp_path):
    (tmp_path / "common").write_text("all")
    shell.do("""
        with files('per-rank'):
            os.mkdir('out')
            _ = open('out/new.txt', 'w').write(open('common').read() + str(rank))
            os.rename('out/new.txt', 'out/a.txt')
            got = os.path.exists('out/a.txt') and open('out/a.txt').read()
    """)
    assert shell.values("got") == ["all0", "all1", "all2", "all3"]
    assert contents(tmp_path / "out") == {f"a.{rank}.txt": b"all%d" % rank for rank in range(4)}
    assert "choose one of shared, broadcast" in shell("files('each')")


def test_only_rank_0_writes_byte_code(shell):
    assert shell.values("__import__('sys').dont_write_bytecode")[1:] == [True] * 3
