"""Scoring with a memory: no decision is given out until the ledger has it. Every front door comes through here."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import timedelta

from demur.core.callers import Caller
from demur.core.decision import Decision
from demur.core.errors import ConflictError, InputError, NotFoundError, UnavailableError
from demur.core.evidence import NOT_STORED
from demur.core.requests import MAX_BATCH_ITEMS, ScoreRequest
from demur.core.responses import RescoreResult
from demur.core.stamps import FORM, STATED, differences, form_of, suffixes_of, with_suffixes
from demur.guarantee.roster import Follower
from demur.ledger import decisions, reviews, verdicts
from demur.ledger.asynchronous import Ledger
from demur.ledger.decisions import Row
from demur.ledger.documents import Details, Document
from demur.ledger.idempotency import Reservation
from demur.ledger.recording import Entry
from demur.runtime import tracing
from demur.runtime.concurrency import for_each
from demur.runtime.fairness import Turnstile, current_caller
from demur.scoring.scorer import Assessment, Case, Scorer
from demur.signals.formats import stated_confidence

# An item of a request that could not be read is there as its error, so that it keeps its place.
Item = ScoreRequest | InputError
Outcome = Decision | ConflictError | InputError | UnavailableError

# One batch should not spend a provider's whole rate limit at once.
BATCH_CONCURRENCY = 32
# The end of a deadline is kept for the ledger, so that an upstream that hangs still leads to a stored abstention.
_LEDGER_SHARE, _MAX_LEDGER_S = 0.2, 2.0


@dataclass(frozen=True, slots=True)
class IdempotencyKey:
    """A caller's name for a request, and a hash of that request, by which a retry is told from a mistake."""

    key: str
    body_hash: str


class Service:
    def __init__(self, scorer: Scorer, ledger: Ledger) -> None:
        self.scorer = scorer
        self.ledger = ledger
        self.config = scorer.catalogue.config
        self.follower = Follower(scorer.catalogue, ledger)
        self._turnstile = Turnstile(is_shared=len(self.config.keys) > 1)

    async def score(self, items: Sequence[Item], caller: Caller, key: IdempotencyKey | None = None) -> list[Outcome]:
        """Score the items of one request, within one deadline. One that fails has its error in its place."""
        current_caller.set(caller.name)
        deadline = self.scorer.deadline()
        if key is None or not items:
            return await self._score_each(items, caller, deadline, None, {})
        lapses_at = time.time() + self.scorer.catalogue.timeout_s + 1
        reservation = Reservation(caller.name, key.key, key.body_hash, len(items), lapses_at)
        all_decided = False
        try:
            already_decided = await self.ledger.reserve(reservation)
            outcomes = await self._score_each(items, caller, deadline, reservation, already_decided)
            all_decided = all(isinstance(each, Decision) for each in outcomes)
        finally:
            if not all_decided:  # however the request ended, its retry must not have to wait
                self.ledger.release(reservation)
        return outcomes

    async def _score_each(
        self,
        items: Sequence[Item],
        caller: Caller,
        deadline: float,
        reservation: Reservation | None,
        already_decided: Mapping[int, Decision],
    ) -> list[Outcome]:
        async def outcome(place: int) -> Outcome:
            if isinstance(request := items[place], InputError):
                return request
            try:
                if place in already_decided:
                    return self._repeat(already_decided[place], request)
                async with self._turnstile.through(caller.name):
                    return await self._score(request, caller, deadline, reservation, place)
            except (ConflictError, InputError, UnavailableError) as error:
                return error

        return await for_each(range(len(items)), outcome, at_once=BATCH_CONCURRENCY)

    async def rescore(self, model: str | None, caller: Caller) -> RescoreResult:
        """Ask again for the signals that an outage took from waiting items."""
        current_caller.set(caller.name)
        deadline = self.scorer.deadline()
        rows = await self.ledger.read(reviews.outages, model, MAX_BATCH_ITEMS)
        counts = Counter(await for_each(rows, lambda row: self._rescore(row, deadline), at_once=BATCH_CONCURRENCY))
        remaining = await self.ledger.read(reviews.count_outages, model)
        return RescoreResult(
            accepted=counts["accepted"], deferred=counts["deferred"], failed=counts["failed"], remaining=remaining
        )

    async def erase(self, decision_id: str, caller: Caller) -> bool:
        """False if the decision is gone, but its text is still to be cleared from the ledger's files."""
        # The cache goes first: once the decision is gone, a retry could no longer find its task.
        row = await self.ledger.read(decisions.find, decision_id, caller)
        await self.scorer.cache.forget(Document.of_row(row).numbers.task_id)
        await self.ledger.write(decisions.erase, decision_id, caller)
        return await self.ledger.scrub()

    @tracing.as_evaluation
    async def _score(
        self, request: ScoreRequest, caller: Caller, deadline: float, reservation: Reservation | None, place: int
    ) -> Decision:
        started, telemetry = time.perf_counter(), self.scorer.telemetry
        case = self.scorer.understand(request)
        audit = random.random() < self.config.audit_share_of(case.route.name)
        try:
            assessment = await self._assess(case, deadline, audit=audit)
            async with _ledger_replies_by(deadline):
                decision = await self._record(case, assessment, caller, reservation, place, audit=audit)
        except UnavailableError as error:
            telemetry.could_not_decide(case.route.label, error.reason)
            raise
        telemetry.decided(case.route.label, decision.confidence, decision.reason, time.perf_counter() - started)
        return decision

    async def _assess(self, case: Case, deadline: float, *, audit: bool = False) -> Assessment:
        async with _ledger_replies_by(deadline):
            case = await self.follower.assign(case)
        assessment = await self.scorer.assess(case, self._for_upstreams(deadline), audit=audit)
        async with _ledger_replies_by(deadline):
            return replace(assessment, decision=await self.follower.vouch(case, assessment.decision))

    async def _record(
        self,
        case: Case,
        assessment: Assessment,
        caller: Caller,
        reservation: Reservation | None,
        place: int,
        *,
        audit: bool,
    ) -> Decision:
        config, decision = self.config, assessment.decision
        item = reviews.item_of(caller.name, case.route.name, case.task, decision.answer)
        remembered = await self._recall(item) if decision.abstain else None
        if remembered:
            decision = decision.model_copy(update={"remembered": remembered.for_the_caller()})
        account = Details(decision=decision, task=case.task, evidence=assessment.evidence)
        document = Document.new(
            account, case.stamp, case.threshold, keep_text=config.ledger.store_text, trace_id=tracing.trace_id.get()
        )
        destinations = config.destinations_of(case.route.name)
        entry = Entry(
            document,
            caller.name,
            audit=audit,
            review_item=item,
            queue=config.review,
            segment=self.follower.segment(case) if audit else None,
            destinations=destinations,
            tracers=[name for name in destinations if config.destinations[name].kind == "langfuse"],
            reservation=reservation,
            place=place,
            remembered=remembered,
        )
        await self.ledger.record(entry)
        return decision

    async def _recall(self, item: str) -> verdicts.Remembered | None:
        if (days := self.config.review.remember_days) is None:
            return None
        return await self.ledger.read(verdicts.recall, item, time.time() - timedelta(days).total_seconds())

    def _repeat(self, first: Decision, request: ScoreRequest) -> Decision:
        """Where the ledger has no text, the retried request gives back the answer. A stand-in is never given as one."""
        if first.answer_text != NOT_STORED:
            return first
        case = self.scorer.understand(request)
        if not (answer := first.answer if case.task.lettered else case.given.answer):
            raise ConflictError(f"This was decided as {first.id}, but the answer's text is not stored. Use a new key.")
        parts = [
            part if part.start is None else part.model_copy(update={"text": answer[part.start : part.end]})
            for part in first.parts
        ]
        return first.model_copy(
            update={
                "answer": answer,
                "answer_text": case.task.text_of(answer),
                "parts": parts,
                "metadata": case.metadata,
            }
        )

    async def _rescore(self, row: Row, deadline: float) -> str:
        try:
            case = self._reopen(row)
            assessment = await self._assess(case, deadline)
            decision = assessment.decision.model_copy(update={"id": row.id})
            if reviews.is_outage(decision):
                return "failed"
            destinations = self.config.destinations_of(row.model)
            if not await self.ledger.write(
                reviews.resolve_outage, decision, assessment.evidence, case.stamp, destinations
            ):
                return "failed"
        except (InputError, UnavailableError, NotFoundError):
            return "failed"
        return "deferred" if decision.abstain else "accepted"

    def _reopen(self, row: Row) -> Case:
        """The same answer, with the signals that it did get, unless the set-up behind them has changed."""
        document = Document.of_row(row)
        account, stamp = document.fullest, document.numbers.stamp
        route = self.scorer.catalogue.route(row.model, confidence_stated=stamp[FORM].startswith(STATED))
        if route.name != row.model or differences(stamp, route.stamp):
            raise InputError("model", "its set-up has changed")
        given, form = replace(account.evidence, failures=()), with_suffixes(stamp[FORM], suffixes_of(account.task))
        if stated_confidence(given) is None:  # one that is asked for only now is a follow-up, whoever gave the answer
            form = form_of(account.task, answer_given=True, confidence_given=False)
        return Case(route, account.task, given, form, document.numbers.threshold, account.decision.metadata)

    def _for_upstreams(self, deadline: float) -> float:
        return deadline - min(_MAX_LEDGER_S, _LEDGER_SHARE * self.scorer.catalogue.timeout_s)


@asynccontextmanager
async def _ledger_replies_by(deadline: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout_at(deadline):
            yield
    except TimeoutError:
        raise UnavailableError("The ledger gave no reply before the deadline. Try again.", reason="ledger") from None
