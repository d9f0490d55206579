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
    explanation="Demur has no question for this answer. Its guardrail needs `mode: [pre_call, post_call]`.",
)


class _Function(BaseModel):
    name: str | None = None
    arguments: str | None = None


class _ToolCall(BaseModel):
    function: _Function = Field(default_factory=_Function)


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

    action: Literal["NONE", "BLOCKED", "GUARDRAIL_INTERVENED"]
    blocked_reason: str | None = None
    texts: list[str] | None = None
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
        is_image_lost = call.images and "image_url" not in json.dumps(messages)
        if is_image_lost or chat.has_unseen_content:  # nothing will be scored, so nothing of it is kept
            chat = Chat(model, [{"role": "user", "content": [{"type": "file"}]}], {})
        await self._questions.put(caller, call.litellm_call_id, json.dumps([chat.model, chat.messages, chat.fields]))
        return GuardrailResponse(action="NONE")

    async def after_model(self, caller: Caller, call: GuardrailRequest) -> GuardrailResponse:
        texts = call.texts or []
        calls = [Call(each.function.name or "?", each.function.arguments or "") for each in call.tool_calls or ()]
        if not (texts or calls):
            return GuardrailResponse(action="NONE", demur=chats.NOTHING_TO_SCORE)
        if (question := await self._questions.get(caller, call.litellm_call_id)) is None:
            return GuardrailResponse(action="BLOCKED", blocked_reason=_NO_QUESTION.explanation, demur=_NO_QUESTION)
        chat = Chat(*json.loads(question))
        answers = chats.answers_in(texts, calls)
        results = await chats.score_answers(self._service, caller, chat, [(each, {}) for each in answers])
        return _action(self._config.model_named(chat.model) if chat.model else None, texts, results)


def _model_for(config: Config, chosen: object, litellms_name: str | None) -> str | None:
    """The guardrail's own `model`, or else the one that has LiteLLM's name for it, or else the default."""
    if chosen is None:
        return litellms_name if litellms_name and config.model_named(litellms_name) else config.default_model
    if not isinstance(chosen, str) or config.model_named(chosen) is None:
        raise InputError(f"{PARAMS}.model", f"there is no such model; {suggest(str(chosen), config.model_names())}")
    return chosen


def _action(model: ModelConfig | None, texts: Sequence[str], results: Sequence[Result]) -> GuardrailResponse:
    """`results` are for the texts, and then for the tool calls. LiteLLM can neither annotate nor replace a call."""
    overall, message = chats.least_trusted(results), model.abstain_message if model else _USUAL_MESSAGE
    doubted = [each.abstain and each is not chats.NOTHING_TO_SCORE for each in results]  # a blank text hides nothing
    if not any(doubted):
        return GuardrailResponse(action="NONE", demur=overall)
    if model and model.on_abstain == "replace" and not any(doubted[len(texts) :]):
        shown = [message if is_doubted else text for text, is_doubted in zip(texts, doubted, strict=False)]
        return GuardrailResponse(action="GUARDRAIL_INTERVENED", texts=shown, demur=overall)
    reference = f"decision {overall.id}" if overall.id else overall.reason
    return GuardrailResponse(action="BLOCKED", blocked_reason=f"{message} (Demur: {reference})", demur=overall)
