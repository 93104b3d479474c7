"""`run`: a command with a service's environment, which behaves as it would by itself."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from actors import gate, idle, job, wait_pid_file
from harness import NOBODY, alive, needs_root, wait_until
from terminal import Terminal

LEAVE = "(setsid sleep infinity & echo $! >left);"
COUNT = """
import signal, sys
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGRTMAX}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("listening", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGRTMAX:
    print(signal.Signals(number).name, flush=True)
"""


@pytest.fixture
def app(stack):
    stack.write("", "src/main")
    stack.define(
        {
            "db": idle(ports="auto"),
            "migrate": job("echo >>migrated", "db"),
            "api": idle("migrate", dir="src", env={"DB": "${COPPICE_PORT_DB}"}, limits={"open_files": 99}),
            "other": idle(),
            "pool": idle(replicas=2),
            "bad": job("echo no such table; exit 3", autostart=False),
            "report": job("echo report", "bad", autostart=False),
        }
    )
    return stack


def sh(script):
    return "--", "sh", "-c", script


def test_in_a_running_stack(app):
    app.up("other", env={"WHO": "up", "TERM": "old"})
    show = sh("echo $WHO $MINE $TERM $DB $COPPICE_SERVICE $(ulimit -n) $PWD; cat; exit 7")
    caller = {"WHO": "caller", "MINE": "mine", "TERM": "new"}
    with app.write("input\n", "in").open() as piped:
        result = app.run("run", "api", *show, env=caller, stdin=piped, code=7)
    port = app.row("db")["ports"][0]
    assert (result.out, result.err) == (f"up mine new {port} api 99 {app.dir}/src\ninput\n", "")
    assert set(app.pids()) == {"db", "other"}
    assert app.run("run", "api", "--", "true").output == ""
    assert len(app.lines("migrated")) == 1
    assert app.run("run", "pool@2", *sh("echo $COPPICE_INSTANCE $COPPICE_REPLICA")).out == "pool@2 2\n"
    mentions = sh("echo $COPPICE_HOST_DB:$COPPICE_PORT_DB")
    assert app.run("run", "other", *mentions).out == f"127.0.0.1:{port}\n"

    app.run("stop", "db")
    assert "which has been stopped" in app.run("run", "api", "--", "true", code=1).err
    app.run("run", "--no-deps", "api", "--", "true")
    assert set(app.pids()) == {"other"}


def test_mistakes(app):
    assert "'nope': not found" in app.run("run", "api", "--", "nope", code=127).err
    assert "Permission denied" in app.run("run", "--no-deps", "api", "--", "./main", code=126).err
    assert "to sh -c" in app.run("run", "other", "--", "ls | wc", code=127).err
    assert "did you mean 'run'" in app.run("exec", "api", code=2).err
    assert "did you mean 'api'" in app.run("run", "apo", code=2).err
    assert "put -- before" in app.run("run", "api", "ls", code=2).err
    failed = app.run("run", "report", code=1)
    assert "no such table" in failed.err and failed.out == ""
    assert not app.processes()


def test_with_no_stack_others_wait_and_nothing_is_left(app):
    inner = "coppice run api -- coppice status --flat >seen"
    first = app.spawn("run", "migrate", *sh(f"{inner}; {LEAVE} {gate('go')}"))
    left = wait_pid_file(app, "left")
    assert set(app.pids()) == {"db"} and "db" in app.read("seen")
    second = app.spawn("run", "migrate")
    second.wait_output("waiting for that")
    app.touch("go")
    assert first.finish().output == "" and not alive(left)
    second.finish()
    assert not app.processes()

    first = app.spawn("run", "migrate", *sh("echo begun; exec sleep infinity"))
    first.wait_output("begun")
    up = app.spawn("up", "-d")
    up.wait_output("waiting for that")
    first.terminate()
    first.finish(-signal.SIGTERM)
    up.finish()
    assert "api" in app.pids()


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_nothing_is_left_when_it_is_killed(app, kill):
    run = app.spawn("run", "migrate", *sh(f"{LEAVE} sleep infinity"))
    wait_pid_file(app, "left")
    kill(run.pid, signal.SIGKILL)
    wait_until(lambda: not app.processes(), "the end of all")
    app.run("status", code=4)


def test_an_interrupt_while_it_waits_stops_the_stack(stack):
    stack.define({"db": idle(ready={"file": "never"}), "api": idle("db")})
    run = stack.spawn("run", "api")
    wait_until(stack.pids)
    run.send_signal(signal.SIGINT)
    run.finish(-signal.SIGINT)
    assert not stack.processes()


def test_each_signal_arrives_once(stack):
    stack.define({"count": job([sys.executable, "-c", COUNT])})
    run = stack.spawn("run", "count")
    run.wait_output("listening")
    os.killpg(run.pid, signal.SIGINT)
    run.wait_output("SIGINT")
    run.send_signal(signal.SIGTERM)
    run.wait_output("SIGTERM")
    program = next(each for each in stack.processes() if each.cmdline()[0] == sys.executable)
    program.suspend()
    wait_until(lambda: psutil.Process(run.pid).status() == psutil.STATUS_STOPPED)
    run.send_signal(signal.SIGCONT)
    run.send_signal(signal.SIGRTMAX)
    assert run.finish().out.split() == ["listening", "SIGINT", "SIGTERM"]

    flood = stack.spawn("run", "count", "--", "yes", stdout=subprocess.PIPE)
    flood.stdout.close()
    flood.finish(-signal.SIGPIPE)


def test_job_control_in_a_terminal(app):
    app.write('echo asking; read -r line </dev/tty; echo "got $line"; exec sleep infinity', "src/ask")
    with Terminal(app, "bash", "--norc", env={"HISTFILE": ""}) as terminal:
        terminal.type("coppice run api -- sh ask\n")
        terminal.wait("asking")
        terminal.press("C-z")
        terminal.wait("Stopped")
        terminal.type("echo code $?; fg\n")
        terminal.wait("code 148\ncoppice run")
        terminal.type("this\n")
        terminal.wait("got this")
        terminal.press("C-c")
        wait_until(lambda: not app.peek())
        terminal.type("echo code $?; exit\n")
        terminal.wait("code 130")


@needs_root
def test_the_user(stack):
    stack.define({"who": job("id -u; umask", user="nobody", umask="027")})
    assert stack.run("run", "who").out.split() == [str(NOBODY.pw_uid), "0027"]
