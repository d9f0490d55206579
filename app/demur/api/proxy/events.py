"""Server-sent events, as models' streams use them."""

import codecs
import json
import re
from dataclasses import dataclass
from typing import Any

Document = dict[str, Any]

_EVENT_END = re.compile(rb"\n\r?\n")


@dataclass(frozen=True, slots=True)
class Event:
    """`raw` is what was sent, and `chunk` the JSON object in its `data`, if there is one."""

    raw: bytes
    data: bytes
    chunk: Document | None

    @classmethod
    def parse(cls, raw: bytes) -> "Event":
        lines = (line.removeprefix(codecs.BOM_UTF8) for line in raw.splitlines())
        data = b"\n".join(line[5:] for line in lines if line.startswith(b"data:")).strip()
        return cls(raw.removeprefix(codecs.BOM_UTF8), data, parse_object(data))

    @classmethod
    def of(cls, chunk: Document) -> "Event":
        data = json.dumps(chunk, separators=(",", ":")).encode()
        return cls(b"data: " + data + b"\n\n", data, chunk)

    @classmethod
    def named(cls, chunk: Document) -> "Event":
        """With its chunk's `type` as its name."""
        event = cls.of(chunk)
        return cls(f"event: {chunk['type']}\n".encode() + event.raw, event.data, chunk)

    @property
    def is_done(self) -> bool:
        return self.data == b"[DONE]"


class EventReader:
    """Cuts bytes into events, wherever the network has cut them."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, arrived: bytes) -> list[Event]:
        """The events that are now whole. No bytes mean the end, where the last needs no blank line after it."""
        if not arrived and self._pending.strip():
            arrived = b"\n\n"
        searched, start, events = max(0, len(self._pending) - 2), 0, []
        self._pending += arrived
        for end in [found.end() for found in _EVENT_END.finditer(self._pending, searched)]:
            events.append(Event.parse(bytes(self._pending[start:end])))
            start = end
        del self._pending[:start]
        return events


def parse_object(content: bytes) -> Document | None:
    try:
        document = json.loads(content.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None
