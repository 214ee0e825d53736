"""The same steps with the outer loop in C and in Python. Callgrind starts a new count at each getsid()."""

import os

import barn

STEPS = 20
md = barn.extend("md")
for calls, steps in (1, STEPS), (STEPS, 1):
    md.crystal(20, 20, 20, 0.8442)
    md.thermalize(1.44)
    os.getsid(0)
    for _ in range(calls):
        md.timesteps(steps)
    os.getsid(0)
