"""pm2, in cluster mode, which its reload needs. It takes part only in deploys."""

import json
from collections.abc import Sequence

from .base import Deployer, Service, Unsupported, write


class Pm2(Deployer):
    name = "pm2"
    programs = ("pm2",)
    deploy_command = ("pm2", "reload", "ecosystem.json", "--update-env")

    def configure(self, services: Sequence[Service]) -> None:
        raise Unsupported("it is here for its reload")

    def configure_server(self, port: int, release: str) -> None:
        app = {
            "name": "api",
            "script": str(self.server),
            "exec_mode": "cluster",
            "instances": 1,
            "wait_ready": True,
            "env": {"PORT": port, "RELEASE": release},
        }
        write(self.home / "ecosystem.json", json.dumps({"apps": [app]}))
        # Or it asks its makers' server for the latest version, at its first start and daily.
        write(self.home / ".pm2" / "touch")
        self.env |= {"PM2_DISABLE_VERSION_CHECK": "true", "PM2_NO_INTERACTION": "true"}
        self.argv = ["pm2", "start", "ecosystem.json", "--no-daemon"]
