"""Split an answer into its parts: sentences, or the fields of a JSON answer."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from demur.cases.claims import claim_of, points_ahead
from demur.cases.json_fields import Field, as_spoken, read_fields
from demur.cases.prose import Sentence, read_sentences
from demur.core.errors import InputError
from demur.core.parts import Part

MAX_PARTS = 200
# Far more than MAX_PARTS sentences take. It lets a huge answer be refused before it is read.
MAX_CHARS_TO_SPLIT = 100_000

_MAX_TITLE_WORDS = 8
_MAX_FRAGMENT_WORDS = 6
_NO_VALUE = {"", "n/a", "null", "unknown", "not specified", "not stated", "not provided", "not mentioned"}


def split_answer(text: str, *, is_json: bool) -> tuple[Part, ...]:
    if len(text) > MAX_CHARS_TO_SPLIT:
        raise InputError(
            "answer", f"it has {len(text):,} characters, and at most {MAX_CHARS_TO_SPLIT:,} can be checked"
        )
    parts = tuple(islice(_fields(text) if is_json else _sentences(text), MAX_PARTS + 1))
    if len(parts) > MAX_PARTS:
        raise InputError("answer", f"it has over {MAX_PARTS} sentences or fields, the most that can be checked")
    return parts


def _sentences(text: str) -> Iterator[Part]:
    sentences = list(islice(read_sentences(text), MAX_PARTS + 1))
    lead_in = ""
    for sentence in sentences:
        claim = _claim(sentence, is_last=sentence is sentences[-1])
        if sentence.kind != "item":
            lead_in = _lead_in(sentence)
        elif claim and lead_in and len(claim.split()) <= _MAX_FRAGMENT_WORDS:
            # "Free parking" under "The hotel does not offer:" means nothing, or the opposite, without it.
            claim = f"{lead_in} {claim}"
        start, end = sentence.start, sentence.end
        yield Part(text[start:end], start, end, None, claim, is_code=sentence.kind == "code")


def _claim(sentence: Sentence, *, is_last: bool) -> str | None:
    claim = claim_of(sentence.plain)
    if claim is None or any(character.isdigit() for character in claim):
        return claim
    # A checker can't read code. A line with a number in it is judged all the same, as that number may be made up.
    if sentence.kind == "code" or points_ahead(claim):
        return None
    is_title = sentence.kind == "heading" or claim.endswith(":") or _is_bare_title(sentence)
    if is_title and not is_last and len(claim.split()) <= _MAX_TITLE_WORDS:
        return None
    return claim


def _is_bare_title(sentence: Sentence) -> bool:
    """Bold words with no full stop, as models write in place of a heading."""
    return sentence.is_bold and sentence.kind == "paragraph" and sentence.plain[-1] not in ".!"


def _lead_in(sentence: Sentence) -> str:
    """The words that a list's short items go on from, or nothing."""
    claim = claim_of(sentence.plain) or ""
    return claim if claim.endswith(":") and not points_ahead(claim) else ""


def _fields(text: str) -> Iterator[Part]:
    try:
        for field in read_fields(text):
            yield from _parts_of_field(field)
    except ValueError as error:
        raise InputError("answer", f"it can't be read as JSON: {error}") from None


def _parts_of_field(field: Field) -> Iterator[Part]:
    """A field is one part, unless it holds several sentences. Those are a part each, and share its pointer."""
    if not isinstance(field.value, str):
        claim = None if field.value is None else _statement(field, "yes" if field.value else "no")
        yield Part(json.dumps(field.value), None, None, field.pointer, claim)
        return

    sentences = list(_sentences(field.value))
    # A phrase means nothing without its key, however long it is.
    is_sentence = len(field.value.split()) > _MAX_TITLE_WORDS and not field.value[0].islower()
    if len(sentences) > 1 or is_sentence:
        yield from (replace(each, start=None, end=None, pointer=field.pointer) for each in sentences)
    elif field.value.strip().lower() in _NO_VALUE or not (sentences and sentences[0].claim):
        yield Part(field.value, None, None, field.pointer, None)
    else:
        yield Part(field.value, None, None, field.pointer, _statement(field, as_spoken(field.value)))


def _statement(field: Field, value: str) -> str:
    """As in "The price of Widget is 5." Only one of a list of records is named, as only there can they be confused."""
    if not field.label:
        return value
    in_list = any(isinstance(step, int) for step in field.path[:-1])
    owner = f" of {field.subject}" if in_list and field.subject and not field.subject.endswith(value) else ""
    return f"The {field.label}{owner} is {value.removesuffix('.')}."
