"""Ordinary events in a promise's life: verdicts that change, audits that wait, and set-ups that are replaced."""

import asyncio
import json
import threading
from datetime import datetime
from pathlib import Path

import httpx
import psycopg
import pytest
import sqlalchemy as sa

from bench import mishaps
from bench.promise import WORLDS
from demur.cli.common import local_scorer
from demur.core.evidence import CORRECT, INCORRECT
from demur.core.records import Record
from demur.fitting.fitting import scores_under
from demur.guarantee.history import History
from demur.guarantee.looks import PlannedLook, on_rescored_audits
from demur.ledger import audits
from demur.ledger.asynchronous import Ledger
from demur.policies.mixture import Mixture
from demur.policies.policy import Policy, Stage
from demur.scoring.auditing import not_gathered
from demur.scoring.rescoring import Rescorer
from demur.signals.formats import evidence_of
from demur.signals.opinion import OPINION, OpinionSignal
from demur.signals.surrogate.signal import SURROGATE
from demur_workers.monitor import Monitor
from tests import test_guarantee
from tests.servers import wait_until
from tests.test_guarantee import FIRST_LOOK, ask, audit, drift, earn, guaranteed, promise, request, states
from tests.test_guarantee import rescoring as rescoring_of

service = test_guarantee.service


def certifying(gateway):
    """The audits that were held back from fitting and judged right, the oldest first."""
    drawn = gateway.call("/decisions?limit=200")["items"][::-1]
    return [each for place, each in enumerate(drawn) if place % 5 and each["label"]["correct"]]


def measured(gateway, monitor=None):
    monitor = monitor or Monitor(gateway.config)
    gateway.ledger.read(monitor.look)
    samples = (sample for family in monitor.collect() for sample in family.samples)
    return {each.name.removeprefix("demur_"): each.value for each in samples if each.labels.get("model") == "main"}


@pytest.mark.parametrize("change", ["overruled", "erased"])
def test_a_promise_ends_when_the_verdicts_that_certified_it_no_longer_do(database, service, change):
    gateway = service(guaranteed())
    earn(gateway)
    for decision in certifying(gateway)[:20]:
        if change == "erased":
            gateway.delete(f"/decisions/{decision['id']}")
        else:
            gateway.label(decision, correct=False, overrule=True)
    gateway.keep()
    decision = ask(gateway)
    assert (decision["guarantee"], decision["no_guarantee"]) == (None, "uncertified")
    assert "have been changed or erased" in promise(gateway)["summary"]
    assert promise(gateway)["audits_answered"] == FIRST_LOOK + 1
    gateway.call(f"/policies/{decision['policy']}/promote", {}, 409)


def test_one_changed_verdict_need_not_end_a_promise(service):
    gateway = service(guaranteed())
    earn(gateway)
    gateway.label(certifying(gateway)[0], correct=False, overrule=True)
    gateway.keep()
    assert ask(gateway)["guarantee"]


def test_a_waiting_audit_does_not_mute_the_alarm_which_tells_of_the_recent_errors(service, caplog):
    gateway = service(guaranteed())
    earn(gateway)
    gateway.call("/score", request())
    audit(gateway, 90)
    first_wrong = gateway.call("/score", request())
    began = gateway.label(first_wrong, correct=False, overrule=True)["created_at"]
    drift(gateway)
    gateway.keep()

    found = promise(gateway)
    assert found["state"] == "alarm"
    assert found["recent"] == {"since": began, "judged": 21, "wrong": 21}
    told = "21 of 21 accepted answers that were audited are wrong (100%). Demur goes on accepting"
    note = gateway.call(f"/policies/{found['policy']}")["history"][-1]["note"]
    assert all(told in each for each in (found["summary"], note, caplog.text))
    metrics = measured(gateway)
    assert (metrics["recent_error"], metrics["deferring_everything"]) == (1, 0)
    assert metrics["errors_rose_at_seconds"] == pytest.approx(datetime.fromisoformat(began).timestamp(), abs=0.01)


def test_a_request_does_not_wait_for_its_audits_further_signals(service, chat, demur, tmp_path, monkeypatch):
    may_answer, observe = threading.Event(), OpinionSignal.observe

    async def slowly(*arguments):
        await asyncio.to_thread(may_answer.wait, 60)
        return await observe(*arguments)

    def exported():
        demur("export", "--out", "records.jsonl", "--config", gateway.path)
        return json.loads((tmp_path / "records.jsonl").read_text())

    monkeypatch.setattr(OpinionSignal, "observe", slowly)
    second = f'[models.second]\nprovider = "openai"\nbase_url = "{chat.url}/v1"'
    gateway = service(guaranteed(second, model='opinions = ["second"]\nopinions_below = 0.1'))
    ask(gateway)
    assert [each["cause"] for each in exported()["degraded"]] == ["not_gathered"]
    assert (promise(gateway)["audits_answered"], promise(gateway)["audits_held_up"]) == (0, 1)
    may_answer.set()
    wait_until(lambda: promise(gateway)["audits_answered"])
    assert list(exported()["opinions"]) == ["second"]


def test_an_audit_whose_signal_never_came_is_taken_at_its_worst():
    policy = Policy((Stage(Mixture(("llama",), 0.5, "answer", "mixture", 0)),), 0.5)
    lacking = not_gathered(evidence_of("A", 0.1), [SURROGATE.named("llama")])
    whole = not_gathered(evidence_of("A", 0.1, {"llama": {CORRECT: 0.1, INCORRECT: 0.9}}), [OPINION.named("unused")])
    records = [Record("", "", lacking, False), Record("", "", lacking, True), Record("", "", whole, False)]
    assert (scores_under(policy, records) >= 0.5).tolist() == [True, False, False]


@pytest.mark.parametrize("before", ["", 'segment_by = "plan"'])
def test_an_alarm_ends_the_promises_of_another_segment_by(service, before):
    tags = {"metadata": {"locale": "fr", "plan": "pro"}}
    earn(service(guaranteed(before)), **tags)
    divided = service(guaranteed('segment_by = "locale"'))
    earn(divided, **tags)
    drift(divided, **tags)
    divided.keep()
    again = service(guaranteed(before))
    again.keep()
    assert ask(again, **tags)["no_guarantee"] == "alarm"


def test_only_a_blind_verdict_settles_an_audit(service):
    plain, audited, asked = service(""), service("audit_share = 1"), request(0.1)
    plain.call("/score", asked)
    shown_with_doubts = plain.claim()
    drawn = audited.call("/score", asked)
    plain.label(shown_with_doubts, correct=False)
    assert plain.call(f"/decisions/{drawn['id']}")["label"] is None

    repeat = plain.call("/score", asked)
    blind = plain.claim()
    assert blind["id"] == drawn["id"]
    plain.label(blind, correct=True)
    assert plain.call(f"/decisions/{repeat['id']}")["label"]["correct"]


def test_a_policy_that_promises_less_than_is_asked_is_not_live(service):
    earn(service(guaranteed()))
    stricter = service(guaranteed().replace("0.3", "0.1"))
    assert states(stricter) == ["retired"]
    assert ask(stricter)["no_guarantee"] == "too_few_labels"


def test_audits_outlive_a_change_of_prompt(database, service, chat):
    earlier = service(guaranteed())
    earn(earlier)
    earlier.delete(f"/decisions/{ask(earlier)['id']}")
    gateway = service(guaranteed(model='instructions = "Be strict."'))
    wait_until(lambda: (rescoring_of(gateway) or {}).get("state") == "done")
    assert states(gateway) == ["retired"]
    gateway.keep()

    new, old = gateway.call("/policies")["policies"]
    assert ask(gateway)["guarantee"]["policy"] == new["id"]
    assert new["look"]["rescored"] == FIRST_LOOK
    assert new["look"]["delta_spent"] == pytest.approx(old["look"]["delta_spent"] * 3 / 4)
    assert promise(gateway)["audits_skipped"] == 1
    assert chat.requests == []

    for decision in certifying(gateway)[:20]:
        gateway.delete(f"/decisions/{decision['id']}")
    gateway.keep()
    assert ask(gateway)["guarantee"] is None


def test_old_good_audits_certify_nothing_that_later_ones_show_to_be_broken(service):
    earlier = service(guaranteed())
    audit(earlier, FIRST_LOOK)
    drift(earlier)
    gateway = service(guaranteed(model='instructions = "Be strict."'))
    wait_until(lambda: (rescoring_of(gateway) or {}).get("state") == "done")
    gateway.keep()
    assert "later audits show" in promise(gateway)["looks"][0]["note"]
    assert states(gateway) == []


def test_a_waiting_audit_does_not_hide_later_ones_from_a_look(service):
    gateway = service(guaranteed())
    audit(gateway, FIRST_LOOK)
    gateway.call("/score", request())
    drift(gateway)
    gateway.keep()
    assert ask(gateway)["guarantee"] is None
    assert "later audits show" in promise(gateway)["looks"][0]["note"]


@pytest.mark.parametrize("state", ["shadow", "withdrawn"])
def test_a_policy_that_audits_have_since_shown_to_be_broken_is_not_promoted(service, state):
    gateway = service(guaranteed('promote = "manual"'))
    earn(gateway)
    path = f"/policies/{gateway.call('/policies')['policies'][0]['id']}"
    if state == "withdrawn":
        gateway.call(f"{path}/promote", {})
        gateway.call(f"{path}/withdraw", {})
    drift(gateway)
    gateway.keep()
    assert "Later audits show" in str(gateway.call(f"{path}/promote", {}, 409))
    assert ask(gateway)["guarantee"] is None


def test_an_outage_pauses_the_rescoring_and_loses_no_audit(service, chat, caplog):
    audit(service(guaranteed()), 3, stated_confidence=None)
    gateway = service(guaranteed(model='instructions = "Be strict."'))
    wait_until(lambda: rescoring_of(gateway))
    chat.fail(401, {"error": {"message": "Wrong key."}}, times=3)
    gateway.call("/guarantees/rescore", {"model": "main"}, 202)
    wait_until(lambda: rescoring_of(gateway)["state"] == "done")
    assert "is paused" in caplog.text
    history = gateway.ledger.read(History.read, "main", None)
    assert [each.evidence.failures for each in gateway.ledger.read(audits.records, history.audits)] == [()] * 3


def test_paid_calls_wait_for_the_operator(service, chat, demur):
    audit(service(guaranteed()), 6, stated_confidence=None)
    chat.requests.clear()
    gateway = service(guaranteed(model='instructions = "Be strict."'))
    service(guaranteed(model='instructions = "Be strict."'))
    assert wait_until(lambda: rescoring_of(gateway))["paid_calls"] == 6
    assert "demur policies rescore main" in demur("policies", "status", "--config", gateway.path).out
    assert measured(gateway)["rescoring_calls_to_approve"] == 6
    assert (chat.requests, promise(gateway)["audits_answered"]) == ([], 0)

    demur("policies", "rescore", "main", "--config", gateway.path)
    wait_until(lambda: rescoring_of(gateway)["state"] == "done")
    assert (len(chat.requests), promise(gateway)["audits_answered"]) == (6, 6)
    gateway.call("/guarantees/rescore", {"model": "main"}, 409)


@pytest.mark.parametrize(
    ("fields", "change"),
    [({"answer": None, "stated_confidence": None}, 'instructions = "Be strict."'), ({}, "retries = 1")],
    ids=["the prompt that writes the answer", "retries"],
)
def test_audits_are_not_kept_where_the_answers_would_differ(service, fields, change):
    audit(service(guaranteed()), 3, **fields)
    gateway = service(guaranteed(model=change))
    asyncio.run(Rescorer(local_scorer(gateway.path), Ledger(gateway.ledger)).run())
    assert rescoring_of(gateway) is None


def test_set_ups_that_are_tried_on_the_same_verdicts_share_delta():
    shares = [on_rescored_audits(PlannedLook(75, 1.0), failed).delta for failed in range(10_000)]
    assert 0.999 < sum(shares) < 1


@pytest.mark.parametrize("mishap", mishaps.MISHAPS)
def test_in_simulation_a_mishap_seldom_breaks_the_promise(mishap):
    handled, ignored = mishaps.broken_lives(mishap, WORLDS["no valid threshold"], runs=5)
    assert handled == 0
    assert ignored or mishap is mishaps.Life.setups_are_tried  # which takes many more lives to show


def test_an_idle_service_reads_no_audits(service):
    gateway, statements = service(guaranteed()), []
    earn(gateway)
    monitor = Monitor(gateway.config)
    for _ in range(2):
        gateway.keep()
        measured(gateway, monitor)
    sa.event.listen(gateway.ledger.engine, "before_cursor_execute", lambda *given: statements.append(given[2]))
    gateway.keep()
    measured(gateway, monitor)
    assert statements
    assert not [each for each in statements if "reviews" in each or "verdicts" in each]

    drift(gateway)
    gateway.keep()
    assert measured(gateway, monitor)["guarantee_alarm"] == 1


def test_the_guardrail_does_not_write_an_erased_question_again(start):
    one, other = start(), start()
    path, call = "/beta/litellm_basic_guardrail_api", {"litellm_call_id": "1", "model": "main"}
    one.call(path, call | {"input_type": "request", "texts": ["A secret question?"]})
    answered = call | {"input_type": "response", "texts": ["Yes."]}
    other.delete(f"/decisions/{other.call(path, answered)['demur']['id']}")
    assert [each.call(path, answered)["action"] for each in (one, other)] == ["BLOCKED"] * 2
    assert one.call("/decisions")["items"] == []


def test_on_postgresql_the_manuals_statements_take_erased_text_out_of_the_tables_files(start, postgres, monkeypatch):
    monkeypatch.setenv("DEMUR_DATABASE_URL", url := postgres.new_database())
    gateway = start()
    with psycopg.connect(url, autocommit=True) as connection:
        # A row of about 2 kB may be compressed, which would hide its words from this test.
        connection.execute("ALTER TABLE decisions SET (toast_tuple_target = 8160)")
        erased = gateway.score(question="A secret question?")
        (number,) = connection.execute("SELECT oid FROM pg_database WHERE datname = current_database()").fetchone()
        folder = postgres.folder / "data" / "base" / str(number)
        connection.execute("CHECKPOINT")
        assert any(b"A secret" in each.read_bytes() for each in folder.iterdir())
        assert gateway.delete(f"/decisions/{erased['id']}").status_code == httpx.codes.NO_CONTENT
        for statement in ("VACUUM FULL decisions, verdicts, open_questions", "CHECKPOINT"):
            assert statement in (Path(__file__).parents[1] / "docs" / "reviews.md").read_text()
            connection.execute(statement)
    assert not any(b"A secret" in each.read_bytes() for each in folder.iterdir())
