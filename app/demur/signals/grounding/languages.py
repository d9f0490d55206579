"""Notice text in a language that the checker does not know, where its verdict would be a guess."""

import unicodedata
from collections.abc import Collection
from functools import cache
from typing import Any

from demur.cases.words import words_of
from demur.core.errors import DemurError

ENGLISH = ("en",)

# Common in English and in no other language. Text with enough of them needs no closer look.
_PLAINLY_ENGLISH = frozenset({"the", "and", "of", "with", "that", "this", "you", "your", "from", "have", "it", "not"})
_ENGLISH_SHARE = 0.1
# Names, codes and a word or two belong to no language.
_MIN_COMMON_WORDS = 3
# By how much, in log-probability, another language must beat every known one.
_MARGIN = 12.0


class UnknownLanguageError(DemurError):
    """The checker's verdict on this text would be a guess."""


def require_known(where: str, text: str, languages: Collection[str]) -> None:
    if "en" in languages and _is_plainly_english(text):
        return
    # Capitalised words are mostly names, which would make an English menu look Italian.
    common = [word for word in text.split() if word[0].isalpha() and not word[0].isupper()]
    if _is_mostly_other_script(text):
        common = text.split()
    elif len(common) < _MIN_COMMON_WORDS:
        return
    scores: dict[str, float] = dict(_identifier().rank(" ".join(common).encode(errors="replace").decode()))
    likeliest = max(scores, key=scores.__getitem__)
    if all(scores[likeliest] - scores.get(known, -float("inf")) > _MARGIN for known in languages):
        raise UnknownLanguageError(
            f"{where} seems to be in '{likeliest}', and the checker knows only {', '.join(languages)}"
        )


def _is_plainly_english(text: str) -> bool:
    words = words_of(text)
    return sum(word in _PLAINLY_ENGLISH for word in words) > _ENGLISH_SHARE * len(words)


def _is_mostly_other_script(text: str) -> bool:
    scripts = [unicodedata.name(character, "").partition(" ")[0] for character in text if character.isalpha()]
    return scripts.count("LATIN") < len(scripts) / 2


@cache
def _identifier() -> Any:
    """It brings NumPy and takes a second to load, so it waits until it is needed."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
