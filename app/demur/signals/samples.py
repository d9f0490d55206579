"""Self-consistency: how often the main model gives the same answer when it is asked again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from demur.core.evidence import Observation, Statement
from demur.core.methods import Reading
from demur.core.task import Task
from demur.models.upstream import Upstream
from demur.runtime.concurrency import side_by_side
from demur.signals.base import Prior, Query, Setup, Signal, Subject
from demur.signals.linguistic import ask_for_answer

TEMPERATURE = 0.7


@dataclass(frozen=True, slots=True)
class Samples(Observation):
    statements: tuple[Statement, ...]

    @property
    def draws(self) -> int:
        return len(self.statements)

    def agreement(self, answer: str, *, hybrid: bool) -> float:
        """The agreeing samples' mean confidence or, in the hybrid, their total over the number of all samples."""
        agreeing = sorted(each.confidence or 0.0 for each in self.statements if each.answer == answer)
        if not agreeing:
            return 0.0
        return sum(agreeing) / (self.draws if hybrid else len(agreeing))


class SamplesSignal(Signal[Samples]):
    name = "samples"
    observation = Samples
    priors = {"samples": Prior(0.4, 0.2)}
    cacheable = False

    async def observe(self, query: Query) -> Samples:
        """One sample that fails fails them all: the rest would overstate the agreement."""
        earlier = self.found_in(query.evidence) or Samples(())
        drawn = await side_by_side(ask_for_answer(query, TEMPERATURE) for _ in range(query.draws))
        return Samples((*earlier.statements, *drawn))

    def confidence(self, found: Samples, answer: str, reading: Reading) -> float:
        return found.agreement(answer, hybrid=True)

    def features(self, found: Samples, answer: str, reading: Reading) -> Mapping[str, float]:
        return {"samples": self.confidence(found, answer, reading)}

    def explain(self, found: Samples, source: str, subject: Subject) -> str:
        agreeing = sum(each.answer == subject.answer for each in found.statements)
        return f"Asked again, the model gave this answer {agreeing} times in {found.draws}."

    def applies(self, task: Task, setup: Setup) -> bool:
        """Free-text answers can't be compared letter for letter."""
        return bool(task.options)

    def needs_answer(self, task: Task) -> bool:
        return False

    def upstream(self, source: str, setup: Setup) -> Upstream[Any]:
        return setup.require_main().upstream

    def align(self, found: Samples, task: Task, answer: str) -> Samples:
        return Samples(tuple(each.aligned(task, answer) for each in found.statements))


SAMPLES = SamplesSignal()
