"""From a request to a decision."""

import asyncio
import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from demur.core.contract import Decision, ScoreRequest, Signals
from demur.core.errors import InputError, PromptTooLongError, UnavailableError
from demur.core.evidence import Evidence
from demur.core.records import evidence_fields
from demur.core.stamps import FORM, form_of
from demur.core.task import Task
from demur.reading.replies import read_callers_answer
from demur.reading.tasks import read_task
from demur.runtime.telemetry import Telemetry
from demur.scoring.cache import SignalCache
from demur.scoring.catalogue import Catalogue, Route
from demur.scoring.gathering import Inquiry


@dataclass(frozen=True, slots=True)
class Case:
    """A request that has been understood. `known` is the evidence that comes with it."""

    route: Route
    question: Task
    known: Evidence
    form: str
    threshold: float | None = None
    metadata: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Assessment:
    """`record` has every signal that was gathered, which for an audit is more than the decision used."""

    decision: Decision
    record: dict[str, Any]


class Scorer:
    def __init__(self, catalogue: Catalogue, telemetry: Telemetry, cache: SignalCache) -> None:
        self.catalogue = catalogue
        self.telemetry = telemetry
        self.cache = cache

    def deadline(self) -> float:
        return asyncio.get_running_loop().time() + self.catalogue.timeout_s

    def understand(self, request: ScoreRequest) -> Case:
        route = self.catalogue.route(request.model, confidence_stated=request.stated_confidence is not None)
        question = read_task(request.question, request.choices, request.context)
        if request.answer is None and request.stated_confidence is not None:
            raise InputError("answer", "`stated_confidence` is the confidence in an answer: give that answer too")
        if request.answer is None and route.main is None:
            raise InputError("answer", "give the answer to be scored, or name a `model` to answer the question")
        known = Evidence(
            read_callers_answer(request.answer, question) if request.answer else "", request.stated_confidence
        )
        return Case(route, question, known, form_of(question, known), request.threshold, request.metadata)

    def inquiry(self, route: Route, question: Task, known: Evidence, deadline: float | None = None) -> Inquiry:
        return Inquiry(self.catalogue, self.cache, self.telemetry, route, question, known, deadline or self.deadline())

    async def assess(self, case: Case, deadline: float | None = None, *, audit: bool = False) -> Assessment:
        route, evidence = case.route, case.known
        inquiry = self.inquiry(route, case.question, evidence, deadline)
        for _ in range(2):  # the first signals may leave a doubt that calls for opinions
            evidence = await inquiry.gather(route.policy.wants(evidence, has_options=bool(case.question.options)))
        decision = _decide(case, evidence)
        if audit:
            with suppress(PromptTooLongError, UnavailableError):  # being audited must not change the outcome
                evidence = await inquiry.gather(route.everything)
        stamp = {FORM: case.form, **self.catalogue.stamp(route, route.everything)}
        return Assessment(decision, {"id": case.question.id, **evidence_fields(evidence), "stamp": stamp})


def _decide(case: Case, evidence: Evidence) -> Decision:
    if not evidence.answer:
        raise UnavailableError("The main model gave no answer to score.", evidence.failures)
    if (ruling := case.route.policy.decide(evidence, case.threshold, case.form)) is None:
        raise UnavailableError("Every signal failed.", evidence.failures)
    score = ruling.score
    return Decision(
        id=uuid.uuid4().hex,
        model=case.route.name,
        answer=evidence.answer,
        answer_text=case.question.text_of(evidence.answer),
        confidence=score.confidence,
        abstain=ruling.reason is not None,
        reason=ruling.reason,
        threshold=ruling.threshold,
        method=score.method,
        alpha=score.alpha,
        signals=Signals(
            linguistic=score.linguistic,
            surrogate=score.surrogate,
            surrogates={name: dict(each) for name, each in evidence.surrogates.items()},
            opinions=dict(evidence.opinions),
            samples=list(evidence.samples),
        ),
        degraded=[] if score.complete else list(evidence.failures),
        guarantee=ruling.guarantee,
        metadata=case.metadata,
    )
