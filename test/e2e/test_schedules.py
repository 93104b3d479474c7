"""Periodic work by the calendar, and what it keeps from one supervisor to the next.
Its rules are tested in virtual time, in test/sim/stories.txt."""

import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from actors import gate, idle, job, script


def time_of(row, key):
    return datetime.fromisoformat(row[key])


def clock_at(stack, time):
    """The environment for a coppice whose wall clock shows this time now."""
    library, step = stack.home / "stepped_clock.so", stack.dir / "clock-step"
    if not library.exists():
        source = Path(__file__).with_name("stepped_clock.c")
        subprocess.run(["gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    step.unlink(missing_ok=True)
    step.symlink_to(str(int(datetime.fromisoformat(time).timestamp() - datetime.now().timestamp())))
    return {"LD_PRELOAD": library}


def test_a_missed_run_is_made_up_only_with_catch_up(stack):
    nightly = {"schedule": "30 3 * * *", "timezone": "Asia/Tokyo"}
    stack.define({"backup": script("true", catch_up=True, **nightly), "report": script("true", **nightly)})
    stack.up(env=clock_at(stack, "2030-05-01T12:00+09:00"))
    assert (
        stack.row("backup")["next_run"] == "2030-05-01T18:30:00.000Z"
        and not stack.row("backup")["last_success"]
    )
    stack.run("down")
    assert not stack.events("started")

    stack.up(env=clock_at(stack, "2030-05-09T12:00+09:00"))
    stack.wait_event("exited", "backup")
    assert [event["name"] for event in stack.events("started")] == ["backup"]
    assert {row["next_run"] for row in stack.rows().values()} == {"2030-05-09T18:30:00.000Z"}
    stack.run("down")
    stack.up(env=clock_at(stack, "2030-05-09T13:00+09:00"))
    assert stack.row("backup")["last_success"].startswith("2030-05-09T0")
    assert len(stack.events("started")) == 1


def test_a_run_starts_at_its_minute(stack):
    # With catch_up it runs even if a slow boot takes the last second.
    stack.define({"tick": script("true", schedule="30 12 * * *", timezone="UTC", catch_up=True)})
    stack.up(env=clock_at(stack, "2030-05-01T12:00Z"))
    stack.run("down")
    stack.up(env=clock_at(stack, "2030-05-01T12:29:59Z"))
    assert stack.wait_event("started", "tick")["time"].startswith("2030-05-01T12:30:")


def test_the_default_zone_is_the_machines(stack):
    stack.define({"backup": script("true", schedule="@monthly")})
    stack.up(env={"TZ": "America/New_York"})
    due = time_of(stack.row("backup"), "next_run").astimezone(ZoneInfo("America/New_York"))
    assert (due.day, due.hour, due.minute) == (1, 0, 0)


def test_a_daily_backup_keeps_its_time_through_crashes_and_adoption(stack):
    stack.define({"db": idle(), "backup": script("echo run >>runs", "db", every="24h")})
    stack.up()
    stack.wait_event("exited", "backup")
    planned = stack.row("backup")["next_run"]
    assert time_of(stack.row("backup"), "next_run") - datetime.now(timezone.utc) > timedelta(hours=23)
    stack.wait_replaced("db", stack.kill("db"))
    stack.run("restart", "db")
    stack.kill_supervisor()
    stack.up()
    assert stack.row("backup")["next_run"] == planned and stack.lines("runs") == ["run"]


def test_trigger_tells_how_its_run_ended(stack):
    stack.define({"backup": script("cat disk", schedule="@yearly"), "api": idle()})
    stack.up()
    failure = stack.run("trigger", "backup", code=1).err
    assert "backup exited with code 1" in failure and "cat: disk:" in failure
    stack.touch("disk")
    stack.run("trigger", "backup")
    assert stack.row("backup")["last_success"] and stack.row("backup")["failed_runs"] == 0
    assert "only periodic work" in stack.run("trigger", "api", code=1).err


def test_run_timeout_stops_a_run_or_a_job(stack):
    late = {"run_timeout": "50ms"}
    backup = script("trap 'exit 0' TERM; sleep 999 & wait", schedule="@yearly", **late)
    stack.define({"backup": backup, "seed": job("sleep 999", autostart=False, restart="temporary", **late)})
    stack.up()
    assert "took longer than its run_timeout of 50ms" in stack.run("trigger", "backup", code=1).err
    assert len(stack.events("run_failed")) == 1 and not stack.row("backup")["last_success"]
    assert "took longer than its run_timeout of 50ms" in stack.run("start", "seed", code=1).err
    stack.wait_settled()
    assert not stack.pids()


@pytest.mark.parametrize(
    "keys, error",
    [
        ("schedule: 0 0 30 2 *", "that date never comes"),
        ("schedule: */5 * * * *", "quote a value that starts with *"),
        ("schedule: 0 3 * * *\n    timezone: Europe/Pariss", "the time zone 'Europe/Pariss' is not in"),
        ("schedule: 0 3 * * *\n    every: 1h", "'schedule' cannot go with 'every'"),
        ("schedule: 0 3 * * *\n    ready: exit", "'ready' cannot go with 'schedule'"),
        ("run_timeout: 1h", "is only for a job or periodic work"),
    ],
)
def test_check_refuses(stack, keys, error):
    stack.write(f"services:\n  backup:\n    command: date\n    {keys}\n")
    assert error in stack.run("check", code=2).output


YEARLY = {"schedule": "@yearly"}


def begin_backup(stack, keys, before=""):
    """Returns the `trigger`, whose run waits for the file `go`."""
    command = f"{before} echo begin >> runs; {gate('go')}; echo end >> runs"
    stack.define({"db": idle(), "backup": script(command, "db", **keys)})
    stack.up()
    trigger = stack.spawn("trigger", "backup")
    stack.wait_line("runs", "begin")
    return trigger


@pytest.mark.parametrize(
    "keys, is_repeated",
    [(YEARLY, False), ({**YEARLY, "catch_up": True}, True), ({"every": "1h", "first_after": "1h"}, True)],
)
def test_a_run_that_a_restart_cuts_short_is_repeated_or_reported(stack, keys, is_repeated):
    trigger = begin_backup(stack, keys)
    stack.run("restart", "db")
    assert "backup was stopped in the middle of its run" in trigger.finish(1).err
    stack.touch("go")
    if is_repeated:
        stack.wait_line("runs", "end")
    assert [event["cut_short"] for event in stack.events("run_failed")] == [True] * (not is_repeated)


def test_a_run_that_finishes_while_it_is_being_stopped_has_succeeded(stack):
    trigger = begin_backup(stack, {**YEARLY, "catch_up": True}, before="trap 'touch go' TERM;")
    stack.run("restart", "db")
    trigger.finish()
    row = stack.row("backup")
    assert row["last_success"] and time_of(row, "next_run") > datetime.now(timezone.utc)
    assert stack.lines("runs") == ["begin", "end"]


def test_to_remove_work_in_the_middle_of_a_run_raises_no_alert(stack):
    trigger = begin_backup(stack, YEARLY)
    stack.define({"db": idle()})
    stack.run("reload")
    trigger.finish(1)
    assert not stack.events("run_failed")


def test_stop_forgets_the_planned_run_however_the_present_one_ends(stack):
    stack.define({"poll": script(f"trap 'exit 0' TERM; echo begin >> runs; {gate('go')}", every="1h")})
    stack.up()
    stack.wait_line("runs", "begin")
    stack.run("stop", "poll")
    stack.run("start", "poll")
    stack.wait_event("started", "poll", count=2)
