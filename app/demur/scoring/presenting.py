"""Puts a policy's ruling and the evidence behind it into the decision that a caller gets."""

import uuid
from collections.abc import Iterable, Sequence
from typing import get_args

from pydantic import JsonValue

from demur.core.case import Case, Place
from demur.core.decision import Decision, Guarantee, Mark, NoGuarantee, PassageSpan, ScoredPart, Signals
from demur.core.evidence import Evidence
from demur.core.findings import Finding, Span
from demur.policies.method import Score
from demur.policies.policy import Ruling
from demur.scoring.explaining import explain, findings_of
from demur.signals import formats
from demur.signals.clearing import uncleared
from demur.signals.grounding.signal import GROUNDING


def present(
    case: Case,
    evidence: Evidence,
    ruling: Ruling,
    promise: Guarantee | NoGuarantee,
    model: str | None,
    policy: str | None,
    metadata: dict[str, JsonValue] | None,
) -> Decision:
    score, findings, checked_against = ruling.score, findings_of(case, ruling), _checked_against(case, evidence)
    is_one_call = len(case.answer.calls) == 1 and not case.answer.text
    return Decision(
        id=uuid.uuid4().hex,
        model=model,
        answer=case.answer.calls[0].arguments if is_one_call else evidence.answer,
        answer_text=case.task.text_of(evidence.answer),
        confidence=score.confidence,
        abstain=ruling.reason is not None,
        reason=ruling.reason,
        threshold=ruling.threshold,
        method=score.method,
        alpha=score.alpha,
        signals=_signals(evidence, score),
        parts=_parts(case, ruling.evidence, findings),
        findings=findings,
        checked_against=checked_against,
        explanation=explain(case, evidence, ruling, findings, promise, has_sources=bool(checked_against)),
        degraded=[] if score.complete else list(evidence.failures),
        guarantee=promise if isinstance(promise, Guarantee) else None,
        no_guarantee=None if isinstance(promise, Guarantee) else promise,
        policy=policy,
        metadata=metadata,
    )


def _signals(evidence: Evidence, score: Score) -> Signals:
    return Signals(
        linguistic=score.linguistic,
        surrogate=score.surrogate,
        surrogates=formats.surrogate_probabilities(evidence),
        opinions=formats.opinions_in(evidence),
        samples=formats.sampled_statements(evidence),
        **{str(name): evidence.support(name) for name in formats.without_own_field(evidence.observations)},
    )


def _checked_against(case: Case, evidence: Evidence) -> list[Place]:
    is_judged = any(each.parts for each in evidence.observations.values())
    if not (GROUNDING.found_in(evidence) or (is_judged and case.checking == "support")):
        return []
    sources = [each for each in case.sources if each.kind != "instruction"] if case.json else case.documents
    places = {each.place for each in sources if each.text.strip()}
    return [each for each in get_args(Place) if each in places]


def _parts(case: Case, evidence: Evidence, findings: Sequence[Finding]) -> list[ScoredPart]:
    """A part is as doubtful as any signal finds it, unless that is the checker and a judge has cleared it."""
    checked = GROUNDING.found_in(evidence)
    others = [each.parts for each in evidence.observations.values() if each.parts and each is not checked]
    if not (checked or others or any(each.part is not None for each in findings)):
        return []
    doubts, broken = uncleared(evidence), {each.part for each in evidence.broken_rules}
    scored = []
    for place, part in enumerate(case.parts):
        views = [each[place] for each in (*others, doubts) if each]
        confidences = [0.0] if place in broken else [each.confidence for each in views if each.confidence is not None]
        spans = [span for each in (*others, checked.parts if checked else ()) if each for span in each[place].evidence]
        where = {"start": part.start, "end": part.end, "pointer": part.pointer, "tool": part.tool}
        located = [_located(case, span) for span in _apart(spans)]
        marks = [Mark(start=start, end=end) for each in views for start, end in each.marks]
        confidence = min(confidences, default=None)
        scored.append(ScoredPart(text=part.text, **where, confidence=confidence, evidence=located, marks=marks))
    return scored


def _apart(spans: Iterable[Span]) -> list[Span]:
    """Without those that overlap an earlier one."""
    kept: list[Span] = []
    for place, start, end in spans:
        if not any(place == other and start < last and first < end for other, first, last in kept):
            kept.append((place, start, end))
    return kept


def _located(case: Case, span: Span) -> PassageSpan:
    place, start, end = span
    source = case.sources[place]
    name = case.task.passages[place].id if source.place == "context" else None
    return PassageSpan(
        passage=source.passage, message=source.message, start=source.start + start, end=source.start + end, id=name
    )
