"""Put each sentence of an answer as a claim that can be judged alone, with the question's help where it needs it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from demur.cases.claims import gives_the_answer
from demur.cases.prose import read_sentences
from demur.core.case import Part

_MAX_SHORT_ANSWER_WORDS = 4
_YES_OR_NO = re.compile(r"(?:(?P<yes>yes|yeah|yep|correct|true)|no|nope|incorrect|false)\b", re.IGNORECASE)
_ECHO = re.compile(
    r"\W*(?:(?:it|he|she|they|you|we|I|there|that) (?:is|are|was|were|do|does|did|can|will|has|have|may|should|won)"
    r"(?: ?not|n?'t)?)?\W*$",
    re.IGNORECASE,
)
# Not so in "No refunds" or "No. 5".
_SET_OFF = re.compile(r"[,:;!—–]|\.(?! ?\d)")
_CLOSED_QUESTION = re.compile(
    r"(?:^|, )(?:is|are|was|were|do|does|did|can|could|will|would|has|have|had|may|must|should) "
    r"(?!you (?:please|tell|explain|help|show|give|know)\b)",
    re.IGNORECASE,
)
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|can|will|do|does|did|must)\b", re.IGNORECASE)
_LEANING = re.compile(r"(?:it|its|he|his|she|her|they|their|this|that|these|those|such)\b", re.IGNORECASE)


def with_question(question: str, parts: Sequence[Part]) -> tuple[Part, ...]:
    asked = _last_question(question)
    is_alone = sum(part.plainly_claims for part in parts) == 1
    stated, before = [], ""
    for part in parts:
        if not part.plainly_claims or part.pointer is not None:
            stated.append(part)
        else:
            stated.append(_of_sentence(part, asked, before, is_alone=is_alone))
            before = part.asserted
    return tuple(stated)


def _last_question(message: str) -> str:
    sentences = [sentence.plain for sentence in read_sentences(message)]
    questions = [sentence for sentence in sentences if sentence.endswith("?")]
    return (questions or sentences or [""])[-1]


def _of_sentence(part: Part, asked: str, before: str, *, is_alone: bool) -> Part:
    opening = _YES_OR_NO.match(part.asserted)
    if not opening:
        return _of_statement(part, asked, before, is_alone=is_alone)
    rest = part.asserted[opening.end() :]
    yes_or_no = f'The answer to "{asked}" is {"yes" if opening["yes"] else "no"}.'
    # After a question that does not call for one, a "Yes" before the answer proper is only manners.
    is_called_for = _CLOSED_QUESTION.search(asked) is not None
    if _ECHO.match(rest):
        return replace(part, claim=yes_or_no if is_alone or is_called_for else None, asserted="", is_short=True)
    if not _SET_OFF.match(rest):
        return _of_statement(part, asked, before, is_alone=is_alone)
    stated = _of_statement(replace(part, asserted=rest[1:].strip()), asked, before, is_alone=is_alone)
    return replace(stated, yes_or_no=yes_or_no) if is_called_for and not before else stated


def _of_statement(part: Part, asked: str, before: str, *, is_alone: bool) -> Part:
    said = part.asserted
    is_fragment = len(said.split()) <= _MAX_SHORT_ANSWER_WORDS and not _VERB.search(said)
    opens_the_answer = not before and (is_alone or len(said.split()) <= 2)
    if is_fragment and asked and (opens_the_answer or gives_the_answer(part.text)):
        return replace(part, claim=f"{asked} {said.removesuffix('.')}.", is_short=True)
    return replace(part, claim=said, background=(before or asked) if _LEANING.match(said) else "")
