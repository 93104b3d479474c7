"""What the commands that run nothing make of `update` and of edges with `restart: false`."""

import pytest
from actors import idle

NO_RESTART = {"restart": False}
START_FIRST = {"update": {"order": "start_first"}, "ready": "notify"}


def service(**depends_on):
    return idle(ready="started", depends_on=depends_on) if depends_on else idle(ready="started")


def findings(stack, code=0):
    return [(each["severity"], each["message"]) for each in stack.json("check", code=code)["findings"]]


@pytest.mark.parametrize(
    "keys, top_level, reason",
    [
        ({"ready": "exit"}, {}, "in a job"),
        ({"pid_file": "api.pid"}, {}, "with 'pid_file'"),
        ({"ready": "started"}, {}, "needs 'ready: notify'"),
        ({"ready": {"http": "http://127.0.0.1:8000/"}}, {}, "needs 'ready: notify'"),
        ({"shares_state_with": "other"}, {}, "shares state"),
        ({}, {"groups": {"all": {"strategy": "one_for_all", "children": ["api", "other"]}}}, "one_for_all"),
        ({"ready": None, "every": "1m"}, {}, "periodic"),
    ],
)
def test_check_refuses_two_processes_where_they_cannot_be_told_apart(stack, keys, top_level, reason):
    stack.define({"api": idle(**{**START_FIRST, **keys}), "other": idle()}, **top_level)
    assert any(severity == "error" and reason in message for severity, message in findings(stack, 2))


def test_check_warns_of_a_port_that_both_processes_would_bind(stack):
    stack.define({"api": idle(**START_FIRST, listen=8000, ports=[8000, 9000])})
    [(severity, message)] = findings(stack)
    assert severity == "warning" and "port 9000 taken" in message
    stack.define({"api": idle(**START_FIRST, listen=8000), "db": idle(update={"monitor": "1s"}, ports=9000)})
    assert findings(stack) == []


def test_check_notes_where_the_tree_restarts_a_dependent_all_the_same(stack):
    services = {
        "cache": service(),
        "db": service(),
        "api": service(cache={}, db={}),
        "report": {**service(db={}, cache=NO_RESTART), "replicas": 2},
        "admin": service(api=NO_RESTART),
    }
    services["cron"] = service(cache={})
    services["mail"] = service(cache={})
    stack.define(services, supervisor={"restart_scope": "rest"})
    [(severity, message)] = findings(stack)
    assert severity == "note" and "a crash of 'cache' restarts 'report@1'" in message
    stack.define(services, supervisor={"restart_scope": "dependents"})
    assert findings(stack) == []


def test_such_an_edge_orders_the_start_and_carries_no_restart(stack):
    stack.define({"api": service(db=NO_RESTART), "db": service(), "proxy": service(api={})})
    plan = stack.json("plan")
    assert plan["waves"] == [["db"], ["api"], ["proxy"]]
    assert [domain["name"] for domain in plan["tree"]["children"]] == ["domain:api", "domain:db"]

    assert stack.json("graph")["edges"] == [
        {"from": "api", "to": "db", "kind": "depends_on", "restart": False},
        {"from": "proxy", "to": "api", "kind": "depends_on"},
    ]
    assert stack.run("graph").out.count('label="no restart"') == 1
    assert stack.run("graph", "--format", "mermaid").out.count("|no restart|") == 1

    assert "'api' depends_on 'db', with 'restart: false'" in stack.run("why", "proxy", "db").out
    assert [edge.get("restart") for edge in stack.json("why", "proxy", "db")["edges"]] == [None, False]

    assert stack.run("impact", "db").out.endswith("something that they use is down:\n  api\n")
    assert stack.run("simulate", "--crash", "db").out.endswith("something that they use was down:\n  api\n")
    assert stack.json("simulate", "--exit", "db")["affected"] == ["api"]
    assert stack.json("simulate", "--crash", "db", "--crash", "api@1s")["affected"] == []

    stack.define({"api": service(db=NO_RESTART), "db": service(api={})})
    assert "'api' depends_on 'db', with 'restart: false'" in stack.run("check", code=2).err


def test_such_an_edge_hides_none_that_restarts(stack):
    services = {"db": service(), "api": service(db=NO_RESTART), "proxy": service(api={}, db={})}
    services["admin"] = service(db=NO_RESTART, proxy={})
    crowd = {f"link{number}": service(**{f"link{number + 1}": {}}) for number in range(30)}
    stack.define({**services, **crowd, "link30": service()})
    assert '"proxy" -> "db";' in stack.run("graph").out
    assert stack.json("why", "admin", "db")["chain"] == ["admin", "proxy", "db"]
