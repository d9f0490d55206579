"""The English words that replies are read by, as patterns. The words themselves are in `english.toml`."""

import re
import tomllib
from importlib.resources import files

_WORDS: dict[str, list[str]] = tomllib.loads(files(__package__).joinpath("english.toml").read_text("utf-8"))


def any_of(*kinds: str) -> str:
    """A regular expression for any word of these kinds, to be made part of a larger one."""
    words = sorted({word for kind in kinds for word in _WORDS[kind]}, key=lambda word: (-len(word), word))
    # Looking at the first letter spares the engine from trying every branch at every word.
    initials = "".join(sorted({word[0].lower() for word in words}))
    return rf"(?i:\b(?=[{initials}])(?:{'|'.join(map(re.escape, words))})\b)"


def finder(*kinds: str) -> re.Pattern[str]:
    return re.compile(any_of(*kinds))


NEGATION = rf"(?i:n't\b|(?!not\ only)(?<!no\ ){any_of('negation')})"
