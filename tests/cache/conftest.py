import pytest
from cache.rig import ANALYSIS, Place, write_events


@pytest.fixture
def place(tmp_path):
    write_events(tmp_path / "a.root")
    (tmp_path / "a.barn").write_text(ANALYSIS)
    return Place(tmp_path)
