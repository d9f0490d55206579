"""An audit's further signals. They are gathered after its decision, so that no request waits for them."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from demur.core.errors import PromptTooLongError, UnavailableError
from demur.core.evidence import Evidence, SignalName, SignalSet
from demur.core.failures import SETTLED_CAUSES, Cause, Failure
from demur.ledger import audits
from demur.ledger.asynchronous import Ledger
from demur.ledger.documents import Document
from demur.scoring.gathering import Gatherer
from demur.scoring.route import Route
from demur.scoring.scorer import Assessment, Scorer

logger = logging.getLogger(__name__)

_TO_STORE_S = 15


def not_gathered(evidence: Evidence, names: Iterable[SignalName]) -> Evidence:
    failures = (Failure(name.kind, Cause.NOT_GATHERED, "it has not come", name.source or None) for name in names)
    return evidence.merged_with([Evidence("", failures=tuple(failures))])


async def gather_later(gatherer: Gatherer, evidence: Evidence, wanted: SignalSet) -> Evidence:
    """An outage now says nothing of what the request would have got then, so its signals are left as not gathered."""
    with suppress(PromptTooLongError, UnavailableError):
        found = await gatherer.gather(evidence, wanted)
        lasting = [each for each in found.failures if each in evidence.failures or each.cause in SETTLED_CAUSES]
        evidence = replace(found, failures=tuple(lasting))
    return not_gathered(evidence, gatherer.still_to_ask(evidence, wanted))


class Auditor:
    def __init__(self, scorer: Scorer, ledger: Ledger) -> None:
        self._scorer = scorer
        self._ledger = ledger
        self._under_way: set[asyncio.Task[None]] = set()

    def further_signals(self, route: Route, assessment: Assessment) -> SignalSet:
        gatherer = assessment.gatherer
        if assessment.evidence.failed_for(Cause.ANSWER_UNMATCHED):
            return SignalSet()
        return SignalSet(gatherer.still_to_ask(assessment.evidence, route.everything_for(gatherer.case)))

    def gathering_until(self) -> float:
        return time.time() + self._scorer.catalogue.timeout_s + _TO_STORE_S

    def complete_later(self, route: Route, assessment: Assessment, as_stored: Callable[[Evidence], Document]) -> None:
        task = asyncio.create_task(self._complete(route, assessment, as_stored))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)

    async def aclose(self) -> None:
        """Each has its deadline, as a request does."""
        await asyncio.gather(*self._under_way, return_exceptions=True)

    async def _complete(self, route: Route, assessment: Assessment, as_stored: Callable[[Evidence], Document]) -> None:
        case = assessment.gatherer.case
        evidence = await gather_later(
            self._scorer.gatherer(route, case), assessment.evidence, route.everything_for(case)
        )
        try:
            if not await self._ledger.write(audits.complete, as_stored(evidence)):
                await self._scorer.cache.forget(case.task.id)
        except UnavailableError:
            logger.warning("The further signals of the audit %s could not be stored.", assessment.decision.id)
