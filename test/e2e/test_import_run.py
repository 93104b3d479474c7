"""Imported stacks do what their sources did."""

import json
import shlex

import pytest
from importing import AWKWARD, convert

from harness import wait_until

# `record FILE ARG...` notes its arguments, and stays.
RECORD = """
    #!/bin/sh
    file=$1; shift
    printf '%s\\0' "$@" >"$file.new" && mv "$file.new" "$file"
    exec sleep infinity
    """
# Stands in for the client, so that no engine is ever asked.
DOCKER = """
    #!/bin/sh
    printf '%s\\0' "$@" >"docker-$1"
    case $1 in
    run) printf %s "$PASSWORD" >password; echo $$ >container; exec sleep infinity ;;
    network) flock -n . true || touch network-locked ;;
    exec) test -s container ;;
    inspect) test -s container && echo healthy ;;
    stop) kill "$(cat container)" ;;
    esac
    """


@pytest.fixture
def stack(stack):
    stack.write(RECORD, "record", mode=0o755)
    stack.write(DOCKER, "bin/docker", mode=0o755)
    stack.env["PATH"] = f"{stack.dir / 'bin'}:{stack.env['PATH']}"
    return stack


def recorded(stack, name):
    return wait_until(lambda: stack.read(name), name).split("\0")[:-1]


def test_compose(stack):
    convert(
        stack,
        """
        services:
          api:
            command: sh -c 'cat migrated >api; exec sleep infinity'
            restart: always
            depends_on: {migrate: {condition: service_completed_successfully}, db: {restart: true}}
          migrate:
            command: [cp, listening, migrated]
            depends_on: {db: {condition: service_healthy}}
          db:
            command: [sh, -c, "echo $$GREETING >new; mv new listening; exec sleep infinity"]
            environment: {GREETING: hello $WHO}
            restart: unless-stopped
            healthcheck: {test: test -e listening}
          other: {command: sleep infinity, restart: always, depends_on: [db]}
          debug: {command: sleep infinity, profiles: [debug]}
        """,
    )
    stack.up(env={"WHO": "you"})
    stack.wait_line("api", "hello you")
    assert stack.states() == {
        **dict.fromkeys(["api", "db", "other"], "running"),
        "migrate": "done",
        "debug": "stopped",
    }
    assert stack.crash("db") == {"db", "api"}


def test_arguments_arrive_as_they_were_typed(stack):
    words = [text.replace("$", "$$") for text in AWKWARD]
    services = {
        "list": {"command": ["./record", "list", *words]},
        "text": {"command": shlex.join(["./record", "text", *words])},
        "script": {"command": shlex.join(["./record", "script", *words]) + " $NOTHING"},
        "image": {"image": "a", "command": ["-", *words]},
    }
    convert(stack, json.dumps({"services": services}))
    stack.up()
    for name in "list", "text", "script":
        assert recorded(stack, name) == AWKWARD
    wait_until(lambda: stack.read("container"))
    assert recorded(stack, "docker-run")[-len(AWKWARD) :] == AWKWARD


def test_compose_variables(stack):
    cases = {
        "$SET": "a b",
        "$UNSET": "",
        "$$$SET": "$a b",
        "${EMPTY:-d}": "d",
        "${UNSET:-${SET}!}": "a b!",
        '${UNSET:-{it\'s "x"}}': '{it\'s "x"}',
    }
    shell_cases = {**cases, "${EMPTY-d}": "", "${SET:+yes}": "yes"}
    services = {
        "values": {"command": ["./record", "values", *cases]},
        "script": {"command": ["./record", "script", *shell_cases]},
        "split": {"command": "./record split $SET '$SET' $UNSET x"},
    }
    convert(stack, {"services": services})
    stack.up(env={"SET": "a b", "EMPTY": "", "UNSET": None})
    assert recorded(stack, "values") == list(cases.values())
    assert recorded(stack, "script") == list(shell_cases.values())
    assert recorded(stack, "split") == ["a", "b", "a b", "x"]


def test_a_required_variable_is_still_required(stack):
    env = {"KEY": "${GIVEN:-${SECRET:?ask the admin}}"}
    convert(stack, {"services": {"a": {"command": "sleep infinity", "environment": env}}})
    assert "ask the admin" in stack.up(code=1).err
    stack.up(env={"GIVEN": "1"})


def test_a_container(stack):
    convert(
        stack,
        """
        name: Shop
        services:
          db:
            build: {context: db, args: {V: "1 2"}}
            environment: {PASSWORD: it's secret, PATH: /opt/bin}
            ports: ["15432:5432"]
            volumes: ["data:/data", "./my conf:/conf:ro"]
          app: {command: ./record app, depends_on: {db: {condition: service_healthy}}}
        volumes: {data: }
        """,
    )
    stack.up()
    assert recorded(stack, "docker-build") == ["build", "-t", "shop-db", "--build-arg", "V=1 2", "db"]
    assert recorded(stack, "docker-run") == [
        *("run", "--rm", "--name", "shop-db", "--network", "shop_default", "--network-alias", "db"),
        *("-p", "15432:5432", "-v", "shop_data:/data", "-v", f"{stack.dir}/my conf:/conf:ro"),
        *("-e", "PASSWORD", "-e", "PATH=/opt/bin", "shop-db"),
    ]
    assert stack.read("password") == "it's secret"
    assert (stack.dir / "network-locked").exists()
    stack.run("down")
    assert recorded(stack, "docker-stop") == ["stop", "-t10", "shop-db"]


def test_compose_env_files_and_an_included_project(stack):
    stack.write("BARE\nOUTER: top\n", ".env")
    stack.write("TAG=1.2\nPW=s3\nOUTER=sub\n", "sub/.env")
    stack.write("SHELL_SET\nK: v\n", "a.env")
    env = {"PASSWORD": "$PW $OUTER", "cluster.mode": "solo"}
    stack.write({"services": {"db": {"image": "db:${TAG:-latest}", "environment": env}}}, "sub/compose.yaml")
    app = {"command": ["sh", "-c", "exec ./record app $$SHELL_SET $$K"], "env_file": "a.env"}
    convert(stack, {"include": ["sub/compose.yaml"], "services": {"app": app}})
    stack.up(env={"SHELL_SET": "yes"})
    assert recorded(stack, "app") == ["yes", "v"]
    wait_until(lambda: stack.read("container"))
    assert recorded(stack, "docker-run")[-3:] == ["-e", "cluster.mode=solo", "db:1.2"]
    assert stack.read("password") == "s3 top"


def test_an_included_projects_variables_reach_only_what_they_do_in_compose(stack):
    stack.write("OWN=sub\n", "sub/.env")
    stack.write("LATE=<${OWN}>\n", "sub/a.env")
    command = ["sh", "-c", 'exec ../record ../$$0 "$$OWN" "$$LATE"']
    services = {
        "list": {"command": [*command, "list"], "environment": ["OWN"]},
        "map": {"command": [*command, "map"], "environment": {"OWN": None}, "env_file": "a.env"},
    }
    stack.write({"services": services}, "sub/compose.yaml")
    convert(stack, {"include": ["sub/compose.yaml"]})
    stack.up()
    assert (recorded(stack, "list"), recorded(stack, "map")) == (["sub", ""], ["", "<>"])


def test_a_containers_values_see_only_what_they_do_in_compose(stack):
    stack.write("EARLY=<${LATE:+set}>\nLATE=1\n", "a.env")
    env = {"UNSET": "$UNSET", "OTHER": "${UNSET-default}"}
    convert(stack, {"services": {"a": {"image": "a", "env_file": "a.env", "environment": env}}})
    stack.up()
    wait_until(lambda: stack.read("container"))
    assert {"EARLY=<>", "OTHER=default"} <= set(recorded(stack, "docker-run"))


def test_process_compose_variables(stack):
    stack.write("A=1\nB=$A\nC=pa$word\n", ".env")
    convert(stack, "processes: {a: {command: './record a $B ${B} $C $PW', environment: [PW=pa$word]}}")
    stack.up()
    assert recorded(stack, "a") == ["1", "1", "pa$word", "pa$word"]


def test_process_compose(stack):
    convert(
        stack,
        """
        environment: [SHARED=all]
        processes:
          flaky: {command: exit 1}
          text:
            command: ./record text '${WHO}' '$WHO' "$$SHARED" $OWN
            environment: [OWN=mine]
            depends_on: {flaky: {condition: process_completed}}
          bash: {command: "[[ -n x ]] && ./record bash {1..3} 'to ${WHO}'"}
          pool: {command: "./record pool-{{.PC_REPLICA_NUM}} $$PC_REPLICA_NUM", replicas: 2}
          daemon:
            command: (sleep infinity & echo $$! >new; mv new daemon.pid)
            is_daemon: true
            readiness_probe: {exec: {command: "kill -0 $(cat daemon.pid)"}, timeout_seconds: 30}
            shutdown: {command: touch asked, timeout_seconds: 3600}
        """,
    )
    stack.up(env={"WHO": "you"})
    assert recorded(stack, "text") == ["you", "$WHO", "all", "mine"]
    assert recorded(stack, "bash") == ["1", "2", "3", "to you"]
    assert [recorded(stack, f"pool-{number}") for number in (0, 1)] == [["0"], ["1"]]
    assert stack.states()["daemon"] == "running"
    stack.run("down")
    assert (stack.dir / "asked").exists()


def test_procfile(stack):
    convert(stack, "web: ./record web $PORT ${UNSET:-x} $(cat released)\nrelease: echo v2 >released")
    stack.up()
    assert recorded(stack, "web") == ["5000", "x", "v2"]
    assert stack.crash("web") == {"web"}


def test_a_procfile_gets_dotenv_over_the_shell_and_an_open_input(stack):
    stack.write("URL=file", ".env")
    convert(stack, "js: timeout 0.1 cat; exec ./record js $? $URL")
    stack.up(env={"URL": "shell"})
    assert recorded(stack, "js") == ["124", "file"]


def test_supervisord_retries_and_gives_a_fastcgi_program_its_socket(stack):
    source = f"""
        [program:flaky]
        command=sh -c 'test -e tried && exec ./record flaky again; touch tried; exit 1'
        [fcgi-program:cgi]
        command=sh -c 'exec ./record cgi $(readlink /proc/$$/fd/0)'
        socket=tcp://localhost:{stack.free_port()}
        """
    assert "--keep-going" in convert(stack, source).err
    stack.up("--keep-going")
    assert recorded(stack, "flaky") == ["again"]
    assert recorded(stack, "cgi")[0].startswith("socket:")


def test_supervisord(stack):
    stack.write("FROM_DOTENV=1", ".env")
    convert(
        stack,
        """
        [group:workers]
        programs=work,slot

        [program:first]
        command=%(here)s/record first $HOME * "a  b" %(ENV_WORDS)s "<%(ENV_FROM_DOTENV)s>"
        priority=1

        [program:work]
        command=./record work-%(process_num)02d %(numprocs)d
        process_name=%(program_name)s_%(process_num)02d
        numprocs=2

        [program:slot]
        command=sh -c 'exec ./record slot-$SLOT %(group_name)s'
        process_name=slot%(process_num)s
        environment=SLOT="%(process_num)s"
        numprocs=2
        numprocs_start=8
        """,
    )
    stack.up(env={"WORDS": "x y"})
    assert recorded(stack, "first") == ["$HOME", "*", "a  b", "x", "y", "<>"]
    assert recorded(stack, "work-00") == recorded(stack, "work-01") == ["2"]
    assert recorded(stack, "slot-8") == recorded(stack, "slot-9") == ["workers"]
    assert stack.pids().keys() == {"first", "work@1", "work@2", "slot8", "slot9"}
    assert stack.crash("first") == {"first"}


def test_supervisord_with_dependent_startup(stack):
    convert(
        stack,
        """
        [program:app]
        command=sh -c 'exec ./record app $(cat made)'
        autostart=false
        dependent_startup=true
        dependent_startup_wait_for=make:exited

        [program:make]
        command=sh -c 'echo yes >made'
        autostart=false
        dependent_startup=true
        """,
    )
    stack.up()
    assert recorded(stack, "app") == ["yes"]
