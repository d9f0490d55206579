"""Tell the user's own words from the passages that an application has put around them, by the layout alone."""

import re

# A message without any layout is the user's own up to this length, and a question is never longer.
_MAX_OWN_CHARS = 600
_LINES_AT_AN_END = 4

_LINE = re.compile(r"[^\r\n]+")
_TAG = re.compile(r"</?[^\W\d][^<>\n]{0,1000}>")
_ONLY_LAYOUT = re.compile(r"\W*+(?:[^:：]{0,24}[:：]\W*+)?")
_LABEL = re.compile(r"(?:^|(?<=[.!?\"”)\]] ))[#* ]{0,8}[^\W\d]{1,20}(?: [^\W\d]{1,20})?[:：](?!//)[* ]{0,4}")
_SENTENCE_END = re.compile(r"[.!?。]\s+(?=\S)")
_QUESTION_MARKS = ("?", "？", "؟")

Stretch = tuple[int, int]


def find_own_words(message: str) -> Stretch:
    """The question, or else all of a short message. A long one with no question in it gives an empty stretch."""
    lines = [line for line in _LINE.finditer(message) if not _ONLY_LAYOUT.fullmatch(_TAG.sub("", line[0]))]
    has_layout = _TAG.search(message) or any(map(_LABEL.search, message.splitlines()))
    if not lines or (not has_layout and len(message) <= _MAX_OWN_CHARS and not _is_pasted(message)):
        return 0, len(message)
    last, first = _question_in(lines[-1]), _question_in(lines[0], at_end=len(lines) == 1)
    near_the_ends = [*map(_question_in, reversed(lines[-_LINES_AT_AN_END:]))][1:]
    for start, end in (last, first):
        if message[start:end].endswith(_QUESTION_MARKS):
            return start, end
    for start, end in near_the_ends:  # an instruction may follow it
        if message[start:end].endswith(_QUESTION_MARKS) and _LABEL.search(message, max(0, start - 48), start):
            return start, end
    # Many a question has no mark. A passage would have its full stop.
    for start, end in (last, first):
        if end - start <= _MAX_OWN_CHARS and not message[start:end].endswith((".", "|", "}", "]", '"')):
            return start, end
    return (0, len(message)) if len(message) <= _MAX_OWN_CHARS and len(lines) == 1 else (0, 0)


def _is_pasted(message: str) -> bool:
    """People who write more than one paragraph around a question have mostly pasted one of them."""
    paragraphs = re.split(r"\n\s*\n", message.strip())
    return len(paragraphs) > 1 and any(len(_SENTENCE_END.findall(each)) > 0 for each in paragraphs[:-1])


def _question_in(line: re.Match[str], *, at_end: bool = True) -> Stretch:
    """The line after its last label or tag. Of a long line, only the last sentence, or the first."""
    text = _TAG.sub(lambda tag: "\n" * len(tag[0]), line[0]).rstrip()
    start = text.rfind("\n") + 1
    start += max((label.end() for label in _LABEL.finditer(text[start:])), default=0)
    end = len(text)
    if end - start > _MAX_OWN_CHARS and (breaks := [each.end() for each in _SENTENCE_END.finditer(text, start)]):
        start, end = (breaks[-1], end) if at_end else (start, len(text[: breaks[0]].rstrip()))
    return line.start() + start, line.start() + end
