"""From a request to a decision: understand it, gather the signals that its policy needs, and decide."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from pydantic import JsonValue

from demur.cases.requests import answer_as_text, task_of
from demur.core.decision import Decision
from demur.core.errors import InputError, PromptTooLongError, UnavailableError
from demur.core.evidence import Evidence
from demur.core.requests import ScoreRequest
from demur.core.stamps import FORM, Stamp, form_of
from demur.core.task import Task
from demur.policies.policy import Policy
from demur.replies.text import read_callers_answer
from demur.runtime.telemetry import Telemetry
from demur.scoring.cache import SignalCache
from demur.scoring.catalogue import Catalogue
from demur.scoring.gathering import Gatherer, unmatched
from demur.scoring.observed import observations_in
from demur.scoring.presenting import present
from demur.scoring.route import Route
from demur.signals.formats import evidence_of
from demur.signals.grounding.judging import check_passages
from demur.signals.grounding.signal import GROUNDING
from demur.signals.parts import parts_of


@dataclass(frozen=True, slots=True)
class Case:
    """A request that has been understood. `given` is the evidence that comes with it.

    `policy` decides it, in place of its route's own.
    """

    route: Route
    task: Task
    given: Evidence
    form: str
    threshold: float | None = None
    metadata: dict[str, JsonValue] | None = None
    policy: Policy | None = None

    @property
    def stamp(self) -> Stamp:
        return {FORM: self.form, **self.route.stamp}


@dataclass(frozen=True, slots=True)
class Assessment:
    """`evidence` has every signal that was gathered, which for an audit is more than the decision used."""

    decision: Decision
    evidence: Evidence


class Scorer:
    def __init__(self, catalogue: Catalogue, telemetry: Telemetry, cache: SignalCache) -> None:
        self.catalogue = catalogue
        self.telemetry = telemetry
        self.cache = cache

    def deadline(self) -> float:
        """For a request that starts now, on the event loop's clock."""
        return asyncio.get_running_loop().time() + self.catalogue.timeout_s

    def understand(self, request: ScoreRequest) -> Case:
        confidence_given = request.stated_confidence is not None
        route = self.catalogue.route(request.model, confidence_stated=confidence_given)
        task = task_of(request)
        if request.answer is None and confidence_given:
            raise InputError("answer", "`stated_confidence` is the confidence in an answer: give that answer too")
        if request.answer is None and route.setup.main is None:
            raise InputError("answer", "give the answer to be scored, or name a `model` to answer the question")
        given = _given_evidence(answer_as_text(request), request.stated_confidence, task, route)
        if observed := observations_in(request):
            given = given.merged_with([Evidence("", observed)])
        form = form_of(task, answer_given=bool(given.answer), confidence_given=confidence_given)
        return Case(route, task, given, form, request.threshold, request.metadata)

    def gatherer(self, route: Route, task: Task, deadline: float | None = None) -> Gatherer:
        return Gatherer(task, route, deadline or self.deadline(), self.cache, self.telemetry)

    async def assess(self, case: Case, deadline: float | None = None, *, audit: bool = False) -> Assessment:
        route, has_options = case.route, bool(case.task.options)
        policy = case.policy or route.policy_for(case.task)
        gatherer = self.gatherer(route, case.task, deadline)
        wanted = policy.needs(case.given, has_options=has_options) | route.always_for(case.task)
        evidence = await gatherer.gather(case.given, wanted)
        if policy.second_look:  # the first signals may leave a doubt that calls for opinions
            evidence = await gatherer.gather(evidence, policy.needs(evidence, has_options=has_options))
        if not evidence.answer:
            raise UnavailableError("The main model gave no answer to score.", evidence.failures)
        if (ruling := policy.decide(evidence, case.threshold, case.form)) is None:
            raise UnavailableError("Every signal failed.", evidence.failures)
        decision = present(route.name, case.task, evidence, ruling, case.metadata)
        if audit:
            with suppress(PromptTooLongError, UnavailableError):  # being audited must not change the outcome
                evidence = await gatherer.gather(evidence, route.everything_for(case.task))
        return Assessment(decision, evidence)


def _given_evidence(answer: str, stated_confidence: float | None, task: Task, route: Route) -> Evidence:
    """What is past a limit is refused here, before any model is asked."""
    is_grounded = GROUNDING.applies(task, route.setup)
    if is_grounded:
        check_passages([each.text for each in task.all_passages])
        parts_of(answer)  # raises if there are too many
    # Only the answer to a plain question is read out of a reply. Any other stays as sent, for its parts' offsets.
    is_kept_as_sent = not task.options and (is_grounded or bool(task.traits))
    if not answer or is_kept_as_sent:
        return evidence_of(answer, stated_confidence)
    try:
        return evidence_of(read_callers_answer(answer, task).strip(), stated_confidence)
    except InputError:
        if not route.defers_unmatched:
            raise
        return unmatched(answer.strip())
