"""A decision: how far to trust one answer."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from demur.core.evidence import Statement
from demur.core.failures import Failure

Reason = Literal["low_confidence", "answer_disputed", "signal_unavailable", "answer_unmatched"]
NoGuarantee = Literal[
    "uncertified", "too_few_labels", "own_threshold", "signal_failed", "other_form", "other_segment", "alarm"
]


@dataclass(frozen=True, slots=True)
class Guarantee:
    """With this probability, at most `max_error` of accepted answers are wrong, on traffic like the sample."""

    max_error: float
    probability: float
    labels: int
    policy: str


class Signals(BaseModel):
    """The evidence behind a confidence. Any further signal is a number from 0 to 1 under its own name."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float]

    linguistic: float | None = Field(description="The main model's stated confidence, or its samples' agreement.")
    surrogate: float | None = Field(description="The surrogates' mean probability of the answer.")
    grounding: float | None = Field(default=None, description="The chance that the passages support all of it.")
    surrogates: dict[str, dict[str, float]] = Field(
        description="Each surrogate's probability of every option, or of `correct` and `incorrect`."
    )
    opinions: dict[str, Statement] = Field(description="What each second model answered, and how sure it was.")
    samples: list[Statement] = Field(description="The main model's answers when it was asked again.")


class PassageSpan(BaseModel):
    """A stretch of a passage. Its offsets count Unicode code points in the text as it was sent."""

    passage: int = Field(description="Its place among the passages, from 0. Tool results come after `context`.")
    start: int = Field(description="Where the stretch starts.")
    end: int = Field(description="Just past its end.")
    id: str | None = Field(default=None, exclude_if=lambda id: id is None, description="The passage's own `id`.")


class ScoredPart(BaseModel):
    """A sentence of the answer, or a field of a JSON answer."""

    text: str = Field(description="The sentence, or the field's value.")
    start: int | None = Field(description="Where a sentence starts in `answer`, in Unicode code points.")
    end: int | None = Field(description="Just past its end.")
    pointer: str | None = Field(description="A field's JSON pointer (RFC 6901), in place of offsets.")
    confidence: float | None = Field(description="From 0 to 1, or null for a part that claims nothing.")
    evidence: list[PassageSpan] = Field(description="What bears on it, for it or against it, the strongest first.")


class RememberedVerdict(BaseModel):
    """What a reviewer said of this very question and answer."""

    correct: bool
    gold: str | None
    correction: str | None
    decision: str = Field(description="The id of the decision that the reviewer saw.")


class Decision(BaseModel):
    """How far to trust one answer. It is accepted when `abstain` is false."""

    id: str = Field(description="Look the decision up, label it or erase it by this.")
    model: str | None = Field(description="The main model's configured name, or null if none was named.")
    answer: str = Field(description="The answer that was scored: an option's letter, a class, or free text.")
    answer_text: str = Field(description="The option's text where `answer` is a letter, and otherwise `answer`.")
    confidence: float = Field(description="From 0 to 1. Higher is more likely to be right.")
    abstain: bool = Field(description="True when the answer should not be used until a person has seen it.")
    reason: Reason | None = Field(description="Why Demur abstains, or null when it accepts.")
    threshold: float = Field(description="The confidence from which this answer would be accepted.")
    method: str = Field(description="How the signals were made into the confidence.")
    alpha: float | None = Field(description="The surrogate's share in a mixture, or null for other methods.")
    signals: Signals = Field(description="The evidence behind the confidence.")
    parts: list[ScoredPart] = Field(default_factory=list, description="Empty where no signal judges parts.")
    explanation: str = Field(default="", description="Why, in a sentence or two, made from the signals.")
    degraded: list[Failure] = Field(description="The signals that were needed and failed, each with its cause.")
    guarantee: Guarantee | None = Field(description="The promise that covers this decision, if one does.")
    no_guarantee: NoGuarantee | None = Field(default=None, description="Why `guarantee` is null.")
    policy: str | None = Field(default=None, description="The id of the policy that made this decision.")
    remembered: RememberedVerdict | None = Field(
        default=None, description="With an abstention: the earlier verdict, where the operator lets it be reused."
    )
    metadata: dict[str, JsonValue] | None = Field(default=None, description="The request's own tags.")
