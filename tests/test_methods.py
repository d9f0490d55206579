"""The paper's other methods and prompts, in serving."""

import itertools

import pytest

from demur.cases.options import read_task
from demur.signals.main_model import prompts as main_prompts
from demur.signals.surrogate import prompts as surrogate_prompts
from tests.doubles.chat import asks_a_judge, verdict
from tests.doubles.vllm import SMALL_MODEL

approx = pytest.approx


@pytest.mark.parametrize("answer", [None, "C"])
@pytest.mark.parametrize(
    ("style", "asks", "reply", "confidence"),
    [
        ("percent", "100%", "Confidence: 8", 0.08),
        ("percent", "100%", "Confidence: 0.9", None),
        ("words", "very low, low", "Confidence: Very high.", 0.9),
        ("words", "very low, low", "Confidence: low to medium", None),
        ("reasoning", "Reasoning: <", "Reasoning: (A) is given off, 21% of air.\nAnswer: C\nConfidence: 0.7", 0.7),
    ],
)
def test_prompt_styles(start, chat, answer, style, asks, reply, confidence):
    chat.reply = reply if "Answer" in reply else f"Answer: C\n{reply}"
    assert start(f'prompt = "{style}"').score(answer=answer)["signals"]["linguistic"] == confidence
    assert asks in chat.prompts()[0]


def test_an_operators_templates(start, chat):
    gateway = start("""template = 'Q={question} {"json": 1}'\nfollow_up_template = '{options}|{question}|{answer}'""")
    gateway.score(question="Is {options} text?", choices=list("xyz"), context="Passage")
    gateway.score(question="Why?", choices=list("xyz"), answer="z")
    assert chat.prompts() == [
        'Q=Passage\n\nIs {options} text?\n(A) x\n(B) y\n(C) z {"json": 1}',
        "(A) x\n(B) y\n(C) z|Why?|(C) z",
    ]


@pytest.mark.parametrize(("method", "confidence"), [("sc_vanilla", 0.8), ("sc_hybrid", 0.4), ("sc_mixture", 0.46)])
def test_self_consistency(start, chat, method, confidence):
    answers = itertools.cycle("CB")
    chat.reply = lambda body: f"Answer: {next(answers)}\nConfidence: 0.8"
    decision = start(f'method = "{method}"\nsamples = 4').score(answer="C")
    assert (decision["method"], decision["confidence"], len(decision["signals"]["samples"])) == (
        method,
        approx(confidence),
        4,
    )
    assert [sent["temperature"] for _, sent in chat.requests] == [0.7] * 4


def test_a_failed_sample_means_abstaining(start, chat):
    chat.fail(401, {})
    decision = start('method = "sc_mixture"\nthreshold = 0').score(answer="C")
    assert (decision["reason"], decision["signals"]["samples"]) == ("signal_unavailable", [])


def test_samples_of_free_text_are_not_compared_by_their_letters(start, chat, checker):
    chat.reply = lambda body: verdict(0.9) if asks_a_judge(body) else "Answer: Neon\nConfidence: 0.9"
    decision = start(f'method = "sc_mixture"\nsamples = 2\n{checker}').score(choices=[], answer="Neon")
    assert (decision["method"], decision["degraded"], len(chat.requests)) == ("mixture+consistency", [], 3)
    assert decision["signals"]["samples"] == []


@pytest.mark.parametrize(("method", "calls"), [("linguistic", (1, 0)), ("surrogate", (0, 1))])
def test_one_signal_alone_asks_for_no_other(start, chat, vllm, method, calls):
    decision = start(f'method = "{method}"').score(answer="C")
    assert (decision["method"], decision["abstain"], (len(chat.requests), len(vllm.prompts_read))) == (
        method,
        False,
        calls,
    )


@pytest.mark.parametrize(("second", "surrogate", "reason"), [({"C": 0.9}, 0.75, None), ({}, 0.5, "signal_unavailable")])
def test_several_surrogates_are_averaged(start, vllm, second, surrogate, reason):
    replies = iter([{"A": 0.4, "C": 0.4}, second])
    vllm.letters = lambda prompt: next(replies)
    other = f'[surrogates.other]\nkind = "vllm"\nurl = "{vllm.url}"\nmodel = "{SMALL_MODEL}"'
    decision = start(f'surrogate = ["llama", "other"]\n{other}').score(answer="C")
    assert (decision["signals"]["surrogate"], decision["reason"]) == (approx(surrogate), reason)


def test_what_stored_files_depend_on_does_not_change():
    """Records and policies hold these. To reword a prompt, add a new one beside it."""
    styles = ("numeric", "percent", "words", "reasoning")
    assert [main_prompts.prompts_fingerprint(None, main_prompts.Style(name)) for name in styles] == [
        "5312b4e67331",
        "e9780eb5d95b",
        "054b4ac07f1e",
        "3a7995acf3cd",
    ]
    assert surrogate_prompts.prompts_fingerprint(None) == "66436a41ce50"
    assert read_task("Which?", ["x", "y"]).id == "65e9be98fcfdee9c0c2b9c67"


@pytest.fixture
def with_opinion(start, chat):
    def gateway(opinion, more="", its_own=""):
        chat.reply = lambda body: opinion if body["model"] == "second" else "Confidence: 0.9"
        second = f'[models.second]\nprovider = "openai"\nbase_url = "{chat.url}/v1"'
        return start(f'alpha = 0.5\nopinions = ["second"]\n{more}\n{second}\n{its_own}')

    return gateway


@pytest.mark.parametrize(("says", "confidence"), [("C", 0.9), ("B", 0.4)])
def test_an_opinion_answers_without_seeing_the_answer(with_opinion, chat, says, confidence):
    decision = with_opinion(f"Answer: {says}\nConfidence: 1").score(answer="C")
    assert (decision["method"], decision["confidence"]) == ("mixture+opinions", approx(confidence))
    assert decision["signals"]["opinions"] == {"second": {"answer": says, "confidence": 1}}
    assert sum("Proposed" in prompt for prompt in chat.prompts()) == 1


@pytest.mark.parametrize(("below", "asked"), [(0.75, False), (0.85, True)])
def test_an_opinion_only_in_doubt_and_only_then_needed(with_opinion, below, asked):
    decision = with_opinion("No idea.", f"opinions_below = {below}\nthreshold = 0.5").score(answer="C")
    assert (decision["abstain"], [each["signal"] for each in decision["degraded"]]) == (
        asked,
        ["opinion"] if asked else [],
    )


@pytest.mark.parametrize(
    ("prompt", "reply", "answer"),
    [
        ("numeric", "Answer: (A)\nConfidence: 0.8", "Neon"),
        ("numeric", "Answer: (B)\nConfidence: 0.8", "[rejected]"),
        ("json", verdict(0.8), "Neon"),
        ("json", verdict(0.2), "[rejected]"),
    ],
)
def test_an_opinion_on_free_text_is_a_verdict(with_opinion, prompt, reply, answer):
    decision = with_opinion(reply, its_own=f'prompt = "{prompt}"').score(choices=[], answer="Neon")
    assert decision["signals"]["opinions"] == {"second": {"answer": answer, "confidence": 0.8}}
