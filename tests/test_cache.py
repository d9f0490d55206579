import pytest

from tests.conftest import GASES


@pytest.fixture(params=["in process", "redis"])
def top(request):
    return f'redis_url = "{request.getfixturevalue("redis").url}"' if request.param == "redis" else ""


def test_signals_are_remembered_until_something_that_matters_changes(start, chat, vllm, top):
    gateway = start(top=top)
    assert gateway.score()["signals"] == gateway.score(threshold=0.1, metadata={"a": 1})["signals"]
    assert (len(chat.requests), len(vllm.prompts_read)) == (1, 1)
    gateway.score(answer="C")
    gateway.score(context="Leaves.")
    assert (len(chat.requests), len(vllm.prompts_read)) == (3, 2)


def test_failures_are_not_remembered(start, chat, vllm, top):
    gateway = start(top=top)
    chat.reply, vllm.letters = "Answer: C", {}
    gateway.score(503)
    chat.reset()
    vllm.reset()
    assert gateway.score()["degraded"] == []


def test_identical_requests_in_flight_share_a_call_but_not_their_samples(start, chat, vllm):
    gateway = start('method = "sc_mixture"\nsamples = 2', top="cache_ttl_s = 0")
    results = gateway.call("/score/batch", {"items": [{**GASES, "model": "main"}] * 10})["results"]
    assert len({each["id"] for each in results}) == 10
    assert (sorted(sent["temperature"] for _, sent in chat.requests), len(vllm.prompts_read)) == ([0] + [0.7] * 20, 1)


def test_gateways_share_signals_and_forget_them_together(start, chat, redis):
    one, other = (start(top=f'redis_url = "{redis.url}"') for _ in range(2))
    decision = one.score()
    other.score()
    (name,) = redis.client().keys()
    assert (len(chat.requests), redis.client().ttl(name) > 0) == (1, True)
    other.delete(f"/decisions/{decision['id']}")
    assert redis.client().keys() == []


def test_a_spoilt_entry_is_asked_again(start, redis):
    gateway, client = start(top=f'redis_url = "{redis.url}"'), redis.client()
    expected = gateway.score()["confidence"]
    (name,) = client.keys()
    client.hset(name, mapping=dict.fromkeys(client.hkeys(name), '{"answer": "C", "confidence": 7}'))
    assert gateway.score()["confidence"] == expected


def test_with_numbers_only_no_text_is_cached(start, chat, redis):
    chat.reply = "Answer: secret\nConfidence: 0.9"
    start("[ledger]\nstore_text = false", top=f'redis_url = "{redis.url}"').score(choices=[])
    (name,) = redis.client().keys()
    assert "secret" not in str(redis.client().hgetall(name))


def test_a_full_redis_does_not_block_erasure(start, redis):
    gateway, client = start(top=f'redis_url = "{redis.url}"'), redis.client()
    decision = gateway.score()
    client.config_set("maxmemory", 1)
    try:
        assert gateway.delete(f"/decisions/{decision['id']}").status_code == 204
        assert client.keys() == []
    finally:
        client.config_set("maxmemory", 0)
