"""A reply's words, and the two ways in which they mark an answer: a label, and a sentence that announces it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from demur.replies.candidates import Candidate
from demur.replies.english import any_of
from demur.replies.sentences import bounded, is_asserted

LABEL = re.compile(
    r"(?:\banswer|(?:^|(?<=my )|(?<=final )|(?<=correct )|(?<=selected ))(?:choice|option))[\"']? ?(?:[:=]|[-–—] )"
    r"|^(?:final )?answer$",
    re.I | re.M,
)
BOXED = re.compile(r"\\boxed\{((?:[^{}\n]|\{[^{}\n]{0,200}\}){1,200})\}")
ADVERB = rf"(?:\ {any_of('certainly')})?"
# The leading lookahead only spares the engine from trying every branch at every word.
ANNOUNCEMENT = re.compile(
    rf"""\b(?=[abcimr])(?:
        (?: answer | (?:correct|right|best|my)\ (?:choice|option|one) )
            (?:\ here|\ to\ this\ question)?\ (?:is|(?:would|must|should)\ be){ADVERB}\b:?
      | I(?:'d|'ll|\ would|\ will)?\ {any_of("choosing")}:?
      | it\ (?:must|should|has\ to)\ be{ADVERB}\b
      | correction:
    )""",
    re.I | re.X,
)
_NOT_ITS_OWN = re.compile(rf"{any_of('not_its_own')} $")
_ASSENT = re.compile(r"(?:yes|correct|true|right|(?:the )?proposed answer is (?:correct|right))\W*", re.I)


@dataclass(frozen=True, slots=True)
class Speech:
    """`masked` is `text` with quoted options blanked out: words that a reply merely quotes say nothing of their own."""

    text: str
    masked: str
    confidences: Sequence[Candidate[float]]

    def next_confidence(self, start: int) -> int:
        """Where the next confidence starts, or else the end of the reply."""
        return next((candidate.start for candidate in self.confidences if candidate.start >= start), len(self.text))

    def phrase(self, start: int) -> str:
        """What is said from here to the end of the line, or to a confidence if that comes first."""
        return trimmed(self.lines(start)[0])

    def lines(self, start: int) -> list[str]:
        """The line that begins here, and the one after it if there is one before the next confidence."""
        return self.text[start : self.next_confidence(start)].lstrip().split("\n", 2)[:2]

    def own(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """The matches, except those about someone else's answer or inside "Confidence in my answer:"."""
        for match in bounded(pattern.finditer(self.masked)):
            start = match.start()
            in_confidence = any(candidate.start <= start < candidate.end for candidate in self.confidences)
            if not in_confidence and not _NOT_ITS_OWN.search(self.masked, max(0, start - 16), start):
                yield match

    def asserted(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        return (match for match in self.own(pattern) if is_asserted(self.masked, *match.span()))


def without_label(line: str) -> str:
    return line[label.end() :].strip() if (label := LABEL.match(line)) else line


def trimmed(phrase: str) -> str:
    """Without the words that joined it to a confidence."""
    return phrase.rstrip().removesuffix(" with").removesuffix(" My").rstrip(" \n,;(|[，；（")


def assents(phrase: str, proposed: str | None) -> bool:
    """Whether this is a yes to the proposed answer, where yes can't be the opposite answer."""
    return proposed is not None and bool(_ASSENT.fullmatch(phrase)) and not re.match(r"(?:no|false)\b", proposed, re.I)
