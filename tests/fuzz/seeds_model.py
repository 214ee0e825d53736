"""Copies the stored models and summaries."""

import shutil
import sys
from pathlib import Path

shutil.copytree(Path(__file__).parent.parent / "fixtures" / "models", sys.argv[1], dirs_exist_ok=True)
