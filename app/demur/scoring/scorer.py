"""The one path: a request becomes a case, its policy is chosen, the signals are gathered, and it is decided once."""

import asyncio
from dataclasses import dataclass, replace

from pydantic import JsonValue

from demur.cases.requests import UnseenContentError, answer_of, read_case, task_of
from demur.core.case import Answer, Case
from demur.core.decision import Decision
from demur.core.errors import InputError, UnavailableError
from demur.core.evidence import Evidence
from demur.core.forms import Origin
from demur.core.requests import ScoreRequest
from demur.core.stamps import FORM, Stamp
from demur.core.task import Task
from demur.guarantee.granting import grant
from demur.guarantee.roster import Roster
from demur.policies.choosing import choose_policy
from demur.replies.text import read_callers_answer
from demur.runtime.telemetry import Telemetry
from demur.runtime.threads import in_thread
from demur.scoring.cache import SignalCache
from demur.scoring.catalogue import Catalogue
from demur.scoring.gathering import Gatherer, unmatched
from demur.scoring.observed import ObservedRequest
from demur.scoring.presenting import present
from demur.scoring.route import Route
from demur.signals.formats import evidence_of
from demur.signals.rules import broken_rules

# Parsing more than this takes long enough to hold up other callers, so it leaves the event loop.
_MAX_CHARS_ON_THE_LOOP = 2000


@dataclass(frozen=True, slots=True)
class Submission:
    """A request that has been understood. `given` is the evidence that needs no model."""

    route: Route
    case: Case
    given: Evidence
    threshold: float | None = None
    metadata: dict[str, JsonValue] | None = None

    @property
    def stamp(self) -> Stamp:
        return {FORM: str(self.case.form), **self.route.stamp}


@dataclass(frozen=True, slots=True)
class Assessment:
    """`gatherer` knows the whole case, and which signals turned out not to apply to it."""

    decision: Decision
    evidence: Evidence
    gatherer: Gatherer


class Scorer:
    def __init__(self, catalogue: Catalogue, telemetry: Telemetry, cache: SignalCache, roster: Roster) -> None:
        self.catalogue = catalogue
        self.telemetry = telemetry
        self.cache = cache
        self.roster = roster

    def deadline(self) -> float:
        """For a request that starts now, on the event loop's clock."""
        return asyncio.get_running_loop().time() + self.catalogue.timeout_s

    async def understand(self, request: ScoreRequest) -> Submission:
        route, answer, stated = self.catalogue.route(request.model), answer_of(request), request.stated_confidence
        if request.answer is None and stated is not None:
            raise InputError("answer", "`stated_confidence` is the confidence in an answer: give that answer too")
        if request.answer is None and route.setup.main is None:
            raise InputError("answer", "give the answer to be scored, or name a `model` to answer the question")
        task, observed = task_of(request, answer), Evidence("")
        if isinstance(request, ObservedRequest):
            answer = replace(answer, is_cut=request.is_cut, alongside=request.alongside)
            observed = Evidence("", request.observations)
        case, given = await self.open_case(route, task, answer, stated)
        return Submission(route, case, given.merged_with([observed]), request.threshold, request.metadata)

    async def open_case(self, route: Route, task: Task, answer: Answer, stated: float | None) -> tuple[Case, Evidence]:
        """The case, and what the caller and the rules say of it. What is past a limit is refused here."""
        if task.images and not route.defaults.sees_images:
            raise UnseenContentError("messages", "they hold an image, which only a main model that judges can see")
        if task.length + len(str(answer)) > _MAX_CHARS_ON_THE_LOOP or task.tools or task.schema:
            return await in_thread(_open_case, route, task, answer, stated)
        return _open_case(route, task, answer, stated)

    def gatherer(self, route: Route, case: Case, deadline: float | None = None) -> Gatherer:
        return Gatherer(case, route, deadline or self.deadline(), self.cache, self.telemetry)

    async def assess(self, submission: Submission, deadline: float | None = None) -> Assessment:
        route, case, metadata = submission.route, submission.case, submission.metadata
        standing = await self.roster.standing(route.name, metadata)
        policy = choose_policy(
            case,
            route.stamp,
            live=standing.live,
            configured=route.configured,
            defaults=route.defaults,
            distrusted=standing.distrusted,
        )

        gatherer, evidence = self.gatherer(route, case, deadline), submission.given
        for _ in policy.stages:
            evidence = await gatherer.gather(evidence, policy.due(evidence) | route.listed)
        if not evidence.answer:
            raise UnavailableError("The main model gave no answer to score.", evidence.failures)

        standing = await self.roster.standing(route.name, metadata)
        ruling = policy.rule(evidence, submission.threshold, defer=standing.defers_everything)
        if ruling is None:
            raise UnavailableError("Every signal failed.", evidence.failures)
        promise = grant(standing, policy, ruling, submission.threshold)
        decision = present(gatherer.case, evidence, ruling, promise, route.name, policy.id, metadata)
        return Assessment(decision, evidence, gatherer)


def _open_case(route: Route, task: Task, answer: Answer, stated: float | None) -> tuple[Case, Evidence]:
    origin: Origin = "stated" if stated is not None else "followed_up" if str(answer) else "generated"
    if task.options and answer.text:
        try:
            answer = replace(answer, text=read_callers_answer(answer.text, task))
        except InputError:
            if not route.defers_unmatched:
                raise
            return read_case(task, answer, origin, "never"), unmatched(answer.text.strip())
    case = read_case(task, answer, origin, route.setup.grounded)
    return case, replace(evidence_of(str(answer), stated), broken_rules=broken_rules(case))
