"""From a request to a decision."""

import asyncio
import time
import uuid

from demur.contract import Decision, ScoreRequest, Signals
from demur.errors import InputError, UnavailableError
from demur.evidence import Evidence
from demur.question import Question
from demur.scoring.catalogue import Catalogue, Route
from demur.scoring.inquiry import Inquiry
from demur.signals.replies import read_callers_answer
from demur.stamps import form_of
from demur.telemetry import Telemetry


class Scorer:
    def __init__(self, catalogue: Catalogue, telemetry: Telemetry) -> None:
        self.catalogue = catalogue
        self.telemetry = telemetry

    def deadline(self) -> float:
        return asyncio.get_running_loop().time() + self.catalogue.timeout_s

    def inquiry(self, route: Route, question: Question, known: Evidence, deadline: float | None = None) -> Inquiry:
        return Inquiry(self.catalogue, route, question, known, deadline or self.deadline(), self.telemetry)

    async def score(self, request: ScoreRequest, deadline: float | None = None) -> Decision:
        started = time.perf_counter()
        route = self.catalogue.route(request.model, confidence_stated=request.stated_confidence is not None)
        question = Question.build(request.question, request.choices, request.context)
        if request.answer is None and request.stated_confidence is not None:
            raise InputError("answer", "`stated_confidence` is the confidence in an answer: give that answer too")
        if request.answer is None and route.main is None:
            raise InputError("answer", "give the answer to be scored, or name a `model` to answer the question")
        answer = request.answer and read_callers_answer(request.answer, question)

        known = Evidence(answer or "", request.stated_confidence)
        inquiry = self.inquiry(route, question, known, deadline)
        try:
            evidence = known
            for _ in range(2):  # the first signals may leave a doubt that calls for opinions
                evidence = await inquiry.gather(route.policy.wants(evidence, has_options=bool(question.options)))
            if not evidence.answer:
                raise UnavailableError("The main model gave no answer to score.", evidence.failures)
            if (ruling := route.policy.decide(evidence, request.threshold, form_of(question, known))) is None:
                raise UnavailableError("Every signal failed.", evidence.failures)
        except UnavailableError:
            self.telemetry.could_not_decide(route.label)
            raise

        score = ruling.score
        self.telemetry.decided(route.label, score.confidence, ruling.reason, time.perf_counter() - started)
        return Decision(
            id=uuid.uuid4().hex,
            model=route.name,
            answer=evidence.answer,
            answer_text=question.text_of(evidence.answer),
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
            metadata=request.metadata,
        )
