"""Whatever befalls the cache costs time and nothing else."""

import fcntl
import random
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
from cache.rig import ANALYSIS, Run
from harness import BUILD, barn

COMMAND = ["run", "a.barn", "a.root", "--json", "--profile", "-j", 1]


@pytest.mark.parametrize("kind", ["write", "full", "kill", "read"])
def test_each_call_on_the_cache_fails_in_turn(place, kind):
    expected = place.run(BARN_CACHE="off").text
    faults = {"LD_PRELOAD": str(BUILD / "tests/faults/libinject_faults.so"), "FAULT_KIND": kind}
    for call in range(1, 1000):
        cache = str(place.home / f"cache{0 if kind == 'read' else call}")
        if kind == "read":
            place.run(BARN_CACHE=cache)
        env = faults | {"BARN_CACHE": cache, "FAULT_DIRECTORY": cache, "FAULT_AT": str(call)}
        done = barn(*COMMAND, cwd=place.home, env=env, status=None)
        if "(fault)" not in done.stderr:
            break
        assert done.returncode == -9 if kind == "kill" else Run(done.stdout).text == expected
        assert place.run(BARN_CACHE=cache).text == expected
    assert call > 5


def test_damage_to_any_entry(place):
    expected, rng = place.run().text, random.Random(1)
    other = place.entries("o")[0].read_bytes()
    harms = [
        lambda data, at: data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :],
        lambda data, at: data[:at],
        lambda data, at: bytes(len(data)),
        lambda data, at: other,
    ]
    for harm in harms:
        for paths in [place.entries() + list(place.cache.glob("*/size")), *([path] for path in place.entries("o"))]:
            for path in paths:
                path.write_bytes(harm(path.read_bytes(), rng.randrange(path.stat().st_size)))
            assert place.run().text == expected
    assert place.run().events == 0


def test_a_limit_on_the_size_of_files(place):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))

    done = barn(*COMMAND, cwd=place.home, env={"BARN_CACHE": "cache"}, preexec_fn=limit)
    assert Run(done.stdout).text == place.checked().text


def test_a_place_that_cannot_be_a_directory(place):
    place.checked(BARN_CACHE=str(place.home / "a.barn/cache"))


def test_a_lock_that_is_never_let_go(place):
    place.run()
    place.write("a.barn", ANALYSIS.replace("0.1", "0.2"))
    with next(place.cache.glob("*/size")).open() as size:
        fcntl.flock(size, fcntl.LOCK_EX)
        assert place.checked().unpacked == 0


def test_runs_at_once_in_a_small_cache_that_is_being_cleared(place):
    jobs = [("a.barn", "a.root", "--where", f"y > 0.{i % 3}") for i in range(3)]
    expected = [place.run(*job, BARN_CACHE="off").text for job in jobs]

    def work(number):
        if number % 8 == 7:
            barn("cache", "clear", env={"BARN_CACHE": str(place.cache)})
        assert place.run(*jobs[number % 3], BARN_CACHE_SIZE="400kB").text == expected[number % 3]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(30)))
    assert sum(path.stat().st_size for path in place.entries()) <= 400_000


def test_a_failure_is_not_kept_as_a_success(place):
    place.run()
    place.write("a.barn", ANALYSIS + "assert y < 0.9999\n")
    messages = {
        barn(*COMMAND, cwd=place.home, env={"BARN_CACHE": to}, status=1).stderr for to in ("off", "cache", "cache")
    }
    assert len(messages) == 1 and "in the event at entry" in messages.pop()


def test_a_damaged_input_fails_or_is_left_out_as_without_it(place):
    data = bytearray((place.home / "a.root").read_bytes())
    for at in range(len(data) // 2, len(data) // 2 + 150_000, 5000):
        data[at] ^= 0xFF
    (place.home / "b.root").write_bytes(data)
    for _ in range(2):
        assert place.checked("a.barn", "a.root", "b.root", "--skip-bad-files").result["events"] == 24000
    words = ["run", "a.barn", "b.root", "-j", 1]
    assert len({barn(*words, cwd=place.home, env={"BARN_CACHE": to}, status=1).stderr for to in ("off", "cache")}) == 1
