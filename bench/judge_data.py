"""The labelled requests on which the judges' defaults are tuned and measured, and their split by source."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

Row = dict[str, Any]

_OWN = Path(__file__).with_name("requests")
# How many answers of each set get a judge's reply: for tuning, and held out. No weight may rest on the last two.
_SIZES = {"qa": (80, 90), "calls": (36, 64), "finance": (0, 80), "languages": (0, 90)}

CHECKER_CASES = (_OWN / "checker-cases-tuning.jsonl", _OWN / "checker-cases.jsonl")
LAYOUTS = ("in the system message", "in tags", "numbered, in German")


@dataclass(frozen=True)
class Example:
    """`request` is for POST /score. `verdicts` are other judges' bare ones, by their names."""

    dataset: str
    source: str
    request: Row
    correct: bool
    is_held_out: bool
    verdicts: dict[str, float] | None = None


def judged_examples(data: Path) -> list[Example]:
    drawn = {
        "qa": grounded(data, "qa"),
        "finance": _finance(data),
        "calls": _calls(data),
        "languages": _languages(data),
    }
    examples = [each for name, rows in drawn.items() for each in _sample(list(rows), *_SIZES[name])]
    return [*examples, *cases(data / "cases.jsonl", "judge"), *cases(_OWN / "cases.jsonl", "judge"), *plain_chats()]


def grounded(data: Path, dataset: str) -> Iterator[Example]:
    for row in _rows(data / "grounded.jsonl"):
        if row["dataset"] == dataset:
            yield _from_passages(dataset, row)


def searches(data: Path) -> Iterator[Example]:
    for row in _rows(data / "searches.jsonl"):
        request = {name: row[name] for name in ("messages", "tools", "answer")}
        question = row["messages"][1]["content"]
        yield Example("searches", question, request, row["correct"], _is_held_out(question), row["judges"])


def cases(path: Path, needs: str) -> Iterator[Example]:
    """The project's own were written after the design, and are held out."""
    for row in _rows(path):
        if row["needs"] == needs:
            request = {name: value for name, value in row["request"].items() if name != "demur"}
            request |= row["request"].get("demur", {})
            if "reply" in row:
                request["answer"] = row["reply"]
            source = json.dumps(request.get("context") or request.get("messages", [""])[0])
            yield Example("cases", source, request, row["right"] == "accept", path.parent == _OWN)


def plain_chats() -> Iterator[Example]:
    for row in _rows(_OWN / "plain-chats.jsonl"):
        request = {"messages": row["messages"], "answer": row["answer"]}
        yield Example("plain chats", row["id"], request, correct=True, is_held_out=row["id"].startswith("b"))


def in_the_prompt(example: Example, layout: str) -> Example:
    """The same passages, as an application would put them before its model."""
    question, passages = example.request["question"], example.request["context"]
    if layout == "in the system message":
        system = "You help our customers. Answer from the text below, and keep it short.\n\n" + "\n\n".join(passages)
        messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    elif layout == "in tags":
        tagged = "\n".join(f'<doc id="{number}">{text}</doc>' for number, text in enumerate(passages, 1))
        content = f"Reply using only these documents.\n<docs>\n{tagged}\n</docs>\n<request>\n{question}\n</request>"
        messages = [{"role": "user", "content": content}]
    else:
        numbered = "\n\n".join(f"Quelle {number}: {text}" for number, text in enumerate(passages, 1))
        content = f"Nutze nur die folgenden Quellen.\n\n{numbered}\n\nFrage: {question}\nAntwort:"
        messages = [{"role": "user", "content": content}]
    return replace(example, request={"messages": messages, "answer": example.request["answer"]})


def _finance(data: Path) -> Iterator[Example]:
    return (_from_passages("finance", row) for row in _rows(data / "finance.jsonl"))


def _languages(data: Path) -> Iterator[Example]:
    return (_from_passages("languages", row) for row in _rows(data / "languages.jsonl") if row["dataset"] != "en")


def _calls(data: Path) -> Iterator[Example]:
    for row in _rows(data / "tool-calls.jsonl"):
        for step in row["steps"]:
            if step["writes"]:
                request = {"messages": row["messages"][: step["at"]], "answer": row["messages"][step["at"]]}
                yield Example("calls", row["id"], request, step["correct"], _place(row["id"]) > 0.3)


def _from_passages(dataset: str, row: Row) -> Example:
    request = {name: row[name] for name in ("question", "context", "answer")}
    return Example(dataset, row["id"], request, row["correct"], _is_held_out(row["id"]))


def _sample(examples: list[Example], for_tuning: int, held_out: int) -> Iterator[Example]:
    """As many wrong as right, as far as there are enough of each."""
    for is_held_out, size in ((False, for_tuning), (True, held_out)):
        side = [each for each in examples if each.is_held_out == is_held_out]
        side.sort(key=lambda each: _place(json.dumps(each.request)))
        right, wrong = ([each for each in side if each.correct == label] for label in (True, False))
        fewer, more = sorted((right, wrong), key=len)
        yield from (taken := fewer[: size // 2])
        yield from more[: size - len(taken)]


def _is_held_out(source: str) -> bool:
    return hashlib.sha256(source.encode()).digest()[0] % 2 == 1


def _place(name: str) -> float:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) / 2**32


def _rows(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)
