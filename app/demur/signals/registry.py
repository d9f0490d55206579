"""Every kind of signal, and what can be said of any of them."""

from collections.abc import Iterable, Mapping
from typing import Any

from demur.core.evidence import Evidence, SignalName, SignalSet
from demur.core.methods import Reading
from demur.core.stamps import PARSING, PARSING_VERSION, RETRIES
from demur.core.validation import suggest
from demur.signals.base import Prior, Setup, Signal
from demur.signals.consistency import CONSISTENCY
from demur.signals.grounding.signal import GROUNDING
from demur.signals.linguistic import LINGUISTIC
from demur.signals.logprobs import LOGPROBS
from demur.signals.main_model.prompts import prompts_fingerprint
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
        if not (sources := setup.sources(KINDS[kind].asks)):
            raise ValueError(f"no model is configured that could give the {kind} signal")
        names += [SignalName(kind, source) for source in sources]
    return SignalSet.of(names)


def in_order(names: Iterable[SignalName]) -> list[SignalName]:
    """By kind, as they are listed above."""
    kinds = list(KINDS)
    return sorted(names, key=lambda name: kinds.index(name.kind))


def features(evidence: Evidence, signals: SignalSet, reading: Reading) -> dict[str, float]:
    """A stack's inputs, for those of `signals` that are present."""
    values: dict[str, float] = {}
    for name in signals:
        if (found := evidence.observations.get(name)) is not None:
            values.update(zip(_feature_names(name), found.features(evidence.answer, reading), strict=True))
    return values


def priors(signals: SignalSet) -> Mapping[str, Prior]:
    """By the names that `features` gives."""
    return {
        feature: prior
        for name in signals
        for feature, prior in zip(_feature_names(name), KINDS[name.kind].priors.values(), strict=True)
    }


def stamp(signals: SignalSet, setup: Setup) -> dict[str, str]:
    """The models and prompts behind the answer and these signals, as they are configured now."""
    entries = {PARSING: PARSING_VERSION, "grounded": setup.grounded, RETRIES: "0"}
    if main := setup.main:
        prompt = prompts_fingerprint(setup.instructions, main.style)
        entries |= {"model": main.stamped_as, "server": main.upstream.server, "prompt": prompt}
    for name in signals:
        if main or KINDS[name.kind].asks != "main model":
            entries.update(KINDS[name.kind].stamp(name.source, setup))
    return entries


def _feature_names(name: SignalName) -> list[str]:
    return [str(SignalName(feature, name.source)) for feature in KINDS[name.kind].priors]
