"""What the front doors for chats share: scoring the answers in a model's reply, whatever becomes of the scoring."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from fastapi import HTTPException, Request
from pydantic import BaseModel, Field

from demur.api.bodies import parse_json, read_body
from demur.cases.requests import UnseenContentError
from demur.core.callers import Caller
from demur.core.case import Answer, Call, Place
from demur.core.decision import Decision
from demur.core.errors import DemurError, InputError, UnavailableError
from demur.core.evidence import Observation, SignalName
from demur.core.failures import Failure
from demur.core.findings import Finding
from demur.core.requests import MAX_BATCH_ITEMS, MAX_BODY_BYTES, ScoreRequest
from demur.core.validation import printable, suggest, validate
from demur.scoring.observed import ObservedRequest
from demur.scoring.service import Item, Service

logger = logging.getLogger(__name__)

OPTIONS = ("context", "metadata", "threshold")
MAX_BYTES_WITH_MEDIA = 16 * 2**20

_BASE64 = re.compile(rb'(?:;base64,|"data": ?")[A-Za-z0-9+/=\\]*')
_MAX_ALONGSIDE_CHARS = 4000


class Unscored(BaseModel):
    """Stands in the place of a decision where there is none. It has no id, and is never an acceptance."""

    id: None = None
    confidence: None = None
    abstain: Literal[True] = True
    reason: Literal["nothing_to_score", "unseen_content", "reply_incomplete", "signal_unavailable"]
    explanation: str
    answer: str | None = None
    findings: list[Finding] = Field(default_factory=list)
    checked_against: list[Place] = Field(default_factory=list)
    degraded: list[Failure] = Field(default_factory=list)


Result = Decision | Unscored

NOTHING_TO_SCORE = Unscored(reason="nothing_to_score", explanation="The reply holds no answer to score.")
UNSEEN_CONTENT = Unscored(
    reason="unseen_content", explanation="The exchange holds images, audio or files that no signal can see."
)
REPLY_INCOMPLETE = Unscored(reason="reply_incomplete", explanation="The model's reply broke off, or can't be read.")


Observations = Mapping[SignalName, Observation]


@dataclass(frozen=True, slots=True)
class Chat:
    """What the model was asked. `fields` are the rest of a `ScoreRequest`: the caller's options, and any tools."""

    model: str | None
    messages: list[Any]
    fields: Mapping[str, Any]

    @property
    def has_unseen_content(self) -> bool:
        return any(_holds_unseen_content(each) for each in self.messages if isinstance(each, dict))


async def read_json_with_media(request: Request) -> object:
    """Base64 is cheap to parse. So much JSON of any other kind would hold up every caller."""
    content = await read_body(request, MAX_BYTES_WITH_MEDIA)
    if len(content) > MAX_BODY_BYTES and sum(map(len, _BASE64.split(content, maxsplit=1000))) > MAX_BODY_BYTES:
        raise HTTPException(413, "body: apart from images, audio and files, it is over 1 MiB: send less")
    return parse_json(content)


def read_options(given: object, place: str) -> dict[str, Any]:
    """Checked before the model is called, so that a mistake costs nothing."""
    if given is None or given == {}:
        return {}
    if not isinstance(given, dict):
        raise InputError(place, f"give an object, with any of {', '.join(OPTIONS)}")
    for name in given:
        if name not in OPTIONS:
            raise InputError(f"{place}.{printable(name)}", f"unknown field; {suggest(name, OPTIONS)}")
    try:
        validate(ScoreRequest, {"question": "?", **given})
    except InputError as error:
        first, *more = ((f"{place}.{name}", message) for name, message in error.faults)
        raise InputError(*first, more) from None
    return given


def answers_in(texts: Sequence[str], calls: Sequence[Call], *, is_cut: bool = False) -> list[Answer]:
    """Each text and each call of one reply is scored by itself, in sight of the others."""
    answers = [*(Answer(each) for each in texts), *(Answer(calls=(each,)) for each in calls)]
    said = [str(each)[:_MAX_ALONGSIDE_CHARS] for each in answers[:MAX_BATCH_ITEMS]]
    return [
        replace(each, is_cut=is_cut, alongside="\n".join(said[:place] + said[place + 1 :])[:_MAX_ALONGSIDE_CHARS])
        for place, each in enumerate(answers)
    ]


async def score_answers(
    service: Service, caller: Caller, chat: Chat, answers: Sequence[tuple[Answer, Observations]]
) -> list[Result]:
    """A result for each answer. It never raises: the model has answered, and that must not be lost."""
    if chat.has_unseen_content:
        return [UNSEEN_CONTENT] * len(answers)
    if len(answers) > MAX_BATCH_ITEMS:
        return [_failed(each, InputError("reply", f"it holds over {MAX_BATCH_ITEMS} answers")) for each, _ in answers]
    due = [place for place, (answer, _) in enumerate(answers) if str(answer).strip()]
    outcomes: Sequence[Decision | Exception]
    try:
        outcomes = await service.score([_request(chat, *answers[place]) for place in due], caller)
    except Exception as error:
        logger.exception("Scoring a reply failed.")
        outcomes = [error] * len(due)
    results: list[Result] = [REPLY_INCOMPLETE if answer.is_cut else NOTHING_TO_SCORE for answer, _ in answers]
    for place, outcome in zip(due, outcomes, strict=True):
        results[place] = outcome if isinstance(outcome, Decision) else _failed(answers[place][0], outcome)
    return results


def least_trusted(results: Sequence[Result]) -> Result:
    """It speaks for a reply, which is then accepted only if all of its answers are."""
    return min(results, key=lambda each: (not each.abstain, each is NOTHING_TO_SCORE, each.confidence or 0.0))


def _request(chat: Chat, answer: Answer, observations: Observations) -> Item:
    calls = [
        {"custom": {"name": each.name, "input": each.arguments}}
        if each.is_custom
        else {"function": {"name": each.name, "arguments": each.arguments}}
        for each in answer.calls
    ]
    fields = {
        "model": chat.model,
        "messages": list(map(_in_current_form, chat.messages)),
        "answer": {"role": "assistant", "tool_calls": calls} if calls else answer.text,
        "is_cut": answer.is_cut,
        "alongside": answer.alongside,
        "observations": observations,
    }
    try:
        return validate(ObservedRequest, fields | dict(chat.fields))
    except InputError as error:
        return error


def _in_current_form(message: Any) -> Any:
    """`function` is the older name of the role `tool`."""
    is_older = isinstance(message, dict) and message.get("role") == "function"
    return message | {"role": "tool"} if is_older else message


def _holds_unseen_content(message: dict[str, Any]) -> bool:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    kinds = [part.get("type") for part in parts if isinstance(part, dict)]
    return bool(message.get("audio")) or any(kind not in ("text", "refusal", "image_url") for kind in kinds)


def _failed(answer: Answer, error: Exception) -> Unscored:
    if isinstance(error, UnseenContentError):
        return UNSEEN_CONTENT
    cause = str(error) if isinstance(error, DemurError) else "Demur met an error of its own."
    return Unscored(
        reason="signal_unavailable",
        explanation=f"The answer could not be scored. {cause}",
        answer=str(answer).encode(errors="replace").decode(),
        degraded=list(error.failures) if isinstance(error, UnavailableError) else [],
    )
