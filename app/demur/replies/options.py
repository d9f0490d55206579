"""Work out which options a phrase names."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice

from demur.core.task import Task
from demur.replies.cleaning import plain
from demur.replies.english import NEGATION, any_of, finder
from demur.replies.languages import in_any_language

_LETTER = re.compile(
    r"(?i:(?:the )?(?:option|choice|letter) )?[\"'$]?"
    r"(?:[(\[{<] ?(?P<bracketed>[A-Za-z]) ?[)\]}>]"
    r"|(?P<marked>[A-Za-z])(?:\)|[.:](?![a-zA-Z\d]))"
    r"|(?P<bare>[A-Za-z])(?![\w+#]|'\w|[-.]\w))[\"'$]?"
)
_OWN_CLAUSE = re.compile(r"$|[,;!(]| ?[-–—(] ?| (?:is|are|because|since|as|with|which|seems|would|and|or)\b")
_ASIDE = re.compile(r", \w+, | would\b")  # "I, personally, ..." is the pronoun
_END_OF_PHRASE = re.compile(r"[\"']?(?:$|[.,;:!](?:$| )| [-–—(]| (?:because|since|with|or)\b)")
_WORD = re.compile(r"[(\[]?(?:[a-zA-Z\d]+|[^\Wa-zA-Z\d]+)")
_JOINING = re.compile(rf"{any_of('joining')}|{in_any_language('joining')}")
_ENDS_THE_CHOICE = re.compile(rf"{NEGATION}|{any_of('reason', 'passing_over', 'fault')}")
_CLAUSE_END = re.compile(rf"[,;.]|\bbut\b|{any_of('reason')}")
_NEGATIVE = re.compile(rf"{NEGATION}|{any_of('fault')}")
_VERB = re.compile(r"\b(?:is|are|would)\b")
_PRAISE = finder("praise", "as_well")
_ARITHMETIC = re.compile(r" [-–—] ?[\d.(]| [-–—(][^,;=]{0,80}=")
_TICKS = re.compile("[✅✔✓☑]\ufe0f?")
_TOKEN = re.compile(r"-?\w+(?:[.'/-]\w+)*|\S")
_MENTIONED_LETTER = re.compile(r"(?<!\w)\(([A-Z])\)|\b(?:[Oo]ption|[Cc]hoice) ([A-Z])\b")
# What separates the words of a class's name. In "x-y" or "1.5" it is no separator.
_NAME_SEPARATOR = re.compile(r"(?<=[^\W\d_]{2})[ _./:-]+(?=[^\W\d_]{2}|\d)|(?<=\w)[ _]+(?=[^\W\d])")
_MAX_WORDS_BETWEEN_OPTIONS = 3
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
        for fold in (str, _unpunctuated, _folded, _as_class_name):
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
        return self._distinct(found + self._second_choice(rest)) if found else []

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

    def _second_choice(self, rest: str) -> list[str]:
        """Any option that closely follows a chosen one is chosen too, whatever sign or word of any language joins them.

        It is not if it is plainly passed over ("C, not A") or commented on ("C, and A is wrong").
        """
        for word in islice(_WORD.finditer(rest), _MAX_WORDS_BETWEEN_OPTIONS + 1):
            between, onward = rest[: word.start()], rest[word.start() :]
            new_sentence = ". " in between
            only_joined = not any(map(str.isalnum, _JOINING.sub("", between)))
            if _ENDS_THE_CHOICE.search(between) or (new_sentence and not only_joined):
                break
            others, after = self._by_letter(onward)
            if only_joined and not others:
                others, after = self._by_text(onward)
            if others and (only_joined or not word[0].islower()):
                return [] if _is_comment(after, new_sentence=new_sentence) else others
        return []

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
            ends_there = _END_OF_PHRASE.match(after) or _OWN_CLAUSE.match(after)
            if ends_there or (not match["bare"] and not self.exactly(quoted.strip("()")) and not after[0].isalnum()):
                return [letter], after
        if match["bare"] == "I" and _ASIDE.match(rest):
            return [], phrase
        if match["bare"] and not (_OWN_CLAUSE.match(rest) or rest.lstrip().startswith(("/", "&"))):
            return [], phrase  # the article A, the pronoun I, "B cells"
        named_by_text = self.exactly(quoted.strip("()")) if quoted else []
        return [letter, *named_by_text], f".{rest}" if match[0].endswith(".") else rest

    def _distinct(self, labels: list[str]) -> list[str]:
        """The first label of each different answer."""
        if len(set(labels)) < 2:
            return labels[:1]
        first: dict[str, str] = {}
        for label in labels:
            first.setdefault(self._meanings[label], label)
        return list(first.values())


def _is_comment(after: str, *, new_sentence: bool) -> bool:
    """Whether the words after an option say something about it, other than that it is right too."""
    clause = _CLAUSE_END.split(after, maxsplit=1)[0]
    if _VERB.search(clause) and _NEGATIVE.search(clause):
        return True
    if _PRAISE.search(clause):
        return False
    return clause.startswith((" is", " would")) or (new_sentence and len(after.split()) > 1)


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


def _as_class_name(text: str) -> str:
    """The same for "Duplicate Charge", "duplicate_charge" and "DuplicateCharge"."""
    return _NAME_SEPARATOR.sub("", _folded(text))
