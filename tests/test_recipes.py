"""Unmodified clients get scored answers through Demur from llama.cpp's server, which runs a real model."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import openai
import pytest

from tests import programs
from tests.conftest import need, need_program
from tests.doubles.vllm import SMALL_MODEL
from tests.gguf_model import write_gguf
from tests.servers import free_port, running

PAGE = (Path(__file__).parents[1] / "docs" / "recipes.md").read_text()
# The model is too small to think of a call without an example.
CALL = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Rome"}'}}
CONVERSATION = [
    {"role": "user", "content": "What is the weather in Rome?"},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "Sunny."},
    {"role": "user", "content": "What is the weather in Paris?"},
]
CITY = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}
WEATHER = {"type": "function", "function": {"name": "weather", "description": "The weather.", "parameters": CITY}}
# LiteLLM would otherwise fetch its list of prices.
CLIENT_ENVIRONMENT = {"PATH": os.environ["PATH"], "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    program = need_program("llama-server")
    weights, port = tmp_path_factory.mktemp("llama") / "model.gguf", free_port()
    write_gguf(SMALL_MODEL, weights)
    url = f"http://127.0.0.1:{port}"
    template = Path(__file__).with_name("tool_template.jinja")
    command = [program, "-m", weights, "--port", port, "-c", 2048, "-np", 1, "-t", 1, "--chat-template-file", template]
    with running(command, f"{url}/health", stderr=subprocess.DEVNULL):
        yield url
    weights.unlink()


@pytest.fixture
def in_front(llama_server, start, monkeypatch, vllm):
    monkeypatch.setenv("DEMUR_MODELS__MAIN__BASE_URL", f"{llama_server}/v1")
    vllm.letters = {"A": 0.5, "B": 0.5}
    return start('method = "logprobs_mixture"')


def command_for(heading):
    language, code = re.search(rf"## {heading}\n.*?```(\w+)\n(.*?)```", PAGE, re.DOTALL).groups()
    if language == "sh":
        need_program("curl")
        return ["sh", "-c", code]
    if language == "js":
        need(modules := programs.find_node_modules(), "needs Node.js and OpenAI's package for it")
        Path("node_modules").symlink_to(modules)
        return [programs.find("node"), "--input-type=module", "-e", code]
    package = re.search(r"\w+ (\w+)", code)[1]
    need(python := sys.executable if package == "openai" else programs.find_client(package), f"needs {package}")
    return [python, "-c", code]


@pytest.mark.parametrize("heading", re.findall(r"^## (.*)", PAGE, re.MULTILINE))
def test_each_recipe_gets_scored_answers(in_front, heading):
    *command, code = command_for(heading)
    code = code.replace("http://127.0.0.1:8080/", str(in_front.base_url.join("/")))
    ran = subprocess.run([*command, code], env=CLIENT_ENVIRONMENT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    said = re.findall(r"abstain: (true|false)", ran.stdout, re.IGNORECASE)
    counted = re.findall(r'demur_confidence_count\{model="main"\} (\d+)', in_front.get("/metrics").text)
    assert len(said) == max(1, code.count("abstain:"))
    assert counted == [str(len(said))]


@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_call_is_scored_and_its_abstention_waits_for_review(in_front, stream):
    chats = openai.OpenAI(base_url=str(in_front.base_url.join("/v1")), api_key="unused").chat.completions
    asked = {"model": "main", "messages": CONVERSATION, "tools": [WEATHER], "tool_choice": "required", "temperature": 0}
    asked |= {"max_tokens": 40, "parallel_tool_calls": False, "extra_body": {"demur": {"threshold": 1}}}
    if stream:
        *chunks, last = chats.create(**asked, stream=True)
        calls = [call for each in chunks for call in each.choices[0].delta.tool_calls or ()]
    else:
        last = chats.create(**asked)
        calls = last.choices[0].message.tool_calls
    arguments = json.loads("".join(each.function.arguments or "" for each in calls))
    assert arguments["city"] in ("Paris", "Rome")
    assert json.loads(last.demur["answer"]) == arguments
    assert last.demur["abstain"]
    assert in_front.claim()["id"] == last.demur["id"]
