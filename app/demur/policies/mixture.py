"""The paper's ways from evidence to one confidence. Pure arithmetic, shared by serving and evaluation."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TypeVar

from demur.core.evidence import Evidence, SignalSet
from demur.core.methods import DEFAULT_SAMPLES, MethodName, Reading
from demur.policies.method import Score
from demur.signals.formats import signal_set, stated_confidence
from demur.signals.logprobs import LOGPROBS
from demur.signals.samples import SAMPLES
from demur.signals.surrogate.signal import SURROGATE

Numbers = TypeVar("Numbers")

TIEBREAK_ALPHA = 0.001


def mix(linguistic: Numbers, surrogate: Numbers, alpha: float) -> Numbers:
    """Takes numbers, or arrays of them."""
    return (1 - alpha) * linguistic + alpha * surrogate  # type: ignore[operator, return-value]


@dataclass(frozen=True)
class Mixture:
    """The main model's own confidence, the surrogates' mean, or a mixture of the two."""

    surrogates: tuple[str, ...]
    alpha: float
    reading: Reading = "answer"
    name: MethodName = "mixture"
    samples: int = DEFAULT_SAMPLES

    @property
    def mixes(self) -> bool:
        return self.name in ("tiebreak", "mixture", "sc_mixture", "logprobs_mixture")

    @property
    def draws_samples(self) -> bool:
        return self.name.startswith("sc_")

    @property
    def reads_logprobs(self) -> bool:
        return self.name.startswith("logprobs")

    def needs(self, *, has_options: bool) -> SignalSet:
        """Free-text samples can't be compared, so there the stated confidence stands in for them."""
        return self._with_samples if self.draws_samples and has_options else self._without_samples

    def score(self, evidence: Evidence) -> Score | None:
        samples = SAMPLES.found_in(evidence) if self.draws_samples else None
        needed = self.needs(has_options=samples is not None or evidence.failed(SAMPLES.named()))
        complete = not needed.missing_from(evidence)
        if self.reads_logprobs:
            return self._by_logprobs(evidence, complete)
        if samples:
            said: float | None = samples.agreement(evidence.answer, hybrid=self.name != "sc_vanilla")
        else:
            said = None if self.name == "surrogate" and complete else stated_confidence(evidence)
        surrogate = self._mean_of_surrogates(evidence)
        if surrogate is None:
            alone = "linguistic" if not samples else "sc_hybrid" if self.mixes else self.name
            return None if said is None else Score(said, alone, complete, linguistic=said)
        if said is None:
            return Score(surrogate, "surrogate", complete, surrogate=surrogate)
        name = "sc_mixture" if samples else "tiebreak" if self.alpha == TIEBREAK_ALPHA else "mixture"
        return Score(mix(said, surrogate, self.alpha), name, complete, self.alpha, said, surrogate)

    def _by_logprobs(self, evidence: Evidence, complete: bool) -> Score | None:
        own, surrogate = LOGPROBS.found_in(evidence), self._mean_of_surrogates(evidence)
        if own is None:
            return None if surrogate is None else Score(surrogate, "surrogate", complete, surrogate=surrogate)
        if surrogate is None:
            return Score(own.mean, "logprobs", complete)
        return Score(mix(own.mean, surrogate, self.alpha), self.name, complete, self.alpha, surrogate=surrogate)

    def _mean_of_surrogates(self, evidence: Evidence) -> float | None:
        found = [SURROGATE.found_in(evidence, source) for source in self._surrogates_used]
        readings = [SURROGATE.confidence(each, evidence.answer, self.reading) for each in found if each]
        return fmean(readings) if readings else None

    @cached_property
    def _surrogates_used(self) -> tuple[str, ...]:
        return self.surrogates if self.mixes or self.name == "surrogate" else ()

    @cached_property
    def _with_samples(self) -> SignalSet:
        return signal_set(surrogates=self._surrogates_used, samples=self.samples)

    @cached_property
    def _without_samples(self) -> SignalSet:
        if self.reads_logprobs:
            return signal_set(surrogates=self._surrogates_used, others=[LOGPROBS.named()])
        return signal_set(linguistic=self.name != "surrogate", surrogates=self._surrogates_used)
