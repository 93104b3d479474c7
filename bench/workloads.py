"""What is measured. A workload runs one supervisor once and returns its figures."""

import itertools
import os
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import procs
from deploys import deploys, percentile
from graphs import SHAPES, reading
from log_reading import log_reading
from peers import PEERS, Coppice, Deployer, Peer, Pm2, Service
from trial import PATIENCE, Trial, running

Figures = dict[str, float]

SETTLE = 1.2  # seconds; s6 and runit delay the restart of a service younger than 1 s
KILLS, KILL_GAP, KILL_BUDGET = 200, 0.01, 10.0
IDLE = 3.0
LAYERS, FAN_IN, READY_MS = 5, 3, 50
LINE_BYTES, INTACT_LINE = 100, re.compile(rb"#(\d{9})x{89}\n")


def independent(n: int) -> list[Service]:
    return [Service(f"s{i}") for i in range(n)]


def settle(trial: Trial, n: int) -> None:
    trial.collect("up", n)
    time.sleep(SETTLE)


def boot(kind: type[Peer], n: int, tools: Path) -> Figures:
    """From the launch of the supervisor until n services have started."""
    with running(kind, independent(n), tools) as trial:
        last = max(report.time for report in trial.collect("up", n).values())
        return {"ms": (last - trial.launched) * 1e3}


def restart(kind: type[Peer], n: int, tools: Path) -> Figures:
    """From SIGKILL until the replacement starts, for each of n services in turn."""
    services = independent(n)
    samples: list[float] = []
    with running(kind, services, tools) as trial:
        settle(trial, n)
        deadline = time.monotonic() + KILL_BUDGET
        for service in itertools.islice(itertools.cycle(services), KILLS):
            victim = trial.reports["up"].pop(service.name)
            time.sleep(max(KILL_GAP, victim.time + SETTLE - time.monotonic()))
            killed = time.monotonic()
            os.kill(victim.pid, signal.SIGKILL)
            samples.append((trial.collect("up", n)[service.name].time - killed) * 1e3)
            if time.monotonic() > deadline:
                break
    p99 = percentile(samples, 0.99)
    return {"median_ms": statistics.median(samples), "p99_ms": p99, "kills": len(samples)}


def stop(kind: type[Peer], n: int, tools: Path) -> Figures:
    """From the order to stop until n services have exited, and then the supervisor too."""
    with running(kind, independent(n), tools) as trial:
        settle(trial, n)
        with (
            procs.pidfds(trial.service_pids()) as services,
            procs.pidfds(trial.supervisor_pids()) as supervisor,
        ):
            ordered = time.monotonic()
            trial.peer.stop()
            services_gone = procs.await_exits(services, ordered + PATIENCE)
            all_gone = procs.await_exits(supervisor, ordered + PATIENCE)
    return {"services_ms": (services_gone - ordered) * 1e3, "all_ms": (all_gone - ordered) * 1e3}


def memory(kind: type[Peer], n: int, tools: Path) -> Figures:
    """What the supervisor's own processes cost while n services idle."""
    with running(kind, independent(n), tools) as trial:
        settle(trial, n)
        pids = trial.supervisor_pids()
        cpu = {pid: procs.cpu_seconds(pid) for pid in pids}
        switches = sum(map(procs.context_switches, pids))
        time.sleep(IDLE)
        return {
            "idle_cpu_ms": sum(procs.cpu_seconds(pid) - cpu[pid] for pid in pids) * 1e3,
            "idle_switches": sum(map(procs.context_switches, pids)) - switches,
            "pss_mib": sum(map(procs.pss_kib, pids)) / 1024,
            "processes": len(pids),
        }


def dag(kind: type[Peer], n: int, tools: Path) -> Figures:
    """From launch until five layers of n services are ready; the critical path is 250 ms."""
    services = [
        Service(
            f"l{layer}s{i}",
            depends_on=sorted({f"l{layer - 1}s{(i + k) % n}" for k in range(FAN_IN) if layer}),
            ready_ms=READY_MS,
        )
        for layer in range(LAYERS)
        for i in range(n)
    ]
    with running(kind, services, tools) as trial:
        ready, up = trial.collect("ready", len(services)), trial.reports["up"]
    total = (max(report.time for report in ready.values()) - trial.launched) * 1e3
    early = sum(up[s.name].time < ready[name].time for s in services for name in s.depends_on)
    return {"ms": total, "overhead_ms": total - LAYERS * READY_MS, "started_early": early}


def cascade(kind: type[Peer], n: int, tools: Path) -> Figures:
    """From SIGKILL of the first in a chain of n services until the last has been replaced."""
    services = [
        Service(f"s{i}", depends_on=[f"s{i - 1}"] if i else [], ready_ms=0, takes_dependents=True)
        for i in range(n)
    ]
    with running(kind, services, tools) as trial:
        settle(trial, n)
        victim = trial.reports.pop("up")["s0"]
        killed = time.monotonic()
        os.kill(victim.pid, signal.SIGKILL)
        return {"ms": (max(report.time for report in trial.collect("up", n).values()) - killed) * 1e3}


def upgrade(kind: type[Peer], n: int, tools: Path) -> Figures:
    """From the start of `coppice upgrade` until it returns, beside the boot of the same n services."""
    with running(kind, independent(n), tools) as trial:
        boot_ms = (max(report.time for report in trial.collect("up", n).values()) - trial.launched) * 1e3
        time.sleep(SETTLE)
        began = time.monotonic()
        subprocess.run(["coppice", "upgrade"], env=trial.peer.env, stdout=subprocess.DEVNULL, check=True)
        ms = (time.monotonic() - began) * 1e3
        time.sleep(SETTLE)
        lost = trial.service_pids() - procs.descendants()
    return {"ms": ms, "boot_ms": boot_ms, "x_boot": ms / boot_ms, "services_lost": len(lost)}


class CoppiceRotating(Coppice):
    log_size = "10MiB"


def flood(_: type[Peer], n: int, tools: Path) -> Figures:
    """How long `coppice status` and a restart take, among ten services of which n write without pause."""
    services = [Service(f"s{i}", flood_lines=10**12 if i < n else 0) for i in range(10)]
    answers, restarts = [], []
    with running(CoppiceRotating, services, tools) as trial:
        settle(trial, len(services))
        for _round in range(KILLS // 2):
            asked = time.monotonic()
            subprocess.run(["coppice", "status"], env=trial.peer.env, stdout=subprocess.DEVNULL, check=True)
            victim, killed = trial.reports["up"].pop("s9"), time.monotonic()
            os.kill(victim.pid, signal.SIGKILL)
            answers.append((killed - asked) * 1e3)
            restarts.append((trial.collect("up", len(services))["s9"].time - killed) * 1e3)
            time.sleep(KILL_GAP)
    return {
        "status_ms": statistics.median(answers),
        "status_max_ms": max(answers),
        "restart_ms": statistics.median(restarts),
        "restart_max_ms": max(restarts),
    }


def logs(kind: type[Peer], n: int, tools: Path) -> Figures:
    """From the start of a service that writes n MB until its log stops growing."""
    service = Service("flood", flood_lines=n * 10**6 // LINE_BYTES)
    with running(kind, [service], tools) as trial:
        started = trial.collect("up", 1)[service.name].time
        trial.collect("flooded", 1)
        log = trial.peer.log_file(service)
        seconds = last_growth(log) - started
        intact = {match[1] for match in INTACT_LINE.finditer(log.read_bytes())}
        with log.open("rb") as file:
            stamped = not file.readline().startswith(b"#")
    lost = service.flood_lines - len(intact)
    return {"mb_per_s": n / seconds, "lines_lost": lost, "stamped": stamped}


def last_growth(file: Path) -> float:
    size, grew = -1, time.monotonic()
    while time.monotonic() - grew < SETTLE:
        if (current := file.stat().st_size if file.exists() else 0) != size:
            size, grew = current, time.monotonic()
        time.sleep(0.001)
    return grew


SUPERVISORS = [kind for kind in PEERS.values() if kind is not Pm2]
ORDERING = [kind for kind in SUPERVISORS if kind.has_dependencies]
DEPLOYERS = [kind for kind in PEERS.values() if issubclass(kind, Deployer)]


class Workload(NamedTuple):
    run: Callable[[type[Peer], int, Path], Figures]
    sizes: list[int]
    peers: Sequence[type[Peer]] = SUPERVISORS


WORKLOADS = {
    "boot": Workload(boot, [1000, 10000]),
    "restart": Workload(restart, [1000, 10000]),
    "stop": Workload(stop, [1000]),
    "memory": Workload(memory, [10, 1000]),
    "dag": Workload(dag, [10], ORDERING),
    "cascade": Workload(cascade, [1000], ORDERING),
    "deploy": Workload(deploys(are_good=True), [10], DEPLOYERS),
    "bad_deploy": Workload(deploys(are_good=False), [10], DEPLOYERS),
    "upgrade": Workload(upgrade, [1000], [Coppice]),
    "logs": Workload(logs, [200]),
    "log_reading": Workload(log_reading, [700], [Coppice]),
    "flood": Workload(flood, [0, 1], [Coppice]),
    **{shape: Workload(reading(shape), [10000, 100000], [Coppice]) for shape in SHAPES},
}
