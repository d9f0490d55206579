"""Spans as an OTLP receiver gets them, and scores as Langfuse's published API takes them."""

import json
import subprocess

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from demur.api.traces import TEXT_VARIABLE
from demur_workers.langfuse import LangfuseDestination
from demur_workers.sending import RefusedError
from tests import programs
from tests.conftest import need
from tests.doubles.webhook import WebhookDouble
from tests.servers import serving, wait_until
from tests.test_proxy import ANSWER, ASKED, PATH
from tests.test_worker import worker

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACED = {"traceparent": f"00-{TRACE}-{PARENT}-01"}

# The SDK's types are generated from Langfuse's definition of its API.
CHECK_SCORES = """
import json, sys
from langfuse.api.scores.types import CreateScoreRequest
from langfuse.api.core.pydantic_utilities import parse_obj_as
for score in json.load(sys.stdin):
    read = parse_obj_as(CreateScoreRequest, score)
    assert not read.model_extra, read.model_extra
    print(read.trace_id)
"""


class Receiver:
    def __init__(self):
        self.spans, self.services, self.raw, self.events = {}, set(), b"", []

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return
        self.raw += (body := await Request(scope, receive).body())
        is_logs = scope["path"] == "/v1/logs"
        for resource in ExportLogsServiceRequest.FromString(body).resource_logs if is_logs else ():
            self.events += (record for each in resource.scope_logs for record in each.log_records)
        for resource in () if is_logs else ExportTraceServiceRequest.FromString(body).resource_spans:
            self.services.add(attributes(resource.resource)["service.name"])
            self.spans |= {span.name: span for each in resource.scope_spans for span in each.spans}
        await Response(media_type="application/x-protobuf")(scope, receive, send)


def attributes(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}


@pytest.fixture
def receiver(monkeypatch, chat):
    chat.reply = lambda body: ANSWER if body["messages"] == ASKED["messages"] else "Confidence: 0.9"
    with serving(receiver := Receiver()) as url:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
        monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "20")
        monkeypatch.setenv("OTEL_BLRP_SCHEDULE_DELAY", "20")
        yield receiver


def traced_chat(gateway, receiver):
    decision = gateway.call(PATH, ASKED, headers=TRACED)["demur"]
    wait_until(lambda: f"POST {PATH}" in receiver.spans, 30)
    return decision


def test_the_callers_trace_gets_the_call_each_signal_and_the_decision(receiver, start, vllm):
    vllm.fail(400, {"error": {"message": "Cannot read 'Canberra'"}}, times=9)
    decision = traced_chat(start(), receiver)
    server, call, score = (receiver.spans[name] for name in (f"POST {PATH}", "chat some-model", "score"))
    assert receiver.services == {"demur"}
    assert {span.trace_id.hex() for span in receiver.spans.values()} == {TRACE}
    assert server.parent_span_id.hex() == PARENT
    assert call.parent_span_id == score.parent_span_id == server.span_id
    assert attributes(call)["gen_ai.usage.input_tokens"] == 100
    assert receiver.spans["signal linguistic"].parent_span_id == score.span_id
    assert attributes(receiver.spans["signal surrogate"])["error.type"] == "rejected"
    (event,) = score.events
    assert event.name == "gen_ai.evaluation.result"
    assert attributes(event)["gen_ai.evaluation.score.value"] == decision["confidence"]
    assert attributes(event)["gen_ai.evaluation.score.label"] == "abstained"
    assert attributes(event)["gen_ai.response.id"] == "chatcmpl-1"
    wait_until(lambda: receiver.events, 30)
    (logged,) = receiver.events
    assert (logged.event_name, logged.span_id, attributes(logged)) == (event.name, score.span_id, attributes(event))
    assert b"Australia" not in receiver.raw
    assert b"Canberra" not in receiver.raw


def test_text_is_exported_when_asked_for(receiver, start, monkeypatch):
    monkeypatch.setenv(TEXT_VARIABLE, "true")
    traced_chat(start(), receiver)
    call = attributes(receiver.spans["chat some-model"])
    assert "Australia" in call["gen_ai.input.messages"]
    assert json.loads(call["gen_ai.output.messages"])[0]["parts"] == [{"type": "text", "content": ANSWER}]


@pytest.mark.parametrize("takes", [list, dict], ids=["current", "older"])
def test_langfuse_gets_the_confidence_and_then_the_verdict(configure, serve, monkeypatch, takes):
    monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "pk")
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk")
    langfuse = WebhookDouble()
    langfuse.intercept = lambda body: None if isinstance(body, takes) else JSONResponse({}, 400)
    with serving(langfuse) as url:
        config = configure(f'destinations = ["lf"]\n[destinations.lf]\nkind = "langfuse"\nurl = "{url}"')
        gateway = serve(config)
        gateway.score(threshold=1)  # it has no trace to go on
        decision = gateway.score(headers=TRACED, threshold=0)
        gateway.label(decision, correct=False)
        with worker(config):
            wait_until(lambda: len(langfuse.received) == 2)
    scores = [each[0] if takes is list else each for each in langfuse.received]
    assert {each["name"]: each["value"] for each in scores} == {
        "demur.confidence": decision["confidence"],
        "demur.correct": 0,
    }
    assert {request.url.path for request, _ in langfuse.requests} == {"/api/public/scores"}
    assert {request.headers["authorization"] for request, _ in langfuse.requests} == {"Basic cGs6c2s="}
    if takes is list:
        need(python := programs.find_client("langfuse"), "needs Langfuse's SDK")
        checked = subprocess.run([python, "-c", CHECK_SCORES], input=json.dumps(scores), capture_output=True, text=True)
        assert checked.stdout.split() == [TRACE, TRACE], checked.stderr


@pytest.mark.parametrize(
    ("errors", "outcome"),
    [([], "delivered"), ([{"status": 503}], "retried"), ([{"status": 400}], "dead"), ([{"message": "Bad."}], "dead")],
)
async def test_langfuses_report_on_each_score_is_read(monkeypatch, errors, outcome):
    monkeypatch.setattr("demur_workers.langfuse.score_of", lambda event: {"id": "1"})
    langfuse = WebhookDouble()
    langfuse.intercept = lambda body: JSONResponse({"rejected": len(errors), "errors": errors}, 207)
    with serving(langfuse) as url:
        destination = LangfuseDestination(url, "pk", "sk")
        try:
            await destination.send(None)
            found = "delivered"
        except RefusedError as refusal:
            found = "dead" if refusal.is_final else "retried"
        await destination.aclose()
    assert found == outcome
