"""An output on a server is guarded like a local one."""

import numpy as np
import pytest
import uproot
from grid import rows
from grid.rig import Server
from harness import barn, barn_error


@pytest.mark.parametrize("scheme", ["root", "http"])
def test_events_on_a_server_are_replaced_only_by_force(xrootd, tmp_path, scheme):
    local, events = tmp_path / "in.csv", xrootd.directory / f"{scheme}.root"
    local.write_text("x\n1\n2\n")
    with uproot.recreate(events) as file:
        file.mktree("Events", {"x": "f8"}).extend({"x": np.arange(10.0)})
    before, url = events.read_bytes(), xrootd.url(scheme, events.name)
    assert "holds events" in barn_error("draw", "x", local, "-o", url)
    assert "an input" in barn_error("draw", "x", url, "-o", url, "--force")
    assert events.read_bytes() == before
    barn("draw", "x", local, "-o", url, "--force")
    assert uproot.open(events)["draw"].values().sum() == 2
    for _ in range(2):
        barn("draw", "x", local, "-o", xrootd.url(scheme, f"new/{scheme}.root"))


@pytest.mark.system
def test_grid_jobs_write_files_to_a_server(xrootd, tmp_path):
    rows.write_inputs(tmp_path)
    with Server(tmp_path, "--pilots", 2) as grid:
        for name in "{file}.root", "all.parquet":
            local = tmp_path / name.rpartition(".")[2]
            local.mkdir()
            run = "run", "slim.barn", "in0.root", "in2.root", "-o"
            grid.barn(*run, local / name)
            grid.barn(*run, xrootd.url("root", f"{local.name}/{name}"), "--grid")
            rows.assert_same_files(xrootd.directory / local.name, local)
