"""Tell the user's own words from the passages that an application has put around them, by the layout alone."""

import re
from itertools import pairwise

from demur.cases.pointers import HEADING, asks_for_a_summary

# A message without any layout is the user's own up to this length, and a question is never longer.
_MAX_OWN_CHARS = 600
_LINES_AT_AN_END = 4
_FEWEST_PASTED_WORDS = 6

_LINE = re.compile(r"[^\r\n]+")
_TAG = re.compile(r"</?[^\W\d][^<>\n]{0,1000}>")
_ONLY_LAYOUT = re.compile(r"\W*+(?:[^:：]{0,24}[:：]\W*+)?")
_LABEL = re.compile(r"(?:^|(?<=[.!?\"”)\]] ))[#* ]{0,8}[^\W\d]{1,20}(?: [^\W\d]{1,20})?[:：](?!//)[* ]{0,4}")
_SENTENCE_END = re.compile(r"[.!?。]\s+(?=\S)")
_ABOUT_ONESELF = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e are)\b")
# As in "Summarise this: Revenue rose by a tenth in the third quarter."
_REQUEST_AND_TEXT = re.compile(
    rf"(?P<request>[^.!?:\n]{{1,120}}:)\s++[\"“]?[A-Z\d](?:\S++\s++){{{_FEWEST_PASTED_WORDS}}}[^?]*\.[\"”]?\s*"
)
_STATES_A_FIGURE = re.compile(r"\D*+\d.*\.\s*$", re.DOTALL)
_QUESTION_MARKS = ("?", "？", "؟")

Stretch = tuple[int, int]


def find_own_words(message: str) -> Stretch:
    """The question, or else all of a short message. A long one with no question in it gives an empty stretch."""
    lines = [line for line in _LINE.finditer(message) if not _ONLY_LAYOUT.fullmatch(_TAG.sub("", line[0]))]
    if len(lines) == 1 and asks_for_a_summary(message) and (pasted := _REQUEST_AND_TEXT.fullmatch(message)):
        return pasted.span("request")
    has_layout = _TAG.search(message) or any(map(_LABEL.search, message.splitlines()))
    if not lines or (not has_layout and len(message) <= _MAX_OWN_CHARS and not _is_pasted(message)):
        return 0, len(message)
    last, first = _question_in(lines[-1]), _question_in(lines[0], at_end=len(lines) == 1)
    near_the_ends = [*map(_question_in, reversed(lines[-_LINES_AT_AN_END:]))][1:]
    before_the_passages = [
        _question_in(line)
        for line, following in pairwise(list(_LINE.finditer(message))[: 2 * _LINES_AT_AN_END])
        if _LABEL.match(line[0]) and HEADING.match(following[0]) and not HEADING.match(line[0])
    ][:1]
    for start, end in (last, first, *before_the_passages):
        if message[start:end].endswith(_QUESTION_MARKS):
            return start, end
    for start, end in near_the_ends:  # an instruction may follow it
        if message[start:end].endswith(_QUESTION_MARKS) and _LABEL.search(message, max(0, start - 48), start):
            return start, end
    # Many a question has no mark. A passage would have its full stop.
    for start, end in (last, *before_the_passages, first):
        if end - start <= _MAX_OWN_CHARS and not message[start:end].endswith((".", "|", "}", "]", '"')):
            return start, end
    return (0, len(message)) if len(message) <= _MAX_OWN_CHARS and len(lines) == 1 else (0, 0)


def _is_pasted(message: str) -> bool:
    """Statements that stand before the last line were mostly pasted, unless people tell of themselves in them."""
    paragraphs = re.split(r"\n\s*\n", message.strip().rpartition("\n")[0])
    statements = (each for each in paragraphs if _SENTENCE_END.search(each) or _STATES_A_FIGURE.match(each))
    return any(len(each.split()) >= _FEWEST_PASTED_WORDS and not _ABOUT_ONESELF.search(each) for each in statements)


def could_be_material(message: str) -> bool:
    """Whether a message could be all a text to work on, with the request in another one."""
    return message.rstrip().endswith((".", "。")) and not any(mark in message for mark in _QUESTION_MARKS)


def _question_in(line: re.Match[str], *, at_end: bool = True) -> Stretch:
    """The line after its last label or tag. Of a long line, only the last sentence, or the first."""
    text = _TAG.sub(lambda tag: "\n" * len(tag[0]), line[0]).rstrip()
    start = text.rfind("\n") + 1
    start += max((label.end() for label in _LABEL.finditer(text[start:])), default=0)
    end = len(text)
    if end - start > _MAX_OWN_CHARS and (breaks := [each.end() for each in _SENTENCE_END.finditer(text, start)]):
        start, end = (breaks[-1], end) if at_end else (start, len(text[: breaks[0]].rstrip()))
    return line.start() + start, line.start() + end
