"""An image that holds only coppice and its libraries: no shell, locale, /etc, /tmp or home."""

import json
import shutil
import signal

import psutil
import pytest

from harness import COPPICE, needs_root, unshare, wait_until
from libraries import copy_library, libraries

# What an engine adds to any image. The root is read-only, and the environment empty.
ENTER = """
    mount --bind . . && cd "$PWD" && mount -o remount,bind,ro . && ip link set lo up &&
    mount -t proc proc proc && mount -t tmpfs none dev && mkdir -m 1777 dev/shm &&
    touch dev/null && mount --bind /dev/null dev/null &&
    exec env -i "$(command -v chroot)" --userspec="$0" . /coppice up
"""


def make_image(folder):
    for library in libraries():
        copy_library(library, folder)
    shutil.copy(COPPICE, folder)
    (folder / "proc").mkdir()
    (folder / "dev").mkdir()


@needs_root
@pytest.mark.parametrize("user", [0, 12345])
def test_it_runs_a_stack_with_nothing_but_itself(stack, user):
    make_image(stack.dir)
    # The only program is coppice, so its commands are the services.
    stack.write(
        """
        services:
          greet:
            command: [/coppice, --version]
            ready: exit
          first:
            command: [/coppice, logs, -f, greet]
            ready: {log: coppice}
            listen: localhost:8000
            depends_on: greet
          second:
            command: [/coppice, logs, -f, greet]
            ready: {tcp: "localhost:8000"}
            depends_on: first
          nightly:
            command: [/coppice, --version]
            schedule: 0 3 * * *
        """
    )
    namespaces = unshare("--mount", "--net", "--pid", "--fork")
    up = stack.spawn(program=[*namespaces, "sh", "-c", ENTER, f"{user}:{user}"])
    up.wait_output("the stack is up")
    (init,) = psutil.Process(up.pid).children()
    enter = [*f"nsenter -t {init.pid} -m -n -p -r -w -S {user} -G {user} /coppice".split()]

    def coppice(*args):
        return stack.run(*args, program=["env", "-i", *enter]).out

    def restarted():
        rows = json.loads(coppice("status", "--json"))["services"]
        return {row["name"] for row in rows if row["state"] == "running" and row["pid"] not in before}

    before = {row["pid"] for row in json.loads(coppice("status", "--json"))["services"]}
    coppice("signal", "first", "KILL")
    wait_until(lambda: restarted() == {"first", "second"}, "the stack to heal")
    assert "coppice " in coppice("logs", "greet")
    init.send_signal(signal.SIGTERM)
    up.finish(0)
    assert "Sanitizer" not in up.output
