"""The paper's ways from evidence to one confidence. Pure arithmetic, shared by serving and evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, TypeVar

from demur.core.evidence import CORRECT, Evidence, Statement, Wants

Reading = Literal["answer", "top"]
MethodName = Literal["linguistic", "surrogate", "tiebreak", "mixture", "sc_vanilla", "sc_hybrid", "sc_mixture"]
Numbers = TypeVar("Numbers")

TIEBREAK_ALPHA = 0.001
SAMPLES = 5
SAMPLE_TEMPERATURE = 0.7


def read_surrogate(probabilities: Mapping[str, float], answer: str, reading: Reading) -> float:
    """A verdict has one reading only: being sure that an answer is wrong is no confidence in it."""
    if CORRECT in probabilities:
        return probabilities[CORRECT]
    return max(probabilities.values()) if reading == "top" else probabilities[answer]


def self_consistency(evidence: Evidence, *, hybrid: bool) -> float:
    """The agreeing samples' mean confidence or, in the hybrid, their total over the number of all samples."""
    agreeing = sorted(each.confidence or 0.0 for each in evidence.samples if each.answer == evidence.answer)
    return sum(agreeing) / len(evidence.samples if hybrid else agreeing) if agreeing else 0.0


def opinion_support(opinion: Statement, evidence: Evidence) -> float:
    """What another model's confidence leaves for the answer: all of it if they agree, at most the rest if not."""
    assert opinion.confidence is not None
    return opinion.confidence if opinion.answer == evidence.answer else min(0.5, 1 - opinion.confidence)


def mix(linguistic: Numbers, surrogate: Numbers, alpha: float) -> Numbers:
    """Takes numbers, or arrays of them."""
    return (1 - alpha) * linguistic + alpha * surrogate  # type: ignore[operator, return-value]


@dataclass(frozen=True, slots=True)
class Score:
    """`complete` is false when a signal that the method needs is missing, and the rest had to do."""

    confidence: float
    method: str
    complete: bool
    alpha: float | None = None
    linguistic: float | None = None
    surrogate: float | None = None


@dataclass(frozen=True, slots=True)
class Mixture:
    """Any of the paper's methods: what the main model says, the surrogates' mean, or a mixture of the two."""

    surrogates: tuple[str, ...]
    alpha: float
    reading: Reading = "answer"
    name: MethodName = "mixture"
    samples: int = SAMPLES

    @property
    def mixes(self) -> bool:
        return self.name in ("tiebreak", "mixture", "sc_mixture")

    def wants(self, *, has_options: bool) -> Wants:
        """Free-text samples can't be compared, so there the stated confidence stands in for them."""
        sampled = self.name.startswith("sc_") and has_options
        return Wants(
            linguistic=self.name != "surrogate" and not sampled,
            surrogates=self.surrogates if self.mixes or self.name == "surrogate" else (),
            samples=self.samples if sampled else 0,
        )

    def score(self, evidence: Evidence) -> Score | None:
        """None when the evidence holds nothing that this method can use."""
        sampled = self.name.startswith("sc_") and bool(evidence.samples)
        wants = self.wants(has_options=sampled or evidence.failed("samples"))
        complete = not wants.unmet_by(evidence)
        if sampled:
            said: float | None = self_consistency(evidence, hybrid=self.name != "sc_vanilla")
        else:
            said = evidence.stated_confidence if wants.linguistic or not complete else None
        heard = [evidence.surrogates[name] for name in wants.surrogates if name in evidence.surrogates]
        if not heard:
            alone = "linguistic" if not sampled else "sc_hybrid" if self.mixes else self.name
            return None if said is None else Score(said, alone, complete, linguistic=said)
        surrogate = fmean([read_surrogate(each, evidence.answer, self.reading) for each in heard])
        if said is None:
            return Score(surrogate, "surrogate", complete, surrogate=surrogate)
        name = "sc_mixture" if sampled else "tiebreak" if self.alpha == TIEBREAK_ALPHA else "mixture"
        return Score(mix(said, surrogate, self.alpha), name, complete, self.alpha, said, surrogate)
