"""Hold a claim against the fields of the passages that are true, false or null."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from demur.cases.words import FUNCTION_WORDS, NEGATION, content_of, stem, terms_of, words_of

State = Literal["yes", "no", "unknown"]

_CLAUSE_BREAK = re.compile(
    r"\b(?:but|except|however|while|although|though|whereas)\b|[;)—]|\. "
    r"|, (?:and )?(?=(?:its?|the|they|there|is|has|does|with)(?:n't)?\b)"
    r"|(?:,| and) (?=(?:do|does|is|has|there|offers|provides|accepts|takes|features)(?:n't)?\b)"
    r"|(?:,| and) (?=(?:[\w-]+ ){1,3}is(?:n't)?\b)",
    re.IGNORECASE,
)
_OPPOSITE: dict[State, State] = {"yes": "no", "no": "yes", "unknown": "unknown"}
_IF_AMBIGUOUS = 0.5
# Among so many fields that are true or false, a null is one that is not known. Elsewhere it may mean "none".
_FEWEST_FOR_A_CHECKLIST = 3
_WORD = re.compile(r"\w+(?:-\w+)?")
_DENIES_WHAT_FOLLOWS = re.compile(
    rf"(?:{NEGATION.pattern})(?!-| (?:extra )?(?:charge|cost|fee))|\b(?:rather than|instead of|out of)\b", re.IGNORECASE
)
_DENIES_ITSELF = re.compile(r"non-\w+|\w+-free", re.IGNORECASE)
# What follows these is not said to be so now.
_NOT_YET = re.compile(r"\b(?:will|would|if|once|until|yet to|still)\b|'ll\b|^\W*To\b", re.IGNORECASE)
_DENIES_WHAT_WENT_BEFORE = re.compile(
    r"\b(?:is|are|was|were)(?:n't| not\b| unavailable| prohibited| forbidden)"
    r"|[:(]\s*(?:no|none|not \w+|false)\s*(?=$|[,.])",
    re.IGNORECASE,
)
_DISCLAIMS = re.compile(r"\b(?:information|details|data|specif\w+|mention\w*|listed|indicated)\b", re.IGNORECASE)
_UNKNOWN = re.compile(r"\b(?:unknown|unspecified|unclear|null)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Flag:
    """`terms` are its key's."""

    terms: tuple[str, ...]
    state: State

    @classmethod
    def of(cls, key: str, state: State) -> "Flag | None":
        words = words_of(key)
        if len(words) > 1 and words[0] in ("no", "non", "not"):
            words, state = words[1:], _OPPOSITE[state]
        # `TakeOut` is one word in prose, and `checked_in` is not.
        if len(words) > 1 and words[-1] in FUNCTION_WORDS and not words[-2].endswith("ed"):
            return cls((*content_of(" ".join(words[:-2])), stem("".join(words[-2:]))), state)
        return cls(tuple(terms), state) if (terms := content_of(" ".join(words))) else None


@dataclass(frozen=True)
class FlagMentions:
    """How clearly, from 0 to 1, a claim names a field that agrees with it, one that says otherwise, and a null one."""

    agreeing: float
    against: float
    unknown: float


class Flags:
    """`said_elsewhere` are the terms of the passages' other facts, which a claim may mean instead."""

    def __init__(self, flags: Iterable[Flag], said_elsewhere: frozenset[str]) -> None:
        self._said_elsewhere = said_elsewhere
        states: dict[tuple[str, ...], set[State]] = defaultdict(set)
        for flag in flags:
            states[flag.terms].add(flag.state)
        self._is_a_checklist = sum(seen != {"unknown"} for seen in states.values()) >= _FEWEST_FOR_A_CHECKLIST
        # A key is named by its last word that no other key has: "parking" may mean `BusinessParking`, "business" not.
        keys_with = Counter(term for terms in states for term in set(terms))
        self._by_name: dict[str, list[tuple[frozenset[str], set[State]]]] = defaultdict(list)
        for terms, seen in states.items():
            own = [term for term in terms[-2:] if keys_with[term] == 1] or terms[-2:]
            self._by_name[own[-1]].append((frozenset(own), seen))

    def mentions_in(self, text: str) -> FlagMentions:
        agreeing = against = unknown = 0.0
        for clause in _CLAUSE_BREAK.split(text) if self._by_name else ():
            said = terms_of(clause)
            for term, stance in _stances(clause):
                for terms, states in self._by_name.get(term, ()):
                    clarity = len(terms & said) / len(terms) * (_IF_AMBIGUOUS if term in self._said_elsewhere else 1.0)
                    if stance in states:
                        agreeing = max(agreeing, clarity)
                    elif states == {"unknown"}:
                        unknown = max(unknown, clarity if stance == "yes" or self._is_a_checklist else 0.0)
                    elif stance != "unknown":
                        against = max(against, clarity)
        return FlagMentions(agreeing, against, unknown)


def _stances(clause: str) -> Iterator[tuple[str, State]]:
    """Each of its terms, with whether the clause affirms it, denies it, or says that it is not known."""
    before, after = _DENIES_WHAT_FOLLOWS.search(clause), _DENIES_WHAT_WENT_BEFORE.search(clause)
    is_disclaimer = _UNKNOWN.search(clause) or (before and _DISCLAIMS.search(clause))
    not_yet = _NOT_YET.search(clause)
    for word in _WORD.finditer(clause, 0, not_yet.start() if not_yet else len(clause)):
        is_denied = (before and before.start() < word.start()) or (after and word.start() < after.start())
        for term in terms_of(word[0], ()):
            yield (
                term,
                "unknown" if is_disclaimer else "no" if is_denied or _DENIES_ITSELF.fullmatch(word[0]) else "yes",
            )
