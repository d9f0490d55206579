"""Self-consistency: how often the main model gives the same answer when it is asked again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from demur.core.case import Case
from demur.core.evidence import Observation, SignalName, Statement
from demur.core.methods import Reading
from demur.core.task import Task
from demur.runtime.concurrency import side_by_side
from demur.signals.base import Prior, Query, Setup, Signal
from demur.signals.main_model.prompts import answer_prompt

TEMPERATURE = 0.7


@dataclass(frozen=True)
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

    def support(self, answer: str, reading: Reading = "answer") -> float:
        return self.agreement(answer, hybrid=True)

    def features(self, answer: str, reading: Reading) -> Sequence[float]:
        return [self.support(answer)]

    def explain(self, name: SignalName, task: Task, answer: str) -> str:
        agreeing = sum(each.answer == answer for each in self.statements)
        return f"Asked again, the model gave this answer {agreeing} times in {self.draws}."

    def aligned(self, task: Task, answer: str) -> "Samples":
        return Samples(tuple(each.aligned(task, answer) for each in self.statements))


class SamplesSignal(Signal[Samples]):
    name = "samples"
    observation = Samples
    priors = {"samples": Prior(0.4, 0.2)}
    asks = "main model"
    cacheable = False

    async def observe(self, query: Query) -> Samples:
        """One sample that fails fails them all: the rest would overstate the agreement."""
        earlier = self.found_in(query.evidence) or Samples(())
        return Samples((*earlier.statements, *await side_by_side(draw_sample(query) for _ in range(query.draws))))

    def applies(self, case: Case) -> bool:
        """Free-text answers can't be compared letter for letter."""
        return bool(case.task.options) and not case.task.images

    def needs_answer(self, task: Task) -> bool:
        return False

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        return {"samples settings": f"temperature {TEMPERATURE}"}


SAMPLES = SamplesSignal()


async def draw_sample(query: Query, temperature: float = TEMPERATURE) -> Statement:
    """Have the main model answer. Its confidence comes in the same reply."""
    main = query.setup.require_main()
    return await main.answer(answer_prompt(query.task, query.setup.instructions, main.style), query.task, temperature)
