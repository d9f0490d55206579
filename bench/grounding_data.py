"""The labelled answers on which grounding is tuned and measured, and their split by source."""

import hashlib
import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from demur.cases.requests import read_case
from demur.core.case import Answer, Case, Part
from demur.core.task import Message, Passage, Task

RAGTRUTH = ("qa", "summary", "data2txt")
PUBLIC_SETS = (*RAGTRUTH, "chats", "edits")
SETS = (*PUBLIC_SETS, "forms")

_FORMS = Path(__file__).with_name("grounding_forms.toml")


@dataclass(frozen=True)
class Example:
    """`wrong_spans` is None where only the whole answer has a label."""

    dataset: str
    source: str
    question: str
    passages: tuple[str, ...]
    answer: str
    correct: bool
    wrong_spans: tuple[tuple[int, int], ...] | None = None

    @property
    def case(self) -> Case:
        task = Task((Message("user", self.question),), tuple(map(Passage, self.passages)))
        return read_case(task, Answer(self.answer), "followed_up")

    @property
    def is_held_out(self) -> bool:
        """Half of the sources are never fitted on. All answers to one source fall on the same side."""
        return hashlib.sha256(self.source.encode()).digest()[0] % 2 == 1

    def is_right(self, part: Part) -> bool | None:
        """None where the labels don't say."""
        if self.correct:
            return True
        if self.wrong_spans is None or part.start is None or part.end is None:
            return None
        return not any(start < part.end and part.start < end for start, end in self.wrong_spans)


def read_examples(data: Path) -> list[Example]:
    return [
        *_forms(),
        *map(_edit, _rows(data / "edits.jsonl")),
        *map(_chat, _rows(data / "chats.jsonl")),
        *map(_grounded, _rows(data / "grounded.jsonl")),
    ]


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def _grounded(row: dict[str, Any]) -> Example:
    spans = tuple((span["start"], span["end"]) for span in row["wrong_spans"])
    return Example(
        row["dataset"], row["id"], row["question"], tuple(row["context"]), row["answer"], row["correct"], spans
    )


def _chat(row: dict[str, Any]) -> Example:
    conversation = row["id"].partition("<::>")[0]
    question = row["messages"][-1]["content"]
    return Example("chats", conversation, question, tuple(row["context"]), row["answer"], row["correct"])


def _edit(row: dict[str, Any]) -> Example:
    """Each row has an id of its own, but many share a document."""
    passages = tuple(row["context"])
    return Example("edits", "".join(passages), row["question"], passages, row["answer"], row["correct"])


def _forms() -> Iterator[Example]:
    for source in tomllib.loads(_FORMS.read_text(encoding="utf-8"))["source"]:
        passages = tuple(source["passages"])
        for case in source["cases"]:
            for label in ("right", "wrong"):
                for answer in case[label]:
                    yield Example("forms", source["id"], case["question"], passages, answer, label == "right")
