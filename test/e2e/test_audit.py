"""`audit`: the connections that there are, against the edges that are declared."""

import json
import signal
import socket
import sys

import psutil
import pytest
from harness import needs_root, unshare, wait_until

# Each argument is VERB=ADDRESS, done in order. A listener accepts only when it is told to.
PEER = """
    import os, signal, socket, sys, time

    def open_socket(verb, address):
        host, colon, port = address.rpartition(":")
        family = socket.AF_INET6 if "[" in host else socket.AF_INET if colon else socket.AF_UNIX
        target = (host.strip("[]"), int(port)) if colon else address.replace("@", "\\0")
        new = socket.socket(family, socket.SOCK_DGRAM if verb in ("receive", "send") else socket.SOCK_STREAM)
        while verb in ("connect", "send") and new.connect_ex(target):
            time.sleep(0.02)
        if verb in ("listen", "receive"):
            new.bind(target)
        if verb == "listen":
            new.listen()
        return new

    kept = []
    for verb, _, address in (word.partition("=") for word in sys.argv[1:]):
        if verb == "detach":
            if os.fork():
                os.wait()
                signal.pause()
            os.setsid()
            if os.fork():
                os._exit(0)
        elif verb == "accept":
            kept.append(kept[-1].accept())
        else:
            kept.append(open_socket(verb, address))
    print("done", flush=True)
    signal.pause()
"""


def peer(*actions, **keys):
    return {"command": [sys.executable, "-S", "peer.py", *actions], "ready": {"log": "done"}, **keys}


def audit(stack, code):
    return stack.json("audit", "--for", "0", code=code)


def pairs(items):
    return [f"{item['from']} {item['to']}" for item in items]


def test_every_kind_of_socket(contained):
    stack = contained
    stack.write(PEER, "peer.py")
    tcp, held = (f"127.0.0.1:{stack.free_port()}" for _ in range(2))
    abstract = f"@{stack.root.name}"
    stack.define(
        {
            "server": peer(
                "listen=taken.sock", "accept", f"listen={tcp}", f"listen={abstract}", "receive=log.sock"
            ),
            "holder": peer(listen=[held, "./held.sock"], replicas=2),
            "accepted": peer("connect=taken.sock"),
            "waiting": peer(f"connect={abstract}"),
            "datagrams": peer("send=log.sock"),
            "daemon": peer("detach", f"connect={tcp}"),
            "pool": peer(f"connect={held}", replicas=2),
            "local": peer("connect=held.sock"),
        }
    )
    stack.up()
    found = audit(stack, 1)
    assert [(each["from"], each["to"], each["address"]) for each in found["undeclared"]] == [
        ("accepted", "server", "taken.sock"),
        ("waiting", "server", abstract),
        ("datagrams", "server", "log.sock"),
        ("daemon", "server", tcp),
        ("pool", "holder", held),
        ("local", "holder", str(stack.dir / "held.sock")),
    ]
    assert len(found["cannot_see"]) == 2


def test_ipv6_and_listeners_on_every_address(stack):
    with socket.socket(socket.AF_INET6) as trial:
        try:
            trial.bind(("::1", 0))
        except OSError:
            pytest.skip("no IPv6")
    stack.write(PEER, "peer.py")
    stack.define(
        {
            "six": peer("listen=[::1]:1001"),
            "both": peer("listen=[::]:1002"),
            "four": peer("listen=0.0.0.0:1001"),
            "a": peer("connect=[::1]:1001"),
            "b": peer("connect=127.0.0.1:1002"),
            "c": peer("connect=[::ffff:127.0.0.2]:1001"),
        }
    )
    script = "ip link set lo up && coppice up -d && coppice audit --for 0 --json; coppice down"
    found = json.loads(stack.run(program=[*unshare("--net"), "sh", "-c", script]).out)["undeclared"]
    assert pairs(found) == ["a six", "b both", "c four"]
    assert [each["address"] for each in found] == ["[::1]:1001", "127.0.0.1:1002", "127.0.0.2:1001"]


def test_what_declares_a_connection(stack):
    stack.write(PEER, "peer.py")
    stack.define(
        {
            "db": peer("listen=db.sock"),
            "idle": peer("listen=idle.sock"),
            "job": {"command": "true", "ready": "exit", "depends_on": "db"},
            "chained": peer("connect=db.sock", depends_on=["job", "idle"]),
            "member": peer("connect=db.sock"),
            "twin": peer("listen=twin.sock"),
            "sharer": peer("connect=twin.sock", shares_state_with="twin"),
            "loose": peer("connect=db.sock", "connect=twin.sock", depends_on={"db": {"restart": False}}),
            "front": peer("listen=front.sock", after="back"),
            "back": peer("connect=front.sock", ready="started"),
        },
        groups={"stores": {"children": "db"}, "clients": {"children": "member", "after": "stores"}},
    )
    stack.up()
    stack.wait_log("back", "done")
    found = audit(stack, 1)
    assert pairs(found["unseen"]) == ["chained idle"]
    assert pairs(found["undeclared"]) == ["loose twin", "back front"]
    assert [each["line"] for each in found["undeclared"]] == [
        "depends_on: {db: {restart: false}, twin: {}}",
        None,
    ]
    assert (
        "front waits for back, so an edge back would make a cycle"
        in stack.run("audit", "--for", "0", code=1).out
    )


def test_it_watches_until_it_is_interrupted_and_remembers(stack):
    stack.write(PEER, "peer.py")
    stack.define({"db": peer("listen=db.sock"), "late": peer("connect=db.sock", autostart=False)})
    stack.run("audit", code=4)
    stack.up()
    stack.run("audit", "--for", "soon", code=2)
    watching = stack.spawn("audit", "--for", "1h", "--json")

    def wait_for_a_whole_sample():
        """Each sample writes five requests to the kernel."""
        writes = psutil.Process(watching.pid).io_counters
        before = writes().write_count
        wait_until(lambda: writes().write_count >= before + 15, "a whole sample")

    wait_for_a_whole_sample()
    stack.run("start", "late")
    wait_for_a_whole_sample()
    stack.run("stop", "late")
    watching.send_signal(signal.SIGINT)
    assert pairs(json.loads(watching.finish(1).out)["undeclared"]) == ["late db"]


@needs_root
def test_it_names_what_it_cannot_see(make_stack):
    stack = make_stack(ordinary_user=True)
    stack.write(PEER, "peer.py")
    stack.write("import ctypes; ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE\nimport peer", "private.py")
    port = stack.free_port()
    private = [sys.executable, "-B", "private.py", f"listen=127.0.0.1:{port}", "connect=db.sock"]
    stack.define(
        {
            "db": peer("listen=db.sock"),
            "private": peer(command=private, ports=port, depends_on="db"),
            "api": peer(f"connect=127.0.0.1:{port}"),
        }
    )
    stack.up()
    found = audit(stack, 1)
    assert (pairs(found["undeclared"]), found["unseen"]) == (["api private"], [])
    assert (
        found["cannot_see"][0]
        == "the connections of private: it has a process that this user may not look into"
    )


def test_the_shop_with_and_without_its_edge_to_redis(stack):
    stack.copy_example("shop")
    ports = {f"SHOP_{name}PORT": stack.free_port() for name in ("", "API_", "DB_", "CACHE_")}
    stack.up(env={**ports, "SHOP_DATA": stack.home / "data"})
    found = audit(stack, 0)
    assert found["undeclared"] == [] and "proxy api" in pairs(found["unseen"])

    whole = stack.read("coppice.yaml")
    stack.write(
        whole.replace("[./api.py]\n    depends_on: [migrate, cache]", "[./api.py]\n    depends_on: [migrate]")
    )
    audit(stack, 0)  # It goes by what runs.
    stack.run("reload")
    line = stack.lines("coppice.yaml").index("  api:") + 1
    assert (
        f"Connected, but not declared:\n  api -> cache, at 127.0.0.1:{ports['SHOP_CACHE_PORT']}\n"
        f"    in api (coppice.yaml:{line}), write: depends_on: [migrate, cache]\nDeclared"
    ) in stack.run("audit", "--for", "200ms", code=1).out
