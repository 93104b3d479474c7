"""One life of one supervisor: configure it, launch it, hear its beacons, clear it away."""

import socket
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

import procs
from peers import Peer, Service

PATIENCE = 60.0  # seconds that a supervisor gets for any one step


class Report(NamedTuple):
    pid: int
    time: float


class Trial:
    def __init__(self, peer: Peer, inbox: socket.socket) -> None:
        self.peer = peer
        self.inbox = inbox
        self.reports: defaultdict[str, dict[str, Report]] = defaultdict(dict)
        self.launched = time.monotonic()
        peer.launch()

    def collect(self, event: str, count: int) -> dict[str, Report]:
        """Wait until `count` services have reported `event`; return the latest, by name."""
        deadline = time.monotonic() + PATIENCE
        reports = self.reports[event]
        while len(reports) < count:
            self.inbox.settimeout(max(deadline - time.monotonic(), 1e-6))
            try:
                kind, name, pid, when = self.inbox.recv(128).decode().split()
            except TimeoutError:
                progress = f"{len(reports)} of {count} {event} after {PATIENCE:.0f} s"
                raise TimeoutError(progress) from None
            self.reports[kind][name] = Report(int(pid), float(when))
        return reports

    def service_pids(self) -> set[int]:
        return {report.pid for report in self.reports["up"].values()}

    def supervisor_pids(self) -> set[int]:
        return procs.descendants() - self.service_pids()


@contextmanager
def launched(
    kind: type[Peer], configure: Callable[[Peer], None], tools: Path
) -> Generator[Trial, None, None]:
    with (
        tempfile.TemporaryDirectory(dir=tools) as home,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox,
    ):
        peer = kind(Path(home), tools)
        inbox.bind(str(peer.inbox))
        configure(peer)
        try:
            yield Trial(peer, inbox)
        finally:
            peer.kill()
            procs.kill_descendants()


def running(kind: type[Peer], services: Sequence[Service], tools: Path) -> AbstractContextManager[Trial]:
    return launched(kind, lambda peer: peer.configure(services), tools)
