"""What a second model answers, and how sure it is."""

from collections.abc import Mapping
from typing import Any

from demur.core.evidence import Statement
from demur.core.methods import Reading
from demur.core.task import Task
from demur.models.upstream import Upstream
from demur.signals.base import STATED_MARGIN, Prior, Query, Setup, Signal, Subject, logit
from demur.signals.main_model import prompts
from demur.signals.quoting import JUDGEMENT_LETTERS

# The answer of an opinion that finds a free-text answer wrong.
REJECTED = "[rejected]"


class OpinionSignal(Signal[Statement]):
    name = "opinion"
    observation = Statement
    priors = {"opinion": Prior(0.5, 0.3), "opinion_agreeing": Prior(0.3, 0.3), "opinion_differing": Prior(0.0, 0.2)}

    async def observe(self, query: Query) -> Statement:
        """Given options, it answers for itself. Free text it can only judge."""
        second, task, instructions = query.setup.model_named(query.source), query.task, query.setup.instructions
        if task.options:
            return await second.answer(prompts.answer_prompt(task, instructions, second.style), task)
        prompt = prompts.opinion_prompt(task, query.answer, instructions, second.style)
        said = await second.answer(prompt, prompts.JUDGEMENT)
        return Statement(query.answer if said.answer == JUDGEMENT_LETTERS[0] else REJECTED, said.confidence)

    def confidence(self, found: Statement, answer: str, reading: Reading = "answer") -> float:
        """What its confidence leaves for the answer: all of it if they agree, at most the rest if not."""
        assert found.confidence is not None
        return found.confidence if found.answer == answer else min(0.5, 1 - found.confidence)

    def features(self, found: Statement, answer: str, reading: Reading) -> Mapping[str, float]:
        assert found.confidence is not None
        sureness = logit(found.confidence, STATED_MARGIN)
        if found.answer == answer:
            return {"opinion": 1.0, "opinion_agreeing": sureness, "opinion_differing": 0.0}
        return {"opinion": -1.0, "opinion_agreeing": 0.0, "opinion_differing": sureness}

    def explain(self, found: Statement, source: str, subject: Subject) -> str:
        return f"The model {source} {'agrees' if found.answer == subject.answer else 'disagrees'}."

    def needs_answer(self, task: Task) -> bool:
        return not task.options

    def sources(self, setup: Setup) -> list[str]:
        """An opinion is always named."""
        return []

    def upstream(self, source: str, setup: Setup) -> Upstream[Any]:
        return setup.model_named(source).upstream

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        second = setup.model_named(source)
        return {
            f"opinion {source}": second.stamped_as,
            f"opinion {source} server": second.upstream.server,
            f"opinion {source} prompt": prompts.prompts_fingerprint(setup.instructions, second.style),
        }

    def align(self, found: Statement, task: Task, answer: str) -> Statement:
        return found.aligned(task, answer)


OPINION = OpinionSignal()
