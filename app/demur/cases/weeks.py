"""Read weekly hours as values, so that "weekdays, 9 am to 5 pm" can be held against a list of days."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import Literal

Days = frozenset[int]  # Monday is 0
# Each start and end that they may stand for, in minutes after midnight. "9:00" has two readings.
Hours = frozenset[tuple[int, int]]

_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEK = frozenset(range(7))
_GROUPS = {"weekdays": frozenset(range(5)), "weekends": frozenset((5, 6)), "daily": _WEEK}
_DAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|(?-i:Mon|Tues?|Wed|Thu(?:rs?)?|Fri|Sat|Sun))\b"
_TO = r"\.?\s?(?:[-‐‑–—]|\b(?:to|through|thru|until|till)\b)\s?"
_TIME = r"(?:(?:12\s)?(?:noon|midnight)\b|(?:[01]?\d|2[0-4])(?:[:.][0-5]?\d)?(?:\s?[ap]\.?m\b|(?![\w%]|[.,:]\d)))"
_DAYS = rf"""(?P<first>{_DAY})(?:{_TO}(?P<last>{_DAY}))? | (?P<weekdays>weekdays)\b | (?P<weekends>weekends)\b
    | (?P<daily>daily|every\s?day|(?:seven|7)\sdays\s(?:a|per)\sweek|all\sweek|24/7|around\sthe\sclock)\b"""
# Without ASCII, a Turkish "İ" would count as an "i".
_FLAGS = re.IGNORECASE | re.VERBOSE | re.ASCII
_NAMES_A_DAY = re.compile(rf"\b(?:{_DAYS})", _FLAGS)
_MENTION = re.compile(
    rf"""\b(?: {_DAYS}
             | (?<![$€£¥₹:./-])(?P<opens>{_TIME}){_TO}(?P<closes>{_TIME})
             | (?P<closed>closed)\b
             | (?P<exception>except|exception|excluding|no|not)\b
             | open | operat | clos | extend | until | (?:with|but|while)\b | \d\d?(?::\d\d|\s?[ap]\.?m\b) )
        | [;(]""",
    _FLAGS,
)
_CLOCK = re.compile(r"[:.]\d|[ap]\.?m|noon|night", re.IGNORECASE)
_SPEAKS_OF_OPENING = re.compile(r"\b(?:open|operat|hours|available)", re.IGNORECASE)
_ROUGHLY = re.compile(r"\b(?:typical|general|usual|most|var[yi]|rang|around|approx|rough|depend)", re.IGNORECASE)
# Fewer are a remark about some days, and not the hours of the week.
_FEWEST_DAYS = 3
_HALF_A_DAY = 12 * 60


@dataclass(frozen=True)
class WeekMentions:
    """Whether a claim's hours are those of the sources, or it has other days or other hours than they do."""

    agreeing: bool = False
    other_days: bool = False
    other_hours: bool = False


@dataclass(frozen=True)
class _Run:
    """Mentions of one kind in a row, such as "Monday, Tuesday and Friday". A `break` only keeps two apart."""

    kind: Literal["days", "hours", "closed", "exception", "break"]
    days: Days = frozenset()
    hours: Hours = frozenset()


class Week:
    """The hours that the sources give for each day. Those of several places are pooled, so any of them will do."""

    def __init__(self, sentences: Iterable[str]) -> None:
        self._hours: dict[int, set[tuple[int, int]]] = defaultdict(set)
        self._open: set[int] = set()
        self._closed: set[int] = set()
        for sentence in sentences:
            runs = _runs(sentence)
            self._open |= _days_said_open(runs, sentence)
            for run, choices in _with_their_days(runs):
                for day in frozenset[int]().union(*choices):
                    if run.hours:
                        self._hours[day] |= run.hours
                    else:
                        self._closed.add(day)
        self._open |= self._hours.keys()
        self._closed |= _WEEK - self._hours.keys()

    def mentions_in(self, claim: str) -> WeekMentions:
        runs = _runs(claim) if len(self._hours) >= _FEWEST_DAYS else []
        is_rough = _ROUGHLY.search(claim) is not None
        other_days = not _days_said_open(runs, claim) <= self._open
        fits = []
        for run, choices in _with_their_days(runs):
            if run.hours:
                fits.append(any(self._has(run.hours, days) for days in choices))
            elif not any(days <= self._closed for days in choices):
                other_days = True
        return WeekMentions(bool(fits) and all(fits) and not other_days, other_days, not (all(fits) or is_rough))

    def _has(self, hours: Hours, days: Days) -> bool:
        stated = [self._hours[day] for day in days if day in self._hours]
        return bool(stated) and all(hours & each for each in stated)


def _days_said_open(runs: Sequence[_Run], sentence: str) -> Days:
    if not (any(run.hours for run in runs) or (runs and _SPEAKS_OF_OPENING.search(sentence))):
        return frozenset()
    plain = (
        run
        for place, run in enumerate(runs)
        if not any(each.kind in ("closed", "exception") for each in runs[max(place - 1, 0) : place + 2])
    )
    return frozenset[int]().union(*(run.days for run in plain))


def _with_their_days(runs: Sequence[_Run]) -> Iterator[tuple[_Run, list[Days]]]:
    """Each run of hours, and each "closed", with the days that it may belong to: those before it, or after.

    Only where the two take turns from start to end is it plain which.
    """
    are_days = [run.kind == "days" for run in runs]
    steps = [-1, 1]
    if are_days in ([True, False] * (len(runs) // 2), [False, True] * (len(runs) // 2)) and runs:
        steps = [-1] if are_days[0] else [1]
    for place, run in enumerate(runs):
        beside = [runs[place + step].days for step in steps if 0 <= place + step < len(runs)]
        if run.kind in ("hours", "closed") and any(beside):
            yield run, [days for days in beside if days]


def _runs(sentence: str) -> list[_Run]:
    """In "daily from 9 am to 5 pm, and on Sundays until 4 pm" the fewer days are taken out of the more."""
    runs = []
    mentions = _mentions(" ".join(sentence.split())) if _NAMES_A_DAY.search(sentence) else ()
    for (kind, _), group in groupby(mentions, key=lambda each: (each.kind, each.days == _WEEK)):
        alike = list(group)
        days, hours = (day for each in alike for day in each.days), (span for each in alike for span in each.hours)
        runs.append(_Run(kind, frozenset(days), frozenset(hours)))
    named = {each.days for each in runs}
    return [
        replace(run, days=run.days.difference(*(each for each in named if len(each) < len(run.days))))
        for run in runs
        if run.kind != "break"
    ]


def _mentions(sentence: str) -> Iterator[_Run]:
    for found in _MENTION.finditer(sentence):
        if found["first"]:
            first, last = (_NAMES.index((found[end] or found["first"])[:3].lower()) for end in ("first", "last"))
            yield _Run("days", frozenset((first + step) % 7 for step in range((last - first) % 7 + 1)))
        elif found.lastgroup in _GROUPS:
            yield _Run("days", _GROUPS[found.lastgroup])
        elif found["opens"] and _CLOCK.search(found[0]):  # "5 to 10" may count anything
            hours = frozenset(product(_minutes(found["opens"]), _minutes(found["closes"])))
            # Records give a day without hours as midnight to midnight.
            yield _Run("closed") if hours == {(0, 0)} else _Run("hours", hours=hours)
        else:
            yield _Run("closed" if found["closed"] else "exception" if found["exception"] else "break")


def _minutes(time: str) -> list[int]:
    time = time.lower()
    if time.endswith(("noon", "midnight")):
        return [_HALF_A_DAY if time.endswith("noon") else 0]
    hour, minute, *_ = [*map(int, re.findall(r"\d+", time)), 0]
    in_the_morning = hour % 12 * 60 + minute
    if hour > 12 or hour == 0:
        return [hour % 24 * 60 + minute]
    if time.endswith("m"):
        return [in_the_morning + _HALF_A_DAY if "p" in time else in_the_morning]
    return [in_the_morning] if time.startswith("0") else [in_the_morning, in_the_morning + _HALF_A_DAY]
