"""Languages other than English, as `languages.toml` describes them, and which language a text is in."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from importlib.resources import files
from itertools import takewhile
from typing import Any

from demur.replies import english

_SENTENCE_WORDS = {"joining", "doubt", "second_thought"}  # the kinds that are no part of an understood clause
_SCRIPTS_WITHOUT_WORD_BREAKS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL")
_PAUSES = " –—、"
_LETTER = r"(?:[^\W\d_]|[\u0900-\u0963])"  # with the vowel signs of Devanagari, which `\w` leaves out
_PLAINLY_ENGLISH = english.finder("plainly_english")
# Two letters in a row, as a single Greek one is a symbol; or any letter of an Asian script.
_OTHER_SCRIPT = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u1eff]{2}|[\u0900-\u0dff\u3040-\ud7af]")


class Language:
    def __init__(self, words: Mapping[str, list[str]]) -> None:
        self.words = {kind: [word.lower() for word in listed] for kind, listed in words.items()}
        self._kinds = {word: kind for kind in words.keys() - _SENTENCE_WORDS for word in self.words[kind]}
        self._finders: dict[str, re.Pattern[str]] = {}

    def finder(self, kind: str) -> re.Pattern[str]:
        if kind not in self._finders:
            self._finders[kind] = re.compile(_any_of(self.words[kind]))
        return self._finders[kind]

    def uses(self, text: str, *kinds: str) -> bool:
        lowered = text.lower()
        # Looking for a substring is much the faster, and rules out nearly everything.
        likely = (kind for kind in kinds if any(word in lowered for word in self.words[kind]))
        return any(self.finder(kind).search(text) for kind in likely)

    def parse(self, clause: str) -> set[str]:
        """The kinds of word in a clause. There are none if any word of it is unknown."""
        return next((kinds for kinds, rest in self.frames(clause) if not rest), set())

    def frames(self, clause: str) -> Iterator[tuple[set[str], str]]:
        """Each way to see a clause as known words around a rest: their kinds and that rest, the longest rest first."""
        words = [word for word in self._known.finditer(clause) if word[0].lower() in self._kinds]
        kinds = [self._kinds[word[0].lower()] for word in words]
        starts, ends = [0, *(word.end() for word in words)], [*(word.start() for word in words), len(clause)]
        gaps = [clause[start:end].strip(_PAUSES) for start, end in zip(starts, ends, strict=True)]
        for before in range(_count_empty(gaps[:-1]) + 1):
            for after in range(_count_empty(reversed(gaps[before + 1 :])) + 1):
                last = len(words) - after
                yield {*kinds[:before], *kinds[last:]}, clause[starts[before] : ends[last]].strip(_PAUSES)

    @cached_property
    def _known(self) -> re.Pattern[str]:
        return re.compile(_any_of(self._kinds))


LANGUAGES = {
    code: Language(words)
    for code, words in tomllib.loads(files(__package__).joinpath("languages.toml").read_text("utf-8")).items()
}


def in_any_language(kind: str) -> str:
    """A regular expression for any word of this kind, in any language but English."""
    return _any_of(word for language in LANGUAGES.values() for word in language.words[kind])


def identify(text: str) -> tuple[str, float]:
    """The ISO 639 code of the likeliest language, and its probability. For a word or two it is little but a guess."""
    other_script = _OTHER_SCRIPT.search(text)
    if not other_script and _PLAINLY_ENGLISH.search(text):
        return "en", 1.0
    ranked = _identifier().rank(text.encode(errors="replace").decode())
    if other_script:
        return next(code for code, _ in ranked if code != "en"), 1.0
    code, probability = ranked[0]
    return code, probability


@cache
def _identifier() -> Any:
    """It takes most of a second to load, and most replies never need it."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _any_of(words: Iterable[str]) -> str:
    """The longest first, and each as a whole word where its script marks the ends of words."""
    branches = []
    for word in sorted(set(words), key=lambda word: (-len(word), word)):
        start = f"(?<!{_LETTER})" if _marks_word_ends(word[0]) else ""
        end = f"(?!{_LETTER})" if _marks_word_ends(word[-1]) else ""
        branches.append(start + re.escape(word) + end)
    return f"(?i:{'|'.join(branches)})"


def _marks_word_ends(character: str) -> bool:
    return character != "'" and not unicodedata.name(character).startswith(_SCRIPTS_WITHOUT_WORD_BREAKS)


def _count_empty(gaps: Iterable[str]) -> int:
    """How many at the start are empty."""
    return len(list(takewhile(lambda gap: not gap, gaps)))
