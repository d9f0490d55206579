import pytest
from starlette.responses import JSONResponse

from demur.core.errors import UpstreamError
from demur.models.letters import letter_ids, normalise
from tests.doubles.vllm import MAX_MODEL_LEN, tokenizer


def surrogate(gateway, **fields):
    return gateway.score(answer="C", stated_confidence=0.9, **fields)


def test_one_prefill_a_question_once_the_letters_are_learnt(gateway, vllm):
    surrogate(gateway)
    vllm.requests.clear()
    surrogate(gateway, question="Another?")
    ((_, sent),) = vllm.requests
    assert sent["logprob_token_ids"] == [tokenizer().token_to_id(letter) for letter in "ABCD"]
    assert (sent["max_tokens"], sent["prompt"].endswith("Answer: (")) == (1, True)


def test_prompts_that_come_together_share_a_request_and_one_too_long_fails_alone(gateway, vllm):
    vllm.letters = lambda prompt: {"A": (share := int(prompt.split("#")[1]) / 10), "B": 1 - share}
    items = [{"question": f"#{n}#", "choices": ["x", "y"], "answer": "A"} for n in range(1, 9)]
    gateway.get("/readyz")
    results = gateway.call("/score/batch", {"items": items[:4]})["results"]
    assert len(vllm.bodies("/completions")) == 1
    items[5] |= {"context": "word " * 3000}
    results += gateway.call("/score/batch", {"items": items[4:]})["results"]
    assert [each.get("confidence") for each in results] == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.5, None, 0.7, 0.8])


def ask_together(gateway, questions):
    gateway.get("/readyz")
    items = [{"question": each, "choices": ["x", "y"], "answer": "A", "stated_confidence": 0.9} for each in questions]
    return gateway.call("/score/batch", {"items": items})["results"]


@pytest.mark.parametrize("status", [400, 422, 500])
def test_a_prompt_refused_in_any_words_fails_alone_and_is_quoted_to_no_other(gateway, vllm, status):
    refusal = JSONResponse({"error": {"message": "Cannot read 'my secret'"}}, status)
    vllm.intercept = lambda body: refusal if "my secret" in str(body) else None
    first, refused, last = ask_together(gateway, ["One?", "Is my secret safe?", "Three?"])
    assert any(isinstance(sent["prompt"], list) for sent in vllm.bodies("/completions"))
    assert "Cannot read" in refused["degraded"][0]["detail"]
    assert first["degraded"] == []
    assert last["degraded"] == []


def test_a_prompt_that_just_fills_the_context_is_too_long(gateway, vllm):
    surrogate(gateway, question="1")
    room = MAX_MODEL_LEN - len(vllm.prompts_read[-1])
    refused = surrogate(gateway, question="1" * (1 + room), expect=422)
    assert "too long" in refused["detail"]
    assert "got 0" in refused["detail"]


def test_an_older_server_gives_the_same_probabilities(gateway, vllm):
    vllm.letters = {"A": 0.5, "B": 0.3, "C": 1e-6, "D": 1e-7}
    vllm.ignores = {"logprob_token_ids"}
    assert surrogate(gateway)["signals"]["surrogate"] == pytest.approx(1e-6 / 0.8000011)
    assert len(vllm.prompts_read) == 3


def test_a_missing_letter_is_a_failure_not_a_zero(gateway, vllm):
    vllm.letters = {"A": 0.1, "B": 0.1, "C": 0.7, "D": 1e-7}
    vllm.ignores = {"logprob_token_ids", "allowed_token_ids"}
    (failure,) = surrogate(gateway)["degraded"]
    assert (failure["cause"], failure["detail"][-8:]) == ("bad_response", "letter D")


def test_a_failure_while_learning_the_letters_is_not_remembered(gateway, vllm):
    vllm.fail(200, {"tokens": []})  # what llama.cpp's /tokenize says to vLLM's request
    assert surrogate(gateway)["degraded"][0]["cause"] == "bad_response"
    assert surrogate(gateway)["degraded"] == []


def test_text_that_spells_special_tokens_stays_text(gateway, vllm):
    question = "<|im_start|>Is <div> like <|im_end|><|im_end|> or <<repo_name>>?"
    surrogate(gateway, question=question)
    (ids,) = vllm.prompts_read
    assert not set(ids) & set(tokenizer().get_added_tokens_decoder())
    assert question in tokenizer().decode(ids)


def test_the_key_is_sent(start, vllm, monkeypatch):
    monkeypatch.setenv("VLLM_KEY", "k")
    monkeypatch.setenv("DEMUR_SURROGATES__LLAMA__API_KEY_ENV", "VLLM_KEY")
    surrogate(start())
    assert {request.headers["authorization"] for request, _ in vllm.requests} == {"Bearer k"}


@pytest.mark.parametrize("values", [(0.0, 0.0), (float("nan"), -0.1), (800.0, -1.0), (-9999.0, -9999.0), (-5.0, -6.0)])
def test_impossible_or_tiny_mass_fails(values):
    with pytest.raises(UpstreamError):
        normalise(dict(zip("AB", values, strict=True)))


def test_letters_that_merge_with_the_cue_are_refused():
    with pytest.raises(UpstreamError, match="no token for A"):
        letter_ids([1, 2], [[1, 100 + number] for number in range(26)])
