"""Which rows of a log are exchanges with a model. A trace has other steps too, and a batch has two rows for each."""

from collections.abc import Iterable, Iterator
from typing import Literal

from demur.core.records import Notify
from demur.offline.files.intake import Fields, Intake, Row
from demur.offline.files.logs.exchanges import INPUTS
from demur.offline.files.logs.values import decoded, first_given

_WHOLE_OBSERVATIONS = ("SPAN", "CHAIN", "AGENT")
_OTHER_OBSERVATIONS = ("EVENT", "TOOL", "RETRIEVER", "EMBEDDING", "EVALUATOR", "GUARDRAIL")
_TRACE = ("trace_id", "traceid")
_PARENT = ("parent_observation_id", "parentobservationid")


def exchanges_among(rows: Iterable[Row], notify: Notify, intake: Intake) -> Iterator[Row]:
    return _with_batches_joined(_without_other_steps(rows, notify), intake)


def _without_other_steps(rows: Iterable[Row], notify: Notify) -> Iterator[Row]:
    roots: dict[str, Row | None] = {}  # each trace's, until a model's own run turns up
    steps = 0
    for row in rows:
        place, trace = _place_in_a_trace(row.fields), first_given(row.fields, _TRACE)
        if place == "step":
            steps += 1
        elif place == "root" and trace:
            roots.setdefault(str(row.fields[trace]), row)
        else:
            if place == "model" and trace:
                roots[str(row.fields[trace])] = None
            yield row
    yield from filter(None, roots.values())
    if steps:
        notify(f"{steps} rows are other steps of a trace than a model's answer, and are left out.")


def _place_in_a_trace(fields: Fields) -> Literal["model", "root", "step"] | None:
    if (kind := fields.get("run_type")) and not fields.get("question"):  # LangSmith
        return "model" if kind == "llm" else "root" if kind == "chain" and not fields.get("parent_run_id") else "step"
    if not first_given(fields, _TRACE):
        return None
    if (kind := decoded(fields.get("type"))) in _WHOLE_OBSERVATIONS:  # Langfuse, whose CSV may quote every cell twice
        parents = [decoded(fields[name]) for name in _PARENT if name in fields]
        return "root" if parents and parents[0] in (None, "") else "step"
    return "model" if kind == "GENERATION" else "step" if kind in _OTHER_OBSERVATIONS else None


def _with_batches_joined(rows: Iterable[Row], intake: Intake) -> Iterator[Row]:
    halves: dict[str, Row] = {}
    has_results = False
    for row in rows:
        name = str(row.fields.get("custom_id"))
        if not _is_half_of_a_batch(row.fields):
            yield row
        elif name not in halves:
            halves[name] = row
        elif _is_a_request(halves[name]) == _is_a_request(row):
            intake.reject(row, f"its custom_id is that of {halves[name].place}: check one batch at a time")
        else:
            other, has_results = halves.pop(name), True
            yield Row(row.place, other.written | row.written, other.fields | row.fields | {"id": name})
    for row in halves.values():
        if has_results and _is_a_request(row):  # a request that failed is not in the output file
            yield Row(row.place, row.written, row.fields | {"response": None})
        else:
            missing = "result" if _is_a_request(row) else "request"
            intake.reject(row, f"it is from a batch, and its {missing} is missing: give the input and the output file")


def _is_a_request(half: Row) -> bool:
    return "body" in half.fields


def _is_half_of_a_batch(fields: Fields) -> bool:
    is_a_result = "response" in fields and not fields.keys() & {"question", "messages", *INPUTS}
    return "custom_id" in fields and (is_a_result or ("body" in fields and "response" not in fields))
