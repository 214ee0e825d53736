"""Writes the seeds of fuzz_result into a directory: the stored results that every version must open."""

import shutil
import sys

from harness import PROJECT

for path in PROJECT.glob("tests/fixtures/result-*.json"):
    shutil.copy(path, sys.argv[1])
