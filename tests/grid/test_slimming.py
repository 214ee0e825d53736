"""A grid job that writes rows to a ROOT file."""

import uproot


def test_a_job_brings_back_a_slimmed_file(system, tmp_path, monkeypatch):
    monkeypatch.chdir(system.home)
    with uproot.recreate("in.root") as file:
        file["Events"] = {"x": [1, 2, 3], "y": [4, 5, 6]}
    (system.home / "slim.barn").write_text('cut("high", x > 1)\nkeep("y")')
    module = {"analysis": "slim.barn", "inputs": "in.root", "output": "slim.root"}
    job = system.run(
        steps=[{"name": "slim", "modules": module}], input_sandbox=["in.root", "slim.barn"], output_sandbox="slim.root"
    )
    assert job["state"] == "done", job
    system.grid("output", job["id"], "-o", tmp_path / "back")
    assert uproot.open(tmp_path / "back/slim.root")["Events"].arrays().tolist() == [{"y": 5}, {"y": 6}]
