"""Self-consistency by meaning: whether the main model, asked again, says what the answer says, in any words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from demur.core.evidence import Observation
from demur.core.failures import Cause, Failure
from demur.core.methods import Reading
from demur.core.parts import Part
from demur.core.task import Task
from demur.core.validation import Probability
from demur.models.upstream import Upstream
from demur.runtime.concurrency import side_by_side
from demur.signals.base import Prior, Query, Setup, Signal, Subject
from demur.signals.grounding.judging import UnknownLanguageError, examine
from demur.signals.linguistic import ask_for_answer
from demur.signals.parts import PartFinding, parts_of
from demur.signals.samples import TEMPERATURE


@dataclass(frozen=True, slots=True)
class Consistency(Observation):
    """For each part, the samples' mean support for it, or None where it claims nothing."""

    parts: tuple[Probability | None, ...]


class ConsistencySignal(Signal[Consistency]):
    name = "consistency"
    observation = Consistency
    priors = {"consistency": Prior(0.4, 0.2)}
    cacheable = False

    async def observe(self, query: Query) -> Consistency | Failure:
        parts = parts_of(query.answer)
        try:
            by_sample = await side_by_side(_support_of_a_sample(query, parts) for _ in range(query.setup.samples))
        except UnknownLanguageError as error:
            return Failure(self.name, Cause.UNKNOWN_LANGUAGE, str(error), query.setup.require_checker().upstream.name)
        return Consistency(tuple(_mean(supports) for supports in zip(*by_sample, strict=True)))

    def confidence(self, found: Consistency, answer: str, reading: Reading) -> float:
        """An answer that claims nothing has nothing to be inconsistent about."""
        mean = _mean(found.parts)
        return 1.0 if mean is None else mean

    def features(self, found: Consistency, answer: str, reading: Reading) -> Mapping[str, float]:
        return {self.name: self.confidence(found, answer, reading)}

    def parts(self, found: Consistency) -> Sequence[PartFinding]:
        return [PartFinding(each) for each in found.parts]

    def explain(self, found: Consistency, source: str, subject: Subject) -> str:
        return f"Asked again, the model bears out {self.confidence(found, subject.answer, 'answer'):.0%} of the answer."

    def applies(self, task: Task, setup: Setup) -> bool:
        return not task.options and bool(self.sources(setup))

    def sources(self, setup: Setup) -> Sequence[str]:
        return [""] if setup.main and setup.checker else []

    def upstream(self, source: str, setup: Setup) -> Upstream[Any]:
        return setup.require_main().upstream

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        return {"consistency": f"{setup.samples} samples, judged by {setup.require_checker().upstream.model}"}


CONSISTENCY = ConsistencySignal()


async def _support_of_a_sample(query: Query, parts: Sequence[Part]) -> list[float | None]:
    """The sample stands in for a passage. A short one means something only after its question."""
    checker, question = query.setup.require_checker(), query.task.question
    sample = await ask_for_answer(query, TEMPERATURE)
    passage = f"Question: {question}\nAnswer: {sample.answer}"
    findings = await examine(question, parts, [passage], checker.judge, languages=checker.languages)
    return [None if each is None else each.supports for each in findings]


def _mean(supports: Sequence[float | None]) -> float | None:
    known = [each for each in supports if each is not None]
    return fmean(known) if known else None
