"""Real clients through Demur: the recipes against a model with a planted fault, and each protocol against llama.cpp."""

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
from tests.doubles.chat import asks_a_judge, verdict
from tests.doubles.vllm import SMALL_MODEL
from tests.gguf_model import write_gguf
from tests.servers import free_port, running
from tests.test_protocols import RIGHT, WRONG, Chats, Messages, RawResponses

PAGE = (Path(__file__).parents[1] / "docs" / "proxy.md").read_text().partition("## Recipes")[2]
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
# LiteLLM would otherwise fetch its list of prices, and the Agents SDK send its traces to OpenAI.
CLIENT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}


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
    package = next((each for each in programs.CLIENTS if re.search(rf"(?:from|import) {each}\b", code)), None)
    need(python := programs.find_client(package) if package else sys.executable, f"needs {package}")
    return [python, "-c", code]


@pytest.mark.parametrize("heading", re.findall(r"^### (.*)", PAGE, re.MULTILINE))
def test_each_recipes_user_sees_the_mended_answer(serve, checker, chat, heading):
    chat.reply = lambda body: verdict(0.9) if asks_a_judge(body) else RIGHT if "did not pass" in str(body) else WRONG
    models = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1].replace(
        "retries", f'base_url = "{chat.url}/v1"\nretries'
    )
    Path("demur.toml").write_text(models + checker)
    gateway = serve(Path("demur.toml"))
    *command, code = command_for(heading)
    code = code.replace("http://127.0.0.1:8080", str(gateway.base_url).rstrip("/"))
    ran = subprocess.run([*command, code], env=CLIENT_ENVIRONMENT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    requests, shown = 1 if command[0] == "sh" else 2, ran.stdout.partition('"demur"')[0]
    assert re.findall(r"abstain: (true|false)", shown.lower()) == ["false"] * requests
    assert (shown.count(RIGHT), shown.count(WRONG)) == (requests, 0)
    assert f'outcome="mended"}} {requests}.0' in gateway.get("/metrics").text


@pytest.mark.parametrize("client", [Chats, RawResponses, Messages])
@pytest.mark.parametrize("stream", [False, True])
def test_a_real_servers_reply_is_read_on_every_protocol(llama_server, start, monkeypatch, checker, client, stream):
    monkeypatch.setenv("DEMUR_MODELS__MAIN__BASE_URL", f"{llama_server}/v1")
    limits = "profile.extra_body = {max_tokens = 12, max_output_tokens = 12, temperature = 0}"
    text, decision, tokens = client(start(f'judge_when = "never"\n{limits}\n{checker}')).ask(stream)
    assert text.strip()
    assert decision["answer"] == text
    assert 0 < tokens <= 12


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
