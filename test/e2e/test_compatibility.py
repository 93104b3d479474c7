"""A program finds under coppice what it finds under a shell or systemd."""

import os
import sys

import pytest
from actors import gate, idle, job, script
from harness import NOBODY, alive, needs_root, unshare, wait_gone, wait_until

# Notes each TERM, and after the first goes on until the file `finish` exists.
DRAINER = """
    import os, signal, sys, time
    if "detached" in sys.argv:
        os.setsid()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    print("armed")
    while signal.sigtimedwait([signal.SIGTERM], 0.02) and not print("TERM") or not os.path.exists("finish"):
        pass
    print("drained")
"""
DRAIN = f"{sys.executable} drainer.py"
WRAPPERS = {
    "script": f"{DRAIN}; true",
    "string of one program": "sh wrapper",
    "list": ["sh", "wrapper"],
    "nested": ["sh", "-c", "sh wrapper; true"],
    "own session": f"sh -c '{DRAIN} detached; true'; true",
    "exits 1": ["sh", "-c", f"trap 'exit 1' TERM; {DRAIN} & wait"],
}


def define_drainers(stack, wrappers, **keys):
    stack.write(DRAINER, "drainer.py")
    stack.write(f"{DRAIN}; true", "wrapper")
    services = {
        name.replace(" ", "-"): script(WRAPPERS[name], ready={"log": "^armed$"}, **keys) for name in wrappers
    }
    stack.define(services)
    return list(services)


@pytest.mark.parametrize("adopted", [False, True], ids=["own", "adopted"])
def test_the_program_under_a_wrapper_gets_one_signal_and_drains(contained, adopted):
    names = define_drainers(contained, WRAPPERS, shutdown="infinity")
    contained.up()
    if adopted:
        contained.kill_supervisor()
        contained.up()
    wrappers = contained.pids().values()
    down = contained.spawn("down")
    for name in names:
        contained.wait_log(name, "TERM")
    wait_gone(*wrappers)
    assert set(contained.states().values()) == {"stopping"}
    contained.touch("finish")
    down.finish()
    assert {name: contained.log(name) for name in names} == dict.fromkeys(names, ["armed", "TERM", "drained"])


def test_the_program_under_a_wrapper_is_killed_after_shutdown(contained):
    define_drainers(contained, ["list"], shutdown="200ms")
    contained.up()
    contained.run("stop", "list")
    assert "shutdown time" in contained.events("warning", "list")[0]["message"]
    assert contained.processes() == [contained.supervisor()]


def test_standard_output_is_write_only(stack):
    show = "import fcntl, os; print(*(fcntl.fcntl(fd, fcntl.F_GETFL) & (os.O_NONBLOCK | 3) for fd in (1, 2)))"
    stack.define(
        {"modes": job([sys.executable, "-c", show]), "fds": job("ls /proc/$$/fd; true"), "a": idle()}
    )
    stack.up()
    assert stack.log("modes") == [f"{os.O_WRONLY} {os.O_WRONLY}"]
    assert stack.log("fds") == ["0", "1", "2", "63"]


def test_a_service_can_write_while_there_is_no_supervisor(stack):
    stack.define({"a": script(f"{gate('go')}; echo unheard && touch said; exec sleep infinity")})
    stack.up()
    pid = stack.pid("a")
    stack.kill_supervisor()
    stack.touch("go")
    wait_until((stack.dir / "said").exists)
    stack.up()
    stack.wait_log("a", "unheard")
    assert alive(pid)


@needs_root
def test_a_service_that_changes_its_own_user_can_open_its_output(stack):
    drop = ["setpriv", f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}", "--clear-groups"]
    speak = ["sh", "-c", "echo out >/dev/stdout; echo err >>/dev/stderr"]
    stack.define({"own": job(drop + speak), "tty": job(speak, user="nobody", tty=True), "a": idle()})
    stack.up()
    assert stack.log("own") == stack.log("tty") == ["out", "err"]
    assert (stack.state_dir / "pipes").stat().st_mode & 0o077 == 0


def test_text_needs_no_locale(stack):
    stack.define({"a": idle(description="café ✓")})
    hide = 'mount -t tmpfs none /usr/lib/locale && exec "$@"'
    stack.up()
    bare = stack.run("status", program=[*unshare("--mount"), "sh", "-c", hide, "sh", stack.binary]).out
    assert "─" in bare and "\ufffd" not in bare


def test_only_utf8_passes_for_it(stack):
    good = "\x80\u07ff\u0800\ud7ff\ue000\U00010000\U0010ffff"
    bad = b"\xc1\xbf \xe0\x9f\xbf \xed\xa0\x80 \xf0\x8f\xbf\xbf \xf4\x90\x80\x80 \xf5 \x80 \xe2\x82"
    stack.write(good.encode() + bad + b"\n", "bytes")
    stack.define({"cat": job(["cat", "bytes"]), "a": idle()})
    stack.up()
    replaced = " ".join("\ufffd" * len(word) for word in bad.split(b" "))
    assert stack.json("logs", "cat")["text"] == good + replaced


def test_an_argument_that_json_would_change_is_refused(stack):
    latin1 = os.fsdecode(b"caf\xe9")
    stack.define({"t": script(["sleep"], template=True), "a": idle()})
    stack.write("{}", latin1)
    stack.up()
    assert "not UTF-8" in stack.run("child", "start", "t", "--", latin1, code=2).err
    assert "not UTF-8" in stack.run("reload", "-f", "coppice.yaml", "-f", latin1, code=2).err
    assert list(stack.pids()) == ["a"]
