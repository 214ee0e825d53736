import sys
from pathlib import Path

XYZ = '2\nLattice="8 0 0 0 8 0 0 0 8" Properties=species:S:1:pos:R:3:masses:R:1:momenta:R:3 pbc=[T, T, F] step=3\n'
DUMP = "ITEM: UNITS\nlj\nITEM: TIMESTEP\n7\nITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS xy xz yz pp pp ss\n"
SEEDS = {
    "xyz": 2 * (XYZ + "Cu 0 0 0 63 1 0 0\nNi 1 1 1 58 0 1 0\n"),
    "dump": DUMP + 3 * "0 8 0\n" + "ITEM: ATOMS id type element xs yu z vx\n1 1 Cu 0 0 0 1\n2 2 Ni 0.2 1 1 0\n",
    "setfl": "\n\n\n2 Ni Cu\n5 1 5 1 4\n" + 2 * ("29 63 3.6 fcc\n" + 2 * "4 3 2 1 0\n") + 3 * "4 3 2 1 0\n",
}
for name, text in SEEDS.items():
    Path(sys.argv[1], name).write_text(text)
