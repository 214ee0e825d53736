"""Fit the top-pair cross-section to pseudo-data with pyhf.

    python fit.py RESULT.json [STRENGTH]

The pseudo-data are the simulation with top pairs scaled by STRENGTH (default 1), and no fluctuations.
"""

import json
import sys

import numpy as np
import pyhf

REGIONS = ["4j1b", "4j2b"]


def contents(outputs, region, part="values"):
    """The bins from 110 GeV up, in pairs, so that none is nearly empty."""
    return np.array(outputs["histograms"][region]["storage"][part])[4:-1].reshape(-1, 2).sum(axis=1)


def template(name, sample, region):
    nominal, variations = contents(sample, region), sample["variations"]
    errors = np.sqrt(contents(sample, region, "variances"))
    modifiers = [{"name": f"statistics_{region}", "type": "staterror", "data": errors.tolist()}]
    for source in [variation.removesuffix("_up") for variation in variations if variation.endswith("_up")]:
        up = contents(variations[f"{source}_up"], region)
        down = contents(variations[f"{source}_down"], region) if f"{source}_down" in variations else 2 * nominal - up
        modifiers.append({"name": source, "type": "histosys", "data": {"hi_data": list(up), "lo_data": list(down)}})
    if name == "ttbar":
        modifiers.append({"name": "strength", "type": "normfactor", "data": None})
    return {"name": name, "data": nominal.tolist(), "modifiers": modifiers}


def main(path, strength=1):
    with open(path) as file:
        samples = json.load(file)["samples"]
    channels = [{"name": r, "samples": [template(*item, r) for item in samples.items()]} for r in REGIONS]
    model = pyhf.Model({"channels": channels}, poi_name="strength")
    truth = model.config.suggested_init()
    truth[model.config.poi_index] = float(strength)
    pyhf.set_backend("numpy", "minuit")
    best = pyhf.infer.mle.fit(model.expected_data(truth), model, return_uncertainties=True)
    for name, (value, error) in zip(model.config.par_names, best, strict=True):
        if not name.startswith("statistics"):
            print(f"{name:12} {value:7.3f} +- {error:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if 2 <= len(sys.argv) <= 3 else sys.exit(__doc__)
