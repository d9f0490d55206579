"""The confidence that the main model states in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from demur.core.errors import InputError
from demur.core.evidence import Observation, Statement
from demur.core.failures import Cause, Failure
from demur.core.methods import Reading
from demur.core.parts import Part
from demur.core.validation import Probability
from demur.models.upstream import Upstream
from demur.replies.structured import ByPart
from demur.signals.base import Prior, Query, Setup, Signal, Subject
from demur.signals.main_model.by_part import MAX_CLAIMS, ask_by_part
from demur.signals.main_model.prompts import answer_prompt, follow_up_prompt, prompts_fingerprint
from demur.signals.parts import PartFinding, cite, parts_of


@dataclass(frozen=True, slots=True)
class StatedConfidence(Observation):
    """`parts` has the confidence in each part, where the model gave them."""

    confidence: Probability
    parts: tuple[Probability | None, ...] = ()


class LinguisticSignal(Signal[StatedConfidence]):
    name = "linguistic"
    observation = StatedConfidence
    priors = {"linguistic": Prior(0.5, 0.2)}

    async def observe(self, query: Query) -> StatedConfidence | Failure:
        main, instructions = query.setup.require_main(), query.setup.instructions
        task, answer = query.task, query.answer
        if parts := _parts_to_ask_about(query):
            reply = await ask_by_part(main, task, answer, parts, instructions)
        else:
            prompt = follow_up_prompt(task, answer, instructions, main.style)
            reply = ByPart(await main.follow_up(prompt, task, answer))
        if reply.whole.confidence is None:
            return Failure(self.name, Cause.ANSWER_DISPUTED, reply.whole.objection or "", main.upstream.name)
        # The whole can't be likelier to be right than any of its parts.
        least = min([reply.whole.confidence, *(each for each in reply.parts if each is not None)])
        return StatedConfidence(least, reply.parts)

    def confidence(self, found: StatedConfidence, answer: str, reading: Reading) -> float:
        return found.confidence

    def parts(self, found: StatedConfidence) -> Sequence[PartFinding]:
        return [PartFinding(each) for each in found.parts]

    def explain(self, found: StatedConfidence, source: str, subject: Subject) -> str:
        said = f"The model states a confidence of {found.confidence:.0%}"
        stated = {place: each for place, each in enumerate(found.parts) if each is not None}
        if not stated or min(stated.values()) >= subject.threshold:
            return f"{said}."
        return f"{said}, and is least sure of {cite(subject.parts[min(stated, key=stated.__getitem__)])}"

    def upstream(self, source: str, setup: Setup) -> Upstream[Any]:
        return setup.require_main().upstream

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        """The main model's entries. They are in every stamp, as it is also behind the answer."""
        if setup.main is None:
            return {}
        return {
            "model": setup.main.stamped_as,
            "server": setup.main.upstream.server,
            "prompt": prompts_fingerprint(setup.instructions, setup.main.style),
        }


LINGUISTIC = LinguisticSignal()


async def ask_for_answer(query: Query, temperature: float = 0.0) -> Statement:
    """Have the main model answer. Its confidence comes in the same reply."""
    main = query.setup.require_main()
    return await main.answer(answer_prompt(query.task, query.setup.instructions, main.style), query.task, temperature)


def _parts_to_ask_about(query: Query) -> Sequence[Part]:
    """None for a plain question, whose prompt fitted policies depend on, or where the operator has a template."""
    if not query.task.traits or query.task.options or query.setup.require_main().style.follow_up_template:
        return ()
    try:
        parts = parts_of(query.answer)
    except InputError:  # too many
        return ()
    claims = sum(1 for part in parts if part.claim)
    return parts if len(parts) > 1 and 0 < claims <= MAX_CLAIMS else ()
