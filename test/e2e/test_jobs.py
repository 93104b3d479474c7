"""Jobs, which run to completion, and periodic work."""

import pytest
from actors import actor, gate, idle, job, script, take_journal
from harness import wait_until


def test_a_job_gates_its_dependents(stack):
    stack.define({"migrate": job(gate("go")), "api": idle("migrate")})
    up = stack.spawn("up", "-d")
    stack.wait_state("migrate", "starting")
    assert stack.row("api")["state"] == "waiting"
    stack.touch("go")
    up.finish()
    assert stack.states() == {"migrate": "done", "api": "running"}
    assert stack.row("migrate")["pid"] is None


@pytest.mark.parametrize("flags", [[], ["-d"]])
def test_a_stack_of_jobs_exits_when_they_are_done(stack, flags):
    stack.define({"second": job("echo 2 >>order", "first"), "first": job("echo 1 >>order")})
    stack.run("up", *flags)
    assert stack.lines("order") == ["1", "2"]
    wait_until(lambda: not stack.processes())


def test_a_job_is_rerun_only_if_its_own_dependency_restarts(stack):
    stack.define(
        {
            "db": idle(),
            "cache": idle(),
            "migrate": job("echo run >>runs", "db"),
            "api": idle("migrate", "cache"),
        }
    )
    stack.up()
    stack.crash("cache")
    stack.crash("api")
    assert stack.lines("runs") == ["run"]
    stack.crash("db")
    assert stack.lines("runs") == ["run", "run"]


def test_creates_skips_a_job_whose_work_is_done(stack):
    stack.define({"init": job("echo run >>made", creates="made"), "db": idle("init")})
    for _ in range(2):
        stack.up()
        assert stack.states() == {"init": "done", "db": "running"}
        stack.run("down")
    assert stack.lines("made") == ["run"]


@pytest.mark.parametrize("keys", [{"allow_failure": True}, {"success_codes": [0, 3]}], ids=str)
def test_a_job_can_be_done_despite_its_code(stack, keys):
    stack.define({"seed": job("exit 3", **keys), "api": idle("seed")})
    stack.up()
    assert stack.states() == {"seed": "done", "api": "running"}
    assert stack.row("seed")["restarts"] == 0


def test_a_finished_jobs_stop_command_is_its_teardown(stack):
    mount = job("true", "disk", stop_command="echo stopped mount >>journal")
    stack.define({"disk": actor(), "mount": mount, "api": actor("mount")})
    stack.up()
    stack.run("down")
    assert take_journal(stack, "stopped") == ["stopped api", "stopped mount", "stopped disk"]


def test_periodic_runs_never_overlap_and_a_failure_is_no_crash(stack):
    work = "echo begin >>runs; sleep 0.03; echo end >>runs; exit 1"
    stack.define({"sweep": script(work, every="10ms"), "api": idle("sweep")}, supervisor={"max_restarts": 0})
    stack.up()
    stack.wait_event("run_failed", "sweep", count=3)
    assert stack.lines("runs")[:6] == ["begin", "end"] * 3
    assert stack.row("api")["restarts"] == 0 and not stack.events("restarting")


def test_periodic_work_is_ready_once_scheduled(stack):
    stack.define({"sweep": script("touch ran", every="10ms", first_after="1h"), "api": idle("sweep")})
    stack.up()
    assert set(stack.pids()) == {"api"} and not (stack.dir / "ran").exists()


def test_stop_ends_the_schedule_and_the_current_run(stack):
    stack.define({"sweep": actor(every="10ms") | {"ready": "started"}})
    stack.up()
    stack.wait_line("journal", "ready sweep")
    stack.run("stop", "sweep")
    assert stack.states() == {"sweep": "stopped"}
    assert take_journal(stack, "start", "stopped") == ["start sweep", "stopped sweep"]


def test_status_tells_of_failed_runs_and_of_the_next(stack):
    stack.define({"backup": script("exit 1", every="1h"), "sweep": script("true", every="1h")})
    stack.up()
    stack.wait_event("run_failed", "backup")
    stack.wait_event("exited", "sweep")
    assert [stack.row(name)["failed_runs"] for name in ("backup", "sweep")] == [1, 0]
    assert 0 < stack.row("backup")["next_run_in_ms"] <= 3_600_000
    assert stack.run("status").out.count("; last time it exited with code 1") == 1


def test_a_task_that_has_succeeded_runs_again_only_when_it_is_named(stack):
    def define(command):
        stack.define({"db": idle(), "api": idle("db"), "reset": job(command, "db", autostart=False)})

    define("echo ran >> runs")
    stack.up()
    stack.run("start", "reset")
    assert "reset" not in stack.request("impact", name="db")["result"]["restarts"]
    stack.crash("db")
    stack.run("restart", "db")
    stack.run("stop", "db")
    stack.run("start", "db")
    stack.run("restart", "root")
    define("echo ran >> runs; true")
    stack.run("reload")
    stack.kill_supervisor()
    stack.up()
    stack.crash("db")
    assert stack.lines("runs") == ["ran"]
    stack.run("start", "reset")
    assert stack.lines("runs") == ["ran", "ran"]


def test_a_manual_job_that_a_service_needs_is_no_task(stack):
    stack.define({"db": idle(), "seed": job("echo ran >> runs", "db", autostart=False), "api": idle("seed")})
    stack.up()
    stack.crash("db")
    assert stack.lines("runs") == ["ran", "ran"]


def test_up_waits_for_every_exit_with_and_gives_the_first_bad_code(stack):
    tests = "until test -e linted; do sleep 0.02; done; sleep 0.1; echo ran > tested"
    stack.define({"db": idle(), "lint": job("touch linted; exit 7"), "tests": job(tests, "db")})
    stack.run("up", "--exit-with", "tests", "--exit-with", "lint", code=7)
    assert stack.lines("tested") == ["ran"]


def test_an_exit_with_that_was_not_started_is_no_success(stack):
    stack.define({"db": idle(), "build": job("true"), "tests": job("exit 7", autostart=False)})
    assert (
        "tests, which --exit-with names, has not run"
        in stack.run("up", "--exit-with", "tests", "build", code=1).err
    )
    up = stack.spawn("up", "--exit-with", "tests")
    up.wait_output("--exit-with waits for it")
    stack.run("start", "--no-wait", "tests")
    up.finish(code=7)


def test_an_exit_with_that_waits_for_one_that_failed_is_not_waited_for(stack):
    stack.define({"db": idle(), "lint": job("exit 7"), "tests": job("echo ran > tested", "db", "lint")})
    stack.run("up", "--exit-with", "tests", "--exit-with", "lint", code=7)
    assert stack.lines("tested") == []


def test_exit_with_says_that_a_request_has_stopped_its_service(stack):
    stack.define({"tests": {"command": ["sleep", "infinity"]}})
    up = stack.foreground("--exit-with", "tests")
    stack.run("stop", "tests", code=None)
    assert "could not run to its end: a request has stopped it" in up.finish(1).err


def test_a_temporary_job_that_a_restart_stops_has_failed(stack):
    migrate = {"command": "echo begin >> runs; exec sleep infinity", "ready": "exit", "restart": "temporary"}
    web = {"command": ["sleep", "infinity"], "depends_on": {"migrate": {"restart": False}}}
    stack.define(
        {"db": {"command": ["sleep", "infinity"]}, "migrate": {**migrate, "depends_on": "db"}, "web": web}
    )
    up = stack.spawn("up", "-d")
    stack.wait_line("runs", "begin")
    stack.kill("db")
    assert "migrate" in up.finish(1).err
    assert not stack.events("started", "web") and stack.lines("runs") == ["begin"]
