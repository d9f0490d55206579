"""Self-consistency by meaning: whether the main model, asked again, says what the answer says, in any words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from demur.core.case import Case, Source
from demur.core.evidence import Observation, SignalName
from demur.core.failures import Cause, Failure
from demur.core.findings import PartScore
from demur.core.methods import Reading
from demur.core.task import Task
from demur.runtime.concurrency import side_by_side
from demur.signals.base import Prior, Query, Setup, Signal
from demur.signals.grounding.checking import measure
from demur.signals.grounding.languages import UnknownLanguageError
from demur.signals.grounding.weights import WEIGHTS_VERSION
from demur.signals.samples import TEMPERATURE, draw_sample


@dataclass(frozen=True)
class Consistency(Observation):
    """Its `parts` have the samples' mean support for each."""

    def support(self, answer: str, reading: Reading = "answer") -> float:
        """An answer that claims nothing has nothing to be inconsistent about."""
        mean = _mean([each.confidence for each in self.parts])
        return 1.0 if mean is None else mean

    def features(self, answer: str, reading: Reading) -> Sequence[float]:
        return [self.support(answer)]

    def explain(self, name: SignalName, task: Task, answer: str) -> str:
        return f"Asked again, the model bears out {self.support(answer):.0%} of the answer."


class ConsistencySignal(Signal[Consistency]):
    name = "consistency"
    observation = Consistency
    priors = {"consistency": Prior(0.4, 0.2)}
    asks = "main model"
    cacheable = False

    async def observe(self, query: Query) -> Consistency | Failure:
        try:
            by_sample = await side_by_side(_support_of_a_sample(query) for _ in range(query.setup.samples))
        except UnknownLanguageError as error:
            return Failure(self.name, Cause.UNKNOWN_LANGUAGE, str(error), query.setup.checker.upstream.name)
        return Consistency(parts=tuple(PartScore(_mean(supports)) for supports in zip(*by_sample, strict=True)))

    def applies(self, case: Case) -> bool:
        """One that is too long to split has no parts to compare."""
        return not (case.task.options or case.task.images) and bool(case.parts or not case.answer.text)

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        return {
            "consistency": f"{setup.samples} samples, judged by {setup.checker.upstream.model}",
            "consistency settings": f"temperature {TEMPERATURE}, method {WEIGHTS_VERSION}",
        }


CONSISTENCY = ConsistencySignal()


async def _support_of_a_sample(query: Query) -> list[float | None]:
    """The sample stands in for a passage. A short one means something only after its question."""
    sample = await draw_sample(query)
    passage = Source(f"Question: {query.case.question}\nAnswer: {sample.answer}")
    measures = await measure(replace(query.case, sources=(passage,)), query.setup.checker)
    return [None if each is None or each.exhibit.part.is_aside else each.verdict.supports for each in measures]


def _mean(supports: Sequence[float | None]) -> float | None:
    known = [each for each in supports if each is not None]
    return fmean(known) if known else None
