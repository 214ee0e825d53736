"""Tables in each format, cut into partitions at random, for the tests of friends, candidates and duplicates."""

import json

import awkward as ak
import h5py
import numpy as np
import uproot
from harness import barn


def write(path, columns, table="Events", pieces=7, seed=0):
    """A ROOT file has `pieces` baskets of random sizes."""
    if path.suffix == ".root":
        size = len(next(iter(columns.values())))
        cuts = [0, *sorted(np.random.default_rng(seed).integers(1, size, pieces - 1)), size]
        with uproot.recreate(path) as file:
            file.mktree(table, {name: ak.Array(values).type.content for name, values in columns.items()})
            for start, stop in zip(cuts, cuts[1:], strict=False):
                if stop > start:
                    file[table].extend({name: values[start:stop] for name, values in columns.items()})
    elif path.suffix == ".h5":
        with h5py.File(path, "a") as file:
            file.create_group(table).update(columns)
    else:
        rows = zip(*(values.tolist() for values in columns.values()), strict=True)
        path.write_text("\n".join(",".join(map(str, row)) for row in [list(columns), *rows]) + "\n")
    return path


def scan(expressions, *arguments, **options):
    """A tuple for each event."""
    lines = barn("scan", expressions, *arguments, "--json", **options).stdout.splitlines()
    return [tuple(json.loads(line).values()) for line in lines]


def refusal(*arguments, **options):
    done = barn(*arguments, status=None, **options)
    assert done.returncode in (1, 2), done.stderr
    return done.stderr
