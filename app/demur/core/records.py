"""A record is one answer with its signals and, once known, its label."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from demur.core.evidence import Evidence
from demur.core.task import Task

Sampling = Literal["audit", "selected"]
# What decided a label: a person or the user's file, an answer that is its gold, Demur's rules, or a checker.
LabelSource = Literal["given", "match", "rules", "checker"]
AuditState = Literal["pending", "skipped", "erased"]


@dataclass(frozen=True, slots=True)
class Record:
    """`id` names the question, so a repeated question has the same one. `correct` is None without a label."""

    id: str
    model: str
    evidence: Evidence
    correct: bool | None = None
    gold: str | None = None
    dataset: str | None = None
    question: str | None = None
    stamp: Mapping[str, str] | None = None
    sampling: Sampling | None = None
    audit: AuditState | None = None  # why an audit has no reviewer's verdict
    labelled_by: LabelSource | None = None
    form_suffixes: tuple[str, ...] = ()  # what its task has beyond a question, as far as the record shows

    @property
    def is_unanswered_audit(self) -> bool:
        return self.audit == "pending" or (self.sampling == "audit" and self.audit is None and self.correct is None)


@dataclass(frozen=True, slots=True)
class Grade:
    """Whether an answer is right, and what decided that."""

    correct: bool
    by: LabelSource


def by_model(records: Iterable[Record]) -> dict[str, list[Record]]:
    grouped = defaultdict(list)
    for record in records:
        grouped[record.model].append(record)
    return dict(grouped)


def task_fields(task: Task) -> dict[str, Any]:
    """A task as a record spells it, with None for what it lacks."""
    fields: dict[str, Any] = {
        "question": task.question or None,
        "choices": dict(task.options) if task.lettered else list(task.options),
        "context": task.context,
    }
    if "chat" in task.traits and task.messages:
        del fields["question"]
        fields["messages"] = [{"role": each.role, "content": each.text} for each in task.messages]
    if "passages" in task.traits and task.passages:
        fields["context"] = [each.text if each.id is None else asdict(each) for each in task.passages]
    return fields
