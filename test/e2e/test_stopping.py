"""How a service is asked to stop, and how a stack is."""

import signal

import pytest
from actors import actor, gate, idle, script, take_journal, wait_pid_file
from harness import alive

ARMED = {"log": "^armed$"}


def trapping(*signals, then="exit 0"):
    """Shell code that notes these signals in the file `got`."""
    traps = "".join(f"trap 'echo {name} >>got; {then}' {name}; " for name in signals)
    return f"{traps} echo armed; while :; do sleep infinity & wait; done"


@pytest.mark.parametrize("how", ["down", "SIGTERM", "SIGINT", "SIGHUP"])
def test_a_stack_stops_dependents_first_and_exits_0(stack, how):
    stack.define({"db": actor(), "api": actor("db"), "proxy": actor("api")})
    up = stack.foreground()
    take_journal(stack)
    if how == "down":
        stack.run("down")
    else:
        up.send_signal(signal.Signals[how])
    up.finish(0)
    assert take_journal(stack) == [
        f"{verb} {name}" for name in ("proxy", "api", "db") for verb in ("stop", "stopped")
    ]
    assert stack.processes() == []


def test_unrelated_services_stop_in_parallel_and_down_waits_for_all(stack):
    stack.define({"a": actor(), "b": actor()})
    stack.up()
    stack.touch("a.hold-stop")
    stack.touch("b.hold-stop")
    down = stack.spawn("down")
    stack.wait_line("journal", "stop a")
    stack.wait_line("journal", "stop b")
    stack.remove("a.hold-stop")
    stack.wait_state("a", "stopped")
    assert stack.status()["phase"] == "stopping" and down.poll() is None
    stack.remove("b.hold-stop")
    down.finish()
    assert stack.processes() == []


def test_hup_is_ignored_under_nohup(stack):
    stack.define({"api": idle()})
    up = stack.foreground(prepare=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    up.send_signal(signal.SIGHUP)
    stack.run("restart", "api")
    assert stack.status()["phase"] == "running"


def test_stop_signal(stack):
    stack.define({"db": script(["sh", "-c", trapping("TERM", "QUIT")], ready=ARMED, stop_signal="quit")})
    stack.up()
    stack.run("down")
    assert stack.lines("got") == ["QUIT"]


@pytest.mark.parametrize("shutdown, got", [("1s", ["TERM"]), ("brutal_kill", [])])
def test_a_stubborn_service_is_killed(stack, shutdown, got):
    stack.define({"mule": script(["sh", "-c", trapping("TERM", then=":")], ready=ARMED, shutdown=shutdown)})
    stack.up()
    pid = stack.pid("mule")
    stack.run("stop", "mule")
    assert not alive(pid) and stack.lines("got") == got


@pytest.mark.parametrize("as_string, got", [(True, ["TERM"]), (False, [])], ids=["string", "list"])
def test_only_a_string_command_is_signalled_as_a_group(stack, as_string, got):
    stack.write(trapping("TERM"), "child")
    leave = gate("got") if as_string else ":"
    parent = f"trap '{leave}; exit 0' TERM; sh child & wait"
    stack.define({"parent": script(parent if as_string else ["sh", "-c", parent], ready=ARMED)})
    stack.up()
    stack.run("down")
    assert stack.lines("got") == got


def test_stop_command_replaces_the_signal(stack):
    serve = f"trap 'echo TERM >>got' TERM; echo armed; {gate('quit')}; echo polite >>got"
    stack.define(
        {
            "db": script(
                serve, ready=ARMED, stop_command="touch $WORD", env={"WORD": "quit"}, shutdown="infinity"
            )
        }
    )
    stack.up()
    stack.run("down")
    assert stack.lines("got") == ["polite"]


def test_a_stop_command_that_hangs_is_killed_with_the_service(stack):
    stack.define({"db": idle(stop_command="echo $$ >helper; exec sleep infinity", shutdown="1s")})
    stack.up()
    pid = stack.pid("db")
    stack.run("stop", "db")
    assert not alive(pid) and not alive(wait_pid_file(stack, "helper"))


@pytest.mark.parametrize("stop_command", ["exit 1", ["./missing"]], ids=["fails", "is missing"])
def test_a_service_stops_although_its_stop_command(stack, stop_command):
    stack.define({"db": idle(stop_command=stop_command, shutdown="100ms")})
    stack.up()
    stack.run("down")
    assert stack.processes() == []
