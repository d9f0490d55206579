"""Question files: a user's own, and the public sets in their publishers' formats."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from demur.cases.golds import grade
from demur.core.errors import InputError
from demur.core.records import Notify, Sampling
from demur.core.task import LETTERS, Task
from demur.offline.files import cells, publishers
from demur.offline.files.intake import Intake, Row
from demur.offline.files.labels import golds_in, usual_sampling
from demur.offline.files.publishers import shuffled as shuffled
from demur.offline.files.records import read_choices
from demur.offline.files.rows import Fields, Layout, read_rows
from demur.offline.files.tasks import answer_in, task_in
from demur.replies.text import read_callers_answer

_FIELDS = {
    *("id", "dataset", "subject", "question", "messages", "choices", "context", "tools"),
    *("answer", "gold", "correct", "stated_confidence", "sampling"),
}
_OPTION_COLUMN = re.compile(r"(?:(?:option|choice)_?)?(?P<letter>[a-z])|(?:option|choice)_?(?P<number>\d+)")
_LAYOUT = Layout(
    required=("question", "messages"),
    knows=lambda name: name in _FIELDS or name in publishers.FIELDS or bool(_OPTION_COLUMN.fullmatch(name)),
    aliases={
        **dict.fromkeys(("correct_answer", "gold_answer", "golds", "gold_answers"), "gold"),
        **publishers.ALIASES,
        "options": "choices",
        "confidence": "stated_confidence",
        "question_id": "id",
        "data_set": "dataset",
    },
    headerless=publishers.mmlu_columns,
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

    @property
    def gold(self) -> str | None:
        return self.golds[0] if self.golds else None


def read_questions(path: Path, notify: Notify, intake: Intake | None = None) -> list[Item]:
    intake = intake or Intake()
    rows = read_rows(path, _LAYOUT, notify, intake)
    is_mmlu = "answer" not in intake.columns and publishers.is_hub_mmlu([row.fields for row in rows])
    if is_mmlu:
        notify(f"{path} is laid out as MMLU: `answer` is taken as the place of the right option, counted from 0.")
    sampling = usual_sampling(rows, intake, notify)
    items = []
    for row in rows:
        with intake.checking(row):
            fields = publishers.from_hub_mmlu(row.fields) if is_mmlu else publishers.from_publisher(row.fields)
            items.append(_item(row, fields, path.stem, sampling))
    return items


def _item(row: Row, fields: Fields, usual_dataset: str, sampling: Sampling | None) -> Item:
    def text(name: str) -> str | None:
        return cells.text(name, fields.get(name))

    if not (text("question") or fields.get("messages")):
        raise InputError("question", "it is required: give the question's text, or `messages`")
    answer, golds = answer_in(fields), golds_in(fields)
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
