"""Uvicorn's HTTP, with the limits that it lacks on a client that is slow to send its headers, or stops reading."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEADERS_TIMEOUT_S = 10
MAX_HEADER_BYTES = 2**16
STALLED_READER_TIMEOUT_S = 30


class BoundedConnection(HttpToolsProtocol):
    """A connection with no request under way is closed unless it sends a request's headers, whole and in time.

    One whose client reads nothing of a reply for a while is dropped, or it would hold its place for ever.
    """

    _cut_off: asyncio.TimerHandle | None = None
    _next_look: asyncio.TimerHandle | None = None
    _header_bytes: int | None = None  # None unless headers are arriving

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_waiting()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        self._stop_looking()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._look_again(self.transport.get_write_buffer_size())

    def resume_writing(self) -> None:
        self._stop_looking()
        super().resume_writing()

    def data_received(self, data: bytes) -> None:
        continues_headers = self._header_bytes is not None
        super().data_received(data)
        if continues_headers and self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
                self.send_400_response("The request's headers are too long.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_bytes = 0

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._stop_waiting()
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline and not self.transport.is_closing():
            self._start_waiting()
        super().on_response_complete()

    def _look_again(self, unread: int) -> None:
        self._next_look = self.loop.call_later(STALLED_READER_TIMEOUT_S, self._drop_if_stalled, unread)

    def _drop_if_stalled(self, unread_before: int) -> None:
        if (unread := self.transport.get_write_buffer_size()) < unread_before:
            self._look_again(unread)
        else:
            self.transport.abort()

    def _stop_looking(self) -> None:
        if self._next_look:
            self._next_look.cancel()
            self._next_look = None

    def _start_waiting(self) -> None:
        self._cut_off = self.loop.call_later(HEADERS_TIMEOUT_S, self.transport.close)

    def _stop_waiting(self) -> None:
        if self._cut_off:
            self._cut_off.cancel()
            self._cut_off = None
