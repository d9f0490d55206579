"""Replies of the Responses and Messages APIs, whole or streamed. A test holds them to the SDKs' types."""

import itertools
import json
import re

from starlette.responses import JSONResponse, Response

_numbers = itertools.count(1)
RESPONSE_USAGE = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 10,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 110,
}


def stream_of(events):
    body = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
    return Response(body, media_type="text/event-stream")


def pieces_of(text):
    return re.findall(r"\s*\S+", text)


def embeddings(body):
    texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
    data = [{"object": "embedding", "index": place, "embedding": [1.0, 0.5]} for place in range(len(texts))]
    return JSONResponse(
        {"object": "list", "data": data, "model": body["model"], "usage": {"prompt_tokens": 1, "total_tokens": 1}}
    )


def said(text):
    part = {"type": "output_text", "text": text, "annotations": []}
    return {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [part]}


def function_call(name, arguments):
    return {"id": "fc_1", "type": "function_call", "call_id": f"call_{name}", "name": name, "arguments": arguments}


def response(items, *, stream=False, **fields):
    whole = {"id": f"resp_{next(_numbers)}", "object": "response", "created_at": 1, "model": "some-model-0613"}
    whole |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "completed"}
    whole |= {"output": items, "usage": RESPONSE_USAGE, **fields}
    return stream_of(response_events(whole)) if stream else JSONResponse(whole)


def response_events(whole):
    events = [{"type": "response.created", "response": whole | {"output": [], "status": "in_progress", "usage": None}}]
    for place, item in enumerate(whole["output"]):
        where = {"item_id": item["id"], "output_index": place}
        blank = {name: type(item[name])() for name in ("content", "arguments") if name in item}
        events.append({"type": "response.output_item.added", "output_index": place, "item": item | blank})
        for part in item.get("content", ()):
            within = where | {"content_index": 0}
            events.append({"type": "response.content_part.added", **within, "part": part | {"text": ""}})
            events += (
                {"type": "response.output_text.delta", **within, "delta": each, "logprobs": []}
                for each in pieces_of(part["text"])
            )
            events.append({"type": "response.output_text.done", **within, "text": part["text"], "logprobs": []})
            events.append({"type": "response.content_part.done", **within, "part": part})
        if item["type"] == "function_call":
            events += (
                {"type": "response.function_call_arguments.delta", **where, "delta": each}
                for each in pieces_of(item["arguments"])
            )
        events.append({"type": "response.output_item.done", "output_index": place, "item": item})
    events.append({"type": f"response.{whole['status']}", "response": whole})
    return [each | {"sequence_number": number} for number, each in enumerate(events)]


def message(blocks, *, stream=False, stop_reason="end_turn"):
    whole = {"id": f"msg_{next(_numbers)}", "type": "message", "role": "assistant", "model": "some-model-0613"}
    whole |= {"content": blocks, "stop_reason": stop_reason, "usage": {"input_tokens": 100, "output_tokens": 10}}
    return stream_of(message_events(whole)) if stream else JSONResponse(whole)


def message_events(whole):
    begun = whole | {"content": [], "stop_reason": None, "usage": {"input_tokens": 100, "output_tokens": 1}}
    events = [{"type": "message_start", "message": begun}]
    for place, block in enumerate(whole["content"]):
        blank = {name: type(block[name])() for name in ("text", "input", "citations") if name in block}
        deltas = [{"type": "text_delta", "text": each} for each in pieces_of(block.get("text", ""))]
        deltas += ({"type": "citations_delta", "citation": each} for each in block.get("citations", ()))
        if "input" in block:
            deltas += (
                {"type": "input_json_delta", "partial_json": each} for each in pieces_of(json.dumps(block["input"]))
            )
        events.append({"type": "content_block_start", "index": place, "content_block": block | blank})
        events += ({"type": "content_block_delta", "index": place, "delta": each} for each in deltas)
        events.append({"type": "content_block_stop", "index": place})
    ending = {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": {"output_tokens": 10}}
    return [*events, ending, {"type": "message_stop"}]
