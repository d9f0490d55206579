"""Whether an answer was meant to rest on what its prompt holds. A plain chat has a long prompt too."""

import re
from collections.abc import Sequence

from demur.cases.pointers import HEADING, announces_sources, tells_to_keep_to_sources
from demur.cases.values import figures_in
from demur.cases.words import names_of, terms_of
from demur.core.case import Case, Part, Source

# The share of an answer's own words that the sources hold, from which it is taken to draw on them.
_DRAWN_SHARE = 0.32
# Labels such as "[1]" mostly mark passages, but a prompt's steps and rules are numbered too.
_DRAWN_SHARE_IF_LABELLED = 0.15
# The share of the question's words that a paragraph has, from which it is taken to answer it.
_ANSWERED_SHARE = 0.6
_FEWEST_TERMS = 2
_MOST_CLAIMS_OF_A_FOLLOW_UP = 2
_ACRONYM = re.compile(r"\b[A-Z]{2,}\b")
_PARAGRAPH = re.compile(r"[^\n]{1,1000}")


def has_context(case: Case) -> bool:
    """What was fetched for this turn is one, and what the prompt calls so. The rest is if the answer draws on it."""
    task = case.task
    last_turn = max((place for place, each in enumerate(task.messages) if each.role == "user"), default=0)
    if task.passages or any(each.role == "tool" for each in task.messages[last_turn:]):
        return True
    if task.options:  # an exam's question may tell a long story, which is not there to be repeated
        return _draws_on([each for each in case.documents if not each.is_from_user], case.question, case.parts)
    if _is_said_to_hold_sources(case, last_turn) or _follows_up_on_a_tool(case):
        return True
    if case.json:  # the text to extract from may be all that the user said
        return _holds_values([each for each in case.sources if each.kind != "instruction"], case.parts)
    return bool(case.parts or not case.answer.text) and _draws_on(case.documents, case.question, case.parts)


def _is_said_to_hold_sources(case: Case, last_turn: int) -> bool:
    """This does not look at the answer, for the more of it is made up, the less it shares with its sources."""
    if any(tells_to_keep_to_sources(each.text) for each in case.sources if each.kind == "instruction"):
        return True
    if any(announces_sources(each.text) for each in case.task.messages if each.role == "system"):
        return True
    # People don't write "Context:" and "Question:" around their own words. A template does.
    turn = case.task.messages[last_turn].text
    asked_at = turn.rfind(case.question) if case.question else -1
    is_labelled = asked_at > 0 and turn[:asked_at].rstrip().endswith((":", "：", ">"))
    return is_labelled and HEADING.search(turn) is not None


def _follows_up_on_a_tool(case: Case) -> bool:
    """As "Who is delivering it?" does: a question with one new word at most, and a short answer with particulars."""
    if not any(each.place == "tools" for each in case.sources):
        return False
    claims = [part.asserted for part in case.parts if part.plainly_claims]
    if len(claims) > _MOST_CLAIMS_OF_A_FOLLOW_UP or not any(map(_particulars, claims)):
        return False
    new = terms_of(case.question).difference(*_paragraphs([each for each in case.sources if each.place == "tools"]))
    return len(new) <= 1 and not new & _particulars(case.question)


def _particulars(text: str) -> set[str]:
    return names_of(text) | {term for figure in figures_in(text) for term in figure.terms}


def _draws_on(sources: Sequence[Source], question: str, parts: Sequence[Part]) -> bool:
    """Words that the answer takes from the question say nothing of where it found the rest."""
    if not sources:
        return False
    paragraphs = _paragraphs(sources)
    asked, held = terms_of(question), frozenset[str]().union(*paragraphs)
    said = terms_of(" ".join(part.asserted for part in parts if part.plainly_claims))
    own = said - asked
    is_answered = any(len(asked & each) >= max(_FEWEST_TERMS, _ANSWERED_SHARE * len(asked)) for each in paragraphs)
    if is_answered and len(own) <= _FEWEST_TERMS:  # a short answer that is wrong has no word of its source
        return True
    share = _DRAWN_SHARE_IF_LABELLED if any(each.is_labelled for each in sources) else _DRAWN_SHARE
    return len(said & held) >= _FEWEST_TERMS and len(own & held) >= share * len(own)


def _holds_values(sources: Sequence[Source], parts: Sequence[Part]) -> bool:
    """Whether JSON was extracted from these. Some of its values may be classes, but no long number recurs by chance."""
    values = [terms for part in parts if (terms := terms_of(part.asserted))]
    held = frozenset[str]().union(*_paragraphs(sources))
    found = [each for each in values if each <= held]
    is_a_request = all(each.kind == "user" for each in sources)
    if is_a_request and len(found) == 1 < len(values):  # as "France" recurs in facts about France
        return not all(_particulars(_ACRONYM.sub("", each.text)) <= found[0] for each in sources)
    has_a_number = any(term[0].isdigit() and len(term) > 4 for each in found for term in each)
    return has_a_number or (bool(found) and len(found) >= _DRAWN_SHARE * len(values))


def _paragraphs(sources: Sequence[Source]) -> list[frozenset[str]]:
    return [terms_of(found[0]) for source in sources for found in _PARAGRAPH.finditer(source.text)]
