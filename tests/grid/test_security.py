"""Who may do what, on every route."""

import contextlib
import hashlib
import re
import socket
import sqlite3
import ssl
import subprocess
import time
from pathlib import Path

import pytest
from grid.rig import Caller, Server, eventually, gate, process_of
from harness import PROJECT

PEOPLE = {"user", "admin"}
PUBLIC = {"GET /", "GET /page.js", "GET /page.css"}
ALLOWED = {
    "POST /api/jobs": PEOPLE,
    "POST /api/jobs/status": PEOPLE,
    "POST /api/jobs/kill": PEOPLE,
    "POST /api/jobs/delete": PEOPLE,
    "POST /api/jobs/resubmit": PEOPLE,
    "POST /api/jobs/#/follow": PEOPLE,
    "POST /api/productions": PEOPLE,
    "POST /api/jobs/list": PEOPLE,
    "GET /api/jobs/#": PEOPLE,
    "GET /api/jobs/#/output": PEOPLE,
    "PUT /api/files/*": PEOPLE,
    "POST /api/software": PEOPLE,
    "GET /api/software": PEOPLE,
    "POST /api/replicas": PEOPLE,
    "POST /api/replicas/find": PEOPLE,
    "POST /api/credential": PEOPLE,
    "GET /api/tokens": PEOPLE,
    "POST /api/tokens/revoke": PEOPLE,
    "GET /api/overview": PEOPLE,
    "GET /metrics": PEOPLE,
    "POST /api/tokens": {"admin"},
    "POST /api/shares": {"admin"},
    "POST /api/nodes/aside": {"admin"},
    "POST /api/pilots": PEOPLE | {"pilot"},
    "POST /api/pilots/ticket": PEOPLE | {"pilot"},
    "GET /api/runtime": PEOPLE | {"pilot"},
    "GET /api/runtime.tar.gz": PEOPLE | {"pilot"},
    "POST /api/pilot/sync": {"enrolled"},
    "POST /api/pilot/leave": {"enrolled"},
    "POST /api/attempts/#/#/result": {"enrolled"},
    "POST /api/attempts/#/#/claim": {"enrolled"},
    "POST /api/attempts/#/#/printed": {"enrolled"},
    "POST /api/attempts/#/#/farewell": {"enrolled"},
    "PUT /api/attempts/#/#/output": {"enrolled"},
    "GET /api/attempts/#/#/files/*": {"enrolled"},
}


def test_the_table_above_has_every_route():
    source = "".join(path.read_text() for path in (PROJECT / "apps/grid/server").glob("*.c"))
    assert {" ".join(route) for route in re.findall(r'\{"([A-Z]+)", "(/[^"]*)"', source)} == {*ALLOWED, *PUBLIC}


def test_every_route_refuses_bad_credentials_and_wrong_roles(server):
    admin = server.admin
    roles = {
        "admin": admin,
        "user": server.user("ana"),
        "pilot": server.user("pc", role="pilot"),
        "enrolled": admin.enrol(),
    }
    revoked = admin("/api/tokens", {"name": "gone", "role": "admin"})
    orphan = Caller(revoked["config"]).enrol()
    server.grid("revoke", revoked["id"])
    expired = server.user("late", role="admin", lifetime=0)
    stolen_hash = admin.with_token(hashlib.sha256(admin.config["token"].encode()).hexdigest())
    invalid = [admin.with_token(None), stolen_hash, Caller(revoked["config"]), orphan, expired]
    for route, allowed in ALLOWED.items():
        method, path = route.replace("#", "1").replace("*", "0" * 64).split()
        body = None if method == "GET" else {}
        assert [caller.send(method, path, body)[0] for caller in invalid] == [401] * len(invalid), route
        for role, caller in roles.items():
            if role not in allowed:
                assert caller.send(method, path, body)[0] == 403, (route, role)
            elif "runtime" not in route:
                assert caller.send(method, path, body)[0] in (200, 400, 404), (route, role)


def test_a_user_sees_only_their_own(server):
    ana, ben = server.user("ana"), server.user("ben")
    sandbox = ana.store(b"private")
    id = ana.submit(name="private", production="private", sandbox=sandbox, count=2)
    ana("/api/software", {"name": "private", "version": "1", "hash": sandbox})
    ana("/api/replicas", {"replicas": {"name": "/store/f", "site": "a", "url": "/private"}})
    pilot = ana.enrol()
    pilot.take()
    assert pilot.send("PUT", f"/api/attempts/{id}/1/output", b"private")[0] == 200
    pilot.finish()
    assert ana.send("GET", f"/api/jobs/{id}/output") == (200, b"private")

    for route in ["status", "kill", "delete", "resubmit"]:
        ben(f"/api/jobs/{route}", {"ids": id}, 404)
    ben(f"/api/jobs/{id}", status=404)
    ben(f"/api/jobs/{id}/follow", {"attempt": 1, "stream": "stdout", "offset": 0}, 404)
    assert ben("/api/productions", {}) == {"productions": []}
    ben(f"/api/jobs/{id}/output", status=404)
    ben("/api/jobs/list", {"owner": "ana"}, 403)
    ben("/api/jobs", {"jobs": {"command": "true", "sandbox": sandbox}}, 400)
    ben("/api/jobs", {"jobs": {"command": "true", "after": id}}, 400)
    ben("/api/software", {"name": "mine", "version": "1", "hash": sandbox}, 404)
    ben("/api/replicas", {"replicas": {"name": "/store/f", "site": "a"}, "remove": True})
    assert ana("/api/replicas/find", {"names": "/store/f"}) == {"/store/f": [{"site": "a", "url": "/private"}]}
    ben("/api/tokens/revoke", {"id": ana("/api/tokens")["tokens"][0]["id"]}, 404)
    ben("/api/pilots", {"proof": "0" * 64, "settings": {"node": "n", "user": "ana"}}, 403)
    assert ben("/api/replicas/find", {"names": "/store/f"}) == {"/store/f": []}
    assert ben("/api/jobs/list", {})["jobs"] == []
    for path in ["/api/overview", "/metrics", "/api/software", "/api/tokens"]:
        assert b'"ana"' in ana.send("GET", path)[1] and b'"ana"' not in ben.send("GET", path)[1]


def test_a_pilot_reaches_only_the_job_that_it_holds(server):
    ana = server.user("ana")
    held, other = ana.store(b"held"), ana.store(b"other")
    id = ana.submit({"command": "true", "sandbox": held}, {"command": "true", "sandbox": other})
    pilot, stranger = server.admin.enrol(), server.admin.enrol()
    assert (pilot.take(), stranger.take()) == ([id], [id + 1])
    attempt = f"/api/attempts/{id}/1"
    assert pilot.send("GET", f"{attempt}/files/{held}") == (200, b"held")
    assert pilot.send("GET", f"{attempt}/files/{other}")[0] == 404
    for method, route, body in [
        ("GET", f"files/{held}", None),
        ("PUT", "output", b"x"),
        ("POST", "claim", {}),
        ("POST", "result", {"outcome": "done"}),
    ]:
        assert stranger.send(method, f"{attempt}/{route}", body)[0] == 404
    stranger.held.append({"job": id, "attempt": 1, "cpu": 9})
    stranger.sync()
    assert (ana.job(id)["state"], ana.job(id)["cpu"]) == ("running", 0)
    pilot.finish()
    assert pilot.send("GET", f"{attempt}/files/{held}")[0] == 409


def test_a_pilot_token_can_be_held_to_a_site_and_a_user(server):
    server.grid("token", "pc", "--role", "pilot", "--site", "north", "--user", "ana", "-o", "pc.conf")
    assert (server.home / "pc.conf").stat().st_mode & 0o077 == 0
    for option, message in [("--site", "only at the site north"), ("--user", "serves only ana")]:
        assert message in server.barn("grid", "pilot", "--config", "pc.conf", option, "other", status=1).stderr
    assert "pilot" in server.grid("token").splitlines()[2].split()


def test_a_pilot_ends_with_its_credential(server):
    sponsor = server.user("pc", role="pilot")
    sponsor.enrol()
    server.kill()
    with contextlib.closing(sqlite3.connect(server.directory / "grid.db")) as database, database:
        assert database.execute("UPDATE pilots SET expires = 1 WHERE expires > 1").rowcount == 1
    server.start()
    assert eventually(lambda: server.admin.pilots("ended"))[0]["reason"] == "its credential expired"


def test_tokens_are_hashed_at_rest(server):
    tokens = [server.user("ana").config["token"], server.admin.enrol().config["token"], server.admin.config["token"]]
    files = [path for path in server.directory.rglob("*") if path.is_file() and path.name != "server.json"]
    assert all(path.stat().st_mode & 0o077 == 0 for path in files)
    stored = b"".join(path.read_bytes() for path in files if path != server.config)
    for token in tokens:
        assert token.encode() not in stored and hashlib.sha256(token.encode()).hexdigest().encode() in stored


def test_a_job_gets_the_users_credential_and_not_the_pilots(server, tmp_path, monkeypatch):
    monkeypatch.setenv("BARN_TOKEN_HOSTS", "data.invalid")
    (tmp_path / "token").write_text("data-token")
    (tmp_path / "proxy").write_text("data-proxy")
    server.grid("credential", "--token", "token", "--proxy", "proxy")
    monkeypatch.delenv("BARN_TOKEN_HOSTS")
    config = server.user("pc", role="pilot").config
    pilot = server.pilot(config, env={"SITE_SECRET": "x"}, writable=str(tmp_path))
    show = "cat $BEARER_TOKEN_FILE $X509_USER_PROXY; echo; env; cat ../order.json"
    id = server.admin.submit(command=f"{show}; echo $$ >{tmp_path}/pid; {gate(tmp_path / 'go')}")
    job = process_of(tmp_path / "pid")
    wrapper = Path(f"/proc/{job}/stat").read_text().split()[3]
    assert not [fd for fd in Path(f"/proc/{job}/fd").glob("[0-2]") if "socket" in str(fd.readlink())]
    seen = b"".join(Path(f"/proc/{pid}/cmdline").read_bytes() for pid in [pilot.pid, wrapper, job]).decode()
    (tmp_path / "go").touch()
    printed = server.admin.wait(id)["history"][0]["stdout"]
    assert printed.startswith("data-tokendata-proxy\n") and "\nBARN_TOKEN_HOSTS=data.invalid\n" in printed
    assert not re.search("[0-9a-f]{64}|BARN_GRID|SITE_SECRET", seen + printed)
    server.grid("credential", "--remove")
    assert server.run(command='test -z "$BEARER_TOKEN_FILE"')["state"] == "done"


def test_tls_always(server, tmp_path):
    port = int(server.admin.config["url"].rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port)) as plain, contextlib.suppress(ConnectionResetError):
        plain.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert not plain.recv(100).startswith(b"HTTP")
    unsafe = server.save({**server.admin.config, "url": f"http://127.0.0.1:{port}"})
    assert "https://" in server.barn("grid", "status", "--config", unsafe, status=2).stderr
    with Server(tmp_path / "other") as other:
        impostor = server.save({**server.admin.config, "url": other.admin.config["url"]})
        assert "certificate" in server.barn("grid", "status", "--config", impostor, status=1).stderr


def make_certificate(directory, name, subject, issuer=None, days=1, extension="basicConstraints=CA:FALSE"):
    def openssl(*words):
        subprocess.run(["openssl", *map(str, words)], cwd=directory, check=True, capture_output=True)

    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key", "-subj", subject]
    openssl("req", *key, "-out", f"{name}.csr")
    (directory / "extension").write_text(extension)
    signer = ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"] if issuer else ["-signkey", f"{name}.key"]
    openssl(
        "x509", "-req", "-in", f"{name}.csr", *signer, "-days", days, "-extfile", "extension", "-out", f"{name}.pem"
    )
    return directory / f"{name}.pem", directory / f"{name}.key"


def test_certificates(tmp_path):
    authority, _ = make_certificate(
        tmp_path, "ca", "/CN=lab", extension="basicConstraints=critical,CA:TRUE\nkeyUsage=keyCertSign"
    )
    own, own_key = make_certificate(tmp_path, "server", "/CN=server", "ca", extension="subjectAltName=IP:127.0.0.1")
    good = make_certificate(tmp_path, "good", "/O=lab/CN=ana", "ca")
    bad = [
        make_certificate(tmp_path, "self-signed", "/O=lab/CN=ana"),
        make_certificate(tmp_path, "expired", "/O=lab/CN=ana", "ca", days=0),
        make_certificate(tmp_path, "unknown", "/O=lab/CN=ben", "ca"),
    ]
    time.sleep(1)  # OpenSSL makes no certificate that has expired already
    files = {"client_ca": authority, "ca": authority, "certificate": own, "key": own_key}
    with Server(tmp_path, **{key: str(path) for key, path in files.items()}) as server:
        server.grid("token", "ana", "--subject", "CN=ana,O=lab")
        anonymous = {**server.admin.config, "token": None}
        config = server.save({**anonymous, "certificate": "good.pem", "key": "good.key"})
        id = server.grid("submit", "--config", config, "--", "true").strip()
        server.grid("pilot", "--config", config, "--mode", "one")
        assert (server.admin.job(id)["owner"], server.admin.job(id)["state"]) == ("ana", "done")
        for certificate in bad:
            with contextlib.suppress(ssl.SSLError):
                Caller(anonymous, certificate)("/api/overview", status=401)
        server.admin.with_token("x509:CN=ana,O=lab")("/api/overview", status=401)
        form = {"Content-Type": "text/plain"}
        assert Caller(anonymous, good).send("POST", "/api/jobs/kill", {"ids": 1}, form)[0] == 415
        for i, subject in enumerate(["/DC=org/O=lab, inc/CN=ben b", "/O=lab/CN=host/pc/emailAddress=a@b.org"]):
            certificate = make_certificate(tmp_path, f"slashes{i}", subject.replace("/pc", r"\/pc"), "ca")
            server.grid("token", f"user{i}", "--subject", subject)
            assert Caller(anonymous, certificate)("/api/overview")["you"] == f"user{i}"
        assert "write it as" in server.barn("grid", "token", "ben", "--subject", "ben", status=1).stderr
        for site in ["cross-site", "same-site"]:
            assert (
                Caller(anonymous, good).send("POST", "/api/jobs/kill", {"ids": 1}, {"Sec-Fetch-Site": site})[0] == 403
            )
        server.grid("revoke", 2)
        assert "revoked" in server.barn("grid", "status", "--config", config, status=1).stderr


@pytest.mark.parametrize("path", ["/api/files/../client.conf", "/api/files/%2e%2e%2fgrid.db", "/../client.conf"])
def test_paths_lead_nowhere(system, path):
    assert [system.admin.send(method, path)[0] for method in ["GET", "PUT"]] == [404, 404]
