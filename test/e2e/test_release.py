"""All that 0.1.0 accepted, printed for programs or stored still works with this build."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
import yaml
from actors import gate, idle, script, wait_pid_file
from harness import COPPICE, alive, wait_gone, wait_until
from release import (
    RECORDED,
    RECORDED_ROOT,
    RELEASED,
    assert_kept,
    boot_kept_stack,
    including,
    losses,
    move_record,
    needs_release,
    pinned,
    read_back,
)
from release_tours import TOURS, take_tour


def recorded(name):
    return yaml.safe_load((RECORDED / "answers" / f"{name}.yaml").read_text())


@pytest.mark.parametrize("name", TOURS)
def test_every_answer_is_still_given(stack, name):
    assert_kept(recorded(name), take_tour(name, stack, COPPICE, COPPICE))


@needs_release
@pytest.mark.parametrize("name", ["commands", "reloads", "http"])
@pytest.mark.parametrize(
    "client, supervisor", [(RELEASED, COPPICE), (COPPICE, RELEASED)], ids=["old commands", "old supervisor"]
)
def test_the_commands_of_one_version_drive_the_supervisor_of_the_other(stack, name, client, supervisor):
    assert_kept(recorded(name), take_tour(name, stack, client, supervisor))


def abandon_released_stack(stack):
    """Kills a supervisor of 0.1.0, and returns the last status that it gave."""
    stack.binary = RELEASED
    boot_kept_stack(stack)
    status = stack.status()
    for row in status["services"]:
        row.pop("last_exit", None)  # 0.1.0 did not store it.
    stack.kill_supervisor()
    stack.binary = COPPICE
    return status


def assert_supervised_as_before(stack):
    for name in "session@1", "extra", "worker@3":
        assert stack.crash(name) == {name}
    assert stack.crash("db") == {"db", "api"}
    assert stack.run("child", "start", "session", "--", "infinity").out == "session@2\n"
    stack.run("start", "held")
    assert stack.states()["taken"] == "running"
    stack.run("down")


def pids_in(rows):
    return {row["name"]: row["pid"] for row in rows if row["pid"]}


@needs_release
def test_a_running_stack_is_adopted_whole(contained):
    before = abandon_released_stack(contained)
    pids = pids_in(before["services"])
    assert before["containment"] == contained.containment
    assert "running" in contained.run("status", code=4).err

    contained.up()
    assert contained.pids() == pids
    assert_kept(pinned(before, contained.root), pinned(contained.status(), contained.root))
    assert contained.json("reload")["changes"] == [] and contained.pids() == pids
    for name in "talk", "terminal":
        contained.kill(name, signal.SIGUSR1)
        contained.wait_log(name, "again")
    assert_supervised_as_before(contained)
    assert contained.lines("journal") == ["seeded", "torn down"]


@needs_release
def test_down_stops_what_a_killed_supervisor_left(contained):
    abandon_released_stack(contained)
    contained.remove("coppice.yaml")
    contained.run("down")
    assert contained.processes() == [] and contained.cgroups() == []
    assert contained.lines("journal") == ["seeded", "torn down"]


@needs_release
def test_a_process_that_left_its_session_is_still_contained(contained):
    contained.define({"db": script("setsid sleep infinity & echo $! >helper; exec sleep infinity")})
    contained.up(program=[RELEASED])
    helper = wait_pid_file(contained, "helper")
    contained.kill_supervisor()
    contained.up()
    assert alive(helper)
    contained.run("stop", "db")
    assert not alive(helper)


@needs_release
def test_a_service_that_is_still_starting_can_notify_the_new_supervisor(contained):
    notify = 'printf READY=1 | socat -u - "ABSTRACT-SENDTO:${NOTIFY_SOCKET#@}"; echo $? >sent'
    db = script(f"echo waiting; {gate('go')}; {notify}; exec sleep infinity", ready="notify")
    contained.define({"db": db, "api": idle("db")})
    contained.spawn("up", program=[RELEASED])
    contained.wait_log("db", "waiting")
    pid = contained.pid("db")
    contained.kill_supervisor()

    up = contained.spawn("up", "-d")
    contained.wait_event("adopted", "db")
    contained.touch("go")
    up.finish()
    # It would be taken for ready in time anyway, so what counts is that its socket was there.
    assert wait_until(lambda: contained.lines("sent")) == ["0"]
    assert contained.pid("db") == pid and contained.states() == {"db": "running", "api": "running"}


def copy_recorded_state(stack):
    shutil.copytree(RECORDED / "state", stack.state_dir)
    stack.state_dir.chmod(0o700)
    stack.write((RECORDED / "kept.yaml").read_bytes())
    record = stack.state_dir / "stack.record"
    record.write_bytes(move_record(record.read_bytes(), RECORDED_ROOT, stack.root))


def pid_space():
    """As specs/state.md defines it."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    ticks = int(Path("/proc/1/stat").read_text().rpartition(")")[2].split()[19])
    init_started = ticks * 1000 // os.sysconf("SC_CLK_TCK")
    return f"{boot}/{os.stat('/proc/self/ns/pid').st_ino}/{init_started}"


def test_a_recorded_stack_is_adopted_whole(stack):
    """New processes stand in for those that the recorded state names."""
    copy_recorded_state(stack)
    (stack.state_dir / "pipes").mkdir()
    rows, stand_ins = recorded("state")["rows"], {}
    for name, pid in pids_in(rows).items():
        pipe = stack.state_dir / "pipes" / name
        os.mkfifo(pipe)
        stack.run(program=["setsid", "-f", "sh", "-c", f"echo $$ >{name}.pid; exec sleep infinity 1<>{pipe}"])
        stand_ins[pid] = wait_pid_file(stack, f"{name}.pid")

    state = stack.state_dir / "state.jsonl"
    header, *lines = map(json.loads, state.read_text().splitlines())
    now = int(time.clock_gettime(time.CLOCK_BOOTTIME) * 1000) + 1
    for line in lines:
        if line.get("pid") in stand_ins:
            line.update(pid=stand_ins[line["pid"]], born=now)
        elif "pid" in line:
            line.update(born=1)  # No process that has this pid today can be taken for it.
    lines.insert(0, header | {"pid_space": pid_space()})
    state.write_text("".join(json.dumps(line) + "\n" for line in lines))

    stack.up(env={"COPPICE_CONTAINMENT": "subreaper"})
    expected = [row | {"pid": stand_ins.get(row["pid"])} for row in rows]
    assert [{key: row.get(key) for key in rows[0]} for row in stack.rows().values()] == expected
    assert_supervised_as_before(stack)
    assert stack.lines("journal") == ["torn down"]


def test_logs_and_events_read_whole_and_are_added_to(stack):
    copy_recorded_state(stack)
    old = recorded("state")["read back"]
    assert (stack.state_dir / "logs/talk.log.1").exists()
    assert_kept(old, read_back(stack))

    stack.up("talk")
    wait_until(lambda: stack.run("logs", "--raw", "talk").out.splitlines() == old["raw logs"] * 2)
    assert_kept(old, {kind: lines[: len(old[kind])] for kind, lines in read_back(stack).items()})


def folder_name(file):
    """The name of the file's folder, and the FNV-1a hash of its real path with a closing NUL."""
    digest = 0xCBF29CE484222325
    for byte in os.fsencode(file) + b"\0":
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return f"{file.parent.name[:40]}+{digest:016x}"


@pytest.mark.parametrize(
    "starter", [COPPICE, pytest.param(RELEASED, marks=needs_release)], ids=["new", "old"]
)
@pytest.mark.parametrize("known_by", ["path", "link", "name", "XDG_STATE_HOME"])
def test_a_stack_is_found_in_the_same_state_folder(stack, starter, known_by):
    file = stack.write({"services": {"db": idle()}}, f"{'long-' * 9}/coppice.yaml")
    (stack.dir / "current").symlink_to(file.parent)
    del stack.env["COPPICE_STATE_DIR"]
    home = stack.home / ".local/state"
    if known_by == "XDG_STATE_HOME":
        home = stack.env["XDG_STATE_HOME"] = stack.home / "elsewhere"
    given = ["-f", "current/coppice.yaml" if known_by == "link" else file]
    given += ["--name", "shop"] if known_by == "name" else []
    folder = home / "coppice" / ("shop" if known_by == "name" else folder_name(file))
    stack.state_dir.symlink_to(folder)  # The real path is too long for a socket's address.

    stack.up(*given, program=[starter])
    assert stack.json("status", *given)["state_dir"] == str(folder)
    assert [found["state_dir"] for found in stack.json("ls")["stacks"]] == [str(folder)]
    pids = stack.pids()
    stack.kill_supervisor()
    stack.up(*given)
    assert stack.pids() == pids
    stack.run("down", *given)
    wait_gone(*pids.values())


@pytest.mark.parametrize(
    "old, new, is_kept",
    [
        ({"a": 1}, {"a": 1, "b": 2}, True),
        ({"a": None}, {}, False),
        ({"a": 1}, {"a": True}, False),
        ({"pid": 1}, {"pid": 2}, True),
        ({"pid": 1}, {"pid": "1"}, False),
        ({"reason": "crash"}, {"reason": "memory"}, False),
        ([80], [{"port": 80}], False),
        (["a"], ["a", "b"], False),
        (including([{"a": 1}]), including(["b", {"a": 1, "b": 2}]), True),
        (including(["a", "b"]), including(["a"]), False),
    ],
)
def test_the_comparison_allows_only_additions(old, new, is_kept):
    assert (losses(pinned(old, "/root"), pinned(new, "/root")) == []) == is_kept
