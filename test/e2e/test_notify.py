"""The socket behind $NOTIFY_SOCKET: who can reach it, and who is heard."""

import os
import socket
import sys
from pathlib import Path

import pytest
from actors import gate, script
from harness import needs_root, unshare, wait_until

# It stays, so that the supervisor can see whose it is.
SENDER = f"""{sys.executable} -Sc 'import os, signal, socket
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
signal.pause()'"""
TELL_ADDRESS = "echo $NOTIFY_SOCKET >address"


def address(stack):
    return Path(wait_until(lambda: stack.lines("address"))[0])


def test_it_is_reached_from_another_network_namespace_however_long_the_state_folder(stack):
    stack.state_dir = stack.home / ("long" * 40)
    stack.env["COPPICE_STATE_DIR"] = str(stack.state_dir)
    stack.define({"db": script(f"{TELL_ADDRESS}; {' '.join(unshare('--net'))} {SENDER}", ready="notify")})
    stack.up()
    assert address(stack).is_socket()
    stack.run("down")
    assert not address(stack).exists()


@needs_root
def test_a_process_of_another_user_and_session_is_heard(contained):
    contained.write(SENDER, "send")
    contained.define({"db": script("su nobody -s /bin/sh -c 'sh send'; exit 1", ready="notify")})
    contained.up()


def test_a_process_outside_the_service_is_not_heard(contained):
    contained.define({"db": script(f"{TELL_ADDRESS}; {gate('go')}; {SENDER}", ready="notify")})
    up = contained.spawn("up", "-d")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as outsider:
        outsider.sendto(b"READY=1", str(address(contained)))
        # The supervisor closes this descriptor when it has read all that came before.
        reader, writer = os.pipe()
        outsider.connect(str(address(contained)))
        socket.send_fds(outsider, [b"BARRIER=1"], [writer])
        os.close(writer)
        with open(reader) as barrier:
            barrier.read()
    assert contained.states() == {"db": "starting"}
    contained.touch("go")
    up.finish()


@pytest.mark.parametrize("survives", [True, False])
def test_the_socket_of_a_killed_supervisor_is_removed(stack, survives):
    stack.define({"db": script(f"{TELL_ADDRESS}; exec {SENDER}", ready="notify")})
    stack.up()
    pid = stack.pid("db")
    stack.kill_supervisor()
    if not survives:
        os.kill(pid, 9)
    stack.run("down", code=None)
    assert not address(stack).exists()
