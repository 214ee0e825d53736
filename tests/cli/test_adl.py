"""The eight ADL benchmark queries give the published histograms of 1000 CMS events."""

import numpy as np
import pytest
from harness import PROJECT, barn_json, public_data


@pytest.mark.parametrize("name", ["q1", "q2", "q3", "q4", "q5", "q6a", "q6b", "q7", "q8"])
def test_published_histogram(name):
    analysis = PROJECT / f"bench/adl/{name[:2]}.barn"
    histogram = barn_json("run", analysis, public_data("cms", "Run2012B_SingleMu_1000.root"))["histograms"][name]
    (axis,) = histogram["axes"]
    centres, counts = np.loadtxt(
        public_data("cms", "adl-reference", f"{name}.csv"), delimiter=",", skiprows=1, ndmin=2
    ).T
    published = np.zeros(axis["bins"] + 2)
    published[np.floor((centres - axis["lower"]) / (axis["upper"] - axis["lower"]) * axis["bins"]).astype(int) + 1] = (
        counts
    )
    assert histogram["storage"]["values"] == published.tolist()
