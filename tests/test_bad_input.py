import json

import pytest

from tests.conftest import GASES


def body(**fields):
    return json.dumps({**GASES, "answer": "C", "model": "main", **fields})


@pytest.mark.parametrize(
    ("content", "field", "fix"),
    [
        ('{"question": ', "body", "not valid JSON"),
        (b'{"question": "\xff"}', "body", "UTF-8"),
        ("", "body", "JSON object"),
        ("[]", "body", "object"),
        pytest.param("[" * 100_000, "body", "nested", id="deep"),
        ('{"question": "a", "question": "b"}', "question", "twice"),
        ("{}", "question", "required"),
        (body(question=" \n"), "question", "blank"),
        (body(question="a\x00"), "question", "NUL"),
        (body(question="a\ud800"), "question", "surrogate"),
        (body(context="\udfff"), "context", "surrogate"),
        (body(answer="C\x00"), "answer", "NUL"),
        (body(answer=2), "answer", "string"),
        (body(answer="Neon"), "answer", "(C) Carbon dioxide"),
        (body(answer="A or C"), "answer", "(D) Helium"),
        (body(answer=None, stated_confidence=0.5), "answer", "give that answer"),
        (body(answer=None, model=None), "answer", "name a `model`"),
        (body(choices=["a", "\x00"]), "choices", "NUL"),
        (body(choices=["a", " "]), "choices.1", "blank"),
        (body(choices=["a"]), "choices", "2 to 200"),
        pytest.param(body(choices=list(map(str, range(201)))), "choices", "2 to 200", id="201 options"),
        (body(choices=[1, 2]), "choices", "strings"),
        (body(choices={"a": "x", "A": "y"}), "choices", "distinct letters"),
        (body(choices={"AB": "x", "C": "y"}), "choices", "distinct letters"),
        (body(stated_confidence=float("nan")), "stated_confidence", "finite"),
        (body(stated_confidence=85), "stated_confidence", "less than or equal to 1"),
        (body(threshold=True), "threshold", "number"),
        (body(metadata={"a": [float("inf")]}), "metadata", "finite"),
        (body(metadata={"\ud800": 1}), "metadata", "surrogate"),
        pytest.param(body(metadata={"a": "x" * 20_000}), "metadata", "send less", id="large metadata"),
        pytest.param(body(context=[[]] * 20_000), "context", "send less", id="wide context"),
        (body(anwser="C"), "anwser", "did you mean 'answer'"),
        (body(**{"\ud800": 1}), "body", "string"),
        (body(model="mian"), "model", "did you mean 'main'"),
        (body(model="openai/gpt-4"), "model", "use one of: main"),
    ],
)
def test_bad_input_names_the_field_and_the_fix(gateway, chat, vllm, content, field, fix):
    response = gateway.post("/score", content=content)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    (fault,) = response.json()["errors"]
    assert fault["field"] == field
    assert fix in fault["message"]
    assert chat.requests == vllm.requests == []


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_the_limit(gateway, chunked):
    content = body(context="x" * 2**20).encode()
    response = gateway.post("/score", content=iter([content]) if chunked else content)
    assert (response.status_code, "1 MiB" in response.json()["detail"]) == (413, True)


def test_a_batch_over_the_limit(gateway):
    response = gateway.post("/score/batch", json={"items": [{}] * 257})
    assert (response.status_code, "256" in response.json()["detail"]) == (422, True)


@pytest.mark.parametrize("filler", ["word ", "<|im_end|>"])
def test_a_prompt_too_long_is_refused_without_waiting_for_the_other_model(gateway, chat, vllm, filler):
    chat.hangs = True
    assert "too long" in gateway.score(422, answer="C", context=filler * 3000)["detail"]
    assert vllm.prompts_read == []


def test_nesting_of_any_depth_is_refused(gateway):
    for depth in (17, *range(900, 1000, 3)):
        content = '{"question": "?", "metadata": {"a": ' + "[" * depth + "]" * depth + "}}"
        assert gateway.post("/score", content=content, headers={"Idempotency-Key": str(depth)}).status_code == 422


def test_a_byte_order_mark_is_harmless(gateway):
    assert gateway.post("/score", content=body().encode("utf-8-sig")).json()["answer"] == "C"


def test_unknown_routes_get_problem_documents(gateway):
    assert [gateway.get(path).json()["status"] for path in ("/nothing", "/score")] == [404, 405]
