import pytest
from grid.rig import Server


@pytest.fixture
def server(tmp_path):
    """A server with no pilots."""
    with Server(tmp_path) as started:
        yield started


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    """The whole system on one machine."""
    with Server(tmp_path_factory.mktemp("system"), "--pilots", 2) as started:
        yield started
