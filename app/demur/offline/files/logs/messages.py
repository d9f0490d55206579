"""Messages as LangChain, ragas, Anthropic and OpenAI's Responses write them, in the form of Chat Completions."""

from collections.abc import Iterator
from typing import Any

from demur.offline.files.logs.values import as_text

Message = dict[str, Any]

_ROLES = {
    **{role: role for role in ("system", "developer", "user", "assistant", "tool")},
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "function": "tool",
}
_ITEMS = ("function_call", "function_call_output", "reasoning")
_TEXTS = ("input_text", "output_text")


def are_messages(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_message, value))


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    message = _unwrapped(value)
    return message.get("type") in _ITEMS or bool(_role_of(message) and message.keys() & {"content", "tool_calls"})


def as_chat(messages: list[Message]) -> list[Message]:
    return [each for message in messages for each in _translated(_unwrapped(message))]


def as_answer(messages: list[Message]) -> str | Message:
    """One reply, which may have come as several items. It is a message only if it has calls."""
    said = [each for each in as_chat(messages) if each["role"] == "assistant"]
    texts = [text_in(each.get("content")) or each.get("refusal") for each in said]
    text, calls = "\n".join(filter(None, texts)), [call for each in said for call in each.get("tool_calls", ())]
    return {"role": "assistant", "content": text or None, "tool_calls": calls} if calls else text


def _unwrapped(message: Message) -> Message:
    """LangChain has two ways of storing a message inside a note of its class."""
    match message:
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)}:
            return {"type": name.lower().partition("message")[0]} | fields
        case {"type": str(kind), "data": dict(fields)}:
            return fields | {"type": kind}
        case _:
            return message


def _role_of(message: Message) -> str | None:
    return _ROLES.get(str(message.get("role") or message.get("type")).lower().removesuffix("messagechunk"))


def _translated(message: Message) -> Iterator[Message]:
    match message.get("type"):
        case "reasoning":
            return
        case "function_call":
            yield {"role": "assistant", "tool_calls": [_call(message)]}
            return
        case "function_call_output":
            yield {"role": "tool", "content": as_text(message.get("output"))}
            return
    role, content = _role_of(message), message.get("content")
    listed = message.get("tool_calls") or []
    calls = [*(listed if isinstance(listed, list) else [listed]), *filter(None, [message.get("function_call")])]
    if isinstance(content, list) and all(isinstance(each, dict) and "type" in each for each in content):
        results = [each for each in content if each["type"] == "tool_result"]
        yield from ({"role": "tool", "content": text_in(each.get("content"))} for each in results)
        uses = [each for each in content if each["type"] == "tool_use"]
        content = [_part(each) for each in content if each["type"] not in ("tool_result", "tool_use")]
        calls = calls or uses  # LangChain has each call in both places
        if results and not content:
            return
    elif content is not None:
        content = as_text(content)
    yield {"role": role, "content": content, "refusal": message.get("refusal"), "tool_calls": list(map(_call, calls))}


def _part(part: Message) -> Message:
    return {"type": "text", "text": part.get("text")} if part["type"] in _TEXTS else part


def _call(call: Any) -> Any:
    if not isinstance(call, dict) or "custom" in call:
        return call
    called = call.get("function", call)
    if not isinstance(called, dict):
        return call
    arguments: Any = next((called[name] for name in ("arguments", "args", "input") if name in called), {})
    return {"function": {"name": called.get("name"), "arguments": as_text(arguments)}}


def text_in(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(
            str(each.get("text") or each.get("refusal") or "") for each in content if isinstance(each, dict)
        ).strip()
    return "" if content is None else as_text(content)
