"""What the harness asks of a supervisor."""

import os
import shutil
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar


class Unsupported(Exception):
    """The supervisor cannot do this at all."""


@dataclass(frozen=True)
class Service:
    name: str
    depends_on: Sequence[str] = ()
    ready_ms: int | None = None
    flood_lines: int = 0
    takes_dependents: bool = False  # they restart with it


class Peer(ABC):
    name: ClassVar[str]
    programs: ClassVar[Sequence[str]]  # looked for on PATH
    has_dependencies: ClassVar[bool] = False  # and readiness
    most_services: ClassVar[int] = 1000  # past this, it is left out for its limits or its time
    stop_signal: ClassVar[signal.Signals] = signal.SIGTERM

    def __init__(self, home: Path, tools: Path) -> None:
        self.home = home
        self.tools = tools
        self.inbox = home / "inbox"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home)}
        self.argv: Sequence[str | Path] = ()
        self.spawned: list[subprocess.Popen[bytes]] = []

    @classmethod
    def installed(cls) -> bool:
        return all(map(shutil.which, cls.programs))

    @abstractmethod
    def configure(self, services: Sequence[Service]) -> None:
        """Write the configuration under `self.home`, and set `self.argv`."""

    def log_file(self, service: Service) -> Path:
        return self.home / f"{service.name}.log"

    def ready_fd(self, service: Service) -> int | None:
        """Where the service signals its readiness; None means $NOTIFY_SOCKET, if at all."""
        return None

    def command(self, service: Service) -> list[str]:
        options = {
            "name": service.name,
            "to": self.inbox,
            "wait": service.ready_ms,
            "fd": self.ready_fd(service),
            "flood": service.flood_lines or None,
        }
        word = ",".join(f"{key}={value}" for key, value in options.items() if value is not None)
        return [str(self.tools / "beacon"), word]

    def launch(self) -> None:
        self.spawn(self.argv)

    def stop(self) -> None:
        self.spawned[0].send_signal(self.stop_signal)

    def kill(self) -> None:
        for process in self.spawned:
            process.kill()
            process.wait()

    def spawn(self, argv: Sequence[str | Path]) -> None:
        with (self.home / "console").open("ab") as console:
            process = subprocess.Popen(
                argv,
                cwd=self.home,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                process_group=0,
            )
        self.spawned.append(process)


class Deployer(Peer):
    """One that can also run server.js, and replace it with another release."""

    deploy_command: ClassVar[Sequence[str]]  # run in `home`
    server = Path(__file__).resolve().parents[1] / "server.js"

    @abstractmethod
    def configure_server(self, port: int, release: str) -> None:
        """As `configure`, for one instance of the server."""

    def deploy(self, port: int, release: str) -> None:
        """Whether it has worked is for the requests to show."""
        self.configure_server(port, release)
        subprocess.run(self.deploy_command, cwd=self.home, env=self.env, capture_output=True, timeout=60)


def write(path: Path, *lines: str, mode: int = 0o644) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    path.chmod(mode)
    return path
