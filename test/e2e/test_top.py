"""`coppice top`, seen and typed at through tmux."""

import os
import re
import signal

import pytest
from actors import idle, script
from terminal import Terminal

STACK = """
name: shop
services:
  db: {command: "echo db is up; exec sleep infinity"}
  cache: {command: [sleep, infinity]}
  api: {command: [sleep, infinity], depends_on: [db, cache]}
  mailer: {command: [sleep, infinity]}
"""
COLOURS = re.compile(r"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])[;m]")


def row(name, *cells):
    return re.compile(rf"[─├└] {name} .*" + r"\s.*".join(cells))


def top(stack, **options):
    return Terminal(stack, "coppice", "top", **options)


@pytest.fixture
def shop(stack):
    stack.write(STACK)
    stack.up()
    return stack


def test_the_tree_is_live_and_quitting_leaves_it_running(shop):
    with top(shop) as terminal:
        terminal.wait(
            row("db", "running", r"\d+m?s", "0", r"\d%", r"\d[KM]iB"), "shop", "4 running", "db is up"
        )
        terminal.wait("rest_for_one", "s start", "x stop", "r restart", "q quit")
        assert COLOURS.search(terminal.screen("-e"))
        shop.crash("mailer")
        terminal.wait(row("mailer", "running", r"\d+m?s +1"))
        terminal.press("Home")
        terminal.wait("events of the stack", re.compile("exited +mailer"))
        terminal.press("Down", "Left")
        terminal.wait("domain:db +", without="─ cache")
        terminal.press("?")
        terminal.wait("fold or unfold")
        terminal.press("Space", "q")
        terminal.wait("exit code 0", without="RESTARTS")
    assert set(shop.states().values()) == {"running"}


def test_a_restart_shows_what_else_it_takes_and_asks(shop):
    before = shop.pids()
    with top(shop) as terminal:
        terminal.wait("db is up")
        terminal.press("r")
        screen = terminal.wait("restart db?", "with it", "y yes")
        marked = set(re.findall(r"^\*[ │├└─]+(\S+)", screen, re.MULTILINE))
        terminal.press("n")
        terminal.wait("db is up", without="restart db?")
        assert shop.pids() == before
        terminal.press("r", "y")
        terminal.wait("restart db: done")
    assert "api" in marked and shop.changed_since(before) == marked | {"db"}


def test_a_question_names_what_starts_and_stops_and_is_asked_again_if_that_changes(shop):
    shop.run("stop", "db")
    with top(shop) as terminal:
        terminal.wait(row("api", "stopped"))
        terminal.type("fapi\nr")
        terminal.wait("restart api?", "Starts: db", without="Restarts:")
        terminal.press("n", "s")
        terminal.wait("start api?", "Starts: db")
        terminal.press("y")
        terminal.wait("start api: done")
        terminal.type("fmailer\nx")
        terminal.wait("stop mailer?", "no other service")
        shop.write(STACK + "  sender: {command: [sleep, infinity], depends_on: mailer}\n")
        shop.run("reload")
        terminal.press("y")
        terminal.wait("nothing was done", "Stops: sender")
        assert set(shop.states().values()) == {"running"}
        terminal.press("y")
        terminal.wait("stop mailer: done", row("sender", "stopped"))


def test_a_slow_stop_freezes_nothing(stack):
    stack.write(
        """
        services:
          slow:
            command: trap 'until [ -e go ]; do sleep 0.02; done; exit' TERM; echo armed; sleep infinity & wait
            ready: {log: armed}
            shutdown: 60s
          other: {command: "echo other is up; exec sleep infinity"}
        """
    )
    stack.up()
    with top(stack) as terminal:
        terminal.wait("armed")
        terminal.press("x", "y", "End")
        terminal.wait(row("slow", "stopping"), "stop slow: under way", "other is up")
        stack.touch("go")
        terminal.wait(row("slow", "stopped"), "stop slow: done")
        terminal.type("fslo\n")
        terminal.wait("held until started")
        terminal.press("s")
        terminal.wait(row("slow", "running"), "start slow: done")


def test_scrolling_and_searching_the_log(stack):
    stack.write("""services: {counter: {command: "seq -f 'Line %g.' 500; exec tail -F more 2>&-"}}""")
    stack.up()
    with top(stack) as terminal:
        terminal.wait("Line 500.")
        terminal.press("Enter", "PageUp")
        terminal.wait("Line 470.", "paused", without="Line 500.")
        terminal.press("Home")
        terminal.wait("Line 1.")
        terminal.press("End")
        terminal.type("/line 25\n")
        terminal.wait(re.compile(r"^>\S+ Line 259\.", re.MULTILINE))
        terminal.type("n" * 10)
        terminal.wait(re.compile(r"^>\S+ Line 25\.", re.MULTILINE))
        terminal.press("n")
        terminal.wait("no older line has 'line 25'")
        terminal.press("N")
        terminal.wait(re.compile(r"^>\S+ Line 250\.", re.MULTILINE))
        terminal.type("/LINE\n")
        terminal.wait("no older line has 'LINE'")
        stack.write("fresh\n", "more")
        terminal.press("End")
        terminal.wait("fresh", without="paused")


def test_text_stays_text(stack):
    stack.write(
        b"\x1b[31mred\x1b[0m \x1b[2J \x1b]2;owned\a %n \xff\0 " + "日本語".encode() * 20 + b" end\n", "odd"
    )
    stack.write(
        {
            "name": "a\x1b[2Jb",
            "services": {"odd": {"command": "cat odd; exec sleep infinity", "description": "c\x1b[Hd"}},
        }
    )
    stack.up()
    with top(stack, env={"LC_ALL": "C"}) as terminal:
        screen = terminal.wait(
            "red ^[[2J ^[]2;owned^G %n \ufffd^@ 日本語", " end", "a^[[2Jb", "c^[[Hd", "q quit"
        )
        assert sum(map(screen.count, "日本語")) == 60
        assert "owned" not in terminal.tmux("display-message", "-p", "#{pane_title}")


def test_any_size_and_no_colour(shop):
    with top(shop, size=(132, 40), env={"NO_COLOR": "1"}) as terminal:
        terminal.wait(row("db", "running", str(shop.pid("db"))), "db is up")
        assert not COLOURS.search(terminal.screen("-e"))
        terminal.resize(20, 3)
        terminal.wait("too small")
        for columns, rows in (30, 8), (80, 24):
            terminal.resize(columns, rows)
            terminal.wait(re.compile(rf"\A coppice(.*\n){{{rows - 1}}}.*q quit\n\Z"), "db is up")
        terminal.wait("MEMORY", row("mailer", "running"))


def test_eleven_services_fit_a_small_screen_in_the_flat_view(stack):
    chain = {f"s{n}": idle(f"s{n - 1}") for n in range(1, 9)}
    stack.define({"s0": idle(), **chain, "pool": idle(replicas=1), "tick": script("exit 1", every="1h")})
    stack.up()
    with top(stack, size=(80, 24)) as terminal:
        rows = [re.compile(rf"^. {name} +● running .*iB", re.MULTILINE) for name in (*chain, "s0", "pool@1")]
        terminal.wait(*rows, re.compile("tick +! failing"), "1 failing, 10 running", without="root")
        stack.run("scale", "pool", "0")
        terminal.wait(re.compile("pool +■ empty"))
        terminal.press("t", "Home", "Left")
        terminal.wait(re.compile(r"root \+ +! degraded"))
        terminal.press("t")
        terminal.wait(re.compile("^> s0 ", re.MULTILINE), without="root")


def test_limits_an_update_and_attaching(stack):
    def define(command):
        api = script(command, ready={"log": "up"}, update={"order": "start_first", "monitor": "1h"})
        repl = script("exec sed -u 's/^/got /'", stdin_open=True, limits={"memory": "64MiB"})
        stack.define(
            {"api": api, "repl": repl, "client": {**idle(), "depends_on": {"repl": {"restart": False}}}}
        )

    define("echo up; exec sleep infinity")
    stack.up()
    with top(stack) as terminal:
        terminal.wait(row("repl", r"iB/64MiB"))
        terminal.type("frepl\nr")
        terminal.wait("changes no other service", "Runs on, but is affected: client")
        terminal.type("na")
        terminal.wait("attached to repl", without="RESTARTS")
        terminal.type("hello\n")
        terminal.wait("got hello")
        terminal.press("C-p", "C-q")
        terminal.wait("RESTARTS", "attach repl: ended", "got hello")
        terminal.type("fapi\na")
        terminal.wait("RESTARTS", re.compile("attach api: .*stdin_open"))

        define("echo up again; exec sleep infinity")
        reload = stack.spawn("reload")
        terminal.wait("deploying", row("api", "updating"), "monitored for another")
        stack.kill("api")
        reload.finish(1)
        terminal.wait(row("api", "running"), without="deploying")


def test_a_thousand_services_and_a_flood(stack):
    stack.write(
        """
        logs: {max_size: 1MiB, keep: 1}
        services:
          flood: {command: [nice, yes, flooding]}
          idle: {command: [sleep, infinity], replicas: 999}
        """
    )
    stack.up()
    with top(stack) as terminal:
        terminal.wait("1000 running", "flooding", row("flood", r"[1-9]\d*(\.\d)?%"))
        terminal.press("x", "y", "End")
        terminal.wait(row("idle@999", "running", "iB"), "of 1004", "999 running")
        terminal.type("fidle@50\n")
        terminal.wait("─ idle@50 ─")


def test_the_supervisor_stalls_goes_and_comes_back(shop):
    supervisor = shop.peek()["pid"]
    with top(shop) as terminal:
        terminal.wait("4 running")
        os.kill(supervisor, signal.SIGSTOP)
        try:
            terminal.press("r")
            terminal.wait("no answer from the supervisor", "Asking the supervisor")
        finally:
            os.kill(supervisor, signal.SIGCONT)
        terminal.wait("4 running", "with it")
        shop.run("down")
        terminal.wait("no supervisor is running; waiting", "db is up")
        shop.up("mailer")
        terminal.wait("1 running", row("db", "stopped"))


def test_top_needs_a_stack_and_a_terminal(stack):
    stack.write(STACK)
    assert "no stack is running" in stack.run("top", code=4).err
    stack.up()
    assert "top needs a terminal" in stack.run("top", code=2).err
    with Terminal(stack, "env", "TERM=dumb", "coppice", "top") as terminal:
        terminal.wait("cannot draw on this kind of terminal", "exit code 1")


def test_a_log_of_long_lines_is_shown_to_its_end(stack):
    stack.define({"api": script("seq -f '%0600.0f' 9999; echo the last line; exec sleep infinity")})
    stack.up()
    stack.wait_log("api", "the last line")
    with top(stack) as terminal:
        terminal.wait("the last line")
