"""What is asked about options and classes besides their letters."""

import re

import pytest

from tests.doubles.vllm import tokenizer
from tests.recordings import read_lines, write_lines

CLASSES = [f"class {number}" for number in range(60)]
LIKING = {"class 41": 0.6, "class 7": 0.25}


def surrogate_that_likes_two_classes(prompt):
    options = re.findall(r"^\(([A-Z])\) (class \d+)$", prompt, re.MULTILINE)
    return {letter: LIKING.get(text, 0.007) for letter, text in options} or {"A": 0.6, "B": 0.3}


def test_a_class_is_scored_against_its_rivals(start, vllm):
    vllm.letters = surrogate_that_likes_two_classes
    decision = start('signals = ["rivals"]').score(choices=CLASSES, answer="class 7", stated_confidence=0.9)
    assert decision["signals"]["rivals:llama"] == pytest.approx(0.25 / (0.25 + 0.6 + 3 * 0.007))
    assert 'the runner-up, "class 41"' in decision["explanation"]


@pytest.mark.parametrize("shape", [{}, {"question": None, "messages": [{"role": "user", "content": "Which?"}]}])
def test_rivals_are_looked_for_only_if_listed_whatever_the_requests_shape(start, vllm, shape):
    vllm.letters = surrogate_that_likes_two_classes
    asked = {"choices": CLASSES, "answer": "class 41", "stated_confidence": 0.9, **shape}
    assert "runner-up" not in start().score(**asked)["explanation"]
    assert 'the runner-up, "class 7"' in start('signals = ["rivals"]').score(**asked)["explanation"]


def test_the_verdict_on_an_options_text_is_collected_beside_the_letters(demur, configure, vllm, tmp_path):
    vllm.letters = lambda prompt: {"A": 0.8, "B": 0.2} if "Proposed answer: neon" in prompt else {"A": 0.1, "C": 0.9}
    questions = write_lines(tmp_path / "q.jsonl", [{"question": "Which?", "choices": ["argon", "xenon", "neon"]}])
    demur("collect", questions, "--model", "main", "--signal", "judgement", "--out", "r.jsonl", "--config", configure())
    (record,) = read_lines(tmp_path / "r.jsonl")
    assert record["observations"]["judgement:llama"]["correct"] == pytest.approx(0.8)
    assert record["surrogates"]["llama"]["C"] == pytest.approx(0.9)
    assert sum("xenon" in tokenizer().decode(prompt) for prompt in vllm.prompts_read) == 1


@pytest.mark.parametrize("choices", [CLASSES, CLASSES[:4]])
def test_an_invented_class_can_go_to_a_person(start, configure, demur, chat, vllm, choices):
    start().score(422, choices=choices, answer="hovercraft")
    gateway = start('unmatched_answer = "defer"\nfallback_threshold = 0\naudit_share = 1')
    decision = gateway.score(choices=choices, answer="hovercraft", stated_confidence=1, threshold=0)
    assert decision["reason"] == "answer_unmatched"
    assert decision["answer"] == "hovercraft"
    assert chat.requests + vllm.prompts_read == []
    assert gateway.label(gateway.claim(), gold="class 2")["label"]["correct"] is False

    gateway.label(gateway.score(choices=choices, answer="class 2", stated_confidence=1), correct=True)
    demur("export", "--out", "r.jsonl", "--config", configure())
    assert "1 of 2 records left out" in demur("evaluate", "r.jsonl").err


def test_every_decision_is_explained(gateway, chat):
    chat.reply = "Confidence: 0.9"
    assert gateway.score(answer="A")["explanation"] == (
        "The surrogate llama gives the answer 10%, and (C) 70%. The model states a confidence of 90%. "
        "It was checked against no sources."
    )
    chat.reply = "Answer: C\nConfidence: 0.9"
    assert gateway.score(answer="B")["explanation"].startswith("The model disputes the answer.")
