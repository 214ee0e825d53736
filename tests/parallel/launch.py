"""Starts programs on Open MPI ranks. mpirun listens on every interface, so it gets a network namespace of its own."""

import functools
import os
import shutil
import subprocess

import pytest
from harness import BUILD, DEPS, PROJECT

# On Debian the plain names may be MPICH's.
MPIRUN, MPICC = (name if DEPS.exists() else shutil.which(f"{name}.openmpi") or name for name in ("mpirun", "mpicc"))

ENVIRONMENT = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_osc": "sm",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "HWLOC_COMPONENTS": "-gl",
    "BARN_BUILD": str(BUILD),
    "PYTHONPATH": str(PROJECT / "python"),
}


UNSHARE = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), "--net", "--uts"]
UNSHARE += ["sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && hostname localhost && exec "$@"', "sh"]


@functools.cache
def refusal():
    """Why no namespace can be made here, as in a container, a chroot or without `ip`; empty if one can."""
    return subprocess.run(["env", *UNSHARE, "true"], capture_output=True, text=True).stderr.strip()


def isolated(*command):
    """The command line that runs `command` with only a loopback interface, and with MPI set up for tests."""
    if refusal():
        pytest.skip(f"mpirun cannot be kept to loopback here ({refusal()})")
    settings = [f"{name}={value}" for name, value in ENVIRONMENT.items()]
    return [*UNSHARE, "env", *settings, *map(str, command)]


def mpirun(ranks, *command, status=0, env=None, timeout=120, **options):
    """Run `command` on so many ranks and check the exit status (None: any)."""
    done = subprocess.run(
        isolated(MPIRUN, "--timeout", timeout, "-n", ranks, *command),
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert status is None or done.returncode == status, f"exit status {done.returncode}: {done.stderr}"
    return done
