"""A decision: how far to trust one answer."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from demur.core.case import Place
from demur.core.evidence import Statement
from demur.core.failures import Failure
from demur.core.findings import Finding

Reason = Literal["low_confidence", "answer_disputed", "signal_unavailable", "answer_unmatched", "reply_incomplete"]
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
    grounding: float | None = Field(default=None, description="The checker's chance that the sources support it.")
    surrogates: dict[str, dict[str, float]] = Field(
        description="Each surrogate's probability of every option, or of `correct` and `incorrect`."
    )
    opinions: dict[str, Statement] = Field(description="What each second model answered, and how sure it was.")
    samples: list[Statement] = Field(description="The main model's answers when it was asked again.")


class PassageSpan(BaseModel):
    """A stretch of a passage or a message. Its offsets count Unicode code points in the text as it was sent."""

    passage: int | None = Field(description="Its place among the passages, from 0. Tool results follow `context`.")
    message: int | None = Field(
        default=None, exclude_if=lambda place: place is None, description="Its place in `messages`, if it is in one."
    )
    start: int = Field(description="Where the stretch starts.")
    end: int = Field(description="Just past its end.")
    id: str | None = Field(default=None, exclude_if=lambda id: id is None, description="The passage's own `id`.")


class Mark(BaseModel):
    """Words that seem to be wrong. Its offsets count Unicode code points in the part's `text`."""

    start: int = Field(description="Where they start.")
    end: int = Field(description="Just past their end.")


class ScoredPart(BaseModel):
    """A sentence of the answer, a field of a JSON answer, a tool call, or one of its arguments."""

    text: str = Field(description="The sentence, or the field's value.")
    start: int | None = Field(description="Where a sentence starts in `answer`, in Unicode code points.")
    end: int | None = Field(description="Just past its end.")
    pointer: str | None = Field(description="A field's JSON pointer (RFC 6901), in place of offsets.")
    tool: str | None = Field(default=None, exclude_if=lambda name: name is None, description="The tool that is called.")
    confidence: float | None = Field(description="From 0 to 1, or null for a part that claims nothing.")
    evidence: list[PassageSpan] = Field(description="What bears on it, for it or against it, the strongest first.")
    marks: list[Mark] = Field(
        default=[], exclude_if=lambda marks: not marks, description="The words that the checker doubts."
    )


class RememberedVerdict(BaseModel):
    """What a reviewer said of this very question and answer."""

    correct: bool
    gold: str | None
    correction: str | None
    decision: str = Field(description="The id of the decision that the reviewer saw.")


class OtherAttempt(BaseModel):
    """A reply that the proxy asked for and did not serve."""

    number: int = Field(description="Its place among the attempts, from 1.")
    model: str = Field(description="The configured name of the model that wrote it.")
    answer: str = Field(description="Its text and its tool calls.")
    confidence: float | None = Field(description="That of its least trusted answer, or null if it had none.")
    findings: list[str] = Field(description="What was held against that answer.")
    failure: str | None = Field(
        default=None, exclude_if=lambda why: why is None, description="Why it gave no reply to score."
    )


class Decision(BaseModel):
    """How far to trust one answer. It is accepted when `abstain` is false."""

    id: str = Field(description="Look the decision up, label it or erase it by this.")
    model: str | None = Field(description="The main model's configured name, or null if none was named.")
    answer: str = Field(description="The answer that was scored: an option's letter, a class, or free text.")
    answer_text: str = Field(description="An option's text, a call with its tool's name, or else `answer`.")
    confidence: float = Field(description="From 0 to 1. Higher is more likely to be right.")
    abstain: bool = Field(description="True when the answer should not be used until a person has seen it.")
    reason: Reason | None = Field(description="Why Demur abstains, or null when it accepts.")
    threshold: float = Field(description="The confidence from which this answer would be accepted.")
    method: str = Field(description="How the signals were made into the confidence.")
    alpha: float | None = Field(description="The surrogate's share in a mixture, or null for other methods.")
    signals: Signals = Field(description="The evidence behind the confidence.")
    parts: list[ScoredPart] = Field(default_factory=list, description="Empty where no signal judges parts.")
    findings: list[Finding] = Field(default_factory=list, description="What is held against it, the gravest first.")
    checked_against: list[Place] = Field(default_factory=list, description="Where the sources were, if there were any.")
    explanation: str = Field(default="", description="Why, in a sentence or two, made from the signals.")
    degraded: list[Failure] = Field(description="The signals that were needed and failed, each with its cause.")
    guarantee: Guarantee | None = Field(description="The promise that covers this decision, if one does.")
    no_guarantee: NoGuarantee | None = Field(default=None, description="Why `guarantee` is null.")
    policy: str | None = Field(default=None, description="The id of the policy that made this decision.")
    attempts: int = Field(default=1, description="How many answers the proxy asked for.")
    other_attempts: list[OtherAttempt] = Field(
        default=[], exclude_if=lambda others: not others, description="Those that it did not serve."
    )
    remembered: RememberedVerdict | None = Field(
        default=None, description="With an abstention: the earlier verdict, where the operator lets it be reused."
    )
    metadata: dict[str, JsonValue] | None = Field(default=None, description="The request's own tags.")
