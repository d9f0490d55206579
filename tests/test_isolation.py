"""Whatever one caller sends, or however it leaves, the others are served as before."""

import asyncio
import gc
import json
import socket
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, contextmanager

import pytest

from bench import mixed
from demur.cli.common import local_scorer
from demur.cli.serve import serve
from demur.core.errors import UnavailableError
from demur.core.requests import ScoreRequest
from demur.runtime.breaker import FAILURES_TO_OPEN
from demur.signals.grounding.languages import languages_of
from tests.conftest import GASES
from tests.doubles.chat import ChatDouble
from tests.servers import serving, wait_until
from tests.test_access import KEYS, SHOP, SLOW, _keys, clock  # noqa: F401 - fixtures
from tests.test_scoring import metric


def items(count, name="item"):
    return [{**GASES, "question": f"{name} {number}", "answer": "C", "model": "main"} for number in range(count)]


@contextmanager
def leaving(gateway, path, body, headers=""):
    """Send a request, and hang up when the block ends."""
    content = json.dumps(body)
    with socket.create_connection(("127.0.0.1", gateway.base_url.port)) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n{headers}\r\n"
        connection.sendall((head + content).encode())
        yield


def departures(gateway):
    return metric(gateway, "demur_http_responses_total", status="499")


@pytest.fixture
def slow_model(monkeypatch):
    """A healthy main model that takes a second, however many calls it has."""
    double = ChatDouble()

    async def slowly(scope, receive, send):
        await asyncio.sleep(1 if scope["type"] == "http" else 0)
        await double(scope, receive, send)

    with serving(slowly) as url:
        monkeypatch.setenv("DEMUR_MODELS__MAIN__BASE_URL", f"{url}/v1")
        yield double


def test_a_batch_that_runs_out_of_its_own_time_is_not_an_outage(slow_model, start):
    gateway = start(top="timeout_s = 6")
    assert not gateway.score(answer="C")["abstain"]
    results = gateway.call("/score/batch", {"items": items(256)})["results"]
    late = [each["error"] for each in results if "error" in each]
    assert {each["status"] for each in late} == {503}
    assert not any(each.get("degraded") for each in results)
    assert not gateway.score(question="Another caller's?", answer="C")["abstain"]
    assert gateway.claim() is None
    assert metric(gateway, "demur_upstream_errors_total") == 0


def test_callers_who_leave_do_not_open_the_breaker(start, chat):
    gateway, chat.hangs = start(top="timeout_s = 3"), True
    with leaving(gateway, "/score/batch", {"items": items(2 * FAILURES_TO_OPEN)}):
        wait_until(lambda: len(chat.requests) == 2 * FAILURES_TO_OPEN)
        time.sleep(0.8)
    wait_until(lambda: departures(gateway), 30)
    chat.hangs = False
    assert gateway.score(answer="C")["degraded"] == []


def test_a_model_that_hangs_is_still_an_outage(start, chat, monkeypatch):
    monkeypatch.setattr("demur.runtime.breaker.PAUSE_S", 600)
    gateway = start(top="timeout_s = 4")
    gateway.score(answer="C")
    chat.hangs = True
    results = gateway.call("/score/batch", {"items": items(FAILURES_TO_OPEN)})["results"]
    assert {each["degraded"][0]["cause"] for each in results} == {"timeout"}
    assert gateway.score(question="Next?", answer="C")["degraded"][0]["cause"] == "circuit_open"


@pytest.mark.parametrize(("settings", "top"), [("max_concurrency = 4", ""), ("", "max_requests = 4")])
def test_a_flooding_key_leaves_room_for_another(start, chat, settings, top):
    gateway, chat.hangs = start(settings + KEYS, top), True
    with ThreadPoolExecutor(9) as threads:
        try:
            for item in items(8, "flood"):
                threads.submit(gateway.post, "/score", json=item, headers=SHOP)
            wait_until(lambda: len(chat.requests) >= 3)
            quiet = threads.submit(gateway.score, headers=SLOW, question="Quiet?", answer="C")
            wait_until(lambda: quiet.done() or "Quiet?" in str(chat.prompts()), 30)
            assert len(chat.requests) == 4
        finally:
            chat.hangs = False
    assert not quiet.result()["abstain"]


def test_a_key_does_not_wait_in_the_queue_of_one_that_asked_the_same(start, chat):
    gateway, chat.hangs = start("max_concurrency = 2" + KEYS), True
    with ThreadPoolExecutor() as threads:
        try:
            threads.submit(gateway.call, "/score/batch", {"items": items(3)}, headers=SHOP)
            wait_until(lambda: chat.requests)
            threads.submit(gateway.call, "/score", items(3)[2], headers=SLOW)
            assert wait_until(lambda: "item 2" in str(chat.prompts()), 30)
        finally:
            chat.hangs = False


async def test_a_call_that_joins_another_keeps_its_own_deadline(configure, chat, monkeypatch):
    monkeypatch.setattr("demur.runtime.logs.configure", lambda **_: None)
    scorer, chat.hangs = local_scorer(configure()), True
    async with aclosing(scorer.catalogue):
        case = await scorer.understand(ScoreRequest(**items(1)[0]))
        hurried = asyncio.create_task(scorer.assess(case, deadline=asyncio.get_running_loop().time() + 1))
        await asyncio.sleep(0.1)
        patient = asyncio.create_task(scorer.assess(case))
        with pytest.raises(UnavailableError, match="too little time"):
            await hurried
        chat.hangs = False
        assert not (await patient).decision.degraded
    assert len(chat.requests) == 1


def test_a_batch_whose_client_has_gone_stops_and_can_be_sent_again(gateway, chat):
    chat.hangs, batch = True, {"items": items(40)}
    with leaving(gateway, "/score/batch", batch, "Idempotency-Key: 1\r\n"):
        wait_until(lambda: len(chat.requests) == 32)
    wait_until(lambda: departures(gateway), 30)
    chat.hangs = False
    gateway.score(answer="C")
    assert len(chat.requests) == 33
    again = gateway.call("/score/batch", batch, headers={"Idempotency-Key": "1"})["results"]
    assert [each["abstain"] for each in again] == [False] * 40


def test_one_answer_with_an_idempotency_key_is_finished_for_the_retry(gateway, chat):
    chat.hangs = True
    with leaving(gateway, "/score", items(1)[0], "Idempotency-Key: 1\r\n"):
        wait_until(lambda: chat.requests)
    gateway.call("/score", items(1)[0], 409, {"Idempotency-Key": "1"})
    chat.hangs = False
    wait_until(lambda: metric(gateway, "demur_decisions_total"), 30)
    gateway.call("/score", items(1)[0], headers={"Idempotency-Key": "1"})
    assert len(chat.requests) == 1


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize("shared", [False, True])
def test_a_batch_that_is_refused_spends_no_quota(start, request, shared):
    top = f'redis_url = "{request.getfixturevalue("redis").url}"' if shared else ""
    gateway = start(KEYS, top)
    gateway.call("/score/batch", {"items": items(2)}, headers=SLOW)
    gateway.call("/score/batch", {"items": items(4)}, 429, SLOW)
    gateway.call("/score/batch", {"items": items(3)}, headers=SLOW)
    gateway.score(429, SLOW)


def test_a_flood_of_refusals_is_slowed_and_others_are_not(start, monkeypatch):
    monkeypatch.setattr("demur.api.edge.REFUSALS_PER_SECOND", 2)
    gateway, started = start(KEYS), time.monotonic()
    for _ in range(5):
        gateway.score(401)
    assert time.monotonic() - started > 1.4
    gateway.score(headers=SHOP)


def test_a_refusal_is_not_held_for_a_client_that_has_gone(start, monkeypatch):
    monkeypatch.setattr("demur.runtime.fairness.Brake.delay_s", lambda *_: 600)
    gateway = start(KEYS)
    with leaving(gateway, "/score", {}):
        time.sleep(0.2)
        assert not metric(gateway, "demur_http_responses_total", status="401")
    assert wait_until(lambda: metric(gateway, "demur_http_responses_total", status="401"), 30)


def test_refused_prompts_do_not_stay_in_memory(gateway, chat, vllm, monkeypatch):
    monkeypatch.setattr("demur.api.edge.COLLECT_AFTER_BYTES", 2**20)
    vllm.fail(400, {"error": {"message": "This model's maximum context length is 2048 tokens."}}, times=99)
    gateway.score(422, answer="C", stated_confidence=0.9)
    languages_of("bladeren nemen kooldioxide op")  # which loads its model
    gc.disable()  # as good as what `demur serve` does, for so few objects
    tracemalloc.start()
    try:
        for number in range(12):
            gateway.score(422, context=f"{number} " + "x" * 2**19, answer="C", stated_confidence=0.9)
            vllm.requests.clear()
        assert wait_until(lambda: tracemalloc.get_traced_memory()[0] < 6 * 2**19)  # once their threads have stopped
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.fixture
def served(configure, monkeypatch):
    """A gateway with the HTTP protocol that `demur serve` chooses. Gives its address."""
    chosen = {}
    monkeypatch.setattr("uvicorn.run", lambda app, http="auto", **_: chosen.update(app=app, http=http))
    monkeypatch.setattr("demur.cli.serve._settled", lambda app: app)
    monkeypatch.setattr("demur.runtime.logs.configure", lambda **_: None)
    serve(configure())
    monkeypatch.setattr("uvicorn.config.HTTP_PROTOCOLS", {"auto": chosen["http"]})
    with serving(chosen["app"]) as url:
        yield "127.0.0.1", int(url.rpartition(":")[2])


def read_to_the_end(connection):
    return b"".join(iter(lambda: connection.recv(2**16), b""))


@pytest.mark.parametrize("sent", [b"", b"POST /score HTTP/1.1\r\nHost: local"])
@pytest.mark.parametrize("is_reused", [False, True])
def test_a_connection_that_is_slow_with_its_headers_is_closed(served, monkeypatch, sent, is_reused):
    monkeypatch.setattr("demur.api.connections.HEADERS_TIMEOUT_S", 0.5)
    with socket.create_connection(served, timeout=30) as connection:
        if is_reused:
            connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert connection.recv(12) == b"HTTP/1.1 200"
        connection.sendall(sent)
        assert b"HTTP/1.1" not in read_to_the_end(connection)


def test_a_slow_reply_is_not_cut_off_as_slow_headers(served, chat, monkeypatch):
    monkeypatch.setattr("demur.api.connections.HEADERS_TIMEOUT_S", 0.5)
    chat.before_reply, body = lambda: time.sleep(0.7), json.dumps(items(1)[0])
    with socket.create_connection(served, timeout=30) as connection:
        connection.sendall(
            f"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        assert connection.recv(12) == b"HTTP/1.1 200"


def test_a_client_that_stops_reading_is_dropped_and_its_models_stream_ended(served, chat, monkeypatch):
    monkeypatch.setattr("demur.api.connections.STALLED_READER_TIMEOUT_S", 0.5)
    chat.reply = f"{'x' * 2**16} " * 1000
    body = json.dumps({"model": "main", "stream": True, "messages": [{"role": "user", "content": "Go on."}]})
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.create_connection(served, timeout=30) as connection:
        connection.sendall(f"{head}{body}".encode())
        wait_until(lambda: chat.open_streams, 30)
        wait_until(lambda: not chat.open_streams, 30)
        assert b"[DONE]" not in read_to_the_end(connection)


def test_headers_without_end_are_refused(served):
    def send_without_end(connection):
        connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ")
        for _ in range(1024):
            connection.sendall(b"x" * 2**16)

    with socket.create_connection(served, timeout=30) as connection, pytest.raises(ConnectionError):
        send_without_end(connection)


async def test_two_gateways_with_a_flood_a_slow_model_refused_prompts_and_kills(postgres):
    report = await mixed.run(postgres.new_database(), kills=2)
    assert report.wrong_causes == []
    assert report.foreign_text == []
    assert report.lost == []
    assert report.stored == len(report.decisions) > 0
    assert report.flood["no reply"] > 0  # the kills hit requests under way
    assert report.flood["HTTP 503"] > 0  # the flood met its deadline
