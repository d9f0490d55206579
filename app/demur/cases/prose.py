"""Find the sentences of plain text or Markdown, with their offsets. Answers and passages are both read this way."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import sentencex

from demur.cases.tables import between_bars
from demur.runtime.threads import stop_if_abandoned

Kind = Literal["paragraph", "item", "heading", "row", "code"]

# A checker reads a few hundred tokens at once, so a longer sentence is taken in pieces. The pattern counts tokens
# roughly as a tokenizer does.
MAX_SENTENCE_TOKENS = 80
_TOKEN = re.compile(r"[A-Za-zÀ-ɏ][a-zß-ɏ]{0,11}|[\u0370-\u1fff]{1,4}|\d{1,3}|\S")

_MAX_HEAD_CHARS = 1000
_LINE = re.compile(r"[^\r\n]+")
_BREAK = re.compile(r"\r?\n")
# What a wrapped line ends with, and what the next one begins with.
_CUT_WORD = re.compile(r"[^\W\d][-\u00ad]$")
_OPEN_END = re.compile(r"\b(?:a|an|the|of|to|in|on|at|by|for|from|with(?:in)?|and|or|not?|is|are|be|than|up to)$")
_GOES_ON = re.compile(r"(?![^\W\d]+\)|[\w' -]{1,30}: |[^\W\d]\.|\d{1,2}[.)]\s)[\w$€£]")
_FULL_LINE_CHARS = 50
_FEWEST_WRAPPED_WORDS = 3
_HYPHEN_AT_A_BREAK = re.compile(r"(?<=[^\W\d])(?<!\bnon)(?<!\bself)(?<!\banti)-[ \t]*+\r?\n\s*+(?=[a-zß-ÿ])|\u00ad\s*")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_TIME_GOES_ON = re.compile(r"\b[ap]\.m\. (?=Mon|Tue|Wed|Thu(?!s)|Fri|Sat|Sun|[A-Z]{1,3}T\b|UTC)")
_FENCE = re.compile(r"\s*+(?:```|~~~)[^`~]*$")
# Models put plain sentences between fences too.
_PROSE = re.compile(r"\s*+[A-Z][\w'’$€£%,-]*+(?: [\w'’$€£%,-]++){2,}+[.!]?\s*+$")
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
_EMPHASIS = re.compile(
    r"\*\*|`|~~~|<br ?/?>|</?(?:answer|b|div|em|h[1-6]|i|li|[ou]l|p|span|strong)>"
    r"|(?<!\w)[*_]{1,2}(?=\w)|(?<=\S)[*_]{1,2}(?!\w)"
)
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
    """Bullets and fences are no part of any sentence."""
    lines = unwrapped_lines(text)
    in_code = False
    columns: list[str] = []
    for (start, end), following in zip(lines, [*(text[start:end] for start, end in lines[1:]), ""], strict=False):
        line = text[start:end]
        if _FENCE.match(line):
            in_code = not in_code
        elif in_code and not _PROSE.match(line):
            yield from _pieces(text, start, end, "code")
        elif _RULE.match(line):
            continue
        elif "|" in line and "|" in following and _RULE.match(following) and len(line) <= _MAX_HEAD_CHARS:
            columns = _cells(line)
            yield from _row(text, start, end, [""] * len(columns), "heading")
        elif "|" in line and columns:
            yield from _row(text, start, end, columns, "row")
        else:
            columns = []
            yield from _sentences_of_line(text, start, end)


def unwrapped_lines(text: str) -> list[tuple[int, int]]:
    """The start and end of each line that is not blank. One goes on past a break that falls inside a sentence."""
    lines: list[tuple[int, int]] = []
    before = ""
    for line in (each for each in _LINE.finditer(text) if not each[0].isspace()):
        if lines and _BREAK.fullmatch(text, lines[-1][1], line.start()) and _is_wrapped(before, line[0].lstrip()):
            lines[-1] = lines[-1][0], line.end()
        else:
            lines.append(line.span())
        before = line[0].rstrip()
    return lines


def _is_wrapped(line: str, following: str) -> bool:
    if not _GOES_ON.match(following) or line.startswith("#") or "|" in line or "\t" in line:
        return False
    ending = line[-_FULL_LINE_CHARS:]
    if _CUT_WORD.search(ending) or _OPEN_END.search(ending):
        return True
    is_unfinished = (line[-1].isalnum() or line[-1] == ",") and len(line.split()) >= _FEWEST_WRAPPED_WORDS
    return is_unfinished and (following[0].islower() or (len(line) >= _FULL_LINE_CHARS and not following[0].isalpha()))


def _sentence(start: int, end: int, written: str, kind: Kind) -> Sentence:
    cited = _without_markup(written)
    is_bold = written.startswith("**") and written.endswith("**")
    return Sentence(start, end, _FOOTNOTE.sub("", cited).strip(), cited, kind, is_bold)


def _without_markup(text: str) -> str:
    """And without what a PDF leaves of its typesetting."""
    text = _HYPHEN_AT_A_BREAK.sub("", _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text))
    return " ".join(_EMPHASIS.sub("", _LINK.sub(r"\1", re.sub(r"-[ \t]*+\r?\n\s*", "-", text))).split())


def _sentences_of_line(text: str, start: int, end: int) -> Iterator[Sentence]:
    marker = _MARKER.match(text, start, end)
    assert marker is not None  # all of the pattern is optional
    if start == 0 and end == len(text) and _LONE_NUMBER.match(text):
        yield from _pieces(text, start, marker.end(), "paragraph")
    kind: Kind = "heading" if marker["heading"] else "item" if marker["item"] else "paragraph"
    start = marker.end()
    # The splitter refuses half of a surrogate pair. Its replacement is one code point too, so the offsets hold.
    line = re.sub(r"[\r\n]", " ", text[start:end].encode(errors="replace").decode())
    within_a_time = {found.end() for found in _TIME_GOES_ON.finditer(line)}
    boundaries = (each["start_index"] for each in sentencex.get_sentence_boundaries("en", line)[1:])
    starts = [start + each for each in boundaries if each not in within_a_time]
    is_list = marker["item"] is not None or _FIRST_ITEM.search(line) is not None
    for first, last in zip([start, *starts], [*starts, end], strict=True):
        number = _NEXT_ITEM.search(text[first:last]) if is_list and last < end else None
        yield from _pieces(text, first, first + number.start() if number else last, kind)


def _row(text: str, start: int, end: int, columns: list[str], kind: Kind) -> Iterator[Sentence]:
    cells = _cells(text[start:end])
    named = "; ".join(f"{column}: {cell}".lstrip(": ") for column, cell in zip(columns, cells, strict=False) if cell)
    if len(cells) == len(columns) and count_tokens(named) <= MAX_SENTENCE_TOKENS:
        yield _sentence(*_trimmed(text, start, end), named, kind)
    else:
        yield from _pieces(text, start, end, kind)


def _cells(row: str) -> list[str]:
    return [_without_markup(cell) for cell in between_bars(row)]


def _pieces(text: str, start: int, end: int, kind: Kind) -> Iterator[Sentence]:
    """One sentence or, if it is too long, its halves."""
    stop_if_abandoned()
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
