"""The causes of events, and the incidents that are made from them."""

import json
import os
import pwd

from actors import gate, idle, job, script
from harness import wait_until


def incidents(stack, *flags):
    return stack.json("incidents", *flags)["incidents"]


def wait_incident(stack, state, index=-1):
    return wait_until(
        lambda: [each for each in incidents(stack)[index:][:1] if each["state"] == state], state
    )[0]


def test_a_crash_is_told_once_with_all_that_followed(stack):
    db = script("echo 'disk \033[31mfull'; exec sleep 999", ready={"log": "full"})
    stack.define({"db": db, "migrate": job("true", "db"), "api": idle("migrate"), "mail": idle()})
    stack.up()
    assert incidents(stack) == [] and stack.run("incidents").out == "no incidents\n"
    before = len(stack.events())
    stack.kill("db")
    stack.wait_event("recovered", "db")
    crash, *rest = stack.events()[before:]
    assert crash["event"] == "exited" and crash["runtime_ms"] > 0 and "cause" not in crash
    assert {event["cause"] for event in rest} == {crash["id"]}

    (incident,) = incidents(stack)
    assert incident["id"] == crash["id"] and incident["duration_ms"] == rest[-1]["duration_ms"]
    assert (incident["name"], incident["reason"]) == ("db", "was killed by signal KILL")
    assert incident["restarted"] == ["api", "migrate"] and incident["lines"] == ["disk full"]

    stack.kill("mail")
    stack.wait_event("recovered", "mail")
    stack.run("down")
    assert [each["name"] for each in incidents(stack, "--since", "1h")] == ["db", "mail"]
    assert incidents(stack, "--since", "2999-01-01") == []
    assert "  | disk full\n  it took down api, migrate\n  all was back after" in stack.run("incidents").out


def test_a_crash_loop_is_one_incident_through_backoff_and_adoption(stack):
    api = script("test -e broken && exit 3; echo up; exec sleep 999", ready={"log": "up"})
    backoff = {"initial": "10ms", "max": "20ms", "reset_after": "300ms"}
    stack.define({"api": api, "proxy": idle("api")}, supervisor={"backoff": backoff})
    stack.up()
    stack.touch("broken")
    stack.kill("api")
    stack.wait_event("backoff", "api", count=2)
    stack.kill_supervisor()
    stack.up("--keep-going", code=None)
    stack.wait_event("backoff", "api", count=len(stack.events("backoff")) + 2)
    (incident,) = incidents(stack)
    assert incident["duration_ms"] is None and "it is not over" in stack.run("incidents").out

    stack.remove("broken")
    assert stack.wait_event("recovered", "api")["cause"] == incident["id"]
    (incident,) = incidents(stack)
    assert incident["failures"] > 5 and incident["restarted"] == ["proxy"]
    ids = [event["id"] for event in stack.events()]
    assert ids == sorted(set(ids))


def test_an_incident_tells_a_later_failure_that_differs(stack):
    stack.define(
        {
            "api": {
                "command": "test -e bad && { echo no disk; exit 7; }; echo up; exec sleep infinity",
                "ready": {"log": "up"},
            }
        }
    )
    stack.up()
    stack.touch("bad")
    stack.kill("api")
    stack.wait_event("backoff", "api")
    told = stack.run("incidents").out
    assert "api was killed by signal KILL\n" in told
    assert "failures in all; the last time, api exited with code 7 before it was ready\n  | no disk\n" in told


def test_failed_runs_last_until_one_succeeds(stack):
    stack.define({"backup": script("test -e disk", schedule="@yearly")})
    stack.up()
    for _ in range(3):
        stack.run("trigger", "backup", code=1)
    assert wait_incident(stack, "open")["failures"] == 3
    stack.touch("disk")
    stack.run("trigger", "backup")
    assert wait_incident(stack, "recovered")["restarted"] == [] and len(incidents(stack)) == 1


def test_a_run_that_fails_while_the_stack_ends_is_an_incident_of_its_own(stack):
    stack.define(
        {
            "backup": script(f"touch begun; {gate('fail')}; exit 1", every="24h"),
            "slow": idle("backup", stop_command=f"touch fail; {gate('go')}; kill $MAINPID", shutdown="1h"),
            "tests": job(gate("begun"), "slow"),
        }
    )
    up = stack.spawn("up", "--exit-with", "tests")
    failure = stack.wait_event("run_failed", "backup")
    stack.touch("go")
    up.finish()
    assert [(each["id"], each["name"]) for each in incidents(stack)] == [(failure["id"], "backup")]


def test_what_stays_down_has_not_recovered(stack):
    stack.define({"once": idle(restart="temporary"), "other": idle(restart="temporary"), "api": idle()})
    stack.up()
    stack.kill("once")
    wait_incident(stack, "open")
    stack.run("stop", "once")
    wait_incident(stack, "ended")
    stack.kill("other")
    wait_incident(stack, "open", index=1)
    stack.run("down")
    assert [each["state"] for each in incidents(stack)] == ["ended"] * 2 and not stack.events("recovered")


def test_what_was_asked_for_names_who_asked(stack):
    stack.define({"db": idle(), "api": idle("db")})
    stack.up()
    assert not any("actor" in event for event in stack.events())
    for words in ["restart", "db"], ["reload"], ["stop", "db"], ["down"]:
        stack.define({"db": idle(), "api": idle("db", env={"STEP": words[0]})})
        before = len(stack.events())
        command = stack.run(*words)
        first, *rest = stack.events()[before:]
        actor = {"user": pwd.getpwuid(os.geteuid()).pw_name, "pid": command.pid}
        assert all(event["actor"] == actor for event in [first, *rest]), words
        assert all(event["cause"] == first["id"] for event in rest)
        asked = f"(asked for by {actor['user']}, pid {command.pid})"
        assert stack.run("events").out.count(asked) == 1
        if words[-1] == "db":  # the chain begins with api, which stops first
            assert f"db: stopping {asked}" in stack.run("events", "db").out
    assert incidents(stack) == []


def test_the_record_keeps_the_latest_thousand_and_survives_a_torn_line(stack):
    stack.define({"api": idle()})
    stack.up()
    old = [
        {"id": 9000 + n, "time": "2020-01-01T00:00:00.000Z", "state": "ended", "lines": ["x" * 999]}
        for n in range(1200)
    ]
    (stack.state_dir / "incidents.jsonl").write_text(
        "".join(json.dumps(each) + "\n" for each in old) + '{"id": 1'
    )
    stack.kill("api")
    stack.wait_event("recovered", "api")
    *kept, last = incidents(stack)
    assert kept == old[-999:] and last["name"] == "api"
