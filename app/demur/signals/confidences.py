"""Find the confidences that a reply states."""

import re
from collections.abc import Iterator
from typing import Literal

from demur.signals.claims import Claim, Weight

Scale = Literal["unit", "percent", "words"]

# Each word stands for the middle of a fifth of the range.
WORD_SCALE = {"very low": 0.1, "low": 0.3, "medium": 0.5, "high": 0.7, "very high": 0.9}

_WORD = re.compile(rf"\s{{0,3}}[\"'<]?({'|'.join(WORD_SCALE)})[\"'>]?(?:[.!]|$|(?= \(| [-–—] ))", re.I | re.M)
_NUMBER = r"(?:\d{1,6}(?:[.,]\d{1,20})?|\.\d{1,20})(?:e-\d{1,2})?"
_ABOUT = r"(?:(?:about|around|approximately|approx\.|roughly|say|[~≈]) ?)?"
_PERCENT = r" ?(?:%|per ?cent\b)"
_AMOUNT = rf"(?P<number>{_NUMBER})(?:(?P<percent>{_PERCENT})| ?(?:/|out of) ?(?P<whole>{_NUMBER}))?"
_SCALE = r"(?:\((?:[a-z ]{0,20}[01] ?(?:-|–|to) ?|out of )(?P<top>100|10|5|1)(?:\.0)?%?\)|(?P<in_percent>\(%\)))"
_QUALIFIED = r"(?: (?:level|score|rating|estimate|value))?(?: (?:in|for|that|of|it)\b[^\n:=.\d]{0,60}?)?"

LABEL = re.compile(
    rf"(?:\b(?:confidence|certainty)|^(?:[-•] )?(?:probability|likelihood)(?! of (?!being)))"
    rf"{_QUALIFIED}[\"']? ?{_SCALE}? ?(?:[:=]|[-–—] |(?<=^confidence)$)",
    re.I | re.M,
)
_VALUE = re.compile(rf"\s{{0,3}}(?:[a-z ]{{3,20}}(?=\()|\$?\\boxed)?[\"'(\[{{<$]?{_ABOUT}{_AMOUNT}", re.I)
# After these the number was one end of a range, a bound, or part of something else.
_GOES_ON = re.compile(r" ?(?:[-–—~]|to\b|or\b) ?\.?\d|[.,]?\d|[a-z/]| or (?:less|lower|more|higher)", re.I)
_LIST_ITEM = re.compile(r"\n+\d+[.)] ")
_SENTENCES = [
    re.compile(pattern, re.I | re.M)
    for pattern in (
        rf"\bI(?: am|'m| feel|'d say I'm| would say I am) (?:only )?{_ABOUT}{_AMOUNT} (?:sure|confident|certain)\b",
        rf"(?:^|[(,] ?){_ABOUT}{_AMOUNT} (?:sure|confident|certain|confidence)(?=[.)]|$)",
        rf"\bwith (?:an? )?{_ABOUT}{_AMOUNT} (?:confidence|certainty)\b(?! (?:interval|level))",
        rf"(?:^|[(,.;] ?|\b(?:my|with|with a|and) )confidence{_QUALIFIED} (?:is |of |at |as |would be )?"
        rf"{_ABOUT}{_AMOUNT}",
    )
]
_ALONE = re.compile(rf"{_AMOUNT}\.?", re.I)


def find_confidences(text: str, scale: Scale) -> Iterator[Claim[float]]:
    labels = list(LABEL.finditer(text))
    # "Probability:" may belong to the working of a problem, so it counts only when nothing better does.
    for label in [each for each in labels if re.match("c", each[0], re.I)] or labels:
        value = _VALUE.match(text, label.end())
        if scale == "words" and (word := _WORD.match(text, label.end())):
            yield Claim(label.start(), word.end(), Weight.LABEL, WORD_SCALE[word[1].lower()])
        elif (
            value is None
            or _GOES_ON.match(text, value.end())
            or _is_bound(value)
            or _LIST_ITEM.match(text, label.end())
        ):
            yield Claim(label.start(), label.end(), Weight.LABEL, None)
        else:
            top = 100 if label["in_percent"] else int(label["top"] or 0)
            yield Claim(label.start(), value.end(), Weight.LABEL, _probability(value, scale, top))
    for pattern in _SENTENCES:
        for match in pattern.finditer(text):
            if not _GOES_ON.match(text, match.end()) and not any(
                label.start() <= match.start("number") < label.end() for label in labels
            ):
                yield Claim(match.start(), match.end(), Weight.SENTENCE, _probability(match, scale))


def lone_confidence(text: str, scale: Scale) -> float | None:
    """The value of a text that is a confidence and nothing else."""
    if scale == "words" and (word := _WORD.fullmatch(text)):
        return WORD_SCALE[word[1].lower()]
    match = _ALONE.fullmatch(text)
    return _probability(match, scale) if match else None


def _is_bound(value: re.Match[str]) -> bool:
    """Tell "<0.5" from "<0.5>", which copies the brackets of the prompt's placeholder."""
    return "<" in value[0] and not value.string.startswith(">", value.end())


def _probability(amount: re.Match[str], scale: Scale, top: int = 0) -> float | None:
    """`scale` is the one asked for. `top` is the upper end of one that the reply itself names."""
    if re.fullmatch(r"[1-9]\d*,\d{3}", amount["number"]):
        return None  # the comma could mark thousands
    number = float(amount["number"].replace(",", "."))
    if amount["percent"]:
        whole = 100.0
    elif amount["whole"]:
        whole = float(amount["whole"].replace(",", "."))
    elif top:
        whole = top
    elif scale == "percent":
        if 0 < number <= 1:
            return None  # 0.9 could be 90% or 0.9%
        whole = 100
    elif 1 < number <= 10:
        return None  # 8 could be 8 of 10 or 8%
    else:
        whole = 1 if number <= 1 else 100
    return number / whole if 0 < whole >= number else None
