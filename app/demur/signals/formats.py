"""How signals are written in records, policy files and decisions.

The four first kinds have fields of their own in those formats. Every other kind goes by its name.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache
from typing import Any, cast

from pydantic import TypeAdapter

from demur.core.evidence import Evidence, Observation, SignalName, SignalSet, Statement
from demur.core.failures import Failure
from demur.core.findings import Finding
from demur.signals.base import Found, Signal
from demur.signals.judge.asking import StatedConfidence
from demur.signals.linguistic import LINGUISTIC
from demur.signals.opinion import OPINION, opinion_of
from demur.signals.registry import KINDS
from demur.signals.samples import SAMPLES, Samples
from demur.signals.surrogate.signal import SURROGATE, Distribution

_KINDS_WITH_FIELDS = {LINGUISTIC.name, SURROGATE.name, OPINION.name, SAMPLES.name}
_VERDICTS = TypeAdapter(dict[str, Observation])
_FINDINGS = TypeAdapter(tuple[Finding, ...])


def without_own_field(names: Iterable[SignalName]) -> list[SignalName]:
    return [name for name in names if name.kind not in _KINDS_WITH_FIELDS]


def signal_set(
    *,
    linguistic: bool = False,
    surrogates: Iterable[str] = (),
    opinions: Iterable[str] = (),
    samples: int = 0,
    others: Iterable[SignalName] = (),
) -> SignalSet:
    draws = {}
    if linguistic:
        draws[LINGUISTIC.named()] = 1
    if samples:
        draws[SAMPLES.named()] = samples
    for name in (*map(SURROGATE.named, surrogates), *map(OPINION.named, opinions), *others):
        draws[name] = 1
    return SignalSet(draws)


def evidence_of(
    answer: str,
    stated_confidence: float | None = None,
    surrogates: Mapping[str, Mapping[str, float]] | None = None,
    opinions: Mapping[str, Statement] | None = None,
    samples: Sequence[Statement] = (),
    failures: Iterable[Failure] = (),
) -> Evidence:
    observations: dict[SignalName, Observation] = {}
    if stated_confidence is not None:
        observations[LINGUISTIC.named()] = StatedConfidence(stated_confidence)
    for source, probabilities in (surrogates or {}).items():
        observations[SURROGATE.named(source)] = Distribution(probabilities)
    if samples:
        observations[SAMPLES.named()] = Samples(tuple(samples))
    for source, said in (opinions or {}).items():
        observations[OPINION.named(source)] = opinion_of(said)
    return Evidence(answer, observations, tuple(failures))


def stated_confidence(evidence: Evidence) -> float | None:
    stated = LINGUISTIC.found_in(evidence)
    return None if stated is None else stated.confidence


def surrogate_probabilities(evidence: Evidence) -> dict[str, dict[str, float]]:
    return {source: dict(each.probabilities) for source, each in _by_source(SURROGATE, evidence).items()}


def sampled_statements(evidence: Evidence) -> list[Statement]:
    samples = SAMPLES.found_in(evidence)
    return list(samples.statements) if samples else []


def opinions_in(evidence: Evidence) -> dict[str, Statement]:
    return {source: Statement(each.answer, each.confidence) for source, each in _by_source(OPINION, evidence).items()}


def to_fields(evidence: Evidence) -> dict[str, Any]:
    """Evidence as a record has it. Signals that are absent are left out."""
    stated, others = LINGUISTIC.found_in(evidence), without_own_field(evidence.observations)
    verdicts = {
        str(name): Observation(parts=each.parts, findings=each.findings)
        for name, each in evidence.observations.items()
        if name not in others and (each.parts or each.findings)
    }
    fields = {
        "answer": evidence.answer,
        "stated_confidence": stated_confidence(evidence),
        "stated_parts": stated and [each.confidence for each in stated.parts],
        "surrogates": surrogate_probabilities(evidence),
        "opinions": {source: asdict(each) for source, each in opinions_in(evidence).items()},
        "samples": [asdict(each) for each in sampled_statements(evidence)],
        "verdicts": verdicts and _VERDICTS.dump_python(verdicts, mode="json"),
        "observations": {
            str(name): _adapter(name.kind).dump_python(evidence.observations[name], mode="json") for name in others
        },
        "broken_rules": [asdict(each) for each in evidence.broken_rules],
        "degraded": [asdict(each) for each in evidence.failures],
    }
    return {name: value for name, value in fields.items() if value or value == 0}


def from_fields(fields: Mapping[str, Any]) -> Evidence:
    """The reverse of `to_fields`. It is for what Demur wrote itself: users' files need more care."""
    evidence = evidence_of(
        fields.get("answer", ""),
        fields.get("stated_confidence"),
        fields.get("surrogates"),
        {source: Statement(**each) for source, each in fields.get("opinions", {}).items()},
        [Statement(**each) for each in fields.get("samples", ())],
        (Failure(**each) for each in fields.get("degraded", ())),
    )
    return with_details(evidence, fields)


def with_details(evidence: Evidence, fields: Mapping[str, Any]) -> Evidence:
    """Add what only Demur writes. Raises pydantic's ValidationError.

    A kind of signal that this Demur lacks is left out, as no policy here can use it.
    """
    observations = dict(evidence.observations)
    stated = {LINGUISTIC.name: {"parts": fields["stated_parts"]}} if fields.get("stated_parts") else {}
    for written, verdict in _VERDICTS.validate_python(stated | (fields.get("verdicts") or {})).items():
        if found := observations.get(name := SignalName.parse(written)):
            observations[name] = replace(found, parts=verdict.parts, findings=verdict.findings)
    for written, each in (fields.get("observations") or {}).items():
        if (name := SignalName.parse(written)).kind in KINDS:
            observations[name] = _adapter(name.kind).validate_python(each)
    broken_rules = _FINDINGS.validate_python(fields.get("broken_rules") or ())
    return replace(evidence, observations=observations, broken_rules=broken_rules)


def _by_source(kind: Signal[Found], evidence: Evidence) -> dict[str, Found]:
    return {name.source: cast(Found, each) for name, each in evidence.observations.items() if name.kind == kind.name}


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(KINDS[kind].observation)
