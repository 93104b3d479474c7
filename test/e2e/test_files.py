"""A stack in several files: include, profiles, COPPICE_FILE, the forms of env_file, and `config`."""

import json

import pytest
import yaml
from harness import wait_until

IDLE = {"command": ["sleep", "infinity"]}
MASK = "********"


def telling(words, **keys):
    return {"command": f'echo "{words}" >told; exec sleep infinity', **keys}


def told(stack, folder="."):
    return wait_until(lambda: stack.read(f"{folder}/told")).strip()


def resolved(stack, *args, **options):
    return stack.json("config", "--show-secrets", *args, **options)["services"]


@pytest.fixture
def monorepo(stack):
    stack.define(
        {"db": telling("$WHO $LEVEL $ROOT")}, include="web/coppice.yaml", defaults={"env": {"LEVEL": "top"}}
    )
    stack.write("WHO=root\nROOT=only\n", ".env")
    web = {
        "defaults": {"env": {"LEVEL": "web"}},
        "services": {"ui": telling("$WHO $LEVEL $ROOT", depends_on="db")},
    }
    stack.write(web, "web/coppice.yaml")
    stack.write("WHO=front\n", "web/.env")
    return stack


def test_an_included_file_keeps_its_folder_defaults_and_dotenv(monorepo):
    monorepo.up()
    assert (told(monorepo), told(monorepo, "web")) == ("root top only", "front web")
    monorepo.write("WHO=changed\n", "web/.env")
    assert monorepo.status()["changed_files"] == [f"{monorepo.dir}/web/.env"]
    assert [(c["name"], c["variables"]) for c in monorepo.json("reload")["changes"]] == [("ui", ["WHO"])]


def test_down_stops_the_orphans_of_an_included_file_that_is_gone(monorepo):
    monorepo.up()
    monorepo.kill_supervisor()
    monorepo.remove("web/coppice.yaml")
    monorepo.run("down")
    assert not monorepo.processes()


def test_an_included_service_is_adopted(monorepo):
    monorepo.up()
    pid = monorepo.row("ui")["pid"]
    monorepo.kill_supervisor()
    monorepo.up()
    assert monorepo.row("ui")["pid"] == pid


def test_commands_in_an_included_folder_find_the_stack(monorepo):
    there = {"env": {"COPPICE_STATE_DIR": None}, "cwd": monorepo.dir / "web"}
    up = monorepo.spawn("up", env=there["env"])
    up.wait_output("the stack is up")
    assert [row["name"] for row in monorepo.json("status", **there)["services"]] == ["db", "ui"]
    assert "2 services" in monorepo.run("check", **there).out
    assert f"coppice down -f {monorepo.dir}/coppice.yaml" in monorepo.run("down", code=1, **there).err
    monorepo.run("down", env=there["env"])
    up.finish()


def test_an_included_folder_finds_its_stack_while_that_is_down(monorepo):
    monorepo.env.pop("COPPICE_STATE_DIR")
    there = {"cwd": monorepo.dir / "web"}
    assert "2 services" in monorepo.run("check", **there).out
    assert monorepo.run("run", "ui", "--", "printenv", "WHO", **there).out == "front\n"
    assert "db" in monorepo.run("events", **there).out
    monorepo.run("down", code=4, **there)

    monorepo.write({"services": {"ui": IDLE}}, "web/coppice.yaml")
    assert "1 service" in monorepo.run("check", **there).out
    assert "db" in monorepo.run("events", **there).out


def test_up_says_that_an_included_file_already_runs_by_itself(monorepo):
    monorepo.env.pop("COPPICE_STATE_DIR")
    monorepo.write({"services": {"ui": IDLE}}, "web/coppice.yaml")
    part = monorepo.spawn("up", cwd=monorepo.dir / "web")
    part.wait_output("the stack is up")
    whole = monorepo.spawn("up")
    whole.wait_output("web/coppice.yaml is already running by itself")
    whole.wait_output("the stack is up")
    monorepo.run("down", "-f", "web/coppice.yaml")
    part.finish()
    monorepo.run("down")
    whole.finish()


def test_ports_are_shared_between_files(stack):
    stack.define({"ui": telling("$COPPICE_PORT_API")}, include="api/c.yaml")
    stack.write({"services": {"api": {**IDLE, "ports": {"http": "${PORT}"}}}}, "api/c.yaml")
    port = stack.free_port()
    stack.write(f"PORT={port}", "api/.env")
    stack.up()
    assert told(stack) == str(port)


def test_an_overlay_changes_an_included_service(monorepo):
    monorepo.write(
        {"services": {"ui": {"env": {"MORE": "1"}, "creates": "out", "ready": "exit"}}}, "dev.yaml"
    )
    ui = resolved(monorepo, "-f", "coppice.yaml", "-f", "dev.yaml")["ui"]
    assert ui["env"] == {"WHO": "front", "LEVEL": "web", "MORE": "1"}
    assert (ui["dir"], ui["creates"]) == (f"{monorepo.dir}/web", f"{monorepo.dir}/out")


@pytest.mark.parametrize(
    "included, line, message",
    [
        (
            "\ninclude: ../coppice.yaml",
            2,
            "these files include each other: {0}/coppice.yaml -> {0}/web/a.yaml -> {0}/coppice.yaml",
        ),
        ("services:\n  db: {command: x}", 2, "'db' is defined in two files; the other is coppice.yaml:2"),
        ("include:\n- gone.yaml", 2, "cannot read {0}/web/gone.yaml: No such file or directory"),
        ("services:\n  ui:\n    comand: x", 3, "unknown key 'comand' in a service; did you mean 'command'?"),
    ],
)
def test_an_error_is_placed_in_the_included_file(stack, included, line, message):
    stack.write("include: web/a.yaml\nservices: {db: {command: x}}")
    stack.write(included.encode(), "web/a.yaml")
    (finding,) = stack.json("check", code=2)["findings"]
    assert (finding["file"], finding["line"]) == (f"{stack.dir}/web/a.yaml", line)
    assert finding["message"] == message.format(stack.dir)


def test_a_file_that_is_included_twice_counts_once(stack):
    stack.write({"include": ["a/c.yaml", "shared.yaml"]})
    stack.write({"include": "../shared.yaml"}, "a/c.yaml")
    stack.write({"services": {"db": IDLE}}, "shared.yaml")
    assert list(resolved(stack)) == ["db"]


def test_profiles_select_and_hold_through_a_reload(stack):
    services = {
        "api": {**IDLE, "depends_on": "needed"},
        "needed": {**IDLE, "profiles": "other"},
        "debugger": {**IDLE, "profiles": ["debug", "all"], "depends_on": "api"},
        "unused": {**IDLE, "profiles": "other"},
    }
    stack.define(services)
    assert (
        "no service has the profile 'debgu'; did you mean 'debug'?"
        in stack.run("up", "--profile", "debgu", code=2).err
    )
    assert "debugger" not in stack.json("impact", "api")["restarts"]
    assert "debugger" in stack.json("impact", "api", "--profile", "debug")["restarts"]
    stack.up("--profile", "debug")
    stack.define({**services, "new": {**IDLE, "profiles": "debug"}, "idle": {**IDLE, "profiles": "other"}})
    stack.run("reload")
    assert {name for name, state in stack.states().items() if state == "running"} == {
        "api",
        "needed",
        "debugger",
        "new",
    }
    assert "did you mean 'other'" in stack.run("up", "-d", "--reload", "--profile", "ohter", code=2).err
    stack.run("up", "-d", "--reload", "--profile", "other")
    assert set(stack.states().values()) == {"running"}


def test_coppice_file_names_the_files(stack):
    stack.define({"a": IDLE})
    stack.write({"services": {"b": IDLE}}, "mine.yaml")
    stack.write("COPPICE_FILE=coppice.yaml:mine.yaml\n", ".env")
    (stack.dir / "below").mkdir()
    assert list(resolved(stack, cwd=stack.dir / "below")) == ["a", "b"]
    assert stack.run("run", "a", "--", "sh", "-c", "echo ${COPPICE_FILE-unset}").out == "unset\n"
    assert list(resolved(stack, env={"COPPICE_FILE": "mine.yaml"})) == ["b"]
    assert list(resolved(stack, "-f", "coppice.yaml", env={"COPPICE_FILE": "mine.yaml"})) == ["a"]


def test_commands_say_if_the_running_stack_has_more_overlays(stack):
    stack.define({"a": IDLE})
    stack.write({"services": {"b": IDLE}}, "dev.yaml")
    both = ["-f", "coppice.yaml", "-f", "dev.yaml"]
    stack.up(*both)
    for command in ["check"], ["impact", "a"], ["plan"]:
        assert "also has the overlay dev.yaml" in stack.run(*command).err
    assert not stack.run("check", *both).err


def test_an_env_file_may_be_missing_or_expanded(stack):
    stack.write(b"A=one\r\nB=$A/${OUT} # c\nC='$A'\nD=\"${NO:-$$} \\$A $A\"\nE=$$A$\nOUT=$OUT!\n", "x.env")
    files = [{"path": "gone.env", "required": False}, {"path": "x.env", "expand": True}]
    stack.define({"a": {**IDLE, "env_file": files}, "plain": {**IDLE, "env_file": {"path": "x.env"}}})
    services = resolved(stack, env={"OUT": "side"})
    assert services["a"]["env"] == {
        "A": "one",
        "B": "one/side",
        "C": "$A",
        "D": "$$ $A one",
        "E": "$A$",
        "OUT": "side!",
    }
    assert services["plain"]["env"]["OUT"] == "$OUT!"
    assert "x.env:2:6: error: the variable OUT is not set" in stack.run("check", code=2).err


@pytest.mark.parametrize("word", ["false", "no"])
def test_a_dotenv_that_no_service_gets_may_be_in_any_syntax(stack, word):
    stack.write("not: dotenv\n", ".env")
    stack.write(f"defaults: {{dotenv: {word}}}\nservices: {{a: {{command: x}}}}\n")
    stack.run("check")


SECRETS = """
    defaults: {env: {URL: "db://${PASSWORD}@host"}, shutdown: 1s, creates: only-for-jobs}
    services:
      api:
        command: [serve, "--url=${URL}", "${TOKEN}", "${UNSET:-plain}", "$${literal}", "${PORT}"]
        env: {PORT: "80${COPPICE_REPLICA}"}
        env_file: api.env
        replicas: 2
        ready: {http: "http://localhost/${KEY}"}
      shell: {command: 'sleep ${TIME:-99}', depends_on: g, dotenv: false, env: {URL: none}}
      member: {command: [sleep, infinity], restart: temporary}
    groups: {g: {children: [member], max_restarts: 7}}
"""


@pytest.fixture
def secrets(stack):
    stack.write(SECRETS)
    stack.write("PASSWORD=hunter1\n", ".env")
    stack.write("KEY=hunter2\n", "api.env")
    stack.env["TOKEN"] = "hunter3"
    return stack


def test_config_masks_what_came_from_outside(secrets):
    text = secrets.run("config").out
    assert "hunter" not in text and yaml.safe_load(text) == secrets.json("config")
    assert secrets.json("config", "api")["services"] == {
        "api": {
            "command": [
                "serve",
                f"--url=db://{MASK}@host",
                MASK,
                "plain",
                "$${literal}",
                "80${COPPICE_REPLICA}",
            ],
            "env": {
                "PASSWORD": MASK,
                "KEY": MASK,
                "URL": f"db://{MASK}@host",
                "PORT": "80${COPPICE_REPLICA}",
            },
            "ready": {"http": f"http://localhost/{MASK}"},
            "replicas": 2,
            "shutdown": "1s",
            "dir": str(secrets.dir),
            "dotenv": False,
        }
    }


def test_config_with_secrets_is_the_same_stack(secrets):
    secrets.write(SECRETS.replace("serve,", "sh, -c, exec sleep infinity,").replace("ready:", "x-ready:"))
    secrets.up()
    secrets.write(secrets.run("config", "--show-secrets").out)
    secrets.remove("api.env")
    result = secrets.json("reload", "--dry-run")
    assert (result["changes"], result["updated"]) == ([], [])


@pytest.mark.parametrize(
    "keys, hint",
    [
        ({"healthcheck": {}}, "did you mean 'ready'?"),
        ({"restart": "no"}, "did you mean 'temporary'?"),
        ({"restart": "on-failure"}, "did you mean 'transient'?"),
        ({"image": "redis"}, "'coppice import' converts a Compose file"),
        ({"depends_on": {"b": {"condition": "service_healthy"}}}, "until its dependency is 'ready'"),
        ({"ready": {"tcp": "$PORT"}}, "a variable needs braces: ${PORT}"),
    ],
)
def test_another_tools_word_leads_to_the_right_one(stack, keys, hint):
    stack.define({"a": {**IDLE, **keys}, "b": IDLE})
    assert hint in stack.run("check", code=2).err


def test_under_json_an_error_is_json(stack):
    def error(*args, code):
        command = stack.run(*args, "--json", code=code)
        failure = json.loads(command.err)
        assert not command.out and failure["ok"] is False and failure["error"]["message"]
        return failure["error"]["code"]

    stack.define({"a": {}})
    assert error("plan", code=2) == "bad_file"
    assert error("status", code=4) == "no_stack"
    assert error("status", "--nonsense", code=2) == error("nonsense", code=2) == "bad_request"
    stack.define({"a": IDLE})
    stack.up()
    assert (
        error("restart", "b", code=1)
        == error("status", "b", code=1)
        == error("impact", "b", code=2)
        == error("port", "b", code=2)
        == "not_found"
    )
