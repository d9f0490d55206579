"""Scoring with a memory: no decision is given out until the ledger has it."""

import asyncio
import hashlib
import json
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from demur.core.contract import MAX_BATCH_ITEMS, Decision, RescoreResult, ScoreRequest
from demur.core.errors import ConflictError, InputError, NotFoundError, UnavailableError
from demur.core.stamps import FORM, STATED, differences, form_of
from demur.core.validation import validate
from demur.ledger import decisions, documents, idempotency, reviews
from demur.ledger.asynchronous import Ledger
from demur.ledger.decisions import Entry, Row
from demur.ledger.idempotency import Reservation
from demur.offline.files.records import parse_record
from demur.scoring.scorer import Case, Scorer

A = TypeVar("A")
B = TypeVar("B")

Outcome = Decision | ConflictError | InputError | UnavailableError

# One batch should not spend a provider's whole rate limit at once.
BATCH_CONCURRENCY = 32
# The end of a deadline is kept for the ledger, so that an upstream that hangs still leads to a stored abstention.
_LEDGER_SHARE, _MAX_LEDGER_S = 0.2, 2.0


class Service:
    def __init__(self, scorer: Scorer, ledger: Ledger) -> None:
        self.scorer = scorer
        self.ledger = ledger
        self.config = scorer.catalogue.config

    async def score(self, bodies: Sequence[object], caller: str, key: str | None = None) -> list[Outcome]:
        """Score the items of one request, within one deadline. `key` is its Idempotency-Key."""
        deadline, reservation, earlier = self.scorer.deadline(), None, {}
        if key is not None and bodies:
            reservation = Reservation(caller, key, _hash(bodies), time.time() + self.scorer.catalogue.timeout_s + 1)
            earlier = await self.ledger.write(idempotency.reserve, reservation, len(bodies))

        async def outcome(item: int) -> Outcome:
            try:
                if item in earlier:
                    return self._repeat(earlier[item], bodies[item])
                return await self._score(bodies[item], deadline, caller, reservation, item)
            except (ConflictError, InputError, UnavailableError) as error:
                return error

        outcomes = await _for_each(range(len(bodies)), outcome)
        if reservation and not all(isinstance(each, Decision) for each in outcomes):
            with suppress(UnavailableError):  # it lapses by itself
                async with _by(deadline):
                    await self.ledger.write(idempotency.release, reservation)
        return outcomes

    async def rescore(self, model: str | None) -> RescoreResult:
        """Ask again for the signals that an outage took from waiting items."""
        deadline = self.scorer.deadline()
        rows = await self.ledger.read(reviews.outages, model, MAX_BATCH_ITEMS)
        counts = Counter(await _for_each(rows, lambda row: self._rescore(row, deadline)))
        remaining = (await self.ledger.read(reviews.waiting, model, 0, 0)).outages
        return RescoreResult(
            accepted=counts["accepted"], deferred=counts["deferred"], failed=counts["failed"], remaining=remaining
        )

    async def erase(self, decision_id: str, owner: str | None) -> None:
        # The cache goes first: once the decision is gone, a retry could no longer find its question.
        row = await self.ledger.read(decisions.find, decision_id, owner)
        await self.scorer.cache.forget(row.numbers["record"]["id"])
        await self.ledger.write(decisions.erase, decision_id, owner)
        await self.ledger.scrub()

    async def _score(
        self, body: object, deadline: float, caller: str, reservation: Reservation | None, item: int
    ) -> Decision:
        started, config, telemetry = time.perf_counter(), self.config, self.scorer.telemetry
        case = self.scorer.understand(validate(ScoreRequest, body))
        audit = random.random() < config.audit_share_of(case.route.name)
        try:
            assessment = await self.scorer.assess(case, self._for_upstreams(deadline), audit=audit)
            decision = assessment.decision
            document = documents.whole(decision, case.question, assessment.record, case.threshold)
            entry = Entry(
                document,
                caller,
                keep_text=config.ledger.store_text,
                audit=audit,
                queue_outages=config.review.queue_outages,
                destinations=config.destinations_of(case.route.name),
                reservation=reservation,
                item=item,
            )
            async with _by(deadline):
                await self.ledger.record(entry)
        except UnavailableError as error:
            telemetry.could_not_decide(case.route.label, error.reason)
            raise
        telemetry.decided(case.route.label, decision.confidence, decision.reason, time.perf_counter() - started)
        return decision

    def _repeat(self, first: Decision, body: object) -> Decision:
        """Where the ledger has no text, the retried request gives it back. A stand-in is never given as an answer."""
        if first.answer_text != documents.NOT_STORED:
            return first
        case = self.scorer.understand(validate(ScoreRequest, body))
        if not (answer := first.answer if case.question.lettered else case.known.answer):
            raise ConflictError(f"This was decided as {first.id}, but the answer's text is not stored. Use a new key.")
        return first.model_copy(
            update={"answer": answer, "answer_text": case.question.text_of(answer), "metadata": case.metadata}
        )

    async def _rescore(self, row: Row, deadline: float) -> str:
        try:
            case = self._reopen(row)
            assessment = await self.scorer.assess(case, self._for_upstreams(deadline))
            decision = assessment.decision.model_copy(update={"id": row.id})
            again = documents.whole(decision, case.question, assessment.record, case.threshold)
            destinations = self.config.destinations_of(row.model)
            if decision.reason == "signal_unavailable" or not await self.ledger.write(
                reviews.resolve_outage, row.id, again, destinations
            ):
                return "failed"
        except (InputError, UnavailableError, NotFoundError):
            return "failed"
        return "deferred" if decision.abstain else "accepted"

    def _reopen(self, row: Row) -> Case:
        """The same answer, with the signals that it did get, unless the set-up behind them has changed."""
        document, catalogue = decisions.document_of(row), self.scorer.catalogue
        record = document["record"]
        stated = record["stamp"][FORM].startswith(STATED)
        route = catalogue.route(row.model, confidence_stated=stated)
        if route.name != row.model or differences(record["stamp"], catalogue.stamp(route, route.everything)):
            raise InputError("model", "its set-up has changed")
        known = replace(parse_record(record | {"model": route.label}).evidence, answer=record["answer"], failures=())
        question = decisions.question_of(row)
        # A confidence that is asked for only now is a follow-up, whoever gave the answer.
        form = form_of(question, known) if known.stated_confidence is None else record["stamp"][FORM]
        return Case(route, question, known, form, document["threshold"], document["decision"]["metadata"])

    def _for_upstreams(self, deadline: float) -> float:
        return deadline - min(_MAX_LEDGER_S, _LEDGER_SHARE * self.scorer.catalogue.timeout_s)


def _hash(bodies: Sequence[object]) -> str:
    try:
        return hashlib.sha256(json.dumps(bodies, sort_keys=True).encode()).hexdigest()
    except RecursionError:
        raise InputError("body", "it is nested too deeply: flatten it") from None


@asynccontextmanager
async def _by(deadline: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout_at(deadline):
            yield
    except TimeoutError:
        raise UnavailableError("The ledger gave no reply before the deadline. Try again.", reason="ledger") from None


async def _for_each(items: Sequence[A], work: Callable[[A], Awaitable[B]]) -> list[B]:
    if len(items) == 1:
        return [await work(items[0])]
    slots = asyncio.Semaphore(BATCH_CONCURRENCY)

    async def in_turn(item: A) -> B:
        async with slots:
            return await work(item)

    return await asyncio.gather(*map(in_turn, items))
