"""`upgrade`: the supervisor's program is replaced in place, and nothing else changes."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading

import psutil

from actors import ENDLESS_BACKOFF, gate, idle, job, script
from harness import DEADLINE, alive, wait_gone, wait_until
from release import RELEASED, needs_release
from test_containment import as_init

# Each line is written in two parts, so that an upgrade is likely to come in the middle of one.
TALK = """
import itertools, os, time
for number in itertools.count():
    os.write(1, b"line ")
    time.sleep(0.001)
    os.write(1, b"%d\\n" % number)
"""
SERVE = """
import socket
listener = socket.socket(fileno=3)
while True:
    with listener.accept()[0] as client:
        client.sendall(b"hello")
"""
CHANGING = {"uptime_ms", "retry_in_ms", "next_run_in_ms", "cpu_seconds", "memory_bytes", "processes"}


def python(code, **keys):
    return script([sys.executable, "-Sc", code], **keys)


def lasting(value):
    """The status, less what changes by itself."""
    if isinstance(value, dict):
        return {key: lasting(item) for key, item in value.items() if key not in CHANGING}
    return [lasting(item) for item in value] if isinstance(value, list) else value


def upgrade_to(stack, program, **arguments):
    return stack.request("upgrade", program=str(program), **arguments)


def refusal(reply):
    assert reply["error"]["code"] == "refused"
    return reply["error"]["message"]


def wrapper(stack, name, before_check=":", before_takeover=":"):
    """A program that runs shell code, and then coppice."""
    steps = f'if [ "$1" = __check-handover ]; then {before_check}; else {before_takeover}; fi'
    return stack.write(f'#!/bin/sh\n{steps}\nexec {stack.binary} "$@"\n', name, mode=0o755)


def begin_handover(stack, connection):
    """Returns when the old program has gone. The new one begins once the file `proceed` exists."""
    pause = "import os, time\nopen('between', 'w')\nwhile not os.path.exists('proceed'): time.sleep(0.01)"
    # Not a shell, which would reap the supervisor's children and unblock its signals.
    program = stack.write(
        f"#!{sys.executable} -S\nimport os, sys\nif '__check-handover' not in sys.argv: exec({pause!r})\n"
        f"os.execv({str(stack.binary)!r}, sys.argv)\n",
        "slow",
        mode=0o755,
    )
    connection.send("upgrade", program=str(program), id="mine")
    wait_until((stack.dir / "between").exists, "the old program to go")


def assert_counts(lines):
    assert lines and lines == [f"line {number}" for number in range(len(lines))]


def test_everything_carries_over(contained):
    stack, port = contained, contained.free_port()
    stack.define(
        {
            "web": python(SERVE, listen=port),
            "talk": python(TALK),
            "terminal": python(TALK, tty=True),
            "flaky": idle(max_restarts=0),
            "needy": idle("flaky"),
            "counted": idle(max_restarts=1, max_seconds=3600),
            "held": idle(),
            "daily": script("false", every="24h"),
            "limited": idle(limits={"memory": "1GiB", "tasks": 99}),
            "pool": idle(replicas=1),
            "session": script(["sleep"], template=True),
            "once": job("echo ran >>runs"),
            "failing": job("echo ran >>failures; exit 3", autostart=False, restart="temporary"),
            "probed": idle(
                health={"exec": "echo $$ >probe; exec sleep 99", "interval": "10ms", "timeout": "1h"}
            ),
            "optional": idle(profiles=["extra"]),
            "unchosen": idle(profiles=["other"]),
        },
        supervisor={"backoff": ENDLESS_BACKOFF, "restart_scope": "dependents"},
    )
    stack.up("--profile", "extra")
    stack.run("stop", "held")
    stack.run("scale", "pool", "2")
    stack.run("child", "start", "session", "--", "infinity")
    stack.run("start", "failing", code=1)
    stack.run("trigger", "daily", code=1)
    stack.crash("counted")
    stack.kill("flaky")
    delay = stack.wait_state("flaky", "backoff")["retry_in_ms"]
    stack.wait_state("needy", "waiting")
    probe = int(wait_until(lambda: stack.read("probe").strip()))
    before, original = lasting(stack.peek()), stack.read("coppice.yaml")
    warnings = stack.events("warning")
    stack.write("this is: [no stack")
    new = shutil.copy(stack.binary, stack.dir / "coppice")

    answers, is_done = [], threading.Event()

    def call_until_done():
        while not is_done.wait(0.002):
            try:
                with socket.create_connection(("127.0.0.1", port), DEADLINE) as client:
                    answers.append(client.recv(5))
            except OSError as error:
                answers.append(error)

    caller = threading.Thread(target=call_until_done)
    caller.start()
    try:
        version = before["version"]
        assert f"from coppice {version} to {version}" in stack.run("upgrade").out
        for _ in range(3):
            result = stack.json("upgrade", program=[new], env={"PATH": "/nowhere"})
            assert result == {"from": version, "to": version, "pid": before["pid"]}
    finally:
        is_done.set()
        caller.join()
    assert set(answers) == {b"hello"}
    assert stack.supervisor().exe() == str(new) and "up" in stack.supervisor().cmdline()
    assert lasting(stack.peek()) == before
    assert 0 < stack.row("flaky")["retry_in_ms"] < delay
    assert [(event["from"], event["to"]) for event in stack.events("upgraded")] == [(version, version)] * 4
    assert (
        not stack.events("adopted")
        and stack.events("warning") == warnings
        and len(stack.events("booted")) == 1
    )
    assert (stack.lines("runs"), stack.lines("failures")) == (["ran"], ["ran"])
    wait_gone(probe)
    for name in "talk", "terminal":
        count = len(stack.log(name))
        wait_until(lambda: len(stack.log(name)) > count)
        assert_counts(stack.log(name))

    # The second crash within its window is past the limit, and the socket is still held.
    stack.kill("counted", signal.SIGUSR1)
    assert "USR1" in stack.wait_state("counted", "backoff")["last_exit"]
    old_web = stack.kill("web")
    with socket.create_connection(("127.0.0.1", port), DEADLINE):
        web = psutil.Process(stack.wait_replaced("web", old_web))
    assert web.environ()["PATH"] == stack.env["PATH"] and "COPPICE_HANDOVER" not in web.environ()
    fresh = stack.wait_replaced("pool@1", stack.kill("pool@1"))
    wait_until(lambda: len(os.listdir(f"/proc/{fresh}/fd")) == 4)  # A program opens files while it loads.
    stack.write(original)
    assert stack.json("reload")["changes"] == []
    assert "already running" in stack.run("up", code=1).err
    stack.run("restart", "flaky")
    stack.wait_state("needy")

    # What the new program has stored serves an adoption.
    stack.run("stop", "failing", "probed")
    pids = stack.pids()
    stack.kill_supervisor()
    stack.up("--profile", "extra")
    stack.run("upgrade")
    assert {name: stack.pid(name) for name in pids} == pids
    stack.wait_replaced("pool@2", stack.kill("pool@2"))


def test_what_happens_during_the_handover_is_not_lost(contained):
    stack = contained
    notify = (
        "socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'READY=1', os.environ['NOTIFY_SOCKET'])"
    )
    tell = f'{sys.executable} -Sc "import os, socket; {notify}"'
    stack.define(
        {
            "brief": script(
                f"printf half; {gate('between')}; echo ' and half'; exit 42", restart="temporary"
            ),
            "late": script(
                f"{gate('between')}; {tell}; touch told; sleep 99", ready="notify", autostart=False
            ),
            "after": idle("late", autostart=False),
            "slow": script(["sleep", "99"], every="24h", run_timeout="1s"),
            "echo": script(["cat"], stdin_open=True),
        },
        supervisor={"restart_scope": "dependents"},
    )
    stack.up()
    stack.run("start", "after", "--no-wait")
    stack.wait_state("late", "starting")
    brief = stack.pid("brief")
    attached = stack.spawn("attach", "echo", stdin=subprocess.PIPE, bufsize=0)
    attached.stdin.write(b"before\n")
    attached.wait_output("before")
    with stack.connect() as subscriber, stack.connect() as waiter, stack.connect() as asker:
        subscriber.call("subscribe")
        waiter.send("wait", names=["after"], id="waited")
        waiter.call("graph")
        waiter.call("trigger", name="slow", cast=True)
        begin_handover(stack, asker)
        wait_until(lambda: not alive(brief) and (stack.dir / "told").exists())
        attached.stdin.write(b"between\n")
        with stack.connect() as newcomer:
            newcomer.send("status")
            stack.touch("proceed")
            assert newcomer.receive()["result"]["phase"] == "running"
        assert asker.receive().items() >= {"id": "mine", "ok": True}.items()
        assert waiter.receive().items() >= {"id": "waited", "ok": True}.items()
        while subscriber.receive()["event"]["event"] != "upgraded":
            continue
    attached.wait_output("between")
    attached.stdin.close()
    assert attached.finish().out == "before\nbetween\n"
    assert stack.wait_event("exited", "brief")["code"] == 42
    assert stack.log("brief") == ["half and half"]
    assert "run_timeout" in stack.wait_event("run_failed", "slow")["message"]
    assert [name for name, state in stack.states().items() if state not in ("running", "stopping")] == [
        "brief"
    ]


def test_a_client_is_still_known_afterwards(stack):
    stack.define({"api": idle()})
    stack.up()
    with stack.connect() as connection:
        connection.call("upgrade", program=str(stack.binary))
        connection.call("stop", names=["api"])
    assert {stack.wait_event(kind)["actor"]["pid"] for kind in ("upgraded", "stopped")} == {os.getpid()}


def test_a_watched_file_that_changes_during_the_handover_restarts_its_service(stack):
    stack.write("old", "src/main")
    stack.write("old", "lib/main")
    stack.define({"api": idle(watch=["src"]), "other": idle(watch=["lib"])})
    stack.up()
    pids = stack.pids()
    with stack.connect() as asker:
        begin_handover(stack, asker)
        stack.write("new", "src/main")
        stack.touch("proceed")
        assert asker.receive()["ok"]
    stack.run("wait")
    assert stack.changed_since(pids) == {"api"}


def test_as_pid_1_in_the_foreground(stack):
    stack.define({"talk": python(TALK), "tests": script(f"{gate('go')}; exit 42"), "unchosen": idle()})
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        stack.env["NOTIFY_SOCKET"] = str(stack.scratch / "notify")
        systemd.bind(stack.env["NOTIFY_SOCKET"])
        systemd.settimeout(DEADLINE)
        up, _ = as_init(stack, "talk", "tests", "--exit-with", "tests", "--log-format", "json")
        assert systemd.recv(99) == b"READY=1"
        for _ in range(3):
            assert stack.json("upgrade")["pid"] == 1
        stack.run("reload")
        assert stack.states()["unchosen"] == "stopped"
        stack.touch("go")
        up.finish(42)
        assert systemd.recv(99) == b"STOPPING=1"
    printed = [json.loads(line) for line in up.out.splitlines()]
    assert [line.get("event") for line in printed].count("upgraded") == 3
    # A line that stays unfinished for a while is printed in parts, as it always is.
    said = "".join(line["text"] for line in printed if "text" in line)
    assert said == "".join(stack.log("talk"))
    assert_counts(stack.log("talk")[:-1])


def test_an_ignored_hangup_stays_ignored(stack):
    stack.define({"api": idle()})
    stack.foreground(prepare=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    stack.run("upgrade")
    stack.supervisor().send_signal(signal.SIGHUP)
    stack.crash("api")
    assert stack.peek()["phase"] == "running"


def test_a_program_that_cannot_take_over_changes_nothing(stack):
    stack.define({"api": idle()})
    stack.up()
    before = lasting(stack.peek())
    later_format = f'sed \'1s/"format":1/"format":99/\' | {stack.binary} $1; exit'
    for program, reason in [
        (stack.dir / "missing", "No such file"),
        (stack.write(b"\x7fELF cut short", "broken", mode=0o755), "no program for this machine"),
        (stack.write("", "plain"), "Permission denied"),
        ("/bin/true", "without an answer"),
        (wrapper(stack, "crashing", "kill -KILL $$"), "killed by signal KILL"),
        (wrapper(stack, "older", later_format), "later format"),
        (wrapper(stack, "confused", f"head -n 1 | {stack.binary} $1; exit"), "damaged"),
        (wrapper(stack, "replaced", 'cp "$0" new; mv new "$0"'), "has changed since its check"),
    ]:
        assert reason in refusal(upgrade_to(stack, program))
    assert upgrade_to(stack, "coppice")["error"]["code"] == "bad_request"
    hanging = wrapper(stack, "hanging", "sleep 99")
    assert "not finished its check" in refusal(upgrade_to(stack, hanging, timeout_ms=50))
    with stack.connect() as connection:
        connection.send("upgrade", program=str(hanging))
        connection.call("graph")
        assert "another upgrade" in stack.run("upgrade", code=1).err
        assert lasting(stack.peek()) == before and not stack.events("upgraded")
        stack.run("down")
        assert "stopping" in refusal(connection.receive())


def test_it_is_refused_or_waits_while_the_stack_is_busy(stack):
    slow = f"trap '{gate('stop')}; exit' TERM; {gate('ready')}; echo ready; while sleep 0.02; do :; done"
    stack.define(
        {
            "api": script(slow, ready={"log": "ready"}, update={"order": "stop_first"}, shutdown="1h"),
            "flaky": idle(max_restarts=0),
        },
        on_failure=f"touch hooked; {gate('unhook')}",
        supervisor={"backoff": ENDLESS_BACKOFF, "restart_scope": "dependents"},
    )
    up = stack.spawn("up", "-d")
    wait_until(stack.peek)
    assert "booting" in stack.run("upgrade", code=1).err
    stack.touch("ready")
    up.finish()

    stack.run("restart", "api", "--no-wait")
    assert "an update is under way" in stack.run("upgrade", code=1).err
    stack.touch("stop")
    stack.run("wait", "api")

    stack.kill("flaky")
    wait_until((stack.dir / "hooked").exists)
    wait_until(lambda: "a hook is running" in stack.run("upgrade", "--timeout", "500ms", code=1).err)
    upgrade = stack.spawn("upgrade")
    stack.touch("unhook")
    upgrade.finish()

    stack.remove("stop")
    stack.run("down", "--no-wait")
    assert "stopping" in stack.run("upgrade", code=1).err
    stack.touch("stop")


@needs_release
def test_the_first_release_can_neither_give_nor_take(stack):
    stack.define({"api": idle()})
    stack.up(program=[RELEASED])
    pids = stack.pids()
    assert f"KILL to the supervisor (pid {stack.peek()['pid']})" in stack.run("upgrade", code=1).err
    stack.kill_supervisor()
    stack.up()
    assert "0.2.0 or later" in refusal(upgrade_to(stack, RELEASED))
    stack.run("upgrade")
    assert stack.pids() == pids
