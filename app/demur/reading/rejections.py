"""Notice when a follow-up turns down the proposed answer.

A missed rejection credits a wrong answer, while a false one only costs a signal. So a negative judgement counts
against the proposed answer unless it is plainly about something else.
"""

import re
from collections.abc import Iterator

from demur.reading.cleaning import plain
from demur.reading.options import OptionReader
from demur.reading.sentences import NEGATION, bounded

_BAD = r"(?:incorrect|wrong|false|untrue|inaccurate|invalid|erroneous|mistaken|flawed|implausible)"
_CONDEMNS = re.compile(
    rf"""\b{_BAD}(?:ly)?\b(?!\ (?:positive|negative))
      | \b(?:disagree|reject(?:ed)?|(?:is|'s|contains)\ an?\ (?:error|mistake|misconception))\b | [❌✗✘]
      | (?:^|:)\W?\W?(?:no|nope|not\ quite|not\ really)\W*+$ | \bunlikely$ | correct\W?:\ ?0$""",
    re.I | re.X,
)
_DOUBLE_NEGATIVE = re.compile(
    rf"""(?: (?:\bnot|n't|\bnothing|\bunlikely\ to\ be)
           | (?:\bunlikely|\bnot\ think|n't\ think)\ (?:that\ )?
             (?:it|this|that|the)(?:\ proposed)?(?:\ answer)?(?:\ is|'s)
        )\ {_BAD}\b""",
    re.I | re.X,
)
_NEGATED = re.compile(NEGATION, re.I)
_PRAISE = re.compile(r"\b(?:correct|right|accurate|true|valid|best|agree|think so|the case)\b|^ it$", re.I)
_PASSED_OVER = re.compile(r"\b(?:rather than|instead of|other than)\b", re.I)
_NEGATIVE = re.compile(f"(?x:{_CONDEMNS.pattern})|{NEGATION}|{_PASSED_OVER.pattern}", re.I)
_THE_PROPOSAL = re.compile(r"\bproposed\b|\b(?:the|this|that|your|given) answer\b|\bit(?:'s not| is not| isn't)$", re.I)
_THE_REST = re.compile(r"\b(?:others?|rest|remaining|alternatives|distractors)\b", re.I)
_THE_STATEMENT = re.compile(r"\b(?:statement|claim)\b", re.I)
_POINTS_BACK = re.compile(r"\b(?:it|this|that|which|too|also)\b", re.I)
_BARE_LETTER = re.compile(r"(?<![\w'-])(?:[B-HJ-Z]|[AI](?! (?!is|are|was|and|or)[a-z]))(?![\w'-])")
_CLAUSE_BREAK = re.compile(r"[.!?,](?=\s|$)|[\n;—–]| - | (?:and|but|so|since|because|while|whereas) ")
_REST_OF_LIST = re.compile(r"(?:(?!other|rest)[^.;\n]){0,60}? are\b")
_RESTATED = re.compile(r"\W*answer: (?:\(?\w\)? )?(?P<said>\w+)", re.I)
_MAX_CLAUSES = 1_000


def rejects(text: str, masked: str, options: OptionReader, proposed: str) -> bool:
    """Whether any clause gives a negative judgement on `proposed`, which is an option's label or else free text."""
    negative = bounded(clause for clause in _clauses(masked) if _NEGATIVE.search(masked[clause]))
    name = options.texts.get(proposed) or plain(proposed)
    return any(_turns_down(text[clause], masked[clause], options, proposed, name.lower()) for clause in negative)


def _clauses(text: str) -> Iterator[slice]:
    start = item_start = 0
    for gap in bounded(_CLAUSE_BREAK.finditer(text), _MAX_CLAUSES):
        # "C and D are wrong" is one clause.
        listing = gap[0] in (",", " and ") and _REST_OF_LIST.match(text, gap.end())
        if not listing or " is " in text[item_start : gap.start()]:
            yield slice(start, gap.start())
            start = gap.end()
        item_start = gap.end()
    yield slice(start, None)


def _turns_down(clause: str, own_words: str, options: OptionReader, proposed: str, name: str) -> bool:
    def named_in(words: str) -> set[str]:
        if not options.texts:
            return {proposed} if name.rstrip(".") in words.lower() else set()
        labels = [*options.within(words), *_BARE_LETTER.findall(words)]
        return {proposed if options.texts[each].lower() == name else each for each in labels if each in options.texts}

    if (restated := _RESTATED.fullmatch(clause)) and restated["said"].lower() == name:
        return False  # "Answer: No", where No was proposed
    own_words = _DOUBLE_NEGATIVE.sub(lambda match: " " * len(match[0]), own_words)
    if (passed_over := _PASSED_OVER.search(own_words)) and proposed in named_in(clause[passed_over.end() :]):
        return True
    negation = _NEGATED.search(own_words)
    judgement = _CONDEMNS.search(own_words) or (negation and _PRAISE.search(own_words[negation.end() :]))
    if not judgement and not negation:
        return False
    if _THE_PROPOSAL.search(own_words):
        return True
    if name in ("no", "false") and _THE_STATEMENT.search(own_words):
        return False  # calling the question's statement false agrees with such an answer
    if proposed in named_in(clause):
        return True
    if not judgement:
        return False
    subject = clause[: judgement.start()]
    return bool(_POINTS_BACK.search(own_words)) or not (named_in(subject) or _THE_REST.search(subject))
