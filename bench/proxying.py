"""The parts of bench.gateway that put Demur in front of a model, beside LiteLLM's proxy and a bare relay."""

import asyncio
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import aiohttp

from bench.load import rates
from bench.servers import STAND_INS, Server, demur, memory_mb, program, stand_in

PATH = "/v1/chat/completions"
LITELLM = Path(__file__).parents[1] / ".tools" / "litellm" / "bin" / "litellm"
HEADERS = {"authorization": "Bearer sk-of-the-benchmark"}
STREAMED = {"model": "main", "messages": [{"role": "user", "content": "Which gas do plants take in?"}], "stream": True}
ON_EACH_PROTOCOL = {
    PATH: STREAMED,
    "/v1/responses": {"model": "main", "input": STREAMED["messages"], "stream": True},
    "/v1/messages": STREAMED | {"model": "claude", "max_tokens": 99},
}
FIRST_TOKENS = 100
OPEN_STREAMS = 1000


@contextmanager
def litellm(upstreams: Server) -> Iterator[Server]:
    """One worker, with no guardrail, database or callback."""
    model = {"model": "openai/main", "api_base": f"{upstreams.url}/v1", "api_key": "unused"}
    claude = model | {"model": "anthropic/main", "api_base": upstreams.url}
    settings = {
        "model_list": [
            {"model_name": "main", "litellm_params": model},
            {"model_name": "claude", "litellm_params": claude},
        ],
        "general_settings": {"master_key": HEADERS["authorization"].removeprefix("Bearer ")},
    }
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "litellm.yaml").write_text(json.dumps(settings))
        command = [str(LITELLM), "--config", str(path), "--host", "127.0.0.1"]
        with program(command, "/health/liveliness", {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}) as running:
            yield running


@contextmanager
def proxies(upstreams: Server) -> Iterator[dict[str, Server]]:
    config = STAND_INS.format(url=upstreams.url)
    claude = f'\n[models.claude]\nprovider = "anthropic"\nbase_url = "{upstreams.url}"\njudge_when = "never"'
    with ExitStack() as stack:
        servers = {
            "Demur": stack.enter_context(demur(config + claude)),
            "Demur by logprobs": stack.enter_context(demur(f'{config}method = "logprobs"{claude}')),
            "bare relay": stack.enter_context(stand_in("floor", UPSTREAM_URL=upstreams.url)),
        }
        if LITELLM.exists():
            servers["LiteLLM"] = stack.enter_context(litellm(upstreams))
        else:
            print("LiteLLM is left out: `python -m tests.programs` fetches it")
        yield servers


def proxy() -> None:
    with stand_in("upstreams") as upstreams, proxies(upstreams) as servers:
        for path in ON_EACH_PROTOCOL:
            waits = asyncio.run(_first_tokens({"direct": upstreams, **servers}, path))
            for name in servers:
                print(f"{name}, {path}: adds {waits[name] - waits['direct']:.2f} ms to the first token, at the median")
        for name, rate in rates(servers, 64, PATH).items():
            print(f"{name}, whole replies on 64 connections: {rate}")


def streams() -> None:
    with (
        stand_in("upstreams", TOKEN_DELAY_S="1") as upstreams,
        demur(STAND_INS.format(url=upstreams.url)) as gateway,
    ):
        most_open, scored = asyncio.run(_hold_streams(gateway))
        print(f"{most_open} streams open at once, {scored} scored: peak {memory_mb(gateway, 'VmHWM'):.0f} MB")


async def _first_tokens(servers: dict[str, Server], path: str) -> dict[str, float]:
    waits: dict[str, list[float]] = {name: [] for name in servers}
    async with aiohttp.ClientSession(headers=HEADERS, raise_for_status=True) as session:
        for _ in range(FIRST_TOKENS):
            for name, server in servers.items():
                await asyncio.sleep(0.01)  # lets the last one finish its bookkeeping
                started = time.perf_counter()
                async with session.post(server.url + path, json=ON_EACH_PROTOCOL[path]) as response:
                    while b"Plants" not in await response.content.readline():
                        assert not response.content.at_eof(), f"{name} gave no token"
                    waits[name].append(1000 * (time.perf_counter() - started))
                    await response.read()
    return {name: median(each) for name, each in waits.items()}


async def _hold_streams(gateway: Server) -> tuple[int, int]:
    open_now = most_open = 0

    async def is_scored(number: int) -> bool:
        nonlocal open_now, most_open
        messages = [{"role": "user", "content": f"Question {number}. {'Some words of context. ' * 100}"}]
        async with session.post(gateway.url + PATH, json=STREAMED | {"messages": messages}) as response:
            open_now += 1
            most_open = max(most_open, open_now)
            *_, last, _ = (await response.text()).strip().split("\n\n")
            open_now -= 1
        return json.loads(last.removeprefix("data: "))["demur"]["id"] is not None

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), raise_for_status=True) as session:
        scored = await asyncio.gather(*map(is_scored, range(OPEN_STREAMS)))
    return most_open, sum(scored)
