"""Writes tests/fixtures/release-1 with the first release: write_version_1.py BARN DIRECTORY

The inputs lie in the store, so that the skims point at them by names that move with it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import uproot

program, store = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
store.mkdir()
os.chdir(tempfile.mkdtemp())
events = {"x": np.arange(10.0), "genWeight": np.full(10, 2.0)}


def barn(*arguments, text=""):
    Path("a.barn").write_text(text)
    subprocess.run([program, *map(str, arguments)], check=True, env={"BARN_STORE": store})


for name, runs in ("tree", {}), ("nano", {"Runs": {"genEventCount": np.array([40]), "genEventSumw": np.array([80.0])}}):
    with uproot.recreate(f"{name}.root") as file:
        for table, columns in {"Events": events, **runs}.items():
            file.mktree(table, {column: values.dtype for column, values in columns.items()}).extend(columns)
with uproot.recreate("ntuple.root") as file:
    file.mkrntuple("Events", events)
with h5py.File("table.h5", "w") as file:
    file.update(events)

for name in "tree.root", "nano.root", "ntuple.root", "table.h5":
    os.utime(shutil.move(name, store), (0, 0))
    barn("skim", "a.barn", f"/store/{name}", "--to", f"/store/of-{Path(name).stem}", text='cut("c", x >= 5)')
barn("skim", "a.barn", "/store/of-nano", "--to", "/store/of-of-nano", text='cut("c", x >= 8)')
split = 'if x < 5:\n    skim("lo")\nelse:\n    skim("hi")'
barn("skim", "a.barn", "/store/tree.root", "--to", "/store/split", text=split)
barn("store", "merge", "/store/split/lo", "/store/split/hi", "--to", "/store/merged")
for name, condition in ("own-lo", "x < 5"), ("own-hi", "x >= 5"):
    barn("skim", "a.barn", "/store/tree.root", "--own", "all", "--to", f"/store/{name}", text=f'cut("c", {condition})')
barn("store", "merge", "/store/own-lo", "/store/own-hi", "--to", "/store/own-merged")
barn("run", "a.barn", "/store/tree.root", "-o", store / "rows.h5", text='cut("c", x >= 5)\nkeep(x=x)')

histogram = 'hist("x", x, bins=1, range=(0, 100))'
for name in "tree", "nano":
    Path("samples.yaml").write_text(f"luminosity: 1\nsamples:\n  mc: {{files: /store/{name}.root, xsec: 3}}")
    barn("run", "a.barn", "--samples", "samples.yaml", "-o", store / f"scaled-{name}.root", text=histogram)
    barn("run", "a.barn", f"/store/{name}.root", "-o", store / f"counts-{name}.root", text=histogram)
for path in store.glob(".*"):
    shutil.rmtree(path) if path.is_dir() else path.unlink()
