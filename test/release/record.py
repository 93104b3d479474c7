#!/usr/bin/python3
"""Writes answers/ and state/ beside this file, from the 0.1.0 that ./build has built."""

import json
import shutil
import sys
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import Stack  # noqa: E402
from release import RECORDED, RECORDED_ROOT, RELEASED, boot_kept_stack, move_record, read_back  # noqa: E402
from release_tours import TOURS, take_tour  # noqa: E402


def save(name, answers):
    text = yaml.safe_dump(answers, default_flow_style=None, sort_keys=False, width=200)
    (RECORDED / "answers" / f"{name}.yaml").write_text(f"# Written by record.py from coppice 0.1.0.\n{text}")


def record_state(stack):
    """The state folder of a killed supervisor, with nothing of this machine in it."""
    stack.binary = RELEASED
    stack.env = {key: stack.env[key] for key in ("COPPICE_STATE_DIR", "HOME", "STACK_UNDER_TEST")}
    stack.env |= {"PATH": "/usr/bin:/bin", "COPPICE_CONTAINMENT": "subreaper"}
    boot_kept_stack(stack)
    rows = [
        {key: row.get(key) for key in ("name", "state", "pid", "restarts", "held")}
        for row in stack.rows().values()
    ]
    stack.kill_supervisor()
    save("state", {"rows": rows, "read back": read_back(stack)})

    folder = RECORDED / "state"
    shutil.copytree(stack.state_dir, folder, ignore=shutil.ignore_patterns("control.sock", "pipes", "lock"))
    record = folder / "stack.record"
    record.write_bytes(move_record(record.read_bytes(), stack.root, RECORDED_ROOT))
    state = folder / "state.jsonl"
    text = state.read_text()
    state.write_text(text.replace(json.loads(text.splitlines()[0])["pid_space"], "PID_SPACE"))


def main():
    if not RELEASED.exists():
        sys.exit("0.1.0 is not built; run test/release/build")
    for folder in "answers", "state":
        shutil.rmtree(RECORDED / folder, ignore_errors=True)
    (RECORDED / "answers").mkdir()
    for name in TOURS:
        with Stack() as stack:
            save(name, take_tour(name, stack, RELEASED, RELEASED))
    with Stack() as stack:
        record_state(stack)


if __name__ == "__main__":
    main()
