"""How signals are written in records, policy files and decisions.

The four first kinds have fields of their own there. Every other kind goes by its name, and needs nothing here.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from demur.core.evidence import Evidence, Observation, SignalName, SignalSet, Statement
from demur.core.failures import Failure
from demur.signals.linguistic import LINGUISTIC, StatedConfidence
from demur.signals.opinion import OPINION
from demur.signals.registry import KINDS
from demur.signals.samples import SAMPLES, Samples
from demur.signals.surrogate.signal import SURROGATE, Distribution

_KINDS_WITH_FIELDS = {LINGUISTIC.name, SURROGATE.name, OPINION.name, SAMPLES.name}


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
    others: Mapping[SignalName, Observation] | None = None,
    failures: Iterable[Failure] = (),
    stated_parts: Iterable[float | None] = (),
) -> Evidence:
    observations: dict[SignalName, Observation] = {}
    if stated_confidence is not None:
        observations[LINGUISTIC.named()] = StatedConfidence(stated_confidence, tuple(stated_parts))
    for source, probabilities in (surrogates or {}).items():
        observations[SURROGATE.named(source)] = Distribution(probabilities)
    if samples:
        observations[SAMPLES.named()] = Samples(tuple(samples))
    for source, said in (opinions or {}).items():
        observations[OPINION.named(source)] = said
    observations.update(others or {})
    return Evidence(answer, observations, tuple(failures))


def stated_confidence(evidence: Evidence) -> float | None:
    stated = LINGUISTIC.found_in(evidence)
    return None if stated is None else stated.confidence


def surrogate_probabilities(evidence: Evidence) -> dict[str, dict[str, float]]:
    return {source: dict(each.probabilities) for source, each in SURROGATE.by_source(evidence).items()}


def sampled_statements(evidence: Evidence) -> list[Statement]:
    samples = SAMPLES.found_in(evidence)
    return list(samples.statements) if samples else []


def to_fields(evidence: Evidence) -> dict[str, Any]:
    """Evidence as a record spells it. Signals that are absent are left out."""
    stated = LINGUISTIC.found_in(evidence)
    fields = {
        "answer": evidence.answer,
        "stated_confidence": stated_confidence(evidence),
        "stated_parts": list(stated.parts) if stated else None,
        "surrogates": surrogate_probabilities(evidence),
        "opinions": {source: asdict(each) for source, each in OPINION.by_source(evidence).items()},
        "samples": [asdict(each) for each in sampled_statements(evidence)],
        "observations": {
            str(name): _adapter(name.kind).dump_python(evidence.observations[name], mode="json")
            for name in without_own_field(evidence.observations)
        },
        "degraded": [asdict(each) for each in evidence.failures],
    }
    return {name: value for name, value in fields.items() if value or value == 0}


def from_fields(fields: Mapping[str, Any]) -> Evidence:
    """The reverse of `to_fields`. It is for what Demur wrote itself: users' files need more care."""
    return evidence_of(
        fields.get("answer", ""),
        fields.get("stated_confidence"),
        fields.get("surrogates"),
        {source: Statement(**each) for source, each in fields.get("opinions", {}).items()},
        [Statement(**each) for each in fields.get("samples", ())],
        read_observations(fields.get("observations", {})),
        (Failure(**each) for each in fields.get("degraded", ())),
        fields.get("stated_parts", ()),
    )


def read_observations(written: Mapping[str, Any]) -> dict[SignalName, Observation]:
    """Raises pydantic's ValidationError. A kind that this Demur lacks is left out, as no policy here can use it."""
    by_name = {SignalName.parse(name): each for name, each in written.items()}
    return {name: _adapter(name.kind).validate_python(each) for name, each in by_name.items() if name.kind in KINDS}


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(KINDS[kind].observation)
