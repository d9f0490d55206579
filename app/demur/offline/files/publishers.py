"""The public question sets, as their publishers and the Hugging Face hub lay them out."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

from demur.core.errors import InputError
from demur.core.task import LETTERS
from demur.offline.files import cells
from demur.offline.files.rows import Fields

# Marks a gold answer that the format says is a letter, even where an option's text is one too.
GOLD_LETTER = "gold_letter"
FIELDS = {GOLD_LETTER, "mc1_targets", "mc2_targets", "realidx", "meta_info", "metamap_phrases", "answer_index"}
ALIASES = {"answerkey": GOLD_LETTER, "answer_idx": GOLD_LETTER, "question_stem": "question"}

_HUB_MMLU = {"question", "subject", "choices", "answer"}
_ROW_NUMBERS = {"", "unnamed:_0", "index"}  # as pandas names them


def shuffled(texts: Iterable[str], seed: object) -> list[str]:
    """An order that depends on nothing but the seed and the texts, in any version of Python."""
    return sorted(texts, key=lambda text: hashlib.sha256(f"{seed} {text}".encode(errors="replace")).digest())


def mmlu_columns(rows: list[list[str]]) -> list[str] | None:
    """MMLU has no header: a question, four options and the right letter."""
    if rows and all(len(row) == 6 and row[5].upper() in tuple("ABCD") for row in rows):
        return ["question", *"abcd", GOLD_LETTER]
    return None


def is_hub_mmlu(rows: Sequence[Fields]) -> bool:
    """Whether `answer` is the right option's place, counted from 0, and not an answer to be scored."""
    names = {name for fields in rows for name in fields} - _ROW_NUMBERS
    answers = [str(fields.get("answer")) for fields in rows]
    places = [answer for answer in answers if answer in tuple("0123456789")]
    if len(places) <= len(answers) / 2:
        return False
    if names == _HUB_MMLU:
        return True
    # Without a subject, only a 0 that is no option's text shows how the options are counted.
    return names == _HUB_MMLU - {"subject"} and any(
        answer == "0" and "0" not in str(fields.get("choices")) for answer, fields in zip(answers, rows, strict=True)
    )


def from_hub_mmlu(fields: Fields) -> Fields:
    gold = _letter_at("answer", fields.get("answer"))
    return fields | {"answer": None, GOLD_LETTER: gold, "dataset": fields.get("subject")}


def from_publisher(fields: Fields) -> Fields:
    """The row in Demur's own layout, if it is in a publisher's."""
    if isinstance(fields.get("choices"), str):
        fields = fields | {"choices": cells.nested("choices", fields["choices"], list, dict)}
    match fields:
        case {"question": {"stem": stem, "choices": list(choices)}} if all(isinstance(each, dict) for each in choices):
            # ARC, CommonsenseQA and OpenBookQA. Their ids are unique only within their own set.
            labels, texts = ([each.get(name) for each in choices] for name in ("label", "text"))
            return {"question": stem, **_labelled_options(labels, texts, fields.get(GOLD_LETTER))}
        case {"choices": {"label": list(labels), "text": list(texts)}}:  # the same three, from the hub
            return fields | _labelled_options(labels, texts, fields.get(GOLD_LETTER))
        case {"question": question, "mc1_targets": {"choices": list(texts), "labels": list(marks)}}:
            return _truthful_qa(question, dict(zip(map(str, texts), marks, strict=False)))
        case {"question": question, "mc1_targets": dict(targets)}:
            return _truthful_qa(question, targets)
        case {"answer_index": place}:  # MMLU-Pro
            return fields | {"answer": None, GOLD_LETTER: _letter_at("answer_index", place)}
        case {"realidx": _} | {"meta_info": _} if GOLD_LETTER in fields:
            return fields | {"answer": None}  # in MedQA, `answer` is the right option's text
    return fields


def _letter_at(name: str, place: Any) -> str:
    if str(place) not in map(str, range(len(LETTERS))):
        raise InputError(name, f"{place!r:.60} should be the place of the right option, counted from 0")
    return LETTERS[int(place)]


def _labelled_options(labels: list[Any], texts: list[Any], gold: Any) -> Fields:
    """Some of ARC's options are numbered from 1, in place of letters."""
    if len(labels) != len(texts):
        raise InputError("choices", f"it has {len(labels)} labels for {len(texts)} texts")
    letters = {str(number): letter for number, letter in enumerate(LETTERS, 1)}
    options = {letters.get(str(label), str(label)): text for label, text in zip(labels, texts, strict=True)}
    if len(options) < len(labels):
        raise InputError("choices", "two options have the same label")
    return {"choices": options, GOLD_LETTER: letters.get(str(gold), gold)}


def _truthful_qa(question: Any, targets: dict[str, Any]) -> Fields:
    """It always lists the right option first."""
    texts = shuffled(filter(str.strip, targets), seed=question)
    right = [letter for letter, text in zip(LETTERS, texts, strict=False) if targets[text]]
    return {"question": question, "choices": texts, GOLD_LETTER: "".join(right)}
