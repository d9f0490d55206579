"""The scoring path, through HTTP."""

import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families

from demur.policies.mixture import Mixture
from demur.policies.policy import Policy, Stage
from demur.signals.formats import evidence_of
from tests.conftest import GASES
from tests.doubles.judge import after, sure_of_everything

approx = pytest.approx


def test_the_two_signals_are_mixed(gateway, chat):
    decision = gateway.score(answer="Carbon dioxide", metadata={"ticket": 7})
    assert decision == {
        "id": decision["id"],
        "model": "main",
        "answer": "C",
        "answer_text": "Carbon dioxide",
        "confidence": approx(0.82),
        "abstain": False,
        "reason": None,
        "threshold": 0.8,
        "method": "mixture",
        "alpha": 0.4,
        "signals": {
            "linguistic": 0.9,
            "surrogate": approx(0.7),
            "surrogates": {"llama": approx({"A": 0.1, "B": 0.1, "C": 0.7, "D": 0.1})},
            "opinions": {},
            "samples": [],
            "grounding": None,
        },
        "parts": [],
        "findings": [],
        "checked_against": [],
        "explanation": decision["explanation"],
        "degraded": [],
        "guarantee": None,
        "no_guarantee": "uncertified",
        "policy": decision["policy"],
        "attempts": 1,
        "remembered": None,
        "metadata": {"ticket": 7},
    }
    (prompt,) = chat.prompts()
    assert prompt.endswith("Proposed answer: (C) Carbon dioxide")
    assert "ticket" not in prompt


def test_the_signals_are_asked_side_by_side(gateway, chat, vllm):
    gateway.get("/readyz")
    chat.before_reply = vllm.before_reply = threading.Barrier(2, timeout=20).wait
    assert gateway.score()["degraded"] == []


def test_without_an_answer_the_model_gives_both_in_one_call(gateway, chat):
    chat.reply = "Answer: (B)\nConfidence: 0.5"
    decision = gateway.score()
    assert (decision["answer"], decision["confidence"], decision["reason"]) == ("B", approx(0.34), "low_confidence")
    assert len(chat.requests) == 1


@pytest.mark.parametrize("stated", [0, 0.5])
def test_a_stated_confidence_saves_the_call(gateway, chat, stated):
    assert gateway.score(answer="C", stated_confidence=stated)["confidence"] == approx(0.6 * stated + 0.28)
    assert chat.requests == []


def test_without_a_model_the_surrogate_is_alone(gateway, chat):
    decision = gateway.score(answer="C", model=None)
    assert [decision[key] for key in ("model", "method", "alpha", "threshold")] == [None, "surrogate", None, 0.5]
    assert (decision["confidence"], decision["abstain"], decision["degraded"]) == (approx(0.7), False, [])
    assert chat.requests == []


def test_default_model(start):
    assert start(top='default_model = "main"').score(model=None)["model"] == "main"


@pytest.mark.parametrize("choices", [[], [f"class {number}" for number in range(27)]])
@pytest.mark.parametrize("given", [True, False])
def test_free_text_and_many_classes_get_a_verdict(start, chat, vllm, choices, given):
    chat.reply = "Answer: class 7\nConfidence: 0.9"
    vllm.letters = {"A": 0.2, "B": 0.6}
    decision = start('reading = "top"').score(choices=choices, answer="class 7" if given else None)
    assert (decision["answer"], decision["answer_text"]) == ("class 7", "class 7")
    assert decision["signals"]["surrogates"] == {"llama": approx({"correct": 0.25, "incorrect": 0.75})}
    assert decision["signals"]["surrogate"] == approx(0.25)
    assert "Proposed answer: class 7\n" in vllm.bodies("/completions")[0]["prompt"]


@pytest.mark.parametrize(
    ("settings", "asked", "threshold", "abstain"),
    [
        ("", {}, 0.85, True),
        ("", {"model": None}, 0.7, True),
        ("", {"model": None, "stated_confidence": 0.9}, 0.85, True),
        ("", {"threshold": 0.8}, 0.8, False),
        ("threshold = 0.8", {}, 0.8, False),
        ('method = "surrogate"', {}, 0.7, True),
        ('method = "linguistic"', {}, 0.8, False),
    ],
)
def test_free_text_has_default_thresholds_of_its_own(start, chat, vllm, settings, asked, threshold, abstain):
    chat.reply = "Confidence: 0.9"
    vllm.letters = {"A": 0.6, "B": 0.4}
    decision = start(settings).score(choices=[], answer="Oxygen", **asked)
    assert (decision["threshold"], decision["abstain"]) == (threshold, abstain)


@pytest.mark.parametrize(("grounded", "contexts"), [("never", [0, 5]), ("auto", [0, 7, 7])])
def test_a_verdict_is_shown_examples_with_a_context_only_when_it_has_one(start, checker, vllm, grounded, contexts):
    """Where sources are checked, it is asked about the answer's one part too."""
    gateway = start(f'grounded = "{grounded}"\n{checker}')
    for context in (None, "Leaves take in carbon dioxide."):
        gateway.score(choices=[], answer="Oxygen", context=context)
    assert [body["prompt"].count("Context: ") for body in vllm.bodies("/completions")] == contexts


def test_options_inside_the_question(gateway):
    decision = gateway.score(question="Which?\nA. Oxygen\nB. Neon\nC. Carbon dioxide", choices=None, answer="c")
    assert (decision["answer_text"], decision["signals"]["surrogate"]) == ("Carbon dioxide", approx(7 / 9))


def test_repeated_options_are_one_answer(gateway):
    decision = gateway.score(choices=["Neon", "Argon", "Neon", "Helium"], answer="A")
    assert (decision["answer"], decision["signals"]["surrogate"], decision["reason"]) == ("A", approx(0.8), None)


@pytest.mark.parametrize(
    ("settings", "method", "confidence"),
    [
        ('alpha = 0.5\nreading = "top"', "mixture", 0.8),
        ("alpha = 0.5", "mixture", 0.5),
        ("alpha = 0", "mixture", 0.9),
        ('method = "tiebreak"', "tiebreak", 0.8992),
        ("", "mixture", 0.74),
    ],
)
def test_readings_and_methods(start, settings, method, confidence):
    decision = start(settings).score(answer="A", stated_confidence=0.9)
    assert (decision["method"], decision["confidence"]) == (method, approx(confidence))


def test_the_threshold_is_compared_unrounded():
    evidence = evidence_of("A", 0.9, {"s": {"A": 0.5, "B": 0.5}})
    policy = Policy((Stage(Mixture(("s",), 0.001)),), 0.9)
    ruling = policy.rule(evidence)
    assert ruling.reason == "low_confidence"
    assert policy.rule(evidence, threshold=ruling.score.confidence).reason is None
    assert policy.rule(evidence, threshold=0).reason is None


def test_instructions_lead_every_prompt(start, chat, vllm):
    start('instructions = "Think {like} a botanist."').score(context="Leaves are green.")
    for prompt in (*chat.prompts(), vllm.bodies("/completions")[0]["prompt"]):
        assert prompt.startswith("Think {like} a botanist.\n\n")
        assert "Context: Leaves are green.\n" in prompt


def test_a_disputed_answer_is_never_credited_or_accepted(start):
    decision = start("fallback_threshold = 0").score(answer="A", threshold=0)
    assert (decision["abstain"], decision["reason"], decision["method"]) == (True, "answer_disputed", "surrogate")
    assert (decision["signals"]["linguistic"], decision["confidence"]) == (None, approx(0.1))


def test_a_failed_signal_means_abstaining(gateway, vllm):
    vllm.letters = {"C": 0.01}
    decision = gateway.score(answer="C", threshold=0)
    assert (decision["reason"], decision["method"], decision["confidence"]) == ("signal_unavailable", "linguistic", 0.9)
    assert (decision["signals"]["surrogate"], decision["signals"]["surrogates"]) == (None, {})
    assert [(each["signal"], each["cause"]) for each in decision["degraded"]] == [("surrogate", "low_mass")]


@pytest.mark.parametrize(("fallback", "own", "abstain"), [(0.9, None, False), (0.95, None, True), (0.9, 0.99, True)])
def test_fallback_threshold(start, vllm, fallback, own, abstain):
    vllm.letters = {}
    decision = start(f"fallback_threshold = {fallback}").score(answer="C", threshold=own)
    assert (decision["abstain"], decision["threshold"], len(decision["degraded"])) == (abstain, own or fallback, 1)


@pytest.mark.parametrize(("answer", "letters"), [(None, {"C": 0.9}), ("C", {})])
def test_no_answer_or_no_signal_is_503(gateway, chat, vllm, answer, letters):
    chat.reply, vllm.letters = "Lovely weather.", letters
    assert gateway.score(503, answer=answer)["degraded"][0]["cause"] == "unreadable"


def test_a_hung_upstream_meets_the_deadline(start, chat):
    chat.hangs = True
    decision = start(top="timeout_s = 3").score(answer="C")
    assert (decision["degraded"][0]["cause"], decision["method"]) == ("timeout", "surrogate")


def test_a_batch_keeps_its_order_and_a_bad_item_fails_alone(gateway):
    items = [{**GASES, "answer": "A"}, {**GASES, "answer": "Z"}, 7, {**GASES, "answer": "C"}]
    first, second, third, fourth = gateway.post("/score/batch", json={"items": items}).json()["results"]
    assert (first["confidence"], fourth["confidence"]) == (approx(0.1), approx(0.7))
    assert (second["error"]["status"], third["error"]["status"]) == (422, 422)


def metric(gateway, name, **labels):
    families = text_string_to_metric_families(gateway.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_metrics(gateway, chat):
    gateway.score()
    gateway.score(answer="A")
    chat.reply = ""
    gateway.score(503, question="Another?")
    for outcome, reason in (
        ("accepted", "none"),
        ("abstained", "answer_disputed"),
        ("unavailable", "signal_unavailable"),
    ):
        assert metric(gateway, "demur_decisions_total", model="main", outcome=outcome, reason=reason) == 1
    assert metric(gateway, "demur_confidence_sum", model="main") == approx(0.92)
    assert metric(gateway, "demur_score_duration_seconds_count") == 2
    assert metric(gateway, "demur_upstream_errors_total", upstream="model:main", cause="unreadable") == 1
    assert metric(gateway, "demur_upstream_tokens_total", upstream="model:main", direction="input") == 300


def test_health_follows_the_surrogate(gateway, vllm):
    vllm.fail(503, {})
    assert [gateway.get(path).status_code for path in ("/readyz", "/healthz", "/readyz")] == [503, 200, 200]


def test_models(gateway):
    (model,) = gateway.get("/models").json()["models"]
    assert (model["name"], model["alpha"], model["threshold"]) == ("main", 0.4, 0.8)


def test_every_openapi_example_works(start, checker, chat):
    gateway, chat.reply = start(checker), after("Answer: 30 days\nConfidence: 0.9", sure_of_everything())
    content = gateway.get("/openapi.json").json()["paths"]["/score"]["post"]["requestBody"]["content"]
    examples = [each["value"] for each in content["application/json"]["examples"].values()]
    assert len(examples) > 3
    for example in examples:
        assert gateway.post("/score", json=example | {"model": "main"}).json()["degraded"] == []
