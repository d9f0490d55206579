"""Chat Completions is the shape in which Demur keeps every chat, so there is little to translate."""

from demur.api.chat.replies import ChatReply
from demur.api.chats import Chat
from demur.api.proxy.events import Document
from demur.api.proxy.replies import Reply, objects_in
from demur.api.proxy.requests import WireProtocol, messages_of, with_turn_of_the_user
from demur.core.errors import InputError
from demur.core.requests import MAX_BATCH_ITEMS
from demur.models.relay import CHAT_PATH


class ChatCompletions(WireProtocol):
    path = CHAT_PATH
    vendor = "openai"

    def read(self, body: Document) -> Chat:
        if choices_asked_for(body) > MAX_BATCH_ITEMS:
            raise InputError("n", f"ask for at most {MAX_BATCH_ITEMS} choices")
        older_tools = [{"function": each} for each in objects_in(body.get("functions"))]
        fields = {"tools": body.get("tools") or older_tools, "response_format": body.get("response_format")}
        return Chat(None, messages_of(body), fields)

    def with_feedback(self, body: Document, feedback: str) -> Document:
        return body | {"messages": with_turn_of_the_user(messages_of(body), feedback)}

    def new_reply(self, *, hides_logprobs: bool) -> Reply:
        return ChatReply(hides_logprobs=hides_logprobs)

    def with_logprobs(self, body: Document) -> Document | None:
        return None if body.get("logprobs") else body | {"logprobs": True}


def choices_asked_for(body: Document) -> int:
    return n if isinstance(n := body.get("n"), int) else 1
