"""`creates`, and the file that outlasts a clean exit."""

import json

import pytest
from harness import wait_gone
from actors import idle


def job(script, **keys):
    return {"command": f"echo ran >> runs; {script}", "ready": "exit", "creates": "out", **keys}


def runs(stack):
    return len(stack.lines("runs"))


@pytest.fixture
def kept(stack):
    """The path of persistent.json, in the state folder of a stack that has been up."""
    stack.define({"api": idle()})
    stack.up()
    stack.run("down")
    return stack.state_dir / "persistent.json"


def test_a_failed_run_is_not_hidden_by_what_it_made(stack):
    stack.define({"make": job("mkdir -p out; test -e mended", restart="temporary")})
    stack.run("up", code=1)
    assert "the run that made it did not succeed" in stack.run("up", code=1).output
    stack.touch("mended")
    stack.run("up")
    assert "done without running" in stack.run("up").output
    assert runs(stack) == 3
    assert not (stack.state_dir / "persistent.json").exists()


@pytest.mark.parametrize("end", ["down", "kill"])
def test_a_run_that_was_cut_short_is_not_hidden(stack, end):
    script = "trap 'exit 0' TERM; mkdir -p out; echo made >> steps; test -e mended || { sleep 99 & wait; }"
    stack.define({"make": job(script)})
    up = stack.spawn("up")
    stack.wait_line("steps", "made")
    if end == "kill":
        up.kill()
        wait_gone(up.pid)
    stack.run("down")
    up.wait()
    stack.touch("mended")
    stack.run("up")
    assert runs(stack) == 2


def test_a_job_that_never_got_a_process_has_not_begun(stack):
    stack.define({"make": job("true", dir="absent", creates=str(stack.dir / "out"), restart="temporary")})
    stack.run("up", code=1)
    stack.touch("out")
    assert "done without running" in stack.run("up").output


def test_force_and_watch_run_only_that_job_and_only_once(stack):
    stack.touch("out")
    stack.touch("schema")
    stack.define({"make": job("true", watch="schema"), "next": job("true", depends_on="make"), "api": idle()})
    stack.up()
    assert "exists; to run it: coppice restart --force make" in stack.run("restart", "make").err
    assert runs(stack) == 0
    stack.run("restart", "--force", "make")
    assert runs(stack) == 1
    stack.run("restart", "make")
    assert runs(stack) == 1
    stack.write("new", "schema")
    stack.wait_event("exited", "make", count=2)
    stack.run("wait")
    assert runs(stack) == 2
    assert stack.request("restart", names=["make"], force="yes")["error"]["code"] == "bad_request"


def test_a_forced_run_that_fails_is_a_failure_but_the_path_still_counts(stack):
    stack.touch("out")
    stack.define({"make": job("exit 1"), "api": idle()})
    stack.up()
    stack.run("restart", "--force", "make", code=1)
    stack.run("stop", "make")
    stack.run("start", "make")
    assert stack.states()["make"] == "done"


def test_unknown_sections_are_kept(stack, kept):
    assert not kept.exists()
    kept.write_text('{"format": 1, "sections": {"later": {"a": [1]}}}')
    stack.define({"make": job("exit 1", restart="temporary")})
    stack.run("up", code=1)
    sections = {"later": {"a": [1]}, "unfinished": {"make": str(stack.dir / "out")}}
    assert json.loads(kept.read_text()) == {"format": 1, "sections": sections}


def test_a_later_format_is_refused_and_a_damaged_file_warns(stack, kept):
    kept.write_text('{"format": 2}')
    assert f"{kept} has format 2" in stack.run("up", "-d", code=1).err
    assert kept.read_text() == '{"format": 2}'
    kept.write_text('{"format": 1, "sec')
    assert f"{kept} is damaged" in stack.up().output
