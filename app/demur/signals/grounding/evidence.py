"""Make each claim ready for the checker: its evidence, and what its words show."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from demur.cases.json_fields import in_words
from demur.cases.values import Value, figures_in, values_in
from demur.cases.words import terms_of, words_of
from demur.core.case import Case, Part
from demur.models.checker import Pair
from demur.runtime.threads import stop_if_abandoned
from demur.signals.grounding.attribution import misplaced_value, misplaced_words
from demur.signals.grounding.conflicts import Conflicts, coverage, find_conflicts
from demur.signals.grounding.features import AbsentWords, Features, Vocabulary, word_features
from demur.signals.grounding.languages import ENGLISH, Languages, are_different, languages_of
from demur.signals.grounding.passages import read_units
from demur.signals.grounding.respelling import respelled
from demur.signals.grounding.search import Excerpt, Index

_RESTATED = 0.4  # the share of its words that a claim has from one sentence
_AS_CLOSE = 0.6  # evidence that is believed sooner wins, if it has at least this share of the other's words
_MAX_TRANSLATED_STRETCHES = 6


@dataclass(frozen=True)
class Exhibit:
    """A claim with one excerpt of the sources. `altered` are its values that the sources give otherwise.

    An argument that `is_copied` needs no checker. Whether it is the right one of several is for a judge to say.
    """

    part: Part
    excerpt: Excerpt
    words: Features
    absent: AbsentWords
    conflicts: Conflicts
    altered: tuple[Value, ...]
    languages: frozenset[Languages]
    is_copied: bool = False

    @property
    def pairs(self) -> list[Pair]:
        claims = [] if self.is_copied else [self.part.claim, self.part.yes_or_no]
        return [Pair(self.excerpt.premise, claim, self.languages <= {ENGLISH}) for claim in claims if claim]

    @property
    def second_pairs(self) -> list[Pair]:
        return [replace(each, is_second_look=True) for each in self.pairs]

    @property
    def changed_values(self) -> tuple[Value, ...]:
        """Those that are known to differ from the evidence."""
        if self.altered or not self.conflicts.number:
            return self.altered
        shown = terms_of(self.excerpt.premise)
        return tuple(each for each in figures_in(self.part.asserted) if not each.terms & shown)

    @property
    def restates_its_source(self) -> bool:
        """It is some sentence of the sources again, with a number, a name or a negation changed."""
        is_an_answer_alone = self.part.is_short and self.part.tool is None
        is_close = is_an_answer_alone or _closeness(self.part, self.excerpt) >= _RESTATED
        return bool(self.conflicts or self.altered) and is_close


class Library:
    """A case's sources, in the order in which they are believed: what a user wrote never overrules the rest."""

    def __init__(self, case: Case) -> None:
        said = " ".join(part.asserted for part in case.parts)
        self._language = languages_of(said) or languages_of(f"{said} {case.question}")
        self._languages = list(_languages_of_sources(case, said))
        likeliest = [(each or self._language or ENGLISH)[0] for each in self._languages]
        units = read_units(case.sources, likeliest, takes_requests=bool(case.json))
        translated = [each for each in units if are_different(self._language, self._languages[each.span[0]])]
        self._translated = Index(translated, case.question) if translated else None
        self._is_all_translated = len(translated) == len(units) > 0
        ranks = [(case.sources[each.span[0]].is_from_user, case.sources[each.span[0]].kind == "user") for each in units]
        self._indexes = [
            Index([unit for unit, rank in zip(units, ranks, strict=True) if rank <= last], case.question)
            for last in sorted(set(ranks)) or [(False, False)]
        ]
        declared = json.dumps(list(map(asdict, case.task.tools))) if case.answer.calls else ""
        self._vocabulary = Vocabulary(units, f"{case.question} {declared}")
        self._asked_for = (
            {term for value in values_in(case.question) for term in value.terms}
            if declared or case.answer.calls
            else set()
        )
        self._passed_over = bool(case.answer.calls) and _passes_over_a_number(case)
        self._literally = "\n".join([declared, *(each.text for each in case.sources)]).casefold()

    def exhibits(self, parts: Sequence[Part]) -> list[list[Exhibit]]:
        """For each part, those to try in turn. One that says nothing has none."""
        claims = max(sum(part.plainly_claims for part in parts), 1)
        return [self._exhibits(part, claims) if part.claim else [] for part in parts]

    def holds(self, part: Part) -> bool:
        return self._vocabulary.holds(part.asserted)

    def _exhibits(self, part: Part, claims: int) -> list[Exhibit]:
        stop_if_abandoned()
        values = values_in(part.asserted, (self._language or ENGLISH)[0])
        found = [] if self._is_all_translated else [self._find(part, values)]
        if self._translated:
            found += ((self._translated, each) for each in self._translated.stretches(part, _MAX_TRANSLATED_STRETCHES))
        return [self._exhibit(part, values, index, excerpt, claims) for index, excerpt in found]

    def _find(self, part: Part, values: Sequence[Value]) -> tuple[Index, Excerpt]:
        excerpt = self._indexes[-1].find(part)
        for believed in self._indexes[:-1] if part.tool is None else ():  # an action is for the user to choose
            other = believed.find(part)
            if find_conflicts(part, values, other) and _closeness(part, other) >= _AS_CLOSE * _closeness(part, excerpt):
                return believed, other
        return self._indexes[-1], excerpt

    def _exhibit(self, part: Part, values: Sequence[Value], index: Index, excerpt: Excerpt, claims: int) -> Exhibit:
        words = word_features(part, values, excerpt, self._vocabulary) | {
            "misplaced_value": 0.0 if excerpt.is_translated else misplaced_value(part, values, index),
            "misplaced_words": misplaced_words(part, excerpt),
            # An answer's errors are shared out among its claims, so each of many is likelier to be right.
            "share_of_answer": 1 / claims,
            "data": float(index.is_data),
        }
        languages = frozenset(
            filter(None, [self._language, *(self._languages[each.span[0]] for each in excerpt.units)])
        )
        if self._is_copied(part):
            return Exhibit(part, excerpt, words, AbsentWords(), Conflicts(), (), languages, is_copied=True)
        altered = tuple(each for each in values if self._vocabulary.values.standing(each) == "altered")
        if self._displaces_the_users_number(part, excerpt):
            altered = tuple(values)
        conflicts = find_conflicts(part, values, excerpt)
        excerpt = replace(excerpt, premise=respelled(excerpt.premise, values))
        absent = AbsentWords.of(part.claim or "", excerpt, self._vocabulary)
        return Exhibit(part, excerpt, words, absent, conflicts, altered, languages)

    def _displaces_the_users_number(self, part: Part, excerpt: Excerpt) -> bool:
        """As where 2 were asked for, and the 9 that are in stock get ordered."""
        if not (part.tool and self._passed_over and part.text.replace(".", "", 1).isdigit()):
            return False
        key = terms_of(in_words((part.pointer or "").rpartition("/")[2]))
        return not any(key <= unit.terms and terms_of(part.text) <= unit.terms for unit in excerpt.units)

    def _is_copied(self, part: Part) -> bool:
        if part.tool and part.text in self._asked_for:
            return True
        # A small number could be from anywhere.
        is_distinct = any(map(str.isalpha, part.asserted)) or len(part.text) > 4
        return part.tool is not None and is_distinct and part.text.casefold() in self._literally


def _languages_of_sources(case: Case, said: str) -> Iterator[Languages]:
    """A short list of terms can look like any language. If the answer repeats it, the two are in the same one."""
    in_the_answer = set(words_of(said))
    for source in case.sources:
        words = words_of(source.text) if len(source.text) <= len(said) else []
        yield () if words and in_the_answer.issuperset(words) else languages_of(source.text)


def _passes_over_a_number(case: Case) -> bool:
    """Whether the user has just given one count or sum that no argument has."""
    given = list(figures_in(case.question))
    used = {term for call in case.answer.calls for value in figures_in(call.arguments) for term in value.terms}
    unused = [each for each in given if not each.terms & used]
    is_bare = len(unused) == 1 and re.search(rf"(?<![\w#/:-]){re.escape(unused[0].written)}(?![\w/:-])", case.question)
    return bool(is_bare) and all(each.dimension == "currency" for each in unused[0].measures)


def _closeness(part: Part, excerpt: Excerpt) -> float:
    return max((coverage(part.claim or "", unit) for unit in excerpt.units), default=0.0)
