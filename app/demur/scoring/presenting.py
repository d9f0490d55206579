"""Puts a policy's ruling and the evidence behind it into the decision that a caller gets."""

import uuid
from collections.abc import Sequence

from pydantic import JsonValue

from demur.core.decision import Decision, PassageSpan, ScoredPart, Signals
from demur.core.evidence import Evidence
from demur.core.parts import Part
from demur.core.task import Task
from demur.policies.method import Score
from demur.policies.policy import Ruling
from demur.scoring.explaining import explain
from demur.signals import formats, registry
from demur.signals.base import Subject
from demur.signals.opinion import OPINION
from demur.signals.parts import PartFinding, parts_of


def present(
    model: str | None, task: Task, evidence: Evidence, ruling: Ruling, metadata: dict[str, JsonValue] | None
) -> Decision:
    score = ruling.score
    findings = _findings_by_part(evidence)
    parts = parts_of(evidence.answer) if findings else ()
    return Decision(
        id=uuid.uuid4().hex,
        model=model,
        answer=evidence.answer,
        answer_text=task.text_of(evidence.answer),
        confidence=score.confidence,
        abstain=ruling.reason is not None,
        reason=ruling.reason,
        threshold=ruling.threshold,
        method=score.method,
        alpha=score.alpha,
        signals=_signals(evidence, score),
        parts=[_scored(part, found, task) for part, found in zip(parts, findings, strict=True)],
        explanation=explain(evidence, ruling, Subject(task, evidence.answer, parts, ruling.threshold)),
        degraded=[] if score.complete else list(evidence.failures),
        guarantee=ruling.guarantee,
        no_guarantee=ruling.no_guarantee,
        policy=ruling.policy,
        metadata=metadata,
    )


def _signals(evidence: Evidence, score: Score) -> Signals:
    further = {
        str(name): registry.confidence(evidence, name, "answer")
        for name in formats.without_own_field(evidence.observations)
    }
    return Signals(
        linguistic=score.linguistic,
        surrogate=score.surrogate,
        surrogates=formats.surrogate_probabilities(evidence),
        opinions=OPINION.by_source(evidence),
        samples=formats.sampled_statements(evidence),
        **further,
    )


def _findings_by_part(evidence: Evidence) -> list[Sequence[PartFinding]]:
    """For each part, what each signal that judges parts has found."""
    by_signal = [registry.KINDS[name.kind].parts(found) for name, found in evidence.observations.items()]
    return list(zip(*filter(None, by_signal), strict=True))


def _scored(part: Part, findings: Sequence[PartFinding], task: Task) -> ScoredPart:
    """A part is as doubtful as any signal finds it."""
    passages = task.all_passages
    return ScoredPart(
        text=part.text,
        start=part.start,
        end=part.end,
        pointer=part.pointer,
        confidence=min((each.confidence for each in findings if each.confidence is not None), default=None),
        evidence=[
            PassageSpan(passage=passage, start=start, end=end, id=passages[passage].id)
            for each in findings
            for passage, start, end in each.evidence
        ],
    )
