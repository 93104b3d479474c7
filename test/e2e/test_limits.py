"""`limits` where no controller is delegated. What the kernel enforces is shown by test/vm."""

import signal
import sys

import pytest

SLEEP = ["sleep", "infinity"]
SERVER = """
    import os, signal, sys, time

    def leave(*_):
        print("asked to stop", flush=True)
        sys.exit(0)

    def leak_in_a_daemon(*_):
        if os.fork() == 0:
            os.setsid()
            if os.fork():
                os._exit(0)
            held.append(b"x" * (96 << 20))

    signal.signal(signal.SIGTERM, leave)
    signal.signal(signal.SIGUSR1, leak_in_a_daemon)
    held = [b"x" * (32 << 20)]
    if all(os.fork() for _ in range(4)):
        print("forked", flush=True)
    time.sleep(1e6)
    """


def server(**limits):
    return {"command": [sys.executable, "-S", "server.py"], "ready": {"log": "forked"}, "limits": limits}


@pytest.fixture
def undelegated(contained):
    if contained.cgroup and "memory" in (contained.cgroup / "cgroup.controllers").read_text():
        contained.env["COPPICE_CONTAINMENT"] = "subreaper"
    return contained


def test_memory_is_watched_through_a_reload_and_adoption(undelegated):
    stack = undelegated
    stack.write(SERVER, "server.py")
    services = {"share": server(memory="64MiB", cpu=0.5), "leak": server(memory="64MiB", tasks=20)}
    stack.define(services)
    assert stack.up().err.count("limits of cpu and tasks are not enforced") == 1
    sharer = stack.pid("share")

    stack.kill("leak", signal.SIGUSR1)
    crash = stack.wait_event("exited", "leak")
    assert (crash["reason"], crash["limit"]) == ("crash", "memory")
    stack.wait_log("leak", "asked to stop")
    row = stack.wait_row("leak", lambda row: row["restarts"] and row["state"] == "running")
    assert row["last_exit"] == "went past its memory limit of 64MiB"
    assert len(stack.events("warning")) == 1

    (row,) = stack.json("status", "share")["services"]
    assert row["limits"] == {"memory": 64 << 20, "cpu": 0.5}
    assert row["enforcement"] == {"memory": "watch", "cpu": "none"}
    assert row["memory_bytes"] > 5 * (32 << 20) and row["pid"] == sharer, "shared pages count once"

    services["share"]["limits"]["memory"] = "60MiB"
    stack.define(services)
    assert stack.json("reload")["updated"] == [{"name": "share", "keys": ["limits"], "variables": []}]
    assert (stack.pid("share"), stack.row("share")["limits"]["memory"]) == (sharer, 60 << 20)

    stack.kill_supervisor()
    stack.up()
    assert stack.kill("share", signal.SIGUSR1) == sharer
    assert stack.wait_event("exited", "share")["message"] == "went past its memory limit of 60MiB"


def test_run_has_the_limits_too(stack):
    leak = "import time; held = b'x' * (64 << 20); time.sleep(1e6)"
    stack.define({"task": {"command": [sys.executable, "-Sc", leak], "limits": {"memory": "32MiB"}}})
    ended = stack.run("run", "task", code=-signal.SIGTERM)
    assert ended.err == "coppice: the command went past its memory limit of 32MiB\n"
    assert stack.run("run", "task", "--", "echo", "small").output == "small\n"


def test_bad_limits_are_named(stack):
    complaints = {
        "memory: 512": "'memory' must be at least 1MiB",
        "cpu: 50%": "a number of cores from 0.01",
        "cpu: 0": "a number of cores from 0.01 to 10000, such as 0.5 or 2, not '0'",
        "cpu: 1e400": "a number of cores from 0.01",
        "tasks: 0": "'tasks'",
        "cpus: 1": "'cpu'",
    }
    lines = [f"  s{number}: {{command: x, limits: {{{limit}}}}}\n" for number, limit in enumerate(complaints)]
    stack.write("services:\n" + "".join(lines))
    errors = [line for line in stack.run("check", code=2).output.splitlines() if "error:" in line]
    assert len(errors) == len(complaints)
    for error, complaint in zip(errors, complaints.values()):
        assert complaint in error


def test_unlimited_is_no_limit(stack):
    stack.define({"a": {"command": SLEEP, "limits": dict.fromkeys(["memory", "cpu", "tasks"], "unlimited")}})
    stack.up()
    assert "limits" not in stack.row("a") and not stack.events("warning")
