"""What the gateway costs beside a bare endpoint that makes the same two calls, and how it takes overload.

    python -m bench.gateway [throughput] [latency] [overload] [bodies]

One worker, with the SQLite ledger, metrics and logs on. Needs wrk, and Linux for the memory figures.
"""

import argparse
import json
import resource
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx

from bench.servers import STAND_INS, Server, demur, memory_mb, stand_in

BENCH = Path(__file__).parent
SECONDS = 10
MEMORY_CAP = 2**29


@contextmanager
def gateway_and_floor(delay_s: float) -> Iterator[tuple[Server, Server]]:
    with (
        stand_in("upstreams", UPSTREAM_DELAY_S=str(delay_s)) as upstreams,
        demur(STAND_INS.format(url=upstreams.url)) as gateway,
        stand_in("floor", UPSTREAM_URL=upstreams.url) as floor,
    ):
        yield gateway, floor


def wrk(server: Server, connections: int, seconds: int = SECONDS) -> dict[str, float]:
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "60s", "-s", str(BENCH / "score.lua")]
    printed = subprocess.run(["wrk", *options, server.url], capture_output=True, text=True, check=True).stdout
    time.sleep(1)  # lets the requests that wrk left behind finish
    return dict(json.loads(printed.splitlines()[-1]))


def throughput() -> None:
    with gateway_and_floor(0) as (gateway, floor):
        print(f"start-up: {gateway.start_up_s:.1f} s")
        rates = []
        for connections in (64, 256):
            ours, bare = (wrk(each, connections)["rate"] for each in (gateway, floor))
            rates.append(ours)
            print(f"{connections} connections: {ours:.0f} a second, floor {bare:.0f}: {ours / bare:.0%}")
        print(f"its rate at 256 is {rates[1] / rates[0]:.0%} of its rate at 64")


def latency() -> None:
    with gateway_and_floor(0.2) as (gateway, floor):
        wrk(gateway, 2, seconds=1)
        for name, process in (("gateway", gateway), ("floor", floor)):
            result = wrk(process, 1, seconds=3 * SECONDS)
            median, p99 = result["median_ms"] - 200, result["p99_ms"] - 200
            print(f"{name}, upstreams of 200 ms: adds {median:.1f} ms at the median, {p99:.1f} at p99")


def overload() -> None:
    with gateway_and_floor(2) as (gateway, _), ThreadPoolExecutor() as threads, httpx.Client(timeout=60) as client:
        held = wrk(gateway, 1000)
        print(
            f"1,000 in flight, upstreams of 2 s: {held['rate']:.0f} a second, peak {memory_mb(gateway, 'VmHWM'):.0f} MB"
        )
        flood, memory, health = threads.submit(wrk, gateway, 10_000, 6 * SECONDS), [], []
        while not flood.done():
            health.append(client.get(f"{gateway.url}/healthz").raise_for_status().elapsed.total_seconds())
            memory.append(memory_mb(gateway))
            time.sleep(1)
        result = flood.result()
        thirds = [max(memory[len(memory) * part // 3 : len(memory) * (part + 1) // 3]) for part in range(3)]
        print(f"10,000 connections: {result['rate']:.0f} scored and {result['refused']:.0f} refused a second")
        print(f"  memory in each third of the run: {', '.join(f'{each:.0f}' for each in thirds)} MB")
        print(f"  /healthz answered {len(health)} times, in {max(health):.1f} s at worst")


def bodies() -> None:
    kinds = {
        "oversized": b" " * 2**21,
        "deeply nested": b"[" * 2**20,
        "costly to parse": b'{"question": "?", "metadata": {"a": [' + b"{}," * 340_000 + b"{}]}}",
    }
    with gateway_and_floor(0) as (gateway, _), ThreadPoolExecutor(50) as threads, httpx.Client(timeout=60) as client:
        resource.prlimit(gateway.pid, resource.RLIMIT_DATA, (MEMORY_CAP,) * 2)
        for name, body in kinds.items():
            started = time.perf_counter()
            replies = threads.map(lambda content: client.post(f"{gateway.url}/score", content=content), [body] * 100)
            statuses = dict(Counter(reply.status_code for reply in replies))
            print(f"100 {name} bodies: {statuses} in {time.perf_counter() - started:.1f} s")
        print(f"  peak {memory_mb(gateway, 'VmHWM'):.0f} MB, under a cap of {MEMORY_CAP // 2**20}")


def main() -> None:
    parts = {part.__name__: part for part in (throughput, latency, overload, bodies)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for name in parser.parse_args().parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
