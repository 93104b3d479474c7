"""Captured output: the log files, and the merged output of a foreground `up`."""

import json
import os
import re
import socket
import threading
import time
from contextlib import suppress
from datetime import datetime, timezone

import psutil
import pytest
from actors import actor, gate, idle, job, script
from harness import needs_root, read_text, unshare, wait_until


def test_a_log_line_is_a_time_stamp_a_space_and_the_text(stack):
    stack.define({"talk": job("echo out; echo ' err' >&2; echo; printf unfinished")})
    began = datetime.now(timezone.utc).replace(microsecond=0)
    stack.run("up", env={"TZ": "XYZ-7"})
    assert stack.log("talk") == ["out", " err", "", "unfinished"]
    for line in read_text(stack.state_dir / "logs/talk.log").splitlines():
        assert began <= datetime.fromisoformat(line.split(" ")[0]) <= datetime.now(timezone.utc)


def test_a_log_goes_on_across_restarts_and_boots(stack):
    stack.define({"api": actor()})
    stack.up()
    stack.run("restart", "api")
    stack.run("down")
    stack.up()
    assert stack.log("api") == ["ready", "bye", "ready", "bye", "ready"]


def test_rotation_keeps_the_newest_lines_whole_and_in_order(stack):
    stack.define({"count": job(["seq", "50000"])}, logs={"max_size": "128KiB", "keep": 2})
    stack.run("up", "--quiet")
    files = sorted((stack.state_dir / "logs").iterdir(), reverse=True)
    assert [file.name for file in files] == ["count.log.2", "count.log.1", "count.log"]
    assert all(file.stat().st_size <= 128 * 1024 for file in files)
    numbers = [int(line.split(" ")[1]) for file in files for line in file.read_text().splitlines()]
    assert numbers == list(range(numbers[0], 50001))


def test_without_logs_output_is_still_shown_and_matched(stack):
    stack.define({"api": actor()}, logs="none")
    up = stack.foreground()
    stack.run("down")
    assert "bye" in up.finish().out
    assert list(stack.state_dir.glob("logs/*")) == []


def test_a_long_line_is_split_and_loses_nothing(stack):
    stack.define({"wide": job("head -c 200000 /dev/zero | tr '\\0' x; echo; echo next")})
    stack.run("up", "--quiet")
    *pieces, last = stack.log("wide")
    assert "".join(pieces) == "x" * 200000 and last == "next"
    assert max(map(len, pieces)) <= 64 * 1024


def test_merged_output_keeps_lines_whole_and_names_their_service(stack):
    stack.define({name: job(["seq", "-f", f"<{name[0]}%g>", "2000"]) for name in ("alpha", "beta")})
    shown = stack.run("up").out
    assert "\x1b" not in shown
    for name in "alpha", "beta":
        numbers = re.findall(rf"^[^<]*{name}[^<\n]*<{name[0]}(\d+)>$", shown, re.MULTILINE)
        assert numbers == [str(number) for number in range(1, 2001)]


def test_quiet_shows_no_service_output_but_logs_it(stack):
    stack.define({"talk": job("echo $((6 * 7))things")})
    assert "42things" not in stack.run("up", "--quiet").output
    assert stack.log("talk") == ["42things"]


@pytest.mark.parametrize("no_color", [None, "1"])
def test_colour_on_a_terminal_unless_no_color(stack, no_color):
    stack.define({"talk": job("echo hello")})
    ours, theirs = os.openpty()
    up = stack.spawn("up", stdout=theirs, stderr=theirs, env={"NO_COLOR": no_color, "TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while more := terminal.read(4096):
            shown += more
    up.finish()
    assert b"hello" in shown and (b"\x1b[" in shown) == (no_color is None)


def test_a_stalled_reader_of_ups_output_delays_nothing(stack):
    flood = script(f"seq 300000; echo flooded; {gate('never')}", ready={"log": "^flooded$"})
    stack.define({"flood": flood, "api": idle()}, logs={"max_size": "100MiB"})
    unread, theirs = os.pipe()
    with open(unread, "rb") as reader:
        up = stack.foreground(stdout=theirs, stderr=theirs)
        os.close(theirs)
        assert stack.crash("api") == {"api"}
        assert len(stack.log("flood")) == 300001
        drain = threading.Thread(target=reader.read)
        drain.start()
        stack.run("down")
        up.finish()
        drain.join()


def test_a_stalled_reader_does_not_keep_up_from_exiting(stack):
    stack.define(
        {"flood": script("seq 100000; echo flooded; exec sleep infinity", ready={"log": "^flooded$"})}
    )
    unread, theirs = os.pipe()
    with open(unread, "rb"), open(theirs, "wb"):
        up = stack.foreground(stdout=theirs, stderr=theirs)
        up.terminate()
        up.finish()


def test_an_endless_flood_starves_nothing(stack):
    stack.define({"flood": script(["yes", "flood"]), "api": actor()}, logs={"max_size": "1MiB", "keep": 1})
    stack.up()
    wait_until((stack.state_dir / "logs/flood.log.1").exists)
    assert stack.crash("api") == {"api"}
    assert stack.status()["phase"] == "running"


@pytest.mark.parametrize("max_size", ["10MiB", "1KiB"])
def test_an_unfinished_line_shows_and_matches_after_a_pause(stack, max_size):
    talk = f"printf list; {gate('go')}; printf ening...; {gate('end')}; echo ok; exec sleep infinity"
    stack.define({"api": script(talk, ready={"log": "listening"})}, logs={"max_size": max_size})
    up = stack.spawn("up")
    up.wait_output("| list\n")
    stack.touch("go")
    stack.wait_state("api")
    wait_until(lambda: stack.run("logs", "--raw").out == "listening...\n")
    stack.touch("end")
    up.wait_output("| ok\n")
    assert stack.log("api") == ["listening...ok"]


def test_a_progress_bar_that_never_rests_shows_and_matches(stack):
    bar = r"printf '0%%\r50%%\r'; while sleep 0.02; do printf '99%%\r'; done"
    stack.define({"bar": script(bar, ready={"log": "^50%$"})})
    up = stack.foreground()
    up.wait_output("| 99%\n")
    wait_until(lambda: "99%" in stack.run("logs").out)
    assert "^M" not in up.out


def test_sequences_that_clear_the_screen_are_left_out(stack):
    tsc = r"printf '\033[2J\033[3J\033[H\033c\033[?25l\033]0;tsc\007Watching\033[0K\n'; exec sleep infinity"
    stack.define({"tsc": script(tsc, ready={"log": "^Watching$"})})
    up = stack.foreground()
    up.wait_output("\n")
    wait_until(lambda: up.out == "tsc     | Watching\n")


def test_without_logs_a_stalled_reader_makes_the_writer_wait(stack):
    flood = job("seq -f %0200g 50000; touch written")
    stack.define({"flood": flood, "side": idle(restart="temporary")}, logs="none")
    unread, theirs = os.pipe()
    with open(unread, "rb") as reader:
        up = stack.spawn("up", "--log-format", "raw", "--keep-going", stdout=theirs)
        os.close(theirs)
        stack.wait_state("side")
        wait_until(lambda: psutil.Process(up.pid).io_counters().read_chars > 4 << 20, "a full queue")
        stack.kill("side")
        up.wait_output("killed by signal KILL")
        assert not (stack.dir / "written").exists()
        assert [int(reader.readline()) for _ in range(50000)] == list(range(1, 50001))


def test_without_logs_up_does_not_end_before_its_output_is_read(stack):
    stack.define({"count": job(["seq", "50000"])}, logs="none")
    unread, theirs = os.pipe()
    with open(unread, "rb") as reader:
        up = stack.spawn("up", "--log-format", "raw", stdout=theirs)
        os.close(theirs)
        stack.wait_event("shutdown")
        assert stack.request("status")["ok"]
        assert len(reader.readlines()) == 50000
    up.finish()


def test_log_formats(stack):
    stack.define({"talk": job(r"printf 'a \033[2J\377\n'")})
    objects = [json.loads(line) for line in stack.run("up", "--log-format", "json").out.splitlines()]
    assert [each for each in objects if "event" in each] == stack.events()
    (line,) = [each for each in objects if "event" not in each]
    assert line == stack.json("logs") | {"time": line["time"]}
    stack.run(program=["sh", "-c", "coppice up --log-format raw > out"])
    assert (stack.dir / "out").read_bytes() == b"a \x1b[2J\xff\n"
    assert "text, json or raw" in stack.run("up", "--log-format", "xml", code=2).err


@needs_root
def test_the_journal_tells_the_services_apart(stack):
    stack.define({"one": job("echo 1; echo 2"), "two": job("echo 3", after="one")})
    (stack.dir / "fake/systemd/journal").mkdir(parents=True)
    enter = 'mount --bind fake /run && JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/1) exec coppice "$@"'
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal:
        journal.bind(str(stack.dir / "fake/systemd/journal/socket"))
        assert stack.run("up", program=[*unshare("--mount"), "sh", "-c", enter, "sh"]).out == ""
        assert [journal.recv(4096, socket.MSG_DONTWAIT).decode() for _ in range(3)] == [
            f"PRIORITY=6\nSYSLOG_IDENTIFIER={name}\nMESSAGE={text}\n"
            for name, text in [("one", 1), ("one", 2), ("two", 3)]
        ]


def test_a_service_has_its_own_log_settings_and_reload_applies_them(stack):
    talk = f"echo one; {gate('go')}; echo two; touch $COPPICE_SERVICE; exec sleep infinity"
    plain, small = (script(talk, ready={"log": "one"}) for _ in range(2))
    stack.define({"plain": plain, "small": small | {"logs": {"keep": 1}}}, logs="none")
    stack.up()
    pids = stack.pids()
    stack.define(
        {"plain": plain | {"logs": "none"}, "small": small | {"logs": {"keep": 1}}}, logs={"max_size": "40B"}
    )
    stack.run("reload")
    stack.touch("go")
    wait_until(lambda: (stack.dir / "plain").exists() and (stack.state_dir / "logs/small.log.1").exists())
    assert stack.pids() == pids
    assert sorted(os.listdir(stack.state_dir / "logs")) == ["small.log", "small.log.1"]


def test_max_age_rotates_and_deletes(stack):
    logs = stack.state_dir / "logs"
    logs.mkdir(parents=True, mode=0o700)
    stack.state_dir.chmod(0o700)
    for name, hours in {"api.log": 0, "api.log.1": 2, "gone.log": 2, "audit.log": 2, "notes": 2}.items():
        (logs / name).write_text("2020-01-01T00:00:00.000Z old\n")
        os.utime(logs / name, (time.time() - hours * 3600,) * 2)
    stack.define({"api": actor(), "audit": idle(logs={"max_age": "none"})}, logs={"max_age": "1h"})
    stack.up()
    assert sorted(os.listdir(logs)) == ["api.log", "api.log.1", "audit.log", "notes"]
    assert "old" not in read_text(logs / "api.log")


def test_the_logs_of_removed_instances_are_bounded(stack):
    stack.define({"session": script("echo hi; exec sleep infinity", template=True, ready={"log": "hi"})})
    logs = stack.state_dir / "logs"
    stack.up()
    for number in range(1000, 1300):
        (logs / f"session@{number}.log").touch()
        os.utime(logs / f"session@{number}.log", (number, number))
    live, removed = (stack.run("child", "start", "session").out.strip() for _ in range(2))
    os.utime(logs / f"{live}.log", (1, 1))
    stack.run("child", "terminate", removed)
    expected = {f"{name}.log" for name in [live, removed, *(f"session@{n}" for n in range(1201, 1300))]}
    wait_until(lambda: set(os.listdir(logs)) == expected)
