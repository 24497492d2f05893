"""Headless Chromium, driven over a pipe, with every host name unresolvable."""

import json
import os
import subprocess

FLAGS = [
    *("--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-default-apps"),
    *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"),
]


def visit(chromium, page, profile, expression):
    """The events of loading a local page, and the value of a JavaScript expression on it."""
    flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0), "about:blank"]
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", chromium, *flags]  # it talks on 3 and 4
    events = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as browser:

        def until(wanted):
            while True:
                text = b""
                while (byte := browser.stdout.read(1)) != b"\0":
                    assert byte, "Chromium stopped"
                    text += byte
                events.append(json.loads(text))
                if wanted(events[-1]):
                    return events[-1]

        def call(method, session=None, **params):
            message = {"id": len(events) + 1, "method": method, "params": params}
            browser.stdin.write(json.dumps(message | ({"sessionId": session} if session else {})).encode() + b"\0")
            browser.stdin.flush()
            return until(lambda event: event.get("id") == message["id"])["result"]

        try:
            target = call("Target.createTarget", url="about:blank")["targetId"]
            session = call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
            for domain in ("Network", "Log", "Runtime", "Page"):
                call(f"{domain}.enable", session)
            call("Page.navigate", session, url=page.as_uri())
            loaded = "new Promise(go => document.readyState == 'complete' ? go() : addEventListener('load', go))"
            script = f"{loaded}.then(() => {expression})"
            value = call("Runtime.evaluate", session, expression=script, awaitPromise=True, returnByValue=True)
            call("Browser.close")
            browser.wait(30)
        finally:
            browser.kill()
    return events, value["result"]["value"]
