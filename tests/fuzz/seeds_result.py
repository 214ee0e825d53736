"""Writes the seeds of fuzz_result into a directory: the stored results, and small ones with each part of the format."""

import json
import shutil
import sys
from pathlib import Path

from harness import PROJECT

REGULAR = {"type": "regular", "lower": 0, "upper": 1, "bins": 1}
VARIABLE = {"type": "variable", "edges": ["-inf", 0, 1]}
LINE = {"axes": [REGULAR], "storage": {"values": [0, 0.5, 3], "variances": [0, 0.25, 3]}}
MAP = {"axes": [VARIABLE, REGULAR], "storage": {"values": [[1, 2, 3]] * 4, "variances": [[1e300, 1e-300, "inf"]] * 4}}
OUTPUTS = {"events": 4, "cutflow": [{"name": "c", "events": 3, "weight": 0.5}], "histograms": {"h": LINE}}
STATE = {"cutflow": {"c": "1p-1"}, "histograms": {"h": {"values": "0 1p-1 3p0", "variances": "0 1p-2 3p0"}}}
SEEDS = {
    "map": OUTPUTS | {"histograms": {"m": MAP}},
    "varied": OUTPUTS | {"variations": {"v": OUTPUTS}},
    "exact": OUTPUTS | {"state": STATE, "inputs": [{"url": "f", "partitions": [{"first": 0, "end": 2}]}]},
    "sample": {"samples": {"s": OUTPUTS | {"cross_section": 2, "luminosity": 2}}, "state": {"samples": {"s": STATE}}},
}

for path in PROJECT.glob("tests/fixtures/result-*"):
    shutil.copy(path, sys.argv[1])
for name, seed in SEEDS.items():
    Path(sys.argv[1], name).write_text(json.dumps({"format": "barn-result/1"} | seed, separators=(",", ":")))
