"""A web page on the loopback interface that shows the latest picture.

Other users of the machine can reach that interface too, so the address holds a secret.
"""

from __future__ import annotations

import contextlib
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

_LONGEST_WAIT = 25  # seconds that a request for the next picture is held

_PAGE = b"""<!doctype html>
<meta charset="utf-8">
<title>barn</title>
<style>
  body { margin: 0; height: 100vh; display: grid; place-items: center }
  html { background: #14161c; color: #ddd; font: 1rem sans-serif }
  img { max-width: 100vw; max-height: 94vh }
</style>
<img hidden alt="The latest picture">
<p role="status">Waiting for a picture</p>
<script type="module">
  const image = document.querySelector("img"), note = document.querySelector("p");
  for (let seen = "0"; ; ) {
    try {
      const reply = await fetch("picture.png?after=" + seen);
      if (!reply.ok) throw new Error(reply.statusText);
      if (reply.status == 204) continue;
      const old = image.src;
      image.src = URL.createObjectURL(await reply.blob());
      URL.revokeObjectURL(old);
      image.hidden = false;
      seen = reply.headers.get("Picture-Number");
      note.textContent = "Picture " + seen;
    } catch {
      note.textContent = "The shell does not answer";
      await new Promise(wake => setTimeout(wake, 2000));
    }
  }
</script>
"""

_secret = secrets.token_urlsafe(16)
_changed = threading.Condition()
_latest = 0, b""  # the picture's number, and its content
_server: ThreadingHTTPServer | None = None
_servers: dict[int, ThreadingHTTPServer] = {}  # by port; pages that are open stay alive


class _Handler(BaseHTTPRequestHandler):
    timeout = 60

    def do_GET(self) -> None:
        secret, _, rest = self.path.removeprefix("/").partition("/")
        name, _, seen = rest.partition("?after=")
        if not secrets.compare_digest(secret.encode(), _secret.encode()) or name not in ("", "picture.png"):
            self.send_error(HTTPStatus.NOT_FOUND, explain="Use the whole address that barn.watch() returned")
        elif not name:
            self._send("text/html", _PAGE)
        else:
            with _changed:
                is_new = _changed.wait_for(lambda: str(_latest[0]) != seen, _LONGEST_WAIT)
                number, png = _latest
            self._send("image/png", png if is_new else b"", number)

    def _send(self, kind: str, body: bytes, number: int = 0) -> None:
        self.send_response(HTTPStatus.OK if body else HTTPStatus.NO_CONTENT)
        headers = {
            "Content-Type": kind,
            "Content-Length": len(body),
            "Cache-Control": "no-store",
            "Picture-Number": number,
        }
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass


def start(port: int = 0) -> str:
    """Returns the page's address. Port 0 is the present one, or else any."""
    global _server
    if not _server or port not in (0, _server.server_port):
        _server = _servers.get(port) or ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        if _server.server_port not in _servers:
            _servers[_server.server_port] = _server
            threading.Thread(target=_server.serve_forever, args=(None,), daemon=True).start()
    return f"http://127.0.0.1:{_server.server_port}/{_secret}/"


def show(png: bytes) -> None:
    global _latest
    with _changed:
        _latest = _latest[0] + 1, png
        _changed.notify_all()
