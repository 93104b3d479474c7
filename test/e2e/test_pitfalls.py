"""Faults that other supervisors have had, each as a small case. PID 1's is in test_containment.py."""

import fcntl
import json
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
import termios
from datetime import datetime, timezone
from pathlib import Path

import pytest
from actors import ENDLESS_BACKOFF, QUICK_BACKOFF, actor, gate, idle, job, script, take_journal, wait_pid_file
from harness import alive, read_text, unshare, wait_gone, wait_until

# Stopping


def test_a_child_that_ignores_term_is_gone_before_its_service_counts_as_stopped(contained):
    contained.define({"api": script("""sh -c 'trap "" TERM; echo $$ >child; exec sleep infinity' & wait""")})
    contained.up()
    child = wait_pid_file(contained, "child")
    assert contained.request("stop", names=["api"])["ok"]
    assert not alive(child)


def test_a_detached_helper_that_keeps_stdout_hides_no_exit_and_is_gone_before_the_restart(contained):
    contained.write("exec 9>lock; flock -n 9 || echo clash; setsid sleep infinity & echo up; wait", "serve")
    contained.define({"api": script(["sh", "serve"], ready={"log": "up"})})
    contained.up()
    contained.crash("api")
    assert contained.log("api") == ["up", "up"]


def test_in_a_diamond_nothing_is_signalled_until_its_dependents_have_exited(stack):
    stack.define(
        {"base": actor(), "left": actor("base"), "right": actor("base"), "top": actor("left", "right")}
    )
    stack.up()
    take_journal(stack)
    stack.touch("top.hold-stop")
    stack.touch("left.hold-stop")
    down = stack.spawn("down")
    stack.wait_line("journal", "stop top")
    assert stack.states() == {"base": "running", "left": "running", "right": "running", "top": "stopping"}
    stack.remove("top.hold-stop")
    stack.wait_state("right", "stopped")
    assert "stop base" not in stack.lines("journal")
    stack.remove("left.hold-stop")
    down.finish()
    journal = take_journal(stack)
    assert journal[:2] == ["stop top", "stopped top"] and journal[-2:] == ["stop base", "stopped base"]


def test_down_cancels_pending_starts(stack):
    stack.define({"slow": job(["sleep", "infinity"]), "b": actor("slow"), "a": actor("b")})
    up = stack.spawn("up")
    stack.wait_state("slow", "starting")
    stack.run("down")
    up.finish(0)
    assert take_journal(stack) == []


def test_a_second_interrupt_kills_at_once(stack):
    mule = script(
        "trap '' TERM; echo armed; exec sleep infinity", "db", ready={"log": "armed"}, shutdown="1h"
    )
    stack.define({"db": idle(), "mule": mule})
    up = stack.foreground()
    shown = len(up.err)
    up.send_signal(signal.SIGINT)
    wait_until(lambda: re.search("waiting.*mule", up.err[shown:]), "it to say whom it waits for")
    up.send_signal(signal.SIGINT)
    up.finish(None)
    assert stack.processes() == []


def test_a_closed_terminal_means_an_ordered_stop(stack):
    stack.define({"db": actor(), "api": actor("db")})
    ours, theirs = os.openpty()
    up = stack.foreground(
        stdin=theirs, stdout=theirs, stderr=theirs, prepare=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    )
    os.close(theirs)
    os.close(ours)
    up.finish(0)
    assert take_journal(stack, "stop", "stopped") == ["stop api", "stopped api", "stop db", "stopped db"]


# Waiting


def test_dependents_wait_through_a_failed_start(stack):
    stack.define({"db": actor(), "api": actor("db")})
    stack.up()
    take_journal(stack)
    stack.touch("db.fail-once")
    stack.crash("db")
    assert take_journal(stack, "fail", "start") == ["fail db", "start db", "start api"]


def test_a_failed_migration_gates_restart_and_reload_too(stack):
    services = {"migrate": job("test ! -e broken", restart="temporary"), "api": actor("migrate")}
    stack.define(services)
    stack.up()
    take_journal(stack)
    stack.touch("broken")
    stack.run("restart", "migrate", code=1)
    stack.run("restart", "api", code=1)
    stack.define(services | {"api": actor("migrate", env={"V": "2"})})
    stack.run("reload", code=None)
    assert take_journal(stack, "start") == [] and stack.pids() == {}

    stack.remove("broken")
    stack.run("restart", "migrate")
    stack.wait_state("api")


def test_a_dependents_demand_neither_resets_a_count_nor_skips_a_wait(stack):
    stack.define(
        {"a": actor(), "b": actor("a")}, supervisor={"max_seconds": 3600, "backoff": ENDLESS_BACKOFF}
    )
    stack.up()
    take_journal(stack)
    stack.touch("a.broken")
    stack.kill("a")
    stack.wait_state("a", "backoff")
    for operation in "start", "restart":
        stack.run(operation, "--no-wait", "b")
    assert stack.states() == {"a": "backoff", "b": "waiting"}
    assert take_journal(stack, "fail", "start") == ["fail a"] * 3


def test_a_start_does_not_survive_the_restart_of_a_dependency(stack):
    stack.define({"db": actor(), "api": actor("db"), "proxy": actor("api")})
    stack.up()
    stack.touch("api.hold-ready")
    stack.run("restart", "--no-wait", "api")
    stack.wait_event("started", "api", count=2)
    starting = stack.pid("api")
    stack.touch("db.hold-ready")
    stack.wait_row("db", lambda row, old=stack.kill("db"): row["pid"] not in (None, old))
    stack.remove("api.hold-ready")
    assert stack.states() == {"db": "starting", "api": "waiting", "proxy": "waiting"} and not alive(starting)
    stack.remove("db.hold-ready")
    stack.wait_state("proxy")


def test_the_answer_to_an_old_probe_is_ignored(stack):
    port = stack.free_port()
    ready = {"http": f"http://127.0.0.1:{port}/", "timeout": "1h"}
    stack.define({"api": idle(ready=ready)})
    stack.spawn("up", "--keep-going")
    stack.wait_state("api", "starting")

    def next_probe():
        # A new listener each time, since one that is older than a start is not probed at once.
        with socket.create_server(("127.0.0.1", port)) as server:
            server.settimeout(60)
            return wait_until(lambda: (probe := server.accept()[0]).recv(4096) and probe)

    with next_probe() as old:
        stack.kill("api")
        stack.wait_event("started", "api", 2)
        with next_probe() as new:
            old.send(b"HTTP/1.0 200 OK\r\n\r\n")
            assert stack.states() == {"api": "starting"}
            new.send(b"HTTP/1.0 200 OK\r\n\r\n")
            stack.wait_state("api")


def test_exits_that_arrive_together_cause_one_restart(stack):
    stack.define({"db": idle(), "api": idle("db"), "proxy": idle("api")})
    stack.up()
    pids = stack.pids()
    with stack.paused():
        for pid in pids.values():
            os.kill(pid, signal.SIGKILL)
        wait_gone(*pids.values())
    stack.wait_replaced("proxy", pids["proxy"])
    assert [row["restarts"] for row in stack.rows().values()] == [1, 1, 1]


@pytest.mark.parametrize("kind", ["tcp", "http"])
def test_a_port_that_answers_before_its_service_starts_is_a_warning(stack, kind):
    port = stack.free_port()
    stack.define({"api": idle(ready={kind: port if kind == "tcp" else f"http://127.0.0.1:{port}/"})})
    with socket.create_server(("127.0.0.1", port)):
        stack.spawn("up")
        assert str(port) in stack.wait_event("warning", "api")["message"]


@pytest.mark.parametrize("step", [3600, -3600])
def test_a_step_of_the_wall_clock_has_no_effect(stack, step):
    library = stack.home / "stepped_clock.so"
    source = Path(__file__).with_name("stepped_clock.c")
    subprocess.run(["gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    slow = actor(ready_timeout="30m")
    patient, hasty = (idle(max_restarts=0, cooldown=wait) for wait in ("30m", "300ms"))
    stack.define({"slow": slow, "patient": patient, "hasty": hasty | {"max_restarts": 1, "max_seconds": 600}})
    stack.touch("slow.hold-ready")
    stack.spawn("up", "--keep-going", "--timeout", "30m", env={"LD_PRELOAD": library})
    stack.wait_state("patient")
    stack.wait_state("hasty")
    stack.kill("patient")
    stack.wait_replaced("hasty", stack.kill("hasty"))
    hasty = stack.kill("hasty")
    stack.wait_event("backoff", "hasty")

    (stack.dir / "clock-step").symlink_to(str(step))
    stack.wait_replaced("hasty", hasty)
    assert stack.states() == {"slow": "starting", "patient": "backoff", "hasty": "running"}
    stack.remove("slow.hold-ready")
    stamp = datetime.fromisoformat(stack.wait_event("ready", "slow")["time"])
    assert (stamp - datetime.now(timezone.utc)).total_seconds() == pytest.approx(step, abs=600)


# The file


def test_a_reload_that_changes_no_service_keeps_every_pid_and_descriptor(stack):
    stack.write("", "src/main.py")
    services = {
        "db": actor(env={"A": "1", "B": "2"}),
        "cache": idle(watch="src"),
        "api": actor("db", "cache"),
    }
    stack.define(services)
    stack.up()
    pids = stack.pids()
    with stack.connect() as client:
        supervisor = stack.supervisor()
        assert client.call("reload")["result"]["changes"] == []
        descriptors = supervisor.num_fds()
        for _ in range(200):
            assert client.call("reload")["result"]["changes"] == []
        assert supervisor.num_fds() <= descriptors

    db = dict(reversed(actor(env={"B": "2", "A": "1"}).items()))
    stack.define({"new": idle("db"), "api": actor("cache", "db"), "cache": services["cache"], "db": db})
    stack.run("reload")
    assert stack.changed_since(pids) == {"new"}


def test_a_reload_with_a_mistyped_program_is_refused_before_anything_stops(stack):
    stack.define({"api": idle()})
    stack.up()
    pids = stack.pids()
    stack.define({"api": script(["slepe", "infinity"])})
    assert "slepe" in stack.run("reload", code=2).err
    assert stack.pids() == pids


def test_a_string_command_sees_env(stack):
    stack.write("services: {say: {env: {X: hi}, command: echo $X, ready: exit}}")
    stack.run("up")
    assert stack.log("say") == ["hi"]


def test_two_merge_keys_are_accepted_or_their_rewrite_is_shown(stack):
    stack.write(
        """
        x-a: &a {command: echo hi}
        x-b: &b {ready: exit}
        services:
          say:
            <<: *a
            <<: *b
        """
    )
    up = stack.run("up", code=None)
    assert (up.returncode, stack.log("say")) == (0, ["hi"]) or (up.returncode == 2 and "<<: [" in up.err)


# Output


def test_output_without_newlines_is_drained_in_bounded_memory(stack):
    stack.measure_memory_truly()
    stack.define(
        {
            "wide": script(
                f"{gate('go')}; head -c 30000000 /dev/zero | tr '\\0' x; echo; echo end; {gate('never')}"
            )
        }
    )
    stack.up()

    def peak():
        return (
            int(re.search(r"VmHWM:\s*(\d+)", read_text(f"/proc/{stack.supervisor().pid}/status"))[1]) * 1024
        )

    before = peak()
    stack.touch("go")
    stack.wait_log("wide", "end")
    assert peak() - before < 10_000_000


def test_output_that_is_not_utf8_leaves_json_valid(stack):
    stack.define(
        {"binary": job(r"printf 'caf\351 \000 \377\376\n'; exit 1"), "api": idle()},
        supervisor={"backoff": ENDLESS_BACKOFF},
    )
    stack.up("--keep-going", code=1)
    for command in "status", "logs", "events":
        text = Path(stack.run(command, "--json").paths["stdout"]).read_bytes().decode()
        assert [json.loads(line) for line in ([text] if command == "status" else text.splitlines())]
    assert b"caf\xe9 \0 \xff\xfe\n" in (stack.state_dir / "logs/binary.log").read_bytes()


def test_a_follower_that_stops_reading_holds_nobody_up_and_is_told_what_it_missed(stack):
    flood = f"echo begin; {gate('go')}; for n in $(seq 40); do seq 2000; sleep 0.01; done; echo end"
    flood += "; exec sleep infinity"
    stack.define({"flood": script(flood)}, logs={"max_size": "64KiB", "keep": 1})
    stack.up()
    stalled, reading = (stack.spawn("logs", "-f", "flood") for _ in range(2))
    stalled.wait_output("begin")
    stalled.send_signal(signal.SIGSTOP)
    stack.touch("go")
    try:
        reading.wait_output(" end\n")
    finally:
        stalled.send_signal(signal.SIGCONT)
    stalled.wait_output(" end\n")
    assert re.search("miss|skip|lost", stalled.output)


def test_a_subscriber_that_stops_reading_is_told_how_many_events_it_missed(stack):
    stack.define({"api": idle()})
    stack.up()
    with stack.connect() as stalled, stack.connect() as busy:
        assert stalled.call("subscribe")["ok"]
        for _ in range(8000):
            assert busy.call("signal", name="api", signal="CONT")["ok"]
        got = 0
        while (event := stalled.receive()["event"])["event"] != "missed":
            got += 1
        assert got + event["count"] == 8000


# Leftovers


def test_a_lock_decides_whether_a_stack_is_running(stack):
    stack.define({"api": idle()})
    stack.up()
    pid = stack.pid("api")
    stack.kill_supervisor()
    os.kill(pid, signal.SIGKILL)
    wait_gone(pid)
    assert (stack.state_dir / "control.sock").exists()
    stack.run("status", code=4)
    stack.up()
    assert stack.states() == {"api": "running"}


@pytest.mark.parametrize("command", [["up", "-d"], ["down"]], ids=["up", "down"])
def test_a_recorded_pid_that_is_now_a_strangers_is_left_alone(contained, command):
    contained.define({"api": idle()})
    contained.up()
    pid = contained.pid("api")
    contained.kill_supervisor()
    os.kill(pid, signal.SIGKILL)
    wait_gone(pid)
    stranger = contained.spawn(program=["sleep", "infinity"], env={"COPPICE_STATE_DIR": None})
    state = contained.state_dir / "state.jsonl"
    forged, count = re.subn(rf'("pid": ?){pid}\b', rf"\g<1>{stranger.pid}", state.read_text())
    assert count
    state.write_text(forged)

    contained.run(*command, code=None)
    assert stranger.pid not in contained.pids().values()
    contained.run("down", code=None)
    assert stranger.poll() is None


def test_a_process_recorded_before_a_reboot_is_left_alone(stack):
    stack.env["COPPICE_CONTAINMENT"] = "subreaper"
    stack.define({"api": idle()})
    stack.up()
    lookalike = stack.pid("api")
    stack.kill_supervisor()
    state, boot = stack.state_dir / "state.jsonl", read_text("/proc/sys/kernel/random/boot_id").strip()
    assert boot in state.read_text()
    state.write_text(state.read_text().replace(boot, boot[::-1]))

    stack.up()
    assert stack.pid("api") != lookalike
    stack.run("down")
    assert alive(lookalike)
    os.kill(lookalike, signal.SIGKILL)


# Spawning


@pytest.mark.parametrize(
    "limit, cause", [("nofile", "Too many open files"), ("nproc", "Resource temporarily unavailable")]
)
def test_when_descriptors_or_processes_run_out_only_that_start_waits(make_stack, limit, cause):
    stack = make_stack(ordinary_user=True)
    stack.define({"api": idle(), "late": idle(autostart=False)}, supervisor={"backoff": QUICK_BACKOFF})
    stack.up()
    pids, supervisor = stack.pids(), stack.supervisor()
    plenty = resource.getrlimit(getattr(resource, f"RLIMIT_{limit.upper()}"))[0]

    def set_limit(value):
        stack.run(program=["prlimit", "--pid", supervisor.pid, f"--{limit}={value}:"])

    with stack.connect() as client:
        assert client.call("status")["ok"]
        set_limit(3 if limit == "nofile" else 1)
        assert client.call("start", names=["late"], cast=True)["ok"]
        warning = stack.wait_event("warning", "late")["message"]
        set_limit("unlimited" if plenty == resource.RLIM_INFINITY else plenty)
    assert "put off" in warning and cause.lower() in warning.lower()
    stack.wait_state("late")
    assert stack.changed_since(pids) == {"late"}


@pytest.mark.parametrize(
    "service, words",
    [
        (script(["./missing"]), ["missing", "No such file"]),
        (script(["nowhere-on-path"]), ["nowhere-on-path"]),
        (script(["./coppice.yaml"]), ["coppice.yaml", "Permission denied"]),
        (idle(dir="missing-folder"), ["missing-folder", "No such file"]),
        (idle(user="missing-person"), ["missing-person", "user"]),
    ],
    ids=["program", "program on PATH", "not executable", "dir", "user"],
)
def test_a_failed_spawn_names_the_service_the_step_and_the_path(stack, service, words):
    stack.define({"culprit": service})
    told = stack.up(code=1).err
    assert [word for word in ["culprit", *words] if word not in told] == []


def test_a_service_inherits_no_disposition_mask_or_descriptor(contained):
    def pollute():
        for signum in signal.SIGPIPE, signal.SIGHUP, signal.SIGUSR1, signal.SIGCHLD, signal.SIGRTMIN + 3:
            signal.signal(signum, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2, signal.SIGTERM, signal.SIGCHLD])

    signals = job(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"])
    contained.define({"signals": signals, "files": job(["sh", "-c", "ls /proc/$$/fd; :"]), "api": idle()})
    with open(os.devnull) as stray, open(fcntl.fcntl(stray, fcntl.F_DUPFD, 200)) as high:
        up = contained.foreground(prepare=pollute, pass_fds=[stray.fileno(), high.fileno()])
    assert [int(line.split()[1], 16) for line in contained.log("signals")] == [0, 0]
    assert contained.log("files") == ["0", "1", "2", "63"]  # the last is the reading end of its own output
    up.terminate()
    up.finish()


# Storage

CHATTER = script(f"{gate('go')}; seq 200000; touch drained; exec sleep infinity")


def test_supervision_goes_on_when_the_log_folder_is_removed(stack):
    stack.define({"chatter": CHATTER, "api": actor()}, logs={"max_size": "64KiB"})
    stack.up()
    shutil.rmtree(stack.state_dir / "logs")
    stack.touch("go")
    wait_until((stack.dir / "drained").exists)
    assert stack.crash("api") == {"api"}
    assert len(stack.events("warning")) == 1


def test_supervision_goes_on_when_the_disk_is_full(stack):
    stack.define({"chatter": CHATTER, "api": actor()}, supervisor={"max_restarts": 100})
    stack.state_dir.mkdir()
    mount = 'mount -t tmpfs -o size=256k,mode=700 none "$COPPICE_STATE_DIR" && exec coppice "$@"'
    up = stack.spawn("up", "--quiet", program=[*unshare("--mount"), "sh", "-c", mount, "sh"])
    stack.state_dir = Path(f"/proc/{up.pid}/root{stack.state_dir}")
    stack.wait_event("booted")
    stack.touch("go")
    wait_until((stack.dir / "drained").exists)
    for _ in range(30):
        assert stack.crash("api") == {"api"}
    assert up.err.count("No space left") == 1
    assert all(map(json.loads, (stack.state_dir / "state.jsonl").read_text().splitlines()))
    up.terminate()
    up.finish()


def test_a_thread_that_a_library_starts_as_it_loads_takes_no_signal(stack):
    """As OpenBLAS does, when igraph is linked dynamically."""
    source = """
        #include <pthread.h>
        #include <unistd.h>
        static void *rest(void *unused) { for (;;) pause(); return unused; }
        __attribute__((constructor)) static void load(void) { pthread_create(&(pthread_t){0}, 0, rest, 0); }
    """
    library = stack.home / "threaded.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, stack.write(source, "threaded.c")], check=True)
    stack.define({"api": idle()})
    stack.foreground(env={"LD_PRELOAD": library})
    for thread in Path(f"/proc/{stack.supervisor().pid}/task").iterdir():
        blocked = int(read_text(thread / "status").partition("SigBlk:")[2].split()[0], 16)
        assert all(blocked >> (number - 1) & 1 for number in (signal.SIGCHLD, signal.SIGTERM))
    assert stack.crash("api") == {"api"}
