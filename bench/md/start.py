"""Writes the start of the Lennard-Jones melt as a LAMMPS data file:  barn shell start.py CELLS FILE"""

import sys

import barn
import numpy

cells, path = int(sys.argv[1]), sys.argv[2]
md = barn.extend("md")
md.crystal(cells, cells, cells, 0.8442)
md.thermalize(1.44)
atoms = md.particles()
with open(path, "w") as file:
    print(f"melt\n\n{len(atoms['id'])} atoms\n1 atom types", file=file)
    for axis, length in zip("xyz", md.domain().box, strict=True):
        print(f"0 {length:.17g} {axis}lo {axis}hi", file=file)
    print("\nMasses\n\n1 1", file=file)
    for section, columns in ("Atoms", "id type x y z"), ("Velocities", "id vx vy vz"):
        print(f"\n{section}\n", file=file)
        numpy.savetxt(file, numpy.column_stack([atoms[name] for name in columns.split()]), fmt="%.17g")
