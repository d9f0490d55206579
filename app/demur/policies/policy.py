"""From evidence to a decision, or to the further signals needed first. Serving and evaluation both run this code."""

from dataclasses import dataclass, replace

from demur.core.decision import Guarantee, NoGuarantee, Reason
from demur.core.evidence import Evidence, SignalSet
from demur.core.failures import Cause
from demur.policies.blends import Blend, Grounded
from demur.policies.method import Method, Score
from demur.policies.mixture import Mixture
from demur.policies.stack import Stack
from demur.signals.surrogate.signal import SURROGATE

# For an answer that no signal can judge, and that goes to a person.
_UNSCORED = Score(0.0, "none", complete=False)


@dataclass(frozen=True, slots=True)
class SecondLook:
    """A method that uses opinions. They are asked when the first confidence is under `below`, or always."""

    method: Method
    below: float | None = None


@dataclass(frozen=True, slots=True)
class Ruling:
    """`reason` is why the answer is not accepted, or None when it is."""

    score: Score
    threshold: float
    reason: Reason | None
    guarantee: Guarantee | None = None
    no_guarantee: NoGuarantee | None = None
    policy: str | None = None


@dataclass(frozen=True, slots=True)
class Policy:
    """`guarantee` holds for requests of the `forms` that it was certified on, at its own or the `stricter_thresholds`.

    `judgement_threshold` replaces `threshold` where a surrogate judged the answer, for want of lettered options.
    """

    method: Mixture | Stack | Grounded | Blend
    threshold: float
    fallback_threshold: float | None = None
    second_look: SecondLook | None = None
    guarantee: Guarantee | None = None
    forms: frozenset[str] = frozenset()
    judgement_threshold: float | None = None
    stricter_thresholds: frozenset[float] = frozenset()
    id: str | None = None

    @property
    def signals(self) -> SignalSet:
        """All that it may ever ask for."""
        return (self.second_look.method if self.second_look else self.method).needs(has_options=True)

    def needs(self, evidence: Evidence, *, has_options: bool) -> SignalSet:
        """What it needs, given the evidence so far. Ask again once that has been gathered."""
        look = self.second_look
        if look and (look.below is None or self._in_doubt(self.method.score(evidence))):
            return look.method.needs(has_options=has_options)
        return self.method.needs(has_options=has_options)

    def score(self, evidence: Evidence) -> Score | None:
        first = self.method.score(evidence)
        if first is None or self.second_look is None or not self._in_doubt(first):
            return first
        second = self.second_look.method.score(evidence)
        return second if second and second.complete else replace(first, complete=False)

    def decide(self, evidence: Evidence, threshold: float | None = None, form: str | None = None) -> Ruling | None:
        """Rule on an answer, or give None when it has no signal at all. `threshold` is the caller's own."""
        if (ruling := self._rule(evidence, threshold)) is None:
            return None
        why_not = self._why_no_guarantee(ruling.score, threshold, form)
        guarantee = None if why_not else self.guarantee
        return Ruling(ruling.score, ruling.threshold, ruling.reason, guarantee, why_not, self.id)

    def _why_no_guarantee(self, score: Score, threshold: float | None, form: str | None) -> NoGuarantee | None:
        if self.guarantee is None:
            return "uncertified"
        if form not in self.forms:
            return "other_form"
        if threshold not in (None, self.threshold) and threshold not in self.stricter_thresholds:
            return "own_threshold"
        return None if score.complete else "signal_failed"

    def _rule(self, evidence: Evidence, threshold: float | None) -> Ruling | None:
        score = self.score(evidence)
        bar = self._own_threshold(evidence) if threshold is None else threshold
        if evidence.failed_for(Cause.ANSWER_UNMATCHED):
            return Ruling(_UNSCORED, bar, "answer_unmatched")
        if evidence.failed_for(Cause.UNKNOWN_LANGUAGE) and not (score and score.complete):
            # It is no outage: trying again would not help, and no fallback may accept it.
            return Ruling(score or _UNSCORED, bar, "signal_unavailable")
        if score is None:
            return None
        if score.complete:
            return Ruling(score, bar, None if score.confidence >= bar else "low_confidence")
        if evidence.disputed:
            return Ruling(score, bar, "answer_disputed")
        if self.fallback_threshold is None:
            return Ruling(score, bar, "signal_unavailable")
        # An outage must not lower the bar that a caller asked for.
        bar = max(self.fallback_threshold, threshold or 0.0)
        return Ruling(score, bar, None if score.confidence >= bar else "signal_unavailable")

    def _own_threshold(self, evidence: Evidence) -> float:
        judged = any(each.is_judgement for each in SURROGATE.by_source(evidence).values())
        return self.judgement_threshold if judged and self.judgement_threshold is not None else self.threshold

    def _in_doubt(self, first: Score | None) -> bool:
        if self.second_look is None or first is None or not first.complete:
            return False
        return self.second_look.below is None or first.confidence < self.second_look.below
