"""stdin_open, and `attach` from a pipe and from a real terminal."""

import os
import pty
import signal
import subprocess
import termios

import pytest

from actors import idle, script
from harness import wait_until
from terminal import Terminal

ECHO = 'while read -r line; do echo "got $line"; done; echo the input has ended'


def attach(stack, name):
    return stack.spawn("attach", name, stdin=subprocess.PIPE, bufsize=0)


def say(client, words):
    client.stdin.write(f"{words}\n".encode())
    client.wait_output(f"got {words}")


@pytest.mark.parametrize("tty", [False, True])
def test_input_outlasts_clients_upgrades_restarts_and_the_supervisor(stack, tty):
    stack.define({"api": script(ECHO, stdin_open=True, tty=tty)})
    stack.up()
    client = attach(stack, "api")
    say(client, "één")
    stack.run("upgrade")
    say(client, "upgraded")
    stack.crash("api")
    wait_until(lambda: client.stdin.write(b"again\n") and "got again" in stack.log("api"))
    client.stdin.close()
    client.finish()

    pid = stack.pid("api")
    stack.kill_supervisor()
    stack.up()
    client = attach(stack, "api")
    say(client, "adopted")
    assert stack.pid("api") == pid and "the input has ended" not in stack.log("api")
    assert "got één" in stack.log("api")
    stack.run("stop", "api")
    assert "api has ended" in client.finish().err
    client.stdin.close()
    wait_until(lambda: len(stack.processes()) == 1, "the end of the relays")
    assert os.listdir(stack.state_dir / "pipes") == []


def test_every_byte_passes_and_mistakes_are_named(stack):
    stack.define(
        {
            "cat": script(["cat"], stdin_open=True),
            "deaf": idle(),
            "pool": idle(replicas=2, stdin_open=True),
            "off": idle(stdin_open=True, autostart=False),
        }
    )
    stack.up()
    sent = bytes(reversed(range(256))) + b"\n"
    client = attach(stack, "cat")
    client.stdin.write(sent)
    wait_until(lambda: open(client.paths["stdout"], "rb").read() == sent, "the same bytes")
    client.stdin.write(b"\x10\x11")
    client.finish().stdin.close()
    for name, words in ("deaf", "stdin_open"), ("pool", "pool@1"), ("off", "not running"), ("cot", "'cat'"):
        assert words in stack.run("attach", name, code=1).err
    assert stack.request("resize", name="cat", rows=1, columns=1)["error"]["code"] == "refused"
    assert stack.request("resize", name="cat", rows=-1)["error"]["code"] == "bad_request"


def test_a_client_that_stalls_holds_up_nothing_and_health_rests_until_it_dies(stack):
    flood = 'read -r line; echo "got $line"; read -r line <go; seq 300000; exec sleep infinity'
    health = {"exec": "! rm sick", "interval": "20ms", "timeout": "1m", "failures": 1}
    witness = {"exec": "echo >>rounds", "interval": "20ms", "timeout": "1m"}
    stack.define({"api": script(flood, stdin_open=True, health=health), "witness": idle(health=witness)})
    os.mkfifo(stack.dir / "go")
    stack.up()
    pid, client = stack.pid("api"), attach(stack, "api")
    say(client, "hello")
    client.send_signal(signal.SIGSTOP)
    stack.touch("sick")
    stack.write("\n", "go")
    stack.wait_log("api", "300000")
    rounds = len(stack.lines("rounds"))
    wait_until(lambda: len(stack.lines("rounds")) > rounds + 3)
    assert stack.pid("api") == pid
    client.send_signal(signal.SIGCONT)
    client.wait_output("some output is left out")
    client.kill()
    client.stdin.close()
    stack.wait_event("unhealthy", "api")


def test_keys_and_the_window_size_in_a_terminal(stack):
    shell = "trap 'stty size' WINCH; trap 'echo interrupted' INT; printf 'ready> '"
    loop = 'while :; do read -r line && echo "got $line"; done'
    stack.define(
        {"tty": script(f"{shell}; {loop}", stdin_open=True, tty=True), "pipe": script(ECHO, stdin_open=True)}
    )
    stack.up()
    both = "a=$(stty -g); coppice attach tty && coppice attach pipe && [ $a = $(stty -g) ]"
    with Terminal(stack, "sh", "-c", both, size=(91, 31)) as terminal:
        terminal.wait("ready>", "31 91")
        stack.run("upgrade")
        terminal.resize(72, 22)
        terminal.wait("22 72")
        terminal.press("C-c")
        terminal.wait("interrupted")
        terminal.press("o", "x", "BSpace", "k", "Enter")
        terminal.wait("\ngot ok\n")
        terminal.press("C-p", "C-q")
        terminal.wait("attached to pipe")
        terminal.press("h", "x", "BSpace", "i", "Enter")
        terminal.wait("\nhi\ngot hi\n")
        terminal.press("C-p", "C-q")
        terminal.wait("exit code 0")
    assert "got ok" in stack.log("tty") and stack.row("tty")["restarts"] == 0


def test_the_terminal_is_restored_however_it_ends(stack):
    stack.define({"api": script(ECHO, stdin_open=True, tty=True)})
    stack.up()
    master, slave = pty.openpty()
    before = termios.tcgetattr(slave)
    for ending in signal.SIGTERM, signal.SIGHUP, signal.SIGKILL, "down":
        client = stack.spawn("attach", "api", stdin=slave)
        wait_until(lambda: termios.tcgetattr(slave) != before, "raw mode")
        stack.run("down") if ending == "down" else client.send_signal(ending)
        client.finish(0 if ending == "down" else -ending)
        if ending == signal.SIGKILL:
            wait_until(lambda: termios.tcgetattr(slave) == before, "the settings of before")
        assert termios.tcgetattr(slave) == before
    os.close(master)
    os.close(slave)
