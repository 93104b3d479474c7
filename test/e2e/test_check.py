"""What `check` says about a bad file, word for word."""

import codecs
import json
import re
import textwrap

import pytest

GOOD = "services:\n  db: {command: run}\n  api: {command: run, after: db, description: café}\n"
NUMBERS = "whole numbers from 1 to 65535"
PERIODIC = "cannot go with 'every': periodic work is ready once it is scheduled"
PATTERN = "'log' is not a valid regular expression:"

# The keys of a service; "»" marks the place of the error.
BAD_SERVICES = {
    "»depends: db": "unknown key 'depends' in a service; did you mean 'depends_on'?",
    "»Restart: permanent": "unknown key 'Restart' in a service; did you mean 'restart'?",
    "»environment: {}": "unknown key 'environment' in a service; did you mean 'env'?",
    "»image: nginx": "unknown key 'image' in a service; 'coppice import' converts a Compose file",
    "ready: {»tcp:80 }": "unknown key 'tcp:80' in 'ready'; a space must follow the colon",
    "dir: a, »dir: b": "duplicate key 'dir'; the first is on line LINE",
    "»<<: text": "'<<' takes a map or a list of maps, as in '<<: *name'",
    "user: »!secret x": "the tag '!secret' is not supported; quote a value that starts with '!'",
    'user: »"a\\0b"': "a value cannot contain a NUL character",
    "user: »''": "'user' must be text, not empty",
    "command: »[]": "'command' is empty: it names no program",
    "command: »' '": "'command' is empty: it names no program",
    "command: [a, »[b]]": "'command' must be a string or a list of strings, not a list",
    "dir: »~/src": "'~' is not expanded in a path; write ${HOME}/src",
    "dir: »~": "'~' is not expanded in a path; write ${HOME}",
    "depends_on: [»database]": "'depends_on' names 'database', which is no service or group",
    "after: »dv": "'after' names 'dv', which is no service or group; did you mean 'db'?",
    "after: »'db, db'": "'after' names 'db, db', which is no service or group; write a list, as [a, b]",
    "after: »{db: {}}": "'after' must be a name or a list of names, not a map",
    "restart: »permanant": "'restart' must be permanent, transient, temporary or intrinsic, not 'permanant'; "
    "did you mean 'permanent'?",
    "shutdown: »5000": "'shutdown' needs a unit: write 5000ms or 5000s",
    "shutdown: »soon": "'shutdown' must be brutal_kill, infinity or a duration such as 250ms, 5s or 1m30s, "
    "not 'soon'",
    "every: »0": "'every' must be more than 0",
    "every: »99999d": "'every' is too large: 99999d",
    "stop_signal: »DIE": "'stop_signal' must be a signal such as TERM or INT, not 'DIE'",
    "tty: »1": "'tty' must be true or false, not '1'",
    "ports: [80, »'80:80']": f"'ports' must be auto or {NUMBERS}, not '80:80'",
    "replicas: »-1": "'replicas' must be a whole number from 0 to 200000, not '-1'",
    "limits: {core: »1G}": "'core' must be unlimited or a size such as 512KiB or 10MB, not '1G'",
    "ready: »exti, creates: x": "'ready' must be started, notify, exit or a map, not 'exti'; "
    "did you mean 'exit'?",
    "ready: »{timeout: 1s}": "'ready' needs one of these keys: tcp, http, exec, log, file",
    "ready: {tcp: 1, log: »up}": "'ready' has both 'tcp' and 'log'; keep one, or set the other to null",
    "ready: {tcp: »localhost}": "'tcp' must be PORT or HOST:PORT, with a port from 1 to 65535, "
    "not 'localhost'",
    "ready: {http: »/up}": "'http' must be a URL such as http://127.0.0.1:8000/health, not '/up'",
    "ready: {http: »'https://a'}": "'http' cannot probe https; use 'exec: [curl, -fsS, URL]'",
    "ready: {log: »'(up'}": f"{PATTERN} Unmatched ( or \\(",
    "ready: {log: »'port \\d+'}": f"{PATTERN} POSIX has no \\d; write [0-9]",
    f"ready: {{log: »'a{'*?' * 30}'}}": f"{PATTERN} it repeats repetitions too often; "
    "write \\ before a *, ? or + that stands for itself",
    "ready: {log: »'(a{999}){999}'}": f"{PATTERN} it is too long, once its repetitions are written out",
    "health: {»log: up}": "unknown key 'log' in 'health'",
    "creates: »x": "'creates' is only for a job; add 'ready: exit'",
    "allow_failure: »true": "'allow_failure' is only for a job; add 'ready: exit'",
    "first_after: »1s": "'first_after' is only for periodic work; add 'every'",
    "every: 1s, ready: »exit": f"'ready' {PERIODIC}",
    "every: 1s, health: »{tcp: 1}": "'health' cannot go with 'every': nothing runs between the periods",
    "ready: exit, health: »{tcp: 1}": "'health' cannot go with 'ready: exit': a job has exited by the time "
    "it is ready",
    "template: true, replicas: »2": "'replicas' cannot go with 'template', whose instances come from "
    "'coppice child start'",
    "restart: temporary, cooldown: »1s": "'cooldown' cannot go with 'restart: temporary', which is never "
    "restarted",
    "env: [»NAME]": "'env' must be a map or a list of NAME=VALUE, not 'NAME'",
    "env: [»A: 1]": "in a list, a variable is written NAME=VALUE, not NAME: VALUE",
    "env: {»A=1}": "'A=1' cannot name a variable; in a map, write NAME: VALUE",
    "env: {A: »[1]}": "'A' must be text, not a list",
    "env: {A: 1, B: »'${A}'}": "the variable A is not set here: values under 'env' see only .env, the "
    "environment and 'env_file'",
    "env: {P: »'${NO_SUCH}'}, ports: '${P}'": "the variable NO_SUCH is not set; set it, or give a default, "
    "as ${NO_SUCH:-value}",
    "env: {LISTEN: 1}, ports: »'${LISTNE}'": "the variable LISTNE is not set; did you mean 'LISTEN'?",
    "user: »'${NO_SUCH:?name a user}'": "NO_SUCH: name a user",
    "user: »'${A-b}'": "cannot substitute '${A-b}'; write ${VAR}, ${VAR:-default} or ${VAR:?message}, or "
    "$${ for a literal ${",
    "user: »'${COPPICE_REPLICA}'": "COPPICE_REPLICA is set only for a service with 'replicas' or 'template'",
    "replicas: 10, ports: »'800${COPPICE_REPLICA}'": f"'ports' must be auto or {NUMBERS}, not '80010'",
    "command: »ping $COPPICE_HOST_DV": "COPPICE_HOST_DV names no service or group; did you mean "
    "'COPPICE_HOST_DB'?",
    "user: »'${COPPICE_HOST_CACHE}'": "COPPICE_HOST_CACHE names no service or group",
    "env_file: »/no/such.env": "cannot read /no/such.env: No such file or directory",
}

TWO = "services: {a: {command: x}, b: {command: x}}\n"
BAD_FILES = {
    "»": "the file has no services",
    "»- a": "the file must be a map, with the key 'services'",
    "»service: {}": "unknown key 'service' in the file; did you mean 'services'?",
    "services: »[a]": "'services' must be a map of names, not a list",
    "services: {»a: }": "'a' has no 'command'",
    "services: {a: »./run}": "'a' must be a map with keys such as 'command', not text",
    "services: {»root: {command: x}}": "the name 'root' is reserved for the top supervisor",
    "services: {»a@1: {command: x}}": "'a@1' is not a valid name: use letters, digits and '_', and after the "
    "first also '.' and '-'",
    f"services: {{»{'a' * 101}: {{command: x}}}}": "this name is longer than the limit of 100 characters",
    "services: {a: »*b}": "no anchor '&b' comes before this alias in the same file",
    "services: &a {b: »*a}": "the alias '*a' is inside its own anchor",
    "services:\n»\ta: {}": "invalid YAML: found character that cannot start any token; indent with spaces, "
    "not tabs, and quote a value that starts with @, ` or %",
    "services: {a: {command: [$»{X}]}}": "invalid YAML: did not find expected ',' or ']'; inside [ ] and "
    '{ }, quote a value that has brackets, braces or commas, as "${VAR}"',
    "name: 'a\nb»": "invalid YAML: found unexpected end of stream while scanning a quoted scalar that starts "
    "on line 1",
    TWO + "name: é»\x01": "control characters are not allowed; save the file as plain UTF-8 text",
    TWO + "---\n»name: x": "a second YAML document starts here; to overlay files, give -f for each",
    TWO + "»env: {}": "unknown key 'env' in the file; it belongs in a service",
    TWO + "defaults: {»after: a}": "'after' cannot be in 'defaults'; share it through an anchor",
    TWO + "defaults: {shutdown: »5}": "'shutdown' needs a unit: write 5ms or 5s",
    TWO + "logs: »false": "'logs' must be none or a map, not 'false'",
    TWO + "supervisor: {backoff: {initial: 2s, max: »1s}}": "'max' must be at least 'initial', which is 2s",
    TWO + "groups: {»a: {children: b}}": "'a' is the name of both a service and a group",
    TWO + "groups: {»g: {start: serial}}": "'g' has no 'children'",
    TWO + "groups: {g: {children: [a, b, »a]}}": "'children' lists 'a' twice",
    TWO + "groups: {g: {children: a}, h: {children: »a}}": "'a' is already a child of 'g', and can have "
    "only one supervisor",
    TWO + "groups: {g: {children: h}, h: {children: »g}}": "the group 'g' contains itself: g -> h -> g",
    "groups: {g: {children: []}}\nservices: {a: {command: x, shares_state_with: »g}}": "'shares_state_with' "
    "takes services, and 'g' is a group",
    "groups: {g: {children: b}}\nservices: {b: &b {command: x}, a: {<<: *b, shares_state_with: »b}}": "'b' "
    "is a child of 'g', so 'shares_state_with' cannot put it in another group; use 'strategy: one_for_all' "
    "there",
}


def findings(stack, *args):
    report = stack.json("check", *args, code=2)
    return [(each["line"], each["column"], each["message"]) for each in report["findings"]]


def marked_place(text):
    lines = text.partition("»")[0].split("\n")
    return len(lines), len(lines[-1]) + 1


def test_each_bad_service_gets_one_message_and_all_come_at_once(stack):
    text, expected = "services:\n  db: &db {command: run}\n", []
    for number, (keys, message) in enumerate(BAD_SERVICES.items()):
        text += f"  service{number}: {{<<: *db, {keys}}}\n"
        line, column = marked_place(text)
        expected.append((line, column, message.replace("LINE", str(line))))
        text = text.replace("»", "")
    stack.write(text)
    assert findings(stack) == expected


def test_each_bad_file_gets_one_message(stack):
    for text, message in BAD_FILES.items():
        stack.write(text.replace("»", "").encode())
        assert findings(stack) == [(*marked_place(text), message)], text


def test_errors_quote_their_lines_and_a_cycle_comes_with_the_rest(stack):
    stack.write(
        """
        services:
          db:
            comand: postgres
            depends_on: api
          api: {command: ./api, depends_on: [db]}
        """
    )
    check = stack.run("check", code=2)
    assert check.out == ""
    assert check.err.startswith(
        textwrap.dedent(
            """\
            coppice.yaml:3:5: error: unknown key 'comand' in a service; did you mean 'command'?
                 3 |     comand: postgres
                   |     ^
            """
        )
    )
    assert "db -> api -> db" in check.err


def test_a_good_file_gets_one_line(stack):
    stack.write(GOOD + "groups: {g: {children: db}}")
    assert stack.run("check", "--strict").output == "ok: 2 services and 1 group in 2 domains\n"
    assert stack.json("check") == {"ok": True, "errors": 0, "warnings": 0, "findings": []}


def test_strict_makes_a_warning_an_error(stack):
    stack.write("services: {a: {command: x, ports: 80}, b: {command: x, ports: 80}}")
    check = stack.run("check")
    assert check.out == "ok: 2 services in 2 domains, with 1 warning\n"
    strict = stack.run("check", "--strict", code=2)
    assert (strict.out, strict.err) == ("", check.err.replace(": warning: ", ": error: "))


def test_only_host_looks_for_programs(stack):
    stack.write("services: {a: {command: [no-such-program]}}")
    assert stack.run("check").err == ""
    assert "no-such-program" in stack.run("check", "--host", "--strict", code=2).err


def test_the_file_is_found_above_and_overlays_are_named(stack):
    assert stack.run("check", code=2).err.startswith("coppice: no coppice.yaml in this folder or above it;")
    stack.write(GOOD, "coppice.yml")
    overlay = stack.write("services:\n  db: {tty: 2}", "sub/over.yaml")
    stack.run("check", cwd=overlay.parent)
    report = stack.json("check", "-f", "coppice.yml", "-f", "sub/over.yaml", code=2)
    assert [(each["file"], each["line"]) for each in report["findings"]] == [("sub/over.yaml", 2)]
    assert (
        stack.run("check", "-f", "x", code=2).err
        == "x: error: cannot read the file: No such file or directory\n"
    )


@pytest.mark.parametrize(
    "mark, encoding, newline",
    [
        (b"", "utf-8", "\r\n"),
        (b"", "utf-8", "\r"),
        (codecs.BOM_UTF8, "utf-8", "\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
    ],
)
def test_a_file_reads_the_same_however_it_is_saved(stack, mark, encoding, newline):
    for text, code in (GOOD, 0), ("nme: é€🌳\n" + GOOD.replace("café", "café, tty: é"), 2):
        stack.write(text)
        clean = stack.run("check", code=code).output
        stack.write(mark + text.replace("\n", newline).encode(encoding))
        assert stack.run("check", code=code).output == clean


def test_dotenv_faults_are_named_and_a_folder_is_no_dotenv(stack):
    stack.write(GOOD)
    stack.write("A=1".encode("utf-16"), ".env")
    assert findings(stack) == [(None, None, "the file has NUL bytes, as UTF-16 does; save it as UTF-8")]
    stack.remove(".env")
    (stack.dir / ".env").mkdir()
    stack.run("check")


def test_the_file_cannot_steer_the_terminal(stack):
    stack.write(GOOD + '"\\e[2J\\x9b\\n": 1')
    assert "unknown key '?[2J?\\n' in the file\n" in stack.run("check", code=2).err


def test_a_long_line_is_quoted_around_the_place(stack):
    stack.write(
        json.dumps({"x-a": "a" * 500, "nme": 1, "x-b": "b" * 500, "services": {"a": {"command": "x"}}})
    )
    _, quote, caret = stack.run("check", code=2).err.splitlines()
    assert re.fullmatch(r' +1 \| \.\.\.a+", "nme": 1, "x-b": "b+\.\.\.', quote)
    assert quote[caret.index("^") :].startswith('"nme"')


def doubling(first, levels):
    return f"x-0: &0 {first}\n" + "".join(f"x-{n + 1}: &{n + 1} [*{n}, *{n}]\n" for n in range(levels))


LIMITS = {
    "nesting is deeper than the limit of 64 levels": [
        "x-a: " + "[" * 64 + "]" * 64,
        "x-a: " + "[" * 100_000,
        "x-a: &a " + "[" * 40 + "]" * 40 + "\nx-b: " + "[" * 24 + "*a" + "]" * 24,
    ],
    "the file is past the limit of 5 million nodes, with its aliases expanded": [doubling("a", 40)],
    "the file is past the limit of 256 MiB of text, with its aliases expanded": [doubling("a" * 10_000, 16)],
    "the stack is past the limit of 200,000 services and instances": [
        "defaults: {replicas: 100001}",
    ],
    "substitution takes this value past the limit of 1 MiB": [
        f"defaults: {{env: {{A: {'a' * 10_000}}}, user: '{'${A}' * 105}'}}"
    ],
}


def test_limits(stack):
    stack.write(GOOD + "defaults: {replicas: 100000}\nx-a: " + "[" * 63 + "]" * 63)
    stack.run("check")
    for message, texts in LIMITS.items():
        for text in texts:
            stack.write(GOOD + text)
            assert [finding[2] for finding in findings(stack)] == [message]

    with open(stack.dir / "coppice.yaml", "wb") as file:
        file.truncate((64 << 20) + 1)
    assert findings(stack) == [(None, None, "the file is larger than the limit of 64 MiB")]


def test_a_no_break_space_is_named(stack):
    stack.write("name:\u00a0shop\nservices:\n  a: {command: a}\n".encode())
    assert "line 1 has a no-break space" in stack.run("check", code=2).err
    for services in "\u00a0\u00a0a: {command: a}", "  a:\n    command:\u00a0a":
        stack.write(f"services:\n{services}\n".encode())
        assert "this has a no-break space" in stack.run("check", code=2).err
    stack.write("services: {a: {command: a, description: 5\u00a0km}}".encode())
    assert stack.run("check", "--strict").err == ""
