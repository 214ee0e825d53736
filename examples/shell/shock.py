"""A flyer plate hits a crystal:  barn shell -n 4 shock.py"""

import barn

md = barn.extend("md")
md.shock(flyer=24, target=40, width=16, speed=4, density=1.08, temperature=0.01)
md.timesteps(400, energy_every=100)
print(md.render("shock.png", color="vx", range=(0, 4), outlines=True, size=(1000, 520)))
