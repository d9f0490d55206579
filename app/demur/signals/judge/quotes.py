"""Find a judge's quotation in the sources, whatever it did to their spacing, case and punctuation."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate

from demur.cases.json_fields import with_letters_unescaped
from demur.core.case import Source
from demur.core.findings import Span

# Chinese, Japanese and Thai have no spaces, so each of their letters is a word. An escape is one as JSON writes it.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\\+[nrt]|(?P<word>[{_UNSPACED}]|\d+|(?:\\u[0-9a-fA-F]{{4}}|[^\W\d_{_UNSPACED}])+)")
_GAP = re.compile(r"\.{3,}|…")


class Quotable:
    def __init__(self, sources: Sequence[Source]) -> None:
        words = [list(_words(source.text)) for source in sources]
        self._spans = [[span for _, span in each] for each in words]
        self._texts = [" ".join(["", *(word for word, _ in each), ""]) for each in words]
        self._starts = [[0, *accumulate(len(word) + 1 for word, _ in each)] for each in words]

    def find(self, quote: str, among: Sequence[int]) -> list[Span]:
        """Where it stands in the first of these sources that has it. One with "…" in it gives a span for each piece."""
        pieces = [words for piece in _GAP.split(quote) if (words := [word for word, _ in _words(piece)])]
        found = [next(self._spans_of(piece, among), None) for piece in pieces]
        return [span for span in found if span] if all(found) else []

    def _spans_of(self, words: Sequence[str], among: Sequence[int]) -> Iterator[Span]:
        wanted = f" {' '.join(words)} "
        for place in among:
            if (at := self._texts[place].find(wanted)) >= 0:
                first, spans = bisect_left(self._starts[place], at), self._spans[place]
                yield place, spans[first][0], spans[first + len(words) - 1][1]


def _words(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    for found in _WORD.finditer(text):
        if not (word := found["word"]):
            continue
        if word.isascii() and "\\" not in word:
            yield word.lower(), found.span()
            continue
        unescaped = unicodedata.normalize("NFKC", with_letters_unescaped(word))
        yield from ((each["word"].casefold(), found.span()) for each in _WORD.finditer(unescaped) if each["word"])
