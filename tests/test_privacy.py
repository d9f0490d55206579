"""With `store_text = false`, no text of a request or of an upstream's reply is kept anywhere."""

import logging
from contextlib import closing

import pytest
import sqlalchemy as sa

from demur.config import load_config
from demur.ledger import deliveries, events
from demur.ledger.database import Database
from demur.signals import registry
from tests.doubles.webhook import SECRET
from tests.toy_signal import BrevitySignal

MARKER = "zebrafinch"
CLASSES = [f"{MARKER} {number}" for number in range(30)]
CHAT = [
    {"role": "system", "content": f"Be a {MARKER}."},
    {"role": "user", "content": [{"type": "text", "text": f"Where is the {MARKER}?"}]},
    {"role": "assistant", "tool_calls": [{"function": {"name": MARKER, "arguments": MARKER}}]},
    {"role": "tool", "content": f"The {MARKER} is in the garden."},
]
PASSAGES = [f"The {MARKER} is a bird.", {"id": MARKER, "text": f"A {MARKER} eats seeds."}]
REQUESTS = [
    {"question": f"A {MARKER}?", "choices": CLASSES[:3], "context": MARKER},
    {"question": f"A {MARKER}?", "choices": CLASSES[:3], "answer": f"no such {MARKER}"},
    {"messages": CHAT, "choices": CLASSES, "answer": CLASSES[2]},
    {"question": f"A {MARKER}?"},
    {"question": f"A {MARKER}?", "answer": f"Some other {MARKER}."},
    {"messages": CHAT, "context": PASSAGES, "answer": f"The {MARKER} is a fish. It lives in the sea."},
    {"messages": CHAT, "context": PASSAGES, "answer": {MARKER: f"a {MARKER}"}},
]


@pytest.fixture
def config(configure, chat, checker, redis, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    monkeypatch.setitem(registry.KINDS, "brevity", BrevitySignal())  # it quotes the answer, and doesn't say so
    return configure(
        f"""method = "sc_mixture"
        samples = 2
        threshold = 1
        opinions = ["second"]
        signals = ["brevity", "judgement", "rivals"]
        unmatched_answer = "defer"
        destinations = ["hook"]
        [models.second]
        provider = "openai"
        base_url = "{chat.url}/v1"
        [destinations.hook]
        kind = "webhook"
        url = "{chat.url}"
        secret_env = "HOOK_SECRET"
        include_text = true
        [ledger]
        store_text = false
        [review]
        audit_share = 1
        {checker}""",
        top=f'redis_url = "{redis.url}"',
    )


def whole_database(connection):
    tables = sa.MetaData()
    tables.reflect(connection)
    return str([connection.execute(sa.select(table)).all() for table in tables.tables.values()])


@pytest.mark.usefixtures("database")
def test_a_marker_in_every_text_is_kept_nowhere(config, serve, chat, vllm, redis, caplog, tmp_path):
    caplog.set_level(logging.DEBUG, "demur")
    gateway = serve(config)
    chat.reply = f"Answer: {CLASSES[1]}\nConfidence: 0.9"
    vllm.letters = {"A": 0.5, "B": 0.4}
    for number, request in enumerate(REQUESTS):
        if number == 5:
            vllm.fail(400, {"error": f"cannot read {MARKER}"})
        body = {"model": "main", "metadata": {MARKER: MARKER}, **request}
        decision = gateway.call("/score", body, headers={"Idempotency-Key": str(number)})
        assert MARKER in decision["answer_text"]
        correction = None if "choices" in request else MARKER
        gateway.label(decision, correct=False, correction=correction)

    with closing(Database(load_config(config))) as ledger:
        stored = ledger.read(whole_database)
        sent = ledger.read(events.read, ledger.write(deliveries.take, "hook", 100, lease_s=1), None, with_text=True)
    client = redis.client()
    cached = {key: client.hgetall(key) for key in client.keys("demur:signals:*")}
    assert len(sent) >= len(REQUESTS)
    assert cached
    assert caplog.text
    assert MARKER not in stored
    assert MARKER not in str(sent)
    assert MARKER not in str([cached, client.keys()])
    assert MARKER not in caplog.text
    assert MARKER not in gateway.get("/metrics").text
    assert not any(MARKER.encode() in path.read_bytes() for path in tmp_path.glob("demur.db*"))
