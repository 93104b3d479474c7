"""The promises of specs/http.md."""

import json
import re
import socket
import subprocess
from contextlib import ExitStack
from datetime import datetime
from itertools import islice, takewhile

import psutil
import pytest

from actors import gate, idle, job, script
from harness import REPO, Stack, port_answers, wait_until
from web_client import Web

SERVICES = {
    "setup": job("echo prepared"),
    "db": script("printf 'one\\n\\033[31mtwo\\033[0m \\377\\a\\n'; exec sleep infinity", "setup"),
    "api": script("echo three; exec sleep infinity", "db"),
    "worker": idle("db", replicas=2),
}
SPEC = (REPO / "specs/http.md").read_text()


def serve(stack, services, *args, **options):
    stack.define(services)
    stack.up()
    return Web(stack, *args, **options)


@pytest.fixture(scope="module")
def shared():
    """For the tests that change nothing."""
    with Stack() as stack:
        stack.define(SERVICES, name='a "shop" \\ <b>')
        stack.up()
        yield stack


@pytest.fixture(scope="module")
def web(shared):
    return Web(shared, "--allow-host", "stack.example")


def metrics(web):
    lines = web.fetch("GET", "/metrics").text.splitlines()
    return {line.rpartition(" ")[0]: float(line.split()[-1]) for line in lines if not line.startswith("#")}


# Starting


def test_it_prints_a_loopback_url_with_a_new_token_each_time(shared, web):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/#token=[0-9a-f]{32}\n", web.command.output)
    sockets = psutil.Process(web.command.pid).connections()
    assert [each.laddr for each in sockets if each.status == "LISTEN"] == [("127.0.0.1", web.port)]
    assert shared.supervisor().connections("inet") == []
    other = Web(shared, token="")
    assert len(other.token) == 32 and other.token != web.token
    other.stop()


@pytest.mark.parametrize("address", ["127.0.0.1:{}", "{}", ":{}", "localhost:{}"])
def test_it_listens_where_it_is_told_and_keeps_a_given_token_to_itself(shared, address):
    port = shared.free_port()
    web = Web(shared, "--listen", address.format(port), token="s3cret\r\n")
    assert web.command.output == f"http://{'[::1]' if web.host == '::1' else '127.0.0.1'}:{port}/\n"
    assert web.get("/api/status")["phase"] == "running"
    web.stop()
    assert not port_answers(port)


@pytest.mark.parametrize("address", ["", "localhost", "127.0.0.1:", "127.0.0.1:65536", "::1:80", "[::1"])
def test_a_bad_address_is_a_usage_error(shared, address):
    assert "--listen wants HOST:PORT" in shared.run("web", "--listen", address, code=2).err


def test_other_reasons_not_to_start(shared, web, stack):
    assert "already in use" in shared.run("web", "--listen", f"127.0.0.1:{web.port}", code=1).err
    assert "wants a host name" in shared.run("web", "--allow-host", "http://a/", code=2).err
    assert "must be one word" in shared.run("web", env={"COPPICE_WEB_TOKEN": "a b"}, code=2).err
    assert "no stack is running" in stack.run("web", code=4).err


# Who is answered


def test_every_route_needs_the_token(shared, web):
    routes = re.findall(r"^\| `(GET|POST) (/(?:api|metrics)[^`]*)`", SPEC, re.MULTILINE)
    assert len(routes) == 15
    before = shared.pids()
    for method, path in [*routes, ("GET", "/nothing"), ("POST", "/")]:
        response = web.fetch(method, f"{path.replace('NAME', 'db')}?token={web.token}", Authorization=None)
        assert (response.status, response.headers["WWW-Authenticate"]) == (401, 'Bearer realm="coppice"')
    assert shared.pids() == before


def test_the_read_token_reads_everything_and_changes_nothing(shared):
    web = Web(shared, read_token="look\n")
    reader = {"Authorization": "Bearer look"}
    before = shared.pids()
    assert web.get("/api/access") == {"read_only": False}
    assert web.get("/api/access", **reader) == {"read_only": True}
    for method, route in re.findall(r"`(GET|POST) (/\S+)`", SPEC):
        with web.send(method, route.replace("NAME", "db"), **reader) as connection:
            assert connection.getresponse().status == (200 if method == "GET" else 403), route
    assert shared.pids() == before
    web.get("/api/access", 401, Authorization="Bearer loo")
    same = {"COPPICE_WEB_TOKEN": "a", "COPPICE_WEB_READ_TOKEN": "a"}
    assert "must differ" in shared.run("web", env=same, code=2).err
    assert (
        "READ_TOKEN must be one word" in shared.run("web", env={"COPPICE_WEB_READ_TOKEN": "a b"}, code=2).err
    )


def test_only_the_whole_token_will_do(web):
    token = web.token
    for wrong in "Bearer ", f"Bearer {token[:-1]}", f"Bearer {token * 2}", f"Bearer {token[:-1]}x", token:
        assert web.get("/api/status", 401, Authorization=wrong)["error"]["code"] == "unauthorized"
    web.get("/api/status", Authorization=f"bearer  {token}")


def test_the_empty_page_needs_no_token_and_allows_nothing_from_elsewhere(web):
    page = web.fetch("GET", "/", Authorization=None)
    assert (page.status, page.text) == (200, (REPO / "cmd/coppice-web/page/index.html").read_text())
    policy = dict(part.split(maxsplit=1) for part in page.headers["Content-Security-Policy"].split(";"))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}


@pytest.mark.parametrize("path", ["/", "/api/status"])
def test_foreign_hosts_and_origins_are_refused(web, path):
    own = f"127.0.0.1:{web.port}"
    for host in "other.example", "localhost.other.example", "127.0.0.1.example", "192.0.2.1", f"{own}@x", "":
        assert web.get(path, 403, Host=host)["error"]["code"] == "forbidden"
    for origin in "http://other.example", "null", "http://127.0.0.1:1", f"http://{own}.example", own, "":
        assert web.get(path, 403, Origin=origin)["error"]["code"] == "forbidden"
    for host in own, "LOCALHOST:9", "[::1]:9", "stack.example":
        for origin in None, f"http://{host}", f"https://{host}":
            assert web.fetch("GET", path, Host=host, Origin=origin).status == 200


# Questions


def test_status_graph_and_impact_are_the_supervisors(shared, web):
    status = web.get("/api/status")
    assert status["tree"] == shared.peek()["tree"]
    assert {row["name"]: row["pid"] for row in status["services"] if row["pid"]} == shared.pids()
    assert {"from": "worker", "to": "db", "kind": "depends_on"} in web.get("/api/graph")["edges"]
    assert set(web.get("/api/services/db/impact")["restarts"]) == {"db", "api", "worker@1", "worker@2"}
    assert web.get("/api/services/worker%402/impact?action=stop")["restarts"] == ["worker@2"]
    for action in "crash", "restart", "stop", "start":
        impact = web.get(f"/api/services/db/impact?action={action}")
        assert impact == shared.request("impact", name="db", action=action)["result"]
        assert {"restarts", "collateral", "stops", "starts", "reasons"} <= set(impact)


def test_a_service_comes_with_what_it_costs(shared, web):
    row = web.get("/api/services/worker@1")
    assert (row["pid"], row["processes"]) == (shared.pid("worker@1"), 1)
    assert row["memory_bytes"] > 0 and row["cpu_seconds"] < 5
    assert "memory_bytes" not in web.get("/api/services/setup")


def test_logs_are_printable_merged_and_limited(shared, web):
    def lines(path):
        return [(line["name"], line["text"]) for line in web.get(f"/api/services/{path}")["lines"]]

    wait_until(lambda: len(lines("root/logs")) == 4)
    assert lines("db/logs") == [("db", "one"), ("db", "two \ufffd^G")]
    assert lines("db/logs?limit=1") == [("db", "two \ufffd^G")]
    assert lines("db/logs?limit=0") == lines("worker/logs") == []
    merged = web.get("/api/services/root/logs")["lines"]
    assert merged == sorted(merged, key=lambda line: line["time"])
    assert web.get("/api/services/root/logs?limit=3")["lines"] == merged[1:]
    for around in merged[0]["time"], merged[-1]["time"], "2999-01-01T00:00:00.000Z":
        earlier = [line for line in merged if line["time"] < around]
        expected = earlier[-1:] + merged[len(earlier) :][:1]
        assert web.get(f"/api/services/root/logs?limit=1&around={around}")["lines"] == expected


def test_history_is_the_end_of_the_events(shared, web):
    shared.wait_event("booted")
    assert web.get("/api/history")["events"] == shared.events()
    assert web.get("/api/history?limit=2")["events"] == shared.events()[-2:]
    assert web.get("/api/timing") == shared.json("timing")


@pytest.mark.parametrize(
    "method, path, status, code",
    [
        ("GET", "/api/nothing", 404, "not_found"),
        ("GET", "/api/services/nobody", 404, "not_found"),
        ("GET", "/api/services/%ff/impact", 404, "not_found"),
        ("GET", "/api/services/../logs", 404, "not_found"),
        ("GET", "/api/services/..%2Flogs%2Fdb/logs", 404, "not_found"),
        ("POST", "/api/services/nobody/restart", 404, "not_found"),
        ("POST", "/api/services//stop", 404, "not_found"),
        ("GET", "/api/services/db/stop", 405, "bad_method"),
        ("DELETE", "/api/status", 405, "bad_method"),
        ("GET", "/api/services/db/impact?action=explode", 400, "bad_request"),
        ("GET", "/api/services/db/logs?limit=-1", 400, "bad_request"),
        ("GET", "/api/services/db/logs?around=soon", 400, "bad_request"),
        ("GET", "/api/services/db/logs?around=2026-01-15&follow=true", 400, "bad_request"),
        ("POST", "/api/services/db/trigger", 409, "refused"),
        ("GET", "/api/history?limit=10001", 400, "bad_request"),
        ("POST", "/api/services/db/stop?wait=maybe", 400, "bad_request"),
    ],
)
def test_a_bad_request_gets_a_code_and_changes_nothing(shared, web, method, path, status, code):
    assert web.json(method, path, status)["error"]["code"] == code
    assert set(shared.states().values()) == {"running", "done"}


def test_metrics_pass_promtool_and_are_those_of_the_spec(web):
    text = web.fetch("GET", "/metrics").text
    check = subprocess.run(["promtool", "check", "metrics"], input=text, text=True, capture_output=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
    assert set(re.findall(r"# TYPE (\w+) (\w+)", text)) == set(re.findall(r"`(coppice_\w+)` \| (\w+)", SPEC))
    assert r'coppice_info{stack="a \"shop\" \\ <b>",' in text
    values = metrics(web)
    assert values['coppice_service_up{service="setup"}'] == 1
    assert values['coppice_service_state{service="setup",state="done"}'] == 1
    assert values['coppice_service_state{service="setup",state="running"}'] == 0
    assert values['coppice_service_memory_bytes{service="worker@2"}'] > 0


def test_metrics_of_incidents_rollbacks_limits_and_periodic_work_outlast_an_upgrade(stack):
    def define(command):
        api = script(command, ready={"log": "up"}, update={"order": "start_first"})
        db = idle(limits={"memory": "64MiB", "cpu": 0.5, "tasks": 9})
        stack.define({"db": db, "api": api, "backup": script("test -e disk", schedule="@yearly")})

    def of(service, *names):
        values = metrics(web)
        return [values[f'coppice_service_{name}{{service="{service}"}}'] for name in names]

    define("echo up; exec sleep infinity")
    stack.up()
    web = Web(stack)
    assert of("db", "memory_limit_bytes", "cpu_limit_cores", "tasks_limit") == [64 << 20, 0.5, 9]
    none = web.get("/api/incidents")
    assert none["incidents"] == [] and "incidents" not in web.get(f"/api/incidents?unless={none['revision']}")
    web.post("/api/services/backup/trigger", 500)
    assert of("backup", "last_success_timestamp_seconds", "incidents_total") == [0, 1]
    assert metrics(web)["coppice_open_incidents"] == 1
    stack.touch("disk")
    web.post("/api/services/backup/trigger")
    stack.wait_event("recovered", "backup")
    assert metrics(web)["coppice_open_incidents"] == metrics(web)["coppice_rollbacks_total"] == 0
    times = [datetime.fromisoformat(stack.row("backup")[key]) for key in ("last_success", "next_run")]
    assert of("backup", "last_success_timestamp_seconds", "next_run_timestamp_seconds") == [
        time.timestamp() for time in times
    ]
    define("exit 1")
    stack.run("reload", code=1)
    stack.run("upgrade")
    assert metrics(web)["coppice_rollbacks_total"] == 1
    assert of("backup", "incidents_total") + of("db", "incidents_total") == [1, 0]
    stack.run("down")
    incidents = web.get(f"/api/incidents?unless={none['revision']}")["incidents"]
    assert incidents and incidents == stack.json("incidents")["incidents"]


def test_cpu_time_is_of_this_run_and_never_falls_within_it(contained):
    def seconds():
        return metrics(web)['coppice_service_cpu_seconds_total{service="busy"}']

    # The child that has done the work outlives its parent, and so leaves the service's process tree.
    work = "until [ -e enough ]; do :; done; exec sleep infinity"
    parent = f"sh -c '{work}' & {gate('leave')}"
    web = serve(contained, {"busy": script(f"[ -e left ] || ({parent}); touch left; exec sleep infinity")})
    wait_until(lambda: seconds() > 0.4, "some work")
    contained.touch("enough")
    before = seconds()
    contained.touch("leave")
    wait_until((contained.dir / "left").exists, "the parent's exit")
    assert seconds() >= before
    contained.crash("busy")
    assert seconds() < 0.2 and web.get("/api/services/busy")["cpu_seconds"] < 0.2


# Changes


def test_changes_are_complete_when_they_are_answered(stack):
    web = serve(stack, {"db": idle(), "api": idle("db"), "other": idle()})
    before = stack.pids()
    assert web.post("/api/services/db/restart", body="ignored") == {}
    assert stack.changed_since(before) == {"db", "api"}
    web.post("/api/services/db/stop")
    assert stack.states() == {"db": "stopped", "api": "stopped", "other": "running"}
    assert metrics(web)['coppice_service_up{service="api"}'] == 0
    web.post("/api/services/db/start")
    assert set(stack.states().values()) == {"running"}
    assert metrics(web)['coppice_service_restarts_total{service="api"}'] == 2
    assert metrics(web)['coppice_service_restarts_total{service="other"}'] == 0


def test_a_change_that_fails_says_why(stack):
    web = serve(stack, {"db": idle(), "broken": job("exit 7", autostart=False, restart="temporary")})
    error = web.post("/api/services/broken/start", 500)["error"]
    assert error["code"] == "failed" and "broken" in error["message"]


def test_slow_calls_and_stalled_clients_delay_nobody(stack):
    slow = script(f"{gate('go')}; echo ready; exec sleep infinity", ready={"log": "ready"}, autostart=False)
    web = serve(stack, {"slow": slow, "flood": script(f"{gate('flood')}; seq 300000; exec sleep infinity")})
    server = psutil.Process(web.command.pid)
    threads = server.num_threads()
    with ExitStack() as clients:
        for _ in range(20):
            stalled = clients.enter_context(socket.create_connection((web.host, web.port)))
            stalled.sendall(b"GET /api/status HTTP/1.1\r\nHo")
        for path in "/api/events", "/api/services/flood/logs?follow=true":
            clients.enter_context(web.stream(path))
        stack.touch("flood")
        clients.enter_context(web.send("POST", "/api/services/slow/start"))
        stack.wait_state("slow", "starting")
        assert web.get("/api/services/slow")["state"] == "starting"
        assert web.post("/api/services/slow/start?wait=false", 202) == {}
    wait_until(lambda: server.num_threads() == threads, "the threads of clients that left to end")

    with web.send("POST", "/api/services/slow/start") as call:
        stack.touch("go")
        assert json.load(call.getresponse()) == {}
    assert stack.row("slow")["state"] == "running"


def test_it_stops_with_streams_and_calls_open(stack):
    web = serve(stack, {"db": idle(), "slow": idle(ready={"file": "never"}, autostart=False)})
    with web.stream("/api/events"), web.stream("/api/services/db/logs?follow=true"):
        with web.send("POST", "/api/services/slow/start"):
            stack.wait_state("slow", "starting")
            web.stop()
    assert stack.states() == {"db": "running", "slow": "starting"}


# Streams


def test_events_stream_until_the_supervisor_goes_and_the_next_one_is_served(stack):
    web = serve(stack, {"db": idle()})
    stack.wait_event("booted")
    earlier = len(stack.events())
    with web.stream("/api/events") as events:
        stack.crash("db")
        crash = next(events)
        assert (crash["event"], crash["name"], crash["reason"]) == ("exited", "db", "crash")
        stack.run("down")
        assert [crash, *events] == stack.events()[earlier:]
    assert web.get("/api/status", 503)["error"]["code"] == "no_stack"
    assert metrics(web) == {"coppice_up": 0}
    assert crash in web.get("/api/history")["events"]
    stack.up()
    assert web.get("/api/status")["pid"] == stack.supervisor().pid


def test_a_followed_log_goes_on_through_a_restart_and_tells_what_it_skips(stack):
    command = "echo pid $$; test -e flood && seq 100000; exec sleep infinity"
    web = serve(stack, {"db": script(command)})
    with web.stream("/api/services/db/logs?follow=true") as lines:
        assert next(lines)["text"] == f"pid {stack.pid('db')}"
        stack.touch("flood")
        server = psutil.Process(web.command.pid)
        server.suspend()
        try:
            stack.crash("db")
            stack.wait_log("db", "100000")
        finally:
            server.resume()
        assert [line["text"] for line in islice(lines, 2)] == [f"pid {stack.pid('db')}", "1"]
        rest = list(takewhile(lambda line: line["text"] != "100000", lines))
    numbers = ["gap" if line.get("gap") else int(line["text"]) for line in rest]
    assert numbers == [*range(2, 1000), "gap", *range(99901, 100000)]
