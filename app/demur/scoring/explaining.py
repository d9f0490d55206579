"""A decision's findings and its explanation, made from its signals with no further call to a model."""

import textwrap
from collections.abc import Iterator, Sequence

from demur.cases.words import words_of
from demur.core.case import Case, Part
from demur.core.decision import Guarantee, NoGuarantee
from demur.core.evidence import Evidence
from demur.core.failures import Cause, Failure
from demur.core.findings import FINDING_KINDS, Finding, PartScore
from demur.policies.policy import Ruling
from demur.signals.clearing import uncleared
from demur.signals.grounding.signal import GROUNDING, Grounding
from demur.signals.linguistic import LINGUISTIC

_SENTENCES = 2
_MAX_QUOTED_CHARS = 240
# Under this, a part is more likely to be unsupported than not.
_EVEN_ODDS = 0.5
_DEFERRED_BY_ALARM = "Every answer is deferred, as audits have shown too many errors among those that were accepted."
_NOTHING_FOUND = "The search found nothing, so it was checked against no sources."
_NO_SOURCES = "It was checked against no sources."


def findings_of(case: Case, ruling: Ruling) -> list[Finding]:
    """The gravest first, and one of a kind for a part. The checker's words say where, and so come before a judge's."""
    judged = (finding for each in ruling.evidence.observations.values() for finding in each.findings)
    checked = list(_of_the_checker(case, ruling))
    contradictions = [each for each in checked if each.kind == "contradicted"]
    distinct: dict[object, Finding] = {}
    for finding in (*ruling.evidence.broken_rules, *contradictions, *judged, *checked):
        distinct.setdefault(finding if finding.part is None else (finding.kind, finding.part), finding)
    # That a part lacks support is no news where something graver is held against it.
    graver = {each.part for each in distinct.values() if each.kind != "unsupported"}
    kept = [
        each for each in distinct.values() if each not in checked or each in contradictions or each.part not in graver
    ]
    return sorted(kept, key=lambda each: FINDING_KINDS.index(each.kind))


def explain(
    case: Case,
    evidence: Evidence,
    ruling: Ruling,
    findings: Sequence[Finding],
    promise: Guarantee | NoGuarantee,
    *,
    has_sources: bool,
) -> str:
    """What failed, and then the gravest finding or else the signals with the most doubt."""
    if promise == "alarm" and ruling.threshold == 1 and not findings:
        return _DEFERRED_BY_ALARM
    sentences = [] if ruling.score.complete else [_what_failed(each) for each in evidence.failures]
    if findings:
        sentences = [findings[0].message, *sentences]
    else:
        sentences += _of_the_signals(case, evidence, ruling)
    is_unchecked = not (has_sources or evidence.failure_of(GROUNDING.named()))
    why = _NOTHING_FOUND if case.task.passages and not case.task.context else _NO_SOURCES
    return " ".join([*sentences[:_SENTENCES], *([why] if is_unchecked else [])])


def _of_the_signals(case: Case, evidence: Evidence, ruling: Ruling) -> Iterator[str]:
    observations = dict(evidence.observations)
    checked = GROUNDING.found_in(ruling.evidence)
    if checked and checked.confidence is not None and ruling.reason is None and case.checking == "support":
        del observations[GROUNDING.named()]
        yield f"The {_sources(case)} support the answer."
    stated = LINGUISTIC.found_in(ruling.evidence)
    doubts = {
        place: each.confidence
        for place, each in enumerate(stated.parts if stated else ())
        if each.confidence is not None
    }
    if ruling.reason and min(doubts.values(), default=1.0) < _EVEN_ODDS:
        yield f"The model is least sure of {_cite(case.parts[min(doubts, key=doubts.__getitem__)])}"
    for name in sorted(observations, key=lambda name: observations[name].support(evidence.answer)):
        yield observations[name].explain(name, case.task, evidence.answer)


def _of_the_checker(case: Case, ruling: Ruling) -> Iterator[Finding]:
    doubts, sources = uncleared(ruling.evidence), _sources(case)
    scored = [(place, each) for place, each in enumerate(doubts) if each.confidence is not None]
    falls_short = ruling.reason is not None and Grounding.of(doubts).support() < ruling.threshold
    for rank, (place, score) in enumerate(sorted(scored, key=lambda each: each[1].confidence or 0.0)):
        cited = _cite(case.parts[place])
        if score.contradicted:
            said = _closest_evidence(case, case.parts[place], score)
            yield Finding("contradicted", place, f"The {sources} contradict {cited} They say {said}")
        elif case.checking != "support":
            continue
        elif (score.confidence or 0.0) < _EVEN_ODDS:
            yield Finding("unsupported", place, f"The {sources} do not support {cited}")
        elif falls_short and rank == 0:
            yield Finding("unsupported", place, f"The {sources} give the least support to {cited}")


def _sources(case: Case) -> str:
    return "passages" if case.task.passages else "sources"


def _closest_evidence(case: Case, part: Part, score: PartScore) -> str:
    """The best match may only name the subject. What says otherwise is worded most like the part."""
    words = set(words_of(part.claim or part.text))
    texts = [case.sources[place].text[start:end] for place, start, end in score.evidence]
    return _quoted(max(texts, key=lambda text: len(words.intersection(words_of(text)))))


def _cite(part: Part) -> str:
    """The part as the end of a sentence."""
    return _quoted(part.text) if part.pointer is None else f'"{_shortened(part.text)}" in the field {part.pointer}.'


def _quoted(text: str) -> str:
    text = _shortened(text)
    return f'"{text}"' if text.endswith((".", "!", "?")) else f'"{text}".'


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_QUOTED_CHARS else textwrap.shorten(text, _MAX_QUOTED_CHARS)


def _what_failed(failure: Failure) -> str:
    match failure.cause:
        case Cause.ANSWER_UNMATCHED:
            return "The answer names none of the options, or more than one."
        case Cause.ANSWER_DISPUTED:
            return "The model disputes the answer."
        case Cause.UNKNOWN_LANGUAGE:
            return f"The answer can't be checked: {failure.detail}."
        case _:
            return f"The {failure.signal} signal failed ({failure.cause})."
