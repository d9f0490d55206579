from starlette.responses import JSONResponse

from tests.doubles.scripted import Scripted


class ChatDouble(Scripted):
    """Speaks Chat Completions and Messages. `reply` is a text, or a function from the request to one."""

    def reset(self):
        super().reset()
        self.reply = "Answer: (C)\nConfidence: 0.9"
        self.ending = "stop"

    def prompts(self):
        return [body["messages"][0]["content"] for _, body in self.requests]

    def respond(self, path, body):
        text = self.reply(body) if callable(self.reply) else self.reply
        if path.endswith("/v1/messages"):
            thinking = {"type": "thinking", "thinking": "Answer: (A)\nConfidence: 0.1", "signature": ""}
            stop_reason = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}[self.ending]
            return JSONResponse(
                {
                    "type": "message",
                    "content": [thinking, *([{"type": "text", "text": text}] if text else [])],
                    "stop_reason": stop_reason,
                    "usage": {"input_tokens": 100, "output_tokens": 10},
                }
            )
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": self.ending}
        return JSONResponse({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})
