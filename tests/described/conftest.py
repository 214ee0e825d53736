import pytest
from described.toy_samples import Toys


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    return Toys(tmp_path_factory.mktemp("described"))
