import json

import awkward as ak
import numpy as np
import pytest
import uproot
from harness import barn
from PIL import Image


@pytest.fixture
def write_tree(tmp_path):
    """Writes columns as a TTree, in baskets of 20,000 events."""

    def write(name, **columns):
        columns = {key: value if isinstance(value, ak.Array) else np.asarray(value) for key, value in columns.items()}
        with uproot.recreate(tmp_path / name, compression=None) as file:
            tree = file.mktree("Events", {key: ak.type(value).content for key, value in columns.items()})
            for start in range(0, len(next(iter(columns.values()))), 20_000):
                tree.extend({key: value[start : start + 20_000] for key, value in columns.items()})
        return tmp_path / name

    return write


@pytest.fixture
def write_text(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def save(write_text):
    """Saves a result that is given as a dict."""
    return lambda result: write_text("result.json", json.dumps({"format": "barn-result/1"} | result))


@pytest.fixture
def pixels(save, tmp_path):
    def draw(result, *options):
        barn("plot", save(result), "-o", tmp_path / "plot.png", *options)
        return np.array(Image.open(tmp_path / "plot.png").convert("RGB")).astype(int)

    return draw
