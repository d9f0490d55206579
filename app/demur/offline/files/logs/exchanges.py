"""From a row of a log to Demur's own fields: what was asked, what was answered, and the passages."""

from collections.abc import Collection, Iterable
from typing import Any

from demur.core.errors import InputError
from demur.offline.files.intake import Fields
from demur.offline.files.logs import passages
from demur.offline.files.logs.inputs import read_input, tools_in
from demur.offline.files.logs.messages import are_messages, as_answer
from demur.offline.files.logs.outputs import read_output, unread_beside_the_answer
from demur.offline.files.logs.values import decoded, first_given, given, is_given

INPUTS = ("user_input", "input", "inputs", "input_messages", "request", "body", "turns", "query", "prompt")
OUTPUTS = ("response", "actual_output", "actualoutput", "output", "outputs", "completion")
COLUMNS = {
    *INPUTS,
    *OUTPUTS,
    *passages.COLUMNS,
    "tools_called",
    "custom_id",
    "object",
    "run_type",
    "scenario",
    "reference",
}
# LangSmith's CSV files have a column for each key.
ALIASES = {
    f"{side}{joint}{key}": column
    for side, keys, column in (
        ("input", ("question", "input", "query", "messages"), "input"),
        ("output", ("answer", "output", "result", "response", "generation"), "output"),
        ("input", ("context",), "contexts"),
        ("output", ("context", "contexts", "documents", "source_documents"), "passages"),
    )
    for joint in ("_", "s.")
    for key in keys
} | {"toolscalled": "tools_called"}

_ASKED = ("messages", "question", *INPUTS)
_OF_DEEPEVAL = {"actual_output", "actualoutput", "turns"}


def from_log(row: Fields, chosen: Collection[str] = ()) -> Fields:
    """Demur's own fields come first. Raises InputError for a shape that can't be read.

    `chosen` are those for which the user has named a column.
    """
    fields = _with_its_output(row)
    if not isinstance(decoded(row.get("response_format")), dict):
        fields["response_format"] = None
    answer_columns = _answer_columns(fields)
    inside: Fields = {}
    if column := first_given(fields, _ASKED):
        is_over = column == "turns" or (column == "user_input" and not answer_columns)
        asked = _without_a_last_thanks(fields[column]) if is_over else fields[column]
        inside = {"question": None, "messages": None} | _invoked_with(row) | read_input(column, asked)
        inside |= given(row, "tools") | (given(row, "question") if column == "messages" else {})
    elif row.get("object") == "chat.completion":
        raise InputError("messages", "a stored completion is exported without them: add each one's `messages` to it")
    if answer_columns:
        inside |= _answered(fields) | given(inside, "context")
    elif not row.keys() & OUTPUTS:
        inside |= _last_answer_of(inside.get("messages"))
    fields |= inside | _context_of(row, inside, is_chosen="context" in chosen)
    return fields | given({"id": row.get("custom_id")} | given(row, "id"), "id")


def has_no_output(row: Fields) -> bool:
    """As where the model's call has failed."""
    fields = _with_its_output(row)
    if not _answer_columns(fields):
        return False
    answer = _answered(fields).get("answer")
    return not is_given(answer.strip() if isinstance(answer, str) else answer)


def has_no_input(row: Fields) -> bool:
    return all(decoded(row[name]) in ("", "null", {}) for name in given(row, *_ASKED))


def column_of_passages(fields: Fields, unknown: Iterable[str]) -> str | None:
    """One that seems to hold the passages of an answer which is about to be checked without any."""
    if is_given(fields.get("context")) or not fields.get("answer"):
        return None
    candidates = {name: fields[name] for name in unknown}
    if isinstance(metadata := decoded(candidates.pop("metadata", None)), dict):
        candidates |= {f"metadata.{name}": each for name, each in metadata.items()}
    if (column := first_given(fields, OUTPUTS)) and not _is_as_written(fields, column):
        candidates |= {f"{column}.{name}": each for name, each in unread_beside_the_answer(fields[column]).items()}
    return next((name for name, value in candidates.items() if passages.look_like_passages(name, value)), None)


def _with_its_output(row: Fields) -> Fields:
    """The `choices` of a stored completion are no options."""
    if row.get("object") != "chat.completion":
        return dict(row)
    return row | {"choices": None, "output": {"choices": decoded(row.get("choices"))}}


def _answer_columns(fields: Fields) -> list[str]:
    """A file of questions with their golds may keep some old output, which is not there to be scored."""
    outputs = () if len(given(fields, "question", "gold")) == 2 else OUTPUTS
    return [name for name in ("answer", *outputs) if name in fields]


def _answered(fields: Fields) -> Fields:
    if (column := first_given(fields, _answer_columns(fields))) is None:
        return {"answer": None}
    return {"answer": fields[column]} if _is_as_written(fields, column) else read_output(column, fields[column])


def _is_as_written(fields: Fields, column: str) -> bool:
    """ragas and DeepEval keep the application's own text. If that is JSON, all of it is the answer."""
    is_theirs = column in _OF_DEEPEVAL or (column == "response" and "user_input" in fields)
    return is_theirs and isinstance(fields[column], str) and not are_messages([decoded(fields[column])])


def _invoked_with(run: Fields) -> Fields:
    """LangSmith keeps a LangChain model's tools apart from its input."""
    match decoded(run.get("extra")):
        case {"invocation_params": dict(parameters)}:
            return tools_in(parameters)
        case _:
            return {}


def _without_a_last_thanks(written: Any) -> Any:
    if not are_messages(turns := decoded(written)):
        return written
    while len(turns) > 1 and turns[-1].get("role", turns[-1].get("type")) in ("user", "human"):
        turns = turns[:-1]
    return turns


def _last_answer_of(messages: Any) -> Fields:
    if not are_messages(messages) or len(messages) < 2 or messages[-1]["role"] != "assistant":
        return {}
    return {"messages": messages[:-1], "answer": as_answer(messages[-1:])}


def _context_of(row: Fields, inside: Fields, *, is_chosen: bool) -> Fields:
    """DeepEval's own `context` is what should have been found. So there it stands only where nothing else does."""
    is_deepeval = bool(row.keys() & _OF_DEEPEVAL) and not is_chosen
    names = [name for name in given(row, *passages.COLUMNS) if row[name] != "null"]
    found = {name: passages.read_passages(row[name], is_joined=is_deepeval) for name in names}
    results = passages.results_of(row.get("tools_called"))
    if is_deepeval and (found.keys() - {"context"} or "context" in inside or results):
        found.pop("context", None)
    context = next(filter(None, [*found.values(), inside.get("context")]), next(iter(found.values()), None))
    if context is None:
        context = inside.get("context")
    if results:
        context = [*([context] if isinstance(context, str) else context or ()), *results]
    return {"context": context}
