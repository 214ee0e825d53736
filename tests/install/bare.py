"""A system as old and bare as a login node may be, and an ordinary user on it.

Its libraries are glibc 2.28 and the C++ runtime of GCC 8.5, as in AlmaLinux 8, from conda-forge's sysroot. It has
Python, git, make and the shell's tools, and no compiler, sudo, fonts or other libraries. Making it takes root.
"""

import os
import shlex
import shutil
import subprocess
import sys

from harness import BUILD, PROJECT

sys.path.append(str(PROJECT / "packaging"))
import prefix  # noqa: E402

USER = 4242
# What the user downloads from conda-forge is kept for the next bare system.
PACKAGES = BUILD / "bare-packages"
TOOLS = ["bash", "coreutils", "diffutils", "findutils", "gawk", "git", "grep", "gzip", "make", "sed", "tar"]
# How this machine reaches its packages.
NETWORK_FILES = ["/etc/hosts", "/etc/resolv.conf", "/etc/pip.conf", "/etc/ssl/certs/ca-certificates.crt"]
NETWORK_VARIABLES = ["SSL_CERT_FILE", "PIP_CERT", "PIP_INDEX_URL", "BARN_CONDA_CHANNEL", "https_proxy", "no_proxy"]


class System:
    def __init__(self, top, python="3.12"):
        self.top = top
        self.home = top / "home/user"
        for name in ["dev", "etc", "home/user/.cache/rattler", "lib64", "proc", "tmp", "usr/bin"]:
            (top / name).mkdir(parents=True)
        top.chmod(0o755)
        (top / "tmp").chmod(0o1777)
        (top / "bin").symlink_to("usr/bin")
        self._add_runtime()
        self._add_programs(python)
        self._add_settings()
        self.give(self.home)
        PACKAGES.mkdir(exist_ok=True)
        os.chown(PACKAGES, USER, USER)

    def _add_runtime(self):
        runtime = self.top.with_name(self.top.name + "-runtime")
        specs = ["sysroot_linux-64 2.28.*", "libstdcxx-ng 8.5.*", "libgcc-ng 8.5.*"]
        prefix.place(runtime, [prefix.solve([spec])[spec.split()[0]] for spec in specs])
        sysroot = runtime / "x86_64-conda-linux-gnu/sysroot"
        for library in [*sysroot.glob("lib64/*"), runtime / "lib/libstdc++.so.6", runtime / "lib/libgcc_s.so.1"]:
            shutil.copy(library, self.top / "lib64")
        for program in ["getconf", "ldd"]:
            shutil.copy(sysroot / "usr/bin" / program, self.top / "usr/bin")

    def _add_programs(self, python):
        # Python lends its own libraries to whatever it loads, so it must not have a newer C++ runtime.
        records = prefix.solve([f"python {python}.*"], constraints=["icu <0"])
        prefix.place(self.top / "opt/python", [r for name, r in records.items() if not name.startswith("libstdcxx")])
        prefix.place(self.top / "opt/tools", prefix.solve(TOOLS).values())
        # The packages were told their place as it is seen from outside.
        inner = self.top / self.top.relative_to("/")
        inner.parent.mkdir(parents=True, exist_ok=True)
        inner.symlink_to("/")
        (self.top / "usr/bin/python3").symlink_to("/opt/python/bin/python3")
        (self.top / "usr/bin/sh").symlink_to("bash")
        for program in (self.top / "opt/tools/bin").iterdir():
            if not (self.top / "usr/bin" / program.name).is_symlink():
                (self.top / "usr/bin" / program.name).symlink_to(f"/opt/tools/bin/{program.name}")

    def _add_settings(self):
        (self.top / "etc/passwd").write_text(f"root:x:0:0::/:/bin/sh\nuser:x:{USER}:{USER}::/home/user:/bin/bash\n")
        (self.top / "etc/group").write_text(f"root:x:0:\nuser:x:{USER}:\n")
        for name in filter(os.path.exists, NETWORK_FILES):
            (self.top / name[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(name, self.top / name[1:])

    def give(self, path):
        """Makes the user the owner of what the test has put into the home directory."""
        subprocess.run(["chown", "-R", f"{USER}:{USER}", path], check=True)

    def clone(self, name):
        """A git repository in the home directory, of the project's files as they are now."""
        files = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=PROJECT, text=True)
        for file in files.splitlines():
            if (PROJECT / file).is_file():
                (self.home / name / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(PROJECT / file, self.home / name / file)
        self.give(self.home / name)
        self.run(
            f"cd {name}; git init -q; git add .; git -c user.name=user -c user.email=user@localhost commit -qm All"
        )

    def run(self, script, status=0):
        """Runs a shell script as the user, in the home directory, and gives all that it prints."""
        variables = {name: os.environ[name] for name in NETWORK_VARIABLES if name in os.environ}
        variables.update(HOME="/home/user", USER="user", PATH="/usr/bin")
        inside = ["env", "-i", *(f"{k}={v}" for k, v in variables.items()), "bash", "-ec", f"cd; {script}"]
        enter = shlex.join(["chroot", f"--userspec={USER}:{USER}", str(self.top), *inside])
        # The mounts end with their namespace.
        shared = {"/dev": self.top / "dev", "/proc": self.top / "proc", PACKAGES: self.home / ".cache/rattler"}
        mounts = "; ".join(shlex.join(["mount", "--rbind", str(what), str(where)]) for what, where in shared.items())
        done = subprocess.run(
            ["unshare", "--mount", "sh", "-ec", f"{mounts}; exec {enter}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert status is None or done.returncode == status, done.stdout[-5000:]
        return done.stdout
