"""An option for reading is heeded by some input, or refused."""

import barn as package
import h5py
import numpy as np
import pytest
import uproot
from harness import barn


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("options")
    columns = {"event": np.array([1, 1, 2]), "x": np.array([1.0, 2, 3])}
    with uproot.recreate(directory / "tree.root") as file:
        file.mktree("t", {name: values.dtype for name, values in columns.items()}).extend(columns)
    with uproot.recreate(directory / "ntuple.root") as file:
        file.mkrntuple("t", columns)
    with h5py.File(directory / "flat.h5", "w") as file:
        file.create_group("t").update(columns)
    (directory / "rows.csv").write_text("event:x\n1:1\n1:2\n2:3\n")
    barn("scan", "event, x", "tree.root", "-o", "kept.h5", cwd=directory)
    return directory


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, ["--types", "x=int"]) for name in ["tree.root", "ntuple.root", "flat.h5", "kept.h5"]),
        ("rows.csv", ["--tree", "t", "--separator", ":"]),
    ],
)
def test_an_option_without_effect_is_refused(files, name, options):
    message = barn("draw", "x", name, *options, "--skip-bad-files", status=None, cwd=files).stderr
    assert f"{name}: {options[0]} " in message and "leave it out" in message


def test_each_option_of_a_mixed_list_serves_the_inputs_that_take_it(files):
    inputs = [files / name for name in ["tree.root", "rows.csv", "flat.h5"]]
    assert package.open(inputs, tree="t", separator=":").count() == 9
    with pytest.raises(package.UsageError, match="--separator"):
        package.open(inputs[::2], tree="t", separator=":").count()


@pytest.mark.parametrize("name", ["tree.root", "ntuple.root", "flat.h5", "kept.h5"])
def test_an_event_key_serves_every_format(files, name):
    assert package.open(files / name, event_key="event").count() == 2


def test_data_in_memory_takes_no_option():
    with pytest.raises(package.UsageError, match="in memory"):
        package.open({"x": np.arange(3)}, separator=":").count()


def test_a_scan_tells_of_the_files_that_it_leaves_out(files):
    done = barn("scan", "x", "tree.root", "absent.root", "--skip-bad-files", cwd=files)
    assert done.stderr.count("left out 'absent.root'") == 1
