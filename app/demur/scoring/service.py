"""Scoring with a memory: no decision is given out until the ledger has it. Every front door comes through here."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from demur.core.callers import Caller
from demur.core.case import Answer
from demur.core.decision import Decision, OtherAttempt
from demur.core.errors import ConflictError, DemurError, InputError, NotFoundError, UnavailableError
from demur.core.evidence import NOT_STORED, Evidence, SignalSet
from demur.core.requests import MAX_BATCH_ITEMS, ScoreRequest
from demur.core.responses import RescoreResult
from demur.ledger import decisions, questions, reviews, verdicts
from demur.ledger.asynchronous import Ledger
from demur.ledger.decisions import Row
from demur.ledger.documents import Details, Document
from demur.ledger.idempotency import Reservation
from demur.ledger.recording import Entry
from demur.runtime import tracing
from demur.runtime.concurrency import for_each
from demur.runtime.fairness import Turnstile, current_caller
from demur.scoring.auditing import Auditor, not_gathered
from demur.scoring.reopening import reopen
from demur.scoring.scorer import Assessment, Scorer, Submission
from demur.scoring.turns import Turns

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


@dataclass(frozen=True, slots=True)
class Draft:
    """A decision that the ledger does not have yet, and that must not be given out until it has."""

    submission: Submission
    assessment: Assessment
    started: float

    @property
    def decision(self) -> Decision:
        return self.assessment.decision

    def among(self, attempts: int, others: Sequence[OtherAttempt]) -> "Draft":
        if attempts == 1:
            return self
        decision = self.decision.model_copy(update={"attempts": attempts, "other_attempts": list(others)})
        return replace(self, assessment=replace(self.assessment, decision=decision))


class Service:
    def __init__(self, scorer: Scorer, ledger: Ledger) -> None:
        self.scorer = scorer
        self.ledger = ledger
        self.config = scorer.catalogue.config
        self.roster = scorer.roster
        self.turns = Turns(ledger, self.config.ledger)
        self.auditor = Auditor(scorer, ledger)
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
                    return await self._repeat(already_decided[place], request)
                async with self._turnstile.through(caller.name):
                    return await self.settle(await self._draft(request, deadline), caller, deadline, reservation, place)
            except (ConflictError, InputError, UnavailableError) as error:
                return error

        return await for_each(range(len(items)), outcome, at_once=BATCH_CONCURRENCY)

    async def draft(self, items: Sequence[Item], caller: Caller, deadline: float) -> list[Draft | DemurError]:
        """Decide without recording, for a front door that may yet serve another answer in the place of these."""
        current_caller.set(caller.name)

        async def outcome(request: Item) -> Draft | DemurError:
            if isinstance(request, InputError):
                return request
            try:
                async with self._turnstile.through(caller.name):
                    return await self._draft(request, deadline)
            except (InputError, UnavailableError) as error:
                return error

        return await for_each(items, outcome, at_once=BATCH_CONCURRENCY)

    async def settle(
        self, draft: Draft, caller: Caller, deadline: float, reservation: Reservation | None = None, place: int = 0
    ) -> Decision:
        label = draft.submission.route.label
        with self._counting_failures(label):
            async with _ledger_replies_by(deadline):
                decision = await self._record(draft, caller, reservation, place)
        self.scorer.telemetry.decided(label, decision, time.perf_counter() - draft.started)
        return decision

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
        await self.ledger.write(questions.erase_for, decision_id)
        await self.ledger.write(decisions.erase, decision_id, caller)
        self.ledger.vacuum_later()
        return await self.ledger.scrub()

    async def _draft(self, request: ScoreRequest, deadline: float) -> Draft:
        started = time.perf_counter()
        with tracing.span("score") as span:
            submission = await self.scorer.understand(request)
            with self._counting_failures(submission.route.label):
                assessment = await self._assess(submission, deadline)
            tracing.note_evaluation(span, assessment.decision)
        return Draft(submission, assessment, started)

    @contextmanager
    def _counting_failures(self, label: str) -> Iterator[None]:
        try:
            yield
        except UnavailableError as error:
            self.scorer.telemetry.could_not_decide(label, error.reason)
            raise

    async def _assess(self, submission: Submission, deadline: float) -> Assessment:
        async with _ledger_replies_by(deadline):  # the models have an earlier one
            return await self.scorer.assess(submission, self.for_upstreams(deadline))

    async def _record(self, draft: Draft, caller: Caller, reservation: Reservation | None, place: int) -> Decision:
        config, decision, submission, assessment = self.config, draft.decision, draft.submission, draft.assessment
        case, model = submission.case, submission.route.name
        item = reviews.item_of(caller.name, model, case.task, assessment.evidence.answer)
        remembered = await self._recall(item) if decision.abstain else None
        if remembered:
            decision = decision.model_copy(update={"remembered": remembered.for_the_caller()})
        is_audit = random.random() < config.audit_share_of(model)
        further = self.auditor.further_signals(submission.route, assessment) if is_audit else SignalSet()
        as_stored = partial(self._document, submission, decision)
        destinations = config.destinations_of(model)
        entry = Entry(
            as_stored(not_gathered(assessment.evidence, further) if further else assessment.evidence),
            caller.name,
            audit=is_audit,
            review_item=item,
            queue=config.review,
            segment=self.roster.segment(model, submission.metadata) if is_audit else None,
            destinations=destinations,
            tracers=[name for name in destinations if config.destinations[name].kind == "langfuse"],
            reservation=reservation,
            place=place,
            remembered=remembered,
            gathering_until=self.auditor.gathering_until() if further else None,
        )
        await self.ledger.record(entry)
        if further:
            self.auditor.complete_later(submission.route, assessment, as_stored)
        return decision

    def _document(self, submission: Submission, decision: Decision, evidence: Evidence) -> Document:
        case = submission.case
        answer = None if case.answer == Answer(case.answer.text) else case.answer
        return Document.new(
            Details(decision=decision, task=case.task.without_images(), answer=answer, evidence=evidence),
            submission.stamp,
            submission.threshold,
            keep_text=self.config.ledger.store_text,
            trace_id=tracing.trace_id.get(),
        )

    async def _recall(self, item: str) -> verdicts.Remembered | None:
        if (days := self.config.review.remember_days) is None:
            return None
        return await self.ledger.read(verdicts.recall, item, time.time() - timedelta(days).total_seconds())

    async def _repeat(self, first: Decision, request: ScoreRequest) -> Decision:
        """Where the ledger has no text, the retried request gives back the answer. A stand-in is never given as one."""
        if first.answer_text != NOT_STORED:
            return first
        case = (await self.scorer.understand(request)).case
        if not (answer := first.answer if case.task.lettered else str(case.answer)):
            raise ConflictError(f"This was decided as {first.id}, but the answer's text is not stored. Use a new key.")
        parts = [
            part
            if part.start is None
            else part.model_copy(update={"text": case.task.text_of(answer[part.start : part.end])})
            for part in first.parts
        ]
        return first.model_copy(
            update={
                "answer": answer,
                "answer_text": case.task.text_of(answer),
                "parts": parts,
                "metadata": request.metadata,
            }
        )

    async def _rescore(self, row: Row, deadline: float) -> str:
        try:
            if (route := self.scorer.catalogue.route(row.model)).name != row.model:
                return "failed"
            submission = await reopen(self.scorer, route, Document.of_row(row))
            assessment = await self._assess(submission, deadline)
            decision = assessment.decision.model_copy(update={"id": row.id})
            if reviews.is_outage(decision):
                return "failed"
            destinations = self.config.destinations_of(row.model)
            if not await self.ledger.write(
                reviews.resolve_outage, decision, assessment.evidence, submission.stamp, destinations
            ):
                return "failed"
        except (InputError, UnavailableError, NotFoundError):
            return "failed"
        return "deferred" if decision.abstain else "accepted"

    def for_upstreams(self, deadline: float) -> float:
        return deadline - min(_MAX_LEDGER_S, _LEDGER_SHARE * self.scorer.catalogue.timeout_s)


@asynccontextmanager
async def _ledger_replies_by(deadline: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout_at(deadline):
            yield
    except TimeoutError:
        raise UnavailableError("The ledger gave no reply before the deadline. Try again.", reason="ledger") from None
