"""How well the passages support each part of the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from demur.core.evidence import Observation
from demur.core.failures import Cause, Failure
from demur.core.methods import Reading
from demur.core.task import Task
from demur.core.validation import Probability
from demur.models.upstream import Upstream
from demur.signals.base import Prior, Query, Setup, Signal, Subject
from demur.signals.grounding.judging import WEIGHTS_VERSION, PartSupport, UnknownLanguageError, ground
from demur.signals.parts import PartFinding, cite, parts_of

# Under this, a part is more likely to be unsupported than not.
_EVEN_ODDS = 0.5


@dataclass(frozen=True, slots=True)
class Grounding(Observation):
    """`confidence` is None where the answer claims nothing."""

    confidence: Probability | None
    parts: tuple[PartFinding, ...] = ()


class GroundingSignal(Signal[Grounding]):
    name = "grounding"
    observation = Grounding
    priors = {"grounding": Prior(1.0, 0.3)}
    is_specific = True

    async def observe(self, query: Query) -> Grounding | Failure:
        checker, task = query.setup.require_checker(), query.task
        passages = [each.text for each in task.all_passages]
        try:
            grounded = await ground(
                task.question, parts_of(query.answer), passages, checker.judge, languages=checker.languages
            )
        except UnknownLanguageError as error:
            return Failure(self.name, Cause.UNKNOWN_LANGUAGE, str(error), checker.upstream.name)
        return Grounding(grounded.confidence, tuple(map(_finding, grounded.parts)))

    def confidence(self, found: Grounding, answer: str, reading: Reading = "answer") -> float:
        """The chance that nothing in the answer is unsupported, which is certain of one that claims nothing."""
        return 1.0 if found.confidence is None else found.confidence

    def ceiling(self, found: Grounding) -> float:
        """No other signal outvotes a contradiction."""
        return min((each.confidence or 0.0 for each in found.parts if each.contradicted), default=1.0)

    def parts(self, found: Grounding) -> Sequence[PartFinding]:
        return found.parts

    def explain(self, found: Grounding, source: str, subject: Subject) -> str:
        if found.confidence is None:
            return "The answer claims nothing that the passages could support or contradict."
        if found.confidence >= subject.threshold and self.ceiling(found) == 1:
            return "The passages support the answer."
        claims = [
            (each, part) for each, part in zip(found.parts, subject.parts, strict=True) if each.confidence is not None
        ]
        weakest, part = min(claims, key=lambda claim: (not claim[0].contradicted, claim[0].confidence or 0.0))
        if weakest.contradicted:
            return f"The passages contradict {cite(part)}"
        if (weakest.confidence or 0.0) < _EVEN_ODDS:
            return f"The passages do not support {cite(part)}"
        return f"The passages give the least support to {cite(part)}"

    def applies(self, task: Task, setup: Setup) -> bool:
        return setup.checker is not None and not task.options and bool(task.all_passages)

    def sources(self, setup: Setup) -> Sequence[str]:
        return [""] if setup.checker else []

    def upstream(self, source: str, setup: Setup) -> Upstream[Any]:
        return setup.require_checker().upstream

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        return {"grounding": setup.require_checker().upstream.model, "grounding prompt": WEIGHTS_VERSION}


GROUNDING = GroundingSignal()


def _finding(support: PartSupport) -> PartFinding:
    spans = tuple((each.passage, each.start, each.end) for each in support.evidence)
    return PartFinding(support.confidence, support.contradicted, spans)
