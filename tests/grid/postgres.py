"""A PostgreSQL cluster of its own, reached through a socket in its directory."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path


class Postgres:
    """Use it in a `with`."""

    def __init__(self, options=""):
        self.options = options
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.home = Path(tempfile.mkdtemp(prefix="barn-postgres-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.databases = 0
        if self.user:
            shutil.chown(self.home, self.user)
        self.run("initdb", "-D", "data", "-U", "barn", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()

    def run(self, program, *words):
        subprocess.run(
            [self.programs / program, *words], user=self.user, cwd=self.home, check=True, capture_output=True
        )

    def start(self):
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-h '' -k {self.home} {self.options}", "start")

    def stop(self):
        self.run("pg_ctl", "-D", "data", "-m", "fast", "stop")

    def create(self):
        """Returns the URL of a new database."""
        self.databases += 1
        self.run("createdb", "-h", self.home, "-U", "barn", f"grid{self.databases}")
        return f"postgresql:///grid{self.databases}?host={self.home}&user=barn"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.home)
