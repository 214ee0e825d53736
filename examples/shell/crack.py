"""A notched copper plate, ready to be pulled apart:  barn shell -n 2 -i crack.py SETFL"""

import sys

import barn

LATTICE = 3.615  # angstrom

md = barn.extend("md")
md.skin = 1
md.eam(sys.argv[1], "Cu")
md.crystal(40, 20, 3, 4 / LATTICE**3)
md.periodic(False, True, True)
atoms = md.particles()
md.remove_atoms((atoms["x"] < 9.9 * LATTICE) & (abs(atoms["y"] - 10 * LATTICE) < 0.6 * LATTICE))
md.thermalize(50)
md.langevin(50, damping=1)
