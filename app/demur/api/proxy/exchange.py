"""One request in any protocol, from the call to the model to the last byte of the scored reply."""

from dataclasses import dataclass
from http import HTTPStatus

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from demur.api import chats
from demur.api.chats import Chat, Result
from demur.api.departure import while_connected
from demur.api.proxy import errors
from demur.api.proxy.assessment import ReplyAssessment, Scored
from demur.api.proxy.calling import ModelCall
from demur.api.proxy.events import Document, Event
from demur.api.proxy.mending import Attempt, make_attempts, other_attempts
from demur.api.proxy.requests import Asked, WireProtocol
from demur.api.proxy.turns import keep_turns, note_origins
from demur.config import ModelConfig
from demur.core.callers import Caller
from demur.core.errors import UpstreamError
from demur.models.relay import EVENT_STREAM
from demur.scoring.service import Service

# The last tells nginx not to gather the chunks.
_STREAM_HEADERS = {"content-type": EVENT_STREAM, "cache-control": "no-cache", "x-accel-buffering": "no"}
# How long the end of a stream is awaited for a client that has left with its answer.
ENDING_GRACE_S = 5.0


@dataclass(frozen=True)
class _Served:
    """The attempt that the caller gets. A model that is not scored has no `assessment`."""

    call: ModelCall
    assessment: ReplyAssessment[Result] | None


class Exchange(Response):
    """A response that does the work as it is sent, so that one block holds the model's call from start to end."""

    def __init__(
        self, service: Service, caller: Caller, protocol: WireProtocol, asked: Asked, chat: Chat, config: ModelConfig
    ):
        self.background = None
        self._service = service
        self._caller = caller
        self._protocol = protocol
        self._asked = asked
        self._chat = chat
        self._config = config
        self._body = protocol.to_be_scored(asked.body) if config.scored else asked.body
        self._first = ModelCall(service, protocol, chat, asked.model, self._body, asked.headers)
        # All keys share Demur's own at the vendor, who would let one read another's conversation.
        self._withholds = config.on_abstain != "annotate" or chat.is_anothers
        self._is_flowing = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with while_connected(Request(scope, receive), self._grace_s):
                response = await self._answer(send)
        except ClientDisconnect:
            if not (self._is_flowing and self._first.reply.has_finished):
                raise
            response = None
        if response:
            await response(scope, receive, send)
        else:  # the answer is out, so it is scored and recorded even if the client goes now
            ending = self._first.reply.ending(self._added_to(await self._settle()))
            await send({"type": "http.response.body", "body": ending})

    def _grace_s(self) -> float:
        """Many clients stop reading once they have the answer, and it must be scored all the same."""
        return ENDING_GRACE_S if self._is_flowing and self._first.reply.seems_finished else 0

    async def _answer(self, send: Send) -> Response | None:
        """None once a stream has been passed on, all but its ending."""
        call = self._first
        try:
            async with call.opened():
                if call.refusal is not None:
                    return errors.pass_on_refusal(call.relayed, call.refusal)
                if call.is_stream and not (self._withholds or self._config.retries):
                    await self._pass_on(send)
                else:
                    await call.read_to_the_end()
        except UpstreamError as error:
            if not self._is_flowing:
                return errors.respond_for_upstream(error, call.relayed_if_any)
            call.reply.break_off(errors.of_upstream(error))
        if self._is_flowing:
            return None
        # Nothing has gone out, so an error can still be given the status that it deserves.
        if call.reply.error and self._withholds:
            return errors.pass_on_fault(call.relayed, call.reply.error_without_answers())
        if call.reply.error and call.reply.fault:
            return errors.pass_on_fault(call.relayed, call.reply.error)
        return self._present(await self._settle())

    async def _pass_on(self, send: Send) -> None:
        headers = errors.passed_back(self._first.relayed) | _STREAM_HEADERS
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": 200, "headers": encoded})
        self._is_flowing = True
        async for events in self._first.events():
            await send({"type": "http.response.body", "body": _joined(events), "more_body": True})

    async def _settle(self) -> _Served:
        """Only the attempt that is served is recorded: the first that is accepted, or else the most trusted."""
        if not self._config.scored:
            await note_origins(self._service, self._caller, self._chat, self._first.reply)
            return _Served(self._first, None)
        service, caller, deadline = self._service, self._caller, self._service.scorer.deadline()
        attempts = await make_attempts(
            service, caller, self._chat, self._first, self._config.retries, self._retry, deadline
        )
        calls = [each.call for each in attempts]
        served = max((each for each in attempts if isinstance(each, Attempt)), key=lambda each: each.trust)
        drafted = served.assessment.answers
        results = await chats.settle_answers(
            service, caller, [each.result for each in drafted], deadline, len(calls), other_attempts(attempts, served)
        )
        assessment = ReplyAssessment(
            [Scored[Result](each.choice, each.tool_call, result) for each, result in zip(drafted, results, strict=True)]
        )
        if retried := [each.reply.usage for each in calls[1:]]:
            label, spent = (
                service.config.label_of(self._asked.model),
                (sum(each.input_tokens for each in retried), sum(each.output_tokens for each in retried)),
            )
            service.scorer.telemetry.retried(label, *spent, is_mended=not assessment.overall.abstain)
            served.call.reply.charge_for(each.reply for each in calls if each is not served.call)
        await note_origins(service, caller, self._chat, served.call.reply)
        await keep_turns(service, caller, self._chat, served.call.reply, results)
        return _Served(served.call, assessment)

    def _retry(self, feedback: str) -> ModelCall:
        writer, body = self._config.retry_with or self._asked.model, self._protocol.with_feedback(self._body, feedback)
        return ModelCall(self._service, self._protocol, self._chat, writer, body, self._asked.headers)

    def _present(self, served: _Served) -> Response:
        """A whole reply, or a stream that was held back."""
        reply, assessment, added = served.call.reply, served.assessment, self._added_to(served)
        headers = errors.passed_back(served.call.relayed) | (assessment.headers() if assessment else {})
        if self._withholds and assessment and (doubted := assessment.doubted_choices):
            if self._config.on_abstain == "error":
                status = HTTPStatus.UNPROCESSABLE_ENTITY  # which no SDK retries
                return errors.json_response(
                    errors.document(status, self._config.abstain_message, "abstained") | added, status, headers
                )
            reply.withhold(doubted, self._config.abstain_message)
        if reply.whole is not None:
            return errors.json_response(reply.whole | added, headers=headers)
        return Response(_joined(reply.held) + reply.ending(added), headers=headers | _STREAM_HEADERS)

    def _added_to(self, served: _Served) -> Document:
        return {"demur": served.assessment.document(withholds=self._withholds)} if served.assessment else {}


def _joined(events: list[Event]) -> bytes:
    return b"".join(each.raw for each in events)
