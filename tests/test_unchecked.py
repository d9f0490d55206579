"""Ordinary set-ups in which a wrong answer must not get through."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.config import load_config
from demur.core.evidence import CORRECT, INCORRECT, Evidence, SignalSet
from demur.core.failures import Cause, Failure
from demur.core.findings import Finding, PartScore
from demur.core.stamps import differences
from demur.policies.document import PolicyFile
from demur.policies.grounded import Grounded
from demur.policies.mixture import Blend, Mixture
from demur.policies.policy import Policy, Stage
from demur.policies.stack import Stack
from demur.replies import structured, verdicts
from demur.runtime.telemetry import Telemetry
from demur.scoring.catalogue import Catalogue
from demur.signals import registry
from demur.signals.formats import signal_set
from demur.signals.grounding.signal import GROUNDING, Grounding
from demur.signals.judge import prompt as judge_prompt
from demur.signals.judge.asking import StatedConfidence
from demur.signals.linguistic import LINGUISTIC
from demur.signals.main_model import prompts
from demur.signals.opinion import OPINION, Opinion
from demur.signals.rules import CUT_SHORT
from demur.signals.surrogate.signal import SURROGATE, Distribution
from tests.doubles.chat import ENVELOPE
from tests.doubles.judge import after
from tests.recordings import make_records, write_lines

RETURNS = {
    "model": "main",
    "question": "How do returns work?",
    "context": ["We ship daily.", "You have 30 days to return an item. Refunds go to your card."],
    "answer": "Refunds go to your card. You have 90 days to return an item.",
}
RIGHT = RETURNS | {"answer": "You have 30 days to return an item."}
CHAT = "/v1/chat/completions"
SURE = "Confidence: 0.99"
ALL = signal_set(linguistic=True, surrogates=["llama"], others=[GROUNDING.named()])


@pytest.fixture(autouse=True)
def _everyone_is_sure(chat, vllm):
    chat.reply, vllm.letters = SURE, {"A": 0.95, "B": 0.01}


def stack_of(signals, intercept=3.0, weight=0.1):
    return Stack(signals, intercept, dict.fromkeys(registry.priors(signals), weight))


def with_a_stack(start, checker, tmp_path, signals, more=""):
    """One that would accept nearly anything."""
    file = json.loads(PolicyFile.of("main", Policy((Stage(stack_of(signals)),), 0.5)).dumps())
    (tmp_path / "stack.json").write_text(json.dumps(file | {"forms": ["followed_up, free_text, context"]}))
    return start(f'policy = "stack.json"\n{more}', top=checker)


def test_a_file_without_checkers_still_checks(start):
    decision = start().call("/score", RETURNS)
    assert decision["abstain"]
    assert decision["findings"][0]["kind"] == "contradicted"


@pytest.mark.parametrize("where", ["more", "top"])
def test_the_check_is_turned_off_by_name(start, where):
    decision = start(**{where: 'grounded = "never"'}).call("/score", RETURNS)
    assert (decision["signals"]["grounding"], decision["checked_against"]) == (None, [])


@pytest.mark.parametrize("options", [[], ["--max-error", 0.2]], ids=["uncertified", "certified"])
def test_a_policy_fitted_on_options_decides_only_options(start, checker, demur, tmp_path, options):
    records = write_lines(tmp_path / "records.jsonl", [each | {"samples": []} for each in make_records(900)])
    demur("fit", records, "--model", "main", "--surrogate", "llama", *options, "--out", "policy.json")
    gateway = start('policy = "policy.json"', top=checker)
    assert gateway.score(answer="A")["method"] == "stacked"
    decision = gateway.call("/score", RETURNS)
    assert decision["abstain"]
    assert decision["policy"].startswith("default-")
    assert decision["guarantee"] is None


@pytest.mark.parametrize("wrong", [RETURNS["answer"], "Gift wrapping is free."])
def test_a_failure_discards_no_evidence_against_the_answer(start, checker, tmp_path, vllm, wrong):
    gateway = with_a_stack(start, checker, tmp_path, ALL, "fallback_threshold = 0.9")
    vllm.letters = {}
    decision = gateway.call("/score", RETURNS | {"answer": wrong})
    assert [each["signal"] for each in decision["degraded"]] == ["surrogate"]
    assert decision["abstain"]
    assert decision["confidence"] <= decision["signals"]["grounding"] < 0.3
    assert not gateway.call("/score", RIGHT)["abstain"]


def test_no_fallback_accepts_what_the_checker_could_not_read(start):
    gateway = start("fallback_threshold = 0.1", top='[checkers.nli]\nkind = "remote"\nurl = "http://127.0.0.1:9"')
    assert gateway.call("/score", RETURNS)["reason"] == "signal_unavailable"


@pytest.mark.parametrize("fields", [{}, {"threshold": 0.1}, {"stated_confidence": 0.02}, {"context": None}])
def test_a_models_disbelief_stops_its_answer(start, checker, chat, fields):
    chat.reply = "Confidence: 0.02"
    assert start(top=checker).call("/score", RIGHT | fields)["abstain"]


@pytest.mark.parametrize("nothing", [[], "", [" "]])
def test_a_search_that_found_nothing_supports_no_claim(start, checker, nothing):
    gateway = start(top=checker)
    claim = gateway.call("/score", RIGHT | {"context": nothing})
    assert (claim["abstain"], claim["findings"][0]["kind"], claim["checked_against"]) == (True, "unsupported", [])
    assert not gateway.call("/score", RETURNS | {"context": nothing, "answer": "I can't find that."})["abstain"]


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [("How long do I have to return an item?", "30 days", "90 days"), ("Do refunds go to my card?", "Yes", "No")],
)
def test_options_are_checked_against_their_passages(start, checker, vllm, question, right, wrong):
    gateway, request = start("alpha = 0.01", top=checker), RETURNS | {"question": question, "choices": [wrong, right]}
    doubted = gateway.call("/score", request | {"answer": wrong})
    assert (doubted["abstain"], doubted["findings"][0]["kind"]) == (True, "contradicted")
    assert not gateway.call("/score", request | {"answer": right})["abstain"]


def test_a_class_need_not_be_stated_in_its_context(start, checker):
    request = {"question": "Which team?", "choices": ["billing", "hardware"], "context": "I was charged twice."}
    assert not start(top=checker).call("/score", request | {"model": "main", "answer": "billing"})["abstain"]


def replying(chat, ending="stop", **message):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": ending}
    chat.fail(200, ENVELOPE | {"choices": [choice]})


@pytest.mark.parametrize("on_abstain", ["replace", "error"])
@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("Hi", {"tool_calls": [{"id": "c", "function": {"name": "wipe_SECRET", "arguments": ""}}]}),
        ("Hi", {"tool_calls": [{"id": "c", "type": "novel", "novel": {"name": "SECRET"}}]}),
        ("Hi", {"content": [{"type": "novel", "words": "SECRET"}]}),
        ("Hi", {"content": [{"type": "text", "text": "Hello."}, {"type": "novel", "words": "SECRET"}]}),
        ("Hi", {"content": None, "refusal": "SECRET"}),
        ([{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}], {"content": "SECRET"}),
        ([{"type": "input_audio", "input_audio": {"data": "AAAA"}}], {"content": "SECRET"}),
        ("Hi", {"content": "SECRET " * 6000}),
    ],
    ids=["no arguments", "unknown call", "unknown part", "beside text", "refusal", "image", "audio", "too long"],
)
def test_nothing_of_an_abstained_reply_gets_through(start, checker, chat, on_abstain, asked, message):
    gateway = start(f'on_abstain = "{on_abstain}"', top=checker)
    replying(chat, **message)
    chat.reply = json.dumps({"parts": [], "findings": [{"kind": "off_topic", "message": "SECRET"}], "confidence": 0})
    response = gateway.post(CHAT, json={"model": "main", "messages": [{"role": "user", "content": asked}]})
    assert response.json()["demur"]["abstain"]
    assert "SECRET" not in response.text


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_that_was_cut_at_its_limit_is_deferred(start, chat, stream):
    gateway = start()
    chat.reply, chat.ending = after("It is safe to take them together, unless", SURE), "length"
    gateway.post(CHAT, json={"model": "main", "messages": [{"role": "user", "content": "Is it?"}], "stream": stream})
    item = gateway.claim()
    assert (item["reason"], item["findings"][0]["kind"]) == ("reply_incomplete", "incomplete")
    assert "token limit" in item["explanation"]


@pytest.mark.parametrize("reply", ['{"total": 90, "total": 40}', '```json\n{"a": {"total": 90}, "a": {"b": 40}}\n```'])
def test_a_repeated_key_is_malformed(start, checker, chat, reply):
    chat.reply = after(reply, SURE)
    asked = {"messages": [{"role": "user", "content": "The total?"}], "demur": {"context": "The total is 40."}}
    decision = start(top=checker).call(CHAT, asked | {"model": "main"})["demur"]
    assert (decision["abstain"], decision["findings"][0]["kind"]) == (True, "malformed")


@pytest.mark.parametrize("signals", [ALL, ALL.without("surrogate")], ids=["with a surrogate", "without"])
def test_a_disputed_answer_under_a_stack_gets_a_decision(start, checker, tmp_path, chat, signals):
    chat.reply = '{"verdict": "wrong", "confidence": 0.95}'
    decision = with_a_stack(start, checker, tmp_path, signals).call("/score", RIGHT)
    assert (decision["reason"], decision["policy"].startswith("default")) == ("answer_disputed", False)


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.setattr(prompts, "verdict_schema", lambda: structured.verdict_schema() | {"title": "x"}),
        lambda patch: patch.setitem(verdicts.VERDICT_SCHEMA, "title", "x"),
        lambda patch: patch.setattr(judge_prompt, "_BRIEF", "Be kind."),
        lambda patch: patch.setattr(judge_prompt, "_FROM_SOURCES", "Be kind."),
        lambda patch: patch.setattr(judge_prompt, "_FROM_KNOWLEDGE", "Be kind."),
        lambda patch: patch.setattr(judge_prompt, "_named", lambda part: part.text),
    ],
)
def test_the_stamp_covers_what_a_judge_is_sent(configure, change):
    def stamp():
        prompts.prompts_fingerprint.cache_clear()
        judge_prompt.judge_fingerprint.cache_clear()
        return Catalogue(load_config(configure()), Telemetry()).stamps["main"]

    with pytest.MonkeyPatch.context() as patch:
        change(patch)
        changed = stamp()
    assert differences(stamp(), changed)


CHANCES = st.floats(0, 1)
SIGNALS = [*ALL, OPINION.named("second")]


@st.composite
def policies(draw):
    """Of every kind that the defaults or a fit can make. Each weighs the checker, or gives it a veto."""
    some = SignalSet.of(draw(st.sets(st.sampled_from(list(ALL)), min_size=1)))
    opinions, mixture = signal_set(opinions=["second"]), Mixture(("llama",), draw(CHANCES))
    weights = draw(st.floats(-5, 9)), draw(st.floats(-1, 1))
    judges = some.without("grounding")
    first, second = draw(
        st.sampled_from(
            [
                (Grounded(judges), Grounded(judges | opinions)),
                (mixture, Blend(mixture, opinions, 0.5, "opinions")),
                (stack_of(some, *weights), stack_of(some | opinions, *weights)),
            ]
        )
    )
    stages = [Stage(first), Stage(second, draw(st.none() | CHANCES))][: draw(st.integers(1, 2))]
    vetoes = SignalSet.of([] if GROUNDING.named() in first.signals else [GROUNDING.named()])
    return Policy(tuple(stages), draw(CHANCES), vetoes, fallback_threshold=draw(st.none() | CHANCES))


@st.composite
def evidence(draw):
    """Judges are mostly sure, and back no part exactly."""
    sure, count = st.floats(0.9, 1) | CHANCES, draw(st.integers(1, 3))
    checked = [PartScore(draw(sure), evidence=((0, 0, 1),)) for _ in range(count)]
    if draw(st.booleans()):
        checked[0] = replace(checked[0], confidence=draw(st.floats(0, 0.49)), contradicted=True)
    views = tuple(PartScore(1.0, backing=draw(st.sampled_from([None, "quoted"]))) for _ in checked)
    right = draw(sure)
    found = [
        StatedConfidence(draw(sure), parts=draw(st.sampled_from([(), views]))),
        Distribution({CORRECT: right, INCORRECT: 1 - right}),
        Grounding.of(checked),
        Opinion("x", draw(sure)),
    ]
    failed = draw(st.sets(st.sampled_from(SIGNALS), max_size=2))
    causes = st.sampled_from([Cause.TIMEOUT, Cause.UNREADABLE, Cause.SERVER_ERROR])
    return Evidence(
        "x",
        {name: each for name, each in zip(SIGNALS, found, strict=True) if name not in failed},
        tuple(Failure(name.kind, draw(causes), "", name.source) for name in sorted(failed)),
        draw(st.sampled_from([(), (), (), (CUT_SHORT,), (Finding("malformed", None, ""),)])),
    )


@given(policies(), evidence(), st.none() | CHANCES)
def test_what_is_contradicted_failed_or_unread_is_never_accepted(policy, evidence, own_threshold):
    ruling = policy.rule(evidence, own_threshold)
    if ruling is None or ruling.reason is not None:
        return
    checked, due = GROUNDING.found_in(evidence), policy.due(evidence)
    assert checked
    assert not any(each.contradicted for each in checked.parts)
    assert not evidence.broken_rules
    assert LINGUISTIC.named() not in due or (evidence.support(LINGUISTIC.named()) or 1) >= 0.1
    if due.missing_from(evidence):  # only where the operator asked for that, and then on nothing that speaks against it
        assert policy.fallback_threshold is not None
        assert ruling.score.confidence >= max(policy.fallback_threshold, own_threshold or 0)
        if isinstance(policy.method, Stack) and GROUNDING.named() in policy.signals:
            is_whole = not policy.method.signals.missing_from(evidence)
            assert is_whole or ruling.score.confidence <= checked.support()


@given(policies())
def test_the_same_policies_do_accept_what_everything_supports(policy):
    found = {
        LINGUISTIC.named(): StatedConfidence(1.0),
        SURROGATE.named("llama"): Distribution({CORRECT: 1.0, INCORRECT: 0.0}),
        GROUNDING.named(): Grounding.of([PartScore(0.99)]),
        OPINION.named("second"): Opinion("x", 1.0),
    }
    assert policy.rule(Evidence("x", found), threshold=0).reason is None
