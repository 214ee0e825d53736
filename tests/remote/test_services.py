"""What real services ask of a client: finding and guarding the token, patience, collections and redirects."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from barn.errors import Error
from harness import BARN
from remote.stream import CONTENT, Stream, save, scattered
from remote.test_http import Handler, Server, certify
from servers import Relay, Xrootd


class Strict(Handler):
    """WebDAV that makes no collection unasked, and first gives the answers in `server.refusals`."""

    def refuses(self):
        if self.server.refusals:
            status, headers = self.server.refusals.pop(0)
            self.answer(status, **headers)
            return True
        return False

    def create(self, path, content):
        if path.rpartition("/")[0] not in self.server.files:
            return self.answer(409)
        self.server.files[path] = content
        self.answer(201)

    def do_GET(self):
        if not self.refuses():
            super().do_GET()

    def do_MKCOL(self):
        self.create(self.path.rstrip("/"), None)

    def do_PUT(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.refuses():
            self.create(self.path, content)

    def do_MOVE(self):
        self.create(self.headers["Destination"].removeprefix(self.server.base), self.server.files.pop(self.path))


@pytest.fixture
def server():
    with Server() as server:
        server.RequestHandlerClass, server.refusals, server.files = Strict, [], {"": None}
        yield server


def test_the_token_is_found_in_the_order_of_wlcg(server, monkeypatch, tmp_path):
    monkeypatch.setenv("BARN_TOKEN_HOSTS", "127.0.0.1")
    (tmp_path / f"bt_u{os.geteuid()}").write_text("usual\n")
    (tmp_path / "named").write_text("named\n")
    settings = [("XDG_RUNTIME_DIR", tmp_path), ("BEARER_TOKEN_FILE", tmp_path / "named")]
    for name, value in [*settings, ("BEARER_TOKEN", " "), ("BEARER_TOKEN", "given")]:
        monkeypatch.setenv(name, str(value))
        Stream(f"{server.base}/plain")
    assert server.tokens == ["Bearer usual", "Bearer named", "Bearer named", "Bearer given"]


def test_a_busy_web_server_is_waited_for(server, monkeypatch):
    monkeypatch.setenv("BARN_TIMEOUT", "1")
    server.refusals = [(429, {}), (503, {"Retry_After": "1"})]
    start = time.monotonic()
    stream = Stream(f"{server.base}/plain")
    assert time.monotonic() - start >= 1
    server.refusals = [(429, {})]
    stream.check(scattered(500))
    server.refusals = [(429, {"Retry_After": "86400"})]
    with pytest.raises(Error, match="busy"):
        stream.all()


def test_an_upload_makes_its_collections_and_starts_again_when_put_off(server):
    server.refusals = [(429, {})]
    save(server.base.replace("http", "dav") + "/a/b/c/file", CONTENT[:9000])
    assert server.files == {"": None, "/a": None, "/a/b": None, "/a/b/c": None, "/a/b/c/file": CONTENT[:9000]}


def test_dav_with_a_real_server(xrootd):
    save(url := xrootd.url("dav", "dav/deep/file"), CONTENT)
    assert Stream(url).all() == CONTENT


def test_a_redirect_is_remembered_until_its_target_fails(server):
    with Server() as redirector:
        redirector.target = f"{server.base}/plain"
        stream = Stream(f"{redirector.base}/redirect")
        stream.check(scattered(500))
        assert len(redirector.tokens) == 1
        server.refusals = [(403, {})]
        for count in 5, 6:
            stream.check(scattered(count))
        assert len(redirector.tokens) == 2


def scan(url, **settings):
    command = [BARN, "scan", "x", url, "--json"]
    return subprocess.run(command, env={**os.environ, **settings}, capture_output=True, text=True, timeout=60)


@pytest.mark.system
def test_a_busy_xrootd_is_waited_for_as_long_as_the_user_allows(xrootd):
    (xrootd.directory / "busy.csv").write_text("x\n42\n")
    with Relay(xrootd, waits=[3]) as relay:
        assert "42" in scan(relay.url("root", "busy.csv"), BARN_TIMEOUT="1").stdout
        assert relay.connections == 1
        relay.waits = [3] * 100
        assert (
            "XRD_REQUESTTIMEOUT" in scan(relay.url("root", "busy.csv"), BARN_TIMEOUT="1", XRD_REQUESTTIMEOUT="2").stderr
        )


@pytest.mark.system
@pytest.mark.parametrize("connected", [False, True])
def test_patience_is_not_for_a_server_that_is_frozen_at_the_opening(monkeypatch, connected):
    monkeypatch.setenv("BARN_TIMEOUT", "1")
    with Xrootd() as frail:
        (frail.directory / "x").write_text("x")
        if connected:
            Stream(frail.url("root", "x")).all()
        frail.process.send_signal(signal.SIGSTOP)
        with pytest.raises(Error, match=frail.url("root", "x")):
            Stream(frail.url("root", "x"))


@pytest.mark.system
def test_xrootd_gets_the_token_only_if_it_is_named(xrootd):
    home = xrootd.home  # which the server's user may read
    authority = certify(home, "authority")
    certificate = Path(certify(home, "server", authority))
    certificate.chmod(0o600)
    os.chown(certificate, home.stat().st_uid, -1)
    subprocess.run(["openssl", "rehash", home], check=True, capture_output=True)
    settings = f"xrd.tls {certificate} {certificate}\nxrd.tlsca noverify\nxrootd.tls capable all\n"
    source = Path(__file__).with_name("token_check.cc")
    subprocess.run(["c++", "-shared", "-fPIC", source, "-o", home / "check.so"], check=True)
    settings += f"xrootd.seclib libXrdSec.so\nsec.protocol ztn -tokenlib {home}/check.so\n"
    token = {"BEARER_TOKEN": "eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0.e30.x", "X509_CERT_DIR": str(home)}
    with Xrootd(settings) as guarded:
        (guarded.directory / "x.csv").write_text("x\n42\n")
        url = guarded.url("root", "x.csv")
        named = scan(url, **token, BARN_TOKEN_HOSTS="127.0.0.1")
        assert "42" in named.stdout, named.stderr
        for ending, more in ("", {}), ("?xrd.wantprot=ztn", {}), ("", {"XrdSecPROTOCOL": "ztn"}):
            refused = scan(url + ending, **token, **more)
            assert refused.returncode == 1 and "BARN_TOKEN_HOSTS" in refused.stderr
