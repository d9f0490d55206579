"""Each thing that the gateway depends on, in turn killed, hung and talking rubbish, under load."""

import itertools
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from demur.runtime.breaker import FAILURES_TO_OPEN
from tests.conftest import GASES, Gateway
from tests.doubles.wire import Wire
from tests.servers import answers, free_port, running, wait_until
from tests.test_cli import DEMUR

DEADLINE_S = 2
# The client gives up here, so a request that outlives its deadline by much fails the test.
PATIENCE_S = 3 * DEADLINE_S


@contextmanager
def load(gateway):
    """Distinct questions from several callers. Gives the list of (time sent, response) as it grows."""
    seen, numbers, done = [], itertools.count(), threading.Event()

    def call():
        while not done.wait(0.01):
            body, sent = {**GASES, "question": f"#{next(numbers)}", "answer": "C", "model": "main"}, time.monotonic()
            seen.append((sent, gateway.post("/score", json=body, timeout=PATIENCE_S)))

    with ThreadPoolExecutor(8) as threads:
        callers = [threads.submit(call) for _ in range(8)]
        try:
            yield seen
        finally:
            done.set()
    for caller in callers:
        caller.result()


def is_accepted(response):
    return response.status_code == 200 and not response.json()["abstain"]


@pytest.mark.parametrize("fault", ["killed", "hung", "rubbish"])
@pytest.mark.parametrize("part", ["main", "surrogate", "redis", "postgres"])
def test_a_fault_under_load(start, chat, vllm, redis, postgres, monkeypatch, request, part, fault):
    addresses = {
        "main": ("MODELS__MAIN__BASE_URL", f"{chat.url}/v1", int(chat.url.rpartition(":")[2])),
        "surrogate": ("SURROGATES__LLAMA__URL", vllm.url, int(vllm.url.rpartition(":")[2])),
        "redis": ("REDIS_URL", redis.url, redis.port),
        "postgres": ("DATABASE_URL", postgres.new_database(), postgres.port),
    }
    wire = Wire(addresses[part][2]).__enter__()
    request.addfinalizer(wire.__exit__)
    for name, (variable, url, port) in addresses.items():
        monkeypatch.setenv(f"DEMUR_{variable}", url.replace(f":{port}", f":{wire.port}") if name == part else url)
    # No request may wait out its deadline for Redis, so there it is set beyond the client's patience.
    gateway = start(top=f"timeout_s = {10 * DEADLINE_S if part == 'redis' else DEADLINE_S}")
    server = {"redis": redis, "postgres": postgres}.get(part)

    with load(gateway) as seen:

        def since(moment):
            return [response for sent, response in list(seen) if sent > moment]

        wait_until(lambda: sum(map(is_accepted, since(0))) > 10)
        with ExitStack() as mend:
            if server and fault == "killed":
                server.kill()
                mend.callback(server.start)
            elif server and fault == "hung":
                server.signal(signal.SIGSTOP)
                mend.callback(server.signal, signal.SIGCONT)
            else:
                wire.become(fault)
                mend.callback(wire.become, "well")
            broken = time.monotonic()
            wait_until(lambda: len(since(broken)) >= 16, 30)
            during = since(broken)
            assert gateway.get("/healthz").is_success
        mended = time.monotonic()
        wait_until(lambda: sum(map(is_accepted, since(mended))) > 20, 40)

    assert {response.status_code for _, response in seen} <= {200, 503}
    assert {is_accepted(response) for response in during} == {part == "redis"}
    assert all("retry-after" in response.headers for response in during if response.status_code == 503)
    for response in filter(is_accepted, since(0)):
        assert gateway.call(f"/decisions/{response.json()['id']}")["confidence"] == pytest.approx(0.82)


def test_an_upstream_that_keeps_failing_is_left_alone(gateway, chat, monkeypatch):
    monkeypatch.setattr("demur.runtime.breaker.PAUSE_S", 600)
    chat.fail(200, {}, times=99)
    causes = [gateway.score(answer="C")["degraded"][0]["cause"] for _ in range(FAILURES_TO_OPEN + 2)]
    assert (causes[-3:], len(chat.requests)) == (["bad_response", "circuit_open", "circuit_open"], FAILURES_TO_OPEN)


@pytest.mark.parametrize(("settings", "top"), [("max_concurrency = 2", ""), ("", "max_requests = 2")])
def test_overload_is_refused_at_once_and_defers_nothing(start, chat, monkeypatch, settings, top):
    monkeypatch.setattr("demur.models.guard.MAX_WAITING", 0)
    gateway, chat.hangs = start(settings, top), True
    with ThreadPoolExecutor() as threads:
        held = [threads.submit(gateway.score, question=f"#{n}") for n in range(2)]
        wait_until(lambda: len(chat.requests) == 2)
        refused, health = (
            gateway.post("/score", json={**GASES, "answer": "C", "model": "main"}),
            gateway.get("/healthz"),
        )
        chat.hangs = False
    assert (refused.status_code, refused.headers["retry-after"], health.status_code) == (503, "1", 200)
    assert ([each.result()["abstain"] for each in held], gateway.claim()) == ([False, False], None)


@pytest.mark.parametrize(("length", "status"), [(100, b"408"), (2**30, b"413")])
def test_a_body_that_is_slow_or_promises_too_much(gateway, monkeypatch, length, status):
    monkeypatch.setattr("demur.api.bodies.BODY_TIMEOUT_S", 0.2)
    with socket.create_connection(("127.0.0.1", gateway.base_url.port), timeout=20) as connection:
        connection.sendall(f"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n{{".encode())
        assert connection.recv(100).split()[1] == status


def test_large_bodies_share_a_budget(start, monkeypatch):
    monkeypatch.setattr("demur.api.admission.MAX_BODY_BYTES_IN_FLIGHT", 50_000)
    gateway = start()
    assert "large requests" in gateway.score(503, context="x" * 60_000)["detail"]
    assert not gateway.score()["abstain"]


def test_sigterm_lets_requests_under_way_finish(configure, chat):
    port, chat.hangs = free_port(), True
    command, url = [*DEMUR, "serve", "--config", configure(), "--port", port], f"http://127.0.0.1:{port}"
    with (
        running(command, f"{url}/healthz", stderr=subprocess.DEVNULL) as process,
        ThreadPoolExecutor() as threads,
        Gateway(base_url=url, timeout=60) as gateway,
    ):
        under_way = threads.submit(gateway.score)
        wait_until(lambda: chat.requests)
        process.terminate()
        wait_until(lambda: not answers(f"{url}/healthz"))
        chat.hangs = False
        assert not under_way.result()["abstain"]
        process.wait(30)
