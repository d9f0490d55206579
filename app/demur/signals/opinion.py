"""What a second model answers, and how sure it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from demur.core.evidence import HideAnswer, Observation, SignalName, Statement
from demur.core.failures import Failure
from demur.core.methods import Reading
from demur.core.odds import logit
from demur.core.task import Task
from demur.core.validation import Probability
from demur.signals.base import Prior, Query, Setup, Signal
from demur.signals.judge.asking import judge
from demur.signals.judge.prompt import judge_fingerprint
from demur.signals.main_model import prompts
from demur.signals.quoting import JUDGEMENT_LETTERS

# The answer of an opinion that finds a free-text answer wrong.
REJECTED = "[rejected]"


@dataclass(frozen=True)
class Opinion(Observation):
    answer: str
    confidence: Probability

    def support(self, answer: str, reading: Reading = "answer") -> float:
        """What its confidence leaves for the answer: all of it if they agree, at most the rest if not."""
        return self.confidence if self.answer == answer else min(0.5, 1 - self.confidence)

    def features(self, answer: str, reading: Reading) -> Sequence[float]:
        sureness = logit(self.confidence)
        return (1.0, sureness, 0.0) if self.answer == answer else (-1.0, 0.0, sureness)

    def explain(self, name: SignalName, task: Task, answer: str) -> str:
        return f"The model {name.source} {'agrees' if self.answer == answer else 'disagrees'}."

    def aligned(self, task: Task, answer: str) -> Self:
        return replace(self, answer=answer) if task.lettered and task.same_answer(self.answer, answer) else self

    def without_text(self, hide: HideAnswer) -> Self:
        return replace(super().without_text(hide), answer=hide(self.answer))


class OpinionSignal(Signal[Opinion]):
    name = "opinion"
    observation = Opinion
    priors = {"opinion": Prior(0.5, 0.3), "opinion_agreeing": Prior(0.3, 0.3), "opinion_differing": Prior(0.0, 0.2)}
    asks = "opinion"

    async def observe(self, query: Query) -> Opinion | Failure:
        """Given options, it answers for itself. Free text it can only judge."""
        second, task, instructions = query.setup.model_named(query.source), query.task, query.setup.instructions
        if second.judges(task):
            verdict = await judge(second, query.case, instructions)
            if isinstance(verdict, Failure):
                return replace(verdict, signal=self.name)
            right = verdict.confidence
            stance = (query.answer, right) if right >= 0.5 else (REJECTED, 1 - right)
            return Opinion(*stance, parts=verdict.parts, findings=verdict.findings)
        if task.options:
            return opinion_of(await second.answer(prompts.answer_prompt(task, instructions, second.style), task))
        prompt = prompts.opinion_prompt(task, query.answer, instructions, second.style)
        said = opinion_of(await second.answer(prompt, prompts.JUDGEMENT))
        return replace(said, answer=query.answer if said.answer == JUDGEMENT_LETTERS[0] else REJECTED)

    def needs_answer(self, task: Task) -> bool:
        return not task.options or bool(task.images)

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        second = setup.model_named(source)
        return {
            f"opinion {source}": second.stamped_as,
            f"opinion {source} server": second.upstream.server,
            f"opinion {source} prompt": prompts.prompts_fingerprint(setup.instructions, second.style),
            f"opinion {source} as judge": judge_fingerprint(setup.instructions, second.style),
        }


OPINION = OpinionSignal()


def opinion_of(said: Statement) -> Opinion:
    assert said.answer is not None
    assert said.confidence is not None
    return Opinion(said.answer, said.confidence)
