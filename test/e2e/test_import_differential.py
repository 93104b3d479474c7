"""Under its own tool and under coppice, a program gets the same arguments, environment and folder, or else a
warning names the difference. The files are random: IMPORT_CASES of them, from seed IMPORT_SEED on.
"""

import json
import os
import random
import re
import shutil
import signal

import pytest
from harness import wait_until

FIRST = int(os.environ.get("IMPORT_SEED", 1))
SEEDS = range(FIRST, FIRST + int(os.environ.get("IMPORT_CASES", 3)))
COMPOSE = os.environ.get("DOCKER_COMPOSE")

# `record NAME ARG...` notes what it was given, as it was before its own shell could change it, and stays.
RECORD = """
    #!/bin/sh
    file=$RECORDS/$1
    cat /proc/$$/environ >"$file.env"
    printf '%s\\0' "$(pwd -P)" "$@" >"$file.new" && mv "$file.new" "$file"
    exec sleep infinity
    """
# Stands in for the client, so that no engine is ever asked.
DOCKER = """
    #!/bin/sh
    case $1 in
    run) echo $$ >"$RECORDS/$4.pid"; exec record "$4" "$@" ;;
    stop) kill "$(cat "$RECORDS/$3.pid")" ;;
    esac
    """
NAMES = ["VA", "VB", "VC", "VD", "VE"]
PLAIN = ["x", "a b", "", "1.10", "no", "é日", "a=b", "http://h:1/p", "a,b", "-n"]
AWKWARD = ["it's", 'say "x" now', "a#b", "a #b", "a\\b", "a\\nb", "a;b", "*", "{x}", "50%", "`x`", " a "]


@pytest.fixture
def stack(stack):
    stack.write(RECORD, "bin/record", mode=0o755)
    stack.write(DOCKER, "bin/docker", mode=0o755)
    stack.env["PATH"] = f"{stack.dir / 'bin'}:{stack.env['PATH']}"
    stack.env.update(LANG="C.UTF-8", LC_ALL="C.UTF-8")
    stack.env.pop("PORT", None)
    # A `*` in a command is to find the same files both times.
    stack.write(b"")
    for folder in "ours", "theirs":
        (stack.dir / folder).mkdir()
    return stack


def some(rng, make, most):
    return [make() for _ in range(rng.randint(0, most))]


def text(rng):
    return rng.choice(rng.choice([PLAIN, PLAIN, AWKWARD]))


def records(stack, folder, names):
    found = {}
    for name in names:
        cwd, _, *args = wait_until(lambda: stack.read(f"{folder}/{name}"), name).split("\0")[:-1]
        env = dict(item.split("=", 1) for item in stack.read(f"{folder}/{name}.env").split("\0")[:-1])
        found[name] = {**env, "dir": cwd, "command": args}
    return found


def recording(stack, folder):
    return {"RECORDS": stack.dir / folder}


def under_coppice(stack, names, *args):
    imported = stack.run("import", *args)
    stack.write(imported.out.encode())
    print(imported.output)
    stack.up(env=recording(stack, "ours"))
    return records(stack, "ours", names), imported.err


def under_tool(stack, names, *program):
    tool = stack.spawn(program=program, env=recording(stack, "theirs"))
    wait_until(lambda: tool.poll() is not None or all(stack.read(f"theirs/{name}") for name in names))
    assert tool.poll() is None, tool
    found = records(stack, "theirs", names)
    os.killpg(tool.pid, signal.SIGTERM)  # Foreman itself would signal only its shells.
    return found


def differences(theirs, ours, ignored=("RECORDS", "PYTHONUNBUFFERED", "COPPICE_", "PWD", "OLDPWD", "_")):
    """Each is (service, variable or "command" or "dir", theirs, ours). Shells set the last three ignored."""
    return [
        (name, key, theirs[name].get(key), ours[name].get(key))
        for name in theirs
        for key in sorted({*theirs[name], *ours[name]})
        if theirs[name].get(key) != ours[name].get(key) and not key.startswith(ignored)
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_foreman(stack, seed):
    rng = random.Random(seed)
    stack.env.update({name: text(rng) for name in rng.sample(NAMES, 2)})
    forms = ["{}={}", "{}={}", '{}="{}"', "{}='{}'", "export {}={}", "{}={} # note", "# {}={}", "{}: {}"]
    lines = some(rng, lambda: rng.choice(forms).format(rng.choice(NAMES), rng.choice([text(rng), "$VA"])), 5)
    lines += some(rng, lambda: f"PORT={rng.randrange(3000, 4000)}", 1)
    stack.write(rng.choice(["\n", "\r\n"]).join(lines).encode(), ".env")
    words = ["${}", '"${}"', "${{{}}}", '"a ${{{}:-d}}"', "--x=${}", "'<${}>'", "plain", "'a  b'", "a\\ b"]

    def word():
        form = rng.choice(words)
        return form.format(rng.choice([*NAMES, "PORT", "PS"]))

    names = [f"p{number}" for number in range(8)]
    stack.write(
        "".join(f"{name}: record {name} {' '.join(some(rng, word, 3))}\n" for name in names), "Procfile"
    )
    warned = re.findall(r"Procfile:(\d+):\d+: warning: foreman pasted", stack.run("import", "Procfile").err)
    # What foreman makes of those lines may not even be a valid script.
    lines = stack.lines("Procfile")
    for number in map(int, warned):
        lines[number - 1] = f"p{number - 1}: record p{number - 1}"
    stack.write("\n".join(lines), "Procfile")

    theirs = under_tool(stack, names, "foreman", "start")
    ours, warnings = under_coppice(stack, names, "Procfile")
    added = re.findall(r"'(\w+)' is now set", warnings)
    uses_added = {name for name, line in zip(names, lines) if any(variable in line for variable in added)}
    assert [
        (name, key, *values)
        for name, key, *values in differences(theirs, ours)
        if key not in added and not (key == "command" and name in uses_added)
    ] == []


@pytest.mark.parametrize("seed", SEEDS)
def test_supervisord(stack, seed):
    rng = random.Random(seed)
    stack.env.update({name: rng.choice(PLAIN) for name in NAMES})
    stack.write("VZ=1\nnot a variable\n", ".env")
    pieces = [
        *PLAIN,
        "a#b",
        "a;b",
        "*",
        "$HOME",
        "50%%",
        "a\\b",
        "%(here)s",
        *(f"%(ENV_{n})s" for n in NAMES),
    ]
    own = ["%(program_name)s", "%(group_name)s", "%(process_num)d", "%(process_num)03d", "x'q r'y"]

    def environment(pieces):
        def value(name):
            # A lone quote is for the names that no command uses: supervisord could not split that command.
            return "".join(rng.choices(pieces + ([] if name in NAMES else ["it's", "'q'"] * 2), k=2))

        names = rng.sample([*NAMES, "a.b", "VQ"], rng.randint(1, 3))
        return rng.choice([",", ",\n  "]).join(f'{name}="{value(name)}"' for name in names)

    def word():
        piece = rng.choice([*pieces, *own[:4]])
        return rng.choice(["{}", '"{}"', "'{}'", "--x={}", "a\\ {}z"]).format(piece)

    names, files = [], {"main.conf": "", "conf.d/a.conf": "", "conf.d/b.conf": ""}
    for number in range(8):
        count, first = rng.choice([1, 1, 2]), rng.choice([0, 1, 5])
        names += [f"p{number}-{first + index}" for index in range(count)]
        lines = [
            f"[program:p{number}]",
            f"command=record p{number}-%(process_num)d {' '.join(some(rng, word, 4))} ; note",
            f"process_name=p{number}_%(process_num)d\nnumprocs={count}\nnumprocs_start={first}",
            *some(rng, lambda: f"environment={environment(pieces + own)}", 1),
            *some(rng, lambda: f"directory={rng.choice(['/', '%(here)s', 'bin', '%(here)s/..'])}", 1),
            *some(rng, lambda: "stopasgroup=true", 1),
        ]
        files[rng.choice(list(files))] += "\n".join(lines) + "\n"
    files["main.conf"] += (
        f"[supervisord]\nnodaemon=true\nchildlogdir={stack.scratch}\n"
        f"environment={environment([piece for piece in pieces if '%%' not in piece])}\n"
        "[group:g]\nprograms=p0,p1\n[include]\nfiles=conf.d/*.conf\n"
    )
    for name, content in files.items():
        stack.write(content.encode(), name)

    theirs = under_tool(stack, names, "supervisord", "-c", stack.dir / "main.conf")
    ours, warnings = under_coppice(stack, names, "main.conf")
    named = re.findall(r"SUPERVISOR_\w+", warnings)
    named += re.findall(r"'(VQ|a\.b)' now keeps a quote", warnings)
    of_one = re.findall(r"'(a\.b)' of '(p\d)\w*' may be lost", warnings)
    of_one += [("command", name) for name in re.findall(r"give '(p\d)' other arguments", warnings)]
    assert [
        (name, key, *values)
        for name, key, *values in differences(theirs, ours)
        if key not in named and (key, name[:2]) not in of_one
    ] == []


def compose_project(rng, stack, on_host):
    def reference():
        forms = ["${}", "${{{}}}", "${{{}:-d e}}", "${{{}-d}}", "${{{}:+y}}", "${{{}:-${{VA}}}}", "$${}"]
        return rng.choice(forms).format(rng.choice(NAMES))

    def value():
        return rng.choice([text(rng), text(rng), reference(), f"a/{reference()}/b"])

    def dotenv(name):
        def line():
            key, given = rng.choice([*NAMES, "a.b"]), value()
            quoted = ['"' + given.replace('"', '\\"') + '"', "'" + given.replace("'", "\\'") + "'"]
            forms = ["{}={}"] * 12 + ["export {}={}", "{} = {} # note", "{}: {}", "{}"]
            return rng.choice(forms).format(key, rng.choice([given, given, *quoted]))

        stack.write("".join(f"{line}\n" for line in some(rng, line, 4)).encode(), name)
        return os.path.basename(name)

    def service(folder, name):
        keys = rng.sample([*NAMES, "a.b", "HOME"], rng.randint(0, 3))
        env = {key: rng.choice([value(), value(), value(), None if key in NAMES else ""]) for key in keys}
        words = ["plain", '"a  b"', "'a\\b'", '"a\\b"', "a\\ b", "a\\nb", "$$(a b)", "`a b`", "#"]
        made = {
            "command": rng.choice(
                [["arg", *some(rng, value, 3)], " ".join(["arg", *some(rng, lambda: rng.choice(words), 3)])]
            ),
            "environment": rng.choice([env, [k if v is None else f"{k}={v}" for k, v in env.items()]]),
            "env_file": [dotenv(f"{folder}/{name}{n}.env") for n in range(rng.randint(0, 2))],
            "working_dir": "/" if on_host else "/w/${VB:-d}",
        }
        return {key: made[key] for key in made if rng.random() < 0.7}

    def services(folder, names):
        def start(name):
            return {"entrypoint": ["record", f"p-{name}"]} if on_host else {}

        return {name: {"image": "image", **start(name), **service(folder, name)} for name in names}

    dotenv(".env")
    dotenv("sub/.env")
    stack.write({"services": services("sub", "gh")}, "sub/compose.yaml")
    stack.write({"services": services("lib", ["base"])}, "lib/base.yaml")
    main = services(".", "abcdef")
    main["f"]["extends"] = {"file": "lib/base.yaml", "service": "base"}
    include = rng.choice(["sub/compose.yaml", {"path": "sub/compose.yaml", "env_file": dotenv("other.env")}])
    stack.write({"name": "p", "include": [include], "services": main}, "compose.yaml")
    stack.write({"services": {name: service(".", f"over-{name}") for name in "ab"}}, "over.yaml")


def container_of(stack, client):
    """What `docker run` would give the container."""
    found, words = {}, iter(client["command"][2:])
    for option in iter(words.__next__, "image"):
        given = next(words)
        if option == "--workdir":
            found["dir"] = given
        for line in stack.lines(given) if option == "--env-file" else [given] if option == "-e" else []:
            key, equals, value = line.partition("=")
            found[key] = value if equals else client.get(key)
    return {**found, "command": list(words)}


def given_in(wanted, found):
    return {key: found.get(key) for key in wanted if wanted[key] is not None}


@pytest.mark.skipif(not COMPOSE, reason="run by ./dev import")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("on_host", [False, True], ids=["containers", "host"])
def test_compose(stack, seed, on_host):
    rng = random.Random(seed)
    stack.env.update({name: text(rng) for name in rng.sample(NAMES, rng.randint(0, 2))})
    compose_project(rng, stack, on_host)
    program = [shutil.which(COMPOSE), "-f", "compose.yaml", "-f", "over.yaml", "config", "--format", "json"]
    # Its output is a Compose file again, in which a dollar is doubled.
    config = json.loads(stack.run(program=program).out.replace("$$", "$"))
    theirs = {
        name: {
            **(own.get("environment") or {}),
            "command": own["command"] or [],
            "dir": own.get("working_dir"),
        }
        for name, own in config["services"].items()
    }
    args = ["compose.yaml", "over.yaml", *["--host"] * on_host]
    clients, warnings = under_coppice(stack, [f"p-{name}" for name in theirs], *args)
    ours = {name: clients[f"p-{name}"] for name in theirs}
    if on_host:
        assert "also gets the variables of the shell" in warnings
        ours = {name: given_in(theirs[name], ours[name]) for name in theirs}
    else:
        ours = {name: container_of(stack, ours[name]) for name in theirs}
    assert [
        found for found in differences(theirs, ours) if f"'{found[1]}' of '{found[0]}'" not in warnings
    ] == []
