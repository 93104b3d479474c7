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


def test_the_reading_end_and_passed_sockets_do_not_collide(stack):
    # As many as are allowed, so that one of them is descriptor 63 in the supervisor.
    links = "(os.readlink(f'/proc/self/fd/{fd}')[:7] for fd in range(3, 64))"
    show = f"import os, signal; print(*{links}); signal.pause()"
    stack.define({"a": script([sys.executable, "-c", show], listen=[stack.free_port() for _ in range(60)])})
    stack.up()
    stack.wait_log("a", " ".join(["socket:"] * 60 + [str(stack.state_dir)[:7]]))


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


def test_a_variable_that_is_no_identifier_gets_past_the_shell(stack):
    env = {"cluster.mode": "so'lo $x", "-1st": "a=b"}
    stack.define(
        {
            "plain": job("env", env=env),
            "exec": job("exec env", env=env),
            "script": job("true; env", env={"cluster.mode": "solo"}),
            "a": idle(),
        }
    )
    warnings = stack.run("check").output
    assert (
        "'script' may not get the variable 'cluster.mode'" in warnings and warnings.count("may not get") == 1
    )
    assert "may not get" in stack.up().output
    for name in "plain", "exec":
        assert {f"{key}={value}" for key, value in env.items()} <= set(stack.log(name))
        assert "CARRIED" not in "".join(stack.log(name))


@pytest.mark.parametrize("command", ["cat", "sleep 99 &"])
def test_a_service_that_exits_0_at_once_gets_a_hint(stack, command):
    stack.define({"brief": script(command, ready={"log": "never"})})
    err = stack.up(code=1).output
    assert "daemonizes" in err and "stdin_open" in err


def test_an_exit_that_is_expected_gets_no_hint(stack):
    stack.define(
        {"job": job("true"), "once": script("true", restart="transient"), "last": script("true", "job")}
    )
    stack.run("up", "--exit-with", "last")
    assert {event["message"] for event in stack.events("exited")} == {"exited with code 0"}


SHOW_ATTRIBUTES = "echo $(umask) $(nice) $(cat /proc/self/oom_score_adj) $(id -u) $(id -g)"


def test_umask_nice_and_oom_score_adj_reach_only_that_service(stack):
    stack.write(
        f"""
        services:
          set: {{command: "{SHOW_ATTRIBUTES}", ready: exit, umask: 027, nice: 19, oom_score_adj: 987}}
          unset: {{command: "{SHOW_ATTRIBUTES}", ready: exit, depends_on: set}}
          a: {{command: [sleep, infinity]}}
    """
    )
    stack.up()
    assert stack.log("set")[0].split()[:3] == ["0027", "19", "987"]
    assert stack.log("unset") == stack.run(program=["sh", "-c", SHOW_ATTRIBUTES]).out.splitlines()


@needs_root
def test_group_replaces_the_primary_group(stack):
    stack.define(
        {
            "both": job(SHOW_ATTRIBUTES, user="nobody", group="daemon"),
            "alone": job(SHOW_ATTRIBUTES, group=4321),
            "a": idle(),
        }
    )
    stack.up()
    assert stack.log("both")[0].split()[3:] == [str(NOBODY.pw_uid), "1"]
    assert stack.log("alone")[0].split()[3:] == ["0", "4321"]


@pytest.mark.parametrize(
    "keys, problem",
    [
        ({"nice": -20}, "cannot set nice to -20"),
        ({"oom_score_adj": -1000}, "cannot set oom_score_adj to -1000"),
        ({"group": "root"}, "group 'root'"),
        ({"group": "no-such"}, "group 'no-such'"),
    ],
)
def test_an_attribute_that_cannot_be_had_fails_the_start(make_stack, keys, problem):
    stack = make_stack(ordinary_user=True)
    stack.define({"a": idle(**keys)})
    up = stack.up(code=None)
    assert up.returncode != 0 and problem in up.output


@pytest.mark.parametrize(
    "keys, problem",
    [
        ({"nice": 20}, "from -20 to 19"),
        ({"oom_score_adj": -1001}, "from -1000 to 1000"),
        ({"umask": "028"}, "octal"),
        ({"umask": "1000"}, "octal"),
        ({"pid_file": "p", "ready": "exit"}, "cannot go with 'ready: exit'"),
        ({"pid_file": "p", "every": "1s"}, "cannot go with 'every'"),
    ],
)
def test_check_refuses(stack, keys, problem):
    stack.define({"a": idle(**keys)})
    assert problem in stack.run("check", code=2).output
