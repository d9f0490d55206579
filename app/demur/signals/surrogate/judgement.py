"""A surrogate's verdict on the text of a lettered option, with the other options out of its sight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from demur.core.case import Case
from demur.core.evidence import Observation, SignalName
from demur.core.methods import Reading
from demur.core.odds import logit
from demur.core.task import Task
from demur.core.validation import Probability
from demur.signals.base import Prior, Query
from demur.signals.surrogate.prompts import judgement_prompt
from demur.signals.surrogate.signal import MARGIN, AsksASurrogate, chance_of_being_right


@dataclass(frozen=True)
class Judgement(Observation):
    correct: Probability

    def support(self, answer: str, reading: Reading = "answer") -> float:
        return self.correct

    def features(self, answer: str, reading: Reading) -> Sequence[float]:
        return [logit(self.correct, MARGIN)]

    def explain(self, name: SignalName, task: Task, answer: str) -> str:
        return f"The surrogate {name.source} finds the option's text {self.correct:.0%} likely to be right."


class JudgementSignal(AsksASurrogate[Judgement]):
    name = "judgement"
    observation = Judgement
    priors = {"judgement": Prior(0.4, 0.2)}

    async def observe(self, query: Query) -> Judgement:
        task, text = replace(query.task, options={}), query.task.text_of(query.answer)
        right, _ = await chance_of_being_right(query, judgement_prompt(task, text, query.setup.instructions))
        return Judgement(right)

    def applies(self, case: Case) -> bool:
        """For any other task, this is what the surrogate signal is already."""
        return case.task.lettered and super().applies(case)


JUDGEMENT = JudgementSignal()
