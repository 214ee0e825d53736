"""Rows and skims on a real Slurm, where each job's first try is killed in the midst of its writing."""

import barn as package
from grid import rows
from grid.events import answer
from grid.rig import isolated
from grid.slurm import Slurm
from harness import BUILD, barn

# Job N dies before its write number 1 + N * STEP, where naming a file counts as one.
PROLOG = """\
#!/bin/sh
/bin/mkdir "{home}/tried-$SLURM_JOB_NAME-$SLURM_ARRAY_TASK_ID" 2>/dev/null || exit 0
echo export LD_PRELOAD={build}/tests/faults/libinject_faults.so
echo export FAULT_KIND=kill
echo export FAULT_DIRECTORY={home}
echo export FAULT_AT=$((1 + SLURM_ARRAY_TASK_ID * STEP))
"""


@isolated
def test_killed_jobs_change_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows.write_inputs(tmp_path)
    prolog = tmp_path / "prolog"
    prolog.write_text(PROLOG.format(home=tmp_path, build=BUILD))
    prolog.chmod(0o755)
    with Slurm(f"TaskProlog={prolog}", "SchedulerParameters=batch_sched_delay=0,sched_interval=1") as slurm:
        for name, value in {**slurm.env, "BARN_STORE": str(tmp_path / "store"), "STEP": "2"}.items():
            monkeypatch.setenv(name, value)
        seen = set()

        def newly_killed():
            killed = set(slurm.run("squeue", "-h", "--array", "-t", "FAILED", "-o", "%i").split()) - seen
            seen.update(killed)
            return len(killed)

        for name, jobs in ("formats", 6), ("each", 3):
            local, spread = tmp_path / f"local-{name}", tmp_path / f"spread-{name}"
            expected = answer(barn(*rows.words_of(name, local), "--json"))
            assert answer(barn(*rows.words_of(name, spread), "--json", "--batch", "slurm", "--jobs", jobs)) == expected
            rows.assert_same_files(spread, local)
            assert newly_killed() >= 3

        events, results = package.open(samples="samples.json"), []
        for folder, how in ("local", {}), ("spread", {"batch": "slurm"}):
            (tmp_path / folder).mkdir()
            results.append(events.run("weighted.barn", rows=[f"{folder}/a.root", f"{folder}/a.parquet"], **how))
        rows.assert_same_files(tmp_path / "spread", tmp_path / "local")
        assert results[0].cutflow == results[1].cutflow and newly_killed() == 3

        for name, how in ("local", []), ("spread", ["--batch", "slurm"]):
            barn("skim", "slim.barn", "in?.root", "--to", f"/store/{name}", *how)
        local, spread = (
            barn("scan", "event, Jet.pt", f"/store/{name}", "--json").stdout for name in ["local", "spread"]
        )
        assert len(local.splitlines()) == 3 * rows.SIZE // 2 and spread == local and newly_killed() == 3
        assert "parts" not in barn("store", "ls").stdout and not (tmp_path / "barn-batch").exists()
