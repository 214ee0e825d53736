"""The sample and the analysis of the leading-electron benchmark."""

import sys
from pathlib import Path

import frame

HERE = Path(__file__).resolve().parent
ANALYSIS = HERE / "leading_electron.barn"
PEER = HERE / "leading_electron.py"


def sample() -> Path:
    """10M events and 5M electrons in uncompressed HDF5 tables."""
    return frame.made("electrons.h5", lambda path: frame.run([sys.executable, PEER, "make", path]))
