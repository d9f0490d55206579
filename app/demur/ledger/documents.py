"""What is stored about a decision. Its numbers and its text are apart, so that the text can be dropped alone."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel, Field, PlainSerializer, PlainValidator

from demur.core.case import Answer
from demur.core.decision import Decision, Guarantee
from demur.core.evidence import Evidence
from demur.core.stamps import Stamp
from demur.core.task import Task
from demur.ledger import redaction, upgrades
from demur.signals import formats


def read_evidence(value: Any) -> Evidence:
    return value if isinstance(value, Evidence) else formats.from_fields(value)


class Details(BaseModel):
    """A decision and what was behind it. `rescored` is the decision that was made once an outage was over."""

    decision: Decision
    rescored: Decision | None = None
    task: Task
    # Only where it is more than the text that `evidence` has.
    answer: Answer | None = Field(default=None, exclude_if=lambda answer: answer is None)
    evidence: Annotated[Evidence, PlainValidator(read_evidence), PlainSerializer(formats.to_fields)]


class Numbers(Details):
    """The details with stand-ins for all text, and what else is known that is not text."""

    version: Literal[2] = 2
    task_id: str
    stamp: Stamp
    threshold: float | None  # the caller's own
    rescored_at: float | None = None
    trace_id: str | None = None


@dataclass(frozen=True, slots=True)
class Document:
    numbers: Numbers
    text: Details | None

    @classmethod
    def new(
        cls,
        details: Details,
        stamp: Stamp,
        threshold: float | None,
        *,
        keep_text: bool,
        rescored_at: float | None = None,
        trace_id: str | None = None,
    ) -> Self:
        hide = redaction.answer_hider(details.task, details.decision.answer, details.evidence.answer)
        numbers = Numbers(
            decision=redaction.decision_without_text(details.decision, hide),
            rescored=details.rescored and redaction.decision_without_text(details.rescored, hide),
            task=redaction.task_without_text(details.task),
            evidence=details.evidence.without_text(hide),
            task_id=details.task.id,
            stamp=stamp,
            threshold=threshold,
            rescored_at=rescored_at,
            trace_id=trace_id,
        )
        return cls(numbers, details if keep_text else None)

    @classmethod
    def of_row(cls, row: sa.Row[*tuple[Any, ...]]) -> Self:
        numbers, text = upgrades.to_current(row.numbers, row.text)
        return cls(Numbers.model_validate(numbers), Details.model_validate(text) if text else None)

    @property
    def fullest(self) -> Details:
        return self.text or self.numbers

    def columns(self) -> dict[str, Any]:
        text = self.text and self.text.model_dump(mode="json")
        return {"numbers": self.numbers.model_dump(mode="json"), "text": text, "has_text": text is not None}


class ErasedAudit(BaseModel):
    """All that is left of an audit once it is erased."""

    version: Literal[2] = 2
    abstain: bool
    guarantee: Guarantee | None
    stamp: Stamp

    @classmethod
    def of_row(cls, row: sa.Row[*tuple[Any, ...]]) -> Self:
        return cls.model_validate(upgrades.erased_audit_to_current(row.numbers))
