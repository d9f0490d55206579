"""The default method for an answer that has to rest on its sources: the checker and the judges, mixed.

Either side can stop an answer. Only a judge that has shown its evidence can raise the checker's confidence.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from demur.core.evidence import Evidence, Observation, SignalSet
from demur.core.failures import Cause
from demur.core.methods import Reading
from demur.core.odds import logistic, logit
from demur.policies.method import Score
from demur.signals.clearing import uncleared
from demur.signals.formats import stated_confidence
from demur.signals.grounding.signal import GROUNDING, Grounding
from demur.signals.surrogate.signal import SURROGATE

THRESHOLD = 0.6

# The log-odds of being right, from the checker's and from those of a judge that gave evidence. `bench.judges fit` gives
# these, and the share of the checker's confidence that a bare "no" leaves.
_INTERCEPT, _CHECKER_WEIGHT, _JUDGE_WEIGHT = -0.41, 0.40, 0.99
_LEFT_BY_A_BARE_NO = 0.4
_LEFT_BY_A_BARE_HALF = 0.75
# A stop keeps answers in their order, and puts them all under the threshold.
_LEFT_BY_A_STOP = 0.5


@dataclass(frozen=True)
class Grounded:
    judges: SignalSet
    name: str = "grounding"
    reading: Reading = "answer"

    @cached_property
    def signals(self) -> SignalSet:
        return SignalSet.of([GROUNDING.named()]) | self.judges

    def score(self, evidence: Evidence) -> Score | None:
        evidence = evidence.only(self.signals)
        checked, verdicts = GROUNDING.found_in(evidence), list(evidence.only(self.judges).observations.values())
        complete = not self.judges.missing_from(evidence)
        if checked:
            confidence = _mixed(checked, verdicts, evidence)
        elif verdicts:
            confidence = min(each.support(evidence.answer) for each in verdicts)
            is_read = _are_all_backed(verdicts) or any(each.findings for each in verdicts)
            confidence *= 1 if _are_all_backed(verdicts) else _LEFT_BY_A_STOP
            complete &= is_read and evidence.failed_for(Cause.UNKNOWN_LANGUAGE)
        else:
            return None
        if any(each.findings for each in verdicts):
            confidence *= _LEFT_BY_A_STOP
        surrogates = [evidence.support(name) or 0.0 for name in evidence.observations if name.kind == SURROGATE.name]
        method = "+".join(name for name, is_there in ((self.name, checked), ("judge", verdicts)) if is_there)
        return Score(
            confidence, method, complete, None, stated_confidence(evidence), fmean(surrogates) if surrogates else None
        )


def _mixed(checked: Grounding, verdicts: list[Observation], evidence: Evidence) -> float:
    reasoned = [each.support(evidence.answer) for each in verdicts if _gave_evidence(each)]
    bare = [each.support(evidence.answer) for each in verdicts if not _gave_evidence(each)]
    confidence = checked.support()
    if reasoned:
        judged = min(reasoned)
        confidence = logistic(_INTERCEPT + _CHECKER_WEIGHT * logit(confidence) + _JUDGE_WEIGHT * logit(judged))
        if judged < 0.5:
            confidence = min(confidence, judged)
        if (left := Grounding.of(uncleared(evidence)).support()) < THRESHOLD:
            confidence *= (THRESHOLD + left) / 2
    if evidence.disputed:
        bare.append(0.0)
    return confidence * _left_by(min(bare)) if bare else confidence


def _left_by(bare: float) -> float:
    """The share of the confidence that a number without evidence leaves. Under a half, that is under the threshold."""
    if bare < 0.5:
        return _LEFT_BY_A_BARE_NO + (THRESHOLD - _LEFT_BY_A_BARE_NO) * 2 * bare
    return _LEFT_BY_A_BARE_HALF + (1 - _LEFT_BY_A_BARE_HALF) * bare


def _gave_evidence(verdict: Observation) -> bool:
    return any(each.evidence or each.backing for each in verdict.parts)


def _are_all_backed(verdicts: list[Observation]) -> bool:
    views = list(zip(*(each.parts for each in verdicts if each.parts), strict=True))
    return bool(views) and all(any(each.backing for each in of_a_part) for of_a_part in views)
