"""The ways in which web servers differ, redirects, and credentials."""

import http.server
import ssl
import subprocess
import threading
from urllib.parse import urlsplit

import pytest
from barn.errors import Error, NotFoundError
from remote.stream import CONTENT, Stream, scattered


class Handler(http.server.BaseHTTPRequestHandler):
    """Serves one file in the manner that the path names."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "ETag": self.server.etag, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def send_ranges(self, spans, extra=b""):
        content = self.server.content
        parts = [(f"bytes {a}-{min(b, len(content) - 1)}/{len(content)}", content[a : b + 1]) for a, b in spans]
        if len(parts) == 1:
            return self.answer(206, parts[0][1], Content_Range=parts[0][0])
        body = b"".join(f"\r\n--cut\r\nContent-Range: {span}\r\n\r\n".encode() + extra + data for span, data in parts)
        self.answer(206, body + b"\r\n--cut--\r\n", Content_Type="multipart/byteranges; boundary=cut")

    def do_GET(self):
        server, manner = self.server, urlsplit(self.path).path.split("/")[1]
        spans = [tuple(map(int, span.split("-"))) for span in self.headers["Range"].removeprefix("bytes=").split(",")]
        server.tokens.append(self.headers["Authorization"])
        server.longest_list = max(server.longest_list, len(spans))
        if manner.isdigit():
            return self.answer(int(manner))
        if manner == "redirect":
            return self.answer(302, b"moved", Location=server.target)
        if manner == "busy" and len(server.tokens) % 3 == 1:
            return self.answer(503)
        if manner == "no-ranges" or (manner == "whole-for-lists" and len(spans) > 1):
            return self.answer(200, server.content)
        if (manner == "refuses-lists" and len(spans) > 1) or not server.content:
            return self.answer(416)
        changed = {"first-only": spans[:1], "reversed": spans[::-1], "joined": [(spans[0][0], spans[-1][1])]}
        self.send_ranges(changed.get(manner, spans), b"xx" if manner == "garbled" else b"")


class Server(http.server.ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.content, self.etag, self.tokens, self.longest_list = CONTENT, '"1"', [], 0
        self.base = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        """barn hangs up on an answer that it does not want."""

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.mark.parametrize(
    "manner", ["plain", "reversed", "joined", "first-only", "whole-for-lists", "refuses-lists", "no-ranges", "busy"]
)
def test_every_kind_of_server_gives_the_same_bytes(server, manner):
    stream = Stream(f"{server.base}/{manner}/a file.root")
    stream.check(scattered(90))
    assert stream.all() == CONTENT
    assert manner != "no-ranges" or len(server.tokens) == 1


def test_ranges_share_requests_of_a_size_that_servers_take(server):
    Stream(f"{server.base}/plain").check(scattered(1000, longest=10))
    assert len(server.tokens) <= 7 and server.longest_list == 200


@pytest.mark.parametrize("manner", ["plain", "no-ranges"])
@pytest.mark.parametrize("size", [0, 1, 4095, 4096, 4097])
def test_small_files(server, manner, size):
    server.content = CONTENT[:size]
    assert Stream(f"{server.base}/{manner}").all() == CONTENT[:size]


@pytest.mark.parametrize(
    ("status", "kind", "message"),
    [(404, NotFoundError, "no such file"), (403, Error, "denies access.*BEARER_TOKEN"), (400, Error, "HTTP 400")],
)
def test_a_refusal_is_final_and_names_the_url(server, status, kind, message):
    with pytest.raises(kind, match=f"{server.base}/{status}.*{message}"):
        Stream(f"{server.base}/{status}")
    assert len(server.tokens) == 1


def test_a_garbled_answer_is_never_taken_for_data(server, monkeypatch):
    monkeypatch.setenv("BARN_TIMEOUT", "1")
    with pytest.raises(Error, match="wrong length|silent"):
        Stream(f"{server.base}/garbled").check([(5000, 100), (9000, 100)])


@pytest.mark.parametrize("change", [{"etag": '"2"'}, {"content": CONTENT + b"more"}])
def test_a_file_that_is_replaced_while_it_is_read(server, change):
    stream = Stream(f"{server.base}/plain")
    vars(server).update(change)
    with pytest.raises(Error, match="changed on the server"):
        stream.all()


def test_redirects_are_followed_but_the_token_stays_behind(server, monkeypatch):
    monkeypatch.setenv("BEARER_TOKEN", "secret")
    monkeypatch.setenv("BARN_TOKEN_HOSTS", "*")
    with Server() as other:
        server.target = f"{other.base}/plain"
        Stream(f"{server.base}/redirect").check(scattered(5))
    assert set(server.tokens) == {"Bearer secret"} and set(other.tokens) == {None}


def test_a_redirect_cannot_loop_or_lead_to_a_local_file(server, tmp_path):
    (tmp_path / "private").write_text("private")
    for target, message in (f"{server.base}/redirect", "redirects"), (f"file://{tmp_path}/private", "file"):
        server.target = target
        with pytest.raises(Error, match=message):
            Stream(f"{server.base}/redirect")


def test_the_token_file_is_read_again_when_it_is_renewed(server, monkeypatch, tmp_path):
    monkeypatch.setenv("BARN_TOKEN_HOSTS", "127.0.0.1")
    monkeypatch.setenv("BEARER_TOKEN_FILE", str(token := tmp_path / "token"))
    with pytest.raises(Error, match="BEARER_TOKEN_FILE"):
        Stream(f"{server.base}/plain")
    token.write_text("first\n")
    stream = Stream(f"{server.base}/plain")
    token.write_text("second\r\n")
    stream.all()
    assert server.tokens == ["Bearer first", "Bearer second"]
    token.write_text("one\r\nX-Other: header")
    with pytest.raises(Error, match="not one word"):
        stream.all()


def test_no_token_is_sent_in_the_clear_to_another_machine(server, monkeypatch):
    """The test's server stands in as the proxy, so the name is never looked up."""
    monkeypatch.setenv("BEARER_TOKEN", "secret")
    monkeypatch.setenv("BARN_TOKEN_HOSTS", "*")
    monkeypatch.setenv("http_proxy", server.base)
    with pytest.raises(Error, match="only over https"):
        Stream("http://data.invalid/401")
    assert server.tokens == [None]


def certify(directory, name, issuer=None):
    """Writes NAME.pem, which holds a key and its certificate, as a grid proxy does."""
    signing = ["-CA", issuer, "-CAkey", issuer] if issuer else []
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout - -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", "req", "-x509", *key.split(), "-subj", f"/CN={name}", *signing]
    (directory / f"{name}.pem").write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    return str(directory / f"{name}.pem")


def test_https_checks_the_server_and_presents_the_proxy(monkeypatch, tmp_path):
    authority = certify(tmp_path, "authority")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority)
    tls.load_cert_chain(certify(tmp_path, "server", authority))
    tls.verify_mode = ssl.CERT_REQUIRED
    with Server(tls) as server:
        monkeypatch.setenv("X509_USER_PROXY", certify(tmp_path, "user", authority))
        with pytest.raises(Error, match="certificate.*X509_CERT_DIR"):
            Stream(f"{server.base}/plain")
        subprocess.run(["openssl", "rehash", tmp_path], check=True, capture_output=True)
        monkeypatch.setenv("X509_CERT_DIR", str(tmp_path))
        Stream(f"{server.base}/plain").check(scattered(5))
        monkeypatch.setenv("X509_USER_PROXY", certify(tmp_path, "stranger"))
        monkeypatch.setenv("BARN_TIMEOUT", "1")
        with pytest.raises(Error, match=server.base):
            Stream(f"{server.base}/plain")


def test_the_token_goes_only_to_hosts_that_the_user_or_the_site_has_named(monkeypatch, tmp_path):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate := certify(tmp_path, "server"))
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    monkeypatch.setenv("BEARER_TOKEN", "secret")
    with Server(tls) as server:

        def is_sent(url=server.base, **settings):
            with monkeypatch.context() as patch, pytest.raises(Error) as denial:
                for name, value in settings.items():
                    patch.setenv(name, str(value))
                Stream(f"{url}/401")
            sent = server.tokens.pop() == "Bearer secret"
            assert ("BARN_TOKEN_HOSTS" in str(denial.value)) != sent
            return sent

        assert not is_sent()
        assert not is_sent(BARN_TOKEN_HOSTS="127.0.0, 27.0.0.1,*.invalid")
        assert not is_sent(server.base.replace("//", "//data.invalid@"), BARN_TOKEN_HOSTS="data.invalid")
        assert is_sent(BARN_TOKEN_HOSTS="data.invalid, 127.0.0.*")
        assert is_sent(BARN_STORE=server.base)
        for place, sent in (server.base, True), ("data.invalid/127.0.0.1", False):
            (tmp_path / "rules").write_text(f"read /store/* https {place}\n")
            assert is_sent(BARN_RULES=tmp_path / "rules") == sent
