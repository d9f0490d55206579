"""LiteLLM calls this twice for each chat: before the model with the question, and after it with only the answer."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from demur.api import chats
from demur.api.access import Access
from demur.api.bodies import json_response
from demur.api.chats import Chat, Result, Unscored
from demur.config import Config, ModelConfig
from demur.core.callers import Caller
from demur.core.case import Call
from demur.core.errors import InputError
from demur.core.validation import suggest, validate
from demur.scoring.questions import OpenQuestions
from demur.scoring.service import Service

PARAMS = "additional_provider_specific_params"

_USUAL_MESSAGE: str = ModelConfig.model_fields["abstain_message"].default
_NO_QUESTION = Unscored(
    reason="signal_unavailable",
    explanation="Demur has no question for this answer. Its guardrail needs `mode: [pre_call, post_call]`, "
    "and LiteLLM does not show it a request that holds no text, such as an image alone.",
)


class _Function(BaseModel):
    name: str | None = None
    arguments: str | None = None
    input: str | None = None  # a custom tool's free text


class _ToolCall(BaseModel):
    function: _Function | None = None
    custom: _Function | None = None

    def as_call(self) -> Call:
        called = self.custom or self.function or _Function()
        return Call(called.name or "?", called.arguments or called.input or "", is_custom=self.custom is not None)


class GuardrailRequest(BaseModel):
    input_type: Literal["request", "response"]
    litellm_call_id: str = Field(min_length=1)
    model: str | None = None
    texts: list[str] | None = None
    images: list[Any] | None = None
    structured_messages: list[Any] | None = None
    tools: list[Any] | None = None
    tool_calls: list[_ToolCall] | None = None
    additional_provider_specific_params: dict[str, Any] | None = None


class GuardrailResponse(BaseModel):
    """LiteLLM does not read `demur`."""

    action: Literal["NONE", "BLOCKED"]
    blocked_reason: str | None = None
    demur: Result | None = None


def router(service: Service, access: Access) -> APIRouter:
    routes, guardrail = APIRouter(include_in_schema=False), Guardrail(service)

    @routes.post("/beta/litellm_basic_guardrail_api")
    async def guard(request: Request) -> Response:
        caller = await access.admit(request, "score")
        call = validate(GuardrailRequest, await chats.read_json_with_media(request))
        if call.input_type == "request":
            return json_response(await guardrail.before_model(caller, call))
        await access.admit_batch(caller, len(call.texts or ()) + len(call.tool_calls or ()))
        return json_response(await guardrail.after_model(caller, call))

    return routes


class Guardrail:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._config = service.config
        self._questions = OpenQuestions(service.ledger, store_text=service.config.ledger.store_text)

    async def before_model(self, caller: Caller, call: GuardrailRequest) -> GuardrailResponse:
        options = dict(call.additional_provider_specific_params or {})
        model = _model_for(self._config, options.pop("model", None), call.model)
        messages = call.structured_messages or [{"role": "user", "content": each} for each in call.texts or ()]
        chat = Chat(model, messages, {"tools": call.tools} | chats.read_options(options, PARAMS))
        chats.require_within_limit(chat)
        is_image_lost = call.images and "image_url" not in json.dumps(messages)
        if is_image_lost or chat.has_unseen_content:  # nothing will be scored, so nothing of it is kept
            chat = Chat(model, [{"role": "user", "content": [chats.UNSEEN_PART]}], {})
        await self._questions.put(caller, call.litellm_call_id, json.dumps([chat.model, chat.messages, chat.fields]))
        return GuardrailResponse(action="NONE")

    async def after_model(self, caller: Caller, call: GuardrailRequest) -> GuardrailResponse:
        texts = call.texts or []
        calls = [each.as_call() for each in call.tool_calls or ()]
        if call.images:
            return _action(None, [chats.UNSEEN_CONTENT])
        if not (texts or calls):
            return GuardrailResponse(action="NONE", demur=chats.NOTHING_TO_SCORE)
        if (question := await self._questions.get(caller, call.litellm_call_id)) is None:
            return GuardrailResponse(action="BLOCKED", blocked_reason=_NO_QUESTION.explanation, demur=_NO_QUESTION)
        chat = Chat(*json.loads(question))
        service, deadline = self._service, self._service.scorer.deadline()
        drafts = await chats.draft_answers(
            service, caller, chat, [(each, {}) for each in chats.answers_in(texts, calls)], deadline
        )
        results = await chats.settle_answers(service, caller, drafts, deadline)
        await self._questions.note_decisions(caller, call.litellm_call_id, [each.id for each in results if each.id])
        return _action(self._config.model_named(chat.model) if chat.model else None, results)


def _model_for(config: Config, chosen: object, litellms_name: str | None) -> str | None:
    """The guardrail's own `model`, or else the one that has LiteLLM's name for it, or else the default."""
    if chosen is None:
        return litellms_name if litellms_name and config.model_named(litellms_name) else config.default_model
    if not isinstance(chosen, str) or config.model_named(chosen) is None:
        raise InputError(f"{PARAMS}.model", f"there is no such model; {suggest(str(chosen), config.model_names())}")
    return chosen


def _action(model: ModelConfig | None, results: Sequence[Result]) -> GuardrailResponse:
    """A doubted reply is always blocked. Beside a replaced text, LiteLLM would still send the model's reasoning and
    its tool calls, and in most streams the text itself."""
    overall, message = chats.least_trusted(results), model.abstain_message if model else _USUAL_MESSAGE
    if not any(each.abstain and each is not chats.NOTHING_TO_SCORE for each in results):  # a blank text hides nothing
        return GuardrailResponse(action="NONE", demur=overall)
    reference = f"decision {overall.id}" if overall.id else overall.reason
    return GuardrailResponse(action="BLOCKED", blocked_reason=f"{message} (Demur: {reference})", demur=overall)
