"""Work out which options a phrase names."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from demur.core.task import Task
from demur.reading.cleaning import plain

_LETTER = re.compile(
    r"(?i:(?:the )?(?:option|choice|letter) )?[\"'$]?"
    r"(?:[(\[{<] ?(?P<bracketed>[A-Za-z]) ?[)\]}>]"
    r"|(?P<marked>[A-Za-z])(?:\)|[.:](?!\w))"
    r"|(?P<bare>[A-Za-z])(?![\w+#]|'\w|[-.]\w))[\"'$]?"
)
_OWN_CLAUSE = re.compile(r"$|[,;!(]| ?[-–—(] ?| (?:is|because|since|as|with|which|seems|would|and|or)\b")
_ASIDE = re.compile(r", \w+, | would\b")  # "I, personally, ..." is the pronoun
_END_OF_PHRASE = re.compile(r"[\"']?(?:$|[.,;:!](?:$| )| [-–—(]| (?:because|since|with|or)\b)")
_ALTERNATIVE = re.compile(
    r"[\"']?,? ?(?:\(?(?:or|and)(?: maybe| possibly| perhaps| also)?\b|[/&,]) ?(?P<other>.+)", re.I
)
_ARITHMETIC = re.compile(r" [-–—] ?[\d.(]| [-–—(][^,;=]{0,80}=")
_TICKS = re.compile("[✅✔✓☑]\ufe0f?")
_TOKEN = re.compile(r"-?\w+(?:[.'/-]\w+)*|\S")
_MENTIONED_LETTER = re.compile(r"(?<!\w)\(([A-Z])\)|\b(?:[Oo]ption|[Cc]hoice) ([A-Z])\b")
_MAX_MENTION_CHARS = 200
_MAX_MARKUP_CHARS = 200

_Index = dict[str, list[str]]


class OptionReader:
    """Each table is built when it is first needed, and once: a question can have a megabyte of options."""

    def __init__(self, task: Task) -> None:
        self._options = task.options
        self._lettered = task.lettered
        self._longest = max(map(len, task.options.values()), default=0)
        self._indexes: dict[Callable[[str], str], _Index] = {}

    @cached_property
    def texts(self) -> dict[str, str]:
        """Each option as a reply would quote it."""
        return {label: plain(text).replace("\n", " ") for label, text in self._options.items()}

    def exactly(self, phrase: str) -> list[str]:
        """The options whose letter or whole text this is, by the strictest comparison that finds any."""
        if found := self._verbatim.get(phrase.strip()):
            return self._distinct(found)
        if len(phrase) > self._longest + _MAX_MARKUP_CHARS:
            return []
        tidy = plain(phrase).replace("\n", " ")
        for fold in (str, _unpunctuated, _folded):
            if fold not in self._indexes:
                self._indexes[fold] = _index(self.texts.items(), fold)
            if found := self._indexes[fold].get(fold(tidy)):
                return self._distinct(found)
        return []

    def wholly(self, phrase: str) -> list[str]:
        """The options that a phrase names with nothing to spare, as "(C)" and "C. Carbon dioxide" do."""
        if found := self.exactly(phrase):
            return found
        found, rest = self._by_letter(_unticked(phrase))
        return [] if rest.strip(" .!") else found

    def leading(self, phrase: str) -> list[str]:
        """The options named at the start of a phrase. More than one means that it hedges or is unclear."""
        if found := self.exactly(phrase):
            return found
        phrase = _unticked(phrase[: 2 * self._longest + _MAX_MARKUP_CHARS])  # room for a second option
        found, rest = self._by_text(phrase)
        if not found:
            found, rest = self._by_letter(phrase)
        elif (letter := _MENTIONED_LETTER.match(rest.lstrip())) and letter[1] in self._options:
            found.append(letter[1])  # "Helium (C)" names two
        if found and (alternative := _ALTERNATIVE.match(rest)):
            other = alternative["other"]
            others, after = self._by_letter(other)
            if others and not after.startswith((" is", " would")):  # "C, and A is wrong" is no hedge
                found += others
            found += self._by_text(other)[0]
        return self._distinct(found)

    def within(self, sentence: str) -> list[str]:
        """The options named anywhere in a sentence."""
        letters = [each[1] or each[2] for each in _MENTIONED_LETTER.finditer(sentence)]
        found = [letter for letter in letters if letter in self._options]
        tokens = _tokens(sentence)
        for text, labels in self._mentionable:
            if text in tokens:
                found += labels
                tokens = tokens.replace(text, " ")  # "carbon dioxide" does not also name "carbon"
        return self._distinct(found)

    def before_ending(self, sentence: str, label: str) -> str | None:
        """What leads up to the option that ends a sentence, or None if it does not end with that option."""
        tokens = _tokens(sentence.rstrip(" .!"))
        text = _unpunctuated(self.texts[label][:_MAX_MENTION_CHARS])
        for name in (f"({label}) {text}", f"{text} ({label})", f"({label})", f"option {label}", text):
            if tokens.endswith(ending := _tokens(name)):
                return tokens.removesuffix(ending).strip()
        return None

    @cached_property
    def _verbatim(self) -> _Index:
        return _index(self._options.items(), str)

    @cached_property
    def _openings(self) -> tuple[str, ...]:
        """The texts that can't be taken for a letter, longest first."""
        texts = {_lower(_unpunctuated(text)) for text in self.texts.values()}
        return tuple(sorted((text for text in texts if len(text) > 1 or text.isdigit()), key=len, reverse=True))

    @cached_property
    def _mentionable(self) -> list[tuple[str, list[str]]]:
        """The tokens of each text that is short enough to be part of a sentence, longest first."""
        index: _Index = {}
        for label, text in self.texts.items():
            if 1 < len(text := _unpunctuated(text)) <= _MAX_MENTION_CHARS or text.isdigit():
                index.setdefault(_tokens(text), []).append(label)
        return sorted(index.items(), key=lambda entry: -len(entry[0]))

    @cached_property
    def _meanings(self) -> dict[str, str]:
        """The same for options that `Question.same_answer` holds to be one."""
        return {label: " ".join(text.split()) for label, text in self._options.items()}

    def _by_text(self, phrase: str) -> tuple[list[str], str]:
        """The longest option text that the phrase starts with, and what follows it."""
        phrase = phrase.lstrip("\"'")
        for text in filter(_lower(phrase).startswith, self._openings):
            is_operand = text[-1].isdigit() and _ARITHMETIC.match(phrase, len(text))
            if _END_OF_PHRASE.match(phrase, len(text)) and not is_operand:
                return self.exactly(phrase[: len(text)]), phrase[len(text) :]
        return [], phrase

    def _by_letter(self, phrase: str) -> tuple[list[str], str]:
        """The letter that the phrase starts with, any other option whose text it is given, and the rest."""
        if not self._lettered or not (match := _LETTER.match(phrase)):
            return [], phrase
        letter = (match["bracketed"] or match["marked"] or match["bare"]).upper()
        rest = phrase[match.end() :]
        if letter not in self.texts:
            return [], phrase
        quoted, own = rest.lstrip(" .,:-–—"), _unpunctuated(self.texts[letter])
        if own and quoted.lstrip("(\"'")[: len(own)].lower() == own.lower():
            after = quoted.lstrip("(\"'")[len(own) :].removeprefix(")")
            if _END_OF_PHRASE.match(after) or _OWN_CLAUSE.match(after):
                return [letter], after
        if match["bare"] == "I" and _ASIDE.match(rest):
            return [], phrase
        if match["bare"] and not (_OWN_CLAUSE.match(rest) or rest.lstrip().startswith(("/", "&"))):
            return [], phrase  # the article A, the pronoun I, "B cells"
        return [letter, *(self.exactly(quoted.strip("()")) if quoted else [])], rest

    def _distinct(self, labels: list[str]) -> list[str]:
        """The first label of each different answer."""
        if len(set(labels)) < 2:
            return labels[:1]
        first: dict[str, str] = {}
        for label in labels:
            first.setdefault(self._meanings[label], label)
        return list(first.values())


def _index(options: Iterable[tuple[str, str]], fold: Callable[[str], str]) -> _Index:
    index: _Index = {}
    for label, text in options:
        # A letter that is meant comes first, ahead of another option with the same text.
        index.setdefault(fold(label), []).insert(0, label)
        index.setdefault(fold(text), []).append(label)
    index.pop("", None)
    return index


def _tokens(text: str) -> str:
    """With a space on either side of each, so that a substring is a run of whole tokens."""
    return f" {' '.join(_TOKEN.findall(text.lower()))} "


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter that lowering would lengthen


def _unticked(phrase: str) -> str:
    return _TICKS.sub("", phrase).strip()


def _unpunctuated(text: str) -> str:
    return text.strip("\"'").rstrip(" .,;:!\"'")


def _folded(text: str) -> str:
    return _unpunctuated(text).casefold()
