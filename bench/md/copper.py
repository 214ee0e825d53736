"""Copper from 1600 K, as in LAMMPS's own benchmark:  barn shell copper.py SETFL CELLS STEPS [DUMP OF THE START]"""

import sys

import barn

cells, steps = int(sys.argv[2]), int(sys.argv[3])
md = barn.extend("md")
md.skin = 1
md.eam(sys.argv[1])
md.crystal(cells, cells, cells, 4 / 3.615**3)
md.thermalize(1600)
for path in sys.argv[4:]:
    md.snapshot(path)
md.timesteps(steps)
totals = md.energy()
print("energies", md.step, totals.temperature, totals.potential, totals.pressure)
