"""A surrogate's probabilities: of each lettered option, or else of the answer being correct."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import Field

from demur.core.case import Case
from demur.core.evidence import CORRECT, INCORRECT, HideAnswer, Observation, SignalName
from demur.core.findings import Finding, PartScore
from demur.core.methods import Reading
from demur.core.odds import logit
from demur.core.task import Task
from demur.core.validation import Probability
from demur.models import letters
from demur.models.base import Prompt
from demur.runtime.concurrency import side_by_side
from demur.signals.base import Found, Prior, Query, Setup, Signal
from demur.signals.quoting import JUDGEMENT_LETTERS
from demur.signals.surrogate import prompts

# A surrogate's 0.9999 means something by its last digits.
MARGIN = 1e-6
# Among many parts, one is bound to fall a little under a half. Only a plain no counts against the whole.
_REJECTED_BELOW = 0.1


@dataclass(frozen=True)
class Distribution(Observation):
    probabilities: Annotated[Mapping[str, Probability], Field(min_length=1)]

    @property
    def is_judgement(self) -> bool:
        return CORRECT in self.probabilities

    def support(self, answer: str, reading: Reading = "answer") -> float:
        """A judgement has one reading only: being sure that an answer is wrong is no confidence in it."""
        if self.is_judgement:
            return self.probabilities[CORRECT]
        return max(self.probabilities.values()) if reading == "top" else self.probabilities[answer]

    def features(self, answer: str, reading: Reading) -> Sequence[float]:
        """How sure the surrogate is of anything tells how easy the question is."""
        return logit(self.support(answer, reading), MARGIN), logit(max(self.probabilities.values()), MARGIN)

    def explain(self, name: SignalName, task: Task, answer: str) -> str:
        said = f"The surrogate {name.source} gives the answer {self.support(answer):.0%}"
        favourite = max(self.probabilities, key=self.probabilities.__getitem__)
        if self.is_judgement or self.probabilities[favourite] <= self.probabilities[answer]:
            return f"{said}."
        return f"{said}, and ({favourite}) {self.probabilities[favourite]:.0%}."

    def aligned(self, task: Task, answer: str) -> Self:
        return (
            replace(self, probabilities=task.pool(self.probabilities, answer))
            if task.lettered and task.has_twins
            else self
        )

    def without_text(self, hide: HideAnswer) -> Self:
        """Its keys are letters, or CORRECT and INCORRECT."""
        return replace(super().without_text(hide), probabilities=self.probabilities)


class AsksASurrogate(Signal[Found]):
    asks = "surrogate"

    def applies(self, case: Case) -> bool:
        return not case.task.images

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        return {
            f"{self.name} {source}": setup.surrogates[source].model,
            f"{self.name} {source} server": setup.surrogates[source].server,
            f"{self.name} prompt": prompts.prompts_fingerprint(setup.instructions),
        }


class SurrogateSignal(AsksASurrogate[Distribution]):
    name = "surrogate"
    observation = Distribution
    priors = {"surrogate": Prior(0.55, 0.2), "surrogate_top": Prior(0.0, 0.15)}

    async def observe(self, query: Query) -> Distribution:
        task, instructions = query.task, query.setup.instructions
        if task.lettered:
            return Distribution(await weigh_letters(query, prompts.choice_prompt(task, instructions), [*task.options]))
        if query.case.checking == "support" and not task.options:
            return await _judge_by_sources(query)
        right, wrong = await chance_of_being_right(query, prompts.judgement_prompt(task, query.answer, instructions))
        return Distribution({CORRECT: right, INCORRECT: wrong})

    def needs_answer(self, task: Task) -> bool:
        return not task.lettered

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        as_judge = f"{prompts.sources_fingerprint(setup.instructions)}, rejecting below {_REJECTED_BELOW}"
        return {**super().stamp(source, setup), f"surrogate {source} as judge": as_judge}


SURROGATE = SurrogateSignal()


async def _judge_by_sources(query: Query) -> Distribution:
    """The whole goes first and alone, so that the server has the sources in its prefix cache when the parts come."""
    task, instructions, parts = query.task, query.setup.instructions, query.case.parts
    right, wrong = await chance_of_being_right(query, prompts.whole_prompt(task, query.answer, instructions))
    claims = {place: part.claim or "" for place, part in enumerate(parts) if part.plainly_claims and not part.tool}
    asked = (chance_of_being_right(query, prompts.part_prompt(task, each, instructions)) for each in claims.values())
    chances = {place: chance for place, (chance, _) in zip(claims, await side_by_side(asked), strict=True)}
    findings = (
        Finding("unsupported", place, f"The surrogate {query.source} gives this part {chance:.0%}.")
        for place, chance in chances.items()
        if chance < _REJECTED_BELOW
    )
    scores = (PartScore(chances.get(place)) for place in range(len(parts)))
    return Distribution({CORRECT: right, INCORRECT: wrong}, parts=tuple(scores), findings=tuple(findings))


async def chance_of_being_right(query: Query, prompt: Prompt) -> tuple[float, float]:
    """The probabilities of the verdicts "correct" and "wrong"."""
    right, wrong = (await weigh_letters(query, prompt, JUDGEMENT_LETTERS)).values()
    return right, wrong


async def weigh_letters(query: Query, prompt: Prompt, among: Sequence[str]) -> dict[str, float]:
    """The probability of each letter as the prompt's next token, in the order given. They add up to 1."""
    surrogate = query.setup.surrogates[query.source]
    scores = await surrogate.guard.call(lambda: surrogate.adapter.score_letters(prompt, among))
    return letters.normalise(scores.log_probabilities)
