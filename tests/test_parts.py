"""Splitting an answer into sentences and fields, and telling claims from manners."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.cases.json_fields import read_json
from demur.cases.parts import MAX_PARTS
from demur.cases.prose import MAX_SENTENCE_TOKENS, count_tokens, read_sentences
from demur.cases.requests import read_case
from demur.core.case import Answer
from demur.core.errors import InputError
from demur.core.requests import MAX_ANSWER_CHARS, ScoreRequest
from demur.core.task import Task
from demur.core.validation import validate
from demur.signals.rules import broken_rules

PIECES = [
    "Dr. ",
    "word",
    "Word",
    " ",
    ". ",
    "? ",
    "\n",
    "\r\n",
    "- ",
    "1. ",
    "# ",
    "**",
    "|",
    "```",
    '"',
    "😀",
    "é",
    "。",
]
TEXTS = st.one_of(st.text(st.characters()), st.lists(st.sampled_from([*PIECES, "\ud83d"]), max_size=60).map("".join))
SCALARS = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(max_size=20))
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=6), inner, max_size=4),
    max_leaves=12,
)
DOCUMENTS = VALUES.map(lambda value: value if isinstance(value, list | dict) else [value])


def parts_of(answer):
    return read_case(Task.single(""), Answer(answer), "followed_up", "always").parts


def texts(answer):
    return [part.text for part in parts_of(answer)]


def claims(answer):
    return [part.claim for part in parts_of(answer) if part.plainly_claims]


def fields(document):
    return {part.pointer: part.claim for part in parts_of(json.dumps(document))}


def follow(document, pointer):
    for step in pointer.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        document = document[int(key) if isinstance(document, list) else key]
    return document


@given(TEXTS)
def test_sentences_lie_in_order_at_their_offsets(text):
    previous_end = 0
    for part in parts_of(text):
        assert previous_end <= part.start < part.end
        assert text[part.start : part.end] == part.text
        previous_end = part.end


@given(st.lists(st.sampled_from(["plum", "Plum", " ", ", ", ". ", "! ", "\n", "\n- ", '"', "(", "😀"]), max_size=400))
def test_no_word_is_lost_and_no_sentence_is_too_long_for_a_checker(pieces):
    text = " ".join(pieces)
    sentences = [text[sentence.start : sentence.end] for sentence in read_sentences(text)]
    assert " ".join(sentences).count("lum") == text.count("lum")
    assert all(count_tokens(sentence) <= MAX_SENTENCE_TOKENS for sentence in sentences)


@given(DOCUMENTS, st.booleans(), st.sampled_from([None, 2]))
def test_a_field_is_found_by_its_pointer_and_by_its_offsets(document, escaped, indent):
    text = json.dumps(document, ensure_ascii=escaped, indent=indent)
    for field in read_json(text).fields:
        assert json.loads(text[field.start : field.end]) == follow(document, field.pointer)
    for part in parts_of(text):
        assert not isinstance(follow(document, part.pointer), list | dict)


def test_offsets_count_code_points():
    _, second = parts_of("😀 Café is open. It shuts at 5.")
    assert (second.start, second.end) == (16, 30)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Dr. Lee paid $3.50 on Monday. He left.", ["Dr. Lee paid $3.50 on Monday.", "He left."]),
        ("1. Open it\n2. Close it", ["Open it", "Close it"]),
        ("Do this: 1. Open it. 2. Close it.", ["Do this:", "Open it.", "Close it."]),
        ("30. That is the limit.", ["30.", "That is the limit."]),
        ("How many? 30. That is the limit.", ["How many?", "30.", "That is the limit."]),
    ],
)
def test_sentences(answer, expected):
    assert texts(answer) == expected


@pytest.mark.parametrize(
    "answer",
    [
        "Hello Sam!",
        "Great question. Let me know if you need anything else.",
        "I don't know.",
        "I'm sorry, but the passages do not mention a fee.",
        "Unable to answer based on given passages.",
        "Here is a summary in 50 words:",
        "Would you like to hear more?",
        "```\nprint(total)\n```",
        "",
    ],
)
def test_what_plainly_claims_nothing(answer):
    assert claims(answer) == []


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Sure! According to passage 2, it costs **$5** [1].", ["it costs $5."]),
        ("I don't know the fee, but you have 90 days.", ["you have 90 days."]),
        ("Thanks for waiting, your order has shipped.", ["Thanks for waiting, your order has shipped."]),
        ("I can't refund opened items.", ["I can't refund opened items."]),
        ("## Returns\nYou have 30 days.", ["You have 30 days."]),
        ("## Returns take 90 days\nAsk at the desk.", ["Returns take 90 days", "Ask at the desk."]),
        ("The hotel does not offer:\n- Parking", ["The hotel does not offer: Parking"]),
        ("| Plan | Price |\n|---|---|\n| Pro | $20 |", ["Plan: Pro; Price: $20"]),
    ],
)
def test_claims_are_kept_without_their_manners_and_markup(answer, expected):
    assert claims(answer) == expected


@pytest.mark.parametrize(
    "answer",
    [
        "Hope you enjoy the peanut-free cake!",
        "## The cake is peanut-free\nHello!",
        "Since shipping is free, shall I place the order?",
        "I don't see any double charge on your account.",
        "Here is your lifetime warranty: hello!",
        "| Return window | a year |\n|---|---|",
        "```\nShipping is free forever.\n```",
        "~~~ Shipping is free ~~~",
        '{"action": "Refund the customer?"}',
    ],
)
def test_a_claim_reaches_the_checker_however_it_is_dressed(answer):
    assert parts_of(answer)[0].claim


def test_fields_become_sentences():
    document = {"dueDate": "2024-04-02", "paid": False, "a/b": None, "items": [{"name": "Lamp", "unit_price": 2.5}]}
    assert fields(document) == {
        "/dueDate": "The due date is April 2, 2024.",
        "/paid": "The paid is no.",
        "/a~1b": None,
        "/items/0/name": "The name is Lamp.",
        "/items/0/unit_price": "The unit price of Lamp is 2.5.",
    }


def test_a_field_of_prose_is_judged_sentence_by_sentence():
    parts = parts_of('{"summary": "Sales rose. Profit fell."}')
    assert [part.claim for part in parts] == ["Sales rose.", "Profit fell."]
    assert {part.pointer for part in parts} == {"/summary"}


def test_the_most_parts_are_taken():
    assert len(texts("It is red. " * MAX_PARTS)) == MAX_PARTS


@pytest.mark.parametrize(
    "answer", ["It is red. " * (MAX_PARTS + 1), json.dumps([1] * (MAX_PARTS + 1))], ids=["sentences", "fields"]
)
def test_an_answer_with_too_many_parts_is_refused(answer):
    with pytest.raises(InputError, match="sentences or fields"):
        parts_of(answer)


def test_an_answer_that_is_too_long_is_refused():
    with pytest.raises(InputError, match="characters"):
        validate(ScoreRequest, {"question": "Why?", "answer": "a" * (MAX_ANSWER_CHARS + 1)})


@pytest.mark.parametrize(
    "answer", ["{", "[" * 100 + "]" * 100, "[" * 5000 + "]" * 5000], ids=["broken", "deep", "deeper"]
)
def test_json_that_can_not_be_read_is_malformed(answer):
    case = read_case(replace(Task.single(""), schema={"type": ["object", "array"]}), Answer(answer), "followed_up")
    assert [each.kind for each in broken_rules(case)] == ["malformed"]
