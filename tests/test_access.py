"""Keys, rate limits, web pages from elsewhere, and what is logged."""

import json
from types import SimpleNamespace

import pytest

from demur import Client, ServiceError
from demur.core.errors import ConfigError
from tests.conftest import GASES, Gateway
from tests.servers import free_port, running
from tests.test_cli import DEMUR

KEYS = """
[keys.shop]
key_env = "SHOP"
roles = ["score"]
[keys.slow]
key_env = "SLOW"
roles = ["score"]
requests_per_minute = 5
[keys.desk]
key_env = "DESK"
roles = ["review"]
"""
SHOP, SLOW, DESK = ({"Authorization": f"Bearer {name}-secret"} for name in ("shop", "slow", "desk"))


@pytest.fixture(autouse=True)
def _keys(monkeypatch):
    for name in ("shop", "slow", "desk"):
        monkeypatch.setenv(name.upper(), f"{name}-secret")


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(seconds=1_000_000_025)
    monkeypatch.setattr("demur.api.quotas.time", SimpleNamespace(time=lambda: now.seconds))
    return now


def test_every_route_with_data_needs_a_key(start):
    gateway, open_routes = start(KEYS), {"/healthz", "/readyz", "/metrics"}
    for path, methods in gateway.call("/openapi.json")["paths"].items():
        for method in methods:
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                status = gateway.request(method, path, headers=headers).status_code
                assert status == (200 if path in open_routes else 401), (method, path)


def test_roles_and_ownership(start):
    gateway = start(KEYS)
    gateway.score(403, DESK)
    path = f"/decisions/{gateway.score(headers=SHOP, threshold=1)['id']}"
    for route, body in (
        ("/reviews", None),
        ("/reviews/claim", {}),
        (f"{path}/label", {"correct": True, "overrule": True}),
    ):
        gateway.call(route, body, 403, SHOP)
    gateway.call(path, None, 404, SLOW)
    gateway.call(f"{path}/label", {"correct": True}, 404, SLOW)
    assert gateway.delete(path, headers=SLOW).status_code == 404
    assert gateway.call(f"{path}/label", {"correct": True}, headers=SHOP)["label"]["given_by"] == "shop"
    assert gateway.call(f"{path}/label", {"correct": True}, headers=DESK)["label"]["role"] == "reviewer"


def test_a_key_may_come_as_x_api_key(start):
    gateway = start(KEYS)
    gateway.score(401, {"x-api-key": "wrong"})
    decision = gateway.score(headers={"x-api-key": "shop-secret"})
    gateway.call(f"/decisions/{decision['id']}", headers=SHOP)


def test_idempotency_keys_belong_to_their_caller(start):
    gateway = start(KEYS)
    with (
        Client(str(gateway.base_url), key="shop-secret") as shop,
        Client(str(gateway.base_url), key="slow-secret") as slow,
    ):
        ids = [each.score(**GASES, answer="C", idempotency_key="1").id for each in (shop, shop, slow)]
        with pytest.raises(ServiceError, match="404"):
            slow.decision(ids[0])
    assert ids[0] == ids[1] != ids[2]


def test_a_rate_limit_counts_batch_items_and_starts_afresh(start, clock):
    gateway, item = start(KEYS), {**GASES, "answer": "C"}
    gateway.call("/score/batch", {"items": [item] * 5}, headers=SLOW)
    refused = gateway.post("/score", json=item, headers=SLOW)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "55")
    gateway.score(headers=SHOP)
    clock.seconds += 55
    gateway.score(headers=SLOW)
    gateway.call("/score/batch", {"items": [item] * 6}, 413, SLOW)


def test_gateways_share_a_rate_limit_through_redis(start, redis, clock):
    gateways = [start(KEYS, top=f'redis_url = "{redis.url}"') for _ in range(2)]
    assert [gateways[n % 2].get("/models", headers=SLOW).status_code for n in range(7)] == [200] * 5 + [429] * 2


def test_two_names_for_one_key_are_refused(start, monkeypatch):
    monkeypatch.setenv("DESK", "shop-secret")
    with pytest.raises(ConfigError, match=r"same key as keys\.shop"):
        start(KEYS)


@pytest.mark.parametrize(
    "headers", [{"Origin": "https://site.example"}, {"Origin": "null"}, {"Host": "site.example:8080"}]
)
def test_a_page_from_elsewhere_cannot_use_a_keyless_service(gateway, chat, headers):
    gateway.score(403, headers)
    gateway.call("/reviews", None, 403, headers)
    assert chat.requests == []


def test_listening_beyond_loopback_needs_keys_or_consent(demur, configure, monkeypatch):
    hosts, command = [], ["serve", "--config", configure(), "--host", "0.0.0.0"]
    monkeypatch.setattr("uvicorn.run", lambda app, host, **_: hosts.append(host))
    assert "DEMUR_ALLOW_KEYLESS" in demur(*command, status=2).err
    monkeypatch.setenv("DEMUR_ALLOW_KEYLESS", "true")
    demur(*command)
    assert hosts == ["0.0.0.0"]


def test_no_caller_can_make_a_label_value(gateway):
    gateway.score(422, model="novel")
    gateway.get("/novel")
    gateway.get("/decisions/novel")
    assert "novel" not in gateway.get("/metrics").text


def test_logs_are_structured_and_hold_no_text_or_secret(configure, chat, tmp_path):
    port = free_port()
    chat.fail(400, {"error": {"message": "Cannot read 'A secret?'"}})
    command, url = [*DEMUR, "serve", "--config", configure(KEYS), "--port", port], f"http://127.0.0.1:{port}"
    with (
        (tmp_path / "log").open("w") as log,
        running(command, f"{url}/healthz", stderr=log, stdout=log),
        Gateway(base_url=url) as gateway,
    ):
        gateway.score(headers=SHOP | {"X-Request-ID": "trace-7"}, question="A secret?", answer="C")
        assert gateway.get("/secret?secret", headers={"X-Request-ID": "a secret"}).headers["x-request-id"].isalnum()
    lines = list(map(json.loads, (tmp_path / "log").read_text().splitlines()))
    assert [(line["level"], line.get("status")) for line in lines if line["request_id"] == "trace-7"] == [
        ("warning", None),
        ("info", 200),
    ]
    assert "secret" not in str(lines)
