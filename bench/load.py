"""Puts load on servers, in turns, so that whatever else the machine does falls on all of them alike."""

import json
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.servers import Server, processor_s

BENCH = Path(__file__).parent
SECONDS = 10
ROUNDS = 5


class Rate(NamedTuple):
    per_second: float
    processor_ms: float  # for each request

    def __str__(self) -> str:
        return f"{self.per_second:.0f} a second, {self.processor_ms:.2f} ms of processor time each"


def wrk(server: Server, connections: int, seconds: int = SECONDS, path: str = "/score") -> dict[str, float]:
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "60s", "-s", str(BENCH / "score.lua")]
    printed = subprocess.run(["wrk", *options, server.url + path], capture_output=True, text=True, check=True).stdout
    time.sleep(1)  # lets the requests that wrk left behind finish
    return dict(json.loads(printed.splitlines()[-1]))


def rates(servers: Mapping[str, Server], connections: int, path: str = "/score") -> dict[str, Rate]:
    """Each server's medians over several rounds."""
    rounds: dict[str, list[Rate]] = {name: [] for name in servers}
    seconds = SECONDS // 2
    for _ in range(ROUNDS):
        for name, server in servers.items():
            before, result = processor_s(server), wrk(server, connections, seconds, path)
            if result["refused"] or not result["rate"]:
                raise RuntimeError(f"{name} refused requests, or answered none")
            spent_ms = 1000 * (processor_s(server) - before)
            rounds[name].append(Rate(result["rate"], spent_ms / (result["rate"] * seconds)))
    return {name: Rate(*map(median, zip(*each, strict=True))) for name, each in rounds.items()}
