"""Puts a policy's ruling and the evidence behind it into the decision that a caller gets."""

import uuid

from pydantic import JsonValue

from demur.core.decision import Decision, Signals
from demur.core.evidence import Evidence
from demur.core.task import Task
from demur.policies.method import Score
from demur.policies.policy import Ruling
from demur.signals import registry, spelling
from demur.signals.opinion import OPINION


def present(
    model: str | None, task: Task, evidence: Evidence, ruling: Ruling, metadata: dict[str, JsonValue] | None
) -> Decision:
    score = ruling.score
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
        degraded=[] if score.complete else list(evidence.failures),
        guarantee=ruling.guarantee,
        metadata=metadata,
    )


def _signals(evidence: Evidence, score: Score) -> Signals:
    further = {
        str(name): registry.confidence(evidence, name, "answer") for name in spelling.further(evidence.observations)
    }
    return Signals(
        linguistic=score.linguistic,
        surrogate=score.surrogate,
        surrogates=spelling.surrogate_probabilities(evidence),
        opinions=OPINION.by_source(evidence),
        samples=spelling.sampled_statements(evidence),
        **further,
    )
