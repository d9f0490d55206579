"""Find the evidence for a claim, anywhere in the passages.

A claim often joins facts from places far apart. So units are picked one by one, each for the claim's words that the
earlier ones lack, until there is as much as a checker reads quickly and well. The checker's work is then the same
however long the passages are.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from demur.cases.prose import count_tokens
from demur.cases.words import terms_of
from demur.core.case import Part
from demur.core.findings import Span
from demur.signals.grounding.passages import Unit

# A longer claim joins more facts, and is given more evidence. Data is terse, and needs the least.
_MIN_PREMISE_TOKENS = 90
_MAX_PREMISE_TOKENS = 170
_PREMISE_TOKENS_PER_CLAIM_TOKEN = 6
_DATA_SHARE = 0.1
_CANDIDATES = 40
_LONG_UNIT_TOKENS = 100
_BACKGROUND_WEIGHT = 0.3
_HEADING_WEIGHT = 0.5
# What a word is still worth once a picked unit has it.
_REPEAT_WEIGHT = 0.25
# A unit is picked, or shown as evidence, only if it gains this share of what the best one did.
_SHARE_TO_PICK = 0.15
_SHARE_TO_SHOW = 0.4
_MAX_SHOWN = 3


@dataclass(frozen=True)
class Excerpt:
    """`units` are the strongest first, and `premise` is their text in the order of the passages."""

    units: tuple[Unit, ...]
    premise: str
    spans: tuple[Span, ...]


class Index:
    def __init__(self, units: Sequence[Unit], question: str) -> None:
        self.units = units
        self.is_data = sum(unit.is_data for unit in units) > _DATA_SHARE * len(units)
        self._tokens = [count_tokens(unit.text) for unit in units]
        heading_terms = {each: terms_of(" ".join(each)) for each in {unit.headings for unit in units}}
        # For each term, the units that hold it, and how much it counts there.
        self._holders: dict[str, dict[int, float]] = defaultdict(dict)
        for place, unit in enumerate(units):
            for term in heading_terms[unit.headings]:
                self._holders[term][place] = _HEADING_WEIGHT
            for term in unit.terms:
                self._holders[term][place] = 1.0
        self._question_weights = self._weights(question, _BACKGROUND_WEIGHT / 2)

    def find(self, part: Part) -> Excerpt:
        weights = self._question_weights | self._weights(part.background, _BACKGROUND_WEIGHT)
        weights |= self._weights(part.claim or "", 1.0)
        room = self._room_for(part)
        gains = self._pick(weights, room)
        places = self._with_neighbours(list(gains), room)
        best = max(gains.values(), default=0.0)
        shown = [place for place, gain in gains.items() if gain >= _SHARE_TO_SHOW * best][:_MAX_SHOWN]
        return Excerpt(
            units=tuple(self.units[place] for place in places),
            premise=_premise([self.units[place] for place in sorted(places)]),
            spans=tuple(self.units[place].span for place in shown),
        )

    def _room_for(self, part: Part) -> int:
        if self.is_data:
            return _MIN_PREMISE_TOKENS
        wanted = _PREMISE_TOKENS_PER_CLAIM_TOKEN * count_tokens(part.claim or "")
        return min(max(wanted, _MIN_PREMISE_TOKENS), _MAX_PREMISE_TOKENS)

    def _weights(self, text: str, scale: float) -> dict[str, float]:
        """A term that few units hold says more. The terms are sorted so that sums are the same in every process."""
        return {
            term: scale * math.log(1 + len(self.units) / len(self._holders[term]))
            for term in sorted(terms_of(text))
            if term in self._holders
        }

    def _pick(self, weights: Mapping[str, float], room: int) -> dict[int, float]:
        """The places of the picked units, the strongest first, with what each gained."""
        weights = dict(weights)
        candidates = self._candidates(weights)
        gains: dict[int, float] = {}
        while fitting := [place for place in candidates if place not in gains and self._tokens[place] <= room]:
            gain_of = {place: self._gain(place, weights) for place in fitting}
            place = max(fitting, key=gain_of.__getitem__)
            if gain_of[place] < _SHARE_TO_PICK * max(gains.values(), default=0.0):
                break
            gains[place] = gain_of[place]
            room -= self._cost(place, list(gains)[:-1])
            for term in self.units[place].terms & weights.keys():
                weights[term] *= _REPEAT_WEIGHT
        return gains

    def _candidates(self, weights: Mapping[str, float]) -> list[int]:
        scores: dict[int, float] = defaultdict(float)
        for term, weight in weights.items():
            for place, strength in self._holders[term].items():
                scores[place] += weight * strength
        return heapq.nlargest(_CANDIDATES, scores, key=scores.__getitem__)

    def _gain(self, place: int, weights: Mapping[str, float]) -> float:
        matched = sum(weight * self._holders[term].get(place, 0.0) for term, weight in weights.items())
        # A long unit matches more by chance, and leaves less room.
        return matched / (1 + self._tokens[place] / _LONG_UNIT_TOKENS)

    def _cost(self, place: int, picked: Sequence[int]) -> int:
        shown = {heading for other in picked for heading in self.units[other].headings}
        return self._tokens[place] + sum(count_tokens(each) for each in self.units[place].headings if each not in shown)

    def _with_neighbours(self, picked: list[int], room: int) -> list[int]:
        """Spend the room that is left on what stands beside the evidence, as it may say who "she" is.

        Where no word matched, the passages' opening is all there is to go on.
        """
        in_prose = [place for place in picked[:2] if not self.units[place].is_data]
        wanted = [place + step for place in in_prose for step in (-1, 1)] if picked else list(range(_CANDIDATES))
        places = list(picked)
        room -= sum(self._cost(place, picked[:rank]) for rank, place in enumerate(picked))
        for place in wanted:
            if 0 <= place < len(self.units) and place not in places and (cost := self._cost(place, places)) <= room:
                places.append(place)
                room -= cost
        return places


def _premise(units: Sequence[Unit]) -> str:
    pieces: list[str] = []
    shown: tuple[str, ...] = ()
    for unit in units:
        if unit.headings[:1] != shown[:1]:
            shown = ()
        pieces += [f"{heading}:" for heading in unit.headings if heading not in shown]
        shown = unit.headings
        pieces.append(unit.text)
    return " ".join(pieces)
