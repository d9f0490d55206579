"""Which records may certify a threshold, and which are left to fit it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from demur.core.records import Notify, Record
from demur.core.stamps import FORM, differences
from demur.fitting.sample import position

FITTING_SHARE = 0.2
FEWEST_OF_A_FORM = 100


@dataclass(frozen=True)
class Split:
    """One record a question, and no question in both parts. `typical` is the uniform sample within `fitting`."""

    fitting: list[Record]
    typical: list[Record]
    certifying: list[Record]


def split(records: Sequence[Record], fitting_share: float, seed: int, notify: Notify) -> Split:
    records = _of_latest_set_up(records, notify)
    uniform = _uniform_sample(records, notify)
    distinct = one_of_each(uniform)
    if repeats := len(uniform) - len(distinct):
        notify(f"{repeats} records repeat a question, and one of each is used.")
    certifying = [record for record in distinct if position(record.id, seed) >= fitting_share]
    held_out = {record.id for record in certifying}
    typical = [record for record in distinct if record.id not in held_out and record.audit is None]
    taken = held_out | {record.id for record in typical}
    others = one_of_each([record for record in records if record.correct is not None and record.id not in taken])
    fitting = [record for record in [*typical, *others] if record.evidence.observations]
    return Split(fitting, typical, _of_common_forms(certifying, notify))


def _of_latest_set_up(records: Sequence[Record], notify: Notify) -> list[Record]:
    latest = {key: value for record in records for key, value in (record.stamp or {}).items() if key != FORM}
    changes = [differences(record.stamp or {}, latest) for record in records]
    if outdated := list(filter(None, changes)):
        notify(f"{len(outdated)} records of an earlier set-up are left out: {outdated[0][0]}.")
    return [record for record, changed in zip(records, changes, strict=True) if not changed]


def _uniform_sample(records: Sequence[Record], notify: Notify) -> list[Record]:
    """Hard cases get labelled last. So audits count in the order drawn, up to the first that is unanswered."""
    audits = [record for record in records if record.sampling == "audit"]
    answered = next((place for place, record in enumerate(audits) if record.is_unanswered_audit), len(audits))
    if unanswered := sum(record.is_unanswered_audit for record in audits):
        notify(
            f"{unanswered} audits are unanswered. Only the {answered} of {len(audits)} before the first of them can "
            "certify: have reviewers answer the oldest."
        )
    if dodged := sum(record.audit is not None for record in audits[:answered]):
        notify(f"{dodged} audits were skipped or erased, and count as wrong.")
    if selected := sum(record.sampling == "selected" for record in records):
        notify(f"{selected} labels are not from the random audit. They can help to fit, but not to certify.")
    unmarked = [record for record in records if record.sampling is None]
    if unlabelled := sum(record.correct is None for record in unmarked):
        notify(f"{unlabelled} records have no label and are left out. If they are the harder ones, no promise holds.")
    counted = [replace(record, correct=False) if record.audit else record for record in audits[:answered]]
    return counted + [record for record in unmarked if record.correct is not None]


def one_of_each(records: Sequence[Record]) -> list[Record]:
    """One record a question, drawn by a hash. The file's order may go with the labels, so it must not decide."""
    repeats = defaultdict(list)
    for record in records:
        repeats[record.id].append(record)
    return [
        each[int(position(f"repeat {question}") * len(each))] if len(each) > 1 else each[0]
        for question, each in repeats.items()
    ]


def _of_common_forms(records: list[Record], notify: Notify) -> list[Record]:
    """A handful of requests of one form would bring that whole form under the promise."""
    forms = Counter(form for record in records if (form := record.form))
    rare = {form for form, count in forms.most_common()[1:] if count < FEWEST_OF_A_FORM}
    for form in sorted(rare, key=str):
        notify(f"Only {forms[form]} records held back are of the form '{form}', which is left without a guarantee.")
    if len(common := forms.keys() - rare) > 1:
        mix = "; ".join(f"{forms[each]} {each}" for each in sorted(common, key=str))
        notify(f"The promise is about these forms together, in this mix: {mix}.")
    return [record for record in records if record.form not in rare]
