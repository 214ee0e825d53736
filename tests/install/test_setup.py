"""Where `make` takes its packages from. These package managers only note their calls; see also test_rootless.py."""

import os
import shutil
import subprocess

import pytest
from harness import PROJECT

TOOLS = ["bash", "cat", "dirname", "comm", "sed", "sort", "ls", "mkdir", "mktemp", "rm", "realpath", "env", "ln"]
SUDO_GRANTS = '[ "$1" = -n ] && shift && "$@"'
CONDA = """while [ $# -gt 0 ]; do case $1 in -p) prefix=$2 ;; --file) list=$2 ;; esac; shift; done
mkdir -p "$prefix/conda-meta" && cat "$list" >"$prefix/asked" && : >"$prefix/conda-meta/json-c-0.18-h1_2.json"
"""


class Machine:
    """A checkout and an ordinary user, on a Debian that has no packages and only Python 3.6."""

    def __init__(self, home):
        self.checkout, self.bin, self.log = home / "barn", home / "bin", home / "calls"
        for folder in "tools", "deps":
            shutil.copytree(PROJECT / folder, self.checkout / folder)
        self.bin.mkdir()
        for name in TOOLS:
            (self.bin / name).symlink_to(shutil.which(name, path=os.defpath))
        self.has(id="echo 1000", getconf="echo glibc 2.28", uname="echo Linux x86_64", python3="exit 1")
        self.has(**{"apt-get": "", "dpkg-query": ""})

    def has(self, **programs):
        for name, script in programs.items():
            (self.bin / name).write_text(f'#!/bin/sh\necho "{name} $*" >>"{self.log}"\n{script}\n')
            (self.bin / name).chmod(0o755)

    def has_packages(self, purpose):
        self.has(**{"dpkg-query": f"sed 's/^/installed /' '{self.checkout}/deps/{purpose}.apt'"})

    def run(self, *command, status=0, **env):
        self.log.write_text("")
        env = {"PATH": str(self.bin), **env}
        done = subprocess.run(command, cwd=self.checkout, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def setup(self, purpose="build", **options):
        return self.run("tools/setup", "packages", purpose, **options)

    def calls(self, *programs):
        return [line for line in self.log.read_text().splitlines() if line.split(" ")[0] in programs]

    def asked(self, purpose):
        return (self.checkout / ".deps" / purpose / "asked").read_text().splitlines()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_a_sudo_that_needs_no_password_installs_debians_packages(machine):
    machine.has(sudo=SUDO_GRANTS, conda=CONDA)
    machine.setup()
    assert "libglib2.0-dev" in machine.calls("apt-get")[-1] and not machine.calls("conda")


@pytest.mark.parametrize("program", ["conda", "mamba", "micromamba"])
def test_a_sudo_that_refuses_is_asked_once_and_may_not_prompt(machine, program):
    machine.has(sudo="exit 1", **{program: CONDA})
    machine.setup()
    assert machine.calls("sudo") == ["sudo -n true"] and {"glib", "openmpi"} < set(machine.asked("build"))
    assert "--override-channels -c conda-forge" in machine.calls(program)[0]
    for purpose in "build", "test":
        assert machine.setup(purpose) == "" and not machine.calls("sudo", program)


def test_the_systems_libraries_are_kept_if_only_the_tests_programs_are_missing(machine):
    machine.has(conda=CONDA)
    machine.has_packages("build")
    machine.setup()
    machine.setup("test")
    assert "xrootd" in machine.asked("test") and not (machine.checkout / ".deps/build").exists()


def test_the_user_may_choose(machine):
    machine.has(conda=CONDA)
    assert "libglib2.0-dev" in machine.setup(DEPS="system") and not machine.calls("conda")
    machine.has(sudo=SUDO_GRANTS)
    machine.setup(DEPS="local")
    assert machine.calls("conda") and not machine.calls("sudo")
    assert "first remove .deps" in machine.setup(DEPS="system", status=1)
    assert "must be system or local" in machine.setup(DEPS="conda", status=1)


def test_an_installation_that_failed_or_is_outdated_is_made_again(machine):
    machine.has(conda=CONDA + "exit 1")
    machine.setup(status=1)
    machine.has(conda=CONDA)
    machine.setup()
    assert machine.calls("conda")
    with open(machine.checkout / "deps/source.conda", "a") as file:
        file.write("another\n")
    machine.setup()
    assert "another" in machine.asked("build")


def test_where_nothing_can_work_the_message_says_what_would(machine):
    message = machine.setup(status=1)
    assert "Python 3.8 or later" in message and "conda, mamba or micromamba" in message
    machine.has(conda=CONDA, getconf="echo glibc 2.17")
    assert "glibc 2.28 or later, but this is Linux x86_64 with glibc 2.17" in machine.setup(status=1)


def test_an_installed_barn_gets_the_very_packages_that_it_was_built_with(machine, tmp_path):
    machine.has(conda=CONDA)
    machine.setup()
    machine.run("tools/local", "copy", tmp_path / "local/deps")
    assert (tmp_path / "local/deps/asked").read_text() == "json-c ==0.18 h1_2\n"
    assert "no space" in machine.run("tools/local", "copy", tmp_path / "my files/deps", status=1)


def test_the_local_compiler_comes_by_the_path_alone(machine):
    """With CC set, barn.extend would pass over mpicc."""
    machine.has(conda=CONDA)
    machine.setup()
    seen = machine.run("tools/local", "run", "env", CC="other").splitlines()
    assert f"PATH={machine.checkout}/.deps/build/bin:{machine.bin}" in seen
    assert not any(line.startswith("CC=") for line in seen)
