"""Both protocols against a real xrootd: reading, writing, and a server that fails."""

import signal
import threading

import pytest
from barn.errors import Error, NotFoundError
from remote.stream import CONTENT, Stream, save, scattered
from servers import Relay, Xrootd

pytestmark = pytest.mark.parametrize("scheme", ["root", "http"])


@pytest.fixture
def frail():
    """A server that the test may kill."""
    with Xrootd() as server:
        (server.directory / "content").write_bytes(CONTENT)
        yield server


def test_more_and_larger_ranges_than_one_request_takes(xrootd, scheme):
    (xrootd.directory / "content").write_bytes(CONTENT)
    stream = Stream(xrootd.url(scheme, "content"))
    stream.check(scattered(2500, longest=300))
    stream.check([(1, 4_500_000), (4_600_000, 5)])


def test_small_files(xrootd, scheme):
    for size in 0, 1, 4095, 4096, 4097:
        (xrootd.directory / f"small{size}").write_bytes(CONTENT[:size])
        assert Stream(xrootd.url(scheme, f"small{size}")).all() == CONTENT[:size]


def test_a_missing_file(xrootd, scheme):
    with pytest.raises(NotFoundError, match=xrootd.url(scheme, "absent")):
        Stream(xrootd.url(scheme, "absent"))


def test_files_share_connections(xrootd, scheme):
    (xrootd.directory / "shared").write_bytes(CONTENT[:10_000])
    with Relay(xrootd) as relay:
        for _ in range(20):
            Stream(relay.url(scheme, "shared")).all()
    assert relay.connections == 1


def test_an_upload_appears_whole_and_replaces_only_if_allowed(xrootd, scheme):
    url, path = xrootd.url(scheme, f"{scheme}/new/file"), xrootd.directory / scheme / "new/file"
    save(url, CONTENT * 2, new=True)
    with pytest.raises(Error, match="exists"):
        save(url, b"other", new=True)
    assert path.read_bytes() == CONTENT * 2
    save(url, b"other")
    assert path.read_bytes() == b"other" and list(path.parent.iterdir()) == [path]


def test_a_server_that_is_killed_and_restarted_costs_a_retry(frail, scheme, monkeypatch):
    monkeypatch.setenv("BARN_TIMEOUT", "60")
    with Relay(frail, after=1_000_000, interrupt=lambda: (frail.kill(), frail.start())) as relay:
        assert Stream(relay.url(scheme, "content")).all() == CONTENT
    assert relay.after is None and relay.connections > 1


def test_a_server_that_is_away_for_a_while_is_waited_for(frail, scheme, monkeypatch):
    monkeypatch.setenv("BARN_TIMEOUT", "60")
    stream = Stream(frail.url(scheme, "content"))
    frail.kill()
    restart = threading.Timer(0.3, frail.start)
    restart.start()
    assert stream.all() == CONTENT
    restart.join()


def test_a_dead_server_is_given_up(frail, scheme, monkeypatch):
    frail.kill()
    monkeypatch.setenv("BARN_TIMEOUT", "1")
    with pytest.raises(Error, match=rf"{frail.url(scheme, 'content')}.*tried \d+ times"):
        Stream(frail.url(scheme, "content"))


def test_a_frozen_server_is_given_up(frail, scheme, monkeypatch):
    monkeypatch.setenv("BARN_TIMEOUT", "1")
    stream = Stream(frail.url(scheme, "content"))
    frail.process.send_signal(signal.SIGSTOP)
    with pytest.raises(Error, match="BARN_TIMEOUT"):
        stream.all()


def test_the_next_replica_takes_over(xrootd, frail, scheme, monkeypatch):
    monkeypatch.setenv("BARN_TIMEOUT", "2")
    (xrootd.directory / "content").write_bytes(CONTENT)
    stream = Stream(frail.url(scheme, "absent"), frail.url(scheme, "content"), xrootd.url(scheme, "content"))
    frail.kill()
    assert stream.all() == CONTENT
