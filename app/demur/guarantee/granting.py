"""The one place that grants a decision its promise, or says why it has none."""

from dataclasses import dataclass

from demur.core.decision import Guarantee, NoGuarantee
from demur.core.evidence import SignalName
from demur.policies.policy import Policy, Ruling


@dataclass(frozen=True, slots=True)
class Standing:
    """Where the guarantee stands for one request's model and segment. `live` is the policy in charge, if any is."""

    live: Policy | None = None
    is_withdrawn: bool = False
    is_alarmed: bool = False
    defers_on_alarm: bool = False
    is_earning: bool = False
    lacks_segment: bool = False
    distrusted: frozenset[SignalName] = frozenset()

    @property
    def defers_everything(self) -> bool:
        return self.is_alarmed and self.defers_on_alarm

    @property
    def promise(self) -> Guarantee | None:
        return None if self.live is None or self.is_withdrawn else promise_of(self.live)


def grant(standing: Standing, policy: Policy, ruling: Ruling, own_threshold: float | None) -> Guarantee | NoGuarantee:
    """`standing` must have been read after the models answered, as a promise may be withdrawn while they do."""
    if standing.lacks_segment:
        return "other_segment"
    if standing.is_alarmed:
        return "alarm"
    if (promise := standing.promise) is None:
        return "too_few_labels" if standing.is_earning else "uncertified"
    if policy.certificate is None or policy.id != promise.policy:
        return "other_form"
    if own_threshold not in (None, policy.threshold, *policy.certificate.stricter_thresholds):
        return "own_threshold"
    return promise if ruling.score.complete else "signal_failed"


def promise_of(policy: Policy) -> Guarantee | None:
    """What was certified, whether or not it is claimed now."""
    if policy.certificate is None or policy.id is None:
        return None
    return Guarantee(policy.certificate.max_error, policy.certificate.probability, policy.certificate.labels, policy.id)
