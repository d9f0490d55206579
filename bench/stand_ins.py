"""Upstreams that do no work, and the floor that the gateway is held against."""

import asyncio
import json
import math
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from fastapi import FastAPI, Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

DELAY_S = float(os.environ.get("UPSTREAM_DELAY_S", "0"))
TOKEN_DELAY_S = float(os.environ.get("TOKEN_DELAY_S", "0.002"))
KEEPS_TRANSCRIPT = "UPSTREAM_TRANSCRIPT" in os.environ

# The shortest reply that each kind of prompt allows, by a phrase that marks the prompt.
_REPLIES = {
    "THE ANSWER TO CHECK": '{"parts": [], "findings": [], "confidence": 0.9}',
    '{"verdict":': '{"verdict": "right", "confidence": 0.9}',
    '{"answer":': '{"answer": "C", "confidence": 0.9}',
}
_REPLIES |= {"True or False:": "True", "Proposed Answer:": "Correct", "": "C"}
_LETTERS = {f"token_id:{ord(letter)}": math.log(0.7 if letter == "C" else 0.1) for letter in "ABCD"}
_STREAMED = "Plants take in carbon dioxide through their leaves, and use it with water and light to make sugar."
_ENVELOPE = {"id": "chatcmpl-1", "created": 1, "model": "main"}
_transcript: list[tuple[str, str]] = []


def _chat(body: dict[str, Any]) -> object:
    prompt = "\n".join(message["content"] for message in body["messages"])
    reply = next(reply for phrase, reply in _REPLIES.items() if phrase in prompt)
    if KEEPS_TRANSCRIPT:
        _transcript.append((prompt, reply))
    choice = {"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
    return _ENVELOPE | {"choices": [choice | _logprobs(reply, body)]}


def _logprobs(token: str, body: dict[str, Any]) -> dict[str, Any]:
    entry = {"token": token, "logprob": -0.1, "top_logprobs": []}
    return {"logprobs": {"content": [entry]}} if body.get("logprobs") else {}


def _events(path: str, body: dict[str, Any]) -> list[dict[str, Any]]:
    """The fewest that each protocol allows."""
    words = [f"{word} " for word in _STREAMED.split()]
    if path == "/v1/responses":
        item = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed"}
        content = [{"type": "output_text", "text": "".join(words), "annotations": []}]
        whole = {
            "id": "resp_1",
            "created_at": 1,
            "model": "main",
            "status": "completed",
            "output": [item | {"content": content}],
        }
        delta = {"type": "response.output_text.delta", "item_id": "msg_1", "output_index": 0, "content_index": 0}
        return [*(delta | {"delta": word} for word in words), {"type": "response.completed", "response": whole}]
    if path == "/v1/messages":
        usage = {"input_tokens": 1, "output_tokens": 1}
        return [
            {"type": "message_start", "message": {"id": "msg_1", "model": "main", "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            *(
                {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}}
                for word in words
            ),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]
    choices = [
        *({"delta": {"content": word}, **_logprobs(word, body)} for word in words),
        {"delta": {}, "finish_reason": "stop"},
    ]
    return [_ENVELOPE | {"object": "chat.completion.chunk", "choices": [{"index": 0, **each}]} for each in choices]


async def _stream(path: str, body: dict[str, Any], send: Send) -> None:
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]})
    for event in _events(path, body):
        written = (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        await send({"type": "http.response.body", "body": written.encode(), "more_body": True})
        await asyncio.sleep(TOKEN_DELAY_S)
    await send({"type": "http.response.body", "body": b"data: [DONE]\n\n" if path.endswith("completions") else b""})


def _reply(path: str, body: dict[str, Any]) -> object:
    if path == "/v1/chat/completions":
        return _chat(body)
    if path == "/transcript":
        return [_transcript.pop() for _ in range(len(_transcript))]
    if path == "/v1/completions":
        texts = body["prompt"]
        count = len(texts) if isinstance(texts, list) and isinstance(texts[0], str) else 1
        return {"choices": [{"index": index, "logprobs": {"top_logprobs": [_LETTERS]}} for index in range(count)]}
    return {"tokens": list(map(ord, body["prompt"]))} if path == "/tokenize" else {"data": [{"id": "stand-in"}]}


async def upstreams(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] != "http":
        return
    content, more = b"", True
    while more:
        message = await receive()
        content, more = content + message.get("body", b""), message.get("more_body", False)
    if DELAY_S and scope["path"].endswith("completions"):
        await asyncio.sleep(DELAY_S)
    body = json.loads(content or "{}")
    if body.get("stream"):
        await _stream(scope["path"], body, send)
        return
    reply = json.dumps(_reply(scope["path"], body)).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": reply})


@asynccontextmanager
async def _session(app: FastAPI) -> AsyncIterator[None]:
    async with aiohttp.ClientSession(os.environ["UPSTREAM_URL"], connector=aiohttp.TCPConnector(limit=0)) as session:
        app.state.session = session
        yield


floor = FastAPI(lifespan=_session)


@floor.get("/readyz")
async def ready() -> dict[str, str]:
    return {}


@floor.post("/score", response_model=None)  # FastAPI would otherwise validate the reply against the annotation
async def score(request: Request) -> dict[str, float]:
    async def call(path: str, body: object) -> object:
        async with floor.state.session.post(path, json=body) as response:
            return await response.json()

    question = (await request.json())["question"]
    await asyncio.gather(
        call("/v1/chat/completions", {"messages": [{"role": "user", "content": question}]}),
        call("/v1/completions", {"prompt": question}),
    )
    return {"confidence": 0.82}


@floor.post("/v1/{route:path}")
async def relay(request: Request) -> Response:
    headers = {"content-type": "application/json"}
    reply = await floor.state.session.post(request.url.path, data=await request.body(), headers=headers)
    if reply.content_type == "text/event-stream":
        return StreamingResponse(reply.content.iter_any(), media_type=reply.content_type)
    return Response(await reply.read(), media_type=reply.content_type)
