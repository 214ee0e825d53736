"""The melt from the shell, with the outer loop in Python:  barn shell steps.py CELLS STEPS [PICTURE]"""

import resource
import sys
import time

import barn

cells, steps = int(sys.argv[1]), int(sys.argv[2])
md = barn.extend("md")
md.crystal(cells, cells, cells, 0.8442)
md.thermalize(1.44)
times = [time.perf_counter()]
for _ in range(steps):
    md.timesteps(1)
    times.append(time.perf_counter())
print("settled", (times[-1] - times[steps // 3]) / max(steps - steps // 3, 1))  # the first steps touch new memory
print("kinetic", md.energy().kinetic)
print("megabytes", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)
for path in sys.argv[3:]:
    for name in "first", "picture":
        md.timesteps(1)
        start = time.perf_counter()
        md.render(path, outlines=True)
        print(name, time.perf_counter() - start)
