"""The documents that cross the HTTP interface."""

import json
from contextlib import suppress
from itertools import accumulate
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, field_validator

from demur.core.evidence import Failure, Statement
from demur.core.task import MAX_OPTIONS
from demur.core.validation import NotBlank, Probability, Storable
from demur.policies.policy import Guarantee, Reason
from demur.reading.replies import MAX_REPLY_CHARS

MAX_BODY_BYTES = 2**20
MAX_BATCH_ITEMS = 256
MAX_METADATA_CHARS = 16_384


Answer = Annotated[str, Field(min_length=1, max_length=MAX_REPLY_CHARS), Storable, NotBlank]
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


class Signals(BaseModel):
    """The two numbers that were mixed, and the evidence behind them."""

    linguistic: float | None
    surrogate: float | None
    surrogates: dict[str, dict[str, float]]
    opinions: dict[str, Statement]
    samples: list[Statement]


class Decision(BaseModel):
    """How far to trust one answer. It is accepted when `abstain` is false."""

    id: str
    model: str | None
    answer: str
    answer_text: str
    confidence: float
    abstain: bool
    reason: Reason | None
    threshold: float
    method: str
    alpha: float | None
    signals: Signals
    degraded: list[Failure]
    guarantee: Guarantee | None
    metadata: dict[str, JsonValue] | None = None


class Label(BaseModel):
    """A verdict on an answer."""

    correct: bool
    gold: str | None
    correction: str | None
    given_by: str
    role: Literal["reviewer", "application"]
    created_at: AwareDatetime


class Review(BaseModel):
    state: Literal["pending", "claimed", "labelled", "skipped", "rescored"]
    outage: bool = Field(description="It waits only because a signal failed.")
    audit: bool = Field(description="It was drawn at random from all traffic.")


class StoredDecision(Decision):
    """A decision as it was returned, and what has become of it. `question` is null where text is not stored."""

    created_at: AwareDatetime
    question: str | None
    choices: dict[str, str]
    context: str | None
    review: Review | None
    label: Label | None
    earlier_labels: list[Label]
    rescored: Decision | None = Field(description="The decision once an outage was over.")


class Claim(StoredDecision):
    lease: str
    lease_expires_at: AwareDatetime


class ReviewList(BaseModel):
    depth: int
    outages: int
    oldest_age_s: float | None
    items: list[StoredDecision]


class RescoreResult(BaseModel):
    accepted: int
    deferred: int = Field(description="Now abstentions for another reason than the outage.")
    failed: int
    remaining: int = Field(description="Items that still wait because of an outage.")


class Event(BaseModel):
    id: str
    type: str
    timestamp: AwareDatetime
    data: StoredDecision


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


class FieldError(BaseModel):
    field: str
    message: str


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] = []
    degraded: list[Failure] = []


class BatchRequest(_Request):
    """Each item is a request to `/score`. A bad item fails alone."""

    items: list[Any] = Field(max_length=MAX_BATCH_ITEMS)


class BatchError(BaseModel):
    error: Problem


class BatchResponse(BaseModel):
    results: list[Decision | BatchError]


class ModelInfo(BaseModel):
    name: str
    provider: str
    model: str
    surrogates: list[str]
    method: str
    opinions: list[str]
    alpha: float | None
    reading: str
    threshold: float
    guarantee: Guarantee | None


class ModelList(BaseModel):
    default_model: str | None
    models: list[ModelInfo]
