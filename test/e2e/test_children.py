"""Replicas, templates, and OTP's operations on children."""

import psutil
from actors import actor, idle, script, take_journal


def test_each_replica_has_its_number_and_restarts_alone(stack):
    worker = script(
        ["sh", "-c", "echo $0 $COPPICE_REPLICA; exec sleep infinity", "n${COPPICE_REPLICA}"], "db"
    )
    stack.define({"db": idle(), "worker": worker | {"replicas": 2}, "monitor": idle("worker")})
    stack.up()
    stack.wait_log("worker@1", "n1 1")
    stack.wait_log("worker@2", "n2 2")
    assert stack.crash("worker@2") == {"worker@2"}
    assert stack.crash("db") == {"db", "worker@1", "worker@2", "monitor"}


def test_scale_adds_and_removes_the_highest_and_touches_no_other(stack):
    stack.define({"db": idle(), "worker": actor("db", replicas=2)})
    stack.up()
    before = stack.pids()
    stack.run("scale", "worker", "4")
    assert stack.changed_since(before) == {"worker@3", "worker@4"}
    assert set(stack.states().values()) == {"running"}
    assert stack.crash("db") == {"db", "worker@1", "worker@2", "worker@3", "worker@4"}

    before = stack.pids()
    stack.run("scale", "worker", "1")
    assert stack.pids() == {name: before[name] for name in ("db", "worker@1")}
    stack.run("scale", "worker", "0")
    assert set(stack.rows()) == {"db"}
    stack.run("scale", "worker", "1")
    assert stack.row("worker@1")["state"] == "running"


def test_scale_refuses_what_it_cannot_do(stack):
    stack.define({"db": idle(), "worker": idle(replicas=1)})
    stack.up()
    before = stack.pids()
    stack.run("scale", "db", "2", code=1)
    stack.run("scale", "worker", "many", code=2)
    assert stack.run("scale", "worker", "200001", code=None).returncode in (1, 2)
    assert stack.pids() == before


def test_restart_rolls_through_replicas(stack):
    stack.define({"worker": actor(replicas=3)})
    stack.up()
    take_journal(stack)
    stack.run("restart", "worker")
    journal = take_journal(stack)
    names = [line.split()[1] for line in journal[::4]]
    assert sorted(names) == ["worker@1", "worker@2", "worker@3"]
    assert journal == [f"{verb} {name}" for name in names for verb in ("stop", "stopped", "start", "ready")]


def test_a_template_has_only_the_instances_that_are_asked_for(stack):
    stack.define({"session": script(["sleep"], template=True)})
    stack.up()
    assert stack.pids() == {}
    first, second = (stack.run("child", "start", "session", "--", time).out.strip() for time in ("1d", "2d"))
    assert stack.crash(second) == {second}
    commands = {name: psutil.Process(pid).cmdline() for name, pid in stack.pids().items()}
    assert commands == {first: ["sleep", "1d"], second: ["sleep", "2d"]}

    stack.run("child", "terminate", first)
    assert set(stack.pids()) == {second}


def test_the_arguments_of_a_string_template_stay_text(stack):
    stack.define({"session": script("printf '<%s>\\n'", template=True, ready="exit"), "api": idle()})
    stack.up()
    name = stack.run("child", "start", "session", "--", "two words", "$(touch oops); '").out.strip()
    assert stack.log(name) == ["<two words>", "<$(touch oops); '>"]


def test_a_child_added_to_a_group_is_supervised_by_it(stack):
    stack.define({"a": idle()}, groups={"pool": {"strategy": "one_for_all", "children": ["a"]}})
    stack.up()
    assert stack.run("child", "start", "pool", "extra", "--", "sleep", "infinity").out == "extra\n"
    assert stack.crash("extra") == {"a", "extra"}
    stack.run("child", "start", "pool", "extra", "--", "sleep", "infinity", code=1)
    stack.run("child", "start", "pool", "typo", "--", "./missing", code=1)
    assert set(stack.rows()) == {"a", "extra"}


def test_terminate_restart_and_delete_follow_otp(stack):
    groups = {"pool": {"strategy": "one_for_all", "children": ["a", "inner"]}, "inner": {"children": ["b"]}}
    stack.define({"a": idle(), "b": idle()}, groups=groups)
    stack.up()
    before = stack.pids()
    stack.run("child", "restart", "a", code=1)
    stack.run("child", "delete", "a", code=1)

    stack.run("child", "terminate", "a")
    assert stack.pids() == {"b": before["b"]}
    assert stack.json("child", "count", "pool") == {"specs": 2, "active": 1, "supervisors": 1, "workers": 1}
    stack.run("child", "restart", "a")
    children = stack.json("child", "which", "pool")["children"]
    assert {child["name"]: (child["type"], child["pid"]) for child in children} == {
        "a": ("worker", stack.pid("a")),
        "inner": ("supervisor", None),
    }

    stack.run("child", "terminate", "inner")
    stack.run("child", "delete", "inner")
    stack.run("child", "restart", "inner", code=1)
    assert stack.json("child", "count", "pool") == {"specs": 1, "active": 1, "supervisors": 0, "workers": 1}
    assert stack.crash("a") == {"a"}


def test_arguments_that_a_script_cannot_get_are_warned_of(stack):
    scripts = {"plain": "sleep infinity", "placed": 'sleep infinity "$@" 2>&1', "lost": "sleep infinity 2>&1"}
    stack.define({name: {"command": command, "template": True} for name, command in scripts.items()})
    stack.up()
    for name in scripts:
        stack.run("child", "start", name, "--", "1")
    assert [event["name"] for event in stack.events("warning")] == ["lost@1"]
