"""Work out which options a phrase names."""

import re

from demur.question import Question
from demur.signals.cleaning import plain

_LETTER = re.compile(
    r"(?i:(?:the )?(?:option|choice|letter) )?[\"'$]?"
    r"(?:[(\[{<] ?(?P<bracketed>[A-Za-z]) ?[)\]}>]"
    r"|(?P<marked>[A-Za-z])(?:\)|[.:](?!\w))"
    r"|(?P<bare>[A-Za-z])(?![\w+#]|'\w|[-.]\w))[\"'$]?"
)
_OWN_CLAUSE = re.compile(r"$|[,;!(]| ?[-–—(] ?| (?:is|because|since|as|with|which|seems|would|and|or)\b")
_END_OF_PHRASE = re.compile(r"[\"']?(?:$|[.,;:!](?:$| )| [-–—(]| (?:because|since|with|or)\b)")
_ALTERNATIVE = re.compile(
    r"[\"']?,? ?(?:\(?(?:or|and)(?: maybe| possibly| perhaps| also)?\b|[/&,]) ?(?P<other>.+)", re.I
)


class OptionReader:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._lettered = question.lettered
        self._texts = {label: " ".join(plain(text).split()) for label, text in question.options.items()}

    def exactly(self, phrase: str) -> list[str]:
        """The options whose letter or whole text this is, by the strictest comparison that finds any."""
        tidy = " ".join(plain(phrase).split())
        for wanted, texts, fold in (
            (phrase.strip(), self._question.options, str),
            (tidy, self._texts, str),
            (tidy, self._texts, _unpunctuated),
            (tidy, self._texts, _folded),
        ):
            wanted = fold(wanted)
            found = [label for label, text in texts.items() if wanted and wanted in (fold(label), fold(text))]
            if found:
                # A letter that is meant comes first, ahead of another option with the same text.
                return self._distinct(sorted(found, key=lambda label: fold(label) != wanted))
        return []

    def leading(self, phrase: str) -> list[str]:
        """The options named at the start of a phrase. More than one means that it hedges or is unclear."""
        if found := self.exactly(phrase):
            return found
        found, rest = self._by_text(phrase)
        if not found:
            found, rest = self._by_letter(phrase)
        if found and (alternative := _ALTERNATIVE.match(rest)):
            other = alternative["other"]
            others, after = self._by_letter(other)
            if others and not after.startswith((" is", " would")):  # "C, and A is wrong" is no hedge
                found += others
            found += self._by_text(other)[0]
        return self._distinct(found)

    def _by_text(self, phrase: str) -> tuple[list[str], str]:
        """The longest option text that the phrase starts with, and what follows it."""
        phrase = phrase.lstrip("\"'")
        lengths = [
            len(text)
            for text in map(_unpunctuated, self._texts.values())
            if len(text) > 1 or text.isdigit()
            if phrase[: len(text)].lower() == text.lower() and _END_OF_PHRASE.match(phrase, len(text))
        ]
        return (self.exactly(phrase[: max(lengths)]), phrase[max(lengths) :]) if lengths else ([], phrase)

    def _by_letter(self, phrase: str) -> tuple[list[str], str]:
        """The letter that the phrase starts with, any other option whose text it is given, and the rest."""
        if not self._lettered or not (match := _LETTER.match(phrase)):
            return [], phrase
        letter = (match["bracketed"] or match["marked"] or match["bare"]).upper()
        rest = phrase[match.end() :]
        if letter not in self._texts:
            return [], phrase
        quoted, own = rest.lstrip(" .,:-–—"), _unpunctuated(self._texts[letter])
        if own and quoted.lstrip("(\"'")[: len(own)].lower() == own.lower():
            after = quoted.lstrip("(\"'")[len(own) :].removeprefix(")")
            if _END_OF_PHRASE.match(after) or _OWN_CLAUSE.match(after):
                return [letter], after
        if match["bare"] and not (_OWN_CLAUSE.match(rest) or rest.lstrip().startswith(("/", "&"))):
            return [], phrase  # the article A, the pronoun I, "B cells"
        return [letter, *(self.exactly(quoted.strip("()")) if quoted else [])], rest

    def _distinct(self, labels: list[str]) -> list[str]:
        kept: list[str] = []
        for label in labels:
            if not any(self._question.same_answer(label, other) for other in kept):
                kept.append(label)
        return kept


def _unpunctuated(text: str) -> str:
    return text.strip("\"'").rstrip(" .,;:!\"'")


def _folded(text: str) -> str:
    return _unpunctuated(text).casefold()
