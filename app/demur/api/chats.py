"""What the front doors for chats share: scoring the answers in a model's reply, whatever becomes of the scoring."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from fastapi import HTTPException, Request
from pydantic import BaseModel, Field

from demur.api.bodies import parse_json, read_body
from demur.cases.requests import UnseenContentError
from demur.core.callers import Caller
from demur.core.case import Answer, Call, Place
from demur.core.conversations import READABLE_PARTS
from demur.core.decision import Decision, OtherAttempt
from demur.core.errors import DemurError, InputError, UnavailableError
from demur.core.evidence import Observation, SignalName
from demur.core.failures import Failure
from demur.core.findings import Finding
from demur.core.requests import MAX_BATCH_ITEMS, MAX_BODY_BYTES, ScoreRequest
from demur.core.validation import printable, suggest, validate
from demur.runtime.concurrency import side_by_side
from demur.scoring.observed import ObservedRequest
from demur.scoring.service import Draft, Item, Service

logger = logging.getLogger(__name__)

OPTIONS = ("context", "metadata", "threshold")
MAX_BYTES_WITH_MEDIA = 16 * 2**20

UNSEEN_PART = {"type": "file"}

_BASE64 = re.compile(rb'(?:;base64,|"data": ?")[A-Za-z0-9+/=\\]*')
_MAX_ALONGSIDE_CHARS = 4000
_MEDIA = ("image_url", "input_audio", "file")
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


class Unscored(BaseModel):
    """Stands in the place of a decision where there is none. It has no id, and is never an acceptance."""

    id: None = None
    confidence: None = None
    abstain: Literal[True] = True
    reason: Literal["nothing_to_score", "unseen_content", "unseen_turns", "reply_incomplete", "signal_unavailable"]
    explanation: str
    answer: str | None = None
    findings: list[Finding] = Field(default_factory=list)
    checked_against: list[Place] = Field(default_factory=list)
    degraded: list[Failure] = Field(default_factory=list)


Result = Decision | Unscored
# A result that is not yet in the ledger.
Drafted = Draft | Unscored

NOTHING_TO_SCORE = Unscored(reason="nothing_to_score", explanation="The reply holds no answer to score.")
UNSEEN_CONTENT = Unscored(
    reason="unseen_content", explanation="The exchange holds images, audio or files that no signal can see."
)
UNSEEN_TURNS = Unscored(
    reason="unseen_turns",
    explanation="The model was shown earlier turns, or a stored prompt, that Demur has not seen for this key. "
    "Send the whole conversation as `input`, or have every turn go through Demur.",
)
REPLY_INCOMPLETE = Unscored(reason="reply_incomplete", explanation="The model's reply broke off, or can't be read.")


Observations = Mapping[SignalName, Observation]


@dataclass(frozen=True, slots=True)
class Chat:
    """What the model was asked, as Chat Completions has it. `fields` are the rest of a `ScoreRequest`.

    One that `is_kept` by its vendor can be continued from its reply's id, with all of its messages but the first
    `preamble`, and its `items` can be referred to by their own ids. This one `continues` from a reply's id, and has
    `references` to items, each with its place among the messages. It `is_anothers` if another key was given such an id.
    `unscorable` says why no answer to it can be scored.
    """

    model: str | None
    messages: list[Any]
    fields: Mapping[str, Any]
    unscorable: Unscored | None = None
    continues: str | None = None
    references: Mapping[str, int] = field(default_factory=dict)
    items: Mapping[str, list[Any]] = field(default_factory=dict)
    is_anothers: bool = False
    is_kept: bool = False
    preamble: int = 0

    @property
    def has_unseen_content(self) -> bool:
        has_audio = any(isinstance(each, dict) and each.get("audio") for each in self.messages)
        return has_audio or any(part.get("type") not in READABLE_PARTS for part in self._parts())

    @property
    def prefill(self) -> str:
        """Words of the model's own at the very end, which its reply may have to go on from."""
        match self.messages:
            case [*_, {"role": "assistant", "content": str(text)}]:
                return text
            case [*_, {"role": "assistant", "content": list(parts)}]:
                return "".join(str(each.get("text") or "") for each in parts if isinstance(each, dict))
            case _:
                return ""

    @property
    def has_images(self) -> bool:
        return any("image_url" in part for part in self._parts())

    @property
    def is_too_long(self) -> bool:
        """By its text, which is all but the media that stand where media belong."""
        text = [list(map(_without_media, self.messages)), self.fields]
        return len(json.dumps(text, ensure_ascii=False, separators=(",", ":"))) > MAX_BODY_BYTES

    def _parts(self) -> Iterator[dict[str, Any]]:
        for message in self.messages:
            if isinstance(message, dict) and isinstance(content := message.get("content"), list):
                yield from (each for each in content if isinstance(each, dict))


def require_within_limit(chat: Chat) -> None:
    if chat.is_too_long:
        raise _too_much_text(MAX_BODY_BYTES)


async def read_json_with_media(request: Request, max_text_bytes: int = MAX_BODY_BYTES) -> object:
    """Base64 is cheap to parse. So much JSON of any other kind would hold up every caller."""
    content = await read_body(request, MAX_BYTES_WITH_MEDIA)
    if len(content) > max_text_bytes and sum(map(len, _BASE64.split(content, maxsplit=1000))) > max_text_bytes:
        raise _too_much_text(max_text_bytes)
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


def as_message(answer: Answer) -> dict[str, Any]:
    calls = [
        {"custom": {"name": each.name, "input": each.arguments}}
        if each.is_custom
        else {"function": {"name": each.name, "arguments": each.arguments}}
        for each in answer.calls
    ]
    return {"role": "assistant", "content": answer.text or None, "tool_calls": calls}


def as_tool_result(text: object, title: object = None, url: object = None) -> dict[str, Any]:
    heads = [f"{name}: {value}" for name, value in (("title", title), ("url", url)) if value]
    return {"role": "tool", "content": "\n\n".join(filter(None, ["\n".join(heads), str(text)]))}


async def draft_answers(
    service: Service, caller: Caller, chat: Chat, answers: Sequence[tuple[Answer, Observations]], deadline: float
) -> list[Drafted]:
    """One for each answer. It never raises: the model has answered, and that must not be lost."""
    if unscorable := chat.unscorable or (UNSEEN_CONTENT if chat.has_unseen_content else None):
        return [unscorable] * len(answers)
    if len(answers) > MAX_BATCH_ITEMS:
        return [_failed(each, InputError("reply", f"it holds over {MAX_BATCH_ITEMS} answers")) for each, _ in answers]
    if chat.is_too_long:
        return [
            _failed(each, InputError("messages", "with all their sources they are over 1 MiB")) for each, _ in answers
        ]
    due = [place for place, (answer, _) in enumerate(answers) if str(answer).strip()]
    outcomes: Sequence[Draft | Exception]
    try:
        outcomes = await service.draft([_request(chat, *answers[place]) for place in due], caller, deadline)
    except Exception as error:
        logger.exception("Scoring a reply failed.")
        outcomes = [error] * len(due)
    drafts: list[Drafted] = [REPLY_INCOMPLETE if answer.is_cut else NOTHING_TO_SCORE for answer, _ in answers]
    for place, outcome in zip(due, outcomes, strict=True):
        drafts[place] = outcome if isinstance(outcome, Draft) else _failed(answers[place][0], outcome)
    return drafts


async def settle_answers(
    service: Service,
    caller: Caller,
    drafts: Sequence[Drafted],
    deadline: float,
    attempts: int = 1,
    others: Sequence[OtherAttempt] = (),
) -> list[Result]:
    """Record the decisions. It never raises either."""

    async def settle(draft: Drafted) -> Result:
        if isinstance(draft, Unscored):
            return draft
        try:
            return await service.settle(draft.among(attempts, others), caller, deadline)
        except Exception as error:
            if not isinstance(error, DemurError):
                logger.exception("Recording a decision failed.")
            return _failed(draft.submission.case.answer, error)

    return await side_by_side(map(settle, drafts))


def result_of(drafted: Drafted | Result) -> Result:
    return drafted.decision if isinstance(drafted, Draft) else drafted


def least_trusted(results: Sequence[Result]) -> Result:
    """It speaks for a reply, which is then accepted only if all of its answers are."""
    return min(results, key=lambda each: (not each.abstain, each is NOTHING_TO_SCORE, each.confidence or 0.0))


def _too_much_text(limit: int) -> HTTPException:
    return HTTPException(413, f"body: apart from images, audio and files, it is over {limit // 2**20} MiB: send less")


def _request(chat: Chat, answer: Answer, observations: Observations) -> Item:
    fields = {
        "model": chat.model,
        "messages": list(map(_in_current_form, chat.messages)),
        "answer": as_message(answer) if answer.calls else answer.text,
        "is_cut": answer.is_cut,
        "alongside": answer.alongside,
    }
    try:
        return validate(ObservedRequest, _storable(fields | dict(chat.fields)) | {"observations": observations})
    except InputError as error:
        return error
    except RecursionError:
        return InputError("body", "it is nested too deeply: flatten it")


def _storable(value: Any) -> Any:
    """`POST /score` refuses NUL and halves of surrogate pairs, but a chat can't take back its earlier turns.

    Each gets one character in its place, so that offsets hold. That for NUL is a control character too, so that JSON
    which it broke stays broken.
    """
    if isinstance(value, str):
        return _NOT_TEXT.sub(lambda found: "\N{SUBSTITUTE}" if found[0] == "\0" else "\N{REPLACEMENT CHARACTER}", value)
    if isinstance(value, list):
        return list(map(_storable, value))
    if isinstance(value, dict):
        return {_storable(name): _storable(each) for name, each in value.items()}
    return value


def _in_current_form(message: Any) -> Any:
    """`function` is the older name of the role `tool`."""
    is_older = isinstance(message, dict) and message.get("role") == "function"
    return message | {"role": "tool"} if is_older else message


def _without_media(message: Any) -> Any:
    match message:
        case {"content": list(parts)}:
            kept = [each for each in parts if not (isinstance(each, dict) and each.get("type") in _MEDIA)]
            return message | {"content": kept}
        case _:
            return message


def _failed(answer: Answer, error: Exception) -> Unscored:
    if isinstance(error, UnseenContentError):
        return UNSEEN_CONTENT
    cause = str(error) if isinstance(error, DemurError) else "Demur met an error of its own."
    return Unscored(
        reason="signal_unavailable",
        explanation=f"The answer could not be scored. {cause}",
        answer=_storable(str(answer)),
        degraded=list(error.failures) if isinstance(error, UnavailableError) else [],
    )
