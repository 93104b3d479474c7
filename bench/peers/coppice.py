"""coppice, in the foreground."""

import json
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .base import Deployer, Service, write


class Coppice(Deployer):
    name = "coppice"
    most_services = 200_000
    programs = ("coppice",)
    has_dependencies = True
    log_size = "1GiB"
    deploy_command = ("coppice", "reload")

    def configure(self, services: Sequence[Service]) -> None:
        lines = [
            "supervisor: {max_restarts: 1000000, max_seconds: 1}",
            f"logs: {{max_size: {self.log_size}}}",
            "services:",
        ]
        for service in services:
            lines += [f"  {service.name}:", f"    command: {json.dumps(self.command(service))}"]
            if service.depends_on:
                lines.append(f"    depends_on: [{', '.join(service.depends_on)}]")
            if service.ready_ms is not None:
                lines.append("    ready: notify")
        self.write_file(*lines)

    def configure_server(self, port: int, release: str) -> None:
        api = {
            "command": ["node", str(self.server)],
            "env": {"RELEASE": release},
            "listen": port,
            "ready": {"log": "^serving"},
            "update": {"order": "start_first"},
        }
        self.write_file(json.dumps({"services": {"api": api}}))

    def write_file(self, *lines: str) -> None:
        self.env["COPPICE_STATE_DIR"] = str(self.home / "state")
        (self.home / "state").mkdir(mode=0o700, exist_ok=True)
        self.argv = ["coppice", "up", "-f", write(self.home / "coppice.yaml", *lines), "--quiet"]

    def kill(self) -> None:
        # Only its own stop removes its cgroups.
        with suppress(subprocess.TimeoutExpired):
            self.stop()
            self.spawned[0].wait(60)
        super().kill()

    def log_file(self, service: Service) -> Path:
        return self.home / "state" / "logs" / f"{service.name}.log"
