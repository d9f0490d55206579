"""Logs as other tools export them are read with no flags."""

import csv
import json

import pytest

from demur.core.errors import InputError
from demur.offline.files.intake import Intake
from demur.offline.files.questions import each_answer
from tests.recordings import write_lines

QUESTION, ANSWER = "How long is the warranty?", "The warranty lasts two years."
PASSAGES = ["Section 4\nThe warranty lasts two years.", "Gift cards can't be refunded."]
USER, ASSISTANT = {"role": "user", "content": QUESTION}, {"role": "assistant", "content": ANSWER}
CHAT = [USER, *({"role": "tool", "content": each} for each in PASSAGES)]
COMPLETION = {"object": "chat.completion", "choices": [{"index": 0, "message": ASSISTANT | {"refusal": None}}]}
DOCUMENTS = [{"page_content": each, "metadata": {}, "type": "Document"} for each in PASSAGES]


def langchain(name, content, **more):
    return {"lc": 1, "type": "constructor", "id": ["langchain", name], "kwargs": {"content": content, **more}}


LANGCHAINS = [langchain("HumanMessage", QUESTION), *(langchain("ToolMessage", each) for each in PASSAGES)]
RAGAS_TURNS = [{"type": "human", "content": QUESTION}, *({"type": "tool", "content": each} for each in PASSAGES)]
ROWS = {
    "ragas": {
        "user_input": QUESTION,
        "retrieved_contexts": PASSAGES,
        "response": ANSWER,
        "reference_contexts": PASSAGES,
    },
    "ragas 0.1": {"question": QUESTION, "contexts": PASSAGES, "answer": ANSWER, "ground_truth": "Two years"},
    "ragas, several turns": {"user_input": [*RAGAS_TURNS, {"type": "ai", "content": ANSWER, "tool_calls": None}]},
    "DeepEval": {"input": QUESTION, "actual_output": ANSWER, "retrieval_context": PASSAGES, "context": ["Other"]},
    "DeepEval, joined": {"input": QUESTION, "actual_output": ANSWER, "retrieval_context": "|".join(PASSAGES)},
    "DeepEval, a test run": {"input": QUESTION, "actualOutput": ANSWER, "retrievalContext": PASSAGES},
    "DeepEval, turns": {"scenario": "A buyer", "turns": [USER, ASSISTANT | {"retrieval_context": PASSAGES}]},
    "Langfuse": {"name": "chat", "input": CHAT, "output": ASSISTANT},
    "Langfuse, encoded": {"input": json.dumps({"messages": CHAT}), "output": json.dumps(ASSISTANT)},
    "Langfuse, twice": {"input": json.dumps(json.dumps(CHAT)), "output": json.dumps(ANSWER)},
    "Langfuse, a function": {"input": {"args": [QUESTION], "kwargs": {"chunks": PASSAGES}}, "output": ANSWER},
    "LangSmith, a model": {
        "run_type": "llm",
        "inputs": {"messages": [LANGCHAINS]},
        "outputs": {"generations": [[{"text": ANSWER, "message": langchain("AIMessage", ANSWER, tool_calls=[])}]]},
    },
    "LangSmith, a chain": {
        "run_type": "chain",
        "inputs": {"input": QUESTION},
        "outputs": {"input": QUESTION, "context": DOCUMENTS, "answer": ANSWER},
    },
    "LangSmith, a graph": {
        "inputs": {"messages": [USER]},
        "outputs": {"messages": [*RAGAS_TURNS, {"type": "ai", "content": ANSWER}]},
    },
    "LangGraph": {"inputs": {"question": QUESTION}, "outputs": {"generation": ANSWER, "documents": DOCUMENTS}},
    "LangSmith, columns": {"input_question": QUESTION, "input_context": PASSAGES, "output_answer": ANSWER},
    "an agent's steps": {"input": {"args": ["user-7", QUESTION], "kwargs": {}}, "output": [*CHAT[1:], ASSISTANT]},
    "LangSmith, OpenAI": {"run_type": "llm", "inputs": {"messages": CHAT, "model": "m"}, "outputs": COMPLETION},
    "a stored completion": {"id": "chatcmpl-1", "messages": CHAT, **COMPLETION},
    "a whole conversation": {"messages": [*CHAT, ASSISTANT]},
    "Responses": {
        "request": {"input": [USER, *({"type": "function_call_output", "output": each} for each in PASSAGES)]},
        "response": {
            "object": "response",
            "output": [{"type": "reasoning"}, ASSISTANT | {"content": [{"type": "output_text", "text": ANSWER}]}],
        },
    },
}


def read(*paths, **options):
    return list(each_answer(paths, print, Intake(**options)))


def gist(item):
    return item.last_asked, [each.text for each in item.task.all_passages], item.answer


def write_csv(path, row, spell):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([row, [each if isinstance(each, str) else spell(each) for each in row.values()]])
    return path


@pytest.mark.parametrize("name", ROWS)
def test_an_export_is_read_alike_however_it_is_saved(tmp_path, name):
    paths = [write_lines(tmp_path / "log.jsonl", [ROWS[name]]), tmp_path / "log.json"]
    paths[1].write_text(json.dumps({"object": "list", "data": [ROWS[name]]}, indent=2))
    paths += (write_csv(tmp_path / f"{spell.__name__}.csv", ROWS[name], spell) for spell in (json.dumps, repr))
    for path in paths:
        assert list(map(gist, read(path))) == [(QUESTION, PASSAGES, ANSWER)], path


def test_the_samples_of_ragas_are_the_same_as_csv_and_as_json_lines(reference):
    logs = reference / "data" / "logs"
    assert read(logs / "ragas_to_csv.csv") == read(logs / "ragas_same_rows.jsonl")
    langfuse = [list(map(gist, read(each))) for each in logs.glob("langfuse*")]
    assert langfuse == [langfuse[0]] * 3


def test_a_batchs_two_files_are_joined(tmp_path):
    asked = [{"custom_id": f"n{n}", "method": "POST", "body": {"messages": CHAT}} for n in range(2)]
    results = [{"id": "r", "custom_id": f"n{n}", "response": {"status_code": 200, "body": COMPLETION}} for n in (1, 0)]
    files = write_lines(tmp_path / "in.jsonl", asked), write_lines(tmp_path / "out.jsonl", results)
    assert [(each.id, each.answer) for each in read(*files)] == [("n1", ANSWER), ("n0", ANSWER)]
    with pytest.raises(InputError, match="its request is missing"):
        read(files[1])


def test_other_steps_of_a_trace_are_left_out(tmp_path):
    steps = [{"run_type": "retriever", "inputs": {"query": QUESTION}}, {"run_type": "chain", "parent_run_id": "1"}]
    assert len(read(write_lines(tmp_path / "runs.jsonl", [*steps, ROWS["LangSmith, a model"]]))) == 1


@pytest.mark.parametrize("answer", [{"answer": "two", "unit": "years"}, {"role": "admin"}, [1, 2]])
def test_a_json_answer_stays_one(tmp_path, answer):
    (item,) = read(write_lines(tmp_path / "log.jsonl", [{"input": CHAT, "output": answer}]))
    assert json.loads(item.answer) == answer


def test_what_the_model_quotes_is_no_passage(tmp_path):
    output = {"answer": ANSWER, "context": ["A quotation that it has made up."]}
    (item,) = read(
        write_lines(tmp_path / "log.jsonl", [{"input": {"query": QUESTION, "docs": PASSAGES}, "output": output}])
    )
    assert gist(item) == (QUESTION, PASSAGES, ANSWER)


def test_a_trace_counts_once_and_a_failed_call_not_at_all(tmp_path):
    runs = [ROWS[name] | {"trace_id": "1"} for name in ("LangSmith, a chain", "LangSmith, a model")]
    assert len(read(write_lines(tmp_path / "runs.jsonl", [*runs, {"input": CHAT, "output": None}]))) == 1


def test_a_tool_call_is_an_answer(tmp_path):
    called = langchain("AIMessage", "", tool_calls=[{"name": "refund", "args": {"order": 7}, "id": "c"}])
    (item,) = read(write_lines(tmp_path / "log.jsonl", [{"input": CHAT, "output": called}]))
    assert [(each.name, each.arguments) for each in item.whole_answer.calls] == [("refund", '{"order": 7}')]


@pytest.mark.parametrize(
    ("more", "column"),
    [
        ({"chunks": PASSAGES}, "chunks"),
        ({"hits": DOCUMENTS}, "hits"),
        ({"metadata": {"docs": PASSAGES}}, "metadata.docs"),
    ],
)
def test_passages_under_an_unknown_name_stop_the_file(tmp_path, more, column):
    path = write_csv(tmp_path / "log.csv", {"question": QUESTION, "answer": ANSWER, **more}, json.dumps)
    with pytest.raises(InputError, match=f"--column context={column}"):
        read(path, skips_bad_rows=True)
    assert gist(read(path, columns={"context": column})[0])[1] == PASSAGES
    assert gist(read(path, columns={"unused": column})[0])[1] == []
