"""Carries one destination's events out of the ledger, at least once each."""

import asyncio
import logging
import random
import time
from functools import partial

from demur.config import Config
from demur.core.responses import Event
from demur.guarantee.reporting import withdrawn_policy
from demur.ledger import deliveries, events
from demur.ledger.asynchronous import Ledger
from demur.ledger.deliveries import Delivery, FailedAttempt
from demur_workers.sending import Destination, RefusedError

logger = logging.getLogger(__name__)

AT_ONCE = 32
MAX_BACK_OFF_S = 86_400
# A receiver that is busy is spared every event for a while, not only the one that it refused.
BUSY_PAUSE_S = 5
MAX_PAUSE_S = 3600


class Courier:
    def __init__(self, ledger: Ledger, name: str, config: Config, destination: Destination) -> None:
        self._ledger = ledger
        self._name = name
        self._config = config.destinations[name]
        self._describe = partial(withdrawn_policy, config)
        self._destination = destination
        self._paused_until = 0.0

    async def deliver_due(self) -> bool:
        """Deliver a batch, and say whether there was one."""
        if time.monotonic() < self._paused_until:
            return False
        taken = await self._ledger.write(deliveries.take, self._name, AT_ONCE, lease_s=2 * self._config.timeout_s)
        if not taken:
            return False
        loaded = await self._ledger.read(events.read, taken, self._describe, with_text=self._config.include_text)
        failures = await asyncio.gather(*(self._send(delivery, event) for delivery, event in loaded.items()))
        await self._ledger.write(deliveries.settle, dict(zip(loaded, failures, strict=True)))
        return True

    async def _send(self, delivery: Delivery, event: Event) -> FailedAttempt | None:
        try:
            async with asyncio.timeout(self._config.timeout_s):
                await self._destination.send(event)
        except RefusedError as refusal:
            failure = self._refused(delivery, refusal)
        except Exception as error:  # whatever a destination does, the other deliveries go on
            # Only the kind of error is kept: its message may hold the address, and that may hold a secret.
            failure = self._failed(delivery, type(error).__name__)
        else:
            return None
        ending = "; it is dead." if failure.retry_in_s is None else "."
        logger.warning("Event %s did not reach %s (%s)%s", event.id, self._name, failure.error, ending)
        return failure

    def _refused(self, delivery: Delivery, refusal: RefusedError) -> FailedAttempt:
        if refusal.is_gone:
            return FailedAttempt(deliveries.DISABLED, retry_in_s=None)
        if refusal.is_final:
            return FailedAttempt(str(refusal), retry_in_s=None)
        wait_s = refusal.retry_after_s
        if wait_s is None:
            wait_s = BUSY_PAUSE_S if refusal.is_busy else 0
        self._paused_until = max(self._paused_until, time.monotonic() + min(wait_s, MAX_PAUSE_S))
        return self._failed(delivery, str(refusal), min(wait_s, MAX_BACK_OFF_S))

    def _failed(self, delivery: Delivery, cause: str, least_wait_s: float = 0) -> FailedAttempt:
        if delivery.attempts + 1 >= self._config.max_attempts:
            return FailedAttempt(cause, retry_in_s=None)
        back_off_s = min(MAX_BACK_OFF_S, 2**delivery.attempts) * random.uniform(0.75, 1)
        return FailedAttempt(cause, max(back_off_s, least_wait_s))
