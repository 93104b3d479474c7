"""Tours of all that coppice gives to programs. test/release/record.py keeps what 0.1.0 answers on them."""

import json
import re
import signal
from functools import reduce

import yaml
from actors import idle, job, script
from harness import wait_gone
from release import RECORDED, including, json_lines, pinned
from web_client import Web

FOREIGN_FILES = {
    "Procfile": "web: ./serve\n",
    "compose.yaml": "services: {web: {image: web, command: ./serve}}\n",
    "process-compose.yaml": "processes: {web: {command: ./serve}}\n",
    "supervisord.conf": "[program:web]\ncommand=./serve\n",
}


class Tour:
    """Asks questions, and keeps each answer under its question."""

    def __init__(self, stack):
        self.stack, self.answers = stack, {}

    def note(self, question, answer):
        while question in self.answers:
            question += ", again"
        self.answers[question] = pinned(answer, self.stack.root)

    def command(self, line, parse=None):
        """Notes the exit code and, given a way to parse it, the output."""
        command = self.stack.run(*line.split(), code=None)
        self.note(line, {"exit": command.returncode} | ({"out": parse(command.out)} if parse else {}))

    def ask(self, line):
        self.command(f"{line} --json", json.loads)

    def request(self, op, **arguments):
        self.note(f"socket: {op} {json.dumps(arguments)}", self.stack.request(op, **arguments))

    def fetch(self, web, line, parse=json.loads, **headers):
        response = web.fetch(*line.split(), **headers)
        answer = {"status": response.status, "type": response.headers["Content-Type"]}
        self.note(" ".join([line, *headers]), answer | ({"body": parse(response.text)} if parse else {}))


def flags_in(help_text):
    """Each spelling of each flag, with "=" if it takes a value."""
    flags = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)( \S)?", help_text, re.MULTILINE)
    return including(name + "=" * bool(value) for *names, value in flags for name in names if name)


def keys_in(schema_text):
    """The types, words and default of each key of the file, by its path."""
    schema, keys = json.loads(schema_text), {}

    def visit(node, path):
        if "$ref" in node:
            visit(reduce(dict.get, node["$ref"].split("/")[1:], schema), path)
        facts = keys.setdefault(path or ".", including([]))["including"]
        facts += [node["type"]] if isinstance(node.get("type"), str) else node.get("type", [])
        facts += [f"word {word}" for word in node.get("enum", [])]
        facts += [f"default {node['default']}"] if "default" in node else []
        for form in node.get("anyOf", []):
            visit(form, path)
        for key, child in node.get("properties", {}).items():
            # The keys under `defaults` are those of a service, whose facts need no repeating.
            visit({} if path == ".defaults" else child, f"{path}.{key}")
        if isinstance(node.get("additionalProperties"), dict):
            visit(node["additionalProperties"], f"{path}.*")

    visit(schema, "")
    return keys


def findings_in(text):
    report = json.loads(text)
    return report | {"findings": including(report["findings"])}


def metrics_in(text):
    """Every metric's type, and the samples of two services. Those that vary lose their values."""
    lines = re.sub(r'version="[^"]*"', 'version=""', text).splitlines()
    samples = [line for line in lines if not re.match(r'#|.*service="(?!api"|tick")', line)]
    samples = [re.sub(r"(.*(seconds|bytes|processes).*) [\d.e+-]+$", r"\1", line) for line in samples]
    return including([line for line in lines if line.startswith("# TYPE")] + samples)


def usage(tour, _):
    overview = tour.stack.run("--help").out
    for command in re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE):
        tour.command(f"{command} --help", flags_in)
    for spelling in "--version", "-V", "version":
        tour.command(spelling, lambda out: re.sub(r"\d+", "N", out))
    tour.command("schema", keys_in)
    for line in "nonsense", "status --nonsense", "status", "init", "init", "status", "down":
        tour.command(line)


def files(tour, _):
    stack = tour.stack
    stack.write((RECORDED / "tour.yaml").read_bytes())
    for line in "plan", "impact", "impact db", "impact left", "impact doomed", "graph", "graph --tree":
        tour.ask(line)
    tour.ask("why api seed")
    tour.command("why seed api")
    tour.ask("simulate --crash db --crash fragile@1s --crash doomed@2s --exit leader@3s --crash once@4s")
    tour.command("graph --format dot --all-edges", lambda out: out.split()[0])
    tour.command("graph --format mermaid")
    tour.command("export systemd --user")
    tour.command("export systemd --run-as nobody")

    stack.write((RECORDED / "every-key.yaml").read_bytes(), "every-key.yaml")
    tour.ask("plan -f every-key.yaml")
    stack.write("services: {a: {command: x, depends_on: nobody}}", "bad.yaml")
    stack.write(
        "services: {a: {command: no-such-program, ports: 18080}, b: {command: x, after: a}}", "ok.yaml"
    )
    stack.write("supervisor: {on_limit: escalate, max_restarts: 0}", "overlay.yaml")
    for arguments in "", "-f bad.yaml", "-f missing.yaml", "-f ok.yaml --host --strict":
        tour.command(f"check --json {arguments}".strip(), findings_in)
    tour.ask("simulate -f ok.yaml -f overlay.yaml --crash a")
    tour.command(
        "export kubernetes -f ok.yaml --image shop --namespace shop --replicas b=2 --workdir /srv",
        lambda out: including([item["kind"], item["metadata"]["name"]] for item in yaml.safe_load_all(out)),
    )
    for name, content in FOREIGN_FILES.items():
        stack.write(content, name)
        tour.command(f"import {name}", lambda out: list(yaml.safe_load(out)["services"]))


def boot(tour, supervisor):
    stack = tour.stack
    stack.write((RECORDED / "tour.yaml").read_bytes())
    stack.touch("watched")
    stack.up(program=[supervisor], env={"COPPICE_CONTAINMENT": "subreaper"})
    stack.wait_event("run_failed", "tick")
    for number in 1, 2:
        stack.wait_log(f"worker@{number}", f"worker worker@{number} {number} 127.0.0.1")


def commands(tour, supervisor):
    stack = tour.stack
    boot(tour, supervisor)
    for line in "status", "ls", "wait", "wait db --timeout 1m", "child which pool", "child count root":
        tour.ask(line)
    tour.command("logs --json -n 1 worker@2", json_lines)
    tour.command("logs --raw worker@1", str)
    for line in "stop cache", "start cache", "restart db", "scale worker 3", "signal db CONT":
        tour.ask(line)
    tour.command("child start session -- infinity", str)
    tour.command("child start pool extra --restart temporary --json -- sleep infinity", json.loads)
    for line in (
        "child terminate member",
        "child restart member",
        "child terminate member",
        "child delete member",
    ):
        tour.ask(line)
    for line in "stop nobody", "child delete db", "scale db many", "start broken", "up -d":
        tour.command(line)

    for name, state in ("once", "failed"), ("fragile", "backoff"):
        stack.kill(name)
        stack.wait_state(name, state)
    stack.kill("doomed")
    stack.wait_event("gave_up")
    stack.touch("finish")
    stack.wait_event("ended")
    tour.ask("start sick")
    stack.touch("sicken")
    stack.wait_state("sick", "failed")
    watcher = stack.pid("watcher")
    stack.write("new", "watched")
    stack.wait_replaced("watcher", watcher)
    stack.wait_replaced("api", stack.kill("api", signal.SIGTERM))
    tour.ask("stop cache")
    tour.ask("start patient --no-wait")
    stack.wait_log("slow", "deaf")
    tour.command("wait patient --timeout 10ms")
    tour.command("status --json", lambda out: json.loads(out)["services"])
    stack.touch("slow.ready")
    stack.wait_state("patient")
    tour.ask("stop slow --no-wait")
    tour.note("a row that is stopping", stack.wait_state("slow", "stopping"))
    stack.kill("slow")
    stack.wait_state("slow", "stopped")

    pid = stack.supervisor().pid
    tour.ask("down")
    wait_gone(pid)
    tour.command("events --json", lambda out: kinds_of_event(json_lines(out)))


def kinds_of_event(events):
    """Events without the services that they name, whose order is a matter of timing."""
    return including(event | ({"name": "<str>"} if event.get("name") else {}) for event in events)


def reloads(tour, supervisor):
    stack = tour.stack
    stack.define({"db": idle(), "api": idle("db"), "old": idle()})
    stack.up(program=[supervisor])
    stack.define({"db": idle(env={"V": "2"}), "api": idle("db"), "new": idle()})
    tour.request("reload", dry_run=True, overlays=[])
    for line in "reload --dry-run", "reload", "reload":
        tour.ask(line)
    stack.write("services: [broken")
    tour.command("reload")
    tour.request("reload")
    tour.note("reloaded", stack.wait_event("reloaded"))


def exits(tour, _):
    stack = tour.stack
    stack.define({"a": script("exit 7", restart="temporary")})
    tour.command("up -q --exit-with a")
    stack.define({"a": job("exit 7", restart="temporary"), "b": idle()})
    tour.command("up")
    tour.command("up -d --keep-going")
    tour.command("down")
    stack.define({"a": idle(ready="notify")})
    tour.command("up --timeout 10ms")
    tour.note("boot_failed", stack.wait_event("boot_failed"))
    stack.define({"a": idle()}, supervisor={"on_limit": "escalate", "max_restarts": 0})
    up = stack.foreground()
    stack.kill("a")
    tour.note("the root gives up", up.finish(None).returncode)
    up = stack.foreground()
    up.send_signal(signal.SIGTERM)
    tour.note("up is terminated", up.finish(None).returncode)


def protocol(tour, supervisor):
    stack = tour.stack
    boot(tour, supervisor)
    tour.request("graph", id=[7])
    tour.request("impact", name="db")
    for action in "crash", "restart", "stop":
        tour.request("impact", name="cache", action=action)
    with stack.connect() as subscriber:
        tour.note("subscribe", subscriber.call("subscribe"))
        tour.request("stop", names=["api"])
        tour.note("an event for a subscriber", subscriber.receive())
    for op in "start", "restart", "wait":
        tour.request(op, names=["api"])
    tour.request("scale", name="worker", count=1)
    tour.request("signal", name="worker", signal="CONT")
    tour.request("child_start", supervisor="session", args=["infinity"])
    tour.request(
        "child_start", supervisor="pool", name="extra", args=["sleep", "infinity"], restart="transient"
    )
    for op in "delete", "terminate", "restart", "terminate", "delete":
        tour.request(f"child_{op}", name="extra")
    for op in "child_which", "child_count":
        tour.request(op, supervisor="pool")
    tour.request("nonsense")
    tour.request("status", v=99)
    tour.request("stop", names=["nobody"])
    tour.request("start", names=["broken"])
    tour.note("too large", stack.request("status", padding="x" * 2**20))
    with stack.connect() as overtaken:
        overtaken.send("start", names=["slow"])
        stack.wait_log("slow", "deaf")
        tour.request("stop", names=["slow"], cast=True)
        stack.kill("slow")
        tour.note("superseded", overtaken.receive())
    tour.request("down")


def http(tour, supervisor):
    stack = tour.stack
    boot(tour, supervisor)
    web = Web(stack, "--listen", "127.0.0.1:0", "--allow-host", "tour.test", token="0123456789abcdef")
    for path in "status", "graph", "services/db", "services/db/impact", "services/cache/impact?action=stop":
        tour.fetch(web, f"GET /api/{path}")
    tour.fetch(web, "GET /api/services/worker@2/logs?limit=1")
    tour.fetch(web, "GET /api/history?limit=500", lambda text: kinds_of_event(json.loads(text)["events"]))
    tour.fetch(web, "GET /metrics", metrics_in)
    tour.fetch(web, "GET /", None, Authorization=None)
    tour.fetch(web, "HEAD /api/status", None, Host="tour.test")
    with web.stream("/api/services/worker@1/logs?follow=true") as lines:
        tour.note("a followed line", next(lines))
    with web.stream("/api/events") as events:
        tour.fetch(web, "POST /api/services/api/stop")
        tour.note("a streamed event", next(events))
    for path in "api/start", "api/restart", "api/restart?wait=false", "broken/start", "nobody/stop":
        tour.fetch(web, f"POST /api/services/{path}")
    for line in "GET /api/history?limit=many", "GET /api/nonsense", "GET /api/services/api/stop":
        tour.fetch(web, line)
    tour.fetch(web, "GET /api/status", Authorization=None)
    tour.fetch(web, "GET /api/status", Origin="http://other.test")
    pid = stack.supervisor().pid
    stack.run("down")
    wait_gone(pid)
    tour.fetch(web, "GET /api/status")
    tour.fetch(web, "GET /metrics", metrics_in)
    web.stop()


TOURS = {tour.__name__: tour for tour in (usage, files, exits, commands, reloads, protocol, http)}


def take_tour(name, stack, client, supervisor):
    """The answers that the commands of one build get from the supervisor of another, or of the same."""
    stack.binary = client
    tour = Tour(stack)
    TOURS[name](tour, supervisor)
    return tour.answers
