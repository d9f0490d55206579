"""Delivery of events and the monitor, with the worker as a real process."""

import json
import random
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime

import httpx
import numpy as np
import pytest
from standardwebhooks import Webhook

from demur.config import load_config
from demur.guarantee.alarm import alarm_at, error_lower_bound
from demur.ledger import deliveries
from demur.ledger.database import Database
from demur_workers.monitor import Monitor
from tests.conftest import GASES, Gateway
from tests.doubles.webhook import SECRET, WebhookDouble
from tests.recordings import make_records
from tests.servers import answers, free_port, running, serving, wait_until
from tests.test_cli import DEMUR
from tests.test_fit import replay
from tests.test_scoring import metric

WORKER = [sys.executable, "-m", "demur_workers"]


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    double = WebhookDouble()
    with serving(double) as url:
        double.settings = f'[destinations.hook]\nkind = "webhook"\nurl = "{url}"\nsecret_env = "HOOK_SECRET"\n'
        yield double


@contextmanager
def worker(config):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with (
        running([*WORKER, "--config", config, "--port", port, "--monitor-interval", 0.2], url),
        Gateway(base_url=url) as metrics,
    ):
        yield metrics


def command(*arguments):
    return subprocess.run([*WORKER, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def test_events_reach_a_webhook_and_a_stream(database, configure, serve, hook, redis):
    stream = f'[destinations.stream]\nkind = "redis_stream"\nurl = "{redis.url}"\ninclude_text = true'
    config = configure(f'destinations = ["hook", "stream"]\n{hook.settings}{stream}')
    gateway = serve(config)
    gateway.score()
    decision = gateway.score(question="A secret?", choices=[], answer="secret", threshold=1)
    gateway.label(decision, correct=False, correction="secret too")
    with worker(config):
        wait_until(lambda: len(hook.received) == redis.client().xlen("demur:events") == 2)

    events = {event["type"]: event for event in hook.received}
    assert (events["deferred"]["data"]["id"], events["labelled"]["data"]["label"]["correct"]) == (decision["id"], False)
    assert "secret" not in str(events)
    for request, body in hook.requests:
        assert Webhook(SECRET).verify(request._body, dict(request.headers)) == body
        assert request.headers["webhook-id"] == body["id"]
    streamed = {fields["id"]: json.loads(fields["event"]) for _, fields in redis.client().xrange("demur:events")}
    assert streamed[events["labelled"]["id"]]["data"]["label"]["correction"] == "secret too"


def test_back_off_the_dead_list_and_replay(database, configure, serve, hook):
    config = configure(f'destinations = ["hook"]\n{hook.settings}max_attempts = 2')
    decision = serve(config).score(threshold=1)
    hook.fail(500, {}, times=2)
    with worker(config) as metrics:
        wait_until(lambda: metric(metrics, "demur_deliveries", state="dead"))
        assert metric(metrics, "demur_review_queue_depth", model="main") == 1
        event_id, *rest = command("dead", "--config", config).splitlines()[1].split()
        assert (event_id.startswith(decision["id"]), rest) == (True, ["hook", "2", "HTTP", "500"])
        for count, which in enumerate((["--dead"], [event_id], ["--since", "2020-01-01"]), 1):
            wait_until(lambda: not metric(metrics, "demur_deliveries", state="pending"))
            assert command("replay", *which, "--config", config) == "Queued 1 deliveries.\n"
            wait_until(lambda count=count: len(hook.received) == count)
    assert {body["id"] for _, body in hook.requests} == {event_id}


def test_replay_since_finds_an_old_decision_that_was_scored_again(database, configure, serve, hook, vllm):
    config = configure(f'destinations = ["hook"]\n{hook.settings}')
    gateway, vllm.letters = serve(config), {}
    gateway.score()
    time.sleep(1)  # the option is given in whole seconds
    replay = "replay", "--since", f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}", "--config", config
    assert command(*replay) == "Queued 0 deliveries.\n"
    vllm.reset()
    gateway.call("/reviews/rescore", {})
    assert command(*replay) == "Queued 2 deliveries.\n"


@pytest.mark.parametrize("audits", [0, 1])
def test_with_outages_kept_out_only_an_audited_one_is_announced(configure, serve, hook, vllm, audits):
    model = f'destinations = ["hook"]\naudit_share = {audits}'
    config = configure(f"{model}\n{hook.settings}[review]\nqueue_outages = false")
    gateway, vllm.letters = serve(config), {}
    decision = gateway.score()
    with closing(Database(load_config(config))) as ledger:
        assert sum(ledger.read(deliveries.counts).values()) == audits
    assert command("replay", decision["id"], "--config", config) == f"Queued {audits} deliveries.\n"


def test_two_workers_share_the_work(database, configure, serve, hook):
    config = configure(f'destinations = ["hook"]\n{hook.settings}')
    gateway = serve(config)
    with worker(config), worker(config):
        gateway.call("/score/batch", {"items": [{**GASES, "model": "main", "threshold": 1}] * 200})
        wait_until(lambda: len(hook.received) >= 200)
    assert len({event["id"] for event in hook.received}) == len(hook.received) == 200


def test_nothing_acknowledged_is_lost_to_kill_9(database, configure, hook, request):
    config, port = configure(f'destinations = ["hook"]\n{hook.settings}timeout_s = 1'), free_port()
    url, decided, labelled, done = f"http://127.0.0.1:{port}", [], [], threading.Event()

    def load():
        with Gateway(base_url=url) as gateway:
            while not done.wait(0.02):
                try:
                    decided.append(decision := gateway.score(answer="C", stated_confidence=0.1))
                    labelled.append(gateway.label(decision, correct=True))
                except httpx.TransportError:
                    time.sleep(0.1)

    @contextmanager
    def both():
        with ExitStack() as stack:
            commands = [*DEMUR, "serve", "--port", str(port)], [*WORKER, "--port", "0"]
            processes = [
                stack.enter_context(subprocess.Popen([*each, "--config", config], stderr=subprocess.DEVNULL))
                for each in commands
            ]
            for process in processes:
                stack.callback(process.kill)
            yield

    threads = [threading.Thread(target=load) for _ in range(4)]
    request.addfinalizer(done.set)
    for thread in threads:
        thread.start()
    for _ in range(request.config.getoption("kills")):
        with both():
            before = len(labelled), len(hook.received)
            wait_until(lambda before=before: len(labelled) > before[0] + 5 and len(hook.received) > before[1])
            time.sleep(random.random() / 4)
    done.set()
    for thread in threads:
        thread.join()

    with both(), Gateway(base_url=url) as gateway:
        wait_until(lambda: answers(f"{url}/healthz"))
        stored = {each["id"]: gateway.call(f"/decisions/{each['id']}") for each in decided}
        assert all(stored[each["id"]]["label"] == each["label"] for each in labelled)
        expected = {(each["id"], "deferred") for each in decided} | {(each["id"], "labelled") for each in labelled}
        assert wait_until(lambda: expected <= {(event["data"]["id"], event["type"]) for event in hook.received})


def test_the_monitor_screens_the_audited_signals(configure, serve, chat, vllm):
    records = make_records(200, base=1)
    replay(chat, vllm, records)
    config = configure("audit_share = 1")
    gateway, monitor = serve(config), Monitor(load_config(config))
    items = [{"question": f"#{row}", "choices": list("wxyz"), "model": "main"} for row in range(200)]
    for decision, record in zip(gateway.call("/score/batch", {"items": items})["results"], records, strict=True):
        gateway.label(decision, gold=record["gold"], overrule=True)
    with closing(Database(load_config(config))) as ledger:
        ledger.read(monitor.look)
    samples = [sample for family in monitor.collect() for sample in family.samples]
    (valid,) = (each for each in samples if each.labels.items() >= {"signal": "llama", "tier": "valid"}.items())
    assert valid.value == 1


def test_the_alarm_is_rarely_false_however_often_it_is_checked():
    runs = np.random.default_rng(0).random((400, 2000)) < 0.05
    alarmed = [alarm_at(run, 0.05, 0.05) is not None for run in runs]
    assert np.mean(alarmed) <= 0.05


def test_the_bound_notices_a_change_after_a_long_good_run():
    chance = np.random.default_rng(0)
    good = chance.random(20_000) < 0.02
    assert error_lower_bound(good, 0.05) < 0.025
    assert 0.05 < error_lower_bound(np.r_[good, chance.random(150) < 0.3], 0.05) < 0.3
