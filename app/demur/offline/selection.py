"""Picks the records and signals that a command is about, and says what it leaves out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from demur.core.errors import InputError
from demur.core.evidence import CORRECT, INCORRECT, Statement
from demur.core.records import Record, by_model
from demur.core.validation import suggest
from demur.offline.files.rows import Notify
from demur.policies.mixture import Reading, opinion_support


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
    _require("--surrogate", surrogates, sorted({name for each in records for name in each.evidence.surrogates}))
    _require("--opinion", opinions, sorted({name for each in records for name in each.evidence.opinions}))


def with_sources(
    records: Sequence[Record], surrogates: Sequence[str], opinions: Sequence[str], reading: Reading = "answer"
) -> Sequence[Record]:
    """Check the named signals. A surrogate that is an opinion or another model lends its stated confidence."""
    own_surrogates = {name for record in records for name in record.evidence.surrogates}
    own_opinions = {name for record in records for name in record.evidence.opinions}
    _require("--opinion", opinions, sorted(own_opinions))
    _require("--surrogate", surrogates, sorted(own_surrogates | own_opinions | {each.model for each in records}))
    if not (lenders := set(surrogates) - own_surrogates):
        return records
    statements = {
        (record.model, record.id): Statement(record.evidence.answer, record.evidence.stated_confidence)
        for record in records
        if record.model in lenders and record.evidence.stated_confidence is not None
    }

    def lend(record: Record) -> Record:
        evidence, lent = record.evidence, {}
        for name in lenders - {record.model}:
            said = evidence.opinions.get(name) or statements.get((name, record.id))
            if said and said.confidence is not None:
                number = said.confidence if reading == "top" else opinion_support(said, evidence)
                lent[name] = {CORRECT: number, INCORRECT: 1 - number}
        return replace(record, evidence=replace(evidence, surrogates={**evidence.surrogates, **lent}))

    return list(map(lend, records))


def _require(option: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(option, f"the records have no {name!r}; {suggest(name, known)}")


def _readable(record: Record, reading: Reading) -> Record:
    """Without its answer, a record keeps only the signals that need not be compared with one."""
    evidence = record.evidence
    if evidence.answer:
        return record
    surrogates = {name: each for name, each in evidence.surrogates.items() if reading == "top" or CORRECT in each}
    kept = replace(evidence, surrogates=surrogates, opinions={}, samples=())
    return record if kept == evidence else replace(record, evidence=kept)


def _why_unusable(record: Record, keep_bare: bool) -> str | None:
    if not (record.evidence.has_signal or keep_bare):
        return "no signal"
    return "no label" if record.correct is None else None
