"""Readiness and health: every kind of probe."""

import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from actors import actor, gate, idle, script
from harness import alive, wait_gone, wait_until

NOTIFY_FROM_MAIN = f"""exec {sys.executable} -Sc 'import os, signal, socket
to = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
to.sendto(b"STATUS=up\\nREADY=1", os.environ["NOTIFY_SOCKET"].replace("@", "\\0", 1))
signal.pause()'"""


def notify(message):
    return f'printf "{message}" | socat -u - "UNIX-SENDTO:$NOTIFY_SOCKET"'


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        status = self.server.statuses.pop(0) if len(self.server.statuses) > 1 else self.server.statuses[0]
        self.server.paths.append(self.path)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(stack):
    """After `start`, answers with each of `statuses` in turn, and then with the last for ever."""
    with HTTPServer(("127.0.0.1", stack.free_port()), Answer, bind_and_activate=False) as server:
        server.server_bind()
        server.statuses, server.paths = [200], []
        server.url = f"http://127.0.0.1:{server.server_port}/health?deep=1"
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        server.start = lambda: (server.server_activate(), thread.start())
        yield server
        if thread.is_alive():
            server.shutdown()


def boot_until_gate(stack, ready, before=":", after=":"):
    """A service that runs `before`, is not ready, and runs `after` once the file `go` exists."""
    command = f"{before}; echo at the gate; {gate('go')}; {after}; exec sleep infinity"
    stack.define({"db": script(command, ready=ready), "api": idle("db")})
    up = stack.spawn("up", "-d")
    stack.wait_log("db", "at the gate")
    assert stack.states() == {"db": "starting", "api": "waiting"}
    return up


@pytest.mark.parametrize(
    "ready, before, after",
    [
        ("notify", notify("STATUS=READY=1"), NOTIFY_FROM_MAIN),
        ("notify", notify("READY=10"), notify("READY=1\\n")),
        ({"log": "^up on [0-9]+$"}, "echo not up on 1", "printf 'up on'; echo ' 80'"),
        ({"log": "warm"}, "echo cold", "echo warm >&2"),
        ({"exec": "test -e flag"}, ":", "touch flag"),
        ({"exec": ["test", "-e", "flag"]}, ":", "touch flag"),
        ({"file": "flag"}, ":", "touch flag"),
    ],
    ids=["notify", "notify from a child", "log", "log on stderr", "exec string", "exec list", "file"],
)
def test_a_service_is_ready_when_it_says_so_and_no_sooner(stack, ready, before, after):
    up = boot_until_gate(stack, ready, before, after)
    stack.touch("go")
    up.finish()
    assert stack.states() == {"db": "running", "api": "running"}


def test_a_file_from_an_earlier_run_does_not_count(stack):
    stack.touch("flag")
    up = boot_until_gate(stack, {"file": "flag"}, after="echo again >flag")
    stack.touch("go")
    up.finish()


@pytest.mark.parametrize("address", ["{}", "127.0.0.1:{}", "localhost:{}"])
def test_tcp(stack, address):
    port = stack.free_port()
    up = boot_until_gate(stack, {"tcp": address.format(port)})
    with socket.create_server(("127.0.0.1", port)):
        up.finish()


@pytest.mark.parametrize("status", [200, 204, 302])
def test_http_waits_for_a_good_status(stack, server, status):
    server.statuses = [503, 404, 500, status]
    stack.define({"api": idle(ready={"http": server.url})})
    up = stack.spawn("up", "-d")
    stack.wait_event("started", "api")
    server.start()
    up.finish()
    assert server.paths == ["/health?deep=1"] * 4


def test_a_probe_that_hangs_is_killed_and_tried_again(stack):
    probe = "test -e flag || { echo $$ >>probes; exec sleep infinity; }"
    stack.define({"api": idle(ready={"exec": probe, "timeout": "200ms"})})
    up = stack.spawn("up", "-d")
    wait_until(lambda: len(stack.lines("probes")) >= 2)
    stack.touch("flag")
    up.finish()
    wait_gone(*map(int, stack.lines("probes")))


def test_a_server_that_never_answers_is_tried_again(stack):
    port = stack.free_port()
    stack.define({"api": idle(ready={"http": f"http://127.0.0.1:{port}/", "timeout": "50ms"})})
    stack.spawn("up")
    stack.wait_event("started", "api")
    with socket.create_server(("127.0.0.1", port)) as silent:
        silent.settimeout(60)
        for connection in [silent.accept()[0] for _ in range(4)]:
            connection.close()
        assert stack.states() == {"api": "starting"}


def test_an_exec_probe_runs_in_the_services_folder_and_environment(stack):
    stack.write("", "sub/marker")
    stack.define(
        {"api": idle(dir="sub", env={"WANTED": "marker"}, ready={"exec": 'test -e "./$WANTED" -a "$WANTED"'})}
    )
    stack.up()


def test_one_services_notification_does_not_ready_another(stack):
    stack.define({"quiet": idle(ready="notify"), "loud": script(NOTIFY_FROM_MAIN, ready="notify")})
    stack.spawn("up")
    stack.wait_state("loud")
    assert stack.row("quiet")["state"] == "starting"


def test_failing_health_checks_are_a_crash(stack):
    health = {"exec": "! rm sick 2>/dev/null", "interval": "20ms", "timeout": "1m", "failures": 1}
    stack.define({"db": actor(health=health, restart="transient"), "api": idle("db"), "other": idle()})
    stack.up()
    before = stack.pids()
    stack.touch("sick")
    stack.wait_replaced("api", before["api"])
    assert stack.changed_since(before) == {"db", "api"}
    assert not alive(before["db"]) and stack.events("unhealthy", "db")


def test_only_failures_in_a_row_count(stack, server):
    server.start()
    stack.define({"api": idle(health={"http": server.url, "interval": "10ms", "timeout": "1m"})})
    stack.up()
    pid = stack.pid("api")
    server.statuses = [500, 500, 200] * 3 + [200, 200]
    wait_until(lambda: server.statuses == [200])
    assert stack.pid("api") == pid

    server.statuses = [500, 500, 500, 200]
    stack.wait_replaced("api", pid)


def test_tcp_health(stack):
    port = stack.free_port()
    stack.define({"api": idle(health={"tcp": port, "interval": "50ms", "timeout": "1m", "failures": 2})})
    with socket.create_server(("127.0.0.1", port), backlog=1000):
        stack.up()
        assert not stack.events("unhealthy")
    stack.wait_event("unhealthy", "api")


def test_a_failing_exec_probe_is_quoted(stack):
    check = "echo first; echo no such table >/dev/stderr; exit 3"
    stack.define({"db": idle(health={"exec": check, "interval": "10ms", "failures": 1}, restart="temporary")})
    stack.up(code=None)
    assert stack.wait_event("unhealthy", "db")["message"].endswith("code 3, saying: no such table")
    assert not (stack.state_dir / "pipes/db:aside").exists()


def test_status_says_why_a_probe_is_failing(stack):
    port = stack.free_port()
    check = {
        "exec": "test -e well || { echo no such table; exit 3; }",
        "interval": "20ms",
        "failures": 10**6,
    }
    stack.define({"api": idle(ready={"tcp": port}), "db": idle(health=check)})
    stack.spawn("up")
    api, db = (stack.wait_row(name, lambda row: "probe_failure" in row) for name in ("api", "db"))
    assert api["probe_failure"] == f"port {port} of localhost: Connection refused"
    assert db["probe_failure"].endswith("exited with code 3, saying: no such table")
    assert f"its probe waits for {api['probe_failure']}" in stack.run("status").out
    stack.touch("well")
    stack.wait_row("db", lambda row: "probe_failure" not in row)
