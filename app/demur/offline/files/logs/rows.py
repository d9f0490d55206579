"""Which rows of a log are exchanges with a model. A trace has other steps too, and a batch has two rows for each."""

from collections.abc import Iterable, Iterator

from demur.core.records import Notify
from demur.offline.files.intake import Fields, Intake, Row
from demur.offline.files.logs.exchanges import INPUTS

_OTHER_OBSERVATIONS = ("SPAN", "EVENT", "TOOL", "RETRIEVER", "EMBEDDING", "EVALUATOR", "GUARDRAIL", "CHAIN", "AGENT")


def exchanges_among(rows: Iterable[Row], notify: Notify, intake: Intake) -> Iterator[Row]:
    halves: dict[str, Row] = {}
    traces: dict[str, Row | None] = {}  # each one's root, until a model's own run turns up
    steps = 0
    for row in rows:
        if _is_another_step(row.fields):
            steps += 1
        elif row.fields.get("run_type") == "chain" and row.fields.get("trace_id"):
            traces.setdefault(str(row.fields["trace_id"]), row)
        elif not _is_half_of_a_batch(row.fields):
            if row.fields.get("run_type") == "llm":
                traces[str(row.fields.get("trace_id"))] = None
            yield row
        elif other := halves.pop(name := str(row.fields["custom_id"]), None):
            yield Row(row.place, other.written | row.written, other.fields | row.fields | {"id": name})
        else:
            halves[name] = row
    yield from filter(None, traces.values())
    for row in halves.values():
        missing = "result" if "body" in row.fields else "request"
        intake.reject(row, f"it is from a batch, and its {missing} is missing: give the input and the output file")
    if steps:
        notify(f"{steps} rows are other steps of a trace than a model's answer, and are left out.")


def _is_another_step(fields: Fields) -> bool:
    if fields.get("run_type") and not fields.get("question"):
        return fields["run_type"] != "llm" and (fields["run_type"] != "chain" or bool(fields.get("parent_run_id")))
    return fields.get("type") in _OTHER_OBSERVATIONS and bool(fields.get("traceid") or fields.get("trace_id"))


def _is_half_of_a_batch(fields: Fields) -> bool:
    is_a_result = "response" in fields and not fields.keys() & {"question", "messages", *INPUTS}
    return "custom_id" in fields and (is_a_result or ("body" in fields and "response" not in fields))
