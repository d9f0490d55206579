"""A surrogate's verdict on the text of a lettered option, with the other options out of its sight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from demur.core.evidence import Observation
from demur.core.methods import Reading
from demur.core.task import Task
from demur.core.validation import Probability
from demur.models.upstream import Upstream
from demur.signals.base import Prior, Query, Setup, Signal, Subject, logit
from demur.signals.surrogate.signal import MARGIN, SURROGATE, chance_of_being_right


@dataclass(frozen=True, slots=True)
class Judgement(Observation):
    correct: Probability


class JudgementSignal(Signal[Judgement]):
    name = "judgement"
    observation = Judgement
    priors = {"judgement": Prior(0.4, 0.2)}

    async def observe(self, query: Query) -> Judgement:
        surrogate, text = query.setup.surrogates[query.source], query.task.text_of(query.answer)
        right, _ = await chance_of_being_right(surrogate, replace(query.task, options={}), text, query.setup)
        return Judgement(right)

    def confidence(self, found: Judgement, answer: str, reading: Reading) -> float:
        return found.correct

    def features(self, found: Judgement, answer: str, reading: Reading) -> Mapping[str, float]:
        return {self.name: logit(found.correct, MARGIN)}

    def explain(self, found: Judgement, source: str, subject: Subject) -> str:
        return f"The surrogate {source} finds the option's text {found.correct:.0%} likely to be right."

    def applies(self, task: Task, setup: Setup) -> bool:
        """For any other task, this is what the surrogate signal is already."""
        return task.lettered

    def sources(self, setup: Setup) -> Sequence[str]:
        return setup.own_surrogates

    def upstream(self, source: str, setup: Setup) -> Upstream[Any]:
        return setup.surrogates[source]

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        return SURROGATE.stamp_as(self.name, source, setup)


JUDGEMENT = JudgementSignal()
