"""A melt and copper against LAMMPS, and what the shell and a picture cost.  [lammps|eam|python|scale...]"""

import os
import re
import statistics
import sys
import tempfile
from pathlib import Path

import frame

HERE = Path(__file__).resolve().parent
PROGRAM = frame.BUILD / "barn-md"
CELLS, STEPS = 20, 200
COPPER = Path("/usr/share/lammps/potentials/Cu_mishin1.eam.alloy")

os.environ.update(BARN_PYTHON=sys.executable, BARN_EXTEND_CACHE=str(frame.BUILD / "extend-cache"))
os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
os.environ.update(OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,vader", OMP_NUM_THREADS="1")


def figure(pattern: str, output: str) -> float:
    return float(re.findall(pattern, output)[-1])


def in_shell(ranks: int, *arguments: object) -> frame.Command:
    return [frame.BARN, "shell", "-n", ranks, HERE / "steps.py", *arguments]


def against_lammps(ranks: int) -> None:
    start = frame.made("melt.data", lambda path: frame.run([frame.BARN, "shell", HERE / "start.py", CELLS, path]))
    mpirun = ["mpirun", "--oversubscribe", "-n", ranks]
    lammps = [*mpirun, "lmp", "-log", "none", "-in", HERE / "melt.lmp", "-var", "start", start]
    lammps += ["-var", "steps", STEPS, "-var", "every", 0]
    exact = {
        "barn shell": in_shell(ranks, CELLS, STEPS),
        "barn-md": [*mpirun, PROGRAM, "-s", CELLS, "-n", STEPS, "-e", STEPS, "melt"],
        "LAMMPS": lammps,
        "LAMMPS, OPT": [*lammps, "-suffix", "opt"],
    }
    # The setting of LAMMPS's own benchmark, which misses some pairs.
    stale = {"LAMMPS, OPT, lists every 20 steps": [*lammps, "-suffix", "opt", "-var", "lists", "every 20 check no"]}
    timings = frame.race(exact | stale)
    kinetic = [figure(r"(?:kinetic|ke|energies \d+) +(\d\S+)", timings[name].output) for name in exact]
    frame.require(max(kinetic) - min(kinetic) < 1e-7, f"the kinetic energies are {kinetic}")
    rows = [[name, timing.seconds] for name, timing in timings.items()]
    frame.table(f"32,000 atoms, {STEPS} steps, {ranks} rank(s)", ["Whole process", "Seconds"], rows)
    fastest = min(timing.seconds for name, timing in timings.items() if name.startswith("LAMMPS"))
    frame.target("speed against the fastest LAMMPS", fastest / timings["barn shell"].seconds, least=1)


def copper_against_lammps(ranks: int) -> None:
    script = [HERE / "copper.py", COPPER, CELLS]
    start = frame.made("copper.dump", lambda path: frame.run([frame.BARN, "shell", *script, 0, path]))
    lammps = ["mpirun", "--oversubscribe", "-n", ranks, "lmp", "-log", "none", "-in", HERE / "metal.lmp"]
    lammps += ["-var", "start", start, "-var", "table", COPPER, "-var", "steps", STEPS, "-suffix", "opt"]
    timings = frame.race({"barn shell": [frame.BARN, "shell", "-n", ranks, *script, STEPS], "LAMMPS, OPT": lammps})
    ours, theirs = (figure(r"energies \d+ +\S+ +(\S+)", timing.output) for timing in timings.values())
    frame.require(abs(ours - theirs) < 1e-8, f"the potential energies are {ours} and {theirs}")
    rows = [[name, timing.seconds] for name, timing in timings.items()]
    frame.table(f"32,000 atoms of copper, {STEPS} steps, {ranks} rank(s)", ["Whole process", "Seconds"], rows)
    frame.target("EAM against LAMMPS's OPT", timings["LAMMPS, OPT"].seconds / timings["barn shell"].seconds, least=1.3)


def cost_of_python() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        portable = ["env", "CFLAGS=-O3 -march=x86-64-v3 -fno-math-errno"]  # Valgrind has no AVX-512
        frame.run([*portable, *in_shell(1, 2, 0)])
        callgrind = ["valgrind", "--tool=callgrind", "--dump-before=getsid", f"--callgrind-out-file={scratch}/count"]
        rank = [sys.executable, "-m", "barn.shell", 0, "plain", HERE / "loops.py"]
        frame.run([*portable, frame.BARN, "shell", "--program", *callgrind, *rank])
        in_c, in_python = (figure(r"summary: (\d+)", Path(scratch, f"count.{part}").read_text()) for part in (2, 4))
        frame.run(["mpirun", "-n", 1, "time", "-f", "%M", "-o", f"{scratch}/peak", PROGRAM, "-n", 20, "melt"])
        program = int(Path(scratch, "peak").read_text()) * 1024 / 1e6
    shell = figure(r"megabytes (\S+)", frame.run(in_shell(1, CELLS, 20)))
    rows = [["C", int(in_c), program], ["Python", int(in_python), shell]]
    frame.table("32,000 atoms, 20 steps", ["Outer loop", "Instructions", "MB a rank"], rows)
    frame.target("further instructions in Python, %", 100 * (in_python / in_c - 1), most=0.5)
    frame.target("further memory in Python, MB", shell - program, most=50)


def measure_size(cells: int) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch:
        output = frame.run(in_shell(1, cells, 30, f"{scratch}/melt.png"))
    step, picture, megabytes = (figure(rf"{name} (\S+)", output) for name in ("settled", "picture", "megabytes"))
    return [1e9 * step / (4 * cells**3), megabytes, picture, picture / step]


def scaling() -> None:
    """Short runs feel a change in the machine's speed most, so they are repeated between the long ones."""
    runs: dict[int, list[list[float]]] = {}
    for cells in 20, 40, 20, 63, 20, 40, 20, 100, 20, 40:
        runs.setdefault(cells, []).append(measure_size(cells))
    rows = [[4 * cells**3, *map(statistics.median, zip(*runs[cells], strict=True))] for cells in sorted(runs)]
    frame.table("One rank", ["Atoms", "ns an atom and step", "MB", "A picture, s", "A picture, in steps"], rows)
    frame.target("a picture of a million atoms, in steps", rows[2][4], most=5)
    frame.target("time per atom, 4M against 32,000", rows[3][1] / rows[0][1], most=1.25)


parts = sys.argv[1:] or ["lammps", "eam", "python", "scale"]
frame.run(in_shell(1, 2, 0))  # builds the extension
if "lammps" in parts:
    against_lammps(1)
    against_lammps(2)
if "eam" in parts:
    copper_against_lammps(1)
    copper_against_lammps(2)
if "python" in parts:
    cost_of_python()
if "scale" in parts:
    scaling()
