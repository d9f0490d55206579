"""What the front doors for chats share: scoring the answers in a model's reply, whatever becomes of the scoring."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from fastapi import HTTPException, Request
from pydantic import BaseModel, Field

from demur.api.bodies import parse_json, read_body
from demur.core.callers import Caller
from demur.core.decision import Decision
from demur.core.errors import DemurError, InputError, UnavailableError
from demur.core.evidence import Observation, SignalName
from demur.core.failures import Failure
from demur.core.requests import MAX_BATCH_ITEMS, MAX_BODY_BYTES, ScoreRequest
from demur.core.validation import printable, suggest, validate
from demur.scoring.observed import ObservedRequest
from demur.scoring.service import Item, Service

logger = logging.getLogger(__name__)

OPTIONS = ("context", "metadata", "threshold")
MAX_BYTES_WITH_MEDIA = 16 * 2**20

_BASE64 = re.compile(rb'(?:;base64,|"data": ?")[A-Za-z0-9+/=\\]*')
# Words in the `type` of a content part. Any other kind that is not text makes scoring fail, and so is not let by.
_MEDIA = ("image", "audio", "video", "file", "document")


class Unscored(BaseModel):
    """Stands in the place of a decision where there is none. It has no id, and is never an acceptance."""

    id: None = None
    confidence: None = None
    abstain: Literal[True] = True
    reason: Literal["nothing_to_score", "unseen_content", "reply_incomplete", "signal_unavailable"]
    explanation: str
    answer: str | None = None
    degraded: list[Failure] = Field(default_factory=list)


Result = Decision | Unscored

NOTHING_TO_SCORE = Unscored(reason="nothing_to_score", explanation="The reply holds no answer to score.")
UNSEEN_CONTENT = Unscored(
    reason="unseen_content", explanation="The conversation holds images, audio or files, which no signal can see."
)
REPLY_INCOMPLETE = Unscored(reason="reply_incomplete", explanation="The model's reply broke off, or can't be read.")


@dataclass(frozen=True, slots=True)
class Answer:
    """A reply's text or, with a `tool`, the arguments of one call."""

    text: str
    tool: str | None = None
    observations: Mapping[SignalName, Observation] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Chat:
    """What the model was asked. `options` are the caller's fields of a `ScoreRequest`."""

    model: str | None
    messages: list[Any]
    options: Mapping[str, Any]

    @property
    def has_media(self) -> bool:
        return any(_holds_media(each) for each in self.messages if isinstance(each, dict))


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


async def score_answers(service: Service, caller: Caller, chat: Chat, answers: Sequence[Answer]) -> list[Result]:
    """A result for each answer. It never raises: the model has answered, and that must not be lost."""
    if chat.has_media:
        return [UNSEEN_CONTENT] * len(answers)
    if len(answers) > MAX_BATCH_ITEMS:
        return [_failed(each, InputError("reply", f"it holds over {MAX_BATCH_ITEMS} answers")) for each in answers]
    contents = {place: content for place, each in enumerate(answers) if (content := _content_of(each))}
    outcomes: Sequence[Decision | Exception]
    try:
        outcomes = await service.score([_request(chat, answers[place], contents[place]) for place in contents], caller)
    except Exception as error:
        logger.exception("Scoring a reply failed.")
        outcomes = [error] * len(contents)
    results: list[Result] = [NOTHING_TO_SCORE] * len(answers)
    for place, outcome in zip(contents, outcomes, strict=True):
        results[place] = outcome if isinstance(outcome, Decision) else _failed(answers[place], outcome)
    return results


def is_doubted(result: Result) -> bool:
    """Whether `on_abstain` applies. A turn that no signal could ever judge passes through."""
    return result.abstain and result.reason not in ("nothing_to_score", "unseen_content")


def least_trusted(results: Sequence[Result]) -> Result:
    """It speaks for a reply, which is then accepted only if all of its answers are."""
    return min(results, key=lambda each: (not is_doubted(each), not each.abstain, each.confidence or 0.0))


def _content_of(answer: Answer) -> str | dict[str, Any] | list[Any]:
    """JSON is given as such, so that it is scored field by field. Empty where there is nothing to score."""
    if answer.text.lstrip().startswith(("{", "[")):
        try:
            parsed: dict[str, Any] | list[Any] = json.loads(answer.text)
        except (ValueError, RecursionError):
            return answer.text
        return parsed if parsed or answer.tool else answer.text  # "[]" says that there are none
    return answer.text if answer.text.strip() else ""


def _request(chat: Chat, answer: Answer, content: object) -> Item:
    messages = list(map(_in_current_form, chat.messages))
    if answer.tool:  # arguments mean little without it
        messages.append({"role": "assistant", "content": f"I call the tool {answer.tool}, with these arguments."})
    fields = {"model": chat.model, "messages": messages, "answer": content, "observations": answer.observations}
    try:
        return validate(ObservedRequest, fields | dict(chat.options))
    except InputError as error:
        return error


def _in_current_form(message: Any) -> Any:
    """`function` is the older name of the role `tool`."""
    is_older = isinstance(message, dict) and message.get("role") == "function"
    return message | {"role": "tool"} if is_older else message


def _holds_media(message: dict[str, Any]) -> bool:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    kinds = [part.get("type") for part in parts if isinstance(part, dict)]
    is_media = (isinstance(kind, str) and any(word in kind for word in _MEDIA) for kind in kinds)
    return bool(message.get("audio")) or any(is_media)


def _failed(answer: Answer, error: Exception) -> Unscored:
    cause = str(error) if isinstance(error, DemurError) else "Demur met an error of its own."
    return Unscored(
        reason="signal_unavailable",
        explanation=f"The answer could not be scored. {cause}",
        answer=answer.text.encode(errors="replace").decode(),
        degraded=list(error.failures) if isinstance(error, UnavailableError) else [],
    )
