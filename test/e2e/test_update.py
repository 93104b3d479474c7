"""`update`: rolling restarts and reloads, and rollback."""

import os
import re
import signal

from actors import gate, idle, job, script
from harness import alive, wait_until

SERVE = 'echo "start $V $COPPICE_INSTANCE" >> journal; %s echo up; exec sleep infinity'


def api(version, before="", **keys):
    keys.setdefault("update", {"order": "start_first"})
    return script(SERVE % before, env={"V": version}, ready={"log": "up"}, **keys)


def versions(stack):
    def version(pid):
        return next(v[2:] for v in open(f"/proc/{pid}/environ").read().split("\0") if v.startswith("V="))

    return {name: version(pid) for name, pid in stack.pids().items() if name.startswith("api")}


def steps(result):
    return [f"{step['action']} {step['name']}" for step in result["steps"]]


def test_a_reload_rolls_while_dependents_run_on(contained):
    stack = contained

    def define(version):
        stack.define(
            {
                "migrate": job(f"echo migrate {version} >> journal"),
                "api": api(version, replicas=2, depends_on={"migrate": {"restart": False}}),
                "proxy": idle("api"),
            }
        )

    define("1")
    stack.up()
    before = stack.pids()
    stack.remove("journal")
    define("2")
    assert steps(stack.json("reload", "--dry-run")) == [
        "run migrate",
        "start api@1",
        "stop api@1",
        "start api@2",
        "stop api@2",
    ]
    stack.run("reload")
    assert stack.lines("journal") == ["migrate 2", "start 2 api@1", "start 2 api@2"]
    assert stack.changed_since(before) == {"api@1", "api@2"}
    assert not alive(before["api@1"]) and not alive(before["api@2"])
    assert [event["name"] for event in stack.events("updated")] == ["api@1", "api@2"]
    assert stack.log("api@1") == ["up", "up"]
    assert stack.crash("api@1") == {"api@1"} and versions(stack) == {"api@1": "2", "api@2": "2"}


def test_a_process_that_does_not_pass_rolls_the_reload_back(contained):
    stack = contained
    stack.define({"api": api("1", replicas=3), "old": idle()})
    stack.up()
    before = stack.pids()
    third_fails = "test $COPPICE_REPLICA = 3 && { echo no such module; exit 9; };"
    stack.define({"api": api("2", third_fails, replicas=3), "new": idle()})
    error = stack.run("reload", code=1).err
    assert "api@3 exited with code 9" in error and "no such module" in error and "rolled back" in error
    assert stack.lines("journal")[-2:] == ["start 1 api@2", "start 1 api@1"]
    assert set(versions(stack).values()) == {"1"}
    assert stack.changed_since(before) == {"api@1", "api@2"}
    assert [event["name"] for event in stack.events("rolled_back")] == ["api@3"]
    assert stack.events("restarting") == [] and stack.json("status")["changed_files"] == ["coppice.yaml"]


def test_a_failed_migration_runs_once_and_changes_nothing(stack):
    def define(version, code):
        migrate = job(f"echo migrate {version} >> journal; exit {code}")
        stack.define({"migrate": migrate, "api": api(version, depends_on={"migrate": {"restart": False}})})

    define("1", 0)
    stack.up()
    before = stack.pids()
    define("2", 5)
    assert "migrate exited with code 5" in stack.run("reload", code=1).err
    assert stack.lines("journal") == ["migrate 1", "start 1 api", "migrate 2"]
    assert stack.pids() == before and stack.states() == {"migrate": "done", "api": "running"}
    assert stack.wait_event("recovered", "migrate")["message"].endswith(", by a rollback")
    assert "  a reload was rolled back for it\n" in stack.run("incidents").out


def test_status_shows_an_update_and_a_crash_within_monitor_fails_it(stack):
    stack.define({"api": api("1")})
    stack.up()
    old = stack.pid("api")
    stack.define({"api": api("2", update={"order": "start_first", "monitor": "1h"})})
    reload = stack.spawn("reload")
    stack.wait_row("api", lambda row: row.get("update", {}).get("step") == "monitoring")
    assert stack.status()["deploy"] == "updating" and stack.row("api")["update"]["other_pid"] == old
    assert "try again" in stack.run("restart", "api", code=1).err
    stack.kill("api")
    reload.finish(1)
    assert stack.pid("api") == old and "update" not in stack.row("api")


def test_the_commands_say_what_has_become_of_an_update(stack):
    def begin(version):
        stack.define({"api": api(version, update={"order": "start_first", "monitor": "1h"})})
        count = len(stack.events("monitoring"))
        reload = stack.spawn("reload")
        wait_until(
            lambda: len(stack.events("monitoring")) > count and "must stay so" in reload.err, "the monitor"
        )
        return reload

    stack.define({"api": api("1")})
    stack.up()
    interrupted = begin("2")
    os.kill(interrupted.pid, signal.SIGINT)
    assert "the update goes on" in interrupted.finish(-signal.SIGINT).err
    assert stack.run("status").err == ""
    earlier, later = begin("3"), begin("4")
    assert earlier.finish(1).err.endswith("superseded by a later request\n")
    stack.run("down")
    assert later.finish(1).err.endswith("superseded by the end of the stack\n")


def test_wait_does_not_take_the_old_process_for_the_new_one(stack):
    update = {"order": "start_first", "monitor": "300ms"}
    stack.define({"api": api("1", replicas=2, update=update)})
    stack.up()
    stack.define({"api": api("2", replicas=2, update=update)})
    for command in ["restart", "api"], ["reload"]:
        passed = len(stack.events("updated"))
        stack.run(*command, "--no-wait")
        stack.run("wait", "api")
        assert len(stack.events("updated")) == passed + 2


def test_after_a_kill_in_mid_update_up_ends_with_one_process_for_each_instance(contained):
    stack = contained
    stack.define({"api": api("1", replicas=2)})
    stack.up()
    second_waits = "until test $COPPICE_REPLICA = 1 -o -e go; do sleep 0.02; done;"
    stack.define({"api": api("2", second_waits, replicas=2)})
    stack.run("reload", "--no-wait")
    stack.wait_line("journal", "start 2 api@2")
    row = stack.row("api@2")
    stack.kill_supervisor()

    stack.define({"api": api("1", replicas=2)})
    stack.up()
    assert versions(stack) == {"api@1": "1", "api@2": "1"}
    assert stack.pid("api@2") == row["update"]["other_pid"]
    wait_until(lambda: not alive(row["pid"]))


def test_a_socket_that_an_interrupted_deploy_has_added_is_taken_back(stack):
    old, new = stack.free_port(), stack.free_port()
    stack.define({"api": api("1", listen=old, replicas=2)})
    stack.up()
    second_waits = "until test $COPPICE_REPLICA = 1 -o -e go; do sleep 0.02; done;"
    stack.define({"api": api("2", second_waits, listen=[old, new], replicas=2)})
    stack.run("reload", "--no-wait")
    stack.wait_line("journal", "start 2 api@2")
    socket = os.readlink(f"/proc/{stack.pid('api@1')}/fd/4")
    stack.kill_supervisor()

    stack.touch("go")
    stack.up()
    assert {os.readlink(f"/proc/{pid}/fd/4") for pid in stack.pids().values()} == {socket}


def test_an_up_whose_update_fails_keeps_the_adopted_stack(stack):
    stack.define({"api": api("1")})
    stack.up()
    before = stack.pids()
    stack.kill_supervisor()
    stack.define({"api": api("2", "exit 3;")})
    assert "runs as it did before" in stack.run("up", "-d", code=1).err
    assert stack.pids() == before


def test_a_restart_that_fails_leaves_the_old_process(stack):
    stack.define({"api": api("1", "test -e broken && exit 3;", max_restarts=0), "proxy": idle("api")})
    stack.up()
    before = stack.pids()
    stack.touch("broken")
    error = stack.run("restart", "api", code=1).err
    assert "exited with code 3" in error and error.endswith("has nothing to go back to\n")
    assert stack.pids() == before
    stack.remove("broken")
    stack.run("restart", "api")
    assert stack.changed_since(before) == {"api"}


def test_the_commands_show_the_steps_beforehand_and_as_they_go(stack):
    def define(version, monitor):
        update = {"order": "start_first", "monitor": monitor}
        services = {
            "migrate": job(f"echo {version}"),
            "api": api(version, update=update, depends_on={"migrate": {"restart": False}}),
            "cache": idle(env={"V": version}),
            "report": idle(after="cache"),
            "tick": script("true", every="20ms"),
            **({"old": idle()} if version == "1" else {}),
        }
        stack.define(services)

    define("1", "1h")
    stack.up()
    old = stack.pid("api")
    define("2", "1h")
    forecast = stack.run("reload", "--dry-run").out
    assert "In these steps:\n" in forecast and "  run      migrate\n" in forecast
    assert "  start    api\n  monitor  api for 1h\n  stop     api\n  stop     old\n" in forecast
    assert forecast.endswith("while something that they use is down: report\n")

    first = stack.spawn("reload")
    first.wait_output("api: the new process is ready, and must stay so for 1h\n")
    assert "migrate: exited with code 0\n" in first.err and "tick" not in first.err
    status = stack.run("status").out
    assert "is running, and updating:" in status and "to be removed when the update ends" in status
    assert re.search(rf"updating: monitored for another \w+, beside pid {old}\n", status)

    define("2", "0")
    second = stack.run("reload")
    assert "superseded" in first.finish(1).err
    assert second.err.count("api: the new process has passed\n") == 1 and "old: stopped\n" in second.err
    old = stack.pid("api")
    assert f"api: its other process, pid {old}, has stopped\n" in stack.run("restart", "api").err
    assert stack.run("restart", "api", "--json").err == stack.run("restart", "cache").err == ""


def test_a_rollback_that_fails_says_so_and_leaves_stale_instances(stack):
    stack.define({"api": api("1", "test -e broken && exit 3;", replicas=2)})
    stack.up()
    stack.touch("broken")
    stack.define({"api": api("2", "test $COPPICE_REPLICA = 2 && exit 9;", replicas=2)})
    error = stack.run("reload", code=1).err
    assert "api@2 exited with code 9" in error and "the rollback has failed too: api@1 exited" in error
    assert "the earlier file is in force" in error and "has been rolled back" not in error
    assert re.findall(r"(api@\d) .*stale", stack.run("status").out) == ["api@1"]


def test_a_failure_that_is_not_rolled_back_says_so(stack):
    stack.define({"api": api("1")})
    stack.up()
    stack.define({"api": api("2"), "other": job("exit 4", restart="temporary")})
    assert stack.run("reload", code=1).err.endswith("the new file stays in force\n")
    assert versions(stack) == {"api": "2"}


def test_a_port_that_the_old_process_would_keep_is_refused_beforehand(stack):
    port = stack.free_port()
    stack.define(
        {"api": script(["socat", f"TCP-LISTEN:{port},bind=127.0.0.1,fork", "-"], ready={"tcp": port})}
    )
    stack.up()
    before = stack.pids()
    stack.define({"api": api("2", listen=port)})
    error = stack.run("reload", code=1).err
    assert "nothing has changed" in error and "which the update would stop only later" in error
    assert stack.pids() == before
    stack.define({"api": api("2", listen=port, update={"order": "stop_first"})})
    stack.run("reload")
    assert versions(stack) == {"api": "2"}


def define_migration(stack, schema, version):
    migrate = job(f"echo begin >> migrations; {gate('go')}; echo end >> migrations", env={"SCHEMA": schema})
    stack.define({"migrate": migrate, "api": api(version, depends_on={"migrate": {"restart": False}})})


def begin_migration(stack):
    """Returns the reload, which waits for the file `go`."""
    define_migration(stack, "1", "1")
    stack.touch("go")
    stack.up()
    stack.remove("go")
    stack.remove("migrations")
    define_migration(stack, "2", "2")
    reload = stack.spawn("reload")
    stack.wait_line("migrations", "begin")
    return reload


def test_a_repeated_reload_joins_the_deploy(stack):
    first = begin_migration(stack)
    with stack.connect() as second:
        second.send("reload")
        assert second.call("status")["result"]["deploy"] == "updating"
        stack.touch("go")
        assert second.receive()["ok"]
    first.finish()
    assert stack.lines("migrations") == ["begin", "end"] and versions(stack) == {"api": "2"}
    assert not stack.events("rolled_back")


def test_a_later_reload_lets_the_same_migration_finish(stack):
    first = begin_migration(stack)
    define_migration(stack, "2", "3")
    stack.run("reload", "--no-wait")
    stack.touch("go")
    assert "superseded" in first.finish(1).err
    stack.wait_event("reloaded")
    assert stack.lines("migrations") == ["begin", "end"] * 2 and versions(stack) == {"api": "3"}


def test_a_later_reload_stops_a_migration_that_it_corrects(stack):
    first = begin_migration(stack)
    define_migration(stack, "3", "3")
    stack.run("reload", "--no-wait")
    assert "superseded" in first.finish(1).err
    wait_until(lambda: stack.lines("migrations") == ["begin", "begin"], "the corrected migration")


def test_a_migration_outlasts_a_kill_of_the_supervisor(stack):
    first = begin_migration(stack)
    stack.kill_supervisor()
    first.finish(None)
    up = stack.spawn("up", "-d")
    stack.wait_event("adopted", "migrate")
    stack.wait_state("migrate", "starting")
    stack.touch("go")
    up.finish()
    assert stack.lines("migrations") == ["begin", "end"] * 2 and versions(stack) == {"api": "2"}


def test_a_save_during_a_deploy_is_not_lost(stack):
    def define(version):
        stack.define({"api": api(version, before=f"{gate('go')};", watch="src"), "other": idle(watch="src")})

    define("1")
    stack.write("", "src/main.py")
    stack.touch("go")
    stack.up()
    other = stack.pid("other")
    stack.remove("go")
    define("2")
    stack.run("reload", "--no-wait")
    stack.wait_event("updating", "api")
    stack.write("changed", "src/main.py")
    stack.run("wait", "other", "--timeout", "300ms", code=1)
    stack.touch("go")
    stack.wait_replaced("other", other)
    stack.wait_event("updated", "api", count=2)


def test_a_later_reload_repairs_what_a_stuck_migration_needs(stack):
    def define(version, database):
        db = script(f"echo {database} > db; echo up; exec sleep infinity", ready={"log": "up"})
        migrate = job(f"echo {version} >> migrations; until grep -q good db; do sleep 0.02; done", "db")
        stack.define(
            {"db": db, "migrate": migrate, "api": api(version, depends_on={"migrate": {"restart": False}})}
        )

    define("1", "good")
    stack.up()
    define("2", "broken")
    stack.run("reload", "--no-wait")
    stack.wait_line("migrations", "2")
    define("2", "good")
    stack.run("reload")
    assert versions(stack) == {"api": "2"}


def test_a_later_reload_can_give_a_stuck_migration_a_time_limit(stack):
    first = begin_migration(stack)
    stack.write(stack.read("coppice.yaml").replace('"exit"', '"exit", "run_timeout": "100ms"'))
    assert "run_timeout" in stack.run("reload", code=1).err
    assert "superseded" in first.finish(1).err
