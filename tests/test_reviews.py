"""The review queue and verdicts, on SQLite and PostgreSQL alike."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from demur.offline.files.records import read_records
from tests.conftest import GASES
from tests.recordings import read_lines
from tests.servers import wait_until

pytestmark = pytest.mark.usefixtures("database")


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
        ({"answer": "ab", "choices": ["ab"] * 28}, {"correct": True}),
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
    results = gateways[0].call("/score/batch", {"items": [{**GASES, "answer": "A"}] * 120})["results"]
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
    gateway.call("/score/batch", {"items": [{**GASES, "model": "main"}] * 200})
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
