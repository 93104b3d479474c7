"""Ready means this service, and not another program on its port."""

import os
import socket
import sys
from datetime import datetime

import pytest
from actors import gate, idle, job, script
from harness import Stack


def serve(port):
    return f"""exec {sys.executable} -Sc 'import signal, socket
server = socket.create_server(("127.0.0.1", {port}), reuse_port=True, backlog=1000)
signal.pause()'"""


@pytest.fixture(scope="module")
def other():
    """Another checkout, whose service `first` holds `port`."""
    with Stack() as other:
        other.port = other.free_port()
        other.define({"first": script(serve(other.port), ready={"tcp": other.port})})
        other.up()
        yield other


def time_of(stack, kind):
    return datetime.fromisoformat(stack.wait_event(kind, "web")["time"])


@pytest.mark.parametrize("is_probed", [True, False])
def test_a_listed_port_of_another_stack_fails_the_start(stack, other, is_probed):
    web = idle(ports=other.port, ready={"tcp": other.port} if is_probed else "started")
    stack.define({"web": web, "tests": job("touch ran", "web")})
    output = stack.run("up", "--exit-with", "tests", code=1).output
    assert f"port {other.port} is already held by" in output
    assert f"(pid {other.pid('first')}, in {other.dir}), the service 'first'" in output
    assert str(other.state_dir) in output
    assert not (stack.dir / "ran").exists()


def test_a_service_that_dies_of_the_conflict_is_never_ready(stack, other):
    web = script(f"{gate('go')}; exit 1", ready={"tcp": other.port})
    stack.define({"web": web, "tests": job("touch ran", "web")})
    up = stack.spawn("up")
    up.wait_output("another program held the port before this start")
    stack.touch("go")
    up.finish(1)
    assert "the service 'first'" in stack.events("warning", "web")[0]["message"]
    assert not stack.events("ready") and not (stack.dir / "ran").exists()


def test_a_service_can_stand_in_for_an_outside_server(stack):
    port = stack.free_port()
    stack.define({"web": idle(ports=port, ready={"tcp": port}, ready_timeout="3s")})
    with socket.create_server(("127.0.0.1", port)):
        stack.up()
    assert f"(pid {os.getpid()}, " in stack.events("warning", "web")[0]["message"]
    assert (time_of(stack, "ready") - time_of(stack, "warning")).total_seconds() > 1.4


def test_a_listener_that_replaces_the_old_one_counts_at_once(stack):
    port = stack.free_port()
    stack.define({"web": idle(ready={"tcp": port})})
    with socket.create_server(("127.0.0.1", port)):
        up = stack.spawn("up")
        stack.wait_event("started", "web")
    up.wait_output("Connection refused")
    with socket.create_server(("127.0.0.1", port)):
        stack.wait_state("web")


def test_a_replica_is_no_conflict(stack):
    port = stack.free_port()
    stack.define({"web": script(serve(port), ports=port, ready={"tcp": port}, replicas=1)})
    stack.up()
    stack.run("scale", "web", "2")
    stack.wait_state("web@2")
    assert not stack.events("warning")


def test_the_same_port_at_another_address_is_no_conflict(stack, other):
    command = serve(other.port).replace("127.0.0.1", "127.0.0.2")
    stack.define({"web": script(command, ports=other.port, ready={"tcp": f"127.0.0.2:{other.port}"})})
    stack.up()
    assert not stack.events("warning")
