"""Read the days of the week in a sentence, and the hours that it gives for them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, product
from typing import Literal

from demur.cases.words import NEGATION

Days = frozenset[int]  # Monday is 0
# Each start and end that they may stand for, in minutes after midnight. "9:00" has two readings.
Hours = frozenset[tuple[int, int]]

WEEK = frozenset(range(7))

_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_GROUPS = {"weekdays": frozenset(range(5)), "weekend": frozenset((5, 6)), "daily": WEEK}
# "Sat" and "sun" are words too.
_SHORT_DAY = r"(?:mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)\b(?=[-:,])|(?-i:Mon|Tues?|Wed|Thu(?:rs?)?|Fri|Sat|Sun)\b"
_DAY = rf"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?\b|{_SHORT_DAY})"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = rf",?\s(?:the\s)?(?:{_MONTH}[a-z]*\.?\s\d|\d\d?(?:st|nd|rd|th)\b|\d\d?\s{_MONTH})"
_TO = r"\.?\s?(?:[-‐‑–—]|\b(?:to|through|thru|until|till)\b)\s?"
_TIME = r"(?:(?:12\s)?(?:noon|midnight)\b|(?:[01]?\d|2[0-4])(?:[:.][0-5]?\d)?(?:\s?[ap]\.?m\b|(?![\w%]|[.,:]\d)))"
_DAYS = rf"""(?P<first>{_DAY})(?!{_DATE})(?:{_TO}(?P<last>{_DAY}))?
    | (?P<weekdays>weekdays?)\b | (?P<weekend>weekends?)\b
    | (?P<daily>daily|every\s?day|(?:seven|7)\sdays\s(?:a|per)\sweek|all\sweek|24/7|around\sthe\sclock)\b"""
# Without ASCII, a Turkish "İ" would count as an "i".
_FLAGS = re.IGNORECASE | re.VERBOSE | re.ASCII
_NAMES_A_DAY = re.compile(rf"\b(?:{_DAYS})", _FLAGS)
_MENTION = re.compile(
    rf"""(?P<exception>{NEGATION.pattern.replace(" ", "[ ]")}|\bexcept|\bexcluding)
       | \b(?: {_DAYS}
             | (?<![$€£¥₹:./-])(?P<between>between\s)?(?P<opens>{_TIME})(?(between)\.?\sand\s|{_TO})(?P<closes>{_TIME})
             | (?P<closed>closed)\b
             | (?P<time>\d\d?(?::\d\d|\s?[ap]\.?m\b)|(?-i:[ECMP][SD]?T|UTC|GMT|CES?T|BST)\b)
             | open | operat | clos | extend | until | (?:with|but|while)\b )
       | [;(]""",
    _FLAGS,
)
_CLOCK = re.compile(r"[:.]\d|[ap]\.?m|noon|night", re.IGNORECASE)
# Records give a day without hours so.
_NO_HOURS = re.compile(r"(00?:00?|12:00 AM)\D+\1")
_HALF_A_DAY = 12 * 60


@dataclass(frozen=True)
class Entry:
    """Hours, or none where it is closed. Words don't always say whether they go with the days before them or after,
    so `choices` may hold both."""

    hours: tuple[Hours, ...]
    choices: tuple[Days, ...]


@dataclass(frozen=True)
class Timetable:
    """`affirmed` are the `named` days that are neither closed nor excepted. `is_whole` if every time is in an entry."""

    entries: tuple[Entry, ...] = ()
    named: Days = frozenset()
    affirmed: Days = frozenset()
    is_whole: bool = True


@dataclass(frozen=True)
class _Run:
    """Mentions of one kind in a row, such as "Monday, Tuesday and Friday". A `break` only keeps two apart."""

    kind: Literal["days", "hours", "closed", "exception", "time", "break"]
    days: Days = frozenset()
    hours: tuple[Hours, ...] = ()


def read_timetable(sentence: str) -> Timetable:
    if not _NAMES_A_DAY.search(sentence):
        return Timetable()
    found = _runs(" ".join(sentence.split()))
    runs = _with_the_fewer_days_taken_out([each for each in found if each.kind not in ("time", "break")])
    entries = tuple(_entries(runs))
    affirmed = (run for place, run in enumerate(runs) if not _is_beside(runs, place, "closed", "exception"))
    has_loose_times = any(each.kind == "time" for each in found)
    return Timetable(
        entries,
        named=frozenset(day for run in found for day in run.days),
        affirmed=frozenset(day for run in affirmed for day in run.days),
        is_whole=not has_loose_times and sum(len(run.hours) for run in runs) == sum(len(e.hours) for e in entries),
    )


def _entries(runs: Sequence[_Run]) -> Iterator[Entry]:
    """Where all fall into pairs of days and hours, it is plain which go together."""
    twos = [{each.kind for each in runs[start : start + 2]} for start in range(0, len(runs), 2)]
    are_pairs = all(each in ({"days", "hours"}, {"days", "closed"}) for each in twos)
    for place, run in enumerate(runs):
        partner = place + 1 if place % 2 == 0 else place - 1
        beside = [each for each in ([partner] if are_pairs else [place - 1, place + 1]) if 0 <= each < len(runs)]
        choices = [runs[each].days for each in beside if each == 0 or runs[each - 1].kind != "exception"]
        if run.kind in ("hours", "closed") and any(choices):
            yield Entry(run.hours, tuple(filter(None, choices)))


def _is_beside(runs: Sequence[_Run], place: int, *kinds: str) -> bool:
    return any(each.kind in kinds for each in runs[max(place - 1, 0) : place + 2])


def _with_the_fewer_days_taken_out(runs: Sequence[_Run]) -> list[_Run]:
    """As in "daily from 9 am to 5 pm, and on Sundays until 4 pm"."""
    named = {each.days for each in runs}
    return [replace(run, days=run.days.difference(*(e for e in named if len(e) < len(run.days)))) for run in runs]


def _runs(sentence: str) -> list[_Run]:
    mentions = []
    for mention, following in pairwise([*map(_mention, _MENTION.finditer(sentence)), _Run("break")]):
        if mention.kind == "closed" and following.kind == "hours":  # "closed for lunch, 12 to 1 pm"
            mentions += [_Run("time"), _Run("exception")]
        elif not (mention.days == WEEK and following.days):  # "daily, Monday to Friday"
            mentions.append(mention)
    runs = []
    for kind, group in groupby(mentions, key=lambda each: each.kind):
        alike = list(group)
        days, hours = (day for each in alike for day in each.days), (span for each in alike for span in each.hours)
        runs.append(_Run(kind, frozenset(days), tuple(hours)))
    return runs


def _mention(found: re.Match[str]) -> _Run:
    if found["first"]:
        first, last = (_NAMES.index((found[end] or found["first"])[:3].lower()) for end in ("first", "last"))
        return _Run("days", frozenset((first + step) % 7 for step in range((last - first) % 7 + 1)))
    if found.lastgroup in _GROUPS:
        return _Run("days", _GROUPS[found.lastgroup])
    if found["closed"] or _NO_HOURS.fullmatch(found[0]):
        return _Run("closed")
    if found["opens"] and _CLOCK.search(found[0]):  # "5 to 10" may count anything
        return _Run("hours", hours=(_hours(found["opens"].lower(), found["closes"].lower()),))
    return _Run("exception" if found["exception"] else "time" if found["time"] else "break")


def _hours(opens: str, closes: str) -> Hours:
    starts, ends = _minutes(opens), _minutes(closes)
    if opens[-1].isdigit() and closes[-1].isdigit() and 1 in (len(starts), len(ends)):  # on the 24-hour clock
        return frozenset([(starts[0], ends[0])])
    return frozenset(product(starts, ends))


def _minutes(time: str) -> list[int]:
    """Its readings, with that of the 24-hour clock first."""
    if time.endswith(("noon", "midnight")):
        return [_HALF_A_DAY if time.endswith("noon") else 0]
    hour, minute, *_ = [*map(int, re.findall(r"\d+", time)), 0]
    if time.endswith("m") and 0 < hour <= 12:
        return [hour % 12 * 60 + minute + (_HALF_A_DAY if "p" in time else 0)]
    literally = hour % 24 * 60 + minute
    return [literally] if hour > 12 or time.startswith("0") else [literally, (hour + 12) % 24 * 60 + minute]
