"""What a reload restarts, and what forecasts say of a stack in any state."""

import signal

import pytest
from actors import idle, job, script
from harness import wait_until


def reload(stack, services):
    stack.define(services)
    forecast = stack.json("reload", "--dry-run")
    assert stack.json("reload") == forecast
    return forecast


def impact(stack, name, action="crash"):
    return stack.request("impact", name=name, action=action)["result"]


def test_keys_that_a_process_cannot_see_restart_nothing(stack):
    unseen = {
        "ready_timeout": "9s",
        "health": {"exec": "true"},
        "restart": "transient",
        "max_restarts": 9,
        "shutdown": "9s",
        "stop_signal": "INT",
        "stop_command": "true",
        "watch": "src",
        "description": "new",
    }
    stack.define({"db": idle(), "cache": idle(), "api": idle("db")})
    stack.up()
    before = stack.pids()
    result = reload(stack, {"db": idle(**unseen), "cache": idle(), "api": idle("db", "cache")})
    assert result["changes"] == [] and stack.pids() == before
    assert {row["name"]: set(row["keys"]) for row in result["updated"]} == {
        "db": set(unseen),
        "api": {"depends_on"},
    }
    assert "api" in stack.crash("cache")


def test_keys_take_effect_in_the_running_process(stack):
    trap = "trap 'echo usr1 >> heard; exit' USR1; echo up; while :; do sleep 0.05; done"
    stack.define({"a": script(trap, ready={"log": "up"}), "b": idle()})
    stack.up()
    sick = idle(health={"exec": "test ! -e sick", "interval": "10ms", "failures": 1}, restart="temporary")
    reload(stack, {"a": script(trap, ready={"log": "up"}, stop_signal="USR1"), "b": sick})
    stack.run("stop", "a")
    assert stack.lines("heard") == ["usr1"]
    stack.touch("sick")
    stack.wait_state("b", "failed")


def test_a_new_edge_to_a_service_that_is_not_up_restarts_its_dependent(stack):
    stack.define({"api": idle(), "web": idle("api")})
    stack.up()
    before = stack.pids()
    result = reload(stack, {"db": idle(), "api": idle("db"), "web": idle("api")})
    assert {row["name"]: row["action"] for row in result["changes"]} == {
        "db": "start",
        "api": "restart",
        "web": "restart",
    }
    assert result["starts"] == ["db"]
    assert stack.changed_since(before) == {"db", "api", "web"}


def test_a_reload_names_variables_and_never_their_values(stack):
    stack.write("TOKEN=first-secret\nSAME=1\n", ".env")
    stack.define({"api": idle(), "apart": idle(dotenv=False)})
    stack.up()
    stack.write("TOKEN=second-secret\nSAME=1\n", ".env")
    (change,) = stack.json("reload", "--dry-run")["changes"]
    assert (change["name"], change["keys"], change["variables"]) == ("api", ["env"], ["TOKEN"])
    assert stack.run("reload").output == "restart api: has changed (env; variable TOKEN)\n"


def test_fewer_replicas_names_the_instances_that_stop(stack):
    stack.define({"worker": idle(replicas=3)})
    stack.up()
    stack.define({"worker": idle(replicas=1)})
    assert "stop    worker@2, worker@3: has another number of replicas" in stack.run("reload").out


@pytest.mark.parametrize("name", ["coppice.yaml", ".env"])
def test_status_and_restart_say_that_the_files_have_changed(stack, name):
    stack.define({"a": idle()})
    stack.up()
    assert stack.run("status").err == "" and stack.json("status")["changed_files"] == []
    stack.write((stack.read(name) or "") + "\n# edited\n", name)
    assert f"{name} has changed on disk" in stack.run("status").err
    assert f"{name} has changed on disk" in stack.run("restart", "a").err
    stack.run("reload")
    assert stack.json("status")["changed_files"] == []


def test_one_that_starts_for_sharing_state_is_forecast_and_looked_for(stack):
    stack.define({"a": idle()})
    stack.up()
    sharer = {"autostart": False, "shares_state_with": "a"}
    stack.define({"a": idle(), "b": {"command": ["no-such-program"], **sharer}})
    assert "no-such-program" in stack.run("reload", code=2).err
    assert reload(stack, {"a": idle(), "b": idle(**sharer)})["starts"] == ["b"]
    assert stack.states() == {"a": "running", "b": "running"}


def test_the_socket_forecasts_as_the_command_does(stack):
    stack.define(
        {
            "db": idle(),
            "tick": script("true", every="1h"),
            "tock": idle("tick"),
            "once": idle("db", restart="temporary"),
            "pool": idle("db", replicas=2),
        }
    )
    stack.up()
    for name in ("db", "tick", "once", "pool"):
        assert impact(stack, name) == stack.json("impact", name)
    assert impact(stack, "tick")["reasons"] == {}
    assert impact(stack, "db")["stops"] == ["once"] and "once" not in impact(stack, "db")["restarts"]


def test_a_restart_forecasts_the_held_services_that_it_starts(stack):
    stack.define({"db": idle(), "migrate": job("true", "db"), "proxy": idle("migrate")})
    stack.up()
    assert impact(stack, "db", "stop")["restarts"] == ["db", "migrate", "proxy"]
    stack.run("stop", "db")
    forecast = impact(stack, "proxy", "restart")
    assert sorted(forecast["starts"]) == ["db", "migrate", "proxy"] and forecast["restarts"] == []
    stack.run("restart", "proxy")
    assert stack.states() == {"db": "running", "migrate": "done", "proxy": "running"}


def test_a_forecast_leaves_out_what_is_under_way_anyway(stack):
    stack.define({"slow": idle(max_restarts=0), "other": idle()}, supervisor={"backoff": {"initial": "1h"}})
    stack.up()
    stack.kill("slow", signal.SIGKILL)
    wait_until(lambda: stack.row("slow")["state"] == "backoff")
    assert list(impact(stack, "other")["reasons"]) == ["other"]
    assert impact(stack, "slow", "start")["starts"] == ["slow"]


def test_check_and_impact_count_alike(stack):
    services = {"db": idle(), "cache": idle(), "setup": job("true", "db"), "extra": idle(autostart=False)}
    stack.define(services | {"api": idle("setup", "db", "cache", replicas=3), "web": idle("api")})
    total = stack.json("impact")["restarts"]
    assert f" of {total} restarts" in stack.run("check").err
