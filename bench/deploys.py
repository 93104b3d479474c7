"""Releases of a server, deployed while requests arrive at a steady rate."""

import asyncio
import math
import socket
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import cast

from peers import Deployer, Peer
from trial import PATIENCE, launched

REQUEST_GAP, REQUEST_TIMEOUT = 0.01, 5.0
WARM_UP, REST, DEPLOY_GAP = 1.0, 5.0, 1.0
FIRST = "first"


def percentile(samples: list[float], share: float) -> float:
    return sorted(samples)[math.ceil(share * len(samples)) - 1]


async def ask(port: int) -> str | None:
    """The release that answered, if any did. No request is tried twice."""
    try:
        async with asyncio.timeout(REQUEST_TIMEOUT):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                writer.write(b"GET / HTTP/1.0\r\n\r\n")
                head, _, body = (await reader.read()).partition(b"\r\n\r\n")
            finally:
                writer.close()
    except OSError:
        return None
    return body.decode() if head.startswith(b"HTTP/1.1 200") else None


async def await_release(port: int, release: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while await ask(port) != release:
        if time.monotonic() > deadline:
            raise TimeoutError(f"release {release} is not served after {PATIENCE:.0f} s")
        await asyncio.sleep(0.05)


async def under_load(port: int, work: Awaitable[None]) -> tuple[list[float], int]:
    """The answers' times in ms, and the failures. No request waits for another, so a stall counts in full."""

    async def timed() -> float | None:
        began = time.monotonic()
        return (time.monotonic() - began) * 1e3 if await ask(port) else None

    task, requests, due = asyncio.ensure_future(work), [], time.monotonic()
    while not task.done():
        requests.append(asyncio.create_task(timed()))
        due += REQUEST_GAP
        await asyncio.sleep(due - time.monotonic())
    answered = [ms for ms in await asyncio.gather(*requests) if ms is not None]
    await task
    return answered, len(requests) - len(answered)


async def measure(peer: Deployer, port: int, releases: list[tuple[str, ...]]) -> dict[str, float]:
    async def deploy_all() -> None:
        for steps in releases:
            for release in steps:
                await asyncio.to_thread(peer.deploy, port, release)
            await await_release(port, steps[-1])
            await asyncio.sleep(DEPLOY_GAP)

    await await_release(port, FIRST)
    await under_load(port, asyncio.sleep(WARM_UP))
    at_rest, _ = await under_load(port, asyncio.sleep(REST))
    answered, failed = await under_load(port, deploy_all())
    p99, rest_p99 = percentile(answered, 0.99), percentile(at_rest, 0.99)
    return {
        "requests": len(answered) + failed,
        "failed": failed,
        "rest_p99_ms": rest_p99,
        "p99_ms": p99,
        "p99_x_rest": p99 / rest_p99,
    }


def deploys(are_good: bool) -> Callable[[type[Peer], int, Path], dict[str, float]]:
    def run(kind: type[Peer], n: int, tools: Path) -> dict[str, float]:
        """n releases. After each that cannot start, the first is deployed again at once."""
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        with launched(kind, lambda peer: cast(Deployer, peer).configure_server(port, FIRST), tools) as trial:
            releases = [(f"good{i}",) if are_good else (f"bad{i}", FIRST) for i in range(n)]
            return asyncio.run(measure(cast(Deployer, trial.peer), port, releases))

    return run
