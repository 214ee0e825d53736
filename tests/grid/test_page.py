"""The monitoring page, in Chromium."""

import contextlib
import itertools
import json
import os
import signal
import subprocess

from grid import production
from grid.rig import Server, eventually, isolated

HOSTILE = "<img src=x onerror=\"document.title='broken'\"><script>document.title='broken'</script>"


class Browser:
    """One tab, steered through the DevTools protocol on descriptors 3 and 4."""

    def __init__(self, profile):
        options = "--headless --no-sandbox --disable-gpu --ignore-certificate-errors --remote-debugging-pipe"
        command = ["sh", "-c", f'exec chromium {options} --user-data-dir="$0" 3<&0 4>&1 >/dev/null </dev/null', profile]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
        )
        self.ids, self.session = itertools.count(1), {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)

    def call(self, method, **params):
        id = next(self.ids)
        self.process.stdin.write(
            json.dumps({"id": id, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        self.process.stdin.flush()
        while True:
            message = json.loads(
                b"".join(itertools.takewhile(lambda byte: byte > b"\0", iter(lambda: self.process.stdout.read(1), b"")))
            )
            if message.get("id") == id:
                return message.get("result", {})

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True).get("result", {}).get("value")

    def shown(self, selector="body"):
        return self.evaluate(f"document.querySelector({selector!r})?.innerText") or ""

    def log_in(self, token):
        eventually(lambda: "Log in" in self.shown())
        self.evaluate(
            f"document.querySelector('#token').value = {token!r}; document.querySelector('form button').click()"
        )

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


@isolated
def test_the_page(tmp_path):
    with Server(tmp_path, "--pilots", 1) as server, contextlib.closing(Browser(tmp_path / "profile")) as browser:
        ana, ben = server.user("ana"), server.user("ben")
        step = {"name": HOSTILE, "modules": {"command": ["sh", "-c", 'echo "$0"; exit 1', HOSTILE]}}
        id = ana.submit(
            {"name": HOSTILE, "steps": step}, {"command": "true", "requirements": {"tags": "gpu"}, "count": 3}
        )
        ana.wait(id)
        ana.enrol(site="north")("/api/pilot/leave", {"reason": HOSTILE})

        browser.call("Page.navigate", url=ana.config["url"])
        browser.log_in("0" * 64)
        eventually(lambda: "does not know this token" in browser.shown())
        assert "Queues" not in browser.shown()

        browser.log_in(ana.config["token"])
        eventually(lambda: HOSTILE in browser.shown("#jobs"))
        assert browser.shown("#queues").split("\n")[1].split() == ["ana", "3", "0", "1", "gpu"]
        assert "local" in browser.shown("#sites") and HOSTILE in browser.shown("#pilots")
        assert (
            browser.evaluate(
                "[...document.querySelectorAll('#starts progress')].reduce((sum, bar) => sum + bar.value, 0)"
            )
            == 1
        )
        browser.evaluate(f"document.querySelector('a[href=\"#{id}\"]').click()")
        eventually(lambda: HOSTILE in browser.shown("#logs"))
        assert f"step '{HOSTILE}': it ended with status 1" in browser.shown("#history")
        assert browser.evaluate("[document.title, document.images.length, document.scripts.length]") == [
            "barn grid",
            0,
            1,
        ]

        browser.evaluate("document.querySelector('#logout').click()")
        browser.log_in(ben.config["token"])
        eventually(lambda: f"you have no job {id}" in browser.shown())
        assert HOSTILE not in browser.shown()


@isolated
def test_a_production_is_brought_to_its_end(tmp_path):
    with Server(tmp_path, grace=None) as server, contextlib.closing(Browser(tmp_path / "profile")) as browser:
        ana = server.user("ana")
        chosen = ["--config", server.save(ana.config), "--production", "summer"]
        server.grid("submit", *chosen, server.save(production.plant(tmp_path)))
        browser.call("Page.navigate", url=ana.config["url"])
        browser.log_in(ana.config["token"])

        def shows(**counts):
            browser.call("Runtime.evaluate", expression="refresh()", awaitPromise=True)
            rows = [line.split("\t") for line in browser.shown("#productions").splitlines()]
            return len(rows) > 1 and all(rows[1][rows[0].index(state)] == str(n) for state, n in counts.items())

        def press(verb):
            browser.evaluate(f"document.querySelector('#productions .{verb}').click()")

        eventually(lambda: shows(queued=100, waiting=200))
        browser.evaluate("window.confirm = () => true")
        press("kill")
        eventually(lambda: shows(killed=300))
        press("resubmit")
        eventually(lambda: shows(queued=100, waiting=200))
        server.pilot(mode="multi", cores=2)
        server.barn("grid", "wait", *chosen, status=1)
        eventually(lambda: shows(done=265, failed=35))
        assert "10\tit ended with status 1: bad seed #\t8" in browser.shown("#failures")
        (tmp_path / "mended").touch()
        press("resubmit")
        eventually(lambda: browser.shown("#outcome") == "Resubmitted 35 of production summer")
        server.grid("wait", *chosen)
        eventually(lambda: shows(done=300))
        assert [(tmp_path / f"store/ana/{i}").read_text() for i in range(100)] == production.expected()
