"""vLLM's HTTP interface over a real tokenizer. test_vllm_double.py holds it to recorded exchanges."""

import math
from functools import cache

from huggingface_hub import hf_hub_download
from starlette.responses import JSONResponse, Response
from tokenizers import Tokenizer

from tests.doubles.scripted import Scripted

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_MODEL_LEN = 2048
MAX_LOGPROBS = 20


@cache
def tokenizer():
    return Tokenizer.from_file(hf_hub_download(SMALL_MODEL, "tokenizer.json"))


class RefusalError(Exception):
    def __init__(self, message, param, status=400, kind="BadRequestError"):
        error = {"message": message, "type": kind, "param": param, "code": status}
        self.response = JSONResponse({"error": error}, status)


class VllmDouble(Scripted):
    """`letters` gives the next token's probabilities, as a mapping or a function of the prompt's text.

    A `network` (token ids → log-probabilities by id) puts a real model there instead. A field named in
    `ignores` is passed over, as an older server passes over what it does not know.
    """

    def reset(self):
        super().reset()
        self.letters = {"A": 0.09, "B": 0.09, "C": 0.63, "D": 0.09}
        self.network = None
        self.ignores = set()
        self.prompts_read = []

    def respond(self, path, body):
        try:
            if body and body["model"] != SMALL_MODEL:
                message = f"The model `{body['model']}` does not exist. Valid aliases: {SMALL_MODEL}."
                raise RefusalError(message, "model", 404, "NotFoundError")
            match path:
                case "/health":
                    return Response()
                case "/metrics":  # two of vLLM's names, for a queue that is always empty
                    return Response(
                        "vllm:num_requests_waiting 0\nvllm:num_requests_running 0\n", media_type="text/plain"
                    )
                case "/v1/models":
                    model = {"id": SMALL_MODEL, "object": "model", "max_model_len": MAX_MODEL_LEN}
                    return JSONResponse({"object": "list", "data": [model]})
                case "/tokenize":
                    return JSONResponse(self._tokenize(body))
                case "/v1/completions":
                    return JSONResponse(self._complete({key: body[key] for key in body.keys() - self.ignores}))
            return JSONResponse({"detail": "Not Found"}, 404)
        except RefusalError as refusal:
            return refusal.response

    def _tokenize(self, body):
        encoding = tokenizer().encode(body["prompt"], add_special_tokens=body.get("add_special_tokens", True))
        names = encoding.tokens if body.get("return_token_strs") else None
        return {"count": len(encoding), "max_model_len": MAX_MODEL_LEN, "tokens": encoding.ids, "token_strs": names}

    def _complete(self, body):
        self._check(body)
        given = body["prompt"]
        prompts = [given] if isinstance(given, str) or isinstance(given[0], int) else given
        prompts = [tokenizer().encode(each).ids if isinstance(each, str) else each for each in prompts]
        if max(map(len, prompts)) > MAX_MODEL_LEN:
            raise RefusalError(f"This model's maximum context length is {MAX_MODEL_LEN} tokens.", "input_tokens")
        if max(map(len, prompts)) == MAX_MODEL_LEN:
            raise RefusalError("max_tokens must be at least 1, got 0. (parameter=max_tokens, value=0)", "max_tokens")
        self.prompts_read += prompts
        return {
            "object": "text_completion",
            "choices": [{"index": index, "logprobs": self._logprobs(ids, body)} for index, ids in enumerate(prompts)],
            "usage": {"prompt_tokens": sum(map(len, prompts)), "completion_tokens": len(prompts)},
        }

    def _check(self, body):
        wanted = body.get("logprob_token_ids")
        if not isinstance(body["prompt"], str | list):
            raise RefusalError("4 validation errors", "body.prompt", kind="Bad Request")
        if wanted and body.get("logprobs") is None:
            raise RefusalError("when using `logprob_token_ids`, `logprobs` must be set.", "logprob_token_ids")
        if wanted and max(wanted) >= tokenizer().get_vocab_size():
            raise RefusalError(f"token_id(s) {wanted} in logprob_token_ids contain out-of-vocab", "logprob_token_ids")
        if not wanted and body.get("logprobs", 0) > MAX_LOGPROBS:
            raise RefusalError(f"Requested sample logprobs of {body['logprobs']}", "logprobs")

    def _logprobs(self, ids, body):
        values = self.network(ids) if self.network else self._scripted(ids)
        ranked = sorted(values, key=values.get, reverse=True)
        sampled = max(body.get("allowed_token_ids") or ranked[:1], key=lambda each: values.get(each, -9999.0))
        shown = [sampled, *(body.get("logprob_token_ids") or ranked[: body["logprobs"]])]

        def name(token):
            as_id = body.get("return_tokens_as_token_ids")
            return f"token_id:{token}" if as_id else tokenizer().decode([token], skip_special_tokens=False)

        return {"tokens": [name(sampled)], "top_logprobs": [{name(each): values.get(each, -9999.0) for each in shown}]}

    def _scripted(self, ids):
        letters = self.letters(tokenizer().decode(ids)) if callable(self.letters) else self.letters
        values = {tokenizer().token_to_id(letter): math.log(each) for letter, each in letters.items() if each}
        others = range(1000, 1000 + MAX_LOGPROBS)
        return values | dict.fromkeys(others, math.log(max(1e-9, 1 - sum(letters.values())) / len(others)))
