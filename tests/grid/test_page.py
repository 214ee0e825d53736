"""The monitoring page, in Chromium."""

import contextlib
import itertools
import json
import os
import signal
import subprocess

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
            browser.evaluate("[...document.querySelectorAll('progress')].reduce((sum, bar) => sum + bar.value, 0)") == 1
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
