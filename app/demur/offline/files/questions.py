"""Question files: a user's own, and the public sets in their publishers' formats."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from demur.core.errors import InputError
from demur.core.task import LETTERS, Task
from demur.offline.files import cells
from demur.offline.files.records import read_choices
from demur.offline.files.rows import Fields, Layout, Notify, located, read_rows
from demur.offline.files.tasks import answer_in, task_in
from demur.reading.replies import read_callers_answer

_FIELDS = {
    *("id", "dataset", "question", "messages", "choices", "context"),
    *("answer", "gold", "correct", "stated_confidence"),
}
_PUBLISHERS_FIELDS = {"mc1_targets", "mc2_targets", "realidx", "meta_info", "metamap_phrases"}
_OPTION_COLUMN = re.compile(r"(?:(?:option|choice)_?)?(?P<letter>[a-z])|(?:option|choice)_?(?P<number>\d+)")
# Marks a gold answer that the format says is a letter, even where an option's text is one too.
_GOLD_LETTER = "gold_letter"


@dataclass(frozen=True, slots=True)
class Item:
    """A question to collect signals for. `answer` is the user's own, when the model is not to give one."""

    id: str
    dataset: str
    task: Task
    answer: str | None = None
    stated_confidence: float | None = None
    gold: str | None = None
    correct: bool | None = None


def read_questions(path: Path, notify: Notify) -> Iterator[Item]:
    layout = Layout(
        required="question",
        knows=lambda name: (
            name in (*_FIELDS, *_PUBLISHERS_FIELDS, _GOLD_LETTER) or bool(_OPTION_COLUMN.fullmatch(name))
        ),
        aliases={
            **dict.fromkeys(("correct_answer", "gold_answer"), "gold"),
            **dict.fromkeys(("answerkey", "answer_idx"), _GOLD_LETTER),
            "options": "choices",
            "confidence": "stated_confidence",
            "question_id": "id",
            "data_set": "dataset",
        },
        headerless=_mmlu_columns,
    )
    for row in read_rows(path, layout, notify):
        with located(row.place):
            yield _item(_from_publisher(row.fields), path.stem)


def shuffled(texts: Iterable[str], seed: object) -> list[str]:
    """An order that depends on nothing but the seed and the texts, in any version of Python."""
    return sorted(texts, key=lambda text: hashlib.sha256(f"{seed} {text}".encode(errors="replace")).digest())


def _mmlu_columns(rows: list[list[str]]) -> list[str] | None:
    """MMLU has no header: a question, four options and the right letter."""
    if rows and all(len(row) == 6 and row[5].upper() in tuple("ABCD") for row in rows):
        return ["question", *"abcd", _GOLD_LETTER]
    return None


def _from_publisher(fields: Fields) -> Fields:
    match fields:
        case {"question": {"stem": stem, "choices": list(choices)}} if all(isinstance(each, dict) for each in choices):
            # CommonsenseQA and OpenBookQA. Their ids are unique only within their own set.
            options = {str(each.get("label")): each.get("text") for each in choices}
            return {"question": stem, "choices": options, _GOLD_LETTER: fields.get(_GOLD_LETTER)}
        case {"question": question, "mc1_targets": dict(targets)}:
            # TruthfulQA, which always lists the right option first.
            texts = shuffled(filter(str.strip, targets), seed=question)
            right = [letter for letter, text in zip(LETTERS, texts, strict=False) if targets[text]]
            return {"question": question, "choices": texts, _GOLD_LETTER: "".join(right)}
        case {"realidx": _} | {"meta_info": _} if _GOLD_LETTER in fields:
            return fields | {"answer": None}  # in MedQA, `answer` is the right option's text
    return fields


def _item(fields: Fields, default_dataset: str) -> Item:
    def text(name: str) -> str | None:
        return cells.text(name, fields.get(name))

    if not (text("question") or fields.get("messages")):
        raise InputError("question", "it is required: give the question's text, or `messages`")
    choices = read_choices(fields.get("choices"))
    task = task_in(fields, _option_columns(fields) if choices is None else choices)
    answer, gold = answer_in(fields), text("gold") or (text(_GOLD_LETTER) and f"({text(_GOLD_LETTER)})")
    item = Item(
        id=text("id") or task.id,
        dataset=text("dataset") or default_dataset,
        task=task,
        answer=answer and read_callers_answer(answer, task),
        stated_confidence=cells.probability("stated_confidence", fields.get("stated_confidence")),
        gold=gold and read_callers_answer(gold, task, "gold"),
        correct=cells.truth("correct", fields.get("correct")),
    )
    if item.answer is None and (item.stated_confidence is not None or item.correct is not None):
        raise InputError(
            "answer", "it is required with `stated_confidence` or `correct`; the right answer goes in `gold`"
        )
    if task.options and item.answer and item.gold and item.correct is (not task.same_answer(item.answer, item.gold)):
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
