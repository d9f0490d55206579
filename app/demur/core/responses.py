"""What the service sends back, besides a decision."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from demur.core.decision import Decision, Guarantee
from demur.core.failures import Failure
from demur.core.oversight import PolicyInfo, Waiting
from demur.core.records import LabelSource
from demur.core.task import Message, Passage


class Label(BaseModel):
    """A verdict on an answer."""

    correct: bool
    gold: str | None
    correction: str | None
    labelled_by: LabelSource = Field(
        default="given", description="`given` outright, or found from `gold` by a `match` or by Demur's `rules`."
    )
    comment: str | None = None
    wrong_parts: list[int] = Field(default=[], description="Places in the decision's `parts`.")
    given_by: str
    role: Literal["reviewer", "application"]
    created_at: AwareDatetime
    repeat_of: str | None = Field(default=None, description="The decision that the reviewer saw, if it was another.")
    remembered: bool = Field(default=False, description="It was given before this decision was made.")
    retracted: bool = Field(default=False, description="The reviewer has taken it back.")


class Review(BaseModel):
    state: Literal["pending", "claimed", "labelled", "skipped", "rescored"]
    outage: bool = Field(description="It waits only because a signal failed.")
    audit: bool = Field(description="It was drawn at random from all traffic.")
    closed_as: Literal["expired", "overflow", "bulk"] | None = Field(
        default=None, description="Why it was skipped, where no reviewer did that."
    )


class StoredDecision(Decision):
    """A decision as it was returned, and what has become of it. `question` is null where text is not stored."""

    created_at: AwareDatetime
    question: str | None
    choices: dict[str, str]
    context: str | None
    messages: list[Message] = Field(default=[], description="The conversation. A `question` is its one message.")
    passages: list[Passage] = Field(default=[], description="What the `evidence` of each part points into.")
    review: Review | None
    label: Label | None
    earlier_labels: list[Label]
    rescored: Decision | None = Field(description="The decision once an outage was over.")
    trace_id: str | None = Field(default=None, description="The caller's OpenTelemetry trace, from `traceparent`.")


class DecisionPage(BaseModel):
    items: list[StoredDecision]
    next_cursor: str | None = Field(description="Gives the next page, if there is one.")


class Renewal(BaseModel):
    lease_expires_at: AwareDatetime


class LeasedDecision(StoredDecision):
    lease: str
    lease_s: float
    lease_expires_at: AwareDatetime
    repeats: int = Field(description="Other decisions with this question and answer, which the verdict settles too.")


class ReviewList(Waiting):
    items: list[StoredDecision]
    warning: str | None = Field(default=None, description="If the `model` that was asked for is not known.")


class CloseResult(BaseModel):
    closed: int
    remaining: int = Field(description="Those that match and still wait. Send the request again for them.")


class RescoreResult(BaseModel):
    accepted: int
    deferred: int = Field(description="Now abstentions for another reason than the outage.")
    failed: int
    remaining: int = Field(description="Items that still wait because of an outage.")


class Event(BaseModel):
    id: str
    type: str
    timestamp: AwareDatetime
    data: StoredDecision | PolicyInfo = Field(description="A policy if the type is `withdrawn`, or else a decision.")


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
