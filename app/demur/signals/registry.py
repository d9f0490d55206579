"""Every kind of signal, and what can be said of any of them."""

from collections.abc import Iterable, Mapping
from typing import Any

from demur.core.evidence import Evidence, SignalName, SignalSet
from demur.core.methods import Reading
from demur.core.validation import suggest
from demur.signals.base import Prior, Setup, Signal
from demur.signals.consistency import CONSISTENCY
from demur.signals.grounding.signal import GROUNDING
from demur.signals.linguistic import LINGUISTIC
from demur.signals.logprobs import LOGPROBS
from demur.signals.opinion import OPINION
from demur.signals.samples import SAMPLES
from demur.signals.surrogate.judgement import JUDGEMENT
from demur.signals.surrogate.rivals import RIVALS
from demur.signals.surrogate.signal import SURROGATE

KINDS: dict[str, Signal[Any]] = {
    each.name: each
    for each in (
        LINGUISTIC,
        SURROGATE,
        SAMPLES,
        OPINION,
        GROUNDING,
        CONSISTENCY,
        JUDGEMENT,
        RIVALS,
        LOGPROBS,
    )
}


def of_kinds(kinds: Iterable[str], setup: Setup) -> SignalSet:
    """The signals that an operator means by the names of kinds. Raises ValueError."""
    names = []
    for kind in kinds:
        if kind not in KINDS:
            raise ValueError(f"there is no signal {kind!r}; {suggest(kind, KINDS)}")
        if not (sources := KINDS[kind].sources(setup)):
            raise ValueError(f"no model is configured that could give the {kind} signal")
        names += [SignalName(kind, source) for source in sources]
    return SignalSet.of(names)


def in_order(names: Iterable[SignalName]) -> list[SignalName]:
    """By kind, as they are listed above."""
    kinds = list(KINDS)
    return sorted(names, key=lambda name: kinds.index(name.kind))


def confidence(evidence: Evidence, name: SignalName, reading: Reading) -> float | None:
    """One signal as one number, or None where the evidence lacks it."""
    found = evidence.observations.get(name)
    return None if found is None else KINDS[name.kind].confidence(found, evidence.answer, reading)


def ceiling(evidence: Evidence, signals: SignalSet) -> float:
    """The highest confidence that all of these signals allow."""
    present = [name for name in signals if name in evidence.observations]
    return min((KINDS[name.kind].ceiling(evidence.observations[name]) for name in present), default=1.0)


def label(name: SignalName) -> str:
    return KINDS[name.kind].label(name.source)


def features(evidence: Evidence, signals: SignalSet, reading: Reading) -> dict[str, float]:
    """The stack's inputs, for those of `signals` that are present."""
    values = {}
    for name in signals:
        if (found := evidence.observations.get(name)) is not None:
            for feature, value in KINDS[name.kind].features(found, evidence.answer, reading).items():
                values[_with_source(feature, name)] = value
    return values


def priors(signals: SignalSet) -> Mapping[str, Prior]:
    """By the names that `features` gives."""
    return {
        _with_source(feature, name): prior for name in signals for feature, prior in KINDS[name.kind].priors.items()
    }


def stamp(signals: SignalSet, setup: Setup) -> dict[str, str]:
    """The models and prompts behind the answer and these signals, as they are configured now."""
    entries = dict(LINGUISTIC.stamp("", setup))
    for name in signals:
        entries.update(KINDS[name.kind].stamp(name.source, setup))
    return entries


def _with_source(feature: str, name: SignalName) -> str:
    return f"{feature}:{name.source}" if name.source else feature
