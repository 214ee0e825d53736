"""Whatever happens to a writer, each collection is whole or absent, and the bookkeeping knows which."""

import itertools
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import barn as package
import pytest
from harness import BARN, BUILD, barn, barn_json
from reader import Source


def content(store):
    """Each collection's muons, after checking that it is whole and listed."""
    names = sorted(f"/store/{path.name.removesuffix('.01.h5')}" for path in store.glob("*.01.h5"))
    assert [entry.name for entry in package.store.ls()] == names
    for name in names:
        package.store.verify(name)
    return {name: Source(name).read("Muon_pt") for name in names}


TOOLS = {
    "import": "import {tree} --to /store/new --component mu=Muon -j 1",
    "skim": "skim {analysis} /store/old --to /store/new --own mu -j 1",
    "merge": "store merge /store/old /store/old --to /store/new -j 1",
    "mv": "store mv /store/old /store/new",
    "rm": "store rm /store/old",
    "reindex": "store reindex",
}
CHANGES = [(tool, kind) for tool in TOOLS for kind in ("kill", "full")]
OTHERS = [(tool, kind) for tool in ("import", "skim") for kind in ("read", "memory")]


@pytest.mark.parametrize(
    ("tool", "kind", "step"),
    [(*case, 7 if case in CHANGES else 23) for case in CHANGES + OTHERS]
    + [pytest.param(*case, 1, marks=pytest.mark.system) for case in CHANGES + OTHERS],
)
def test_the_nth_call_fails(small_tree, text, store, tmp_path, tool, kind, step):
    analysis = text("cut('muons', len(Muon) > 1)\nkeep(n=len(Jet))")
    words = TOOLS[tool].format(tree=small_tree, analysis=analysis).split()
    barn("import", small_tree, "--to", "/store/old", "--component", "mu=Muon")
    before = content(store)
    shutil.copytree(store, tmp_path / "before")
    barn(*words)
    after = content(store)
    for call in itertools.count(1, step):
        shutil.rmtree(store)
        shutil.copytree(tmp_path / "before", store)
        fault = {"FAULT_KIND": kind, "FAULT_AT": str(call), "FAULT_DIRECTORY": str(tmp_path)}
        done = barn(*words, status=None, env={"LD_PRELOAD": str(BUILD / "tests/faults/libinject_faults.so"), **fault})
        if "until 'barn store reindex'" in done.stderr and kind == "read":
            package.store.reindex()
        found = content(store)
        assert found in (before, after, before | after), call
        if done.returncode == 0:
            assert found == after, call
        elif kind != "kill":
            assert done.returncode == 1 and "barn " in done.stderr, (call, done.stderr)
            assert "/store/new" in found or not list(store.glob("new*")), call
        if "(fault)" not in done.stderr:
            break
    assert call > 1 and done.returncode == 0


def test_of_two_writers_one_wins(small_tree, tmp_path, store):
    """Both are past the early check of the name while they wait for the rest of their input."""
    words = [BARN, "import", "-", "--to", "/store/x", "--component", "b=b"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    writers = [subprocess.Popen(words, **pipes) for _ in range(2)]
    for number, writer in enumerate(writers):
        writer.stdin.write("a,b\n" + f"{number},{'x' * 200}\n" * 150_000)
    messages = [writer.communicate()[1] for writer in writers]
    assert [writer.returncode for writer in writers] == [0, 1]
    assert "'/store/x' already exists" in messages[1]
    assert barn_json("stats", "/store/x")["columns"]["a"]["max"] == 0
    assert len(list(store.glob("x.*"))) == 2


def test_fifty_readers_during_writes(small_tree, tmp_path):
    barn("import", small_tree, "--to", "/store/c0", "--component", "mu=Muon")
    expected = barn_json("stats", "/store/c0")["columns"]["Muon_pt"]["count"]
    done = threading.Event()

    def write():
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count(1)):
            copy = shutil.copy(small_tree, tmp_path / f"{number}.root")  # imports of one file would overlap
            barn("import", copy, "--to", f"/store/c{number}", "--component", "mu=Muon")

    def read(_):
        last = barn_json("store", "ls")["collections"][-1]["name"]
        assert barn_json("stats", last)["columns"]["Muon_pt"]["count"] == expected
        found = barn_json("stats", "/store/c*")
        assert found["columns"]["Muon_pt"]["count"] == expected * found["events"] // 500

    with ThreadPoolExecutor(51) as pool:
        writer = pool.submit(write)
        try:
            list(pool.map(read, range(50)))
        finally:
            done.set()
        writer.result()
