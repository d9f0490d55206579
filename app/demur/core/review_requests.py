"""What reviewers and operators send."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, NonNegativeInt

from demur.core.requests import Answer, ShortText
from demur.core.validation import Storable

Comment = Annotated[str, Field(min_length=1, max_length=2000), Storable]
_Tag = Annotated[str, Field(pattern="^[^:]+:", max_length=1000), Storable]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class _Query(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class LabelRequest(_Body):
    """Give `correct` or `gold`."""

    correct: bool | None = None
    gold: Answer | None = Field(default=None, description="The right answer: a letter or a text.")
    correction: Answer | None = Field(default=None, description="For free text, what the answer should have been.")
    comment: Comment | None = None
    wrong_parts: list[NonNegativeInt] = Field(default=[], max_length=10_000, description="Places in `parts`, from 0.")
    lease: ShortText | None = Field(default=None, description="From the claim, if this is a reviewer's verdict.")
    reviewer: ShortText | None = Field(default=None, description="Who gives the verdict.")
    overrule: bool = Field(default=False, description="Replace another reviewer's label, whole. Reviewers only.")


class QueueRequest(_Body):
    model: ShortText | None = Field(default=None, description="Only this model's items.")


class ClaimRequest(QueueRequest):
    reviewer: ShortText | None = Field(default=None, description="Who claims it.")
    without_text: bool = Field(default=False, description="Also items with no stored text, if you keep it yourself.")


class LeaseRequest(_Body):
    lease: ShortText


class SkipRequest(LeaseRequest):
    overrule: bool = Field(default=False, description="Take back the verdict that was given under this lease.")


class CloseRequest(QueueRequest):
    """Give a filter, or `all`."""

    before: AwareDatetime | None = Field(default=None, strict=False, description="Only those decided before then.")
    outage: bool | None = Field(default=None, description="Only those that wait because of an outage, or only others.")
    all: bool = False


class PolicyRequest(_Body):
    model: ShortText | None = Field(default=None, description="Needed where one policy file serves several models.")
    operator: ShortText | None = Field(default=None, description="Who makes the change.")
    note: Comment | None = Field(default=None, description="Why.")
    revision: NonNegativeInt | None = Field(
        default=None,
        description="The policy's `revision` as you saw it. The change is refused if there is a later one.",
    )


class RescoringRequest(_Body):
    model: ShortText
    operator: ShortText | None = Field(default=None, description="Who agrees to the paid calls.")


class ModelQuery(_Query):
    model: ShortText | None = None


class PolicyQuery(ModelQuery):
    state: Literal["shadow", "live", "retired", "withdrawn"] | None = None


class QueueQuery(ModelQuery):
    without_text: bool = Field(default=False, description="Also list the items whose text is not stored.")
    limit: int = Field(default=50, ge=0, le=200)
    offset: int = Field(default=0, ge=0, le=10**9)


class DecisionQuery(ModelQuery):
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    outcome: Literal["accepted", "abstained"] | None = None
    label: Literal["right", "wrong", "none"] | None = None
    audit: bool | None = None
    review: Literal["pending", "labelled", "skipped"] | None = None
    policy: ShortText | None = None
    metadata: list[_Tag] = Field(default=[], max_length=16, description="As in `locale:de`. All must match.")
    limit: int = Field(default=50, ge=1, le=200)
    cursor: str | None = Field(default=None, pattern="^[0-9]{1,18}$", description="The last page's `next_cursor`.")
