"""Read prose, tables and JSON as units: the sentences and facts from which evidence is put together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

from demur.cases.json_fields import Field, as_spoken, read_json
from demur.cases.prose import Sentence, count_tokens, read_sentences
from demur.cases.tables import Table
from demur.cases.values import Value, values_in
from demur.cases.words import terms_of, words_of
from demur.core.case import Source
from demur.core.findings import Span
from demur.runtime.threads import stop_if_abandoned
from demur.signals.grounding.flags import Flag, State
from demur.signals.grounding.outline import read_outline

_STATES: dict[str | bool | None, State] = {
    True: "yes",
    "yes": "yes",
    False: "no",
    "no": "no",
    "none": "no",
    None: "unknown",
}
_STATE_IN_WORDS = {"yes": "Has {}.", "no": "No {}.", "unknown": "The {} is unknown."}
_SECOND_PERSON = {
    **dict.fromkeys(("i", "me", "we"), "you"),
    **dict.fromkeys(("my", "our"), "your"),
    **dict.fromkeys(("i am", "i'm", "we're"), "you are"),
    **dict.fromkeys(("i've", "we've"), "you have"),
    "i was": "you were",
}
_FIRST_PERSON = re.compile(r"\b(?:I am|I was|I['’](?:m|ve)|we['’](?:re|ve)|I|me|my|we|our)\b", re.IGNORECASE | re.ASCII)
_NO_FACT = re.compile(
    r"\?\W*$|\b(?:heard|told|tell me|read|said|says|think|thought|believe|assume|guess|understand|know)\b",
    re.IGNORECASE,
)
_MAX_TITLE_TOKENS = 40
_MAX_VALUE_TOKENS = 30
_MAX_NAME_TOKENS = 6
_TICKS = dict.fromkeys("✓✔☑✅Y", "yes") | dict.fromkeys("✗✘✕❌N", "no")
_MAX_SHARING_KEYS = 7
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.")


@dataclass(frozen=True)
class Unit:
    """`text` is what the checker reads. `headings` are the titles, the speaker or the record that it stands under.

    `also_known_by` are words that find it, and that the checker does not read: the rest of a table's row, say.
    """

    span: Span
    text: str
    headings: tuple[str, ...]
    also_known_by: str = ""
    is_data: bool = False
    flag: Flag | None = None
    language: str = "en"

    @cached_property
    def values(self) -> list[Value]:
        return values_in(self.text, self.language)

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_of(self.text, self.values)


def read_units(sources: Sequence[Source], languages: Sequence[str], *, takes_requests: bool = False) -> list[Unit]:
    """Retrieved passages often overlap. What is said twice is kept once, as it would only crowd out other evidence.

    With `takes_requests`, all that a user wrote counts, as it does for a value to extract or an argument.
    """
    units: dict[tuple[tuple[str, ...], str], Unit] = {}
    for place, (source, language) in enumerate(zip(sources, languages, strict=True)):
        if source.kind == "instruction":
            continue
        found = _units_of(place, source)
        for unit in found if source.kind == "document" or takes_requests else _about_the_user(found, language):
            stop_if_abandoned()
            units.setdefault((unit.headings, unit.text), replace(unit, language=language))
    return list(units.values())


def _units_of(place: int, source: Source) -> Iterator[Unit]:
    text, title = source.text, source.title if count_tokens(source.title) <= _MAX_TITLE_TOKENS else ""
    document = read_json(text)
    units = _data_units(place, text, document.fields) if document and document.fields else _prose_units(place, text)
    return (replace(each, headings=(title, *each.headings)) for each in units) if title else units


def _about_the_user(units: Iterator[Unit], language: str) -> Iterator[Unit]:
    """What users state of themselves, put as an answer would say it back to them."""
    for unit in units:
        if language == "en" and _FIRST_PERSON.search(unit.text) and not _NO_FACT.search(unit.text):
            text = _FIRST_PERSON.sub(lambda word: _SECOND_PERSON[word[0].lower().replace("’", "'")], unit.text)
            yield replace(unit, text=text)


def _prose_units(passage: int, text: str) -> Iterator[Unit]:
    for placed in read_outline(text):
        if isinstance(sentence := placed.content, Sentence):
            yield Unit((passage, sentence.start, sentence.end), _with_a_stop(sentence.plain), placed.headings)
        else:
            yield from _cells(passage, sentence, placed.headings)


def _with_a_stop(text: str) -> str:
    """Without one, a line would run into the next."""
    return f"{text}." if text[-1:].isalnum() or text.endswith(("%", ")", "€")) else text


def _cells(passage: int, table: Table, headings: tuple[str, ...]) -> Iterator[Unit]:
    """Each cell is a fact of its own, with its row's name and its column's."""
    columns = table.head.cells
    if len(columns) == 2:  # its first row may be a fact like the others
        yield Unit((passage, table.head.start, table.head.end), f"{': '.join(columns)}.", headings, is_data=True)
    for row in table.rows:
        span = passage, row.start, row.end
        # A rank, a date or a number does not name a row as well as the words beside it.
        naming = 2 if len(row.cells) > 2 and row.cells[1][:1].isalpha() and not row.cells[0][:1].isalpha() else 1
        name, cells = " ".join([columns[0], *row.cells[:naming]]).strip(), row.cells[naming:]
        if count_tokens(name) > _MAX_TITLE_TOKENS or not any(cells) or len(row.cells) > len(columns):
            sentences = read_sentences(" ; ".join(filter(None, row.cells)))
            yield from (Unit(span, _with_a_stop(each.plain), headings) for each in sentences)
            continue
        in_words = " ".join(each for each in cells if each[:1].isalpha() and count_tokens(each) <= _MAX_NAME_TOKENS)
        for column, cell in zip(columns[naming:], cells, strict=False):
            for piece in [cell] if count_tokens(cell) <= _MAX_VALUE_TOKENS else (s.plain for s in read_sentences(cell)):
                if piece:
                    yield Unit(
                        span,
                        _with_a_stop(f"{name}, {column}: {_TICKS.get(piece, piece)}"),
                        headings,
                        in_words,
                        is_data=True,
                    )


def _headings(*titles: str) -> tuple[str, ...]:
    return tuple(title.removesuffix(":") for title in titles if title)


def _data_units(passage: int, text: str, fields: Sequence[Field]) -> Iterator[Unit]:
    for _, group in groupby(fields, key=lambda field: (field.path[:-1], field.value)):
        alike = list(group)
        # Days with the same opening hours read best as one fact.
        if 1 < len(alike) <= _MAX_SHARING_KEYS and _is_short_value(alike[0]) and len(alike[0].keys) > 1:
            yield _fact(passage, alike)
            continue
        for field in alike:
            if state := _state_of(field):
                yield _flag(passage, field, state)
            elif _is_short_value(field):
                yield _fact(passage, [field])
            else:
                yield from _sentences_of_value(passage, text, field)


def _state_of(field: Field) -> State | None:
    return _STATES.get(field.value.lower() if isinstance(field.value, str) else field.value)


def _is_short_value(field: Field) -> bool:
    return _state_of(field) is None and count_tokens(str(field.value)) <= _MAX_VALUE_TOKENS


def _flag(passage: int, field: Field, state: State) -> Unit:
    """A checker reads "No outdoor seating." far better than "outdoor seating: false"."""
    last_key = field.keys[-1] if field.keys else ""
    # A key such as `TakeOut` is one word in prose.
    joined = [first + second for first, second in pairwise(words_of(last_key))]
    text = _STATE_IN_WORDS[state].format(field.label)
    span = (passage, field.start, field.end)
    return Unit(span, text, _headings(field.subject), " ".join(joined), is_data=True, flag=Flag.of(last_key, state))


def _fact(passage: int, fields: Sequence[Field]) -> Unit:
    first = fields[0]
    label = ", ".join(dict.fromkeys([first.label, *(field.keys[-1] for field in fields[1:])]))
    value = as_spoken(str(first.value)).removesuffix(".")
    text = f"{label}: {value}." if label else f"{value}."
    return Unit((passage, first.start, fields[-1].end), text, _headings(first.subject), is_data=True)


def _sentences_of_value(passage: int, text: str, field: Field) -> Iterator[Unit]:
    # An escape such as \n is one character of the value and several of the passage.
    offsets = [found.start() for found in _CHARACTER.finditer(text, field.start, field.end)]
    if text[field.start] == '"':
        del offsets[0]
    offsets.append(field.end)
    headings = _headings(field.subject, field.label)
    for sentence in read_sentences(str(field.value)):
        span = (passage, offsets[sentence.start], offsets[sentence.end])
        yield Unit(span, sentence.plain, headings)
