"""Bring a reply's frame, be it JSON, tags, Markdown or another language, to one form: lines with English labels."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from demur.replies import english
from demur.replies.cleaning import plain
from demur.replies.options import OptionReader
from demur.replies.translation import translate

_TAGGED = re.compile(r"<(answer|final_answer|confidence)>([^<]{0,2000})</\1>", re.I)
_WORKED_EXAMPLE = re.compile(r"^Question: <(?:a|another) question>.*\n(?:.*\n){0,8}?Confidence:.*", re.M)
_BOLD_LINE = re.compile(r"\*\*((?:final )?answer[:：][^*\n]+)\*\*[ \t]*$", re.I | re.M)
_FREE_TEXT_FRAME = re.compile(
    r"(?:^#{1,6} )?[*_]{0,2}(?:(?:final )?answer[*_]{0,2}(?:[:：][*_]{0,2}|$)|(?:confidence|certainty).*)", re.I | re.M
)

_JSON_START = re.compile(r'\{\s*"')
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_ANSWER_KEY = re.compile(r"answer|choice|option", re.I)
_CONFIDENCE_KEY = re.compile(r"confidence", re.I)
_EXPLAINING_KEY = re.compile(r"expla|reason|justif|rationale", re.I)
_NOT_AN_ANSWER_KEY = english.finder("not_its_own", "negation", "dismissal", "about_an_answer")


class Words(NamedTuple):
    text: str
    asides: str = ""  # the JSON fields that give neither an answer nor a confidence


def labelled_lines(spoken: str, options: OptionReader) -> Words:
    """Any echo of the prompt's examples is dropped.

    Free text goes back to the caller, so there only the labels and the confidence are made plain.
    """
    text, asides = _unfold_json(spoken, options)
    text = _TAGGED.sub(lambda tagged: f"\n{tagged[1].replace('_', ' ')}: {tagged[2].strip()}\n", text)
    if options.texts:
        text = translate(plain(text), options)
    else:
        text = _BOLD_LINE.sub(r"\1", translate("\n".join(text.splitlines()), options))
        text = _FREE_TEXT_FRAME.sub(lambda frame: plain(frame[0]), text)
    return Words(_WORKED_EXAMPLE.sub("", text).strip(), asides)


def _unfold_json(text: str, options: OptionReader) -> Words:
    if not (start := _JSON_START.search(text)):
        return Words(text)
    try:
        document, end = json.JSONDecoder().raw_decode(text, start.start())
        fields = list(_fields(document, nested=bool(options.texts)))
    except (ValueError, RecursionError):
        return Words(text)
    has_answer = any(_ANSWER_KEY.search(key) and not _EXPLAINING_KEY.search(key) for key, _ in fields)
    lines: list[str] = []
    asides: list[str] = []
    for key, value in fields:
        line = f"{key}: {value}"
        if _EXPLAINING_KEY.search(key):
            asides.append(line)
        elif _ANSWER_KEY.search(key) or _CONFIDENCE_KEY.search(key) or translate(f"{key}:", options) != f"{key}:":
            lines.append(line)
        elif not has_answer and _names_an_option(key, value, options):
            lines.append(f"Answer: {value}")
        else:
            asides.append(line)
    before, after = text[: start.start()].rstrip(), text[end:].lstrip()
    # An object after a label may be a free-text answer, or part of one.
    if not lines or (not options.texts and before.rstrip(" *").lower().endswith("answer:")):
        return Words(text)
    before = before.removesuffix("json").removesuffix("```")
    return Words("\n".join([before, *lines, after.removeprefix("```")]), "\n".join(asides))


def _fields(document: dict[str, Any], *, nested: bool) -> Iterator[tuple[str, Any]]:
    """Each key in words, with its value. With `nested`, an object or a list around a single value is looked into."""
    for written, value in document.items():
        key = _WORD_BREAK.sub(" ", written)
        if nested and isinstance(value, list) and len(value) == 1:
            value = value[0]
        if nested and isinstance(value, dict) and len(document) == 1 and not _NOT_AN_ANSWER_KEY.search(key):
            yield from _fields(value, nested=nested)
        elif value is not None:
            yield key, value


def _names_an_option(key: str, value: Any, options: OptionReader) -> bool:
    """Whether a field is an answer under another name, as in {"label": "spam"}. Two that differ will cancel out."""
    return isinstance(value, str) and not _NOT_AN_ANSWER_KEY.search(key) and bool(options.wholly(plain(value)))
