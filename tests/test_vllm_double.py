"""The double, with the recorded model behind it, must answer as the recorded vLLM server did."""

import json

import httpx
import pytest
import torch
from transformers import AutoModelForCausalLM

from tests.doubles.vllm import SMALL_MODEL

EXCHANGES = """allowed_token_ids batch err_bad_type err_ids_without_logprobs err_token_id_out_of_vocab err_too_long
    err_too_many_logprobs err_unknown_model health logprob_token_ids logprob_token_ids_26 logprobs models token_prompt
    tokenize unknown_field"""


@pytest.fixture(scope="module")
def network():
    model = AutoModelForCausalLM.from_pretrained(SMALL_MODEL, dtype=torch.float32)
    return lambda ids: dict(enumerate(model(torch.tensor([ids])).logits[0, -1].log_softmax(-1).tolist()))


def assert_agrees(ours, recorded, key=None):
    """Whatever the double says, the recording says too."""
    if key == "top_logprobs":
        assert ours[0] == pytest.approx(recorded[0], abs=0.5)  # the recording was made in bf16
    elif key == "message":
        assert recorded.startswith(ours)
    elif isinstance(ours, dict):
        for name, value in ours.items():
            assert_agrees(value, recorded[name], name)
    elif isinstance(ours, list):
        for pair in zip(ours, recorded, strict=True):
            assert_agrees(*pair)
    else:
        assert ours == recorded


@pytest.mark.parametrize("name", EXCHANGES.split())
def test_the_double_agrees_with_the_recording(reference, vllm, network, name):
    exchange = json.loads((reference / "vllm-wire" / f"{name}.json").read_bytes())
    request, recorded = exchange["request"], exchange["response"]
    vllm.network = network
    response = httpx.request(request["method"], vllm.url + request["path"], json=request["body"], timeout=60)
    assert (response.status_code, response.headers.get("content-type")) == (
        recorded["status"],
        recorded["content_type"],
    )
    assert_agrees((response.content and response.json()) or "", recorded["body"])


def test_a_dead_engine_as_recorded_is_a_failed_signal(reference, gateway, vllm):
    recorded = json.loads((reference / "vllm-wire" / "err_engine_dead_500.json").read_bytes())["response"]
    gateway.get("/readyz")
    vllm.fail(recorded["status"], recorded["body"], times=3)
    (failure,) = gateway.score(answer="C")["degraded"]
    assert (failure["cause"], "EngineCore" in failure["detail"]) == ("server_error", True)
