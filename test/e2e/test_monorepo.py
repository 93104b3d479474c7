"""A day with examples/monorepo, in two copies at once."""

import json
import shutil
import subprocess
from http.client import HTTPConnection

import pytest

from harness import DEADLINE, Stack
from terminal import Terminal


class Copy:
    """Its state folder follows from its path, as a developer's does."""

    def __init__(self, stack, name):
        self.stack, self.dir = stack, stack.root / name
        shutil.copytree(stack.dir, self.dir)

    def spawn(self, *args, folder=".", **options):
        return self.stack.spawn(*args, cwd=self.dir / folder, **options)

    def run(self, *args, code=0, **options):
        return self.spawn(*args, **options).finish(code)

    def rows(self):
        return {row["name"]: row for row in json.loads(self.run("status", "--json").out)["services"]}

    def pids(self):
        return {name: row["pid"] for name, row in self.rows().items() if row["pid"]}

    def request(self, service, *request):
        connection = HTTPConnection("127.0.0.1", int(self.run("port", service).out), timeout=DEADLINE)
        connection.request(*request)
        return connection

    def page(self):
        return self.request("web", "GET", "/").getresponse().read().decode()

    def edit(self, name, old, new):
        path = self.dir / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def copies():
    with Stack() as stack:
        stack.copy_example("monorepo")
        del stack.env["COPPICE_STATE_DIR"]
        stack.env["PATH"] = f"{stack.binary.parent}:/usr/bin:/bin"
        both = Copy(stack, "one"), Copy(stack, "two")
        subprocess.run(["git", "init", "-q", both[0].dir], check=True)
        try:
            for up in [copy.spawn("up", "-d") for copy in both]:
                up.finish()
            yield both
        finally:
            for copy in both:
                copy.run("down", code=None)


def test_each_copy_has_its_own_ports_and_timing_names_the_slow_step(copies):
    assert len({copy.run("port", name).out for copy in copies for name in ("api", "web")}) == 4
    assert all("<td>admin1@example.org</td>" in copy.page() for copy in copies)
    timing = json.loads(copies[0].run("timing", "--json").out)
    assert timing["critical_path"] == ["seed", "api", "web"]
    assert max(timing["services"], key=lambda row: row["ready_ms"] - row["started_ms"])["name"] == "seed"


def test_a_save_restarts_the_api_alone_and_the_tests_see_their_own_copy(copies):
    one, two = copies
    before = one.pids(), two.pids()
    (one.dir / "api/debug.log").write_text("ignored")
    one.run("wait")
    assert one.pids() == before[0]

    one.edit("api/server.py", "answer(403,", "answer(401,")
    failing, passing = one.spawn("run", "tests"), two.spawn("run", "tests", folder="api")
    assert "FAILED (failures=1)" in failing.finish(1).err
    assert "Ran 3 tests" in passing.finish().err
    assert one.pids()["api"] != before[0]["api"] and one.pids()["web"] == before[0]["web"]
    assert two.pids() == before[1]


def test_pdb_through_attach(copies):
    one = copies[0]
    one.edit("api/server.py", "        row = database", "        breakpoint()\n        row = database")
    one.run("wait", "api")
    pid = one.pids()["api"]
    with Terminal(one.stack, "sh", "-c", f"cd {one.dir}/api && coppice attach api") as terminal:
        terminal.wait("attached to api")
        login = one.request("api", "POST", "/login", "name=admin1&password=wrong")
        terminal.wait("(Pdb)")
        terminal.type("p form\n")
        terminal.wait("{'name': 'admin1', 'password': 'wrong'}")
        terminal.type("form['password'] = 'admin1-password'\n")
        terminal.type("c\n")
        assert json.load(login.getresponse()) == {"role": "admin"}
        terminal.press("C-p", "C-q")
        terminal.wait("exit code 0")
    assert one.pids()["api"] == pid


def test_a_generation_that_fails_takes_nothing_down(copies):
    two = copies[1]
    before = two.pids()
    two.edit("schema/person.json", "}", ', "role": }')
    assert "schema/person.json: Expecting value" in two.run("wait", "generate", code=1).err
    assert two.pids() == before and "<th>Name</th>" in two.page()

    two.edit("schema/person.json", ": }", ': "Role"}')
    two.run("wait", "generate")
    two.run("wait", "api", "web")
    page = two.page()
    assert "<th>Role</th>" in page and "<td>editor</td>" in page


def test_the_tests_run_with_no_stack(copies):
    two = copies[1]
    two.run("down")
    assert "Ran 3 tests" in two.run("run", "tests", folder="api").err
    two.run("status", code=4)
