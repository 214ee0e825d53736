"""Writes files of samples, lists, and the stored packed dataset and checkpoint, each behind the byte for its reader."""

import sys
from pathlib import Path

fixtures = Path(__file__).parent.parent / "fixtures"
seeds = [
    b"\0luminosity: 3\nweight: w\nsamples:\n  a: &a {files: [x, 'in*'], xsec: 2.5, k: yes}\n  b: {<<: *a, label: B}\n",
    b'\0{"samples": [{"name": "data", "files": "x.root", "is_data": true, "era": 2}]}',
    b"\0samples:\n  a: {files: x, is_signal: true}\n  b: {files: x, variation_of: a, variation: h_up}\n"
    b"uncertainties:\n  l: {rate: [0.9, 1.1], samples: [a]}\n  s: {envelope: s*, keep_total: true}\n",
    b"\1\xef\xbb\xbf# inputs\r\na.root\r\n{in,out}pu?\n@input\n",
    b"\2" + (fixtures / "dataset-1.json").read_bytes(),
    b"\3" + (fixtures / "checkpoint-1").read_bytes().partition(b"\n")[2],
]
for number, seed in enumerate(seeds):
    Path(sys.argv[1], str(number)).write_bytes(seed)
