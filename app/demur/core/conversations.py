"""What callers write: the messages of Chat Completions, its tools, and texts with their names."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from demur.core.validation import FieldFaultError

MAX_MESSAGES = 10_000
# A model's thoughts are neither its answer nor a source, and are passed over.
THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
READABLE_PARTS = ("text", "refusal", "image_url", *THOUGHTS)


class _Written(BaseModel):
    """Vendors keep adding fields to messages, so those that Demur doesn't know are let be."""

    model_config = ConfigDict(extra="ignore", strict=True, frozen=True, serialize_by_alias=True)


class ImageUrl(_Written):
    url: str


def _as_object(url: Any) -> Any:
    return {"url": url} if isinstance(url, str) else url


class ContentPart(_Written):
    type: str
    text: str | None = None
    refusal: str | None = None
    image_url: Annotated[ImageUrl | None, BeforeValidator(_as_object)] = None


class FunctionCall(_Written):
    name: str
    arguments: str = ""


class CustomCall(_Written):
    name: str
    input: str = ""


class ToolCall(_Written):
    function: FunctionCall | None = None
    custom: CustomCall | None = None

    @model_validator(mode="after")
    def _calls_something(self) -> Self:
        if not (self.function or self.custom):
            raise FieldFaultError("function", "it is required: add it")
        return self


class ToolDefinition(_Written):
    name: str
    description: str | None = None
    parameters: dict[str, JsonValue] | None = None


class DeclaredTool(_Written):
    """One with neither field is built into the vendor's server."""

    function: ToolDefinition | None = None
    custom: ToolDefinition | None = None


class NamedSchema(_Written):
    body: dict[str, JsonValue] | None = Field(default=None, alias="schema")


class ResponseFormat(_Written):
    type: str
    json_schema: NamedSchema | None = None


def _as_parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class ChatMessage(_Written):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[
        list[ContentPart] | None, BeforeValidator(_as_parts, json_schema_input_type=str | list[ContentPart] | None)
    ] = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None
    function_call: FunctionCall | None = None


class NamedPassage(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    id: str | int | None = Field(default=None, description="Your name for it. It comes back with the evidence.")
    text: str
    title: str | None = Field(default=None, description="It counts as evidence, and a citation may name it.")
    url: str | None = Field(default=None, description="It counts as evidence, and a citation may name it.")


def _with_no_id(passage: Any) -> Any:
    return {"text": passage} if isinstance(passage, str) else passage


Messages = Annotated[list[ChatMessage], Field(min_length=1, max_length=MAX_MESSAGES)]
Passages = list[Annotated[NamedPassage, BeforeValidator(_with_no_id, json_schema_input_type=str | NamedPassage)]]
