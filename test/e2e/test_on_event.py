"""The commands of `on_event`."""

import json
import os
import re

import pytest
from actors import gate, idle, job, script
from harness import REPO, wait_until


def received(stack, file):
    path = stack.dir / file
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def wait_received(stack, file, count):
    wait_until(lambda: len(received(stack, file)) >= count, f"{count} events in {file}")
    return [(event["event"], event.get("name")) for event in received(stack, file)]


def test_each_hook_gets_its_events_in_order(stack):
    hooks = [
        {"command": "cat >>alerts"},
        {"command": "cat >>work", "events": ["ready", "stopped"], "services": "work*"},
        {"command": 'echo "$COPPICE_EVENT $COPPICE_SERVICE $(umask)" >>facts', "events": "signalled"},
    ]
    stack.define({"db": idle(), "worker": idle(replicas=1), "seed": job("true")}, on_event=hooks)
    stack.up()
    stack.run("signal", "db", "KILL")
    assert wait_received(stack, "alerts", 2) == [("exited", "db"), ("recovered", "db")]
    assert received(stack, "alerts")[0] == stack.events("exited", "db")[0]
    assert "actor" in stack.events("signalled", "db")[0]
    stack.run("down")
    assert wait_received(stack, "work", 2) == [("ready", "worker@1"), ("stopped", "worker@1")]
    os.umask(umask := os.umask(0))
    assert (stack.dir / "facts").read_text() == f"signalled db {umask:04o}\n"


def test_a_failed_boot_is_told_before_the_end_and_its_text_stays_data(stack):
    (stack.dir / "text").write_text("$(touch ran) `touch ran` '; touch ran\n")
    stack.define({"seed": job("cat text; exit 3")}, on_event=[{"command": "cat >>alerts"}])
    stack.up(code=1)
    wait_until(lambda: any(each["event"] == "boot_failed" for each in received(stack, "alerts")), "the alert")
    assert "$(touch ran) `touch ran`" in received(stack, "alerts")[-1]["message"]
    assert not (stack.dir / "ran").exists()


def test_giving_up_is_an_event_of_the_service_that_caused_it(stack):
    hooks = [{"command": f"cat >>{name}", "events": "gave_up", "services": name} for name in ("db", "mail")]
    policy = {"max_restarts": 0, "on_limit": "escalate"}
    stack.define({"db": idle(), "api": idle("db"), "mail": idle()}, on_event=hooks, supervisor=policy)
    stack.up()
    stack.kill("db")
    assert wait_received(stack, "db", 2)[-1] == ("gave_up", "root")
    assert received(stack, "mail") == []


def test_a_storm_starts_one_command_at_a_time_and_keeps_the_latest(stack):
    hook = {"command": f"cat >>seen; {gate('go')}", "events": ["ready", "booted"]}
    stack.define({"pool": idle(replicas=150)}, on_event=[hook])
    stack.up()
    assert len(wait_received(stack, "seen", 1)) == 1
    stack.touch("go")
    wait_received(stack, "seen", 2)
    assert "has skipped 50 events" in stack.wait_event("warning")["message"]
    stack.run("down")
    assert len(received(stack, "seen")) < 100


def test_a_hook_that_is_behind_holds_no_upgrade_up_and_gets_the_last_event(stack):
    def storm():
        with stack.connect() as connection:
            for _ in range(95):
                connection.call("signal", name="db", signal="CONT")

    stack.define({"db": idle()}, on_event=[{"command": "cat >>seen", "events": ["signalled", "shutdown"]}])
    stack.up()
    storm()
    wait_received(stack, "seen", 50)
    stack.run("upgrade")
    wait_received(stack, "seen", 95)
    assert received(stack, "seen") == stack.events("signalled")
    storm()
    wait_received(stack, "seen", 101)
    stack.run("down")
    assert received(stack, "seen")[-1]["event"] == "shutdown"


def test_a_hook_that_fails_warns_once_and_one_that_hangs_holds_nothing_up(stack):
    hooks = [
        {"command": "echo no route; exit 7", "events": ["booted", "warning"]},
        {"command": "exec sleep infinity", "events": ["started"]},
    ]
    stack.define({"db": script("exec sleep infinity")}, on_event=hooks)
    stack.up()
    expected = "command 1 of on_event, run for 'booted', exited with code 7\n    no route"
    assert stack.wait_event("warning")["message"] == expected
    stack.run("restart", "db")
    assert len(stack.events("warning")) == 1
    stack.run("down")


@pytest.mark.parametrize(
    "hooks, message",
    [
        ({"command": "x"}, "must be a list, such as [{command: ./alert}]"),
        ([{"events": "ready"}], "'on_event' has no 'command'"),
        ([{"command": "x", "events": "exitted"}], "is no kind of event; did you mean 'exited'?"),
        ([{"command": "x", "events": []}], "'events' is empty"),
        ([{"command": "x", "services": ["postgress"]}], "no service or group; did you mean 'postgres'?"),
    ],
)
def test_check_refuses_a_hook_that_would_stay_silent(stack, hooks, message):
    stack.define({"postgres": idle()}, on_event=hooks)
    assert message in stack.run("check", code=2).err


def test_every_documented_kind_of_event_can_be_named(stack):
    table = (REPO / "specs/control.md").read_text().split("| `event` | More keys")[1]
    kinds = {kind for row in re.findall(r"^\| ([^|]*)", table, re.M) for kind in re.findall(r"`(\w+)`", row)}
    source = "".join(path.read_text() for path in (REPO / "lib/run").glob("*.c"))
    assert set(re.findall(r'kind = "(\w+)"', source)) <= kinds
    stack.define({"db": idle()}, on_event=[{"command": "x", "events": sorted(kinds - {"missed"})}])
    stack.run("check")


def test_a_pod_keeps_the_hooks_of_its_own_services(stack):
    hooks = [{"command": "./page", "services": ["db"]}, {"command": "./log"}]
    stack.define({"db": idle(), "mail": idle()}, on_event=hooks)
    manifests = stack.run("export", "kubernetes", "--image", "shop:1").out
    assert (manifests.count("./page"), manifests.count("./log")) == (1, 2)


def test_a_service_stands_for_an_instance_that_has_gone(stack):
    hook = {"command": "cat >> seen", "events": ["exited"], "services": ["task"]}
    stack.define(
        {"task": script(f"{gate('go')}; exit 3", template=True, restart="temporary")}, on_event=[hook]
    )
    stack.up()
    stack.run("child", "start", "task")
    stack.touch("go")
    wait_received(stack, "seen", 1)
    assert received(stack, "seen")[0]["name"] == "task@1"


def test_the_events_that_are_left_at_the_end_are_counted(stack):
    stack.define(
        {"api": idle(replicas=3)}, on_event=[{"command": "exec sleep infinity", "events": ["started"]}]
    )
    stack.up()
    stack.run("down")
    assert any("has not been run for 2 events" in event["message"] for event in stack.events("warning"))
