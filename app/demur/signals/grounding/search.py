"""Find the evidence for a claim, anywhere in the passages.

A claim often joins facts from places far apart. So units are picked one by one, each for the claim's words that the
earlier ones lack, until there is as much as a checker reads quickly and well. The checker's work is then the same
however long the passages are.
"""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby, islice

from demur.cases.prose import count_tokens
from demur.cases.words import beginning_of, terms_of
from demur.core.case import Part
from demur.core.findings import Span
from demur.runtime.threads import stop_if_abandoned
from demur.signals.grounding.passages import Unit

# A longer claim joins more facts, and is given more evidence. Data is terse, and needs the least.
_MIN_PREMISE_TOKENS = 100
_MAX_PREMISE_TOKENS = 200
_PREMISE_TOKENS_PER_CLAIM_TOKEN = 6
_TOKENS_FOR_WORDS_LEFT_OUT = 70
_DATA_SHARE = 0.1
_CANDIDATES = 40
# A term that more units hold than this tells none of them apart.
_MAX_HOLDERS = 2000
_QUESTION_CHARS = 500
_LONG_UNIT_TOKENS = 100
_BACKGROUND_WEIGHT = 0.3
_HEADING_WEIGHT = 0.5
# What a word is still worth once a picked unit has it.
_REPEAT_WEIGHT = 0.25
# A unit is picked, or shown as evidence, only if it gains this share of what the best one did.
_SHARE_TO_PICK = 0.15
_SHARE_TO_SHOW = 0.4
_MAX_SHOWN = 3
_CELLS_AROUND = 6
# Words that only begin alike count for this much. The stemmer knows no other language's endings.
_BEGINNING_WEIGHT = 0.3
_NAMES_A_MEASURE = re.compile(r"(?:\w+ )?(?:currency|units?)(?: code)?: \D", re.IGNORECASE)


@dataclass(frozen=True)
class Excerpt:
    """`units` are the strongest first, and `premise` is their text in the order of the passages."""

    units: tuple[Unit, ...]
    premise: str
    spans: tuple[Span, ...]
    is_translated: bool = False


class Index:
    def __init__(self, units: Sequence[Unit], question: str) -> None:
        self.units = units
        self.is_data = sum(unit.is_data for unit in units) > _DATA_SHARE * len(units)
        self._tokens = [count_tokens(unit.text) for unit in units]
        self._total_tokens = sum(self._tokens)
        known_by = cache(_with_beginnings_of)
        # For each term, the units that hold it, and how much it counts there.
        self._holders: dict[str, dict[int, float]] = defaultdict(dict)
        for place, unit in enumerate(units):
            stop_if_abandoned()
            for term in known_by(" ".join(unit.headings)) | known_by(unit.also_known_by):
                self._holders[term][place] = _HEADING_WEIGHT
            for term in _with_beginnings(unit.terms):
                self._holders[term][place] = 1.0
        self._question_weights = self.weights(question[-_QUESTION_CHARS:], _BACKGROUND_WEIGHT / 2)

    def find(self, part: Part) -> Excerpt:
        room = self._room_for(part)
        gains = self._pick(self._weights_for(part), room)
        places = self._with_neighbours(list(gains), room)
        places += self._for_words_left_out(part.claim or "", places)
        best = max(gains.values(), default=0.0)
        shown = [place for place, gain in gains.items() if gain >= _SHARE_TO_SHOW * best][:_MAX_SHOWN]
        return Excerpt(
            units=tuple(self.units[place] for place in places),
            premise=_premise([self.units[place] for place in sorted(places)]),
            spans=tuple(dict.fromkeys(self.units[place].span for place in shown)),
        )

    def stretches(self, part: Part, count: int) -> list[Excerpt]:
        """For sources in another language than the claim, which share little with it but names and numbers.

        They are cut into stretches, of which those that share the most come first, and then the earliest.
        """
        scores = self.scores(self._weights_for(part))
        stretches = heapq.nlargest(
            count, self._stretches, key=lambda places: max(scores.get(each, 0.0) for each in places)
        )
        return [self._as_a_whole(places, scores) for places in stretches]

    def weights(self, text: str, scale: float = 1.0) -> dict[str, float]:
        """A term that few units hold says more. The terms are sorted so that sums are the same in every process."""
        terms = terms_of(text)
        return {
            term: scale * (1 if term in terms else _BEGINNING_WEIGHT) * math.log(1 + len(self.units) / len(holders))
            for term in sorted(_with_beginnings(terms))
            if (holders := self._holders.get(term))
        }

    def scores(self, weights: Mapping[str, float]) -> dict[int, float]:
        """By its place, how much of these terms each unit holds, if any."""
        scores: dict[int, float] = defaultdict(float)
        for term, weight in weights.items():
            for place, strength in islice(self._holders[term].items(), _MAX_HOLDERS):
                scores[place] += weight * strength
        return dict(scores)

    @cached_property
    def _stretches(self) -> list[list[int]]:
        stretches: list[list[int]] = []
        room = 0
        for place in range(len(self.units)):
            if not stretches or self._cost(place, stretches[-1]) > room:
                stretches.append([])
                room = _MAX_PREMISE_TOKENS
            room -= self._cost(place, stretches[-1])
            stretches[-1].append(place)
        return stretches

    def _as_a_whole(self, places: Sequence[int], scores: Mapping[int, float]) -> Excerpt:
        units = [self.units[place] for place in places]
        by_source = [[unit.span for unit in group] for _, group in groupby(units, key=lambda unit: unit.span[0])]
        spans = tuple((each[0][0], each[0][1], each[-1][2]) for each in by_source)
        strongest = sorted(places, key=lambda place: -scores.get(place, 0.0))
        return Excerpt(tuple(self.units[place] for place in strongest), _premise(units), spans, is_translated=True)

    def _weights_for(self, part: Part) -> dict[str, float]:
        return (
            self._question_weights | self.weights(part.background, _BACKGROUND_WEIGHT) | self.weights(part.claim or "")
        )

    def _room_for(self, part: Part) -> int:
        if self.is_data:
            return _MIN_PREMISE_TOKENS
        wanted = _PREMISE_TOKENS_PER_CLAIM_TOKEN * count_tokens(part.claim or "")
        return min(max(wanted, _MIN_PREMISE_TOKENS), _MAX_PREMISE_TOKENS)

    def _pick(self, weights: Mapping[str, float], room: int) -> dict[int, float]:
        """The places of the picked units, the strongest first, with what each gained."""
        weights = dict(weights)
        scores = self.scores(weights)
        candidates = heapq.nlargest(_CANDIDATES, scores, key=scores.__getitem__)
        gains: dict[int, float] = {}
        while fitting := [place for place in candidates if place not in gains and self._tokens[place] <= room]:
            gain_of = {place: self._gain(place, weights) for place in fitting}
            place = max(fitting, key=gain_of.__getitem__)
            if gain_of[place] < _SHARE_TO_PICK * max(gains.values(), default=0.0):
                break
            gains[place] = gain_of[place]
            room -= self._cost(place, list(gains)[:-1])
            for term in _with_beginnings(self.units[place].terms) & weights.keys():
                weights[term] *= _REPEAT_WEIGHT
        return gains

    def _gain(self, place: int, weights: Mapping[str, float]) -> float:
        matched = sum(weight * self._holders[term].get(place, 0.0) for term, weight in weights.items())
        # A long unit matches more by chance, and leaves less room.
        return matched / (1 + self._tokens[place] / _LONG_UNIT_TOKENS)

    def _cost(self, place: int, picked: Sequence[int]) -> int:
        shown = {heading for other in picked for heading in self.units[other].headings}
        return self._tokens[place] + sum(count_tokens(each) for each in self.units[place].headings if each not in shown)

    def _rest_of_its_row(self, place: int) -> list[int]:
        return [other for other in self._around(place) if self.units[other].span == self.units[place].span]

    def _its_measure(self, place: int) -> list[int]:
        """A record gives its currency or its unit once, in a field of its own."""
        unit = self.units[place]
        of_its_record = (other for other in self._around(place) if self.units[other].headings == unit.headings)
        measures = [other for other in of_its_record if _NAMES_A_MEASURE.match(self.units[other].text)]
        # Of several, there is no telling which is its own.
        return measures if unit.is_data and len(measures) == 1 else []

    def _around(self, place: int) -> range:
        return range(max(place - _CELLS_AROUND, 0), min(place + _CELLS_AROUND + 1, len(self.units)))

    def _with_neighbours(self, picked: list[int], room: int) -> list[int]:
        """Spend the room that is left on what stands beside the evidence, as it may say who "she" is.

        Short sources are read whole, since a claim may say the same in other words.
        Where no word matched, the passages' opening is all there is to go on.
        """
        in_prose = [place for place in picked[:2] if not self.units[place].is_data]
        wanted = [place + step for place in in_prose for step in (-1, 1)] if picked else list(range(_CANDIDATES))
        wanted += [
            other for place in picked[:2] for other in (*self._its_measure(place), *self._rest_of_its_row(place))
        ]
        if self._total_tokens <= room and not self.is_data:
            wanted += range(len(self.units))
        places = list(picked)
        room -= sum(self._cost(place, picked[:rank]) for rank, place in enumerate(picked))
        for place in wanted:
            if 0 <= place < len(self.units) and place not in places and (cost := self._cost(place, places)) <= room:
                places.append(place)
                room -= cost
        return places

    def _for_words_left_out(self, claim: str, shown: Sequence[int]) -> list[int]:
        """A name that the sources have, but the evidence had no room for, would look made up."""
        weights = self.weights(claim)
        left_out = {term for term in terms_of(claim) & weights.keys() if not self._shows(shown, term)}
        if not left_out:
            return []
        weights = {term: weight * (1 if term in left_out else _REPEAT_WEIGHT) for term, weight in weights.items()}
        scores = self.scores(weights)
        holders = self.scores(dict.fromkeys(sorted(left_out), 1.0))
        added: list[int] = []
        room = _TOKENS_FOR_WORDS_LEFT_OUT
        for place in heapq.nlargest(_CANDIDATES, holders, key=lambda each: scores.get(each, 0.0)):
            brought = {term for term in left_out if place in self._holders[term]}
            if brought and (cost := self._cost(place, [*shown, *added])) <= room:
                added.append(place)
                left_out -= brought
                room -= cost
        return added

    def _shows(self, places: Sequence[int], term: str) -> bool:
        forms = _with_beginnings(frozenset([term]))
        return any(place in self._holders.get(form, ()) for form in forms for place in places)


def _with_beginnings(terms: frozenset[str]) -> frozenset[str]:
    return terms.union(f"{beginning}…" for beginning in map(beginning_of, terms) if beginning)


def _with_beginnings_of(text: str) -> frozenset[str]:
    return _with_beginnings(terms_of(text))


def _premise(units: Sequence[Unit]) -> str:
    """A heading is given again wherever another has come between."""
    pieces: list[str] = []
    shown: tuple[str, ...] = ()
    for unit, following in zip(units, [*units[1:], None], strict=False):
        if following and unit.text[:-1] in following.headings:
            continue
        is_within = unit.headings[:1] == shown[:1] and not set(unit.headings) < set(shown)
        pieces += [f"{heading}:" for heading in unit.headings if not (is_within and heading in shown)]
        pieces.append(unit.text)
        shown = unit.headings
    return " ".join(pieces)
