"""The OpenAI and Anthropic adapters, against llama.cpp's server running a real model."""

import subprocess

import pytest

from tests.conftest import need_program
from tests.doubles.vllm import SMALL_MODEL
from tests.gguf_model import write_gguf
from tests.servers import free_port, running
from tests.test_scoring import metric


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    program = need_program("llama-server")
    weights, port = tmp_path_factory.mktemp("llama") / "model.gguf", free_port()
    write_gguf(SMALL_MODEL, weights)
    # The model is too small to keep to the form by itself. The grammar leaves the choices to it.
    grammar = r'root ::= "Answer: (" [A-D] ")\nConfidence: 0." [0-9]'
    command = [program, "-m", weights, "--port", port, "-c", 1024, "-np", 1, "-t", 1, "--api-key", "right"]
    url = f"http://127.0.0.1:{port}"
    with running([*command, "--grammar", grammar], f"{url}/health", stderr=subprocess.DEVNULL):
        yield url
    weights.unlink()


@pytest.fixture(params=["openai", "anthropic"])
def connect(request, llama_server, start, monkeypatch):
    def gateway(key="right", max_tokens=40):
        monkeypatch.setenv("DEMUR_MODELS__MAIN__BASE_URL", f"{llama_server}/v1")
        monkeypatch.setenv("LLAMA_KEY", key)
        return start(f'api_key_env = "LLAMA_KEY"\nprofile.max_tokens = {max_tokens}', provider=request.param)

    return gateway


def test_a_real_reply_is_scored(connect):
    gateway = connect()
    decision = gateway.score()
    assert (decision["method"], decision["degraded"]) == ("mixture", [])
    assert metric(gateway, "demur_upstream_tokens_total", upstream="model:main", direction="output") > 5


def test_a_reply_cut_off(connect):
    assert connect(max_tokens=3).score(503)["degraded"][0]["cause"] == "truncated"


def test_a_wrong_key(connect):
    assert connect(key="wrong").score(503)["degraded"][0]["cause"] == "unauthorized"


def test_a_prompt_too_long(connect):
    assert "too long for some-model" in connect().score(422, context="word " * 1200)["detail"]
