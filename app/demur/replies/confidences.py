"""Find the confidences that a reply states."""

import re
from typing import Literal

from demur.replies.candidates import Candidate, Weight
from demur.replies.english import NEGATION
from demur.replies.sentences import bounded, opens_sentence, rest_of_sentence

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

_LABEL = re.compile(
    rf"(?:\b(?P<name>confidence|certainty)|^(?:[-•] )?(?:probability|likelihood)(?! of (?!being)))"
    rf"{_QUALIFIED}[\"']? ?{_SCALE}? ?(?:[:=]|[-–—] )"
    r"|^(?P<heading>confidence)(?: (?:level|score|rating))?$",
    re.I | re.M,
)
_PREAMBLE = r"[a-z ]{3,20}(?=\()|\$?\\boxed|I(?:'m| am|'d say) |(?:very )?(?:high|medium|low)(?:,| [-–—]) (?=\S+$)"
_VALUE = re.compile(rf"\s{{0,3}}(?:{_PREAMBLE})?[\"'(\[{{<$]?{_ABOUT}{_AMOUNT}", re.I | re.M)
_SCALE_AFTER = re.compile(
    r"""
    ,?\ \(?(?: (?:on\ a\ scale\ (?:of|from)\ |on\ a\ |(?<=\())[01]\ ?(?:-|–|to)\ ? | out\ of\ )(?P<top>\d{1,3})\b
  | [^\n.]{0,30}\bscale\b  # one that is named in some other way
    """,
    re.I | re.X,
)
# After these the number was one end of a range, a bound, or part of something else.
_GOES_ON = re.compile(
    r" ?(?:[-–—~]|(?:to|or|of|in|chance in)\b) ?\.?\d|[.,]?\d|[a-z/]| or (?:less|lower|more|higher)", re.I
)
_OF_THE_OPPOSITE = re.compile(rf"{NEGATION}|\b(?:wrong|incorrect|false)\b", re.I)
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
_ALONE = re.compile(rf"(?P<bracket><)?{_AMOUNT}(?(bracket)>)\.?", re.I)


def find_confidences(text: str, scale: Scale) -> list[Candidate[float]]:
    """Every confidence in a reply, in order."""
    labels = bounded(_LABEL.finditer(text))
    # "Probability:" may belong to the working of a problem, so it counts only when nothing better does.
    named = [label for label in labels if label["name"] or label["heading"]]
    candidates = [_labelled(label, scale) for label in named or labels]
    lowered = text.lower()
    patterns = _SENTENCES if any(word in lowered for word in ("sure", "confiden", "certain")) else []
    for match in bounded(match for pattern in patterns for match in pattern.finditer(text)):
        in_label = any(label.start() <= match.start("number") < label.end() for label in labels)
        if not in_label and not _GOES_ON.match(text, match.end()):
            subject = rest_of_sentence(text, match.end()).partition(",")[0]
            value = None if _OF_THE_OPPOSITE.search(subject) else _probability(match, scale)
            candidates.append(Candidate(match.start(), match.end(), Weight.MENTION, value))
    return sorted(candidates, key=lambda candidate: candidate.start)


def lone_confidence(text: str, scale: Scale) -> float | None:
    """The value of a text that is a confidence and nothing else."""
    if scale == "words" and (word := _WORD.fullmatch(text)):
        return WORD_SCALE[word[1].lower()]
    match = _ALONE.fullmatch(text)
    return _probability(match, scale) if match else None


def _labelled(label: re.Match[str], scale: Scale) -> Candidate[float]:
    value, end = _value_after(label, scale)
    # A "confidence level" is as likely to be a given of a statistics problem.
    if opens_sentence(label.string, label.start()) and "level" not in label[0].lower():
        return Candidate(label.start(), end, Weight.LABEL, value)
    return Candidate(label.start(), end, Weight.MENTION if value is None else Weight.SENTENCE, value)


def _value_after(label: re.Match[str], scale: Scale) -> tuple[float | None, int]:
    """The value that a label introduces, and where it ends."""
    text, unreadable = label.string, (None, label.end())
    if _OF_THE_OPPOSITE.search(label[0]) or _LIST_ITEM.match(text, label.end()):
        return unreadable
    if scale == "words" and (word := _WORD.match(text, label.end())):
        return WORD_SCALE[word[1].lower()], word.end()
    value = _VALUE.match(text, label.end())
    if value is None or _GOES_ON.match(text, value.end()) or _is_bound(value):
        return unreadable
    top = 100 if label["in_percent"] else int(label["top"] or 0)
    if named_scale := _SCALE_AFTER.match(text, value.end()):
        if not named_scale["top"]:
            return unreadable
        top = int(named_scale["top"])
    return _probability(value, scale, top), value.end()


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
