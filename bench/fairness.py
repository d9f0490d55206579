"""How long a quiet key waits while another floods the same gateway process.

    python -m bench.fairness [FLOOD ...]

Both upstreams take half a second, and each flood ignores `Retry-After`. Needs wrk, and Linux for the processor's time.
"""

import argparse
import asyncio
import os
import resource
import secrets
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import httpx

from bench.servers import STAND_INS, Server, demur, stand_in

UPSTREAM_DELAY_S = 0.5
QUIET_PER_SECOND = 10
KEYS = """
[keys.quiet]
key_env = "QUIET_KEY"
roles = ["score"]
[keys.loud]
key_env = "LOUD_KEY"
roles = ["score"]
"""


@dataclass(frozen=True)
class Flood:
    connections: int
    batch: int = 0
    questions: str = "new"
    key: str = "loud"
    model_settings: str = ""
    key_settings: str = ""


FLOODS = {
    "requests": Flood(2000),
    "few-slots": Flood(2000, model_settings="max_concurrency = 32"),
    "batches": Flood(64, batch=256),
    "cached": Flood(2000, questions="same"),
    "over-quota": Flood(2000, key_settings="requests_per_minute = 60"),
    "wrong-key": Flood(2000, key="wrong"),
}


@dataclass(frozen=True)
class Quiet:
    """The 95th percentile counts a request that was refused or deferred as never answered."""

    p95_s: float
    failed: int
    sent: int


async def ask_quietly(gateway: Server, seconds: int) -> Quiet:
    """At a steady rate, whether or not earlier requests have been answered."""

    async def ask(session: aiohttp.ClientSession, number: int) -> float:
        await asyncio.sleep(number / QUIET_PER_SECOND)
        body = {"question": f"Quiet {secrets.token_hex(4)}?", "choices": list("wxyz"), "model": "main"}
        started = time.perf_counter()
        try:
            async with session.post("/score", json=body, raise_for_status=True) as response:
                decision = await response.json()
        except aiohttp.ClientError:
            return float("inf")
        return float("inf") if decision["degraded"] else time.perf_counter() - started

    headers, connector = {"Authorization": "Bearer quiet"}, aiohttp.TCPConnector(limit=0, keepalive_timeout=3)
    async with aiohttp.ClientSession(gateway.url, headers=headers, connector=connector) as session:
        waits = sorted(await asyncio.gather(*(ask(session, each) for each in range(seconds * QUIET_PER_SECOND))))
    return Quiet(waits[int(0.95 * len(waits))], waits.count(float("inf")), len(waits))


def wait_behind_new_connections(server: Server) -> float:
    """A connection has no key until it is read, so one that opens just after a flood's must wait for them all."""
    time.sleep(0.5)
    return httpx.get(f"{server.url}/healthz", timeout=600).elapsed.total_seconds()


def processor_s(server: Server) -> float:
    user, system = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(name: str, flood: Flood, seconds: int) -> None:
    with stand_in("upstreams", UPSTREAM_DELAY_S=str(UPSTREAM_DELAY_S)) as upstreams:
        config = "\n".join([STAND_INS.format(url=upstreams.url), flood.model_settings, KEYS, flood.key_settings])
        with demur(config) as gateway:
            idle = asyncio.run(ask_quietly(gateway, seconds // 2))
            load = ["-t1", f"-c{flood.connections}", "-d1h", "-s", str(Path(__file__).with_name("flood.lua"))]
            command = ["wrk", *load, gateway.url, "--", flood.key, str(flood.batch), flood.questions]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as wrk:
                try:
                    onset_s = wait_behind_new_connections(gateway)
                    started, spent = time.perf_counter(), processor_s(gateway)
                    flooded = asyncio.run(ask_quietly(gateway, seconds))
                    busy = (processor_s(gateway) - spent) / (time.perf_counter() - started)
                    assert wrk.poll() is None, "wrk stopped, so there was no flood"
                finally:
                    wrk.kill()
    print(
        f"{name}: p95 {1000 * idle.p95_s:.0f} ms idle, {1000 * flooded.p95_s:.0f} ms flooded "
        f"({flooded.p95_s / idle.p95_s:.2f} times); {flooded.failed} of {flooded.sent} failed; "
        f"the gateway used {busy:.0%} of a core; a new connection waited {onset_s:.1f} s as the flood began",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("floods", nargs="*", help=f"Any of {', '.join(FLOODS)}. By default, all.")
    parser.add_argument("--seconds", type=int, default=20)
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.environ |= {"QUIET_KEY": "quiet", "LOUD_KEY": "loud"}
    for name in options.floods or FLOODS:
        measure(name, FLOODS[name], options.seconds)


if __name__ == "__main__":
    main()
