"""What `coppice import` writes and says. test_import_run.py runs the results."""

import json
import re

import pytest
import yaml
from importing import AWKWARD, convert, refusal

from harness import REPO

SAMPLES = sorted((REPO / "test/fuzz/corpus/import").iterdir())
APART = {"restart": False}


def compose(**services):
    return {"services": services}


def test_it_reads_as_if_written_by_hand(stack):
    result = convert(
        stack,
        """
        name: shop
        x-healthy: &healthy {condition: service_healthy}
        services:
          # Keeps the orders.
          db:
            command: postgres -D data
            restart: always
            stop_signal: SIGINT
            stop_grace_period: 1m30s
            healthcheck: {test: [CMD, pg_isready], interval: 1s, timeout: 2s, retries: 8}
          migrate:
            command: [./migrate, --to, 12]
            depends_on: {db: {<<: *healthy, restart: true}}
            stop_grace_period: 5s
          api:
            command: ./api
            restart: on-failure
            environment: [DEBUG=no, "URL=http://${HOST:-localhost}/", INHERITED]
            depends_on: {migrate: {condition: service_completed_successfully}}
            ports: ["8000:8000"]
        """,
    )
    assert result.text == (
        "# Imported from source (Compose). Relative paths start at this file's folder.\n"
        "name: shop\n"
        "\n"
        "supervisor:\n"
        "  # When a service restarts, so does whatever depends on it, unless the edge says\n"
        "  # `restart: false`. Remove that where a dependent does not reconnect by itself.\n"
        "  restart_scope: dependents\n"
        "\n"
        "services:\n"
        "  # Keeps the orders.\n"
        "  db:\n"
        "    command: [postgres, -D, data]\n"
        "    ready: {exec: [pg_isready]}\n"
        "    ready_timeout: 10s\n"
        "    stop_signal: INT\n"
        "    shutdown: 1m30s\n"
        "\n"
        "  migrate:\n"
        '    command: [./migrate, --to, "12"]\n'
        "    depends_on: [db]\n"
        "    ready: exit\n"
        "    restart: temporary\n"
        "\n"
        "  api:\n"
        "    command: [./api]\n"
        "    env:\n"
        '      DEBUG: "no"\n'
        "      URL: http://${HOST:-localhost}/\n"
        "    depends_on: {migrate: {restart: false}}\n"
        "    restart: transient\n"
        "    shutdown: 10s\n"
        "    ports: [8000]\n"
    )
    assert list(result.warnings) == [10]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_neither_the_name_nor_the_way_of_saving_matters(stack, sample):
    clean = sample.read_bytes()
    expected = convert(stack, clean)
    saved = convert(stack, b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n").rstrip())
    assert (saved.text, saved.warnings) == (expected.text, expected.warnings)
    for name in "docker-compose.yml", "supervisord.conf":
        assert convert(stack, clean, name=name).stack == expected.stack


def test_standard_input(stack):
    with stack.write("web: serve\n", "source").open() as source:
        assert yaml.safe_load(stack.run("import", "-", stdin=source).out)["services"].keys() == {"web"}


def test_any_text_stays_text(stack):
    escaped = [text.replace("$", "$$") for text in AWKWARD]
    env = {f"V{index}": text for index, text in enumerate(escaped)}
    source = compose(a={"command": ["x", *escaped], "environment": env})
    service = convert(stack, json.dumps(source, ensure_ascii=True)).services["a"]
    spelled = [text.replace("${", "$${") for text in AWKWARD]
    assert service["command"] == ["x", *spelled]
    assert list(service["env"].values()) == spelled


def test_names_become_legal_without_colliding(stack):
    names = ["a b", "a/b", "a-b", "root", "-x", "x-ray", "日本", "no", "123", "n" * 150]
    services = {name: {"command": "x"} for name in names}
    result = convert(stack, compose(**services, last={"command": "x", "depends_on": names}))
    legal = ["a-b-2", "a-b-3", "a-b", "root-2", "x", "x_ray", "service", "no", "123", "n" * 92]
    assert list(result.services) == [*legal, "last"]
    assert list(result.services["last"]["depends_on"]) == legal
    assert sum("is renamed" in warning for warning in result.warnings.values()) == 7


def test_what_most_services_share_goes_to_defaults(stack):
    result = convert(
        stack, compose(**dict.fromkeys("abc", {"command": "x"}), d={"command": "x", "restart": "always"})
    )
    assert result.stack["defaults"] == {"restart": "temporary", "shutdown": "10s"}
    assert result.stack["services"]["a"] == {"command": ["x"]}
    assert result.stack["services"]["d"] == {"command": ["x"], "restart": "permanent"}


BAD_FILES = {
    "empty": ("", "1:1", "no known format"),
    "prose": ("Dear reader,\nhello.\n", "1:1", "no known format"),
    "binary": (b"\x7fELF\x02\x01\x00\x00\xff", "1:1", ""),
    "manifest": ("apiVersion: v1\nkind: Pod\n", "1:1", "no known format"),
    "settings": ("host: localhost\nport: 8080\n", "2:1", "no known format"),
    "other ini": ("[core]\nbare = false\n", "1:1", "no known format"),
    "pm2": ("module.exports = {\n  apps: [{script: 'services/a.js'}]\n}", "1:1", "a pm2 file"),
    "pm2 json": ('{"apps": [{"script": "a.js"}]}', "1:1", "a pm2 file"),
    "pm2 yaml": ("apps:\n  - script: a.js\n", "1:1", "a pm2 file"),
    "systemd": ("[Unit]\nDescription=a\n[Service]\nExecStart=/bin/a\n", "1:1", "a systemd unit"),
    "mprocs": ("procs:\n  web: npm start\n", "1:1", "an mprocs file"),
    "pitchfork": ('[daemons.api]\nrun = "npm start"\n', "1:1", "a pitchfork file"),
    "coppice": ("services: {a: {command: x, ready: notify}}", "1:1", "a coppice file already"),
    "no services": ("services: {}", "1:1", "nothing to run"),
    "yaml": ("services:\n  a: {command: [x}\n", "2:18", ""),
    "duplicate": ("services:\n  a: {command: x}\n  a: {command: y}\n", "3:3", "'a'"),
    "shape": ("services: [a]", "1:11", "'services' must be a map"),
    "no command": ("services:\n  a: {restart: always}", "2:3", "no 'command', 'image' or 'build'"),
    "typo": (
        "services:\n  cache: {command: x}\n  a: {command: x, depends_on: [cahce]}",
        "3:32",
        "mean 'cache'?",
    ),
    "cycle": (
        "services:\n  a: {command: x, depends_on: [b]}\n  b: {command: x, depends_on: [a]}",
        "[23]:32",
        "a -> b -> a",
    ),
    "restart": ("services:\n  a: {command: x, restart: often}", "2:28", "not 'often'"),
    "duration": ("services:\n  a: {command: x, stop_grace_period: 5}", "2:38", "such as 30s"),
    "quote": ("services:\n  a:\n    command: echo 'x", "3:14", "inside quotes"),
    "variable": ("services:\n  a:\n    command: echo ${X", "3:14", "never closed"),
    "extends": ("services:\n  a: {extends: a}", "2:16", "extends itself"),
    "include": ("include: [source]", "1:11", "includes itself"),
    "missing include": ("include: [gone.yaml]", "1:11", "cannot read 'gone.yaml'"),
    "condition": ("processes:\n  a: {command: x, depends_on: {a: {condition: up}}}", "2:47", "not 'up'"),
    "no process command": ("processes:\n  a: {replicas: 2}", "2:3", "no 'command'"),
    "no program command": ("[program:a]\nuser=x\n", "1:1", "no 'command'"),
    "ini line": ("[program:a]\ncommand=x\noops\n", "3:1", "expected 'key=value'"),
    "ini header": ("[program:a\ncommand=x\n", "1:1", "no closing ']'"),
    "percent": ("[program:a]\ncommand=date +%s\n", "2:1", "write %%"),
    "expansion": ("[program:a]\ncommand=%(home)s\n", "2:1", "no %(home)s"),
    "comment in quotes": ('[program:a]\ncommand=x\nenvironment=A="1 ;2"\n', "3:1", "even in quotes"),
    "member": ("[group:g]\nprograms=a,b\n[program:a]\ncommand=x\n", "2:1", "no program 'b'"),
    "nul": (b"web: \0serve\n", "1:[16]", ""),
    "utf-16": ("[program:a]\ncommand=x\n".encode("utf-16"), "1:1", "save it as UTF-8"),
    "latin-1": (b"web: echo caf\xe9\n", "1:1", "not UTF-8"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_gets_its_place_and_cause(stack, case):
    source, place, cause = BAD_FILES[case]
    assert re.search(f"^source:{place}: error: .*{re.escape(cause)}", refusal(stack, source), re.M)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_comment_stays_with_its_service(stack, end):
    source = "# first\na: one\n# second\nb: two\n".replace("\n", end, 3)
    text = convert(stack, source.encode()).text
    assert "  # first\n  a:\n" in text and "  # second\n  b:\n" in text


def test_a_missing_file(stack):
    assert "No such file" in stack.run("import", "gone", code=2).err


def test_a_small_file_cannot_stand_for_an_endless_one(stack):
    source = f"[supervisord]\nenvironment=A={'x' * 9999}\n[program:a]\nenvironment=B={'%(ENV_A)s' * 999}\n"
    assert "more than a stack file can hold" in refusal(stack, f"{source}command={'%(ENV_B)s' * 999}\n")


# Compose


def test_each_key_that_is_left_out_is_a_warning_with_its_line(stack):
    result = convert(
        stack,
        """
        services:
          a:
            image: app
            command: serve
            volumes: [./a:/a]
            invented: 1
            x-ours: 1
            deploy:
              placement: {}
        networks: {}
        """,
        "--host",
    )
    assert {line: warning.split("'")[1] for line, warning in result.warnings.items()} == {
        3: "image",
        5: "volumes",
        6: "invented",
        9: "placement",
        10: "networks",
    }


def test_a_value_that_is_kept_in_part_is_a_warning(stack):
    source = """
        services:
          a:
            command: serve
            profiles: [debug]
            ulimits:
              nofile: {soft: 100, hard: 200}
              nproc: {soft: 5, hard: 5}
            ports:
              - 127.0.0.1:80:80
              - {target: 81, host_ip: "::1"}
              - 0.0.0.0:82:82
              - 83:83
        """
    result = convert(stack, source)
    assert result.services["a"]["limits"] == {"open_files": 100, "processes": 5}
    assert result.services["a"]["ports"] == [80, 81, 82, 83]
    assert list(result.warnings) == [6, 9, 10]
    source = "processes: {a: {command: x, readiness_probe: {http_get: {port: 1, status_code: 204}}}}"
    assert "any 2xx or 3xx" in convert(stack, source).warnings[1]


def test_compose_edges(stack):
    result = convert(
        stack,
        """
        services:
          a: {command: x}
          b: {command: x}
          c: {command: x}
          extra: {command: x, profiles: [debug]}
          user:
            command: x
            links: ["b:alias", a]
            network_mode: service:c
            depends_on: {a: , extra: {required: false}, gone: {required: false}}
        """,
    )
    assert result.services["user"]["depends_on"] == {
        "a": APART,
        "b": {"restart": True},
        "c": {"restart": True},
    }
    assert result.services["user"]["after"] == ["extra"]
    assert result.services["extra"]["profiles"] == ["debug"]


def test_compose_layers(stack):
    stack.write(
        "services: {base: {command: old, env_file: a.env, environment: {A: 1, B: 1}}}", "lib/base.yaml"
    )
    stack.write("E=1", "lib/a.env")
    stack.write("services: {db: {command: db}}", "db.yaml")
    stack.write("services: {app: {environment: [C=3], depends_on: [db]}}", "source.override.yaml")
    source = """
        include: [db.yaml]
        services:
          app: {extends: {file: lib/base.yaml, service: base}, command: new, environment: [B=2, C=2]}
        """
    stack.write(source, "source.yaml")
    assert "'source.override.yaml' is left out" in stack.run("import", "source.yaml").err
    services = convert(stack, source, "source.override.yaml", name="source.yaml").services
    assert list(services) == ["db", "app"]
    assert services["app"]["command"] == ["new"]
    assert services["app"]["env"] == {"A": "1", "B": "2", "C": "3"}
    assert services["app"]["env_file"] == ["lib/a.env"]
    assert services["app"]["depends_on"] == {"db": APART}


def test_variables_that_may_be_unset(stack):
    stack.write("KNOWN=1\nCOUNT=3\nURL=${KNOWN}\n", ".env")
    result = convert(
        stack,
        """
        services:
          a:
            command: [x, $KNOWN, $UNKNOWN, "${A:-${B:-c}}", $URL]
            working_dir: $WHERE
            scale: $COUNT
            stop_grace_period: $GRACE
            env_file: gone.env
        """,
    )
    assert result.services["a"] == {
        "command": ["x", "${KNOWN}", "${UNKNOWN:-}", "${A:-${B:-c}}", "${KNOWN}"],
        "env_file": [{"path": "gone.env", "required": False}],
        "dir": "${WHERE:-.}",
        "replicas": 3,
        "restart": "temporary",
        "shutdown": "10s",
    }
    assert list(result.warnings) == [5, 6, 7]
    assert ".env:3:1: warning: 'URL' is copied" in result.err


def test_the_deepest_mount_gives_the_folder(stack):
    service = {"command": "serve", "volumes": ["./src:/app/", "./sub:/app/sub"]}
    for inside, outside in ("/app", "./src"), ("/app/sub/x", "./sub/x"), ("/apple", "/apple"):
        assert convert(stack, compose(a={**service, "working_dir": inside})).services["a"]["dir"] == outside


def test_where_a_compose_service_runs(stack):
    source = compose(
        host={"image": "a", "command": "serve", "working_dir": "/app/src", "volumes": ["./code:/app"]},
        options={"image": "a", "command": "--verbose"},
        bare={"image": "a"},
    )
    mixed = convert(stack, source, "--host")
    assert "--containers" in mixed.err.splitlines()[0]
    services = mixed.services
    assert (services["host"]["command"], services["host"]["dir"]) == (["serve"], "./code/src")
    assert all("docker run" in services[name]["command"] for name in ("options", "bare"))
    assert all("docker run" in service["command"] for service in convert(stack, source).services.values())
    source["services"]["plain"] = {"command": "x"}
    assert "mixes 2 in containers with 2 on the host" in convert(stack, source).err.splitlines()[0]
    assert "docker run" in convert(stack, source, "--containers").services["host"]["command"]


def test_a_service_that_would_not_come_back_is_pointed_out(stack):
    result = convert(
        stack,
        "services:\n  a: {command: x, restart: always}\n  b: {command: x, depends_on: {a: {restart: true}}}",
    )
    assert "'b' is never restarted, so it now stops for good" in result.warnings[3]


def test_compose_resources_logs_updates_and_watching(stack):
    source = """
        services:
          a:
            command: x
            user: "1:2"
            oom_score_adj: 100
            stdin_open: true
            pids_limit: 9
            logging: {options: {max-size: 5m, max-file: 3}}
            deploy: {resources: {limits: {memory: 1G, cpus: "0.50"}}, update_config: {monitor: 5s}}
            develop: {watch: [{action: restart, path: src, ignore: [gen]}, {action: sync, path: www}]}
        """
    assert convert(stack, source).services["a"] == {
        **{"command": ["x"], "restart": "temporary", "shutdown": "10s", "user": "1", "group": "2"},
        **{"oom_score_adj": "100", "stdin_open": True, "logs": {"max_size": "5MiB", "keep": 2}},
        "limits": {"tasks": 9, "memory": "1GiB", "cpu": 0.5},
        "update": {"order": "stop_first", "monitor": "5s"},
        "watch": {"paths": ["src"], "ignore": ["src/gen"], "gitignore": False},
    }


def test_containers_keep_what_ties_them_together(stack):
    source = """
        name: p
        services:
          db: {image: a, networks: {back: {aliases: [sql]}}, secrets: [pw], volumes: [./a:/d, ./b:/d]}
          side: {image: b, network_mode: "service:db", volumes_from: ["db:ro"]}
        secrets: {pw: {file: /pw.txt}}
        """
    db, side = (service["command"] for service in convert(stack, source).services.values())
    assert "--network-alias sql" in db and "-v /pw.txt:/run/secrets/pw:ro" in db
    assert "/b:/d" in db and "/a:/d" not in db
    assert "--network container:p-db" in side and "--volumes-from p-db:ro" in side


def test_secrets_stay_in_an_env_file_that_coppice_can_read(stack):
    stack.write('PW="secret"\nURL=db://u:${PW}@h\n', "a.env")
    result = convert(stack, compose(a={"image": "a", "env_file": "a.env"}))
    assert result.services["a"]["env_file"] == [{"path": "a.env", "expand": True}]
    assert "-e PW" in result.text and "secret" not in result.text + result.err


# process-compose


def test_process_compose_schedules_watching_and_daemons(stack):
    source = """
        processes:
          night: {command: x, schedule: {cron: "30 3 * * *", timezone: UTC}}
          api:
            command: x
            watch: {paths: [{path: bin, include: ["*.go"], exclude: [gen/**]}], cascade: true}
          db:
            command: x
            is_daemon: true
            working_dir: db
            shutdown: {command: kill $$(cat run/db.pid)}
            depends_on: {api: {condition: process_started}}
        """
    night, api, db = convert(stack, source).services.values()
    assert (night["schedule"], night["timezone"]) == ("30 3 * * *", "UTC")
    assert api["watch"]["paths"] == ["bin/**/*.go"]
    assert {"bin/gen/**", "node_modules"} <= set(api["watch"]["ignore"]) and "bin" not in api["watch"][
        "ignore"
    ]
    assert (db["command"], db["pid_file"], db["depends_on"]) == ("x", "db/run/db.pid", ["api"])


def test_process_compose_keys(stack):
    result = convert(
        stack,
        """
        environment: [TZ=UTC]
        vars: {NAME: world}
        processes:
          check: {command: ./check}
          web:
            command: serve {{.NAME}} {{ "{{.Raw}}" }}
            working_dir: www
            availability: {restart: on_failure}
            shutdown: {signal: 3, timeout_seconds: 20}
            success_exit_codes: [143]
            depends_on: {check: {condition: process_completed}}
            readiness_probe:
              http_get: {port: $PORT, path: health}
              initial_delay_seconds: 5
              period_seconds: 2
              failure_threshold: 10
          log: {entrypoint: [tail, -f], ready_log_line: "up (v1.0)", disabled: true}
          tick: {command: date, schedule: {interval: 5m}, depends_on: {log: {condition: process_log_ready}}}
        """,
    )
    probe = {"http": "http://127.0.0.1:${PORT:-80}/health", "timeout": "1s"}
    assert result.stack["defaults"] == {"env": {"TZ": "UTC"}, "shutdown": "infinity"}
    assert result.stack["services"] == {
        "check": {"command": "./check", "ready": "exit", "restart": "temporary", "allow_failure": True},
        "web": {
            "command": "serve world {{.Raw}}",
            "dir": "www",
            "depends_on": {"check": APART},
            "ready": probe,
            "ready_timeout": "25s",
            "health": {**probe, "interval": "2s", "failures": 10},
            "restart": "transient",
            "success_codes": [0, 143],
            "stop_signal": "QUIT",
            "shutdown": "20s",
        },
        "log": {
            "command": ["tail", "-f"],
            "ready": {"log": r"up \(v1\.0\)"},
            "restart": "temporary",
            "autostart": False,
        },
        "tick": {"command": "date", "after": ["log"], "every": "5m", "first_after": "5m"},
    }
    assert list(result.warnings) == [18]


def test_an_omitted_condition_is_a_warning(stack):
    result = convert(stack, "processes:\n  a: {command: x}\n  b: {command: x, depends_on: {a: }}")
    assert result.services["b"]["depends_on"] == {"a": APART}
    assert "no 'condition'" in result.warnings[3]


def test_replicas_that_others_tell_apart_become_services(stack):
    started = {"condition": "process_started"}
    processes = {
        "node": {"command": "x", "replicas": 10},
        "pool": {"command": "x", "replicas": 3},
        "one": {"command": "x", "depends_on": {"node-07": started, "pool": started}},
        "all": {"command": "x", "depends_on": {"node": started}},
    }
    services = convert(stack, {"processes": processes}).services
    assert services["pool"]["replicas"] == 3
    assert list(services["one"]["depends_on"]) == ["node-07", "pool"]
    assert list(services["all"]["depends_on"]) == [f"node-{number:02}" for number in range(10)]


def test_process_compose_extends(stack):
    stack.write("processes: {a: {command: x, working_dir: www, environment: [A=1, B=1]}}", "base/pc.yaml")
    services = convert(
        stack, "extends: base/pc.yaml\nprocesses: {b: {extends: a, environment: [B=2]}}"
    ).services
    assert (services["b"]["dir"], services["b"]["env"]) == ("base/www", {"A": "1", "B": "2"})


# Procfile


def test_procfile(stack):
    source = "# a note\n\nweb:serve -p $PORT # main\nstray words\nrelease: migrate\nservices: PORT=1 run"
    stack.write("PORT=3000", ".env")
    result = convert(stack, source, name="Procfile.dev")
    common = {"env_file": [{"path": ".env", "required": False}]}
    waiting = {**common, "depends_on": ["release"], "stdin_open": True}
    assert result.services == {
        "web": {"command": "serve -p $PORT # main", "env": {"PORT": "3000", "PS": "web.1"}, **waiting},
        "release": {
            "command": "migrate",
            "env": {"PORT": "3100", "PS": "release.1"},
            "ready": "exit",
            "restart": "temporary",
            **common,
        },
        "services": {"command": "PORT=1 run", "env": {"PS": "services.1"}, **waiting},
    }
    assert list(result.warnings) == [4]


# supervisord


def test_supervisord_keys(stack):
    stack.write("[program:extra]\ncommand=x\ndirectory=%(here)s/data\nautorestart=false\n", "conf.d/a.conf")
    result = convert(
        stack,
        """
        [supervisord]
        environment=ROOT="/srv"
        [include]
        files = conf.d/*.conf
        [inet_http_server]
        port = 9001
        [program:web]
        Command : serve %(ENV_ROOT)s/%(program_name)s;x "50%% off" ; a comment
            # another
            --home=%(ENV_HOME)s
        environment=A="1,2", B='say "x" twice',
            C=3
        autorestart=TRUE
        exitcodes=0,2
        stopsignal=QUIT
        stopwaitsecs=30
        user=www
        stdout_logfile=/dev/stdout
        stdout_logfile_maxbytes=0
        stderr_logfile=/var/log/web
        startsecs=5
        """,
    )
    assert result.stack["defaults"] == {"env": {"ROOT": "/srv"}}
    assert result.stack["services"] == {
        "web": {
            "command": ["serve", "/srv/web;x", "50% off", "--home=${HOME:-}"],
            "user": "www",
            "env": {"A": "1,2", "B": 'say "x" twice', "C": "3"},
            "success_codes": [0, 2],
            "stop_signal": "QUIT",
            "shutdown": "30s",
            "stdin_open": True,
        },
        "extra": {
            "command": ["x"],
            "dir": "conf.d/data",
            "restart": "temporary",
            "shutdown": "10s",
            "stdin_open": True,
        },
    }
    assert list(result.warnings) == [5, 7, 8, 20, 21]


def test_what_supervisord_made_of_a_variables_text_is_a_warning(stack):
    stack.env["QUOTED"] = "'q'"
    result = convert(stack, '[program:a]\ncommand=x %(ENV_A)s\nenvironment=A="%(ENV_QUOTED)s"\n')
    assert "in 'A' may now give 'a' other arguments" in result.warnings[2]
    assert "'A' now keeps a quote" in result.err


def test_an_include_for_another_machine(stack):
    stack.write("[program:a]\ncommand=x\numask=027\nstdout_logfile_maxbytes=1MB\n", "site.d/a.conf")
    result = convert(
        stack, "[include]\nfiles=/no/such/site.d/*.conf /no/such/b.conf\n[group:g]\nprograms=a,b"
    )
    assert (result.services["a"]["umask"], result.services["a"]["logs"]) == ("027", {"max_size": "1MiB"})
    assert "so 'site.d/*.conf' beside this file is read" in result.err
    assert "no file matches '/no/such/b.conf'" in result.err and "no program 'b'" in result.err


def test_priorities_become_order_only(stack):
    programs = {
        "a": "priority=1",
        "off": "priority=2\nautostart=false",
        "b": "priority=3",
        "c": "",
        "d": "priority=1",
    }
    sections = [f"[program:{name}]\ncommand=x\n{keys}\n" for name, keys in programs.items()]
    result = convert(stack, "".join(sections) + "[group:g]\nprograms=c,d\n")
    after = {name: service.get("after") for name, service in result.services.items()}
    assert after == {"a": None, "off": ["a"], "b": ["a", "off"], "c": ["d"], "d": None}
    assert result.stack["groups"] == {
        "g": {"children": ["c", "d"], "start": "parallel", "on_limit": "backoff", "after": ["b"]}
    }
    assert "depends_on" not in result.text


def test_an_override_resets_and_replaces(stack):
    source = """
services:
  app:
    command: [app]
    environment: {A: "1", B: "2"}
    depends_on: {db: {}, cache: {}}
    ports: [80]
    stop_signal: INT
  db: {command: [db], environment: {A: "1"}, ports: [5432]}
  cache: {command: [cache]}
"""
    override = """
services:
  app:
    environment: {A: !reset null}
    depends_on: {cache: !reset null}
    ports: !override [81]
    stop_signal: !reset
  db: {environment: !override {C: "3"}, ports: !reset []}
  cache: !reset null
"""
    stack.write(override, "override.yaml")
    services = convert(stack, source, "override.yaml").services
    common = {"restart": "temporary", "shutdown": "10s"}
    assert services == {
        "app": {"command": ["app"], "env": {"B": "2"}, "depends_on": {"db": APART}, "ports": [81], **common},
        "db": {"command": ["db"], "env": {"C": "3"}, **common},
    }
    stack.write("services: {app: {command: app, ports: !override [81]}}")
    assert "the tag '!override' is not supported" in stack.run("check", code=2).err
