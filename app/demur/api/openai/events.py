"""Server-sent events, as a Chat Completions stream uses them."""

import json
import re
from dataclasses import dataclass

from demur.api.openai.replies import Document

DONE = b"data: [DONE]\n\n"

_EVENT_END = re.compile(rb"\n\r?\n")


@dataclass(frozen=True, slots=True)
class Event:
    """`raw` is what was sent, and `chunk` the JSON object in its `data`, if there is one."""

    raw: bytes
    data: bytes
    chunk: Document | None

    @classmethod
    def parse(cls, raw: bytes) -> "Event":
        data = b"\n".join(line[5:] for line in raw.splitlines() if line.startswith(b"data:")).strip()
        return cls(raw, data, parse_object(data))

    @classmethod
    def of(cls, chunk: Document) -> "Event":
        data = json.dumps(chunk, separators=(",", ":")).encode()
        return cls(b"data: " + data + b"\n\n", data, chunk)

    @property
    def is_done(self) -> bool:
        return self.data == b"[DONE]"


class EventReader:
    """Cuts bytes into events, wherever the network has cut them."""

    def __init__(self) -> None:
        self._pending = b""

    def feed(self, arrived: bytes) -> list[Event]:
        """The events that are now whole. No bytes mean the end, where the last needs no blank line after it."""
        if not arrived and self._pending.strip():
            arrived = b"\n\n"
        content, start, events = self._pending + arrived, 0, []
        for end in _EVENT_END.finditer(content, max(0, len(self._pending) - 2)):
            events.append(Event.parse(content[start : end.end()]))
            start = end.end()
        self._pending = content[start:]
        return events


def parse_object(content: bytes) -> Document | None:
    try:
        document = json.loads(content.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None
