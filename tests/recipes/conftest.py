import json

import awkward as ak
import numpy as np
import pytest
import uproot
from harness import barn


@pytest.fixture
def kept(tmp_path):
    """Runs a text on a file, or on a dict of columns and collections, and gives the kept rows."""

    def run(text, source, *options):
        if isinstance(source, dict):
            with uproot.recreate(tmp_path / "in.root") as file:
                file.mktree("Events", {name: ak.Array(x).type.content for name, x in source.items()}).extend(source)
            source = tmp_path / "in.root"
        (tmp_path / "a.barn").write_text(text)
        done = barn("run", tmp_path / "a.barn", source, "-o", tmp_path / "rows.jsonl", "--force", *options)
        assert "no input has" not in done.stderr
        return ak.Array([json.loads(line) for line in (tmp_path / "rows.jsonl").read_text().splitlines()])

    return run


@pytest.fixture
def agree(request):
    """Compares lists of any depth, relative to the expected values or to `floor`. `pytest -s` shows the differences."""

    def compare(got, wanted, tolerance, floor=0.0):
        got, wanted = ak.Array(got), ak.Array(wanted)
        for axis in range(1, wanted.ndim):
            assert ak.num(got, axis).tolist() == ak.num(wanted, axis).tolist()
        got, wanted = (np.asarray(ak.flatten(x, axis=None), float) for x in (got, wanted))
        assert len(got) == len(wanted) > 0
        largest = np.max(np.abs(got - wanted) / np.maximum(np.abs(wanted), max(floor, 1e-300)))
        print(f"{request.node.name}: {len(got)} values differ by at most {largest:.1e}")
        assert largest <= tolerance

    return compare
