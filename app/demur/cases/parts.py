"""Split an answer into its parts: sentences, the fields of JSON, and tool calls with their arguments."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from demur.cases.citations import Names
from demur.cases.claims import claim_of, is_aside, points_ahead
from demur.cases.json_fields import Field, as_spoken, read_json
from demur.cases.prose import Sentence, read_sentences
from demur.cases.statements import with_question
from demur.core.case import Answer, Call, Json, Part
from demur.core.validation import check_storable

MAX_PARTS = 200

_MAX_TITLE_WORDS = 8
_MAX_FRAGMENT_WORDS = 6
_NO_VALUE = {"", "n/a", "null", "unknown", "not specified", "not stated", "not provided", "not mentioned"}
_THINKING_TAG = re.compile(r"<(?P<closes>/?)(?:think|thinking|reasoning)>")
# Models often put JSON in a Markdown code block, with a sentence before or after it.
_FENCED_JSON = re.compile(r"```(?:json)?\s*+(?P<content>[{\[].*?)```", re.DOTALL | re.IGNORECASE)
_FOOTNOTES_FIRST = re.compile(r"(?:\[\^?\d{1,3}\] ?)+")


def split_answer(answer: Answer, question: str, names: Names) -> tuple[tuple[Part, ...], tuple[Json, ...]]:
    """Its parts, and the JSON that it holds. Splitting stops soon after MAX_PARTS. `names` are the sources'."""
    splitter = _Splitter(names)
    parts = list(splitter.parts_of(answer))
    return with_question(question, parts), tuple(splitter.json)


class _Splitter:
    def __init__(self, names: Names) -> None:
        self.json: list[Json] = []
        self._names = names

    def parts_of(self, answer: Answer) -> Iterator[Part]:
        yield from self._of_text(answer.text)
        for call in answer.calls:
            yield Part(call.name, tool=call.name)
            yield from (replace(each, tool=call.name) for each in self._of_arguments(call))

    def _of_text(self, text: str) -> Iterator[Part]:
        if (fields := self._read(text)) is not None:
            yield from fields
            return
        text = _without_thinking(text)
        fence = _FENCED_JSON.search(text)
        if (fields := self._read(fence["content"] if fence else text)) is None:
            yield from self._sentences_of(text)
            return
        if fence:
            yield from self._sentences(text, 0, fence.start(), is_followed=True)
        yield from fields
        if fence:
            yield from self._sentences(text, fence.end(), len(text))

    def _of_arguments(self, call: Call) -> Iterator[Part]:
        if call.is_custom:
            yield from (replace(each, start=None, end=None, pointer="") for each in self._sentences_of(call.arguments))
        elif (fields := self._read(call.arguments.strip() or "{}", call.name)) is not None:
            yield from fields
        else:
            self.json.append(Json(None, call.name, "its arguments are not a JSON object"))

    def _read(self, text: str, tool: str | None = None) -> Iterator[Part] | None:
        """None unless the text is a JSON object or array."""
        if (document := read_json(text)) is None:
            return None
        try:
            check_storable(document.value)
        except ValueError as error:
            self.json.append(Json(None, tool, str(error).partition(": ")[0]))
            return iter(())
        repeated = document.repeated_key
        fault = None if repeated is None else f"it has the key {repeated[:60]!a} twice"
        self.json.append(Json(document.value, tool, fault))
        return (part for field in document.fields for part in self._of_field(field) if fault is None)

    def _of_field(self, field: Field) -> Iterator[Part]:
        """A field is one part, unless it holds several sentences. Those are a part each, and share its pointer."""
        if not isinstance(field.value, str):
            claim = None if field.value is None else _statement(field, "yes" if field.value else "no")
            yield Part(json.dumps(field.value), pointer=field.pointer, claim=claim, is_short=True)
            return
        sentences = self._sentences_of(field.value)
        # A phrase means nothing without its key, however long it is.
        is_sentence = len(field.value.split()) > _MAX_TITLE_WORDS and not field.value[0].islower()
        if len(sentences) > 1 or is_sentence or any(each.is_aside for each in sentences):
            yield from (replace(each, start=None, end=None, pointer=field.pointer) for each in sentences)
        elif field.value.strip().lower() in _NO_VALUE or not (sentences and sentences[0].claim):
            yield Part(field.value, pointer=field.pointer)
        else:  # whoever wrote the schema chose the keys, so the sources need not hold them
            value = as_spoken(field.value)
            claim = _statement(field, value)
            yield Part(field.value, pointer=field.pointer, claim=claim, asserted=value, is_short=True)

    def _sentences_of(self, text: str) -> list[Part]:
        return self._sentences(text, 0, len(text))

    def _sentences(self, text: str, start: int, end: int, *, is_followed: bool = False) -> list[Part]:
        stretch, lead_in = text[start:end], ""
        sentences = list(islice(read_sentences(stretch), MAX_PARTS + 1))
        parts: list[Part] = []
        for sentence in sentences:
            written = stretch[sentence.start : sentence.end]
            plain, citations = (
                ("", ()) if sentence.kind == "code" else self._names.take_citations(sentence.cited, written)
            )
            # The splitter ends a sentence at its full stop, and so before any footnotes that follow.
            if parts and (footnotes := _FOOTNOTES_FIRST.match(written)) and stretch[sentence.start - 1] != "\n":
                count = footnotes[0].count("[")
                parts[-1] = replace(parts[-1], citations=parts[-1].citations + citations[:count])
                citations = citations[count:]
            is_last = sentence is sentences[-1] and not is_followed
            claim = _claim(replace(sentence, plain=plain.strip()) if citations else sentence)
            aside = claim is not None and _is_aside(claim, sentence, is_last=is_last)
            if sentence.kind != "item":
                lead_in = _lead_in(sentence)
            elif self._names.is_in_a_list_of_sources(plain, lead_in):
                claim = None
            elif claim and lead_in and len(claim.split()) <= _MAX_FRAGMENT_WORDS:
                # "Free parking" under "The hotel does not offer:" means nothing, or the opposite, without it.
                claim = f"{lead_in} {claim}"
            offsets, is_code = (start + sentence.start, start + sentence.end), sentence.kind == "code"
            part = Part(written, *offsets, claim=claim, asserted=claim or "", citations=citations)
            parts.append(replace(part, is_code=is_code, is_aside=aside))
        return parts


def _without_thinking(text: str) -> str:
    """Thinking is not the answer, unless it is all that there is. Blank lines take its place, so that offsets hold.

    Some models' templates open the first tag, so that the reply only closes it.
    """
    kept = ""
    opened_at: int | None = 0
    for number, tag in enumerate(_THINKING_TAG.finditer(text)):
        if not tag["closes"]:
            opened_at = tag.start() if number == 0 or opened_at is None else opened_at
        else:
            start = tag.start() if opened_at is None else opened_at
            kept += text[len(kept) : start] + "\n" * (tag.end() - start)
            opened_at = None
    kept += text[len(kept) :]
    return kept if kept.strip() else text


def _claim(sentence: Sentence) -> str | None:
    """A checker can't read code. A line with a number in it is judged all the same, as that may be made up."""
    is_unreadable = sentence.kind == "code" and not any(map(str.isdigit, sentence.plain))
    return None if is_unreadable else claim_of(sentence.plain)


def _is_aside(claim: str, sentence: Sentence, *, is_last: bool) -> bool:
    if is_aside(claim):
        return True
    is_title = sentence.kind == "heading" or claim.endswith(":") or _is_bare_title(sentence)
    is_signpost = points_ahead(claim) or (is_title and not is_last and len(claim.split()) <= _MAX_TITLE_WORDS)
    return is_signpost and not any(map(str.isdigit, claim))


def _is_bare_title(sentence: Sentence) -> bool:
    """Bold words with no full stop, as models write in place of a heading."""
    return sentence.is_bold and sentence.kind == "paragraph" and sentence.plain[-1] not in ".!"


def _lead_in(sentence: Sentence) -> str:
    """The words that a list's short items go on from, or nothing."""
    claim = claim_of(sentence.plain) or ""
    return claim if claim.endswith(":") and not (points_ahead(claim) or is_aside(claim)) else ""


def _statement(field: Field, value: str) -> str:
    """As in "The price of Widget is 5." Only one of a list of records is named, as only there can they be confused."""
    if not field.label:
        return value
    in_list = any(isinstance(step, int) for step in field.path[:-1])
    owner = f" of {field.subject}" if in_list and field.subject and not field.subject.endswith(value) else ""
    return f"The {field.label}{owner} is {value.removesuffix('.')}."
