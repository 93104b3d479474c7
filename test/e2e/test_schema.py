"""`schema` and `init`."""

import json
import re

import jsonschema
import pytest
import yaml

from harness import REPO

SCHEMA_FILE = REPO / "specs/coppice.schema.json"
SCHEMA = json.loads(SCHEMA_FILE.read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
SERVICE_KEYS = SCHEMA["properties"]["services"]["anyOf"][0]["additionalProperties"]["properties"]

# Values of every shape, each tried under every key of a service.
SAMPLES = [
    *(None, True, "No", 0, 7, -1, 1.5, 300_000, "12", "", "db", "1m30s", "30s1m", "sigint", "${NO_SUCH:-7}"),
    *("Infinity", "none", "NOTIFY", "transient", "A=1", [], ["db"], ["A=1"], [7], [["db"]], [{"a": 1}], {}),
    *(
        {"a": "b"},
        {"a": ["b"]},
        {"a=b": 1},
        {"x-a": 1},
        {"core": "1 MiB"},
        {"core": "1M"},
        {"interval": "1s"},
    ),
    *({"tcp": 80}, {"tcp": "[::1]:80"}, {"tcp": "db"}, {"tcp": 0}, {"tcp": 1, "exec": "x"}, {"log": "x"}),
    *({"tcp": None, "exec": ["x"]}, {"http": "http://a/"}, {"http": "https://a/"}, {"tcp": 1, "failures": 0}),
]
# What a schema cannot know: other entries, other keys, the disk, and the values of variables.
NOT_ABOUT_SHAPE = re.compile(
    r"which is no service or group|is only for|cannot read|is no schedule|listens on"
)


def test_the_kept_schema_is_current_and_valid(stack):
    assert (
        stack.run("schema").out == SCHEMA_FILE.read_text()
    ), "run: coppice schema > specs/coppice.schema.json"
    jsonschema.Draft7Validator.check_schema(SCHEMA)


def test_it_accepts_every_example():
    examples = [*REPO.glob("examples/**/coppice.yaml"), *REPO.glob("test/graphs/*.yaml")]
    assert examples
    for example in *examples, REPO / "test/fuzz/corpus/stack/every-key":
        VALIDATOR.validate(yaml.safe_load(example.read_text()))


def test_it_agrees_with_check_on_the_shape_of_every_service_key(stack):
    cases = [{"command": "x", key: sample} for key in SERVICE_KEYS for sample in SAMPLES]
    lines = "".join(f"  s{number}: {json.dumps(case)}\n" for number, case in enumerate(cases))
    stack.write("services:\n  db: {command: x}\n" + lines)
    findings = stack.json("check", code=2)["findings"]
    refused = {each["line"] - 3 for each in findings if not NOT_ABOUT_SHAPE.search(each["message"])}
    undecided = {each["line"] - 3 for each in findings} - refused
    disagreements = [
        case
        for number, case in enumerate(cases)
        if VALIDATOR.is_valid({"services": {"a": case}}) == (number in refused)
        and number not in undecided
        and not (number in refused and "${" in str(case))
    ]
    assert disagreements == []


def test_it_agrees_with_check_on_the_rest_of_the_file(stack):
    services = {"services": {"a": {"command": "x"}}}
    good = [
        {"logs": "none", "x-a": [1], "on_failure": ["x"], "name": 7, "defaults": {"shutdown": "1s"}},
        {
            "logs": {"keep": 0, "max_size": "1MB"},
            "supervisor": {"max_seconds": 0.5, "backoff": {"max": "1m"}},
        },
        {"groups": {"g": {"children": "a", "start": "Parallel"}, "x-note": 1}},
        {"rules": [{"protect": "a"}, {"max_impact": 1, "of": ["*"]}, {"forbid": {"from": "a", "to": ["a"]}}]},
    ]
    bad = [
        *({"services": value} for value in (None, {}, [], {"a": None}, {"a": "x"}, {"a": {}})),
        *({"services": {name: {"command": "x"}}} for name in ("root", "-a", "a b", "a" * 101)),
        *({"groups": {"g": value}} for value in ({}, {"children": "a", "strategy": "x"}, {"command": "x"})),
        *({"defaults": value} for value in ([], {"command": "x"}, {"after": "a"}, {"shutdown": 5})),
        *({"supervisor": value} for value in ({"max_seconds": 0}, {"backoff": "1s"}, {"on_limit": "x"})),
        *({"rules": [rule]} for rule in ({}, "a", {"protect": "a", "of": "a"}, {"forbid": {"to": "a"}})),
        *({"logs": "all"}, {"logs": {"keep": -1}}, {"version": 3}, {"name": []}),
    ]
    for keys in good + bad:
        stack.write({**services, **keys})
        stack.run("check", code=0 if keys in good else 2)
        assert VALIDATOR.is_valid({**services, **keys}) == (keys in good), keys


def test_the_manual_has_every_key():
    manual = (REPO / "docs/file.md").read_text()
    keys = set(re.findall(r'"(\w+)": \{\s+"description": "', SCHEMA_FILE.read_text()))
    assert keys >= set(SERVICE_KEYS)
    assert [key for key in keys if f"`{key}`" not in manual] == []


def test_init_writes_a_file_that_runs_and_names_its_schema(stack):
    stack.run("init")
    schema = re.match(r"# yaml-language-server: \$schema=(.+)", stack.read("coppice.yaml"))[1]
    jsonschema.validate(yaml.safe_load(stack.read("coppice.yaml")), json.loads(stack.read(schema)))
    assert stack.run("check", "--strict", "--host").err == ""
    assert stack.json("config")["supervisor"] == {"restart_scope": "dependents"}
    stack.up(env={"USER": "ann"})
    stack.wait_log("app", "hello, ann")
    assert stack.crash("db") == {"db", "app"}


@pytest.mark.parametrize("name", ["coppice.yaml", "coppice.yml"])
def test_init_never_overwrites_or_hides_a_file(stack, name):
    stack.write("mine", name)
    assert stack.run("init", code=1).err == f"coppice: {name} already exists, and is left as it is\n"
    assert [(path.name, path.read_text()) for path in stack.dir.iterdir()] == [(name, "mine")]
