"""Scores the audits of earlier set-ups again, so that a change of checker, prompt or judge costs no new verdicts.

A verdict is about the answer. So audits stay a random sample with true labels for as long as the answers come about as
they did: from the same model and server, with no retries, and by the same prompt where that was Demur's own.
"""

import asyncio
import logging
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from demur.config import EMBEDDED
from demur.core.errors import InputError, UnavailableError
from demur.core.evidence import Evidence
from demur.core.failures import Cause
from demur.core.forms import Form
from demur.core.stamps import FORM, RETRIES, Stamp, setup_of
from demur.ledger import audits, redaction, rescoring
from demur.ledger.asynchronous import Ledger
from demur.ledger.decisions import Row
from demur.ledger.documents import Document
from demur.ledger.rescoring import Rescored, Rescoring
from demur.runtime.concurrency import for_each
from demur.runtime.fairness import current_caller
from demur.scoring.auditing import gather_later
from demur.scoring.reopening import reopen
from demur.scoring.route import Route
from demur.scoring.scorer import Scorer, Submission
from demur.signals.consistency import CONSISTENCY
from demur.signals.registry import KINDS

logger = logging.getLogger(__name__)

MOST_AUDITS = 10_000
PAUSE_S = 5.0
# So few at once that live requests keep most of each model.
_AT_ONCE = 2
_IN_A_STEP = 8
_READ_AT_ONCE = 100
_LONGEST_PAUSE_S = 3600
# Some audits may fail for ever, and must not hold up the rest. With the pauses, a step is given up after 20 minutes.
_TRIES_OF_A_STEP = 8
_CLAIM_S = 60


class Rescorer:
    def __init__(self, scorer: Scorer, ledger: Ledger) -> None:
        self._scorer = scorer
        self._ledger = ledger
        self._config = scorer.catalogue.config
        self._name = uuid.uuid4().hex
        self._failed_steps: Counter[str] = Counter()

    async def run(self) -> None:
        """Until the earlier audits of every model that earns a guarantee are done."""
        current_caller.set("rescoring")
        models = [name for name, model in self._config.models.items() if model.guarantee]
        await asyncio.gather(*map(self._see_through, models))

    async def _see_through(self, model: str) -> None:
        route, is_planned = self._scorer.catalogue.route(model), False
        while True:
            try:
                if not is_planned:
                    await self._plan(model, route)
                    is_planned = True
                plan = await self._ledger.read(rescoring.find, model, setup_of(route.stamp))
                if plan is None or plan.is_done:
                    return
                if not plan.waits and await self._step(plan, route):
                    continue
            except UnavailableError:
                pass
            except Exception:
                logger.exception("Scoring the audits of %s again has failed, and will be tried again.", model)
            await asyncio.sleep(min(PAUSE_S * 2 ** min(self._failed_steps[model], 20), _LONGEST_PAUSE_S))

    async def _plan(self, model: str, route: Route) -> None:
        setup, stamps = setup_of(route.stamp), await self._ledger.read(audits.stamps, model)
        earlier = [each for each, stamp in stamps.items() if each != setup and _answers_alike(stamp, route.stamp)]
        if not earlier:
            return
        drawn = [each for each in await self._ledger.read(audits.history, model) if each.setup in earlier]
        # An earlier plan stands, unless this set-up was only tried then, and most audits have come since.
        if (old := await self._ledger.read(rescoring.find, model, setup)) and (
            sum(each.seq > old.through for each in drawn) <= old.audits
        ):
            return
        after, through = drawn[-MOST_AUDITS:][0].seq - 1, drawn[-1].seq
        scorable, lost, calls = Counter[str](), Counter[str](), Counter[str]()
        async for row in self._rows(model, earlier, after, through):
            if not (row.has_text or row.erased):
                after, scorable, lost, calls = row.seq, Counter(), Counter(), Counter()
            elif submission := await self._reopened(route, row):
                scorable[row.setup] += 1
                calls[row.setup] += self._paid_calls(submission)
            else:
                lost[row.setup] += 1
        # Those that are lost count as wrong, so a set-up with mostly such would only do harm.
        if not (taken := [each for each in earlier if scorable[each] > lost[each]]):
            return
        plan = Rescoring(
            model=model,
            setup=setup,
            earlier_setups=taken,
            after=after,
            through=through,
            audits=sum(scorable[each] + lost[each] for each in taken),
            paid_calls=sum(calls[each] for each in taken),
        )
        await self._ledger.write(rescoring.begin, plan)
        outlook = f"once its {plan.paid_calls} paid calls are approved: see /operate" if plan.waits else "now"
        logger.warning("The set-up of %s has changed. %d audits will be scored again %s.", model, plan.audits, outlook)

    async def _rows(self, model: str, setups: Sequence[str], after: int, through: int) -> AsyncIterator[Row]:
        while rows := await self._ledger.read(rescoring.audits_between, model, setups, after, through, _READ_AT_ONCE):
            for row in rows:
                yield row
                await asyncio.sleep(0)
            after = rows[-1].seq

    async def _step(self, plan: Rescoring, route: Route) -> bool:
        """False if it is another gateway's turn, or if a model seems to be down."""
        if not await self._claim(plan):
            return False
        if await self._ledger.read(rescoring.find, plan.model, plan.setup) != plan:  # another has just got further
            return True
        start = max(plan.after, plan.done_through)
        rows = await self._ledger.read(
            rescoring.audits_between, plan.model, plan.earlier_setups, start, plan.through, _IN_A_STEP
        )
        holding = asyncio.create_task(self._keep_claim(plan))
        try:
            scored = await for_each(rows, lambda row: self._scored(route, row), at_once=_AT_ONCE)
        finally:
            holding.cancel()
        found = {row.seq: each for row, each in zip(rows, scored, strict=True) if each}
        is_down = found and all(each.evidence.failed_for(Cause.NOT_GATHERED) for each in found.values())
        self._failed_steps[plan.model] = self._failed_steps[plan.model] + 1 if is_down else 0
        if self._failed_steps[plan.model] % _TRIES_OF_A_STEP:
            logger.warning("Scoring the audits of %s again is paused, as a model seems to be down.", plan.model)
            return False
        await self._ledger.write(rescoring.advance, plan, rows, found)
        return True

    async def _claim(self, plan: Rescoring) -> bool:
        return await self._ledger.write(rescoring.claim, plan.model, plan.setup, self._name, _CLAIM_S)

    async def _keep_claim(self, plan: Rescoring) -> None:
        while True:
            await asyncio.sleep(_CLAIM_S / 3)
            with suppress(UnavailableError):
                await self._claim(plan)

    async def _scored(self, route: Route, row: Row) -> Rescored | None:
        if (submission := await self._reopened(route, row)) is None:
            return None
        case = submission.case
        evidence = await gather_later(self._scorer.gatherer(route, case), submission.given, route.everything_for(case))
        return Rescored(stamp=submission.stamp, evidence=_without_text(evidence, submission))

    async def _reopened(self, route: Route, row: Row) -> Submission | None:
        """None if the answer can't be had as it was, or would now be written by another prompt."""
        if not row.has_text:
            return None
        try:
            submission = await reopen(self._scorer, route, document := Document.of_row(row))
        except InputError:
            return None
        except Exception:  # one odd row must not hold up all the others
            logger.exception("The audit %s can't be scored again.", row.id)
            return None
        then, now = Form.parse(document.numbers.stamp[FORM]), submission.case.form
        is_as_it_was = then.origin == now.origin and ("call" in then.extras) == ("call" in now.extras)
        return submission if is_as_it_was else None

    def _paid_calls(self, submission: Submission) -> int:
        route, case, calls = submission.route, submission.case, 0
        due = self._scorer.gatherer(route, case).still_to_ask(submission.given, route.everything_for(case))
        for name, draws in due.items():
            asked = {"main model": route.name, "opinion": name.source}.get(KINDS[name.kind].asks)
            if asked and (model := self._config.model_named(asked)) and model.provider != EMBEDDED:
                calls += route.setup.samples if name.kind == CONSISTENCY.name else draws
        return calls


def _answers_alike(then: Stamp, now: Stamp) -> bool:
    """Which answer a retry serves depends on the signals."""
    has_retries = any(stamp.get(RETRIES, "0") != "0" for stamp in (then, now))
    return not has_retries and all(then.get(key) == now.get(key) for key in ("model", "server"))


def _without_text(evidence: Evidence, submission: Submission) -> Evidence:
    return evidence.without_text(redaction.answer_hider(submission.case.task, evidence.answer))
