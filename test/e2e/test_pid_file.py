"""Services that put themselves in the background."""

import signal

import pytest
from actors import gate, idle, script, wait_pid_file
from harness import alive, wait_gone, wait_until

DAEMON = f"""
    trap 'echo HUP' HUP
    trap 'echo TERM; exit 0' TERM
    trap 'exit 7' USR1
    sleep infinity &
    echo $$ >began
    {gate('write')}
    echo $$ >daemon.pid
    while :; do wait; done
"""
LAUNCHERS = {
    "session leader": "setsid -f sh daemon",
    "forked twice": "setsid sh -c 'sh daemon &'",
    "under a living parent": "(sh daemon; sleep infinity) &",
}


def define(stack, launcher="forked twice", **keys):
    stack.write(DAEMON, "daemon")
    stack.define({"d": script(LAUNCHERS[launcher], pid_file="daemon.pid", **keys), "user": idle("d")})


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_named_process_becomes_the_main_one(contained, launcher):
    stack = contained
    define(stack, launcher)
    stack.touch("write")
    stack.up()
    assert stack.pid("d") == wait_pid_file(stack, "daemon.pid")

    assert stack.crash("d") == {"d", "user"}
    pid = stack.pid("d")
    assert pid == wait_pid_file(stack, "daemon.pid")

    stack.kill_supervisor()
    stack.up()
    assert stack.pid("d") == pid
    stack.run("signal", "d", "HUP")
    stack.wait_log("d", "HUP")
    stack.run("down")
    assert stack.log("d")[-1] == "TERM" and stack.processes() == []


def test_the_exit_status_is_the_daemons(contained):
    define(contained, "session leader")
    contained.touch("write")
    contained.up()
    contained.kill("d", signal.SIGUSR1)
    assert contained.wait_event("exited", "d")["code"] == 7


def test_a_stale_file_is_ignored(contained):
    stack = contained
    bystander = stack.spawn(program=["sleep", "infinity"])
    stack.write(f"{bystander.pid}\n", "daemon.pid")
    define(stack)
    up = stack.spawn("up")
    up.wait_output("daemon.pid to name one of its processes")
    assert "user" not in stack.pids()
    stack.touch("write")
    assert stack.wait_state("d")["pid"] == wait_pid_file(stack, "began")
    stack.run("down")
    assert alive(bystander.pid)


def test_a_probe_must_succeed_too(stack):
    define(stack, ready={"file": "serving"})
    stack.touch("write")
    stack.spawn("up")
    pid = wait_pid_file(stack, "daemon.pid")
    assert stack.wait_row("d", lambda row: row["pid"] == pid)["state"] == "starting"
    stack.kill_supervisor()
    up = stack.spawn("up", "-d")
    stack.wait_event("adopted", "d")
    stack.write("yes", "serving")
    up.finish()
    assert stack.wait_state("d")["pid"] == pid


def test_a_daemon_that_never_writes_the_file_is_stopped_gracefully(contained):
    define(contained)
    up = contained.spawn("up")
    pid = wait_pid_file(contained, "began")
    launcher = contained.wait_event("started", "d")["pid"]
    wait_gone(launcher)
    contained.run("down")
    up.finish(None)
    assert not alive(pid) and "TERM" in contained.log("d")


@pytest.mark.parametrize(
    "command, keys, reason",
    [
        ("sleep 0.1 &", {}, "it left no process"),
        ("sleep 99 & echo $! >p; exit 3", {}, "exited with code 3"),
        ("echo $$ >p; exec sleep 99", {"ready_timeout": "200ms"}, "its command to exit"),
    ],
)
def test_a_failed_start_says_why(contained, command, keys, reason):
    contained.define({"d": script(command, pid_file="p", **keys)})
    assert reason in contained.up(code=1).output
    wait_until(lambda: not contained.processes())


def test_check_warns_of_a_shared_file(stack):
    stack.define(
        {
            "a": idle(pid_file="p"),
            "b": idle(pid_file="p"),
            "pool": idle(pid_file="q", replicas=2),
            "apart": idle(pid_file="r${COPPICE_REPLICA}", replicas=2),
        }
    )
    output = stack.run("check").output
    assert "'b' has the same pid_file as 'a'" in output and "instances of 'pool'" in output
    assert "instances of 'apart'" not in output
