"""The labelled answers on which the checker is trained and measured."""

import hashlib
import json
import random
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from training.examples import Example, Fault
from training.planting import planted

Row = dict[str, Any]

RAGTRUTH = ("qa", "summary", "data2txt")
CREDITS = [
    "RAGTruth (Niu et al. 2024, MIT), labelled by its authors' annotators",
    "MT-RAG (Katsis et al. 2025, Apache-2.0), rated by its annotators",
    "SummEdits (Laban et al. 2023, Apache-2.0), labelled by its annotators",
    "FaithJudge (Vectara, no licence stated), model-labelled",
    "training/written, model-labelled",
]

_WRITTEN = Path(__file__).with_name("written")
_MARKED = re.compile("⟦(?P<contradicted>[^⟧]*)⟧|⟪(?P<unsupported>[^⟫]*)⟫")
_QUOTATION = re.compile('["“]([^"“”]{6,200})["”]')
# Reading an answer takes over a second, so the largest sets are sampled.
_CURRENT_ANSWERS = 1200
_MORE_WRONG_ANSWERS = 480
_MAX_ANSWER_CHARS = 3000  # a few models repeat themselves without end
_QA_FOR_THE_MULTILINGUAL_HEAD = 160


def in_english(data: Path) -> list[Example]:
    grounded, current = all_answers_to_ragtruth(data)
    from_text = [each for each in grounded if each.dataset != "data2txt"]
    return [
        *_written("tables", "manners", "records", "documents"),
        *_forms(),
        *map(_edit, _rows(data / "edits.jsonl")),
        *from_text,
        *map(_chat, _rows(data / "chats.jsonl")),
        *planted(from_text),
        *(each for each in grounded if each.dataset == "data2txt"),
        *_sampled(current),
    ]


def in_many_languages(data: Path) -> list[Example]:
    """What the head learns in English carries over, as the encoder has much the same states for every language."""
    questions = [_grounded(row) for row in _rows(data / "grounded.jsonl") if row["dataset"] == "qa"]
    written = [replace(each, dataset="written, other languages") for each in _written("european", "crossed")]
    english = [each for each in _written("tables", "manners", "records", "documents") if place_of(each.source) < 0.5]
    return [*written, *english, *_shuffled(questions)[:_QA_FOR_THE_MULTILINGUAL_HEAD]]


def only_to_measure(data: Path) -> list[Example]:
    """MEMERAG's licence lets no shipped weight rest on it."""
    return [
        Example(
            f"languages, {row['dataset']}",
            row["id"].partition("#")[0],
            row["question"],
            tuple(row["context"]),
            row["answer"],
            row["correct"],
        )
        for row in _rows(data / "languages.jsonl")
    ]


def all_answers_to_ragtruth(data: Path) -> tuple[list[Example], list[Example]]:
    """Its own, and those of today's models."""
    grounded = [_grounded(row) for row in _rows(data / "grounded.jsonl")]
    sources = {each.source: each for each in grounded}
    rows = (row for row in _rows(data / "current.jsonl") if len(row["answer"]) <= _MAX_ANSWER_CHARS)
    return grounded, [_with_quoted_faults(sources[row["id"]], row) for row in rows]


def place_of(name: str) -> float:
    """A fixed number from 0 to 1."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) / 2**32


def _shuffled(examples: Iterable[Example]) -> list[Example]:
    return sorted(examples, key=lambda each: place_of(each.answer))


def _rows(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def _grounded(row: Row) -> Example:
    faults = tuple(Fault(span["start"], span["end"], "Conflict" in span["kind"]) for span in row["wrong_spans"])
    fields = row["dataset"], row["id"], row["question"], tuple(row["context"]), row["answer"], row["correct"]
    return Example(*fields, faults, has_all_faults=True)


def _chat(row: Row) -> Example:
    conversation = row["id"].partition("<::>")[0]
    question = row["messages"][-1]["content"]
    return Example("chats", conversation, question, tuple(row["context"]), row["answer"], row["correct"])


def _edit(row: Row) -> Example:
    """Each row has an id of its own, but many share a document."""
    passages = tuple(row["context"])
    return Example("edits", "".join(passages), row["question"], passages, row["answer"], row["correct"])


def _sampled(current: Sequence[Example]) -> Iterator[Example]:
    """Some at random, to be measured. Few of those are wrong, so then more wrong ones, and single sentences."""
    answers = _shuffled(current)
    yield from (replace(each, dataset="current") for each in answers[:_CURRENT_ANSWERS])
    rest = answers[_CURRENT_ANSWERS:]
    wrong, right = ([each for each in rest if each.correct == label] for label in (False, True))
    yield from (replace(each, dataset="more current") for each in wrong[:_MORE_WRONG_ANSWERS])
    with_faults = [each for each in wrong[_MORE_WRONG_ANSWERS:] if each.faults]
    for example in (*with_faults, *right[: len(with_faults)]):
        parts = [each for each in example.case.parts if each.start is not None and each.plainly_claims]
        if parts := [each for each in parts if example.is_right(each) == example.correct]:
            part = random.Random(example.answer).choice(parts)
            yield replace(example, dataset="sentences", answer=part.text, faults=tuple(example.faults_in(part)))


def _with_quoted_faults(source: Example, row: Row) -> Example:
    """The reason for a label often quotes the fault. It quotes right words too, but mostly later."""
    answer, passages = row["answer"].lower(), " ".join(source.passages).lower()
    quotations = [each.strip(".,; ").lower() for each in _QUOTATION.findall(row.get("why", ""))]
    found = [each for each in quotations if each in answer and each not in passages][:1]
    faults = tuple(Fault(answer.index(each), answer.index(each) + len(each), None) for each in found)
    return replace(source, answer=row["answer"], correct=row["correct"], faults=faults, has_all_faults=False)


def _written(*names: str) -> Iterator[Example]:
    for name in names:
        for number, row in enumerate(_rows(_WRITTEN / f"{name}.jsonl")):
            for marked in row["answers"]:
                answer, faults = _without_marks(marked)
                fields = f"{name} {number}", row["question"], tuple(row["context"]), answer, not faults
                yield Example("written", *fields, faults, has_all_faults=True)


def _without_marks(marked: str) -> tuple[str, tuple[Fault, ...]]:
    faults = [
        Fault(found.start() - 2 * before, found.end() - 2 * before - 2, found["contradicted"] is not None)
        for before, found in enumerate(_MARKED.finditer(marked))
    ]
    return _MARKED.sub(lambda found: found[0][1:-1], marked), tuple(faults)


def _forms() -> Iterator[Example]:
    for source in tomllib.loads((_WRITTEN / "forms.toml").read_text(encoding="utf-8"))["source"]:
        passages = tuple(source["passages"])
        for case in source["cases"]:
            for label in ("right", "wrong"):
                for answer in case[label]:
                    yield Example("forms", source["id"], case["question"], passages, answer, label == "right")
