"""The paper's ways from evidence to one confidence. Pure arithmetic, shared by serving and evaluation."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import TypeVar

from demur.core.evidence import Evidence, SignalSet
from demur.core.methods import DEFAULT_SAMPLES, MethodName, Reading
from demur.policies.method import Method, Score, fall_back
from demur.signals.formats import signal_set, stated_confidence
from demur.signals.logprobs import LOGPROBS
from demur.signals.samples import SAMPLES
from demur.signals.surrogate.signal import SURROGATE

Numbers = TypeVar("Numbers")

TIEBREAK_ALPHA = 0.001
ALPHA = 0.2
EMBEDDED_ALPHA = 0.1
# When the embedded model is the main model too, its stated confidence is no better than its surrogate.
EMBEDDED_MAIN_ALPHA = 0.5

# From "Llamas Know What GPTs Don't Show", whose surrogate was Llama-2-70B with the `top` reading.
_PAPER_SURROGATE = re.compile(r"(?:^|/)llama-2-70b(?:-hf)?$", re.IGNORECASE)
_GPT_4 = r"gpt-4(?:-0314|-0613)?"
_PAPER_ALPHAS = {_GPT_4: 0.4, r"gpt-3\.?5-turbo(?:-0301|-0613)?": 0.6, r"claude-v?1\.3": 0.6}
_PAPER_SAMPLED_ALPHAS = {_GPT_4: 0.3}


def paper_alpha(main_model: str, surrogate_model: str, reading: Reading, *, sampled: bool = False) -> float | None:
    """The paper's α, only where its main model, surrogate and reading are all the ones in use."""
    if reading != "top" or not _PAPER_SURROGATE.search(surrogate_model):
        return None
    alphas = _PAPER_SAMPLED_ALPHAS if sampled else _PAPER_ALPHAS
    return next((alpha for name, alpha in alphas.items() if re.fullmatch(name, main_model)), None)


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

    @cached_property
    def signals(self) -> SignalSet:
        surrogates = self.surrogates if self.mixes or self.name == "surrogate" else ()
        if self.draws_samples:
            return signal_set(surrogates=surrogates, samples=self.samples)
        if self.reads_logprobs:
            return signal_set(surrogates=surrogates, others=[LOGPROBS.named()])
        return signal_set(linguistic=self.name != "surrogate", surrogates=surrogates)

    def score(self, evidence: Evidence) -> Score | None:
        samples = SAMPLES.found_in(evidence) if self.draws_samples else None
        complete = not self.signals.missing_from(evidence)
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
        found = [evidence.support(name, self.reading) for name in self.signals if name.kind == SURROGATE.name]
        readings = [each for each in found if each is not None]
        return fmean(readings) if readings else None


@dataclass(frozen=True)
class Blend:
    """The mean of some `further` signals, mixed into the first method's confidence. `suffix` is added to its name."""

    first: Method
    further: SignalSet
    weight: float
    suffix: str
    reading: Reading = "answer"

    @property
    def name(self) -> str:
        return f"{self.first.name}+{self.suffix}"

    @cached_property
    def signals(self) -> SignalSet:
        return self.first.signals | self.further

    def score(self, evidence: Evidence) -> Score | None:
        score = self.first.score(evidence)
        if score is None or not score.complete or self.further.missing_from(evidence):
            return fall_back(score, evidence, self.further)
        support = fmean(evidence.support(name, self.reading) or 0.0 for name in self.further)
        return replace(
            score, confidence=mix(score.confidence, support, self.weight), method=f"{score.method}+{self.suffix}"
        )
