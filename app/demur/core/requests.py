"""What callers send."""

import json
from itertools import accumulate
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    TypeAdapter,
    field_validator,
    model_validator,
)

from demur.core.conversations import ChatMessage, DeclaredTool, Messages, Passages, ResponseFormat
from demur.core.task import MAX_OPTIONS
from demur.core.validation import FieldFaultError, NotBlank, Probability, Storable, StorableSchema, check_storable

MAX_BODY_BYTES = 2**20
MAX_BATCH_ITEMS = 256
MAX_ANSWER_CHARS = 32_768
MAX_METADATA_CHARS = 16_384

Answer = Annotated[str, Field(min_length=1, max_length=MAX_ANSWER_CHARS), Storable, NotBlank]
ShortText = Annotated[str, Field(min_length=1, max_length=200), Storable]


def _fits_as_text(answer: JsonValue) -> JsonValue:
    if _is_longer_as_json(answer, MAX_ANSWER_CHARS):
        raise ValueError(f"it is over {MAX_ANSWER_CHARS} characters as JSON: send less")
    return answer


def _is_longer_as_json(value: Any, limit: int) -> bool:
    """It reads only as far as the limit, so that a huge value is refused quickly."""
    pieces = json.JSONEncoder(ensure_ascii=False, default=repr).iterencode(value)
    try:
        return any(size > limit for size in accumulate(map(len, pieces)))
    except RecursionError:  # `Storable` refuses it for its depth
        return False


JsonAnswer = Annotated[dict[str, JsonValue] | list[JsonValue], Storable, BeforeValidator(_fits_as_text)]
_ANSWER_AS_TEXT: TypeAdapter[str | None] = TypeAdapter(Answer | None)
_ANSWER_AS_JSON: TypeAdapter[Any] = TypeAdapter(JsonAnswer)
_ANSWER_AS_MESSAGE: TypeAdapter[ChatMessage] = TypeAdapter(Annotated[ChatMessage, Storable])
_MESSAGE_FIELDS = {*ChatMessage.model_fields, "name", "annotations", "audio", "reasoning", "reasoning_content"}
_PASSAGES = TypeAdapter(Passages)


def _is_a_message(answer: Any) -> bool:
    is_assistants = isinstance(answer, dict) and answer.get("role") == "assistant"
    return is_assistants and ("tool_calls" in answer or (len(answer) > 1 and answer.keys() <= _MESSAGE_FIELDS))


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class ScoreRequest(_Request):
    """A question or a conversation, and the answer to be scored."""

    question: Annotated[str, Field(min_length=1), Storable, NotBlank] | None = Field(
        default=None, description="What the model was asked. Give this or `messages`."
    )
    messages: Annotated[Messages | None, Storable] = Field(
        default=None, description="The conversation before the answer, as Chat Completions messages."
    )
    choices: Annotated[list[str] | dict[str, str] | None, Storable] = Field(
        default=None,
        description="2 to 200 options, as a list or a letter-to-text object. Without them, lettered lines in "
        "the question are used. With no such lines, or with `[]`, the answer is free text.",
    )
    answer: Answer | JsonAnswer | ChatMessage | None = Field(
        default=None,
        description="Text, a JSON object or array, an assistant's message with its `tool_calls`, or one of the options "
        "by its letter, its text or the model's whole reply. Without it the main model answers.",
    )
    model: ShortText | None = Field(
        default=None, description="The main model. Without it: `default_model` if set, or else the surrogate alone."
    )
    stated_confidence: Probability | None = Field(
        default=None, description="The main model's confidence in `answer`, if you have it. Saves asking."
    )
    context: str | Passages | None = Field(
        default=None, description='What the answer should rest on: a text, or a list of texts or `{"id", "text"}`.'
    )
    tools: Annotated[list[DeclaredTool] | None, StorableSchema] = Field(
        default=None, description="The tools that the model could call, as in Chat Completions."
    )
    response_format: Annotated[ResponseFormat | None, StorableSchema] = Field(
        default=None, description="The JSON that the model was asked for, as in Chat Completions."
    )
    metadata: Annotated[dict[str, JsonValue], Storable] | None = Field(
        default=None, description="Your own tags. They come back with the decision and go to no model."
    )
    threshold: Probability | None = Field(default=None, description="A threshold for this request alone.")

    @model_validator(mode="after")
    def _asks_one_way(self) -> Self:
        if self.question is None and self.messages is None:
            raise FieldFaultError("question", "it is required: add it, or send `messages`")
        if self.question is not None and self.messages is not None:
            raise FieldFaultError("messages", "it takes the place of `question`: send only one of them")
        return self

    @field_validator("answer", mode="wrap")
    @classmethod
    def _answer_is_text_or_json(cls, answer: Any, _: object) -> Any:
        """A union would complain once for each of its forms."""
        if isinstance(answer, ChatMessage) or _is_a_message(answer):
            return _ANSWER_AS_MESSAGE.validate_python(answer)
        shape = _ANSWER_AS_JSON if isinstance(answer, dict | list) else _ANSWER_AS_TEXT
        return shape.validate_python(answer, strict=True)

    @field_validator("context", mode="wrap")
    @classmethod
    def _context_is_text_or_passages(cls, context: Any, _: object) -> Any:
        check_storable(context)
        if isinstance(context, list):
            return _PASSAGES.validate_python(context)
        if context is None or isinstance(context, str):
            return context
        raise ValueError('give a text, or a list of passages: texts, or objects with "id" and "text"')

    @field_validator("choices", mode="before")
    @classmethod
    def _options_are_text(cls, choices: Any) -> Any:
        """Say it once, where a union would complain for each of its forms."""
        if isinstance(choices, list | dict) and len(choices) > MAX_OPTIONS:
            raise ValueError(f"give 2 to {MAX_OPTIONS} options, or none for free text; got {len(choices)}")
        texts = choices.values() if isinstance(choices, dict) else choices
        if choices is None or (isinstance(choices, list | dict) and all(isinstance(each, str) for each in texts)):
            return choices
        raise ValueError('give strings in a list, as in ["4", "5"], or by letter, as in {"A": "4", "B": "5"}')

    @field_validator("metadata", mode="before")
    @classmethod
    def _metadata_is_small(cls, metadata: Any) -> Any:
        if _is_longer_as_json(metadata, MAX_METADATA_CHARS):
            raise ValueError(f"it is over {MAX_METADATA_CHARS} characters as JSON: send less")
        return metadata


class BatchRequest(_Request):
    """Each item is a request to `/score`. A bad item fails alone."""

    items: list[Any] = Field(max_length=MAX_BATCH_ITEMS)
