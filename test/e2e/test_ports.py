"""Named and automatic ports, their variables, and `coppice port`."""

import socket
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from harness import Stack

SHOW = "env | grep -e ^COPPICE_PORT -e ^URL | sort; echo ready; exec sleep infinity"


def shows(**keys):
    return {"command": SHOW, "ready": {"log": "^ready"}, **keys}


def variables(stack, name):
    return dict(line.split("=", 1) for line in stack.log(name) if "=" in line)


def port(stack, *args):
    return int(stack.run("port", *args).out)


def test_variables_are_set_for_the_service_and_where_they_are_mentioned(stack):
    debug, plain = stack.free_port(), stack.free_port()
    stack.define(
        {
            "web": shows(
                env={"URL": "h:${COPPICE_PORT_MY_API_HTTP}"}, stop_command="test $COPPICE_PORT_DB = 0"
            ),
            "my-api": shows(ports={"http": "auto", "debug": debug}),
            "db": shows(ports="${PORT}", env={"PORT": str(plain)}),
            "own": shows(ports={"a": "${P}"}, env={"P": str(plain + 1), "URL": "${COPPICE_PORT_OWN_A}"}),
        }
    )
    stack.up()
    http = port(stack, "my-api")
    first, last = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    assert http > 1024 and not first <= http <= last
    assert variables(stack, "my-api") == {
        "COPPICE_PORT_MY_API": str(http),
        "COPPICE_PORT_MY_API_HTTP": str(http),
        "COPPICE_PORT_MY_API_DEBUG": str(debug),
    }
    assert variables(stack, "web") == {
        "URL": f"h:{http}",
        "COPPICE_PORT_MY_API_HTTP": str(http),
        "COPPICE_PORT_DB": str(plain),
    }
    assert variables(stack, "db") == {}
    assert variables(stack, "own")["URL"] == str(plain + 1)
    assert stack.row("my-api")["ports"] == [http, debug]
    assert stack.json("port", "my-api", "debug") == {"port": debug}
    assert "it has http, debug" in stack.run("port", "my-api", "htp", code=2).err
    assert "has no TCP port" in stack.run("port", "web", code=2).err
    assert "did you mean 'web'" in stack.run("port", "wbe", code=2).err


def test_config_keeps_a_port_of_an_expanded_file_as_its_variable(stack):
    stack.write("URL=db:$COPPICE_PORT_DB\n", "app.env")
    api = {"command": ["x", "${URL}"], "env_file": {"path": "app.env", "expand": True}}
    stack.define({"db": shows(ports="auto"), "api": api})
    api = stack.json("config", "--show-secrets")["services"]["api"]
    assert api["env"]["URL"] == api["command"][1] == "db:${COPPICE_PORT_DB}"


def test_a_port_that_is_left_as_text_is_a_warning(stack):
    stack.write("URL=db:${COPPICE_PORT_DB}\n", "app.env")
    stack.define(
        {
            "db": {"command": ["sh", "-c", "serve $COPPICE_PORT_DB"], "ports": "auto"},
            "list": {"command": ["x", "--port=$COPPICE_PORT_DB"]},
            "bare": {"command": "x", "env": {"PORT": "$COPPICE_PORT_DB"}},
            "file": {"command": "x", "env_file": "app.env"},
        }
    )
    assert [finding["message"].split(",")[0] for finding in stack.json("check")["findings"]] == [
        "'list' gets the text $COPPICE_PORT_DB as an argument",
        "'bare' gets the text $COPPICE_PORT_DB in PORT",
        "'file' gets the text $COPPICE_PORT_DB in URL",
    ]


def test_a_port_is_kept_through_reload_adoption_and_down_while_it_is_free(stack):
    stack.define({"api": shows(ports="auto")})
    stack.up()
    number, pids = port(stack, "api"), stack.pids()
    with socket.create_server(("127.0.0.1", number)):
        stack.run("reload")
        stack.kill_supervisor()
        (stack.state_dir / "persistent.json").unlink()
        stack.up()
        assert (port(stack, "api"), stack.pids()) == (number, pids)
    stack.run("down")
    stack.up()
    assert port(stack, "api") == number
    stack.run("down")
    with socket.create_server(("127.0.0.1", number)):
        stack.up()
        assert port(stack, "api") != number


def test_each_replica_has_its_own_port_unless_it_is_held(stack):
    ports = {"http": "auto", "debug": "auto"}
    stack.define({"api": shows(replicas=2, ports=ports, listen="${COPPICE_PORT_API_HTTP}")})
    stack.up()
    stack.run("scale", "api", "3")
    names = ["api@1", "api@2", "api@3"]
    debug = [port(stack, name, "debug") for name in names]
    assert len(set(debug)) == 3 and len({port(stack, name, "http") for name in names}) == 1
    assert [int(variables(stack, name)["COPPICE_PORT_API_DEBUG"]) for name in names] == debug
    with socket.create_server(("127.0.0.1", debug[2])):
        stack.kill_supervisor()
        stack.up()
        assert [port(stack, name, "debug") for name in names] == debug


def test_an_instance_of_a_template_gives_its_ports_back_when_it_goes(stack):
    stack.define({"session": shows(template=True, ports={"http": "auto", "debug": "auto"})})
    stack.up()
    claims, kept = stack.home / ".local/state/coppice/.ports", stack.state_dir / "persistent.json"
    for _ in range(2):
        stack.run("child", "start", "session")
    before = set(claims.iterdir()), kept.read_text()
    stack.run("child", "start", "session")
    assert len(set(claims.iterdir()) - before[0]) == 2
    stack.run("child", "terminate", "session@3")
    assert (set(claims.iterdir()), kept.read_text()) == before


def test_a_port_that_another_stack_keeps_is_not_given_out(stack):
    stack.define({"api": shows(ports="auto")})
    stack.up()
    number = port(stack, "api")
    stack.run("down")
    claim = stack.home / f".local/state/coppice/.ports/{number}"
    assert claim.readlink() == stack.state_dir
    claim.unlink()
    claim.symlink_to(stack.scratch)
    stack.up()
    assert port(stack, "api") != number


def test_two_copies_of_a_project_run_at_once(stack):
    api = {
        "command": [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "${COPPICE_PORT_API}"],
        "ports": {"http": "auto"},
        "ready": {"http": "http://127.0.0.1:${COPPICE_PORT_API_HTTP}/"},
    }
    with Stack() as other:
        other.env["HOME"] = stack.env["HOME"]
        for copy in stack, other:
            copy.define({"api": api})
            copy.write(str(copy.dir), "where")
            copy.run("check")
            copy.up()
        for copy in stack, other:
            with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port(copy, 'api')}/where") as reply:
                assert reply.read().decode() == str(copy.dir)


@pytest.mark.parametrize(
    "services, words",
    [
        (
            "a: {command: x, ports: {b: 1}}, a-b: {command: x, ports: 2}",
            "COPPICE_PORT_A_B would stand for two",
        ),
        ("a: {command: x, ports: {b-c: 1, b_c: 2}}", "COPPICE_PORT_A_B_C would stand for two"),
        ("a: {command: x, ports: {b: 1}, listen: {b: 2}}", "COPPICE_PORT_A_B has no one number"),
        ("a: {command: 'x $COPPICE_PORT_A_HTP', ports: {http: 1}}", "did you mean 'COPPICE_PORT_A_HTTP'"),
        ("a: {command: ['${COPPICE_PORT_A}']}", "COPPICE_PORT_A names no port"),
        ("a: {command: x, ports: '${COPPICE_PORT_A}'}", "COPPICE_PORT_A has no one number"),
        ("a: {command: x, ports: {http: any}}", "must be auto or whole numbers from 1 to 65535"),
    ],
)
def test_errors(stack, services, words):
    stack.write(f"services: {{{services}}}")
    assert words in stack.run("check", code=2).output


def test_run_gets_the_port_of_an_instance_that_scale_has_added(stack):
    stack.define({"api": {"command": ["sleep", "infinity"], "ports": "auto", "replicas": 1}})
    stack.up()
    stack.run("scale", "api", "2")
    port_of = ("--", "printenv", "COPPICE_PORT_API")
    assert stack.run("run", "api@2", *port_of).out == stack.run("port", "api@2").out
    assert int(stack.run("run", "api@3", *port_of).out) >= 60000
