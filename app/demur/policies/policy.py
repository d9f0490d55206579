"""A policy: its stages, when each is asked, and a threshold. Serving and evaluation run this same code."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from demur.core.decision import Reason
from demur.core.evidence import Evidence, SignalSet
from demur.core.failures import Cause
from demur.core.forms import Form
from demur.core.stamps import Stamp
from demur.policies.method import Method, Score, fall_back
from demur.signals.clearing import uncleared
from demur.signals.grounding.signal import GROUNDING, Tuned, reweighed
from demur.signals.linguistic import LINGUISTIC
from demur.signals.rules import CUT_SHORT

# A model that gives its own answer less than this does not believe it.
DISBELIEF = 0.1
# For an answer that no signal could judge, and that goes to a person.
_UNSCORED = Score(0.0, "none", complete=False)


@dataclass(frozen=True, slots=True)
class Stage:
    """It takes over from the stage before it: always, or where that gave a confidence from `above` up to `below`."""

    method: Method
    below: float | None = None
    above: float = 0.0

    def follows(self, before: "Stage", evidence: Evidence) -> bool:
        if self.below is None:
            return True
        score = before.method.score(evidence)
        if score is None or not score.complete:  # after an outage no more is spent, but a judge may know the language
            return {each.cause for each in evidence.failures} == {Cause.UNKNOWN_LANGUAGE}
        return self.above <= score.confidence < self.below


@dataclass(frozen=True, slots=True)
class Certificate:
    """What was shown of a policy on labels that it was not fitted on: at its own threshold and the stricter ones."""

    max_error: float
    probability: float
    labels: int
    stricter_thresholds: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Ruling:
    """`reason` is why the answer is not accepted, or None when it is. `evidence` is what the policy went by."""

    score: Score
    threshold: float
    reason: Reason | None
    evidence: Evidence


@dataclass(frozen=True)
class Policy:
    """`vetoes` are gathered where they apply, and can only stop an answer.

    A fitted policy has the `forms` and the `stamp` of its records, and may have `tuned` the checker on them.
    """

    stages: tuple[Stage, ...]
    threshold: float
    vetoes: SignalSet = field(default_factory=SignalSet)
    disbelief: float = DISBELIEF
    fallback_threshold: float | None = None
    forms: frozenset[Form] = frozenset()
    stamp: Stamp = field(default_factory=dict)
    certificate: Certificate | None = None
    id: str | None = None
    tuned: Tuned = field(default_factory=dict)

    @property
    def method(self) -> Method:
        """The one to describe it by."""
        return self.stages[0].method

    @cached_property
    def signals(self) -> SignalSet:
        """All that its stages may ever weigh."""
        return self.stages[-1].method.signals

    def due(self, evidence: Evidence) -> SignalSet:
        """What it needs, given the evidence so far. Ask again once that has been gathered."""
        return self._reached(evidence)[-1].method.signals | self.vetoes

    def score(self, evidence: Evidence) -> Score | None:
        evidence = reweighed(evidence, self.tuned)
        *earlier, last = (stage.method for stage in self._reached(evidence))
        score = last.score(evidence)
        if earlier and not (score and score.complete):
            later = [name for name in last.signals if name not in earlier[-1].signals]
            score = fall_back(earlier[-1].score(evidence), evidence, later)
        if score is None:
            return None
        if any(map(evidence.failure_of, self.vetoes)):
            score = replace(score, complete=False)
        ceilings = [0.0] if evidence.broken_rules else []
        if GROUNDING.named() in self.vetoes:
            ceilings += (each.confidence or 0.0 for each in uncleared(self._used(evidence)) if each.contradicted)
        return replace(score, confidence=min(score.confidence, *ceilings)) if ceilings else score

    def stops(self, evidence: Evidence) -> bool:
        """Whether something is held against the answer that no threshold overrides."""
        used = self._used(evidence)
        stated = LINGUISTIC.found_in(used)
        return bool(
            evidence.broken_rules
            or (stated and stated.confidence < self.disbelief)
            or any(each.findings for each in used.observations.values())
            or any(each.contradicted for each in uncleared(used))
        )

    def rule(self, evidence: Evidence, threshold: float | None = None, *, defer: bool = False) -> Ruling | None:
        """None when there is nothing at all to go by. `threshold` is the caller's own. `defer` accepts nothing."""
        score, bar = self.score(evidence), self.threshold if threshold is None else threshold
        is_settled = any(map(evidence.failed_for, (Cause.ANSWER_UNMATCHED, Cause.UNKNOWN_LANGUAGE)))
        if score is None and not (is_settled or evidence.disputed or self.stops(evidence)):
            return None
        if (
            score
            and not score.complete
            and not evidence.disputed
            and (fallback := self._fallback(evidence)) is not None
        ):
            bar = max(fallback, threshold or 0.0)  # an outage must not lower the bar that a caller asked for
        score = score or _UNSCORED
        reason = self._reason(evidence, score, bar)
        if defer and reason is None:
            reason, bar = "low_confidence", 1.0
        return Ruling(score, bar, reason, self._used(evidence))

    def _reason(self, evidence: Evidence, score: Score, bar: float) -> Reason | None:
        if evidence.failed_for(Cause.ANSWER_UNMATCHED):
            return "answer_unmatched"
        if CUT_SHORT in evidence.broken_rules:
            return "reply_incomplete"
        if evidence.disputed and not score.complete:
            return "answer_disputed"
        if self.stops(evidence):
            return "low_confidence" if score.confidence < bar else "answer_disputed"
        if score.complete:
            return None if score.confidence >= bar else "low_confidence"
        can_fall_back = self._fallback(evidence) is not None and score is not _UNSCORED
        return None if can_fall_back and score.confidence >= bar else "signal_unavailable"

    def _fallback(self, evidence: Evidence) -> float | None:
        """No fallback accepts an answer that was to be checked against its sources, and was not."""
        is_unread = evidence.failure_of(GROUNDING.named()) or evidence.failed_for(Cause.UNKNOWN_LANGUAGE)
        return None if is_unread else self.fallback_threshold

    def _reached(self, evidence: Evidence) -> list[Stage]:
        reached, evidence = [self.stages[0]], reweighed(evidence, self.tuned)
        for stage in self.stages[1:]:
            if not stage.follows(reached[-1], evidence):
                break
            reached.append(stage)
        return reached

    def _used(self, evidence: Evidence) -> Evidence:
        """An audit gathers more, which must not change the outcome."""
        return reweighed(evidence.only(self.due(evidence)), self.tuned)
