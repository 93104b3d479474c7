"""Neither a kill of the supervisor nor a shortage of its own costs a service."""

import os
import platform
import resource
import signal
import sys
from contextlib import ExitStack

import pytest
from actors import actor, gate, idle, job, script, take_journal, wait_pid_file
from harness import NOBODY, alive, needs_root, wait_gone, wait_until

KERNEL = tuple(int(part) for part in platform.release().split(".")[:2])


def open_files(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


def warnings(stack, name=None):
    return "\n".join(event["message"] for event in stack.events("warning", name))


def test_down_finishes_the_stop_if_the_supervisor_is_killed_meanwhile(stack):
    stack.define({"db": actor(), "api": actor("db", shutdown="1h")})
    stack.up()
    stack.touch("api.hold-stop")
    down = stack.spawn("down")
    stack.wait_line("journal", "stop api")
    stack.kill_supervisor()
    stack.wait_state("api", "stopping")
    stack.remove("api.hold-stop")
    down.finish()
    assert take_journal(stack, "stopped")[-1] == "stopped db" and stack.processes() == []


def test_up_waits_for_a_supervisor_that_accepts_but_is_about_to_end(stack):
    stack.define({"api": idle(watch="coppice.yaml")})
    stack.up()
    pids, supervisor = stack.pids(), stack.supervisor()
    assert f"already running, under pid {supervisor.pid}" in stack.run("up", "-d", code=1).err
    for _ in range(10):
        stack.supervisor().kill()
        stack.up()
    assert stack.pids() == pids


def start_backup(stack, code):
    backup = job(f"echo >>runs; {gate('go')}; exit {code}", autostart=False, restart="temporary")
    stack.define({"api": idle(), "backup": backup})
    stack.up()
    stack.run("start", "--no-wait", "backup")
    pid = stack.wait_row("backup", lambda row: row["pid"])["pid"]
    stack.kill_supervisor()
    return pid


@pytest.mark.skipif(KERNEL < (6, 15), reason="the kernel cannot tell the exit of another's child")
@pytest.mark.parametrize("code", [0, 7])
def test_an_adopted_job_has_its_true_exit(stack, code):
    start_backup(stack, code)
    stack.up()
    stack.touch("go")
    assert stack.wait_event("exited", "backup")["code"] == code
    assert len(stack.lines("runs")) == 1


def test_a_failing_task_of_the_last_supervisor_fails_no_boot_unless_it_is_named(stack):
    stack.define({"api": idle(), "seed": job("exit 5", autostart=False)})
    stack.up()
    stack.run("start", "seed", code=1)
    stack.kill_supervisor()
    stack.up()
    assert stack.row("api")["state"] == "running"
    stack.kill_supervisor()
    assert "'coppice up --keep-going'" in stack.run("up", "-d", "seed", code=1).err
    stack.run("down")


def test_a_job_whose_exit_is_unknown_is_warned_of_and_not_run_again(stack):
    pid = start_backup(stack, 7)
    stack.touch("go")
    wait_until(lambda: not os.path.exists(f"/proc/{pid}"), "the job to be reaped")
    stack.up()
    assert "unknown exit code" in warnings(stack, "backup")
    assert stack.row("backup")["state"] == "done" and len(stack.lines("runs")) == 1


def test_a_first_job_that_ends_unsupervised_is_not_run_again(stack):
    stack.define({"seed": job(f"echo >>runs; {gate('go')}"), "api": idle("seed")})
    stack.spawn("up")
    seed = stack.wait_row("seed", lambda row: row["pid"])["pid"]
    stack.kill_supervisor()
    stack.touch("go")
    wait_gone(seed)
    stack.up()
    assert stack.states() == {"seed": "done", "api": "running"} and len(stack.lines("runs")) == 1


def test_all_that_could_be_started_can_be_adopted(stack):
    stack.define({"api": idle(replicas=151)})
    stack.up(prepare=open_files(256))
    pids = stack.pids()
    stack.kill_supervisor()
    stack.up(prepare=open_files(256))
    assert stack.pids() == pids and warnings(stack) == ""
    assert stack.crash("api@151") == {"api@151"}
    stack.kill_supervisor()
    stack.run("down", prepare=open_files(256))
    assert stack.processes() == []


@needs_root
def test_up_from_outside_a_delegated_cgroup_says_why_it_cannot_adopt(make_stack):
    stack = make_stack(ordinary_user=True)
    if not stack.cgroup:
        pytest.skip("no writable cgroup v2")
    for path in stack.cgroup, stack.cgroup / "cgroup.procs":
        os.chown(path, NOBODY.pw_uid, NOBODY.pw_gid)
    stack.define({"api": idle()})
    stack.up()
    pids = stack.pids()
    stack.kill_supervisor()
    outside = stack.run(program=["sh", "-c", "exec coppice up -d"], code=1)
    assert "from where the stack was started" in outside.err
    stack.up()
    assert stack.pids() == pids and stack.crash("api") == {"api"}


def test_an_adopted_descendant_that_keeps_changing_its_pid_is_caught(stack):
    hop = """
        import fcntl, os, time
        fcntl.flock(lock := open("lock", "w"), fcntl.LOCK_EX)
        open("begun", "w")
        while not os.path.exists("enough") and os.fork() == 0:
            os.setsid()
            time.sleep(0.002)
        os._exit(0)
    """
    stack.write(hop, "hop.py")
    stack.define({"api": script(f"{sys.executable} hop.py; exec sleep infinity")})
    stack.up(env={"COPPICE_CONTAINMENT": "subreaper"})
    try:
        wait_until((stack.dir / "begun").exists)
        stack.kill_supervisor()
        stack.run("down")
        stack.run(program=["flock", "--nonblock", "lock", "true"])
    finally:
        stack.touch("enough")


def test_idle_clients_take_nothing_that_supervision_needs(contained):
    contained.define({"api": script("setsid sleep infinity & echo $! >child; exec sleep infinity")})
    contained.up(prepare=open_files(64))
    child, api = wait_pid_file(contained, "child"), contained.pid("api")
    with ExitStack() as clients:
        for _ in range(70):
            clients.enter_context(contained.connect())
        assert contained.pid("api") == api
        os.kill(api, signal.SIGKILL)
        contained.wait_replaced("api", api)
        assert not alive(child) and warnings(contained) == ""


def test_a_start_without_descriptors_is_put_off_and_disturbs_nobody(stack):
    services = {"api": idle(), "late": idle(autostart=False)}
    stack.define(services, groups={"both": {"strategy": "one_for_all", "children": list(services)}})
    stack.up()
    api, supervisor = stack.pid("api"), stack.supervisor()
    limits = supervisor.rlimit(resource.RLIMIT_NOFILE)
    supervisor.rlimit(resource.RLIMIT_NOFILE, (supervisor.num_fds() + 8, limits[1]))
    start = stack.spawn("start", "late")
    assert "put off" in stack.wait_event("warning", "late")["message"]
    supervisor.rlimit(resource.RLIMIT_NOFILE, limits)
    start.finish()
    assert stack.pid("api") == api and not stack.events("start_failed")
