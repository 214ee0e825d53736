"""What Python saves does not replace what a user cannot make again."""

from pathlib import Path

import barn
import h5py
import numpy as np
import pytest
import uproot

HIST = 'hist("x", x, bins=10, range=(0, 10))\n'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "e1.root", "e2.root":
        with uproot.recreate(name) as file:
            file.mktree("Events", {"x": "f8"}).extend({"x": np.arange(10.0)})
    with uproot.recreate("sf.root") as file:
        file["sf"] = np.array([2.0]), np.array([0.0, 10.0])


def assert_refused(write, path, cause):
    before = Path(path).read_bytes()
    with pytest.raises(barn.Error, match=cause):
        write(path)
    assert Path(path).read_bytes() == before


def test_events_are_replaced_only_by_force():
    result = barn.open("e2.root").run(HIST)
    assert_refused(result.save, "e1.root", "force=True")
    model = barn.model.PCA().fit({"a": [1.0, 2, 4], "b": [2.0, 1, 0]})
    for write, name in (result.plot, "e.svg"), (result["x"].plot, "e.png"), (model.save, "e.json"):
        Path(name).write_bytes(Path("e1.root").read_bytes())
        assert_refused(write, name, "force=True")
        write(name, force=True)
        write(name)
    result.save("e1.root", force=True)
    assert uproot.open("e1.root")["x"].values().sum() == 10


def test_force_does_not_replace_what_the_run_read():
    Path("s.json").write_text('{"samples": {"a": {"files": ["e1.root"]}}}')
    result = barn.open(samples="s.json").run('weight(lookup("sf.root", "sf")(x))\n' + HIST)
    for saved in result, result.samples["a"]:
        for name, role in ("sf.root", "the analysis"), ("e1.root", "an input"), ("s.json", "samples"):
            assert_refused(lambda path, saved=saved: saved.save(path, force=True), name, role)
    total = barn.open("e1.root").run(HIST) + barn.open("e2.root").run(HIST)
    assert_refused(lambda path: total.save(path, force=True), "e2.root", "an input")
    assert_refused(barn.load("sf.root").save, "sf.root", "force=True")


def test_a_writer_replaces_only_its_own_kind():
    with h5py.File("t.h5", "w") as file:
        file["Events/x"] = [1.0]
    assert_refused(barn.Writer, "t.h5", "force=True")
    for force, x in (True, 2.0), (False, 3.0):
        with barn.Writer("t.h5", force=force) as out:
            out.append("Events", {"x": [x]})
        with h5py.File("t.h5") as file:
            assert file["Events/x"][:].tolist() == [x]


def test_save_refuses_what_it_would_not_honour():
    result = barn.open("e1.root").run(HIST + "keep(x=x)")
    with pytest.raises(barn.UsageError, match="no rows"):
        result.save("k.h5")
    with pytest.raises(barn.UsageError, match="ROOT file"):
        result.save("r.json", names="{histogram}")
