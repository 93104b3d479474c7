"""Holds the shape of the code, from its includes and from the symbols in the build's object files."""

import re
import subprocess
from graphlib import CycleError, TopologicalSorter

import pytest

from harness import COPPICE, REPO

PLATFORM_FOLDERS = ("lib/loop", "lib/proc")
# Headers that only compute: none gives a clock or a system call. From stdio.h the core takes snprintf.
PURE_HEADERS = re.compile(r"(assert|ctype|errno|inttypes|limits|math|std\w+|string|strings|sys/param)\.h")
IMPURE_SYMBOLS = re.compile(
    r"(v?f?printf|f?puts|f?putc|putchar|f(open|read|write)|getenv|system|s?rand(om)?)"
)
LINUX_HEADERS = re.compile(
    r"(linux/.+|asm/.+|malloc"
    r"|sys/(epoll|eventfd|inotify|mount|pidfd|prctl|sendfile|signalfd|syscall|timerfd|vfs))\.h"
)
# What Linux and glibc add to headers that every system has.
LINUX_NAMES = re.compile(
    r"""\b(CLOCK_BOOTTIME|FIONREAD|F_[GS]ETPIPE_SZ|O_PATH|O_TMPFILE|POLLRDHUP|SCM_CREDENTIALS|SO_P(ASS|EER)CRED
    |TEMP_FAILURE_RETRY|ucred)\b
    |\b(accept4|close_range|closefrom|get_current_dir_name|splice|syscall|tee|\w+_np)\(
    |"/proc/""",
    re.VERBOSE,
)


def name_of(path):
    return str(path.relative_to(REPO))


def sources(folder, pattern="*.[ch]"):
    return sorted((REPO / folder).rglob(pattern))


FOLDERS = [name for name in map(name_of, sorted([*REPO.glob("lib/*"), *REPO.glob("cmd/*")])) if sources(name)]


def symbols(source):
    """The names that a file defines for others, and those that it takes from others."""
    target = source.relative_to(REPO).parts[1]
    built = COPPICE.parents[1] / "CMakeFiles" / f"{target}.dir" / f"{name_of(source)}.o"
    listing = subprocess.run(["nm", "-gP", built], check=True, capture_output=True, text=True).stdout
    rows = [line.split()[:2] for line in listing.splitlines()]
    return {name for name, kind in rows if kind != "U"}, {name for name, kind in rows if kind == "U"}


def find_circle(files):
    """Describes one circle among {file: (defined, used)}, a step to a line; empty if there is none."""
    owners = {name: file for file, (defined, _) in files.items() for name in defined}
    uses = {
        file: {owners[name]: name for name in used if name in owners} for file, (_, used) in files.items()
    }
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        return [f"{user} uses {uses[user][owner]} of {owner}" for user, owner in zip(circle, circle[1:])]
    return []


def includes(source, brackets="<>"):
    return re.findall(rf"^\s*#\s*include\s*{brackets[0]}(.+?){brackets[1]}", source.read_text(), re.MULTILINE)


def test_a_circle_is_found_and_named():
    files = {"a.c": ({"a"}, {"b", "puts"}), "b.c": ({"b"}, {"c"}), "c.c": ({"c"}, {"a"})}
    assert sorted(find_circle(files)) == ["a.c uses b of b.c", "b.c uses c of c.c", "c.c uses a of a.c"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_no_files_call_each_other_in_a_circle(folder):
    """A call through a callback leaves no symbol, so it is allowed."""
    assert find_circle({name_of(source): symbols(source) for source in sources(folder, "*.c")}) == []


@pytest.mark.parametrize("folder", ["lib/core"])
def test_the_core_has_no_clock_and_makes_no_system_call(folder):
    found = []
    for source in sources(folder):
        found += [(source.name, name) for name in includes(source) if not PURE_HEADERS.fullmatch(name)]
        for name in includes(source, '""'):
            if name == "base/file.h" or name.split("/")[0] not in ("base", "spec", "plan", "core"):
                found.append((source.name, name))
    for source in sources(folder, "*.c"):
        found += [(source.name, name) for name in symbols(source)[1] if IMPURE_SYMBOLS.fullmatch(name)]
    assert found == []


@pytest.mark.parametrize("folder", [name for name in FOLDERS if name not in PLATFORM_FOLDERS])
def test_linux_stays_behind_lib_loop_and_lib_proc(folder):
    found = []
    for source in sources(folder):
        code = re.sub(r"(?<![\w/\"])/\*.*?\*/", "", source.read_text(), flags=re.DOTALL)
        found += [(source.name, name) for name in includes(source) if LINUX_HEADERS.fullmatch(name)]
        found += [(source.name, match[0]) for match in LINUX_NAMES.finditer(code)]
    assert found == []


PART_OWNERS = {
    "def": "tree.c",
    "desired": "desired.c",
    "actual": "actual.c",
    "pending": "transaction.c",
    "wait": "progress.c",
    "limits": "limits.c",
    "timer": "timers.c",
    "periodic": "periodic.c",
    "update": "update.c",
}


@pytest.mark.parametrize("part", PART_OWNERS)
def test_each_part_of_a_node_is_written_by_one_file(part):
    """Only copy.c, which replaces every pointer, may write to them all."""
    writes = re.compile(rf"->{part}(\.\w+)* *([-+|&]?= |\+\+|--)")
    writers = {source.name for source in sources("lib/core", "*.c") if writes.search(source.read_text())}
    assert writers - {"copy.c"} == {PART_OWNERS[part]}
