"""A judge's reply: the schema that asks for it, and how it is read."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from demur.core.validation import Probability
from demur.replies.structured import CONFIDENCE, fields_in, object_of, schema_of
from demur.replies.wrappers import spoken_part

Verdict = Literal["supported", "no_claim", "general_knowledge", "unsupported", "contradicted"]
Fault = Literal["off_topic", "incomplete", "needless_refusal", "wrong_citation", "wrong_action"]

_MAX_CHARS = 200_000
_TEXT = {"type": "string"}
_PART = {
    "part": {"type": "integer"},
    "quotes": {"type": "array", "items": _TEXT},
    "calculation": _TEXT,
    "verdict": {"type": "string", "enum": list(get_args(Verdict))},
    "problem": _TEXT,
    "confidence": CONFIDENCE,
}
_FINDING = {"message": _TEXT, "kind": {"type": "string", "enum": list(get_args(Fault))}}
VERDICT_SCHEMA = schema_of(
    {
        "reasoning": _TEXT,
        "parts": {"type": "array", "items": object_of(_PART)},
        "findings": {"type": "array", "items": object_of(_FINDING)},
        "confidence": CONFIDENCE,
    }
)


class _Said(BaseModel):
    """A field that Demur doesn't know could hold an objection."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class PartVerdict(_Said):
    part: int
    quotes: list[str] = []
    calculation: str | None = None
    verdict: Verdict
    problem: str | None = None
    confidence: Probability | None = None


class Objection(_Said):
    message: str = ""
    kind: Fault | Literal["unsupported", "contradicted"]


class JudgeReply(_Said):
    reasoning: str | None = None
    parts: list[PartVerdict] = []
    findings: list[Objection] = []
    confidence: Probability


def tries_to_judge(reply: str) -> bool:
    """Such a reply must not be read as a bare confidence, which would drop what it holds against the answer."""
    return '"parts"' in reply or '"findings"' in reply


def read_judge_reply(reply: str) -> JudgeReply | None:
    """A server that ignores the schema lets the model put words or a fence around its one object."""
    spoken = reply if reply.lstrip().startswith("{") else spoken_part(reply)
    try:
        return JudgeReply.model_validate(fields_in(spoken[spoken.find("{") : spoken.rfind("}") + 1], _MAX_CHARS))
    except ValidationError:
        return None
