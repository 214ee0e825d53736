"""A real xrootd on loopback, and a relay that watches what passes between barn and a server."""

import contextlib
import os
import selectors
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
from pathlib import Path

KXR_OPEN, KXR_WAIT = 3010, 4005
CONFIGURATION = """\
all.export /
oss.localroot {home}/data
all.adminpath {home}/run
all.pidpath {home}/run
xrd.port {port}
xrd.network nodnr
xrd.protocol XrdHttp:{port} libXrdHttp.so
"""


class Place:
    port: int

    def url(self, scheme, name):
        return f"{scheme}://127.0.0.1:{self.port}/{'/' * (scheme == 'root')}{name}"


class Xrootd(Place):
    """Serves `directory` as root:// and http:// on one port, for reading and writing. Use it in a `with`."""

    def __init__(self, settings=""):
        self.settings = settings
        # The server runs as `nobody`, who may not enter pytest's directories.
        self.home = Path(tempfile.mkdtemp(prefix="barn-xrootd-"))
        self.directory = self.home / "data"
        for directory in self.home, self.directory, self.home / "run":
            directory.mkdir(exist_ok=True)
            directory.chmod(0o755)
            if os.geteuid() == 0:
                shutil.chown(directory, "nobody")
        source = Path(__file__).with_name("handed_socket.c")
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", self.home / "handed.so"], check=True)
        self.port = 0
        self.start()

    def start(self):
        """xrootd would listen on every interface, so it is handed a loopback socket."""
        with socket.create_server(("127.0.0.1", self.port)) as listener, open(self.home / "log", "a") as log:
            self.port = listener.getsockname()[1]
            (self.home / "config").write_text(CONFIGURATION.format(home=self.home, port=self.port) + self.settings)
            user = "-R nobody" if os.geteuid() == 0 else ""
            script = f"LD_PRELOAD=$PWD/handed.so exec xrootd {user} -c config 3<&0 </dev/null"
            self.process = subprocess.Popen(["sh", "-c", script], stdin=listener, stdout=log, stderr=log, cwd=self.home)
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as probe:
            probe.sendall(b"HEAD / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
            assert probe.recv(4) == b"HTTP", (self.home / "log").read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.home)


class Relay(Place):
    """Passes connections on to a server. Use it in a `with`.

    It counts the bytes that the server sends, and the turns: how often a client speaks after the server has.
    `interrupt` is called once, when the server has sent `after` bytes; the piece that reached that count is lost.
    `waits` are the seconds of kXR_wait with which it answers the first requests to open a file.
    """

    def __init__(self, server, after=None, interrupt=None, waits=()):
        self.waits = list(waits)
        self.server, self.after, self.interrupt = server, after, interrupt
        self.bytes = self.turns = self.connections = 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.lock = threading.Lock()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.pump, args=[self.listener.accept()[0]], daemon=True).start()

    def count(self, size):
        """Returns whether the bytes may pass."""
        with self.lock:
            self.bytes += size
            if self.after is None or self.bytes < self.after:
                return True
            self.after = None
        self.interrupt()
        return False

    def pump(self, client):
        with (
            contextlib.suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self.server.port)) as server,
            selectors.DefaultSelector() as selector,
        ):
            self.connections += 1
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(end, selectors.EVENT_READ)
            speaker = server
            while True:
                source = selector.select()[0][0].fileobj
                data = source.recv(1 << 16)
                if not data or (source is server and not self.count(len(data))):
                    return
                if self.waits and source is client and data[2:4] == struct.pack(">H", KXR_OPEN):
                    client.sendall(data[:2] + struct.pack(">HII", KXR_WAIT, 4, self.waits.pop(0)))
                    continue
                self.turns += source is client and speaker is server
                speaker = source
                (client if source is server else server).sendall(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
