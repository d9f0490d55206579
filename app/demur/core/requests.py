"""What callers send."""

import json
from contextlib import suppress
from itertools import accumulate
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator

from demur.core.task import MAX_OPTIONS
from demur.core.validation import NotBlank, Probability, Storable

MAX_BODY_BYTES = 2**20
MAX_BATCH_ITEMS = 256
MAX_ANSWER_CHARS = 32_768
MAX_METADATA_CHARS = 16_384

Answer = Annotated[str, Field(min_length=1, max_length=MAX_ANSWER_CHARS), Storable, NotBlank]
ShortText = Annotated[str, Field(min_length=1, max_length=200), Storable]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class ScoreRequest(_Request):
    """A question, and the answer to be scored."""

    question: Annotated[str, Field(min_length=1), Storable, NotBlank]
    choices: Annotated[list[str] | dict[str, str] | None, Storable] = Field(
        default=None,
        description="2 to 200 options, as a list or a letter-to-text object. Without them, lettered lines in "
        "the question are used. With no such lines, or with `[]`, the answer is free text.",
    )
    answer: Answer | None = Field(
        default=None,
        description="A letter, an option's text or the model's whole reply. Without it the main model answers.",
    )
    model: ShortText | None = Field(
        default=None, description="The main model. Without it: `default_model` if set, or else the surrogate alone."
    )
    stated_confidence: Probability | None = Field(
        default=None, description="The main model's confidence in `answer`, if you have it. Saves asking."
    )
    context: Annotated[str, Storable] | None = Field(default=None, description="A passage that the question rests on.")
    metadata: Annotated[dict[str, JsonValue], Storable] | None = Field(
        default=None, description="Your own tags. They come back with the decision and go to no model."
    )
    threshold: Probability | None = Field(default=None, description="A threshold for this request alone.")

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
        """Before any other check, and only as far as the limit, so that a huge one is refused quickly."""
        pieces = json.JSONEncoder(ensure_ascii=False, default=repr).iterencode(metadata)
        with suppress(RecursionError):  # its depth is checked next
            if any(size > MAX_METADATA_CHARS for size in accumulate(map(len, pieces))):
                raise ValueError(f"it is over {MAX_METADATA_CHARS} characters as JSON: send less")
        return metadata


class BatchRequest(_Request):
    """Each item is a request to `/score`. A bad item fails alone."""

    items: list[Any] = Field(max_length=MAX_BATCH_ITEMS)


class LabelRequest(_Request):
    """Give `correct` or `gold`."""

    correct: bool | None = None
    gold: Answer | None = Field(default=None, description="The right answer: a letter or a text.")
    correction: Answer | None = Field(default=None, description="For free text, what the answer should have been.")
    lease: ShortText | None = Field(default=None, description="From the claim, if this is a reviewer's verdict.")
    reviewer: ShortText | None = Field(default=None, description="Who gives the verdict.")
    overrule: bool = Field(default=False, description="Replace a label that says otherwise. Reviewers only.")


class QueueRequest(_Request):
    model: ShortText | None = Field(default=None, description="Only this model's items.")


class ClaimRequest(QueueRequest):
    reviewer: ShortText | None = Field(default=None, description="Who claims it.")


class LeaseRequest(_Request):
    lease: ShortText
