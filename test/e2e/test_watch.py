"""`watch`: its filters, and what goes wrong around it. The plain cases are in test_reload.py."""

import os
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from actors import idle, job
from harness import read_text, unshare

QUEUE_SIZE = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())


def restarted(stack, change):
    """The services that a change restarts, or the saving of a file. `wait` covers every change before it."""
    stack.request("wait")
    before = stack.pids()
    change() if callable(change) else stack.write("changed", change)
    assert stack.request("wait")["ok"]
    return stack.changed_since(before)


def make(stack, *paths):
    for path in paths:
        stack.write("", path)


def warnings(stack):
    return [event["message"] for event in stack.events("warning")]


def watched_folders(stack):
    """Those below the stack's folder for which the kernel has a watch."""
    files = Path(f"/proc/{stack.supervisor().pid}/fdinfo").iterdir()
    watches = "".join(read_text(file) for file in files)
    folders = (path for path in stack.dir.rglob("*") if f" ino:{path.stat().st_ino:x} sdev:" in watches)
    return {str(folder.relative_to(stack.dir)) for folder in folders}


def test_wait_after_a_save_waits_for_the_new_process(stack):
    make(stack, "src/main.py")
    stack.define({"api": idle(watch="src"), "pool": idle(watch="src", replicas=2)})
    stack.up()
    for _ in range(7):
        assert restarted(stack, "src/main.py") == {"api", "pool@1", "pool@2"}
    assert warnings(stack) == []


def test_globs(stack):
    make(stack, "src/a/b/old.py", "src/notes.txt", "app/[id]/page.tsx", "app/i/page.tsx", "spare/x/y.py")
    globs = {"deep": "src/**/*.{py,pyi}", "top": "*.ini", "literal": "app/[id]", "folders": "app/?"}
    stack.define({name: idle(watch=glob) for name, glob in globs.items()})
    stack.up()
    for path, names in {
        "src/main.py": {"deep"},
        "src/a/b/old.pyi": {"deep"},
        "src/new/newer/notes.txt": set(),
        "src/new/newer/main.py": {"deep"},
        "src/deep.ini": set(),
        "top.ini": {"top"},
        "app/[id]/page.tsx": {"literal"},
        "app/i/page.tsx": {"folders"},
    }.items():
        assert restarted(stack, path) == names, path
    assert restarted(stack, lambda: (stack.dir / "spare").rename(stack.dir / "src/in")) == {"deep"}
    assert restarted(stack, lambda: (stack.dir / "src/in").rename(stack.dir / "spare")) == {"deep"}
    assert restarted(stack, "spare/x/y.py") == set()


def test_ignore(stack):
    make(stack, "src/gen/a", "src/deep/gen/a", *(f"src/deep/node_modules/{n}/a" for n in range(30)))
    watch = {"paths": "src", "ignore": ["*.log", "node_modules/", "src/gen/**"], "gitignore": False}
    stack.define({"api": idle(watch=watch)})
    stack.up()
    for path in "src/deep/debug.log", "src/deep/node_modules/1/a", "src/node_modules/new/a", "src/gen/a":
        assert restarted(stack, path) == set(), path
    assert restarted(stack, "src/deep/gen/a") == {"api"}
    assert watched_folders(stack) == {"src", "src/deep", "src/deep/gen"}


@pytest.mark.parametrize("is_repository", [True, False])
def test_gitignore(stack, is_repository):
    if is_repository:
        subprocess.run(["git", "init", "-q", stack.dir], check=True)
    stack.write("node_modules/\n*.log\n!keep.log\n/dist\n", ".gitignore")
    stack.write("*.tmp\n", "src/deep/.gitignore")
    make(stack, "dist/app.js", *(f"src/node_modules/{n}/a" for n in range(30)))
    stack.define({"api": idle(watch={"paths": "src"}), "built": idle(watch={"paths": "dist"})})
    stack.up()
    for path in "src/debug.log", "src/deep/:a b.tmp", "src/node_modules/1/a", "src/deep/node_modules/new/a":
        assert restarted(stack, path) == set(), path
    assert watched_folders(stack) == {"src", "src/deep", "dist"}
    assert restarted(stack, lambda: shutil.rmtree(stack.dir / "src/node_modules")) == set()
    for path in "src/keep.log", "src/a.tmp", "src/new/newer/a":
        assert restarted(stack, path) == {"api"}, path
    assert restarted(stack, "dist/app.js") == {"built"}
    assert restarted(stack, ".gitignore") == set()
    assert restarted(stack, "src/debug.log") == {"api"}
    assert warnings(stack) == []


def test_the_plain_form_does_not_ask_git_and_the_map_works_without_it(stack):
    stack.write("*.log\n", ".gitignore")
    make(stack, "src/a")
    sleep = [shutil.which("sleep"), "infinity"]
    stack.define({"api": {"command": sleep, "watch": "src"}})
    stack.up(env={"PATH": str(stack.dir)})
    assert restarted(stack, "src/debug.log") == {"api"}
    assert warnings(stack) == []
    stack.define({"api": {"command": sleep, "watch": {"paths": "src", "ignore": "*.tmp"}}})
    stack.run("reload")
    assert restarted(stack, "src/a.tmp") == set()
    assert restarted(stack, "src/a") == {"api"}
    (warning,) = warnings(stack)
    assert "cannot apply .gitignore" in warning


def test_a_service_that_triggers_its_own_watch_slows_down(stack):
    stack.define({"api": {"command": "date >> app.log; exec sleep 99", "watch": "."}})
    stack.up()
    stack.wait_event("warning", "api")
    assert f"{stack.dir}/app.log changes as soon as it restarts" in warnings(stack)[0]
    stack.wait_event("changed", "api", count=7)
    *_, before, last = (datetime.fromisoformat(event["time"]) for event in stack.events("changed")[:7])
    assert (last - before).total_seconds() >= 1


def test_a_path_that_does_not_exist_warns(stack):
    make(stack, "src/a")
    stack.define({"api": idle(watch=["scr", "src/*.py", "lbi/**/*.py"])})
    for result in stack.run("check", "--host"), stack.up(), stack.run("reload"):
        assert result.output.count("which does not exist") == 2
        assert f"'api' watches '{stack.dir}/scr'" in result.output
    assert restarted(stack, "lbi/a/b.py") == {"api"}


def test_a_map_needs_paths(stack):
    stack.define({"api": idle(watch={"ignore": "a"})})
    assert "'watch' has no 'paths'" in stack.run("check", code=2).output


def test_an_overflow_restarts_only_those_concerned(stack):
    make(stack, "busy/a", "sql/a", "saved/a", "lost/a", "calm/a", "file")
    services = {name: idle(watch=name) for name in ("busy", "saved", "lost", "calm", "file")}
    services["filtered"] = idle(watch={"paths": "busy", "ignore": "*.log", "gitignore": False})
    stack.define(services | {"migrate": job("true", watch="sql")})
    stack.up()

    def flood():
        make(stack, "busy/0.log", "busy/1.log")
        for number in range(QUEUE_SIZE + 1):
            os.utime(stack.dir / f"busy/{number % 2}.log")
        make(stack, "saved/a", "calm/a~")
        stack.remove("lost/a")

    def flood_unseen():
        with stack.paused():
            flood()

    assert restarted(stack, flood_unseen) == {"busy", "saved", "lost"}
    assert stack.events("changed", "migrate") == []


@pytest.mark.parametrize("watch", ["etc/settings", "etc"])
def test_a_bind_mounted_file(stack, watch):
    make(stack, "outside", "etc/settings")
    stack.define({"api": idle(watch=watch)})
    script = f"mount --bind outside etc/settings && exec {stack.binary} up -d"
    stack.run("sh", "-c", script, program=unshare("--mount"))
    assert restarted(stack, "outside") == {"api"}


def test_editors_temporary_files_restart_nothing(stack):
    stack.define({"api": idle(watch="src")})
    stack.write("", "src/main.py")
    stack.up()
    names = ".main.py.swp", "main.py~", ".main.py.kate-swp", "main.py___jb_tmp___", ".goutputstream-AB12"
    assert restarted(stack, lambda: [stack.write("", f"src/{name}") for name in names]) == set()
