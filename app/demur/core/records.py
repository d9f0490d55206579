"""A record is one answer with its signals and, once known, its label."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from demur.core.evidence import Evidence

Sampling = Literal["audit", "selected"]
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

    @property
    def is_unanswered_audit(self) -> bool:
        return self.audit == "pending" or (self.sampling == "audit" and self.audit is None and self.correct is None)


def by_model(records: Iterable[Record]) -> dict[str, list[Record]]:
    grouped = defaultdict(list)
    for record in records:
        grouped[record.model].append(record)
    return dict(grouped)


def evidence_fields(evidence: Evidence) -> dict[str, Any]:
    """Evidence as a record file spells it. Signals that are absent are left out."""
    fields = {
        "answer": evidence.answer,
        "stated_confidence": evidence.stated_confidence,
        "surrogates": {name: dict(each) for name, each in evidence.surrogates.items()},
        "opinions": {name: asdict(each) for name, each in evidence.opinions.items()},
        "samples": [asdict(each) for each in evidence.samples],
        "degraded": [asdict(each) for each in evidence.failures],
    }
    return {name: value for name, value in fields.items() if value or value == 0}
