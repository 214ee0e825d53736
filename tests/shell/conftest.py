import pytest
from shell.sessions import Shell


@pytest.fixture(scope="module")
def four_ranks(tmp_path_factory):
    with Shell(4, tmp_path_factory.mktemp("shell")) as session:
        yield session


@pytest.fixture
def shell(four_ranks, tmp_path):
    """A session on four ranks, in the test's own directory."""
    return four_ranks.move_to(tmp_path)
