"""Headless Firefox, driven by WebDriver BiDi: Debian has no geckodriver."""

import json
import re

import trio
from trio_websocket import open_websocket_url

from harness import DEADLINE, wait_until

# No name is resolved, so that the browser's own services reach nothing.
PREFERENCES = (
    'user_pref("network.dns.disabled", true);\nuser_pref("dom.ipc.processPrelaunch.enabled", false);\n'
)


async def drive(address, url, steps):
    async with open_websocket_url(f"{address}/session") as socket:

        async def call(method, **params):
            await socket.send_message(json.dumps({"id": 1, "method": method, "params": params}))
            reply = json.loads(await socket.get_message())
            assert reply["type"] == "success", reply
            return reply["result"]

        await call("session.new", capabilities={})
        context = (await call("browsingContext.create", type="tab"))["context"]
        await call("browsingContext.navigate", context=context, url=url, wait="complete")
        for step in steps:
            script = {"expression": f"Boolean({step})", "target": {"context": context}, "awaitPromise": False}
            with trio.move_on_after(DEADLINE) as waiting:
                while not (await call("script.evaluate", **script)).get("result", {}).get("value"):
                    await trio.sleep(0.05)
            assert not waiting.cancelled_caught, f"never true: {step}"
        await call("browser.close")


def run_in_firefox(stack, url, *steps):
    """Opens the page, and evaluates each step until it is true."""
    profile = stack.scratch / "firefox"
    profile.mkdir()
    (profile / "user.js").write_text(PREFERENCES)
    flags = "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"
    firefox = stack.spawn(*flags, program=["firefox-esr"], env={"HOME": profile})
    address = wait_until(lambda: re.search(r"listening on (ws://\S+)\n", firefox.output), "Firefox")[1]
    trio.run(drive, address, url, steps)
    firefox.finish(0)
