"""Coppice is killed: its services run on, and the next `up` takes them over."""

import os
import signal

import pytest
from actors import actor, gate, idle, job, script, take_journal, wait_pid_file
from harness import alive, needs_root, wait_gone, wait_until

CHAIN = {"db": actor(), "api": actor("db"), "other": idle()}


def orphan(stack, services):
    """Boots, kills the supervisor, and returns the pids."""
    stack.define(services)
    stack.up()
    pids = stack.pids()
    take_journal(stack)
    stack.kill_supervisor()
    return pids


def test_services_are_adopted_and_supervised_as_before(contained):
    pids = orphan(contained, CHAIN)
    assert "running" in contained.run("status", code=4).err
    contained.up()
    contained.kill_supervisor()
    contained.up()
    assert contained.pids() == pids and take_journal(contained) == []
    assert {event["pid"] for event in contained.events("adopted")} == set(pids.values())
    assert contained.crash("db") == {"db", "api"}
    assert take_journal(contained, "stopped") == ["stopped api"]


def test_down_works_in_order_without_a_supervisor_or_a_file(contained):
    orphan(contained, CHAIN | {"parent": script("setsid sleep infinity & exec sleep infinity")})
    contained.write("services: [broken")
    contained.run("down")
    assert take_journal(contained) == ["stop api", "stopped api", "stop db", "stopped db"]
    assert contained.processes() == [] and contained.cgroups() == []
    contained.run("down", code=4)


def test_a_reload_is_refused_while_down_stops_orphans(stack):
    orphan(stack, {"slow": idle(stop_command=f"touch stopping; {gate('go')}; kill $MAINPID", shutdown="1h")})
    down = stack.spawn("down")
    wait_until((stack.dir / "stopping").exists)
    assert stack.request("reload")["error"]["code"] == "superseded"
    stack.touch("go")
    down.finish()


def test_an_up_that_fails_after_its_adoption_has_started_a_hook_ends_cleanly(stack):
    services = {"lost": idle(max_restarts=0), "kept": idle()}
    stack.define(services, on_failure="echo told; echo told >told")
    stack.up()
    pids = stack.pids()
    stack.kill_supervisor()
    os.kill(pids["lost"], signal.SIGKILL)
    wait_gone(pids["lost"])
    stack.write("no socket", "api.sock")
    stack.define({**services, "api": idle(listen="api.sock")})
    assert "cannot listen" in stack.run("up", code=1).err
    stack.wait_line("told", "told")
    stack.run("down")


def test_replicas_instances_holds_jobs_and_counts_are_remembered(stack):
    services = {"held": idle(), "worker": idle(replicas=1), "session": script(["sleep"], template=True)}
    stack.define(
        services | {"seed": job("echo >>runs"), "api": idle("seed")}, groups={"pool": {"children": "api"}}
    )
    stack.up()
    stack.run("stop", "held")
    stack.run("scale", "worker", "3")
    instance = stack.run("child", "start", "session", "--", "infinity").out.strip()
    stack.run("child", "start", "pool", "extra", "--", "sleep", "infinity")
    stack.crash("api")

    def facts():
        return [(row["name"], row["state"], row["pid"], row["restarts"]) for row in stack.rows().values()]

    before = facts()
    stack.kill_supervisor()
    stack.up()
    assert facts() == before and len(stack.lines("runs")) == 1
    for name in instance, "extra", "worker@3":
        assert stack.crash(name) == {name}


@pytest.mark.parametrize(
    "keys", [{}, {"tty": True}, pytest.param({"user": "nobody"}, marks=needs_root)], ids=str
)
def test_output_written_meanwhile_is_kept(stack, keys):
    stack.dir.chmod(0o777)
    talk = f"echo before; {gate('go')}; echo meanwhile; touch said; {gate('again')}; echo after"
    talk += "; exec sleep infinity"
    pids = orphan(stack, {"talk": script(talk, ready={"log": "before"}, **keys)})
    stack.touch("go")
    wait_until((stack.dir / "said").exists)
    stack.up()
    stack.touch("again")
    stack.wait_log("talk", "after")
    assert stack.log("talk") == ["before", "meanwhile", "after"] and stack.pids() == pids


def test_a_writer_that_filled_its_pipe_loses_nothing(stack):
    orphan(
        stack, {"talk": script(f"{gate('go')}; seq 1000; touch begun; seq 1001 50000; exec sleep infinity")}
    )
    stack.touch("go")
    wait_until((stack.dir / "begun").exists)
    stack.up()
    stack.wait_log("talk", "50000")
    assert stack.log("talk") == [str(number) for number in range(1, 50001)]


def test_an_exit_meanwhile_is_a_crash(contained):
    db = script("setsid sleep infinity & echo $! >helper; exec sleep infinity", restart="transient")
    pids = orphan(contained, {"db": db, "api": idle("db"), "other": idle()})
    helper = wait_pid_file(contained, "helper")
    os.kill(pids["db"], signal.SIGTERM)
    wait_gone(pids["db"])
    contained.up()
    assert contained.changed_since(pids) == {"db", "api"}
    assert not alive(helper) and not alive(pids["api"])


def test_only_unchanged_definitions_are_adopted(stack):
    pids = orphan(stack, CHAIN | {"old": idle()})
    stack.define(CHAIN | {"db": actor(env={"V": "2"})})
    stack.up()
    assert stack.changed_since(pids) == {"db", "api", "old"}
    assert take_journal(stack, "stopped", "start") == ["stopped api", "stopped db", "start db", "start api"]
    assert not alive(pids["old"])


@pytest.mark.parametrize("ready_meanwhile", [False, True])
def test_killed_during_boot(stack, ready_meanwhile):
    stack.define(CHAIN)
    stack.touch("db.hold-ready")
    stack.spawn("up")
    stack.wait_line("journal", "start db")
    db = stack.pid("db")
    stack.kill_supervisor()
    if ready_meanwhile:
        stack.remove("db.hold-ready")
        stack.wait_line("journal", "ready db")
    up = stack.spawn("up", "-d")
    if not ready_meanwhile:
        stack.wait_state("db", "starting")
        assert stack.row("api")["state"] == "waiting"
        stack.remove("db.hold-ready")
    up.finish()
    assert stack.pid("db") == db
    assert take_journal(stack) == ["start db", "ready db", "start api", "ready api"]


def test_a_notification_reaches_the_next_supervisor(stack):
    notify = 'printf READY=1 | socat -u - "ABSTRACT-SENDTO:${NOTIFY_SOCKET#@}"'
    stack.define({"db": script(f"{gate('go')}; {notify}; exec sleep infinity", ready="notify")})
    stack.spawn("up")
    db = stack.wait_row("db", lambda row: row["pid"])["pid"]
    stack.kill_supervisor()
    up = stack.spawn("up", "-d")
    stack.wait_state("db", "starting")
    stack.touch("go")
    up.finish()
    assert stack.pid("db") == db


@pytest.mark.parametrize("cause", ["crash", "restart", "reload"])
def test_killed_during_a_restart(stack, cause):
    stack.define(CHAIN)
    stack.up()
    before = stack.pids()
    take_journal(stack)
    stack.touch("api.hold-stop")
    if cause == "crash":
        stack.kill("db")
    elif cause == "restart":
        stack.run("restart", "--no-wait", "db")
    else:
        stack.define(CHAIN | {"db": actor(env={"V": "2"})})
        stack.run("reload", "--no-wait")
    stack.wait_line("journal", "stop api")
    stack.kill_supervisor()

    up = stack.spawn("up", "-d")
    stack.wait_state("api", "stopping")
    stack.remove("api.hold-stop")
    up.finish()
    stack.wait_settled()
    assert stack.changed_since(before) == {"db", "api"}
    assert take_journal(stack, "start") == ["start db", "start api"]
    assert not alive(before["db"]) and not alive(before["api"])


def test_killed_at_any_point_of_a_large_boot_it_starts_no_duplicate(contained):
    contained.define({f"s{number}": idle() for number in range(60)})
    for reached in 2, 15, 30, 45:
        up = contained.spawn("up")
        wait_until(lambda: len(contained.processes()) > reached)
        up.kill()
        up.wait()
    contained.up()
    expected = {*contained.pids().values(), contained.supervisor().pid}
    assert {process.pid for process in contained.processes()} == expected and len(expected) == 61


def test_a_last_line_cut_short_by_the_kill_is_tolerated(stack):
    pids = orphan(stack, CHAIN)
    with open(stack.state_dir / "state.jsonl", "a") as state:
        state.write('{"name": "d')
    stack.up()
    assert stack.pids() == pids


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: "\0garbage\n" + text,
        lambda text: text.replace("\n", "\n[garbage\n", 1),
        lambda text: text.replace('"format":1', '"format":99', 1).replace('"format": 1', '"format": 99', 1),
    ],
    ids=["damaged head", "damaged middle", "newer"],
)
def test_state_that_cannot_be_trusted_is_reported_and_left_alone(stack, spoil):
    pids = orphan(stack, CHAIN)
    state = stack.state_dir / "state.jsonl"
    intact = state.read_text()
    state.write_text(spoil(intact))
    try:
        for command in ["up", "-d"], ["down"]:
            assert "state.jsonl" in stack.run(*command, code=1).err
        assert state.read_text() == spoil(intact)
        assert all(map(alive, pids.values())) and take_journal(stack) == []
    finally:
        state.write_text(intact)
