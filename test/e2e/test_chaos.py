"""Random kills (of coppice too), reloads, deploys, upgrades and commands, on 200 services in a random graph.

A few seconds by default; `./dev chaos` runs it for ten minutes. CHAOS_SEED repeats a run's choices.
"""

import os
import random
import re
import time
from collections import Counter
from contextlib import suppress

import psutil
from actors import QUICK_BACKOFF, job, script
from harness import COPPICE, wait_until

SECONDS = float(os.environ.get("CHAOS_SECONDS", 4))
SEED = int(os.environ.get("CHAOS_SEED") or random.SystemRandom().randrange(1 << 32))
SERVICES, CLUSTER = 200, 20
BACKOFF = QUICK_BACKOFF | {"reset_after": "5s"}  # each incident stays in memory for this long
UPDATED = {number: "start_first" if number % 8 else "stop_first" for number in range(0, SERVICES, 12)}
UPDATED |= {49: "start_first", 99: "stop_first"}  # more of those with replicas

# Every process of a run holds its service's lock, so a run that starts while anything is left of an earlier
# one finds it taken; start_first has a second lock. With an argument, it leaves a helper in a session of its
# own.
SERVE = """
name=${COPPICE_SERVICE%@*}@$COPPICE_REPLICA
exec 9>"locks/$name"
flock -n 9 || { [ "$ORDER" = start_first ] && exec 9>"locks/$name.2" && flock -n 9; } ||
    echo "$name" >>duplicates
if [ "$1" ]; then setsid sleep infinity & fi
if [ "$VERSION" = bad ]; then exit 1; fi
echo ready
exec sleep infinity
"""


class Chaos:
    def __init__(self, stack):
        self.stack, self.random, self.done = stack, random.Random(SEED), Counter()
        self.services = {number: self.invent(number) for number in range(SERVICES)}
        stack.write(SERVE, "serve")
        (stack.dir / "locks").mkdir()
        self.write()
        self.start_coppice()

    def invent(self, number):
        """Edges lead to lower numbers, so there is no cycle; a few join clusters into one domain."""
        nearest = 0 if self.random.random() < 0.02 else number - number % CLUSTER
        candidates = range(nearest, number)
        needs = [
            f"s{other}"
            for other in self.random.sample(candidates, min(len(candidates), self.random.randrange(3)))
        ]
        keys = {"env": {"VERSION": str(self.random.random())}}
        if number % 25 == 3:
            return job(["true"], *needs, **keys)
        if number % 25 == 24:
            keys["replicas"] = 2
        if number in UPDATED:
            keys["update"] = {"order": UPDATED[number], "monitor": self.random.choice(["0", "50ms"])}
            keys["env"]["ORDER"] = UPDATED[number]
        if number % 3 == 0 or number in UPDATED:
            keys["ready"] = {"log": "^ready$"}
        return script(["sh", "serve", "helper" if number % 7 == 0 else ""], *needs, **keys)

    def write(self, without=None):
        services = {f"s{number}": service for number, service in self.services.items()}
        if without is not None:
            del services[f"s{without}"]
            for name, service in services.items():
                needs = [other for other in service.get("depends_on", []) if other != f"s{without}"]
                services[name] = service | {"depends_on": needs}
        self.stack.define(services, supervisor={"backoff": BACKOFF}, logs={"max_size": "64KiB", "keep": 1})

    def start_coppice(self):
        self.up = self.stack.spawn("up", "--quiet", "--keep-going")
        wait_until(lambda: self.up.poll() is not None or self.stack.peek())

    def cast(self, op, **arguments):
        reply = self.stack.request(op, cast=True, **arguments)
        assert reply["ok"] or reply["error"]["code"] in ("not_found", "failed", "refused"), reply

    def kill_service(self):
        pids = sorted(self.stack.pids().items())
        with suppress(psutil.NoSuchProcess, OSError, IndexError):
            victim = psutil.Process(self.random.choice(pids)[1])
            if self.stack.owns(victim.pid):
                victim.kill()

    def kill_coppice(self):
        self.stack.kill_supervisor()
        self.up.wait()
        self.start_coppice()

    def reload(self):
        for number in self.random.sample(range(SERVICES), 2):
            self.services[number] = self.invent(number)
        self.write(without=self.random.choice([None, self.random.randrange(SERVICES)]))
        self.cast("reload")

    def release(self, version):
        """Changes two services with `update`. Half the time, the next faults strike while it is under way."""
        good, other = self.random.sample(sorted(UPDATED), 2)
        self.services[good]["env"]["VERSION"] = str(self.random.random())
        self.services[other]["env"]["VERSION"] = version
        self.write()
        self.services[other]["env"]["VERSION"] = str(self.random.random())
        if self.random.random() < 0.5:
            self.cast("reload")
        elif (reply := self.stack.request("reload"))["ok"]:
            self.done["deployed"] += 1
        else:
            assert reply["error"]["code"] in ("failed", "refused"), reply
            self.done["rolled_back"] += "rolled back" in reply["error"]["message"]

    def good_deploy(self):
        self.release(str(self.random.random()))

    def bad_deploy(self):
        self.release("bad")

    def upgrade(self):
        reply = self.stack.request("upgrade", program=str(COPPICE))
        assert reply["ok"] or re.search("is booting|update is under way", reply["error"]["message"]), reply
        self.done["upgraded"] += reply["ok"]

    def command(self):
        op = self.random.choice(["start", "start", "stop", "restart", "scale"])
        if op == "scale":
            self.cast(op, name=f"s{self.random.randrange(24, SERVICES, 25)}", count=self.random.randrange(5))
        else:
            held = [row["service"] for row in self.stack.rows().values() if row.get("held") and op == "start"]
            self.cast(op, names=[self.random.choice(held or [f"s{self.random.randrange(SERVICES)}"])])

    def rage(self, share, weights):
        """Each kind of fault happens at least once, however slow the machine."""
        end, first = time.monotonic() + SECONDS * share, list(weights)
        while first or time.monotonic() < end:
            fault = first.pop() if first else self.random.choices(list(weights), list(weights.values()))[0]
            getattr(self, fault)()
            self.done[fault] += 1
            time.sleep(self.random.expovariate(50))
            assert self.up.poll() is None, f"coppice exited with {self.up.returncode}:\n{self.up}"
            assert self.stack.lines("duplicates") == []

    def calm(self):
        """Brings back the same 200 services, checks the processes, and returns descriptors and memory."""
        self.write()
        assert self.stack.request("reload")["ok"]
        for number in range(24, SERVICES, 25):
            self.cast("scale", name=f"s{number}", count=2)
        self.cast("start", names=[f"s{number}" for number in self.services])
        try:
            wait_until(lambda: not self.unsettled(), "every service to return")
        finally:
            print(*self.unsettled(), sep="\n", end="")
        assert len({row["service"] for row in self.stack.rows().values()}) == SERVICES

        supervisor = self.stack.supervisor()
        wait_until(lambda: not self.strays(supervisor), "orphans and zombies to go")
        assert self.stack.lines("duplicates") == []
        # Whether pages of the program count as private depends on who else runs it, so they are left out.
        memory = supervisor.memory_info()
        return self.count_descriptors(), (memory.rss - memory.shared) // 1024

    def count_carried(self):
        assert (reply := self.stack.request("upgrade", program=str(COPPICE)))["ok"], reply
        return self.count_descriptors()

    def count_descriptors(self):
        """Open logs are a cache, which may or may not be full."""
        supervisor = self.stack.supervisor()
        logs = sum("/logs/" in file.path for file in supervisor.open_files())
        assert logs <= 128
        return supervisor.num_fds() - logs

    def unsettled(self):
        return [row for row in self.stack.rows().values() if row["state"] not in ("running", "done")]

    def strays(self, supervisor):
        mains = set(self.stack.pids().values())
        with suppress(psutil.NoSuchProcess):
            found = [child for child in supervisor.children() if child.pid not in mains]
            others = [process for process in self.stack.processes() if process != supervisor]
            return found + [process for process in others if not {process.pid, process.ppid()} & mains]
        return ["a process ended meanwhile"]


def test_chaos(contained):
    print(f"\nseed {SEED}, containment {contained.containment}, {SECONDS:g} s")
    chaos = Chaos(contained)
    faults = {"kill_service": 10, "command": 6, "reload": 2, "good_deploy": 1, "bad_deploy": 1}
    chaos.rage(0.3, faults | {"upgrade": 1, "kill_coppice": 0.5})
    chaos.calm()

    # A leak shows only in a supervisor that lives on, and once it has started its own processes.
    assert contained.request("restart", names=[f"s{number}" for number in range(SERVICES)])["ok"]
    chaos.rage(0.1, faults)
    descriptors_before, memory_before = chaos.calm()
    chaos.rage(0.4, faults)
    descriptors, memory = chaos.calm()
    # An upgrade starts with fresh memory, so what it carries over is counted apart.
    carried_before = chaos.count_carried()
    chaos.rage(0.2, faults | {"upgrade": 2})
    chaos.calm()
    carried = chaos.count_carried()

    print(", ".join(f"{fault}: {count}" for fault, count in sorted(chaos.done.items())))
    print("duplicates: 0, orphans: 0, zombies: 0")
    print(
        f"descriptors: {descriptors_before} -> {descriptors}; after an upgrade: {carried_before} -> {carried}"
    )
    print(f"anonymous memory: {memory_before} -> {memory} KiB")
    assert descriptors <= descriptors_before + 2 and carried <= carried_before + 2
    # AddressSanitizer's own tables keep growing, and it reports any leak at the exit.
    assert memory <= memory_before * 1.25 + 512 or b"__asan_init" in COPPICE.read_bytes()
