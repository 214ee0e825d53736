"""The molecular dynamics, against all pairs in NumPy and against LAMMPS."""

import re
import struct
import zlib
from pathlib import Path

import h5py
import numpy
import pytest
from harness import BARN, BUILD, PROJECT, barn_json
from parallel.launch import MPIRUN
from shell.sessions import run, run_script

CHECKPOINT = PROJECT / "tests" / "fixtures" / "md-1.checkpoint"


@pytest.fixture
def md(shell):
    shell.do(f"""
        import numpy
        md = barn.extend("md")
        physics = barn.extend({str(Path(__file__).parent / "c" / "physics.c")!r})
        md.dt, md.mass, md.skin = 0.005, 1, 0.3
        box(50, 50, 50); lennard_jones(1, 1, 2.5); integrator(None, None); boundary(None)
    """)
    return shell


def atoms_of(shell, columns):
    """A row for each atom of all ranks, in the order of their ids."""
    parts = shell.values(f"[particles()[name].tolist() for name in {['id', *columns.split()]}]")
    rows = numpy.concatenate(parts, axis=1).T
    return rows[numpy.argsort(rows[:, 0]), 1:]


def all_pairs(positions, box, periodic, cutoff=2.5):
    """Each atom's Lennard-Jones force and energy, from every periodic image in reach."""
    reach = [int(cutoff / length + 1) * wraps for length, wraps in zip(box, periodic, strict=True)]
    nearest = positions[:, None] - positions[None]
    nearest -= numpy.round(nearest / box) * box * periodic
    forces, energies = numpy.zeros_like(positions), numpy.zeros(len(positions))
    for image in numpy.ndindex(*(2 * n + 1 for n in reach)):
        apart = nearest + (numpy.array(image) - reach) * box
        r2 = (apart**2).sum(axis=2)
        inverse2 = 1 / numpy.where((r2 > 0) & (r2 < cutoff**2), r2, numpy.inf)
        forces += (apart * (24 * inverse2**4 * (2 * inverse2**3 - 1))[..., None]).sum(axis=1)
        energies += (2 * inverse2**3 * (inverse2**3 - 1)).sum(axis=1)
    return numpy.column_stack([forces, energies])


def assert_forces(shell, tolerance=1e-9):
    box, periodic = map(numpy.array, shell.value("domain().box.tolist(), domain().periodic.tolist()"))
    atoms = atoms_of(shell, "x y z fx fy fz pe")
    numpy.testing.assert_allclose(atoms[:, 3:], all_pairs(atoms[:, :3], box, periodic), rtol=0, atol=tolerance)


@pytest.mark.parametrize("cells", ["4, 3, 3", "1, 2, 5"])
def test_forces_in_every_layout_and_boundary(md, cells):
    md.do(f"crystal({cells}, 0.8442); thermalize(3)")
    for layout, periodic in (
        ("2, 2, 1", "1, 1, 1"),
        ("1, 1, 4", "1, 1, 1"),
        ("1, 2, 2", "0, 1, 0"),
        ("4, 1, 1", "0, 0, 0"),
    ):
        md.do(f"periodic(*map(bool, ({periodic}))); layout({layout}); timesteps(37)")
        assert_forces(md)


def test_steps_follow_velocity_verlet(md):
    md.do("md.mass = 2; crystal(3, 2, 2, 0.9); thermalize(2, seed=5)")
    assert md.value("energy().temperature") == pytest.approx(2)
    start, box = atoms_of(md, "x y z vx vy vz"), numpy.array(md.value("domain().box.tolist()"))
    x, v = start[:, :3], start[:, 3:]
    assert abs(v.sum(axis=0)).max() < 1e-12
    for _ in range(15):
        v = v + 0.00125 * all_pairs(x, box, [1, 1, 1])[:, :3]
        x = x + 0.005 * v
        v = v + 0.00125 * all_pairs(x, box, [1, 1, 1])[:, :3]
    assert re.findall(r"step +(\d+)", md.do("timesteps(15, energy_every=5)")) == ["0", "5", "10", "15"]
    numpy.testing.assert_allclose(atoms_of(md, "vx vy vz ke"), numpy.column_stack([v, (v**2).sum(axis=1)]), atol=1e-10)


def test_tables_and_the_users_potential(md):
    md.do("crystal(3, 3, 3, 0.8442); thermalize(1.5); timesteps(20); r = numpy.linspace(0.7, 2.5, 3000)")
    md.do("potential(twelve_six, 2.5); timesteps(5)")
    assert_forces(md)
    for table in "tabulate(twelve_six, 0.7, 2.5)", "table(0.7, 2.5, 4 * (r**-12 - r**-6), 48 * r**-13 - 24 * r**-7)":
        md.do(f"{table}; timesteps(5)")
        assert_forces(md, 1e-5)
    assert "closer to another than the table's r_min of 1.5" in md("tabulate(twelve_six, 1.5, 2.5)")


def test_the_users_start_boundary_and_integrator(md):
    md.do("assert two_atoms(8, 1); boundary(wall_at_15); timesteps(400)")
    assert atoms_of(md, "x vx type") == pytest.approx(numpy.array([[4, -1, 1], [14, -1, 2]]))
    md.do("integrator(double_drift, None); timesteps(100); checkpoint('own'); integrator(None, None)")
    assert atoms_of(md, "x") == pytest.approx(numpy.array([[3], [13]]))
    assert "it was run with the user's own integrator" in md("restart('own')")


def test_atoms_may_be_moved_by_hand(md):
    md.do("crystal(4, 3, 3, 0.8); p = particles(); p['x'][p['id'] == 7] += 0.3; p['y'] -= 100.1; timesteps(0)")
    assert_forces(md)


def test_cells_hold_their_atoms(md):
    md.do("shock(3, 6, 5, 3, 1.08, 0.1); timesteps(60); layout()")
    md.do("found = [cell(*at) for at in numpy.ndindex(*domain().cells)]")
    assert md.value("sorted(i for each in found for i in each['id']) == sorted(particles()['id'])")
    assert md.value("all(numpy.ptp(each[axis]) <= 2.8 for each in found for axis in 'xyz' if len(each['id']))")
    assert sum(md.values("len(particles()['id'])")) == 4 * 9 * 25


def test_live_particles_are_histogrammed_in_place(md):
    md.do("shock(3, 6, 4, 3, 1.08, 0.1); timesteps(50); live = particles(); events = barn.open(live)")
    expected = numpy.histogram(atoms_of(md, "ke"), 10, (0, 5))[0].tolist()
    assert md.value("events.draw('ke', bins=10, range=(0, 5)).values().tolist()") == expected
    assert md.value("float(events.draw('ke').values().sum())") == 576
    md.do("live['ke'][:] = rank")
    counts = md.values("len(live['ke'])")
    assert md.value("events.draw('ke', bins=4, range=(0, 4)).values().tolist()") == counts


def test_snapshots_are_tables(md, tmp_path):
    md.do("crystal(3, 3, 3, 0.8); thermalize(1); output_prefix('run'); timesteps(6, 0, 3, 6); output_prefix('md')")
    assert {path.name for path in tmp_path.iterdir()} == {"run.000003.h5", "run.000006.h5", "run.checkpoint"}
    with h5py.File(tmp_path / "run.000006.h5") as file:
        order = numpy.argsort(file["Events/id"][:])
        stored = numpy.column_stack([file["Events"][name][:][order] for name in ("x", "vz", "pe")])
    assert (stored == atoms_of(md, "x vz pe")).all()
    assert barn_json("stats", tmp_path / "run.000003.h5")["columns"]["id"]["sum"] == 108 * 109 / 2
    assert (
        md.do("barn.render(barn.open('run.000006.h5'), 'a.png', color='ke')") == "<picture of 108 particles in a.png>\n"
    )


def test_a_snapshot_does_not_replace_the_events_of_another_program(md, tmp_path):
    with h5py.File(path := tmp_path / "md.000003.h5", "w") as file:
        file["Events/x"] = numpy.arange(3.0)
    before = path.read_bytes()
    md.do("crystal(3, 3, 3, 0.8); output_prefix('md')")
    assert "may not replace" in md("timesteps(3, 0, 3)")
    assert path.read_bytes() == before


def test_the_program_and_the_shell_restart_each_other(md, tmp_path):
    program = [MPIRUN, "-n", 3, BUILD / "barn-md"]
    md.do("crystal(5, 5, 5, 0.8442); thermalize(1.44); timesteps(20); checkpoint('half')")
    expected = md.do("timesteps(20, 10)")
    assert run(*program, "-n", 20, "-c", 40, "half", cwd=tmp_path).startswith(expected)
    before = atoms_of(md, "vx pe")
    md.do("box(9, 9, 9); restart('half.checkpoint')")
    assert md.value("md.step") == 40
    numpy.testing.assert_allclose(atoms_of(md, "vx pe"), before, atol=1e-10)


def test_a_rank_may_never_have_had_an_atom(tmp_path):
    script = """
        md = barn.extend("md")
        box(40, 10, 10); add_atom(1, 1, 1, 2, 0, 0); timesteps(1, 0, 1, 1)
        pprint(particles()["ke"].tolist())
        print(render("a.png"), barn.open(particles()).draw("ke").values().sum())
    """
    assert run_script(2, script, tmp_path) == "rank 0: [2.0]\nrank 1: []\n<picture of 1 particle in a.png> 1.0\n"


def test_the_first_checkpoint_format_still_opens(md):
    md.do(f"restart({str(CHECKPOINT)!r})")
    assert md.value("md.step, md.dt, energy().atoms") == (10, 0.004, 32)
    assert_forces(md, 0.05)


def with_field(content, offset, kind, value):
    """A checkpoint with one field changed, and a checksum that fits."""
    body = bytearray(content[:-4])
    struct.pack_into(kind, body, offset, value)
    return body + struct.pack("I", zlib.crc32(body))


def test_a_damaged_checkpoint_changes_nothing(md, tmp_path):
    md.do("crystal(3, 3, 3, 0.8); thermalize(1); timesteps(3); before = energy().total")
    good = CHECKPOINT.read_bytes()
    for content, message in [
        (b"", "it is not a checkpoint"),
        (good[:100], "it ends too soon"),
        (good[:-9], "bytes where its header calls for"),
        (good[:-40] + b"x" + good[-39:], "its checksum does not match"),
        (with_field(good, 8, "q", 4), "the format version 4"),
        (with_field(good, 16, "q", 2**62), "where its header calls for"),
        (with_field(good, 48, "d", -1), "dt must be a positive number"),
        (with_field(good, 72, "d", 1e-3), "use a larger box"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        output = md("restart('bad')")
        assert "md.Error: cannot restart from 'bad': " in output and message in output
        assert md.value("md.step == 3 and energy().total == before")


@pytest.mark.parametrize(
    "statement, message",
    [
        ("crystal(0, 1, 1, 1)", "at least one unit cell"),
        ("crystal(3, 3, 3, -1)", "the density must be a positive number, not -1"),
        ("crystal(3, 3, 3, 1000)", "5000 is the most"),
        ("crystal(9999, 9999, 9999, 1)", "atoms are too many"),
        ("crystal(3, 3, 3 + rank, 1)", "must be the same on all ranks"),
        ("lennard_jones(1, 1, 100)", "more than 4 times a domain's width"),
        ("table(0.5, 2, [1, 2], [1])", "2 energies but 1 forces"),
        ("tabulate(twelve_six, 0.5, 2, 2**21)", "2 to 1048576 points"),
        ("layout(3, 1, 1)", "one domain to each of the 4 ranks"),
        ("timesteps(-1)", "cannot take -1 steps"),
        ("md.dt = 0; timesteps(1)", "dt must be a positive number"),
        ("md.dt = 5; timesteps(1)", "is lost at step 0"),
        ("md.dt = 0.1; timesteps(100)", "shorten dt"),
        ("particles()['x'][:rank == 2] = numpy.nan; timesteps(1)", "is lost at step 0: it is at (nan"),
        ("box(9, 9, 9); _ = [add_atom(i / 1e5, 1, 1, 0, 0, 0) for i in range(33000)]; energy()", "atoms crowd around"),
        ("cell(99, 0, 0)", "there is no cell (99, 0, 0)"),
        ("checkpoint('none/a')", "none/a"),
        ("snapshot('none/a.h5')", "none/a.h5"),
    ],
)
def test_mistakes_are_named_and_the_prompt_lives(md, statement, message):
    md.do("crystal(3, 3, 3, 0.8); thermalize(1)")
    output = md(statement)
    assert output.startswith("On ranks 0-3:") and message in output.split("md.Error")[1]
    md.do("md.dt = 0.005; crystal(3, 3, 3, 0.8); timesteps(1)")


MELT = """
    md = barn.extend("md")

    def steps(count):
        for _ in range(count // 10):
            timesteps(10)
            e = energy()
            print("energies", md.step, e.kinetic, e.potential, e.pressure)

    if os.path.exists("half"):
        restart("half")
    else:
        crystal(20, 20, 20, 0.8442); thermalize(1.44)
        steps(50)
        checkpoint("half")
    steps(50)
"""


def energies(output):
    return numpy.array([line.split()[1:] for line in output.splitlines() if line.startswith("energies")], float)


@pytest.mark.system
def test_the_melt_agrees_with_lammps(tmp_path):
    bench = PROJECT / "bench" / "md"
    run(BARN, "shell", bench / "start.py", 20, "start", cwd=tmp_path)
    lammps = [
        MPIRUN,
        "-n",
        1,
        "lmp",
        "-in",
        bench / "melt.lmp",
        "-var",
        "start",
        "start",
        "-var",
        "steps",
        100,
    ]
    expected = energies(run(*lammps, cwd=tmp_path))[1:]
    for ranks, others in (1, 4), (2, 1), (4, 2):
        (tmp_path / "half").unlink(missing_ok=True)
        whole, resumed = (energies(run_script(n, "    import os" + MELT, tmp_path)) for n in (ranks, others))
        numpy.testing.assert_allclose(whole, expected, rtol=0, atol=1e-10)
        numpy.testing.assert_allclose(resumed, expected[5:], rtol=0, atol=1e-10)
