"""Put each part of an answer as a statement that can be judged alone, with help from the question where it needs it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from demur.cases.json_fields import as_spoken
from demur.cases.prose import read_sentences
from demur.core.parts import Part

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


@dataclass(frozen=True)
class Claim:
    """`statement` is what the checker judges. Of it, `asserted` is what the answer itself put forward.

    `background` is what the claim leans on, and helps to find its evidence. `yes_or_no` is a second statement to judge,
    where the sentence opens with one of those: "Yes, you have 30 days" may be right about the days, and still wrong.
    """

    statement: str
    asserted: str
    background: str = ""
    is_short: bool = False
    yes_or_no: str | None = None


def claims_of(question: str, parts: Sequence[Part]) -> list[Claim | None]:
    """One for each part. `question` is the user's last message."""
    asked = _last_question(question)
    is_alone = sum(part.claim is not None for part in parts) == 1
    claims: list[Claim | None] = []
    before = ""
    for part in parts:
        if part.claim is None:
            claims.append(None)
        elif part.pointer is not None:
            claims.append(_of_field(part.text, part.claim))
        else:
            claims.append(_of_sentence(part.claim, asked, before, is_alone=is_alone))
            before = part.claim
    return claims


def _last_question(message: str) -> str:
    sentences = [sentence.plain for sentence in read_sentences(message)]
    questions = [sentence for sentence in sentences if sentence.endswith("?")]
    return (questions or sentences or [""])[-1]


def _of_field(value: str, claim: str) -> Claim:
    """Whoever wrote the schema chose the keys, so the passages need not hold them."""
    if not claim.removesuffix(".").endswith(" is " + _as_stated(value)):
        return Claim(claim, claim)
    return Claim(claim, as_spoken(value) if value not in ("true", "false") else "", is_short=True)


def _as_stated(value: str) -> str:
    return {"true": "yes", "false": "no"}.get(value, as_spoken(value).removesuffix("."))


def _of_sentence(claim: str, asked: str, before: str, *, is_alone: bool) -> Claim | None:
    opening = _YES_OR_NO.match(claim)
    if not opening:
        return _of_statement(claim, asked, before, is_alone=is_alone)
    rest = claim[opening.end() :]
    yes_or_no = f'The answer to "{asked}" is {"yes" if opening["yes"] else "no"}.'
    # After a question that does not call for one, a "Yes" before the answer proper is only manners.
    is_called_for = _CLOSED_QUESTION.search(asked) is not None
    if _ECHO.match(rest):
        return Claim(yes_or_no, "", is_short=True) if is_alone or is_called_for else None
    if not _SET_OFF.match(rest):
        return _of_statement(claim, asked, before, is_alone=is_alone)
    stated = _of_statement(rest[1:].strip(), asked, before, is_alone=is_alone)
    return replace(stated, yes_or_no=yes_or_no) if is_called_for and not before else stated


def _of_statement(claim: str, asked: str, before: str, *, is_alone: bool) -> Claim:
    is_fragment = len(claim.split()) <= _MAX_SHORT_ANSWER_WORDS and not _VERB.search(claim)
    if is_fragment and asked and not before and (is_alone or len(claim.split()) <= 2):
        return Claim(f"{asked} {claim.removesuffix('.')}.", claim, is_short=True)
    return Claim(claim, claim, (before or asked) if _LEANING.match(claim) else "")
