"""A surrogate's probabilities: of each lettered option, or else of the answer being correct."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field

from demur.core.evidence import CORRECT, INCORRECT, HideAnswer, Observation
from demur.core.methods import Reading
from demur.core.task import Task
from demur.core.validation import Probability
from demur.models import letters
from demur.models.base import Prompt, Surrogate
from demur.models.upstream import Upstream
from demur.signals.base import Prior, Query, Setup, Signal, Subject, logit
from demur.signals.quoting import JUDGEMENT_LETTERS
from demur.signals.surrogate import prompts

# A surrogate's 0.9999 means something by its last digits.
MARGIN = 1e-6


@dataclass(frozen=True, slots=True)
class Distribution(Observation):
    probabilities: Annotated[Mapping[str, Probability], Field(min_length=1)]

    @property
    def is_judgement(self) -> bool:
        return CORRECT in self.probabilities

    def without_text(self, hide: HideAnswer) -> Self:
        """Its keys are letters, or CORRECT and INCORRECT."""
        return self


class SurrogateSignal(Signal[Distribution]):
    name = "surrogate"
    observation = Distribution
    priors = {"surrogate": Prior(0.55, 0.2), "surrogate_top": Prior(0.0, 0.15)}

    async def observe(self, query: Query) -> Distribution:
        surrogate, task, instructions = self.upstream(query.source, query.setup), query.task, query.setup.instructions
        if task.lettered:
            return Distribution(
                await weigh_letters(surrogate, prompts.choice_prompt(task, instructions), [*task.options])
            )
        right, wrong = await chance_of_being_right(surrogate, task, query.answer, query.setup)
        return Distribution({CORRECT: right, INCORRECT: wrong})

    def confidence(self, found: Distribution, answer: str, reading: Reading) -> float:
        """A judgement has one reading only: being sure that an answer is wrong is no confidence in it."""
        if found.is_judgement:
            return found.probabilities[CORRECT]
        return max(found.probabilities.values()) if reading == "top" else found.probabilities[answer]

    def features(self, found: Distribution, answer: str, reading: Reading) -> Mapping[str, float]:
        return {
            "surrogate": logit(self.confidence(found, answer, reading), MARGIN),
            # How sure the surrogate is of anything tells how easy the question is.
            "surrogate_top": logit(max(found.probabilities.values()), MARGIN),
        }

    def explain(self, found: Distribution, source: str, subject: Subject) -> str:
        said = f"The surrogate {source} gives the answer {self.confidence(found, subject.answer, 'answer'):.0%}"
        favourite = max(found.probabilities, key=found.probabilities.__getitem__)
        if found.is_judgement or found.probabilities[favourite] <= found.probabilities[subject.answer]:
            return f"{said}."
        return f"{said}, and ({favourite}) {found.probabilities[favourite]:.0%}."

    def needs_answer(self, task: Task) -> bool:
        return not task.lettered

    def sources(self, setup: Setup) -> list[str]:
        return list(setup.own_surrogates)

    def upstream(self, source: str, setup: Setup) -> Upstream[Surrogate]:
        return setup.surrogates[source]

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        return self.stamp_as(self.name, source, setup)

    def stamp_as(self, kind: str, source: str, setup: Setup) -> Mapping[str, str]:
        """The entries of any kind of signal that a surrogate gives."""
        return {
            f"{kind} {source}": setup.surrogates[source].model,
            f"{kind} {source} server": setup.surrogates[source].server,
            f"{kind} prompt": prompts.prompts_fingerprint(setup.instructions),
        }

    def align(self, found: Distribution, task: Task, answer: str) -> Distribution:
        if task.lettered and task.has_twins:
            return Distribution(task.pool(found.probabilities, answer))
        return found

    def label(self, source: str) -> str:
        return source


SURROGATE = SurrogateSignal()


async def chance_of_being_right(
    surrogate: Upstream[Surrogate], task: Task, answer: str, setup: Setup
) -> tuple[float, float]:
    """The probabilities of the verdicts "correct" and "wrong"."""
    prompt = prompts.judgement_prompt(task, answer, setup.instructions)
    right, wrong = (await weigh_letters(surrogate, prompt, JUDGEMENT_LETTERS)).values()
    return right, wrong


async def weigh_letters(surrogate: Upstream[Surrogate], prompt: Prompt, among: Sequence[str]) -> dict[str, float]:
    """The probability of each letter as the prompt's next token, in the order given. They add up to 1."""
    scores = await surrogate.guard.call(lambda: surrogate.adapter.score_letters(prompt, among))
    return letters.normalise(scores.log_probabilities)
