"""What the gateway costs beside a bare endpoint that makes the same two calls, and how it takes overload.

    python -m bench.gateway [throughput] [latency] [overload] [bodies] [proxy] [streams]

One worker, with the SQLite ledger, metrics and logs on. Needs wrk, and Linux for the memory figures.
Set BASELINE to another checkout to measure its /score in the same run.
"""

import argparse
import os
import resource
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from statistics import median

import httpx

from bench.load import ROUNDS, SECONDS, rates, wrk
from bench.proxying import proxy, streams
from bench.servers import STAND_INS, Server, demur, memory_mb, stand_in

MEMORY_CAP = 2**29


@contextmanager
def gateway_alone(delay_s: float) -> Iterator[Server]:
    with (
        stand_in("upstreams", UPSTREAM_DELAY_S=str(delay_s)) as upstreams,
        demur(STAND_INS.format(url=upstreams.url)) as gateway,
    ):
        yield gateway


@contextmanager
def contenders(delay_s: float) -> Iterator[dict[str, Server]]:
    with ExitStack() as stack:
        upstreams = stack.enter_context(stand_in("upstreams", UPSTREAM_DELAY_S=str(delay_s)))
        config = STAND_INS.format(url=upstreams.url)
        servers = {
            "gateway": stack.enter_context(demur(config)),
            "floor": stack.enter_context(stand_in("floor", UPSTREAM_URL=upstreams.url)),
        }
        if other := os.environ.get("BASELINE"):
            servers["baseline"] = stack.enter_context(demur(config, PYTHONPATH=f"{other}/app"))
        yield servers


def throughput() -> None:
    with contenders(0) as servers:
        print(f"start-up: {servers['gateway'].start_up_s:.1f} s")
        for connections in (64, 256):
            measured = rates(servers, connections)
            floor = measured["floor"]
            for name, rate in measured.items():
                shares = f"{rate.per_second / floor.per_second:.0%}, or {floor.processor_ms / rate.processor_ms:.0%}"
                print(f"{name}, {connections} connections: {rate}; of the floor {shares} by processor time")


def latency() -> None:
    with contenders(0.2) as servers:
        rounds: dict[str, list[dict[str, float]]] = {name: [] for name in servers}
        for server in servers.values():
            wrk(server, 2, seconds=1)
        for _ in range(ROUNDS):
            for name, server in servers.items():
                rounds[name].append(wrk(server, 1, seconds=6))
        for name, results in rounds.items():
            usual, p99 = (median(each[figure] for each in results) - 200 for figure in ("median_ms", "p99_ms"))
            print(f"{name}, upstreams of 200 ms: adds {usual:.1f} ms at the median, {p99:.1f} at p99")


def overload() -> None:
    with gateway_alone(2) as gateway, ThreadPoolExecutor() as threads, httpx.Client(timeout=60) as client:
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
    with gateway_alone(0) as gateway, ThreadPoolExecutor(50) as threads, httpx.Client(timeout=60) as client:
        resource.prlimit(gateway.pid, resource.RLIMIT_DATA, (MEMORY_CAP,) * 2)
        for name, body in kinds.items():
            started = time.perf_counter()
            replies = threads.map(lambda content: client.post(f"{gateway.url}/score", content=content), [body] * 100)
            statuses = dict(Counter(reply.status_code for reply in replies))
            print(f"100 {name} bodies: {statuses} in {time.perf_counter() - started:.1f} s")
        print(f"  peak {memory_mb(gateway, 'VmHWM'):.0f} MB, under a cap of {MEMORY_CAP // 2**20}")


def main() -> None:
    parts = {part.__name__: part for part in (throughput, latency, overload, bodies, proxy, streams)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for name in parser.parse_args().parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
