"""Prompts as token ids, in which a user's text never becomes a special token."""

from dataclasses import dataclass
from itertools import takewhile

from tokenizers import Tokenizer
from transformers import AutoTokenizer

from demur.core.task import LETTERS
from demur.models.letters import letter_ids
from demur.signals.prompts import LETTER_CUE, Prompt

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
        self._before_chat, self._after_chat = self._start, self._encode("\n")
        if tokenizer.chat_template:
            chat = tokenizer.apply_chat_template(
                [{"role": "user", "content": _SLOT}], tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
            self._before_chat, self._after_chat = (
                tokenizer.encode(part, add_special_tokens=False) for part in str(chat).split(_SLOT)
            )
        self.letter_ids = letter_ids(self._encode(LETTER_CUE), [self._encode(LETTER_CUE + each) for each in LETTERS])

    def as_text(self, prompt: Prompt) -> Encoded:
        return self._split(self._start, prompt, [])

    def as_chat(self, prompt: Prompt) -> Encoded:
        return self._split(self._before_chat, prompt, self._after_chat + self._encode(prompt.reply_start))

    def decode(self, ids: list[int]) -> str:
        return str(self._literal.decode(ids))

    def _split(self, before: list[int], prompt: Prompt, after: list[int]) -> Encoded:
        ids = self._encode(prompt.text)
        # The fixed part's last token may merge with what follows it.
        shared = sum(takewhile(bool, map(int.__eq__, self._encode(prompt.fixed), ids[:-1])))
        return Encoded((*before, *ids[:shared]), ids[shared:] + after)

    def _encode(self, text: str) -> list[int]:
        # Only the batch form lets go of the interpreter lock.
        return list(self._literal.encode_batch_fast([text], add_special_tokens=False)[0].ids)
