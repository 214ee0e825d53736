"""A real Slurm with one node. It must run as root, in namespaces of its own (rig.ISOLATED)."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from grid.rig import eventually

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={home}/munge.sock
StateSaveLocation={home}
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/controller.pid
SlurmdPidFile={home}/node.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost CPUs=4 RealMemory=8000
PartitionName=open Nodes=ALL Default=YES
PartitionName=closed Nodes=ALL State=DOWN
"""


class Slurm:
    """Use it in a `with`. Its commands need `env`. `settings` are further lines of slurm.conf."""

    def __init__(self, *settings):
        home = self.home = Path(tempfile.mkdtemp(prefix="barn-slurm-"))
        home.chmod(0o755)
        (home / "spool").mkdir()
        (home / "slurm.conf").write_text(CONFIGURATION.format(home=home) + "".join(f"{line}\n" for line in settings))
        self.env = {"SLURM_CONF": str(home / "slurm.conf"), "PATH": f"{os.environ['PATH']}:/usr/sbin"}
        self.daemons = []
        self.run("mungekey", "-c", "-k", home / "key")
        files = {"key-file": "key", "socket": "munge.sock", "pid-file": "munge.pid", "seed-file": "seed"}
        self.start("munged", "-F", *(f"--{option}={home / name}" for option, name in files.items()))
        eventually((home / "munge.sock").exists)
        self.start("slurmctld", "-D")
        self.start("slurmd", "-D")
        eventually(lambda: self.run("sinfo", "-h", "-p", "open", "-o", "%t").strip() == "idle")

    def start(self, *words):
        with open(self.home / "log", "a") as log:
            self.daemons.append(subprocess.Popen(words, env={**os.environ, **self.env}, stdout=log, stderr=log))

    def run(self, *words):
        return subprocess.check_output([*map(str, words)], env={**os.environ, **self.env}, text=True, cwd=self.home)

    def jobs(self):
        return self.run("squeue", "-h", "-o", "%i").split()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for daemon in reversed(self.daemons):
            daemon.kill()
            daemon.wait()
        shutil.rmtree(self.home, ignore_errors=True)
