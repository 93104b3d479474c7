"""A stack whose file is reached through a link that moves, and `up -d --reload`."""

import select
import socket
from pathlib import Path

import pytest

FILE = ("-f", "current/coppice.yaml")
SLEEP = ["sleep", "infinity"]


@pytest.fixture
def site(stack):
    """Its commands find the state folder as users' do."""
    del stack.env["COPPICE_STATE_DIR"]
    (stack.dir / "shared").mkdir()
    return stack


def release(site, number, **services):
    api = {"command": "pwd -P; exec sleep infinity", "ready": {"log": "releases"}}
    site.write({"services": {"api": api, **services}}, f"releases/{number}/coppice.yaml")
    (site.dir / f"releases/{number}/sub").mkdir()
    (site.dir / f"releases/{number}/data").symlink_to("../../shared")
    (site.dir / "current").unlink(missing_ok=True)
    (site.dir / "current").symlink_to(f"releases/{number}")


def deploy(site, *args, **options):
    site.up("--reload", *args, **options)
    site.state_dir = Path(site.json("status", *args, **options)["state_dir"])


def folder_of(site, name):
    return str(Path(f"/proc/{site.pid(name)}/cwd").readlink().relative_to(site.dir))


def test_a_reload_moves_the_stack_and_leaves_alone_what_works_elsewhere(site):
    dirs = {"absolute": str(site.dir / "shared"), "upward": "../../shared", "linked": "data"}
    others = {name: {"command": SLEEP, "dir": folder} for name, folder in dirs.items()}
    release(site, 1, **others)
    deploy(site, *FILE)
    release(site, 2, **others)
    assert "already running" in site.up(*FILE, code=1).err
    site.crash("api")
    assert folder_of(site, "api") == "releases/1"

    pids = site.pids()
    site.run("reload", *FILE)
    assert (site.changed_since(pids), folder_of(site, "api")) == ({"api"}, "releases/2")
    assert site.json("status", "-f", "releases/2/coppice.yaml")["state_dir"] == str(site.state_dir)
    assert len(site.json("ls")["stacks"]) == 1

    release(site, 3, **others)
    pids = site.pids()
    site.kill_supervisor()
    site.up(*FILE)
    assert (site.changed_since(pids), folder_of(site, "api")) == ({"api"}, "releases/3")
    site.run("down", *FILE)
    assert "releases/1" in site.run("logs", "--file", FILE[1], "api").out


@pytest.mark.parametrize("inside", ["current", "current/sub"])
def test_the_link_may_be_in_the_current_folder(site, inside):
    here = {"cwd": site.dir / inside, "env": {"PWD": site.dir / inside}}
    for number in 1, 2:
        release(site, number)
        deploy(site, **here)
        assert folder_of(site, "api") == f"releases/{number}"
    assert len(site.json("ls")["stacks"]) == 1


def test_a_move_that_would_lose_what_a_job_created_is_refused(site):
    jobs = {
        name: {"command": ["touch", path], "ready": "exit", "creates": path}
        for name, path in {"initdb": "db", "kept": "data/kept"}.items()
    }
    release(site, 1, **jobs)
    deploy(site, *FILE)
    release(site, 2, **jobs)
    error = site.run("reload", *FILE, code=2).err
    assert "'initdb' has created" in error and "'kept' has created" not in error
    assert folder_of(site, "api") == "releases/1"
    site.touch("current/db")
    site.run("reload", *FILE)
    assert folder_of(site, "api") == "releases/2"


def test_up_with_reload_starts_what_is_named_and_runs_only_its_own_file(stack):
    stack.define({"api": {"command": SLEEP}})
    assert "needs --detach" in stack.run("up", "--reload", code=2).err
    stack.up("--reload")
    pids = stack.pids()
    stack.define({"api": {"command": SLEEP}, "extra": {"command": SLEEP, "autostart": False}})
    stack.up("--reload", "extra")
    assert stack.changed_since(pids) == {"extra"}
    stack.write(stack.read("coppice.yaml"), "other.yaml")
    assert "not among them" in stack.up("--reload", "-f", "other.yaml", code=2).err


@pytest.mark.parametrize("path", ["data/api.sock", "../../shared/api.sock"])
def test_a_socket_outside_the_releases_stays_open(site, path):
    with socket.socket(socket.AF_UNIX) as waiting:
        for number in 1, 2:
            release(site, number, web={"command": SLEEP, "listen": path})
            deploy(site, *FILE)
            if number == 1:
                waiting.connect(str(site.dir / "shared/api.sock"))
        assert folder_of(site, "web") == "releases/2"
        assert select.select([waiting], [], [], 0)[0] == [], "the connection has been closed"


def test_a_link_that_has_moved_is_pointed_out(site):
    release(site, 1)
    deploy(site, *FILE)
    assert site.json("status", *FILE)["changed_files"] == []
    release(site, 2)
    assert site.json("status", *FILE)["changed_files"] == ["current/coppice.yaml"]

    inside = {"cwd": site.dir / "releases/2"}
    warning = site.up(**inside).err
    assert "through a link that now leads here" in warning and "is gone" not in warning
    site.run("down", **inside)
