"""Small files that are just large enough for their outputs to be kept, and runs with a cache of the test's own."""

import json
import time

import awkward as ak
import numpy as np
import uproot
from harness import barn

ANALYSIS = """\
weight(w * vary(1, up=1.1))
cut("some", x > 0.1)
hist("x", x, bins=5, range=(0, 1))
hist("jets", Jet.pt, bins=5, range=(0, 100))
"""


def settle():
    """A file that has only just been written could be written again within the same tick, so it is not cached."""
    time.sleep(0.03)


def write_events(path, seed=0, compression=uproot.ZLIB(1), clusters=3, size=8000):  # noqa: B008
    rng = np.random.default_rng(seed)

    def cluster():
        sizes = rng.poisson(2, size)
        jets = {"pt": rng.exponential(40, sizes.sum()).astype("f4"), "eta": rng.normal(size=sizes.sum()).astype("f4")}
        columns = {"x": rng.random(size), "y": rng.random(size, "f4"), "w": rng.normal(1, 0.5, size).astype("f4")}
        return columns | {"event": rng.integers(0, 1 << 40, size), "Jet": ak.unflatten(ak.zip(jets), sizes)}

    with uproot.recreate(path, compression=compression) as file:
        tree = file.mktree("Events", {name: ak.Array(values).type.content for name, values in cluster().items()})
        for _ in range(clusters):
            tree.extend(cluster())
    settle()
    return path


class Run:
    """What a command printed, and what its profile says of the cache."""

    def __init__(self, printed):
        self.result = json.loads(printed)
        rows = self.result.pop("profile")
        self.text = json.dumps(self.result)  # which keeps the order of the outputs
        self.events, self.unpacked, self.columns, self.outputs = (
            sum(row[key] for row in rows) for key in ("events", "bytes_decompressed", "cached_bytes", "cached_outputs")
        )


class Place:
    def __init__(self, home):
        self.home, self.cache = home, home / "cache"

    def run(self, *words, **env):
        env = {"BARN_CACHE": str(self.cache), **env}
        return Run(barn("run", *(words or ("a.barn", "a.root")), "--json", "--profile", cwd=self.home, env=env).stdout)

    def checked(self, *words, **env):
        """A run with the cache, which must give the bits of one without."""
        run = self.run(*words, **env)
        assert run.text == self.run(*words, BARN_CACHE="off").text
        return run

    def write(self, name, text):
        (self.home / name).write_text(text)

    def entries(self, kind="[co]"):
        return sorted(self.cache.glob(f"*/{kind}*"))
