"""The NaNs in written rows do not depend on the CPU."""

import h5py
import numpy as np
import uproot
from harness import barn


def test_a_computed_nan_is_the_plain_one_and_a_copied_one_keeps_its_bits(tmp_path):
    marked = [0xFFF8_0000_0000_07A2, 0x7FF8_0000_0000_0001]
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["x"], file["y"] = np.array(marked, "u8").view("f8"), [1.0, 2.0]
    (tmp_path / "a.barn").write_text("keep(x=x, doubled=2 * x, root=sqrt(-y), negated=-sqrt(-y), folded=inf - inf)")
    barn("run", "a.barn", "in.h5", "-o", "rows.root", cwd=tmp_path)
    with uproot.open(tmp_path / "rows.root") as file:
        found = {name: values.view("u8").tolist() for name, values in file["Events"].arrays(library="np").items()}
    assert found.pop("x") == marked
    assert found == dict.fromkeys(["doubled", "root", "negated", "folded"], [0x7FF8_0000_0000_0000] * 2)
