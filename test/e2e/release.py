"""What coppice 0.1.0 gave to programs and left on disk, and how a later build is compared with it."""

import json
import re

import pytest
from harness import REPO

RELEASED = REPO / "build/0.1.0/bin/coppice"
RECORDED = REPO / "test/release"
RECORDED_ROOT = "/recorded"  # Stands for the test's temporary folder in the recorded files.

needs_release = pytest.mark.skipif(not RELEASED.exists(), reason="needs 0.1.0; see test/release/build")

# These differ from run to run, or are sentences for people. Only their types are promised.
UNPINNED = {"pid", "version", "uptime_ms", "retry_in_ms", "next_run_in_ms", "message", "last_exit"}
UNPINNED |= {"cpu_seconds", "memory_bytes", "processes"}
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")


def type_of(value):
    return f"<{type(value).__name__}>"


def pinned(value, root):
    """The JSON value, with a placeholder for each part that may differ."""
    if isinstance(value, str):
        return "<time>" if TIME.fullmatch(value) else value.replace(str(root), RECORDED_ROOT)
    if isinstance(value, list):
        return [pinned(item, root) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, item in value.items():
        # An exit's reason is a word, but that of a reload's action is a sentence.
        if key in UNPINNED or (key == "reason" and "action" in value):
            result[key] = type_of(item)
        elif key == "reasons":
            result[key] = {name: type_of(reason) for name, reason in item.items()}
        elif key == "including":
            result[key] = sorted(unique(pinned(item, root)), key=json.dumps)
        else:
            result[key] = pinned(item, root)
    return result


def unique(values):
    return {json.dumps(value, sort_keys=True): value for value in values}.values()


def including(items):
    """Marks a list that may come in any order, and may gain items."""
    return {"including": list(items)}


def losses(old, new, path=""):
    """A line for each part of `old` that `new` lacks or has changed. An object may gain keys."""
    if type(old) is not type(new):
        return [f"{path}: was {old!r}, is {new!r}"]
    if isinstance(old, dict) and "including" in old:
        lost = [item for item in old["including"] if all(losses(item, other) for other in new["including"])]
        return [f"{path}: lacks {item!r}" for item in lost]
    if isinstance(old, dict):
        gone = [f"{path}/{key}: is gone" for key in old if key not in new]
        return gone + [
            line for key in old if key in new for line in losses(old[key], new[key], f"{path}/{key}")
        ]
    if isinstance(old, list) and len(old) == len(new):
        return [
            line for index, item in enumerate(old) for line in losses(item, new[index], f"{path}/{index}")
        ]
    return [] if old == new else [f"{path}: was {old!r}, is {new!r}"]


def assert_kept(old, new):
    __tracebackhide__ = True
    if lines := losses(old, new):
        pytest.fail("\n".join(["this differs from 0.1.0:", *lines]))


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def move_record(record, old_root, new_root):
    """A stack.record with its paths in another folder, and the fields' lengths to match."""
    moved, _, rest = record.partition(b"\n")
    moved += b"\n"
    while rest:
        head, _, rest = rest.partition(b"\n")
        tag, length = head.split()
        field, rest = rest[: int(length)], rest[int(length) + 1 :]
        field = field.replace(str(old_root).encode(), str(new_root).encode())
        moved += b"%s %d\n%s\n" % (tag, len(field), field)
    return moved


def boot_kept_stack(stack):
    """Boots test/release/kept.yaml, and gives it every kind of state that outlasts a supervisor."""
    stack.write((RECORDED / "kept.yaml").read_bytes())
    stack.up()
    stack.run("stop", "held")
    stack.run("scale", "worker", "3")
    stack.run("child", "start", "session", "--", "infinity")
    stack.run("child", "start", "pool", "extra", "--restart", "transient", "--", "sleep", "infinity")
    stack.crash("api")
    stack.wait_log("talk", "last")
    stack.wait_log("terminal", "on a terminal")


def read_back(stack):
    """What the commands make of the logs and events in the state folder."""
    return {
        "logs": json_lines(stack.run("logs", "--json").out),
        "raw logs": stack.run("logs", "--raw", "talk").out.splitlines(),
        "events": json_lines(stack.run("events", "--json").out),
    }
