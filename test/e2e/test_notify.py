"""The socket behind $NOTIFY_SOCKET: who can reach it, and who is heard."""

import os
import signal
import socket
import sys
from pathlib import Path

import pytest
from actors import gate, script
from harness import needs_root, unshare, wait_until

# It stays, so that the supervisor can see whose it is.
SENDER = f"""{sys.executable} -Sc 'import os, signal, socket
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
signal.pause()'"""
TELL_ADDRESS = "echo $NOTIFY_SOCKET >address"


def address(stack):
    return Path(wait_until(lambda: stack.lines("address"))[0])


def test_it_is_reached_from_another_network_namespace_however_long_the_state_folder(stack):
    stack.state_dir = stack.home / ("long" * 40)
    stack.env["COPPICE_STATE_DIR"] = str(stack.state_dir)
    stack.define({"db": script(f"{TELL_ADDRESS}; {' '.join(unshare('--net'))} {SENDER}", ready="notify")})
    stack.up()
    assert address(stack).is_socket()
    stack.run("down")
    assert not address(stack).exists()


@needs_root
def test_a_process_of_another_user_and_session_is_heard(contained):
    contained.write(SENDER, "send")
    contained.define({"db": script("su nobody -s /bin/sh -c 'sh send'; exit 1", ready="notify")})
    contained.up()


def test_a_process_outside_the_service_is_not_heard(contained):
    contained.define({"db": script(f"{TELL_ADDRESS}; {gate('go')}; {SENDER}", ready="notify")})
    up = contained.spawn("up", "-d")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as outsider:
        outsider.sendto(b"READY=1", str(address(contained)))
        # The supervisor closes this descriptor when it has read all that came before.
        reader, writer = os.pipe()
        outsider.connect(str(address(contained)))
        socket.send_fds(outsider, [b"BARRIER=1"], [writer])
        os.close(writer)
        with open(reader) as barrier:
            barrier.read()
    assert contained.states() == {"db": "starting"}
    contained.touch("go")
    up.finish()


@pytest.mark.parametrize("survives", [True, False])
def test_the_socket_of_a_killed_supervisor_is_removed(stack, survives):
    stack.define({"db": script(f"{TELL_ADDRESS}; exec {SENDER}", ready="notify")})
    stack.up()
    pid = stack.pid("db")
    stack.kill_supervisor()
    if not survives:
        os.kill(pid, signal.SIGKILL)
    stack.run("down", code=None)
    assert not address(stack).exists()


def obedient(**keys):
    """Sends each line of the pipe `orders` as a message, and then prints it. It ignores its stop signal."""
    code = """import os, signal, socket
signal.signal(signal.SIGTERM, signal.SIG_IGN)
to = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
for line in open(os.open("orders", os.O_RDWR)):
    if line == "exit\\n":
        break
    to.sendto(line.replace(";", "\\n").encode(), os.environ["NOTIFY_SOCKET"])
    print(line, end="")"""
    return script([sys.executable, "-Sc", code], **{"shutdown": "brutal_kill", **keys})


@pytest.fixture
def order(stack):
    os.mkfifo(stack.dir / "orders")
    with open(os.open(stack.dir / "orders", os.O_RDWR), "w", buffering=1) as orders:
        yield lambda line: print(line, file=orders)


def test_status_shows_what_the_service_says(stack, order):
    stack.define({"db": obedient(ready="notify")})
    order("READY=1;STATUS=3 rows = 100%")
    stack.up()
    assert stack.row("db")["status_text"] == "3 rows = 100%"
    assert "3 rows = 100%" in stack.run("status").out
    order("STATUS=")
    stack.wait_row("db", lambda row: "status_text" not in row)


def test_a_trigger_is_a_crash(stack, order):
    stack.define({"db": obedient(health={"watchdog": "1h"})})
    stack.up()
    pid = stack.pid("db")
    order("WATCHDOG=trigger")
    stack.wait_replaced("db", pid)
    assert stack.events("unhealthy")[0]["message"] == "sent WATCHDOG=trigger"


def test_a_watchdog_waits_until_the_probe_has_found_it_ready(stack, order):
    stack.define({"db": obedient(ready={"file": "never"}, health={"watchdog": "1ms"})})
    order("READY=1;STATUS=said")
    stack.spawn("up")
    assert stack.wait_row("db", lambda row: "status_text" in row)["state"] == "starting"


def test_each_time_limit_can_be_extended(stack, order):
    """Each run of `clock` outlasts a limit."""
    extend, limit = "EXTEND_TIMEOUT_USEC=600000000", "1500ms"
    limits = {"ready_timeout": limit, "health": {"watchdog": limit}, "shutdown": limit}
    clock = script(["sleep", "1.6"], ready="exit", autostart=False)
    stack.define({"db": obedient(ready="notify", **limits), "clock": clock})
    order(extend)
    stack.spawn("up")
    stack.wait_log("db", extend)
    stack.run("start", "clock")
    order(f"READY=1;{extend}")
    stack.wait_state("db")
    stack.run("restart", "clock")
    stop = stack.spawn("stop", "db")
    stack.wait_state("db", "stopping")
    order(extend)
    stack.run("restart", "clock")
    assert stack.row("db")["state"] == "stopping"
    order("exit")
    stop.finish()
    assert len(stack.events("started", "db")) == 1
    assert not stack.events("unhealthy") and not stack.events("warning")


@pytest.mark.parametrize("is_adopted", [False, True])
def test_the_watchdog_catches_a_frozen_client_of_libsystemd(stack, is_adopted):
    code = """import ctypes, itertools, time
systemd, usec = ctypes.CDLL("libsystemd.so.0"), ctypes.c_uint64()
assert systemd.sd_watchdog_enabled(0, ctypes.byref(usec)) > 0 and usec.value == 1000000
for count in itertools.count():
    systemd.sd_notify(0, b"READY=1\\nWATCHDOG=1\\nSTATUS=%d" % count)
    time.sleep(0.05)"""
    stack.define({"db": script([sys.executable, "-Sc", code], ready="notify", health={"watchdog": "1s"})})
    stack.up()
    if is_adopted:
        stack.kill_supervisor()
        stack.up()
    first = int(stack.wait_row("db", lambda row: "status_text" in row)["status_text"])
    stack.wait_row("db", lambda row: int(row["status_text"]) > first + 25)
    assert not stack.events("unhealthy")
    stack.wait_replaced("db", stack.kill("db", signal.SIGSTOP))
    assert "WATCHDOG=1 on $NOTIFY_SOCKET within 1s" in stack.events("unhealthy")[0]["message"]


def test_a_watchdog_takes_no_options(stack):
    stack.define({"db": script("true", health={"watchdog": "1s", "failures": 2})})
    assert "'failures' cannot go with 'watchdog'" in stack.run("check", code=2).output
