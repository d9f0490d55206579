"""Works out what is left to ask, given the questions and the records that exist."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from demur.core.errors import InputError
from demur.core.evidence import Evidence, SignalSet
from demur.core.records import Grade, Notify, task_fields
from demur.core.stamps import Stamp, differences, form_in, with_parsing
from demur.core.task import Task
from demur.offline.files.intake import Intake
from demur.offline.files.publishers import shuffled
from demur.offline.files.questions import Item
from demur.offline.files.records import parse_record
from demur.offline.files.rows import Fields, located
from demur.offline.files.tasks import task_in
from demur.offline.running import SETTLED_CAUSES
from demur.signals.formats import evidence_of, stated_confidence, to_fields


@dataclass(frozen=True, slots=True)
class Job:
    """`row` and `stored` are the existing record, if there is one."""

    item: Item
    known: Evidence
    row: int | None = None
    stored: Fields | None = None

    @property
    def gold(self) -> str | list[str] | None:
        """As a record spells it."""
        return list(self.item.golds) if len(self.item.golds) > 1 else self.item.gold

    @property
    def settled_label(self) -> Grade | None:
        """The file's own label, or one that a checker has already given for the same golds."""
        if self.item.correct is not None:
            return Grade(self.item.correct, "given")
        if self.stored and self.stored.get("labelled_by") == "checker" and self.stored.get("gold") == self.gold:
            return Grade(bool(self.stored.get("correct")), "checker")
        return None

    def record(self, model: str, evidence: Evidence, stamp: Stamp, label: Grade | None) -> Fields:
        item, task = self.item, self.item.task
        fields = {
            "id": item.id,
            "dataset": item.dataset,
            "model": model,
            **task_fields(task),
            "gold": self.gold,
            "correct": label.correct if label else None,
            "labelled_by": label.by if label else None,
            "sampling": item.sampling,
            **to_fields(evidence),
        }
        # An imported record stays without a stamp: nobody knows what was behind its signals.
        if self.stored is None or self.stored.get("stamp"):
            fields["stamp"] = {**stamp, **(self.stored or {}).get("stamp", {})}
        kept = {name: value for name, value in (self.stored or {}).items() if name != "degraded"}
        return kept | {name: value for name, value in fields.items() if value is not None}


def signals_to_collect(usual: SignalSet, named: SignalSet) -> SignalSet:
    """What the command names takes the place of the model's usual signals of that kind."""
    for name in named:
        usual = usual.without(name.kind)
    return named | usual


def choose(items: Iterable[Item], sample: int | None, seed: int, notify: Notify, intake: Intake) -> list[Item]:
    """Each item once, and at most `sample` questions from each data set. A larger sample holds a smaller one."""
    distinct: dict[tuple[str, str | None], Item] = {}
    tasks: dict[str, Task] = {}
    repeats = 0
    for item in items:
        with intake.checking(item.row):
            if tasks.setdefault(item.id, item.task).id != item.task.id:
                raise InputError("id", f"two different questions have the id {item.id!r}: give each its own")
            first = distinct.setdefault((item.id, item.answer), item)
            if replace(first, dataset=item.dataset, task=item.task) != item:
                raise InputError(
                    "question", f"{item.task.question[:60]!r} is repeated with another label or confidence: keep one"
                )
            repeats += first is not item
    if repeats:
        notify(f"{repeats} repeated question(s) will be asked once.")
    ids = defaultdict(set)
    for item in distinct.values():
        ids[item.dataset].add(item.id)
    drawn = {each for dataset in ids.values() for each in shuffled(dataset, seed)[:sample]}
    return [item for item in distinct.values() if item.id in drawn]


def jobs(items: Iterable[Item], rows: Sequence[Fields], model: str, stamp: Stamp) -> Iterator[Job]:
    rows_of = defaultdict(list)
    for number, stored in enumerate(rows):
        if stored.get("model") != model:
            continue
        rows_of[str(stored.get("id"))].append(number)
        if changed := differences(with_parsing(stored.get("stamp") or {}), stamp):
            raise InputError("--out", f"its records of {model} were made otherwise ({changed[0]}): name a new file")
    for item in items:
        row = next((row for row in rows_of[item.id] if _is_about(rows[row], item)), None)
        if row is None:
            yield Job(item, _given(item))
            continue
        with located(f"--out, the record of {item.id}"):
            known = parse_record(rows[row]).evidence
            asked = task_in(rows[row], rows[row].get("choices") or ())
            if asked.question and asked.id != item.task.id:
                raise InputError("question", "its text, options or context have changed: name a new file")
            if item.stated_confidence not in (None, stated_confidence(known)):
                raise InputError("stated_confidence", "it has changed: name a new file")
        # A model's own answer and its confidence come from one reply, so neither can be asked for again alone.
        answered = known.answer and not item.answer
        settled = tuple(
            each
            for each in known.failures
            if each.cause in SETTLED_CAUSES or (answered and each.signal == "linguistic")
        )
        yield Job(item, replace(known, failures=settled), row, rows[row])


def _given(item: Item) -> Evidence:
    return evidence_of(item.answer or "", item.stated_confidence)


def _is_about(stored: Fields, item: Item) -> bool:
    if item.answer:
        return bool(stored.get("answer") == item.answer)
    form = form_in(stored.get("stamp"))
    return form is None or form.origin == "generated"
