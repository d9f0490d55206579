import asyncio
import json
import math
import re
import threading

from starlette.responses import JSONResponse, StreamingResponse

from tests.doubles import vendors
from tests.doubles.scripted import Scripted

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}
USUAL_REPLY = "Answer: (C)\nConfidence: 0.9"
ENVELOPE = {"id": "chatcmpl-1", "created": 1, "model": "some-model-0613"}


def event(document):
    return f"data: {json.dumps(document)}\n\n"


def chunk(delta, ending=None, index=0, **more):
    choice = {"index": index, "delta": delta, "finish_reason": ending, **more}
    return ENVELOPE | {"object": "chat.completion.chunk", "choices": [choice]}


def verdict(confidence, *parts):
    """A judge's reply, with these confidences for the first parts. It quotes nothing, and finds no fault."""
    blank = {"quotes": [], "calculation": "", "verdict": "general_knowledge", "problem": ""}
    judged = [{"part": number, **blank, "confidence": each} for number, each in enumerate(parts, 1) if each is not None]
    return json.dumps({"reasoning": "", "parts": judged, "findings": [], "confidence": confidence})


def asks_a_judge(body):
    return "THE ANSWER TO CHECK" in str(body)


def agreeable(body):
    """The usual reply, or a judge's where one is asked for."""
    return verdict(0.9) if asks_a_judge(body) else USUAL_REPLY


class ChatDouble(Scripted):
    """Speaks Chat Completions, Responses, Messages and embeddings.

    `reply` is a text, or a function from the request to one.
    Each word is a token of `token_probability`. A stream waits after its first word until `flowing` is set.
    """

    def reset(self):
        super().reset()
        self.reply = USUAL_REPLY
        self.ending = "stop"
        self.token_probability = 0.9
        self.flowing = threading.Event()
        self.flowing.set()
        self.open_streams = set()

    def prompts(self):
        return [body["messages"][0]["content"] for _, body in self.requests]

    def respond(self, path, body):
        if path.endswith("/embeddings"):
            return vendors.embeddings(body)
        text = self.reply(body) if callable(self.reply) else self.reply
        if path.endswith("/v1/messages"):
            thinking = {"type": "thinking", "thinking": "Answer: (A)\nConfidence: 0.1", "signature": ""}
            stop_reason = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}[self.ending]
            blocks = [thinking, *([{"type": "text", "text": text}] if text else [])]
            return vendors.message(blocks, stream=body.get("stream"), stop_reason=stop_reason)
        if path.endswith("/responses"):
            return vendors.response([vendors.said(text)], stream=body.get("stream"))
        words = re.findall(r"\s*\S+", text or "")
        if body.get("stream"):
            return StreamingResponse(self._stream(words, body), media_type="text/event-stream")
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": self.ending}
        choices = [choice | self._logprobs(words, body)]
        return JSONResponse(ENVELOPE | {"object": "chat.completion", "choices": choices, "usage": USAGE})

    async def _stream(self, words, body):
        self.open_streams.add(mine := object())
        try:
            yield event(chunk({"role": "assistant", "content": ""}))
            for word in words:
                yield event(chunk({"content": word}, **self._logprobs([word], body)))
                while not self.flowing.is_set():  # noqa: ASYNC110 - set from another thread
                    await asyncio.sleep(0.01)
            yield event(chunk({}, self.ending))
            if body.get("stream_options", {}).get("include_usage"):
                yield event(chunk({}) | {"choices": [], "usage": USAGE})
            yield "data: [DONE]\n\n"
        finally:
            self.open_streams.discard(mine)

    def _logprobs(self, words, body):
        tokens = [{"token": each, "logprob": math.log(self.token_probability), "top_logprobs": []} for each in words]
        return {"logprobs": {"content": tokens}} if body.get("logprobs") else {}
