"""Continues a caller's trace, and exports spans where the standard OTEL_* variables say."""

import logging
import os
import re
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING

from opentelemetry import context, propagate
from opentelemetry.trace import SpanKind, format_trace_id
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from demur.runtime import tracing

if TYPE_CHECKING:
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk.trace import TracerProvider

logger = logging.getLogger(__name__)

TEXT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")


@dataclass(frozen=True)
class Exporters:
    spans: "TracerProvider"
    events: "LoggerProvider | None"

    def shut_down(self) -> None:
        self.spans.shutdown()
        if self.events:
            self.events.shutdown()


def open_exporters() -> Exporters | None:
    """None unless the environment asks for traces. Variables meant for other programs must not stop the service."""
    exporter = os.environ.get("OTEL_TRACES_EXPORTER", "")
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true" or exporter == "none":
        return None
    if not (exporter or _otlp_setting("ENDPOINT")):
        return None
    if exporter not in ("", "otlp") or _otlp_setting("PROTOCOL") not in (None, "http/protobuf"):
        logger.warning("No traces are sent: Demur exports only OTLP, with the protocol http/protobuf.")
        return None
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        logger.warning("No traces are sent: install Demur with its `otel` extra.")
        return None
    ours = Resource.create({"service.name": "demur", "service.version": version("demur")})
    provider = TracerProvider(resource=ours.merge(OTELResourceDetector().detect()), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return Exporters(provider, _events_provider(provider))


class Traces:
    """Only POST requests get a span, as probes and pages would drown them."""

    def __init__(self, app: ASGIApp, exporters: Exporters | None) -> None:
        self._app = app
        with_text = os.environ.get(TEXT_VARIABLE, "").lower() in ("true", "span_only", "span_and_event")
        self._tracing: tracing.Tracing | None = None
        if exporters:
            events = exporters.events.get_logger("demur") if exporters.events else None
            self._tracing = tracing.Tracing(exporters.spans.get_tracer("demur"), events, with_text)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, traced = Headers(scope=scope), self._tracing if scope["method"] == "POST" else None
        parent = _TRACEPARENT.match(headers.get("traceparent", ""))
        tracing.trace_id.set(parent and parent[1])
        tracing.response_id.set(None)  # a connection's last request may have left its own
        tracing.active.set(traced)
        if traced is None:
            await self._app(scope, receive, send)
            return
        attached = context.attach(propagate.extract(headers, context.Context()))
        try:
            await self._serve_in_span(scope, receive, send)
        finally:
            context.detach(attached)

    async def _serve_in_span(self, scope: Scope, receive: Receive, send: Send) -> None:
        with tracing.span("POST", {"http.request.method": "POST"}, SpanKind.SERVER) as span:
            tracing.trace_id.set(format_trace_id(span.get_span_context().trace_id))

            async def send_noting_status(message: Message) -> None:
                if message["type"] == "http.response.start":
                    span.set_attribute("http.response.status_code", message["status"])
                    if message["status"] >= 500:
                        tracing.mark_failed(span, str(message["status"]))
                await send(message)

            await self._app(scope, receive, send_noting_status)
            # The route's pattern stands for the path, which is the caller's text.
            if route := getattr(scope.get("route"), "path", None):
                span.update_name(f"POST {route}")
                span.set_attribute("http.route", route)


def _events_provider(beside: "TracerProvider") -> "LoggerProvider | None":
    from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import BatchLogRecordProcessor

    has_an_address = any(os.environ.get(f"OTEL_EXPORTER_OTLP_{each}") for each in ("LOGS_ENDPOINT", "ENDPOINT"))
    if not has_an_address or os.environ.get("OTEL_LOGS_EXPORTER", "otlp") != "otlp":
        return None
    provider = LoggerProvider(beside.resource, shutdown_on_exit=False)
    provider.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    return provider


def _otlp_setting(name: str) -> str | None:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}") or None
