"""Judge each part of an answer by the passages: find its evidence, ask the checker, and weigh what came of both."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from demur.core.errors import InputError
from demur.core.parts import Part, Span
from demur.models.checker import Entailment, Pair
from demur.signals.grounding.claims import Claim, claims_of
from demur.signals.grounding.conflicts import Conflicts, find_conflicts
from demur.signals.grounding.features import Features, Vocabulary, checker_features, word_features
from demur.signals.grounding.languages import ENGLISH, UnknownLanguageError, require_known
from demur.signals.grounding.passages import read_units
from demur.signals.grounding.quotes import is_quoted
from demur.signals.grounding.search import Excerpt, Index
from demur.signals.grounding.weights import WEIGHTS, WEIGHTS_VERSION

__all__ = [
    "MAX_PASSAGES",
    "MAX_PASSAGE_CHARS",
    "THRESHOLD",
    "WEIGHTS_VERSION",
    "AnswerSupport",
    "Judge",
    "Measured",
    "PartSupport",
    "UnknownLanguageError",
    "check_passages",
    "examine",
    "ground",
]

Judge = Callable[[Sequence[Pair]], Awaitable[Sequence[Entailment]]]

THRESHOLD = 0.6
MAX_PASSAGES = 200
MAX_PASSAGE_CHARS = 400_000

# The weights follow people's labels, which forgive much in a long answer. They must not forgive a changed fact.
_REFUTED_BELOW = 0.1
_MOST_IF_REFUTED = 0.4

_QUOTED = Entailment(supports=0.995, contradicts=0.0)
_NO_EVIDENCE = Entailment(supports=0.0, contradicts=0.0)


@dataclass(frozen=True)
class PartSupport:
    """`confidence` is None where the part claims nothing. `evidence` bears on it either way, the strongest first."""

    confidence: float | None
    contradicted: bool
    evidence: tuple[Span, ...]


@dataclass(frozen=True)
class AnswerSupport:
    """`confidence` is the chance that the passages support all of the answer, or None if it claims nothing."""

    confidence: float | None
    parts: tuple[PartSupport, ...]


@dataclass(frozen=True)
class Measured:
    """All that was measured of one claim, before it is weighed.

    `supports` is the checker's own probability. `is_opposed` says that the evidence seems to be against the claim.
    `is_refuted` says more: it differs from the evidence in a number, a name or a negation, and the checker is sure that
    it is unsupported.
    """

    features: Features
    supports: float
    is_opposed: bool
    is_refuted: bool
    evidence: tuple[Span, ...]


@dataclass(frozen=True)
class _Case:
    """A claim that is ready for the checker. `plain_verdict` is there if the statement needs no checker."""

    claim: Claim
    evidence: Excerpt
    words: Features
    conflicts: Conflicts
    plain_verdict: Entailment | None

    @property
    def pairs(self) -> list[Pair]:
        statements = [] if self.plain_verdict else [self.claim.statement]
        if self.claim.yes_or_no and self.evidence.premise:
            statements.append(self.claim.yes_or_no)
        return [Pair(self.evidence.premise, statement) for statement in statements]

    def least_support(self, verdicts: Mapping[Pair, Entailment]) -> Entailment:
        own = [verdicts[pair] for pair in self.pairs]
        if self.plain_verdict:
            own.append(self.plain_verdict)
        return min(own, key=lambda verdict: verdict.supports)


async def ground(
    question: str, parts: Sequence[Part], passages: Sequence[str], judge: Judge, *, languages: Collection[str] = ENGLISH
) -> AnswerSupport:
    """`question` is the user's last message, and `languages` the ISO 639 codes of those that the checker knows."""
    measures = await examine(question, parts, passages, judge, languages=languages)
    supports = tuple(_weigh(measured) for measured in measures)
    confidences = [support.confidence for support in supports if support.confidence is not None]
    return AnswerSupport(WEIGHTS.answer_confidence(confidences) if confidences else None, supports)


async def examine(
    question: str, parts: Sequence[Part], passages: Sequence[str], judge: Judge, *, languages: Collection[str] = ENGLISH
) -> list[Measured | None]:
    """What was measured of each part that claims something. The weights are fitted on these."""
    check_passages(passages)
    cases = await asyncio.to_thread(_prepare, question, parts, passages, languages)
    pairs = list(dict.fromkeys(pair for case in cases if case for pair in case.pairs))
    verdicts = dict(zip(pairs, await judge(pairs), strict=True)) if pairs else {}
    return [_measured(case, case.least_support(verdicts)) if case else None for case in cases]


def check_passages(passages: Sequence[str]) -> None:
    """Refuse what is past the limits. Within them all is searched, and nothing is cut."""
    if len(passages) > MAX_PASSAGES:
        raise InputError("context", f"it has {len(passages):,} passages, and at most {MAX_PASSAGES} can be searched")
    if (size := sum(len(passage) for passage in passages)) > MAX_PASSAGE_CHARS:
        raise InputError("context", f"it has {size:,} characters, and at most {MAX_PASSAGE_CHARS:,} can be searched")


def _prepare(
    question: str, parts: Sequence[Part], passages: Sequence[str], languages: Collection[str]
) -> list[_Case | None]:
    claims = claims_of(question, parts)
    if not any(claims):
        if any(part.is_code for part in parts):
            raise UnknownLanguageError("all that the answer says is code, which the checker can't read")
        return [None] * len(parts)
    require_known("the answer", " ".join(claim.asserted for claim in claims if claim), languages)
    units = read_units(passages)
    index, vocabulary = Index(units, question), Vocabulary(units, question)
    # An answer's errors are shared out among its claims, so each of many is likelier to be right than one of few.
    setting = {"share_of_answer": 1 / sum(claim is not None for claim in claims), "data": float(index.is_data)}
    cases = [_case(claim, index.find(claim), vocabulary, setting) if claim else None for claim in claims]
    # Only the evidence reaches the checker, so a foreign passage that bears on nothing does no harm.
    read = dict.fromkeys(unit.text for case in cases if case for unit in case.evidence.units)
    require_known("the evidence in the passages", " ".join(read), languages)
    return cases


def _case(claim: Claim, evidence: Excerpt, vocabulary: Vocabulary, setting: Features) -> _Case:
    verdict = None
    if not evidence.premise:
        verdict = _NO_EVIDENCE
    elif is_quoted(claim, evidence):
        verdict = _QUOTED
    words = word_features(claim, evidence, vocabulary) | setting
    return _Case(claim, evidence, words, find_conflicts(claim, evidence), verdict)


def _measured(case: _Case, verdict: Entailment) -> Measured:
    conflicts = case.conflicts
    is_changed = conflicts.number or conflicts.name or conflicts.negation
    return Measured(
        features=case.words | checker_features(verdict.supports, conflicts, is_short=case.claim.is_short),
        supports=verdict.supports,
        is_opposed=verdict.contradicts > 0.5
        or (verdict.supports < 0.5 and (is_changed or case.words["against_flag"] > 0)),
        is_refuted=is_changed and verdict.supports < _REFUTED_BELOW,
        evidence=case.evidence.spans,
    )


def _weigh(measured: Measured | None) -> PartSupport:
    if measured is None:
        return PartSupport(None, contradicted=False, evidence=())
    confidence = WEIGHTS.part_confidence(measured.features)
    if measured.is_refuted:
        confidence = min(confidence, _MOST_IF_REFUTED)
    # Evidence that is merely about something else can look opposed, so the rest must speak against the claim too.
    contradicted = measured.is_opposed and confidence < 0.5 and bool(measured.evidence)
    return PartSupport(confidence, contradicted, measured.evidence)
