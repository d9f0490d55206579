"""One chat request, from the call to the model to the last byte of the scored reply."""

from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from demur.api.departure import while_connected
from demur.api.openai import errors
from demur.api.openai.assessment import ReplyAssessment, assess
from demur.api.openai.calling import ModelCall
from demur.api.openai.events import Event, parse_object
from demur.api.openai.replies import Document, choices_among, hide_logprobs
from demur.api.openai.requests import ChatRequest
from demur.api.openai.streams import Stream
from demur.config import ModelConfig
from demur.core.callers import Caller
from demur.core.errors import UpstreamError
from demur.core.failures import Cause
from demur.models import faults
from demur.models.relay import EVENT_STREAM
from demur.scoring.route import Route
from demur.scoring.service import Service

_PASSED_BACK = ("retry-after", "x-should-retry", "x-ratelimit-", "anthropic-ratelimit-")
# The last tells nginx not to gather the chunks.
_STREAM_HEADERS = {"content-type": EVENT_STREAM, "cache-control": "no-cache", "x-accel-buffering": "no"}


class Exchange(Response):
    """A response that does the work as it is sent, so that one block holds the model's call from start to end."""

    def __init__(self, service: Service, caller: Caller, request: ChatRequest, route: Route, config: ModelConfig):
        self.background = None
        self._service = service
        self._caller = caller
        self._chat = request.chat
        self._config = config
        self._call = ModelCall(service, route, config, request)
        self._stream = Stream(self._call)
        self._held: list[Event] = []
        self._is_flowing = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with while_connected(Request(scope, receive)):
            response = await self._answer(send)
        if response:
            await response(scope, receive, send)
        else:  # the answer is out, so it is scored and recorded even if the client goes now
            ending = self._stream.ending((await self._assess()).document())
            await send({"type": "http.response.body", "body": ending})

    async def _answer(self, send: Send) -> Response | None:
        """None once a stream has been passed on, all but its ending."""
        call, document = self._call, None
        try:
            async with call.opened():
                if call.refusal is not None:
                    return self._refusal(call.refusal)
                if call.is_stream:
                    await self._follow(send)
                else:
                    document = await self._read_whole()
        except UpstreamError as error:
            if not self._is_flowing:
                return errors.respond_for_upstream(error)
            self._stream.broke_off(error)
        if self._is_flowing:
            return None
        if self._stream.fault:  # a held stream can still be given the status that the error deserves
            return self._stream_fault(self._stream.fault)
        return self._present(await self._assess(), document)

    async def _read_whole(self) -> Document:
        if (document := parse_object(await self._call.read())) is None:
            raise UpstreamError(Cause.BAD_RESPONSE, "its reply is not a JSON object")
        self._call.reply.add(document)
        if self._call.adds_logprobs:
            hide_logprobs(document)
        return document

    async def _follow(self, send: Send) -> None:
        if self._config.on_abstain == "annotate":
            headers = [
                (name.encode(), value.encode()) for name, value in (self._passed_back() | _STREAM_HEADERS).items()
            ]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            self._is_flowing = True
        async for events in self._stream.events():
            if self._is_flowing:
                await send({"type": "http.response.body", "body": _joined(events), "more_body": True})
            else:
                self._held += events

    async def _assess(self) -> ReplyAssessment:
        return await assess(self._service, self._caller, self._chat, self._call.reply)

    def _present(self, assessment: ReplyAssessment, document: Document | None) -> Response:
        """A whole reply, or with no `document` a stream that was held back."""
        headers, doubted = self._passed_back() | assessment.headers(), assessment.doubted_choices
        withheld = bool(doubted) and self._config.on_abstain != "annotate"
        demur, message = assessment.document(withheld=withheld), self._config.abstain_message
        if withheld and self._config.on_abstain == "error":
            status = HTTPStatus.UNPROCESSABLE_ENTITY  # which no SDK retries
            return errors.json_response(
                errors.document(status, message, "abstained") | {"demur": demur}, status, headers
            )
        if document is None:
            events = self._held
            if withheld:
                events = self._stream.replaced(events, doubted, assessment.trusted_choices, message)
            return Response(_joined(events) + self._stream.ending(demur), headers=headers | _STREAM_HEADERS)
        if withheld:
            document = self._replaced(document, assessment)
        return errors.json_response(document | {"demur": demur}, headers=headers)

    def _replaced(self, document: Document, assessment: ReplyAssessment) -> Document:
        message = {"role": "assistant", "content": self._config.abstain_message, "refusal": None}
        choices = choices_among(document, assessment.trusted_choices)
        for index in assessment.doubted_choices:
            choices.append({"index": index, "message": message, "logprobs": None, "finish_reason": "stop"})
        choices.sort(key=lambda each: each["index"])
        return self._call.reply.envelope | {"choices": choices, "usage": document.get("usage")}

    def _refusal(self, body: bytes) -> Response:
        relayed = self._call.relayed
        if relayed.status < 400:
            raise UpstreamError(Cause.REJECTED, f"its server has moved (HTTP {relayed.status})")
        if faults.is_about_the_key(relayed.status, body.decode(errors="replace")):
            # The vendor's message may quote part of the key, and the caller would take it to be about their own.
            message = "The model's server did not accept Demur's key for this. The operator must check it."
            return errors.json_response(errors.document(relayed.status, message, "invalid_api_key"), relayed.status)
        return Response(body, relayed.status, self._passed_back(), relayed.headers.get("content-type"))

    def _stream_fault(self, fault: Document) -> Response:
        match fault["error"]:
            case {"code": int(status)} if 400 <= status < 600:
                return errors.json_response({"error": fault["error"]}, status, self._passed_back())
            case error:
                return errors.json_response({"error": error}, HTTPStatus.BAD_GATEWAY, self._passed_back())

    def _passed_back(self) -> dict[str, str]:
        given = self._call.relayed.headers
        return {
            name: value for name, value in given.items() if name.lower().startswith(_PASSED_BACK) and value.isascii()
        }


def _joined(events: list[Event]) -> bytes:
    return b"".join(each.raw for each in events)
