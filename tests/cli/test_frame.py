"""Help, the manual page and completion, which all come from the table of verbs."""

import re
import subprocess

from harness import BARN, barn


def verbs():
    return re.findall(r"^  (\w+) {2,}", barn("--help").stdout, flags=re.M)


def complete(line):
    words = " ".join(f"'{word}'" for word in line.split(" "))
    script = barn("completion").stdout + f"COMP_WORDS=({words}); COMP_CWORD={line.count(' ')}\n"
    script += '_barn; echo "${COMPREPLY[*]}"'
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout.split()


def test_each_help_opens_with_an_example():
    assert {"ls", "run", "plot"} <= set(verbs())
    for verb in verbs():
        assert barn(verb, "--help").stdout.startswith("Example: ")


def test_misuse():
    assert "'rnu' is not a command" in barn("rnu", status=2).stderr
    assert "Usage" in barn(status=2).stderr
    assert "ANALYSIS" in barn("run", status=2).stderr


def test_the_manual_has_every_verb():
    manual = barn("manual").stdout
    assert [verb for verb in verbs() if f".SS\nbarn {verb}" not in manual] == []
    assert r"\-\-range LO HI" in manual


def test_completion():
    assert complete("barn sc") == ["scan"]
    assert complete("barn draw x --ra") == ["--range"]
    assert complete("barn model li") == ["linear"]
    assert complete("barn draw x ") == []  # the shell then offers files


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        assert subprocess.run([BARN, "--help"], stdout=full, stderr=subprocess.DEVNULL).returncode == 1
