"""Files of rows that ranks write, against those of one process."""

import sys

import pytest
from grid import rows
from harness import BARN, barn
from parallel.launch import mpirun


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows.write_inputs(tmp_path)


@pytest.mark.parametrize(
    ("name", "ranks"),
    [
        ("formats", 2),
        ("divided-files", 2),
        *(
            pytest.param(*case, marks=pytest.mark.system)
            for case in [("event-weight-each", 2), ("aligned", 2), ("aligned", 4), ("bad-file-each", 4)]
        ),
    ],
)
def test_ranks_write_what_one_process_does(tmp_path, name, ranks):
    barn(*rows.words_of(name, tmp_path / "alone"))
    mpirun(ranks, BARN, *rows.words_of(name, tmp_path / "ranks"))
    rows.assert_same_files(tmp_path / "ranks", tmp_path / "alone")


@pytest.mark.system
def test_rank_0_writes_where_the_others_have_another_disk(tmp_path):
    barn(*rows.words_of("each", tmp_path / "alone"))
    own_disk = 'mount -t tmpfs none ranks; exec "$@"'
    words = [BARN, *rows.words_of("each", tmp_path / "ranks")]
    mpirun(1, *words, ":", "-n", 1, "unshare", "--mount", "sh", "-ec", own_disk, "sh", *words)
    rows.assert_same_files(tmp_path / "ranks", tmp_path / "alone")


# Only rank 1 may not write large files, and then only rank 0.
FAILING = """
import barn, resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
events = barn.open("in?.root")
events.count()
for rank, path in (1, "{file}.csv"), (0, "all.csv"):
    resource.setrlimit(resource.RLIMIT_FSIZE, (100 if barn.rank() == rank else -1, -1))
    try:
        events.write(path, "event")
    except barn.Error as error:
        assert str(error).startswith(f"rank {rank}: cannot write"), error
    else:
        raise AssertionError("it was written")
    assert events.count() == 9000
"""


def test_each_rank_writes_its_own_and_all_hear_of_a_failure(tmp_path):
    mpirun(2, sys.executable, "-c", FAILING)
    assert {path.name for path in tmp_path.glob("*.csv")} <= {"in0.csv", "scores.csv"}
