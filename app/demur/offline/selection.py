"""Picks the records and signals that a command is about, and says what it leaves out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from demur.core.errors import InputError
from demur.core.evidence import CORRECT, INCORRECT, Observation
from demur.core.methods import Reading
from demur.core.records import Notify, Record, by_model
from demur.core.validation import suggest
from demur.signals.formats import evidence_of, stated_confidence
from demur.signals.opinion import OPINION, Opinion
from demur.signals.samples import Samples
from demur.signals.surrogate.signal import SURROGATE, Distribution


def labelled_by_model(
    records: Sequence[Record], model: str | None, reading: Reading, notify: Notify, *, keep_bare: bool = False
) -> dict[str, list[Record]]:
    """Each model's records that have both a label and a signal. A policy abstains on those with no signal, so its
    coverage needs them too: that is `keep_bare`."""
    chosen = {}
    for name, own in choose_models(records, model).items():
        own = readable(own, reading, notify)
        reasons = [_why_unusable(record, keep_bare) for record in own]
        for reason, count in Counter(filter(None, reasons)).items():
            notify(f"{name}: {count} of {len(own)} records left out: {reason}.")
        if usable := [record for record, reason in zip(own, reasons, strict=True) if not reason]:
            chosen[name] = usable
    if not chosen:
        raise InputError(
            "records",
            "none can be used. Each needs a label (`correct`, or `gold` with `answer`) and a signal, "
            "such as `stated_confidence`",
        )
    return chosen


def choose_models(records: Sequence[Record], model: str | None) -> dict[str, list[Record]]:
    grouped = by_model(records)
    if model is None:
        return grouped
    _require("--model", [model], grouped)
    return {model: grouped[model]}


def readable(records: Sequence[Record], reading: Reading, notify: Notify) -> list[Record]:
    kept = [_readable(record, reading) for record in records]
    if blind := sum(new is not old and old.correct is not None for new, old in zip(kept, records, strict=True)):
        notify(f"{records[0].model}: {blind} records have no `answer`, so signals that are about it can't be used.")
    return kept


def require_signals(records: Sequence[Record], surrogates: Sequence[str], opinions: Sequence[str]) -> None:
    _require("--surrogate", surrogates, sorted(_sources(records, SURROGATE.name)))
    _require("--opinion", opinions, sorted(_sources(records, OPINION.name)))


def with_sources(
    records: Sequence[Record], surrogates: Sequence[str], opinions: Sequence[str], reading: Reading = "answer"
) -> Sequence[Record]:
    """Check the named signals. A surrogate that is an opinion or another model lends its stated confidence."""
    own_surrogates = _sources(records, SURROGATE.name)
    own_opinions = _sources(records, OPINION.name)
    _require("--opinion", opinions, sorted(own_opinions))
    _require("--surrogate", surrogates, sorted(own_surrogates | own_opinions | {each.model for each in records}))
    if not (lenders := set(surrogates) - own_surrogates):
        return records
    statements = {
        (record.model, record.id): Opinion(record.evidence.answer, stated)
        for record in records
        if record.model in lenders and (stated := stated_confidence(record.evidence)) is not None
    }

    def lend(record: Record) -> Record:
        evidence, lent = record.evidence, {}
        for name in lenders - {record.model}:
            said = OPINION.found_in(evidence, name) or statements.get((name, record.id))
            if said:
                number = said.confidence if reading == "top" else said.support(evidence.answer)
                lent[name] = {CORRECT: number, INCORRECT: 1 - number}
        return replace(record, evidence=evidence.merged_with([evidence_of(evidence.answer, surrogates=lent)]))

    return list(map(lend, records))


def _sources(records: Sequence[Record], kind: str) -> set[str]:
    return {name.source for record in records for name in record.evidence.observations if name.kind == kind}


def _require(option: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(option, f"the records have no {name!r}; {suggest(name, known)}")


def _readable(record: Record, reading: Reading) -> Record:
    """Without its answer, a record keeps only the signals that need not be compared with one."""
    evidence = record.evidence
    if evidence.answer:
        return record

    def needs_the_answer(found: Observation) -> bool:
        if isinstance(found, Distribution):
            return reading != "top" and not found.is_judgement
        return isinstance(found, Opinion | Samples)

    observations = {name: each for name, each in evidence.observations.items() if not needs_the_answer(each)}
    kept = replace(evidence, observations=observations)
    return record if kept == evidence else replace(record, evidence=kept)


def _why_unusable(record: Record, keep_bare: bool) -> str | None:
    if not (record.evidence.observations or keep_bare):
        return "no signal"
    return "no label" if record.correct is None else None
