"""Check an answer's parts against its sources: find the evidence, ask the checker, and weigh what came of both."""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from demur.cases.requests import option_as_part
from demur.cases.words import NEGATION
from demur.core.case import Case, Part
from demur.core.findings import PartScore, Span
from demur.models.checker import Entailment, Pair
from demur.signals.grounding.evidence import Exhibit, Library
from demur.signals.grounding.features import Features, checker_features
from demur.signals.grounding.languages import UnknownLanguageError, require_known
from demur.signals.grounding.weights import WEIGHTS

# The weights follow people's labels, which forgive much in a long answer. They must not forgive a changed fact.
_REFUTED_BELOW = 0.1
_MOST_IF_REFUTED = 0.4
_MAX_RIVALS = 4
_ASKS_FOR_THE_ODD_ONE = re.compile(rf"{NEGATION.pattern}|\b(?:except|least|false|incorrect)\b", re.IGNORECASE)


class Checker(Protocol):
    @property
    def languages(self) -> Collection[str]: ...

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]: ...


@dataclass(frozen=True)
class Measured:
    """All that was measured of one claim. The weights are fitted on these.

    `supports` is the checker's own probability. `is_opposed` says that the evidence seems to be against the claim.
    `is_refuted` says more: it differs from the evidence in a number, a name or a negation, and the checker is sure that
    it is unsupported.
    """

    features: Features
    supports: float
    is_opposed: bool
    is_refuted: bool
    evidence: tuple[Span, ...]

    def weighed(self) -> PartScore:
        confidence = WEIGHTS.part_confidence(self.features)
        if self.is_refuted:
            confidence = min(confidence, _MOST_IF_REFUTED)
        # Evidence that is merely about something else can look opposed, so the rest must speak against the claim too.
        return PartScore(confidence, self.is_opposed and confidence < 0.5 and bool(self.evidence), self.evidence)


async def find_support(case: Case, checker: Checker) -> list[PartScore]:
    return [each.weighed() if each else PartScore(None) for each in await measure(case, checker)]


async def measure(case: Case, checker: Checker) -> list[Measured | None]:
    """One for each part, or None where it claims nothing."""
    if not any(part.claim for part in case.parts) and any(part.is_code for part in case.parts):
        raise UnknownLanguageError("all that the answer says is code, which the checker can't read")
    exhibits = await asyncio.to_thread(lambda: Library(case).exhibits(case.parts))
    return await _ask(exhibits, checker)


async def find_contradictions(case: Case, checker: Checker) -> list[PartScore]:
    """For an answer that need not rest on its prompt. Empty unless some part says otherwise than the prompt does."""
    documents = replace(case, sources=tuple(replace(s, text="") if s.is_from_user else s for s in case.sources))
    exhibits = await asyncio.to_thread(lambda: Library(documents).exhibits(case.parts))
    measures = await _ask([each if each and each.restates_its_source else None for each in exhibits], checker)
    scores = [each.weighed() if each and each.is_refuted else PartScore(None) for each in measures]
    return scores if any(each.contradicted for each in scores) else []


async def weigh_options(case: Case, checker: Checker) -> list[PartScore]:
    """An option is contradicted also where the sources plainly give another in its place."""

    def prepare() -> list[Exhibit | None]:
        library, labels = Library(case), case.task.options
        others = [option_as_part(case, each) for each in labels if not case.task.same_answer(each, case.answer.text)]
        rivals: list[Part] = [] if _ASKS_FOR_THE_ODD_ONE.search(case.question) else list(filter(library.holds, others))
        return [library.exhibits([part])[0] for part in (*case.parts, *rivals[:_MAX_RIVALS])]

    chosen, *rivals = await _ask(await asyncio.to_thread(prepare), checker)
    if chosen is None:
        return []
    given = [each for each in rivals if each and each.supports > 1 - _REFUTED_BELOW]
    if given and chosen.supports < _REFUTED_BELOW:
        chosen = replace(chosen, is_opposed=True, is_refuted=True, evidence=given[0].evidence)
    score = chosen.weighed()
    return [replace(score, contradicted=score.contradicted and chosen.is_refuted)]


async def _ask(exhibits: Sequence[Exhibit | None], checker: Checker) -> list[Measured | None]:
    due = [each for each in exhibits if each]
    # Only the evidence reaches the checker, so a foreign passage that bears on nothing does no harm.
    read = dict.fromkeys(unit.text for each in due for unit in each.excerpt.units)
    texts = {"the answer": " ".join(each.part.asserted for each in due), "the evidence in the sources": " ".join(read)}
    for where, text in texts.items() if due else ():
        await asyncio.to_thread(require_known, where, text, checker.languages)
    pairs = list(dict.fromkeys(pair for each in due for pair in each.pairs))
    verdicts = dict(zip(pairs, await checker.judge(pairs), strict=True)) if pairs else {}
    return [_measured(each, [verdicts[pair] for pair in each.pairs]) if each else None for each in exhibits]


def _measured(exhibit: Exhibit, verdicts: list[Entailment]) -> Measured:
    verdict = min([*verdicts, *filter(None, [exhibit.plain_verdict])], key=lambda each: each.supports)
    is_changed = bool(exhibit.conflicts)
    is_against = exhibit.restates_its_source or exhibit.words["against_flag"] > 0
    return Measured(
        features=exhibit.words | checker_features(verdict.supports, exhibit.conflicts, is_short=exhibit.part.is_short),
        supports=verdict.supports,
        is_opposed=verdict.contradicts > 0.5 or (verdict.supports < 0.5 and is_against),
        is_refuted=is_changed and verdict.supports < _REFUTED_BELOW,
        evidence=exhibit.excerpt.spans,
    )
