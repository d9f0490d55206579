"""Prompts as token ids, in which a user's text never becomes a special token."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from jinja2 import TemplateError
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from demur.core.errors import UpstreamError
from demur.core.failures import Cause
from demur.core.task import LETTERS, Message
from demur.models.base import Prompt, Settings
from demur.models.letters import LETTER_CUE, letter_ids

_SLOT = "DEMUR_USER_TEXT"


@dataclass(frozen=True, slots=True)
class Encoded:
    """`fixed` holds the tokens that all prompts of a task share."""

    fixed: tuple[int, ...]
    variable: list[int]

    def __len__(self) -> int:
        return len(self.fixed) + len(self.variable)


class Vocabulary:
    def __init__(self, name: str) -> None:
        tokenizer = AutoTokenizer.from_pretrained(name)
        self.end_id: int | None = tokenizer.eos_token_id
        self._literal = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._literal.encode_special_tokens = True
        self._literal.no_truncation()
        self._literal.no_padding()
        starts_with_marker = tokenizer.encode("a")[0] == tokenizer.bos_token_id
        self._start = [tokenizer.bos_token_id] if starts_with_marker else []
        self._tokenizer = tokenizer
        self.letter_ids = letter_ids(self._encode(LETTER_CUE), [self._encode(LETTER_CUE + each) for each in LETTERS])

    def as_text(self, prompt: Prompt) -> Encoded:
        return self._split(self._start, prompt, [])

    def as_chat(self, messages: Sequence[Message], settings: Settings) -> Encoded:
        *earlier, last = messages
        *before_each, before_last, after_last = self._frames([each.role for each in messages])
        history: list[int] = []
        for frame, message in zip(before_each, earlier, strict=True):
            history += frame + self._encode(message.text)
        prompt = Prompt(settings.shared_prefix, last.text.removeprefix(settings.shared_prefix))
        encoded = self._split(history + before_last, prompt, after_last + self._encode(settings.reply_start))
        # A prefix is kept for other requests, so it must hold nothing of this one's conversation.
        return Encoded((), [*encoded.fixed, *encoded.variable]) if earlier else encoded

    def decode(self, ids: list[int]) -> str:
        return str(self._literal.decode(ids))

    def _frames(self, roles: Sequence[str]) -> list[list[int]]:
        """The tokens that the model's chat template puts before, between and after messages of these roles."""
        if not self._tokenizer.chat_template:
            return [self._start, *(self._encode("\n") for _ in roles)]
        try:
            chat = self._tokenizer.apply_chat_template(
                [{"role": role, "content": _SLOT} for role in roles],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        except TemplateError as error:
            raise UpstreamError(Cause.REJECTED, f"its chat template refuses these messages: {error}") from None
        return [self._tokenizer.encode(part, add_special_tokens=False) for part in str(chat).split(_SLOT)]

    def _split(self, before: list[int], prompt: Prompt, after: list[int]) -> Encoded:
        ids = self._encode(prompt.text)
        # The fixed part's last token may merge with what follows it.
        pairs = zip(self._encode(prompt.fixed), ids[:-1], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        return Encoded((*before, *ids[:shared]), ids[shared:] + after)

    def _encode(self, text: str) -> list[int]:
        # Only the batch form lets go of the interpreter lock.
        return list(self._literal.encode_batch_fast([text], add_special_tokens=False)[0].ids)
