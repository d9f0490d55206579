"""A class against its likeliest rivals. There are only 26 letters to weigh, so the rivals are found in heats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from demur.core.case import Case
from demur.core.evidence import Observation, SignalName
from demur.core.methods import Reading
from demur.core.odds import logit
from demur.core.task import LETTERS, Task
from demur.core.validation import Probability
from demur.runtime.concurrency import side_by_side
from demur.signals.base import Prior, Query, Setup
from demur.signals.surrogate import prompts
from demur.signals.surrogate.signal import MARGIN, AsksASurrogate, weigh_letters

HEAT_SIZE = 20
# So many go on from each heat, and meet the answer in the end.
SHORTLIST = 4


@dataclass(frozen=True)
class Contest(Observation):
    """The probabilities of the answer and of its strongest rival, which goes by its place among the classes."""

    answer: Probability
    runner_up: int
    runner_up_probability: Probability

    def support(self, answer: str, reading: Reading = "answer") -> float:
        return self.answer

    def features(self, answer: str, reading: Reading) -> Sequence[float]:
        return [logit(self.answer, MARGIN)]

    def explain(self, name: SignalName, task: Task, answer: str) -> str:
        return (
            f"Among the likeliest classes, the surrogate {name.source} gives the answer {self.answer:.0%} "
            f'and the runner-up, "{list(task.options)[self.runner_up]}", {self.runner_up_probability:.0%}.'
        )


class RivalsSignal(AsksASurrogate[Contest]):
    name = "rivals"
    observation = Contest
    priors = {"rivals": Prior(0.55, 0.2)}

    async def observe(self, query: Query) -> Contest:
        classes = list(query.task.options)
        rivals = [each for each in classes if not query.task.same_answer(each, query.answer)]
        while len(rivals) > SHORTLIST:
            heats = [rivals[start : start + HEAT_SIZE] for start in range(0, len(rivals), HEAT_SIZE)]
            rivals = [each for best in await side_by_side(_likeliest(query, heat) for heat in heats) for each in best]
        # In the caller's order, so that the answer's letter gives nothing away.
        final = await _weigh(query, [each for each in classes if each == query.answer or each in rivals])
        runner_up = max(rivals, key=final.__getitem__)
        return Contest(final[query.answer], classes.index(runner_up), final[runner_up])

    def applies(self, case: Case) -> bool:
        return len({tuple(each.split()) for each in case.task.options}) > len(LETTERS) and super().applies(case)

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        return {**super().stamp(source, setup), f"rivals {source} settings": f"{SHORTLIST} of each {HEAT_SIZE}"}


RIVALS = RivalsSignal()


async def _likeliest(query: Query, classes: Sequence[str]) -> Sequence[str]:
    if len(classes) <= SHORTLIST:
        return classes
    probabilities = await _weigh(query, classes)
    return sorted(classes, key=probabilities.__getitem__, reverse=True)[:SHORTLIST]


async def _weigh(query: Query, classes: Sequence[str]) -> dict[str, float]:
    lettered = dict(zip(LETTERS, classes, strict=False))
    prompt = prompts.choice_prompt(replace(query.task, options=lettered), query.setup.instructions)
    by_letter = await weigh_letters(query, prompt, list(lettered))
    return {lettered[letter]: probability for letter, probability in by_letter.items()}
