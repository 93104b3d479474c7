"""HTTP clients that keep asking a server on loopback while a test disturbs it."""

import threading
from contextlib import contextmanager
from http.client import HTTPConnection

from harness import DEADLINE, wait_until

CLIENTS = 2


class Load:
    """`bodies` and `failures` grow. No request is tried twice."""

    def __init__(self, port):
        self.port, self.bodies, self.failures, self.done = port, [], [], threading.Event()

    def ask(self):
        client = HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        try:
            client.request("GET", "/", headers={"Connection": "close"})
            response = client.getresponse()
            body = response.read()
            if response.status == 200:
                self.bodies.append(body)
            else:
                self.failures.append(response.status)
        except Exception as error:
            self.failures.append(error)
        client.close()

    def run(self):
        while not self.done.wait(0.005):
            self.ask()

    def sample(self, count=6):
        """The bodies of the next answers. Those of requests that may be under way are left out."""
        first = len(self.bodies) + CLIENTS
        wait_until(lambda: len(self.bodies) >= first + count, "requests to be served")
        return self.bodies[first : first + count]


@contextmanager
def steady_load(port):
    load = Load(port)
    threads = [threading.Thread(target=load.run) for _ in range(CLIENTS)]
    for thread in threads:
        thread.start()
    try:
        load.sample()
        yield load
    finally:
        load.done.set()
        for thread in threads:
            thread.join()
        print(f"{len(load.bodies)} requests were served, and {len(load.failures)} failed")
