"""How a stack is found and described: `status`, `ls`, `--name` and the state folder."""

import os
import signal

import pytest
from actors import idle, job
from harness import alive, wait_gone


@pytest.fixture
def homed(stack):
    """A stack whose state goes where a user's does."""
    del stack.env["COPPICE_STATE_DIR"]
    return stack


@pytest.mark.parametrize(
    "words",
    ["status", "down", "start a", "stop a", "restart a", "scale a 1", "signal a HUP", "wait", "reload"],
)
def test_without_a_running_stack_commands_exit_4(stack, words):
    stack.define({"a": idle()})
    assert stack.run(*words.split(), code=4).err


def test_status(stack):
    api = idle("seed", ports=[8080], description="Takes orders")
    stack.define({"seed": job("true"), "api": api, "worker": idle(replicas=2)}, name="shop")
    up = stack.foreground()
    stack.crash("api")
    status = stack.status()
    assert (status["pid"], status["name"], status["phase"]) == (up.pid, "shop", "running")
    assert (status["file"], status["state_dir"]) == (str(stack.dir / "coppice.yaml"), str(stack.state_dir))
    assert status["tree"]["name"] == "root"
    assert [(row["name"], row["service"], row["state"], row["restarts"]) for row in status["services"]] == [
        ("seed", "seed", "done", 0),
        ("api", "api", "running", 1),
        ("worker@1", "worker", "running", 0),
        ("worker@2", "worker", "running", 0),
    ]
    seed, api, *_ = status["services"]
    assert seed["pid"] is None and alive(api["pid"]) and "KILL" in api["last_exit"]
    assert (api["ports"], api["description"]) == ([8080], "Takes orders")

    (line,) = [line for line in stack.run("status").out.splitlines() if "worker@2" in line]
    assert "running" in line and str(stack.pid("worker@2")) in line


def test_only_up_and_reload_read_the_file(stack):
    stack.define({"api": idle()})
    stack.up()
    stack.write("services: [broken")
    for words in "status", "restart api", "wait", "down":
        stack.run(*words.split())


def test_a_stack_is_known_by_its_files_real_path(homed):
    homed.define({"api": idle()})
    (homed.dir / "deep/inside").mkdir(parents=True)
    (homed.home / "link").symlink_to(homed.dir)
    up = homed.spawn("up")
    up.wait_output("api")
    assert homed.json("status", cwd=homed.dir / "deep/inside")["pid"] == up.pid
    assert homed.json("status", "-f", "link/coppice.yaml", cwd=homed.home)["pid"] == up.pid
    (folder,) = (homed.home / ".local/state/coppice").glob("*+*")
    assert folder.stat().st_mode & 0o777 == 0o700


def test_named_stacks_run_side_by_side_and_are_listed(homed):
    homed.define({"api": idle()})
    homed.env["XDG_STATE_HOME"] = str(homed.home / "xdg")
    assert "blue" not in homed.run("ls").out
    for name in "blue", "green":
        homed.up("--name", name)
    blue, green = (homed.json("status", "--name", name, cwd="/") for name in ("blue", "green"))
    assert blue["services"][0]["pid"] != green["services"][0]["pid"]
    assert blue["state_dir"].startswith(f"{homed.home}/xdg/coppice/")
    assert {"blue", "green"} <= set(homed.run("ls", cwd="/").out.split())

    homed.run("down", "--name", "blue", cwd="/")
    listed = str(homed.json("ls"))
    assert "green" in listed and "blue" not in listed
    homed.run("down", "--name", "green")


def test_a_state_folder_too_long_for_a_socket_address(stack):
    stack.state_dir = stack.home / ("long" * 40)
    stack.env["COPPICE_STATE_DIR"] = str(stack.state_dir)
    stack.define({"api": idle()})
    stack.up()
    assert stack.status()["services"][0]["state"] == "running"


def test_overlays_apply_at_up_and_at_reload(stack):
    stack.define({"api": idle(), "worker": idle()})
    stack.write({"services": {"worker": {"replicas": 2}}}, "more.yaml")
    stack.up("-f", "coppice.yaml", "-f", "more.yaml")
    pids = stack.pids()
    assert set(pids) == {"api", "worker@1", "worker@2"}
    stack.run("reload")
    assert stack.pids() == pids


def test_a_file_that_runs_under_a_name_is_pointed_out(homed):
    homed.define({"api": idle()})
    homed.up("--name", "blue")
    for command in "status", "down", "top":
        assert "add --name blue" in homed.run(command, code=4).err
    assert "already running with --name blue" in homed.up().err
    homed.run("down")
    homed.run("down", "--name", "blue")


def test_a_reload_refuses_an_overlay_that_up_was_not_given(stack):
    stack.define({"api": idle()})
    stack.write({"services": {"api": {"replicas": 2}}}, "more.yaml")
    stack.up()
    assert "more.yaml is not among them" in stack.run("reload", "-fcoppice.yaml", "-fmore.yaml", code=2).err
    stack.run("down")
    stack.up("-fcoppice.yaml", "-fmore.yaml")
    stack.run("reload", "-fcoppice.yaml", "-fmore.yaml")


def test_a_supervisor_that_is_suspended_or_gone_is_not_taken_for_none(stack):
    stack.define({"api": idle()})
    stack.up()
    supervisor = stack.supervisor()
    supervisor.suspend()
    try:
        assert "is it suspended?" in stack.run("wait", "--timeout", "10ms", code=1).err
        assert f"pid {supervisor.pid}, does not answer" in stack.run("ls").err
    finally:
        supervisor.kill()
    wait_gone(supervisor.pid)
    assert "without a supervisor" in stack.run("ls").err
    stack.define({"api": idle(env={"LEVEL": "debug"})})
    assert "started from, it has changed" in stack.up().err


def test_a_timeout_names_what_is_not_ready(stack):
    stack.define({"api": idle(), "slow": idle(autostart=False, ready={"file": "never"})})
    stack.up()
    assert "slow: starting" in stack.run("start", "slow", "--timeout", "100ms", code=1).err


def test_the_last_exit_is_forgotten_after_a_clean_stop(stack):
    stack.define({"api": idle()})
    stack.up()
    stack.crash("api")
    assert "KILL" in stack.row("api")["last_exit"]
    stack.run("restart", "api")
    assert "last_exit" not in stack.row("api")


def test_the_name_in_the_file_finds_a_stack_whose_supervisor_is_gone(homed):
    homed.define({"api": idle()}, name="shop")
    homed.up()
    status = homed.json("status")
    os.kill(status["pid"], signal.SIGKILL)
    wait_gone(status["pid"])
    assert "1 of its services is still running" in homed.run("status", "--name", "shop", cwd="/", code=4).err
    homed.run("down", "--name", "shop", cwd="/")
    assert not alive(status["services"][0]["pid"])
    assert "one that is down is found by its file" in homed.run("logs", "--name", "shop", code=4).err


def test_up_under_a_name_says_that_the_file_runs_without_one(homed):
    homed.define({"api": idle()})
    homed.up()
    assert "its services will run twice" in homed.up("--name", "blue").err
    homed.run("down", "--name", "blue")
    homed.run("down")
