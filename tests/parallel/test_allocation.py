"""Threads follow what the job was given."""

import os
from ctypes import c_char_p, c_uint, c_void_p

import pytest
from barn._lib import bind

quota_cores = bind("barn_quota_cores", lambda: (c_uint, c_char_p, c_char_p))
run_threads = bind("barn_run_threads", lambda: (c_uint, c_void_p))
VARIABLES = ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "OMP_NUM_THREADS"]


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/a/b/c\n", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "800000 100000", "a/b/c/cpu.max": "max 1"}, 3),
        ("0::/unseen\n", {"cpu.max": "50000 100000"}, 1),
        ("0::/a\n", {"b/cpu.max": "1 1"}, 2**32 - 1),
        (
            "3:cpu,cpuacct:/a/b\n",
            {"cpu,cpuacct/a/cpu.cfs_quota_us": "400", "cpu,cpuacct/a/cpu.cfs_period_us": "100"},
            4,
        ),
        ("3:cpu:/\n", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 2**32 - 1),
    ],
)
def test_the_tightest_quota_among_the_ancestors_counts(tmp_path, membership, files, cores):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert quota_cores(membership.encode(), os.fsencode(tmp_path)) == cores


@pytest.mark.parametrize("variable", VARIABLES)
def test_a_variable_only_lowers_the_threads(monkeypatch, variable):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    cores = run_threads(None)
    for value, expected in ("1", 1), ("1,8", 1), ("100000", cores), ("", cores), ("0", cores), ("many", cores):
        monkeypatch.setenv(variable, value)
        assert run_threads(None) == expected
