"""The review queue and verdicts, on SQLite and PostgreSQL alike."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from demur.config import load_config
from demur.ledger import deliveries, events
from demur.ledger.database import Database
from demur.offline.files.records import read_records
from tests.conftest import GASES
from tests.recordings import read_lines
from tests.servers import wait_until

pytestmark = pytest.mark.usefixtures("database")

HOOK = 'destinations = ["hook"]\n[destinations.hook]\nkind = "webhook"\nurl = "http://127.0.0.1:9"\nsecret_env = "S"'
DOUBTFUL = {**GASES, "model": "main", "threshold": 1}


def questions(count, **fields):
    return [{**GASES, "question": f"Question {n}?", **fields} for n in range(count)]


def stored(gateway, decision):
    return gateway.call(f"/decisions/{decision['id']}")


def event_counts():
    with closing(Database(load_config())) as ledger:
        taken = ledger.write(deliveries.take, "hook", 1000, lease_s=0)
        return Counter(event.type for event in ledger.read(events.read, taken, None, with_text=True).values())


def test_an_abstention_reaches_a_reviewer_and_the_verdict_comes_back(gateway):
    gateway.score()
    decision = gateway.score(threshold=1, context="Leaves.")
    assert gateway.call("/reviews")["depth"] == 1
    item = gateway.claim(reviewer="night shift")
    assert (item["id"], item["context"], item["choices"]["B"], gateway.claim()) == (
        decision["id"],
        "Leaves.",
        "Nitrogen",
        None,
    )
    gateway.label(item, gold="nitrogen")
    stored = gateway.call(f"/decisions/{decision['id']}")
    assert [stored["label"][name] for name in ("correct", "gold", "given_by", "role")] == [
        False,
        "B",
        "night shift",
        "reviewer",
    ]
    assert (stored["review"]["state"], gateway.call("/reviews")["depth"]) == ("labelled", 0)


def test_a_repeated_verdict_is_harmless_and_a_conflicting_one_must_overrule(gateway):
    decision = gateway.score()
    first = gateway.label(decision, gold="B")
    assert gateway.label(decision, gold="b") == gateway.label(decision, correct=False) == first
    gateway.label(decision, 409, correct=True)
    gateway.label(decision, 409, gold="A")
    overruled = gateway.label(decision, correct=True, overrule=True)
    assert (overruled["label"]["correct"], overruled["earlier_labels"]) == (True, [first["label"]])


def test_of_opposite_verdicts_at_once_one_wins(gateway):
    path = f"/decisions/{gateway.score()['id']}"
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda n: gateway.post(f"{path}/label", json={"correct": n % 2 == 0}), range(8)))
    assert sorted(reply.status_code for reply in replies) == [200] * 4 + [409] * 4
    assert gateway.call(path)["earlier_labels"] == []


@pytest.mark.parametrize(
    ("verdict", "field"),
    [
        ({}, "correct"),
        ({"gold": "Z"}, "gold"),
        ({"gold": "A", "correct": True}, "correct"),
        ({"correct": False, "correction": "x"}, "correction"),
    ],
)
def test_bad_verdicts(gateway, verdict, field):
    assert gateway.label(gateway.score(), 422, **verdict)["errors"][0]["field"] == field


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"answer": "x"}, {"gold": "5"}),
        ({"answer": "4"}, {"gold": "5", "correct": True}),
        ({"answer": "m"}, {"gold": "M", "correct": False}),
        ({"answer": "ab", "choices": ["ab"] * 28 + ["cd"]}, {"correct": True}),
    ],
)
def test_whatever_can_be_labelled_can_be_read_back(gateway, demur, tmp_path, fields, verdict):
    stored = gateway.label(gateway.score(**{"choices": [], "stated_confidence": 0.9} | fields), **verdict)
    demur("export", "--out", "out.jsonl")
    (record,) = read_records(tmp_path / "out.jsonl", pytest.fail)
    assert (record.evidence.answer, record.correct) == (fields["answer"], stored["label"]["correct"])


def test_items_without_a_model_are_those_of_none(gateway):
    gateway.score(threshold=1)
    decision = gateway.score(model=None, answer="A")
    assert (gateway.call("/reviews?model=none")["depth"], gateway.claim(model="none")["id"]) == (1, decision["id"])


def test_a_lapsed_lease_returns_to_the_queue(start):
    gateway = start("[review]\nlease_s = 0.2")
    gateway.score(threshold=1)
    first = gateway.claim()
    second = wait_until(gateway.claim)
    gateway.label(first, 409, correct=True)
    assert gateway.label(second, correct=False)["id"] == first["id"]


def test_release_and_skip(gateway):
    gateway.score(threshold=1)
    for action in ("release", "skip"):
        item = gateway.claim()
        gateway.call(f"/reviews/{item['id']}/{action}", {"lease": "another"}, 409)
        gateway.call(f"/reviews/{item['id']}/{action}", {"lease": item["lease"]}, 204)
    assert (gateway.claim(), gateway.call(f"/decisions/{item['id']}")["review"]["state"]) == (None, "skipped")


def test_twenty_reviewers_on_two_gateways_never_hold_the_same_item(start):
    gateways = start(), start()
    results = gateways[0].call("/score/batch", {"items": questions(120, answer="A")})["results"]
    with ThreadPoolExecutor(20) as threads:
        claimed = threads.map(lambda n: [item["id"] for item in iter(gateways[n % 2].claim, None)], range(20))
        assert sorted(each for ids in claimed for each in ids) == sorted(each["id"] for each in results)


def test_outages_wait_last_and_are_scored_again(gateway, vllm, chat):
    vllm.letters = {}
    fine, doubtful = gateway.score(), gateway.score(question="Another?", threshold=0.99)
    assert gateway.call("/reviews/rescore", {}) == {"accepted": 0, "deferred": 0, "failed": 2, "remaining": 2}
    vllm.reset()
    judged = gateway.score(question="A third?", threshold=1)
    queue = [(item["id"], item["review"]["outage"]) for item in gateway.call("/reviews")["items"]]
    assert queue == [(judged["id"], False), (fine["id"], True), (doubtful["id"], True)]

    assert gateway.call("/reviews/rescore", {}) == {"accepted": 1, "deferred": 1, "failed": 0, "remaining": 0}
    stored = gateway.call(f"/decisions/{fine['id']}")
    assert (stored["abstain"], stored["rescored"]["abstain"], stored["review"]["state"]) == (True, False, "rescored")
    assert (gateway.claim()["id"], len(chat.requests)) == (doubtful["id"], 3)


def test_outages_can_be_kept_out(start, vllm):
    gateway = start("[review]\nqueue_outages = false")
    vllm.letters = {}
    assert (gateway.score()["abstain"], gateway.claim()) == (True, None)


def test_audits_are_a_share_of_all_traffic(start):
    gateway = start("audit_share = 0.5")
    gateway.call("/score/batch", {"items": questions(200, model="main")})
    assert 55 < gateway.call("/reviews")["depth"] < 145


def test_audits_gather_every_signal_and_keep_their_mark(start, configure, demur, chat, tmp_path):
    second = f'[models.second]\nprovider = "openai"\nbase_url = "{chat.url}/v1"'
    settings = f'audit_share = 1\nmethod = "linguistic"\nopinions = ["second"]\nopinions_below = 0.1\n{second}'
    gateway = start(settings)
    decisions = [gateway.score(question=f"Secret {n}?") for n in range(4)]
    assert (decisions[0]["abstain"], decisions[0]["signals"]["opinions"]) == (False, {})
    gateway.label(gateway.claim(), correct=True)
    item = gateway.claim()
    gateway.call(f"/reviews/{item['id']}/skip", {"lease": item["lease"]}, 204)
    gateway.delete(f"/decisions/{decisions[2]['id']}")
    assert gateway.label(decisions[3], correct=False)["review"]["state"] == "pending"  # an application's word
    gateway.label(gateway.score(model="second"), correct=True)

    assert "1 audits still wait" in demur("export", "--out", "out.jsonl", "--config", configure(settings)).err
    records = read_lines(tmp_path / "out.jsonl")
    marks = [(each["sampling"], each.get("audit")) for each in records]
    assert marks == [
        ("audit", None),
        ("audit", "skipped"),
        ("audit", "erased"),
        ("audit", "pending"),
        ("selected", None),
    ]
    assert (list(records[0]["surrogates"]), list(records[0]["opinions"])) == (["llama"], ["second"])
    assert records[2].keys() == {"id", "model", "stamp", "sampling", "audit", "decision"}


def test_repeats_wait_once_and_one_verdict_settles_them_all(start):
    gateway = start(HOOK)
    repeats = gateway.call("/score/batch", {"items": [DOUBTFUL] * 200})["results"]
    assert gateway.call("/reviews")["depth"] == 1
    item = gateway.claim()
    assert item["repeats"] == 199
    late = gateway.score(threshold=1)
    assert gateway.claim() is None

    gateway.label(item, gold="B")
    assert gateway.call("/reviews")["depth"] == 0
    assert stored(gateway, late)["label"]["repeat_of"] == item["id"]
    assert event_counts() == {"deferred": 201, "labelled": 201}

    gateway.label(item, correct=True, overrule=True)
    assert all(stored(gateway, each)["label"]["correct"] for each in (repeats[0], repeats[-1], late))


def test_another_answer_or_key_is_no_repeat(start, monkeypatch):
    keys = ""
    for name in ("one", "two"):
        monkeypatch.setenv(name.upper(), f"key-{name}")
        keys += f'[keys.{name}]\nkey_env = "{name.upper()}"\nroles = ["score", "review"]\n'
    gateway = start(f"{keys}[review]\nremember_days = 1")
    gateway.headers["Authorization"] = "Bearer key-one"
    gateway.score(threshold=1, answer="C")
    gateway.score(threshold=1, answer="A")
    gateway.label(gateway.claim(), correct=True)
    assert gateway.score(threshold=1, answer="C", headers={"Authorization": "Bearer key-two"})["remembered"] is None
    assert gateway.call("/reviews")["depth"] == 2


def test_a_repeat_still_waits_when_the_first_is_erased(gateway):
    first, second = gateway.score(threshold=1), gateway.score(threshold=1)
    gateway.delete(f"/decisions/{first['id']}")
    assert gateway.claim()["id"] == second["id"]


def test_a_verdict_is_remembered_only_where_allowed_and_never_for_an_audit(start):
    gateway = start(f"{HOOK}\n[review]\nremember_days = 1")
    first = gateway.score(threshold=1)
    gateway.label(gateway.claim(), gold="B")
    repeat = gateway.score(threshold=1)
    assert repeat["remembered"] == {"correct": False, "gold": "B", "correction": None, "decision": first["id"]}
    assert stored(gateway, repeat)["label"]["remembered"]
    assert gateway.claim() is None
    assert event_counts() == {"deferred": 2, "labelled": 2}

    assert start().score(threshold=1)["remembered"] is None
    audited = start("audit_share = 1\n[review]\nremember_days = 1").score(threshold=1)
    assert stored(gateway, audited)["review"]["state"] == "pending"


def test_audits_take_turns_with_older_deferrals(start):
    gateway = start()
    gateway.call("/score/batch", {"items": questions(4, model="main", threshold=1)})
    start("audit_share = 1").call("/score/batch", {"items": questions(2, model="main", context="Leaves.")})
    listed = gateway.call("/reviews")["items"]
    served = list(iter(gateway.claim, None))
    assert [item["review"]["audit"] for item in served] == [True, False, True, False, False, False]
    assert [item["id"] for item in listed] == [item["id"] for item in served]


def test_a_full_queue_turns_new_deferrals_away_but_no_repeat_or_audit(start):
    gateway = start("[review]\nmax_waiting = 3")
    gateway.score(threshold=1)
    gateway.call("/score/batch", {"items": questions(5, model="main", threshold=1)})
    assert gateway.call("/reviews")["depth"] == 3
    assert stored(gateway, gateway.score(question="One more?", threshold=1))["review"]["closed_as"] == "overflow"
    assert stored(gateway, gateway.score(threshold=1))["review"]["state"] == "pending"
    start("audit_share = 1\n[review]\nmax_waiting = 3").score(question="Audited?")
    assert gateway.call("/reviews")["depth"] == 4


def test_deferrals_expire_and_audits_do_not(start):
    audit = start("audit_share = 1").score(question="Audited?")
    gateway = start(f"{HOOK}\n[review]\nexpire_days = 0.000001")
    deferral = gateway.score(threshold=1)
    wait_until(lambda: stored(gateway, deferral)["review"]["closed_as"] == "expired", 20)
    assert gateway.claim()["id"] == audit["id"]
    assert event_counts() == {"deferred": 1, "closed": 1}


def test_closing_in_bulk(start):
    gateway = start()
    start("audit_share = 1").score(question="Audited?")
    gateway.call("/score/batch", {"items": questions(3, model="main", threshold=1)})
    gateway.score(model=None, answer="A")
    assert gateway.call("/reviews/close", {}, 422)["errors"][0]["field"] == "all"
    assert gateway.call("/reviews/close", {"before": "2020-01-01T00:00:00Z"})["closed"] == 0
    assert gateway.call("/reviews/close", {"model": "main"}) == {"closed": 3, "remaining": 0}
    assert gateway.call("/reviews")["depth"] == 2


def test_a_reviewer_outranks_an_application(start):
    gateway = start("audit_share = 1")
    decision = gateway.score()
    gateway.label(decision, correct=True)
    judged = gateway.label(gateway.claim(), correct=False, comment="Plants take in no helium.")
    assert judged["label"]["comment"] == "Plants take in no helium."
    assert judged["review"]["state"] == "labelled"
    gateway.label(decision, 409, correct=True)


def test_overruling_replaces_a_verdict_whole_or_takes_it_back(gateway):
    _, repeat = gateway.score(threshold=1), gateway.score(threshold=1)
    item = gateway.claim()
    gateway.label(item, gold="B")
    assert gateway.label(item, correct=False, overrule=True)["label"]["gold"] is None
    gateway.call(f"/reviews/{item['id']}/skip", {"lease": item["lease"]}, 409)
    gateway.call(f"/reviews/{item['id']}/skip", {"lease": item["lease"], "overrule": True}, 204)
    assert stored(gateway, item)["label"] is None
    assert stored(gateway, repeat)["label"] is None
    gateway.label(item, correct=True)
    assert stored(gateway, repeat)["label"]["correct"]


def test_wrong_parts_must_be_parts(gateway):
    assert gateway.label(gateway.score(), 422, correct=False, wrong_parts=[0])["errors"][0]["field"] == "wrong_parts"


def test_a_lease_can_be_renewed_until_another_has_the_item(start):
    hasty, patient = start("[review]\nlease_s = 0.001"), start()
    hasty.score(threshold=1)
    item = hasty.claim()
    patient.call(f"/reviews/{item['id']}/renew", {"lease": item["lease"]})
    assert patient.claim() is None
    patient.call(f"/reviews/{item['id']}/renew", {"lease": "another"}, 409)


def test_an_unreadable_reply_is_no_outage(start, chat):
    gateway = start("[review]\nqueue_outages = false")
    chat.reply = "Answer: C"
    assert gateway.score()["degraded"][0]["cause"] == "unreadable"
    assert not gateway.claim()["review"]["outage"]


def test_items_without_text_go_only_to_those_who_ask(start):
    gateway = start("[ledger]\nstore_text = false")
    decision = gateway.score(threshold=1)
    queue = gateway.call("/reviews")
    assert queue["items"] == []
    assert queue["without_text"] == 1
    assert gateway.claim() is None
    assert gateway.claim(without_text=True)["id"] == decision["id"]


def test_searching_decisions(gateway):
    odd_key = """it's "odd".$[0]"""
    accepted = gateway.score(metadata={"locale": "de", "tier": 2, "beta": True, odd_key: "a:b"})
    deferred = gateway.score(threshold=1, metadata={"locale": "fr"})
    other = gateway.score(question=r"What is \u0000?", threshold=0)
    modelless = gateway.score(model=None, answer="C", threshold=0)
    gateway.label(deferred, correct=False)

    def found(**query):
        return [each["id"] for each in gateway.get("/decisions", params=query).raise_for_status().json()["items"]]

    assert found(model="none") == [modelless["id"]]
    assert found(outcome="abstained") == [deferred["id"]]
    assert found(label="wrong") == [deferred["id"]]
    assert found(label="none", model="main") == [other["id"], accepted["id"]]
    assert found(metadata=["locale:de", "tier:2", "beta:true", f"{odd_key}:a:b"]) == [accepted["id"]]
    assert found(metadata=["locale:fr", "tier:2"]) == []
    assert found(until=stored(gateway, deferred)["created_at"], since="2020-01-01T00:00:00Z")[-1] == accepted["id"]
    assert found(since="2999-01-01T00:00:00Z") == []
    page = gateway.call("/decisions?limit=3")
    assert found(cursor=page["next_cursor"]) == [accepted["id"]]


def test_an_unknown_query_parameter_is_refused(gateway):
    assert "did you mean 'model'" in gateway.call("/reviews?modle=main", expect=422)["detail"]
    gateway.call("/decisions?model=a&model=b", expect=422)
    gateway.call("/reviews/claim?model=main", {}, 422)
