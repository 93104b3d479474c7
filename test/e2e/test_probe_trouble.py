"""A probe does not fail a service for the supervisor's own trouble."""

import resource
import socket
import sys
import time
from contextlib import contextmanager

import pytest
from actors import gate, idle, script
from harness import Stack, needs_root, unshare, wait_until

STRICT = {"interval": "20ms", "timeout": "1m", "failures": 1}


def wait_hindered(stack, name, reason):
    message = stack.wait_event("warning", name)["message"]
    assert message.startswith("its probe cannot be run") and reason in message


@contextmanager
def without_descriptors(stack):
    supervisor = stack.supervisor()
    limits = supervisor.rlimit(resource.RLIMIT_NOFILE)
    supervisor.rlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        yield
    finally:
        supervisor.rlimit(resource.RLIMIT_NOFILE, limits)


def outlast(seconds):
    """Here the passing of a time limit is the condition."""
    end = time.monotonic() + seconds
    wait_until(lambda: time.monotonic() > end)


@pytest.mark.parametrize("kind", ["exec", "tcp"])
def test_a_health_check_without_descriptors_is_a_warning(stack, kind):
    port = stack.free_port()
    with socket.create_server(("127.0.0.1", port), backlog=4000):
        stack.define({"db": idle(health={kind: "true" if kind == "exec" else port, **STRICT})})
        stack.up()
        pid = stack.pid("db")
        with without_descriptors(stack):
            wait_hindered(stack, "db", "Too many open files")
        stack.wait_row("db", lambda row: "probe_failure" not in row)
        assert stack.pid("db") == pid and not stack.events("unhealthy")


def test_a_ready_timeout_waits_for_a_probe_that_can_be_run(stack):
    stack.define({"db": idle(ready={"exec": "test -e flag"}, ready_timeout="2s")})
    up = stack.spawn("up", "-d")
    stack.wait_state("db", "starting")
    with without_descriptors(stack):
        wait_hindered(stack, "db", "Too many open files")
        outlast(2)
        stack.touch("flag")
    up.finish()


@needs_root
def test_a_health_check_without_an_inode_is_a_warning(stack):
    pipes = stack.state_dir / "pipes"
    pipes.mkdir(parents=True)
    stack.define({"db": idle(health={"exec": "true", **STRICT})})
    # One inode for the folder, and one for the service's own pipe.
    mount = f'mount -t tmpfs -o nr_inodes=2 none {pipes} && exec "$@"'
    stack.up(program=[*unshare("--mount"), "sh", "-c", mount, "sh", stack.binary])
    wait_hindered(stack, "db", "No space left")
    assert not stack.events("unhealthy")


def test_a_health_check_without_a_process_is_a_warning():
    with Stack(ordinary_user=True) as stack:
        stack.define({"db": idle(health={"exec": "true", **STRICT})})
        stack.up()
        limit = ["prlimit", "--pid", stack.supervisor().pid]
        stack.run("--nproc=1:", program=limit)
        wait_hindered(stack, "db", "Resource temporarily unavailable")
        assert not stack.events("unhealthy")
        stack.run(f"--nproc={resource.getrlimit(resource.RLIMIT_NPROC)[0]}:", program=limit)
        stack.wait_row("db", lambda row: "probe_failure" not in row)


def test_the_probe_is_tried_after_a_suspension_past_the_ready_timeout(stack):
    stack.define({"db": idle(ready={"exec": "test -e flag"}, ready_timeout="1500ms")})
    up = stack.spawn("up", "-d")
    stack.wait_state("db", "starting")
    with stack.paused():
        stack.touch("flag")
        outlast(2)
    up.finish()


def test_a_try_whose_timeout_passes_in_a_suspension_is_made_again(stack):
    check = f"echo try >>tries; test $(wc -l <tries) -gt 1 || {{ {gate('never')}; }}"
    stack.define({"db": idle(health={"exec": check, **STRICT, "timeout": "1500ms"})})
    stack.up()
    stack.wait_line("tries", "try")
    with stack.paused():
        outlast(2)
    wait_until(lambda: len(stack.lines("tries")) > 2)
    assert not stack.events("unhealthy")


SILENT_RESOLVER = """import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
web = socket.create_server(("127.0.0.1", 80), backlog=4000)
print("listening")
while True:
    print("asked for", server.recv(512)[13:18].decode())"""


def test_a_slow_name_holds_up_no_other_probe_and_no_exit(stack):
    stack.write("nameserver 127.0.0.1\noptions timeout:30 attempts:5\n", "resolv.conf")
    stack.write("127.0.0.1 quick.test\n", "hosts")
    stack.write("hosts: files dns\n", "nsswitch.conf")
    setup = 'for f in resolv.conf hosts nsswitch.conf; do mount --bind $f /etc/$f || exit; done; exec "$@"'
    slow = {f"slow{n}": idle("dns", ready={"tcp": f"slow{n}.test:80", "timeout": "20ms"}) for n in range(5)}
    dns = script([sys.executable, "-Sc", SILENT_RESOLVER], ready={"log": "listening"})
    quick = idle("dns", health={"tcp": "quick.test:80", **STRICT}, ready={"tcp": "quick.test:80"})
    stack.define({"dns": dns, "quick": {**quick, "autostart": False}, **slow})
    up = stack.spawn(
        "up",
        program=[
            *unshare("--net", "--mount"),
            "sh",
            "-c",
            f"ip link set lo up && {setup}",
            "sh",
            stack.binary,
        ],
    )
    for name in slow:
        stack.wait_log("dns", f"asked for {name}")
        row = stack.wait_row(name, lambda row: "probe_failure" in row)
        assert row["probe_failure"].endswith("the name was not resolved in time")
    stack.run("start", "quick")
    assert stack.supervisor().num_threads() < 15  # tries share the lookup that is under way
    stack.run("down")
    up.finish(None)
