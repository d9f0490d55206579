"""Find the citations in a sentence, and the sources that each of them names."""

import re
from collections import defaultdict
from collections.abc import Sequence

from demur.cases.pointers import WORD_FOR_SOURCES
from demur.core.case import Source

FILE_NAME = r"[\w./\\-]{1,200}\.(?:pdf|md|mdx|txt|docx?|html?|csv|xlsx?|pptx?|rst|json)"

_BRACKETED = re.compile(
    r"""\ ?(?: \[(?P<square>[^\[\]\n]{1,120})\](?!\()
             | 【(?P<wide>[^【】\n]{1,120})】
             | (?<!\])\((?P<round>[^()\n]{1,120})\) )""",
    re.VERBOSE,
)
_CODE = re.compile(r"`[^`]*`")
_POINTER = re.compile(r"(?:sources?|refs?|references?|citations?):\s*", re.IGNORECASE)
_NUMBERS = re.compile(r"(?P<word>[^\W\d]{1,20} ?)?\^?\d{1,3}(?:(?:[,;] ?| (?:and|&) )(?:[^\W\d]{1,20} )?\d{1,3})*")
_WORD_FOR_A_SOURCE = re.compile(rf"(?:doc|{WORD_FOR_SOURCES})[^\W\d]{{0,4}} ?", re.IGNORECASE)
_RANGE = re.compile(r"\b(1?\d) ?[-–] ?(1?\d)\b")  # larger numbers are mostly figures
_BEFORE_A_VALUE = re.compile(r"(?:\b(?:is|are|was|were|be)|=) *$")
_GOES_ON = re.compile(r" [a-z]")
_PLACEHOLDER = re.compile(r"\b(?:your|insert|name|date)\b", re.IGNORECASE)
_FILE = re.compile(rf"{FILE_NAME}\b", re.IGNORECASE)
_AUTHOR_AND_YEAR = re.compile(r"[A-Z][^\d,]{1,40},? (?:19|20)\d\d")
_ACCORDING_TO = re.compile(r"(?:According to|Per) (?P<name>[^,]{1,80}), ")
_LOCATOR = re.compile(r",? (?:p\.?|pp\.|page|section|§) ?[\d.–-]+$")


class Names:
    """What the sources are called."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._places: dict[str, set[int]] = defaultdict(set)
        for place, source in enumerate(sources):
            for name in source.names:
                self._places[_key(name)].add(place)
        # Callers who give no small numbers mean the order of the passages.
        passages = sum(source.place == "context" for source in sources)
        if not any(str(number) in self._places for number in range(passages + 1)):
            for place, source in enumerate(sources):
                if source.place == "context" and source.text.strip():
                    self._places[str(place + 1)].add(place)
        self._shapes = {_shape(name) for name in self._places if not name.isdigit()}
        self._have_titles = any(source.title for source in sources)
        self._have_authors = any(_AUTHOR_AND_YEAR.fullmatch(name) for source in sources for name in source.names)

    @property
    def have_numbers(self) -> bool:
        return any(name.isdigit() for name in self._places)

    def places_of(self, citation: str) -> set[int]:
        return self._places.get(_key(citation), set())

    def take_citations(self, sentence: str, written: str) -> tuple[str, tuple[str, ...]]:
        """The sentence without its citations, and those. One that only lists sources leaves nothing.

        `written` is the sentence with its Markdown, which shows what is code.
        """
        pointer = _POINTER.match(sentence)
        listed = sentence[pointer.end() :].removesuffix(".") if pointer else ""
        if listed and not listed.startswith("[") and (cited := self._cited(listed, is_square=True)):
            return "", cited
        citations: list[str] = []
        if (opening := _ACCORDING_TO.match(sentence)) and (name := self._named_in_prose(opening["name"])):
            sentence, citations = sentence[opening.end() :], [name]
        code = "".join(_CODE.findall(written))

        def take(found: re.Match[str]) -> str:
            if found[0].strip() in code or self._is_data(found):
                return found[0]
            inside = found["square"] or found["wide"] or found["round"]
            cited = self._cited(inside.strip(), is_square=not found["round"])
            citations.extend(cited)
            return "" if cited else found[0]

        rest = _BRACKETED.sub(take, sentence)
        is_reference = bool(citations) and bool(self.places_of(rest.strip(" .:-")) or _POINTER.fullmatch(rest))
        return "" if is_reference else rest, tuple(citations)

    def is_in_a_list_of_sources(self, item: str, lead_in: str) -> bool:
        return bool(_POINTER.fullmatch(lead_in) and self.places_of(item.removesuffix(".")))

    def _is_data(self, found: re.Match[str]) -> bool:
        """As in `items[0]`, "Click [Start Return] to begin" or "The ports are [80, 443]"."""
        inside, sentence = found["square"] or "", found.string
        is_a_button = inside.replace(" ", "").isalpha() and _GOES_ON.match(sentence, found.end())
        if (inside == "0" or is_a_button) and not self.places_of(inside):
            return True
        return bool(inside and _BEFORE_A_VALUE.search(sentence, max(found.start() - 8, 0), found.start()))

    def _named_in_prose(self, words: str) -> str | None:
        """Prose has "Abara (2020)" for the source "Abara, 2020"."""
        spellings = [words, *(words.replace(" (", gap).removesuffix(")") for gap in (", ", " "))]
        return next((each for each in spellings if not each.isdigit() and self.places_of(each)), None)

    def _cited(self, inside: str, *, is_square: bool) -> tuple[str, ...]:
        if pointer := _POINTER.match(inside):
            inside, is_square = inside[pointer.end() :], True
        if self.places_of(inside) and not inside.isdigit():
            # In round brackets, a bare title is more often an aside.
            return (inside,) if is_square or not inside.replace(" ", "").isalpha() else ()
        if numbers := _NUMBERS.fullmatch(_RANGE.sub(_listed, inside.partition("†")[0])):
            word = numbers["word"]
            if _WORD_FOR_A_SOURCE.fullmatch(word) if word else is_square:
                return tuple(re.findall(r"\d+", numbers[0]))
        title, _, section = inside.partition(", ")
        if is_square and self.places_of(title) and section.replace(" ", "").isalpha() and not self.places_of(section):
            return (title,)
        for listed in (re.split(r"; ?", inside), re.split(r"[,;] ?", inside)):
            if all(self._is_a_name(each, is_square=is_square) for each in listed):
                return tuple(listed)
        return ()

    def _is_a_name(self, words: str, *, is_square: bool) -> bool:
        """Whether it looks like one, be there such a source or not."""
        if _FILE.fullmatch(_LOCATOR.sub("", words)) or (self._have_authors and _AUTHOR_AND_YEAR.fullmatch(words)):
            return True
        is_a_phrase = words[:1].isupper() and not words.endswith(".") and not _PLACEHOLDER.search(words)
        looks_like_a_title = self._have_titles and (is_a_phrase or bool(self.places_of(words)))
        return is_square and (_shape(_key(words)) in self._shapes or looks_like_a_title)


def _listed(numbers: re.Match[str]) -> str:
    return ", ".join(map(str, range(int(numbers[1]), int(numbers[2]) + 1))) or numbers[0]


def _key(name: str) -> str:
    """A file is the same under its folder, and on any of its pages."""
    name = _LOCATOR.sub("", name.strip().casefold())
    return re.split(r"[/\\]", name)[-1] if _FILE.fullmatch(name) else name


def _shape(name: str) -> str:
    return re.sub(r"\d+", "#", name)
