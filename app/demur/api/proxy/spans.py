"""The caller's call to the model, as OpenTelemetry's GenAI conventions describe one."""

import json

from opentelemetry.trace import Span

from demur.api.chats import Chat
from demur.api.proxy.events import Document
from demur.api.proxy.replies import Reply, objects_in
from demur.runtime import tracing

_PROVIDER_NAMES = {"azure": "azure.ai.openai"}


def describe_call(span: Span, provider: str, model: str, chat: Chat, reply: Reply) -> None:
    span.set_attribute("gen_ai.operation.name", "chat")
    span.set_attribute("gen_ai.provider.name", _PROVIDER_NAMES.get(provider, provider))
    span.set_attribute("gen_ai.request.model", model)
    span.set_attribute("gen_ai.response.finish_reasons", [each.finish_reason for each in reply.choices.values()])
    for name in reply.envelope.keys() & {"id", "model"}:
        span.set_attribute(f"gen_ai.response.{name}", str(reply.envelope[name]))
    if reply.usage.input_tokens:
        span.set_attribute("gen_ai.usage.input_tokens", reply.usage.input_tokens)
        span.set_attribute("gen_ai.usage.output_tokens", reply.usage.output_tokens)
    if tracing.text_is_wanted():
        span.set_attribute("gen_ai.input.messages", json.dumps(_input_messages(chat)))
        span.set_attribute("gen_ai.output.messages", json.dumps(_output_messages(reply)))


def _input_messages(chat: Chat) -> list[Document]:
    messages = []
    for message in chat.messages:
        match message:
            case {"role": role, "content": str(text)}:
                messages.append({"role": role, "parts": [{"type": "text", "content": text}]})
            case {"role": role, "content": parts}:
                texts = [each["text"] for each in objects_in(parts) if "text" in each]
                messages.append({"role": role, "parts": [{"type": "text", "content": each} for each in texts]})
    return messages


def _output_messages(reply: Reply) -> list[Document]:
    messages = []
    for choice in reply.choices.values():
        parts = [
            {"type": "tool_call", "id": call_id, "name": answer.calls[0].name, "arguments": answer.calls[0].arguments}
            if answer.calls
            else {"type": "text", "content": answer.text}
            for call_id, answer in choice.answers()
        ]
        messages.append({"role": "assistant", "parts": parts, "finish_reason": choice.finish_reason})
    return messages
