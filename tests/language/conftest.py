import pytest

from language.events import make_events, write_events


@pytest.fixture(scope="session")
def events():
    return make_events(seed=1, count=60)


@pytest.fixture(scope="session")
def data(events, tmp_path_factory):
    return write_events(tmp_path_factory.mktemp("events") / "events.root", events)
