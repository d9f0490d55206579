"""Find the sentences of plain text or Markdown, with their offsets. Answers and passages are both read this way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import sentencex

Kind = Literal["paragraph", "item", "heading", "row", "code"]

# A checker reads a few hundred tokens at once, so a longer sentence is taken in pieces. The pattern counts tokens
# roughly as a tokenizer does.
MAX_SENTENCE_TOKENS = 80
_TOKEN = re.compile(r"[A-Za-z][a-z]{0,11}|\d{1,3}|\S")

# A line goes on past a line break where it was only wrapped: inside a sentence, and before a lower-case word.
_LINE = re.compile(r"(?:[^\r\n]{50,}+(?<=[\w,])\r?\n(?= *[a-z]+\b[^.):]))*+[^\r\n]+")
_FENCE = re.compile(r"\s*+(?:```|~~~)[^`]*$")
_RULE = re.compile(r"[\s|:]*+[-=*_]{2}[-=*_\s|:]*$")
_MARKER = re.compile(
    r"[\s>]*+(?:(?P<heading>#{1,6}\s+)|(?P<item>(?:[-*+]\s+|•\s*|\(?(?:\d{1,2}|[a-z])[.)]\s+)(?:\[[ xX]\]\s+)?))?"
)
# In a list that is written on one line, the splitter ends a sentence after the number of the next item.
_NEXT_ITEM = re.compile(r"(?:^|(?<=[.?!]\s))\d{1,2}\.\s*$|(?<=:\s)1\.\s*$")
_FIRST_ITEM = re.compile(r"[.?!:]\s1\.\s.{1,400}?\s2\.\s")
# A text of one line that opens with "30." is giving a number, not going on with a list.
_LONE_NUMBER = re.compile(r"(?:[2-9]|\d\d)\. ")
_LINK = re.compile(r"!?\[([^\[\]]{1,200})\]\([^()\s]{1,500}\)")
_EMPHASIS = re.compile(r"\*\*|`|<br ?/?>|</?answer>|(?<!\w)[*_]{1,2}(?=\w)|(?<=\S)[*_]{1,2}(?!\w)")
_FOOTNOTE = re.compile(r" ?(?:\[\^?\d{1,2}(?:, ?\d{1,2})*\]|【[^【】]{1,40}】)")
# The sentence splitter keeps a quotation or a bracket whole, even when it runs for pages.
_BREAKS = (re.compile(r"[.!?][\"”')]?\s+"), re.compile(r"[;:]\s+"), re.compile(r",\s+"), re.compile(r"\s+"))


@dataclass(frozen=True)
class Sentence:
    """`plain` is the text between the offsets without its markup. A table's row has its columns' names in it.

    `cited` is the same with its footnotes.
    """

    start: int
    end: int
    plain: str
    cited: str
    kind: Kind
    is_bold: bool = False


def count_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def read_sentences(text: str) -> Iterator[Sentence]:
    """Bullets, fences and the head of a table are no part of any sentence."""
    lines = [line for line in _LINE.finditer(text) if not line[0].isspace()]
    in_code = False
    columns: list[str] = []
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        if _FENCE.match(line[0]):
            in_code = not in_code
        elif in_code:
            yield from _pieces(text, *line.span(), "code")
        elif _RULE.match(line[0]):
            continue
        elif "|" in line[0] and following and "|" in following[0] and _RULE.match(following[0]):
            columns = _cells(line[0])
        elif "|" in line[0] and columns:
            yield from _row(text, *line.span(), columns)
        else:
            columns = []
            yield from _sentences_of_line(text, *line.span())


def _sentence(start: int, end: int, written: str, kind: Kind) -> Sentence:
    cited = _without_markup(written)
    is_bold = written.startswith("**") and written.endswith("**")
    return Sentence(start, end, _FOOTNOTE.sub("", cited).strip(), cited, kind, is_bold)


def _without_markup(text: str) -> str:
    return " ".join(_EMPHASIS.sub("", _LINK.sub(r"\1", text)).split())


def _sentences_of_line(text: str, start: int, end: int) -> Iterator[Sentence]:
    marker = _MARKER.match(text, start, end)
    assert marker is not None  # all of the pattern is optional
    if start == 0 and end == len(text) and _LONE_NUMBER.match(text):
        yield from _pieces(text, start, marker.end(), "paragraph")
    kind: Kind = "heading" if marker["heading"] else "item" if marker["item"] else "paragraph"
    start = marker.end()
    # The splitter refuses half of a surrogate pair. Its replacement is one code point too, so the offsets hold.
    line = text[start:end].encode(errors="replace").decode()
    starts = [start + boundary["start_index"] for boundary in sentencex.get_sentence_boundaries("en", line)[1:]]
    is_list = marker["item"] is not None or _FIRST_ITEM.search(line) is not None
    for first, last in zip([start, *starts], [*starts, end], strict=True):
        number = _NEXT_ITEM.search(text[first:last]) if is_list and last < end else None
        yield from _pieces(text, first, first + number.start() if number else last, kind)


def _row(text: str, start: int, end: int, columns: list[str]) -> Iterator[Sentence]:
    cells = _cells(text[start:end])
    named = "; ".join(f"{column}: {cell}".lstrip(": ") for column, cell in zip(columns, cells, strict=False) if cell)
    if len(cells) == len(columns) and count_tokens(named) <= MAX_SENTENCE_TOKENS:
        yield _sentence(*_trimmed(text, start, end), named, "row")
    else:
        yield from _pieces(text, start, end, "row")


def _cells(row: str) -> list[str]:
    return [_without_markup(cell) for cell in row.strip().strip("|").split("|")]


def _pieces(text: str, start: int, end: int, kind: Kind) -> Iterator[Sentence]:
    """One sentence or, if it is too long, its halves."""
    start, end = _trimmed(text, start, end)
    if count_tokens(text[start:end]) > MAX_SENTENCE_TOKENS:
        middle = _break_near_middle(text, start, end)
        yield from _pieces(text, start, middle, kind)
        yield from _pieces(text, middle, end, kind)
    elif start < end:
        yield _sentence(start, end, text[start:end], kind)


def _break_near_middle(text: str, start: int, end: int) -> int:
    middle, reach = (start + end) // 2, (end - start) // 4
    for pattern in _BREAKS:
        if places := [found.end() for found in pattern.finditer(text, middle - reach, middle + reach)]:
            return min(places, key=lambda place: abs(place - middle))
    return middle


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    stretch = text[start:end]
    first = end - len(stretch.lstrip())
    return first, first + len(stretch.strip())
