"""A running stack is never doubled silently, whatever becomes of its folder or its state."""

import os
import shutil
import signal

import pytest
from actors import gate, idle, script
from harness import wait_gone, wait_until

TALK = script(f"{gate('go')}; echo later; exec sleep infinity")


def replace_by_a_copy(stack):
    old = stack.state_dir.rename(stack.home / "old")
    stack.run(program=["cp", "-a", old, stack.state_dir])


DAMAGE = {
    "deleted": lambda stack: shutil.rmtree(stack.state_dir),
    "moved": lambda stack: stack.state_dir.rename(stack.home / "old"),
    "replaced": replace_by_a_copy,
    "lock": lambda stack: (stack.state_dir / "lock").unlink(),
    "journal": lambda stack: (stack.state_dir / "state.jsonl").unlink(),
    "socket": lambda stack: (stack.state_dir / "control.sock").unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_folder_is_made_again_and_can_be_adopted_from(stack, damage):
    stack.define({"talk": TALK, "api": idle()})
    stack.up()
    with stack.paused():
        DAMAGE[damage](stack)
    assert "already running" in stack.run("up", "-d", code=1).err
    assert "made again" in stack.wait_event("warning")["message"]
    assert stack.crash("api") == {"api"} and not stack.events("start_failed")
    pids = stack.pids()
    stack.kill_supervisor()
    stack.up()
    stack.touch("go")
    stack.wait_log("talk", "later")
    assert stack.pids() == pids and stack.crash("talk") == {"talk"}


def test_it_is_made_again_unasked(stack):
    stack.define({"api": idle()})
    stack.up()
    with stack.paused():
        shutil.rmtree(stack.state_dir)
    wait_until(stack.peek, "the socket")
    assert (stack.state_dir / "state.jsonl").exists()


def test_a_restart_that_finds_the_folder_gone_is_no_failure(stack):
    stack.define({"api": idle()})
    stack.up()
    api = stack.pid("api")
    with stack.paused():
        os.kill(api, signal.SIGKILL)
        shutil.rmtree(stack.state_dir)
    stack.wait_replaced("api", api)
    assert not stack.events("start_failed")


def test_services_that_have_lost_both_supervisor_and_state_are_named(stack):
    stack.define({"api": idle()})
    stack.up(env={"COPPICE_CONTAINMENT": "subreaper"})
    api = stack.pid("api")
    stack.kill_supervisor()
    shutil.rmtree(stack.state_dir)
    for _ in range(2):
        assert stack.run("up", "-d", code=1).err.endswith(f"kill {api}\n")
    os.kill(api, signal.SIGTERM)
    wait_gone(api)
    stack.up()


def test_a_moved_project_is_warned_of(stack):
    stack.env.pop("COPPICE_STATE_DIR")
    stack.write({"services": {"api": idle()}}, "old/coppice.yaml")
    stack.up("-f", "old/coppice.yaml")
    old = stack.json("status", "-f", "old/coppice.yaml")["state_dir"]
    try:
        (stack.dir / "old").rename(stack.dir / "new")
        assert f"COPPICE_STATE_DIR={old}" in stack.up("-f", "new/coppice.yaml").err
    finally:
        stack.run("down", "-f", "new/coppice.yaml", code=None)
        stack.run("down", env={"COPPICE_STATE_DIR": old})


def test_a_project_that_is_deleted_and_checked_out_again_is_the_same_stack(stack):
    stack.env.pop("COPPICE_STATE_DIR")
    stack.write({"services": {"api": idle()}}, "app/coppice.yaml")
    stack.up("-f", "app/coppice.yaml")
    try:
        shutil.rmtree(stack.dir / "app")
        stack.write({"services": {"api": idle()}}, "app/coppice.yaml")
        assert "already running" in stack.run("up", "-d", "-f", "app/coppice.yaml", code=1).err
    finally:
        stack.run("down", "-f", "app/coppice.yaml")
