"""The passages in a row of a log."""

import re
from collections.abc import Iterator
from typing import Any

from demur.offline.files.logs.messages import are_messages
from demur.offline.files.logs.values import as_text, decoded, is_given

COLUMNS = ("context", "retrieved_contexts", "retrieval_context", "retrievalcontext", "contexts", "passages")

_NAMED_SO = re.compile(
    r"chunk|passage|doc(?:s|ument)|sources|context|retriev|search|snippet|knowledge|evidence|excerpt", re.IGNORECASE
)
_NOT_SHOWN_TO_THE_MODEL = re.compile(
    r"reference_|expected|ground_truth|answers|tags|comment|reason|error|stop|history", re.IGNORECASE
)
_FEWEST_WORDS, _FEWEST_UNSPACED_LETTERS = 4, 12
_TABLE_ROW = re.compile(r"^\s*\||\|\s*:?-{3}| \| ", re.MULTILINE)
_WITH_ITS_SOURCE = re.compile(r"deepeval_source=(?P<title>.*?),deepeval_context=(?P<text>.*)", re.DOTALL)


def read_passages(value: Any, *, is_joined: bool = False) -> Any:
    """A list, wherever the cell holds one. A record that is the passage itself stays a text."""
    listed = decoded(value)
    if isinstance(listed, list) and (listed is value or all(map(_holds_a_passage, listed))):
        return list(map(_passage, listed))
    # DeepEval's CSV and JSON Lines join passages with a bar, which a table has too.
    if is_joined and isinstance(value, str) and not _TABLE_ROW.search(value):
        return list(map(_passage, value.split("|")))
    return as_text(value)


def of_a_turn(turn: dict[str, Any]) -> list[Any]:
    """What DeepEval says was retrieved for it, and what its tools gave back."""
    retrieved = turn.get("retrieval_context") or turn.get("retrievalContext")
    results = results_of(turn.get("tools_called") or turn.get("toolsCalled"))
    return [*map(_passage, retrieved if isinstance(retrieved, list) else ()), *results]


def results_of(tools_called: Any) -> list[str]:
    called = decoded(tools_called)
    calls = [each for each in called if isinstance(each, dict)] if isinstance(called, list) else []
    return [as_text(each["output"]) for each in calls if is_given(each.get("output"))]


def look_like_passages(column: str, value: Any) -> bool:
    if _NOT_SHOWN_TO_THE_MODEL.search(column):
        return False
    value = decoded(value)
    if not (_NAMED_SO.search(column) or (isinstance(value, list) and all(map(_is_a_passage, value)))):
        return False
    return not are_messages(value) and any(map(is_prose, _texts_in(value)))


def is_prose(text: str) -> bool:
    return len(text.split()) >= _FEWEST_WORDS or (not text.isascii() and len(text) >= _FEWEST_UNSPACED_LETTERS)


def _holds_a_passage(value: Any) -> bool:
    return _is_a_passage(value) or any(map(is_prose, _texts_in(value)))


def _is_a_passage(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and isinstance(_passage(value), dict))


def _passage(value: Any) -> Any:
    match value:
        case str() if found := _WITH_ITS_SOURCE.fullmatch(value):
            return found.groupdict()
        case {"lc": _, "kwargs": dict(fields)} | {"node": dict(fields)}:
            return _passage(fields)
        case {"text": str(text)} | {"page_content": str(text)} | {"pageContent": str(text)} | {"content": str(text)}:
            about = value | value["metadata"] if isinstance(value.get("metadata"), dict) else value
            names = {"id": about.get("id") or about.get("source"), "title": about.get("title"), "url": about.get("url")}
            return {"text": text} | {name: str(each) for name, each in names.items() if each is not None}
        case _:
            return as_text(value)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)
