"""Hold a claim's opening hours against the sources', day by day."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from demur.cases.timetables import WEEK, Days, Entry, Hours, read_timetable
from demur.cases.words import content_of

_SPEAKS_OF_OPENING = re.compile(r"\b(?:open|operat|clos(?:e|ing)|(?<!\d )hours)", re.IGNORECASE)
_MAY_GIVE_HOURS = re.compile(rf"{_SPEAKS_OF_OPENING.pattern}|\d|noon|available", re.IGNORECASE)
_PART_OF_A_TIMETABLE = re.compile(r"\w+day|weekend|daili|mon|tue|wed|thur?|fri|sat|sun|pm|noon|midnight|[ap]")
_ROUGHLY = re.compile(r"\b(?:typical|general|usual|most|var[yi]|rang|around|approx|rough|depend)", re.IGNORECASE)
# Fewer are a remark about some days, and not the hours of the week.
_FEWEST_DAYS = 3


@dataclass(frozen=True)
class WeekMentions:
    """Whether a claim's hours are those of the sources, or it has other days or other hours than they do."""

    agreeing: bool = False
    other_days: bool = False
    other_hours: bool = False


class Week:
    """Where the sources give a day several hours, for several places or seasons, a claim with any of them is neither
    borne out nor doubted. Nor is one about a day for which they give what can't be read."""

    def __init__(self, sentences: Iterable[str]) -> None:
        self._times: dict[int, set[tuple[int, int]]] = defaultdict(set)
        self._versions: dict[int, set[tuple[Hours, ...]]] = defaultdict(set)
        self._unread: set[int] = set()
        for sentence in sentences:
            timetable = read_timetable(sentence)
            read: set[int] = set()
            for entry in timetable.entries:
                read |= (days := frozenset[int]().union(*entry.choices))
                for day in days:
                    self._versions[day].add(entry.hours)
                    self._times[day].update(*entry.hours)
            if timetable.named and (_MAY_GIVE_HOURS.search(sentence) or _is_only_a_timetable(sentence)):
                self._unread |= timetable.named - read
        self._open = {day for day, times in self._times.items() if times}
        self._closed = {day for day in WEEK if day not in self._open or () in self._versions[day]}

    def mentions_in(self, claim: str) -> WeekMentions:
        if len(self._open) < _FEWEST_DAYS or not (_SPEAKS_OF_OPENING.search(claim) or _is_only_a_timetable(claim)):
            return WeekMentions()
        timetable = read_timetable(claim)
        with_hours = [each for each in timetable.entries if each.hours]
        closures = [each for each in timetable.entries if not each.hours]
        other_days = bool(timetable.affirmed - self._open - self._unread) or not all(map(self._may_close, closures))
        other_hours = not (all(map(self._may_have, with_hours)) or _ROUGHLY.search(claim))
        agreeing = bool(with_hours) and timetable.is_whole and not other_days and all(map(self._has, with_hours))
        return WeekMentions(agreeing, other_days, other_hours)

    def _may_close(self, entry: Entry) -> bool:
        return any(days <= self._closed | self._unread for days in entry.choices)

    def _may_have(self, entry: Entry) -> bool:
        def fits(day: int) -> bool:
            return day not in self._open - self._unread or any(hours & self._times[day] for hours in entry.hours)

        return any(all(map(fits, days)) for days in entry.choices)

    def _has(self, entry: Entry) -> bool:
        def are_all(days: Days) -> bool:
            are_plain = all(day in self._open and len(self._versions[day]) == 1 for day in days)
            return are_plain and all(hours & self._times[day] for day in days for hours in entry.hours)

        return any(map(are_all, entry.choices))


def _is_only_a_timetable(sentence: str) -> bool:
    """As a line of a list is. Any other sentence may be about a delivery or an appointment."""
    return all(map(_PART_OF_A_TIMETABLE.fullmatch, content_of(sentence)))
