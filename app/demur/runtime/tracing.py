"""OpenTelemetry spans, by its GenAI conventions. Outside a traced request, all of this does nothing."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

from opentelemetry._logs import Logger
from opentelemetry.trace import INVALID_SPAN, Span, SpanKind, StatusCode, Tracer
from opentelemetry.util.types import AttributeValue

from demur.core.decision import Decision
from demur.core.errors import UpstreamError
from demur.core.evidence import SignalName

_EVALUATION = "gen_ai.evaluation.result"


@dataclass(frozen=True, slots=True)
class Tracing:
    tracer: Tracer
    logger: Logger | None
    with_text: bool


active: ContextVar[Tracing | None] = ContextVar("tracing", default=None)
# The trace that the request belongs to. A caller's is noted even when Demur itself exports nothing.
trace_id: ContextVar[str | None] = ContextVar("trace_id", default=None)
# The id that the model's server gave the reply that is being scored.
response_id: ContextVar[str | None] = ContextVar("response_id", default=None)

_NO_SPAN = nullcontext(INVALID_SPAN)


def span(
    name: str, attributes: Mapping[str, AttributeValue] | None = None, kind: SpanKind = SpanKind.INTERNAL
) -> AbstractContextManager[Span]:
    tracing = active.get()
    return _NO_SPAN if tracing is None else _recorded(tracing.tracer, name, attributes, kind)


def signal_span(name: SignalName) -> AbstractContextManager[Span]:
    return span(f"signal {name.kind}", {"demur.signal": name.kind, "demur.signal.source": name.source})


def text_is_wanted() -> bool:
    tracing = active.get()
    return tracing is not None and tracing.with_text


def mark_failed(failed: Span, kind: str) -> None:
    failed.set_attribute("error.type", kind)
    failed.set_status(StatusCode.ERROR)


def note_evaluation(scoring: Span, decision: Decision) -> None:
    """The conventions define it as a log event. It is on the span too, as many backends take traces alone."""
    if scoring.is_recording() and (tracing := active.get()):
        attributes = _evaluation(decision)
        scoring.add_event(_EVALUATION, attributes)
        if tracing.logger:
            tracing.logger.emit(event_name=_EVALUATION, attributes=attributes)


@contextmanager
def _recorded(
    tracer: Tracer, name: str, attributes: Mapping[str, AttributeValue] | None, kind: SpanKind
) -> Iterator[Span]:
    """An exception's message may quote a request, so only its kind is recorded."""
    with tracer.start_as_current_span(
        name, kind=kind, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as started:
        try:
            yield started
        except Exception as error:
            mark_failed(started, str(error.cause) if isinstance(error, UpstreamError) else type(error).__name__)
            raise


def _evaluation(decision: Decision) -> dict[str, AttributeValue]:
    attributes: dict[str, AttributeValue | None] = {
        "gen_ai.evaluation.name": "demur.confidence",
        "gen_ai.evaluation.score.value": decision.confidence,
        "gen_ai.evaluation.score.label": "abstained" if decision.abstain else "accepted",
        "gen_ai.evaluation.explanation": decision.explanation if text_is_wanted() else None,  # it quotes the answer
        "gen_ai.response.id": response_id.get(),
        "demur.decision.id": decision.id,
        "demur.decision.reason": decision.reason,
        "demur.decision.findings": [each.kind for each in decision.findings] or None,
        "demur.decision.finding_messages": [each.message for each in decision.findings if text_is_wanted()] or None,
        "demur.decision.checked_against": decision.checked_against or None,
        "demur.decision.threshold": decision.threshold,
        "demur.model": decision.model,
        "demur.policy": decision.policy,
    }
    return {name: value for name, value in attributes.items() if value is not None}
