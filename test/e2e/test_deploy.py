"""Deploys of real servers under steady load, in which no request may fail."""

import hashlib
import json
import os
from contextlib import suppress

import psutil
import pytest
from harness import needs_root, wait_until
from load import steady_load
from test_containment import as_init
from test_listen import REAL_SERVERS

SHORT_MONITOR = ("coppice.yaml", "monitor: 2s", "monitor: 100ms")
ENDLESS_MONITOR = ("coppice.yaml", "monitor: 100ms", "monitor: 1h")
NO_SYNC = ("coppice.yaml", "--no-locale", "--no-locale, --no-sync")
API = {"api@1", "api@2"}

# It takes one request, and its whole server down with it.
FATAL_APP = """
def app(environ, start_response):
    with open("shared/accepted", "a") as accepted:
        print("one", file=accepted)
    os.kill(os.getppid(), 9)
    os._exit(1)


def unused("""


class Site:
    """examples/deploy, whose working copy is the stack's folder."""

    def __init__(self, stack):
        self.stack, self.dir = stack, stack.home / "the site"
        self.port = stack.free_port()
        stack.env.update(PORT=self.port, API_PORT=stack.free_port(), DB_PORT=stack.free_port())
        stack.env["COPPICE_FILE"] = self.dir / "current/coppice.yaml"
        stack.copy_example("deploy")
        self.edit(SHORT_MONITOR, NO_SYNC)

    def edit(self, *edits):
        for name, old, new in edits:
            assert old in self.stack.read(name)
            self.stack.write(self.stack.read(name).replace(old, new).encode(), name)

    def begin_deploy(self):
        def enter_cgroup():
            if self.stack.cgroup:
                (self.stack.cgroup / "cgroup.procs").write_text("0")

        return self.stack.spawn(self.dir, program=["./deploy"], prepare=enter_cgroup)

    def deploy(self, *edits):
        self.edit(*edits)
        return self.begin_deploy().finish()

    def fail_to_deploy(self, *edits):
        """Returns what it has said. No process may have changed."""
        before = self.stack.pids()
        self.edit(*edits)
        error = self.begin_deploy().finish(1).err
        self.edit(*((name, new, old) for name, old, new in edits))
        assert error.endswith("the reload has been rolled back\n") and self.stack.pids() == before
        return error

    def servers(self):
        """The main process of each gunicorn, whether or not coppice knows of it."""
        pids = set()
        for process in self.stack.processes():
            with suppress(psutil.Error):
                if "app:app" in process.cmdline() and "app:app" not in process.parent().cmdline():
                    pids.add(process.pid)
        return pids


def served(load, key):
    return {json.loads(body)[key] for body in load.sample()}


def upgrade_ten_times(stack, load):
    before, supervisor = stack.pids(), stack.peek()["pid"]
    for _ in range(10):
        assert stack.json("upgrade")["pid"] == supervisor
        load.sample(2)
    assert stack.pids() == before


@pytest.fixture
def site(stack):
    site = Site(stack)
    site.deploy()
    return site


def test_no_request_fails_through_upgrades_and_good_and_bad_releases(site):
    stack = site.stack
    first = stack.pids()
    with steady_load(site.port) as load:
        upgrade_ten_times(stack, load)
        shown = site.deploy(("app.py", '"greeting": greeting', '"greeting": greeting.title()')).err
        assert served(load, "greeting") == {"Hello"} and stack.changed_since(first) == API
        assert (
            shown.index("migrate: started") < shown.index("api@1: starting") < shown.index("api@2: starting")
        )

        before = stack.pids()
        (site.dir / "shared/secrets.env").write_text("SECRET=rotated\n")
        assert "rotated" not in stack.run("reload").output
        assert served(load, "secret") == {hashlib.sha256(b"rotated").hexdigest()[:8]}
        assert stack.changed_since(before) == API and len(stack.events("started", "migrate")) == 2

        column = "ALTER TABLE greetings ADD IF NOT EXISTS welsh text DEFAULT 'croeso';\nINSERT"
        site.deploy(("schema.sql", "INSERT", column), ("app.py", "SELECT english", "SELECT welsh"))
        assert served(load, "greeting") == {"Croeso"}

        error = site.fail_to_deploy(("app.py", "import json", "import json, missing"))
        assert (
            "api@1 exited with code 1 before it was ready" in error and "No module named 'missing'" in error
        )

        error = site.fail_to_deploy(("schema.sql", "INSERT INTO greetings", "INSERT INTO nowhere"))
        assert "migrate exited with code 3" in error and '"nowhere" does not exist' in error
        assert served(load, "release") == {"3"} and os.readlink(site.dir / "current") == "releases/3"

        stack.run("scale", "api", 3)
        wait_until(lambda: "api@3" in served(load, "instance"), "the new instance to serve")
        stack.run("scale", "api", 1)
        assert served(load, "instance") == {"api@1"}
        stack.run("scale", "api", 2)

        site.edit(ENDLESS_MONITOR)
        interrupted = site.begin_deploy()
        interrupted.wait_output("must stay so for 1h")
        assert len(site.servers()) == 3
        stack.kill_supervisor()
        interrupted.finish(1)
        load.sample()
        site.deploy(("coppice.yaml", "monitor: 1h", "monitor: 100ms"))
        assert served(load, "release") == {"7"}
        assert site.servers() == {stack.pid(name) for name in API}
        assert load.failures == []

        error = site.fail_to_deploy(ENDLESS_MONITOR, ("app.py", "\ndef app(", FATAL_APP))
        assert "api@1 was killed by" in error and served(load, "release") == {"7"}
    assert load.failures == [502] and (site.dir / "shared/accepted").read_text() == "one\n"
    assert stack.changed_since(first) == API


@needs_root
def test_no_request_fails_through_upgrades_as_pid_1(site):
    stack = site.stack
    stack.env["PATH"] = psutil.Process(stack.pid("api@1")).environ()["PATH"]
    stack.run("down")
    up, init = as_init(stack)
    stack.wait_event("booted", count=2)
    assert stack.peek()["pid"] == 1
    with steady_load(site.port) as load:
        upgrade_ten_times(stack, load)
        stack.run("restart", "api@1")
        load.sample()
    assert load.failures == []
    init.terminate()
    up.finish()


@pytest.mark.parametrize("name", ["puma", "node"])
def test_other_servers_fail_no_request_either(stack, name):
    keys, file, program = REAL_SERVERS[name]
    port = stack.free_port()
    stack.write(program, file)
    # Otherwise a Puma that is stopping closes the connections whose request has yet to arrive.
    stack.write("queue_requests false", "config/puma.rb")
    stack.define({"api": {**keys, "listen": port, "update": {"order": "start_first"}}})
    stack.up()
    with steady_load(port) as load:
        stack.write(program.replace("hello", "goodbye"), file)
        stack.run("restart", "api")
        assert set(load.sample()) == {b"goodbye"}
        stack.write("(", file)
        assert "before it was ready" in stack.run("restart", "api", code=1).err
        assert set(load.sample()) == {b"goodbye"}
    assert load.failures == []
