"""How long `coppice logs` takes on files that are written here, beside cat and grep."""

import os
import resource
import statistics
import subprocess
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from peers import Peer

SERVICES, LINES_PER_MS, LINE_BYTES = 4, 10, 100
PATTERNS = {"word": "ERROR", "either": "(ERROR|FATAL) .*[0-9]+ms", "no_text": "[A-Z]{5} [a-z]+"}
MARGIN_MS, RUNS, SINCE_RUNS = 10, 5, 21


def stamp(ms: int) -> str:
    return (datetime(2026, 1, 1) + timedelta(milliseconds=ms)).isoformat(timespec="milliseconds") + "Z"


def write_logs(folder: Path, megabytes: int) -> int:
    """Returns the time of the last line, in milliseconds. One line in a thousand is an error."""
    count = megabytes * 10**6 // (SERVICES * LINES_PER_MS * LINE_BYTES)
    folder.mkdir()
    for service in range(SERVICES):
        with open(folder / f"s{service}.log", "w") as file:
            for ms in range(count):
                level = "INFO" if ms * LINES_PER_MS % 10000 else "ERROR"
                line = f"{stamp(ms)} {level} request {ms} of GET /api/orders took {ms % 97}ms"
                file.write((line.ljust(LINE_BYTES - 1, ".") + "\n") * LINES_PER_MS)
    return count - 1


def cpu_ms(command: list[str], state: str, sink: str = os.devnull) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with open(sink, "wb") as output:
        subprocess.run(command, env=os.environ | {"COPPICE_STATE_DIR": state}, stdout=output, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1e3


def ratio(ours: list[str], theirs: list[str], state: str, sink: str, runs: int) -> float:
    return statistics.median(cpu_ms(ours, state, sink) / cpu_ms(theirs, state, sink) for _ in range(runs))


def since_ms(state: str, last: int) -> float:
    command = ["coppice", "logs", "--since", stamp(last - MARGIN_MS)]
    return statistics.median(cpu_ms(command, state) for _ in range(SINCE_RUNS))


def log_reading(_: type[Peer], n: int, tools: Path) -> dict[str, float]:
    """CPU time on n MB of logs in the page cache; for --since, also beside that on a tenth of them."""
    with tempfile.TemporaryDirectory(dir=tools) as state:
        last = write_logs(Path(state, "logs"), n)
        files = [str(path) for path in Path(state, "logs").iterdir()]
        cpu_ms(["cat", *files], state)
        figures = {"all_x_cat": ratio(["coppice", "logs"], ["cat", *files], state, os.devnull, RUNS)}
        matches = f"{state}/matches"  # grep stops at the first match if it writes to /dev/null
        for name, pattern in PATTERNS.items():
            ours, theirs = ["coppice", "logs", "--grep", pattern], ["grep", "-E", pattern, *files]
            runs = 1 if name == "no_text" else RUNS  # grep takes many seconds over that one
            figures[f"{name}_x_grep"] = ratio(ours, theirs, state, matches, runs)
        figures["since_ms"] = since_ms(state, last)
    with tempfile.TemporaryDirectory(dir=tools) as state:
        last = write_logs(Path(state, "logs"), max(n // 10, 1))
        figures["since_x_tenth"] = figures["since_ms"] / since_ms(state, last)
    return figures
