"""The control socket, against specs/control.md."""

import json
import re
import socket

import pytest
from actors import actor, idle
from harness import REPO, Stack, become_nobody, needs_root


@pytest.fixture
def running(stack):
    stack.define({"api": actor(), "other": idle()})
    stack.up()
    return stack


@pytest.fixture(scope="module")
def untouched():
    """One stack for all the requests that must disturb nothing."""
    with Stack() as stack:
        stack.define({"api": idle(), "worker": idle(replicas=1)})
        stack.up()
        stack.first_pids = stack.pids()
        yield stack


def test_the_example_of_the_specification(running):
    command, reply = re.findall(r"```\w+\n(.*?)```", (REPO / "specs/control.md").read_text(), re.DOTALL)[:2]
    assert running.run(program=["sh", "-c", command]).out == reply
    assert running.row("api")["restarts"] == 1


BAD_REQUESTS = {
    "not JSON": (b"restart api", "bad_request"),
    "cut short": (b'{"v": 1, "op": "down"', "bad_request"),
    "not an object": (b'[1, "down"]', "bad_request"),
    "not UTF-8": (b'{"v": 1, "op": "\xff"}', "bad_request"),
    "NUL": (b'{"v": 1, "op": "down"}\0junk', "bad_request"),
    "deeply nested": (b"[" * 100000, "bad_request"),
    "no operation": (b'{"v": 1}', "bad_request"),
    "unknown operation": (b'{"v": 1, "op": "dance"}', "bad_request"),
    "no names": (b'{"v": 1, "op": "stop"}', "bad_request"),
    "mistyped names": (b'{"v": 1, "op": "stop", "names": "api"}', "bad_request"),
    "mistyped name": (b'{"v": 1, "op": "stop", "names": ["api", 1]}', "bad_request"),
    "negative count": (b'{"v": 1, "op": "scale", "name": "worker", "count": -1}', "bad_request"),
    "mistyped args": (
        b'{"v": 1, "op": "child_start", "supervisor": "root", "name": "x", "args": [1]}',
        "bad_request",
    ),
    "bad name": (
        b'{"v": 1, "op": "child_start", "supervisor": "root", "name": "../x", "args": ["true"]}',
        "bad_request",
    ),
    "newer version": (b'{"v": 2, "op": "down"}', "bad_version"),
    "unknown name": (b'{"v": 1, "op": "stop", "names": ["nobody"]}', "not_found"),
    "too large": (b'{"v": 1, "op": "down", "id": "' + b"x" * (1 << 20) + b'"}', "too_large"),
}


@pytest.mark.parametrize("case", BAD_REQUESTS)
def test_a_bad_request_gets_an_error_and_disturbs_nothing(untouched, case):
    line, code = BAD_REQUESTS[case]
    with untouched.connect() as client:
        client.socket.sendall(line + b"\n")
        reply = client.receive()
        assert (reply["v"], reply["ok"], reply["error"]["code"]) == (1, False, code)
        assert reply["error"]["message"]
        assert client.call("status")["result"]["phase"] == "running"
    assert untouched.pids() == untouched.first_pids


def test_requests_may_be_split_or_batched_and_their_ids_come_back(untouched):
    ids = [7, "seven", {"nested": [7]}, "x" * 1_000_000]
    lines = "".join(
        json.dumps({"v": 1, "op": "graph", "id": id, "unknown": 0}) + "\r\n" for id in ids
    ).encode()
    with untouched.connect() as client:
        client.socket.sendall(lines[:9])
        assert untouched.request("status")["ok"]
        client.socket.sendall(lines[9:])
        client.socket.shutdown(socket.SHUT_WR)
        assert [client.receive()["id"] for _ in ids] == ids
        assert client.lines.read() == b""


def test_a_slow_call_delays_no_other(running):
    running.touch("api.hold-ready")
    with running.connect() as client:
        client.send("restart", names=["api"], id="slow")
        assert client.call("restart", names=["other"], id="quick") == {
            "v": 1,
            "id": "quick",
            "ok": True,
            "result": {},
        }
        running.remove("api.hold-ready")
        assert client.receive() == {"v": 1, "id": "slow", "ok": True, "result": {}}


def test_a_cast_is_answered_before_its_change_is_complete(running):
    running.touch("api.hold-stop")
    assert running.request("stop", names=["api"], cast=True)["ok"]
    assert running.row("api")["state"] == "stopping"
    running.remove("api.hold-stop")
    running.wait_state("api", "stopped")


def test_an_abandoned_call_still_completes(running):
    pid = running.pid("api")
    running.touch("api.hold-stop")
    with running.connect() as client:
        client.send("restart", names=["api"])
        client.socket.sendall(b'{"v": 1, "op": "do')
    running.wait_state("api", "stopping")
    running.remove("api.hold-stop")
    running.wait_replaced("api", pid)


@pytest.mark.parametrize("later", [["stop", "api"], ["down"]], ids=" ".join)
def test_of_two_conflicting_calls_the_later_wins(running, later):
    running.touch("api.hold-ready")
    earlier = running.spawn("restart", "api")
    running.wait_state("api", "starting")
    running.run(*later)
    earlier.finish(1)
    assert "api" not in running.pids()


def test_a_start_supersedes_a_stop_that_is_under_way(running):
    running.touch("api.hold-stop")
    with running.connect() as client:
        client.send("stop", names=["api"], id=1)
        reply = client.call("start", names=["api"], id=2)
        assert (reply["id"], reply["error"]["code"]) == (1, "superseded")
        running.remove("api.hold-stop")
        assert client.receive()["ok"]
    assert running.row("api")["state"] == "running"


def test_a_client_that_never_reads_delays_nobody(running):
    with running.connect() as deaf:
        deaf.socket.sendall(b'{"v": 1, "op": "status"}\n' * 2000)
        assert running.crash("other") == {"other"}
        running.run("down")


def test_a_subscriber_gets_the_events_that_are_logged(running):
    with running.connect() as client:
        assert client.call("subscribe")["ok"]
        seen = len(running.events())
        running.crash("other")
        running.wait_event("recovered", "other")
        logged = running.events()[seen:]
        assert [event["event"] for event in logged] == [
            "exited",
            "restarting",
            "started",
            "ready",
            "recovered",
        ]
        assert [client.receive() for _ in logged] == [{"v": 1, "event": event} for event in logged]


def test_graph(stack):
    stack.define(
        {"db": idle(), "api": idle("db", after="log"), "log": idle(), "twin": idle(shares_state_with="db")}
    )
    stack.up()
    edges = {(edge["from"], edge["kind"], edge["to"]) for edge in stack.request("graph")["result"]["edges"]}
    assert edges == {
        ("api", "depends_on", "db"),
        ("api", "after", "log"),
        ("twin", "shares_state_with", "db"),
    }


@needs_root
def test_another_user_is_refused_even_if_the_folder_is_open(running):
    path = running.state_dir / "control.sock"
    running.state_dir.chmod(0o755)
    path.chmod(0o777)
    listen = ["socat", "-u", f"UNIX-CONNECT:{path}", "-"]
    assert json.loads(running.run(program=listen, prepare=become_nobody).out)["error"]["code"] == "forbidden"

    down = running.run("down", program=[running.public_binary()], prepare=become_nobody, code=1)
    assert down.err and running.status()["phase"] == "running"


@needs_root
def test_root_may_ask_another_users_stack(make_stack):
    stack = make_stack(ordinary_user=True)
    stack.define({"api": idle()})
    stack.up()
    assert stack.request("restart", names=["api"])["ok"]
