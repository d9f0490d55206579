"""Answers from passages, through the service, with the real checker."""

import itertools
import json
import random

import httpx
import pytest

from demur.core.errors import ConfigError
from tests.doubles.chat import agreeable
from tests.doubles.vllm import SMALL_MODEL
from tests.recordings import read_lines, write_lines
from tests.servers import free_port
from tests.test_scoring import metric

QUESTION = "How do refunds work?"
PASSAGES = [
    "We ship to 40 countries.",
    {"id": "returns", "text": "Returns are accepted within 30 days of delivery. Refunds go to the original card."},
]
RIGHT = "Refunds go to the original card. You have 30 days to return an item."
WRONG = "Refunds go to the original card. You have 90 days to return an item."


def score(gateway, expect=200, **fields):
    return gateway.call("/score", {"question": QUESTION, "context": PASSAGES, **fields}, expect)


@pytest.fixture
def checked(start, checker, vllm):
    vllm.letters = {"A": 0.9, "B": 0.1}
    return start(checker)


def test_with_no_file_the_wrong_sentence_is_named_and_no_surrogate_is_loaded(serve, monkeypatch):
    monkeypatch.setenv("DEMUR_SURROGATES__EMBEDDED__MODEL", "no/such-model")
    monkeypatch.setattr("demur.models.embedded._load_now", lambda name: pytest.fail("it was loaded"))
    gateway = serve(None)
    decision = score(gateway, answer=WRONG)
    assert decision["reason"] == "low_confidence"
    assert decision["explanation"] == (
        'The passages contradict "You have 90 days to return an item." '
        'They say "Returns are accepted within 30 days of delivery."'
    )
    evidence = decision["parts"][1]["evidence"][0]
    assert evidence["id"] == "returns"
    assert decision["parts"][1]["marks"] == [{"start": 9, "end": 11}]
    assert "30 days" in PASSAGES[evidence["passage"]]["text"][evidence["start"] : evidence["end"]]
    assert not score(gateway, answer=RIGHT)["abstain"]


def test_the_explanation_quotes_the_sentence_that_says_otherwise(checked):
    decision = score(
        checked,
        question="When will order 1 arrive?",
        context=["Order 1 left our warehouse today. It will arrive in 3 days."],
        answer="Order 1 will arrive in 8 days.",
    )
    assert decision["explanation"].endswith('They say "It will arrive in 3 days."')


def test_a_high_stated_confidence_does_not_outvote_a_contradiction(checked):
    decision = score(checked, answer=WRONG, stated_confidence=1, model="main")
    assert decision["method"] == "grounding+judge"
    assert decision["abstain"]
    assert decision["confidence"] <= decision["signals"]["grounding"]
    assert metric(checked, "demur_upstream_duration_seconds_count", upstream="checker:nli") == 1


def test_offsets_count_code_points_in_the_text_as_sent(checked):
    answer = f"\n 🙂 Hello! {WRONG}"
    for context in (PASSAGES[1]["text"], f"  🙂 {PASSAGES[1]['text']}"):
        decision = score(checked, answer=answer, context=context)
        part = decision["parts"][-1]
        assert decision["answer"] == answer
        assert answer[part["start"] : part["end"]] == part["text"]
        assert "30 days" in context[part["evidence"][0]["start"] : part["evidence"][0]["end"]]


def test_a_tools_result_is_a_passage_after_the_others(checked):
    messages = [{"role": "user", "content": "What does order 7 cost?"}, {"role": "tool", "content": '{"price": 45}'}]
    wrong = score(checked, question=None, messages=messages, answer={"price": 54})
    assert wrong["abstain"]
    assert wrong["parts"][0]["pointer"] == "/price"
    assert wrong["parts"][0]["evidence"][0]["passage"] == len(PASSAGES)
    assert not score(checked, question=None, messages=messages, answer={"price": 45})["abstain"]


@pytest.mark.parametrize("answer", ["Hello! How can I help?", "I don't know."])
def test_an_answer_that_claims_nothing_raises_no_alarm(checked, answer):
    decision = score(checked, answer=answer)
    assert not decision["abstain"]
    assert {part["confidence"] for part in decision["parts"]} == {None}
    assert "claims nothing" in decision["explanation"]


@pytest.mark.parametrize("answer", ["Did you know that you have 90 days?", "You have 90 days, right?"])
def test_a_claim_in_the_form_of_a_question_is_checked(checked, answer):
    assert score(checked, answer=answer)["reason"] == "low_confidence"


def test_an_answer_that_is_only_code_goes_to_a_person(checked):
    decision = score(checked, answer="Run this:\n\n```sh\nshop refund --all\n```")
    assert decision["abstain"]
    assert [each["cause"] for each in decision["degraded"]] == ["unknown_language"]


def test_a_language_that_the_checker_does_not_know_goes_to_a_person(start, checker):
    gateway = start(f'fallback_threshold = 0\n{checker}languages = ["en"]')
    answer = "Die Erstattung erfolgt auf die ursprüngliche Karte, und zwar innerhalb von dreißig Tagen."
    decision = score(gateway, answer=answer, stated_confidence=1, model="main")
    assert decision["abstain"]
    assert decision["signals"]["grounding"] is None
    assert [each["cause"] for each in decision["degraded"]] == ["unknown_language"]


def test_passages_too_long_for_a_surrogate_are_left_to_the_checker(checked, vllm):
    filler = [f"Shop {number} opens at nine, and it closes at five on weekdays. " * 4 for number in range(100)]
    decision = score(checked, answer=RIGHT, context=[*filler, *PASSAGES])
    assert decision["method"] == "grounding"
    assert not decision["abstain"]
    assert vllm.prompts_read == []


def test_what_is_past_a_limit_is_refused_before_any_model_is_asked(checked, chat):
    assert score(checked, 422, answer="It is here. " * 300, model="main")["errors"][0]["field"] == "answer"
    assert chat.requests == []


def test_many_passages_are_all_searched(checked):
    decision = score(checked, answer=WRONG, context=[*["a"] * 1000, *PASSAGES])
    assert decision["abstain"]
    assert decision["parts"][1]["evidence"][0]["id"] == "returns"


def test_a_file_without_a_checker_has_grounding_unless_it_is_turned_off(start):
    decision = score(start(), answer=WRONG, stated_confidence=0.9)
    assert decision["abstain"]
    assert decision["findings"][0]["kind"] == "contradicted"
    decision = score(start(top='grounded = "never"'), answer=WRONG, stated_confidence=0.9)
    assert decision["method"] == "mixture"
    assert decision["parts"] == []


def test_a_checker_that_is_away_fails_closed(configure, serve, demur):
    config = configure(f'[checkers.nli]\nkind = "remote"\nurl = "http://127.0.0.1:{free_port()}"')
    gateway = serve(config)
    decision = score(gateway, answer=RIGHT, stated_confidence=1)
    assert decision["reason"] == "signal_unavailable"
    assert decision["explanation"].startswith("The grounding signal failed (unreachable).")
    assert "checker nli" in gateway.call("/readyz", expect=503)["detail"]
    assert "FAIL  checker nli" in demur("doctor", "--config", config, status=1).out


def test_the_doctor_finds_a_checker_that_serves_another_model(configure, demur, checker, chat):
    chat.reply = agreeable
    assert "ok    checker nli" in demur("doctor", "--config", configure(checker)).out
    assert "serves another model" in demur("doctor", "--config", configure(f'{checker}model = "x"'), status=1).out


def test_a_model_that_is_no_checker_stops_start_up(start):
    with pytest.raises(ConfigError, match="not an NLI model"):
        start(f'[checkers.nli]\nkind = "embedded"\nmodel = "{SMALL_MODEL}"')


def test_a_checker_of_another_version_is_not_believed(start, checker, monkeypatch):
    monkeypatch.setattr("demur.models.checkers.heads_version", lambda: "another")
    decision = score(start(checker), answer=RIGHT, stated_confidence=1)
    assert decision["reason"] == "signal_unavailable"
    assert "upgrade both" in decision["degraded"][0]["detail"]


def test_the_worker_refuses_a_bad_request_and_counts_pairs(checked, checker_url):
    assert httpx.post(f"{checker_url}/judge", content=b"{").status_code == 422
    score(checked, answer=WRONG)
    with httpx.Client(base_url=checker_url) as worker:
        assert metric(worker, "demur_checker_pairs_total") > 0


def test_samples_are_compared_by_meaning(start, checker, chat):
    gateway = start(f'method = "sc_mixture"\nsamples = 2\n{checker}')
    samples = itertools.cycle(["Canberra", "The capital of Australia is Canberra."])
    chat.reply = lambda body: f"Answer: {next(samples)}\nConfidence: 0.9"
    asked = {"question": "What is the capital of Australia?", "context": None, "model": "main", "stated_confidence": 1}
    assert score(gateway, answer="Australia's capital city is Canberra.", **asked)["signals"]["consistency"] > 0.8
    assert score(gateway, answer="The capital of Australia is Sydney.", **asked)["signals"]["consistency"] < 0.2


def test_from_the_shell(demur, configure, checker, tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps([{"role": "user", "content": QUESTION}]), encoding="utf-8-sig")
    passages = ["--context", PASSAGES[0], "--context", PASSAGES[1]["text"], "--config", configure(checker)]
    assert "abstain" in demur("score", "--messages", "chat.json", "--answer", WRONG, *passages).out
    assert "/countries: 14" in demur("score", QUESTION, "--json-answer", '{"countries": 14}', *passages).out


def test_collect_evaluate_screen_and_fit(demur, configure, checker, serve, vllm, tmp_path):
    vllm.letters, chance, rows = {"A": 0.5, "B": 0.5}, random.Random(0), []
    for number in range(40):
        quoted = chance.random() < 0.7
        rows.append(
            {
                "messages": [{"role": "user", "content": f"What is in box {number}?"}],
                "context": [{"id": "stock", "text": f"Box {number} holds 12 cups."}],
                "answer": f"Box {number} holds {12 if quoted else 99} cups.",
                "correct": quoted != (number % 10 == 0),
            }
        )
    collect = "collect", write_lines(tmp_path / "chats.jsonl", rows), "--out", "r.jsonl", "--config", configure(checker)
    demur(*collect)
    records = read_lines(tmp_path / "r.jsonl")
    assert all(record["context"][0]["id"] == "stock" for record in records)
    assert {record["stamp"]["form"] for record in records} == {"followed_up, free_text, context"}
    demur(*collect)
    assert read_lines(tmp_path / "r.jsonl") == records
    assert "grounding" in demur("evaluate", "r.jsonl").out
    assert "grounding" in demur("screen", "r.jsonl").out

    demur("fit", "r.jsonl", "--model", "none", "--out", "policy.json")
    gateway = serve(configure(f'policy = "policy.json"\n{checker}'))
    wrong = score(gateway, answer=WRONG, model="main")
    assert wrong["method"] == "stacked"
    assert wrong["abstain"]
    assert gateway.score(answer="C")["method"] == "mixture"  # the fitted policy has nothing to go on here
