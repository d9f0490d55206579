"""Servers for bench/gateway.py: upstreams that do no work, and the floor that the gateway is held against."""

import asyncio
import json
import math
import os
from contextlib import asynccontextmanager

import aiohttp
from fastapi import FastAPI, Request

DELAY_S = float(os.environ.get("UPSTREAM_DELAY_S", "0"))

_CHAT = {"choices": [{"message": {"content": "Confidence: 0.9"}, "finish_reason": "stop"}], "usage": {}}
_LETTERS = {f"token_id:{ord(letter)}": math.log(0.7 if letter == "C" else 0.1) for letter in "ABCD"}


def _reply(path, body):
    if path == "/v1/chat/completions":
        return _CHAT
    if path == "/v1/completions":
        count = 1 if isinstance(body["prompt"], str) else len(body["prompt"])
        return {"choices": [{"index": index, "logprobs": {"top_logprobs": [_LETTERS]}} for index in range(count)]}
    return {"tokens": list(map(ord, body["prompt"]))} if path == "/tokenize" else {"data": [{"id": "stand-in"}]}


async def upstreams(scope, receive, send):
    content, more = b"", True
    while more:
        message = await receive()
        content, more = content + message.get("body", b""), message.get("more_body")
    if DELAY_S and scope["path"].endswith("completions"):
        await asyncio.sleep(DELAY_S)
    reply = json.dumps(_reply(scope["path"], json.loads(content or "null"))).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": reply})


@asynccontextmanager
async def _session(app):
    async with aiohttp.ClientSession(os.environ["UPSTREAM_URL"], connector=aiohttp.TCPConnector(limit=0)) as session:
        app.state.session = session
        yield


floor = FastAPI(lifespan=_session)


@floor.get("/readyz")
async def ready():
    return {}


@floor.post("/score")
async def score(request: Request):
    async def call(path, body):
        async with floor.state.session.post(path, json=body) as response:
            return await response.json()

    question = (await request.json())["question"]
    await asyncio.gather(
        call("/v1/chat/completions", {"messages": [{"role": "user", "content": question}]}),
        call("/v1/completions", {"prompt": question}),
    )
    return {"confidence": 0.82}
