"""One stack's life under its exported unit. Each step begins where the last one ended.

This runs in the guest, where pytest would take longer to load than all the steps take.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

DEADLINE = 180  # Seconds. Only a step that fails waits this long.
UNIT = "coppice-shop"
UNIT_CGROUP = Path(f"/sys/fs/cgroup/system.slice/{UNIT}.service")
FILE = Path("coppice.yaml")
STATE_HOME = Path("/srv/shop/state")
REPORTS = Path("/srv/reports")
SANITIZERS = {f"{name}_OPTIONS": f"log_path={REPORTS}/report" for name in ("ASAN", "UBSAN")}
MIB = 1 << 20
STEPS = []
step = STEPS.append

os.environ.update(SANITIZERS, XDG_STATE_HOME=str(STATE_HOME), PATH=f"/srv/bin:{os.environ['PATH']}")


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)
    return value


def run(*argv, code=0, **options):
    done = subprocess.run(argv, text=True, capture_output=True, timeout=DEADLINE, **options)
    assert done.returncode == code, done
    return done


def coppice(*args, **options):
    return run("coppice", *args, user="shop", group="shop", **options)


def systemctl(verb, *args, **options):
    return run("systemctl", verb, UNIT, *args, **options).stdout.strip()


def state_file(name):
    (folder,) = STATE_HOME.glob("coppice/shop+*")
    return folder / name


def request(op, **arguments):
    """Empty without a supervisor."""
    with suppress(FileNotFoundError, ConnectionError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(state_file("control.sock")))
        connection.sendall(json.dumps({"v": 1, "op": op, **arguments}).encode() + b"\n")
        reply = json.loads(connection.makefile().readline() or '{"result": {}}')
        assert "result" in reply, reply
        return reply["result"]
    return {}


def row(name):
    return next(row for row in request("status")["services"] if row["name"] == name)


def pids():
    return {row["name"]: row["pid"] for row in request("status")["services"] if row["pid"]}


def lines(name):
    return state_file(name).read_text().split("\n")[:-1]


def events(kind, name=None):
    every = map(json.loads, lines("events.jsonl"))
    return [event for event in every if (event["event"], event.get("name")) == (kind, name)]


def cgroup_file(name, file):
    return Path(row(name)["cgroup"], file).read_text().strip()


def counters(name, file):
    return {key: int(value) for key, value in map(str.split, cgroup_file(name, file).splitlines())}


def ask_db(question):
    with socket.create_connection(("127.0.0.1", 11211), DEADLINE) as connection:
        connection.sendall(question + b"\r\nquit\r\n")
        return connection.makefile("rb").read()


def db_remembers():
    return b"kept" in ask_db(b"get key")


def edit(old, new):
    text = FILE.read_text()
    assert old in text
    FILE.write_text(text.replace(old, new))


def wait_replaced(name, pid):
    wait_until(lambda: (now := row(name))["pid"] != pid and now["state"] == "running")


def leak_within_the_limit():
    before = len(lines("logs/leak.log"))
    os.kill(row("leak")["pid"], signal.SIGUSR1)
    wait_until(lambda: lines("logs/leak.log")[before:])
    assert lines("logs/leak.log")[-1].endswith(" taken")


def leak_past_the_limit():
    """Returns the words of its exit."""
    pid = row("leak")["pid"]
    os.kill(pid, signal.SIGUSR1)
    wait_replaced("leak", pid)
    ending = events("exited", "leak")[-1]
    assert (ending["reason"], ending["limit"]) == ("crash", "memory"), ending
    assert db_remembers()
    return ending["message"]


def kill_supervisor():
    before, supervisor = pids(), request("status")["pid"]
    os.kill(supervisor, signal.SIGKILL)
    wait_until(lambda: (now := request("status")).get("phase") == "running" and now["pid"] != supervisor)
    wait_until(lambda: systemctl("show", "-P", "ActiveState") == "active")
    assert pids() == before and before["db"] == int(Path("db.pid").read_text()) and db_remembers()


@step
def the_unit_starts_although_one_service_cannot():
    Path(f"/etc/systemd/system/{UNIT}.service").write_text(coppice("export", "systemd").stdout)
    Path("/etc/coppice/shop.env").write_text("".join(f"{key}={value}\n" for key, value in SANITIZERS.items()))
    run("systemctl", "daemon-reload")
    systemctl("start")
    assert pids().keys() == {"db", "leak", "storm", "web"}
    assert "./missing" in events("boot_failed")[0]["message"]
    wait_until(lambda: Path("alerts").exists() and Path("alerts").read_text() == "side\n")
    assert len(events("started", "db")) == 1 and not events("warning")


@step
def memcached_runs_as_a_daemon():
    assert row("db")["pid"] == int(Path("db.pid").read_text()) != events("started", "db")[0]["pid"]
    assert ask_db(b"set key 0 0 4\r\nkept") == b"STORED\r\n"


@step
def status_finds_the_stack_and_has_the_limits_beside_the_usage():
    (leak,) = json.loads(coppice("status", "--json", "leak").stdout)["services"]
    assert (leak["limits"], leak["enforcement"]) == ({"memory": 32 * MIB}, {"memory": "cgroup"})
    assert leak["memory_bytes"] > 0


@step
def the_journal_tells_the_services_apart():
    def journal(name):
        return run("journalctl", "-q", "-o", "cat", "-u", UNIT, "-t", name).stdout

    assert (wait_until(lambda: journal("leak")), wait_until(lambda: journal("web"))) == (
        "waiting\n",
        "open\n",
    )


@step
def a_leak_is_ended_and_reported_as_memory():
    leak_within_the_limit()
    assert leak_past_the_limit() == "was killed at its memory limit of 32MiB"
    pid = row("leak")["pid"]
    os.kill(pid, signal.SIGKILL)
    wait_replaced("leak", pid)
    assert "limit" not in events("exited", "leak")[-1]


@step
def a_spin_is_held_to_its_share():
    request("start", names=["spin"])

    def is_held():
        # Over its whole life, since the kernel makes up later for a moment in which the guest stood still.
        cpu = counters("spin", "cpu.stat")
        return cpu["nr_throttled"] >= 20 and cpu["usage_usec"] / 1000 < 0.25 * row("spin")["uptime_ms"]

    wait_until(is_held)
    assert cgroup_file("spin", "cpu.max") == "20000 100000" and db_remembers()
    assert cgroup_file("db", "cpu.weight.nice") == "5"
    request("stop", names=["spin"])


@step
def a_storm_of_forks_stops_at_tasks():
    assert int(lines("logs/storm.log")[-1].split()[-1]) < 10
    assert counters("storm", "pids.events")["max"] > 0 and int(cgroup_file("storm", "pids.current")) <= 10
    assert db_remembers()


@step
def both_processes_of_an_update_have_the_limits():
    old = row("web")["pid"]
    Path("closed").touch()
    request("restart", names=["web"], cast=True)
    wait_until(lambda: (now := row("web"))["pid"] and "other_pid" in now.get("update", {}))
    limits = [path.read_text() for path in UNIT_CGROUP.glob("*/service-web*/memory.max")]
    assert limits == [f"{48 * MIB}\n"] * 2
    Path("closed").unlink()
    wait_until(lambda: (now := row("web"))["pid"] != old and "update" not in now)


@step
def the_watchdog_catches_a_frozen_program():
    request("start", names=["frozen"])
    while True:
        # In a guest that stands still for long enough, the watchdog may have come first.
        pid = wait_until(lambda: (now := row("frozen"))["state"] == "running" and now["pid"])
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGSTOP)
            break
    wait_replaced("frozen", pid)
    assert not Path(f"/proc/{pid}").exists()
    assert "WATCHDOG=1" in events("unhealthy", "frozen")[-1]["message"]
    request("stop", names=["frozen"])


@step
def a_reload_changes_limits_with_no_restart():
    before = pids()
    edit("memory: 32MiB", "memory: 36MiB")
    edit("limits: {memory: 48MiB}", "limits: {tasks: 7}")
    edit("  side:\n    command: [./missing]\n", "")
    systemctl("reload")
    assert pids() == before
    assert cgroup_file("leak", "memory.max") == str(36 * MIB)
    assert (cgroup_file("web", "memory.max"), cgroup_file("web", "pids.max")) == ("max", "7")


@step
def an_upgrade_keeps_the_processes_and_their_limits():
    before, supervisor = pids(), request("status")["pid"]
    leak_within_the_limit()
    shutil.copy("/srv/bin/coppice", "/srv/bin/new")
    os.rename("/srv/bin/new", "/srv/bin/coppice")
    coppice("upgrade")
    assert os.path.samefile(f"/proc/{supervisor}/exe", "/srv/bin/coppice")
    assert pids() == before and systemctl("show", "-P", "MainPID") == str(supervisor) and db_remembers()
    assert leak_past_the_limit() == "was killed at its memory limit of 36MiB"


@step
def a_kill_beside_a_broken_file_disturbs_no_service():
    leak_within_the_limit()
    edit("pid_file:", "pid_fiel:")
    systemctl("reload", code=1)
    kill_supervisor()
    wait_until(lambda: "pid_fiel" in Path("boots").read_text())
    assert systemctl("show", "-P", "NRestarts") == "1"
    assert (cgroup_file("leak", "memory.max"), cgroup_file("storm", "pids.max")) == (str(36 * MIB), "10")
    assert cgroup_file("db", "cpu.weight.nice") == "5"
    # The kernel has lost count of the first 20 MiB.
    assert leak_past_the_limit() == "went past its memory limit of 36MiB"


@step
def the_unit_restarts_with_limits_and_the_last_good_file():
    before = pids()
    systemctl("restart")
    assert pids().keys() == before.keys() and not set(pids().values()) & set(before.values())
    assert cgroup_file("leak", "memory.max") == str(36 * MIB)
    edit("pid_fiel:", "pid_file:")


@step
def the_unit_restarts_without_limits_and_a_reload_adds_them():
    edit("    limits:", "    # limits:")
    systemctl("restart")
    assert not (UNIT_CGROUP / "cgroup.subtree_control").read_text().strip()
    ask_db(b"set key 0 0 4\r\nkept")
    kill_supervisor()
    before = pids()
    edit("# limits:", "limits:")
    systemctl("reload")
    assert pids() == before and cgroup_file("storm", "pids.max") == "10"


@step
def stop_leaves_nothing():
    before = pids()
    systemctl("stop")
    assert systemctl("show", "-P", "Result") == "success"
    assert not any(Path(f"/proc/{pid}").exists() for pid in before.values())
    wait_until(lambda: not UNIT_CGROUP.exists())


@step
def limits_hold_in_a_scope_and_its_cgroup_is_left_as_it_was():
    # `User` gives the cgroup to its owner, which `--uid` does not.
    scope = "systemd-run --quiet --scope -p Delegate=yes -p User=shop --uid shop --gid shop".split()
    started = run(*scope, "coppice", "up", "-d", "storm")
    assert "not enforced" not in started.stderr, started
    assert counters("storm", "pids.events")["max"] > 0
    hog = ["dd", "if=/dev/zero", "of=/dev/null", "bs=40M", "count=1"]
    ended = run(*scope, "coppice", "run", "leak", "--", *hog, code=-signal.SIGKILL)
    assert "past its memory limit of 36MiB" in ended.stderr, ended
    request("down")
    wait_until(lambda: not list(UNIT_CGROUP.parent.glob("run-*.scope")))


def main():
    try:
        for each in STEPS:
            began = time.monotonic()
            each()
            print(f"ok {time.monotonic() - began:5.1f} s  {each.__name__.replace('_', ' ')}")
    except BaseException:
        subprocess.run(["journalctl", "--no-pager", "-n", "80"])
        raise
    finally:
        reports = [path.read_text() for path in REPORTS.iterdir()]
        assert not reports, "a sanitizer reported:\n" + "\n".join(reports)


main()
