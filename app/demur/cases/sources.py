"""Find the sources in a task. A prompt is cut by its layout, since templates and their languages differ."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from demur.cases.citations import FILE_NAME
from demur.cases.instructions import find_instructions
from demur.cases.pointers import HEADING, SOURCES_WORD, asks_for_a_summary
from demur.cases.questions import could_be_material, find_own_words
from demur.core.case import Source
from demur.core.task import Message, Task

_HTML = "a|b|br|code|div|em|h[1-6]|i|li|ol|p|pre|span|strong|su[bp]|table|tbody|t[dhr]|thead|ul"
_DIVIDER = re.compile(
    rf"""<(?!(?:{_HTML})\b)(?P<tag>[^\W\d][\w:-]{{0,40}})(?P<attributes>\s[^<>\n]{{0,1000}})?>
       | </(?!(?:{_HTML})>)[\w:-]{{1,41}}>
       | ^[ \t]*+(?:-{{3,}}+|={{3,}}+|\#{{3,}}+|\*{{3,}}+|"{{3}}|'{{3}}|`{{3}}\w*+)[ \t\r]*+$""",
    re.MULTILINE | re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""(\w{1,40})=(?:"([^"]*)"|'([^']*)'|(\w+))""")
_NUMBERED = re.compile(
    r"^[ \t#*]*+(?:\[?(?P<word>[^\W\d]{1,20}+) ?)?"
    r"(?:\[(?P<bracketed>\d{1,4})\]:?|(?(word)#?(?P<bare>\d{1,4}) ?(?::|\]:?|\r?$)|(?!)))",
    re.MULTILINE,
)
_NO_NAME = re.compile(r"page(?:_?(?:no|number|label))?|line|score|year|size", re.IGNORECASE)
_FILE_LINE = re.compile(rf"^[\w ]{{1,24}}: ?(?P<name>https?://\S+|{FILE_NAME})[ \t\r]*$", re.MULTILINE)
_TITLE_LINE = re.compile(r"^(?:#{1,6} |[\w ]{1,24}: )(?P<name>[^\n]{1,100}?)[ \t\r]*$", re.MULTILINE)
_JSON_START = re.compile(r'(?:^[ \t]*+|(?<=: ))(?=\{\s*+"|\[\s*+[{"])', re.MULTILINE)


def read_sources(task: Task) -> tuple[Source, ...]:
    """The passages, the results of tools, and then the pieces of the other messages. The model's own are left out."""
    sources = [
        Source(each.text, passage=place, names=each.names, title=each.title or "")
        for place, each in enumerate(task.passages)
    ]
    for place, message in enumerate(task.messages):
        if message.role == "tool":
            sources.append(Source(message.text, passage=len(sources), message=place))
    for place, message in enumerate(task.messages):
        if message.role not in ("tool", "assistant"):
            pieces = _pieces(message, place, has_own_words=message.role == "user" and not _is_material(task, place))
            sources += (each for each in pieces if any(map(str.isalnum, each.text)))
    return tuple(sources)


def _is_material(task: Task, place: int) -> bool:
    """A text to summarise, or passages that are sent ahead of their question."""
    first, message = task.messages[0], task.messages[place]
    if not could_be_material(message.text):
        return False
    is_sent_ahead = any(each.role == "user" for each in task.messages[place + 1 : place + 2])
    if is_sent_ahead and HEADING.match(message.text):
        return True
    return first.role == "system" and asks_for_a_summary(first.text)


def _pieces(message: Message, place: int, *, has_own_words: bool) -> Iterator[Source]:
    whole = Source(message.text, message=place, is_from_user=message.role == "user")
    around = [whole]
    if has_own_words:
        start, end = find_own_words(message.text)
        yield replace(_within(whole, start, end), kind="user")
        around = [_within(whole, 0, start), _within(whole, end, len(whole.text))]
    for section in (section for each in around if each.text for section in _between_dividers(each)):
        for passage in _under_heads(section):
            for piece in _with_data_apart(passage):
                yield from _with_instructions_apart(piece)


def _within(source: Source, start: int, end: int) -> Source:
    return replace(source, text=source.text[start:end], start=source.start + start)


def _between_dividers(source: Source) -> Iterator[Source]:
    """A tag's attributes name all that stands inside it."""
    start = 0
    opened: dict[str, str] = {}
    opened_by = ""
    for divider in [*_DIVIDER.finditer(source.text), None]:
        section = _within(source, start, divider.start() if divider else len(source.text))
        yield replace(section, is_labelled=bool(opened), names=tuple(opened.values()), title=opened.get("title", ""))
        if divider is None:
            return
        start = divider.end()
        if attributes := _ATTRIBUTE.findall(divider["attributes"] or ""):
            opened = {key: "".join(value) for key, *value in attributes if not _NO_NAME.fullmatch(key)}
            opened_by = divider["tag"]
        elif divider[0] == f"</{opened_by}>":
            opened = {}


def _under_heads(source: Source) -> Iterator[Source]:
    """Passages that open with a running number, as in "[1]" or "Quelle 1:", or with the name of their file."""
    numbered = [] if source.names else _running_numbers(source.text)
    heads = [(head.start(), head.end(), head["bracketed"] or head["bare"]) for head in numbered]
    heads = heads or [(line.start(), line.start(), line["name"]) for line in _FILE_LINE.finditer(source.text)]
    yield _within(source, 0, heads[0][0]) if heads else source
    for (_, start, name), (end, _, _) in pairwise([*heads, (len(source.text), 0, "")]):
        yield replace(_within(source, start, end), is_labelled=True, names=(*source.names, name))


def _running_numbers(text: str) -> Sequence[re.Match[str]]:
    """Those in the style of the first, or of the first that says what it is. Rules and steps are numbered too."""
    heads = list(_NUMBERED.finditer(text))
    telling = [head for head in heads if not head["word"] or SOURCES_WORD.match(head["word"])]
    first = next(iter(telling or heads), None)
    style = first and (first["word"], first["bare"] is None)
    return [head for head in heads if (head["word"], head["bare"] is None) == style]


def _with_data_apart(source: Source) -> Iterator[Source]:
    """JSON is read as data only where it is a whole source."""
    start = searched = 0
    while opening := _JSON_START.search(source.text, searched):
        try:
            _, searched = json.JSONDecoder().raw_decode(source.text, opening.end())
        except (ValueError, RecursionError):  # a fault costs time for all the text before it, so the search ends
            break
        yield _within(source, start, opening.end())
        yield _within(source, opening.end(), searched)
        start = searched
    yield _within(source, start, len(source.text))


def _with_instructions_apart(source: Source) -> Iterator[Source]:
    """Inside a passage that has a name, an imperative is addressed to the reader."""
    start = 0
    is_passage = source.is_labelled or source.text.startswith(("{", "["))
    for first, last in () if is_passage else find_instructions(source.text):
        yield _with_titles(_within(source, start, first))
        yield replace(_within(source, first, last), kind="instruction")
        start = last
    yield _with_titles(_within(source, start, len(source.text)))


def _with_titles(source: Source) -> Source:
    titles = [line["name"] for line in _TITLE_LINE.finditer(source.text) if not line["name"].isdigit()]
    return replace(source, names=(*source.names, *titles))
