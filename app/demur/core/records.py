"""A record is one answer with its signals and, once known, its label."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from demur.core.evidence import Evidence
from demur.core.forms import Form
from demur.core.task import Task

# Takes a note for the user, on what was left out and why.
Notify = Callable[[str], None]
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
    wrong_parts: tuple[int, ...] = ()  # those that a reviewer marked
    forms: frozenset[Form] = frozenset()  # its own or, for an imported record, all that it could be of

    @property
    def form(self) -> Form | None:
        return next(iter(self.forms)) if len(self.forms) == 1 else None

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
    passages = [_without_nulls(asdict(each)) if each.names else each.text for each in task.passages]
    is_one_text = len(passages) == 1 and task.context and not task.passages[0].names
    return {
        "question": None if task.history else task.question or None,
        "messages": [{"role": each.role, "content": each.text} for each in task.messages] if task.history else None,
        "choices": dict(task.options) if task.lettered else list(task.options),
        "context": task.context if is_one_text else passages or None,
        "tools": [{"type": "function", "function": _without_nulls(asdict(each))} for each in task.tools] or None,
    }


def _without_nulls(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
