"""Put the marks of an answer, a confidence and a verdict into English, which is all that the other modules read.

Only a clause whose every word is known is touched. "Die Antwort ist C" is put into English. "Die Antwort ist kaum C"
is left as it is, and so gives no answer.
"""

import re
from collections.abc import Iterator

from demur.replies.languages import LANGUAGES, Language
from demur.replies.options import OptionReader
from demur.replies.sentences import bounded, lead_in

_MAX_CLAUSE_CHARS = 120

_LABELS = {"answer": "Answer", "confidence": "Confidence", "explanation": "Explanation"}
_EDGE = r"\n.,;:!?|()*#_\-•。，；：！？（）【】"
_LABEL = re.compile(
    rf"(?<![^{_EDGE}])(?P<space> *+)(?P<words>[^{_EDGE}]{{1,50}}+)"
    r"(?:(?P<tail>(?:\([^\n()]{1,12}\))?[*_ ]{0,3})[:：]|(?<![^\n ])$|(?=\n\n?[A-Z(\d]))"
)
_BRACKETED_LABEL = re.compile(r"[【\[](?P<words>[^\n【】\[\]]{1,30})[】\]] ?[:：]? ?")
# A stop or a comma between digits is part of a number.
_CLAUSE = re.compile(r"(?:[^\n.,;:!?。，；：！？]|(?<=\d)[.,](?=\d))+")
_AMOUNT = re.compile(r"\d+(?:[.,]\d+)?(?: ?%|/\d+)?")
_PERCENT_FIRST = re.compile(r"(?<![\d%])%(\d+(?:[.,]\d+)?)")  # as Turkish writes it
_NOT_ITS_OWN = {"wrong", "negation", "proposed"}


def translate(text: str, options: OptionReader) -> str:
    """Without options the answer is free text, whose own words are left alone."""
    wanted = {kind for kind, label in _LABELS.items() if options.texts or f"{label}:" not in text}
    if not options.texts and "answer" not in wanted:
        wanted.discard("explanation")
    for language in LANGUAGES.values():
        if language.uses(text, *wanted):
            text = _translate_labels(text, language, wanted, free_text=not options.texts)
            text = _translate_clauses(text, language, options, wanted - {"explanation"})
    if options.texts and "answer" not in text.lower():
        # "C ist richtig" may be one step of going through the options, so it counts only for want of better.
        for language in LANGUAGES.values():
            if language.uses(text, "right") and not language.uses(text, "wrong"):
                text = _translate_clauses(text, language, options, {"right"})
    return text


def verdict_of(clause: str) -> bool | None:
    """Whether a clause such as "Die Antwort ist falsch" calls an answer right. None if it is no such clause."""
    if len(clause) > _MAX_CLAUSE_CHARS:
        return None
    for language in LANGUAGES.values():
        if language.uses(clause, "right", "wrong"):
            judged = language.parse(clause) & {"right", "wrong", "negation"}
            if judged == {"right"}:
                return True
            if judged in ({"wrong"}, {"right", "negation"}):
                return False
    return None


def _translate_labels(text: str, language: Language, wanted: set[str], *, free_text: bool) -> str:
    def english_for(words: str) -> str | None:
        kinds = language.parse(words) if language.uses(words, *wanted) else set()
        if kinds & _NOT_ITS_OWN:
            return None
        # In "confidence in my answer", the confidence is what counts.
        return next((_LABELS[kind] for kind in ("confidence", "explanation", "answer") if kind in kinds & wanted), None)

    def bracketed(match: re.Match[str]) -> str:
        label = english_for(match["words"])
        return f"\n{label}: " if label else match[0]

    def with_colon(match: re.Match[str]) -> str:
        label = english_for(match["words"])
        before = lead_in(match.string, match.start())
        inside_free_text = free_text and label != "Confidence" and any(map(str.isalpha, before))
        if not label or inside_free_text or language.uses(before, "doubt"):
            return match[0]
        start = "\n" if label == "Explanation" and any(map(str.isalpha, before)) else match["space"]
        return f"{start}{label}{(match['tail'] or '').rstrip()}:"

    text = _LABEL.sub(with_colon, _BRACKETED_LABEL.sub(bracketed, text)).strip()
    return re.sub(rf"(?<=Confidence: ){_PERCENT_FIRST.pattern}", r"\1%", text)


def _translate_clauses(text: str, language: Language, options: OptionReader, cues: set[str]) -> str:
    def is_promising(start: int, end: int) -> bool:
        after_label = text.endswith("Answer:", 0, start)
        return end - start <= _MAX_CLAUSE_CHARS and (after_label or language.uses(text[start:end], *cues))

    pieces: list[str] = []
    done = 0
    for start, end in bounded(span for span in _clauses(text, language) if is_promising(*span)):
        said = _in_english(text[start:end], language, options, cues, after_label=text.endswith("Answer:", 0, start))
        if said and not _is_supposed(text, start, end, language):
            pieces += [text[done:start], said if start == 0 or text[start - 1] == "\n" else f" {said}"]
            done = end
    return "".join([*pieces, text[done:]])


def _clauses(text: str, language: Language) -> Iterator[tuple[int, int]]:
    for clause in _CLAUSE.finditer(text):
        start, end = clause.span()
        if conclusion := language.finder("conclusion").search(text, start, end):
            yield start, conclusion.start()
            start = conclusion.start()
        yield start, end


def _in_english(
    clause: str, language: Language, options: OptionReader, cues: set[str], *, after_label: bool
) -> str | None:
    for kinds, rest in language.frames(clause):
        if kinds & _NOT_ITS_OWN:
            continue
        if "confidence" in kinds:
            if "confidence" in cues and _AMOUNT.fullmatch(amount := _PERCENT_FIRST.sub(r"\1%", rest)):
                return f"my confidence is {amount}"
        elif (kinds & cues or (kinds and after_label)) and options.wholly(rest):
            return rest if after_label else f"the answer is {rest}"
    return None


def _is_supposed(text: str, start: int, end: int, language: Language) -> bool:
    """A supposition reaches back over one clause, and forward until a "therefore"."""
    before = language.finder("conclusion").split(lead_in(text, start) + text[start:end])[-1]
    next_clause = _CLAUSE.match(text, end + 1) if text.startswith(",", end) else None
    return language.uses(before + (next_clause[0] if next_clause else ""), "doubt")
