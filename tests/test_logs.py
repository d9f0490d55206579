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
SEARCH = {"name": "search", "parameters": {"type": "object"}}
RESPONSES_MESSAGE = ASSISTANT | {"type": "message", "content": [{"type": "output_text", "text": ANSWER}]}
FILE_SEARCH = {"type": "file_search_call", "id": "f", "results": [{"file_id": "1", "text": each} for each in PASSAGES]}
TOOLS_CALLED = [{"name": "search", "output": each} for each in PASSAGES]


def in_parts(role, *parts):
    return {"role": role, "parts": list(parts)}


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
    "ragas, a last thanks": {
        "user_input": [*RAGAS_TURNS, {"type": "ai", "content": ANSWER}, {"type": "human", "content": "Thanks"}]
    },
    "DeepEval, a test run's tools": {"input": QUESTION, "actualOutput": ANSWER, "toolsCalled": TOOLS_CALLED},
    "DeepEval, each turn's sources": {
        "scenario": "A buyer",
        "turns": [
            ASSISTANT | {"retrieval_context": PASSAGES[:1]},
            USER,
            ASSISTANT | {"tools_called": TOOLS_CALLED[1:]},
        ],
    },
    "Langfuse, LangChain's tools": {
        "input": [*CHAT, {"role": "tool", "content": {"type": "function", "function": SEARCH}}],
        "output": ASSISTANT,
    },
    "Langfuse, a file search": {"input": [USER], "output": [FILE_SEARCH, RESPONSES_MESSAGE]},
    "Langfuse, a web search": {"input": [{"type": "web_search_call", "id": "w"}, *CHAT], "output": RESPONSES_MESSAGE},
    "Langfuse, Anthropic's blocks": {
        "input": CHAT,
        "output": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": ANSWER}],
    },
    "Langfuse, OpenTelemetry's parts": {
        "input": [
            in_parts("user", {"type": "text", "content": QUESTION}),
            in_parts("tool", *({"type": "tool_call_response", "response": each} for each in PASSAGES)),
        ],
        "output": [in_parts("assistant", {"type": "text", "content": ANSWER})],
    },
    "Langfuse, Vercel's parts": {
        "input": [
            USER,
            {"role": "assistant", "content": [{"type": "tool-call", "toolName": "search", "input": {}}]},
            *(
                {"role": "tool", "content": [{"type": "tool-result", "output": {"type": "text", "value": each}}]}
                for each in PASSAGES
            ),
        ],
        "output": ANSWER,
    },
    "Langfuse, texts by place": {
        "input": {"args": [PASSAGES[0], QUESTION, PASSAGES[1]], "kwargs": {}},
        "output": ANSWER,
    },
    "Langfuse, an empty history": {"input": {"args": [QUESTION, [], PASSAGES], "kwargs": {}}, "output": ANSWER},
    "Langfuse, any names": {"input": {"args": [], "kwargs": {"q": QUESTION, "hits": PASSAGES}}, "output": ANSWER},
    "Langfuse, a root span": {
        "type": "SPAN",
        "traceId": "1",
        "parentObservationId": "",
        "input": CHAT,
        "output": ANSWER,
    },
    "LangChain, calls as blocks": {
        "input": [langchain("AIMessage", [{"type": "function_call", "name": "search", "arguments": "{}"}]), *CHAT],
        "output": ANSWER,
    },
    "LangChain, an agent": {
        "inputs": {"input": QUESTION},
        "outputs": {"output": ANSWER, "intermediate_steps": [[{"tool": "search"}, each] for each in PASSAGES]},
    },
    "LlamaIndex": {
        "input": {"query_str": QUESTION},
        "output": {"response": ANSWER, "source_nodes": [{"node": {"text": each}, "score": 1} for each in PASSAGES]},
    },
    "LangSmith, an experiment": {"inputs.question": QUESTION, "outputs.response": ANSWER, "outputs.contexts": PASSAGES},
    "a stored completion, in parts": {
        "messages": [USER | {"content": None, "content_parts": [{"type": "text", "text": QUESTION}]}, *CHAT[1:]],
        **COMPLETION,
    },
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
    with pytest.raises(InputError, match="one batch at a time"):
        read(files[0], *files)

    refused = {"custom_id": "n0", "response": {"status_code": 400, "body": {"error": {}}}}
    for failed in ([], [refused], [{"custom_id": "n0", "response": None, "error": {"code": "batch_expired"}}]):
        write_lines(files[1], [results[0], *failed])
        assert [(each.id, each.answer) for each in read(*files)] == [("n1", ANSWER), ("n0", None)]


def test_the_first_page_of_a_stored_completions_messages_is_refused(tmp_path):
    row = {"messages": {"object": "list", "data": CHAT, "has_more": True}, **COMPLETION}
    with pytest.raises(InputError, match="first page"):
        read(write_lines(tmp_path / "log.jsonl", [row]))


def test_other_steps_of_a_trace_are_left_out(tmp_path):
    steps = [{"run_type": "retriever", "inputs": {"query": QUESTION}}, {"run_type": "chain", "parent_run_id": "1"}]
    assert len(read(write_lines(tmp_path / "runs.jsonl", [*steps, ROWS["LangSmith, a model"]]))) == 1


@pytest.mark.parametrize(
    "answer", [{"answer": "two", "unit": "years"}, {"role": "admin"}, [1, 2], {"result": "paid", "order_id": 7}]
)
def test_a_json_answer_stays_one(tmp_path, answer):
    (item,) = read(write_lines(tmp_path / "log.jsonl", [{"input": CHAT, "output": answer}]))
    assert json.loads(item.answer) == answer


@pytest.mark.parametrize("columns", [("user_input", "response"), ("input", "actual_output")])
def test_an_evaluation_tool_keeps_the_applications_own_json(tmp_path, columns):
    answer = '{"answer": "Two years", "model": "X200"}'
    (item,) = read(write_lines(tmp_path / "log.jsonl", [dict(zip(columns, (QUESTION, answer), strict=True))]))
    assert item.answer == answer


@pytest.mark.parametrize(
    ("more", "passages"),
    [
        ({"retrieval_context": [], "context": PASSAGES}, [""]),
        ({"tools_called": TOOLS_CALLED, "context": ["What should have been found."]}, PASSAGES),
        ({"context": float("nan")}, []),
        ({"context": "null"}, []),
    ],
)
def test_what_was_not_retrieved_is_no_passage(tmp_path, more, passages):
    (item,) = read(write_lines(tmp_path / "log.jsonl", [{"input": QUESTION, "actual_output": ANSWER, **more}]))
    assert [each.text for each in item.task.passages] == passages


@pytest.mark.parametrize(
    "row",
    [
        {"input": [USER, {"role": "tool", "content": SEARCH}]},
        {"input": {"messages": [USER], "functions": [SEARCH]}},
        {"input": [USER], "extra": {"invocation_params": {"tools": [{"type": "function", "function": SEARCH}]}}},
    ],
)
def test_declared_tools_are_read_as_tools(tmp_path, row):
    (item,) = read(write_lines(tmp_path / "log.jsonl", [row | {"output": ANSWER}]))
    assert ([each.name for each in item.task.tools], len(item.task.messages)) == (["search"], 1)


def test_a_chains_history_comes_before_its_question(tmp_path):
    row = {"inputs": {"input": "And for parts?", "chat_history": [USER, ASSISTANT]}, "outputs": {"answer": "Too."}}
    (item,) = read(write_lines(tmp_path / "log.jsonl", [row]))
    assert [each.text for each in item.task.messages] == [QUESTION, ANSWER, "And for parts?"]


def test_what_the_model_quotes_is_no_passage(tmp_path):
    output = {"answer": ANSWER, "context": ["A quotation that it has made up."]}
    (item,) = read(
        write_lines(tmp_path / "log.jsonl", [{"input": {"query": QUESTION, "docs": PASSAGES}, "output": output}])
    )
    assert gist(item) == (QUESTION, PASSAGES, ANSWER)


def test_a_trace_counts_once(tmp_path):
    runs = [ROWS[name] | {"trace_id": "1"} for name in ("LangSmith, a chain", "LangSmith, a model")]
    spans = [ROWS["Langfuse, a root span"] | {"traceId": "2", "type": each} for each in ("SPAN", "GENERATION")]
    assert len(read(write_lines(tmp_path / "runs.jsonl", [*runs, *spans, {"input": None, "output": None}]))) == 2


def test_langfuses_csv_may_hold_every_cell_as_json(tmp_path):
    step = {"type": "RETRIEVER", "traceId": "1", "input": QUESTION, "output": PASSAGES}
    rows = [step, step | {"type": "GENERATION", "input": CHAT, "output": ANSWER}, dict.fromkeys(step, "")]
    with (tmp_path / "log.csv").open("w", newline="") as file:
        csv.writer(file).writerows([step, *(map(json.dumps, each.values()) for each in rows)])
    assert list(map(gist, read(tmp_path / "log.csv"))) == [(QUESTION, PASSAGES, ANSWER)]


@pytest.mark.parametrize(
    "output",
    [
        None,
        {"output": None},
        {"generations": [[]], "llm_output": None, "type": "LLMResult"},
        ASSISTANT | {"content": None},
        {"choices": [{"message": ASSISTANT | {"content": ""}, "finish_reason": "length"}]},
    ],
)
def test_a_failed_call_has_no_answer(tmp_path, output):
    (item,) = read(write_lines(tmp_path / "log.jsonl", [{"input": CHAT, "output": output, "correct": False}]))
    assert item.answer is None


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


def test_sources_beside_an_answer_stop_the_file(tmp_path):
    path = write_lines(tmp_path / "log.jsonl", [{"input": QUESTION, "output": {"answer": ANSWER, "sources": PASSAGES}}])
    with pytest.raises(InputError, match=r"--column context=output\.sources"):
        read(path)
    assert gist(read(path, columns={"context": "output.sources"})[0]) == (QUESTION, PASSAGES, ANSWER)
