"""Starts `coppice web` on a stack, and talks to it."""

import json
import signal
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from harness import DEADLINE


class Web:
    def __init__(self, stack, *args, token=None, read_token=None):
        tokens = {"COPPICE_WEB_TOKEN": token, "COPPICE_WEB_READ_TOKEN": read_token}
        self.command = stack.spawn("web", *args, env=tokens)
        self.command.wait_output("http://")
        self.url = self.command.out.strip()
        parts = urlsplit(self.url)
        self.host, self.port = parts.hostname, parts.port
        self.token = token.strip() if token else parts.fragment.removeprefix("token=")

    @contextmanager
    def frozen(self):
        self.command.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.command.send_signal(signal.SIGCONT)

    def stop(self):
        self.command.terminate()
        self.command.finish(0)

    @contextmanager
    def send(self, method, path, body=None, **headers):
        """Gives the connection without waiting for the answer. A header that is None is not sent."""
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        with closing(HTTPConnection(self.host, self.port, timeout=DEADLINE)) as connection:
            connection.request(method, path, body, {k: v for k, v in headers.items() if v is not None})
            yield connection

    def fetch(self, method, path, body=None, **headers):
        with self.send(method, path, body, **headers) as connection:
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def json(self, method, path, status=200, **options):
        __tracebackhide__ = True
        response = self.fetch(method, path, **options)
        assert (response.status, response.headers["Content-Type"]) == (status, "application/json")
        return json.loads(response.text)

    def get(self, path, status=200, **options):
        return self.json("GET", path, status, **options)

    def post(self, path, status=200, **options):
        return self.json("POST", path, status, **options)

    @contextmanager
    def stream(self, path):
        """Gives an iterator over the objects of a stream of server-sent events."""
        with self.send("GET", path) as connection, connection.getresponse() as response:
            assert (response.status, response.headers["Content-Type"]) == (200, "text/event-stream")
            yield (json.loads(line[6:]) for line in response if line.startswith(b"data: "))
