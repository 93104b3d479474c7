"""Kills the supervisor at each system call in turn, or makes the call fail, with strace's injection.

Each scenario is first traced, to list its calls. `./dev test` tries a seeded sample, and `./dev faults` all.
"""

import os
import random
import re
import signal
from collections import Counter
from contextlib import suppress
from subprocess import PIPE

import psutil
import pytest
from actors import job, script
from harness import Stack, alive, needs_root, read_text, wait_until

SAMPLE = int(os.environ.get("FAULTS_SAMPLE", 1))  # Of each kind, for each scenario; 0 for all.
SEED = int(os.environ.get("FAULTS_SEED", 1))

SHORTAGES = {
    "EMFILE": "openat socket accept4 pipe2 dup pidfd_open inotify_init1",
    "ENOSPC": "write mkdir mkdirat mknodat rename renameat renameat2 bind inotify_add_watch",
    "EAGAIN": "clone clone3",
}
ERRORS = {call: error for error, calls in SHORTAGES.items() for call in calls.split()}
CALLS = [*ERRORS, *"flock kill wait4 unlink unlinkat rmdir ftruncate listen sendto".split()]


def service(*depends_on, **keys):
    """It and a detached child hold a lock, so a second copy, or one beside a leftover, notes itself."""
    command = "exec 9>$COPPICE_SERVICE.lock; flock -n 9 || echo $COPPICE_SERVICE >>doubles"
    command += "; setsid sleep infinity & echo ready; exec sleep infinity"
    return script(command, *depends_on, ready={"log": "^ready$"}, **keys)


class QuickStack(Stack):
    def processes(self):
        """Searching all of /proc would take most of a trial's time."""
        if not self.cgroup:
            return super().processes()
        found = []
        for folder in self.cgroup, *self.cgroups():
            with suppress(OSError, psutil.Error):
                found += [psutil.Process(int(pid)) for pid in read_text(folder / "cgroup.procs").split()]
        return found


class Trial:
    """One run of a scenario, with at most one fault."""

    def __init__(self, stack, injection=None):
        self.stack, self.injection, self.log = stack, injection, stack.scratch / "calls"
        self.services = {"seed": job("echo >>runs"), "db": service("seed"), "api": service("db")}
        self.services |= {"bystander": service()}
        self.bystander, self.is_ending, self.may_refuse = None, False, False
        stack.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # The leak checker cannot work under a tracer.
        stack.define(self.services)

    def up(self):
        self.stack.up()
        self.bystander = self.stack.pid("bystander")

    def trace(self, pid):
        calls = ",".join(f"?{call}" for call in CALLS)
        inject = ["-e", f"inject={self.injection}"] if self.injection else []
        self.pid = pid
        self.tracer = self.stack.spawn("-p", pid, "-o", self.log, "-e", calls, *inject, program=["strace"])
        self.tracer.wait_output("attached")

    def trace_command(self, command):
        program = ["sh", "-c", 'read _; exec "$@"', "sh", self.stack.binary]
        traced = self.stack.spawn(command, program=program, stdin=PIPE)
        self.trace(traced.pid)
        traced.stdin.close()
        self.may_refuse = True
        return traced

    def trace_supervisor(self):
        self.up()
        self.trace(self.stack.supervisor().pid)

    def wait_for(self, kind, name=None, count=1):
        """Asks nothing of the supervisor, which would add to its calls. The event may be what fails."""

        def is_over():
            has_failed = "(INJECTED)" in read_text(self.log)
            return not alive(self.pid) or has_failed or len(self.stack.events(kind, name)) >= count

        wait_until(is_over, f"{kind} or the fault")

    def end_trace(self):
        self.tracer.terminate()
        self.tracer.finish(None)
        return read_text(self.log)


def boot(trial):
    trial.trace_command("up")
    trial.wait_for("booted")


def crash(trial):
    trial.up()
    db = trial.stack.pid("db")
    trial.trace(trial.stack.supervisor().pid)
    os.kill(db, signal.SIGKILL)
    trial.wait_for("ready", "api", count=2)


def restart(trial):
    trial.trace_supervisor()
    trial.stack.run("restart", "db", code=None)


def reload(trial):
    trial.trace_supervisor()
    del trial.services["api"]
    trial.services |= {"db": service("seed", env={"V": "2"}), "new": service("db")}
    trial.stack.define(trial.services)
    trial.stack.run("reload", code=None)


def adoption(trial):
    trial.up()
    trial.stack.kill_supervisor()
    trial.trace_command("up")
    trial.wait_for("booted", count=2)


def down(trial):
    trial.trace_supervisor()
    trial.is_ending = True
    trial.stack.run("down")


def down_of_orphans(trial):
    trial.up()
    trial.stack.kill_supervisor()
    trial.is_ending = True
    trial.trace_command("down").finish(None)


def check_running(trial):
    stack = trial.stack
    expected = {name: "done" if name == "seed" else "running" for name in trial.services}
    wait_until(lambda: stack.states() == expected, "every service to run")
    # Each service has two processes, and then there is the supervisor.
    wait_until(lambda: len(stack.processes()) == 2 * len(stack.pids()) + 1, "no process to be extra")
    if not trial.is_ending:  # After `down`, `up` is a new boot.
        assert len(stack.lines("runs")) == 1, "the job has not run exactly once"
        assert trial.bystander in (None, stack.pid("bystander")), "a healthy service was stopped"


def check_down(stack):
    assert stack.run("down", code=None).returncode in (0, 4)
    wait_until(lambda: not stack.processes(), "every process to end")
    assert stack.cgroups() == [] and stack.lines("doubles") == []
    assert [
        path for pattern in ("state.*", "stack.*", "pipes/*") for path in stack.state_dir.glob(pattern)
    ] == []


def survives(trial):
    """Whether the traced process has become a running supervisor, or has stayed one."""
    wait_until(lambda: not alive(trial.pid) or trial.stack.peek().get("phase") == "running", "an outcome")
    return alive(trial.pid)


def run(scenario, containment, injection=None, then_up=True):
    """Returns the trace."""
    with QuickStack() as stack:
        stack.env["COPPICE_CONTAINMENT"] = containment
        trial = Trial(stack, injection)
        scenario(trial)
        trace = trial.end_trace()
        if not trial.is_ending and survives(trial):
            stack.run("reload")  # One that could not read the file was refused.
            check_running(trial)
            assert not stack.events("start_failed") and not stack.events("exited", "api")
        else:
            assert (
                "KILL" in (injection or "") or trial.is_ending or trial.may_refuse
            ), "the supervisor has ended"
            if then_up:
                stack.up()
                check_running(trial)
        check_down(stack)
        return trace


def list_calls(trace):
    """Each as (name, how many of that name so far), from the first that touches the stack's folders."""
    counts, calls = Counter(), []
    for line in trace.splitlines():
        if match := re.match(r"(\w+)\(", line):
            counts[match[1]] += 1
            if calls or "coppice-test-" in line or "ld.so" not in trace:
                calls.append((match[1], counts[match[1]]))
    return calls


def has_struck(injection, trace):
    """A run can make fewer calls of a kind than the first did."""
    name, count = injection.partition(":")[0], int(injection.rpartition("=")[2])
    return sum(line.startswith(f"{name}(") for line in trace.splitlines()) >= count


@needs_root
@pytest.mark.parametrize("scenario", [boot, crash, restart, reload, adoption, down, down_of_orphans])
def test_no_fault_at_any_call_costs_a_service(scenario, contained):
    calls = list_calls(run(scenario, contained.containment))
    kinds = {
        "kills": [f"{name}:signal=KILL:when={count}" for name, count in calls],
        "shortages": [f"{name}:error={ERRORS[name]}:when={count}" for name, count in calls if name in ERRORS],
    }
    chance, failures = random.Random(f"{SEED} {scenario.__name__} {contained.containment}"), []
    for kind, injections in kinds.items():
        assert injections
        chosen, struck = chance.sample(injections, min(SAMPLE or len(injections), len(injections))), 0
        for injection in chosen:
            try:
                trace = run(scenario, contained.containment, injection, then_up=chance.random() < 0.75)
                struck += has_struck(injection, trace)
            except AssertionError as error:
                failures.append(f"{injection}: {error}")
                print("FAILED", scenario.__name__, contained.containment, failures[-1], flush=True)
        print(
            f"{scenario.__name__}, {contained.containment}: {struck} of {len(chosen)} {kind} struck",
            flush=True,
        )
    assert not failures, "\n".join(failures)
