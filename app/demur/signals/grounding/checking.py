"""Check an answer's parts against its sources: find the evidence, ask the checker, and weigh what came of both."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from demur.cases.requests import option_as_part
from demur.cases.words import NEGATION
from demur.core.case import Case, Part
from demur.core.findings import PartScore
from demur.models.checker import ENGLISH_ENCODER, NO_HEAD, Entailment, Pair
from demur.runtime.threads import in_thread
from demur.signals.grounding.evidence import Exhibit, Library
from demur.signals.grounding.features import Features, checker_features, second_look_features
from demur.signals.grounding.languages import UnknownLanguageError, require_known
from demur.signals.grounding.marks import wrong_words
from demur.signals.grounding.weights import WEIGHTS, Weights

# The weights follow people's labels, which forgive much in a long answer. They must not forgive a changed fact.
_REFUTED_BELOW = 0.1
_MOST_WITHOUT_EVIDENCE = 0.1
_MOST_IF_REFUTED = 0.4
_MOST_IF_A_NUMBER_STRAYS = 0.55
_MISPLACED_FROM = 0.3
_MARKED_BELOW = 0.7
_FOUND_FROM = 0.8
# A second look costs over three first ones, and outside these bounds it seldom changes the decision.
WORTH_A_SECOND_LOOK = (0.3, 0.88)
_COPIED = Entailment(supports=0.995, contradicts=0.0)
_MAX_RIVALS = 4
_ASKS_FOR_THE_ODD_ONE = re.compile(rf"{NEGATION.pattern}|\b(?:except|least|false|incorrect)\b", re.IGNORECASE)


class Checker(Protocol):
    @property
    def languages(self) -> Collection[str]: ...

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]: ...


@dataclass(frozen=True)
class Measured:
    """An exhibit with the checker's verdict on it. `has_a_rival` if the sources plainly give another option.

    After a second look, the `verdict` is the large encoder's, and the one before it is the `first`.
    """

    exhibit: Exhibit
    verdict: Entailment
    has_a_rival: bool = False
    first: Entailment | None = None

    def after_a_second_look(self, verdict: Entailment) -> "Measured":
        return replace(self, verdict=verdict, first=self.verdict)

    @property
    def head(self) -> str:
        marking = (self.first or self.verdict).marking
        return marking.head if marking else NO_HEAD

    @property
    def features(self) -> Features:
        exhibit = self.exhibit
        first = checker_features(exhibit.part, self.first or self.verdict, exhibit.conflicts, exhibit.absent)
        features = exhibit.words | first
        if self.first:
            second = checker_features(exhibit.part, self.verdict, exhibit.conflicts, exhibit.absent)
            features |= second_look_features(first, second)
        if "marked_most" in features:  # against data the head's marks deserve more trust, and the checker's doubts less
            features["marked_in_data"] = features["marked_most"] * features["data"]
        # An encoder's own verdict tells more of an answer's only claim than of one among many.
        for name in (each for each in ("supports", "supports_surely", "second_supports") if each in features):
            features[f"{name}_by_share"] = features[name] * features["share_of_answer"]
        return features

    @property
    def is_refuted(self) -> bool:
        """A value is altered. Or a number, a name or a negation differs, and the checker is sure that it matters."""
        conflicts = self.exhibit.conflicts
        is_changed = conflicts.number or self.has_a_rival or (bool(conflicts) and not self._looks_right)
        return bool(self.exhibit.altered) or (is_changed and self.verdict.supports < _REFUTED_BELOW)

    @property
    def has_a_stray_number(self) -> bool:
        """It has a new number where its evidence has another, or one from another row. A checker often misses that."""
        words, units = self.exhibit.words, self.exhibit.excerpt.units
        is_from_another_row = words["misplaced_value"] >= _MISPLACED_FROM and bool(units) and units[0].is_data
        is_new = words["new_number"] > 0 and self.exhibit.conflicts.number
        return is_new or (is_from_another_row and not self._looks_right)

    @property
    def _looks_right(self) -> bool:
        """The head finds each word likelier to be right than wrong. A name, a negation or a row that seems to differ
        is then mostly a matter of wording."""
        return self.verdict.marking is not None and self.verdict.marking.worst < 0

    @property
    def is_opposed(self) -> bool:
        """The evidence seems to be against the claim, and not merely silent."""
        exhibit, verdict = self.exhibit, self.verdict
        is_against = exhibit.restates_its_source or (exhibit.words["against_flag"] > 0 and not exhibit.part.tool)
        return (
            bool(exhibit.altered)
            or self.has_a_rival
            or verdict.contradicts > 0.5
            or (verdict.supports < 0.5 and is_against)
        )

    @property
    def _ceiling(self) -> float | None:
        if not (self.exhibit.excerpt.units or self.exhibit.part.is_aside):
            return _MOST_WITHOUT_EVIDENCE
        return _MOST_IF_REFUTED if self.is_refuted else _MOST_IF_A_NUMBER_STRAYS if self.has_a_stray_number else None

    def weighed(self, weights: Weights | None = None) -> PartScore:
        exhibit, weights = self.exhibit, weights or WEIGHTS[self.head]
        if exhibit.is_copied:
            return PartScore(_COPIED.supports, evidence=exhibit.excerpt.spans)
        features = {name: round(value, 3) for name, value in self.features.items() if value}
        confidence = weights.part_confidence(features)
        if (ceiling := self._ceiling) is not None:  # no weights have a say in that
            confidence, features = min(confidence, ceiling), {}
        # Evidence that is merely about something else can look opposed, so the rest must speak against the claim too.
        contradicted = self.is_opposed and confidence < 0.5 and bool(exhibit.excerpt.spans)
        marks = (
            wrong_words(exhibit.part, self.verdict.marking, exhibit.changed_values, exhibit.excerpt.premise)
            if confidence < _MARKED_BELOW
            else ()
        )
        return PartScore(
            confidence, contradicted, exhibit.excerpt.spans, marks=marks, head=self.head, features=features
        )


async def find_support(case: Case, checker: Checker) -> list[PartScore]:
    measures = await measure(case, checker)
    scores = [each.weighed() if each else PartScore(None) for each in measures]
    # A look at the next weakest part too would add next to nothing.
    for place in in_most_doubt(scores, [WORTH_A_SECOND_LOOK]):
        if doubted := measures[place]:
            (verdict,) = await _verdicts([doubted.exhibit.second_pairs], checker)
            scores[place] = doubted.after_a_second_look(verdict).weighed()
    return scores


def in_most_doubt(scores: Sequence[PartScore], bounds: Sequence[tuple[float, float]]) -> list[int]:
    """The places of the parts for the large encoder to read again: the weakest if its confidence is within the first
    bounds, the next weakest if within the second, and so on."""
    weakest_first = sorted(
        (each.confidence or 0.0, place) for place, each in enumerate(scores) if each.head == ENGLISH_ENCODER.head
    )
    return [
        place
        for (confidence, place), (low, high) in zip(weakest_first, bounds, strict=False)
        if low <= confidence < high
    ]


async def measure(case: Case, checker: Checker) -> list[Measured | None]:
    """One for each part, or None where it says nothing."""
    if not any(part.plainly_claims for part in case.parts) and any(part.is_code for part in case.parts):
        raise UnknownLanguageError("all that the answer says is code, which the checker can't read")
    return await _ask(await in_thread(lambda: Library(case).exhibits(case.parts)), checker)


async def find_contradictions(case: Case, checker: Checker) -> list[PartScore]:
    """For an answer that need not rest on its prompt. Empty unless some part says otherwise than the prompt does."""
    documents = replace(case, sources=tuple(replace(s, text="") if s.is_from_user else s for s in case.sources))
    exhibits = await in_thread(lambda: Library(documents).exhibits(case.parts))
    measures = await _ask([[each for each in of_a_part if each.restates_its_source] for of_a_part in exhibits], checker)
    scores = [each.weighed() if each and each.is_refuted else PartScore(None) for each in measures]
    return scores if any(each.contradicted for each in scores) else []


async def weigh_options(case: Case, checker: Checker) -> list[PartScore]:
    """An option is contradicted also where the sources plainly give another in its place."""

    def prepare() -> list[list[Exhibit]]:
        library, labels = Library(case), case.task.options
        others = [option_as_part(case, each) for each in labels if not case.task.same_answer(each, case.answer.text)]
        rivals: list[Part] = [] if _ASKS_FOR_THE_ODD_ONE.search(case.question) else list(filter(library.holds, others))
        return [library.exhibits([part])[0] for part in (*case.parts, *rivals[:_MAX_RIVALS])]

    chosen, *rivals = await _ask(await in_thread(prepare), checker)
    if chosen is None:
        return []
    given = [each for each in rivals if each and each.verdict.supports > 1 - _REFUTED_BELOW]
    if given and chosen.verdict.supports < _REFUTED_BELOW:
        chosen = Measured(replace(chosen.exhibit, excerpt=given[0].exhibit.excerpt), chosen.verdict, has_a_rival=True)
    score = chosen.weighed()
    return [replace(score, contradicted=score.contradicted and chosen.is_refuted)]


async def _ask(exhibits: Sequence[Sequence[Exhibit]], checker: Checker) -> list[Measured | None]:
    """A part's exhibits are tried in turn, until one supports it. The best of them counts."""
    best: dict[int, Measured] = {}
    for turn in range(max(map(len, exhibits), default=0)):
        found = {
            place for place, each in best.items() if each.verdict.supports >= _FOUND_FROM or each.exhibit.part.is_aside
        }
        due = {place: each[turn] for place, each in enumerate(exhibits) if turn < len(each) and place not in found}
        for place, measured in zip(due, await _measure_all(list(due.values()), checker), strict=True):
            best[place] = max(best.get(place, measured), measured, key=lambda each: each.verdict.supports)
    return [best.get(place) for place in range(len(exhibits))]


async def _measure_all(exhibits: Sequence[Exhibit], checker: Checker) -> list[Measured]:
    # Only the evidence reaches the checker, so a foreign passage that bears on nothing does no harm.
    for languages in {each for exhibit in exhibits for each in exhibit.languages}:
        require_known(languages, checker.languages)
    return list(map(Measured, exhibits, await _verdicts([each.pairs for each in exhibits], checker)))


async def _verdicts(by_exhibit: Sequence[Sequence[Pair]], checker: Checker) -> list[Entailment]:
    pairs = list(dict.fromkeys(pair for each in by_exhibit for pair in each))
    verdicts = dict(zip(pairs, await checker.judge(pairs), strict=True)) if pairs else {}
    return [weakest_of([verdicts[pair] for pair in each]) for each in by_exhibit]


def weakest_of(verdicts: Sequence[Entailment]) -> Entailment:
    """Only the first is about the part's own words. A second is about its yes or no, which is marked as a whole."""
    if not verdicts:
        return _COPIED
    own, weakest = verdicts[0], min(verdicts, key=lambda each: each.supports)
    if weakest is own or weakest.marking is None:
        return weakest
    return replace(weakest, marking=replace(weakest.marking, tokens=((0, 0, weakest.marking.worst),)))
