"""The supervisor under strain: short of descriptors, of time, of rights, or of readers."""

import os
import resource
import threading

import psutil
from actors import gate, idle, script
from harness import alive, needs_root, wait_until


def test_open_logs_leave_descriptors_for_requests_and_restarts(stack):
    stack.define({"api": script("echo hello; exec sleep infinity", replicas=100, ready={"log": "hello"})})
    stack.up(prepare=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)))
    assert stack.crash("api@7") == {"api@7"}
    assert stack.log("api@100") == ["hello"]


def test_probes_that_never_pause_starve_no_request(stack):
    stack.define({"api": idle(replicas=30, ready={"exec": ["no-such-program"], "interval": "1ms"})})
    up = stack.spawn("up")
    stack.wait_state("api@30", "starting")
    stack.run("down")
    up.finish()


def test_a_timeout_does_not_overtake_an_answer_that_is_waiting(stack):
    api = script(f"{gate('go')}; echo ready; touch said; exec sleep infinity", ready={"log": "ready"})
    stack.define({"api": api | {"ready_timeout": "3s"}, "clock": script("sleep 3.5; touch late; sleep inf")})
    stack.spawn("up")
    wait_until(lambda: [row for row in stack.peek().get("services", []) if row["pid"]][1:], "both to start")
    with stack.paused():
        stack.touch("go")
        wait_until(lambda: (stack.dir / "said").exists() and (stack.dir / "late").exists(), "the deadline")
    stack.run("wait", "api")
    assert not stack.events("start_failed")


def test_a_slow_reader_of_ups_output_loses_lines_instead_of_holding_it_up(stack):
    stack.define({"flood": script(["yes", "flood"]), "api": idle()}, logs={"keep": 0})
    ours, theirs = os.pipe()
    seen, hurry = [], threading.Event()

    def read_slowly():
        with open(ours, "rb", buffering=0) as reader:
            while chunk := reader.read(16384):
                seen.append(b"read too slowly" in chunk)
                hurry.wait(0.01)

    thread = threading.Thread(target=read_slowly)
    thread.start()
    try:
        stack.foreground(stdout=theirs, stderr=theirs)
        assert stack.crash("api") == {"api"}
        wait_until(lambda: any(seen), "word of the lines that were dropped")
    finally:
        os.close(theirs)
        hurry.set()
        stack.run("down", code=None)
        thread.join()


def test_a_stalled_reader_of_a_detached_boot_holds_up_no_request(stack):
    stack.define({"long" * 24: idle(replicas=1300)})
    unread, theirs = os.pipe()
    with open(unread, "rb") as reader:
        up = stack.spawn("up", "-d", stderr=theirs)
        os.close(theirs)
        stack.wait_event("booted")
        assert stack.status()["phase"] == "running"
        reader.read()
        up.finish()


def test_downs_at_the_same_time_all_succeed_or_find_nothing(stack):
    stack.define({"api": idle()})
    for _ in range(5):
        stack.up()
        for down in [stack.spawn("down") for _ in range(4)]:
            assert down.finish(None).returncode in (0, 4), down


def test_a_request_may_outlive_the_child_that_it_names(stack):
    template = script(f"{gate('fail')}; exit 1", template=True, ready={"file": "never"})
    stack.define({"task": template, "slow": idle(autostart=False, ready={"file": "ready"})})
    stack.up()
    stack.run("child", "start", "task", "--no-wait")
    start = stack.spawn("start", "slow", "task@1")
    stack.wait_state("slow", "starting")
    stack.touch("fail")
    wait_until(lambda: "task@1" not in stack.rows(), "the child to be forgotten")
    stack.touch("ready")
    assert "task@1" in start.finish(1).err
    assert stack.states() == {"slow": "running"}


def test_a_removed_pipe_is_made_again(stack):
    stack.define({"api": script("echo hello; exec sleep infinity")})
    stack.up()
    stack.wait_log("api", "hello")
    (stack.state_dir / "pipes/api").unlink()
    stack.crash("api")
    wait_until(lambda: stack.log("api") == ["hello"] * 2, "the output of the second run")


def test_a_request_past_the_limit_is_refused_with_the_limit(stack):
    stack.define({"api": idle()})
    stack.up()
    assert "limit of 1048576" in stack.run("stop", *["x" * 100_000] * 11, code=2).err


@needs_root
def test_a_process_that_may_not_be_signalled_does_not_hold_up_down(stack):
    stack.define({"api": idle(user="nobody", shutdown="10ms")})
    powerless = ["setpriv", "--bounding-set", "-kill", stack.binary]
    stack.up(program=powerless, env={"COPPICE_CONTAINMENT": "subreaper"})
    process = psutil.Process(stack.pid("api"))
    stack.run("down")
    assert alive(process.pid)
    process.kill()
    assert "may not signal, and is left running" in stack.events("warning", "api")[-1]["message"]


def test_a_reload_does_not_wait_for_the_writer_of_a_pipe(stack):
    stack.define({"api": idle()})
    stack.up()
    os.mkfifo(stack.dir / "secrets")
    stack.define({"api": idle(env_file="secrets")})
    assert "it is a pipe" in stack.run("reload", code=2).err
