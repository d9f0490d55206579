"""A decision's explanation: a sentence or two made from its signals, with no further call to a model."""

from demur.core.evidence import Evidence, SignalName
from demur.core.failures import Cause, Failure
from demur.policies.policy import Ruling
from demur.signals.base import Subject
from demur.signals.registry import KINDS

_SENTENCES = 2


def explain(evidence: Evidence, ruling: Ruling, subject: Subject) -> str:
    """What failed comes first, then what points at something, then the signal with the most doubt."""

    def rank(name: SignalName) -> tuple[bool, float]:
        kind = KINDS[name.kind]
        return not kind.is_specific, kind.confidence(evidence.observations[name], evidence.answer, "answer")

    sentences = [] if ruling.score.complete else [_what_failed(each) for each in evidence.failures]
    for name in sorted(evidence.observations, key=rank)[:_SENTENCES]:
        sentences.append(KINDS[name.kind].explain(evidence.observations[name], name.source, subject))
    return " ".join(sentences[:_SENTENCES])


def _what_failed(failure: Failure) -> str:
    match failure.cause:
        case Cause.ANSWER_UNMATCHED:
            return "The answer names none of the options, or more than one."
        case Cause.ANSWER_DISPUTED:
            return "The model disputes the answer."
        case Cause.UNKNOWN_LANGUAGE:
            return f"The answer can't be checked: {failure.detail}."
        case _:
            return f"The {failure.signal} signal failed ({failure.cause})."
