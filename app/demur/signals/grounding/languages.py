"""Which language a text is in, as far as can be told."""

import threading
import unicodedata
from collections.abc import Collection
from functools import cache
from typing import Any

from demur.cases.words import words_of
from demur.core.errors import DemurError

# The likeliest first. Neighbours such as Hindi and Marathi are hard to tell apart, and a word or two could be any.
Languages = tuple[str, ...]

ENGLISH = ("en",)

# Common in English and in no other language. Text with enough of them needs no closer look.
_PLAINLY_ENGLISH = frozenset({"the", "and", "of", "with", "that", "this", "you", "your", "from", "have", "it", "not"})
_ENGLISH_SHARE = 0.1
# Names, codes and a word or two belong to no language.
_MIN_COMMON_WORDS = 3
# By how much, in log-probability, a language must be beaten to be ruled out.
_MARGIN = 12.0
# What looks like Latin, Esperanto or Volapük is the names of plants and bones, in any language.
_ONLY_IN_NAMES = ("la", "eo", "vo")
_LOADING = threading.Lock()
_CHARS_READ = 2000


class UnknownLanguageError(DemurError):
    """The checker's verdict on this text would be a guess."""


def languages_of(text: str) -> Languages:
    """Those that it may be in, or none if there is no telling. English is taken for granted unless it is ruled out."""
    text = text[:_CHARS_READ]
    words = words_of(text)
    if sum(word in _PLAINLY_ENGLISH for word in words) > _ENGLISH_SHARE * len(words):
        return ENGLISH
    # Capitalised words are mostly names, which would make an English menu look Italian. A table repeats its units.
    common = list(dict.fromkeys(word for word in text.split() if word[0].isalpha() and not word[0].isupper()))
    if _is_mostly_other_script(text):
        common = text.split()
    elif len(common) < _MIN_COMMON_WORDS:
        return ()
    with _LOADING:  # or the first requests would each load a copy
        identifier = _identifier()
    ranked = identifier.rank(" ".join(common).encode(errors="replace").decode())
    ranked = [each for each in ranked if each[0] not in _ONLY_IN_NAMES]
    likely = tuple(code for code, score in ranked if ranked[0][1] - score <= _MARGIN)
    return likely if "en" not in likely else ENGLISH if likely[0] == "en" else ()


def are_different(one: Languages, other: Languages) -> bool:
    return bool(one and other) and not set(one) & set(other)


def require_known(languages: Languages, known: Collection[str]) -> None:
    if languages and not set(languages) & set(known):
        raise UnknownLanguageError(
            f"the answer or its evidence seems to be in '{languages[0]}', which the checker does not know"
        )


def _is_mostly_other_script(text: str) -> bool:
    scripts = [unicodedata.name(character, "").partition(" ")[0] for character in text if character.isalpha()]
    return scripts.count("LATIN") < len(scripts) / 2


@cache
def _identifier() -> Any:
    """It brings NumPy and takes a second to load, so it waits until it is needed."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
