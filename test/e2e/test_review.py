"""What `check` says about a file that is legal."""

import pytest
from harness import REPO


def review(stack, services, *args, code=0, **top):
    stack.write({**top, "services": {name: {"command": "true", **keys} for name, keys in services.items()}})
    findings = stack.json("check", *args, code=code)["findings"]
    return [f"{finding['severity']}: {finding['message']}" for finding in findings]


@pytest.mark.parametrize("example", sorted(REPO.glob("examples/*/coppice.yaml")), ids=lambda p: p.parent.name)
def test_good_files_get_no_warning(stack, example):
    assert stack.json("check", "--strict", "-f", example)["warnings"] == 0


def test_a_dependency_without_a_readiness_check(stack):
    services = {"db": {}, "api": {"depends_on": "db"}, "web": {"depends_on": "db"}}
    message = (
        "'db' has no readiness check, so 'api' may start before it can serve; "
        "add 'ready', or write 'ready: started' if that is enough"
    )
    assert review(stack, services) == [f"warning: {message}"]
    assert review(stack, services, "--strict", code=2) == [f"error: {message}"]
    assert review(stack, {**services, "db": {"ready": "started"}}) == []
    assert review(stack, {"db": {}, "api": {"depends_on": "g"}}, groups={"g": {"children": "db"}}) == [
        f"warning: {message}"
    ]


def test_a_temporary_dependency(stack):
    api = {"depends_on": "db"}
    assert review(stack, {"db": {"ready": "notify", "restart": "temporary"}, "api": api}) == [
        "warning: 'api' depends on 'db', which is temporary: once that exits, nothing brings it back"
    ]
    assert review(stack, {"db": {"ready": "exit", "restart": "temporary"}, "api": api}) == []


@pytest.mark.parametrize(
    "keys, limit, reason",
    [
        ({"max_restarts": 100000, "max_seconds": 1}, "100000 in 1s", ": no process restarts that fast"),
        ({"max_restarts": 2, "restart": "temporary"}, "2 in 5s", ": it is temporary, and so never restarted"),
        ({"max_restarts": 2, "every": "1s"}, "2 in 5s", ": a failed run is no crash"),
        (
            {"max_seconds": 10, "ready": "notify", "ready_timeout": "4s"},
            "3 in 10s",
            " by a start that times out, which takes 4s each time; raise max_seconds",
        ),
        (
            {"cooldown": "1m", "health": {"tcp": 80}},
            "3 in 5s",
            " by a failing health check, which takes 15s each time; raise max_seconds",
        ),
    ],
)
def test_a_limit_that_cannot_be_reached(stack, keys, limit, reason):
    assert review(stack, {"a": keys}) == [
        f"warning: the limit of 'a' (max_restarts {limit}) can never be reached{reason}"
    ]


def test_limits_that_are_in_reach_or_not_relied_on(stack):
    slow = {"ready": "notify", "ready_timeout": "4s"}
    assert (
        review(stack, {"a": slow, "b": {**slow, "max_seconds": 12}, "c": {**slow, "max_restarts": 0}}) == []
    )
    assert len(review(stack, {"a": slow}, supervisor={"on_limit": "escalate"})) == 1


def test_a_port_that_is_claimed_twice(stack):
    services = {
        "a": {"ports": [80, 81], "ready": {"tcp": 80}},
        "b": {"ready": {"http": "http://localhost:81/"}},
        "pool": {"ports": 90, "replicas": 3},
        "spread": {"ports": "700${COPPICE_REPLICA}", "replicas": 3},
        "c": {"ports": 7003},
        "remote": {"ready": {"tcp": "elsewhere.invalid:80"}},
        "standby": {"ports": 80, "autostart": False},
    }
    assert review(stack, services) == [
        "warning: 'b' claims port 81, as 'a' does on line 3",
        "warning: the replicas of 'pool' all claim port 90; ${COPPICE_REPLICA} can give each its own",
        "warning: 'c' claims port 7003, as 'spread' does on line 24",
    ]


def test_an_automatic_port_clashes_with_none(stack):
    assert review(stack, {"a": {"ports": "auto"}, "b": {"ports": 60000}}) == []


def test_restarts_that_another_scope_would_spare(stack):
    services = {
        "db": {"ready": "notify"},
        "cache": {"ready": "notify"},
        "api": {"depends_on": ["db", "cache"]},
    }
    assert review(stack, services, "--strict") == [
        "note: a crash of 'db' restarts 'cache', which does not depend on it. "
        "'supervisor: {restart_scope: dependents}' would spare 1 of 6 restarts, over one crash of each "
        "service; see 'coppice impact db'"
    ]
    for scope in "rest", "dependents":
        assert review(stack, services, supervisor={"restart_scope": scope}) == []
    assert review(stack, {**services, "db": {"ready": "exit"}}) == []
    assert "would spare 51 of 411" in stack.run("check", "-f", REPO / "test/graphs/sentry.yaml").err


def test_warnings_are_capped(stack):
    found = review(stack, {f"s{i}": {"ports": 80} for i in range(100)})
    assert len(found) == 31 and found[-1] == "note: 69 more warnings about ports are not shown"


def test_the_host_is_looked_at_only_on_request(stack):
    stack.write("", "bin/unmarked")
    services = {
        "list": {"command": ["no-such-program"]},
        "string": {"command": "exec ./gone --flag"},
        "mode": {"command": ["./unmarked"], "dir": "bin"},
        "place": {"dir": "nowhere"},
        "who": {"user": "no-such-user"},
        "probe": {"ready": {"exec": "no-such-probe -q"}},
    }
    assert review(stack, services) == []
    assert review(stack, services, "--host", code=2) == [
        "error: 'list': the program 'no-such-program' is not on its PATH",
        "error: 'string': the program './gone' does not exist",
        "error: 'mode': the program './unmarked' is not an executable file",
        f"error: 'place': dir '{stack.dir}/nowhere' does not exist",
        "error: 'who': user 'no-such-user' does not exist",
        "error: 'probe': the readiness probe 'no-such-probe' is not on its PATH",
    ]


def test_the_host_check_accepts_what_would_run(stack):
    stack.write("#!/bin/sh\n", "bin/tool", mode=0o755)
    scripts = [
        "cd bin && ./tool",
        "A=1 bin/tool",
        "while :; do :; done",
        "f () { :; }",
        "$SHELL",
        "gone || true",
    ]
    services = {f"s{i}": {"command": script} for i, script in enumerate(scripts)}
    services["relative"] = {"command": ["./tool"], "dir": "bin"}
    services["own-path"] = {"command": ["tool"], "env": {"PATH": "/nowhere:bin"}}
    assert review(stack, services, "--host") == []


def test_a_job_may_make_the_program(stack):
    services = {"build": {"ready": "exit"}, "app": {"command": ["./app"], "depends_on": "build"}}
    assert review(stack, services, "--host") == [
        "warning: 'app': the program './app' does not exist, unless a job before it makes it"
    ]
