"""`why` and `graph`."""

import json
import re
import subprocess

import pytest
import yaml
from harness import REPO

MIXED = """
    services:
      db: {command: x}
      a: {command: x, depends_on: db}
      b: {command: x}
      api: {command: x, depends_on: store}
      worker: {command: x, depends_on: [api, db], replicas: 2}
      s: {command: x, shares_state_with: t}
      t: {command: x, after: api}
    groups:
      store: {children: [a, b], strategy: one_for_all}
    """


def test_why_gives_the_chain_with_its_lines(stack):
    stack.write(MIXED)
    assert stack.run("why", "api", "db").out.splitlines() == [
        "api -> store -> a -> db",
        "  coppice.yaml:5:33: 'api' depends_on 'store'",
        "  coppice.yaml:10:22: group 'store' contains 'a'",
        "  coppice.yaml:3:31: 'a' depends_on 'db'",
    ]
    assert stack.json("why", "worker@2", "db") == {
        "chain": ["worker", "db"],
        "edges": [{"from": "worker", "to": "db", "kind": "depends_on", "file": "coppice.yaml", "line": 6}],
    }
    assert stack.json("why", "store", "db")["chain"] == ["store", "a", "db"]


@pytest.mark.parametrize(
    "a, b, hint",
    [
        ("b", "s", ""),
        ("db", "db", ""),
        ("store", "b", ""),
        ("db", "worker", "; it is the other way round: worker -> db"),
        ("t", "api", "; it only starts after it: t -> api"),
    ],
)
def test_why_without_a_chain_exits_1(stack, a, b, hint):
    stack.write(MIXED)
    why = stack.run("why", a, b, "--json", code=1)
    assert json.loads(why.out) == {"chain": [], "edges": []}
    assert json.loads(why.err)["error"]["message"] == f"'{a}' does not depend on '{b}'{hint}"


def test_bad_usage(stack):
    stack.write(MIXED)
    assert "did you mean 'worker'?" in stack.run("why", "wroker", "db", code=2).err
    assert "use dot or mermaid" in stack.run("graph", "--format", "svg", code=2).err


class Picture:
    """What Graphviz makes of the output. A box is known by the set of its lines."""

    def __init__(self, stack, *args):
        dot = stack.run("graph", *args).out
        laid_out = subprocess.run(["dot", "-Tjson"], input=dot, text=True, capture_output=True, check=True)
        assert laid_out.stderr == ""
        graph = json.loads(laid_out.stdout)
        things = graph["objects"]
        self.lines = {t["name"]: [op["text"] for op in t.get("_ldraw_", []) if "text" in op] for t in things}
        self.clusters = {
            self.lines[t["name"]][0]: {things[i]["name"] for i in t["nodes"]} for t in things if "nodes" in t
        }
        self.boxes = [self.lines[t["name"]] for t in things if "nodes" not in t]
        self.edges = {
            (things[edge["tail"]]["name"], things[edge["head"]]["name"]): edge.get("style", "solid")
            for edge in graph.get("edges", [])
        }

    def needs(self):
        return {(a, b) for tail, head in self.edges for a in self.lines[tail] for b in self.lines[head]}


def test_dot_has_clusters_and_tells_the_edges_apart(stack):
    stack.write(MIXED)
    picture = Picture(stack)
    assert picture.clusters == {
        "domain:db": {"db", "store", "a", "b", "api", "worker"},
        "store (one_for_all)": {"store", "a", "b"},
        "domain:shared:s": {"s", "t"},
        "shared:s (one_for_all)": {"s", "t"},
    }
    assert picture.edges == {
        ("a", "db"): "solid",
        ("api", "store"): "solid",
        ("worker", "api"): "solid",
        ("worker", "db"): "solid",
        ("t", "api"): "dashed",
        ("b", "a"): "dotted",
        ("s", "t"): "bold",
    }
    assert picture.lines["worker"] == ["worker × 2"]


def test_json_lists_nodes_and_edges(stack):
    stack.write(MIXED)
    graph = stack.json("graph")
    assert {"name": "a", "kind": "service", "in": "store"} in graph["nodes"]
    assert {edge["kind"] for edge in graph["edges"] if edge["from"] in "bst"} == {
        "listed_order",
        "shares_state_with",
        "after",
    }


def closure(edges):
    while more := {(a, d) for a, b in edges for c, d in edges if b == c} - edges:
        edges = edges | more
    return edges


@pytest.mark.parametrize("graph, boxes, arrows", [("sentry", 17, 21), ("opentelemetry-demo", 20, 34)])
def test_a_crowded_picture_is_simplified_and_loses_nothing(stack, graph, boxes, arrows):
    path = REPO / "test/graphs" / f"{graph}.yaml"
    services = yaml.safe_load(path.read_text())["services"]
    needs = {(name, needed) for name, service in services.items() for needed in service.get("depends_on", [])}

    picture = Picture(stack, "-f", path)
    assert (len(picture.boxes), len(picture.edges)) == (boxes, arrows)
    assert sorted(sum(picture.boxes, [])) == sorted(services)
    assert picture.needs() <= needs and closure(picture.needs()) == closure(needs)

    complete = stack.run("graph", "-f", path, "--all-edges").out
    assert set(re.findall(r'"(.*)" -> "(.*)"', complete)) == needs
    for view in ["--format", "mermaid"], ["--tree"], ["--tree", "--format", "mermaid"]:
        words = re.split(r'"|<br>|\\l', stack.run("graph", "-f", path, *view).out)
        assert set(services) <= set(words)


def test_the_tree_numbers_the_children_whose_order_matters(stack):
    stack.write("services: {a: {command: x}, b: {command: x, depends_on: a}}")
    assert set(Picture(stack, "--tree").edges) == {("root", "domain:a"), ("domain:a", "a"), ("domain:a", "b")}
    assert stack.run("graph", "--tree", "--format", "mermaid").out.splitlines() == [
        "flowchart TB",
        '    n0["root<br>one_for_one"]',
        '    n1["domain:a<br>rest_for_one"]',
        '    n2("a")',
        '    n3("b")',
        "  n0 --- n1",
        "  n1 ---|1| n2",
        "  n1 ---|2| n3",
    ]


def test_names_stay_text(stack):
    names = ["end", "node", "subgraph", "1.", "a--b", "_x_", "www.a", "a.b_c"]
    stack.write({"name": '"]; x', "services": {name: {"command": '"\n'} for name in names}})
    assert Picture(stack).boxes == [[name] for name in names]
    labels = re.findall(r'n\d+\("(.*)"\)', stack.run("graph", "--format", "mermaid").out)
    assert labels == ["end", "node", "subgraph", "1#46;", "a--b", "#95;x#95;", "www#46;a", "a.b_c"]


def test_the_manual_shows_the_real_output(stack):
    page = (REPO / "docs/graph.md").read_text()
    stack.write(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    sessions = re.findall(r"```console\n\$ coppice (.*?)\n(.*?)```", page, re.S)
    assert len(sessions) == 2
    for command, output in sessions:
        assert stack.run(*command.split()).out == output
