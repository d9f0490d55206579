"""What each sentence of a source stands under: its title, its headings, its record, and who is speaking."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from demur.cases.prose import Sentence, count_tokens, read_sentences
from demur.cases.tables import Table, find_tables

# From the widest to the narrowest. Markdown's six levels lie after the first.
_TITLE, _PLAIN_HEADING, _RECORD, _LEAD_IN, _SPEAKER = 0, 7, 8, 9, 10
_MAX_HEADING_TOKENS = 20
_MAX_PLAIN_HEADING_WORDS = 8
_MAX_HEADINGS = 3
_TIME = r"[\[(]?(?:\d[\d/.-]{2,9},? )?\d{1,2}:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?[\])]?"
_LABELLED = re.compile(
    rf"(?:{_TIME} (?:[-|] )?)?(?P<label>[^\W\d][^:.!?|–]{{0,40}}?|Dr\. \w+)(?: {_TIME})?(?:[:：]| [|–]) ?(?P<rest>\D.*)"
)
_FIGURE = re.compile(r"(?<![\w-])(?!(?:19|20)\d\d\b)\d")
_SENTENCE_ENDS = tuple('.!?…。！？।"”')


@dataclass(frozen=True)
class Placed:
    """A sentence or a table, with its headings from the widest to the narrowest."""

    content: Sentence | Table
    headings: tuple[str, ...]


def read_outline(text: str) -> Iterator[Placed]:
    outline, start = _Outline(), 0
    for table in find_tables(text):
        yield from outline.place(text, start, table.start)
        yield Placed(table, outline.headings)
        start = table.end
    yield from outline.place(text, start, len(text))


class _Outline:
    def __init__(self) -> None:
        self._open: dict[int, str] = {}
        self._title_key: str | None = None
        self._is_at_the_top = True

    @property
    def headings(self) -> tuple[str, ...]:
        widest, *rest = list(self._open.values()) or [""]
        return tuple(filter(None, [widest, *rest[1 - _MAX_HEADINGS :]]))

    def place(self, text: str, start: int, end: int) -> Iterator[Placed]:
        was_lead_in = False
        lines = list(_lines(text, start, end))
        for (before, line), (_, following) in pairwise([*lines, ("", [])]):
            opens_a_block = self._is_at_the_top or before.count("\n") > 1
            if opens_a_block and not was_lead_in and line[0].kind != "item":
                self._close(_RECORD)
            level, heading = self._heading_in(line, before, following, opens_a_block=opens_a_block)
            labelled = _LABELLED.fullmatch(line[0].plain)
            if level is not None:
                self._close(level)
            elif labelled and any(each.plain.endswith(_SENTENCE_ENDS) for each in line):
                self._open_one(_SPEAKER, labelled["label"])
                line[0] = replace(line[0], plain=labelled["rest"])
            elif labelled or line[0].kind == "item":
                self._close(_SPEAKER)
            yield from (Placed(each, self.headings) for each in line)
            if level is not None:
                self._open_one(level, heading)
            was_lead_in, self._is_at_the_top = level == _LEAD_IN, False

    def _heading_in(
        self, line: Sequence[Sentence], before: str, following: Sequence[Sentence], *, opens_a_block: bool
    ) -> tuple[int | None, str]:
        """The level of a line that heads what follows, and its words."""
        last = line[-1].plain
        if line[0].kind == "heading":
            return min(before.rpartition("\n")[2].count("#"), _PLAIN_HEADING - 1), last
        if last.endswith(":"):
            return _LEAD_IN, last
        if len(line) > 1 or line[0].kind != "paragraph" or not opens_a_block or last.endswith(_SENTENCE_ENDS):
            return None, ""
        if labelled := _LABELLED.fullmatch(last):
            self._title_key = labelled["label"] if self._is_at_the_top else self._title_key
            level = _TITLE if labelled["label"] == self._title_key else _RECORD
            return level, labelled["rest"] if labelled["label"].lower() in ("title", "name") else last
        is_bare = len(last.split()) <= _MAX_PLAIN_HEADING_WORDS and not (
            _FIGURE.search(last) or set(last) & set("•,;|")
        )
        # Any other short line heads only sentences or a table. Among lines like itself, it is one of a list.
        heads_a_text = "•" not in last and (not following or following[-1].plain.endswith(_SENTENCE_ENDS))
        return _PLAIN_HEADING if is_bare or heads_a_text else None, last

    def _open_one(self, level: int, heading: str) -> None:
        self._close(level)
        if count_tokens(heading) <= _MAX_HEADING_TOKENS:
            self._open[level] = heading.removesuffix(":")

    def _close(self, level: int) -> None:
        self._open = {wider: heading for wider, heading in self._open.items() if wider < level}


def _lines(text: str, start: int, end: int) -> Iterator[tuple[str, list[Sentence]]]:
    """Each line's sentences, with what lies between it and the line before."""
    before, last_end = "", start
    line: list[Sentence] = []
    for each in read_sentences(text[start:end]):
        sentence = replace(each, start=start + each.start, end=start + each.end)
        between, last_end = text[last_end : sentence.start], sentence.end
        if line and "\n" in between:
            yield before, line
            line = []
        before = before if line else between
        line.append(sentence)
    if line:
        yield before, line
