"""The confidence that the main model states in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from demur.core.evidence import Observation, Statement
from demur.core.failures import Cause, Failure
from demur.core.methods import Reading
from demur.core.validation import Probability
from demur.models.upstream import Upstream
from demur.signals.base import Prior, Query, Setup, Signal
from demur.signals.main_model.prompts import answer_prompt, follow_up_prompt, prompts_fingerprint


@dataclass(frozen=True, slots=True)
class StatedConfidence(Observation):
    confidence: Probability


class LinguisticSignal(Signal[StatedConfidence]):
    name = "linguistic"
    observation = StatedConfidence
    priors = {"linguistic": Prior(0.5, 0.2)}

    async def observe(self, query: Query) -> StatedConfidence | Failure:
        main, task, answer = query.setup.require_main(), query.task, query.answer
        reply = await main.follow_up(follow_up_prompt(task, answer, query.setup.instructions, main.style), task, answer)
        if reply.confidence is None:
            return Failure(self.name, Cause.ANSWER_DISPUTED, reply.objection or "", main.upstream.name)
        return StatedConfidence(reply.confidence)

    def confidence(self, found: StatedConfidence, answer: str, reading: Reading) -> float:
        return found.confidence

    def upstream(self, source: str, setup: Setup) -> Upstream[Any]:
        return setup.require_main().upstream

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        """The main model's entries. They are in every stamp, as it is also behind the answer."""
        if setup.main is None:
            return {}
        return {"model": setup.main.stamped_as, "prompt": prompts_fingerprint(setup.instructions, setup.main.style)}


LINGUISTIC = LinguisticSignal()


async def ask_for_answer(query: Query, temperature: float = 0.0) -> Statement:
    """Have the main model answer. Its confidence comes in the same reply."""
    main = query.setup.require_main()
    return await main.answer(answer_prompt(query.task, query.setup.instructions, main.style), query.task, temperature)
