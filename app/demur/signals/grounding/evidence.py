"""Make each claim ready for the checker: its evidence, and what its words show."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from demur.cases.words import numbers_of, terms_of
from demur.core.case import Case, Part
from demur.models.checker import Entailment, Pair
from demur.signals.grounding.conflicts import Conflicts, coverage, find_conflicts
from demur.signals.grounding.features import Features, Vocabulary, word_features
from demur.signals.grounding.passages import read_units
from demur.signals.grounding.quotes import is_quoted
from demur.signals.grounding.search import Excerpt, Index

_RESTATED = 0.4  # the share of its words that a claim has from one sentence
_AS_CLOSE = 0.6  # evidence that is believed sooner wins, if it has at least this share of the other's words
_QUOTED = Entailment(supports=0.995, contradicts=0.0)
_NO_EVIDENCE = Entailment(supports=0.0, contradicts=0.0)


@dataclass(frozen=True)
class Exhibit:
    """`plain_verdict` is there if the claim needs no checker."""

    part: Part
    excerpt: Excerpt
    words: Features
    conflicts: Conflicts
    plain_verdict: Entailment | None

    @property
    def pairs(self) -> list[Pair]:
        claims = [None if self.plain_verdict else self.part.claim, self.excerpt.premise and self.part.yes_or_no]
        return [Pair(self.excerpt.premise, claim) for claim in claims if claim]

    @property
    def restates_its_source(self) -> bool:
        """It is some sentence of the sources again, with a number, a name or a negation changed."""
        is_an_answer_alone = self.part.is_short and self.part.tool is None
        return bool(self.conflicts) and (is_an_answer_alone or _closeness(self.part, self.excerpt) >= _RESTATED)


class Library:
    """A case's sources, in the order in which they are believed: what a user wrote never overrules the rest."""

    def __init__(self, case: Case) -> None:
        units = read_units(case.sources, takes_requests=bool(case.json))
        ranks = [(case.sources[each.span[0]].is_from_user, case.sources[each.span[0]].kind == "user") for each in units]
        self._indexes = [
            Index([unit for unit, rank in zip(units, ranks, strict=True) if rank <= last], case.question)
            for last in sorted(set(ranks)) or [(False, False)]
        ]
        declared = json.dumps(list(map(asdict, case.task.tools))) if case.answer.calls else ""
        self._vocabulary = Vocabulary(units, f"{case.question} {declared}")
        self._asked_for = numbers_of(case.question)
        self._literally = "\n".join([declared, *(each.text for each in case.sources)]).casefold()

    def exhibits(self, parts: Sequence[Part]) -> list[Exhibit | None]:
        claims = sum(part.claim is not None for part in parts)
        return [self._exhibit(part, claims) if part.claim else None for part in parts]

    def holds(self, part: Part) -> bool:
        return not any(map(self._vocabulary.lacks, terms_of(part.asserted)))

    def _exhibit(self, part: Part, claims: int) -> Exhibit:
        index = self._indexes[-1]
        excerpt = index.find(part)
        for believed in self._indexes[:-1] if part.tool is None else ():  # an action is for the user to choose
            other = believed.find(part)
            if find_conflicts(part, other) and _closeness(part, other) >= _AS_CLOSE * _closeness(part, excerpt):
                index, excerpt = believed, other
                break
        conflicts = find_conflicts(part, excerpt)
        verdict = None
        if is_quoted(part, excerpt) or self._is_given(part):
            verdict, conflicts = _QUOTED, Conflicts() if part.tool else conflicts
        elif not excerpt.premise:
            verdict = _NO_EVIDENCE
        # An answer's errors are shared out among its claims, so each of many is likelier to be right than one of few.
        setting = {"share_of_answer": 1 / claims, "data": float(index.is_data)}
        return Exhibit(part, excerpt, word_features(part, excerpt, self._vocabulary) | setting, conflicts, verdict)

    def _is_given(self, part: Part) -> bool:
        """An argument that was copied. Whether it is the right one of several is for a judge to say."""
        if part.tool and part.text in self._asked_for:
            return True
        # A small number could be from anywhere.
        is_distinct = any(map(str.isalpha, part.asserted)) or len(part.text) > 4
        return part.tool is not None and is_distinct and part.text.casefold() in self._literally


def _closeness(part: Part, excerpt: Excerpt) -> float:
    return max((coverage(part.claim or "", unit) for unit in excerpt.units), default=0.0)
