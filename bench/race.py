#!/usr/bin/env python3
"""Race process supervisors against each other, all measured from outside in the same way."""

import argparse
import json
import os
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path

import procs
from peers import PEERS, Peer, Unsupported
from workloads import WORKLOADS, Figures


@dataclass
class Result:
    workload: str
    n: int
    peer: str
    median: Figures = field(default_factory=Figures)
    rounds: list[Figures] = field(default_factory=list[Figures])
    error: str = ""


def race(workload: str, n: int, peers: list[type[Peer]], rounds: int, tools: Path) -> list[Result]:
    """The peers take turns in each round, so that they share whatever noise there is."""
    results = {peer: Result(workload, n, peer.name) for peer in peers}
    for _ in range(rounds):
        for peer, result in results.items():
            if result.error:
                continue
            try:
                if n > peer.most_services:
                    raise Unsupported(f"not tried with more than {peer.most_services} services")
                result.rounds.append(WORKLOADS[workload].run(peer, n, tools))
            except (OSError, subprocess.SubprocessError, Unsupported) as error:
                result.error = f"{type(error).__name__}: {error}"
    for result in results.values():
        if not result.error:
            for key in result.rounds[0]:
                result.median[key] = statistics.median(figures[key] for figures in result.rounds)
    return list(results.values())


def table(results: list[Result]) -> str:
    columns = max((result.median for result in results), key=len)
    title = f"{results[0].workload} n={results[0].n}"
    lines = [f"{title:<16}" + "".join(f"{column:>15}" for column in columns)]
    for result in results:
        cells = "".join(f"{value:>15.{2 if value % 1 else 0}f}" for value in result.median.values())
        lines.append(f"  {result.peer:<14}{cells or result.error}")
    return "\n".join(lines) + "\n"


def compile_tools(tools: Path) -> None:
    for name in "beacon", "floor", "parse", "peak":
        source = Path(__file__).resolve().with_name(f"{name}.c")
        compiler = os.environ.get("CC", "cc")
        subprocess.run(
            [compiler, "-O2", "-D_GNU_SOURCE", "-static", "-o", tools / name, source, "-lyaml"], check=True
        )


def some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if not set(text.split(",")) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {','.join(choices)}")
        return text.split(",")

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def sizes(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, choices in ("--only", list(PEERS)), ("--workload", list(WORKLOADS)):
        parser.add_argument(flag, type=some_of(choices), default=choices, help=",".join(choices))
    parser.add_argument(
        "--n",
        type=sizes,
        help="services (dag: in a layer; deploys: releases; logs: MB; flood: writers), as 10,100",
    )
    parser.add_argument("--rounds", type=positive, default=5, help="runs behind each median")
    parser.add_argument("--json", action="store_true", help="print JSON, with every round")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    peers = [PEERS[name] for name in arguments.only if PEERS[name].installed()]
    for name in arguments.only:
        if PEERS[name] not in peers:
            print(f"race: skipping {name}: not on PATH", file=sys.stderr)

    procs.become_subreaper()
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    results: list[Result] = []
    with tempfile.TemporaryDirectory(prefix="race-") as tools:
        compile_tools(Path(tools))
        for name in arguments.workload:
            workload = WORKLOADS[name]
            able = [peer for peer in peers if peer in workload.peers]
            for n in (arguments.n or workload.sizes) if able else []:
                heat = race(name, n, able, arguments.rounds, Path(tools))
                print(table(heat), file=sys.stderr if arguments.json else sys.stdout, flush=True)
                results += heat
    if arguments.json:
        print(json.dumps([asdict(result) for result in results], indent=1))


if __name__ == "__main__":
    main()
