"""A reply of the Messages API. A stream is put together into the message that it spells."""

from collections import defaultdict
from collections.abc import Collection

from demur.api.messages.blocks import OWN_CALLS, arguments_of, built_in_results, cited_pages
from demur.api.proxy.events import Document, Event
from demur.api.proxy.replies import CallSoFar, Choice, Reply, objects_in
from demur.core.conversations import THOUGHTS

_FINISH_REASONS = {
    **dict.fromkeys(("end_turn", "stop_sequence", "tool_use", "pause_turn"), "stop"),
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded"), "length"),
    "refusal": "content_filter",
}
_SEARCHES = ("web_search", "web_fetch")
_ENDED = {"stop_reason": "end_turn", "stop_sequence": None, "stop_details": None}


class MessagesReply(Reply):
    harmless = Reply.harmless | {"type", "role", "container", "context_management"}

    def __init__(self) -> None:
        super().__init__()
        self._message: Document = {}
        self._blocks: dict[int, Document] = {}
        self._pieces: dict[int, list[str]] = defaultdict(list)
        self._last_delta: Document = {}

    def withhold(self, doubted: Collection[int], message: str) -> None:
        if self.whole is not None:
            self.whole = (
                self._without_answers(self.whole, doubted) | _ENDED | {"content": [{"type": "text", "text": message}]}
            )
            return
        chunks: list[Document] = [
            {"type": "message_start", "message": self._without_answers(self._message, doubted) | {"content": []}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": message}},
            {"type": "content_block_stop", "index": 0},
        ]
        self.held = list(map(Event.named, chunks))
        delta = self._without_answers(self._last_delta.get("delta", {}), doubted) | _ENDED
        self._last_delta = self._without_answers(self._last_delta, doubted) | {"type": "message_delta", "delta": delta}

    def ending(self, added: Document) -> bytes:
        if self.fault:
            return Event.named(self.fault | {"type": "error"} | added).raw
        last = self._last_delta | {"usage": self.usage_fields} | added
        return Event.named(last).raw + Event.named({"type": "message_stop"}).raw

    def _follow(self, event: Event, chunk: Document) -> list[Event]:
        match chunk:
            case {"type": "message_start", "message": dict(message)}:
                self._message = message
                self.is_readable &= not message.get("content")
                self._count(message)
            case {"type": "content_block_start", "index": int(index), "content_block": dict(block)} if (
                index not in self._blocks
            ):
                self._blocks[index] = dict(block)
                self._is_after_an_answer = False
            case {"type": "content_block_stop", "index": int(index)} if index in self._blocks:
                self._is_after_an_answer = self._blocks[index].get("type") in ("text", "tool_use")
            case {"type": "content_block_delta", "index": int(index), "delta": dict(delta)} if index in self._blocks:
                self._add(index, delta)
            case {"type": "message_delta", "delta": dict(delta)}:
                self._last_delta = chunk
                self._count(chunk)
                return []
            case {"type": "message_stop"}:
                self.has_ended = True
                whole = self._message | self._last_delta.get("delta", {}) | {"usage": self.usage_fields}
                if self._last_delta:
                    self._read(whole | {"content": list(map(self._whole_block, self._blocks))})
                return []
            # Anthropic's SDK reads an event that has no `type` by its name.
            case {"type": "content_block_start" | "content_block_delta"} | {"content_block": _} | {"delta": _}:
                self.is_readable = False
        return [event]

    def _texts_so_far(self) -> list[str]:
        return [*super()._texts_so_far(), *map("".join, self._pieces.values())]

    def _add(self, index: int, delta: Document) -> None:
        match delta:
            case {"type": "text_delta", "text": str(piece)} | {"type": "input_json_delta", "partial_json": str(piece)}:
                self._pieces[index].append(piece)
            case {"type": "citations_delta", "citation": citation}:
                self._blocks[index]["citations"] = [*objects_in(self._blocks[index].get("citations")), citation]
            case _:
                self.is_readable &= self._blocks[index].get("type") in THOUGHTS

    def _whole_block(self, index: int) -> Document:
        """A call keeps its arguments as they were written, since parsing them would hide a repeated key."""
        block, written = self._blocks[index], "".join(self._pieces[index])
        return block | (
            {"text": f"{block.get('text') or ''}{written}"} if block.get("type") == "text" else {"written": written}
        )

    def _count(self, holder: Document) -> None:
        """A stream's counts are totals so far."""
        if isinstance(usage := holder.get("usage"), dict):
            self.usage_fields = self.usage_fields | {name: count for name, count in usage.items() if count is not None}

    def _read(self, document: Document) -> None:
        self.envelope = {name: document[name] for name in ("id", "model") if name in document}
        self._count(document)
        choice = self.choices[0] = Choice(finish_reason=_FINISH_REASONS.get(str(document.get("stop_reason")), "error"))
        self.is_readable &= objects_in(content := document.get("content")) == content
        for block in objects_in(content):
            match block:
                case {"type": "text", "text": str(text)}:
                    choice.pieces.append(text)
                    self.tool_results += cited_pages(block)
                case {"type": "tool_use"}:
                    arguments = (self.whole is None and block["written"]) or arguments_of(block)
                    choice.calls.append(CallSoFar(str(block.get("id")), str(block.get("name") or ""), [arguments]))
                case {"type": kind} if kind in OWN_CALLS:
                    self.has_acted |= block.get("name") not in _SEARCHES
                    choice.pieces += ["\n\n"] if choice.pieces else []
                case {"type": kind} if kind in THOUGHTS:
                    pass
                case _:
                    self.tool_results += (results := built_in_results(block))
                    choice.has_unseen_content |= not results
