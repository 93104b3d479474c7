"""Sockets that coppice holds for a service."""

import json
import socket
import sys
import threading
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest

from harness import DEADLINE, port_answers, wait_until

# Answers each connection with what it was given. With UNTRACEABLE, only root can take its sockets.
SERVER = """
    import ctypes, json, os, select, socket
    if "UNTRACEABLE" in os.environ:
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
    facts = {"pid": os.getpid(), **os.environ}
    facts["open"] = [fd for fd in range(200) if os.path.exists(f"/proc/self/fd/{fd}")]
    servers = [socket.socket(fileno=3 + index) for index in range(int(os.environ["LISTEN_FDS"]))]
    for server in servers:
        server.setblocking(False)
    print("ready")
    while True:
        for server in select.select(servers, [], [])[0]:
            try:
                with server.accept()[0] as client:
                    client.sendall(json.dumps({**facts, "fd": server.fileno()}).encode())
            except OSError:
                pass
"""


def server(stack, listen, **keys):
    stack.write(SERVER, "server.py")
    return {
        "command": [sys.executable, "-S", "server.py"],
        "listen": listen,
        "ready": {"log": "^ready"},
        **keys,
    }


def connect(address):
    is_port = isinstance(address, int)
    client = socket.socket(socket.AF_INET if is_port else socket.AF_UNIX)
    client.settimeout(DEADLINE)
    client.connect(("127.0.0.1", address) if is_port else str(address))
    return client


def answer(client):
    with client, client.makefile() as lines:
        return json.load(lines)


def ask(address):
    return answer(connect(address))


def test_sockets_are_passed_in_order_with_their_names(stack):
    first, second = stack.free_port(), stack.free_port()
    listen = {"http": first, "local": "./api.sock", "admin": f"localhost:{second}"}
    stack.define({"api": server(stack, listen), "other": {"command": "env; exec sleep infinity"}})
    stack.up()
    facts = ask(first)
    assert facts["open"] == [0, 1, 2, 3, 4, 5, 63]
    assert (facts["LISTEN_FDS"], facts["LISTEN_FDNAMES"]) == ("3", "http:local:admin")
    assert facts["LISTEN_PID"] == str(stack.pid("api"))
    assert [ask(address)["fd"] for address in (first, stack.dir / "api.sock", second)] == [3, 4, 5]
    assert stack.row("api")["ports"] == [first, second]
    assert f"socket {stack.dir}/api.sock" in stack.run("status").out
    stack.run("down")
    assert not (stack.dir / "api.sock").exists() and not port_answers(first)


def test_as_many_sockets_as_the_limit_allows_keep_their_places(stack):
    paths = [f"./{index}.sock" for index in range(61)]
    stack.define({"api": server(stack, paths)})
    assert "limit of 60" in stack.run("check", code=2).output
    stack.define({"api": server(stack, paths[:60])})
    stack.up()
    assert [ask(stack.dir / path)["fd"] for path in paths[:60]] == list(range(3, 63))


def test_a_connection_waits_from_before_the_first_start_and_through_a_reload(stack):
    port = stack.free_port()
    gate = {"command": "until rm open 2>/dev/null; do sleep 0.02; done", "ready": "exit"}
    stack.define({"gate": gate, "api": server(stack, port, depends_on="gate")})
    up = stack.spawn("up", "-d")
    wait_until(lambda: stack.states().get("gate") == "starting")
    client = connect(port)
    stack.touch("open")
    assert answer(client)["LISTEN_FDNAMES"] == "api"
    up.finish()

    stack.define({"gate": {**gate, "env": {"V": "2"}}, "renamed": server(stack, port, depends_on="gate")})
    reload = stack.spawn("reload")
    stack.wait_state("gate", "starting")
    client = connect(port)
    stack.touch("open")
    assert answer(client)["COPPICE_SERVICE"] == "renamed"
    reload.finish()


def test_replicas_share_a_socket_which_stop_closes(stack):
    port = stack.free_port()
    stack.define({"api": server(stack, port, replicas=2)})
    assert "claim" not in stack.run("check").output
    stack.up()
    stack.run("stop", "api@1")
    assert ask(port)["COPPICE_INSTANCE"] == "api@2"
    stack.run("stop", "api")
    assert not port_answers(port)
    stack.run("start", "api@1")
    assert ask(port)["COPPICE_INSTANCE"] == "api@1"


def test_a_reload_moves_a_socket_or_hands_the_port_over(stack):
    old, new = stack.free_port(), stack.free_port()
    stack.define({"api": server(stack, old)})
    stack.up()
    stack.define({"api": server(stack, new)})
    stack.run("reload")
    assert ask(new) and not port_answers(old)

    own = {
        "command": ["socat", f"TCP-LISTEN:{new},bind=127.0.0.1,reuseaddr,fork", "EXEC:true"],
        "ready": {"tcp": new},
    }
    stack.define({"api": own})
    stack.run("reload")
    stack.define({"api": server(stack, new)})
    stack.run("reload")
    assert ask(new)["pid"] == stack.pid("api")


def test_a_socket_in_use_names_its_holder_before_anything_changes(stack):
    port, taken = stack.free_port(), stack.free_port()
    with socket.create_server(("127.0.0.1", taken)):
        stack.define({"first": {"command": "touch ran; exec sleep infinity"}, "api": server(stack, taken)})
        error = stack.up(code=1).err
        assert f"cannot listen on 127.0.0.1:{taken} for api: it is held by" in error and "(pid " in error
        assert not (stack.dir / "ran").exists()

        stack.define({"api": server(stack, port), "later": server(stack, taken, autostart=False)})
        stack.up()
        pids = stack.pids()
        assert "it is held by" in stack.run("start", "later", code=1).err
        stack.define({"api": server(stack, [port, "./new.sock", taken])})
        assert "nothing has changed: cannot listen" in stack.run("reload", code=1).err
        assert stack.pids() == pids and not (stack.dir / "new.sock").exists()


def test_what_falls_due_while_a_request_is_refused_still_happens(stack):
    taken = stack.free_port()
    tick = {"command": "echo >>ticks", "every": "30ms"}
    stack.define({"tick": tick, "later": server(stack, taken, autostart=False)})
    stack.up()
    with socket.create_server(("127.0.0.1", taken)), stack.connect() as connection:
        for _ in range(3):
            ticks = len(stack.lines("ticks"))
            wait_until(lambda: len(stack.lines("ticks")) > ticks + 1, "two more runs")
            connection.socket.sendall(b'{"v": 1, "op": "start", "names": ["later"]}\n' * 30)
            assert {connection.receive()["error"]["code"] for _ in range(30)} == {"refused"}


def test_a_stale_socket_file_is_replaced_and_any_other_file_is_kept(stack):
    stack.define({"api": server(stack, "api.sock")})
    stack.write("precious", "api.sock")
    assert "a file that is no socket is there" in stack.up(code=1).err
    assert stack.read("api.sock") == "precious"
    stack.remove("api.sock")
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(stack.dir / "api.sock"))
        other.listen()
        assert "it is held by" in stack.up(code=1).err
    stack.up()
    assert ask(stack.dir / "api.sock")


def test_adoption_takes_a_socket_back(stack):
    port = stack.free_port()
    stack.define({"api": server(stack, [port, "./api.sock"], stop_signal="KILL")})
    stack.up()
    stack.kill_supervisor()
    stack.up()
    stack.run("signal", "api", "STOP")
    clients = [connect(port), connect(stack.dir / "api.sock")]
    stack.run("restart", "api")
    assert [answer(client)["pid"] for client in clients] == [stack.pid("api")] * 2


def test_a_socket_that_cannot_be_taken_back_is_bound_at_the_next_start(make_stack):
    stack = make_stack(ordinary_user=True)
    port = stack.free_port()
    stack.define({"api": server(stack, [port, "./api.sock"], replicas=2, env={"UNTRACEABLE": "1"})})
    stack.up()
    pids = stack.pids()
    stack.kill_supervisor()
    stack.up()
    assert stack.pids() == pids
    stack.run("restart", "api")
    assert {ask(port)["pid"], ask(stack.dir / "api.sock")["pid"]} <= set(stack.pids().values())


@pytest.mark.parametrize(
    "keys, code, words",
    [
        ("listen: 8000, ready: {tcp: 8000}", 2, "accepts connections before the service is ready"),
        ("listen: 8000, replicas: 2, ready: {http: 'http://localhost:8000'}", 2, "another could answer"),
        (
            "listen: '80${COPPICE_REPLICA}', replicas: 2, ready: {http: 'http://[::1]:80${COPPICE_REPLICA}'}",
            0,
            "",
        ),
        ("listen: ['[::1]:80', '0.0.0.0:81'], ready: {http: 'http://localhost:81'}", 0, ""),
        ("listen: 8000, health: {tcp: 8000}", 0, "passes whatever becomes of 'a'"),
        ("listen: 8000, command: 'cd /; sleep 1'", 0, "LISTEN_PID will name the shell"),
        ("listen: 8000, command: 'cd /; exec sleep 1'", 0, ""),
        ("listen: 70000", 2, "must be PORT, HOST:PORT or the path"),
        ("listen: ':8000'", 2, "must be PORT, HOST:PORT or the path"),
        ("listen: 'tcp://127.0.0.1:8000'", 2, "must be PORT, HOST:PORT or the path"),
        ("listen: 'example.test:8000'", 2, "and not the name 'example.test'"),
        ("listen: [8000, 'localhost:8000']", 2, "has 127.0.0.1:8000 twice"),
        ("listen: {'a:b': 8000}", 2, "cannot name a port or a socket"),
        ("listen: /" + "long" * 27, 2, "limit of 107 bytes"),
        ("listen: 9000", 2, "'a' listens on 127.0.0.1:9000, as 'b' does"),
    ],
)
def test_check(stack, keys, code, words):
    stack.write(f"services:\n  b: &b {{command: [sleep, '1'], listen: 9000}}\n  a: {{<<: *b, {keys}}}\n")
    output = stack.run("check", code=code).output
    assert words in output and (words or "warning:" not in output)


REAL_SERVERS = {
    "gunicorn": (
        {"command": ["gunicorn", "--preload", "app:app"], "ready": "notify"},
        "app.py",
        "def app(_, start):\n    start('200 OK', [])\n    return [b'hello']\n",
    ),
    "puma": (
        {"command": "puma -b tcp://127.0.0.1:$COPPICE_PORT_API", "ready": {"log": "Use Ctrl-C"}},
        "config.ru",
        "run ->(_) { [200, {}, ['hello']] }\n",
    ),
    "node": (
        {"command": ["node", "app.js"], "ready": {"log": "^ready"}},
        "app.js",
        """
        const server = require("http").createServer((_, response) => response.end("hello"));
        server.listen({fd: 3}, () => console.log("ready"));
        process.on("SIGTERM", () => server.close());
        """,
    ),
}


@contextmanager
def steady_load(port):
    """Yields a growing list of each request's body or error."""
    results, done = [], threading.Event()

    def run():
        while not done.wait(0.005):
            client = HTTPConnection("127.0.0.1", port, timeout=DEADLINE)
            try:
                client.request("GET", "/", headers={"Connection": "close"})
                results.append(client.getresponse().read())
            except Exception as error:
                results.append(error)
            client.close()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield results
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("name", REAL_SERVERS)
def test_a_real_server_refuses_no_connection_across_a_crash_and_a_restart(stack, name):
    keys, file, program = REAL_SERVERS[name]
    port = stack.free_port()
    stack.write(program, file)
    stack.define({"api": {**keys, "listen": port}})
    stack.up()
    with steady_load(port) as results:
        for disturb in lambda: stack.crash("api"), lambda: stack.run("restart", "api"), lambda: None:
            served = results.count(b"hello")
            wait_until(lambda: results.count(b"hello") > served + 5, "requests to be served")
            disturb()
    failures = [result for result in results if result != b"hello"]
    assert not any(isinstance(failure, ConnectionRefusedError) for failure in failures)
    assert (
        len(failures) <= 2
    ), "each of the two processes can take only a request that it has accepted with it"
