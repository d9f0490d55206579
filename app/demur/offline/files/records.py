"""Record files."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from demur.cases.golds import grade
from demur.cases.requests import read_case
from demur.core.case import Answer
from demur.core.errors import InputError
from demur.core.evidence import CORRECT, INCORRECT, Evidence, Statement
from demur.core.failures import Cause, Failure
from demur.core.forms import Form, Kind, Origin
from demur.core.records import AuditState, Grade, LabelSource, Notify, Record, Sampling
from demur.core.stamps import form_in, with_parsing
from demur.core.task import Task
from demur.offline.files import cells
from demur.offline.files.intake import Intake
from demur.offline.files.labels import golds_in, usual_sampling
from demur.offline.files.rows import Fields, Layout, read_rows
from demur.offline.files.tasks import answer_in, task_in
from demur.replies.text import read_callers_answer
from demur.signals.formats import evidence_of, surrogate_probabilities, with_details

_FIELDS = {
    *("id", "dataset", "model", "question", "messages", "choices", "context", "answer", "gold", "correct", "stamp"),
    *("stated_confidence", "surrogate", "surrogates", "opinions", "samples", "observations", "degraded"),
    *("tools", "stated_parts", "verdicts", "broken_rules", "sampling", "audit", "decision", "labelled_by"),
}
_LAYOUT = Layout(
    required=("model",),
    knows=lambda name: name.partition(".")[0] in _FIELDS,
    aliases={
        **dict.fromkeys(("confidence", "linguistic", "keep"), "stated_confidence"),
        **dict.fromkeys(("item_id", "question_id"), "id"),
        "is_correct": "correct",
        "data_set": "dataset",
    },
)
_LETTER = re.compile(r"\(([A-Za-z])\)|([A-Za-z])[.)]?")
# Probabilities rounded to two places can add up to a little over 1.
_MAX_TOTAL = 1.05


def read_records(path: Path, notify: Notify, intake: Intake | None = None) -> list[Record]:
    intake = intake or Intake()
    rows = read_rows(path, _LAYOUT, notify, intake)
    sampling = usual_sampling(rows, intake, notify)
    spellings: dict[str, str] = {}
    records = []
    for number, row in enumerate(rows, 1):
        with intake.checking(row):
            fields = _unflatten(row.fields) | {"sampling": row.fields.get("sampling") or sampling}
            for name in ("model", "dataset"):
                if written := cells.text(name, fields.get(name)):
                    fields[name] = spellings.setdefault(f"{name} {written.casefold()}", written)
            records.append(parse_record(fields, f"row {number}"))
    return records


def parse_record(fields: Fields, fallback_id: str = "") -> Record:
    if not (model := cells.text("model", fields.get("model"))):
        raise InputError("model", "it is required: name the model that gave the answer")
    choices, stamp = read_choices(fields.get("choices")), {key: str(value) for key, value in _entries("stamp", fields)}
    # Demur writes lettered options as an object. Its other answers are text as given, even if that is one letter.
    verbatim = bool(stamp) and not isinstance(choices, dict)
    task = task_in(fields, () if verbatim else choices or ())
    failures = _failures(fields)

    def read_answer(name: str, value: Any) -> str | None:
        return cells.text(name, value) if verbatim else _answer(name, value, task)

    answer = answer_in(fields)
    golds = [gold for each in golds_in(fields) if (gold := read_answer("gold", each))]
    if not any(each.cause == Cause.ANSWER_UNMATCHED for each in failures):
        answer = read_answer("answer", answer)
    correct = cells.truth("correct", fields.get("correct"))
    label = None
    if correct is not None:
        label = Grade(correct, cells.one_of("labelled_by", fields.get("labelled_by"), LabelSource) or "given")
    if answer and golds and not (verbatim and label):
        label = _label_from_golds(task, answer, golds, label)

    def statement(name: str, value: Any) -> Statement | None:
        said = cells.nested(name, value, dict) or {}
        its_answer = read_answer(f"{name}.answer", said.get("answer"))
        confidence = cells.probability(f"{name}.confidence", said.get("confidence"))
        if its_answer is None or confidence is None:
            return None
        agrees = answer and task.same_answer(its_answer, answer)
        return Statement(answer if agrees else its_answer, confidence)

    samples = [statement("samples", each) for each in cells.nested("samples", fields.get("samples"), list) or ()]
    opinions = {name: statement(f"opinions.{name}", each) for name, each in _entries("opinions", fields)}
    evidence = evidence_of(
        answer=answer or "",
        stated_confidence=cells.probability("stated_confidence", fields.get("stated_confidence")),
        surrogates=_surrogates(fields, answer),
        opinions={name: each for name, each in opinions.items() if each},
        # As in serving, one sample that failed fails them all.
        samples=tuple(filter(None, samples)) if all(samples) else (),
        failures=failures,
    )
    return Record(
        id=cells.text("id", fields.get("id")) or (task.id if task.question else fallback_id),
        model=model,
        evidence=_with_details(evidence, fields),
        correct=label.correct if label else None,
        labelled_by=label.by if label else None,
        wrong_parts=_wrong_parts(fields),
        gold=answer if answer in golds else next(iter(golds), None),
        dataset=cells.text("dataset", fields.get("dataset")),
        question=task.question or None,
        stamp=with_parsing(stamp) or None,
        sampling=cells.one_of("sampling", fields.get("sampling"), Sampling),
        audit=cells.one_of("audit", fields.get("audit"), AuditState),
        forms=_forms(form_in(stamp), task, evidence),
    )


def _wrong_parts(fields: Fields) -> tuple[int, ...]:
    match fields.get("decision"):
        case {"label": {"wrong_parts": list(places)}}:
            return tuple(each for each in places if isinstance(each, int))
        case _:
            return ()


def _label_from_golds(task: Task, answer: str, golds: list[str], stated: Grade | None) -> Grade:
    gold = golds[0]
    if not task.options and _LETTER.fullmatch(answer) and gold.isdigit() and stated is None:
        raise InputError("gold", f"the answer is the letter {answer}, but gold is the number {gold}: give its letter")
    # Free text can be right in other words, but an option can't.
    if not task.options and len(answer + gold) > 2:
        return stated or grade(answer, golds, task)
    matches = any(task.same_answer(answer, each) for each in golds)
    if stated and stated.correct != matches:
        raise InputError("correct", f"it says {stated.correct}, but the answer is {answer} and gold is {gold}: fix one")
    return Grade(matches, "match")


def read_choices(value: Any) -> list[str] | dict[str, str] | None:
    choices = cells.nested("choices", value, list, dict)
    if isinstance(choices, dict):
        return {letter: cells.text("choices", each) or "" for letter, each in choices.items()}
    return choices and [cells.text("choices", each) or "" for each in choices]


def _unflatten(fields: Fields) -> Fields:
    """Columns such as `surrogates.llama.A` and `opinions.gemma.answer` stand for nested fields."""
    for column in [name for name in fields if name.startswith(("surrogates.", "opinions."))]:
        group, _, rest = column.partition(".")
        name, _, key = rest.rpartition(".")
        if not name:
            raise InputError(column, "name such columns like surrogates.NAME.A or opinions.NAME.answer")
        fields[group] = cells.nested(group, fields.get(group), dict) or {}
        fields[group].setdefault(name, {})[key.lower()] = fields[column]
    return fields


def _entries(name: str, fields: Fields) -> list[tuple[str, Any]]:
    return list((cells.nested(name, fields.get(name), dict) or {}).items())


def _answer(name: str, value: Any, task: Task) -> str | None:
    if (written := cells.text(name, value)) is None or written in task.options:
        return written
    if task.options:
        return read_callers_answer(written, task, name)
    return _label(written)


def _label(written: str) -> str:
    letter = _LETTER.fullmatch(written)
    return (letter[1] or letter[2]).upper() if letter else written


def _surrogates(fields: Fields, answer: str | None) -> dict[str, dict[str, float]]:
    surrogates = {}
    for name, given in [*_entries("surrogates", fields), ("surrogate", fields.get("surrogate"))]:
        if isinstance(given, dict):
            probabilities = _distribution(f"surrogates.{name}", given, answer)
        else:  # a lone number is the probability of the answer
            number = cells.probability(name, given)
            probabilities = {} if number is None else {CORRECT: number, INCORRECT: 1 - number}
        if probabilities:
            surrogates[name] = probabilities
    return surrogates


def _distribution(name: str, given: dict[str, Any], answer: str | None) -> dict[str, float]:
    probabilities = {
        (key.upper() if len(key) == 1 else key.lower()): number
        for key, value in sorted(given.items())
        if (number := cells.probability(name, value)) is not None
    }
    if (total := sum(probabilities.values())) > _MAX_TOTAL:
        raise InputError(name, f"its probabilities add up to {total:.2f}, which is over 1")
    if answer and probabilities and CORRECT not in probabilities and answer not in probabilities:
        raise InputError(
            name, f"it has no probability for the answer ({answer}): `answer` must be one of {', '.join(probabilities)}"
        )
    return probabilities


def _with_details(evidence: Evidence, fields: Fields) -> Evidence:
    shapes = {"observations": dict, "verdicts": dict, "stated_parts": list, "broken_rules": list}
    details = {name: cells.nested(name, fields[name], shape) for name, shape in shapes.items() if name in fields}
    try:
        return with_details(evidence, details) if details else evidence
    except ValidationError as error:
        raise InputError(", ".join(details), f"they are not as Demur wrote them: {error.errors()[0]['msg']}") from None


def _forms(stamped: Form | None, task: Task, evidence: Evidence) -> frozenset[Form]:
    """An imported record shows only some of its form. The rest is taken on the user's word."""
    if stamped:  # the first release did not mark a context
        return frozenset([replace(stamped, extras=stamped.extras | {"context"}) if task.passages else stamped])
    if not evidence.observations:
        return frozenset()
    answer, surrogates = evidence.answer, surrogate_probabilities(evidence).values()
    kinds: tuple[Kind, ...] = ("classes", "free_text") if answer else get_args(Kind)
    if len(answer) == 1 or any(CORRECT not in each for each in surrogates):
        kinds = ("options",)
    extras = read_case(task, Answer(answer), "stated", "never").form.extras if task.length else frozenset()
    return frozenset(Form(origin, kind, extras) for origin in get_args(Origin) for kind in kinds)


def _failures(fields: Fields) -> tuple[Failure, ...]:
    try:
        return tuple(Failure(**each) for each in cells.nested("degraded", fields.get("degraded"), list) or ())
    except TypeError:
        raise InputError("degraded", "each entry should have `signal`, `cause` and `detail`") from None
