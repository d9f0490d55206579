"""From the tokens that a checker finds wrong in a claim, to the words of the part as it was written."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import regex

from demur.cases.values import Value
from demur.cases.words import NEGATION, UNSPACED, content_of, terms_of
from demur.core.case import Part
from demur.core.findings import Stretch
from demur.core.odds import logistic
from demur.models.checker import Marking

_LETTER = rf"[[\w\p{{M}}]--{UNSPACED}]"
_WORD = regex.compile(rf"{UNSPACED}|[$€£¥₹]?{_LETTER}+(?:[.,:'’-]{_LETTER}+)*%?", regex.V1)
# A word is marked if it is this likely to be wrong, against the likeliest.
_SHARE_OF_THE_WORST = 0.6
# Marks with no more than a few small words between them are one.
_MOST_BETWEEN = 10


def shared_words(claim: str, text: str) -> Iterator[tuple[Stretch, Stretch]]:
    """Where each word of the claim lies in it, and in the part's text. The claim may have gained and lost some."""
    ours, theirs = list(_WORD.finditer(claim)), list(_WORD.finditer(text.replace("’", "'")))
    matcher = SequenceMatcher(None, [word[0] for word in ours], [word[0] for word in theirs], autojunk=False)
    for first, second, count in matcher.get_matching_blocks():
        yield from ((ours[first + step].span(), theirs[second + step].span()) for step in range(count))


def wrong_words(part: Part, marking: Marking | None, changed: Sequence[Value], evidence: str) -> tuple[Stretch, ...]:
    """For a part that is in doubt. A changed value is known to be wrong, and so is marked alone."""
    if part.start is None and part.is_short:
        return ((0, len(part.text)),)
    written = [regex.compile(rf"(?<![\d.,]){regex.escape(each.written)}(?![.,]?\d)") for each in changed]
    if values := [word.span() for word in _WORD.finditer(part.text) if any(each.search(word[0]) for each in written)]:
        return tuple(values)
    chances = {
        in_text: max(
            (logistic(odds) for first, last, odds in marking.tokens if first < end and start < last), default=0.0
        )
        for (start, end), in_text in shared_words(part.claim or "", part.text)
        if marking
    }
    least = _SHARE_OF_THE_WORST * max(chances.values(), default=0.0)
    marks: list[Stretch] = []
    likely = [where for where, chance in chances.items() if chance >= least]
    telling = [(start, end) for start, end in likely if _says_something(part.text[start:end])]
    for start, end in _without_borne_out_figures(telling, part.text, evidence) or likely:
        between = part.text[marks[-1][1] : start] if marks else None
        is_next = between is not None and len(between) < _MOST_BETWEEN and not _says_something(between)
        marks.append((marks.pop()[0] if is_next else start, end))
    return tuple(marks)


def _without_borne_out_figures(words: list[Stretch], text: str, evidence: str) -> list[Stretch]:
    """Doubt spills over from a wrong word to those beside it. Where a word is new, a figure that is not is let be."""
    shown = terms_of(evidence)
    new = {(start, end) for start, end in words if not terms_of(text[start:end]) <= shown}
    return [(start, end) for start, end in words if not new or (start, end) in new or text[start:end].isalpha()]


def _says_something(words: str) -> bool:
    return bool(content_of(words) or NEGATION.search(words) or any(map(str.isdigit, words)))
