"""Species, potentials, the thermostat, strain and other programs' files, against NumPy, ASE and LAMMPS."""

import zlib
from pathlib import Path

import ase.build
import ase.io
import ase.units
import numpy
import pytest
from harness import BARN, PROJECT
from numpy.testing import assert_allclose
from parallel.launch import MPIRUN
from shell.sessions import run, run_script
from shell.test_md import all_pairs, assert_forces, atoms_of, energies

CUTOFF, MASSES = 5, {"Al": 26.98, "Cu": 63.55, "Ni": 58.69}
POTENTIALS = Path("/usr/share/lammps/potentials")


def embedding(a, density):
    return (0.1 + 0.02 * a) * density**2 - density


def density_given(giver, taker, r):
    return (1 + giver + 0.3 * taker) * (1 - r / CUTOFF) ** 3


def r_energy(a, b, r):
    return (1 + a + b) * (3 - r) * (1 - r / CUTOFF) ** 2


def write_setfl(path, finnis_sinclair):
    """Cubics, which the interpolation gives back exactly but at the ends, so the tables go past the cut-off."""
    r, density, elements = numpy.arange(510) * 0.01, numpy.arange(400) * 0.1, range(3)
    lines = ["", "a test", "", f"3 {' '.join(MASSES)}", f"400 0.1 510 1.0D-2 {CUTOFF}"]

    def table(values):
        lines.extend(" ".join(map(repr, values[i : i + 7].tolist())) for i in range(0, len(values), 7))

    for a, mass in enumerate(MASSES.values()):
        lines.append(f"1 {mass} 3.6 fcc")
        table(embedding(a, density))
        for taker in elements if finnis_sinclair else [0]:
            table(density_given(a, taker, r))
    for a in elements:
        for b in range(a + 1):
            table(r_energy(a, b, r))
    path.write_text("\r\n".join(lines))


def eam_energies(x, box, element, finnis_sinclair):
    """Works on complex positions, whose imaginary parts then give exact derivatives."""
    apart = x[:, None] - x[None]
    r = numpy.sqrt(((apart - numpy.round(apart.real / box) * box) ** 2).sum(axis=2))
    r = numpy.where((r.real > 0) & (r.real < CUTOFF), r, CUTOFF)
    density = density_given(element[None], element[:, None] * finnis_sinclair, r).sum(axis=1)
    return embedding(element, density) + (r_energy(element[None], element[:, None], r) / r).sum(axis=1) / 2


@pytest.fixture
def md(shell, tmp_path):
    write_setfl(tmp_path / "alloy", False)
    shell.do("""
        import numpy, pickle
        md = barn.extend("md")
        md.dt, md.mass, md.skin = 0.005, 1, 0.3
        box(50, 50, 50); lennard_jones(1, 1, 2.5); units("reduced"); langevin(0, 0); strain_rate(0, 0, 0)
        _ = [species(type, "X", 0) for type in range(1, 4)]; output_format("h5"); output_prefix("md"); timesteps(1)
    """)
    return shell


ALLOY = """
    eam('alloy', 'Ni Cu'); crystal(3, 3, 3, 0.08); p = particles(); p['type'][p['id'] % 3 == 0] = 2
    thermalize(900); timesteps(10)
"""


@pytest.mark.parametrize("finnis_sinclair, elements", [(False, "Cu Cu"), (False, "Ni Al"), (True, "Ni Cu")])
def test_eam_forces_and_energies(md, tmp_path, finnis_sinclair, elements):
    write_setfl(tmp_path / "alloy", finnis_sinclair)
    md.do(ALLOY.replace("Ni Cu", elements))
    md.do("p = particles(); p['type'][p['id'] == 1] = 2; timesteps(0)")
    atoms, box = atoms_of(md, "x y z fx fy fz pe type"), md.value("domain().box.tolist()")
    element = numpy.array([list(MASSES).index(name) for name in elements.split()])[atoms[:, 7].astype(int) - 1]
    assert_allclose(atoms[:, 6], eam_energies(atoms[:, :3], box, element, finnis_sinclair), atol=1e-10)
    for atom, axis in numpy.ndindex(12, 3):
        moved = atoms[:, :3] + 0j
        moved[9 * atom, axis] += 1e-20j
        slope = eam_energies(moved, box, element, finnis_sinclair).sum().imag / 1e-20
        assert atoms[9 * atom, 3 + axis] == pytest.approx(-slope, abs=1e-9)


def test_a_checkpoint_holds_species_potential_bath_and_strain_for_any_number_of_ranks(md, tmp_path):
    md.do(ALLOY + "    langevin(500, 0.1, seed=3); strain_rate(0.1, 0, -0.2); checkpoint('half'); timesteps(20)")
    expected = atoms_of(md, "vx vy vz pe")
    script = "barn.extend('md'); restart('half'); timesteps(20); snapshot('end.dump')"
    run_script(1, script, tmp_path)
    assert_allclose(numpy.loadtxt(tmp_path / "end.dump", skiprows=9, usecols=(6, 7, 8, 13)), expected, atol=1e-9)


def test_the_bath_gives_each_species_its_temperature(md):
    md.do("units('metal'); species(1, 'He', 4); species(2, 'Xe', 131); lennard_jones(1e-12, 0.1, 2.5)")
    md.do("crystal(10, 10, 10, 0.05); p = particles(); p['type'][p['id'] % 2 == 0] = 2; langevin(300, 0.05)")
    for steps in 5, 45:
        md.do(f"timesteps({steps})")
        warmed = 1 - numpy.exp(-2 * md.value("md.time") / 0.05)
        assert_allclose(atoms_of(md, "ke").reshape(-1, 2).mean(axis=0), 1.5 * ase.units.kB * 300 * warmed, rtol=0.06)


def test_shifted_lennard_jones_and_mixtures(md):
    md.do("crystal(4, 4, 4, 0.8); thermalize(1); timesteps(20); shifted_lennard_jones(1, 1, 2.5)")
    x, box = atoms_of(md, "x y z"), md.value("domain().box.tolist()")
    apart = x[:, None] - x[None]
    apart -= numpy.round(apart / box) * box
    r = numpy.linalg.norm(apart, axis=2) + 99 * numpy.eye(len(x))
    second = numpy.arange(1, len(x) + 1) % 5 == 0
    unlike = second[:, None] != second[None]
    for statement, epsilon, sigma, cutoff in (
        ("p = particles(); p['type'][p['id'] % 5 == 0] = 2", 1, 1, 2.5),
        ("lennard_jones_pair(2, 1, 1.5, 0.8, 2)", 1 + 0.5 * unlike, 1 - 0.2 * unlike, 2.5 - 0.5 * unlike),
    ):
        md.do(f"{statement}; checkpoint('a'); lennard_jones(2, 1, 2); restart('a')")
        s6, edge6 = (sigma / r) ** 6, (sigma / cutoff) ** 6
        energy = 2 * epsilon * (s6 * (s6 - 1) - edge6 * (edge6 - 1)) * (r < cutoff)
        force = apart * (24 * epsilon * s6 * (2 * s6 - 1) / r**2 * (r < cutoff))[..., None]
        assert_allclose(atoms_of(md, "fx fy fz pe"), numpy.column_stack([force.sum(1), energy.sum(1)]), atol=1e-9)


def test_strain_misses_no_pair(md):
    md.do("crystal(4, 4, 4, 0.5); strain(0.1, 0, -0.05)")
    length = 8 * numpy.array([1.1, 1, 0.95])
    assert_allclose(md.value("domain().box.tolist()"), length)
    md.do("strain_rate(-2, 0.5, -1)")
    for _ in range(4):
        md.do("timesteps(6)")
        assert_forces(md)
    assert_allclose(md.value("domain().box.tolist()"), length * numpy.exp(0.12 * numpy.array([-2, 0.5, -1])))


def test_removed_atoms_leave_the_others_as_they_were(md):
    md.do("crystal(3, 3, 3, 0.8); thermalize(1)")
    before = atoms_of(md, "id x vz")
    md.do("remove_atoms(particles()['x'] < 2)")
    assert (atoms_of(md, "id x vz") == before[before[:, 1] >= 2]).all()
    assert_forces(md)


@pytest.mark.parametrize("name, kind", [("a.xyz", "extxyz"), ("a.lammpstrj", "lammps-dump-text")])
def test_ase_and_barn_read_snapshots(md, tmp_path, name, kind):
    md.do(ALLOY + f"    periodic(True, False, True); snapshot({name!r}); snapshot({name!r})")
    ours, theirs = atoms_of(md, "x y z fx fy fz vx vy vz type ke"), ase.io.read(tmp_path / name, format=kind)
    assert theirs.pbc.tolist() == [True, False, True]
    assert_allclose(theirs.cell, numpy.diag(md.value("domain().box.tolist()")))
    assert theirs.get_chemical_symbols() == ["Ni", "Ni", "Cu"] * 36
    assert_allclose(numpy.hstack([theirs.positions, theirs.get_forces()]), ours[:, :6], atol=1e-12)
    assert theirs.get_kinetic_energy() == pytest.approx(ours[:, -1].sum(), rel=1e-3)
    md.do(f"box(20, 20, 20); read_atoms({name!r})")
    assert_allclose(atoms_of(md, "x y z fx fy fz vx vy vz type ke"), ours, atol=1e-11)
    assert md.value("md.step, domain().periodic.tolist()") == (10, [True, False, True])


def test_frames_that_ase_wrote(md, tmp_path):
    first = ase.build.bulk("Cu", cubic=True).repeat((3, 3, 4))
    last = first.copy()
    last.symbols[::7], last.pbc, last.info["note"] = "Ni", (True, True, False), 'a "b" pbc=c'
    last.set_velocities(numpy.random.default_rng(1).normal(size=(len(last), 3)) / 50)
    ase.io.write(tmp_path / "in.xyz", [first, last])
    assert "call eam or species first" in md("read_atoms('in.xyz')")
    md.do("read_atoms('in.xyz', 0); eam('alloy')")
    assert_allclose(atoms_of(md, "x y z"), first.positions, atol=1e-7)
    assert "have Cu as type 1, not Ni" in md("eam('alloy', 'Ni Cu')")
    assert "the EAM has no type for Ni" in md("read_atoms('in.xyz')")
    md.do("eam('alloy', 'Cu Ni'); read_atoms('in.xyz')")
    assert (atoms_of(md, "type")[:, 0] == 1 + (last.symbols == "Ni")).all()
    assert_allclose(atoms_of(md, "vx vy vz"), last.get_velocities() * 1000 * ase.units.fs, rtol=1e-3, atol=1e-6)


DUMP = "ITEM: TIMESTEP\n7\nITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS pp pp ss\n-5 5\n0 8\n1 9\n"
DUMP += "ITEM: ATOMS id type xs ys zs\n"


def test_scaled_dumps_and_plain_xyz(md, tmp_path):
    (tmp_path / "dump.atom").write_text(DUMP + "9 2 0.5 0.25 0\n4 1 0.1 0 1\n")
    md.do("read_atoms('dump.atom')")
    assert atoms_of(md, "id type x y z").tolist() == [[4, 1, 1, 0, 8], [9, 2, 5, 2, 0]]
    (tmp_path / "a.xyz").write_bytes(b"\xef\xbb\xbf2\r\nit's a dimer\r\nAr -1 0 0\r\nAr 0.2 0 0\r\n\r\n")
    md.do("read_atoms('a.xyz')")
    expected = all_pairs(numpy.array([[0, 0, 0], [1.2, 0, 0]]), numpy.full(3, 9.0), [0, 0, 0])
    assert_allclose(atoms_of(md, "fx fy fz pe"), expected, atol=1e-12)


@pytest.mark.parametrize(
    "statement, content, message",
    [
        ("read_atoms('bad')", "", "it has 0 frames"),
        ("read_atoms('bad')", "2\n\nAr 0 0 0\n", "line 3: it ends too soon"),
        ("read_atoms('bad')", "1\n\nAr 0 nan 0\n", "line 3: 'nan' is not a finite number"),
        ("read_atoms('bad')", '1\nLattice="0 2 2 2 0 2 2 2 0"\nAr 0 0 0\n', "the cell is tilted"),
        ("read_atoms('bad')", DUMP + "1 1 0 0 0\n1 1 0 0 1\n", "the id 1 is negative or used twice"),
        ("read_atoms('bad')", "ITEM: UNITS\nreal\n" + DUMP, "its units are 'real'"),
        ("eam('bad')", "\n\n\n1 Cu\n5 1 5 1 4\n29 63\n1 2 3 4 5\n1 2\n", "line 8: it ends too soon"),
        ("eam('alloy')", "", 'it is an alloy; name one of its elements for each type, as in eam(path, "Al Cu Ni")'),
        ("eam('alloy', 'Fe')", "", "it has no Fe"),
        ("eam('alloy', 'Cu')", "", "has the type 2"),
        ("thermalize(1); eam('alloy', 'Cu Cu')", "", "velocities in other units"),
        ("snapshot('a.csv')", "", "not in 'csv'"),
        ("strain(-1, 0, 0)", "", "length along x must be a positive number"),
        ("langevin(-1, 1)", "", "the temperature must be a positive number"),
        ("remove_atoms([True])", "", "but chose among 1"),
    ],
)
def test_mistakes_change_nothing(md, tmp_path, statement, content, message):
    (tmp_path / "bad").write_text(content)
    md.do("shock(2, 2, 3, 1, 0.8, 0); before = energy().potential")
    assert message in md(statement)
    assert md.value("energy().potential == before")


def test_a_restart_goes_on_under_the_checkpoints_prefix(md, tmp_path):
    def written_by(statements):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        md.do(statements + "; timesteps(1, 0, 0, 1)")
        return [path.name for path in tmp_path.iterdir() if before.get(path) != path.read_bytes()]

    assert written_by("crystal(3, 3, 3, 0.8); output_prefix('runA')") == ["runA.checkpoint"]
    assert written_by("output_prefix('md')") == ["md.checkpoint"]
    assert written_by("restart('runA.checkpoint')") == ["runA.checkpoint"]
    assert written_by("crystal(3, 3, 4, 0.8)") == ["md.checkpoint"]
    assert written_by("output_prefix('runB'); restart('runA.checkpoint')") == ["runB.checkpoint"]
    md.do("output_format('xyz'); timesteps(1, 0, 1)")
    assert len(ase.io.read(tmp_path / "runB.000004.xyz")) == 108


def test_a_restart_goes_on_in_the_checkpoints_format(md, tmp_path):
    md.do("crystal(3, 3, 3, 0.8); output_format('xyz'); output_prefix('run'); timesteps(1, 0, 0, 1)")
    script = "barn.extend('md'); restart('run.checkpoint'); timesteps(1, 0, 1)"
    run_script(1, script, tmp_path)
    md.do("output_format('dump'); restart('run.checkpoint'); timesteps(1, 0, 1)")
    assert sorted(path.suffix for path in tmp_path.glob("run.000002.*")) == [".dump", ".xyz"]
    # Version 2 is the same but for the ending.
    saved = (tmp_path / "run.checkpoint").read_bytes()
    old = saved[:8] + numpy.int64(2).tobytes() + saved[16:-4].replace(b"xyz".ljust(16, b"\0"), b"")
    (tmp_path / "old").write_bytes(old + numpy.uint32(zlib.crc32(old)).tobytes())
    md.do("restart('old'); timesteps(1, 0, 1)")
    assert (tmp_path / "old.000002.dump").exists()


def test_a_checkpoint_replaces_only_a_checkpoint(md, tmp_path):
    (tmp_path / "b.py").write_text("x = 1")
    (tmp_path / "empty").touch()
    md.do("crystal(3, 3, 3, 0.8); snapshot('s.xyz'); checkpoint('empty'); checkpoint('empty')")
    for name in "b.py", "s.xyz":
        before = (tmp_path / name).read_bytes()
        assert "a checkpoint may not replace" in md(f"checkpoint('{name}')")
        assert (tmp_path / name).read_bytes() == before


def test_a_stale_view_raises(md):
    md.do("crystal(3, 3, 3, 0.8); p = particles(); x = p['x']; part = x[:2]; kept = x.copy(); some = x[x > 1]")
    md.do("p['vx'] += 1; part[0] += 0; sent = pickle.loads(pickle.dumps(x)); energy(); numpy.copyto(p['vy'], 2)")
    assert (atoms_of(md, "vx vy") == [1, 2]).all()
    md.do("timesteps(1)")
    before = atoms_of(md, "x vx")
    for use in "p['vx'] += 1", "x[0] = 1", "part.fill(0)", "numpy.copyto(x, 0)", "numpy.sin(kept, out=x)", "x.mean()":
        assert "On ranks 0-3" in (output := md(use)) and "md.Error: this view of the atoms is stale" in output
    assert (atoms_of(md, "x vx") == before).all()
    assert md.value("bool((kept == sent).all() and (some > 1).all())")


@pytest.mark.system
@pytest.mark.parametrize(
    "table, elements",
    [("Cu_mishin1.eam.alloy", "Cu Cu"), ("CuNi.eam.alloy", "Cu Ni"), ("NiAlH_jea.eam.fs", "Al Ni")],
)
def test_eam_agrees_with_lammps(md, tmp_path, table, elements):
    start = ALLOY.replace("'alloy', 'Ni Cu'", f"'{POTENTIALS / table}', '{elements}'").replace("3, 3, 3", "6, 5, 4")
    md.do(start + "    md.step = 0; snapshot('start.dump')")
    settings = {"start": "start.dump", "dumping": 1, "table": POTENTIALS / table, "steps": 50, "types": 2}
    settings |= {"elements": elements, "style": "eam/" + table.split(".")[-1]}
    words = [word for name, value in settings.items() for word in ("-var", name, value)]
    output = run(MPIRUN, "-n", 1, "lmp", "-in", PROJECT / "bench/md/metal.lmp", *words, cwd=tmp_path)
    frames = numpy.loadtxt(line for line in (tmp_path / "end.dump").open() if line.count(" ") == 11).reshape(2, -1, 12)
    for frame, totals in zip(frames, energies(output), strict=True):
        assert_allclose(atoms_of(md, "vx vy vz fx fy fz pe"), frame[:, 5:], rtol=0, atol=1e-10)
        assert_allclose(md.value("(e := energy()).temperature, e.potential, e.pressure"), totals[1:], rtol=1e-10)
        md.do("timesteps(50)")
    md.do("read_atoms('end.dump')")
    assert_allclose(atoms_of(md, "vx vy vz fx fy fz pe"), frames[1, :, 5:], rtol=0, atol=1e-10)


@pytest.mark.system
def test_a_crack_opens_in_copper(tmp_path):
    typed = "strain_rate(0, 0.05, 0)\ntimesteps(1200)\nsnapshot('crack.xyz')\n"
    script = PROJECT / "examples" / "shell" / "crack.py"
    run(BARN, "shell", "-n", 2, "-i", script, POTENTIALS / "Cu_mishin1.eam.alloy", cwd=tmp_path, stdin=typed)
    atoms = ase.io.read(tmp_path / "crack.xyz")
    assert atoms.get_chemical_formula() == "Cu9420" and atoms.pbc.tolist() == [False, True, True]
    assert atoms.cell[1, 1] == pytest.approx(20 * 3.615 * numpy.exp(0.3))
    mouth = numpy.sort(atoms.positions[atoms.positions[:, 0] < 25, 1] % atoms.cell[1, 1])
    assert numpy.diff(mouth).max() > 20  # the notch was cut 7.2 wide
