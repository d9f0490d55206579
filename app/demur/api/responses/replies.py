"""A reply of the Responses API. A stream's last event holds the whole of it once more."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Collection

from demur.api.proxy.events import Document, Event
from demur.api.proxy.replies import CallSoFar, Choice, Reply, objects_in
from demur.api.responses.items import CALLS, SEARCHES, WITHHELD_ID, WITHOUT_FACTS, as_messages, built_in_results, id_of

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_TEXT_DELTA = "response.output_text.delta"
_ANSWER_ENDS = (
    "response.output_text.done",
    "response.refusal.done",
    "response.function_call_arguments.done",
    "response.custom_tool_call_input.done",
)
_CALL_DELTAS = ("response.function_call_arguments.delta", "response.custom_tool_call_input.delta")


class ResponsesReply(Reply):
    # Most of these repeat the request.
    harmless = Reply.harmless | frozenset(
        """created_at completed_at status instructions text tools tool_choice parallel_tool_calls metadata reasoning
        temperature top_p store truncation max_output_tokens previous_response_id""".split()  # noqa: SIM905
    )

    def __init__(self) -> None:
        super().__init__()
        self._last: Document = {}
        self._sequence_number = 0
        self._begun_items: list[Document] = []
        self._done_items: list[Document] = []
        self._deltas: dict[str, list[str]] = defaultdict(list)

    def withhold(self, doubted: Collection[int], message: str) -> None:
        part = {"type": "output_text", "text": message, "annotations": [], "logprobs": []}
        item = {
            "id": f"{WITHHELD_ID}{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "status": "completed",
            "content": [part],
        }
        response = self._without_answers(self.whole or self._last.get("response") or {}, doubted)
        response |= {"output": [item], "status": "completed", "error": None, "incomplete_details": None}
        if self.whole is not None:
            self.whole = response
            return
        begun: Document = response | {"output": [], "status": "in_progress", "usage": None}
        where = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        chunks: list[Document] = [
            {"type": "response.created", "response": begun},
            {
                "type": "response.output_item.added",
                "output_index": 0,
                "item": item | {"status": "in_progress", "content": []},
            },
            {"type": "response.content_part.added", **where, "part": part | {"text": ""}},
            {"type": _TEXT_DELTA, **where, "delta": message, "logprobs": []},
            {"type": "response.output_text.done", **where, "text": message, "logprobs": []},
            {"type": "response.content_part.done", **where, "part": part},
            {"type": "response.output_item.done", "output_index": 0, "item": item},
        ]
        self.held = [Event.named(each | {"sequence_number": number}) for number, each in enumerate(chunks)]
        self._last = {"type": "response.completed", "sequence_number": len(chunks), "response": response}

    def ending(self, added: Document) -> bytes:
        if self.fault and not self._last:
            error = self.fault["error"] if isinstance(self.fault.get("error"), dict) else {}
            return Event.named(
                error | {"sequence_number": self._sequence_number} | self.fault | {"type": "error"} | added
            ).raw
        usage = {"usage": self.usage_fields} if self.usage_fields else {}
        return Event.named(self._last | {"response": self._last["response"] | usage | added}).raw

    def _follow(self, event: Event, chunk: Document) -> list[Event]:
        self._sequence_number += 1
        match chunk:
            case {"type": str(kind), "response": dict(response)} if kind in _LAST_EVENTS:
                self._last, self.has_ended = chunk, True
                self._read(response if response.get("output") else response | {"output": self._done_items})
                self.is_readable &= self._stream_was_the_reply() and self._streamed_calls_are_in_the_reply()
                if kind == "response.failed":
                    self.break_off({"error": response.get("error") or {"message": "The response failed."}})
                return []
            case {"type": "response.output_item.added", "item": dict(item)}:
                self._begun_items.append(item)
                self._is_after_an_answer = False
            case {"type": "response.output_item.done", "item": dict(item)}:
                self._done_items.append(item)
                self._is_after_an_answer = item.get("type") in ("message", *CALLS)
            case {"type": str(kind)} if kind in _ANSWER_ENDS:
                self._is_after_an_answer = True
            case {"type": str(kind), "delta": delta} if kind == _TEXT_DELTA or kind in _CALL_DELTAS:
                self._deltas[kind if kind == _TEXT_DELTA else str(chunk.get("item_id"))].append(str(delta))
                self._is_after_an_answer = False
        return [event]

    def _texts_so_far(self) -> list[str]:
        return [*super()._texts_so_far(), *map("".join, self._deltas.values())]

    def _stream_was_the_reply(self) -> bool:
        """The caller has read the deltas and the items, and Demur scores the whole."""
        scored = {"".join(each.split()) for each in self.choices[0].texts}
        calls = [
            each.get("arguments") or each.get("input") or "" for each in self._done_items if each.get("type") in CALLS
        ]
        parts = [
            part
            for each in self._done_items
            if each.get("type") == "message"
            for part in objects_in(each.get("content"))
        ]
        shown = [*map("".join, self._deltas.values()), *calls, "".join(str(each.get("text") or "") for each in parts)]
        return all("".join(str(each).split()) in {"", *scored} for each in shown)

    def _streamed_calls_are_in_the_reply(self) -> bool:
        """By name, as a call needs no arguments to act. Some servers name one only once it is done."""
        scored = Counter(each.name for each in self.choices[0].calls)
        return all(
            Counter(str(each["name"]) for each in items if each.get("type") in CALLS and each.get("name")) <= scored
            for items in (self._begun_items, self._done_items)
        )

    def _read(self, document: Document) -> None:
        self.envelope = {name: document[name] for name in ("id", "model") if name in document}
        self.usage_fields = document["usage"] if isinstance(document.get("usage"), dict) else {}
        choice = self.choices[0] = Choice(finish_reason=_finish_reason(document))
        output = document.get("output")
        self.is_readable &= objects_in(output) == output
        for item in objects_in(output):
            if name := id_of(item):
                self.items[name] = list(as_messages(item))
            if (kind := item.get("type")) == "message":
                self._read_message(choice, item.get("content"))
            elif kind in CALLS:
                arguments = item.get("arguments" if kind == "function_call" else "input") or ""
                self.is_readable &= isinstance(arguments, str)
                call = CallSoFar(
                    str(item.get("call_id")), str(item.get("name") or ""), [str(arguments)], kind != "function_call"
                )
                choice.calls.append(call)
            elif kind not in WITHOUT_FACTS:
                self.tool_results += (results := built_in_results(item))
                self.has_acted |= kind not in SEARCHES
                choice.has_unseen_content |= not results

    def _read_message(self, choice: Choice, content: object) -> None:
        if choice.pieces:
            choice.pieces.append("\n\n")
        for part in content if isinstance(content, list) else [content]:
            match part:
                case {"type": "output_text", "text": str(text)}:
                    choice.pieces.append(text)
                case {"type": "refusal", "refusal": str(text)}:
                    choice.refusal.append(text)
                case _:
                    choice.has_unseen_content = True


def _finish_reason(response: Document) -> str:
    match response:
        case {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}:
            return "length"
        case _:
            return "stop" if response.get("status") in ("completed", None) and not response.get("error") else "error"
