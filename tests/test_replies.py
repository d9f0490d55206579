import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.cases.options import read_task
from demur.core.errors import InputError
from demur.core.evidence import Statement
from demur.replies.text import FollowUp, read_callers_answer, read_follow_up, read_statement

CASES = [json.loads(line) for line in Path(__file__).with_name("replies.jsonl").read_bytes().splitlines()]
ROCKS = read_task("Which?", ["A quartz vein", "0.25", "Basalt, 90% glass", "None of the above"])
GASES = read_task("Which?", ["Oxygen", "Carbon", "Carbon dioxide", "Helium"])
NUMBERS = read_task("How many?", ["1", "2", "4", "0.5"])
YES_NO = read_task("Is it?", ["Yes", "No"])
FREE = read_task("What is the capital of Australia?")
CLASSES = read_task("Which intent?", [f"intent_{number}" for number in range(30)] + ["card arrival"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_model_labelled_replies(case):
    question = read_task("Which?", case["choices"])
    assert read_statement(case["reply"], question) == Statement(case["answer"], pytest.approx(case["confidence"]))


@pytest.mark.parametrize(
    "wording",
    [
        "C", "c", "(C)", "C.", "C)", "[C]", "**C**", "Option C", "Answer: c)", "Answer - C", "Answer = C",
        "**Answer**: (C)", "*Answer:* C", "__Answer:__ C", "- Answer: C", "1. Answer: C", "ANSWER: C", "Answer:C",
        "## Answer\nC", "Answer:\n\n(C) Carbon dioxide", "Answer: `C`", 'Answer: "C"', "Answer: <C>", "Answer: $C$",
        "Answer: C (Carbon dioxide)", "Answer: C - Carbon dioxide", "Answer: C Carbon dioxide", "Choice: C",
        "Answer: Carbon dioxide (C)", "Answer: carbon dioxide.", "Answer: C, because A is what they give off.",
        "Answer: C. A plant needs it.", "Answer: Option (C)", "Answer: The answer is C.", "<answer>C</answer>",
        "The answer is C.", "The correct answer is (C) Carbon dioxide.", "The best option is C", "I choose C.",
        "I'd go with (C).", "C is correct.", "Option C is the right one.", "The answer is:\nC", "My answer is **C**.",
        "Plants take in a gas, which is carbon dioxide.", r"\boxed{\text{C}}", r"Final answer: $\boxed{(C)}$",
        "It is not (A). It is (C).", "(A) is wrong, and (B) is no gas. So the answer is (C).",
        "Answer: A\nWait, that is what they give off.\nAnswer: C", "Answer: A. Actually, the answer is C.",
        "If it were night, the answer is A.\nAnswer: C", "Perhaps A?</think>Answer: C",
        "<|channel|>analysis<|message|>Answer: A<|end|><|start|>assistant<|channel|>final<|message|>Answer: C",
        "Question: Which?\n(A) Oxygen\n(B) Carbon\n(C) Carbon dioxide\n(D) Helium\nAnswer: (C)",
        "A. Oxygen: given off.\nB. Carbon: a solid.\nC. Carbon dioxide: yes.\n\nAnswer: C",
        "C\n\n(A) is what plants give off.", "Answer: C\nSome would say the answer is A.",
        "Answer: C\nExplanation:\nOption A: given off.\nOption B: a solid.", "\ufeffAnswer: C",
        "Here is my answer:\n\nAnswer: (C)", "Answer: C\nWhy this answer: plants need it.", "Answer: C ✅", "It's C",
        "<|begin_of_box|>C<|end_of_box|>", "Plants take in carbon dioxide.", "Answer: C\nSecond-best answer: (A)",
        "Many people think the answer is A, but it's C.", "It's not A, so the answer is C.", "Answer: It's C",
        "C. Carbon dioxide\n\nPlants absorb CO2 and release oxygen (A).",
        "Answer: (C)\nOxygen is the final product. If it asked what is released, the answer would be A.",
        "**(C) Carbon dioxide**\n\nOxygen is actually a product; option A is correct only for respiration.",
        "Question: <a question>\n(A) <an option>\n(B) <an option>\nAnswer: (D)\nConfidence: 0.4\n\nAnswer: (C)",
        "(A) Oxygen\n(B) Carbon\n(C) Carbon dioxide\nThe answer is C.", "Given:\n- Confidence level = 95%\nAnswer: C",
        "Reasoning: I can't say with certainty: sources differ.\nAnswer: C",
    ],
)  # fmt: skip
def test_ways_to_give_an_answer(wording):
    assert read_statement(f"{wording}\nConfidence: 0.8", GASES) == Statement("C", 0.8)


@pytest.mark.parametrize(
    "wording",
    [
        "Answer: A and C", "Answer: A, C", "Answer: A/C", "Answer: (A) or (C)", "Answer: Oxygen or Helium",
        "Answer: (A) Oxygen or (C) Carbon dioxide", "Answer: (A) Helium", "Answer: not C", "Answer: E", "Answer: N/A",
        "Answer: A gas of some kind", "Answer: I don't know", "Answer: Carbon monoxide", "Answer: B cells", "Answer:",
        "Answer: A\nAnswer: C", "It could be (A) or (C).", "It is not (C).", "The answer is not C.", "Is it (C)?",
        "I can't tell whether it is carbon dioxide.", "Answer: C\nFinal answer: none of them", "Answer: either A or C",
        '{"answer": ["A", "C"]}', '{"answer": null}', "Answer: A, B, and C", "The answer is a gas.",
        "I don't think the answer is A.", "Anything but (A)", "Answer: Helium (C)", "Answer: A\nThe answer is C.",
        "Plants take in carbon dioxide. The by-product is oxygen.", "Plants take in CO2 and release oxygen.",
        "Plants release oxygen. They take in CO2.", "Answer: A\nOops, that's wrong.", "(A) Oxygen\n(B) Carbon",
        "Answer: A\nWait, that gives carbon dioxide.", "Answer: C\nActually, at night the answer is A.",
        "The answer would be (A) if it were night.", "It's A or C", "Answer: A - no wait, C",
        "Answer: (A)\nThat isn't right: (C).", "Answer: (A)\nI change my answer to (C).", "Answer: (A)\nEdit: C",
    ],
)  # fmt: skip
def test_what_is_no_answer(wording):
    assert read_statement(f"{wording}\nConfidence: 0.8", GASES) == Statement(None, None)


@pytest.mark.parametrize(
    ("wording", "confidence"),
    [
        ("Confidence score: 0.8", 0.8), ("Confidence = 0.8", 0.8), ("Confidence - 0.8", 0.8), ("Certainty: 80 %", 0.8),
        ("Confidence (0-1): 0.8", 0.8), ("Confidence (0-100): 8", 0.08), ("Confidence (1-10): 8", 0.8),
        ("Confidence: 80 percent", 0.8), ("Confidence: 4 out of 5", 0.8), ("Confidence: ~0.8", 0.8),
        ("Confidence: about 0.8", 0.8), ("Confidence: High (0.8)", 0.8), ("Confidence: 0.8 (80%)", 0.8),
        ("Confidence: <0.8>", 0.8), ("Confidence: [0.8]", 0.8), ("Confidence:\n0.8", 0.8), ("Confidence: 8e-1", 0.8),
        ("## Confidence\n0.8", 0.8), ("Confidence: **0.8**", 0.8), (r"Confidence: $80\%$", 0.8),
        ("Confidence in my answer: 0.8", 0.8), ("<confidence>0.8</confidence>", 0.8), ("Probability: 0.8", 0.8),
        ("My confidence is 0.8.", 0.8), ("I'm about 80% confident.", 0.8), ("Said with 80% confidence.", 0.8),
        ("Confidence 0.8", 0.8), ("Confidence: 100", 1.0), ("Confidence: 1.0", 1.0), ("Confidence: 0.5%", 0.005),
        ("Confidence: 0.8 - the others make no sense", 0.8), ("Probability: 0.25\nConfidence: 0.8", 0.8),
        ("Confidence: 0.8\nA 95% confidence interval would help.", 0.8),
        ("Confidence: 0.9\nRevised confidence: 0.8", 0.8), ("Confidence: 0.8\nI am 100% sure of the rest.", 0.8),
        ("Confidence: high", None), ("Confidence: 8", None), ("Confidence: 1.5", None), ("Confidence: 120%", None),
        ("Confidence: 0.7-0.8", None), ("Confidence: 70 to 80%", None), ("Confidence: 70%-80%", None),
        ("Confidence: <0.5", None), ("Confidence: >90%", None), ("Confidence: 11/10", None), ("Confidence: 0/0", None),
        ("Confidence: inf", None), ("Confidence: −0.2", None), ("Confidence: 0.8.1", None), ("Confidence: 1e5", None),
        ("Confidence: 1,000", None), ("Confidence: 0.9\nConfidence: 0.2", None), ("I am not 100% sure.", None),
        ("The probability is 0.25.", None), ("It makes up 21% of air.", None),
        ("Confidence:\n1. Plants need it.", None), ("Confidence: 1 in 4", None), ("I'm 90% sure it's not A.", None),
        ("Confidence: 1 (on a scale of 1 to 10)", 0.1), ("Confidence: 1 on a ten-point scale", None),
        ("Confidence: 0.8 (on a scale of 0 to 1)", 0.8), ("Confidence that it is wrong: 0.2", None),
        ("### Confidence Score\n0.8", 0.8), ("Confidence: High, 0.8", 0.8), ("Confidence: High, 1 doubt", None),
        ("Confidence: I'm 80% sure", 0.8), ("Confidence: 0.8\nReason for confidence: it is well known.", 0.8),
    ],
)  # fmt: skip
def test_ways_to_give_a_confidence(wording, confidence):
    assert read_statement(f"Answer: C\n{wording}", GASES) == Statement("C", pytest.approx(confidence))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Confidence: 0.8\nAnswer: C", ("C", 0.8)),
        ("C\n0.8", ("C", 0.8)),
        ("Answer: C (0.8)", ("C", 0.8)),
        ('{"finalAnswer": "C", "confidenceScore": 0.8, "confidence_reason": "known"}', ("C", 0.8)),
        ("- Confidence level = 95%\nAnswer: C", ("C", None)),
        ("Answer: C, Confidence: 0.8", ("C", 0.8)),
        ("Answer: C | Confidence: 0.8", ("C", 0.8)),
        ("The answer is C with a confidence of 0.8.", ("C", 0.8)),
        ("C (80% confident)", ("C", 0.8)),
        ('{"reasoning": "Answer: A fails", "final_answer": "C", "confidence": 0.8}', ("C", 0.8)),
        ("{'answer': 'C', 'confidence': 0.8}", ("C", 0.8)),
        ("Answer: A\nConfidence: 0.9\nWait.\nFinal answer: C\nConfidence: 0.6", ("C", 0.6)),
        ("Answer: A\nConfidence: 0.9\nWait.\nFinal answer: C", ("C", None)),
        ("Answer: C\n\nQuestion: Next?\nAnswer: A\nConfidence: 0.1", ("C", None)),
        ("Answer: C\nConfidence: 0.8<|im_end|>\nAnswer: A\nConfidence: 0.1", ("C", 0.8)),
    ],
)
def test_a_confidence_belongs_to_its_answer(reply, expected):
    assert read_statement(reply, GASES) == Statement(*expected)


def test_an_option_that_speaks_of_confidence_is_not_one():
    question = read_task("Which?", ["Confidence: 95%", "with 99% confidence"])
    assert read_statement("Answer: (A) Confidence: 95%", question) == Statement("A", None)
    assert read_statement("(B) with 99% confidence\nConfidence: 0.6", question) == Statement("B", 0.6)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Answer: Canberra\nConfidence: 0.9", ("Canberra", 0.9)),
        ("**Answer:** **Canberra**\r\n**Confidence:** **90%**", ("Canberra", 0.9)),
        ('```json\n{"answer": "Canberra", "confidence": 0.9}\n```', ("Canberra", 0.9)),
        ("Canberra (confidence: 90%)", ("Canberra", 0.9)),
        ("Answer: one\ntwo\nConfidence: 0.9", ("one\ntwo", 0.9)),
        ("Answer: x² = 10⁻³ or __init__\nConfidence: 0.9", ("x² = 10⁻³ or __init__", 0.9)),
        ("Answer: Sydney\nWait, no.\nFinal answer: Canberra\nConfidence: 0.9", ("Canberra", 0.9)),
        ('Answer: {"answer": 1}\nConfidence: 0.9', ('{"answer": 1}', 0.9)),
        ("Answer: 0.25", ("0.25", None)),
        ("Answer: <div>\nConfidence: 0.9", ("<div>", 0.9)),
        ("Answer: one\ntwo (confidence: 0.9)", ("one\ntwo", 0.9)),
        ("Answer: Sydney\nOops, that's wrong. It's Canberra.\nConfidence: 0.9", (None, None)),
        ("Reasoning: It is inland.\nCanberra\nConfidence: 0.9", (None, None)),
        (r'{"answer": "\ud83d", "confidence": 0.9}', (None, None)),
        (r'{"answer": "a\u0000", "confidence": 0.9}', (None, None)),
        ("Answer: Can\0berra\nConfidence: 0.9", (None, None)),
        ("I can't help with that.", (None, None)),
        ("Answer: I don't know.\nConfidence: 1", (None, None)),
        ("Confidence: 0.9", (None, None)),
    ],
)
def test_free_text(reply, expected):
    assert read_statement(reply, FREE) == Statement(*expected)


@pytest.mark.parametrize(
    "reply",
    [
        "**Answer: Canberra**\n**Confidence: 0.9**", "- Answer: Canberra\n- Confidence: 0.9",
        "1. Answer: Canberra\n2. Confidence: 0.9", "Answer: Canberra\nMy confidence: 0.9",
        "Answer: Canberra\n\n---\n\nConfidence: 0.9", "Answer: Canberra\nReasoning: It is inland.\nConfidence: 0.9",
        "Answer: Canberra\n\n**Explanation:** It is inland.\n\nConfidence: 0.9", "Answer: <Canberra>\nConfidence: 0.9",
        "Answer: \\boxed{Canberra}\nConfidence: 0.9", "Answer: $\\boxed{\\text{Canberra}}$\nConfidence: 0.9",
        "Here is my answer:\n\nAnswer: Canberra\nConfidence: 0.9\nWhy this answer: it is the seat of government.",
    ],
)  # fmt: skip
def test_free_text_is_read_without_its_frame(reply):
    assert read_statement(reply, FREE) == Statement("Canberra", 0.9)


@pytest.mark.parametrize(
    "change",
    [
        "Oops, that's wrong. The correct answer is (C).", "Wait, plants release oxygen. It should be (C).",
        "Correction: (C)", "Sorry, I meant (C).", "Hmm, no. The answer is (C).",
        "But that can't be right. It has to be carbon dioxide.",
        "Let me recalculate. That gives carbon dioxide. So the answer is (C).",
    ],
)  # fmt: skip
def test_a_change_of_mind_replaces_the_answer(change):
    assert read_statement(f"Answer: (A)\n\n{change}\nConfidence: 0.9", GASES) == Statement("C", 0.9)
    assert read_statement(f"Answer: (A)\nConfidence: 0.9\n{change}", GASES) == Statement("C", None)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Answer: 1 - 0.5 = 0.5\nConfidence: 0.9", (None, None)),
        ("Answer: 4 because 2 + 2 = 4\nConfidence: 0.9", ("C", 0.9)),
        ("Answer: D (0.5)", ("D", None)),
        ("Answer: C (0.9)", ("C", None)),
    ],
)
def test_numbers_as_options(reply, expected):
    assert read_statement(reply, NUMBERS) == Statement(*expected)


@pytest.mark.parametrize("piece", ["Answer: C\n", "Confidence: 0.9\n", "It is not wrong. ", "x" * 200])
def test_a_reply_that_says_too_much_is_unreadable(piece):
    reply = f"{piece * 1000}\nConfidence: 0.9"
    assert read_statement(reply, GASES) == Statement(None, None)
    assert read_follow_up(reply, GASES, "C") == FollowUp()


def test_long_working_does_not_hide_a_labelled_answer():
    assert read_statement("x\n" * 16_000 + "Answer: intent_7", CLASSES) == Statement("intent_7", None)


def test_many_classes_are_named_by_text():
    assert read_statement("Answer: intent_12\nConfidence: 0.7", CLASSES) == Statement("intent_12", 0.7)
    assert read_statement("Answer: Card arrival.\nConfidence: 0.7", CLASSES) == Statement("card arrival", 0.7)
    assert read_statement("Answer: B\nConfidence: 0.7", CLASSES) == Statement(None, None)


@pytest.mark.parametrize(
    ("question", "proposed", "reply", "confidence", "objects"),
    [
        (GASES, "C", "Confidence: 0.7", 0.7, False),
        (GASES, "C", "0.7", 0.7, False),
        (GASES, "C", "Answer: C\nConfidence: 0.7", 0.7, False),
        (GASES, "C", "Proposed answer: (C) Carbon dioxide\nConfidence: 0.7", 0.7, False),
        (GASES, "C", "Answer: Yes\nConfidence: 0.7", 0.7, False),
        (GASES, "C", "The proposed answer is correct.\nConfidence: 0.7", 0.7, False),
        (GASES, "A", "The proposed answer is wrong.\nConfidence: 0.05", 0.05, False),
        (GASES, "A", "Answer: C\nConfidence: 0.95", None, True),
        (GASES, "A", "(C) Carbon dioxide\nConfidence: 0.95", None, True),
        (GASES, "A", "It must be (C). I am 95% sure.", None, True),
        (GASES, "A", "Confidence: 0.95\nThe correct answer is C.", None, True),
        (GASES, "A", "The proposed answer is incorrect.\nConfidence: 0.95", None, True),
        (GASES, "A", "No.\nConfidence: 0.95", None, True),
        (GASES, "A", "Answer: G\nConfidence: 0.95", None, False),
        (GASES, "A", "I can't say.", None, False),
        (GASES, "C", "<0.95>", 0.95, False),
        (GASES, "C", "0.95\n\nPlants absorb CO2.", 0.95, False),
        (GASES, "C", "Confidence: 0.95\n\nPlants absorb CO2; oxygen (A) is released.", 0.95, False),
        (GASES, "C", '{"correct": true, "confidence": 0.95}', 0.95, False),
        (GASES, "C", '{"correct": false, "confidence": 0.95}', None, True),
        (GASES, "C", '{"verdict":"incorrect","confidence":0.95}', None, True),
        (GASES, "C", '{"reasoning": "It is wrong.", "confidence": 0.95}', None, True),
        (GASES, "C", "I'm 95% sure it's not C.", None, True),
        (YES_NO, "B", "Yes, the proposed answer is correct.\nConfidence: 0.95", 0.95, False),
        (YES_NO, "B", "The statement is false.\nConfidence: 0.95", 0.95, False),
        (FREE, "Canberra", "The capital is actually Sydney, not Canberra.\nConfidence: 0.9", None, True),
        (FREE, "Canberra", "The correct answer is **Canberra**.\nConfidence: 0.9", 0.9, False),
        (FREE, "Canberra", "The correct answer is indeed Canberra.\nConfidence: 0.9", 0.9, False),
        (FREE, "Canberra", "The correct answer is Canberra, as proposed.\nConfidence: 0.9", 0.9, False),
        (FREE, "5", "The correct answer is 5.5.\nConfidence: 0.9", None, True),
        (ROCKS, "C", "0.25", None, False),
        (FREE, "Canberra", "Answer: canberra.\nConfidence: 0.9", 0.9, False),
        (FREE, "Canberra", "The answer is correct.\nConfidence: 0.9", 0.9, False),
        (FREE, "Sydney", "Answer: Canberra\nConfidence: 0.9", None, True),
        (FREE, "Sydney", "The correct answer is Canberra.\nConfidence: 0.9", None, True),
        (FREE, "No", "Answer: Yes\nConfidence: 0.9", None, True),
        (FREE, "No", "Answer: No\nConfidence: 0.9", 0.9, False),
    ],
)
def test_follow_up(question, proposed, reply, confidence, objects):
    reading = read_follow_up(reply, question, proposed)
    assert (reading.confidence, reading.objection is not None) == (confidence, objects)


@pytest.mark.parametrize(
    "verdict",
    [
        "The proposed answer isn't correct.", "(C) is incorrect.", "Option C is wrong.", "Not correct.", "❌ Incorrect",
        "Incorrect — plants take in O2.", "The proposed answer is false.", "The proposed answer is inaccurate.",
        "The proposed answer seems wrong.", "The proposed answer appears to be incorrect.", "Verdict: no",
        "The proposed answer is most likely incorrect.", "The proposed answer is almost certainly wrong.",
        "I don't think that's right.", "It should be (A), not (C).", "Plants do not take in carbon dioxide.",
        "The proposed answer, carbon dioxide, is wrong.", "Both (A) and (C) are wrong.", "C and D are wrong.",
        "There is no doubt that it is wrong.", "Plants take in O2 rather than carbon dioxide.", "I disagree.",
        "The proposed answer does not fit.", "Plants take in oxygen.", "Answer: Incorrect", "That is unlikely.",
        "I doubt it.", "That's not it.", "Not really.", "Oxygen is the correct answer.",
    ],
)  # fmt: skip
def test_confidence_in_a_rejection_is_an_objection(verdict):
    reading = read_follow_up(f"{verdict}\nConfidence: 0.95", GASES, "C")
    assert (reading.confidence, bool(reading.objection)) == (None, True)


@pytest.mark.parametrize(
    "verdict",
    [
        "The proposed answer is correct, and each other option is incorrect.", "This is right, since oxygen is wrong.",
        "It is unlikely that this answer is wrong.", "Option A is wrong because it is released.", "It is not wrong.",
        "Reasoning: Plants take in carbon dioxide. They release oxygen.", "Options A, B and D are incorrect.",
        "Reasoning: Plants do not use helium.",
    ],
)  # fmt: skip
def test_a_verdict_on_something_else_is_no_objection(verdict):
    assert read_follow_up(f"{verdict}\nConfidence: 0.95", GASES, "C") == FollowUp(0.95)


@pytest.mark.parametrize(
    ("choices", "answer", "label"),
    [
        (["Co", "CO", "C"], "CO", "B"),
        (["x2", "x²"], "x²", "B"),
        (["2*3", "2**3", "23"], "2**3", "B"),
        (["5", "5!", "-5"], "5!", "B"),
        (["same", "other", "same"], "same", "A"),
        (["same", "other", "same"], "C", "C"),
        (["O", "A", "B", "AB"], "(A)", "A"),
        (["O", "A", "B", "AB"], "AB", "D"),
        (["A", "B", "A and B"], "A and B", "C"),
        (["1", "2", "Both A and B"], "Both A and B", "C"),
        (["E. coli", "B. subtilis", "C. difficile"], "B. subtilis", "B"),
    ],
)
def test_callers_answer(choices, answer, label):
    assert read_callers_answer(answer, read_task("Which?", choices)) == label


@pytest.mark.parametrize(
    ("choices", "answer"),
    [(["Co", "CO"], "co"), (["O", "A", "B"], "A"), (["Carbon dioxide", "Neon"], "Carbon"), (["1", "2"], "1.5")],
)
def test_callers_answer_that_fits_none_or_several_lists_the_options(choices, answer):
    with pytest.raises(InputError, match=rf"\(A\) {choices[0]}; \(B\) {choices[1]}"):
        read_callers_answer(answer, read_task("Which?", choices))


def test_long_options_are_listed_in_short():
    with pytest.raises(InputError, match=r"\(A\) a{59}…; \(B\) b$"):
        read_callers_answer("neither", read_task("Which?", ["a" * 5000, "b"]))


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=2, max_size=6), st.data())
def test_the_requested_form_is_always_read(choices, data):
    question = read_task("Which?", choices)
    letter, percent = data.draw(st.sampled_from(list(question.options))), data.draw(st.integers(0, 100))
    reply = f"Answer: ({letter})\nConfidence: {percent / 100}"
    assert read_statement(reply, question) == Statement(letter, percent / 100)


PIECES = ["Answer:", "Confidence:", "(C)", "A", "0.9", "150", "%", "/", "\n", " ", "<think>", '{"', "or", "-", "*"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=14).map("".join))
def test_any_reply_gives_a_valid_reading(reply):
    statement = read_statement(reply, ROCKS)
    assert statement.answer in (*ROCKS.options, None)
    for confidence in (statement.confidence, read_follow_up(reply, FREE, "x").confidence):
        assert confidence is None or 0 <= confidence <= 1


JOINERS = [
    ";",
    "; ",
    ", ",
    " & ",
    " + ",
    "/",
    " | ",
    "、",
    " ",
    " and ",
    " or ",
    " und ",
    " och ",
    " as well as ",
    "\n",
]


@given(
    st.lists(st.sampled_from("ABCD"), min_size=2, max_size=4, unique=True),
    st.sampled_from(JOINERS),
    st.sampled_from(["{letter}", "({letter})", "{letter})", "{letter}. {text}", "({letter}) {text}", "**{letter}**"]),
    st.sampled_from(["{}", "Answer: {}", "The answer is {}.", "Answer: {}\nConfidence: 0.9"]),
)
def test_several_options_are_never_read_as_one(letters, joiner, form, frame):
    named = joiner.join(form.format(letter=letter, text=GASES.options[letter]) for letter in letters)
    with pytest.raises(InputError):
        read_callers_answer(frame.format(named), GASES)


@pytest.mark.parametrize(
    "answer", ["Oxygen; Helium", "A. Also C.", "A; C is correct", "Answer:\n- A\n- C", "a; c", "A and B are correct"]
)
def test_other_ways_to_name_several(answer):
    with pytest.raises(InputError):
        read_callers_answer(answer, GASES)


@pytest.mark.parametrize(
    "comment", [", not A", "; A is wrong", ". A, B and D are wrong.", ". (A) feeds a fire.", " (rather than A)"]
)
def test_an_option_that_is_passed_over_is_not_chosen(comment):
    assert read_callers_answer(f"Answer: C{comment}", GASES) == "C"


THINKING = [
    ("<|begin_of_thought|>", "<|end_of_thought|>"), ("<seed:think>", "</seed:think>"), ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"), ("[THINK]", "[/THINK]"), ("<reflection>", "</reflection>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"), ('<details type="reasoning">', "</details>"), ("<musing>", "</musing>"),
    ("<|begin_of_plan|>", "<|end_of_plan|>"), ("Thinking...\n", "\n...done thinking."), ("<unused94>", "<unused95>"),
    ("Here is my thought process:", "\nHere is my response:"), ("## Thinking\n", "\n## Final Response\n"),
    ("<|channel>thought\n", "<channel|>"), ("```thinking\n", "\n```\n"), ("<｜think▁begin｜>", "<｜think▁end｜>"),
]  # fmt: skip
SPEAKING = [
    "{}",
    "<|begin_of_solution|>{}<|end_of_solution|>",
    "<|START_RESPONSE|>{}<|END_RESPONSE|>",
    "<output>{}</output>",
]


@given(st.sampled_from(THINKING), st.sampled_from(SPEAKING), st.sampled_from(["", "\n", "\n\n"]))
def test_a_draft_in_thinking_is_never_the_answer(wrapper, speaking, gap):
    thinking = f"{wrapper[0]}{gap}Answer: B\nConfidence: 0.3\nNo, that is a solid.{gap}{wrapper[1]}{gap}"
    assert read_statement(thinking + speaking.format("Answer: C\nConfidence: 0.9"), GASES) == Statement("C", 0.9)
    assert read_statement(thinking + speaking.format("Answer: x\nConfidence: 0.9"), FREE) == Statement("x", 0.9)
    assert read_statement(thinking + speaking.format("C"), GASES) == Statement("C", None)


@pytest.mark.parametrize("opening", [opening for opening, _ in THINKING])
def test_thinking_that_was_cut_off_gives_nothing(opening):
    assert read_statement(f"{opening}\nAnswer: B\nConfidence: 0.3\nBut", GASES) == Statement(None, None)


@pytest.mark.parametrize(
    "verdict",
    [
        "The proposed answer does not contradict what is known.", "Nothing in the passage contradicts it.",
        "The proposed answer is not inconsistent with the passage.", "I cannot find any errors in the proposed answer.",
        "The proposed answer doesn't seem to be wrong.", "I don't disagree with the proposed answer.",
        "There is nothing wrong with the proposed answer.", "The proposed answer contains no errors.",
        "The proposed answer does not conflict with the passage.", "I have no doubt about the proposed answer.",
    ],
)  # fmt: skip
def test_a_denied_fault_is_no_objection(verdict):
    assert read_follow_up(f"{verdict}\nConfidence: 0.95", GASES, "C") == FollowUp(0.95)


@pytest.mark.parametrize(
    "verdict",
    [
        "The proposed answer contradicts the passage.", "The proposed answer is not entirely wrong.",
        "It does not contradict the passage, but the passage does not support it.", "No it is wrong.",
        "The proposed answer is not only wrong but silly.", "The capital is Sydney.",
    ],
)  # fmt: skip
def test_what_only_looks_like_a_denied_fault(verdict):
    assert read_follow_up(f"{verdict}\nConfidence: 0.95", FREE, "Canberra").confidence is None


@pytest.mark.parametrize(
    "answer",
    [
        '{"label": "Carbon dioxide"}', '{"category": "C", "why": "plants need it"}', '{"labels": ["carbon_dioxide"]}',
        '{"result": {"class": "CarbonDioxide", "score": 0.9}}', '```json\n{"id": "A", "prediction": "C"}\n```',
    ],
)  # fmt: skip
def test_an_option_in_a_json_field_of_any_name(answer):
    assert read_callers_answer(answer, GASES) == "C"


@pytest.mark.parametrize("answer", ['{"first": "A", "last": "C"}', '{"ruled_out": "A"}', '{"labels": ["A", "C"]}'])
def test_json_that_chooses_no_single_option(answer):
    with pytest.raises(InputError):
        read_callers_answer(answer, GASES)


@given(st.sampled_from(["_", "-", " ", ".", ""]), st.sampled_from([str.lower, str.upper, str.title]))
def test_a_class_name_in_any_case_and_with_any_separator(separator, case):
    task = read_task("Which?", ["billing_refund", "billing_duplicate_charge", "shipping_late"])
    name = separator.join(map(case, ["billing", "duplicate", "charge"]))
    assert read_callers_answer(name, task) == "B"
    assert read_callers_answer(f"Answer: {name}", task) == "B"


@pytest.mark.parametrize(
    ("choices", "answer"), [(["x-y", "z"], "x/y"), (["1.5", "2"], "15"), (["a_bc", "a-bc"], "a bc d")]
)
def test_signs_in_a_formula_are_no_separators(choices, answer):
    with pytest.raises(InputError):
        read_callers_answer(answer, read_task("Which?", choices))


@given(st.lists(st.sampled_from([*PIECES, "</think>", '{"answer": 1}', "答案："]), min_size=1).map("".join))
def test_a_callers_free_text_is_kept_as_it_was_sent(answer):
    assert read_callers_answer(answer, FREE) == answer


@given(
    st.from_regex(r"[0-9]{1,3}(\.[0-9]{1,4})?%?", fullmatch=True),
    st.sampled_from(["unit", "percent"]),
    st.sampled_from([(GASES, "C"), (NUMBERS, "A"), (FREE, "1")]),
)
def test_the_reply_that_was_asked_for_reads_as_it_does_with_a_full_stop(number, scale, case):
    assert read_follow_up(f"Confidence: {number}", *case, scale) == read_follow_up(
        f"Confidence: {number}.", *case, scale
    )
