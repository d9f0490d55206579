"""Documents of earlier versions are brought up to date as they are read, so that a large ledger opens at once."""

from dataclasses import asdict
from typing import Any

from demur.core.task import Task

Json = dict[str, Any]


def to_current(numbers: Json, text: Json | None) -> tuple[Json, Json | None]:
    if "version" in numbers:
        return numbers, text
    # Version 1 had no mark, and the same shape in both columns.
    about = {
        "task_id": numbers["record"]["id"],
        "stamp": numbers["record"]["stamp"],
        "threshold": numbers["threshold"],
        "rescored_at": numbers.get("rescored_at"),
    }
    return _details_from_version_1(numbers) | about, text and _details_from_version_1(text)


def erased_audit_to_current(numbers: Json) -> Json:
    if "version" in numbers:
        return numbers
    return {**numbers["decision"], "stamp": numbers["record"]["stamp"]}


def _details_from_version_1(document: Json) -> Json:
    question = document["question"]
    return {
        "decision": document["decision"],
        "rescored": document.get("rescored"),
        "task": asdict(Task.single(question["text"], question["options"], question["context"])),
        "evidence": document["record"],
    }
