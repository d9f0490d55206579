"""A request to the Messages API, as a chat."""

from demur.api.chats import Chat
from demur.api.messages.blocks import as_messages, as_passage
from demur.api.messages.replies import MessagesReply
from demur.api.proxy.events import Document
from demur.api.proxy.replies import Reply, objects_in
from demur.api.proxy.requests import WireProtocol, messages_of, with_turn_of_the_user
from demur.models.relay import MESSAGES_PATH


class Messages(WireProtocol):
    path = MESSAGES_PATH
    vendor = "anthropic"

    def read(self, body: Document) -> Chat:
        system = [{"role": "system", "content": body["system"]}] if body.get("system") else []
        turns = objects_in([*system, *messages_of(body)])
        blocks = [block for turn in turns for block in objects_in(turn.get("content"))]
        # A set of tools does not name its members, and a call must not be doubted for being one of those.
        tools = objects_in(body.get("tools"))
        fields = {
            "context": list(filter(None, map(as_passage, blocks))) or None,
            "tools": list(map(_tool, tools)) if all("name" in each for each in tools) else None,
            "response_format": _response_format(body),
        }
        return Chat(
            None, [each for turn in turns for each in as_messages(turn.get("role"), turn.get("content"))], fields
        )

    def with_feedback(self, body: Document, feedback: str) -> Document:
        return body | {"messages": with_turn_of_the_user(messages_of(body), feedback)}

    def new_reply(self, *, hides_logprobs: bool) -> Reply:
        return MessagesReply()


def _tool(tool: Document) -> Document:
    return {
        "function": {
            "name": tool["name"],
            "description": tool.get("description"),
            "parameters": tool.get("input_schema"),
        }
    }


def _response_format(body: Document) -> Document | None:
    match body:
        case {"output_config": {"format": {"type": kind} as wanted}} | {"output_format": {"type": kind} as wanted}:
            return {"type": kind, "json_schema": wanted}
        case _:
            return None
