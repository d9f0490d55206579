"""Conversations and passages as callers write them: Chat Completions messages, and texts that may have ids."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MAX_MESSAGES = 1000


class _Written(BaseModel):
    """Vendors keep adding fields to messages, so those that Demur doesn't know are let be."""

    model_config = ConfigDict(extra="ignore", strict=True, frozen=True)


class ContentPart(_Written):
    type: str
    text: str | None = None
    refusal: str | None = None


class FunctionCall(_Written):
    name: str
    arguments: str = ""


class ToolCall(_Written):
    function: FunctionCall


def _as_parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class ChatMessage(_Written):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[
        list[ContentPart] | None, BeforeValidator(_as_parts, json_schema_input_type=str | list[ContentPart] | None)
    ] = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None


class NamedPassage(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    id: str | int | None = Field(default=None, description="Your name for it. It comes back with the evidence.")
    text: str


def _with_no_id(passage: Any) -> Any:
    return {"text": passage} if isinstance(passage, str) else passage


Messages = Annotated[list[ChatMessage], Field(min_length=1, max_length=MAX_MESSAGES)]
Passages = list[Annotated[NamedPassage, BeforeValidator(_with_no_id, json_schema_input_type=str | NamedPassage)]]
