"""Carries one destination's events out of the ledger, at least once each."""

import asyncio
import logging
import random

from demur.config import DestinationConfig
from demur.core.responses import Event
from demur.ledger import deliveries, events
from demur.ledger.asynchronous import Ledger
from demur.ledger.deliveries import Delivery
from demur_workers.destinations import Destination, RefusedError

logger = logging.getLogger(__name__)

AT_ONCE = 32
MAX_BACK_OFF_S = 3600


class Courier:
    def __init__(self, ledger: Ledger, name: str, config: DestinationConfig, destination: Destination) -> None:
        self._ledger = ledger
        self._name = name
        self._config = config
        self._destination = destination

    async def deliver_due(self) -> bool:
        """Deliver a batch, and say whether there was one."""
        taken = await self._ledger.write(deliveries.take, self._name, AT_ONCE, lease_s=2 * self._config.timeout_s)
        if not taken:
            return False
        loaded = await self._ledger.read(events.read, taken, with_text=self._config.include_text)
        failures = await asyncio.gather(*(self._send(delivery, event) for delivery, event in loaded.items()))
        await self._ledger.write(deliveries.settle, dict(zip(loaded, failures, strict=True)))
        return True

    async def _send(self, delivery: Delivery, event: Event) -> deliveries.FailedAttempt | None:
        try:
            async with asyncio.timeout(self._config.timeout_s):
                await self._destination.send(event)
        except Exception as error:  # whatever a destination does, the other deliveries go on
            # Only the kind of error is kept: its message may hold the address, and that may hold a secret.
            cause = str(error) if isinstance(error, RefusedError) else type(error).__name__
            dead = delivery.attempts + 1 >= self._config.max_attempts or getattr(error, "for_good", False)
            logger.warning(
                "Event %s did not reach %s (%s)%s", event.id, self._name, cause, "; it is dead." if dead else "."
            )
            back_off_s = min(MAX_BACK_OFF_S, 2**delivery.attempts) * random.uniform(0.75, 1)
            return deliveries.FailedAttempt(cause, None if dead else back_off_s)
        return None
