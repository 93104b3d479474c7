"""`logs` and `events` read files, so most of these tests write the files themselves."""

import json
import os
import pty
import shutil
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest
from harness import wait_until


def stamp(second):
    return f"2026-01-01T00:{second // 60:02}:{second % 60:02}.000Z"


def append(stack, file, *lines):
    """Each line is (second, text)."""
    path = stack.state_dir / "logs" / file
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as log:
        log.write(
            b"".join(f"{stamp(second)} ".encode() + os.fsencode(text) + b"\n" for second, text in lines)
        )


def on_terminal(stack, *args, **env):
    ours, theirs = pty.openpty()
    stack.run(*args, stdout=theirs, env={"TERM": "xterm", **env})
    os.close(theirs)
    seen = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            seen += chunk
    os.close(ours)
    return seen.decode()


@pytest.fixture
def past(stack):
    """A stack that has been down for a while."""
    append(stack, "db.log.1", (1, "db one"))
    append(stack, "db.log", (4, "db two"), (6, "db three"))
    append(stack, "db-backup.log", (7, "saved"))
    append(stack, "worker@1.log", (2, "first"))
    append(stack, "worker@2.log.1", (5, "second"))
    return stack


def interrupt(follower):
    follower.send_signal(signal.SIGINT)
    return follower.finish(-signal.SIGINT)


def test_logs_are_merged_by_time(past):
    assert past.run("logs", "db", "worker").out.splitlines() == [
        f"{stamp(1)} db       | db one",
        f"{stamp(2)} worker@1 | first",
        f"{stamp(4)} db       | db two",
        f"{stamp(5)} worker@2 | second",
        f"{stamp(6)} db       | db three",
    ]


@pytest.mark.parametrize(
    "words, expected",
    [
        (["db", "db"], ["db one", "db two", "db three"]),
        (["worker@2"], ["second"]),
        (["-n", "1"], ["first", "second", "db three", "saved"]),
        (["-n", "3", "db"], ["db one", "db two", "db three"]),
        (["-n", "0"], []),
        (["--since", stamp(2), "--until", stamp(5)], ["first", "db two", "second"]),
        (["--since", "2026-01-01T02:00:05.001+02:00"], ["db three", "saved"]),
        (["--since", "2026-01-01", "--until", "1s", "db"], ["db one", "db two", "db three"]),
        (["--since", "1h"], []),
        (["--since", stamp(1), "-n", "1", "db"], ["db three"]),
        (["-f", "--until", stamp(2)], ["db one", "first"]),
        (["--grep", "^db t|ved$"], ["db two", "db three", "saved"]),
    ],
)
def test_choosing_lines(past, words, expected):
    assert past.run("logs", "--raw", *words).out.splitlines() == expected


def test_more_logs_than_descriptors(stack):
    for number in range(300):
        append(
            stack,
            f"s{number}.log",
            (number * 7 % 300, str(number * 7 % 300)),
            (300 + number, str(300 + number)),
        )
    result = stack.run(program=["sh", "-c", "ulimit -n 100; coppice logs --raw"])
    assert result.out.split() == [str(number) for number in range(600)]


def test_any_bytes_stay_as_they_are_in_a_pipe_and_valid_in_json(stack):
    text = b'\xff\0"\x1b[31m\r'
    append(stack, "odd.log", (1, text))
    stack.run(program=["sh", "-c", "coppice logs --raw > out"])
    assert (stack.dir / "out").read_bytes() == text + b"\n"
    assert stack.json("logs") == {"time": stamp(1), "name": "odd", "text": '\ufffd\0"\x1b[31m\r'}


def test_a_terminal_gets_colours_and_no_other_commands(stack):
    append(stack, "odd.log", (1, "\x1b[31mred\x1b[0m \x1b]0;title\a \x1b[2J \x9b2J\r"))
    shown = "   ^[[2J"
    assert f"odd |\x1b[0m \x1b[31mred\x1b[0m{shown}" in on_terminal(stack, "logs")
    assert on_terminal(stack, "logs", NO_COLOR="1") == f"{stamp(1)} odd | red{shown}\r\n"


@pytest.mark.parametrize(
    "words, code, message",
    [
        (["wroker"], 1, "no service is called 'wroker'; did you mean 'worker'?"),
        (["../logs/db"], 1, "no service is called '../logs/db'"),
        (["-f", "other.yaml"], 2, "here -f means --follow; name the stack file with --file other.yaml"),
        (["-n", "-3"], 2, "-n takes a number of lines, not '-3'"),
        (["--since", "1m", "--until", "1h"], 2, "--since is later than --until"),
        (["--grep", r"\d"], 2, r"--grep cannot use '\d': POSIX has no \d; write [0-9]"),
        (["--raw", "--events"], 2, "choose one of --raw and --events"),
    ],
)
def test_mistakes(past, words, code, message):
    result = past.run("logs", *words, code=code)
    assert (result.out, result.err) == ("", f"coppice: {message}\n")


def test_under_json_a_mistake_is_json(past):
    result = past.run("logs", "--raw", "--json", code=2)
    assert (result.out, json.loads(result.err)["error"]["message"]) == ("", "choose one of --raw and --json")


@pytest.mark.parametrize("command", ["logs", "events"])
def test_neither_a_stack_nor_a_log(stack, command):
    assert f"no stack is running, and there are no {command}" in stack.run(command, "-f", code=4).err
    assert "no coppice.yaml here" in stack.run(command, code=4, env={"COPPICE_STATE_DIR": None}).err
    assert "cannot be the name of a stack" in stack.run(command, "--name", "../up", code=4).err


def test_following_sees_rotation_newcomers_and_a_new_folder(past):
    logs = past.state_dir / "logs"
    follower = past.spawn("logs", "-f", "-n", "1", "--raw", "db", "worker")
    follower.wait_output("db three")
    append(past, "db.log", (10, "before"))
    (logs / "db.log.1").rename(logs / "db.log.2")
    (logs / "db.log").rename(logs / "db.log.1")
    append(past, "db.log", (11, "after"))
    follower.wait_output("after")
    append(past, "unwanted.log", (12, "unwanted"))
    append(past, "worker@3.log", (13, "new"), (14, "comer"))
    follower.wait_output("comer")
    assert follower.err == ""
    shutil.rmtree(past.state_dir)
    append(past, "db.log", (15, "again"))
    follower.wait_output("again")
    assert interrupt(follower).out.splitlines()[3:] == ["before", "after", "new", "comer", "again"]


def test_a_stalled_follower_is_told_what_it_missed(stack):
    append(stack, "db.log", (1, "early"))
    follower = stack.spawn("logs", "-f", "--raw")
    follower.wait_output("early")
    follower.send_signal(signal.SIGSTOP)
    wait_until(lambda: psutil.Process(follower.pid).status() == psutil.STATUS_STOPPED)
    (stack.state_dir / "logs/db.log").unlink()
    append(stack, "db.log", (9, "late"))
    follower.send_signal(signal.SIGCONT)
    follower.wait_output("late\n")
    assert interrupt(follower).err.startswith(
        f"coppice: db: lines may be missing from {stamp(1)} until {stamp(9)}"
    )


def test_following_ends_with_its_reader(past):
    follower = past.spawn("logs", "-f", "db-backup", stdout=subprocess.PIPE)
    with follower.stdout:
        assert follower.stdout.readline().endswith(b"saved\n")
    follower.finish()


def test_events(stack):
    events = [
        {"time": stamp(1), "event": "exited", "name": "db", "message": "killed by SIGKILL"},
        {"time": stamp(2), "event": "booted", "message": "all are ready"},
    ]
    stack.state_dir.mkdir()
    path = stack.state_dir / "events.jsonl"
    path.with_suffix(".jsonl.1").write_text(json.dumps(events[0]) + '\n{"time": "20')
    path.write_text(json.dumps(events[1]) + "\n")
    assert stack.run("events").out.splitlines() == [
        f"{stamp(1)} exited       db: killed by SIGKILL",
        f"{stamp(2)} booted       all are ready",
    ]
    assert [json.loads(line) for line in stack.run("events", "--json").out.splitlines()] == events
    follower = stack.spawn("events", "-f", "-n", "1", "--raw")
    follower.wait_output("all are ready")
    with path.open("a") as file:
        file.write(json.dumps(events[0]) + "\n")
    follower.wait_output("killed")
    assert interrupt(follower).output == "all are ready\nkilled by SIGKILL\n"


def test_a_real_stack_before_and_after_down(stack):
    stack.write(
        """
        services:
          quiet: {command: [sleep, infinity]}
          worker: {command: "echo I am $COPPICE_REPLICA; exec sleep infinity", replicas: 1}
        groups:
          crew: {children: [worker]}
        """
    )
    stack.up()
    follower = stack.spawn("logs", "-f", "--raw", "crew")
    follower.wait_output("I am 1")
    stack.run("scale", "worker", 2)
    follower.wait_output("I am 2")
    for _ in "running", "down":
        assert stack.run("logs", "quiet").output == ""
        assert "did you mean 'quiet'?" in stack.run("logs", "qiuet", code=1).err
        assert stack.run("logs", "--raw", "worker").out == "I am 1\nI am 2\n"
        assert "booted" in stack.run("events").out
        stack.run("down", code=None)
    assert interrupt(follower).output == "I am 1\nI am 2\n"


def test_a_stack_that_keeps_no_logs_says_so(stack):
    stack.write("{logs: none, services: {talker: {command: 'echo hello; exec sleep infinity'}}}")
    stack.up()
    result = stack.run("logs", "talker")
    assert result.out == "" and "logs: none" in result.err


def test_a_running_stack_is_found_by_its_display_name(stack):
    del stack.env["COPPICE_STATE_DIR"]
    stack.write("{name: shop, services: {a: {command: 'echo hello; exec sleep infinity'}}}")
    shutil.copy(stack.dir / "coppice.yaml", stack.dir / "twin.yaml")
    stack.spawn("up").wait_output("hello")
    wait_until(
        lambda: stack.run("logs", "--name", "shop", "--raw", cwd=stack.root, code=None).out == "hello\n"
    )
    stack.spawn("up", "-f", "twin.yaml").wait_output("hello")
    assert "several running stacks are called 'shop'" in stack.run("logs", "--name", "shop", code=4).err


def test_a_time_without_a_zone_is_local_and_a_bad_one_is_refused(past):
    assert past.run("logs", "--raw", "--since", "2026-01-01 07:00:07", env={"TZ": "XYZ-7"}).out == "saved\n"
    for time in "2026-02-30", "10", "09:30 sharp", "9999-12-31 23:59-12":
        assert "--since takes a duration" in past.run("logs", "--since", time, code=2).err


def test_since_does_not_read_what_is_earlier(stack):
    for number, file in enumerate(["a.log.2", "a.log.1", "a.log"]):
        append(stack, file, *((number * 1000 + i, f"{number * 1000 + i} {'x' * 5000}") for i in range(1000)))
    append(stack, "a.log", (3000, "end"))
    follower = stack.spawn("logs", "-f", "--raw", "--since", stamp(2998))
    follower.wait_output("end\n")
    assert psutil.Process(follower.pid).io_counters().read_chars < 2_000_000  # of 15 MB
    assert [line.split()[0] for line in interrupt(follower).out.splitlines()] == ["2998", "2999", "end"]
    for first in 0, 999, 1000, 1001, 1500:
        shown = stack.run("logs", "--raw", "--since", stamp(first), "--until", stamp(first + 1)).out
        assert [line.split()[0] for line in shown.splitlines()] == [str(first), str(first + 1)]


def test_grep_sees_through_colours_and_past_a_nul(stack):
    """Also far into a log, where lines are ruled out many at a time."""
    for second, text in enumerate(
        ["\x1b[31mERROR\x1b[0m: 0", "\0ERROR: 1", "ERROR: 2\r", "\a3\r", "x" * 5000 + "ERROR: 4"]
    ):
        append(stack, "a.log", (second, text), *[(second, "fine")] * 3000)
    for step in range(100):
        append(stack, "a.log", (5, "ERROR: 5"), *[(5, "fine")] * (step + 60))
    shown = stack.run("logs", "--raw", "--grep", r"(ERROR: |\^G)[0-9]$").out
    assert [line.rstrip()[-1] for line in shown.split("\n")[:-1]] == list("01234" + "5" * 100)


def test_grep_takes_a_row_of_stars_for_one(stack):
    append(stack, "a.log", (1, "ready"), (2, "reedy"), (3, "r*dy"))
    assert stack.run("logs", "--raw", "--grep", "^re" + "*" * 100 + "dy").out == "reedy\n"
    assert stack.run("logs", "--raw", "--grep", r"^r\***dy").out == "r*dy\n"


def test_grep_sees_what_a_carriage_return_has_left(stack):
    append(stack, "a.log", (1, "10%\r\x1b[2KReady"), (2, "Ready\r20%"))
    assert len(stack.run("logs", "--json", "--grep", "^Ready").out.splitlines()) == 1


def test_an_unfinished_line_shows_and_its_rest_follows(stack):
    append(stack, "a.log", (1, "whole"))
    with (stack.state_dir / "logs/a.log").open("ab", buffering=0) as log:
        log.write(f"{stamp(2)} wait...".encode())
        assert stack.run("logs", "--raw").out == "whole\nwait...\n"
        follower = stack.spawn("logs", "-f", "--raw")
        follower.wait_output("wait...\n")
        log.write(b"more...")
        follower.wait_output("more...\n")
        log.write(f"\n{stamp(3)} next\n".encode())
    follower.wait_output("next\n")
    assert interrupt(follower).out == "whole\nwait...\nmore...\nnext\n"


def record(stack, *events):
    """Each event is (second, kind, name)."""
    with (stack.state_dir / "events.jsonl").open("a") as file:
        for second, kind, name in events:
            print(
                json.dumps({"time": stamp(second), "event": kind, "name": name, "message": kind}), file=file
            )


@pytest.mark.parametrize(
    "words, seconds",
    [
        (["worker"], [2, 4]),
        (["-n", "1", "db"], [3]),
        (["--since", stamp(2), "--until", stamp(3)], [2, 3]),
        (["--grep", "^exited w"], [4]),
    ],
)
def test_choosing_events(past, words, seconds):
    record(past, (1, "ready", "db"), (2, "ready", "worker@1"), (3, "exited", "db"), (4, "exited", "worker@2"))
    shown = past.run("events", "--json", *words).out.splitlines()
    assert [json.loads(line)["time"] for line in shown] == [stamp(second) for second in seconds]


def test_starts_and_exits_are_marked_among_the_lines(past):
    record(past, (1, "started", "db"), (2, "ready", "db"), (3, "exited", "worker@1"), (4, "exited", "db"))
    follower = past.spawn("logs", "-f", "--events", "db")
    follower.wait_output("db three")
    record(past, (9, "stopped", "db"))
    follower.wait_output("stopped\n")
    assert [line.split(" db ", 1)[1] for line in interrupt(follower).out.splitlines()] == [
        *("* started", "| db one", "| db two", "* exited", "| db three", "* stopped")
    ]
