"""Every example is valid, and does what its comments say."""

import json
import re
import signal
from http.client import HTTPConnection

import psutil
import pytest
from harness import IS_ROOT, REPO, needs_root, port_answers, wait_gone, wait_until

EXAMPLES = sorted(path.parent.name for path in REPO.glob("examples/*/coppice.yaml"))


@pytest.mark.parametrize("example", EXAMPLES)
def test_passes_a_strict_check(stack, example):
    stack.run("check", "--strict", "-f", REPO / "examples" / example / "coppice.yaml")


def test_the_demo_heals_a_crash_rolls_back_and_ends_by_itself(stack):
    stack.copy_example("demo")
    temporary = stack.home / "tmp"
    temporary.mkdir()
    shown = stack.run(program=["./show"], env={"TMPDIR": temporary}).output
    assert shown.count("recovering the journal") == 2
    assert shown.count("resolving api") == 2
    assert shown.count("loading templates") == 1
    assert "version 2 has a bug" in shown and "the reload has been rolled back" in shown
    healed, rolled_back = re.findall(r" api +running +(\d+)", shown)
    assert healed == rolled_back
    assert stack.processes() == [] and list(temporary.iterdir()) == []


def test_registries_restart_alone(stack):
    stack.copy_example("registries")
    stack.up()
    assert stack.crash("schemas") == {"schemas"}


def test_stores_restart_together(stack):
    stack.copy_example("stores")
    stack.up()
    assert stack.crash("relations") == {"entities", "relations", "graph_cache", "search"}
    assert stack.crash("search") == {"search"}


def test_a_pipeline_restarts_its_later_stages(stack):
    stack.copy_example("pipeline")
    stack.up()
    assert stack.crash("scheduler") == {"scheduler", "loader"}
    assert set(stack.pids()) == {"registry", "scheduler"}
    assert stack.crash("registry") == {"registry", "scheduler"}

    stack.kill("scheduler", signal.SIGTERM)
    stack.wait_state("scheduler", "stopped")
    assert set(stack.pids()) == {"registry"}


def test_an_escalation_reaches_the_root(stack):
    stack.copy_example("escalation")
    up = stack.foreground()
    stack.touch("poison")
    up.finish(3)
    assert [event["name"] for event in stack.events("gave_up")][-3:] == ["ingest", "domain:ingest", "root"]
    assert "cannot parse poison" in up.output


def fetch(port, method, path, body=None):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request(method, path, body)
    with connection.getresponse() as response:
        assert response.status in (200, 201)
        return json.load(response)


@pytest.mark.parametrize("user", [pytest.param("root", marks=needs_root), "ordinary"])
def test_the_shop(make_stack, user):
    stack = make_stack(ordinary_user=user == "ordinary")
    stack.copy_example("shop")
    ports = {f"SHOP_{name}PORT": stack.free_port() for name in ("", "API_", "DB_", "CACHE_")}
    stack.up(env={**ports, "SHOP_DATA": stack.home / "shop data"})
    assert psutil.Process(stack.pid("db")).uids().real != 0
    assert (psutil.Process(stack.pid("api")).uids().real == 0) == (IS_ROOT and user == "root")

    def order(item, expected):
        fetch(ports["SHOP_PORT"], "POST", "/orders", item)
        wait_until(lambda: shipped() == expected, f"{expected} to be shipped")

    def shipped():
        return [row["item"] for row in fetch(ports["SHOP_PORT"], "GET", "/orders") if row["shipped"]]

    order("teapot", ["teapot"])

    backends = [child.pid for child in psutil.Process(stack.pid("db")).children()]
    seen = len(stack.events())
    assert stack.crash("db") == {"db", "cache", "api", "worker", "proxy"}
    when = [(event["event"], event.get("name")) for event in stack.events()[seen:]].index
    assert when(("stopped", "proxy")) < when(("stopping", "api"))
    for client in "api", "worker":
        assert when(("stopped", client)) < when(("stopping", "cache")) < when(("started", "db"))
        assert when(("ready", "db")) < when(("started", "migrate")) < when(("started", client))
    assert when(("ready", "api")) < when(("started", "proxy"))
    assert backends and not any(map(psutil.pid_exists, backends))
    assert shipped() == ["teapot"]

    workers = [child.pid for child in wait_until(psutil.Process(stack.pid("proxy")).children)]
    assert stack.crash("proxy") == {"proxy"}
    assert stack.row("proxy")["restarts"] == 2
    wait_gone(*workers)
    order("kettle", ["teapot", "kettle"])

    stack.run("down")
    assert stack.processes() == []
    assert not any(map(port_answers, ports.values()))
