"""Question files: a user's own, and the public sets in their publishers' formats."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from demur.cases.golds import grade
from demur.core.case import Answer
from demur.core.errors import InputError
from demur.core.records import Notify, Sampling
from demur.core.task import LETTERS, Task
from demur.offline.files import cells, publishers
from demur.offline.files.intake import Intake, Row
from demur.offline.files.labels import golds_in, usual_sampling
from demur.offline.files.logs import exchanges
from demur.offline.files.logs.exchanges import column_of_passages, from_log, has_no_input, has_no_output
from demur.offline.files.logs.rows import exchanges_among
from demur.offline.files.publishers import shuffled as shuffled
from demur.offline.files.records import read_choices
from demur.offline.files.rows import Fields, Layout, each_row, read_rows
from demur.offline.files.tasks import answer_in, calls_in, task_in
from demur.replies.text import read_callers_answer

_UNUSED = "unused"
_FIELDS = {
    *("id", "dataset", "subject", "question", "messages", "choices", "context", "tools"),
    *("answer", "gold", "correct", "stated_confidence", "sampling", "response_format"),
    *exchanges.COLUMNS,
    _UNUSED,
}
_OPTION_COLUMN = re.compile(r"(?:(?:option|choice)_?)?(?P<letter>[a-z])|(?:option|choice)_?(?P<number>\d+)")
_LAYOUT = Layout(
    required=("question", "messages", *exchanges.INPUTS),
    knows=lambda name: name in _FIELDS or name in publishers.FIELDS or bool(_OPTION_COLUMN.fullmatch(name)),
    aliases={
        **dict.fromkeys(("correct_answer", "gold_answer", "golds", "gold_answers"), "gold"),
        **publishers.ALIASES,
        **exchanges.ALIASES,
        "options": "choices",
        "confidence": "stated_confidence",
        "question_id": "id",
        "data_set": "dataset",
    },
    headerless=publishers.mmlu_columns,
    foreign=exchanges.COLUMNS - {"context"},
)


@dataclass(frozen=True, slots=True)
class Item:
    """A question to collect signals for. `answer` is the user's own, when the model is not to give one.

    Each of `golds` is a right answer. `row` is where the item came from.
    """

    id: str
    dataset: str
    task: Task
    row: Row = field(compare=False)
    answer: str | None = None
    stated_confidence: float | None = None
    golds: tuple[str, ...] = ()
    correct: bool | None = None
    sampling: Sampling | None = None
    with_calls: Answer | None = None

    @property
    def whole_answer(self) -> Answer:
        return self.with_calls or Answer(self.answer or "")

    @property
    def last_asked(self) -> str:
        return next((each.text for each in reversed(self.task.messages) if each.role == "user"), "")

    @property
    def gold(self) -> str | None:
        return self.golds[0] if self.golds else None


def read_questions(path: Path, notify: Notify, intake: Intake | None = None) -> list[Item]:
    return list(each_item([path], notify, intake or Intake()))


def each_item(paths: Sequence[Path], notify: Notify, intake: Intake) -> Iterator[Item]:
    """A whole file is looked at first, to see how it is laid out and labelled."""
    rows: list[Row] = []
    usual: dict[str, tuple[str, bool, Sampling | None]] = {}
    for path in paths:
        own = read_rows(path, _LAYOUT, notify, intake)
        is_mmlu = "answer" not in intake.columns and publishers.is_hub_mmlu([row.fields for row in own])
        if is_mmlu:
            notify(f"{path} is laid out as MMLU: `answer` is taken as the place of the right option, counted from 0.")
        usual |= dict.fromkeys((row.place for row in own), (path.stem, is_mmlu, usual_sampling(own, intake, notify)))
        rows += own
    for row in exchanges_among(rows, notify, intake):
        dataset, is_mmlu, sampling = usual[row.place]
        if item := _read(row, dataset, sampling, intake, is_mmlu=is_mmlu):
            yield item


def each_answer(paths: Sequence[Path], notify: Notify, intake: Intake) -> Iterator[Item]:
    """The items of a log, one row at a time. One has no answer where its call has failed."""
    rows = (row for path in paths for row in each_row(path, _LAYOUT, notify, intake))
    empty, has_thumbs = 0, False
    for row in exchanges_among(rows, notify, intake):
        has_thumbs |= cells.is_thumb(row.fields.get("correct"))
        if has_no_output(row.fields):
            unlabelled = replace(row, fields=row.fields | {"correct": None, "stated_confidence": None})
            if has_no_input(row.fields):
                empty += 1
            elif item := _read(unlabelled, "", None, intake):
                yield item
        elif (item := _read(row, "", None, intake)) and item.answer is None:
            intake.reject(row, "answer: it is missing. If its column has another name, add --column answer=NAME")
        elif item:
            yield item
    if empty:
        notify(f"{empty} rows have neither an input nor an output, and are left out.")
    if has_thumbs:
        notify("The labels are marks such as thumbs. Figures against them say little of the answers that got none.")


def _in_own_fields(fields: Fields, intake: Intake, *, is_mmlu: bool) -> Fields:
    if is_mmlu:
        return publishers.from_hub_mmlu(fields)
    is_a_completion = fields.get("object") == "chat.completion"
    return from_log(fields if is_a_completion else publishers.from_publisher(fields), intake.columns)


def _read(row: Row, dataset: str, sampling: Sampling | None, intake: Intake, *, is_mmlu: bool = False) -> Item | None:
    """None for a bad row that is skipped. Passages that would be passed over stop the whole file."""
    item, column = None, None
    with intake.checking(row):
        fields = _in_own_fields(row.fields, intake, is_mmlu=is_mmlu)
        item = _item(row, fields, dataset, sampling)
        column = column_of_passages(fields, (name for name in fields if name and not _LAYOUT.knows(name)))
    if column and item and not item.task.options and _UNUSED not in intake.columns:
        raise InputError(
            row.place,
            f"the column {column!r} seems to hold passages, which would go unread. Add --column context={column}, "
            f"or --column {_UNUSED}={column} if the model was not shown them",
        )
    return item


def _item(row: Row, fields: Fields, usual_dataset: str, sampling: Sampling | None) -> Item:
    def text(name: str) -> str | None:
        return cells.text(name, fields.get(name))

    if not (text("question") or fields.get("messages")):
        raise InputError(
            "question",
            "it is required: give the question's text or `messages`, or name their column with --column question=NAME",
        )
    with_calls, golds = calls_in(fields), golds_in(fields)
    answer = str(with_calls) if with_calls else answer_in(fields)
    if not golds and (letter := text(publishers.GOLD_LETTER)):
        golds = [f"({letter})"]
    choices = read_choices(fields.get("choices"))
    known = answer or next(iter(golds), None)
    task = task_in(fields, _option_columns(fields) if choices is None else choices, known)
    item = Item(
        id=text("id") or task.id,
        dataset=text("dataset") or usual_dataset,
        task=task,
        row=row,
        answer=answer and read_callers_answer(answer, task),
        stated_confidence=cells.probability("stated_confidence", fields.get("stated_confidence")),
        golds=tuple(read_callers_answer(gold, task, "gold") for gold in golds),
        correct=cells.truth("correct", fields.get("correct")),
        sampling="selected" if (text("sampling") or "").lower() == "selected" else sampling,
        with_calls=with_calls,
    )
    if item.answer is None and (item.stated_confidence is not None or item.correct is not None):
        raise InputError(
            "answer", "it is required with `stated_confidence` or `correct`; the right answer goes in `gold`"
        )
    by_gold = grade(item.answer, item.golds, task).correct if task.options and item.answer and item.golds else None
    if {item.correct, by_gold} == {True, False}:
        raise InputError("correct", f"it contradicts the answer {item.answer} and the gold {item.gold}: fix one")
    return item


def _option_columns(fields: Fields) -> list[str] | dict[str, str] | None:
    """Options in columns named A, B… or option_1, option_2… A question with fewer leaves the last empty."""
    lettered, numbered = {}, {}
    for name, value in fields.items():
        if column := _OPTION_COLUMN.fullmatch(name):
            if column["letter"]:
                lettered[column["letter"]] = cells.text(name, value) or ""
            else:
                numbered[int(column["number"])] = cells.text(name, value) or ""
    # Letters count only in a row from A, so that a column such as `n` or `x` is not an option.
    in_order = [numbered[number] for number in sorted(numbered)]
    for letter in LETTERS.lower():
        if letter not in lettered:
            break
        in_order.append(lettered[letter])
    while in_order and not in_order[-1]:
        in_order.pop()
    return in_order or None
