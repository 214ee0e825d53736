"""The ADL queries on real CMS events, against the published histograms."""

import csv

import pytest
from harness import PROJECT, barn_json, public_data


@pytest.mark.parametrize("query", range(1, 9))
def test_the_histograms_are_the_published_ones(query):
    events = public_data("cms", "Run2012B_SingleMu_1000.root")
    histograms = barn_json("run", PROJECT / f"bench/adl/q{query}.barn", events)["histograms"]
    assert len(histograms) == (2 if query == 6 else 1)
    for name, histogram in histograms.items():
        axis, expected = histogram["axes"][0], [0] * 102
        for row in csv.DictReader(public_data("cms", "adl-reference", f"{name}.csv").read_text().splitlines()):
            place = (float(row["x"]) - axis["lower"]) / (axis["upper"] - axis["lower"])  # of a bin's centre
            expected[round(place * 100 + 0.5)] += int(row["y"])
        assert histogram["storage"]["values"] == expected, name
