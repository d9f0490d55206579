"""A guarantee that the service earns, keeps and withdraws."""

import itertools
import json
import re
import time
from contextlib import ExitStack, closing
from functools import partial

import pytest

from demur.config import load_config
from demur.guarantee import roster
from demur.guarantee.history import History
from demur.guarantee.keeper import Keeper
from demur.guarantee.reporting import withdrawn_policy
from demur.ledger import deliveries, events, looks
from demur.ledger.database import Database
from demur_workers.monitor import Monitor
from tests.conftest import GASES, Gateway
from tests.doubles.webhook import SECRET, WebhookDouble
from tests.recordings import read_lines
from tests.servers import free_port, running, serving, wait_until
from tests.test_cli import DEMUR
from tests.test_reviews import HOOK
from tests.test_scoring import metric
from tests.test_worker import WORKER

# So lenient a promise is earned at the first look.
FIRST_LOOK = 75
SURE, UNSURE = 0.95, 0.55
_numbers = itertools.count()


def guaranteed(more="", model=""):
    return f"audit_share = 1\n{model}\n[models.main.guarantee]\nmax_error = 0.3\n{more}"


def request(confidence=SURE, **fields):
    asked = {"question": f"Question {next(_numbers)}?", "model": "main", "answer": "C", "stated_confidence": confidence}
    return GASES | asked | fields


def ask(gateway, confidence=SURE, **fields):
    """One decision, whose audit is answered so that it holds no later one up."""
    decision = gateway.call("/score", request(confidence, **fields))
    gateway.label(decision, correct=confidence == SURE, overrule=True)
    return decision


def audit(gateway, count, right=lambda confidence: confidence == SURE, **fields):
    """Two answers in three are sure. By default, those are the right ones."""
    confidences = [UNSURE if n % 3 == 2 else SURE for n in range(count)]
    results = gateway.call("/score/batch", {"items": [request(each, **fields) for each in confidences]})["results"]
    for decision, confidence in zip(results, confidences, strict=True):
        gateway.label(decision, correct=right(confidence), overrule=True)


def drift(gateway, **fields):
    audit(gateway, 30, right=lambda confidence: False, **fields)


def promise(gateway):
    return gateway.call("/guarantees?model=main")["models"][0]["promises"][0]


def rescoring(gateway):
    return gateway.call("/guarantees?model=main")["models"][0]["rescoring"]


def states(gateway):
    return [each["state"] for each in gateway.call("/policies")["policies"]]


@pytest.fixture
def service(configure, serve, monkeypatch):
    """Start a gateway that follows the ledger without delay. Its `keep` takes one of the worker's steps."""
    monkeypatch.setattr(roster, "FRESH_S", 0)
    monkeypatch.setattr("demur.scoring.rescoring.PAUSE_S", 0.05)
    with ExitStack() as stack:

        def start(settings, **options):
            path = configure(settings, **options)
            gateway, config = serve(path), load_config(path)
            gateway.config, gateway.path = config, path
            gateway.ledger = stack.enter_context(closing(Database(config)))
            gateway.keep = Keeper(config, gateway.ledger).keep
            return gateway

        yield start


def earn(gateway, **fields):
    audit(gateway, FIRST_LOOK, **fields)
    gateway.keep()


def test_a_promise_is_earned_and_says_what_it_rests_on(service):
    gateway = service(guaranteed())
    first = ask(gateway)
    assert first["no_guarantee"] == "too_few_labels"
    assert first["policy"].startswith("default-")
    assert "1 audits count so far" in promise(gateway)["summary"]
    assert promise(gateway)["audits_needed"] == FIRST_LOOK

    earn(gateway)
    (policy,) = gateway.call("/policies")["policies"]
    decision = ask(gateway)
    assert decision["guarantee"] == {"max_error": 0.3, "probability": 0.95, "labels": 60, "policy": policy["id"]}
    assert decision["no_guarantee"] is None
    assert ask(gateway, UNSURE)["abstain"]
    assert policy["look"]["fitted_on"] == 15
    assert 0 < policy["look"]["delta_spent"] < 0.01
    assert gateway.call("/models")["models"][0]["guarantee"] == decision["guarantee"]
    assert len(gateway.call(f"/decisions?policy={policy['id']}")["items"]) == 2


def test_each_reason_for_no_guarantee(service, vllm, checker):
    gateway = service(guaranteed(checker))
    earn(gateway)
    stricter = gateway.call("/policies")["policies"][0]["stricter_thresholds"][-1]
    assert ask(gateway, threshold=stricter)["guarantee"]
    assert ask(gateway, threshold=1)["no_guarantee"] == "own_threshold"
    assert ask(gateway, threshold=0.01)["no_guarantee"] == "own_threshold"
    assert ask(gateway, context="Leaves take in carbon dioxide.")["no_guarantee"] == "other_form"
    chat = {"question": None, "messages": [{"role": "user", "content": "Which gas?"}]}
    assert ask(gateway, **chat)["guarantee"]  # one message is a plain question, in whatever shape it comes
    chat["messages"].insert(0, {"role": "system", "content": "Be brief."})
    assert ask(gateway, **chat)["no_guarantee"] == "other_form"
    assert ask(gateway, model=None)["no_guarantee"] == "uncertified"
    vllm.letters = {}
    assert ask(gateway)["no_guarantee"] == "signal_failed"


def test_an_unanswered_audit_holds_up_those_after_it(service):
    gateway = service(guaranteed())
    hard = gateway.call("/score", request())
    gateway.label(hard, correct=True)  # an application's word
    earn(gateway)
    assert states(gateway) == []
    gateway.label(gateway.claim(), correct=True)
    gateway.keep()
    assert states(gateway) == ["live"]


def test_one_question_asked_again_and_again_earns_nothing(service):
    gateway = service(guaranteed())
    gateway.call("/score/batch", {"items": [request()] * FIRST_LOOK})
    gateway.label(gateway.claim(), correct=True)
    gateway.keep()
    assert "repeat too few questions" in promise(gateway)["summary"]
    assert states(gateway) == []


def test_erased_audits_count_as_wrong(service):
    gateway = service(guaranteed())
    for decision in gateway.call("/score/batch", {"items": [request() for _ in range(25)]})["results"]:
        gateway.delete(f"/decisions/{decision['id']}")
    audit(gateway, 50)
    gateway.keep()
    assert [look["policy"] for look in promise(gateway)["looks"]] == [None]


@pytest.mark.parametrize("on_alarm", ["continue", "defer"])
def test_an_alarm_withdraws_the_promise_for_good(service, on_alarm):
    gateway = service(guaranteed(f'on_alarm = "{on_alarm}"', model=HOOK))
    earn(gateway)
    repeated = request()
    gateway.label(gateway.call("/score", repeated), correct=True, overrule=True)
    gateway.call("/score/batch", {"items": [repeated] * 20})
    gateway.label(gateway.claim(), correct=False)
    gateway.keep()

    decision = ask(gateway)
    assert decision["guarantee"] is None
    assert decision["no_guarantee"] == "alarm"
    assert decision["abstain"] == (on_alarm == "defer")
    assert gateway.call("/models")["models"][0]["guarantee"] is None
    assert promise(gateway)["audits_answered"] == 1
    gateway.call(f"/policies/{decision['policy']}/promote", {}, 409)

    taken = gateway.ledger.write(deliveries.take, "hook", 1000, lease_s=0)
    sent = gateway.ledger.read(events.read, taken, partial(withdrawn_policy, gateway.config), with_text=False).values()
    assert [each.data.history[-1].by for each in sent if each.type == "withdrawn"] == ["alarm"]
    monitor = Monitor(gateway.config)
    gateway.ledger.read(monitor.look)
    (alarm,) = next(each for each in monitor.collect() if each.name == "demur_guarantee_alarm").samples
    assert alarm.value == 1


def test_a_look_that_a_withdrawal_overtakes_certifies_nothing(service, monkeypatch):
    gateway = service(guaranteed())
    earn(gateway)
    live = ask(gateway)["policy"]
    audit(gateway, FIRST_LOOK)

    def withdraw_first(*arguments):
        gateway.call(f"/policies/{live}/withdraw", {})
        return look(*arguments)

    look = Keeper._look
    monkeypatch.setattr(Keeper, "_look", withdraw_first)
    gateway.keep()
    assert states(gateway) == ["withdrawn"]


def test_a_look_is_claimed_once_unless_its_worker_has_died(service, database, monkeypatch):
    gateway = service(guaranteed())
    series = gateway.ledger.read(History.read, "main", gateway.config.guarantee_of("main")).series("")
    assert gateway.ledger.write(looks.claim, series, 150)
    assert not gateway.ledger.write(looks.claim, series, 150)
    monkeypatch.setattr(looks, "_CLAIM_S", -1)
    assert gateway.ledger.write(looks.claim, series, 300)
    assert gateway.ledger.write(looks.claim, series, 300)


def test_an_operator_promotes_rolls_back_and_withdraws(service, demur):
    gateway = service(guaranteed('promote = "manual"'))

    def shell(*arguments, **options):
        return demur("policies", *arguments, "--config", gateway.path, **options).out

    earn(gateway)
    assert ask(gateway)["no_guarantee"] == "uncertified"
    assert "until it is promoted" in shell("status")
    ask(gateway, UNSURE)
    gateway.keep()
    (first,) = gateway.call("/policies?state=shadow")["policies"]
    assert first["traffic"] == {"audits": 2, "accepted": 1, "judged": 1, "wrong": 0}

    gateway.call(f"/policies/{first['id']}/promote", {"operator": "day shift", "note": "Looks fine."})
    earn(gateway)
    second = json.loads(shell("list", "--json"))["policies"][0]
    shell("promote", second["id"])
    assert ask(gateway)["guarantee"]["policy"] == second["id"]
    shell("promote", first["id"])
    assert ask(gateway)["guarantee"]["policy"] == first["id"]

    shell("withdraw", first["id"], "--note", "The vendor has changed the model.")
    assert ask(gateway)["no_guarantee"] == "uncertified"
    history = json.loads(shell("show", first["id"]))["history"]
    assert [each["state"] for each in history] == ["shadow", "live", "retired", "live", "withdrawn"]
    assert history[1]["by"] == "day shift"
    assert re.search(f"{second['id']} +main +- +retired", shell("list"))
    shell("promote", "unknown", status=1)


def test_each_segment_has_its_own_promise(service):
    gateway = service(guaranteed('segment_by = "locale"'))
    german, french = {"metadata": {"locale": "de"}}, {"metadata": {"locale": "fr"}}
    audit(gateway, FIRST_LOOK, **german)
    earn(gateway, **french)
    assert ask(gateway, metadata={"locale": "it"})["no_guarantee"] == "too_few_labels"
    assert ask(gateway)["no_guarantee"] == "other_segment"

    drift(gateway, **french)
    gateway.keep()
    assert ask(gateway, **german)["guarantee"]
    assert ask(gateway, **french)["no_guarantee"] == "alarm"
    promises = gateway.call("/guarantees")["models"][0]["promises"]
    assert {each["segment"]: each["state"] for each in promises} == {"de": "holding", "fr": "alarm", "it": "earning"}


def test_with_numbers_only_a_promise_is_earned_and_no_segment_is_named(service, tmp_path):
    gateway = service(guaranteed('segment_by = "customer"\n[ledger]\nstore_text = false'))
    earn(gateway, metadata={"customer": "a secret"})
    assert ask(gateway, metadata={"customer": "a secret"})["guarantee"]
    assert not any(b"a secret" in path.read_bytes() for path in tmp_path.glob("demur.db*"))


def test_another_model_starts_from_nothing(service):
    earlier = service(guaranteed())
    earn(earlier)
    gateway = service(guaranteed(), model="newer-model")
    assert ask(gateway)["no_guarantee"] == "too_few_labels"
    assert promise(gateway)["audits_answered"] == 1
    refusal = gateway.call(f"/policies/{ask(earlier)['policy']}/promote", {}, 409)
    assert "another set-up" in refusal["detail"]


def test_a_policy_file_is_watched_and_a_restart_does_not_bring_its_promise_back(service, demur, tmp_path):
    audit(service("audit_share = 1"), FIRST_LOOK)
    demur("export", "--out", "records.jsonl")
    demur("fit", "records.jsonl", "--model", "main", "--max-error", 0.3, "--out", "policy.json")
    settings = 'audit_share = 1\npolicy = "policy.json"'
    gateway = service(settings)
    assert ask(gateway)["guarantee"]
    assert ask(gateway, context="Leaves.")["no_guarantee"] == "other_form"
    drift(gateway)
    gateway.keep()
    assert ask(service(settings))["no_guarantee"] == "alarm"
    assert ask(service("audit_share = 1"))["no_guarantee"] == "uncertified"


def test_export_since_has_times_metadata_and_corrections(service, demur, tmp_path):
    gateway = service("")
    ask(gateway)
    later = gateway.call("/score", request(choices=[], answer="Neon", metadata={"locale": "de"}))
    stored = gateway.label(later, correct=False, correction="Carbon dioxide", comment="A noble gas.")
    demur("export", "--out", "records.jsonl", "--since", "2999-01-01")
    assert read_lines(tmp_path / "records.jsonl") == []
    demur("export", "--out", "records.jsonl", "--since", stored["created_at"])
    (record,) = read_lines(tmp_path / "records.jsonl")
    assert record["decision"]["created_at"] == stored["created_at"]
    assert record["decision"]["metadata"] == {"locale": "de"}
    assert record["decision"]["label"] == stored["label"]
    assert "--since" in demur("export", "--out", "records.jsonl", "--since", "yesterday", status=2).err


def test_only_an_operator_sees_or_changes_policies(service, monkeypatch):
    monkeypatch.setenv("KEY", "a-key")
    gateway = service('[keys.app]\nkey_env = "KEY"\nroles = ["score", "review"]')
    gateway.headers["Authorization"] = "Bearer a-key"
    for path in ("/guarantees", "/policies", "/policies/x", "/decisions"):
        gateway.call(path, expect=403)
    for path in ("/policies/x/promote", "/policies/x/withdraw", "/reviews/close"):
        gateway.call(path, {}, 403)


def test_on_sqlite_one_command_closes_the_loop(configure):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [*DEMUR, "serve", "--config", configure(guaranteed()), "--port", port]
    with running(command, f"{url}/readyz"), Gateway(base_url=url, timeout=120) as gateway:
        audit(gateway, FIRST_LOOK)
        assert wait_until(lambda: time.sleep(0.3) or promise(gateway)["state"] == "holding")


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_two_gateways_and_two_workers_earn_lose_and_earn_again(database, configure, serve, monkeypatch, tmp_path):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    hook, log = WebhookDouble(), tmp_path / "workers.log"
    with ExitStack() as stack:
        hook_url = stack.enter_context(serving(hook))
        destination = f'[destinations.hook]\nkind = "webhook"\nurl = "{hook_url}"\nsecret_env = "HOOK_SECRET"'
        config = configure(guaranteed(destination, model='destinations = ["hook"]'))
        gateways = serve(config), serve(config)
        for port in (free_port(), free_port()):
            url = f"http://127.0.0.1:{port}"
            command = [*WORKER, "--config", config, "--port", port, "--monitor-interval", 0.3]
            stack.enter_context(running(command, url, stderr=stack.enter_context(log.open("a"))))
            metrics = stack.enter_context(Gateway(base_url=url, timeout=120))

        def both_come_to(state, no_guarantee):
            wait_until(lambda: time.sleep(0.1) or promise(gateways[0])["state"] == state)
            time.sleep(roster.FRESH_S)
            decisions = [ask(each) for each in gateways]
            assert [each["no_guarantee"] for each in decisions] == [no_guarantee] * 2
            return decisions[1]["policy"]

        def audit_on_both():
            for gateway in gateways:
                audit(gateway, FIRST_LOOK // 2 + 1)

        assert ask(gateways[0])["no_guarantee"] == "too_few_labels"
        audit_on_both()
        first = both_come_to("holding", None)
        drift(gateways[1])
        assert both_come_to("alarm", "alarm") == first
        wait_until(lambda: metric(metrics, "demur_guarantee_alarm", model="main"))
        audit_on_both()
        second = both_come_to("holding", None)
        wait_until(lambda: any(event["type"] == "withdrawn" for event in hook.received))

    new, old = gateways[0].call("/policies")["policies"]
    assert (old["id"], new["id"]) == (first, second)
    assert new["look"]["first_audit_at"] > old["history"][-1]["created_at"]
    assert [event["data"]["id"] for event in hook.received if event["type"] == "withdrawn"] == [first]
    assert log.read_text().count("Fitting main") == 2
